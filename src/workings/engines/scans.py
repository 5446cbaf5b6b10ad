"""Quick passes over input that every fit makes."""

import numpy as np

from workings.engines.compiling import Array, frozen, vectorised_kernel

_INFINITY_BITS = np.int64(0x7FF0000000000000)
_ALL_BUT_SIGN = np.int64(0x7FFFFFFFFFFFFFFF)


@vectorised_kernel
def _count_unusual(bits: Array) -> tuple[int, int]:
    n_infinite = n_missing = 0
    for position in range(len(bits)):
        size = bits[position] & _ALL_BUT_SIGN
        n_infinite += size == _INFINITY_BITS
        n_missing += size > _INFINITY_BITS
    return n_infinite, n_missing


def infinity_and_gaps(values: Array) -> tuple[bool, bool]:
    """Whether any value is infinite, and whether any is NaN."""
    if values.dtype.kind != "f" or not values.size:
        return False, False
    if values.dtype == np.float64 and values.size > 4096 and values.flags.forc:
        n_infinite, n_missing = _count_unusual(frozen(values.ravel("K").view(np.int64)))
        return n_infinite > 0, n_missing > 0
    low, high = values.min(), values.max()
    if has_gaps := bool(low != low):
        low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return bool(low == -np.inf or high == np.inf), has_gaps


def has_infinity(values: Array) -> bool:
    return infinity_and_gaps(values)[0]
