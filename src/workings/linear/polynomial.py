"""Polynomial regression."""

from dataclasses import replace
from typing import Any

import numpy as np

from workings.base.estimator import Regressor, State
from workings.base.features import FeatureModel, design_steps
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.threads import parallel_map, spans
from workings.linear import map_working
from workings.linear import working as shared
from workings.linear.feature_map import DEGREE
from workings.linear.least_squares import Scatter
from workings.linear.mapping import Polynomial
from workings.linear.monomials import expansion
from workings.linear.regression import Ridge
from workings.linear.summary import Summary, standard_errors, summarise
from workings.steps.blocks import Cell, Step, Table, left_out
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Schema
from workings.table.training import TrainingData

_HARMLESS_OFFSET = 1000  # (1 + |mean|/deviation)^degree: about what cancels among the powers.
_CELLS_PER_BLOCK, _MOST_TERMS_SHOWN = 1 << 18, 24
_INNER = "fit_"


class PolynomialRegression(Regressor, FeatureModel):
    """Least squares on every product of up to `degree` numbers. Levels only add a constant each.

    Parameters
    ----------
    degree : int, default=2
    alpha : float, list or "auto", default=0.0
        A ridge penalty.
    others
        As for `Ridge`. Numbers are scaled before they are multiplied, and `coef_init` is for the
        products of the scaled numbers.

    Attributes
    ----------
    coef_, feature_names_ : arrays of shape (n_features,)
        For products of the columns in their original units.
    intercept_, alpha_, cost_history_, n_iter_
        As for `Ridge`.

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.PolynomialRegression().fit({"x": [0, 1, 2, 3]}, [1, 2, 9, 22])
    >>> model.feature_names_.tolist(), model.coef_.round(6).tolist(), round(model.intercept_, 6)
    (['x', 'x²'], [-2.0, 3.0], 1.0)
    """

    _rules = Ridge._rules | {"degree": DEGREE}
    degree: int
    fit_intercept: bool
    solver: str

    def __init__(
        self,
        degree: int = 2,
        *,
        alpha: Any = 0.0,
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

    def _new_fit(self) -> Ridge:
        settings: dict[str, Any] = {name: getattr(self, name) for name in Ridge._rules}
        settings["scale"] = False
        return Ridge(**settings)

    def _mapped(self, data: TrainingData) -> TrainingData:
        matrix = self._mapping.matrix(data.table, self._threads)
        return replace(data, table=Encoded(self._mapped_schema(), data.n_rows, matrix, True))

    def _mapped_schema(self) -> Schema:
        return Schema(self._mapping.n_features, tuple(self._mapping.names))

    def _learn(self, data: TrainingData) -> Any:
        self._fit = self._new_fit()
        is_free = not self._fit._is_penalised
        design = self._learn_design(
            data, centre=self.fit_intercept, drop_first=is_free and self.fit_intercept
        )
        sizes = np.abs(design.means) + design.deviations
        is_harmless = (sizes <= design.deviations * _HARMLESS_OFFSET ** (1 / self.degree)) & (
            np.abs(np.log10(sizes + (sizes == 0))) < 3
        )
        if is_free and self.solver == "auto" and not is_harmless.all():
            # The best polynomial is then the same in any units, and these lose the fewest digits.
            self.design_ = replace(design, is_scaled=True, is_centred=self.fit_intercept)
        self._mapping = Polynomial(self.design_, int(self.degree))
        record = self._fit.fit_encoded(self._mapped(data))
        self._errors = self._original_errors(record) if isinstance(record, Scatter) else np.empty(0)
        return record

    def _expansion(self) -> Any:
        design = self.design_
        mapping = self._mapping
        n_numbers = self._mapping.n_numbers
        return expansion(
            mapping.degree,
            design.centres[:n_numbers],
            design.units[:n_numbers],
            len(self._fit.coef_) - mapping.n_functions,
        )

    def _original_errors(self, scatter: Scatter) -> Array:
        if not self.design_.is_scaled:
            return self._fit._errors
        lever, matrix = np.append(-self._fit._line.origin, 1), self._expansion()
        root, null_space = (
            np.vstack([part[:-1], lever @ part]) for part in (scatter.root, scatter.null_space)
        )
        moves = matrix @ null_space
        moves *= np.abs(moves) > 1e-7 * (abs(matrix) @ np.abs(null_space))
        return standard_errors(
            matrix @ root, moves, np.ones(len(lever) - 1), np.zeros(len(lever) - 1)
        )

    def _original_weights(self) -> Array:
        return self._expansion() @ np.append(self._fit.coef_, self._fit.intercept_)

    @property
    def coef_(self) -> Array:
        return self._original_weights()[:-1]

    @property
    def intercept_(self) -> float:
        return float(self._original_weights()[-1])

    @property
    def feature_names_(self) -> Array:
        return np.array(self._mapping.names, object)

    @property
    def alpha_(self) -> float:
        return self._fit.alpha_

    @property
    def cost_history_(self) -> Array:
        return self._fit.cost_history_

    @property
    def n_iter_(self) -> int:
        return self._fit.n_iter_

    @property
    def _freedom(self) -> float:
        return self._fit._freedom

    def _summary_notes(self) -> list[str]:
        return self._fit._summary_notes()

    def summary(self, level: float = 0.95) -> Summary:
        """The coefficients in the original units, with intervals at this level where valid."""
        self.require_fitted()
        weights = self._original_weights()
        return summarise(self, self._mapping.names, weights[None, :-1], weights[-1:], level)

    def predict_encoded(self, table: Encoded) -> Array:
        mapping, schema = self._mapping, self._fit.schema_

        def predict(span: slice) -> Array:
            matrix = mapping.matrix(table, 1, span)
            return self._fit.predict_encoded(Encoded(schema, len(matrix), matrix, True))

        return np.concatenate(
            parallel_map(
                predict,
                spans(table.n_rows, _CELLS_PER_BLOCK // (mapping.n_features + 1) + 1),
                self._threads,
            )
        )

    def saved_state(self) -> State:
        inner = {_INNER + key: array for key, array in self._fit.saved_state().items()}
        return self._design_state() | inner | {"errors": self._errors}

    def restore_state(self, state: State) -> None:
        self._mapping = Polynomial(self._restore_design(state), int(self.degree))
        self._fit = self._new_fit()
        self._fit.remember(self._mapped_schema(), self.target_name_, None)
        self._fit.restore_state(
            {
                key.removeprefix(_INNER): array
                for key, array in state.items()
                if key.startswith(_INNER)
            }
        )
        self._errors = saved_array(state, "errors", self._fit._errors.shape)

    def _original_step(self) -> Step:
        weights, names = self._original_weights(), self._mapping.names
        rows: list[list[Cell]] = [
            [name, shared.precise(w)]
            for name, w in zip(names[:_MOST_TERMS_SHOWN], weights, strict=False)
        ]
        table = Table(["term", "weight"], [*rows, ["bias b", shared.precise(weights[-1])]])
        return Step(
            "Multiplied out, in the original units",
            [table, *left_out(len(names), len(rows), "terms")],
        )

    def _fit_working(self, data: TrainingData, record: Any) -> Working:
        inner = self._fit._fit_working(self._mapped(data), record)
        steps = [
            *design_steps(self.design_),
            map_working.rows_step(self._mapping, data),
            *inner.steps,
        ]
        steps += [self._original_step()] if self.design_.is_scaled else []
        conventions = [
            *map_working.conventions(self._mapping),
            *inner.conventions[:-1],
        ]
        return Working(shared.fit_title(self, "Polynomial regression", data), conventions, steps)

    def _prediction_working(self, row: Encoded) -> Working:
        matrix = self._mapping.matrix(row, None)
        last = shared.score_steps(self._fit, Encoded(self._fit.schema_, 1, matrix), "y")[0][-1]
        title = f"Polynomial regression: predicting {self.target_name_} for one row"
        return Working(
            title,
            map_working.conventions(self._mapping),
            [*map_working.mapped_row_steps(self._mapping, row), last],
        )
