"""Split each frequent set into the rules that are confident enough.

confidence(A → C) = count(A and C) / count(A). Moving an item from A to C can only lower it, so a
consequent that fails is never extended (Agrawal and Srikant 1994).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workings.engines.baskets.database import Rows, starts_of
from workings.engines.baskets.itemsets import Itemsets
from workings.engines.compiling import Array, inline, kernel, signed, unsigned
from workings.engines.lanes import count_bits
from workings.engines.threads import spans

_MIXER = unsigned(0x9E3779B97F4A7C15)
_SETS_PER_CALL, _RULES_PER_CALL, _TRIES_PER_CALL = 1 << 15, 1 << 16, 1 << 21


class Demands(NamedTuple):
    n_baskets: int
    min_confidence: float
    min_lift: float
    max_consequent: int


@inline
def _slot(items: Array, first: int, stop: int, skipped: int, n_slots: int) -> int:
    mixed = unsigned(0)
    for at in range(first, stop):
        if at != skipped:
            mixed = (mixed + unsigned(items[at] + 1)) * _MIXER
            mixed ^= mixed >> unsigned(29)
    return signed(mixed) & (n_slots - 1)


@inline
def _is_same(sets: Rows, other: int, first: int, stop: int, skipped: int) -> bool:
    items, start = sets.values, sets.starts[other]
    is_same = sets.starts[other + 1] - start == stop - first - 1
    at = first
    while is_same and at < stop - 1:
        is_same = items[start + at - first] == items[at + (at >= skipped)]
        at += 1
    return is_same


@kernel
def _link(sets: Rows, first_set: int, stop_set: int, slots: Array, without: Array) -> None:
    """For each item of each set, find the set that lacks only it. Smaller sets come first."""
    items, starts = sets
    for row in range(first_set, stop_set):
        first, stop = starts[row], starts[row + 1]
        for at in range(first, stop if stop - first > 1 else first):
            slot = _slot(items, first, stop, at, len(slots))
            while slots[slot] >= 0 and not _is_same(sets, slots[slot], first, stop, at):
                slot = (slot + 1) & (len(slots) - 1)
            without[at] = slots[slot]
        slot = _slot(items, first, stop, -1, len(slots))
        while slots[slot] >= 0:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = row


@inline
def _part(without: Rows, whole: int, size: int, kept: int) -> int:
    """The subset with the positions whose bits are set. Dropping from the end moves no other."""
    for position in range(size - 1, -1, -1):
        if not kept >> position & 1:
            whole = without.values[without.starts[whole] + position]
    return whole


@kernel
def _split(without: Rows, counts: Array, demands: Demands, cursor: Array, rules: Array) -> int:
    """Write rules until `rules` is full. `cursor` is the set, and the next consequent as bits."""
    whole, chosen, n_rules = cursor[0], cursor[1], 0
    for _ in range(_TRIES_PER_CALL):
        if whole == len(counts) or n_rules == len(rules):
            break
        size = without.starts[whole + 1] - without.starts[whole]
        if chosen >= (1 << size) - 1:
            whole, chosen = whole + 1, 1
            continue
        is_confident = count_bits(chosen) <= demands.max_consequent
        if is_confident:
            antecedent = _part(without, whole, size, ~chosen)
            is_confident = counts[whole] / counts[antecedent] >= demands.min_confidence
            if is_confident:
                consequent = _part(without, whole, size, chosen)
                rules[n_rules, 0], rules[n_rules, 1] = antecedent, consequent
                rules[n_rules, 2] = whole
                lift = counts[whole] * demands.n_baskets / (counts[antecedent] * counts[consequent])
                n_rules += lift >= demands.min_lift
        # Adding the lowest bit skips the numbers that only add lower bits to this consequent.
        chosen += 1 if is_confident else chosen & -chosen
    cursor[0], cursor[1] = whole, chosen
    return n_rules


def find_rules(sets: Itemsets, demands: Demands, watch: Callable[[int], None]) -> Array:
    """A row for each rule: the positions in `sets` of its antecedent, its consequent, and both.

    `sets` must be all the frequent sets. `watch` is told the rules so far, and may raise an error.
    """
    rows = Rows(sets.items, starts_of(sets.sizes))
    without = Rows(np.empty_like(sets.items), rows.starts)
    slots = np.full(2 << rows.n_rows.bit_length(), -1, np.int32)
    cursor, buffer = np.array([0, 1], np.int64), np.empty((_RULES_PER_CALL, 3), np.int32)
    found, n_rules = [buffer[:0]], 0
    for part in spans(rows.n_rows, _SETS_PER_CALL):
        _link(rows, part.start, part.stop, slots, without.values)
        while cursor[0] < part.stop:
            n_new = _split(without, sets.counts[: part.stop], demands, cursor, buffer)
            found.append(buffer[:n_new].copy())
            watch(n_rules := n_rules + n_new)
    return np.concatenate(found)
