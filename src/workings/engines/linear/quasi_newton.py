"""Minimise a smooth, convex cost by L-BFGS, started from a Hessian whenever one is worth its price.

A Hessian makes each step far better, but may cost as much as many gradients. So one is taken each
time that the gradients since the last have cost as much as it would. On a small problem that is at
every step, which is Newton's method. SciPy's L-BFGS cannot start from a given Hessian.
"""

import math
from collections import deque
from typing import NamedTuple

from workings.engines import losses
from workings.engines.compiling import Array
from workings.engines.linear.cost import Cost
from workings.engines.linear.curvature import MOST_HESSIAN_CELLS, Solver, hessian_solver
from workings.engines.linear.vectors import add_scaled, dot

_MEMORY, _MEMORY_FOR_MANY_WEIGHTS, _MANY_WEIGHTS = 10, 5, 100_000
_SMALL_WORK, _MOST_PATIENCE = 6e6, 40
_SUFFICIENT_DECREASE, _MOST_SHRINKINGS = 1e-4, 40
_NEAR = 100  # Times the gap. From there, a fresh Hessian would not pay.
_ROUNDING = 1e-14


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


def _line_search(
    cost: Cost, weights: Array, value: float, gradient: Array, step: Array, slope: float
) -> tuple[float, Array] | None:
    """Rescale the step, in place, until the cost falls. Gives the cost and gradient there."""
    for _ in range(_MOST_SHRINKINGS):
        new_value, new_gradient = cost.at(weights + step)
        if cost.problem.loss == losses.SQUARED:
            # The gradient is linear along the step, so its zero needs no further pass.
            new_gradient -= gradient
            if not (curvature := dot(step, new_gradient)) > 0:
                return None
            step *= (length := -slope / curvature)
            return value + length * slope / 2, gradient + length * new_gradient
        if new_value <= value + _SUFFICIENT_DECREASE * slope + _ROUNDING * value:
            return new_value, new_gradient
        # The lowest point of the parabola through what is known.
        length = -slope / (2 * (new_value - value - slope)) if new_value < math.inf else 0
        step *= (length := min(max(length, 0.1), 0.5))
        slope *= length
    return None


def _plan(cost: Cost, always_newton: bool) -> tuple[float, bool]:
    """The steps between Hessians, and whether those cover how softmax's classes interact."""
    size, n_outputs = cost.size, cost.problem.n_outputs
    can_be_whole = (
        cost.problem.loss == losses.SOFTMAX and (size * n_outputs) ** 2 <= MOST_HESSIAN_CELLS
    )
    if can_be_whole and (always_newton or cost.hessian_work(True) <= _SMALL_WORK):
        return 0, True
    if n_outputs * size**2 > MOST_HESSIAN_CELLS or cost.problem.loss == losses.SQUARED:
        return math.inf, False
    work = cost.hessian_work(False)
    is_newton = always_newton or (work <= _SMALL_WORK and not can_be_whole)
    return 0 if is_newton else min(work / cost.gradient_work, _MOST_PATIENCE), False


def minimise(
    cost: Cost,
    weights: Array,
    rough: Solver,
    gap: float,
    max_iter: int,
    always_newton: bool = False,
) -> Minimum:
    """Stop once a further step promises to lower the cost by no more than `gap`."""
    patience, is_whole = _plan(cost, always_newton)
    memory = _MEMORY if weights.size < _MANY_WEIGHTS else _MEMORY_FOR_MANY_WEIGHTS
    lessons: deque[_Lesson] = deque(maxlen=memory)
    value, gradient = cost.at(weights)
    costs, solve, age = [value], rough, 0
    while True:
        step = _newton_step(gradient, lessons, solve) if patience else None
        is_near = solve is not rough and step is not None and dot(gradient, step) <= _NEAR * gap
        if step is None or (age >= patience and not is_near):
            solve, age = hessian_solver(cost, weights, is_whole), 0
            lessons.clear()
            step = solve(gradient)
        step *= -1
        slope = dot(gradient, step)
        if -slope / 2 <= gap:
            return Minimum(weights + step, costs, True)
        if len(costs) > max_iter or not (
            found := _line_search(cost, weights, value, gradient, step, slope)
        ):
            return Minimum(weights, costs, False)
        if patience and (product := dot(step, change := found[1] - gradient)) > 0:
            lessons.append(_Lesson(step, change, product))
        weights, (value, gradient), age = weights + step, found, age + 1
        costs.append(value)
