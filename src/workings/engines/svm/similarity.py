"""The kernel functions K(x, z), between a panel of target rows and a run of source rows."""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.elementary import tanh
from workings.engines.instructions import bits_of, element, fma, from_bits, set_element
from workings.engines.simd import splat
from workings.engines.svm import dots
from workings.engines.svm.panels import WIDTH, Pairing, Strip, load_strip, store_strip, target_row

# The last three are the radial kernel, with ‖x − z‖² worked out in different ways.
LINEAR, POLY, SIGMOID, PRECOMPUTED, RBF, RBF_BY_DIFFERENCES, RBF_IN_SINGLES = range(7)
RUN = 16 * dots.SOURCES_AT_ONCE  # So many sources' values stay in the fastest cache.

_LOG2_E, _LARGEST = 1 / math.log(2), 1e308
_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to a whole number, which lands in the lowest bits.
_LEAST_POWER, _MANTISSA_BITS = -500.0, 52
# (2ʳ − 1)/r for r from −½ to ½, as the polynomial through its values at Chebyshev's nodes.
_NODES = np.cos(np.pi * np.arange(0.5, 10) / 10) / 2
_SERIES = tuple(np.polyfit(_NODES, np.expm1(_NODES * math.log(2)) / _NODES, 8)[::-1].tolist())


class KernelFunction(NamedTuple):
    kind: int
    gamma: float
    coef0: float
    degree: int


@inline
def _power_of_two(x: float) -> float:
    """2ˣ = 2ᵏ·2ʳ, to 13 digits, for x up to 0. Most of a fit is spent here, so it is pared down."""
    held = _LEAST_POWER if x < _LEAST_POWER else x
    rounded = held + _ROUNDER
    r = held - (rounded - _ROUNDER)
    square, c = r * r, _SERIES
    even = fma(fma(fma(fma(c[7], square, c[5]), square, c[3]), square, c[1]), square, 1.0)
    odd = fma(fma(fma(fma(c[8], square, c[6]), square, c[4]), square, c[2]), square, c[0])
    return from_bits(bits_of(fma(odd, r, even)) + (bits_of(rounded) << _MANTISSA_BITS))


@inline
def _look_up(pairing: Pairing, first_target: int, first: int, stop: int) -> None:
    """A target's row holds its values of a precomputed kernel, and a source is a column of it.

    In training the sources have rows too, and reading along those touches less memory.
    """
    given, picks, values = pairing.targets.values, pairing.source_picks, pairing.values
    width = pairing.targets.n_columns
    source_step, target_step = (width, 1) if len(pairing.sources.values) else (1, width)
    for lane in range(WIDTH):
        start = target_row(pairing, first_target + lane) * target_step
        for source in range(first, stop):
            value = element(given, start + picks[unsigned(source)] * source_step)
            set_element(values, (source - first) * WIDTH + lane, value)


@inline
def _times(left: Strip, right: Strip) -> Strip:
    return left[0] * right[0], left[1] * right[1]


@inline
def _polynomial(function: KernelFunction, values: Array, count: int) -> None:
    """(γ·x·z + r)^degree, by repeated squaring."""
    gamma, coef0 = splat(function.gamma), splat(function.coef0)
    for at in range(0, count, WIDTH):
        low, high = load_strip(values, at)
        base, power = (fma(gamma, low, coef0), fma(gamma, high, coef0)), (splat(1.0), splat(1.0))
        exponent = function.degree
        while exponent > 1:
            if exponent & 1:
                power = _times(power, base)
            base, exponent = _times(base, base), exponent >> 1
        store_strip(values, at, _times(power, base) if exponent else power)


@subroutine
def fill_values(
    function: KernelFunction, pairing: Pairing, first_target: int, first: int, stop: int
) -> None:
    """K between the panel and the sources from `first` to `stop`, of which there are up to RUN."""
    kind, gamma, coef0 = function.kind, function.gamma, function.coef0
    values, count = pairing.values, (stop - first) * WIDTH
    if kind == PRECOMPUTED:
        _look_up(pairing, first_target, first, stop)
    elif kind == RBF_BY_DIFFERENCES:
        dots.dense_differences(pairing, first, stop)
    elif kind == RBF_IN_SINGLES:
        dots.single_precision_dots(pairing, first, stop)
    elif len(pairing.sources.starts):
        dots.sparse_dots(pairing, first, stop)
    else:
        dots.dense_dots(pairing, first, stop)

    if kind == POLY:
        _polynomial(function, values, count)
    elif kind == SIGMOID:
        for at in range(count):
            set_element(values, at, tanh(fma(gamma, element(values, at), coef0)))
    elif kind >= RBF:  # exp(−γ·‖x − z‖²), from −½‖x − z‖²
        factor = min(2 * gamma * _LOG2_E, _LARGEST)
        for at in range(count):
            set_element(values, at, _power_of_two(factor * element(values, at)))
