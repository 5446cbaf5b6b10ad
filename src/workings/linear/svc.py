"""A linear support vector machine for many rows."""

from typing import Any

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.base.parameters import (
    CLASS_WEIGHTS,
    FLAG,
    NONE,
    POSITIVE,
    RANDOM_STATE,
    draw_seeds,
    one_of,
    whole,
)
from workings.engines import losses
from workings.engines.compiling import Array, frozen
from workings.engines.linear.dual_descent import Dual, Separator, separate
from workings.engines.linear.quasi_newton import Goal, minimise
from workings.engines.linear.rows import squared_lengths
from workings.engines.threads import parallel_map
from workings.linear import classifier_working
from workings.linear.model import LINEAR_RULES, LinearClassifier
from workings.linear.training import Training
from workings.notices import counted
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_FEW_FEATURES = 128  # So few suit the primal, even if the rows are fewer.


class LinearSVC(LinearClassifier):
    """Minimise ½·(Σw² + (b/intercept_scaling)²) + C·Σ loss, for each class against the rest.

    Parameters
    ----------
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual : bool or "auto", default="auto"
        Whether to solve the dual by coordinate descent, or else the primal by L-BFGS and Newton.
        By default the dual is for the hinge loss, and for wide tables.
    C, tol, max_iter, fit_intercept, intercept_scaling, class_weight, random_state
        As in scikit-learn.
    scale, n_jobs
        As for `LinearRegression`.

    Attributes
    ----------
    coef_, intercept_, feature_names_
        As for `LogisticRegression`.
    margin_ : array of shape (1 or n_classes,)
        The width 2/‖w‖, in scaled units if the numbers are scaled.
    n_iter_ : int

    Examples
    --------
    >>> import workings as wk
    >>> wk.LinearSVC().fit([[-2], [-1], [1], [2]], ["a", "a", "b", "b"]).predict([[0.5]])
    array(['b'], dtype=object)
    """

    _rules = LINEAR_RULES | {
        "loss": one_of("squared_hinge", "hinge"),
        "dual": FLAG | one_of("auto"),
        "tol": POSITIVE,
        "C": POSITIVE,
        "intercept_scaling": POSITIVE,
        "class_weight": NONE | one_of("balanced") | CLASS_WEIGHTS,
        "random_state": RANDOM_STATE,
        "max_iter": whole(1),
    }
    loss: str
    dual: bool | str
    tol: float
    C: float
    intercept_scaling: float
    random_state: Any
    max_iter: int

    def __init__(
        self,
        *,
        loss: str = "squared_hinge",
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        max_iter: int = 1000,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def margin_(self) -> Array:
        with np.errstate(divide="ignore"):
            return 2 / np.linalg.norm(self._line.weights * self.design_.units, axis=1)

    def _learn_classes(self, data: TrainingData) -> None:
        if self.loss == "hinge" and not self.dual:
            raise ValueError("The hinge loss has a corner, so it needs the dual. Set dual='auto'.")
        training = self._training(data, centre=False)
        is_wide = len(training.origin) > max(data.n_rows, _FEW_FEATURES)
        uses_dual = self.loss == "hinge" or is_wide if self.dual == "auto" else self.dual
        weights, n_iter, has_converged = (
            self._by_dual(training) if uses_dual else self._by_primal(training)
        )
        self._line = training.line(weights, self._n_outputs)
        self.n_iter_ = max(n_iter, 1)
        if not has_converged:
            advice = "" if training.design.is_scaled else ", or set scale=True"
            warn_unconverged(
                f"LinearSVC had not converged after {counted(n_iter, 'pass', 'passes')}. "
                f"Raise max_iter{advice}."
            )

    def _by_primal(self, training: Training) -> Separator:
        on_bias = 1 / (self.C * self.intercept_scaling**2)
        cost = training.cost(
            losses.SQUARED_HINGE, self._n_outputs, 1 / self.C, self._threads, on_bias
        )
        goal = Goal(self.tol**2, np.full(cost.size - 1, self.tol), self.max_iter)
        found = minimise(cost, cost.zero_weights(), training.rough_solver(cost), goal)
        return Separator(found.weights, len(found.costs) - 1, found.has_converged)

    def _by_dual(self, training: Training) -> Separator:
        rows, n_outputs = training.rows, self._n_outputs
        constant = float(self.intercept_scaling * self.fit_intercept)
        seeds = draw_seeds(self.random_state, n_outputs)
        costs = np.full(rows.n_rows, float(self.C)) * (
            1 if training.masses is None else training.masses
        )
        squares = squared_lengths(rows) + constant**2

        def against_the_rest(output: int) -> Separator:
            signs = np.where(training.targets == output + (n_outputs == 1), 1.0, -1.0)
            dual = Dual(
                rows, constant, squares, frozen(costs), signs, self.loss != "hinge", float(self.tol)
            )
            return separate(dual, seeds[output], self.max_iter)

        weights, n_passes, converged = zip(
            *parallel_map(against_the_rest, range(n_outputs), self._threads), strict=True
        )
        return Separator(np.array(weights).T, max(n_passes), all(converged))

    def _summary_notes(self) -> list[str]:
        return ["A support vector machine has no model of chance, and so no standard errors."]

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return classifier_working.margin_working(self, data)

    def _prediction_working(self, row: Encoded) -> Working:
        return classifier_working.row_working(self, row)
