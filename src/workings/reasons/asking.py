"""From a model's contributions to its `Reasons`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.threads import spans
from workings.notices import listed
from workings.reasons.cells import Cells
from workings.reasons.contributions import Contributions, Unit
from workings.reasons.result import Reasons
from workings.table.columns import label_text
from workings.table.schema import Schema

_PARTS_PER_BLOCK = 1 << 21
_MOST_SPARSE_CELLS = 50_000_000


class Predicted(NamedTuple):
    target: str
    predictions: Array  # Amounts, or positions among the classes.
    classes: Array | None = None
    probabilities: Array | None = None


def check_sparse_size(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > _MOST_SPARSE_CELLS:
        raise ValueError(
            f"Reasons hold a number for every cell, so sparse input is limited to "
            f"{_MOST_SPARSE_CELLS:,} cells. Explain at most "
            f"{max(_MOST_SPARSE_CELLS // n_columns, 1):,} rows at a time."
        )


def _asked_classes(predicted: Predicted, label: Any) -> Array | None:
    if predicted.classes is None:
        if label is not None:
            raise ValueError("label names a class, but this model predicts an amount.")
        return None
    if label is None:
        return predicted.predictions
    labels = predicted.classes.tolist()
    if label_text(label) not in (texts := list(map(label_text, labels))):
        raise ValueError(f"label must be one of the classes, {listed(labels, 20)}, not {label!r}.")
    return np.full(len(predicted.predictions), texts.index(label_text(label)))


def certain(n_rows: int, n_columns: int, probability: float) -> Contributions:
    base, parts = np.full(n_rows, probability), np.zeros((n_rows, n_columns))
    return Contributions(base, parts, Unit.PROBABILITY, "The model knows only one class.")


def gather_reasons(
    X: Any,
    schema: Schema,
    predicted: Predicted,
    label: Any,
    ask: Callable[[slice, Array | None], Contributions],
) -> Reasons:
    """`ask` is given a few rows at a time, and the class to explain for each."""
    target, predictions, classes, probabilities = predicted
    asked, n_rows, n_columns = _asked_classes(predicted, label), len(predictions), schema.n_columns
    n_outputs = 1 if classes is None else len(classes)
    base, effects = np.empty(n_rows), np.empty((n_rows, n_columns))
    rivals = np.empty(n_rows, np.intp)
    for rows in spans(n_rows, _PARTS_PER_BLOCK // (n_columns * n_outputs)):
        if classes is not None and len(classes) == 1:
            found = certain(rows.stop - rows.start, n_columns, 1.0)
        else:
            found = ask(rows, None if asked is None else asked[rows])
        base[rows], effects[rows] = found.base, found.parts
        rivals[rows] = 0 if found.rivals is None else found.rivals
    return Reasons(
        target,
        [schema.name(position) for position in range(n_columns)],
        base,
        effects,
        found.unit,
        found.method,
        predictions if classes is None else classes[predictions],
        None if classes is None else classes[asked],
        None if classes is None or found.rivals is None else classes[rivals],
        None if probabilities is None else probabilities[np.arange(n_rows), predictions],
        Cells.of(X, schema),
    )
