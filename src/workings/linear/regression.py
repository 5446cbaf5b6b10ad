"""Least squares and ridge regression."""

from typing import Any

from workings.base.parameters import NONE, whole
from workings.linear.least_squares import MOST_SPARSE_SIDE, Equations, Scatter
from workings.linear.paths import is_choice, ridge_path
from workings.linear.regressor import ALPHA, REGRESSION_RULES, LinearRegressor, PenalisedRegressor
from workings.table.training import TrainingData


class LinearRegression(LinearRegressor):
    """Least squares: minimise 1/(2N)·Σ(w·x + b − t)².

    Parameters
    ----------
    fit_intercept : bool, default=True
    solver : {"auto", "gd", "minibatch", "sgd"}, default="auto"
        The direct solution, or gradient descent on all rows, on a batch or on one row at a time.
    learning_rate : float or "auto", default="auto"
        The step size of gradient descent. By default, one that cannot diverge.
    batch_size : int, optional
        For "minibatch". 32 by default.
    coef_init, intercept_init : optional
        Where gradient descent starts, in the original units. Zeros by default.
    max_iter : int, optional
        The most passes over the rows for an iterative solver. 1,000 by default.
    tol : float or None, default=1e-6
        When an iterative solver stops. With None it makes all `max_iter` passes.
    shuffle : bool, default=True
        Whether each pass of "minibatch" and "sgd" takes the rows in a new order.
    random_state : int, optional
    scale : bool or "auto", default="auto"
        Whether to standardise the numbers. By default, unless all the columns are numbers.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    coef_, feature_names_ : arrays of shape (n_features,)
    intercept_ : float
    cost_history_ : array
        The cost at the start and after each pass. Empty for the direct solution.
    n_iter_ : int

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.LinearRegression().fit([[1], [2], [3], [4]], [2, 3, 5, 6])
    >>> model.coef_.round(6), round(model.intercept_, 6)
    (array([1.4]), 0.5)
    """

    _rules = REGRESSION_RULES

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        solver: str = "auto",
        learning_rate: float | str = "auto",
        batch_size: int | None = None,
        coef_init: Any = None,
        intercept_init: float | None = None,
        max_iter: int | None = None,
        tol: float | None = 1e-6,
        shuffle: bool = True,
        random_state: Any = None,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _is_penalised(self) -> bool:
        return False

    def _solve(self, data: TrainingData) -> Scatter | None:
        return self._solve_squares(self._equations(data), 0.0)


class Ridge(PenalisedRegressor):
    """Minimise Σ(w·x + b − t)² + alpha·Σw².

    Parameters
    ----------
    alpha : float, list or "auto", default=1.0
        The penalty λ, or some to choose from by validation, or "auto" for a wide range of them.
    folds : int, optional
        How many folds that choice uses. By default each row is left out in turn, in closed form.
    others
        As for `LinearRegression`, but `tol` is 1e-4.

    Attributes
    ----------
    alpha_ : float
        The penalty used.
    alphas_, mse_path_ : arrays
        The penalties tried, largest first, and their mean squared errors on held-out rows.
    others
        As for `LinearRegression`.

    Examples
    --------
    >>> import workings as wk
    >>> wk.Ridge(alpha=[0.1, 1, 10]).fit([[1], [2], [3], [4]], [2, 3, 5, 6]).alpha_
    0.1
    """

    _rules = REGRESSION_RULES | {"alpha": ALPHA, "folds": NONE | whole(2)}

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        folds: int | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        learning_rate: float | str = "auto",
        batch_size: int | None = None,
        coef_init: Any = None,
        intercept_init: float | None = None,
        max_iter: int | None = None,
        tol: float | None = 1e-4,
        shuffle: bool = True,
        random_state: Any = None,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _penalties(self) -> tuple[float, float]:
        return self.alpha_, 0.0

    def _solve(self, data: TrainingData) -> Scatter | None:
        equations = self._equations(data)
        if is_choice(self.alpha):
            if not isinstance(equations, Equations):
                raise ValueError(
                    f"Over {MOST_SPARSE_SIDE:,} rows and sparse features, such as levels, "
                    "are too many "
                    "for the path of penalties. Give one alpha, or use GridSearchCV."
                )
            self._choose(ridge_path(self, equations))
        return self._solve_squares(equations, self.alpha_)
