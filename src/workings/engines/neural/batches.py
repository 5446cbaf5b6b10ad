"""The training rows, and the copy of them that one step works on."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, subroutine, unsigned
from workings.engines.instructions import element, prefetch, set_element
from workings.engines.neural.network import CACHE_LINE
from workings.engines.simd import LANES, load, store

_FEATURES_AHEAD = 256


class Examples(NamedTuple):
    """They have `labels` or `targets`, and the other is empty."""

    features: Array
    labels: Array  # The output that should be 1. A lone output should equal the label.
    targets: Array  # Of shape (rows, outputs).
    masses: Array  # The sample weights, or empty if all are 1.

    @classmethod
    def of(cls, features: Array, answers: Array, masses: Array | None) -> "Examples":
        """`answers` are class labels, or a matrix of targets."""
        are_labels = answers.ndim == 1
        return cls(
            frozen(features, np.float64),
            frozen(answers if are_labels else np.empty(0), np.int32),
            frozen(np.empty((0, 0)) if are_labels else answers, np.float64),
            frozen(np.empty(0) if masses is None else masses, np.float64),
        )

    @property
    def weights(self) -> Array | None:
        """The masses, as `np.average` takes them."""
        return self.masses if len(self.masses) else None


class Batch(NamedTuple):
    features: Array
    labels: Array
    masses: Array
    losses: Array


@subroutine
def gather(examples: Examples, chosen: Array, batch: Batch, first: int) -> None:
    """Copy the chosen examples into the batch, from its row `first` on."""
    source, target = examples.features, batch.features
    n_features, width = source.shape[1], target.shape[1]
    ahead, in_vectors = 1 + _FEATURES_AHEAD // (n_features + 1), n_features // LANES * LANES
    for row in range(len(chosen)):
        # Shuffled rows are far apart in memory, so the processor cannot foresee them.
        coming = chosen[unsigned(min(row + ahead, len(chosen) - 1))] * n_features
        for at in range(coming, coming + n_features + CACHE_LINE - 1, CACHE_LINE):
            prefetch(source, at)
        start, to = chosen[unsigned(row)] * n_features, (first + row) * width
        for at in range(0, in_vectors, LANES):
            store(target, to + at, load(source, start + at))
        for at in range(in_vectors, n_features):
            set_element(target, to + at, element(source, start + at))
    labels, masses = examples.labels, examples.masses
    for row in range(len(chosen)):
        example, place = unsigned(chosen[unsigned(row)]), unsigned(first + row)
        batch.labels[place] = labels[example] if len(labels) else 0
        batch.masses[place] = masses[example] if len(masses) else 1.0
