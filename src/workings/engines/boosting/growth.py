"""The decisions that grow one tree: always split the leaf that gains the most."""

import numpy as np

from workings.engines.boosting.pairs import Pair, plus
from workings.engines.boosting.records import GROWN, NOBODY, PARTITION, Job
from workings.engines.boosting.splits import best_value, level_at, order_levels, size_of
from workings.engines.compiling import Record, inline, subroutine, unsigned
from workings.engines.instructions import copy_record, select
from workings.engines.randomness import next_uniform

UNLIMITED = 0  # For `most_leaves`.
NOT_TRIED = -1.0  # In place of a candidate's gain.
_STREAM_BITS = 24


@subroutine
def _add_node(job: Job, sums: Pair, depth: int, low: float, high: float) -> None:
    state, node = job.state, job.nodes[job.state.n_nodes]
    node.slope, node.tally, node.depth, node.low, node.high = sums[0], sums[1], depth, low, high
    node.child, node.output = NOBODY, state.output
    unit = job.rules.learning_rate * state.curvature_scale / state.slope_scale
    node.value = best_value(job, sums, node)[0] * unit
    state.n_nodes += 1


@inline
def plant_root(job: Job) -> None:
    """Each tree has its own random stream, whichever thread grows it."""
    state, sums = job.state, (0, 0)
    state.seed = job.rules.seed + (state.round * len(job.scores) + state.output << _STREAM_BITS)
    for shard in range(job.rules.n_learning_shards):
        sums = plus(sums, (job.shards[shard].slope, job.shards[shard].tally), 1)
    bound = (
        job.rules.most_step / job.rules.learning_rate * state.slope_scale / state.curvature_scale
    )
    _add_node(job, sums, 0, -bound, bound)
    for slot in range(len(job.waiting)):
        job.waiting[slot] = NOBODY
    state.small, state.large, job.nodes[state.root].slot = state.root, NOBODY, 0


@inline
def draw_columns(job: Job) -> bool:
    """Mark the columns to try for each new leaf. False if neither leaf can be split."""
    state, rules, n_columns, any_tried = job.state, job.rules, len(job.columns), False
    has_room = (state.n_nodes - state.root + 1) // 2 != rules.most_leaves
    for side in range(2):
        index, wanted = state.large if side else state.small, 0
        node = job.nodes[index]
        if has_room and index != NOBODY and node.depth < rules.most_depth:
            wanted = rules.columns_tried * (size_of(job, node.tally) >= 2 * rules.least_size)
        any_tried |= wanted > 0
        for column in range(n_columns):
            seed, uniform = next_uniform(unsigned(state.seed))
            is_tried = uniform * (n_columns - column) < wanted  # Knuth's selection sampling.
            job.candidates[side, column].gain = 0.0 if is_tried else NOT_TRIED
            state.seed, wanted = np.int64(seed), wanted - is_tried
    return any_tried


@inline
def keep_best_splits(job: Job) -> None:
    """Each new leaf that has a split now waits with its histogram. The first column wins a tie."""
    for side in range(2):
        index, best = job.state.large if side else job.state.small, job.candidates[side, 0]
        for column in range(len(job.columns)):
            if job.candidates[side, column].gain > best.gain:
                best = job.candidates[side, column]
        if best.gain > 0:
            copy_record(job.splits[index], best)
            job.waiting[job.nodes[index].slot] = index


@inline
def _write_branches(job: Job, node: Record, split: Record) -> None:
    """Missing values that the node has not seen go with the greater number of rows."""
    column, branches, start = job.columns[split.column], job.branches, job.state.n_branches
    missing, last_left = start + column.n_bins, select(column.nominal > 0, -1, start + split.cut)
    for at in range(start, missing + 1):
        branches[unsigned(at)] = at > last_left
    if column.nominal:
        count = order_levels(job, node, split.column)
        for position in range(split.cut + 1):
            branches[start + level_at(job, split.column, count, position, split.is_reversed)] = 0
        job.state.n_branches = missing + 1  # Only a set of levels is needed afterwards.
    elif split.is_reversed:
        branches[missing] = 0
    if not split.saw_missing:
        branches[missing] = 2 * size_of(job, split.tally) <= size_of(job, node.tally)
    node.start, split.missing = start, branches[missing]


@inline
def _add_children(job: Job, node: Record, split: Record) -> None:
    """A monotonic column puts one child's descendants below a middle value, the other's above."""
    node.child, way = job.state.n_nodes, job.columns[split.column].direction
    left, low, high = (split.slope, split.tally), node.low, node.high
    right = plus((node.slope, node.tally), left, -1)
    middle = (best_value(job, left, node)[0] + best_value(job, right, node)[0]) / 2
    rises, falls, depth = way > 0, way < 0, node.depth + 1
    _add_node(job, left, depth, select(falls, middle, low), select(rises, middle, high))
    _add_node(job, right, depth, select(rises, middle, low), select(falls, middle, high))


@inline
def split_next(job: Job) -> int:
    """Split a waiting leaf, if there is one, and return the next phase."""
    state, waiting, limit = job.state, job.waiting, job.rules.most_leaves
    chosen, free, priority = NOBODY, 0, 0.0
    for slot in range(len(waiting) - 1, -1, -1):
        index = waiting[slot]
        if index == NOBODY:
            free = slot
            continue
        # With no limit the order changes nothing, and the smallest first needs the fewest slots.
        own = (
            job.splits[index].gain
            if limit != UNLIMITED
            else 1 / size_of(job, job.nodes[index].tally)
        )
        if own >= priority:
            chosen, priority = index, own
    if chosen == NOBODY or (state.n_nodes - state.root + 1) // 2 == limit:
        return GROWN
    node, split = job.nodes[chosen], job.splits[chosen]
    _write_branches(job, node, split)
    _add_children(job, node, split)
    is_left_larger = 2 * size_of(job, split.tally) > size_of(job, node.tally)
    state.parent, waiting[node.slot] = chosen, NOBODY
    state.small, state.large = node.child + is_left_larger, node.child + 1 - is_left_larger
    job.nodes[state.small].slot, job.nodes[state.large].slot = free, node.slot
    return PARTITION
