"""Merge equal points, so that a thousand copies of a row cost no more than one."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, unsigned
from workings.engines.distances.candidates import Candidates
from workings.engines.instructions import bits_of

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ROWS_PER_CALL = 1 << 16
_LEAST_ROWS_TO_MERGE, _STRETCH, _MANY_IN_SAMPLE = 512, 32, 4


class Distinct(NamedTuple):
    """The distinct points are points[firsts], and row i is the one at positions[i]."""

    firsts: Array
    positions: Array

    @classmethod
    def of(cls, points: Array) -> "Distinct":
        """In order of first appearance. A gap equals a gap. Not for precomputed distances."""
        points, n_rows = frozen(points, np.float64), len(points)
        slots = np.full(1 << (2 * n_rows).bit_length(), -1, np.int32)
        firsts, positions, count = np.empty(n_rows, np.intp), np.empty(n_rows, np.intp), 0
        for start in range(0, n_rows, _ROWS_PER_CALL):
            stop = min(start + _ROWS_PER_CALL, n_rows)
            count = _number_rows(points, start, stop, slots, firsts, positions, count)
        return cls(firsts[:count], positions)

    @classmethod
    def if_many(cls, points: Array) -> "Distinct | None":
        """None if a sample suggests that no point has enough copies to slow a search."""
        if len(points) < _LEAST_ROWS_TO_MERGE:
            return None
        # One row from each stretch, at a place that no period in the data will follow.
        stretches = np.arange(len(points) // _STRETCH)
        places = (stretches.astype(np.uint64) ** 2 * _MULTIPLIER >> 32).astype(np.intp) % _STRETCH
        sample = cls.of(points[stretches * _STRETCH + places])
        return cls.of(points) if np.bincount(sample.positions).max() >= _MANY_IN_SAMPLE else None

    def totals(self, weights: Array | None) -> Array:
        """The weight of each distinct point: by default, its number of copies."""
        return np.bincount(self.positions, weights, len(self.firsts)).astype(np.float64)


def runs(starts: Array, lengths: Array) -> Array:
    """range(start, start + length) for each pair, end to end."""
    return np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())


class Copies(NamedTuple):
    """The rows of the distinct point at position p are rows[starts[p] : starts[p + 1]]."""

    positions: Array
    starts: Array
    rows: Array

    @classmethod
    def of(cls, distinct: Distinct) -> "Copies":
        starts = np.append(0, np.bincount(distinct.positions).cumsum())
        return cls(distinct.positions, starts, distinct.positions.argsort(kind="stable"))

    def spread(self, found: Candidates, most: int) -> Candidates:
        """Put the first `most` copies of each candidate in its place."""
        lengths = found.stops - found.firsts
        listed = runs(found.firsts, lengths)
        points = self.positions[found.rows[listed]]
        counts = np.minimum(self.starts[points + 1] - self.starts[points], most)
        ends = np.append(0, counts.cumsum())[np.append(0, lengths.cumsum())]
        rows = self.rows[runs(self.starts[points], counts)]
        return Candidates(ends[:-1], ends[1:], found.keys[listed].repeat(counts), rows)


@inline
def _identity(value: float) -> int:
    """The same for 0 and −0, and for every NaN."""
    return bits_of(value + 0.0) if value == value else -1


@inline
def _hash(point: Array) -> int:
    mixed = unsigned(0)
    for value in point:
        mixed = (mixed ^ unsigned(_identity(value))) * _MULTIPLIER
        mixed ^= mixed >> unsigned(32)
    return np.intp(mixed * _MULTIPLIER >> unsigned(32))  # type: ignore[return-value]


@inline
def _are_equal(point: Array, other: Array) -> bool:
    column = 0
    while column < len(point) and _identity(point[column]) == _identity(other[column]):
        column += 1
    return column == len(point)


@kernel
def _number_rows(
    points: Array, start: int, stop: int, slots: Array, firsts: Array, positions: Array, count: int
) -> int:
    """`slots` is a hash table of the `count` distinct points so far. Returns the new count."""
    for row in range(start, stop):
        slot = _hash(points[row]) & (len(slots) - 1)
        while slots[slot] >= 0 and not _are_equal(points[row], points[firsts[slots[slot]]]):
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot], firsts[count] = count, row
            count += 1
        positions[row] = slots[slot]
    return count
