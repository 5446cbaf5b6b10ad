"""exp and log as polynomials, right to a few units in the last place.

A loop that calls the C library's cannot be vectorised. One that calls these can, in a
`vectorised_kernel`.
"""

import math

from workings.engines.compiling import inline
from workings.engines.instructions import bits_of, fma, from_bits, select

_LOG2_E = 1 / math.log(2)
_LN2_HEAD = 0.6931471803691238  # Its last 20 bits are 0, so small multiples of it are exact.
_LN2_TAIL = 1.9082149292705877e-10
_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to a whole number, which lands in the lowest bits.
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
_LEAST_POWER, _GREATEST_POWER = -708.0, 709.0


@inline
def _cubic(x: float, a: float, b: float, c: float, d: float) -> float:
    """a + bx + cx² + dx³"""
    return fma(fma(d, x, c), x * x, fma(b, x, a))


@inline
def exp(x: float) -> float:
    """eˣ = 2ᵏ·eʳ, with r = x − k·ln 2 small. It is 0 below −708, and stops growing at 709."""
    held = select(x < _LEAST_POWER, _LEAST_POWER, select(x > _GREATEST_POWER, _GREATEST_POWER, x))
    rounded = fma(held, _LOG2_E, _ROUNDER)
    k = rounded - _ROUNDER
    r = fma(k, -_LN2_TAIL, fma(k, -_LN2_HEAD, held))
    fourth = (r * r) * (r * r)
    series = _cubic(r, 1 / 362_880, 1 / 3_628_800, 1 / 39_916_800, 1 / 479_001_600)
    series = fma(series, fourth, _cubic(r, 1 / 120, 1 / 720, 1 / 5040, 1 / 40_320))
    series = fma(series, fourth, _cubic(r, 1.0, 1 / 2, 1 / 6, 1 / 24))
    power = from_bits((bits_of(rounded) + _EXPONENT_BIAS) << _MANTISSA_BITS)
    return select(x < _LEAST_POWER, 0.0, fma(series, r, 1.0) * power)


@inline
def _twice_atanh(s: float) -> float:
    """ln((1 + s)/(1 − s)) = 2(s + s³/3 + s⁵/5 + …), for |s| up to 0.172."""
    square = s * s
    eighth = (square * square) * (square * square)
    series = fma(square, 2 / 19, 2 / 17)
    series = fma(series, eighth, _cubic(square, 2 / 9, 2 / 11, 2 / 13, 2 / 15))
    return s * fma(series, eighth, _cubic(square, 2.0, 2 / 3, 2 / 5, 2 / 7))


@inline
def log1p(x: float) -> float:
    """ln(1 + x) = k·ln 2 + ln m, with 1 + x = 2ᵏ·m and m near 1. For finite x from 0 up."""
    exponent = bits_of((1.0 + x) * math.sqrt(2.0)) >> _MANTISSA_BITS
    k = from_bits(bits_of(_ROUNDER) + exponent) - (_ROUNDER + _EXPONENT_BIAS)
    power = from_bits(exponent << _MANTISSA_BITS)
    return fma(k, _LN2_HEAD + _LN2_TAIL, _twice_atanh(((1.0 - power) + x) / ((1.0 + power) + x)))


@inline
def sigmoid(x: float) -> float:
    return 1.0 / (1.0 + exp(-x))


@inline
def tanh(x: float) -> float:
    """Near 0 it comes from a series, since 1 − e⁻²ˣ would lose its digits."""
    small, square = exp(-2.0 * abs(x)), x * x
    series = x * _cubic(square, 1.0, -1 / 3, 2 / 15, -17 / 315)
    return select(abs(x) < 0.02, series, math.copysign((1.0 - small) / (1.0 + small), x))
