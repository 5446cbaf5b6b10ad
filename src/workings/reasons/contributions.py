"""What `Supervised.contributions` is asked, what it answers, and how answers combine.

A model that adds up a score for each class (a line, naive Bayes, a sum of trees) answers with
`from_scores`. One that averages members asks each through `base.explaining.contributions_of`,
and answers with `averaged`. For trees, see `engines.trees.shapley`. Any other model need only give
`reference_rows`, which it can keep from its fit as a `references.Typical`.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy.special import exprel, log_softmax

from workings.engines.compiling import Array
from workings.table.encoded import Encoded

_IMPOSSIBLE = -1e30  # For log 0, where the answer is a probability and so finite.


class Unit(StrEnum):
    """What is summed. Log-odds and scores are of one class against a rival."""

    AMOUNT = "amount"
    PROBABILITY = "probability"
    VOTE = "vote"
    LOG_ODDS = "log-odds"
    SCORE = "score"


class Question(NamedTuple):
    table: Encoded  # Dense, and in the model's schema.
    classes: Array | None = None  # For a classifier: the position of each row's class to explain.
    # Whether a classifier must answer in probability. If it has none, its vote counts as 1 or 0.
    as_probability: bool = False


class Contributions(NamedTuple):
    """For each row, base + Σ parts is the model's output."""

    base: Array  # Shape (rows,).
    parts: Array  # Shape (rows, columns).
    unit: Unit
    method: str  # A sentence or two for the user, on what the base and the parts are.
    rivals: Array | None = None


def strongest_rivals(scores: Array, classes: Array) -> Array:
    """For each row, the best of the other classes. A tie goes to the first."""
    others = np.maximum(scores, -np.finfo(float).max)
    others[np.arange(len(scores)), classes] = -np.inf
    return others.argmax(axis=1)


def from_scores(
    question: Question, base: Array, parts: Array, method: str, unit: Unit = Unit.LOG_ODDS
) -> Contributions:
    """From scores that are base (classes,) plus parts (rows, columns, classes).

    Two classes may share one score, which is the second's. Unless the unit is SCORE, the softmax
    of the scores must be the model's probabilities.
    """
    if question.classes is None:
        return Contributions(np.full(len(parts), base[0]), parts[:, :, 0], Unit.AMOUNT, method)
    if len(base) == 1:
        base, parts = np.append(0, base), np.concatenate([np.zeros(parts.shape), parts], axis=2)
    classes, rows = question.classes, np.arange(len(parts))
    if question.as_probability:
        return Contributions(*_through_softmax(base, parts, classes), Unit.PROBABILITY, method)
    rivals = strongest_rivals(base + parts.sum(axis=1), classes)
    leads = parts[rows, :, classes] - parts[rows, :, rivals]
    return Contributions(base[classes] - base[rivals], leads, unit, method, rivals)


def _through_softmax(base: Array, parts: Array, classes: Array) -> tuple[Array, Array]:
    """Share out the change in a probability by an identity that is linear in the scores' changes.

    Δpₖ = Lₖ·(Δsₖ − Σ L·Δs/Σ L), where L = Δp/Δ ln p is the logarithmic mean of a class's
    probabilities before and after.
    """
    base, parts = np.maximum(base, _IMPOSSIBLE), np.maximum(parts, _IMPOSSIBLE)
    before, after = log_softmax(base), log_softmax(base + parts.sum(axis=1), axis=1)
    means = np.exp(np.maximum(before, after)) * exprel(-np.abs(after - before))
    rows = np.arange(len(parts))
    leads = parts[rows, :, classes][:, :, None] - parts
    slopes = means * (means[rows, classes] / means.sum(axis=1))[:, None]
    return np.exp(before)[classes], (leads * slopes[:, None, :]).sum(axis=2)


def averaged(members: Sequence[Contributions], weights: Array | None = None) -> Contributions:
    """For a weighted mean of amounts or probabilities. The parts must have the same columns."""
    shares = np.ones(len(members)) if weights is None else np.asarray(weights, float)
    base, parts = np.zeros(members[0].base.shape), np.zeros(members[0].parts.shape)
    for member, share in zip(members, shares / shares.sum(), strict=True):
        base += share * member.base
        parts += share * member.parts
    method = "The base and the effects are the averages of those of the model's members."
    return Contributions(base, parts, members[0].unit, method)
