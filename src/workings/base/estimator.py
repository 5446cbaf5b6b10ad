"""The base classes. They handle the user's input, so that a model only ever sees encoded tables.

To add an estimator, subclass one of the kinds of `Estimator` below, give each parameter a rule,
fill in the abstract methods, and export it. The contract suite then tests it.
"""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, DensityMixin, OutlierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from workings.base.model import Facts, Model
from workings.base.model import State as State
from workings.base.plain import labels_from_plain, labels_to_plain
from workings.engines.compiling import Array
from workings.reasons import references
from workings.reasons.asking import Predicted, check_sparse_size, gather_reasons
from workings.reasons.cells import rows_of
from workings.reasons.contributions import Contributions, Question, Unit
from workings.reasons.mixing import of_mixtures
from workings.reasons.result import Reasons
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table, match_table
from workings.table.schema import Schema
from workings.table.sources import one_row
from workings.table.target import Task, read_target, read_weights
from workings.table.training import TrainingData, supervised, unsupervised


class Estimator(Model):
    """A model of tables."""

    _takes_sparse: ClassVar[bool] = False
    # If its own pass over the rows would show infinity, it need not pay for another.
    _finds_infinity: ClassVar[bool] = False
    _task: ClassVar[Task | None]

    schema_: Schema
    target_name_: str

    @abstractmethod
    def _learn(self, data: TrainingData) -> Any:
        """Set the fitted attributes. What it returns is passed to `_fit_working`."""

    @abstractmethod
    def _fit_working(self, data: TrainingData, record: Any) -> Working: ...

    @abstractmethod
    def _prediction_working(self, row: Encoded) -> Working: ...

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : frame, array or list of shape (n_rows, n_columns)
            Columns may be nominal, ordinal, continuous or dates, with missing values.
        y : column of shape (n_rows,)
            Rows whose target is missing are left out.
        sample_weight : column of shape (n_rows,), optional
            A whole-number weight counts as that many copies of the row.
        """
        self.fit_encoded(self._training_data(X, y, sample_weight))
        return self

    def show_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Working:
        """Fit as `fit` does, and return the calculation."""
        data = self._training_data(X, y, sample_weight)
        return self._fit_working(data, self.fit_encoded(data))

    def show_prediction(self, row: Any) -> Working:
        """The calculation for one row: a dictionary, a list, or a table of one row."""
        table = self._encode(one_row(row))
        if table.n_rows != 1:
            raise ValueError(f"show_prediction takes one row, but was given {table.n_rows:,}.")
        return self._prediction_working(table)

    def fit_encoded(self, data: TrainingData) -> Any:
        """`fit` for workflows, which encode a table once and use it many times."""
        with self.fitting():
            self._refuse_sparse(data.table)
            self.remember(data.table.schema, data.target.name, data.target.classes)
            return self._learn(data)

    def remember(self, schema: Schema, target_name: str, classes: Array | None) -> None:
        self.schema_, self.target_name_ = schema, target_name
        self.fitted_params_ = self.own_parameters
        self.n_features_in_ = schema.n_columns
        for stale in ("feature_names_in_", "file_habits_"):
            self.__dict__.pop(stale, None)
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, object)
        if self._task == "classification":
            self.classes_: Any = classes

    def saved_facts(self) -> Facts:
        classes = getattr(self, "classes_", None)
        return {
            "schema": self.schema_.to_json(),
            "target": self.target_name_,
            "classes": None if classes is None else labels_to_plain(classes),
        }

    def restore_facts(self, facts: Facts) -> None:
        classes = labels_from_plain(facts["classes"]) if self._task == "classification" else None
        self.remember(Schema.from_json(facts["schema"]), str(facts["target"]), classes)

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, extend: bool = False
    ) -> TrainingData:
        """With `extend`, the columns are those of the fitted model, and may gain levels."""
        self.check_parameters()
        if extend:
            table = match_table(X, self.schema_, type(self).__name__, self._threads, True)
        else:
            table = learn_table(X, self._threads, not self._finds_infinity)
        if self._task is None:
            return unsupervised(table, sample_weight)
        return supervised(table, y, sample_weight, self._task)

    def _encode(self, X: Any) -> Encoded:
        self.require_fitted()
        table = match_table(
            X, self.schema_, type(self).__name__, self._threads, scan=not self._finds_infinity
        )
        self._refuse_sparse(table)
        return table

    def _refuse_sparse(self, table: Encoded) -> None:
        if not self._takes_sparse and table.is_sparse:
            raise TypeError(f"{type(self).__name__} does not take sparse input. Use X.toarray().")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.sparse = self._takes_sparse
        return tags


def labelled_rows(is_labelled: Array, n_rows: int, sample_weight: Any) -> Array:
    """The weight of each row in a score: 0 for one whose target is missing."""
    if len(is_labelled) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows, but y has {len(is_labelled):,}.")
    weights = read_weights(sample_weight, n_rows)
    weights = is_labelled * (1.0 if weights is None else weights)
    if not weights.any():
        raise ValueError("No row has a target to score against.")
    return weights


class Supervised(Estimator):
    @abstractmethod
    def _predicted(self, table: Encoded) -> Predicted: ...

    @abstractmethod
    def contributions(self, question: Question) -> Contributions:
        """By default, from mixtures with `reference_rows`. Override it if there is an exact way.

        `reasons.contributions` has the means to.
        """

    def reference_rows(self) -> references.References:
        if (design := getattr(self, "design_", None)) is not None:
            return references.of_design(design)
        return references.nothing_known(self.schema_)

    def explain(self, X: Any, *, label: Any = None) -> Reasons:
        """What each column adds to each row's prediction, in the table's own columns and values.

        Parameters
        ----------
        X : table, or one row
        label : class, optional
            The class to explain. By default, each row's prediction.
        """
        table = self._encode(X := rows_of(X))
        if table.is_sparse:
            check_sparse_size(table.n_rows, table.schema.n_columns)

        def ask(rows: slice, classes: Array | None) -> Contributions:
            part = table.take(np.arange(rows.start, rows.stop))
            return self.contributions(
                Question(part.densified() if part.is_sparse else part, classes)
            )

        return gather_reasons(X, self.schema_, self._predicted(table), label, ask)


class Classifier(ClassifierMixin, Supervised):
    """Give it `probabilities_encoded` or, if it has no probabilities, `predict_encoded`."""

    _task = "classification"

    @property
    def _has_probabilities(self) -> bool:
        return type(self).probabilities_encoded is not Classifier.probabilities_encoded

    def probabilities_encoded(self, table: Encoded) -> Array:
        raise NotImplementedError

    def decisions_encoded(self, table: Encoded) -> Array | None:
        """What `decision_function` gives, if it has one."""
        return None

    def predict_encoded(self, table: Encoded) -> Array:
        """The position in `classes_` of each row's class. A tie goes to the first."""
        return self.probabilities_encoded(table).argmax(axis=1)

    def predict(self, X: Any) -> Array:
        """The class of each row. A tie goes to the first of `classes_`."""
        positions = self.predict_encoded(self._encode(X))
        return self.classes_.take(positions)

    @available_if(lambda model: model._has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Probabilities of shape (n_rows, n_classes), in the order of `classes_`."""
        return self.probabilities_encoded(self._encode(X))

    @available_if(lambda model: model._has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _predicted(self, table: Encoded) -> Predicted:
        probabilities = self.probabilities_encoded(table) if self._has_probabilities else None
        positions = self.predict_encoded(table)
        return Predicted(self.target_name_, positions, self.classes_, probabilities)

    def contributions(self, question: Question) -> Contributions:
        def measure(table: Encoded, classes: Array) -> Array:
            if not self._has_probabilities:
                return self.predict_encoded(table) == classes
            return self.probabilities_encoded(table)[np.arange(table.n_rows), classes]

        unit = Unit.PROBABILITY if self._has_probabilities else Unit.VOTE
        return of_mixtures(question, self.reference_rows(), measure, unit, question.classes)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy over the rows that have a label."""
        predicted, truth = self.predict_encoded(self._encode(X)), read_target(y, self._task)
        weights = labelled_rows(truth.is_labelled, len(predicted), sample_weight)
        right = class_positions(truth.classes, self.classes_)[truth.values] == predicted
        return float(np.average(right, weights=weights))


def class_positions(labels: Any, classes: Any) -> Array:
    """Where each label is among the classes, or -1."""
    position_of = {label: position for position, label in enumerate(classes.tolist())}
    return np.array([position_of.get(label, -1) for label in np.asarray(labels).tolist()], np.int32)


class Regressor(RegressorMixin, Supervised):
    _task = "regression"

    @abstractmethod
    def predict_encoded(self, table: Encoded) -> Array: ...

    def predict(self, X: Any) -> Array:
        return self.predict_encoded(self._encode(X))

    def _predicted(self, table: Encoded) -> Predicted:
        return Predicted(self.target_name_, self.predict_encoded(table))

    def contributions(self, question: Question) -> Contributions:
        return of_mixtures(
            question,
            self.reference_rows(),
            lambda table, _: self.predict_encoded(table),
            Unit.AMOUNT,
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over the rows that have a target."""
        from sklearn.metrics import r2_score

        predicted, truth = self.predict(X), read_target(y, self._task)
        weights = labelled_rows(truth.is_labelled, len(predicted), sample_weight)
        used = weights > 0
        return float(r2_score(truth.values[used], predicted[used], sample_weight=weights[used]))


class Unsupervised(Estimator):
    _task = None

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from the rows alone. `y` is there for pipelines, and is not used."""
        return super().fit(X, y, sample_weight)


class OutlierDetector(OutlierMixin, Unsupervised):
    offset_: Any

    @abstractmethod
    def normality_encoded(self, table: Encoded) -> Array: ...

    def score_samples(self, X: Any) -> Array:
        """How usual each row is. The lower, the odder."""
        return self.normality_encoded(self._encode(X))

    def decision_function(self, X: Any) -> Array:
        """`score_samples` less `offset_`, which is negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Any) -> Array:
        """−1 for an outlier, and 1 for any other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)


class Density(DensityMixin, Unsupervised):
    @abstractmethod
    def log_density_encoded(self, table: Encoded) -> Array: ...

    def score_samples(self, X: Any) -> Array:
        """The natural log of each row's probability, or density, over the values that it has."""
        return self.log_density_encoded(self._encode(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())
