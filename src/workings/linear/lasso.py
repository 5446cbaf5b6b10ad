"""The lasso."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.base.parameters import FLAG, NONE, POSITIVE, whole
from workings.engines import losses
from workings.engines.compiling import Array
from workings.engines.linear import lasso
from workings.engines.linear.cross_products import CrossProducts
from workings.engines.linear.wide_lasso import FEW_COLUMNS, MOST_COLUMNS, WideLasso
from workings.linear.least_squares import Equations, Scatter
from workings.linear.line import Line
from workings.linear.paths import Path, fold_errors, held_out_rows, is_choice, lasso_alphas
from workings.linear.regressor import ALPHA, REGRESSION_RULES, PenalisedRegressor
from workings.linear.training import Training, line_from
from workings.notices import counted
from workings.table.training import TrainingData

_USUAL_FOLDS = 5


class Lasso(PenalisedRegressor):
    """Minimise 1/(2N)·Σ(w·x + b − t)² + alpha·Σ|w|, which sets some weights to exactly 0.

    Parameters
    ----------
    alpha : float, list or "auto", default=1.0
        The penalty λ, or some to choose from by validation, or "auto" for a wide range of them.
    folds : int, optional
        How many folds that choice uses. 5 by default.
    positive : bool, default=False
        Whether to keep every weight at 0 or above.
    solver : {"auto", "gd", "minibatch", "sgd"}, default="auto"
        Coordinate descent, or gradient steps that are each followed by a move towards 0.
    max_iter, tol
        As in scikit-learn.
    others
        As for `LinearRegression`.

    Attributes
    ----------
    dual_gap_ : float
        How far, at most, coordinate descent left the cost above its least value.
    others
        As for `Ridge`.

    Examples
    --------
    >>> import workings as wk
    >>> wk.Lasso(alpha=0.5).fit([[1, 0], [2, 1], [3, 1], [4, 0]], [2, 3, 5, 6]).coef_.round(6)
    array([1., 0.])
    """

    _rules = REGRESSION_RULES | {
        "alpha": ALPHA,
        "folds": NONE | whole(2),
        "positive": FLAG,
        "max_iter": whole(1),
        "tol": NONE | POSITIVE,
    }
    _saved: ClassVar[dict[str, int]] = PenalisedRegressor._saved | {"dual_gap_": 0}
    positive: bool
    max_iter: int
    tol: float | None
    random_state: Any

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        folds: int | None = None,
        positive: bool = False,
        fit_intercept: bool = True,
        solver: str = "auto",
        learning_rate: float | str = "auto",
        batch_size: int | None = None,
        coef_init: Any = None,
        intercept_init: float | None = None,
        max_iter: int = 1000,
        tol: float | None = 1e-4,
        shuffle: bool = True,
        random_state: Any = None,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _penalties(self) -> tuple[float, float]:
        return 0.0, self.alpha_

    def _learn(self, data: TrainingData) -> Any:
        if self.positive and not (self.solver == "auto" and self._is_penalised):
            raise ValueError("positive=True needs solver='auto' and an alpha above 0.")
        self.dual_gap_ = 0.0
        return super()._learn(data)

    def _goal(self, total_squares: float) -> lasso.Goal:
        tol = self.tol or 0.0
        return lasso.Goal(tol * total_squares, tol, int(self.max_iter), bool(self.positive))

    def _solve(self, data: TrainingData) -> Scatter | None:
        if not self._is_penalised:
            return self._solve_squares(self._equations(data), 0.0)
        # One Gram matrix serves a whole path, but for one penalty most of a large one goes unused.
        most = min(data.n_rows, MOST_COLUMNS) if is_choice(self.alpha) else 0
        most = max(most, FEW_COLUMNS)
        equations = self._plain_equations(data, most)
        if equations is None:
            training = self._training(data, centre=True)
            if len(training.origin) > most:
                self._by_working_sets(training)
                return None
            equations = Equations.of_features(training, self._threads)
        self._on_gram(equations)
        return None

    def _held_out(self, n_rows: int) -> list[Array]:
        return held_out_rows(n_rows, self.folds or _USUAL_FOLDS, self.random_state)

    def _on_gram(self, equations: Equations) -> None:
        centres, scatter = equations.products.scatter(self.fit_intercept)
        mass, goal = equations.products.total_mass, self._goal(scatter[-1, -1])
        if is_choice(self.alpha):
            alphas = lasso_alphas(
                self.alpha, scatter[-1, :-1] / mass, self.design_.feature_deviations, False
            )

            def fit(part: CrossProducts) -> tuple[Array, Array]:
                centres, scatter = part.scatter(self.fit_intercept)
                return lasso.path_on_scatter(scatter, alphas * part.total_mass, goal).T, centres

            folds = self._held_out(len(equations.data.targets))
            self._choose(Path(alphas, fold_errors(equations, folds, fit, self._threads)))
        found = lasso.solve_on_scatter(scatter, self.alpha_ * mass, goal)
        self._keep(equations.line(found.weights, centres), found, goal, mass)

    def _by_working_sets(self, training: Training) -> None:
        whole = WideLasso(
            training.matrix,
            training.cost(losses.SQUARED, 1, 0, self._threads),
            training.design.feature_deviations,
        )
        goal = self._goal(whole.total_squares)
        if is_choice(self.alpha):
            alphas = lasso_alphas(
                self.alpha,
                whole.first_pulls / training.total_mass,
                self.design_.feature_deviations,
                True,
            )
            errors = sum(
                self._held_out_errors(training, rows, alphas, goal)
                for rows in self._held_out(len(training.targets))
            )
            self._choose(Path(alphas, np.divide(errors, training.total_mass)))
        found = whole.solve(self.alpha_ * training.total_mass, goal)
        line = line_from(
            training.design,
            found.weights[None],
            training.shift + whole.centres[:-1],
            whole.centres[-1:],
        )
        self._keep(line, found, goal, training.total_mass)

    def _held_out_errors(
        self, training: Training, rows: Array, alphas: Array, goal: lasso.Goal
    ) -> Array:
        """The fold is held out by giving its rows no mass."""
        masses = np.ones(len(training.targets)) if training.masses is None else training.masses
        rest = replace(training, masses=masses.copy())
        assert rest.masses is not None
        rest.masses[rows] = 0
        part = WideLasso(
            rest.matrix,
            rest.cost(losses.SQUARED, 1, 0, self._threads),
            rest.design.feature_deviations,
        )
        held_out = training.matrix[rows]
        weights = np.zeros(len(training.origin))
        errors = []
        for alpha in alphas:
            weights = part.solve(alpha * rest.total_mass, goal, weights).weights
            fitted = held_out @ weights + (part.centres[-1] - part.centres[:-1] @ weights)
            errors.append(masses[rows] @ (fitted - training.targets[rows]) ** 2)
        return np.array(errors)

    def _keep(self, line: Line, found: lasso.Progress, goal: lasso.Goal, mass: float) -> None:
        self._line = line
        self.n_iter_ = max(found.sweeps, 1)
        self.dual_gap_ = max(found.gap, 0) / mass
        if found.gap > goal.gap and self.tol is not None:
            warn_unconverged(
                f"The lasso had not converged after {counted(self.max_iter, 'sweep')}: "
                "its cost may be "
                f"{self.dual_gap_:.3g} above the least. Raise max_iter or alpha."
            )
