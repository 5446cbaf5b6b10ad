"""Logistic regression, for two classes or more."""

import math
from typing import Any, ClassVar

import numpy as np
from scipy import special

from workings.base.convergence import warn_unconverged
from workings.base.parameters import CLASS_WEIGHTS, FLAG, NONE, NOT_NEGATIVE, number, one_of, whole
from workings.engines import losses
from workings.engines.compiling import Array
from workings.engines.linear.cost import Cost
from workings.engines.linear.likelihood import examine
from workings.engines.linear.quasi_newton import Goal, minimise
from workings.engines.linear.scoring import probabilities
from workings.linear import classifier_working
from workings.linear.descent import DESCENT_RULES, DESCENT_SOLVERS, Descent, descend, uses_descent
from workings.linear.model import LINEAR_RULES, LinearClassifier
from workings.linear.summary import NO_ERROR, standard_errors
from workings.linear.training import Training
from workings.notices import counted
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_NO_OPTIMUM = (
    "No finite optimum exists: the columns separate the classes, wholly or in part, "
    "so some weights "
    "would grow without end. Give C a finite value."
)


class LogisticRegression(LinearClassifier):
    """Minimise C·Σ cross-entropy + ½·Σw², with probabilities the sigmoid or softmax of w·x + b.

    Parameters
    ----------
    C : float, default=1.0
        The smaller, the stronger the penalty. `numpy.inf` means none, and gives standard errors.
    class_weight : dict or "balanced", optional
    threshold : float, default=0.5
        Of two classes, the second is predicted if its probability is above this.
    solver : {"lbfgs", "newton-cholesky", "gd", "minibatch", "sgd"}, default="lbfgs"
        L-BFGS, helped by a Hessian whenever that pays; Newton's method; or gradient descent.
    tol : float or None, default=1e-4
        L-BFGS and Newton stop once no slope is above `tol` and a step promises less than tol².
    max_iter : int, default=100
    warm_start : bool, default=False
        Whether L-BFGS and Newton start from the last fit.
    others
        As for `LinearRegression`.

    Attributes
    ----------
    coef_ : array of shape (1 or n_classes, n_features)
    intercept_ : array of shape (1 or n_classes,)
    feature_names_ : array of shape (n_features,)
    cost_history_ : array
        The mean cost at the start, and after each step or pass.
    n_iter_ : array of shape (1,)

    Examples
    --------
    >>> import numpy as np, workings as wk
    >>> X, y = [[0]] * 4 + [[1]] * 4, [1, 0, 0, 0, 1, 1, 1, 0]
    >>> wk.LogisticRegression(C=np.inf).fit(X, y).summary().table["odds_ratio"].round(4).to_list()
    [0.3333, 9.0]
    """

    _rules = (
        LINEAR_RULES
        | DESCENT_RULES
        | {
            "C": number(0, math.inf, "(]"),
            "class_weight": NONE | one_of("balanced") | CLASS_WEIGHTS,
            "threshold": number(0, 1, "()"),
            "solver": one_of("lbfgs", "newton-cholesky", *DESCENT_SOLVERS),
            "tol": NONE | NOT_NEGATIVE,
            "max_iter": whole(1),
            "warm_start": FLAG,
        }
    )
    _saved: ClassVar[dict[str, int]] = {"cost_history_": 1, "_errors": 1, "_is_separated": 0}
    _tolerance = 1e-12
    _read_when_predicting = ("threshold",)
    C: float
    class_weight: Any
    threshold: float
    solver: str
    tol: float | None
    max_iter: int
    warm_start: bool

    def __init__(
        self,
        *,
        C: float = 1.0,
        class_weight: Any = None,
        threshold: float = 0.5,
        fit_intercept: bool = True,
        solver: str = "lbfgs",
        tol: float | None = 1e-4,
        max_iter: int = 100,
        warm_start: bool = False,
        learning_rate: float | str = "auto",
        batch_size: int | None = None,
        coef_init: Any = None,
        intercept_init: Any = None,
        shuffle: bool = True,
        random_state: Any = None,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _is_penalised(self) -> bool:
        return math.inf > self.C

    @property
    def _threshold(self) -> float:
        if self.threshold != 0.5 and len(self.classes_) > 2:
            raise ValueError(f"threshold is for two classes, and there are {len(self.classes_)}.")
        return math.log(self.threshold / (1 - self.threshold))

    def _learn_classes(self, data: TrainingData) -> Descent | None:
        n_outputs, is_descent, _ = self._n_outputs, uses_descent(self), self._threshold
        if is_descent and self.warm_start:
            raise ValueError(
                "To start gradient descent from a fit, give coef_init and intercept_init."
            )
        training = self._training(data, centre=not is_descent)
        cost = training.cost(
            losses.SOFTMAX if n_outputs > 1 else losses.LOGISTIC,
            n_outputs,
            1 / self.C,
            self._threads,
        )
        descent = descend(self, training, cost) if is_descent else None
        weights, costs = (
            (descent.weights, descent.costs) if descent else self._minimise(training, cost)
        )
        self._line = training.line(weights, n_outputs)
        self.cost_history_ = np.array(costs)
        self.n_iter_ = np.array([max(len(costs) - 1, 1)])
        return descent

    def _minimise(self, training: Training, cost: Cost) -> tuple[Array, list[float]]:
        n_outputs, weights = self._n_outputs, cost.zero_weights()
        last = getattr(self, "_line", None)
        if self.warm_start and last and last.weights.shape == (n_outputs, cost.size - 1):
            training.start(
                last.weights, last.intercepts if self.fit_intercept else None, weights, n_outputs
            )
        # Without a penalty, scaling must not change the answer, so slopes are in original units.
        tol, units = self.tol or 0, training.design.units
        goal = Goal(
            tol**2,
            tol / (np.ones(len(units)) if self._is_penalised else np.maximum(units, 1)),
            self.max_iter,
        )
        weights, costs, has_converged = minimise(
            cost, weights, training.rough_solver(cost), goal, self.solver == "newton-cholesky"
        )
        if not self._is_penalised:
            peak = examine(cost, weights, has_converged)
            weights, self._is_separated = peak.weights, peak.is_separated
            if len(peak.roots) and not (
                (masses := training.masses) is not None
                and ((masses % 1).any() or self.class_weight)
            ):
                origin = training.line(weights, n_outputs).origin
                errors = [
                    standard_errors(root, null, training.design.units, origin)
                    for root, null in zip(peak.roots, peak.null_spaces, strict=True)
                ]
                self._errors = np.where(np.ravel(errors) > 0, np.ravel(errors), NO_ERROR)
        if self._is_separated:
            warn_unconverged(_NO_OPTIMUM)
        elif not has_converged and self.tol is not None:
            warn_unconverged(
                f"Logistic regression had not converged after {counted(len(costs) - 1, 'step')}. "
                "Raise max_iter."
            )
        return weights, costs

    def probabilities_encoded(self, table: Encoded) -> Array:
        n_classes = len(self.classes_)
        shares = np.ones((table.n_rows, n_classes))

        def fill(span: slice, scores: Array) -> None:
            if n_classes > 1:
                probabilities(scores, self._tolerance, shares[span])

        self._line.for_each_span(table, fill, self._threads)
        return shares

    def predict_log_proba(self, X: Any) -> Array:
        """Accurate even where the probability itself is too small to hold."""
        scores = self.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([0 * scores, scores])[:, : len(self.classes_)]
        return special.log_softmax(scores, axis=1)

    def _summary_notes(self) -> list[str]:
        first, last = self.classes_[0], self.classes_[-1]
        odds = f"{'each class' if len(self.classes_) > 2 else last} against {first}"
        notes = [f"One more unit of a term multiplies the odds of {odds} by its odds ratio."]
        if self._is_separated:
            return [*notes, _NO_OPTIMUM]
        reason = (
            "Standard errors need a converged fit by L-BFGS or Newton, with no penalty (C=inf), "
            "class weights or fractional weights."
        )
        return notes if len(self._errors) else [*notes, reason]

    def _fit_working(self, data: TrainingData, record: Descent | None) -> Working:
        return classifier_working.logistic_working(self, data, record)

    def _prediction_working(self, row: Encoded) -> Working:
        return classifier_working.row_working(self, row)
