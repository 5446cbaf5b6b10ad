"""Enlarged rows and labels in the types that the user gave."""

from typing import Any

import numpy as np

from workings.table.columns import is_instance
from workings.table.decoding import decoded
from workings.table.encoded import Encoded
from workings.table.likeness import Likeness
from workings.table.target import Target


def rows_like(given: Encoded, enlarged: Encoded) -> Any:
    """New values are whole where all the old ones were, so a column of integers keeps its type."""
    if (likeness := Likeness.of(given)) is None:
        return decoded(enlarged)
    rows, empty = likeness.rebuilt(enlarged), likeness.empty
    if is_instance(empty, "polars", "DataFrame"):
        return rows.cast({name: kind for name, kind in empty.schema.items() if kind.is_integer()})
    if is_instance(empty, "pandas", "DataFrame"):
        return rows.astype({name: kind for name, kind in empty.dtypes.items() if kind.kind in "iu"})
    return rows


def labels_like(y: Any, target: Target) -> Any:
    labels = np.asarray(target.classes)[target.values]
    if is_instance(y, "pandas", "Series"):
        return type(y)(labels, name=y.name).astype(y.dtype)
    if is_instance(y, "polars", "Series"):
        return type(y)(y.name, labels.tolist()).cast(y.dtype)
    return labels
