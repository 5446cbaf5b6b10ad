"""Probabilities that a person has typed or set: lists in order, or dictionaries by name."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.notices import listed, suggestion
from workings.table.columns import label_text

_SLACK = 1e-5


def as_numbers(given: Any, what: str) -> Array:
    try:
        return np.asarray(given, float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{what} must be numbers, in rows of one length.") from None


def distributions(given: Any, what: str, shape: tuple[int, ...], names: Any = None) -> Array:
    """An array whose rows are probabilities that add up to 1. `names` are those of its rows."""
    array = as_numbers(given, what)
    if array.shape != shape or not array.size:
        raise ValueError(f"{what} must have shape {shape}, not {array.shape}.")
    if not array.min() >= 0:
        raise ValueError(f"{what} must be probabilities, not {array.min():g}.")
    totals = np.add.reduce(array, -1, keepdims=True).ravel().tolist()
    if min(totals) < 1 - _SLACK or max(totals) > 1 + _SLACK:
        row = int(np.argmax(abs(np.subtract(totals, 1))))
        name = row if names is None or len(names) != len(array) else names.tolist()[row]
        where = f" for state {name!r}" * (array.ndim > 1)
        raise ValueError(f"{what}{where} must add up to 1, not {totals[row]:.6g}.")
    return array


def _number(given: Any, what: str) -> float:
    try:
        return float(Fraction(given) if isinstance(given, str) else given)
    except (TypeError, ValueError, ArithmeticError):
        raise ValueError(
            f'{what} must be numbers, or fractions such as "1/6", not {listed([given])}.'
        ) from None


def in_order(given: Any, names: Array, what: str, absent: Any = None) -> list[Any]:
    """One item for each name. A dictionary may leave one out only if there is an `absent`."""
    texts = list(map(label_text, names.tolist()))
    if not isinstance(given, Mapping):
        if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != len(names):
            raise ValueError(f"{what} must have an entry for each of {listed(texts, 8)}.")
        return list(given)
    by_text = {label_text(name): item for name, item in given.items()}
    if strangers := sorted(by_text.keys() - set(texts)):
        raise ValueError(f"{what} names {strangers[0]!r}. {suggestion(strangers[0], texts)}")
    if absent is None and (left_out := [text for text in texts if text not in by_text]):
        raise ValueError(f"{what} has no entry for {listed(left_out)}.")
    return [by_text.get(text, absent) for text in texts]


def numbers_by_name(given: Any, names: Array, what: str) -> list[float]:
    return [_number(item, what) for item in in_order(given, names, what, 0)]


def table_by_name(given: Any, states: Array, names: Array, what: str) -> Array:
    rows = [numbers_by_name(row, names, what) for row in in_order(given, states, what)]
    return distributions(rows, what, (len(states), len(names)), states)


def names_in(parts: Any, what: str) -> Sequence[Any]:
    """The keys of some dictionaries, in order of appearance; or for lists, their positions."""
    if not (len(parts) and all(hasattr(part, "__len__") for part in parts)):
        raise ValueError(f"{what} must be a list of rows, or a table with a row for each state.")
    keys = dict.fromkeys(key for part in parts if isinstance(part, Mapping) for key in part)
    return list(keys) or range(len(parts[0]))
