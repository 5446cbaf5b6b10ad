"""The Python side of growth: it owns the buffers, and drives the kernel in bounded steps."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record
from workings.engines.simd import LANES, MARKS_PER_WORD, padded
from workings.engines.threads import stop_if_cancelled
from workings.engines.trees.growth import advance
from workings.engines.trees.histograms import BATCH, FIRST_WIDE_BIN
from workings.engines.trees.nodes import (
    LISTED_LEVEL,
    NODE,
    TALLY,
    Trees,
)
from workings.engines.trees.ranks import Ranks
from workings.engines.trees.records import (
    CANDIDATE,
    ENTROPY,
    ENTRY,
    PROGRESS,
    SCOPE,
    SIZE_IS_MASS,
    SUMMARY,
    TASK,
    UNDECIDED,
    Buffers,
    Job,
    Scratch,
    Targets,
)
from workings.engines.trees.sorting import MOST_DIGIT_BITS

_CELLS_PER_STEP = 1 << 23  # Some tens of milliseconds between looks at Ctrl-C.
_HISTOGRAM_LENGTH = 1 << 16  # Longer histograms miss the cache, and sorting is faster.
_LONGEST_LOG_TABLE = 1 << 20


class Problem(NamedTuple):
    """Everything about a fit that its trees and threads share."""

    ranks: Ranks
    targets: Targets
    rules: Record
    x_log_x: Array


def pose_problem(ranks: Ranks, targets: Targets, rules: Record, total_mass: float) -> Problem:
    rules["most_added"] = max(ranks.most_levels, rules["n_classes"]) + 3
    table = np.empty(0)
    if rules["criterion"] == ENTROPY:
        table = np.arange(min(int(total_mass), _LONGEST_LOG_TABLE) + 2.0)
        table[1:] *= np.log2(table[1:])
    return Problem(ranks, targets, rules, table)


def make_entries(problem: Problem, masses: Array) -> Array:
    """An entry for each row that has any mass."""
    count = np.count_nonzero(masses)
    rows = slice(None) if count == len(masses) else masses.nonzero()[0]
    entries = np.zeros(count, ENTRY)
    entries["row"], entries["mass"] = np.arange(len(masses), dtype=np.uint32)[rows], masses[rows]
    if len(problem.targets.classes):
        entries["lane"] = problem.targets.classes[rows]
    return entries


def root_tasks(lengths: Sequence[int]) -> Array:
    """A task for each of several trees whose entries lie end to end."""
    stops = itertools.accumulate(lengths)
    return np.array(
        [
            (node, stop - length, stop, 0, 0, UNDECIDED, np.inf)
            for node, (length, stop) in enumerate(zip(lengths, stops, strict=True))
        ],
        TASK,
    )


def _allocate_scratch(problem: Problem, most_entries: int) -> Scratch:
    ranks, targets, n_classes = problem.ranks, problem.targets, int(problem.rules["n_classes"])
    width = padded(max(n_classes, 2))
    n_codes, most_levels = ranks.most_codes + 1, ranks.most_levels + 1
    # A nominal column is always searched by histogram, however long that has to be.
    wide_bins = max(most_levels, min(n_codes, _HISTOGRAM_LENGTH // 2)) if n_codes > 256 else 0
    length = FIRST_WIDE_BIN * width + max(
        min(wide_bins * width, _HISTOGRAM_LENGTH), most_levels * width
    )
    n_bins = length // 2
    spare = np.empty(most_entries + 1, ENTRY)
    keys = spare.view(np.int64)
    n_columns = int(problem.rules["n_columns"])
    return Scratch(
        histogram=np.zeros(length + LANES),
        sizes=np.zeros(n_bins + 2 if problem.rules["sizes"] != SIZE_IS_MASS else 0),
        marks=np.zeros(n_bins + 2 + MARKS_PER_WORD, np.uint8),
        keys=keys[: len(spare)],
        spare_keys=keys[len(spare) :],
        left_masses=spare.view(np.float64)[len(spare) :],
        spare_entries=spare,
        buckets=np.empty(1 << MOST_DIGIT_BITS, np.int32),
        total=np.zeros(width + LANES),
        known=np.zeros(width),
        left=np.zeros(width),
        residuals=np.empty(most_entries if len(targets.values) else 0),
        # For regression, levels are ordered by lane 1: the residual.
        lane_of=np.arange(n_classes, dtype=np.int32) if n_classes else np.ones(1, np.int32),
        levels=np.empty(ranks.total_levels, np.int32),
        branch_of=np.zeros(ranks.total_levels, np.int32),
        candidates=np.zeros(n_columns, CANDIDATE),
        order=np.arange(n_columns),
        batch=np.empty(BATCH, np.int64),
        offsets=np.empty(BATCH, np.int64),
    )


class Grower:
    """Grows a tree from each of the given tasks, on one thread. Their roots are nodes 0, 1, ..."""

    def __init__(self, problem: Problem, entries: Array, tasks: Array, seed: int = 0) -> None:
        self.problem = problem
        self._n_roots = len(tasks)
        most_entries = max(stop - start for _, start, stop, *_ in tasks.tolist())
        self.scratch = _allocate_scratch(problem, most_entries)
        margin = len(tasks) + int(problem.rules["most_added"])
        room = min(2 * len(entries), 1 << 15) + margin
        self.buffers = Buffers(
            tasks=np.empty(128 + margin, TASK),
            entries=entries,
            nodes=np.empty(room, NODE),
            tallies=np.empty(room, TALLY),
            routes=np.empty(4 * room, np.int8),
            listed=np.empty(room, LISTED_LEVEL),
        )
        self.buffers.tasks[: len(tasks)] = tasks
        filled = (len(tasks), len(entries), len(tasks), 0, 0, 0)
        self.progress = np.array([(*filled, 1, seed)], PROGRESS)[0]
        self.node, self._scope = np.zeros(1, SUMMARY)[0], np.zeros(1, SCOPE)[0]

    @property
    def waiting(self) -> Array:
        """The tasks not yet done. The last is next."""
        return self.buffers.tasks[: self.progress["tasks"]]

    def step(self, budget: int = 1) -> None:
        """Handle one node, or as many as hold about `budget` rows."""
        state = (self.progress, self.node, self._scope)
        while not advance(Job(*self.problem, self.scratch, self.buffers, *state), budget):
            self._lengthen_buffers()

    def finish(self) -> Trees:
        budget = max(1, _CELLS_PER_STEP // int(self.problem.rules["columns_tried"]))
        while self.progress["tasks"]:
            stop_if_cancelled()
            self.step(budget)
        return self.grown()

    def grown(self) -> Trees:
        filled = (getattr(self.buffers, name)[: self.progress[name]] for name in Trees._fields[1:])
        return Trees(np.arange(self._n_roots), *filled)

    def _lengthen_buffers(self) -> None:
        """Double the buffers that are nearly full or, if none is, that of the entries."""
        margin = self.problem.rules["most_added"]
        buffers = self.buffers._asdict()
        full = [name for name in buffers if self.progress[name] + margin > len(buffers[name])]
        for name in [name for name in full if name != "entries"] or ["entries"]:
            old, used = buffers[name], self.progress[name]
            buffers[name] = np.empty(2 * len(old), old.dtype)
            buffers[name][:used] = old[:used]
        self.buffers = Buffers(**buffers)


def examine(problem: Problem, entries: Array) -> Grower:
    """Search every column for one node's entries. The grower is left holding what it found."""
    rules = np.array([problem.rules])[0]
    rules["try_every_column"] = True
    rules["columns_tried"] = rules["n_columns"]
    rules["max_leaves"] = 0
    grower = Grower(problem._replace(rules=rules), entries, root_tasks([len(entries)]))
    grower.step()
    return grower
