"""Names for the columns that go into a transformer, and for those that come out."""

from collections.abc import Iterable
from typing import Any

from workings.table.schema import Schema


def distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    """A name that comes again gets a number."""
    taken: dict[str, None] = {}
    for name in names:
        free, count = name, 1
        while free in taken:
            free = f"{name} ({(count := count + 1)})"
        taken[free] = None
    return tuple(taken)


def input_names(schema: Schema, input_features: Any) -> list[str]:
    """As in scikit-learn, `input_features` can name the columns of a table that had no names."""
    names = list(map(schema.name, range(schema.n_columns)))
    if input_features is None:
        return names
    if len(input_features) != len(names):
        raise ValueError(
            f"input_features should have length equal to number of features ({len(names)})."
        )
    if schema.names is not None and list(input_features) != names:
        raise ValueError("input_features is not equal to feature_names_in_.")
    return list(input_features)
