"""Fayyad and Irani's bins: cut where entropy falls most, for as long as a cut pays for itself.

A cut of N rows with k classes into parts with k₁ and k₂ classes is kept if

    gain > (log₂(N − 1) + Δ)/N,   where Δ = log₂(3ᵏ − 2) − (k·H − k₁·H₁ − k₂·H₂).
"""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record, frozen, inline, kernel, subroutine, unsigned
from workings.engines.counts import UNWEIGHTED
from workings.engines.preparation.cuts import Cuts
from workings.engines.preparation.frequency import sorted_with_order
from workings.engines.threads import stop_if_cancelled
from workings.engines.trees.criteria import x_log_x

# A stretch of sorted rows. Its best cut is before `place`, which is 0 if it has none.
STRETCH = np.dtype(
    [(name, np.int64) for name in ("start", "stop", "place")]
    + [(name, np.float64) for name in ("entropy", "lower", "upper", "gain", "delta", "needed")]
)
_ROWS_PER_CALL = 1 << 22
_TIE = 1e-11


class Rows(NamedTuple):
    """The columns end to end, each in order of its values."""

    values: Array
    classes: Array
    weights: Array  # Empty if there are none.


class Search(NamedTuple):
    cuts: Cuts
    rows: Rows
    stretches: Array  # Every one that was tried, each after the one that it came from.


@subroutine
def _tally(rows: Rows, start: int, stop: int, counts: Array) -> tuple[float, float, int]:
    """Count the classes. Returns the stretch's weight, its entropy and how many classes it has."""
    for label in range(len(counts)):
        counts[label] = 0
    for row in range(unsigned(start), unsigned(stop)):
        counts[unsigned(rows.classes[row])] += rows.weights[row] if len(rows.weights) else 1.0
    mass, entropy, n_classes = 0.0, 0.0, 0
    for count in counts:
        mass += count
    for count in counts:
        if count > 0:
            entropy, n_classes = entropy - count / mass * math.log2(count / mass), n_classes + 1
    return mass, entropy, n_classes


@inline
def _best_place(rows: Rows, stretch: Record, mass: float, scratch: Array, table: Array) -> int:
    """Move rows one by one to the lower part. scratch[0] starts as the counts of them all."""
    upper, lower, terms = scratch[0], scratch[1], scratch[2]
    purity = passed = 0.0  # The purity is Σ n·log n over the classes of both parts.
    for label in range(len(upper)):
        lower[label], terms[label] = 0, x_log_x(upper[label], table)
        purity += terms[label]
    best, least, tolerance = 0, np.inf, _TIE * abs(x_log_x(mass, table))
    for row in range(unsigned(stretch.start + 1), unsigned(stretch.stop)):
        last = row - unsigned(1)
        own = unsigned(rows.classes[last])
        weight = rows.weights[last] if len(rows.weights) else 1.0
        lower[own], upper[own], passed = lower[own] + weight, upper[own] - weight, passed + weight
        term = x_log_x(lower[own], table) + x_log_x(upper[own], table)
        purity, terms[own] = purity + (term - terms[own]), term
        if rows.values[last] < rows.values[row]:
            cost = x_log_x(passed, table) + x_log_x(mass - passed, table) - purity
            if cost < least - tolerance:
                best, least = int(np.int64(row)), cost
    return best


@kernel
def _advance(
    rows: Rows, stretches: Array, done: int, queued: int, scratch: Array, table: Array
) -> tuple[int, int]:
    """Try some of the waiting stretches, and queue the two parts of each that is cut."""
    work = 0
    while done < queued and work < _ROWS_PER_CALL:
        own = stretches[done]
        done, work = done + 1, work + own.stop - own.start + scratch.size
        mass, own.entropy, k = _tally(rows, own.start, own.stop, scratch[0])
        own.place = _best_place(rows, own, mass, scratch, table) if k > 1 else 0
        if not own.place:
            continue
        lower_mass, own.lower, k1 = _tally(rows, own.start, own.place, scratch[0])
        upper_mass, own.upper, k2 = _tally(rows, own.place, own.stop, scratch[0])
        own.gain = own.entropy - (lower_mass * own.lower + upper_mass * own.upper) / mass
        codes = k * math.log2(3.0) + math.log2(1 - 2 * 3.0 ** -float(k))
        own.delta = codes - (k * own.entropy - k1 * own.lower - k2 * own.upper)
        own.needed = (math.log2(max(mass - 1, 1.0)) + own.delta) / mass
        if own.gain > own.needed:
            first, second = stretches[queued], stretches[queued + 1]
            first.start, first.stop = own.start, own.place
            second.start, second.stop = own.place, own.stop
            queued += 2
    return done, queued


def minimum_description(
    columns: Array, classes: Array, n_classes: int, weights: Array | None, table: Array
) -> Search:
    """`columns` has shape (columns, rows). `table` holds x·log₂ x for whole numbers x."""
    n_columns, n_rows = columns.shape
    values, order = sorted_with_order(columns)
    n_known, order = (values < np.inf).sum(axis=1), order.ravel()
    weights = UNWEIGHTED if weights is None else weights[order]
    rows = Rows(frozen(values.ravel()), frozen(classes[order], np.int32), frozen(weights))
    stretches = np.zeros(2 * values.size, STRETCH)  # Only the part that is used takes up memory.
    firsts = stretches["start"][:n_columns] = np.arange(n_columns) * n_rows
    stretches["stop"][:n_columns] = firsts + n_known
    done, queued, scratch = 0, n_columns, np.empty((3, n_classes))
    while done < queued:
        stop_if_cancelled()
        done, queued = _advance(rows, stretches, done, queued, scratch, table)
    tried = stretches[:done].copy()
    places = np.sort(tried["place"][tried["gain"] > tried["needed"]])
    ends = np.where(n_known > 0, rows.values[[firsts, firsts + n_known - 1]], 0.0)
    counts = np.bincount(places // n_rows, minlength=n_columns)
    cuts = Cuts.between(counts, ends, rows.values[places - 1], rows.values[places])
    return Search(cuts, rows, tried)
