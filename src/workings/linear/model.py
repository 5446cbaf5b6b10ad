"""The base classes of linear models."""

from abc import abstractmethod
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from workings.base.class_weights import row_masses
from workings.base.estimator import Classifier, State
from workings.base.features import SCALE, FeatureModel
from workings.base.parameters import FLAG, N_JOBS
from workings.base.saving import saved_array
from workings.engines.blas import one_blas_thread
from workings.engines.compiling import Array, frozen
from workings.engines.linear.scoring import choose
from workings.linear.contributions import of_line
from workings.linear.line import Line
from workings.linear.summary import Summary, summarise
from workings.linear.training import Training
from workings.reasons.contributions import Contributions, Question, Unit
from workings.table.encoded import Encoded
from workings.table.encoding import scanned
from workings.table.training import TrainingData

_CELLS_THAT_WAKE_BLAS = 8000

LINEAR_RULES = {"fit_intercept": FLAG, "scale": SCALE, "n_jobs": N_JOBS}


class LinearModel(FeatureModel):
    _takes_sparse = _finds_infinity = _in_column_order = True
    _most_levels = None
    # Fitted attributes that are saved as they are: their names, and their numbers of dimensions.
    _saved: ClassVar[dict[str, int]] = {}

    fit_intercept: bool
    n_iter_: Any
    _line: Line

    @property
    def _n_outputs(self) -> int:
        return 1

    @property
    def _is_penalised(self) -> bool:
        return True

    def fit_encoded(self, data: TrainingData) -> Any:
        is_small = data.n_rows * data.table.schema.n_columns < _CELLS_THAT_WAKE_BLAS
        with nullcontext() if is_small else one_blas_thread():
            return super().fit_encoded(data)

    def _training(self, data: TrainingData, centre: bool) -> Training:
        """Learn the design. Without a penalty to choose among them, one level of each must go."""
        data = replace(data, table=scanned(data.table))
        drop_first = self.fit_intercept and not self._is_penalised
        self._learn_design(data, centre=self.fit_intercept, drop_first=drop_first)
        return self._training_of(data, centre)

    def _training_of(self, data: TrainingData, centre: bool = False) -> Training:
        masses = row_masses(data, getattr(self, "class_weight", None))
        return Training.of(
            self.design_, data.table, data.target.values, masses, self.fit_intercept, centre
        )

    def saved_state(self) -> State:
        own = {name.strip("_"): np.array(getattr(self, name), float) for name in self._saved}
        return (
            self._design_state()
            | self._line.to_state()
            | own
            | {"n_iter": np.array(self.n_iter_, float)}
        )

    def restore_state(self, state: State) -> None:
        self._line = Line.from_state(state, self._restore_design(state), self._n_outputs)
        for name, n_dimensions in self._saved.items():
            key = name.strip("_")
            setattr(
                self,
                name,
                saved_array(state, key, state[key].shape[:n_dimensions] or (0,) * n_dimensions)[()],
            )
        n_iter = saved_array(state, "n_iter", state["n_iter"].shape, 0).clip(max=2**31)
        self.n_iter_ = n_iter.astype(int) if n_iter.ndim else int(n_iter)

    def summary(self, level: float = 0.95) -> Summary:
        """The coefficients in the original units, with intervals at this level where valid."""
        self.require_fitted()
        return summarise(self, self.design_.names, self._line.weights, self._line.intercepts, level)


class LinearClassifier(LinearModel, Classifier):
    """Two classes share one score, which is positive for the second. More have one each."""

    _tolerance: ClassVar[float] = 0.0  # Scores this close are tied.

    @abstractmethod
    def _learn_classes(self, data: TrainingData) -> Any:
        """`_learn`, for two classes or more."""

    @property
    def _n_outputs(self) -> int:
        return len(self.classes_) if len(self.classes_) > 2 else 1

    @property
    def _threshold(self) -> float:
        return 0.0

    @property
    def coef_(self) -> Array:
        """Shape (1 or n_classes, n_features), in the original units."""
        return frozen(self._line.weights)

    @property
    def intercept_(self) -> Array:
        return frozen(self._line.intercepts)

    def _learn(self, data: TrainingData) -> Any:
        self.n_iter_ = 0
        for name, n_dimensions in self._saved.items():
            setattr(self, name, np.zeros((0,) * n_dimensions)[()])
        if data.n_classes > 1:
            return self._learn_classes(data)
        n_features = self._training(data, centre=False).design.n_features
        self._line = Line(
            self.design_, np.zeros((1, n_features)), np.zeros(n_features), -np.ones(1)
        )
        return None

    def decision_function(self, X: Any) -> Array:
        """w·x + b, of shape (n_rows,) for two classes and otherwise (n_rows, n_classes)."""
        return self.decisions_encoded(self._encode(X))

    def decisions_encoded(self, table: Encoded) -> Array:
        scores = self._line.scores(table, self._threads)
        return scores[:, 0] if self._n_outputs == 1 else scores

    def contributions(self, question: Question) -> Contributions:
        if self._has_probabilities:
            return of_line(question, self._line, Unit.LOG_ODDS)
        if question.as_probability:
            return super().contributions(question)
        return of_line(question, self._line, Unit.SCORE)

    def predict_encoded(self, table: Encoded) -> Array:
        winners, n_classes = np.empty(table.n_rows, np.intp), len(self.classes_)
        threshold = self._threshold if n_classes > 1 else np.inf
        self._line.for_each_span(
            table,
            lambda span, scores: choose(
                scores, n_classes, threshold, self._tolerance, winners[span]
            ),
            self._threads,
        )
        return winners
