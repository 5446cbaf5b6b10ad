"""Quick passes over input that every fit makes."""

import numpy as np

from workings.engines.compiling import Array, frozen, vectorised_kernel

_INFINITY_BITS = np.int64(0x7FF0000000000000)
_ALL_BUT_SIGN = np.int64(0x7FFFFFFFFFFFFFFF)


@vectorised_kernel
def _count_infinities(bits: Array) -> int:
    count = 0
    for position in range(len(bits)):
        count += bits[position] & _ALL_BUT_SIGN == _INFINITY_BITS
    return count


def has_infinity(values: Array) -> bool:
    if values.dtype.kind != "f" or not values.size:
        return False
    if values.dtype == np.float64 and values.size > 4096 and values.flags.forc:
        return _count_infinities(frozen(values.ravel("K").view(np.int64))) > 0
    extremes = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return bool(extremes[0] == -np.inf or extremes[1] == np.inf)
