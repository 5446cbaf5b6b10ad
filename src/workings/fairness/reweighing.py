"""The remedy before the fit: weights under which the class says nothing of the group."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.metaestimators import available_if

from workings.base.estimator import State
from workings.base.members import (
    UNFROZEN_CLASSIFIER,
    adapted,
    fresh,
    predictions_of,
    probabilities_of,
)
from workings.base.parameters import NONE
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.threads import parallel_map
from workings.ensembles.answers import decisions_of, offers
from workings.ensembles.members import name_of, takes_weights
from workings.ensembles.working import fit_title
from workings.fairness.groups import Grouping, sensitive_positions
from workings.fairness.parity import MOST_GROUPS_SHOWN
from workings.fairness.remedy import REMEDY_RULES, Remedy
from workings.reasons.contributions import Contributions, Question
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MOST_CLASSES_SHOWN, _MOST_CELLS = 4, 50_000_000


class _Record(NamedTuple):
    counts: Array
    data: TrainingData  # As the member saw it.
    of_member: Any


def _resampled(data: TrainingData, seed: int) -> TrainingData:
    """Rows drawn at equal steps through the weights: each as often as its share, within one."""
    random = np.random.default_rng(seed)
    order = random.permutation(data.n_rows)
    ends = np.asarray(data.weights)[order].cumsum()
    steps = (np.arange(data.n_rows) + random.random()) / data.n_rows * ends[-1]
    return replace(data, weights=None).take(np.sort(order[ends[:-1].searchsorted(steps)]))


class Reweighing(Remedy):
    """Fit a classifier on rows weighted by P(group)·P(class)/P(group, class).

    This is Kamiran and Calders's remedy. It narrows the gap in demographic parity, but sets it no
    limit. A row with no group keeps its weight.

    Parameters
    ----------
    estimator : classifier, optional
        Ours or scikit-learn's. By default, a scaled `LogisticRegression`.
        One that takes no weights, such as a pipeline, is fitted on rows drawn by them.
    sensitive : name, position, or list of them
        The columns that make the groups. Several make a group of each combination.
    random_state : int, RandomState or None, default=0
        Seeds those draws, and the classifier if it has no seed of its own.
    n_jobs : int, optional

    Attributes
    ----------
    estimator_ : classifier
    groups_ : list of str
    weights_ : array of shape (n_groups, n_classes)
        It is 0 where a group has no row of a class.

    Examples
    --------
    >>> import workings as wk
    >>> X, y = [["f"]] * 4 + [["m"]] * 4, [1, 0, 0, 0, 1, 1, 1, 0]
    >>> wk.Reweighing(sensitive=0).fit(X, y).weights_.round(2).tolist()
    [[0.67, 2.0], [2.0, 0.67]]
    """

    _rules = REMEDY_RULES | {"estimator": NONE | UNFROZEN_CLASSIFIER}
    weights_: Array

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _offers(self, method: str) -> bool:
        return offers(getattr(self, "_members", self._templates)[0], method)

    @property
    def _has_probabilities(self) -> bool:
        return self._offers("predict_proba")

    def _count(self, data: TrainingData) -> tuple[Array, Array]:
        """Each row's group, and the weight of each group's rows in each class."""
        columns = sensitive_positions(self.sensitive, self.schema_)
        grouping = self._grouping = Grouping.learn(data.table, columns, data.weights)
        if (n_cells := (len(grouping) + 1) * data.n_classes) > _MOST_CELLS:
            raise ValueError(f"There are too many groups by {grouping.title} for so many classes.")
        groups = grouping.of(data.table)
        counts = np.bincount(
            (groups + 1) * data.n_classes + data.target.values, data.weights, n_cells
        )
        return groups, counts.reshape(-1, data.n_classes)[1:].astype(float)

    def _learn_members(self, data: TrainingData) -> _Record:
        (groups, counts), seed, template = self._count(data), self._draw_seed(), self._templates[0]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0))
        self.weights_ = expected / np.where(counts > 0, counts * counts.sum(), np.inf)
        weights = np.vstack([self.weights_, np.ones(data.n_classes)])[groups, data.target.values]
        data = replace(data, weights=weights if data.weights is None else weights * data.weights)
        if not takes_weights(template):
            data = _resampled(data, seed)
        self._members = [adapted(fresh(template, seed))]
        (record,) = parallel_map(self._members[0].fit_encoded, [data], self._threads)
        return _Record(counts, data, record)

    def probabilities_encoded(self, table: Encoded) -> Array:
        return probabilities_of(self._members[0], table, self.classes_)

    def predict_encoded(self, table: Encoded) -> Array:
        return predictions_of(self._members[0], table, self.classes_)

    def decisions_encoded(self, table: Encoded) -> Array | None:
        has_them = self._offers("decision_function")
        return decisions_of(self._members[0], table, self.classes_) if has_them else None

    @available_if(lambda model: model._offers("decision_function"))
    def decision_function(self, X: Any) -> Array | None:
        return self.decisions_encoded(self._encode(X))

    def contributions(self, question: Question) -> Contributions:
        if not self._members_are_ours:
            return super().contributions(question)
        return self._members[0].contributions(question)

    def saved_state(self) -> State:
        return {**super().saved_state(), "weights": self.weights_}

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        self.weights_ = saved_array(state, "weights", (len(self._grouping), len(self.classes_)), 0)

    def _weight_steps(self, counts: Array) -> list[Step]:
        of_groups, of_classes = counts.sum(axis=1), counts.sum(axis=0)
        groups = largest(of_groups, MOST_GROUPS_SHOWN)
        classes, name = largest(of_classes, _MOST_CLASSES_SHOWN), self._grouping.name
        rows: list[list[Cell]] = [
            [name(at), *map(Number, [*counts[at, classes], of_groups[at]])] for at in groups
        ]
        rows.append(["all", *map(Number, [*of_classes[classes], counts.sum()])])
        table: list[Block] = [
            Table(["group", *map(str, self.classes_[classes]), "all"], rows),
            *left_out(len(counts), len(groups), "groups, the smallest"),
            *left_out(len(of_classes), len(classes), "classes, the rarest"),
        ]
        weights = [
            Formula(
                f"w({name(at)}, {self.classes_[k]})",
                Number(of_groups[at]) * of_classes[k] / (Number(counts.sum()) * counts[at, k]),
                Number(self.weights_[at, k]),
            )
            for at in groups
            for k in classes
            if counts[at, k]
        ]
        return [
            Step(f"Rows by {self._grouping.title} and class", table),
            Step("The rows' weights", weights or [Text("No row has a group.")]),
        ]

    def _fit_working(self, data: TrainingData, record: _Record) -> Working:
        inner = self._members[0]._fit_working(record.data, record.of_member)
        how = "with those weights" if record.data.weights is not None else "on rows drawn by them"
        convention = (
            "A row's weight is n(group)·n(class)/(n·n(group, class)): the rows that its group and "
            "class would have if they were independent, over the rows that they have. "
            f"{name_of(self._members[0])} is then fitted {how}."
        )
        steps = [*self._weight_steps(record.counts), *inner.steps]
        return Working(fit_title("Reweighing", data), [convention, *inner.conventions], steps)

    def _prediction_working(self, row: Encoded) -> Working:
        return self._members[0]._prediction_working(row)
