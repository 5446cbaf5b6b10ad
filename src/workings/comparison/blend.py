"""A weighted average of the best models, scored from the predictions that they already made."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

import workings
from workings.engines.compiling import Array
from workings.evaluation.cross_validation import Evaluation
from workings.evaluation.outcomes import Answers, Outcome

BLEND = "blend"
_N_SHARES, _MOST_MEMBERS, _MOST_PARTS = 10, 3, 10


class Blend(NamedTuple):
    weights: dict[str, float]  # Largest first.
    evaluation: Evaluation

    def build(self, models: Mapping[str, Any]) -> Any:
        members = [(name, models[name]) for name in self.weights]
        weights = list(self.weights.values())
        if self.evaluation.task == "regression":
            return workings.VotingRegressor(members, weights=weights)
        return workings.VotingClassifier(members, voting="soft", weights=weights)


def _best_weights(products: Array) -> Array:
    """Hand out tenths, each to the model that then most lowers the squared error wᵀ·products·w."""
    shares = np.zeros(len(products))
    for _ in range(_N_SHARES):
        costs = 2 * products @ shares + products.diagonal()
        is_open = (shares > 0) | (np.count_nonzero(shares) < _MOST_MEMBERS)
        shares[np.where(is_open, costs, np.inf).argmin()] += 1
    return shares / _N_SHARES


def _outputs(answers: Answers) -> Array:
    return answers.predictions[:, None] if answers.confidence is None else answers.confidence


def _answers(rows: Array, outputs: Array, n_classes: int) -> Answers:
    if n_classes:
        return Answers(rows, outputs.argmax(axis=1), outputs, True)
    return Answers(rows, outputs[:, 0])


def _error_products(outputs: Array, result: Evaluation, part_of: Array) -> Array:
    """Shape (parts, models, models). For classes, the errors are those of the probabilities."""
    metrics, n_classes = result.metrics, result.trial.data.n_classes
    truth = metrics.truth[:, None]
    truth = truth == np.arange(n_classes) if n_classes else truth
    products = []
    for part in range(part_of.max() + 1):
        rows = np.flatnonzero(part_of == part)
        errors = (outputs[:, rows] - truth[rows]) * np.sqrt(metrics.weights[rows, None])
        errors = errors.reshape(len(outputs), -1)
        products.append(np.einsum("ar,br->ab", errors, errors))
    return np.array(products)


def _outcomes(members: Sequence[Evaluation], blended: Array, weights: Array) -> list[Outcome]:
    first = members[0]
    rows, n_classes = first.estimate.answers.rows, first.trial.data.n_classes
    seconds = sum(one.fit_seconds for one, weight in zip(members, weights, strict=True) if weight)
    stops = np.cumsum([len(outcome.test.rows) for outcome in first.outcomes])[:-1]
    outcomes = [
        Outcome(_answers(own_rows, own, n_classes), seconds)
        for own_rows, own in zip(np.split(rows, stops), np.split(blended, stops), strict=True)
    ]
    trained: list[Any] = [one.outcomes[0].training for one in members]
    if len({len(answers.rows) for answers in trained}) == 1:
        outputs = np.tensordot(weights, list(map(_outputs, trained)), 1)
        outcomes[0] = outcomes[0]._replace(training=_answers(trained[0].rows, outputs, n_classes))
    return outcomes


def blend_of(finalists: Mapping[str, Evaluation]) -> Blend | None:
    """Each fold is blended by weights that were chosen without it, so the score is honest."""
    usable = {
        name: one
        for name, one in finalists.items()
        if one.task == "regression" or one.estimate.answers.has_probabilities
    }
    if len(members := list(usable.values())) < 2 or members[0].trial.scoring.scorer is not None:
        return None
    trial, part_of = members[0].trial, members[0].estimate.part_of % _MOST_PARTS
    rows = members[0].estimate.answers.rows
    if trial.folds.leaves_one_out:  # A shortcut gives the rows in an order of its own.
        orders = [np.argsort(one.estimate.answers.rows)[rows] for one in members]
    else:
        orders = [np.arange(len(rows))] * len(members)
    outputs = np.array(
        [_outputs(m.estimate.answers)[o] for m, o in zip(members, orders, strict=True)]
    )
    products = _error_products(outputs, members[0], part_of)
    if np.count_nonzero(weights := _best_weights(products.sum(axis=0))) < 2:
        return None
    blended = np.empty(outputs.shape[1:])
    for part in range(len(products)):
        others = products[:part] if trial.plan.time is not None else np.delete(products, part, 0)
        own = (
            _best_weights(others.sum(axis=0))
            if len(others)
            else np.full(len(members), 1 / len(members))
        )
        blended[part_of == part] = np.einsum("m,mrc->rc", own, outputs[:, part_of == part])
    ranked = sorted(zip(usable, weights.tolist(), strict=True), key=lambda pair: -pair[1])
    chosen = {name: weight for name, weight in ranked if weight}
    return Blend(chosen, Evaluation(trial, _outcomes(members, blended, weights)))
