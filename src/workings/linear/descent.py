"""Fit by batch, mini-batch or stochastic gradient descent, and keep the first steps to show."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.base.parameters import (
    ARRAY,
    FINITE,
    FLAG,
    NONE,
    POSITIVE,
    RANDOM_STATE,
    draw_seeds,
    is_changed,
    one_of,
    whole,
)
from workings.engines import losses
from workings.engines.compiling import Array, frozen
from workings.engines.linear.cost import Cost
from workings.engines.linear.curvature import GREATEST_CURVATURE
from workings.engines.linear.descent import Stride, take_all_steps, take_steps, whole_step
from workings.engines.linear.rows import squared_lengths
from workings.engines.linear.vectors import dot
from workings.engines.randomness import reshuffle
from workings.engines.threads import stop_if_cancelled
from workings.linear.training import Training
from workings.notices import counted

DESCENT_SOLVERS = ("gd", "minibatch", "sgd")
START_RULES = {"coef_init": NONE | ARRAY | FINITE, "intercept_init": NONE | ARRAY | FINITE}
DESCENT_RULES = START_RULES | {
    "learning_rate": one_of("auto") | POSITIVE,
    "batch_size": NONE | whole(1),
    "shuffle": FLAG,
    "random_state": RANDOM_STATE,
}
_ONLY_FOR_DESCENT = {
    "learning_rate": "auto",
    "batch_size": None,
    "coef_init": None,
    "intercept_init": None,
    "shuffle": True,
}
_USUAL_BATCH = 32
_STEPS_KEPT, _MOST_WEIGHTS_KEPT = 6, 1 << 16
_DIVERGED = 1e6  # Times the starting cost.
_ROUNDING = 1e-16
_POWER_STEPS = 6


class Move(NamedTuple):
    """One step. The weights are laid out as the kernels have them."""

    rows: Array | None  # None for all of them.
    before: Array
    gradient: Array
    rate: float
    after: Array


@dataclass
class Descent:
    cost: Cost
    limit: float  # The cost has limit·Σ|w| added.
    weights: Array
    costs: list[float] = field(default_factory=list)  # At the start, and after each pass.
    moves: list[Move] = field(default_factory=list)
    n_steps: int = 0

    def __post_init__(self) -> None:
        self._limits = np.full(
            (self.cost.size - 1) * self.weights.shape[1] * (self.limit > 0), self.limit
        )
        self._penalties = frozen(np.broadcast_to(self.cost.padded_penalties, self.weights.shape))

    @property
    def _is_keeping(self) -> bool:
        return len(self.moves) < (_STEPS_KEPT if self.weights.size <= _MOST_WEIGHTS_KEPT else 1)

    def measure(self) -> Array:
        """Note the cost, and return the gradient of its smooth part."""
        value, gradient = self.cost.at(self.weights)
        self.costs.append(
            value + self.limit * np.abs(self.weights.ravel()[: len(self._limits)]).sum()
        )
        return gradient

    def steepest(self, gradient: Array) -> Array:
        """The gradient of the whole cost, with the slope of |w| at 0 chosen to make it least."""
        slopes, count = gradient.copy().ravel(), len(self._limits)
        signs = np.sign(self.weights.ravel()[:count])
        slopes[:count] += np.where(
            signs, signs * self.limit, -slopes[:count].clip(-self.limit, self.limit)
        )
        return slopes.reshape(gradient.shape)

    def step_on_all(self, gradient: Array, rate: float) -> None:
        before = self.weights.copy()
        whole_step(self.weights.reshape(-1), gradient.reshape(-1), self._limits, rate)
        if self._is_keeping:
            self.moves.append(Move(None, before, gradient, rate, self.weights.copy()))
        self.n_steps += 1

    def steps_on_batches(self, order: Array, batch_size: int, rate: float) -> None:
        stride = Stride(
            rate,
            batch_size,
            self.cost.total_mass / self.cost.problem.rows.n_rows,
            self._penalties,
            self._limits,
        )
        self.n_steps += -(-len(order) // batch_size)
        while len(order) and self._is_keeping:
            rows = order[:batch_size]
            order = order[batch_size:]
            before = self.weights.copy()
            gradient = take_steps(self.weights, self.cost.problem, rows, stride)
            self.moves.append(Move(rows.copy(), before, gradient, rate, self.weights.copy()))
        take_all_steps(self.weights, self.cost.problem, order, stride)


def uses_descent(model: Any) -> bool:
    """Also refuses settings that the chosen solver would ignore."""
    if model.batch_size is not None and model.solver != "minibatch":
        raise ValueError(f"batch_size is for solver='minibatch', not {model.solver!r}.")
    if model.solver in DESCENT_SOLVERS:
        return True
    for name, default in _ONLY_FOR_DESCENT.items():
        if is_changed(getattr(model, name), default):
            raise ValueError(
                f"{name} is for gradient descent. Set solver to 'gd', 'minibatch' or 'sgd'."
            )
    return False


def _safe_rate(cost: Cost, batch_size: int | None) -> float:
    """1 over the greatest curvature, which for all the rows comes by power iteration."""
    problem = cost.problem
    zeros = frozen(np.zeros(problem.rows.n_rows))
    quadratic = Cost(
        problem._replace(targets=zeros, loss=losses.SQUARED, n_outputs=1),
        0 * cost.penalties,
        cost.n_jobs,
    )
    vector, greatest = quadratic.zero_weights(), 0.0
    vector[: cost.size, 0] = np.random.default_rng(0).normal(size=cost.size)
    for _ in range(_POWER_STEPS):
        vector = quadratic.at(vector / (np.abs(vector).max() or 1))[1]
    if size := np.abs(vector).max():
        vector /= size
        greatest = dot(vector, quadratic.at(vector)[1]) / dot(vector, vector)
    if batch_size is not None:
        lengths = squared_lengths(problem.rows) + 1
        if len(problem.masses):
            lengths *= problem.masses / problem.masses.mean()
        greatest += lengths.max() / batch_size
    return 1 / (GREATEST_CURVATURE[problem.loss] * greatest + cost.penalties.max() or 1)


def _diverged(model: Any, descent: Descent, rate: float, safe: float) -> ValueError:
    last = f"{descent.costs[-1]:.3g}" if math.isfinite(descent.costs[-1]) else "infinity"
    advice = "" if model.design_.is_scaled else ", or set scale=True"
    return ValueError(
        f"Gradient descent diverged: at learning_rate={rate:g}, the cost rose from "
        f"{descent.costs[0]:.3g} to {last} in {counted(len(descent.costs) - 1, 'pass', 'passes')}. "
        f"Use a rate of about {safe:.2g}{advice}."
    )


def descend(model: Any, training: Training, cost: Cost, limit: float = 0.0) -> Descent:
    """Stop when the gradient promises a fall of under `tol` of the cost, in any units.

    An automatic rate for batches is halved after each pass that does not lower the cost.
    """
    n_rows, n_outputs = len(training.targets), cost.problem.n_outputs
    batch_size = {"gd": None, "sgd": 1, "minibatch": min(model.batch_size or _USUAL_BATCH, n_rows)}[
        model.solver
    ]
    is_automatic, rough = model.learning_rate == "auto", training.rough_solver(cost)
    rate = _safe_rate(cost, batch_size) if is_automatic else float(model.learning_rate)
    descent = Descent(
        cost,
        limit,
        training.start(model.coef_init, model.intercept_init, cost.zero_weights(), n_outputs),
    )
    order = np.arange(n_rows)
    seed = draw_seeds(model.random_state, 1)
    costs = descent.costs
    gradient, max_iter = descent.measure(), model.max_iter or 1000
    bound = _DIVERGED * max(costs[0], cost.at(cost.zero_weights())[0])
    # An exact fit has no cost to measure against, so a share of the simplest model's stands in.
    usual = (
        training.target_variance / 2 + _ROUNDING * costs[0]
        if cost.problem.loss == losses.SQUARED
        else 1.0
    )
    for _ in range(max_iter):
        stop_if_cancelled()
        if batch_size is None:
            descent.step_on_all(gradient, rate)
        else:
            if model.shuffle:
                reshuffle(order, seed)
            # Rows of a short last batch would count for more, which no smaller rate would cure.
            n_spare = n_rows % batch_size * is_automatic
            descent.steps_on_batches(order[: n_rows - n_spare], batch_size, rate)
            descent.steps_on_batches(
                order[n_rows - n_spare :], batch_size, rate * n_spare / batch_size
            )
        with np.errstate(over="ignore", invalid="ignore"):
            gradient = descent.measure()
        if not costs[-1] <= bound:
            raise _diverged(model, descent, rate, _safe_rate(cost, batch_size))
        slopes = descent.steepest(gradient)
        if model.tol is not None and dot(slopes, rough(slopes)) / 2 <= model.tol * max(
            costs[-1], model.tol * usual
        ):
            return descent
        rate /= 1 + (is_automatic and costs[-1] > costs[-2])
    if costs[-1] > costs[0]:
        warn_unconverged(
            f"The cost rose from {costs[0]:.4g} to {costs[-1]:.4g}. Lower learning_rate."
        )
    elif model.tol is not None:
        advice = "" if training.design.is_scaled else ", or set scale=True"
        warn_unconverged(
            f"Gradient descent had not converged after {counted(max_iter, 'pass', 'passes')}. "
            f"Raise max_iter{advice}."
        )
    return descent
