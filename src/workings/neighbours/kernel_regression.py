"""Regression in which every training row has a say, by its distance."""

from typing import NamedTuple

import numpy as np

from workings.base.estimator import Regressor
from workings.base.parameters import N_JOBS, Rule, one_of, whole
from workings.base.space import SPACE_RULES
from workings.engines.compiling import Array, frozen
from workings.engines.distances.extents import extents
from workings.engines.distances.metrics import EUCLIDEAN, TOO_FAR, Metric
from workings.engines.distances.pairwise import pairwise, rows_per_task
from workings.engines.distances.panels import Panels
from workings.engines.distances.smoothing import LocalFit, fit_locally, kernel_weights
from workings.engines.threads import parallel_map, spans
from workings.neighbours import kernel_working
from workings.neighbours.examples import ExampleModel
from workings.neighbours.voting import KERNEL_WIDTH
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.moments import first_extreme, too_extreme
from workings.table.schema import Kind
from workings.table.training import TrainingData

_PAIRS_PER_TASK, _PRODUCTS_PER_TASK = 1 << 17, 1 << 25
_SAMPLE_ROWS = 128
_DEGREE = Rule("0 or 1", lambda value: whole(0).accepts(value) and value <= 1)


class Smoothed(NamedTuple):
    """For each query."""

    distances: Array
    weights: Array  # As multiples of that of one row at the nearest distance.
    fit: LocalFit
    predictions: Array


class KernelRegression(ExampleModel, Regressor):
    """Weighs each training row by exp(−d²/Kw²), and takes their mean or fits a line to them.

    Parameters
    ----------
    kernel_width : float or "auto", default="auto"
        Kw, in the units of the distance. By default, a distance within which a row has about √N of
        the N others.
    degree : 0 or 1
        0 gives the weighted mean (Nadaraya–Watson), and 1 the value of a weighted least-squares
        line (locally weighted regression). Nominal columns count only in the distance.
    metric, p, scale, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    kernel_width_, effective_metric_, n_samples_fit_

    Examples
    --------
    >>> import workings as wk
    >>> wk.KernelRegression(1).fit([[1], [2], [4]], [10, 20, 40]).predict([[2.5]]).round(4)
    array([21.0651])
    """

    _rules = SPACE_RULES | {
        "kernel_width": KERNEL_WIDTH | one_of("auto"),
        "degree": _DEGREE,
        "n_jobs": N_JOBS,
    }
    kernel_width: float | str
    degree: int

    def __init__(
        self,
        kernel_width: float | str = "auto",
        *,
        degree: int = 0,
        metric: str = "auto",
        p: float = 2,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _prepare(self) -> None:
        space, examples = self.space_, self._examples
        if self.degree and space.name == "precomputed":
            raise ValueError("A line needs columns, not precomputed distances. Use degree=0.")
        is_number = self.schema_.level_counts(Kind.NOMINAL)[space.columns] < 0
        self._inputs = np.flatnonzero(is_number & bool(self.degree))
        self._panels = Panels.of(space.metric, examples.points)
        columns = np.column_stack([examples.values[:, self._inputs], examples.targets])
        if (extreme := first_extreme(extents(frozen(columns))[0][:-1])) is not None:
            raise too_extreme(self.schema_.name(space.columns[self._inputs[extreme]]))
        self._columns = Panels.of(Metric.of(EUCLIDEAN, columns.shape[1]), columns)
        # Where the nearest row has a gap, any value of the column will serve as an anchor.
        self._anchors = np.where(np.isnan(columns), np.nan_to_num(np.fmin.reduce(columns)), columns)
        self._row_weights = examples.row_weights
        self._usual_width = self._width_from_sample()

    def _width_from_sample(self) -> float:
        """The sample is evenly spaced among the sorted rows, so their order does not matter."""
        examples, metric = self._examples, self.space_.metric
        is_given = self.space_.name == "precomputed"
        order = np.arange(len(examples)) if is_given else np.lexsort(examples.points.T)
        ends = self._row_weights[order].cumsum()
        rows = order[ends.searchsorted((np.arange(_SAMPLE_ROWS) + 0.5) / _SAMPLE_ROWS * ends[-1])]
        points = frozen(examples.points[rows])
        distances = (
            points[:, rows] if is_given else pairwise(metric, points, Panels.of(metric, points), 1)
        )
        apart = distances[(distances > 0) & (distances < np.inf)]
        return float(np.quantile(apart, max(ends[-1], 4) ** -0.5)) if len(apart) else 1.0

    @property
    def kernel_width_(self) -> float:
        return self._usual_width if self.kernel_width == "auto" else float(self.kernel_width)

    def _smoothed(self, values: Array) -> Smoothed:
        distances = pairwise(self.space_.metric, self.space_.points_of(values), self._panels, 1)
        nearest = distances.argmin(axis=1)
        least = distances[np.arange(len(values)), nearest]
        if np.isinf(least).any():
            raise ValueError(TOO_FAR)
        width = self.kernel_width_
        weights = kernel_weights(distances, least, frozen(self._row_weights), width)
        fit = fit_locally(self._columns, weights, self._anchors[nearest])
        with np.errstate(over="ignore", invalid="ignore"):
            predictions = fit.predictions(values[:, self._inputs])
        if not np.isfinite(predictions).all():
            raise ValueError(TOO_FAR)
        return Smoothed(distances, weights, fit, predictions)

    def predict_encoded(self, table: Encoded) -> Array:
        self.check_parameters()
        size, n_columns = self._panels.capacity, len(self._inputs) + 1
        most = min(
            rows_per_task(self.space_.metric, self._panels),
            _PAIRS_PER_TASK // size,
            _PRODUCTS_PER_TASK // ((size + 64 * n_columns) * n_columns**2),
        )

        def predict(rows: slice) -> Array:
            return self._smoothed(self.space_.values(table, rows)).predictions

        return np.concatenate(parallel_map(predict, spans(table.n_rows, most), self._threads))

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return kernel_working.of_fit(self)

    def _prediction_working(self, row: Encoded) -> Working:
        return kernel_working.of_prediction(self, row)
