"""Choose a penalty by validation along the whole path of penalties.

Each fold's cross-products are summed once. Those of the other folds are then a subtraction, and a
fit's error on the fold is a small matrix product, so the rows are not read again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workings.base.parameters import draw_seeds
from workings.engines.compiling import Array
from workings.engines.linear.cross_products import CrossProducts, Observations
from workings.engines.linear.ridge_path import RidgePath, left_out_errors
from workings.engines.threads import parallel_map
from workings.linear.least_squares import Equations

_N_RIDGE_ALPHAS, _N_LASSO_ALPHAS, _LASSO_RANGE = 28, 60, 1e-4


class Path(NamedTuple):
    alphas: Array  # Falling, so that of equal errors the strongest penalty wins.
    errors: Array  # Mean squared errors on held-out rows.

    @property
    def best(self) -> float:
        return float(self.alphas[self.errors.argmin()])


def is_choice(alpha: Any) -> bool:
    return isinstance(alpha, str | list | tuple | np.ndarray)


def _given(alpha: Any) -> Array | None:
    return None if isinstance(alpha, str) else np.unique(np.array(alpha, float))[::-1].copy()


def lasso_alphas(alpha: Any, pulls: Array, deviations: Array, is_wide: bool) -> Array:
    """From the least penalty that makes every weight 0, down to one slight for any column."""
    if (given := _given(alpha)) is not None:
        return given
    largest, varies = np.abs(pulls).max(initial=0) or 1, deviations > 0
    narrowest = np.abs(pulls[varies] / deviations[varies]).max(initial=0) * deviations[varies].min(
        initial=1e300
    )
    least = min(largest * _LASSO_RANGE ** (0.5 if is_wide else 1), narrowest / 10 or largest)
    return np.geomspace(largest, least, max(_N_LASSO_ALPHAS, int(10 * np.log10(largest / least))))


def held_out_rows(n_rows: int, n_folds: int, random_state: Any) -> list[Array]:
    """Shuffled, and the same on every fit unless another seed is given."""
    if n_rows < 2:
        raise ValueError("Choosing alpha by validation needs 2 rows or more, not 1 sample.")
    n_folds = min(n_folds, n_rows)
    seed = draw_seeds(0 if random_state is None else random_state, 1)
    # Each run of rows is dealt to the folds from a random start, which is quicker than a shuffle.
    n_runs = n_rows // n_folds
    starts = np.random.default_rng(seed).integers(n_folds, size=n_runs + 1)
    firsts = np.arange(n_runs + 1) * n_folds
    dealt = (firsts + (starts + fold) % n_folds for fold in range(n_folds))
    return [rows if rows[-1] < n_rows else rows[:-1] for rows in dealt]


def _part(data: Observations, rows: Array) -> Observations:
    whole = data.features(slice(0, len(data.targets)))
    take = (
        (lambda span: whole.take(rows[span], axis=0))
        if isinstance(whole, np.ndarray)
        else lambda span: whole[rows[span]]
    )
    return Observations(
        take, data.targets[rows], None if data.masses is None else data.masses[rows]
    )


def fold_errors(
    equations: Equations,
    folds: list[Array],
    fit: Callable[[CrossProducts], tuple[Array, Array]],
    n_jobs: int | None,
) -> Array:
    """`fit` gives a column of weights for each penalty, and the centres that they pass through."""
    whole = equations.products

    def errors_on(rows: Array) -> Array:
        held_out = CrossProducts.about(whole.origin, _part(equations.data, rows), n_jobs)
        return held_out.squared_errors(*fit(whole.without(held_out)))

    return np.sum(parallel_map(errors_on, folds, n_jobs), axis=0) / whole.total_mass


def ridge_path(model: Any, equations: Equations) -> Path:
    products = equations.products
    has_intercept = model.fit_intercept
    alphas = _given(model.alpha)
    if alphas is None:
        squares = products.moments.squares[0, :-1]
        typical = np.median(squares[squares > 0]) if squares.any() else 1.0
        alphas = typical * np.geomspace(1e3, 1e-6, _N_RIDGE_ALPHAS)
    if model.folds is None and len(equations.data.targets) > 1:
        path = RidgePath.of(products, has_intercept, alphas)
        totals = left_out_errors(
            path, equations.data, has_intercept / products.total_mass, model.n_jobs
        )
        return Path(alphas, np.nan_to_num(totals / products.total_mass, nan=np.finfo(float).max))

    def fit(training: CrossProducts) -> tuple[Array, Array]:
        path = RidgePath.of(training, has_intercept, alphas)
        return path.weights, path.centres

    folds = held_out_rows(len(equations.data.targets), model.folds, model.random_state)
    return Path(alphas, fold_errors(equations, folds, fit, model.n_jobs))
