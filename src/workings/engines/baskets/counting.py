"""Count the baskets that hold both a level's set and one more item."""

from typing import Any

from workings.engines.baskets.database import set_bit, take_lowest
from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.instructions import select, trailing_zeros
from workings.engines.lanes import count_bits

# Reading a basket's items, against one AND and count of a word.
_COST_OF_BASKET, _COST_OF_ITEM, _COST_OF_BITSET = 30, 2, 8


@subroutine
def intersect(search: Any, source: int, target: int, item: int) -> None:
    """Give the target level those of the source level's baskets that hold the item."""
    levels, words, places = search.stack.levels, search.stack.words, search.stack.places
    bits, first = search.database.bits, unsigned(item * search.status[0].n_words)
    old, new = unsigned(source), unsigned(target)
    count = kept = 0
    for at in range(levels[old].n_words):
        place = places[old, unsigned(at)]
        word = words[old, unsigned(at)] & bits[first + place]
        words[new, unsigned(kept)], places[new, unsigned(kept)] = word, place
        kept += word != 0
        count += count_bits(word)
    levels[new].count, levels[new].n_words = count, kept


@subroutine
def has_perfect_rival(search: Any, depth: int, position: int) -> bool:
    """Whether a later item of the level is in every basket that has its set and this item."""
    words, places, items = search.stack.words, search.stack.places, search.stack.items
    bits, width, level = search.database.bits, search.status[0].n_words, unsigned(depth)
    own, n_words = unsigned(items[depth, position] * width), search.stack.levels[depth].n_words
    for later in range(position + 1, search.stack.levels[depth].n_items):
        rival, at, lacking = unsigned(items[level, unsigned(later)] * width), 0, 0
        while at < n_words and not lacking:
            # Two words at a time nearly always settle it at once, which the processor can predict.
            for near in (unsigned(at), unsigned(min(at + 1, n_words - 1))):
                place = places[level, near]
                lacking |= words[level, near] & bits[own + place] & ~bits[rival + place]
            at += 2
        if not lacking:
            return True
    return False


@inline
def _tally_rows(search: Any, depth: int) -> int:
    """Tally every item of the level's baskets, and list the frequent ones as the level's items."""
    words, places, items = search.stack.words, search.stack.places, search.stack.items
    values, starts = search.database.rows.values, search.database.rows.starts
    tallies, least, n_frequent = search.tallies, search.status[0].min_count, 0
    for item in range(search.status[0].n_items):
        tallies[unsigned(item)] = 0
    for at in range(search.stack.levels[depth].n_words):
        word = words[depth, at]
        while word:
            basket = 64 * places[depth, at] + trailing_zeros(word)
            word &= word - 1
            for cell in range(starts[unsigned(basket)], starts[unsigned(basket + 1)]):
                item = values[unsigned(cell)]
                tallies[unsigned(item)] += 1
                if tallies[unsigned(item)] == least:
                    items[depth, n_frequent] = item
                    n_frequent += 1
    return n_frequent


@inline
def _first_from(items: Array, depth: int, low: int, high: int, item: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        is_before = items[unsigned(depth), unsigned(middle)] < item
        low, high = select(is_before, middle + 1, low), select(is_before, high, middle)
    return low


@subroutine
def shortlist_by_rows(search: Any, depth: int, stop: int, chosen: int) -> tuple[int, int]:
    """Give the level those of its parent's first items that are frequent in its own baskets.

    Returns how many come before the item just chosen, and how many there are.
    """
    items, marks = search.stack.items, search.marks
    for at in range(_tally_rows(search, depth)):
        set_bit(marks, 0, items[depth, at])
    n_before = n_kept = position = 0
    for place in range((search.status[0].n_items + 63) >> 6):
        while marks[place]:
            item = take_lowest(marks, place)
            position = _first_from(items, depth - 1, position, stop, item)
            if position < stop and items[depth - 1, position] == item:
                items[depth, n_kept] = item
                n_before, n_kept = n_before + (item < chosen), n_kept + 1
    return n_before, n_kept


@subroutine
def tally_by_bits(search: Any, depth: int, source: int, first: int, stop: int) -> None:
    """Tally these of the source level's items. Three at a time share the loads of the words."""
    words, places, items = search.stack.words, search.stack.places, search.stack.items
    bits, width, tallies = search.database.bits, search.status[0].n_words, search.tallies
    level, listed = unsigned(depth), unsigned(source)
    n_words = search.stack.levels[level].n_words
    search.status[0].work += (stop - first) * (n_words + _COST_OF_BITSET)
    while first + 1 < stop:
        a, b = items[listed, unsigned(first)], items[listed, unsigned(first + 1)]
        c = items[listed, unsigned(min(first + 2, stop - 1))]
        with_a = with_b = with_c = 0
        for at in range(n_words):
            word, place = words[level, unsigned(at)], places[level, unsigned(at)]
            with_a += count_bits(word & bits[unsigned(a * width) + place])
            with_b += count_bits(word & bits[unsigned(b * width) + place])
            with_c += count_bits(word & bits[unsigned(c * width) + place])
        tallies[unsigned(a)], tallies[unsigned(b)], tallies[unsigned(c)] = with_a, with_b, with_c
        first += 3
    if first < stop:
        a, with_a = items[listed, unsigned(first)], 0
        for at in range(n_words):
            word, place = words[level, unsigned(at)], places[level, unsigned(at)]
            with_a += count_bits(word & bits[unsigned(a * width) + place])
        tallies[unsigned(a)] = with_a


@inline
def rows_are_quicker(search: Any, count: int, n_words: int, n_items: int) -> bool:
    """Whether there are so few baskets that reading them beats a bitset for each item."""
    status = search.status[0]
    cost = count * (_COST_OF_BASKET + _COST_OF_ITEM * status.row_length) + (status.n_items >> 3)
    is_quicker = cost < n_items * (min(count, n_words) + _COST_OF_BITSET)
    status.work += cost * is_quicker
    return is_quicker
