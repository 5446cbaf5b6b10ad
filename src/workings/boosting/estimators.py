"""Gradient boosting on histograms."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.special import exprel

from workings.base.estimator import Classifier, Estimator, Regressor
from workings.base.model import State
from workings.base.parameters import CLASS_WEIGHTS, NONE, number, one_of
from workings.base.saving import saved_array
from workings.boosting.ensemble import Ensemble
from workings.boosting.fit_working import Fit, fit_working
from workings.boosting.losses import REGRESSION_LOSSES, Loss, check_targets, outputs_of
from workings.boosting.prediction_working import prediction_working
from workings.boosting.settings import BOOSTING_RULES, pose
from workings.boosting.words import Words
from workings.engines import losses
from workings.engines.boosting.rounds import boost
from workings.engines.compiling import Array
from workings.notices import report_progress
from workings.reasons.contributions import Contributions, Question, from_scores
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Kind
from workings.table.training import TrainingData

_METHOD = "The base is the average over the training rows. The effects are exact Shapley values."
_LOGARITHMIC_METHOD = (
    "The base is the geometric mean over the training rows. The effects are in proportion to exact "
    "Shapley values of the prediction's logarithm."
)


class BaseBoosting(Estimator):
    class_weight: Any = None
    verbose: int

    @property
    @abstractmethod
    def _loss(self) -> Loss: ...

    def _learn(self, data: TrainingData) -> Fit:
        check_targets(self._loss, data.target.values)
        problem, order = pose(self, data, self._loss)
        trees, history = boost(problem, self._report)
        history = history * self._loss.factor
        none, rules = np.empty(0), problem.rules
        self._adopt(
            Ensemble(trees, problem.start, problem.n_levels),
            -history[:, 0] if rules["patience"] else none,
            -history[:, 1] if rules["validation_mass"] else none,
        )
        return Fit(problem, order, history)

    def _report(self, history: Array) -> None:
        loss = history[-1, 0] * self._loss.factor
        report_progress(f"Round {len(history) - 1:,}: training loss {loss:.6g}", self.verbose)

    def _adopt(self, ensemble: Ensemble, train_score: Array, validation_score: Array) -> None:
        self._ensemble, self.n_iter_ = ensemble, ensemble.n_rounds
        self.n_trees_per_iteration_ = len(ensemble.start)
        self.train_score_, self.validation_score_ = train_score, validation_score
        self.do_early_stopping_ = len(train_score) > 0
        self.is_categorical_ = ensemble.n_levels >= 0 if ensemble.n_levels.max() >= 0 else None

    def _outputs(self, table: Encoded) -> Array:
        return self._ensemble.predict(table, partial(outputs_of, self._loss), self._threads)

    def _staged_scores(self, X: Any) -> Iterator[Array]:
        table = self._encode(X)
        return self._ensemble.staged_scores(table, self._threads)

    def contributions(self, question: Question) -> Contributions:
        base, parts = self._ensemble.shares(question.table, self._threads)
        if question.classes is not None or not self._loss.is_logarithmic:
            return from_scores(question, base, parts, _METHOD)
        # exp(b + s) − exp(b) = exp(b)·exprel(s)·s, and s is the sum of the parts.
        parts *= np.exp(base) * exprel(parts.sum(axis=1, keepdims=True))
        return from_scores(question, np.exp(base), parts, _LOGARITHMIC_METHOD)

    def saved_state(self) -> State:
        scores = {"train_score": self.train_score_, "validation_score": self.validation_score_}
        return self._ensemble.trees._asdict() | {"start": self._ensemble.start} | scores

    def restore_state(self, state: State) -> None:
        n_scores = len(self.classes_) if self._loss.code == losses.SOFTMAX else 1
        ensemble = Ensemble.restored(state, self.schema_.level_counts(Kind.NOMINAL), n_scores)
        scores = (
            saved_array(state, name, (ensemble.n_rounds + 1 if state[name].size else 0,))
            for name in ("train_score", "validation_score")
        )
        self._adopt(ensemble, *scores)

    @property
    def _words(self) -> Words:
        return Words(self.schema_, self.target_name_, getattr(self, "classes_", None), self._loss)

    def _fit_working(self, data: TrainingData, record: Fit) -> Working:
        return fit_working(self._words, data, record)

    def _prediction_working(self, row: Encoded) -> Working:
        return prediction_working(self._words, self._ensemble, row)


class HistGradientBoostingClassifier(BaseBoosting, Classifier):
    """A sum of small trees, each of which corrects the log-odds that the earlier ones give.

    Numbers are searched in up to 255 bins. Nominal columns split into two sets of levels, and each
    split learns which way missing values go.

    Parameters
    ----------
    loss, learning_rate, max_iter, max_leaf_nodes, max_depth, l2_regularization, max_features, \
