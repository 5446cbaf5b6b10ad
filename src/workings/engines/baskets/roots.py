"""Start the search under one item.

Where baskets are sparse, the few that hold the item are copied to a database of their own, without
the items that are rare among them. Its bitsets are short and well filled.
"""

from typing import Any

from workings.engines.baskets.database import set_bit, take_lowest
from workings.engines.baskets.state import ALL
from workings.engines.compiling import inline, subroutine, unsigned
from workings.engines.instructions import prefetch

_AHEAD = 8
_COST_OF_BASKET = 200


@inline
def _fetch_ahead(search: Any, at: int) -> None:
    holders, starts = search.holders.values, search.baskets.starts
    if at + 2 * _AHEAD < len(holders):
        prefetch(starts, holders[unsigned(at + 2 * _AHEAD)])
        prefetch(search.baskets.values, starts[unsigned(holders[unsigned(at + _AHEAD)])])


@subroutine
def _number_companions(search: Any, root: int) -> int:
    """Tally the root's baskets. Each item that their database needs gets ~(its number there).

    Returns how many such items there are.
    """
    status, companions, holders = search.status[0], search.companions, search.holders
    values, starts, marks = search.baskets.values, search.baskets.starts, search.marks
    least = status.min_count
    for at in range(holders.starts[root], holders.starts[root + 1]):
        _fetch_ahead(search, at)
        basket = holders.values[unsigned(at)]
        for cell in range(starts[unsigned(basket)], starts[unsigned(basket + 1)]):
            item = values[unsigned(cell)]
            companions[unsigned(item)] += 1
            if companions[unsigned(item)] == least:
                set_bit(marks, 0, item)
    n_items = 0
    for place in range(len(marks)):
        while marks[unsigned(place)]:
            item = take_lowest(marks, place)
            # Rarer items only matter for telling whether a set is closed or maximal.
            if item <= root or status.kind != ALL:
                companions[item], search.database.names[n_items] = ~n_items, item
                n_items += 1
    return n_items


@subroutine
def _forget_companions(search: Any, root: int) -> None:
    companions, holders = search.companions, search.holders
    values, starts = search.baskets.values, search.baskets.starts
    if len(companions) < _COST_OF_BASKET * search.counts[root]:
        for item in range(len(companions)):
            companions[unsigned(item)] = 0
        return
    for at in range(holders.starts[root], holders.starts[root + 1]):
        for cell in range(starts[holders.values[at]], starts[holders.values[at] + 1]):
            companions[values[cell]] = 0


@subroutine
def _copy_baskets(search: Any, root: int, n_items: int) -> None:
    status, companions, holders = search.status[0], search.companions, search.holders
    values, starts = search.baskets.values, search.baskets.starts
    copies, ends = search.database.rows.values, search.database.rows.starts
    bits, width = search.database.bits, status.n_words
    for at in range(n_items * width):
        bits[unsigned(at)] = 0
    first, n_baskets, filled = holders.starts[root], search.counts[root], 0
    for row in range(n_baskets):
        _fetch_ahead(search, first + row)
        basket = holders.values[unsigned(first + row)]
        for at in range(starts[unsigned(basket)], starts[unsigned(basket + 1)]):
            number = ~companions[unsigned(values[unsigned(at)])]
            copies[unsigned(filled)] = number
            filled += number >= 0
        ends[unsigned(row + 1)] = filled
    for row in range(n_baskets):
        for at in range(ends[unsigned(row)], ends[unsigned(row + 1)]):
            set_bit(bits, copies[unsigned(at)] * width, row)
    status.row_length = filled // n_baskets


@subroutine
def start_root(search: Any) -> bool:
    """Make level 0 the empty set, about to take the root. False if the bitsets need more room."""
    status, stack = search.status[0], search.stack
    root = position = status.root
    n_items, n_baskets = len(search.tallies), search.counts[root]
    if status.is_sparse:
        status.work += len(search.marks) + _COST_OF_BASKET * n_baskets
        n_items = _number_companions(search, root)
        position, status.n_words = ~search.companions[root], (n_baskets + 63) >> 6
        status.wanted_bits = n_items * status.n_words
        has_room = status.wanted_bits <= len(search.database.bits)
        if has_room and n_items > 1:
            _copy_baskets(search, root, n_items)
        elif has_room:  # Only the root's own bitset will be read.
            for at in range(status.n_words):
                left = n_baskets - 64 * at
                search.database.bits[at] = -1 if left >= 64 else (1 << left) - 1
        _forget_companions(search, root)
        if not has_room:
            return False
    for at in range(status.n_words):
        stack.words[0, at], stack.places[0, at] = -1, at
    for at in range(n_items):
        stack.items[0, at] = at
    level, stack.counts[0, position] = stack.levels[0], n_baskets
    level.n_words, level.n_items, status.n_items = status.n_words, n_items, n_items
    level.cursor, level.n_open = position, position + 1
    status.root, status.depth = root + 1, 0
    return True
