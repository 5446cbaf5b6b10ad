"""Stretches of a series that are odd as a whole, even if no single value is."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from workings.anomalies import collective_working
from workings.anomalies.cutoffs import Cutoff
from workings.anomalies.detector import DETECTOR_RULES, Detector
from workings.anomalies.windows import Windows
from workings.base.estimator import State
from workings.base.features import SCALE, FeatureModel
from workings.base.parameters import N_JOBS, whole
from workings.base.saving import saved_array
from workings.clustering.coordinates import measurable_points, restore_design
from workings.engines.compiling import Array
from workings.engines.distances.search import Nearest
from workings.notices import counted
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData


class CollectiveOutliers(Detector, FeatureModel):
    """An odd window of consecutive rows is unlike every window of the training series.

    The rows must be in order and evenly spaced. A window's score is the root mean square
    difference from its k-th most similar window, among those that overlap neither each other nor,
    in the training series, itself. A row's score is the highest of the windows that hold it. A
    missing number is interpolated.

    Parameters
    ----------
    window : int
        The rows in a window, such as those of one day.
    n_neighbors : int
        k. With 1, an odd stretch that happens twice looks normal.
    contamination : "auto", "tail" or float
        Sets the cut-off. "auto" is Q3 + 1.5·IQR of the training scores. "tail" is a score that
        clean data seldom reaches. A float is the share of training rows to call outliers.
    scale : bool or "auto"
        Whether to standardise the columns. "auto" does so unless every column is continuous.
    n_jobs : int, optional

    Attributes
    ----------
    window_scores_ : array
        Those of the training series.
    offset_ : float

    Examples
    --------
    >>> import workings as wk
    >>> series = [[value] for value in [0, 5] * 20 + [5, 5, 5, 5] + [0, 5] * 20]
    >>> wk.CollectiveOutliers(window=4).fit(series).odd_windows(n=1).row(0)[:2]
    (39, 43)
    """

    _title = "Collective outliers"
    _most_levels = 16
    _rules = DETECTOR_RULES | {
        "window": whole(2),
        "n_neighbors": whole(1),
        "scale": SCALE,
        "n_jobs": N_JOBS,
    }
    window: int
    n_neighbors: int

    def __init__(
        self,
        window: int = 10,
        *,
        n_neighbors: int = 2,
        contamination: float | str = "auto",
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any = None) -> "CollectiveOutliers":  # type: ignore[override]
        """Learn from a series. `y` is there for pipelines, and is not used."""
        return super().fit(X, y)

    def _learn(self, data: TrainingData) -> None:
        if data.weights is not None:
            raise ValueError("The rows of a series take no sample_weight.")
        if data.n_rows < 3 * self.window:
            raise ValueError(
                f"A window of {self.window:,} rows needs a series of at least {3 * self.window:,}, "
                f"but this has {counted(data.n_rows, 'row')} (n_samples={data.n_rows})."
            )
        design = self._learn_design(data)
        self.design_ = replace(
            design, indicators=tuple(g for g in design.indicators if g.is_nominal)
        )
        self.windows_ = Windows(self._series(data.table), int(self.window))
        self.window_scores_ = self.matches(self.windows_, self.windows_.starts).distances[:, -1]
        self.offset_ = -self.window_cutoff.cutoff

    @property
    def window_cutoff(self) -> Cutoff:
        """Unless it is a share of the rows, it comes from the spread of the windows' scores."""
        scores = self.window_scores_
        scores = scores if isinstance(self.contamination, str) else self.windows_.by_row(scores)
        return self._cutoff(lambda: scores, lambda: np.ones(len(scores)))

    def _series(self, table: Encoded) -> Array:
        series = measurable_points(self.design_, table).copy()
        if not series.shape[1]:
            return np.zeros((table.n_rows, 1))
        for at, column in enumerate(() if table.is_complete else self.design_.numbers):
            if 0 < (gaps := np.isnan(table.column(column))).sum() < table.n_rows:
                known = np.flatnonzero(~gaps)
                series[gaps, at] = np.interp(np.flatnonzero(gaps), known, series[known, at])
        return series

    def matches(self, windows: Windows, starts: Array) -> Nearest:
        return self.windows_.matches(
            windows, starts, self.fitted_params_["n_neighbors"], self._threads
        )

    def scored_windows(self, table: Encoded) -> tuple[Windows, Array]:
        if table.n_rows < self.windows_.length:
            raise ValueError(
                f"A window has {self.windows_.length:,} rows, but X has only {table.n_rows:,}."
            )
        if np.array_equal(series := self._series(table), self.windows_.series):
            return self.windows_, self.window_scores_
        windows = Windows(series, self.windows_.length)
        return windows, self.matches(windows, windows.starts).distances[:, -1]

    def oddness_encoded(self, table: Encoded) -> Array:
        windows, scores = self.scored_windows(table)
        return windows.by_row(scores)

    def odd_windows(self, X: Any = None, n: int = 10) -> pl.DataFrame:
        """The n oddest windows that do not overlap, of a new series or else of the training one.

        A window is the rows from `start`, counted from 0, up to but not including `stop`.
        """
        self.require_fitted()
        whole(1).check("n", n)
        windows, scores = self.windows_, self.window_scores_
        if X is not None:
            windows, scores = self.scored_windows(self._encode(X))
        chosen = windows.highest(scores, n)
        starts, scores = windows.starts[chosen], scores[chosen]
        columns = {"start": starts, "stop": starts + windows.length, "score": scores}
        return pl.DataFrame(columns | {"is_outlier": scores > -self.offset_})

    def show_prediction(self, row: Any) -> Working:
        """The calculation for one window: a table of that many rows."""
        table = self._encode(row)
        if table.n_rows != self.windows_.length:
            raise ValueError(
                f"show_prediction takes one window of {self.windows_.length:,} rows, but was given "
                f"{table.n_rows:,}."
            )
        return self._prediction_working(table)

    def saved_state(self) -> State:
        own = {"series": self.windows_.series, "scores": self.window_scores_}
        return own | self._design_state() | self._cutoff_state()

    def restore_state(self, state: State) -> None:
        width = max(restore_design(self, state).n_features, 1)
        shape = max(state["series"].size // width, 3 * self.window), width
        self.windows_ = Windows(saved_array(state, "series", shape), int(self.window))
        self.window_scores_ = saved_array(state, "scores", self.windows_.starts.shape, 0)
        self._restore_cutoff(state)

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        steps = collective_working.fit_steps(self)
        return self._titled_fit(data, collective_working.conventions(self), steps)

    def _prediction_working(self, row: Encoded) -> Working:
        windows, (score,) = self.scored_windows(row)
        steps = [collective_working.window_step(self, windows, 0, "this window")]
        return self._prediction_steps(collective_working.conventions(self), steps, score, "window")
