"""A support vector machine that finds unusual rows."""

import numpy as np

from workings.base.estimator import OutlierDetector
from workings.base.parameters import number
from workings.engines.compiling import Array
from workings.engines.svm.dual import Dual
from workings.engines.svm.solution import Ending, Solution
from workings.steps.working import Working
from workings.svm import fit_working, prediction_working
from workings.svm.machine import SHARED_RULES, KernelMachine
from workings.svm.training import Trainer
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_ROUNDING = 1e-10


def _with_boundary_inside(solution: Solution) -> Solution:
    """Raise b by under `tol`, or else chance would decide the side of each row on the boundary."""
    shift = solution.last.top + _ROUNDING * abs(solution.intercept) - solution.intercept
    if shift <= 0 or solution.ending != Ending.CONVERGED:
        return solution
    slacks = np.maximum(solution.slacks - shift, 0)
    return solution._replace(intercept=solution.intercept + shift, slacks=slacks)


class OneClassSVM(OutlierDetector, KernelMachine):
    """A boundary around most of the rows: the widest margin between them and the kernel's origin.

    Parameters
    ----------
    nu : float
        At most this share of the training rows is outside, and at least this share are support
        vectors.
    kernel, degree, gamma, coef0, tol, shrinking, cache_size, verbose, max_iter, scale, n_jobs
        As for `SVC`.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, offset_, n_iter_
        As in scikit-learn, in terms of `feature_names_` after any scaling.
    slacks_ : array shaped like `dual_coef_`
        How far each support vector's score is below `offset_`.
    dual_objective_, gamma_, fit_status_

    Examples
    --------
    >>> import workings as wk
    >>> wk.OneClassSVM(nu=0.2, gamma=0.1).fit([[1], [2], [3], [4], [5]]).predict([[3], [9]])
    array([ 1, -1])
    """

    _betas_sum_to_zero = False
    _rules = SHARED_RULES | {"nu": number(0, 1, "(]")}
    nu: float

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _solve(self, data: TrainingData, trainer: Trainer) -> list[Solution]:
        limits = np.ones(data.n_rows) if data.weights is None else data.weights.copy()
        # To start, the first rows take all that they may, until Σ α = ν·n.
        totals = limits.cumsum()
        wanted = self.nu * totals[-1]
        alphas = np.where(totals <= wanted, limits, np.clip(wanted - (totals - limits), 0, limits))
        dual = Dual(alphas, np.zeros(data.n_rows), np.zeros(data.n_rows), limits, 0.0)
        return [_with_boundary_inside(trainer.solve(dual))]

    @property
    def offset_(self) -> Array:
        return -self.intercept_

    def normality_encoded(self, table: Encoded) -> Array:
        return self._map_decisions(table, np.ravel) + self.offset_

    def _fit_working(self, data: TrainingData, record: list[Solution]) -> Working:
        return fit_working.of_one_class(self, data, record[0])

    def _prediction_working(self, row: Encoded) -> Working:
        return prediction_working.of_one_class(self, row)