max_bins, monotonic_cst, early_stopping, validation_fraction, n_iter_no_change, tol, \
verbose, random_state, class_weight
        As in scikit-learn.
    min_samples_leaf : int or "auto"
        By default 20, or a tenth of the rows if that is fewer.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    n_iter_ : int
        The number of rounds.
    n_trees_per_iteration_ : int
        1 for two classes, and otherwise the number of classes.
    do_early_stopping_ : bool
    train_score_, validation_score_ : array of shape (n_iter_ + 1,)
        Minus the loss at the start and after each round. Empty without early stopping.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("species"), penguins["species"]
    >>> wk.HistGradientBoostingClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    _rules = BOOSTING_RULES | {
        "loss": one_of("log_loss"),
        "class_weight": NONE | one_of("balanced") | CLASS_WEIGHTS,
    }

    def __init__(
        self,
        loss: str = "log_loss",
        *,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int | str = "auto",
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        monotonic_cst: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _loss(self) -> Loss:
        return Loss(losses.LOGISTIC if len(self.classes_) == 2 else losses.SOFTMAX)

    def probabilities_encoded(self, table: Encoded) -> Array:
        return self._outputs(table)

    def _winners(self, scores: Array) -> Array:
        return outputs_of(self._loss, scores).argmax(axis=1).astype(np.int32)

    def predict_encoded(self, table: Encoded) -> Array:
        return self._ensemble.predict(table, self._winners, self._threads)

    def decision_function(self, X: Any) -> Array:
        """Each class's score. For two classes, just the log-odds of the second."""
        table = self._encode(X)
        return self._ensemble.predict(table, _without_lone_axis, self._threads)

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """What `decision_function` would give after each round."""
        return map(_without_lone_axis, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        """What `predict_proba` would give after each round."""
        return (outputs_of(self._loss, scores) for scores in self._staged_scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """What `predict` would give after each round."""
        return (self.classes_.take(self._winners(scores)) for scores in self._staged_scores(X))


def _without_lone_axis(scores: Array) -> Array:
    return scores[:, 0] if scores.shape[1] == 1 else scores


class HistGradientBoostingRegressor(BaseBoosting, Regressor):
    """A sum of small trees, each of which is fitted to what the earlier ones got wrong.

    The other parameters, and the attributes, are those of `HistGradientBoostingClassifier`.

    Parameters
    ----------
    loss : "squared_error", "absolute_error", "quantile", "poisson" or "gamma"
        The first predicts a mean, the second a median and the third any quantile. The last two
        predict a positive mean, from scores that are its logarithm.
    quantile : float, optional
        From 0 to 1, for `loss="quantile"`.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins").drop_nulls("body_mass_g")
    >>> X, y = penguins.drop("body_mass_g"), penguins["body_mass_g"]
    >>> high = wk.HistGradientBoostingRegressor("quantile", quantile=0.9).fit(X, y)
    >>> round(float((y.to_numpy() <= high.predict(X)).mean()), 1)
    0.9
    """

    _rules = BOOSTING_RULES | {
        "loss": one_of(*REGRESSION_LOSSES),
        "quantile": NONE | number(0, 1, "()"),
    }
    loss: str
    quantile: float | None
    monotonic_cst: Any

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int | str = "auto",
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        monotonic_cst: Any = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def check_parameters(self) -> None:
        super().check_parameters()
        if (self.loss == "quantile") != (self.quantile is not None):
            raise ValueError("loss='quantile' needs a quantile, and no other loss takes one.")
        if self.monotonic_cst is not None and REGRESSION_LOSSES[self.loss].code == losses.PINBALL:
            raise ValueError(f"monotonic_cst cannot be kept with loss={self.loss!r}.")

    @property
    def _loss(self) -> Loss:
        loss, quantile = (self.fitted_params_[name] for name in ("loss", "quantile"))
        return REGRESSION_LOSSES[loss]._replace(quantile=quantile or 0.5)

    def predict_encoded(self, table: Encoded) -> Array:
        return self._outputs(table)

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """What `predict` would give after each round."""
        return (outputs_of(self._loss, scores) for scores in self._staged_scores(X))
