"""The likeliest path through any number of sequences, of any length, in little memory."""

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences import deltas, pairs
from workings.engines.sequences.chain import (
    Batch,
    Chain,
    Hmm,
    Segment,
    Sequences,
    batches,
    log,
    longest,
)
from workings.engines.threads import parallel_map, spans, stop_if_cancelled

_TAILS_PER_SEGMENT = 32


class _Decoder:
    def __init__(self, model: Hmm, chain: Chain, values: Array, path: Array, batch: Batch) -> None:
        self._model, self._chain, self._values, self._path = model, chain, values, path
        self._batch, self._end = batch, len(model.start)
        self._kernels, width = (pairs, 2) if self._end == 2 else (deltas, len(chain.start))
        self._deltas = np.empty((longest(batch) + 1, width))

    def _solve(self, segment: Segment, after: int) -> tuple[Array, Array | float]:
        """By sequence, δ at the path's last state, and the peaks that were left out of it."""
        stop_if_cancelled()
        table, codes, peaks = self._model.emissions.evidence(self._values[segment.rows], True)
        bounds, logs = segment.bounds, np.empty(len(segment.bounds) - 1)
        self._kernels.fill_deltas(
            self._chain, table, codes, bounds, segment.is_resumed, self._deltas
        )
        self._kernels.trace(
            self._chain, self._deltas, bounds, after, self._path[segment.rows], logs
        )
        return logs, segment.total(peaks)

    def _correct(self, rows: slice, before: Array) -> bool:
        """Trace some rows again, from the state after them. Whether the first of them changed."""
        whole = slice(self._batch[0].rows.start, self._batch[-1].rows.stop)
        self._deltas[0], guess = before, self._path[rows.start]
        self._solve(Segment.within(rows, whole), int(self._path[rows.stop]))
        return bool(self._path[rows.start] != guess)

    def decode(self) -> Array:
        """Each segment is first traced as if the sequence ended there, and later corrected.

        Paths soon merge going back, so it is nearly always enough to correct a short tail.
        """
        if len(self._batch) == 1:
            return np.add(*self._solve(self._batch[0], self._end))
        guessed, peaks = [], np.zeros(1)
        for segment in self._batch:
            logs, more = self._solve(segment, self._end)
            peaks = peaks + more
            if segment.is_continued:
                length = int(segment.bounds[-1])
                head = length - 1 - length // _TAILS_PER_SEGMENT
                guessed.append((segment.rows, head, self._deltas[[0, head]]))
                self._deltas[0] = self._deltas[length]
        for rows, head, (before_head, before_tail) in reversed(guessed):
            cut = rows.start + head
            if self._correct(slice(cut, rows.stop), before_tail) and head:
                self._correct(slice(rows.start, cut), before_head)
        return logs + peaks


def best_paths(model: Hmm, sequences: Sequences, n_jobs: int | None) -> tuple[Array, Array]:
    """ln P(sequence, its best path) for each, and the paths end to end."""
    chain, path = Chain.of(model, True), np.empty(len(sequences.values), np.int64)
    logs = parallel_map(
        lambda batch: _Decoder(model, chain, sequences.values, path, batch).decode(),
        batches(sequences.bounds, model.emissions.segment_length()),
        n_jobs,
    )
    return np.concatenate(logs), path


def path_log(model: Hmm, sequences: Sequences, path: Array) -> float:
    """ln P(sequences, path), for any path."""
    firsts, moves = sequences.bounds[:-1], log(model.transitions)[np.roll(path, 1), path]
    moves[firsts] = log(model.start)[path[firsts]]
    total = moves.sum()
    for rows in spans(len(path), model.emissions.segment_length()):
        table, codes, peaks = model.emissions.evidence(sequences.values[rows], True)
        total += table[codes, path[rows]].sum() + (0.0 if peaks is None else peaks.sum())
    return float(total)
