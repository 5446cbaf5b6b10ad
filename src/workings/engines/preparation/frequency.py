"""Bins that hold equal numbers of rows, as nearly as repeated values allow."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.instructions import select
from workings.engines.preparation.cuts import Cuts

_NO_WEIGHTS = np.empty((0, 0))
_TIE = 1e-9


class Distinct(NamedTuple):
    """A row for each column: its first `counts` places hold its values in order, once each."""

    values: Array
    masses: Array  # The weight of the rows with that value.
    counts: Array

    @property
    def ends(self) -> Array:
        ends = self.values[:, 0], self.values[np.arange(len(self.counts)), self.counts - 1]
        return np.where(self.counts > 0, ends, 0.0)


def sorted_with_order(columns: Array) -> tuple[Array, Array]:
    """Gaps go last, as infinity, since NaN would put NumPy on a far slower sort."""
    filled = np.fmin(columns, np.inf)
    order = filled.argsort()
    return np.take_along_axis(filled, order, 1), order


@kernel
def _merge_copies(values: Array, weights: Array, masses: Array, counts: Array) -> None:
    for column in range(len(values)):
        own, own_masses, count, last, mass = values[column], masses[column], 0, np.nan, 0.0
        for row in range(len(own)):
            value = own[row]
            if not value < np.inf:
                break
            count += value != last
            mass = select(value != last, 0.0, mass) + (weights[column, row] if len(weights) else 1)
            own[unsigned(count - 1)], own_masses[unsigned(count - 1)], last = value, mass, value
        counts[column] = count


def distinct_values(columns: Array, weights: Array | None) -> Distinct:
    """`columns` has shape (columns, rows), and is overwritten."""
    if weights is None:
        columns.sort()
        weights = _NO_WEIGHTS
    else:
        columns, order = sorted_with_order(columns)
        weights = weights[order]
    found = Distinct(columns, np.empty(columns.shape), np.empty(len(columns), np.int64))
    _merge_copies(columns, weights, found.masses, found.counts)
    return found


@inline
def _fair_share(masses: Array, n_bins: int) -> float:
    """The s for which Σ min(mass, s) = n_bins·s: a very common value fills only one bin."""
    share = np.inf
    for _ in range(n_bins):
        light, heaviest, n_heavy = 0.0, 0.0, 0
        for mass in masses:
            own = select(mass <= share, mass, 0.0)
            light, heaviest, n_heavy = light + own, max(heaviest, own), n_heavy + (mass > share)
        share = light / max(n_bins - n_heavy, 1)
        if heaviest <= share:
            break
    return share


@kernel
def _place_cuts(masses: Array, counts: Array, shares: Array, places: Array) -> None:
    """Cut j goes before the value whose middle is the first past j shares."""
    for column in range(len(masses)):
        own = masses[column, : counts[column]]
        n_bins = min(places.shape[1] + 1, len(own))
        if n_bins < 2:
            continue
        share = shares[column] = _fair_share(own, n_bins)
        place, passed = 0, 0.0
        for cut in range(n_bins - 1):
            wanted, last = (cut + 1 - _TIE) * share, len(own) - n_bins + cut + 1
            while True:
                passed += min(own[unsigned(place)], share)
                place += 1
                if place >= last or passed + min(own[unsigned(place)], share) / 2 >= wanted:
                    break
            places[column, cut] = place


def equal_frequency(distinct: Distinct, n_bins: int) -> tuple[Cuts, Array]:
    """The cuts, and the weight that each column's bins were meant to hold."""
    places = np.zeros((len(distinct.counts), min(n_bins, distinct.values.shape[1]) - 1), np.int64)
    shares = np.zeros(len(places))
    _place_cuts(distinct.masses, distinct.counts, shares, places)
    owners, after = places.nonzero()[0], places[places > 0]
    lows, highs = distinct.values[owners, after - 1], distinct.values[owners, after]
    counts = np.bincount(owners, minlength=len(places))
    return Cuts.between(counts, distinct.ends, lows, highs), shares
