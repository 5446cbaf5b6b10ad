"""A series cut into windows, and each window's distance to the most similar other ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workings.engines.compiling import Array
from workings.engines.distances.metrics import EUCLIDEAN, Metric
from workings.engines.distances.search import Index, Nearest
from workings.engines.threads import spans

_MOST_SEGMENTS = 48
_MOST_COMPARED = 1 << 14  # Windows. With more, the time would grow with the square of the length.
_CELLS_PER_BLOCK = 1 << 20


@dataclass(frozen=True)
class Windows:
    """A long window is the means of its `n_segments` parts, and one starts at each part."""

    series: Array  # Of shape (rows, features).
    length: int

    @property
    def n_segments(self) -> int:
        return min(self.length, _MOST_SEGMENTS)

    @cached_property
    def starts(self) -> Array:
        last, step = len(self.series) - self.length, self.length // self.n_segments
        return np.append(np.arange(0, last, step), last)

    @cached_property
    def _running_totals(self) -> Array:
        return np.vstack([0 * self.series[0], (self.series - self.series[0]).cumsum(axis=0)])

    def points(self, starts: Array) -> Array:
        if self.length == self.n_segments:
            parts = sliding_window_view(self.series, self.length, axis=0)[starts]
        else:
            edges = np.arange(self.n_segments + 1) * self.length // self.n_segments
            totals = np.diff(self._running_totals[starts[:, None] + edges], axis=1)
            parts = (totals / np.diff(edges)[:, None] + self.series[0]).transpose(0, 2, 1)
        return parts.reshape(len(starts), -1)

    @cached_property
    def compared(self) -> Array:
        """The starts of the windows that others are compared with."""
        count = min(len(self.starts), _MOST_COMPARED)
        return self.starts[np.linspace(0, len(self.starts) - 1, count).round().astype(np.intp)]

    @cached_property
    def _index(self) -> Index:
        # Dividing by the segments makes the distance a root mean square, in the series' units.
        width = self.n_segments * self.series.shape[1]
        metric = Metric.of(EUCLIDEAN, width, factors=np.full(width, self.n_segments**-0.5))
        return Index(metric, self.points(self.compared))

    def matches(self, other: "Windows", starts: Array, k: int, n_jobs: int | None) -> Nearest:
        """For each of those windows of `other`, the k nearest here that overlap no nearer one.

        Their `rows` are where they start. If `other` is this series, nor do they overlap the
        window itself. Where there are not k such windows, the last is repeated.
        """
        is_own, compared = other is self, self.compared
        n_overlapping = int(
            (compared.searchsorted(compared + 2 * self.length - 1) - np.arange(len(compared))).max()
        )
        wanted = min(n_overlapping * (k - 1 + is_own) + 1, len(compared))
        found = Nearest(np.empty((len(starts), k)), np.empty((len(starts), k), np.intp))
        for span in spans(
            len(starts), _CELLS_PER_BLOCK // max(wanted, self._index.points.shape[1])
        ):
            distances, places = self._index.nearest(other.points(starts[span]), wanted, n_jobs)
            candidates, every = compared[places], np.arange(len(places))
            is_free = (np.abs(candidates - starts[span, None]) >= self.length) | (not is_own)
            pick = np.zeros(len(places), np.intp)
            for rank in range(k):
                pick = np.where(is_free.any(axis=1), is_free.argmax(axis=1), pick)
                found.distances[span, rank] = distances[every, pick]
                found.rows[span, rank] = candidates[every, pick]
                is_free &= np.abs(candidates - found.rows[span, rank, None]) >= self.length
        return found

    def by_row(self, scores: Array) -> Array:
        """For each row, the highest score of the windows that hold it."""
        from scipy.ndimage import maximum_filter1d

        at_start = np.zeros(len(self.series))
        at_start[self.starts] = scores
        return maximum_filter1d(
            at_start, self.length, mode="constant", origin=(self.length - 1) // 2
        )

    def highest(self, scores: Array, most: int) -> list[int]:
        """The positions of the top windows, without any that overlaps a higher one."""
        is_free = np.ones(len(scores), bool)
        chosen: list[int] = []
        for window in np.argsort(-scores, kind="stable").tolist():
            if len(chosen) == most:
                break
            if is_free[window]:
                chosen.append(window)
                near = self.starts[window] + np.array([1 - self.length, self.length])
                is_free[slice(*self.starts.searchsorted(near))] = False
        return chosen
