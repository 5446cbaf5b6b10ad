"""Set up the buffers for boosting, and run it for some steps or some trees."""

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
from workings.engines.team import Member, Team
from workings.engines.threads import spans
from workings.engines.trees.nodes import Trees

MOST_SIZE = 1 << 28  # Rows. More would leave a tally too few bits for the curvature.
_LEAST_SIZE_BITS = 12  # With fewer, a curvature could be too large for `load_sums`.
_ROWS_PER_SHARD, _ROWS_WORTH_TWO_SHARDS, _MOST_SHARDS = 1 << 15, 1 << 11, 64
_NODES_HELD = 1 << 11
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
    n_threads: int


def team_size(n_outputs: int, n_threads: int) -> int:
    """Threads share each tree, unless every one of them can have classes of its own."""
    return 1 if n_outputs >= n_threads else n_threads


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
    n_boosters = problem.n_threads // team_size(len(problem.start), problem.n_threads)
    return 8 * (scores + n_boosters * histograms + 2 * int(problem.rules["most_rounds"]))


def _new_job(problem: Problem, outputs: slice, leader: Job | None) -> Job:
    binned, n_rows, rules = problem.binned, len(problem.targets), problem.rules.copy()
    learning = _shards_of(0, problem.n_learning)
    bounds = learning + _shards_of(problem.n_learning, n_rows) * bool(rules["validation_mass"])
    shards, rules["n_learning_shards"] = np.zeros(len(bounds), records.SHARD), len(learning)
    shards["start"], shards["stop"] = zip(*bounds, strict=True)
    state = np.zeros(1, records.STATE)[0]
    state["phase"] = records.ADD
    rules["first_output"], rules["n_outputs"] = outputs.start, outputs.stop - outputs.start
    n_nodes, n_columns = _NODES_HELD + rules["most_nodes"], len(binned.columns)
    candidates = np.zeros((2, n_columns), records.SPLIT)
    candidates["column"] = np.arange(n_columns)
    n_normalisers = n_rows * (rules["loss"] == losses.SOFTMAX)
    most_levels = (binned.columns["n_bins"] * binned.columns["nominal"]).max() + 1
    return Job(
        rules,
        state,
        *binned[:3],
        problem.targets,
        problem.sizes,
        problem.weights,
        scores=leader.scores if leader else np.repeat(problem.start[:, None], n_rows, axis=1),
        normalisers=leader.normalisers if leader else np.empty(n_normalisers),
        pairs=np.empty(2 * n_rows, np.int64),
        order=np.empty(2 * n_rows + AHEAD, np.uint32),
        shards=shards,
        ranges=np.empty((len(shards), rules["most_nodes"], 2), np.int64),
        nodes=np.empty(n_nodes, records.GROWING),
        splits=np.empty(n_nodes, records.SPLIT),
        branches=np.empty(n_nodes // 2 * most_levels + MOST_BINS + 1, np.uint8),
        histograms=np.empty(2 * PITCH * n_columns * (_n_slots(rules) + 1), np.int64),
        reaches=np.empty((_n_slots(rules), n_columns), np.int64),
        keys=np.empty((n_columns, PITCH)),
        waiting=np.empty(_n_slots(rules), np.int64),
        candidates=candidates,
        losses=np.zeros((rules["most_rounds"] + 1, 2)),
    )


class Booster:
    """Grows the trees of some outputs. With a `leader`, it adds to that one's scores."""

    def __init__(self, problem: Problem, outputs: slice, leader: Job | None = None) -> None:
        self.job, self._problem = _new_job(problem, outputs, leader), problem
        size = team_size(len(problem.start), problem.n_threads)
        self._team = Team(1 + size, [size])
        self.collected: list[Trees] = []
        self._n_collected = 0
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

    def grow(self, n_trees: int) -> None:
        """Go on until there are this many trees, the buffers are full, or boosting is finished.

        The newest tree has not yet been added to the scores.
        """
        state, rules = self.job.state, self.job.rules
        has_quantiles = rules["loss"] == losses.PINBALL
        state["pause_at"] = state["n_trees"] + 1 if has_quantiles else n_trees
        # A tree takes up to a step for each node. Steps after a pause are wasted, but quick.
        n_wanted = int(state["pause_at"] - state["n_trees"])
        n_steps = min(n_wanted * int(rules["most_nodes"] + 5), _NODES_HELD * 9 // 8)
        self.take_steps(n_steps)
        while not state["is_paused"]:
            self.take_steps(n_steps)
        if state["n_nodes"] > _NODES_HELD:
            self.collect()

    def finish_round(self) -> None:
        """Grow the rest of the round's trees, and add the last of them to the scores."""
        state, n_outputs = self.job.state, self.job.rules["n_outputs"]
        wanted = (state["n_trees"] // n_outputs + 1) * n_outputs
        while state["n_trees"] < wanted:
            self.grow(wanted)
        self.take_steps(1)

    @property
    def is_finished(self) -> bool:
        return bool(self.job.state["phase"] == records.FINISHED)

    @property
    def losses(self) -> Array:
        """At the start and after each round so far."""
        return self.job.losses[: self.job.state["round"] + 1]

    def trees_held(self) -> Trees:
        return collect_trees(self.job, self._problem.binned, self._problem.n_levels)

    def collect(self) -> None:
        """For when the buffers are about to be used again, or there will be no more trees."""
        if self.job.state["n_trees"] > self._n_collected:
            self.collected.append(self.trees_held())
            self._n_collected = self.job.state["n_trees"]
