"""Arithmetic on whole arrays of weights, with no temporary copy and none of BLAS's threads."""

from workings.engines.compiling import Array, kernel
from workings.engines.instructions import fma
from workings.engines.simd import LANES, load, splat, store, sum_lanes


@kernel
def dot(first: Array, second: Array) -> float:
    even, odd = splat(0.0), splat(0.0)
    for at in range(0, first.size, LANES):
        even, odd = odd, fma(load(first, at), load(second, at), even)
    return sum_lanes(even + odd)


@kernel
def add_scaled(target: Array, factor: float, source: Array) -> None:
    for at in range(0, target.size, LANES):
        store(target, at, fma(splat(factor), load(source, at), load(target, at)))
