"""What a working calls things, and how it writes probabilities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.steps.blocks import largest
from workings.steps.expressions import Expression, Number, chain

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_FIGURES = 5
MOST_TERMS = 6


class Names(NamedTuple):
    states: Sequence[str]
    features: Sequence[str]  # The symbols, or the columns.

    def headings(self, values: Array, offset: int = 0) -> list[str]:
        """For each position, its number and what was observed."""
        return [f"{place}: {self._observation(v)}" for place, v in enumerate(values, offset + 1)]

    def _observation(self, value: Array) -> str:
        if value.ndim == 0:
            return self.features[int(value)] if value < len(self.features) else "?"
        texts = ["?" if number != number else f"{number:.6g}" for number in value[:3].tolist()]
        return ", ".join(texts + ["…"] * (len(value) > 3))


def figure(value: float) -> Number:
    """To five significant figures, since a trellis spans many powers of ten."""
    if not np.isfinite(value) or abs(value) >= 10**_FIGURES:
        return Number(float(value))
    return Number(
        float(value), symbol=f"{value + 0.0:.{_FIGURES}g}".replace("-", "−", int(value < 0))
    )


def at(letter: str, position: int, *states: str) -> str:
    """Such as α₃(rainy). `position` counts from 0."""
    return f"{letter}{str(position + 1).translate(_SUBSCRIPTS)}({', '.join(states)})"


def sum_of_products(*factors: Array) -> Expression:
    """Past a few terms, the smallest are added up into one last number."""
    products = np.prod(factors, axis=0)
    shown = largest(products, MOST_TERMS - (len(products) > MOST_TERMS))
    terms = [chain("*", [figure(factor[term]) for factor in factors]) for term in shown]
    rest = [figure(np.delete(products, shown).sum())] * (len(shown) < len(products))
    return chain("+", terms + rest)
