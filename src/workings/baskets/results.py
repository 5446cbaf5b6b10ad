"""Frequent sets and rules with their items' names, and as frames."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from workings.engines.baskets.itemsets import Itemsets
from workings.engines.compiling import Array

_FEW_RULES = 20  # Not worth naming every set for.


class Frequent(NamedTuple):
    labels: Sequence[Any]  # The frequent items, in order. The sets hold positions among them.
    sets: Itemsets
    n_baskets: int
    min_count: int
    are_numbers: bool  # Whether items are, which no frequent item may be left to show.

    def named(self, codes: Array) -> pl.Series:
        names = pl.Series(self.labels, dtype=pl.Int64 if self.are_numbers else pl.String)
        return names.gather(pl.Series(codes.view(np.uint32)))

    def lists(self) -> pl.Series:
        names, levels, start = self.named(self.sets.items), [], 0
        kind = pl.List(names.dtype)
        for items, _ in self.sets.levels():
            levels.append(names.slice(start, items.size).reshape(items.shape).cast(kind))
            start += items.size
        return pl.concat(levels, rechunk=False) if levels else pl.Series([], dtype=kind)

    def within(self, is_held: Array) -> Array:
        """Which sets have only items that are held."""
        parts = (is_held[items].all(axis=1) for items, _ in self.sets.levels())
        return np.concatenate([np.empty(0, bool), *parts])

    def members(self, position: int) -> list[int]:
        by_size = self.sets.by_size
        ends = by_size.cumsum()
        size = int(np.searchsorted(ends, position, "right"))
        start = by_size[: size + 1] @ np.arange(size + 1) - (ends[size] - position) * size
        return self.sets.items[start : start + size].tolist()

    def find(self, members: Sequence[int]) -> int:
        """The position of the set with these ascending members, or −1 if it is not frequent."""
        first = 0
        for items, _ in self.sets.levels():
            if items.shape[1] == len(members):
                matches = np.flatnonzero((items == members).all(axis=1))
                return first + int(matches[0]) if len(matches) else -1
            first += len(items)
        return -1

    def names(self, position: int) -> list[Any]:
        return [self.labels[code] for code in self.members(position)]

    def frame(self) -> pl.DataFrame:
        counts = self.sets.counts
        columns = {"size": self.sets.sizes, "count": counts, "support": counts / self.n_baskets}
        return pl.DataFrame({"items": self.lists(), **columns})


class Measures(NamedTuple):
    count: Array  # type: ignore[assignment]
    support: Array
    confidence: Array
    lift: Array
    conviction: Array  # NaN where the consequent is in every basket.


def measures(frequent: Frequent, rules: Array) -> Measures:
    antecedent, consequent, both = frequent.sets.counts[rules.T]
    n = frequent.n_baskets
    with np.errstate(divide="ignore", invalid="ignore"):
        conviction = antecedent * (n - consequent) / (n * (antecedent - both))
    lift = both * n / (antecedent * consequent)
    return Measures(both, both / n, both / antecedent, lift, conviction)


def ranked(frequent: Frequent, rules: Array) -> Array:
    """By falling confidence. Ties go to the higher lift, then count, then the shorter rule."""
    found = measures(frequent, rules)
    keys = pl.DataFrame({"a": found.confidence, "b": found.lift, "c": found.count})
    order = keys.select(pl.arg_sort_by("a", "b", "c", descending=True, maintain_order=True))
    return rules[order.to_series().to_numpy()]


def rules_frame(frequent: Frequent, rules: Array) -> pl.DataFrame:
    if len(rules) > _FEW_RULES:
        lists = frequent.lists().rechunk()
        antecedents, consequents = (lists.gather(rules[:, side]) for side in (0, 1))
    else:
        kind = pl.List(pl.Int64 if frequent.are_numbers else pl.String)
        antecedents, consequents = (
            pl.Series([frequent.names(at) for at in rules[:, side]], dtype=kind) for side in (0, 1)
        )
    sides = {"antecedent": antecedents, "consequent": consequents}
    return pl.DataFrame(sides | measures(frequent, rules)._asdict(), nan_to_null=True)
