"""Every number of a short sequence's trellises, for a working. All are logs, and unscaled."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences.chain import Chain, Hmm, Segment
from workings.engines.sequences.deltas import fill_deltas, trace
from workings.engines.sequences.sweeps import Sweep


class Trellis(NamedTuple):
    """By position and state."""

    emissions: Array
    alphas: Array
    betas: Array
    deltas: Array
    pointers: Array  # Row t has the best state at t, given each state at t + 1.
    log_likelihood: float


def _pointers(chain: Chain, deltas: Array) -> Array:
    """Trace every position as a sequence of its own, back from each state in turn."""
    n_rows = len(deltas) - 1
    pointers = np.empty((len(chain.onward), n_rows), np.int64)
    for state, path in enumerate(pointers):
        trace(chain, deltas, np.arange(n_rows + 1), state, path, np.empty(n_rows))
    return pointers.T


def trellis_of(model: Hmm, values: Array) -> Trellis:
    chain, n_states, rows = Chain.of(model, True), len(model.start), slice(0, len(values))
    segment = Segment.within(rows, rows)
    sweep = Sweep(model, chain, values, [segment], True)
    (log_likelihood,) = sweep.forward()
    sweep.backward(lambda rows, shares: (), False)
    (table, codes, peaks), room = sweep.evidence, sweep.room
    deltas = np.empty_like(room.alphas)
    fill_deltas(chain, table, codes, segment.bounds, False, deltas)
    peaks = np.zeros((len(values), 1)) if peaks is None else peaks[:, None]
    removed = peaks - room.scales[:, None]
    removed_later = np.vstack([removed[:0:-1].cumsum(axis=0)[::-1], [[0.0]]])
    return Trellis(
        table[codes, :n_states] + peaks,
        room.alphas[1:, :n_states] + removed.cumsum(axis=0),
        room.betas[:-1, :n_states] + removed_later,
        deltas[1:, :n_states] + peaks.cumsum(axis=0),
        _pointers(chain, deltas),
        float(log_likelihood),
    )
