"""Random choices that depend on a seed and a count alone, so that training can stop and go on."""

import numpy as np

from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.randomness import next_uniform, shuffle


@inline
def random_stream(seed: int, number: int) -> int:
    """The starting state of one of a seed's streams."""
    _, draw = next_uniform(unsigned(seed) + unsigned(number))
    return unsigned(draw * 2.0**63)


@kernel
def _shuffle_each(order: Array, seed: int, epochs_before: int) -> None:
    for epoch in range(len(order)):
        # Epochs count down from the seed, and dropout's streams count up.
        shuffle(order[epoch], random_stream(seed, -epochs_before - epoch))


def epoch_orders(rows: Array, n_epochs: int, seed: int | None, epochs_before: int) -> Array:
    """Shape (epochs, rows). With a seed, each epoch has the rows in a new order."""
    order = np.tile(rows, (n_epochs, 1))
    if seed is not None:
        _shuffle_each(order, seed, epochs_before)
    return order
