"""What every pass over the trellis shares: the model, and the sequences cut to fit the cache.

The trellis never sees an observation, only how likely each state makes it.
"""

from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from workings.engines.compiling import Array, kernel
from workings.engines.simd import padded
from workings.engines.threads import spans

CELLS_PER_SEGMENT = 1 << 17

Tallies = tuple[Array, ...]


class Evidence(NamedTuple):
    """Position t has the likelihoods `table[codes[t]]`, times e to the `peaks[t]` if given."""

    table: Array
    codes: Array
    peaks: Array | None = None


class Emissions(Protocol):
    def segment_length(self) -> int:
        """How many positions to work on at once."""

    def evidence(self, values: Array, in_logs: bool) -> Evidence: ...

    def tally(self, values: Array, shares: Array) -> Tallies:
        """What an M-step needs, given each position's share in each state."""

    def draw(self, state: int, count: int, random: np.random.Generator) -> Array: ...


class Hmm(NamedTuple):
    start: Array
    transitions: Array
    emissions: Emissions


class Sequences(NamedTuple):
    """Sequence s is `values[bounds[s]:bounds[s + 1]]`. None is empty."""

    values: Array
    bounds: Array

    @classmethod
    def single(cls, values: Array) -> "Sequences":
        return cls(values, np.array([0, len(values)]))

    def each(self) -> list[Array]:
        return [self.values[start:stop] for start, stop in pairwise(self.bounds.tolist())]


class Chain(NamedTuple):
    """The probabilities, or their logs, in rows that are padded to whole vectors."""

    start: Array
    onward: Array  # By the state that is left.
    backward: Array  # By the state that is entered. An extra row, for the end, is all certain.

    @classmethod
    def of(cls, model: Hmm, in_logs: bool) -> "Chain":
        k = len(model.start)
        rows = np.zeros((2 * k + 2, padded(k)))
        rows[0, :k], rows[-1, :k] = model.start, 1.0
        rows[1 : k + 1, :k], rows[k + 1 : -1, :k] = model.transitions, model.transitions.T
        if in_logs:
            rows = log(rows)
        return cls(rows[0], rows[1 : k + 1], rows[k + 1 :])


class Segment(NamedTuple):
    """Whole sequences, or a stretch of one."""

    rows: slice
    bounds: Array  # Of its sequences, counted from its first row.
    is_resumed: bool  # Whether its sequence began before it,
    is_continued: bool  # and whether it goes on after it.

    @classmethod
    def within(cls, rows: slice, sequence: slice) -> "Segment":
        bounds = np.array([0, rows.stop - rows.start])
        return cls(rows, bounds, rows.start > sequence.start, rows.stop < sequence.stop)

    def total(self, peaks: Array | None) -> Array | float:
        """By sequence."""
        return 0.0 if peaks is None else np.add.reduceat(peaks, self.bounds[:-1])


Batch = list[Segment]


def batches(bounds: Array, most_rows: int) -> list[Batch]:
    """Independent tasks: one segment of whole sequences, or all the segments of a long one."""
    if (n_rows := int(bounds[-1])) <= most_rows:
        return [[Segment(slice(0, n_rows), bounds, False, False)]]
    found, first = [], 0
    while first < len(bounds) - 1:
        start = int(bounds[first])
        stop = max(int(bounds.searchsorted(start + most_rows, "right")) - 1, first + 1)
        rows = slice(start, int(bounds[stop]))
        if rows.stop - start <= most_rows:
            found.append([Segment(rows, bounds[first : stop + 1] - start, False, False)])
        else:
            parts = spans(rows.stop - start, most_rows)
            found.append(
                [Segment.within(slice(start + p.start, start + p.stop), rows) for p in parts]
            )
        first = stop
    return found


def longest(batch: Batch) -> int:
    return max(segment.rows.stop - segment.rows.start for segment in batch)


def log(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


@kernel
def _walk(cumulative: Array, uniforms: Array, path: Array) -> None:
    for position in range(1, len(path)):
        state = 0
        while cumulative[path[position - 1], state] <= uniforms[position]:
            state += 1
        path[position] = state


def cumulated(probabilities: Array) -> Array:
    """Running sums that end at exactly 1, above any uniform number."""
    sums = probabilities.cumsum(axis=-1)
    return np.ascontiguousarray(sums / sums[..., -1:])


def draw_path(start: Array, transitions: Array, length: int, random: np.random.Generator) -> Array:
    uniforms, path = random.random(length), np.empty(length, np.int64)
    path[0] = cumulated(start).searchsorted(uniforms[0], "right")
    cumulative = cumulated(transitions)
    for span in spans(length, CELLS_PER_SEGMENT):
        rows = slice(max(span.start - 1, 0), span.stop)
        _walk(cumulative, uniforms[rows], path[rows])
    return path
