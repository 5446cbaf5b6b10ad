"""Bayes' rule in logarithms: add up each class's terms, then turn the sums into posteriors.

Classes lie along the last axis, padded to whole vectors.
"""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, kernel, unsigned
from workings.engines.counts import SparseRows
from workings.engines.instructions import select
from workings.engines.simd import LANES, load, padded, splat, store

_TIE_TOLERANCE = 1e-13  # Relative to the size of the scores.


class NaiveTerms(NamedTuple):
    """The log likelihood of a value is `peak` − ((x − `mean`)·`scale`)², or a row of `table`."""

    continuous: Array  # The columns that have a normal density,
    means: Array  # and its parameters, of shape (those columns, classes).
    scales: Array
    peaks: Array
    nominal: Array  # The columns that have a table,
    first_rows: Array  # and where each one's levels start in it.
    table: Array

    @classmethod
    def of(
        cls,
        continuous: Array,
        means: Array,
        scales: Array,
        peaks: Array,
        nominal: list[int],
        tables: list[Array],
    ) -> "NaiveTerms":
        """From unpadded arrays, and a table for each nominal column."""
        first_rows = np.cumsum([0, *map(len, tables)])
        table = np.concatenate([means[:0], *tables])
        means, scales, peaks, table = map(pad_classes, (means, scales, peaks, table))
        columns = np.array(continuous, int), np.array(nominal, int)
        return cls(columns[0], means, scales, peaks, columns[1], first_rows, table)


def pad_classes(array: Array) -> Array:
    wide = np.zeros((*array.shape[:-1], padded(array.shape[-1])))
    wide[..., : array.shape[-1]] = array
    return wide


@kernel
def _add_naive_terms(block: Array, terms: NaiveTerms, start: Array, scores: Array) -> None:
    width = len(start)
    for row in range(len(block)):
        values = block[row]
        for lane in range(0, width, LANES):
            score = load(start, lane)
            for term in range(len(terms.continuous)):
                value = values[unsigned(terms.continuous[term])]
                if value == value:
                    at = term * width + lane
                    distance = (splat(value) - load(terms.means, at)) * load(terms.scales, at)
                    score += load(terms.peaks, at) - distance * distance
            for term in range(len(terms.nominal)):
                value = values[unsigned(terms.nominal[term])]
                if value == value:
                    level = terms.first_rows[term] + np.int64(value)
                    score += load(terms.table, level * width + lane)
            store(scores, row * width + lane, score)


def naive_scores(block: Array, terms: NaiveTerms, start: Array) -> Array:
    """`start` plus the log likelihood of each known value, for each row and class."""
    scores = np.empty((len(block), len(start)))
    _add_naive_terms(frozen(block), NaiveTerms(*map(frozen, terms)), frozen(start), scores)
    return scores


@kernel
def _add_count_terms(matrix: SparseRows, table: Array, scores: Array) -> int:
    starts, columns, values = matrix
    width, negative_at = scores.shape[1], -1
    for row in range(len(scores)):
        for cell in range(unsigned(starts[row]), unsigned(starts[row + 1])):
            # Passing over a stored 0 also keeps it from multiplying log 0.
            if values[cell] > 0:
                count, terms = splat(values[cell]), columns[cell] * width
                for lane in range(0, width, LANES):
                    at = row * width + lane
                    store(scores, at, load(scores, at) + count * load(table, terms + lane))
            elif values[cell] < 0:
                negative_at = columns[cell]
    return negative_at


def add_count_terms(matrix: SparseRows, table: Array, scores: Array) -> int:
    """Add Σ count × `table`[column] to each row's scores. Returns a negative column, or -1."""
    return _add_count_terms(matrix, frozen(table), scores)


@kernel
def _settle(scores: Array, log_priors: Array, winners: Array, posteriors: Array) -> int:
    n_classes, n_impossible = len(log_priors), 0
    for row in range(len(scores)):
        own = scores[row]
        best = -np.inf
        for label in range(n_classes):
            best = own[label] if own[label] > best else best
        if best == -np.inf:
            n_impossible += 1
            for label in range(n_classes):
                own[label] = log_priors[label]
                best = own[label] if own[label] > best else best
        tied = best - _TIE_TOLERANCE * (1 + abs(best))
        winner = 0
        for label in range(n_classes - 1, -1, -1):
            winner = select(own[unsigned(label)] >= tied, label, winner)
        winners[row] = winner
        if len(posteriors):
            total = 0.0
            for label in range(n_classes):
                posteriors[row, label] = 1.0 if own[label] >= tied else math.exp(own[label] - best)
                total += posteriors[row, label]
            for label in range(n_classes):
                posteriors[row, label] /= total
    return n_impossible


def settle(scores: Array, log_priors: Array, winners: Array, posteriors: Array) -> int:
    """Fill in each row's best class, the first if tied, and its posteriors unless that is empty.

    A row that is impossible in every class gets the priors. Returns how many of those there were.
    """
    return _settle(np.ascontiguousarray(scores), frozen(log_priors), winners, posteriors)
