"""Random choices that depend on a seed and a count alone, so that training can stop and go on."""

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, unsigned
from workings.engines.randomness import next_uniform


@inline
def random_stream(seed: int, number: int) -> int:
    """The starting state of one of a seed's streams."""
    _, draw = next_uniform(unsigned(seed) + unsigned(number))
    return unsigned(draw * 2.0**63)


@kernel
def _shuffle(order: Array, rows: Array, seed: int, epochs_before: int) -> None:
    """Fisher and Yates: each row takes a random place, and the row that was there goes last."""
    for epoch in range(len(order)):
        # Epochs count down from the seed, and dropout's streams count up.
        stream, own = random_stream(seed, -epochs_before - epoch), order[epoch]
        for last in range(len(rows)):
            stream, draw = next_uniform(stream)
            place = unsigned(int(draw * (last + 1)))
            own[unsigned(last)] = own[place]
            own[place] = rows[unsigned(last)]


def shuffled(rows: Array, n_epochs: int, seed: int, epochs_before: int) -> Array:
    """The rows in a new order for each epoch, with shape (epochs, rows)."""
    order = np.empty((n_epochs, len(rows)), np.intp)
    _shuffle(order, frozen(rows, np.intp), seed, epochs_before)
    return order
