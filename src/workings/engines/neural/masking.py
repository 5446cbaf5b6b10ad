"""The noise of a denoising autoencoder: at each step, some of a row's columns are hidden."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, subroutine, unsigned
from workings.engines.instructions import element, select, set_element
from workings.engines.neural.shuffling import random_stream
from workings.engines.randomness import next_uniform


class Masking(NamedTuple):
    chance: float
    columns: Array  # The column of each feature. A column's features are hidden together.
    means: Array  # What stands in for each feature.

    @classmethod
    def of(cls, chance: float, columns: Array, means: Array) -> "Masking":
        return cls(float(chance), frozen(columns, np.uint64), frozen(means, np.float64))


NO_MASKING = Masking.of(0, np.empty(0), np.empty(0))


@subroutine
def hide_columns(masking: Masking, inputs: Array, seed: int, first: int) -> None:
    """`inputs` are a batch's rows, from its row `first` on."""
    chance, columns, means, width = masking.chance, masking.columns, masking.means, inputs.shape[1]
    for row in range(len(inputs)):
        # Rows count down from the seed, and dropout's streams count up.
        stream = random_stream(seed, -1 - first - row)
        for feature in range(len(columns)):
            _, draw = next_uniform(stream + columns[unsigned(feature)])
            at = row * width + feature
            value = select(draw < chance, element(means, feature), element(inputs, at))
            set_element(inputs, at, value)
