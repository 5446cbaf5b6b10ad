"""Families of shapes, and the exact test of whether each shatters some points."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.steps.blocks import Block, Text
from workings.steps.figures import Line


class Failure(NamedTuple):
    is_positive: Array
    reasons: Sequence[Block]
    guides: Sequence[Line] = ()  # For the figure of the points.


def point_name(position: int | np.integer) -> str:
    return f"p{position + 1}"


def coordinate(value: float) -> str:
    return f"{value:z.10g}".replace("-", "−")


class Family(ABC):
    """A family of hypotheses, set against some points of shape (n_points, n_columns)."""

    rule: str  # What a hypothesis calls positive.
    proof: str  # Why every labelling can be had, when there is no failure.

    def __init__(self, points: Array, names: Sequence[str]) -> None:
        self.points, self.names = points, names

    @property
    @abstractmethod
    def dimension(self) -> int:
        """The VC dimension."""

    @abstractmethod
    def failure(self) -> Failure | None:
        """A labelling that no hypothesis gives, if there is one."""

    @abstractmethod
    def witness(self, is_positive: Array) -> str:
        """A hypothesis that gives this labelling of points that are shattered."""


class Thresholds(Family):
    rule = "A threshold t calls a point + if x ≥ t."
    proof = "A threshold can be put on either side of one point."

    @property
    def dimension(self) -> int:
        return 1

    def failure(self) -> Failure | None:
        if len(self.points) == 1:
            return None
        lowest = int(self.points.argmin())
        reason = (
            f"No point is lower than {point_name(lowest)}, so a threshold that calls it + calls "
            "them all +."
        )
        return Failure(np.arange(len(self.points)) == lowest, [Text(reason)])

    def witness(self, is_positive: Array) -> str:
        value = self.points[0, 0]
        return (
            f"{self.names[0]} ≥ {coordinate(value if is_positive[0] else value + abs(value) + 1)}"
        )


class Rectangles(Family):
    """Any box that holds some points holds their bounding box, so only that need be tried."""

    rule = "A rectangle, with its sides along the axes, calls a point + if it is inside or on it."
    proof = (
        "Each point is outside the smallest rectangle around all the others. So the smallest "
        "rectangle around any of the points holds no other."
    )
    _noun = "rectangle"

    @property
    def dimension(self) -> int:
        return 2 * self.points.shape[1]

    def failure(self) -> Failure | None:
        for inner, point in enumerate(self.points):
            is_other = np.arange(len(self.points)) != inner
            others = self.points[is_other]
            low, high = others.min(axis=0, initial=np.inf), others.max(axis=0, initial=-np.inf)
            if (low <= point).all() and (point <= high).all():
                reason = (
                    f"The smallest {self._noun} that holds the + points is "
                    f"{self.witness(is_other)}. It holds {point_name(inner)} too, and so does "
                    "every larger one."
                )
                corners = np.zeros((2, 5))
                corners[0] = low[0], high[0], high[0], low[0], low[0]
                if len(point) > 1:
                    corners[1] = low[1], low[1], high[1], high[1], low[1]
                outline = Line("", corners[0], corners[1], is_guide=True)
                return Failure(is_other, [Text(reason)], [outline])
        return None

    def witness(self, is_positive: Array) -> str:
        if not is_positive.any():
            return f"any {self._noun} away from the points"
        inside = self.points[is_positive]
        return " and ".join(
            f"{coordinate(values.min())} ≤ {name} ≤ {coordinate(values.max())}"
            for name, values in zip(self.names, inside.T, strict=True)
        )


class Intervals(Rectangles):
    rule = "An interval calls a point + if a ≤ x ≤ b."
    proof = "No point lies between others, so an interval can hold any of them without the rest."
    _noun = "interval"
