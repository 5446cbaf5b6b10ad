"""What a member says about some rows, in terms of its owner's classes."""

from typing import Any

import numpy as np

from workings.base.estimator import class_positions
from workings.base.foreign import Foreign
from workings.base.members import predictions_of, probabilities_of
from workings.engines.compiling import Array
from workings.ensembles.members import name_of
from workings.table.encoded import Encoded


def offers(member: Any, method: str) -> bool:
    return hasattr(getattr(member, "foreign", member), method)


def votes_of(member: Any, table: Encoded, classes: Array | None, soft: bool) -> Array:
    """Shape (rows, classes): probabilities, or a 1 for its choice. An amount is one column."""
    if classes is None:
        return predictions_of(member, table, None)[:, None]
    if soft:
        return probabilities_of(member, table, classes)
    votes = np.zeros((table.n_rows, len(classes)))
    votes[np.arange(table.n_rows), predictions_of(member, table, classes)] = 1
    return votes


def _own_decisions(member: Any, table: Encoded) -> Array:
    table = table.in_schema(member.schema_)
    if isinstance(member, Foreign):
        return np.asarray(member.foreign.decision_function(member.input(table)), float)
    return member.decisions_encoded(table)


def decisions_of(member: Any, table: Encoded, classes: Array) -> Array:
    """As `decision_function` gives. A class that the member never saw scores 1 below the rest."""
    known = getattr(member, "foreign", member).classes_
    if len(known) == 1:
        scores = np.ones((table.n_rows, 1))
    else:
        scores = _own_decisions(member, table)
        scores = np.stack([-scores, scores], axis=1) if scores.ndim == 1 else scores
    if scores.shape[1] != len(known):
        raise ValueError(
            f"{name_of(member)} gives {scores.shape[1]} scores for {len(known)} classes, "
            "and an ensemble needs one for each."
        )
    spread = np.repeat(np.minimum(scores.min(axis=1, keepdims=True), 0) - 1, len(classes), axis=1)
    spread[:, class_positions(known, classes)] = scores
    return spread if len(classes) > 2 else spread[:, -1]
