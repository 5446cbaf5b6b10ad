"""Learning from known states: count, smooth, and divide."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences.baum_welch import normalised, with_prior
from workings.engines.sequences.chain import Hmm


class Counts(NamedTuple):
    """Each row is what was seen after one state, or at the start, and what smoothing adds to it."""

    seen: Array
    added: Array

    @classmethod
    def smoothed(cls, seen: Array, overall: Array, alpha: float | None, prior: Array) -> "Counts":
        """With no `alpha`, by Witten and Bell's rule.

        That adds as many to a row as it has kinds of outcome, shared out as `overall` is.
        """
        if alpha is None:
            kinds = np.maximum((seen > 0).sum(axis=1, keepdims=True), 1)
            added = kinds * overall / overall.sum()
        else:
            added = np.full(seen.shape, float(alpha))
        return cls(seen, with_prior(added + seen, prior) - seen if (prior != 1).any() else added)

    @property
    def probabilities(self) -> Array:
        return normalised(self.seen + self.added, 1 / self.seen.shape[1])


class Counted(NamedTuple):
    model: Hmm
    starts: Counts
    moves: Counts
    symbols: Counts | None
    sizes: Array  # How many positions each state has.


def pair_counts(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    """A pair with either code out of range is left out."""
    is_known = (rows >= 0) & (columns >= 0) & (columns < shape[1])
    cells = rows[is_known].astype(np.int64) * shape[1] + columns[is_known]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def starts_and_moves(path: Array, bounds: Array, n_states: int) -> tuple[Array, Array]:
    """`path` has −1 where the state is unknown."""
    before = np.roll(path, 1)
    before[bounds[:-1]] = n_states
    counts = pair_counts(before, path, (n_states + 1, n_states))
    return counts[-1:], counts[:-1]
