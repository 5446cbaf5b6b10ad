"""What least squares, ridge and the lasso share."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from workings.base.estimator import Regressor
from workings.base.features import needs_scaling
from workings.base.parameters import NONE, NOT_NEGATIVE, Rule, one_of, whole
from workings.engines import losses
from workings.engines.compiling import Array, frozen
from workings.engines.counts import Moments
from workings.engines.linear.cross_products import CrossProducts, Observations
from workings.linear import regression_working
from workings.linear.contributions import of_line
from workings.linear.descent import DESCENT_RULES, DESCENT_SOLVERS, Descent, descend, uses_descent
from workings.linear.least_squares import FEW_COLUMNS, Equations, Scatter, solve_iteratively
from workings.linear.model import LINEAR_RULES, LinearModel
from workings.linear.paths import Path, is_choice
from workings.linear.training import Training
from workings.reasons.contributions import Contributions, Question, Unit
from workings.steps.working import Working
from workings.table.design import nominal_columns
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

REGRESSION_RULES = (
    LINEAR_RULES
    | DESCENT_RULES
    | {
        "solver": one_of("auto", *DESCENT_SOLVERS),
        "max_iter": NONE | whole(1),
        "tol": NONE | NOT_NEGATIVE,
    }
)
ALPHA = (
    NOT_NEGATIVE
    | one_of("auto")
    | Rule(
        "a list of numbers above 0",
        lambda v: (
            isinstance(v, list | tuple | np.ndarray)
            and len(v)
            and all(NOT_NEGATIVE.accepts(a) and a > 0 for a in v)
        ),
    )
)


class LinearRegressor(LinearModel, Regressor):
    _saved: ClassVar[dict[str, int]] = {"cost_history_": 1, "_errors": 1, "_residuals": 1}

    solver: str
    cost_history_: Array
    _errors: Array
    _residuals: Array  # Degrees of freedom, standard deviation and R², if there are `_errors`.

    @abstractmethod
    def _solve(self, data: TrainingData) -> Scatter | None:
        """Fit by the usual solver."""

    def _penalties(self) -> tuple[float, float]:
        """alpha on Σw² in the summed cost, and alpha on Σ|w| in the mean cost."""
        return 0.0, 0.0

    @property
    def coef_(self) -> Array:
        """One for each of `feature_names_`, in the original units."""
        return frozen(self._line.weights[0])

    @property
    def intercept_(self) -> float:
        return float(self._line.intercepts[0])

    @property
    def _freedom(self) -> float:
        return self._residuals[0] if len(self._residuals) else np.inf

    def predict_encoded(self, table: Encoded) -> Array:
        return self._line.scores(table, self._threads)[:, 0]

    def contributions(self, question: Question) -> Contributions:
        return of_line(question, self._line, Unit.AMOUNT)

    def _learn(self, data: TrainingData) -> Descent | Scatter | None:
        self.n_iter_ = 1
        self.cost_history_ = self._errors = self._residuals = np.empty(0)
        if not uses_descent(self):
            if (scatter := self._solve(data)) is not None:
                self._errors = scatter.errors(self._line)
                self._residuals = np.array(scatter[:3])
            return scatter
        training = self._training(data, centre=False)
        (on_squares, on_sizes) = self._penalties()
        descent = descend(
            self, training, training.cost(losses.SQUARED, 1, on_squares, self._threads), on_sizes
        )
        self._line = training.line(descent.weights, 1)
        self._keep_costs(descent.costs)
        return descent

    def _keep_costs(self, costs: list[float]) -> None:
        self.cost_history_, self.n_iter_ = np.array(costs), max(len(costs) - 1, 1)

    def _plain_equations(self, data: TrainingData, most_columns: float) -> Equations | None:
        """For complete, unscaled numbers, one pass gives the equations and the design too."""
        table, schema = data.table, data.table.schema
        if (
            table.is_sparse
            or nominal_columns(schema)
            or needs_scaling(self.scale, schema)
            or schema.n_columns > most_columns
        ):
            return None
        observations = Observations(table.block, data.target.values, data.weights)
        products = CrossProducts.of(observations, self._threads)
        if not np.isfinite(products.sums).all():
            return None
        moments = Moments(*(part[:, :-1] for part in products.moments))
        design = self._learn_design(
            replace(data, table=replace(table, is_complete=True)), moments=moments
        )
        return Equations(design, observations, products, np.zeros(schema.n_columns), None)

    def _equations(self, data: TrainingData) -> Equations | Training:
        """The training rows, if they are too many to solve directly."""
        if equations := self._plain_equations(data, max(data.n_rows, FEW_COLUMNS)):
            return equations
        training = self._training(data, centre=True)
        return Equations.of(training, self._threads) or training

    def _solve_squares(self, equations: Equations | Training, alpha: float) -> Scatter | None:
        if isinstance(equations, Training):
            self._line, costs = solve_iteratively(self, equations, alpha)
            self._keep_costs(costs)
            return None
        solution = equations.solve(self.fit_intercept, alpha, self._threads)
        self._line = equations.line(solution.weights, solution.centres)
        return None if alpha else Scatter.of(equations, solution, self.fit_intercept)

    def _summary_notes(self) -> list[str]:
        if len(self._residuals):
            freedom, deviation, r_squared = self._residuals
            about = "" if self.fitted_params_["fit_intercept"] else ", measured about 0,"
            return [
                f"R²{about} is {r_squared:.4f}. "
                f"The residuals' standard deviation is {deviation:,.5g}, "
                f"on {freedom:,.0f} degrees of freedom."
            ]
        if any(self._penalties()):
            return ["A penalty pulls coefficients towards 0, so standard errors would mislead."]
        return ["Standard errors need the direct solution, and more rows than terms."]

    def _fit_working(self, data: TrainingData, record: Any) -> Working:
        return regression_working.fit_working(
            self, data, record if isinstance(record, Descent) else None
        )

    def _prediction_working(self, row: Encoded) -> Working:
        return regression_working.row_working(self, row)


class PenalisedRegressor(LinearRegressor):
    _saved: ClassVar[dict[str, int]] = LinearRegressor._saved | {
        "alpha_": 0,
        "alphas_": 1,
        "mse_path_": 1,
    }

    alpha: Any
    folds: int | None
    alpha_: float

    @property
    def _is_penalised(self) -> bool:
        return is_choice(self.alpha) or bool(self.alpha > 0)

    def _learn(self, data: TrainingData) -> Descent | Scatter | None:
        if is_choice(self.alpha) and self.solver != "auto":
            raise ValueError("Choosing alpha by validation needs solver='auto'.")
        if not is_choice(self.alpha) and self.folds is not None:
            raise ValueError("folds is for choosing alpha. Set alpha to 'auto', or to a list.")
        self.alpha_ = 0.0 if is_choice(self.alpha) else float(self.alpha)
        self.alphas_ = self.mse_path_ = np.empty(0)
        return super()._learn(data)

    def _choose(self, path: Path) -> None:
        self.alpha_, self.alphas_, self.mse_path_ = path.best, path.alphas, path.errors
