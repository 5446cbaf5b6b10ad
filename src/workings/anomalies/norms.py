"""What is usual for one column, in each of some groups of rows, and how far a value is from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from workings.anomalies.quantiles import group_quantiles
from workings.base.estimator import State
from workings.base.saving import saved_array
from workings.engines.compiling import Array

QUARTILE = float(ndtri(0.75))  # Of a standard normal distribution.
SMALLEST_SPREAD = 1e-300
_LARGEST_Z = 1e100  # Its square stays finite.
_ROWS_OF_PRIOR = 20


def standardised(values: Array, centres: Array, spreads: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.clip((values - centres) / spreads, -_LARGEST_Z, _LARGEST_Z)


def robust_moments(
    values: Array, copies: Array, groups: Array, n_groups: int, tails: Sequence[float] = (0.25, 0.1)
) -> tuple[Array, ...]:
    """Each group's rows, median and spread.

    The spread is the largest σ that the range between any pair of `tails` suggests, such as
    IQR/1.349. If that is 0, it is the root mean square about the median.
    """
    known = values == values
    values, copies, groups = values[known], copies[known], groups[known]
    sizes = np.bincount(groups, copies, n_groups).astype(float)
    with np.errstate(over="ignore", invalid="ignore"):
        shares = [0.5, *tails, *(1 - tail for tail in tails)]
        medians, *ends = group_quantiles(values, copies, groups, n_groups, shares)
        lows, highs = np.reshape(ends, (2, len(tails), n_groups))
        spreads = ((highs - lows) / (-2 * ndtri(tails))[:, None]).max(axis=0)
        squares = np.bincount(groups, copies * (values - medians[groups]) ** 2, n_groups)
        spreads = np.where(spreads > 0, spreads, np.sqrt(squares / sizes))
    return sizes, medians, spreads


@dataclass(frozen=True)
class NumberNorm:
    sizes: Array
    centres: Array
    spreads: Array

    @classmethod
    def learn(cls, values: Array, copies: Array, groups: Array, n_groups: int) -> "NumberNorm":
        """A small group's spread is drawn towards that of all the groups, as a geometric mean."""
        values, everyone = values.astype(float), np.zeros(len(values), np.intp)
        sizes, centres, spreads = robust_moments(values, copies, groups, n_groups)
        _, (median,), (overall,) = robust_moments(values, copies, everyone, 1)
        (pooled,) = robust_moments(values - centres[groups], copies, everyone, 1)[2]
        overall = overall if overall > 0 else 1.0
        pooled = pooled if pooled > 0 else overall
        trust = sizes / (sizes + _ROWS_OF_PRIOR)
        spreads = pooled * np.where(spreads > 0, spreads / pooled, 1) ** trust
        centres = np.where(sizes > 0, centres, np.nan_to_num(median))
        return cls(sizes, centres, np.where(sizes > 0, spreads, overall))

    def z(self, values: Array, groups: Array) -> Array:
        """NaN for a missing value."""
        return standardised(values, self.centres[groups], self.spreads[groups])

    def state(self, name: str) -> dict[str, Array]:
        return {f"{name}_{key}": getattr(self, key) for key in ("sizes", "centres", "spreads")}

    @classmethod
    def restore(cls, state: State, name: str, n_groups: int) -> "NumberNorm":
        limits = {"sizes": 0, "centres": -np.inf, "spreads": SMALLEST_SPREAD}
        return cls(*(saved_array(state, f"{name}_{k}", (n_groups,), limits[k]) for k in limits))


@dataclass(frozen=True)
class LevelNorm:
    """A level's z is the one that a normal value passes as seldom as a row has so rare a level."""

    n_groups: int
    keys: Array  # level·n_groups + group, in order, for the pairs that occur.
    counts: Array

    @classmethod
    def learn(cls, codes: Array, copies: Array, groups: Array, n_groups: int) -> "LevelNorm":
        known = codes == codes
        keys = codes[known].astype(float) * n_groups + groups[known]
        keys, places = np.unique(keys, return_inverse=True)
        return cls(n_groups, keys, np.bincount(places, copies[known], len(keys)).astype(float))

    @cached_property
    def _groups(self) -> Array:
        return (self.keys % self.n_groups).astype(np.intp)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self._groups, self.counts, self.n_groups).astype(float)

    @cached_property
    def _as_rare(self) -> Array:
        """For each pair, the rows of its group whose level is no commoner."""
        pairs = self._groups + 1j * self.counts  # These sort by group, and then by count.
        ordered = np.sort(pairs)
        before = np.append(0, ordered.imag.cumsum())
        return (
            before[ordered.searchsorted(pairs, "right")]
            - before[ordered.searchsorted(self._groups)]
        )

    def _look_up(self, table: Array, codes: Array, groups: Array, absent: float) -> Array:
        keys = codes.astype(float) * self.n_groups + groups
        places = self.keys.searchsorted(keys)
        is_there = np.append(self.keys, -1)[places] == keys
        return np.where(is_there, np.append(table, 0)[places], absent)

    def count(self, codes: Array, groups: Array) -> Array:
        return self._look_up(self.counts, codes, groups, 0)

    def commonest(self, group: int) -> tuple[float, float]:
        """A group's commonest level, or NaN if it has no rows, and its count."""
        counts = np.append(0, self.counts * (self._groups == group))
        return np.append(np.nan, self.keys // self.n_groups)[counts.argmax()], counts.max()

    def rows_as_rare(self, codes: Array, groups: Array) -> Array:
        """A level that its group never had counts as half a row."""
        return self._look_up(self._as_rare, codes, groups, 0.5)

    def z(self, codes: Array, groups: Array) -> Array:
        """NaN for a missing value."""
        shares = self.rows_as_rare(codes, groups) / np.maximum(self.sizes[groups], 0.5)
        z = np.abs(ndtri(np.clip(shares, SMALLEST_SPREAD, 1) / 2))
        return np.where(codes == codes, z, np.nan)

    def state(self, name: str) -> dict[str, Array]:
        return {f"{name}_keys": self.keys, f"{name}_counts": self.counts}

    @classmethod
    def restore(cls, state: State, name: str, n_groups: int) -> "LevelNorm":
        shape = (state[f"{name}_keys"].size,)
        keys, counts = (saved_array(state, f"{name}_{k}", shape, 0) for k in ("keys", "counts"))
        if (np.diff(keys) <= 0).any() or (counts > _LARGEST_Z).any():
            raise ValueError("its counts of levels are not valid")
        return cls(n_groups, keys, counts)


Norm = NumberNorm | LevelNorm
