"""The training rows, which are all that a neighbour model learns."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from workings.base.estimator import State
from workings.base.saving import saved_array
from workings.base.space import Space, SpaceModel
from workings.engines.compiling import Array, frozen
from workings.engines.distances.extents import extents
from workings.reasons.references import References, drawn_rows, reference_count
from workings.table.training import TrainingData

_MOST_WEIGHT, _MOST_TARGET = 1e50, 1e100  # As in training data.


@dataclass(frozen=True)
class Examples:
    space: Space
    values: Array
    targets: Array  # Positions among the classes, or numbers.
    weights: Array | None
    kept: Array | None  # Which of the given rows these are, if not all.
    n_given: int

    def __reduce__(self) -> tuple[Any, ...]:
        return Examples, tuple(getattr(self, field.name) for field in fields(self))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def points(self) -> Array:
        return self.space.points_of(self.values)

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def total_weight(self) -> float:
        return float(len(self) if self.weights is None else self.weights.sum())

    def given(self, rows: Any) -> Any:
        """The positions of these rows in the table that the user gave."""
        return rows if self.kept is None else self.kept[rows]

    def name(self, row: int) -> str:
        return f"row {self.given(row) + 1}"


class ExampleModel(SpaceModel):
    """Keeps its training rows. `_prepare` makes from them whatever its predictions need."""

    _read_when_predicting = ("n_neighbors", "radius", "weights", "kernel_width")
    _examples: Examples

    @abstractmethod
    def _prepare(self) -> None: ...

    def _learn(self, data: TrainingData) -> None:
        points = self._learn_space(data)
        values = self.space_.values(data.table) if self.space_.name == "cosine" else points
        if isinstance(given := data.table.data, np.ndarray) and np.may_share_memory(values, given):
            values = frozen(values.copy())
        rest = data.target.values.copy(), data.weights, data.kept, data.n_given
        self._examples = Examples(self.space_, values, *rest)
        self._prepare()

    @property
    def n_samples_fit_(self) -> int:
        """The rows kept: those with a target and a positive weight."""
        return len(self._examples)

    def reference_rows(self) -> References:
        examples, n_columns = self._examples, self.schema_.n_columns
        count = reference_count(n_columns)
        drawn = drawn_rows(examples.values, examples.targets, examples.row_weights, count)
        cells = np.zeros((len(drawn), n_columns))
        cells[:, self.space_.columns] = examples.values[drawn]
        return References(cells, "a spread of the training rows, on average")

    def saved_state(self) -> State:
        examples = self._examples
        return self.space_.state() | {
            "rows": examples.values,
            "targets": examples.targets.astype(float),
            "weights": np.empty(0) if examples.weights is None else examples.weights,
            "kept": np.append([] if examples.kept is None else examples.kept, examples.n_given)
            * 1.0,
        }

    def restore_state(self, state: State) -> None:
        space = self._restore_space(state)
        values = space.saved_values(state, "rows")
        shape = (len(values),)
        if space.name == "precomputed" and values.shape != 2 * shape:
            raise ValueError("its distances are not square")
        if not np.array_equal(extents(values)[0], space.ranges):
            raise ValueError("its rows do not match their ranges")
        targets = saved_array(state, "targets", shape, -_MOST_TARGET)
        if self._task != "regression":
            n_classes = len(self.classes_) if self._task else 1
            if targets.min() < 0 or targets.max() >= n_classes:
                raise ValueError("a row has an unknown class")
            targets = targets.astype(np.int32)
        weights = saved_array(state, "weights", shape, 5e-324) if state["weights"].size else None
        if targets.max() > _MOST_TARGET or (weights is not None and weights.max() > _MOST_WEIGHT):
            raise ValueError("its targets or weights are out of range")
        kept = saved_array(state, "kept", (1 if state["kept"].size == 1 else len(values) + 1,), 0)
        if (np.diff(kept) < 1).any() or not len(values) <= kept[-1] < 2**53:
            raise ValueError("its row numbers are not in order")
        rows = kept[:-1].astype(np.intp) if len(kept) > 1 else None
        self._examples = Examples(space, values, targets, weights, rows, int(kept[-1]))
        self._prepare()
