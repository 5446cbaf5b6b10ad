"""How much columns say about the class, from their tables of counts. Logarithms are base 2."""

import math
from functools import cached_property

import numpy as np
from scipy.special import entr, xlogy

from workings.engines.compiling import Array, frozen, inline, kernel
from workings.engines.trees.pruning import chi_squared

_LARGE_CELL = 50  # From this expected count up, a series is as good as the exact sum.
_NEGLIGIBLE = 1e-13


def entropies(counts: Array) -> Array:
    """−Σ p·log₂ p along the last axis."""
    totals = counts.sum(axis=-1, keepdims=True)
    return entr(counts / np.where(totals > 0, totals, 1)).sum(axis=-1) / math.log(2) + 0.0


def x_log_x_table(largest: int) -> Array:
    whole = np.arange(largest + 1.0)
    return frozen(xlogy(whole, whole) / math.log(2))


@inline
def _expected_term(size: float, total: float, n_rows: float) -> float:
    """The mean of x·ln(x/μ), where a cell's count x is hypergeometric with mean μ."""
    mean = size * total / n_rows
    if mean >= _LARGE_CELL:
        return (1 - size / n_rows) * (1 - total / n_rows) * n_rows / (n_rows - 1) / 2
    count, chance, chances, terms = max(size + total - n_rows, 0.0), 1.0, 0.0, 0.0
    while chance > _NEGLIGIBLE * chances:
        chances += chance
        terms += chance * count * math.log(count / mean) if count else 0.0
        rest = n_rows - size - total + count + 1
        chance *= (size - count) * (total - count) / ((count + 1) * rest)
        count += 1
    return terms / chances


@kernel
def _add_expected_terms(sizes: Array, totals: Array, n_rows: float, terms: Array) -> None:
    for level in range(len(sizes)):
        for total in totals:
            if sizes[level] and total:
                terms[level] += _expected_term(sizes[level], total, n_rows)


class Crossing:
    """Tables of shape (levels, classes) for the same rows, stacked. Results are by table."""

    def __init__(self, counts: Array, n_levels: Array) -> None:
        self.counts, self.sizes = counts, counts.sum(axis=1)
        self.owners = np.arange(len(n_levels)).repeat(n_levels)
        self.totals = counts[: n_levels[0]].sum(axis=0)
        self.mass, self.entropy = float(self.totals.sum()), float(entropies(self.totals))
        self._firsts = n_levels.cumsum() - n_levels

    def _sums(self, by_level: Array) -> Array:
        return np.add.reduceat(by_level, self._firsts)

    @cached_property
    def level_entropies(self) -> Array:
        return entropies(self.counts)

    @cached_property
    def gain(self) -> Array:
        """H(class) − Σ P(level)·H(class | level)."""
        gain = self.entropy - self._sums(self.sizes * self.level_entropies) / self.mass
        return np.where(gain > _NEGLIGIBLE, gain, 0.0)

    @cached_property
    def split_information(self) -> Array:
        return self._sums(entr(np.minimum(self.sizes / self.mass, 1))) / math.log(2) + 0.0

    @property
    def gain_ratio(self) -> Array:
        """A column with one level gains nothing, and scores 0."""
        return self.gain / np.where(self.gain > 0, self.split_information, 1)

    @cached_property
    def chance_gain(self) -> Array:
        """The mean gain over every shuffle of the labels (Vinh, Epps and Bailey, 2009)."""
        sizes, which = np.unique(np.rint(self.sizes), return_inverse=True)
        terms, n_rows = np.zeros(len(sizes)), float(max(round(self.mass), 1))
        _add_expected_terms(sizes, np.rint(self.totals), n_rows, terms)
        return self._sums(terms[which]) / (n_rows * math.log(2))

    @property
    def adjusted_gain(self) -> Array:
        beyond = self.gain - self.chance_gain
        return np.where(np.abs(beyond) > 1e-11, beyond, 0.0)

    @cached_property
    def expected(self) -> Array:
        return np.outer(self.sizes, self.totals) / self.mass

    @cached_property
    def lifts(self) -> Array:
        """P(level, class)/(P(level)·P(class)), or 0 for a pair that never occurs."""
        return self.counts / np.where(self.counts > 0, self.expected, 1)

    @property
    def pmi(self) -> Array:
        """Of the level and class that go together most."""
        return np.log2(np.maximum.reduceat(self.lifts.max(axis=1), self._firsts).clip(1))

    @cached_property
    def test(self) -> tuple[Array, Array, Array]:
        """χ², its degrees of freedom and p."""
        return chi_squared(self.counts, self.owners, len(self._firsts))

    @property
    def chi_squared(self) -> Array:
        return self.test[0]

    @property
    def n_used(self) -> Array:
        return self._sums((self.sizes > 0).astype(int))

    @property
    def smaller_side(self) -> Array:
        """One less than the levels or the classes, whichever are fewer, but at least 1."""
        return (np.minimum(self.n_used, np.count_nonzero(self.totals)) - 1).clip(1)

    @property
    def correlation(self) -> Array:
        """Cramér's V."""
        return np.sqrt(self.chi_squared / (self.mass * self.smaller_side))
