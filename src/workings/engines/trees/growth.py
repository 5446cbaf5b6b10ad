"""The growth loop: take a waiting node, and either split it or make it a leaf."""

import numpy as np

from workings.engines.compiling import Array, Record, inline, kernel, unsigned
from workings.engines.instructions import copy_record
from workings.engines.references import by_reference
from workings.engines.trees.choice import choose_column, search_again
from workings.engines.trees.nodes import (
    ANY_OTHER_LEVEL,
    LEAF,
    LEVELS,
    LISTED,
    MEAN,
    MOST_TABLE_LEVELS,
    NO_CHILD,
    STOP,
    THRESHOLD,
)
from workings.engines.trees.partition import divide_entries, row_beside_cut
from workings.engines.trees.records import SQUARED_ERROR, UNDECIDED, Job
from workings.engines.trees.scanning import SIZE_TOLERANCE
from workings.engines.trees.summary import summarise


@inline
def _has_room(job: Job) -> bool:
    """Whether the buffers can take the most that one node could add to them."""
    buffers, progress = job.buffers, job.progress
    most = job.rules.most_added
    return (
        (progress.tasks + most <= len(buffers.tasks))
        & (progress.nodes + most <= len(buffers.nodes))
        & (progress.tallies + most <= len(buffers.tallies))
        & (progress.routes + most <= len(buffers.routes))
        & (progress.listed + most <= len(buffers.listed))
    )


@inline
def _bring_best_to_top(tasks: Array, n_tasks: int) -> None:
    """With a limit on leaves, the split that gains most goes first. On a tie, the oldest does."""
    top = best = tasks[n_tasks - 1]
    for position in range(n_tasks - 1):
        task = tasks[position]
        tied = abs(task.gain - best.gain) < 1e-12 * abs(task.gain)
        if task.node < best.node if tied else task.gain > best.gain:
            best = task
    copy_record(tasks[n_tasks], best)
    copy_record(best, top)
    copy_record(top, tasks[n_tasks])


@inline
def _write_leaf(job: Job, leaf: Record) -> None:
    node, progress, lane_of = job.node, job.progress, job.scratch.lane_of
    leaf.kind, leaf.value, leaf.start = LEAF, node.mass, progress.tallies
    leaf.child, leaf.column, leaf.missing, leaf.saw_missing = NO_CHILD, 0, STOP, 0
    regression = job.rules.criterion == SQUARED_ERROR
    for slot in range(0 if node.mass == 0 else 2 if regression else len(lane_of)):
        if regression:
            amount = node.mean if slot == MEAN else node.impurity / node.mass
        else:
            amount = job.scratch.total[unsigned(lane_of[slot])] if lane_of[slot] >= 0 else 0.0
        if amount:
            tally = job.buffers.tallies[unsigned(progress.tallies)]
            tally.slot, tally.amount = slot, amount
            progress.tallies += 1
    leaf.count = progress.tallies - leaf.start


@inline
def _write_routes(job: Job, split: Record, candidate: Record, column: Record) -> None:
    progress, n_codes = job.progress, column.n_codes
    levels = job.scratch.levels[column.first_level : column.first_level + candidate.n_levels]
    branch_of = job.scratch.branch_of[column.first_level :]
    absent = candidate.missing if job.rules.absent_as_missing else STOP
    if n_codes > MOST_TABLE_LEVELS:
        split.kind, split.start, split.value = LISTED, progress.listed, len(levels) + 1
        for position in range(len(levels) + 1):
            listed = job.buffers.listed[split.start + position]
            listed.level = levels[position - 1] if position else ANY_OTHER_LEVEL
            listed.branch = branch_of[listed.level] if position else absent
        progress.listed += len(levels) + 1
        return
    split.kind, split.start, split.value = LEVELS, progress.routes, n_codes
    table = job.buffers.routes[progress.routes :]
    progress.routes += n_codes
    for level in range(n_codes):
        table[level] = level + split.count - n_codes if job.rules.multiway else absent
    for level in levels:
        table[unsigned(level)] = branch_of[unsigned(level)]


@inline
def _split(job: Job, task: Record, entries: Array) -> bool:
    """Replace the top task with its children, or return False if their entries do not fit."""
    progress, tasks, split = job.progress, job.buffers.tasks, job.buffers.nodes[task.node]
    candidate, column = job.scratch.candidates[task.column], job.ranks.columns[task.column]
    if not column.nominal:
        # Only ranks are known here. `place_thresholds` turns these two rows into a threshold.
        split.kind = THRESHOLD
        split.start = row_beside_cut(job, candidate, entries, candidate.below)
        split.value = row_beside_cut(job, candidate, entries, candidate.above)
    children = tasks[progress.tasks : progress.tasks + candidate.n_branches]
    if not divide_entries(job, task, candidate, children):
        return False
    split.column, split.missing = task.column, candidate.missing
    split.saw_missing = candidate.saw_missing
    split.child, split.count = progress.nodes, len(children)
    if column.nominal:
        _write_routes(job, split, candidate, column)

    depth, constant = task.depth + 1, task.constant
    for branch in range(len(children)):
        child = tasks[unsigned(progress.tasks - 1 + branch)]
        child.start, child.stop = children[branch].start, children[branch].stop
        child.node, child.depth, child.constant = progress.nodes + branch, depth, constant
        child.column, child.gain = UNDECIDED, np.inf
    progress.tasks += len(children) - 1
    progress.leaves += len(children) - 1
    progress.nodes += len(children)
    return True


@inline
def _may_split(job: Job, task: Record) -> bool:
    rules, node = job.rules, job.node
    return (
        (node.impurity > 0)
        & (task.depth < rules.max_depth)
        & (node.size >= rules.min_split_size - SIZE_TOLERANCE)
        & (node.mass >= 2 * rules.min_leaf_mass)
        & ((rules.max_leaves == 0) | (job.progress.leaves < rules.max_leaves))
    )


@kernel
def advance(bundle: Job, budget: int) -> bool:
    """Handle waiting nodes until none is left or about `budget` rows have been looked at.

    Returns False if a buffer must be made longer first.
    """
    job = by_reference(bundle)
    max_leaves, progress = job.rules.max_leaves, job.progress
    while progress.tasks and budget > 0:
        if not _has_room(job):
            return False
        if max_leaves:
            _bring_best_to_top(job.buffers.tasks, progress.tasks)
        task = job.buffers.tasks[unsigned(progress.tasks - 1)]
        entries = job.buffers.entries[task.start : task.stop]
        budget -= len(entries) + 1
        summarise(job, entries)
        job.buffers.nodes[task.node].rows = len(entries)

        if not _may_split(job, task):
            task.column = UNDECIDED
        elif task.column != UNDECIDED:
            search_again(job, task.column, entries)
        else:
            task.column = choose_column(job, task, entries)
            if max_leaves and task.column != UNDECIDED:
                task.gain = job.scratch.candidates[task.column].gain
                continue  # It waits for its turn among the others.

        if task.column != UNDECIDED:
            leaves = progress.leaves + job.scratch.candidates[task.column].n_branches - 1
            if leaves <= max_leaves or not max_leaves:
                if not _split(job, task, entries):
                    return False
                continue
        _write_leaf(job, job.buffers.nodes[task.node])
        progress.tasks -= 1
        if task.stop == progress.entries:
            progress.entries = task.start
    return True
