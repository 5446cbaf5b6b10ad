"""Minimise a smooth, convex cost by L-BFGS, started from a Hessian whenever one is worth its price.

A Hessian makes each step far better, but may cost as much as many gradients. So one is taken each
time that the gradients since the last have cost as much as it would. On a small problem that is at
every step, which is Newton's method. SciPy's L-BFGS cannot start from a given Hessian.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

import numpy as np

from workings.engines import losses
from workings.engines.compiling import Array
from workings.engines.linear.cost import Cost
from workings.engines.linear.curvature import MOST_HESSIAN_CELLS, Solver, hessian_solver
from workings.engines.linear.vectors import add_scaled, dot

_MEMORY, _MEMORY_FOR_MANY_WEIGHTS, _MANY_WEIGHTS = 10, 5, 100_000
_SMALL_WORK, _MOST_PATIENCE = 6e6, 40
_SUFFICIENT_DECREASE, _MOST_SHRINKINGS = 1e-4, 40
_NEAR, _GRACE = 100, 3  # So many gaps from the end, a Hessian waits so many more steps.
_MINUTE = 1e-10
_ROUNDING = 1e-14


Point = tuple[float, Array]  # The cost and its gradient.


class Goal(NamedTuple):
    """A step that promises little is not proof. One extreme cell, or two columns that are nearly
    the same, can hide a long way down. So the slopes must be small too, or the promise minute.
    """

    gap: float  # The fall in the cost that a step may still promise.
    slopes: Array  # The largest slope that each column's weights may still have.
    max_iter: int

    def is_met(self, promise: float, gradient: Array) -> bool:
        if promise > self.gap:
            return False
        return promise <= _MINUTE * self.gap or bool(
            (np.abs(gradient[: len(self.slopes)].T) <= self.slopes).all()
        )


class Minimum(NamedTuple):
    weights: Array
    costs: list[float]  # At the start, and after each step.
    has_converged: bool


class _Lesson(NamedTuple):
    """What one step taught about the curvature."""

    step: Array
    change: Array  # In the gradient.
    product: float


def _newton_step(gradient: Array, lessons: deque[_Lesson], solve: Solver) -> Array:
    """H⁻¹·g, by the two-loop recursion."""
    if not lessons:
        return solve(gradient)
    rest, shares = gradient.copy(), []
    for lesson in reversed(lessons):
        shares.append(dot(lesson.step, rest) / lesson.product)
        add_scaled(rest, -shares[-1], lesson.change)
    last = lessons[-1]
    step = solve(rest)
    step *= last.product / dot(last.change, solve(last.change))
    for lesson in lessons:
        add_scaled(step, shares.pop() - dot(lesson.change, step) / lesson.product, lesson.step)
    return step


def _exact_search(
    cost: Cost, value: float, gradient: Array, step: Array, slope: float
) -> Point | None:
    """On a quadratic the gradient is linear along the step, so one pass finds its zero."""
    change = cost.without_targets.at(step)[1]
    if not (curvature := dot(step, change)) > 0:
        return None
    step *= (length := -slope / curvature)
    return value + length * slope / 2, gradient + length * change


def _backtrack(cost: Cost, weights: Array, value: float, step: Array, slope: float) -> Point | None:
    for _ in range(_MOST_SHRINKINGS):
        new_value, new_gradient = cost.at(weights + step)
        if new_value <= value + _SUFFICIENT_DECREASE * slope + _ROUNDING * value:
            return new_value, new_gradient
        # The lowest point of the parabola through what is known.
        length = -slope / (2 * (new_value - value - slope)) if new_value < math.inf else 0
        step *= (length := min(max(length, 0.1), 0.5))
        slope *= length
    return None


def _hessians(cost: Cost, always_newton: bool) -> Iterator[tuple[float, bool]]:
    """The steps before each Hessian, and whether it covers how softmax's classes interact."""
    size, n_outputs = cost.size, cost.problem.n_outputs
    if n_outputs * size**2 > MOST_HESSIAN_CELLS or cost.problem.loss == losses.SQUARED:
        yield from repeat((math.inf, False))
    can_be_whole = (
        cost.problem.loss == losses.SOFTMAX and (size * n_outputs) ** 2 <= MOST_HESSIAN_CELLS
    )
    if always_newton or cost.hessian_work(can_be_whole) <= _SMALL_WORK:
        yield from repeat((0, can_be_whole))
    price = min(cost.hessian_work(False) / cost.gradient_work, _MOST_PATIENCE)
    of_whole = cost.hessian_work(True) / cost.gradient_work if can_be_whole else math.inf
    # Whole Hessians take over once the cheaper ones have cost as much as one of them.
    for count in itertools.count(1):
        if count * price >= of_whole:
            yield from repeat((min(of_whole, _MOST_PATIENCE) / 2, True))
        yield price, False


def minimise(
    cost: Cost, weights: Array, rough: Solver, goal: Goal, always_newton: bool = False
) -> Minimum:
    """A line search rescales its step in place."""
    plan, is_quadratic = _hessians(cost, always_newton), cost.problem.loss == losses.SQUARED
    (patience, is_whole), (value, gradient) = next(plan), cost.at(weights)
    memory = _MEMORY if weights.size < _MANY_WEIGHTS else _MEMORY_FOR_MANY_WEIGHTS
    lessons: deque[_Lesson] = deque(maxlen=memory)
    costs, solve, age = [value], rough, 0
    while True:
        step = _newton_step(gradient, lessons, solve) if patience else None
        is_near = (
            solve is not rough and step is not None and dot(gradient, step) <= _NEAR * goal.gap
        )
        if step is None or age >= patience + _GRACE * is_near:
            solve, age = hessian_solver(cost, weights, is_whole), 0
            patience, is_whole = next(plan)
            lessons.clear()
            step = solve(gradient)
        step *= -1
        slope = dot(gradient, step)
        if goal.is_met(-slope / 2, gradient):
            return Minimum(weights + step, costs, True)
        found = None
        if len(costs) <= goal.max_iter:
            found = (
                _exact_search(cost, value, gradient, step, slope)
                if is_quadratic
                else _backtrack(cost, weights, value, step, slope)
            )
        if found is None:
            return Minimum(weights, costs, is_quadratic and -slope / 2 <= goal.gap)
        if patience and (product := dot(step, change := found[1] - gradient)) > 0:
            lessons.append(_Lesson(step, change, product))
        weights, (value, gradient), age = weights + step, found, age + 1
        costs.append(value)
