"""The kernel matrix of one problem. It is never held whole: parts are computed as needed.

Where a value costs more to compute than to fetch, the rows used most lately are kept in a cache.
Cached or not, the same numbers are added in the same order, so the cache cannot change an answer.
"""

import numpy as np

from workings.engines.compiling import Array, kernel, unsigned
from workings.engines.svm.panels import WIDTH, add_multiple, load_strip, store_strip
from workings.engines.svm.points import Points
from workings.engines.svm.similarity import LINEAR
from workings.engines.svm.sums import Terms, keep_values, padded, weighted_sums
from workings.engines.threads import spans

_LEAST_WORK_TO_CACHE = 88
_ROWS_AT_ONCE = 8
_LEAST_SLOTS = 32  # Fewer rows at a time would not repay the filling of each panel.


@kernel
def _add_rows(cache: Array, slots: Array, weights: Array, out: Array) -> None:
    """A few rows at a time, so that they stream from memory together."""
    width = cache.shape[1]
    for first in range(0, len(slots), _ROWS_AT_ONCE):
        for at in range(0, width, WIDTH):
            total = load_strip(out, at)
            for source in range(first, min(first + _ROWS_AT_ONCE, len(slots))):
                strip = load_strip(cache, slots[unsigned(source)] * width + at)
                total = add_multiple(total, weights[unsigned(source)], strip)
            store_strip(out, at, total)


class _Cache:
    """Slots for whole rows of the matrix. The one unused for longest is reused first."""

    def __init__(self, n_slots: int, n_rows: int) -> None:
        self.values = np.empty((n_slots, padded(n_rows)))
        self._slot_of = np.full(n_rows + 1, -1)  # The extra row owns the slots never yet used.
        self._row_in = np.full(n_slots, n_rows)
        self._last_used = np.zeros(n_slots, np.int64)
        self._clock = 0

    def claim(self, rows: Array) -> tuple[Array, Array]:
        """A slot for each row, and whether it has yet to be filled."""
        self._clock += 1
        slots = self._slot_of[rows]
        is_new = slots < 0
        self._last_used[slots[~is_new]] = self._clock
        if count := np.count_nonzero(is_new):
            slots[is_new] = stale = self._last_used.argsort(kind="stable")[:count]
            self._slot_of[self._row_in[stale]] = -1
            self._slot_of[rows] = slots
            self._row_in[slots], self._last_used[slots] = rows, self._clock
        return slots, is_new


class Gram:
    """K between some points. Its methods number them from 0."""

    def __init__(self, points: Points, cache_bytes: int, n_jobs: int | None) -> None:
        self._points, self._cache_bytes, self._n_jobs = points, cache_bytes, n_jobs
        self._cache: _Cache | None = None
        self._is_flat = points.function.kind == LINEAR and not len(points.rows.starts)
        self.is_costly = points.work >= _LEAST_WORK_TO_CACHE and not self._is_flat

    def among(self, rows: Array) -> "Gram":
        """The matrix of some of the rows, which takes over the cache's memory."""
        self._cache = None
        return Gram(self._points.take(rows), self._cache_bytes, self._n_jobs)

    def triangle(self, rows: Array) -> Array:
        """K between these rows, on and above the diagonal."""
        points, out = self._points.take(rows), np.empty((len(rows), padded(len(rows))))
        keep_values(points, points, out, np.arange(len(rows)), self._n_jobs, is_triangle=True)
        return out

    def product(self, rows: Array, weights: Array, others: Array | None = None) -> Array:
        """Σₛ weightₛ·K(rowₛ, z) for each z of the others, or by default of all the rows."""
        sources = self._points.take(rows)
        targets = self._points if others is None else self._points.take(others)
        if self._is_flat:  # Σ weightₛ·(xₛ·z) = (Σ weightₛ·xₛ)·z
            matrix = sources.rows.values.reshape(-1, sources.rows.n_columns)
            total = np.einsum("s,sc->c", weights, matrix[sources.picks])
            sources, weights = Points.of(sources.function, total[None]), np.ones(1)
        return weighted_sums(sources, Terms.single(weights), 1, targets, self._n_jobs)[0]

    def cached_product(self, rows: Array, weights: Array) -> Array:
        """As `product`, for rows that are likely to be asked for again."""
        points, n_rows = self._points, len(self._points.picks)
        n_slots = min(self._cache_bytes // (8 * padded(n_rows)), n_rows)
        if not self.is_costly or n_slots < _LEAST_SLOTS:
            return self.product(rows, weights)
        cache = self._cache = self._cache or _Cache(n_slots, n_rows)
        out = np.zeros(padded(n_rows))
        for batch in spans(len(rows), n_slots):
            slots, is_new = cache.claim(rows[batch])
            if len(new := rows[batch][is_new]):
                keep_values(points.take(new), points, cache.values, slots[is_new], self._n_jobs)
            _add_rows(cache.values, slots, weights[batch], out)
        return out[:n_rows]
