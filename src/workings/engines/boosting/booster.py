"""Set up the buffers for boosting, and run it a tree at a time or to its end."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workings.engines import losses
from workings.engines.boosting import records
from workings.engines.boosting.binning import MOST_BINS, Binned
from workings.engines.boosting.collecting import collect_trees
from workings.engines.boosting.growth import UNLIMITED
from workings.engines.boosting.histograms import AHEAD
from workings.engines.boosting.phases import work
from workings.engines.boosting.quantiles import move_leaves_to_quantiles
from workings.engines.boosting.records import PITCH, Job
from workings.engines.compiling import Array, Record
from workings.engines.neural.team import Member, Team
from workings.engines.threads import spans
from workings.engines.trees.layout import Joiner
from workings.engines.trees.nodes import Trees

MOST_SIZE = 1 << 28  # Rows. More would leave a tally too few bits for the curvature.
_LEAST_SIZE_BITS = 12  # With fewer, a curvature could be too large for `load_sums`.
_ROWS_PER_SHARD, _ROWS_WORTH_TWO_SHARDS, _MOST_SHARDS = 1 << 15, 1 << 11, 64
_NODES_HELD, _PARTS_EXPECTED = 1 << 11, 128
_CELLS_PER_CALL, _CELLS_PER_BIN = 1 << 29, 16  # Searching a bin takes as long as counting 16 cells.


class Problem(NamedTuple):
    """The rows that teach come first, and then those that validate."""

    binned: Binned
    n_levels: Array
    targets: Array
    sizes: Array  # How many rows each stands for.
    weights: Array  # For each of those.
    n_learning: int
    start: Array  # Each output's first score.
    rules: Record
    seed: int
    n_threads: int


def _shards_of(first: int, stop: int) -> list[tuple[int, int]]:
    n_rows = stop - first
    count = 2 * -(-n_rows // (2 * _ROWS_PER_SHARD)) if n_rows >= _ROWS_WORTH_TWO_SHARDS else 1
    parts = spans(n_rows, -(-n_rows // min(count, _MOST_SHARDS)))
    return [(first + part.start, first + part.stop) for part in parts]


def _n_slots(rules: Record) -> int:
    """How many histograms may be needed at once."""
    return int(
        rules["size_bits"] + 2 if rules["most_leaves"] == UNLIMITED else rules["most_leaves"]
    )


def complete_rules(rules: Record, size: int, masses: Array, n_learning: int) -> None:
    """Fill in the rules that follow from the others and from the rows."""
    possible = min(size // rules["least_size"], n_learning, 1 << min(int(rules["most_depth"]), 32))
    if rules["most_leaves"] >= possible:
        rules["most_leaves"] = UNLIMITED
    rules["most_nodes"] = 2 * (rules["most_leaves"] or max(possible, 1)) - 1
    rules["size_bits"] = max(size.bit_length(), _LEAST_SIZE_BITS)
    rules["learning_mass"] = masses[:n_learning].sum()
    rules["validation_mass"] = masses[n_learning:].sum()


def memory_needed(problem: Problem) -> int:
    """In bytes, for the scores, the histograms and the losses."""
    histograms = 2 * PITCH * len(problem.binned.columns) * _n_slots(problem.rules)
    scores = len(problem.start) * len(problem.targets)
    return 8 * (scores + histograms + 2 * int(problem.rules["most_rounds"]))


def _new_job(problem: Problem) -> Job:
    binned, n_rows, rules = problem.binned, len(problem.targets), problem.rules.copy()
    learning = _shards_of(0, problem.n_learning)
    bounds = learning + _shards_of(problem.n_learning, n_rows) * bool(rules["validation_mass"])
    shards, rules["n_learning_shards"] = np.zeros(len(bounds), records.SHARD), len(learning)
    shards["start"], shards["stop"] = zip(*bounds, strict=True)
    state = np.zeros(1, records.STATE)[0]
    state["phase"], state["seed"] = records.ADD, problem.seed >> 1
    n_nodes, n_columns = _NODES_HELD + rules["most_nodes"], len(binned.columns)
    candidates = np.zeros((2, n_columns), records.SPLIT)
    candidates["column"] = np.arange(n_columns)
    most_levels = (binned.columns["n_bins"] * binned.columns["nominal"]).max() + 1
    return Job(
        rules,
        state,
        *binned[:3],
        problem.targets,
        problem.sizes,
        problem.weights,
        scores=np.repeat(problem.start[:, None], n_rows, axis=1),
        normalisers=np.empty(n_rows * (rules["loss"] == losses.SOFTMAX)),
        pairs=np.empty(2 * n_rows, np.int64),
        order=np.empty(2 * n_rows + AHEAD, np.uint32),
        shards=shards,
        ranges=np.empty((len(shards), rules["most_nodes"], 2), np.int64),
        nodes=np.empty(n_nodes, records.GROWING),
        splits=np.empty(n_nodes, records.SPLIT),
        branches=np.empty(n_nodes // 2 * most_levels + MOST_BINS + 1, np.uint8),
        histograms=np.empty(2 * PITCH * n_columns * (_n_slots(rules) + 1), np.int64),
        keys=np.empty((n_columns, PITCH)),
        waiting=np.empty(_n_slots(rules), np.int64),
        candidates=candidates,
        losses=np.zeros((rules["most_rounds"] + 1, 2)),
    )


class Booster:
    def __init__(self, problem: Problem) -> None:
        self.job, self._problem = _new_job(problem), problem
        self._team = Team(1 + problem.n_threads, [problem.n_threads])
        n_cells = len(problem.binned.bins) + _CELLS_PER_BIN * len(problem.binned.cuts)
        self._tasks_per_call = max(_CELLS_PER_CALL // n_cells, 2)

    def _shift(self, member: Member) -> bool:
        return work(self.job, member, self._tasks_per_call)

    def take_steps(self, count: int) -> None:
        """Fewer, if it pauses after a tree or is finished first."""
        state = self.job.state
        state["is_paused"] = state["phase"] == records.FINISHED
        self._team.run(self._shift, count)
        if self.job.rules["loss"] == losses.PINBALL and state["phase"] == records.GROWN:
            move_leaves_to_quantiles(self.job)

    def grow(self, n_trees: int) -> bool:
        """Go on until there are this many trees, or the buffers are full. False once finished.

        The newest tree has not yet been added to the scores.
        """
        state, rules = self.job.state, self.job.rules
        has_quantiles = rules["loss"] == losses.PINBALL
        state["pause_at"] = state["n_trees"] + 1 if has_quantiles else n_trees
        # A tree takes about a step for each node. Steps after a pause are wasted, but quick.
        n_wanted = int(state["pause_at"] - state["n_trees"])
        n_steps = min(n_wanted * int(rules["most_nodes"] + 5), _NODES_HELD * 9 // 8)
        self.take_steps(n_steps)
        while not state["is_paused"]:
            self.take_steps(n_steps)
        return bool(state["phase"] != records.FINISHED)

    @property
    def losses(self) -> Array:
        """At the start and after each round so far."""
        return self.job.losses[: self.job.state["round"] + 1]

    @property
    def has_diverged(self) -> bool:
        return bool(self.job.state["has_diverged"])

    def trees_held(self) -> Trees:
        return collect_trees(self.job, self._problem.binned, self._problem.n_levels)

    def finish(self, report: Callable[[Array], None]) -> Trees:
        """Grow all the trees. Now and then, `report` is given the losses so far."""
        joiner, state, n_collected = Joiner(_PARTS_EXPECTED), self.job.state, 0
        while self.grow(np.iinfo(np.int64).max):
            if state["n_nodes"] > _NODES_HELD:
                joiner.add(self.trees_held())
                n_collected = state["n_trees"]
                report(self.losses)
        if state["n_trees"] > n_collected:
            joiner.add(self.trees_held())
        report(self.losses)
        return joiner.finish().read_only()
