"""Send a node's entries to its children, keeping their order."""

from typing import NamedTuple

from workings.engines.compiling import Array, Record, inline, subroutine, unsigned
from workings.engines.instructions import copy_record, select
from workings.engines.trees.nodes import SPREAD
from workings.engines.trees.ranks import code_at, code_reader
from workings.engines.trees.records import Job


class _Router(NamedTuple):
    """A chosen split, in terms of codes."""

    codes: Array
    reader: tuple[int, int, int]
    branch_of: Array
    nominal: bool
    below: int
    missing_code: int
    missing_branch: int


@inline
def _router_for(job: Job, candidate: Record) -> _Router:
    column = job.ranks.columns[candidate.source]
    return _Router(
        job.ranks.codes,
        code_reader(column),
        job.scratch.branch_of[column.first_level :],
        column.nominal,
        candidate.below,
        column.n_codes,
        candidate.missing,
    )


@inline
def _branch_for(router: _Router, entry: Record) -> int:
    code = code_at(router.codes, router.reader, entry.row)
    branch = router.branch_of[unsigned(code)] if router.nominal else (code > router.below) + 0
    return select(code == router.missing_code, router.missing_branch, branch)


@subroutine
def row_beside_cut(job: Job, candidate: Record, entries: Array, code: int) -> int:
    """A row with the value nearest the threshold, given the code below it or the code above."""
    if candidate.source >= job.rules.n_columns:
        edges = job.ranks.edge_rows[candidate.source - job.rules.n_columns, code]
        return edges[1] if code == candidate.below else edges[0]
    codes, reader = job.ranks.codes, code_reader(job.ranks.columns[candidate.source])
    for entry in entries:
        if code_at(codes, reader, entry.row) == code:
            return entry.row
    return 0


@subroutine
def _partition_in_two(job: Job, candidate: Record, entries: Array) -> int:
    """Returns how many entries went left."""
    router, spare = _router_for(job, candidate), job.scratch.spare_entries
    n_right = 0
    for position in range(len(entries)):
        entry = entries[position]
        branch = _branch_for(router, entry)
        # Writing to both sides and advancing one of them avoids an unpredictable jump.
        copy_record(spare[unsigned(n_right)], entry)
        copy_record(entries[unsigned(position - n_right)], entry)
        n_right += branch
    n_left = len(entries) - n_right
    for position in range(n_right):
        copy_record(entries[unsigned(n_left + position)], spare[position])
    return n_left


@inline
def _measure_branches(router: _Router, entries: Array, children: Array) -> int:
    """Lay the children's entries end to end from 0, and return their total length.

    Each child's `gain` is borrowed to hold its share of the rows with a known value.
    """
    for child in children:
        child.stop, child.gain = 0, 0.0
    n_spread, known_mass = 0, 0.0
    for entry in entries:
        branch = _branch_for(router, entry)
        if branch == SPREAD:
            n_spread += 1
        else:
            child = children[unsigned(branch)]
            child.stop += 1
            child.gain += entry.mass
            known_mass += entry.mass
    length = 0
    for child in children:
        child.start = length
        length += child.stop + n_spread * (child.stop > 0)
        child.stop, child.gain = child.start, child.gain / known_mass
    return length


@inline
def _deal_entries(router: _Router, entries: Array, children: Array, target: Array) -> None:
    """Copy each entry to its child or, in proportion to their shares, to every child."""
    for entry in entries:
        branch = _branch_for(router, entry)
        spread = branch == SPREAD
        for position in range(0 if spread else branch, len(children) if spread else branch + 1):
            child = children[unsigned(position)]
            if child.gain > 0:
                copy = target[unsigned(child.stop)]
                copy_record(copy, entry)
                copy.mass *= child.gain if spread else 1.0
                child.stop += 1


@inline
def divide_entries(job: Job, task: Record, candidate: Record, children: Array) -> bool:
    """Set each child task's range of entries. Returns False if their buffer is too short."""
    arena, start, stop = job.buffers.entries, task.start, task.stop
    entries = arena[start:stop]
    if len(children) == 2 and candidate.missing != SPREAD:
        middle = start + _partition_in_two(job, candidate, entries)
        children[0].start, children[0].stop = start, middle
        children[1].start, children[1].stop = middle, stop
        return True
    router, free = _router_for(job, candidate), job.progress.entries
    length = _measure_branches(router, entries, children)
    if free + length > len(arena):
        return False
    _deal_entries(router, entries, children, arena[free:])
    # The children take their parent's place if they fit there, or if nothing lies beyond it.
    if length == len(entries) or stop == free:
        for position in range(length):
            copy_record(arena[unsigned(start + position)], arena[unsigned(free + position)])
        job.progress.entries += length - len(entries)
    else:
        start = free
        job.progress.entries += length
    for child in children:
        child.start += start
        child.stop += start
    return True
