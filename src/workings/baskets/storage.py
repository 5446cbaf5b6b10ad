"""Mined rules in a model file."""

import numpy as np

from workings.base.model import Facts, State
from workings.baskets.contents import Item, plain_items
from workings.baskets.results import Frequent
from workings.engines.baskets.itemsets import Itemsets
from workings.engines.compiling import Array

_LARGEST_SET = 64


def checked_items(facts: Facts) -> list[Item]:
    items = facts["items"]
    is_plain = isinstance(items, list) and set(map(type, items)) in (set(), {str}, {int})
    if not is_plain or plain_items(items) is not items or len(set(items)) < len(items):
        raise ValueError("its items are not distinct names or numbers")
    return facts["items"]


def state_of(frequent: Frequent, rules: Array, items: list[Item]) -> State:
    position_of = {item: position for position, item in enumerate(items)}
    return {
        "totals": np.array([frequent.n_baskets, frequent.min_count], np.int64),
        "frequent": np.array([position_of[label] for label in frequent.labels], np.int32),
        "members": frequent.sets.items,
        "counts": frequent.sets.counts,
        "sizes": frequent.sets.by_size,
        "rules": rules.reshape(-1),
    }


def _whole(state: State, key: str, dtype: type, low: int, stop: int) -> Array:
    array = state[key]
    if array.dtype != dtype or array.ndim != 1 or ((array < low) | (array >= stop)).any():
        raise ValueError(f"its {key} are out of range")
    return array


def _check_rules(frequent: Frequent, rules: Array) -> None:
    """Give each item a random number. Then a rule's two sides must add up to their union."""
    numbers = np.random.default_rng(0).integers(2**56, size=len(frequent.labels))
    levels = [numbers[items].sum(axis=1) for items, _ in frequent.sets.levels()]
    antecedent, consequent, both = np.concatenate([numbers[:0], *levels])[rules.T]
    counts = frequent.sets.counts[rules.T]
    if (antecedent + consequent != both).any() or (counts[2] > counts[:2]).any():
        raise ValueError("its rules do not match its itemsets")


def restored(state: State, items: list[Item]) -> tuple[Frequent, Array]:
    n_baskets, min_count = _whole(state, "totals", np.int64, 1, 2**62).tolist()
    labels = [items[at] for at in _whole(state, "frequent", np.int32, 0, len(items))]
    sets = Itemsets(
        _whole(state, "members", np.int32, 0, len(labels)),
        _whole(state, "counts", np.int64, min_count, min(n_baskets + 1, 2**31)),
        _whole(state, "sizes", np.int64, 0, 2**31),
    )
    by_size = sets.by_size
    is_whole = by_size.sum() == len(sets.counts) and len(by_size) <= _LARGEST_SET
    if not is_whole or by_size[:1].any() or by_size @ np.arange(len(by_size)) != len(sets.items):
        raise ValueError("its itemsets do not match their sizes")
    is_ascending = all((np.diff(members) > 0).all() for members, _ in sets.levels())
    if not is_ascending or labels != sorted(set(labels)):
        raise ValueError("its itemsets are not in order")
    are_numbers = bool(items) and isinstance(items[0], int)
    frequent = Frequent(labels, sets, n_baskets, min_count, are_numbers)
    rules = _whole(state, "rules", np.int32, 0, len(sets.counts)).reshape(-1, 3)
    _check_rules(frequent, rules)
    return frequent, rules
