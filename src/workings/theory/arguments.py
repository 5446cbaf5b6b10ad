"""Checks on the arguments that these functions share."""

import reprlib
from collections.abc import Mapping
from typing import Any

from workings.base.parameters import number
from workings.notices import listed
from workings.table.columns import is_instance

CHANCE = number(0, 1, "()")
PROBABILITY = number(0, 1, "[]")


def refuse_unused(reason: str, **arguments: object) -> None:
    if given := [name for name, value in arguments.items() if value is not None]:
        raise ValueError(f"Leave out {listed(given)}: {reason}.")


def is_named(values: object) -> bool:
    return isinstance(values, Mapping) or is_instance(values, "pandas", "Series")


def is_list(values: Any) -> bool:
    is_text = isinstance(values, str | bytes)
    return hasattr(values, "__len__") and not is_text and getattr(values, "shape", None) != ()


def is_flat(values: Any) -> bool:
    """Whether it is one list or column of values, rather than a table."""
    if hasattr(values, "shape"):
        return len(values.shape) == 1
    is_rows = is_list(values) and is_list(next(iter(values), None))
    return is_list(values) and not is_rows and not isinstance(values, Mapping)


def by_name(name: str, values: Any, prefix: str) -> dict[Any, Any]:
    """A dictionary as it is, or a list with its items numbered from 1."""
    if not is_list(values) or not len(values):
        raise ValueError(
            f"{name} must be a dictionary or a list, with something in it, "
            f"not {reprlib.repr(values)}."
        )
    if is_named(values):
        return dict(values.items())
    return {f"{prefix}{place}": value for place, value in enumerate(values, 1)}
