"""Losses of a score z against a target, each with its slope dL/dz and its curvature d²L/dz².

A target for two classes is 1 or 0, and y below is the matching +1 or −1.
"""

import math

from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.elementary import exp, log1p
from workings.engines.instructions import element, select, set_element
from workings.engines.simd import LANES, load, splat, store, sum_lanes

SQUARED, LOGISTIC, SOFTMAX, HINGE, SQUARED_HINGE, POISSON, GAMMA, PINBALL = range(8)

Loss = tuple[float, float, float]  # Value, slope and curvature.


@inline
def squared(score: float, target: float) -> Loss:
    """½(z − t)²"""
    error = score - target
    return 0.5 * error * error, error, 1.0


@inline
def logistic(score: float, target: float) -> Loss:
    """Cross-entropy, −t·ln p − (1 − t)·ln(1 − p) with p = 1/(1 + e⁻ᶻ), which is ln(1 + e⁻ʸᶻ)."""
    sign = 2.0 * target - 1.0
    margin, small = sign * score, exp(-abs(score))
    likelier = 1.0 / (1.0 + small)
    other = small * likelier
    value = log1p(small) + select(margin < 0.0, -margin, 0.0)
    return value, -sign * select(margin < 0.0, likelier, other), likelier * other


@inline
def hinge(score: float, target: float) -> Loss:
    """max(0, 1 − yz)"""
    sign = 2.0 * target - 1.0
    is_short = sign * score < 1.0
    return select(is_short, 1.0 - sign * score, 0.0), select(is_short, -sign, 0.0), 0.0


@inline
def squared_hinge(score: float, target: float) -> Loss:
    """max(0, 1 − yz)²"""
    shortfall, slope, _ = hinge(score, target)
    return shortfall * shortfall, 2.0 * shortfall * slope, 2.0 * abs(slope)


@inline
def poisson(score: float, target: float) -> Loss:
    """eᶻ − tz"""
    mean = exp(score)
    return mean - target * score, mean - target, mean


@inline
def gamma(score: float, target: float) -> Loss:
    """z + t·e⁻ᶻ"""
    ratio = target * exp(-score)
    return score + ratio, 1.0 - ratio, ratio


@inline
def pinball(score: float, target: float, quantile: float) -> Loss:
    """q(t − z) if z is too low, and (1 − q)(z − t) if too high. 1 stands in for its curvature."""
    slope = select(score > target, 1.0 - quantile, select(score < target, -quantile, 0.0))
    return slope * (score - target), slope, 1.0


@inline
def one_of_softmax(log_probability: float, is_label: bool) -> Loss:
    """One class's part of the cross-entropy, with the slope and curvature for its own score."""
    probability = exp(log_probability)
    slope = probability - select(is_label, 1.0, 0.0)
    return select(is_label, -log_probability, 0.0), slope, max(probability * (1 - probability), 0.0)


@subroutine
def softmax(scores: Array, n_classes: int, labels: Array, losses: Array) -> None:
    """Turn each row's scores into probabilities pₖ = exp(zₖ)/Σ exp(z), in place.

    `scores` is contiguous and padded, and its padding becomes 0. If there are `labels`, `losses`
    gets each row's cross-entropy, −ln p of its label, whose slope is pₖ − [k is the label].
    """
    width = scores.shape[1]
    for row in range(len(scores)):
        own = scores[row]
        top = own[0]
        for label in range(1, n_classes):
            top = select(own[unsigned(label)] > top, own[unsigned(label)], top)
        for label in range(n_classes, width):
            own[unsigned(label)] = -1e300
        for at in range(0, width, LANES):
            store(own, at, load(own, at) - splat(top))
        if len(labels):
            losses[row] = -own[unsigned(labels[row])]
    for at in range(scores.size):
        set_element(scores, at, exp(element(scores, at)))
    for row in range(len(scores)):
        own, sums = scores[row], splat(0.0)
        for at in range(0, width, LANES):
            sums += load(own, at)
        total = sum_lanes(sums)
        for at in range(0, width, LANES):
            store(own, at, load(own, at) * splat(1.0 / total))
        if len(labels):
            losses[row] += math.log(total)
