"""Rules for parameter values, which are checked at `fit` and when a model is loaded."""

import math
import numbers
import reprlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from workings.engines.compiling import Array


class Rule(NamedTuple):
    description: str
    accepts: Callable[[Any], object]

    def check(self, name: str, value: Any) -> Any:
        """For a function's argument. Returns the value, or raises ValueError."""
        if not self.accepts(value):
            is_long = isinstance(value, int) and value.bit_length() > 128  # Too long to print.
            given = "one with so many digits" if is_long else reprlib.repr(value)
            raise ValueError(f"{name} must be {self.description}, not {given}.")
        return value

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description}, or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


Rules = Mapping[str, Rule]


def _is_whole(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def whole(least: int) -> Rule:
    return Rule(f"a whole number from {least} up", lambda v: _is_whole(v) and v >= least)


def number(low: float, high: float = math.inf, ends: str = "[)") -> Rule:
    """A real number in an interval, whose `ends` are brackets as in mathematics."""

    def accepts(value: Any) -> bool:
        if not isinstance(value, numbers.Real) or isinstance(value, bool):
            return False
        inside = low < float(value) < high
        return inside or (value == low and ends[0] == "[") or (value == high and ends[1] == "]")

    return Rule(f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}", accepts)


def share(ends: str) -> Rule:
    """A fraction of the rows or columns. It must be a float, since a whole number is a count."""
    within = number(0, 1, ends)
    return Rule(
        f"a float in {ends[0]}0, 1{ends[1]}", lambda v: not _is_whole(v) and within.accepts(v)
    )


def one_of(*choices: str) -> Rule:
    description = " or ".join(map(repr, choices))
    return Rule(description, lambda value: isinstance(value, str) and value in choices)


def _are_numbers(value: object) -> bool:
    if not isinstance(value, list | tuple | np.ndarray) or np.ndim(value) != 1:
        return False
    return all(NOT_NEGATIVE.accepts(item) for item in value)


def _is_finite_array(value: object) -> bool:
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiu":
        return bool(np.isfinite(value).all())
    if not isinstance(value, list | tuple | np.ndarray):
        return False
    return all(map(FINITE.accepts, np.array(value, object).flat))


NONE = Rule("None", lambda value: value is None)
FLAG = Rule("True or False", lambda value: isinstance(value, bool | np.bool_))
NOT_NEGATIVE = number(0)
POSITIVE = number(0, ends="()")
FINITE = number(-math.inf, ends="()")
NUMBERS = Rule("a list of numbers from 0 up", _are_numbers)
ARRAY = Rule("an array of finite numbers", _is_finite_array)
N_JOBS = NONE | Rule("a whole number other than 0", lambda value: _is_whole(value) and value != 0)
RANDOM_STATE = (
    NONE | whole(0) | Rule("a RandomState", lambda v: isinstance(v, np.random.RandomState))
)
CLASS_WEIGHTS = Rule(
    "a dictionary from labels to numbers from 0 up",
    lambda value: isinstance(value, dict) and _are_numbers(list(value.values())),
)


def is_changed(value: object, default: object) -> bool:
    """For refusing a parameter that would be ignored. The default is not an array."""
    return isinstance(value, list | tuple | np.ndarray) or value != default


def draw_seeds(random_state: Any, count: int) -> Array:
    """Seeds for independent streams. As in scikit-learn, None draws on NumPy's global state."""
    if not _is_whole(random_state):
        random_state = check_random_state(random_state).randint(2**63, dtype=np.uint64)
    return np.random.SeedSequence(int(random_state)).generate_state(count, np.uint64)
