"""What a fitted model said about some rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workings.base.estimator import class_positions
from workings.base.foreign import Foreign
from workings.base.members import predictions_of, probabilities_of
from workings.engines.compiling import Array
from workings.table.encoded import Encoded


class Answers(NamedTuple):
    rows: Array  # Positions among the usable rows.
    predictions: Array  # Amounts, or positions among the whole table's classes.
    confidence: Array | None = None  # Shape (rows, classes). The higher, the likelier.
    has_probabilities: bool = False

    @classmethod
    def of(cls, member: Any, table: Encoded, rows: Array, classes: Array | None) -> "Answers":
        table = table.take(rows).in_schema(member.schema_)
        if classes is None or not member._has_probabilities:
            decisions = None if classes is None else _decisions(member, table, classes)
            return cls(rows, predictions_of(member, table, classes), decisions)
        probabilities = probabilities_of(member, table, classes)
        if _predicts_likeliest(member):
            return cls(rows, probabilities.argmax(axis=1), probabilities, True)
        return cls(rows, predictions_of(member, table, classes), probabilities, True)

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        confidences = [part.confidence for part in parts if part.confidence is not None]
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.predictions for part in parts]),
            np.concatenate(confidences) if len(confidences) == len(parts) else None,
            all(part.has_probabilities for part in parts),
        )


def _predicts_likeliest(member: Any) -> bool:
    """If so, it need not be asked twice. A member of its own might have a threshold."""
    is_plain = not (isinstance(member, Foreign) or member.saved_members())
    return is_plain and getattr(member, "threshold", 0.5) == 0.5


def _decisions(member: Any, table: Encoded, classes: Array) -> Array | None:
    """A classifier with no probabilities may still rank the rows."""
    if isinstance(member, Foreign):
        decide = getattr(member.foreign, "decision_function", None)
        scores = None if decide is None else decide(member.input(table))
    else:
        scores = member.decisions_encoded(table)
    if scores is None or (
        getattr(member, "decision_function_shape", "") == "ovo" and scores.ndim > 1
    ):
        return None
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    if scores.shape[1] != len(member.classes_):
        return None
    decisions = np.full((table.n_rows, len(classes)), -np.inf)
    decisions[:, class_positions(member.classes_, classes)] = scores
    return decisions


class Outcome(NamedTuple):
    """Of one fold or, where a shortcut gave them all, of leave-one-out."""

    test: Answers
    fit_seconds: float = 0.0
    score: float | None = None  # From a scikit-learn scorer, if one was asked for.
    unconverged: str | None = None  # What the fit said, if it stopped short.
    training: Answers | None = None
    training_score: float | None = None
    rows_per_parameter: float | None = None
