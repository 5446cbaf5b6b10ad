"""Depth-first search for frequent sets (Eclat, Zaki 2000).

Items are numbered from the commonest. A set grows only by items commoner than its last, so each is
met once, and its baskets are its parent's AND the new item's.

An item that is in all of a set's baskets is a perfect extension: adding it changes no count. It is
set aside instead of being branched on. If it belongs to another branch, no set below is closed or
maximal (LCM, Uno et al. 2004).
"""

from typing import Any

from workings.engines.baskets import state
from workings.engines.baskets.counting import (
    has_perfect_rival,
    intersect,
    rows_are_quicker,
    shortlist_by_rows,
    tally_by_bits,
)
from workings.engines.baskets.roots import start_root
from workings.engines.baskets.state import ALL, CLOSED, HEADER, MAXIMAL, Search
from workings.engines.compiling import inline, kernel, subroutine, unsigned
from workings.engines.references import by_reference

_COST_OF_SET = 200
_WORTH_LOOKING_AHEAD = 4  # Open items.
_WORTH_SIFTING = 24  # Words, at most.


@subroutine
def _record(search: Any, depth: int) -> None:
    """Among all frequent sets, one record stands for the members with any of the perfect items."""
    status, level, tape = search.status[0], search.stack.levels[depth], search.tape
    n_members, n_perfect, at = level.n_members, level.n_perfect, status.taped
    n_optional = n_perfect if status.kind == ALL else 0
    size = n_members + n_perfect - n_optional
    if size > status.max_size:
        return
    tape[at + state.COUNT] = level.count
    tape[at + state.N_MEMBERS], tape[at + state.N_OPTIONAL] = size, n_optional
    for member in range(n_members):
        tape[unsigned(at + HEADER + member)] = search.members[unsigned(member)]
    for extra in range(n_perfect):
        tape[unsigned(at + HEADER + n_members + extra)] = search.perfect[unsigned(extra)]
    status.taped = at + HEADER + n_members + n_perfect
    ways = 1.0
    for taken in range(min(n_optional, status.max_size - size) + 1):
        search.by_size[unsigned(size + taken)] += ways
        ways = ways * (n_optional - taken) / (taken + 1)


@inline
def _keep_open_items(search: Any, depth: int, source: int, stop: int) -> None:
    """Sort the source level's first items into perfect, frequent and dropped."""
    level, items = search.stack.levels[depth], search.stack.items
    least, n_open = search.status[0].min_count, 0
    for at in range(stop):
        item = items[unsigned(source), unsigned(at)]
        tally = search.tallies[unsigned(item)]
        if tally == level.count:
            search.perfect[level.n_perfect] = search.database.names[item]
            level.n_perfect += 1
        else:
            items[unsigned(depth), unsigned(n_open)] = item
            search.stack.counts[unsigned(depth), unsigned(n_open)] = tally
            n_open += tally >= least
    level.n_open = level.n_items = n_open


@inline
def _take_all_if_frequent(search: Any, depth: int) -> bool:
    """If the set is frequent with all its open items, nothing smaller below it is maximal."""
    levels, items = search.stack.levels, search.stack.items
    level, source = levels[depth], depth
    for at in range(level.n_open - 1, -1, -1):
        intersect(search, source, depth + 1, items[depth, at])
        source = depth + 1
        if levels[source].count < search.status[0].min_count:
            return False
    for at in range(level.n_open):
        intersect(search, depth, depth, items[depth, at])
        search.perfect[level.n_perfect] = search.database.names[items[depth, at]]
        level.n_perfect += 1
    level.n_open = level.n_items = 0
    return True


@inline
def _keep_other_items(
    search: Any, depth: int, source: int, first: int, stop: int, are_tallied: bool
) -> None:
    """Keep those of other branches that are frequent with the set. A leaf needs only one."""
    level, items = search.stack.levels[depth], search.stack.items
    least = search.status[0].min_count
    # For closed sets, to count an item in many words costs more than to keep it needlessly.
    if search.status[0].kind == CLOSED and level.n_words > _WORTH_SIFTING and not are_tallied:
        least, are_tallied = -1, True
    while first < stop and (level.n_open or not level.n_items):
        end = stop if level.n_open else min(first + 3, stop)
        if not are_tallied:
            tally_by_bits(search, depth, source, first, end)
        for at in range(first, end):
            item = items[unsigned(source), unsigned(at)]
            items[unsigned(depth), unsigned(level.n_items)] = item
            level.n_items += search.tallies[unsigned(item)] >= least
        first = end


@subroutine
def _visit(search: Any, depth: int, position: int) -> bool:
    """Add one of the parent's items to its set. Returns whether there is more to find below."""
    status, items = search.status[0], search.stack.items
    parent, level = search.stack.levels[depth - 1], search.stack.levels[depth]
    item = items[depth - 1, position]
    search.members[parent.n_members] = search.database.names[item]
    level.n_members, level.n_perfect, level.cursor = parent.n_members + 1, parent.n_perfect, 0
    status.work += _COST_OF_SET
    level.count = search.stack.counts[depth - 1, position]
    source, stop = depth - 1, position if status.kind == ALL else parent.n_items
    are_tallied = rows_are_quicker(search, level.count, parent.n_words, stop)
    if status.kind != ALL and not are_tallied and has_perfect_rival(search, source, position):
        return False
    is_leaf = not position or (status.kind == ALL and level.n_members == status.max_size)
    if is_leaf and (status.kind == ALL or (status.kind == CLOSED and not are_tallied)):
        _record(search, depth)
        return False
    intersect(search, source, depth, item)
    status.work += 2 * parent.n_words
    if are_tallied:
        source = depth
        position, stop = shortlist_by_rows(search, depth, stop, item)
        for later in range(position + 1, stop):
            if search.tallies[items[depth, later]] == level.count:
                return False
    else:
        tally_by_bits(search, depth, source, 0, position)
    _keep_open_items(search, depth, source, position)
    if status.kind == MAXIMAL and level.n_open >= _WORTH_LOOKING_AHEAD:
        are_tallied &= not _take_all_if_frequent(search, depth)
    if status.kind == MAXIMAL or level.n_open:
        _keep_other_items(search, depth, source, position + 1, stop, are_tallied)
    if status.kind != MAXIMAL or not level.n_items:
        _record(search, depth)
    size = level.n_members + (0 if status.kind == ALL else level.n_perfect)
    return level.n_open > 0 and size < status.max_size


@kernel
def advance(bundle: Search) -> int:
    """Search on, until the allowance of work is spent at most, and say why it stopped."""
    search = by_reference(bundle)
    status, levels = search.status[0], search.stack.levels
    status.work = 0
    while status.work < status.allowance:
        if status.depth < 0:
            if status.root > status.last_root:
                return state.FINISHED
            if not start_root(search):
                return state.NEEDS_BITS
        level = levels[status.depth]
        if level.cursor == level.n_open:
            status.depth -= 1
        elif status.depth + 2 >= len(levels):
            return state.NEEDS_LEVELS
        elif status.taped + HEADER + len(search.members) > len(search.tape):
            return state.NEEDS_TAPE
        else:
            level.cursor += 1
            status.depth += _visit(search, status.depth + 1, level.cursor - 1)
    return state.PAUSED
