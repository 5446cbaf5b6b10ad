"""Rules that move weights against a gradient. Each changes its flat arrays in place.

They are steps for kernels to call, and their loops suit a `vectorised_kernel`.
"""

import math

from workings.engines.compiling import Array, inline

_NEGLIGIBLE = 1e-200


@inline
def _flushed(value: float) -> float:
    """What decays at every step would become subnormal, which many processors handle slowly."""
    return 0.0 if abs(value) < _NEGLIGIBLE else value


@inline
def plain_step(weights: Array, gradient: Array, rate: float) -> None:
    """w ← w − rate·g"""
    for i in range(len(weights)):
        weights[i] -= rate * gradient[i]


@inline
def momentum_step(
    weights: Array, gradient: Array, velocities: Array, rate: float, momentum: float, nesterov: bool
) -> None:
    """v ← momentum·v − rate·g, then w ← w + v.

    Nesterov's form looks one step further ahead: w ← w + momentum·v − rate·g.
    """
    for i in range(len(weights)):
        push = rate * gradient[i]
        velocity = _flushed(momentum * velocities[i] - push)
        velocities[i] = velocity
        weights[i] = _flushed(weights[i] + (momentum * velocity - push if nesterov else velocity))


@inline
def adam_rate(rate: float, beta_1: float, beta_2: float, step: int) -> float:
    """The rate of step 1, 2, …, corrected for running means that start at 0."""
    return rate * math.sqrt(1.0 - beta_2 ** float(step)) / (1.0 - beta_1 ** float(step))


@inline
def adam_step(
    weights: Array,
    gradient: Array,
    means: Array,
    mean_squares: Array,
    rate: float,
    beta_1: float,
    beta_2: float,
    epsilon: float,
) -> None:
    """m ← β₁·m + (1 − β₁)·g and v ← β₂·v + (1 − β₂)·g², then w ← w − rate·m/(√v + ε).

    `rate` comes from `adam_rate`.
    """
    for i in range(len(weights)):
        slope = gradient[i]
        mean = _flushed(beta_1 * means[i] + (1.0 - beta_1) * slope)
        mean_square = _flushed(beta_2 * mean_squares[i] + (1.0 - beta_2) * (slope * slope))
        means[i] = mean
        mean_squares[i] = mean_square
        weights[i] = _flushed(weights[i] - rate * mean / (math.sqrt(mean_square) + epsilon))
