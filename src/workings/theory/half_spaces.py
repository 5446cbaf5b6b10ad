"""Shattering by lines, planes and circles, decided in exact fractions.

Give each point the features f = (1, x). If these are linearly independent, w·f = ±1 can be solved
for any labelling. If not, some Σ λ·f = 0, and no w makes w·f positive just where λ is: that is
Radon's theorem.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.steps.blocks import Block, Listing, Text
from workings.steps.figures import Line
from workings.theory.families import Failure, Family, coordinate, point_name

_LARGEST_SIMPLE_DENOMINATOR = 1000


def _as_meant(value: float) -> Fraction:
    """A third or a tenth, not the float nearest to it: points typed in a row are in a row."""
    simple = Fraction(value).limit_denominator(_LARGEST_SIMPLE_DENOMINATOR)
    return simple if float(simple) == value else Fraction(repr(value))


class _Reduction(NamedTuple):
    dependency: Array | None  # λ, if there is one.
    solver: Array  # Otherwise w = solver @ targets.


def _reduce(features: Array) -> _Reduction:
    """Gauss-Jordan elimination on [features | identity], stopping at the first row that cancels."""
    n_points, n_features = features.shape
    rows = np.hstack([features, np.eye(n_points, dtype=object) * Fraction(1)])
    solver, pivots = np.full((n_features, n_points), Fraction(0)), list[int]()
    for at, row in enumerate(rows):
        for earlier, pivot in zip(rows, pivots, strict=False):
            row -= row[pivot] * earlier
        if not len(left := np.flatnonzero(row[:n_features])):
            return _Reduction(row[n_features:], solver)
        row /= row[left[0]]
        rows[:at] -= np.outer(rows[:at, left[0]], row)
        pivots.append(left[0])
    solver[pivots] = rows[:, n_features:]
    return _Reduction(None, solver)


def _written(value: Fraction) -> str:
    is_short = value.denominator <= _LARGEST_SIMPLE_DENOMINATOR and abs(value) < 10**9
    is_decimal = 10**6 % value.denominator == 0
    return str(value).replace("-", "−") if is_short and not is_decimal else coordinate(float(value))


def _sum(weights: Iterable[Fraction], names: Iterable[str]) -> str:
    """Such as 2 − x + 1/3·y. An empty name is the constant."""
    text = ""
    for weight, name in zip(weights, names, strict=True):
        if weight:
            size = "" if name and abs(weight) == 1 else _written(abs(weight))
            text += f" {'+' if weight > 0 else '−'} {'·'.join(filter(None, (size, name)))}"
    return text[3:] if text.startswith(" +") else f"−{text[3:]}" if text else "0"


def _mix(weights: Array) -> str:
    return _sum(weights, map(point_name, range(len(weights))))


class HalfSpaces(Family):
    rule = "A line, or in more columns a plane, calls a point + if w·x + b > 0."
    proof = (
        "No point is on a line or plane through the others, so the equations w·x + b = ±1 have a "
        "solution for every choice of signs."
    )
    _has_bias = True

    @property
    def dimension(self) -> int:
        return self.points.shape[1] + self._has_bias

    @cached_property
    def _exact(self) -> Array:
        return np.array([list(map(_as_meant, point)) for point in self.points.tolist()], object)

    @cached_property
    def _reduction(self) -> _Reduction:
        ones = np.full((len(self.points), int(self._has_bias)), Fraction(1), object)
        return _reduce(np.hstack([ones, self._exact]))

    def failure(self) -> Failure | None:
        if (dependency := self._reduction.dependency) is None:
            return None
        shares = self._oriented(dependency)
        shares = shares / shares[shares > 0].sum()
        sides = np.maximum(shares, 0), np.maximum(-shares, 0)
        meeting = ", ".join(map(_written, sides[0] @ self._exact))
        equation = Listing([f"{_mix(side)} = ({meeting})" for side in sides])
        outlines = [self._outline(side > 0) for side in sides if self._has_bias]
        return Failure(shares > 0, self._reasons(equation, *sides), outlines)

    def _oriented(self, dependency: Array) -> Array:
        return -dependency

    def _reasons(self, equation: Block, positive: Array, negative: Array) -> Sequence[Block]:
        return [
            Text("One place is both a weighted mean of + points and a weighted mean of − points:"),
            equation,
            Text("There w·x + b would have to be above 0, and also not above 0."),
        ]

    def _outline(self, is_member: Array) -> Line:
        corners = np.pad(self.points[is_member], ((0, 0), (0, 1)))
        corners = np.vstack([corners, corners[0]]) if len(corners) > 2 else corners
        return Line("", corners[:, 0], corners[:, 1], is_guide=True)

    def _solve(self, is_positive: Array, offsets: Array | int = 0) -> Array:
        return self._reduction.solver @ (np.where(is_positive, 1, -1).astype(object) + offsets)

    def witness(self, is_positive: Array) -> str:
        return f"{_sum(self._solve(is_positive), [''] * self._has_bias + list(self.names))} > 0"


class HalfSpacesThroughOrigin(HalfSpaces):
    rule = "A line or plane through the origin calls a point + if w·x > 0."
    proof = (
        "The points are linearly independent, so the equations w·x = ±1 have a solution for every "
        "choice of signs."
    )
    _has_bias = False

    def _oriented(self, dependency: Array) -> Array:
        return dependency  # Its last term is positive, so some point is +.

    def _reasons(self, equation: Block, positive: Array, negative: Array) -> Sequence[Block]:
        where = "a sum of multiples of − points" if negative.any() else "the origin"
        return [
            Text(f"A weighted mean of + points is {where}:"),
            equation,
            Text("There w·x would have to be above 0, and also not above 0."),
        ]


class Circles(HalfSpaces):
    """‖x − c‖² ≤ r² says that ‖x‖² is at most 2c·x + r² − ‖c‖², which is linear in x."""

    rule = "A circle, or in more columns a sphere, calls a point + if it is inside or on it."
    proof = (
        "No point is on a line or plane through the others. So for every choice of signs, "
        "a centre c and radius r solve the equations r² − ‖x − c‖² = ±1."
    )

    @cached_property
    def _squares(self) -> Array:
        return (self._exact**2).sum(axis=1)

    def _oriented(self, dependency: Array) -> Array:
        return dependency if dependency @ self._squares > 0 else -dependency

    def _reasons(self, equation: Block, positive: Array, negative: Array) -> Sequence[Block]:
        centre = positive @ self._exact
        outer, inner = (_written(s @ self._squares - centre @ centre) for s in (positive, negative))
        return [
            super()._reasons(equation, positive, negative)[0],
            equation,
            Text(
                f"With the same weights, the mean squared distance from there is {outer} for the "
                f"+ points and {inner} for the − points. So from any centre the + points are on "
                "average at least as far, and a circle that holds them all holds a − point."
            ),
        ]

    def witness(self, is_positive: Array) -> str:
        if not is_positive.any():
            return "any circle away from the points"
        solution = self._solve(is_positive, self._squares)
        centre = solution[1:] / 2
        radius = coordinate(math.sqrt(solution[0] + centre @ centre))
        return f"centre ({', '.join(map(_written, centre))}), radius {radius}"
