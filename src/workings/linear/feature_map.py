"""Basis functions in front of any model."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from workings.base.estimator import State, Unsupervised
from workings.base.features import SCALE, FeatureModel
from workings.base.parameters import (
    ARRAY,
    N_JOBS,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    RANDOM_STATE,
    Rule,
    draw_seeds,
    is_changed,
    one_of,
    whole,
)
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.linear import map_working
from workings.linear.mapping import MOST_FUNCTIONS, KernelPolynomial, Mapping, Polynomial, Radial
from workings.steps.working import Working
from workings.table.columns import is_instance
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

DEGREE = Rule("a whole number from 1 to 30", lambda value: whole(1).accepts(value) and value <= 30)
_DEFAULTS: dict[str, dict[str, object]] = {
    "polynomial": {"degree": 2, "coef0": None},
    "radial": {"centres": 20, "gamma": "auto"},
}


class FeatureMap(TransformerMixin, Unsupervised, FeatureModel):
    """Replace a table's numbers by products of them, or by bumps around centres.

    Gaps are filled, and levels become features of 1 or 0 that follow the rest. A frame with names
    comes back as a frame with names, and anything else as an array.

    Parameters
    ----------
    kind : {"polynomial", "radial"}, default="polynomial"
        Every product of up to `degree` numbers, or exp(−gamma·‖x − c‖²) for each centre c.
    degree : int, default=2
    coef0 : float, optional
        If given, weight the products so that two rows' dot product is (x·z + coef0)^degree.
    centres : int or array of shape (n_centres, n_numbers), default=20
        The centres in the original units, or the most to choose: evenly spaced for one column, and
        otherwise different rows at random.
    gamma : float or "auto", default="auto"
        By default 1/(2d²), where d² is the mean squared distance between nearest centres.
    random_state : int, optional
    scale, n_jobs
        As for `LinearRegression`.

    Attributes
    ----------
    centres_ : array of shape (n_centres, n_numbers)
    gamma_ : float
        Both are for "radial" only.

    Examples
    --------
    >>> import workings as wk
    >>> wk.FeatureMap().fit_transform({"a": [2], "b": [3]}).to_dicts()
    [{'a': 2.0, 'b': 3.0, 'a²': 4.0, 'a·b': 6.0, 'b²': 9.0}]
    """

    _rules = {  # noqa: RUF012
        "kind": one_of(*_DEFAULTS),
        "degree": DEGREE,
        "coef0": NONE | NOT_NEGATIVE,
        "centres": whole(1) | ARRAY,
        "gamma": one_of("auto") | POSITIVE,
        "random_state": RANDOM_STATE,
        "scale": SCALE,
        "n_jobs": N_JOBS,
    }
    kind: str
    degree: int
    coef0: float | None
    centres: Any
    gamma: Any
    random_state: Any
    _mapping: Mapping

    def __init__(
        self,
        kind: str = "polynomial",
        *,
        degree: int = 2,
        coef0: float | None = None,
        centres: Any = 20,
        gamma: float | str = "auto",
        random_state: Any = None,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def centres_(self) -> Array:
        design, centres = self.design_, self._mapping.centres  # type: ignore[attr-defined]
        return centres * design.units[: centres.shape[1]] + design.centres[: centres.shape[1]]

    @property
    def gamma_(self) -> float:
        return self._mapping.gamma  # type: ignore[attr-defined]

    def _polynomial(self) -> Polynomial:
        if self.coef0 is None:
            return Polynomial(self.design_, int(self.degree))
        return KernelPolynomial(self.design_, int(self.degree), self.coef0)

    def _chosen_centres(self, table: Encoded) -> Array:
        design, n_numbers = self.design_, len(self.design_.means)
        if np.ndim(self.centres):
            given = np.array(self.centres, float)
            given = given[:, None] if given.ndim == 1 and n_numbers == 1 else given
            if given.shape[1:] != (n_numbers,) or not len(given):
                raise ValueError(
                    f"centres has shape {given.shape}, but each needs {n_numbers} numbers."
                )
            return (given - design.centres[:n_numbers]) / design.units[:n_numbers]
        count = min(self.centres, MOST_FUNCTIONS + 1)
        if n_numbers == 1:
            values = design.scaled_numbers(design.filled_numbers(table))
            return np.unique(np.linspace(values.min(), values.max(), count))[:, None]
        random = np.random.default_rng(draw_seeds(self.random_state, 1))
        drawn = table.take(random.choice(table.n_rows, min(table.n_rows, 4 * count), replace=False))
        numbers = design.scaled_numbers(design.filled_numbers(drawn))
        return numbers[np.sort(np.unique(numbers, axis=0, return_index=True)[1])[:count]]

    def _radial(self, table: Encoded) -> Radial:
        if not len(self.design_.means):
            raise ValueError("Radial features need a column of numbers.")
        radial = Radial(
            self.design_,
            centres := self._chosen_centres(table),
            1.0 if self.gamma == "auto" else float(self.gamma),
        )
        if self.gamma != "auto" or len(centres) == 1:
            return radial
        from scipy.spatial import KDTree

        squares = np.mean(KDTree(centres).query(centres, 2)[0][:, 1] ** 2)
        return Radial(self.design_, centres, 0.5 / (squares or 0.5))

    def _learn(self, data: TrainingData) -> None:
        for kind, defaults in _DEFAULTS.items():
            for name, default in defaults.items():
                if kind != self.kind and is_changed(getattr(self, name), default):
                    raise ValueError(f"{name} is for kind={kind!r}.")
        self._learn_design(data)
        self._mapping = (
            self._polynomial() if self.kind == "polynomial" else self._radial(data.table)
        )

    def transform(self, X: Any) -> Any:
        table = self._encode(X)
        matrix = self._mapping.matrix(table, self._threads)
        if self.schema_.names is None or isinstance(X, np.ndarray):
            return matrix
        names = self._distinct_names()
        if is_instance(X, "pandas", "DataFrame"):
            return type(X)(matrix, X.index, names, copy=False)
        import polars as pl

        return pl.from_numpy(matrix, names, orient="row")

    def _distinct_names(self) -> list[str]:
        """A column may already have the name of a product."""
        names: dict[str, None] = {}
        for name in self._mapping.names:
            while name in names:
                name += "'"
            names[name] = None
        return list(names)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """`input_features` names the columns of a table that had no names."""
        self.require_fitted()
        schema, mapping = self.schema_, self._mapping
        if input_features is None or tuple(input_features) == schema.names:
            return np.array(self._distinct_names(), object)
        if schema.names is not None:
            raise ValueError("input_features is not equal to feature_names_in_.")
        if len(input_features) != schema.n_columns:
            raise ValueError(f"input_features should have length equal to {schema.n_columns}.")
        design = replace(self.design_, schema=replace(schema, names=tuple(input_features)))
        return np.array(replace(mapping, design=design).names, object)

    def saved_state(self) -> State:
        if isinstance(radial := self._mapping, Radial):
            return self._design_state() | {
                "centres": radial.centres,
                "gamma": np.array(radial.gamma),
            }
        return self._design_state()

    def restore_state(self, state: State) -> None:
        design = self._restore_design(state)
        if self.kind == "polynomial":
            self._mapping = self._polynomial()
            return
        centres = saved_array(state, "centres", (len(state["centres"]), len(design.means)))
        self._mapping = Radial(design, centres, float(saved_array(state, "gamma", (), 0)))

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return map_working.fit_working(self._mapping, data)

    def _prediction_working(self, row: Encoded) -> Working:
        return map_working.row_working(self._mapping, row)
