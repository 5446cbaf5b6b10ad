"""Support vector regression."""

import numpy as np

from workings.base.estimator import Regressor
from workings.base.parameters import NOT_NEGATIVE, POSITIVE
from workings.engines.compiling import Array
from workings.engines.svm.dual import Dual
from workings.engines.svm.solution import Solution
from workings.steps.working import Working
from workings.svm import fit_working, prediction_working
from workings.svm.machine import SHARED_RULES, KernelMachine
from workings.svm.training import Trainer
from workings.table.encoded import Encoded
from workings.table.training import TrainingData


class SVR(Regressor, KernelMachine):
    """The flattest function that keeps the targets within ε, at a cost of C for each unit beyond.

    Parameters
    ----------
    C, epsilon : float
        In the target's standard deviations if the columns are scaled, and otherwise in its units.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter, scale, n_jobs
        As for `SVC`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, n_iter_, fit_status_
        As in scikit-learn, in terms of `feature_names_` after any scaling.
    slacks_ : array shaped like `dual_coef_`
        How far each support vector is outside the tube.
    dual_objective_, gamma_

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.coef_.round(6), model.intercept_.round(6)
    (array([[1.5]]), array([1.5]))
    """

    _rules = SHARED_RULES | {"C": POSITIVE, "epsilon": NOT_NEGATIVE}
    C: float
    epsilon: float

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _target_unit(self, data: TrainingData) -> float:
        """Measuring C, ε and `tol` in this is the same as standardising the target."""
        if not self.design_.is_scaled or not np.ptp(targets := data.target.values):
            return 1.0
        mean = np.average(targets, weights=data.weights)
        return float(np.sqrt(np.average((targets - mean) ** 2, weights=data.weights)))

    def _solve(self, data: TrainingData, trainer: Trainer) -> list[Solution]:
        unit = self._target_unit(data)
        limits = unit * self.C * (np.ones(data.n_rows) if data.weights is None else data.weights)
        # Since Σ β = 0, an offset in the targets only moves the intercept, and would cost digits.
        middle = float(data.target.values.mean())
        targets = data.target.values - middle
        dual = Dual(np.zeros(data.n_rows), targets, -limits, limits, unit * self.epsilon)
        if self.design_.is_scaled:
            trainer.tighten(unit)
        elif 0 < (span := float(targets.max() - targets.min())) < 1:
            trainer.tighten(span)  # Or else small targets would all be within `tol` of a constant.
        trainer.allow_singles(limits.max())
        solution = trainer.solve(dual)
        return [solution._replace(intercept=solution.intercept + middle)]

    def predict_encoded(self, table: Encoded) -> Array:
        return self._map_decisions(table, np.ravel)

    def _fit_working(self, data: TrainingData, record: list[Solution]) -> Working:
        return fit_working.of_regressor(self, data, record[0])

    def _prediction_working(self, row: Encoded) -> Working:
        return prediction_working.of_regressor(self, row)
