"""Another library's classifier or regressor, made to look like one of ours."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.utils import _safe_indexing, get_tags

from workings.base.estimator import Classifier, Estimator, Regressor, class_positions
from workings.base.features import FeatureModel
from workings.base.model import State
from workings.base.parameters import Rules
from workings.engines.compiling import Array
from workings.steps.blocks import Step, Text
from workings.steps.working import Working
from workings.table.decoding import decoded
from workings.table.encoded import Encoded, Origin
from workings.table.likeness import Likeness
from workings.table.schema import Kind
from workings.table.sources import open_source
from workings.table.training import TrainingData

_COLUMN_READERS = "ColumnTransformer", "FunctionTransformer"


def as_given(table: Encoded) -> Any:
    """The rows as the user gave them or, if they were made here, as a user might."""
    if table.origin is None:
        return decoded(table)
    X, rows = table.origin
    return X if rows is None else _safe_indexing(X, rows)


def with_origin(table: Encoded, X: Any) -> Encoded:
    """`X` is what the table was encoded from. Only the columns that were used are kept."""
    given, names = open_source(X)
    if names is not None and isinstance(given, np.ndarray):  # Dictionaries, which only we read.
        return table
    if (wanted := table.schema.names) is not None and names not in (None, wanted):
        label_of = dict(zip(names, given.columns, strict=True))
        given = given[[label_of[name] for name in wanted]]
    return table.with_origin(Origin(given, None))


class KeepsOrigin(Estimator):
    """For a model with members: one from another library may need the user's own rows."""

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, extend: bool = False
    ) -> TrainingData:
        data = super()._training_data(X, y, sample_weight, extend)
        table = with_origin(data.table, X)
        if table.origin is not None:
            table = table.with_origin(table.origin._replace(rows=data.kept))
        return replace(data, table=table)

    def _encode(self, X: Any) -> Encoded:
        return with_origin(super()._encode(X), X)


def _parts_of(model: Any) -> list[Any]:
    parts = [part for part in (model, *model.get_params().values()) if hasattr(part, "fit")]
    frozen = [part.estimator for part in parts if isinstance(part, FrozenEstimator)]
    return parts + [part for one in frozen for part in _parts_of(one)]  # It hides its own.


def _reads_labels(part: Any) -> bool:
    if not type(part).__module__.startswith("sklearn.") or type(part).__name__ in _COLUMN_READERS:
        return True
    tags = get_tags(part)
    return bool(tags.input_tags.string or tags.input_tags.categorical or tags.no_validation)


def _weight_keyword(model: Any) -> str:
    """A pipeline hands weights to the step that is named."""
    if not hasattr(model, "steps"):
        return "sample_weight"
    name, last = model.steps[-1]
    return f"{name}__{_weight_keyword(last)}"


def _has_gaps(table: Encoded) -> bool:
    if table.is_complete or table.is_sparse:
        return False
    return any(np.isnan(table.column(at).min()) for at in range(table.schema.n_columns))


class Foreign(KeepsOrigin, FeatureModel):
    """It gets the user's own rows or, if it could not take those, our features of them."""

    _rules: ClassVar[Rules] = {}
    _takes_sparse = True
    scale = "auto"

    def __init__(self, foreign: Any) -> None:
        self.foreign = foreign

    @property
    def _parts(self) -> list[Any]:
        return _parts_of(self.foreign)

    @property
    def reads_labels(self) -> bool:
        return any(map(_reads_labels, self._parts))

    def _learn(self, data: TrainingData) -> None:
        model, table, target = self.foreign, data.table, data.target
        reads_labels, parts = self.reads_labels, self._parts
        self._takes_gaps = reads_labels or any(get_tags(p).input_tags.allow_nan for p in parts)
        has_labels = any(column.kind != Kind.EMPTY for column in table.schema.special.values())
        self._takes_categories = has_labels and hasattr(model, "categorical_features")
        self.is_encoded_ = (has_labels and not (reads_labels or self._takes_categories)) or (
            not self._takes_gaps and _has_gaps(table)
        )
        if self.is_encoded_ or not (self._takes_gaps or table.is_sparse):
            self._learn_design(data, centre=not get_tags(model).input_tags.positive_only)
        y = target.values if target.classes is None else target.classes[target.values]
        weights = {} if data.weights is None else {_weight_keyword(model): data.weights}
        self._likeness = Likeness.of(table) if self.takes_given_rows else None
        model.fit(self.input(table), y, **weights)

    @property
    def takes_given_rows(self) -> bool:
        return not (self.is_encoded_ or self._takes_categories)

    def input(self, table: Encoded) -> Any:
        if self.is_encoded_:
            return self.design_.matrix(table)
        if self._takes_categories:
            import polars as pl

            frame = decoded(table).cast({pl.String: pl.Categorical})
            return frame.with_columns(pl.selectors.datetime().dt.epoch("s"))
        if not self._takes_gaps and _has_gaps(table):  # Though there were none in training.
            table = Encoded(table.schema, table.n_rows, self.design_.filled_numbers(table))
        if table.origin is None and self._likeness is not None:
            return self._likeness.rebuilt(table)
        return as_given(table)

    def _fit_working(self, data: TrainingData, record: Any) -> Working:
        name = type(self.foreign).__name__
        said = Text(f"{name} is from another library, which does not show its working.")
        return Working(name, [], [Step(name, [said])])

    def _prediction_working(self, row: Encoded) -> Working:
        return self._fit_working(None, None)  # type: ignore[arg-type]

    def saved_state(self) -> State:
        raise TypeError("Another library's model cannot be saved.")

    def restore_state(self, state: State) -> None:
        raise ValueError("another library's model cannot be loaded")


class ForeignClassifier(Foreign, Classifier):
    @property
    def _has_probabilities(self) -> bool:
        return hasattr(self.foreign, "predict_proba")

    def predict_encoded(self, table: Encoded) -> Array:
        labels = np.ravel(self.foreign.predict(self.input(table)))
        distinct, codes = np.unique(labels, return_inverse=True)
        return class_positions(distinct, self.classes_)[codes]

    def probabilities_encoded(self, table: Encoded) -> Array:
        probabilities = np.zeros((table.n_rows, len(self.classes_)))
        places = class_positions(self.foreign.classes_, self.classes_)
        probabilities[:, places] = self.foreign.predict_proba(self.input(table))
        return probabilities


class ForeignRegressor(Foreign, Regressor):
    def predict_encoded(self, table: Encoded) -> Array:
        return np.asarray(self.foreign.predict(self.input(table)), float).reshape(-1)
