"""What every clustering model shares: its labels, and the rows that it cannot place."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.base.estimator import State, Unsupervised
from workings.base.saving import saved_array
from workings.clustering.emptiness import UNPLACED, count_values, fewest_values, warn_too_empty
from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Formula, Step, Text
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData


class Grouping(Unsupervised):
    """Subclasses see only the rows that have enough values."""

    _count_parameter: ClassVar[str] = "n_clusters"

    labels_: Array
    _fewest_values: int

    @abstractmethod
    def _learn_groups(self, data: TrainingData) -> Any:
        """`_learn`. It sets `labels_` for the rows of `data`."""

    @abstractmethod
    def _groups_working(self, data: TrainingData, labels: Array, record: Any) -> Working: ...

    @abstractmethod
    def _nearest_groups(self, table: Encoded) -> Array: ...

    @abstractmethod
    def _groups_state(self) -> dict[str, Array]: ...

    @abstractmethod
    def _restore_groups(self, state: State) -> int:
        """`restore_state`. It returns the number of clusters."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find clusters among the rows. `y` is there for pipelines, and is not used."""
        super().fit(X, y, sample_weight)
        self._label_weightless_rows(X, sample_weight)
        return self

    def show_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Working:
        working = super().show_fit(X, y, sample_weight)
        self._label_weightless_rows(X, sample_weight)
        return working

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        return self.fit(X, y, sample_weight).labels_

    def predict(self, X: Any) -> Array:
        """Each row's cluster, counted from 0, or −1 with a warning if it is too empty to place."""
        return self.predict_encoded(self._encode(X))

    def predict_encoded(self, table: Encoded) -> Array:
        labels = self._nearest_groups(table)
        if len(rows := self._too_empty(table)):
            labels[rows] = UNPLACED
            warn_too_empty(rows, self._fewest_values)
        return labels

    def _too_empty(self, table: Encoded) -> Array:
        counts = count_values(table)
        return np.empty(0, int) if counts is None else np.flatnonzero(counts < self._fewest_values)

    def _label_weightless_rows(self, X: Any, sample_weight: Any) -> None:
        if sample_weight is not None and len(rows := np.flatnonzero(self.labels_ == UNPLACED)):
            table = self._encode(X).take(rows)
            self.labels_[rows] = self._nearest_groups(table)
            self.labels_[rows[self._too_empty(table)]] = UNPLACED

    def _learn(self, data: TrainingData) -> Any:
        counts = count_values(data.table)
        self._fewest_values = fewest_values(counts, data.table.schema.n_columns, data.weights)
        n_weighted = data.n_rows
        if counts is not None and (is_empty := counts < self._fewest_values).any():
            data = self._without(data, is_empty)
        if (wanted := getattr(self, self._count_parameter) or 1) > data.n_rows:
            raise ValueError(
                f"{self._count_parameter}={wanted} is more than the "
                f"{counted(data.n_rows, 'row')} that can be clustered (n_samples={data.n_rows})."
            )
        record = self._learn_groups(data)
        labels = self.labels_
        if data.kept is not None:
            self.labels_ = np.full(data.n_given, UNPLACED, labels.dtype)
            self.labels_[data.kept] = labels
        return data, labels, record, n_weighted - data.n_rows

    def _without(self, data: TrainingData, is_empty: Array) -> TrainingData:
        if is_empty.all():
            raise ValueError("Every value is missing, so there is nothing to cluster.")
        given, rows = data.given_positions, np.flatnonzero(~is_empty)
        warn_too_empty(given[is_empty], self._fewest_values)
        weights = None if data.weights is None else data.weights[rows]
        table, target = data.table.take(rows), data.target.take(rows)
        return TrainingData(table, target, weights, data.n_given, given[rows])

    def _fit_working(self, data: TrainingData, record: Any) -> Working:
        placed, labels, own_record, n_empty = record
        working = self._groups_working(placed, labels, own_record)
        notes = ["Rows are counted from 1, and clusters from 0."]
        if n_empty:
            notes.append(f"{counted(n_empty, 'row is', 'rows are')} too empty to place.")
        return replace(working, conventions=[*working.conventions, " ".join(notes)])

    def _verdict_step(self, row: Encoded) -> Step:
        """The last step of a prediction's working."""
        if not len(self._too_empty(row)):
            label = Number(self._nearest_groups(row)[0])
            return Step("The row's cluster", [Formula("cluster", label, label)])
        reason = Text(f"With fewer than {counted(self._fewest_values, 'value')}, it has none.")
        verdict = Formula("cluster", Number(UNPLACED), Number(UNPLACED), "too empty to place")
        return Step("The row's cluster", [reason, verdict])

    def saved_state(self) -> State:
        fewest = np.array(self._fewest_values, float)
        return self._groups_state() | {"labels": self.labels_.astype(float), "fewest": fewest}

    def restore_state(self, state: State) -> None:
        n_clusters = self._restore_groups(state)
        self.labels_ = saved_whole(state, "labels", (state["labels"].size,), UNPLACED, n_clusters)
        self._fewest_values = int(saved_whole(state, "fewest", (), 1))


def saved_whole(
    state: State, key: str, shape: tuple[int, ...], least: int = 0, stop: int = 2**31
) -> Array:
    """One of a file's arrays of whole numbers, from `least` up to but not including `stop`."""
    array = saved_array(state, key, shape, least)
    if (array >= stop).any() or (array % 1).any():
        raise ValueError(f"its {key} are out of range")
    return array.astype(np.int32)


def starting_rows(given: Any, data: TrainingData, k: int) -> Array:
    """The rows of `data` that an `init` of positions in the user's table stands for."""
    wanted, positions = np.asarray(given), data.given_positions
    if wanted.shape != (k,) or len(set(wanted.tolist())) != k:
        raise ValueError(f"init must list {counted(k, 'different row')}, not {wanted.tolist()}.")
    if not (is_usable := np.isin(wanted, positions)).all():
        raise ValueError(
            f"init names row {wanted[~is_usable][0]}, counting from 0, which is not in the table, "
            "has no weight, or is too empty to place."
        )
    return positions.searchsorted(wanted)


def warn_too_few(n_found: Any, n_wanted: int) -> None:
    warn_unconverged(
        f"Found only {counted(n_found, 'cluster')} of the {n_wanted} asked for. "
        "The table may have no more distinct rows than that."
    )
