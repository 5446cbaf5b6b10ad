"""How sure a classifier is of each class."""

from typing import Any

from scipy.special import softmax

from workings.base.members import probabilities_of
from workings.engines.compiling import Array
from workings.ensembles.answers import decisions_of, offers
from workings.ensembles.members import name_of
from workings.table.encoded import Encoded


def has_confidence(model: Any) -> bool:
    return offers(model, "predict_proba") or offers(model, "decision_function")


def confidences(member: Any, table: Encoded, classes: Array) -> Array:
    """Probabilities or, failing those, the softmax of its scores, which is enough to rank rows."""
    if offers(member, "predict_proba"):
        return probabilities_of(member, table, classes)
    scores = decisions_of(member, table, classes)
    return softmax(scores[:, None] * [0, 1] if scores.ndim == 1 else scores, axis=1)


def confidence_conventions(member: Any) -> list[str]:
    if offers(member, "predict_proba") or not has_confidence(member):
        return []
    return [f"{name_of(member)} gives no probabilities, so P is the softmax of its scores."]
