"""The sums behind Pearson's correlation of many columns with one target, in one pass."""

import numpy as np

from workings.engines.compiling import Array, frozen, kernel
from workings.engines.counts import Moments
from workings.engines.instructions import fma
from workings.engines.simd import LANES, load, load_up_to, padded, splat, store, where_known

_TILE = 32  # Rows whose sums stay in registers.
_N_SUMS = 6


@kernel
def _add_products(block: Array, targets: Array, weights: Array, sums: Array) -> None:
    """For each column: an origin, and then Σw, Σw·d, Σw·d², Σw·t and Σw·d·t over its known rows.

    Here d is measured from the origin, the first value met, so a large offset costs no precision.
    """
    n_rows, n_columns = block.shape
    zero, step = splat(0.0), sums.shape[1]
    for tile in range(0, n_rows, _TILE):
        for at in range(0, n_columns, LANES):
            origin, mass, first = load(sums, at), load(sums, at + step), load(sums, at + 2 * step)
            second, level = load(sums, at + 3 * step), load(sums, at + 4 * step)
            product = load(sums, at + 5 * step)
            for row in range(tile, min(tile + _TILE, n_rows)):
                values = load_up_to(block, row * n_columns + at, n_columns - at)
                origin, target = where_known(origin, origin, values), splat(targets[row])
                weight = where_known(values, splat(weights[row] if len(weights) else 1.0), zero)
                gap = where_known(values, values - origin, zero)
                weighted = weight * gap
                mass, first, second = mass + weight, first + weighted, fma(weighted, gap, second)
                level, product = fma(weight, target, level), fma(weighted, target, product)
            for place, total in enumerate((origin, mass, first, second, level, product)):
                store(sums, at + place * step, total)


class Products:
    """Σ w·(x − mean)² and Σ w·(x − mean)·t by column, which add up over blocks of rows."""

    def __init__(self, block: Array, targets: Array, weights: Array) -> None:
        sums = np.zeros((_N_SUMS, padded(block.shape[1])))
        sums[0] = np.nan
        _add_products(frozen(block), frozen(targets), frozen(weights), sums)
        origin, mass, first, second, self.level, product = sums[:, : block.shape[1]]
        self.moments = Moments.of_sums(origin, mass, first, second)
        self.products = product - first / np.where(mass > 0, mass, 1) * self.level

    def __iadd__(self, other: "Products") -> "Products":
        mine, theirs = self.moments, other.moments
        self.moments = mine.merged(theirs)
        self.products += other.products + (mine.means - self.moments.means) * self.level
        self.products += (theirs.means - self.moments.means) * other.level
        self.level = self.level + other.level
        return self
