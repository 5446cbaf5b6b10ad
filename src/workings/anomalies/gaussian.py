"""Statistical detectors: z-scores, Tukey's fences, and a robust Mahalanobis distance."""

import math
from typing import Any

import numpy as np
from scipy.special import chdtri

from workings.anomalies import gaussian_working
from workings.anomalies.detector import DETECTOR_RULES, Detector
from workings.anomalies.mahalanobis import Normal, blocks_of, fit_robustly
from workings.anomalies.norms import (
    QUARTILE,
    SMALLEST_SPREAD,
    LevelNorm,
    robust_moments,
    standardised,
)
from workings.anomalies.quantiles import copies_of, quantiles
from workings.base.estimator import State
from workings.base.parameters import NOT_NEGATIVE, one_of
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.steps.working import Working
from workings.table.encoded import EVERY_ROW, Encoded
from workings.table.moments import column_moments, first_extreme, too_extreme
from workings.table.schema import Kind
from workings.table.training import TrainingData

_SIGNIFICANCE = 0.05
_LEAST_VARIANCE = 0.25  # As a share of what the column's quartiles suggest.
_ONE_GROUP = np.zeros(1, np.intp)


class GaussianOutliers(Detector):
    """An outlier is far from the middle of the columns, for their spread.

    A level of a nominal column counts as the z-score that is as rare as it is.

    Parameters
    ----------
    method : {"mahalanobis", "zscore", "iqr"}
        "mahalanobis" is the distance from a normal distribution that is fitted to the bulk of the
        rows, so it also finds odd combinations. "zscore" is a row's largest |x − mean|/σ. "iqr" is
        the most interquartile ranges by which a value is outside the quartiles.
    threshold : "auto" or float
        The score above which a row is an outlier. "auto" is 3 for "zscore", 1.5 for "iqr", and for
        "mahalanobis" the root of the 95% point of χ².
    contamination : "auto", "tail" or float
        Sets the cut-off. "auto" is `threshold`. "tail" is a score that
        clean data seldom reaches. A float is the share of training rows to call outliers.

    Attributes
    ----------
    location_, scale_ : arrays of shape (n_numbers,)
        For the columns of numbers: the mean and σ, or the quartiles' midpoint and range.
    covariance_ : array of shape (n_numbers, n_numbers)
        For "mahalanobis".
    offset_ : float

    Examples
    --------
    >>> import workings as wk
    >>> wk.GaussianOutliers(method="iqr").fit_predict([[1], [2], [3], [4], [40]])
    array([ 1,  1,  1,  1, -1])
    """

    _title = "Gaussian outliers"
    _rules = DETECTOR_RULES | {
        "method": one_of("mahalanobis", "zscore", "iqr"),
        "threshold": one_of("auto") | NOT_NEGATIVE,
    }
    method: str
    threshold: Any

    def __init__(
        self,
        method: str = "mahalanobis",
        *,
        threshold: float | str = "auto",
        contamination: float | str = "auto",
    ) -> None:
        self._keep_parameters(locals())

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.threshold != "auto" and self.contamination != "auto":
            raise ValueError("threshold and contamination both set the cut-off. Give only one.")

    @property
    def fitted_method(self) -> str:
        return self.fitted_params_["method"]

    def _sort_columns(self) -> list[int]:
        """Sets `numbers_`, and gives the nominal columns. Those that were empty are left out."""
        kinds = [self.schema_[column].kind for column in range(self.n_features_in_)]
        self.numbers_ = np.flatnonzero([kind not in (Kind.NOMINAL, Kind.EMPTY) for kind in kinds])
        return [column for column, kind in enumerate(kinds) if kind == Kind.NOMINAL]

    def _learn(self, data: TrainingData) -> Array | None:
        table, copies, everyone = data.table, copies_of(data), np.zeros(data.n_rows, np.intp)
        self.level_norms_ = {
            column: LevelNorm.learn(table.column(column), copies, everyone, 1)
            for column in self._sort_columns()
        }
        centres, spreads, floors = self._measure(table, copies)
        if (extreme := first_extreme(spreads)) is not None:
            raise too_extreme(self.schema_.name(self.numbers_[extreme]))
        self.location_, self.scale_ = centres, np.where(spreads > 0, spreads, 1)
        self.normal_: Normal | None = None
        kept = None
        if self.method == "mahalanobis":
            normal, kept = fit_robustly(self.z_scores(table), copies, floors)
            deviations = np.sqrt(normal.covariance.diagonal())
            self.location_ = centres + normal.mean * self.scale_
            self.scale_ = self.scale_ * deviations
            self.normal_ = Normal(0 * centres, normal.covariance / np.outer(deviations, deviations))
        self._set_cutoff(data)
        return kept

    def _measure(self, table: Encoded, copies: Array) -> Array:
        """For each column of numbers: its centre, its spread, and its least robust variance."""
        found, everyone = np.ones((3, len(self.numbers_))), np.zeros(table.n_rows, np.intp)
        if self.method == "zscore":
            counts, found[0], squares = (
                m[0] for m in column_moments(table, self.numbers_, copies, 1)
            )
            found[1] = np.sqrt(squares / np.where(counts > 0, counts, 1))
            return found
        for place, column in enumerate(self.numbers_.tolist()):
            values = table.column(column).astype(float)
            (size,), (median,), (spread,) = robust_moments(values, copies, everyone, 1, [0.25])
            with np.errstate(over="ignore", invalid="ignore"):
                low, high = quantiles(values, copies, [0.25, 0.75])
            if not size:
                median = spread = low = high = 0
            elif self.method == "iqr":
                median, spread = low / 2 + high / 2, spread * 2 * QUARTILE
            # Where most values are the same, the bulk alone would make any other infinitely odd.
            found[:, place] = median, spread, _LEAST_VARIANCE if high > low else 1
        return found

    @property
    def covariance_(self) -> Array:
        if self.normal_ is None:
            raise AttributeError("covariance_ is only for method='mahalanobis'.")
        return self.normal_.covariance * np.outer(self.scale_, self.scale_)

    @property
    def columns(self) -> list[int]:
        """Those that count, in the order of `terms`."""
        return [*self.numbers_.tolist(), *self.level_norms_]

    def _usual_cutoff(self) -> float:
        if self.threshold != "auto":
            return float(self.threshold)
        if self.method == "mahalanobis":
            return math.sqrt(chdtri(max(len(self.columns), 1), _SIGNIFICANCE))
        return 3.0 if self.method == "zscore" else 1.5

    def z_scores(self, table: Encoded, rows: slice = EVERY_ROW) -> Array:
        """(x − location)/scale, for the columns of numbers."""
        return standardised(table.block(rows, self.numbers_), self.location_, self.scale_)

    def terms(self, table: Encoded, rows: slice = EVERY_ROW) -> Array:
        """Each column's score or, for "mahalanobis", its part of the squared distance."""
        z = self.z_scores(table, rows)
        levels = np.empty((len(z), len(self.level_norms_)))
        for place, (column, norm) in enumerate(self.level_norms_.items()):
            levels[:, place] = norm.z(table.column(column)[rows], _ONE_GROUP)
        if self.normal_ is not None:
            return np.hstack([self.normal_.terms(z), np.nan_to_num(levels**2, nan=1)])
        if self.fitted_method == "zscore":
            return np.hstack([np.abs(z), levels])
        return np.maximum(np.hstack([np.abs(z), levels / (2 * QUARTILE)]) - 0.5, 0)

    def oddness_encoded(self, table: Encoded) -> Array:
        blocks = (self.terms(table, rows) for rows in blocks_of(table.n_rows, self.n_features_in_))
        if self.normal_ is None:
            return np.concatenate([np.fmax.reduce(terms, axis=1, initial=0) for terms in blocks])
        return np.sqrt(np.concatenate([np.maximum(terms.sum(axis=1), 0) for terms in blocks]))

    def saved_state(self) -> State:
        state = {"location": self.location_, "scale": self.scale_} | self._cutoff_state()
        for column, norm in self.level_norms_.items():
            state |= norm.state(f"column{column}")
        return state | ({} if self.normal_ is None else {"correlations": self.normal_.covariance})

    def restore_state(self, state: State) -> None:
        self.level_norms_ = {
            c: LevelNorm.restore(state, f"column{c}", 1) for c in self._sort_columns()
        }
        width = len(self.numbers_)
        self.location_ = saved_array(state, "location", (width,))
        self.scale_ = saved_array(state, "scale", (width,), SMALLEST_SPREAD)
        self.normal_ = None
        if self.method == "mahalanobis":
            matrix = saved_array(state, "correlations", (width, width), -1)
            is_valid = (matrix == matrix.T).all() and np.allclose(matrix.diagonal(), 1)
            if not is_valid or not (np.linalg.eigvalsh(matrix) > 1e-9).all():
                raise ValueError("its correlations are not valid")
            self.normal_ = Normal(np.zeros(width), matrix)
        self._restore_cutoff(state)

    def _fit_working(self, data: TrainingData, record: Array | None) -> Working:
        steps, oddness = gaussian_working.fit_steps(self, record), self.oddness_encoded(data.table)
        return self._fit_steps(data, gaussian_working.conventions(self), steps, oddness)

    def _prediction_working(self, row: Encoded) -> Working:
        oddness = self.oddness_encoded(row)[0]
        steps = gaussian_working.row_steps(self, row, oddness)
        return self._prediction_steps(gaussian_working.conventions(self), steps, oddness)
