"""The forward and backward passes over any number of sequences, of any length.

A long sequence is never held whole. The forward pass keeps α only where a segment begins, and the
backward pass works each segment out again from there.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences import logarithmic, pairs, scaled
from workings.engines.sequences.chain import (
    Batch,
    Chain,
    Hmm,
    Segment,
    Sequences,
    Tallies,
    batches,
    longest,
)
from workings.engines.threads import parallel_reduce, stop_if_cancelled

# Given some rows and their shares γ, in a buffer that will be reused. What it returns is summed.
Keep = Callable[[slice, Array], Tallies]


class Expected(NamedTuple):
    logs: Array  # Each sequence's log-likelihood.
    starts: Array  # How often each state is expected to start a sequence,
    moves: Array  # and to lead to each other.
    tallies: Tallies


class _LostStateError(ArithmeticError):
    pass


def added(totals: Tallies, more: Tallies) -> Tallies:
    for total, part in zip(totals, more, strict=False):
        total += part
    return totals or more


def _settled(shares: Array) -> Array:
    """In place, without what rounding and the floor under β have added."""
    np.putmask(shares, shares < scaled.NEGLIGIBLE, 0.0)
    return np.minimum(shares, 1.0, out=shares)


class Sweep:
    """Both passes over one batch."""

    def __init__(self, model: Hmm, chain: Chain, values: Array, batch: Batch, in_logs: bool):
        self._model, self._chain, self._values, self._batch = model, chain, values, batch
        n_rows, (n_states, width) = longest(batch), chain.onward.shape
        self._in_logs, self._kernels = in_logs, logarithmic if in_logs else scaled
        if n_states == 2 and not in_logs:
            self._kernels, width = pairs, 2
        # As one block, the allocator hands the same pages to the next batch.
        block = np.empty((4, n_rows + 1, width))
        self.room = scaled.Room(block[0], np.empty(n_rows), block[1], block[2])
        self._shares = np.ndarray((n_rows, n_states), buffer=block[3])
        self._checkpoints: list[Array] = []

    def _forward_through(self, segment: Segment) -> Array:
        stop_if_cancelled()
        values = self._values[segment.rows]
        self.evidence = self._model.emissions.evidence(values, self._in_logs)
        (table, codes, peaks), logs = self.evidence, np.empty(len(segment.bounds) - 1)
        if not self._kernels.forward(
            self._chain, table, codes, segment.bounds, segment.is_resumed, self.room, logs
        ):
            raise _LostStateError
        return logs if peaks is None else logs + segment.total(peaks)

    def forward(self) -> Array:
        """Each sequence's log-likelihood."""
        alphas, logs = self.room.alphas, self._forward_through(self._batch[0])
        for before, segment in pairwise(self._batch):
            alphas[0] = alphas[before.bounds[-1]]
            self._checkpoints.append(alphas[0].copy())
            logs += self._forward_through(segment)
        return logs

    def backward(self, keep: Keep, count: bool) -> Tallies:
        """After `forward`. With `count`, the expected starts and moves come before the tallies."""
        room = self.room
        totals: Tallies = ()
        for place, segment in reversed(list(enumerate(self._batch))):
            shares = self._shares[: segment.bounds[-1]]
            if segment.is_continued:
                room.pulls[len(shares)] = room.pulls[0]
                room.alphas[0] = self._checkpoints[place - 1]
                self._forward_through(segment)
            moves = np.zeros(self._chain.onward.shape if count else (0, 0))
            given = *self.evidence[:2], segment.bounds, segment.is_continued
            if not self._kernels.backward(self._chain, *given, room, shares, moves):
                raise _LostStateError
            found = keep(segment.rows, shares)
            if count:
                firsts = segment.bounds[int(segment.is_resumed) : -1]
                found = np.add.reduce(shares.take(firsts, 0)), moves, *found
            totals = added(totals, found)
        return totals


class Passes:
    """By scaling, unless `in_logs`. A batch in which scaling would lose a state is done in logs."""

    def __init__(self, sequences: Sequences, in_logs: bool, n_jobs: int | None) -> None:
        self.sequences, self._in_logs, self._n_jobs = sequences, in_logs, n_jobs
        self._batches: list[Batch] = []

    def _run(self, model: Hmm, keep: Keep | None, count: bool) -> tuple[Array, Tallies]:
        usual = Chain.of(model, self._in_logs)
        totals: Tallies = ()
        logs: list[Array] = []

        def attempt(batch: Batch, chain: Chain, in_logs: bool) -> tuple[Array, Tallies]:
            sweep = Sweep(model, chain, self.sequences.values, batch, in_logs)
            found = sweep.forward()
            if keep is not None:
                return found, sweep.backward(keep, count)
            if not in_logs and model.transitions.min() < scaled.SAFE_TRANSITION:
                sweep.backward(lambda rows, shares: (), False)  # Only β shows a lost state.
            return found, ()

        def work(batch: Batch) -> tuple[Array, Tallies]:
            try:
                return attempt(batch, usual, self._in_logs)
            except _LostStateError:
                return attempt(batch, Chain.of(model, True), True)

        def collect(result: tuple[Array, Tallies]) -> None:
            nonlocal totals
            logs.append(result[0])
            totals = added(totals, result[1])

        self._batches = self._batches or batches(
            self.sequences.bounds, model.emissions.segment_length()
        )
        if len(self._batches) == 1:
            return work(self._batches[0])
        parallel_reduce(work, self._batches, collect, self._n_jobs)
        return np.concatenate(logs), totals

    def log_likelihoods(self, model: Hmm) -> Array:
        return self._run(model, None, False)[0]

    def posteriors(self, model: Hmm, reduce: Callable[[Array], Array], out: Array) -> Array:
        """Put what `reduce` makes of each position's γ in `out`. Returns the log-likelihoods."""

        def keep(rows: slice, shares: Array) -> Tallies:
            out[rows] = reduce(_settled(shares))
            return ()

        return self._run(model, keep, False)[0]

    def first_posteriors(self, model: Hmm, most: int) -> Array:
        """γ at the first few positions alone, in little memory."""
        first = np.empty((min(most, len(self.sequences.values)), len(model.start)))

        def keep(rows: slice, shares: Array) -> Tallies:
            first[rows] = _settled(shares[: len(first[rows])])
            return ()

        self._run(model, keep, False)
        return first

    def expectations(self, model: Hmm) -> Expected:
        """The E-step."""
        values = self.sequences.values
        logs, (starts, moves, *tallies) = self._run(
            model, lambda rows, shares: model.emissions.tally(values[rows], shares), True
        )
        return Expected(logs, starts, moves[:, : len(starts)], tuple(tallies))
