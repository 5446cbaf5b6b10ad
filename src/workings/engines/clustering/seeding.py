"""Greedy k-means++ (Arthur and Vassilvitskii).

Each new centre is the best of a few candidate rows, drawn with probability proportional to their
squared distance from the nearest centre so far. One pass over the rows tries all the candidates.
"""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.clustering.centres import squared_distance
from workings.engines.clustering.lloyd import Cloud
from workings.engines.compiling import Array, inline, kernel, subroutine, unsigned
from workings.engines.instructions import element, fma
from workings.engines.references import by_reference
from workings.engines.simd import LANES, lanes_below, load, splat, store, where_greater
from workings.engines.threads import parallel_map, spans

_MOST_CANDIDATES = 2 * LANES
_BLOCK = 512
_CELLS_PER_TASK = 1 << 19


class _Seeding(NamedTuple):
    rows: Array
    weights: Array
    chosen: Array  # The rows that are centres.
    candidates: Array  # Rows.
    columns: Array  # The candidates' features, of shape (features, candidates).
    reach: Array  # By centre: the square within which no candidate can take a row from it.
    squares: Array  # By row, to its nearest centre,
    labels: Array  # which is this one.
    marks: Array  # By row, a bit for each candidate that is nearer still.
    totals: Array  # By block of rows and candidate, the sum of squares if it were chosen.


@inline
def _accept(state: _Seeding, row: int, winner: int, newest: int) -> None:
    """Bring a row up to date with the candidate that became the newest centre."""
    at = unsigned(row)
    if (state.marks[at] >> winner) & 1:
        state.squares[at] = squared_distance(state.rows, row, state.rows, state.chosen[newest])
        state.labels[at] = newest
    state.marks[at] = 0


@subroutine
def _draw(state: _Seeding, share: float, winner: int, newest: int) -> int:
    """The row at which the running sum of weighted squares reaches a share of the whole."""
    totals, block, whole = state.totals, 0, 0.0
    for each in range(len(totals)):
        whole += totals[each, winner]
    left = share * whole
    while block < len(totals) - 1 and left > totals[block, winner]:
        left, block = left - totals[block, winner], block + 1
    last = min((block + 1) * _BLOCK, len(state.rows)) - 1
    for row in range(block * _BLOCK, last):
        _accept(state, row, winner, newest)
        left -= state.squares[row] * (state.weights[row] if len(state.weights) else 1.0)
        if left <= 0:
            return row
    return last


@kernel
def _draw_candidates(state: _Seeding, shares: Array, winner: int, newest: int) -> None:
    state = by_reference(state)
    rows = state.rows
    for centre in range(newest + 1):
        state.reach[centre] = np.inf
    for place in range(len(shares)):
        row = state.candidates[place] = _draw(state, shares[place], winner, newest)
        for column in range(rows.shape[1]):
            state.columns[column, place] = rows[row, column]
        for centre in range(newest + 1):
            halfway = squared_distance(rows, row, rows, state.chosen[centre]) / 4
            state.reach[centre] = min(state.reach[centre], halfway)


@kernel
def _try_candidates(state: _Seeding, first: int, stop: int, winner: int, newest: int) -> None:
    rows, weights, columns, width = state.rows, state.weights, state.columns, state.rows.shape[1]
    for block in range(first, stop):
        low_total = high_total = splat(0.0)
        for row in range(block * _BLOCK, min((block + 1) * _BLOCK, len(rows))):
            _accept(state, row, winner, newest)
            at = unsigned(row)
            low = high = now = splat(state.squares[at])
            if state.squares[at] > state.reach[unsigned(state.labels[at])]:
                low = high = splat(0.0)
                for column in range(width):
                    value = splat(element(rows, row * width + column))
                    gap = value - load(columns, column * _MOST_CANDIDATES)
                    low = fma(gap, gap, low)
                    gap = value - load(columns, column * _MOST_CANDIDATES + LANES)
                    high = fma(gap, gap, high)
                state.marks[at] = lanes_below(low, now) | lanes_below(high, now) << LANES
            weight = splat(weights[at] if len(weights) else 1.0)
            low_total = fma(weight, where_greater(now, low, low, now), low_total)
            high_total = fma(weight, where_greater(now, high, high, now), high_total)
        store(state.totals, block * _MOST_CANDIDATES, low_total)
        store(state.totals, block * _MOST_CANDIDATES + LANES, high_total)


def n_candidates(k: int) -> int:
    return min(2 + int(math.log(k)), _MOST_CANDIDATES)


def spread_rows(cloud: Cloud, k: int, random: np.random.RandomState, n_jobs: int | None) -> Array:
    """The positions of k rows to start from. It uses `random` just as scikit-learn does."""
    (n_rows, width), weights, share = cloud.rows.shape, cloud.weights, random.random_sample()
    first = int(share * n_rows)
    if len(weights):
        first = min(int(weights.cumsum().searchsorted(share * weights.sum(), "right")), n_rows - 1)
    n_blocks, n_tried = -(-n_rows // _BLOCK), n_candidates(k)
    state = _Seeding(
        cloud.rows,
        weights,
        chosen=np.full(k, first),
        candidates=np.empty(n_tried, np.int64),
        columns=cloud.rows[first].repeat(_MOST_CANDIDATES),
        reach=np.zeros(k),
        squares=np.full(n_rows, np.inf),
        labels=np.zeros(n_rows, np.int32),
        marks=np.zeros(n_rows, np.uint8),
        totals=np.empty((n_blocks, _MOST_CANDIDATES)),
    )
    state = state._replace(columns=state.columns.reshape(width, _MOST_CANDIDATES))
    tasks = spans(n_blocks, _CELLS_PER_TASK // (_BLOCK * (width + 8)))

    def try_candidates(winner: int, newest: int) -> None:
        parallel_map(
            lambda t: _try_candidates(state, t.start, t.stop, winner, newest), tasks, n_jobs
        )

    try_candidates(winner := 0, 0)
    for newest in range(k - 1):
        _draw_candidates(state, random.random_sample(n_tried), winner, newest)
        try_candidates(winner, newest)
        winner = int(state.totals.sum(axis=0)[:n_tried].argmin())
        state.chosen[newest + 1] = state.candidates[winner]
    return state.chosen
