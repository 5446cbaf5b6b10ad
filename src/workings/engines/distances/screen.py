"""Brute-force Euclidean search, as a product in single precision that only rules points out.

With q and p measured from the points' centre, the key is ‖q‖² + ‖p‖² − 2q·p. Let u = 2⁻²⁴, with d
columns. Rounding q, p and ‖p‖² to singles moves that by at most 3u·(‖q‖² + ‖p‖²), since
2|q·p| ≤ ‖q‖² + ‖p‖². Adding up the d products moves it by at most (d + 1)u·(‖q‖² + 2‖p‖²), to first
order. So it is right to within c·(‖q‖² + ‖p‖²), where c = (2.5d + 16)u leaves room for the higher
orders and for the rounding of doubles. A point is dropped only if its lowest possible key is above
the highest possible keys of k others. The rest are measured in doubles.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, subroutine, unsigned
from workings.engines.distances.candidates import SLACK, Goal
from workings.engines.distances.measuring import key_between
from workings.engines.distances.metrics import Metric
from workings.engines.distances.panels import aligned, lanes_between
from workings.engines.distances.scan import Lists, limit_of, offer, tidy
from workings.engines.instructions import fma, trailing_zeros
from workings.engines.lanes import WIDTH, at_most, filled, load, smaller, store, zeros
from workings.engines.references import by_reference
from workings.engines.threads import parallel_map, spans, stop_if_cancelled

MOST_COLUMNS = 1 << 20  # So that d·u is small.
TILE = 6  # Queries at once. Their twelve vectors of sums, and the operands, fill 16 registers.

_UNDERFLOW = 2.0**-80  # More than all the error from numbers too small for a single.
_LARGEST_NORM = 2.0**60
_CELLS_IN_CACHE, _CELLS_PER_CALL, _CELLS_PER_PACKING = 1 << 12, 1 << 29, 1 << 20
_ROWS_SAMPLED = 64


class Screen(NamedTuple):
    """Points as singles, laid out as in `Panels`, and in units that make them near 1."""

    values: Array
    norms: Array  # (1 − c)·‖p‖²
    rows: Array  # The row at each position.
    centre: Array
    factors: Array
    key_unit: float  # A key in these units is the true key times this.
    error: float  # c

    @classmethod
    def of(cls, metric: Metric, points: Array, rows: Array, n_jobs: int | None) -> "Screen | None":
        """None if some point is too far from the others for a single to hold."""
        sample = points[rows[:: max(1, len(rows) // _ROWS_SAMPLED)]]
        centre = np.median(sample, axis=0)
        size = float((np.abs(sample - centre) * metric.factors).max()) or 1.0
        unit, error = 2.0 ** -math.frexp(size)[1], (2.5 * points.shape[1] + 16) * 2.0**-24
        if not 1e-150 < unit < 1e150:
            return None
        values = aligned((-(-len(rows) // WIDTH), points.shape[1], WIDTH), np.float32)
        norms = aligned((len(values), WIDTH), np.float32)
        screen = cls(values, norms, rows, centre, metric.factors * unit, unit * unit, error)

        def pack(panels: slice) -> bool:
            exact = np.empty((panels.stop - panels.start) * WIDTH)
            own = rows[panels.start * WIDTH : panels.stop * WIDTH]
            _pack(screen, points, own, 1.0, values[panels], exact)
            norms[panels] = np.fmin(exact, _LARGEST_NORM).reshape(-1, WIDTH) * (1 - error)
            return bool(exact.max() < _LARGEST_NORM)

        tasks = spans(len(values), _CELLS_PER_PACKING // values[0].size)
        return screen if all(parallel_map(pack, tasks, n_jobs)) else None


class _Tiles(NamedTuple):
    """Queries, six to a tile."""

    values: Array  # −2q
    norms: Array
    thresholds: Array  # A point is ruled out if its score, (1 − c)·‖p‖² − 2q·p, is above this.
    scores: Array


@kernel
def _pack(
    screen: Screen, points: Array, picks: Array, times: float, out: Array, norms: Array
) -> None:
    """The last pick is repeated to fill `out`."""
    for group in range(len(out)):
        for lane in range(out.shape[2]):
            position = group * out.shape[2] + lane
            point, norm = points[picks[min(position, len(picks) - 1)]], 0.0
            for column in range(unsigned(len(point))):
                value = (point[column] - screen.centre[column]) * screen.factors[column]
                out[unsigned(group), column, unsigned(lane)] = value * times
                norm = fma(value, value, norm)
            norms[position] = norm


def screened_scan(
    metric: Metric,
    screen: Screen,
    points: Array,
    goal: Goal,
    queries: Array,
    picks: Array,
    room: int,
) -> Lists:
    """A query that has a gap, or is too far away to screen, is marked as having overflowed."""
    n_lanes = -(-len(picks) // TILE) * TILE
    values = np.empty((n_lanes // TILE, queries.shape[1], TILE), np.float32)
    thresholds, scores = np.full(n_lanes, -np.inf, np.float32), np.empty(TILE * WIDTH, np.float32)
    tiles = _Tiles(values, np.empty(n_lanes), thresholds, scores)
    _pack(screen, queries, picks, -2.0, values, tiles.norms)
    lists = Lists.empty(len(picks), goal.n_tracked, goal.first_limit * screen.key_unit, room)
    if not tiles.norms.max() < _LARGEST_NORM:
        is_unfit = ~(tiles.norms < _LARGEST_NORM)
        values.transpose(0, 2, 1)[is_unfit.reshape(-1, TILE)] = 0
        lists.best[is_unfit[: len(picks)], 0] = -1
    per_call = max(1, _CELLS_PER_CALL // (values.size * WIDTH))
    for first in range(0, len(screen.values), per_call):
        stop_if_cancelled()
        _screen_panels(screen, tiles, lists, first, min(first + per_call, len(screen.values)))
    _confirm(metric, points, screen.rows, queries, picks, lists)
    return lists


@inline
def _set_threshold(screen: Screen, tiles: _Tiles, lists: Lists, query: int) -> None:
    """Rounding it to a single cannot take it below a score that it was not below."""
    limit = limit_of(lists, query)
    threshold = limit * SLACK - (1 - screen.error) * tiles.norms[query] + _UNDERFLOW
    tiles.thresholds[query] = threshold if limit >= 0 else -math.inf


@subroutine
def _offer_tile(screen: Screen, tiles: _Tiles, lists: Lists, tile: int, panel: int) -> None:
    scores, c = tiles.scores, screen.error
    for member in range(TILE):
        query = tile * TILE + member
        near = at_most(load(scores, member * WIDTH, zeros(scores)), tiles.thresholds[query])
        if not near:
            continue
        near &= lanes_between(panel, 0, len(screen.rows))
        while near:
            lane, own = trailing_zeros(near), tiles.norms[query]
            low = scores[member * WIDTH + lane] + (1 - c) * own - _UNDERFLOW
            margin = 2 * (c * (own + screen.norms[panel, lane] / (1 - c)) + _UNDERFLOW)
            offer(lists, query, panel * WIDTH + lane, low, low + margin)
            near &= near - 1
        _set_threshold(screen, tiles, lists, query)


@inline
def _add_product(total: Any, values: Array, at: int, lanes: Any) -> Any:
    return fma(filled(lanes, load(values, at, np.float32(0))), lanes, total)


@inline
def _excess(scores: Any, thresholds: Array, query: int) -> Any:
    return scores - load(thresholds, query, np.float32(0))


@subroutine
def _next_near_panel(screen: Screen, tiles: _Tiles, tile: int, first: int, stop: int) -> int:
    """The first with a point that some query of the tile cannot rule out, whose scores are kept."""
    points, norms, queries, limits = screen.values, screen.norms, tiles.values, tiles.thresholds
    n_columns, query = points.shape[1], tile * TILE
    for panel in range(first, stop):
        a = b = c = d = e = f = load(norms, panel * WIDTH, zeros(norms))
        for column in range(n_columns):
            lanes = load(points, (panel * n_columns + column) * WIDTH, a)
            at = (tile * n_columns + column) * TILE
            a = _add_product(a, queries, at, lanes)
            b = _add_product(b, queries, at + 1, lanes)
            c = _add_product(c, queries, at + 2, lanes)
            d = _add_product(d, queries, at + 3, lanes)
            e = _add_product(e, queries, at + 4, lanes)
            f = _add_product(f, queries, at + 5, lanes)
        excess = smaller(_excess(a, limits, query), _excess(b, limits, query + 1))
        excess = smaller(
            excess, smaller(_excess(c, limits, query + 2), _excess(d, limits, query + 3))
        )
        excess = smaller(
            excess, smaller(_excess(e, limits, query + 4), _excess(f, limits, query + 5))
        )
        if at_most(excess, 0.0):
            for member, scores in enumerate((a, b, c, d, e, f)):
                store(tiles.scores, member * WIDTH, scores)
            return panel
    return stop


@kernel
def _screen_panels(points: Screen, queries: _Tiles, parts: Lists, first: int, stop: int) -> None:
    screen, tiles, lists = by_reference(points), by_reference(queries), by_reference(parts)
    for query in range(len(parts.best)):
        _set_threshold(screen, tiles, lists, query)
    length = max(4, _CELLS_IN_CACHE // (points.values.shape[1] * WIDTH))
    for start in range(first, stop, length):
        end = min(start + length, stop)
        for tile in range(len(queries.values)):
            panel = _next_near_panel(screen, tiles, tile, start, end)
            while panel < end:
                _offer_tile(screen, tiles, lists, tile, panel)
                panel = _next_near_panel(screen, tiles, tile, panel + 1, end)


@kernel
def _confirm(
    metric: Metric, points: Array, rows: Array, queries: Array, picks: Array, parts: Lists
) -> None:
    """Give the candidates that remain their exact keys."""
    rule, lists, found = by_reference(metric), by_reference(parts), parts.found
    for query in range(len(picks)):
        tidy(lists, query)
        for at in range(found.firsts[query], found.stops[query]):
            found.keys[at] = key_between(rule, queries[picks[query]], points, rows[found.rows[at]])
