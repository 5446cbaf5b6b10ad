"""The arithmetic of weighing rows by their distances, and of taking their weighted mean."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.neighbours.search_working import MOST_ROWS_SHOWN
from workings.notices import counted
from workings.steps.blocks import Block, Formula, Step, Text, left_out
from workings.steps.expressions import Expression, Number, call, chain

_MOST_EXPONENT = 200  # Of a Gaussian weight that is shown as it is.

RULES = {
    "uniform": "Each neighbour has the same weight.",
    "distance": "A row's weight is 1/d.",
    "gaussian": "A row's weight is exp(−d²/Kw²), with Kw = {width:g}.",
}


class Weighed(NamedTuple):
    """One query's rows, nearest first. Only those that are shown have names."""

    names: Sequence[str]
    distances: Array
    copies: Array  # Sample weights.
    relative: Array  # Weights, as multiples of that of one row at the nearest distance.
    weighting: str
    width: float

    @property
    def is_shifted(self) -> bool:
        """Whether the true weights would be too small to hold."""
        return self.weighting == "gaussian" and self.distances[0] > self.width * _MOST_EXPONENT**0.5

    @property
    def weights(self) -> Array:
        nearest = self.distances[0]
        if self.weighting == "distance" and nearest:
            return self.relative / nearest
        if self.weighting == "gaussian" and not self.is_shifted:
            return self.relative * math.exp(-((nearest / self.width) ** 2))
        return self.relative

    def _expression(self, at: int) -> Expression:
        distance, nearest = Number(self.distances[at]), Number(self.distances[0])
        if not self.relative[at]:
            return Number(0)
        if self.weighting == "gaussian":
            square = distance**2 - nearest**2 if self.is_shifted else distance**2
            weight = call("exp", -(square / Number(self.width) ** 2))
        else:
            weight = Number(1) / distance if nearest.value else Number(1)
        return weight if self.copies[at] == 1 else Number(self.copies[at]) * weight

    def steps(self) -> list[Step]:
        if self.weighting == "uniform":
            return []
        blocks: list[Block] = []
        if self.is_shifted:
            blocks.append(
                Text("All are tiny, so each is divided by the weight of the nearest row.")
            )
        elif self.weighting == "distance" and not self.distances[0]:
            blocks.append(Text("1/d is infinite at no distance, so only the rows there count."))
        blocks += [
            Formula(f"w({name})", self._expression(at), Number(self.weights[at]))
            for at, name in enumerate(self.names)
        ]
        return [Step("Weights", blocks + left_out(len(self.distances), len(self.names), "weights"))]

    def total(self, among: Array) -> Expression:
        """The sum of the weights of the rows at these places."""
        shown, rest = np.split(self.weights[among], [int((among < len(self.names)).sum())])
        return chain("+", [*shown, *[rest.sum()] * bool(len(rest) or not len(shown))])

    def mean(self, values: Array) -> Expression:
        weights, count = self.weights, len(self.names)
        is_plain = len(weights) == count and (weights == 1).all()
        if is_plain:
            return chain("+", values) / count
        terms = [Number(w) * value for w, value in zip(weights[:count], values, strict=False)]
        rest = [weights[count:] @ values[count:]] * (len(weights) > count)
        return chain("+", terms + rest) / self.total(np.arange(len(weights)))

    def lumped(self) -> list[Block]:
        count = len(self.distances) - MOST_ROWS_SHOWN
        return [Text(f"The {counted(count, 'row')} not shown make the last term of a sum.")] * (
            count > 0
        )
