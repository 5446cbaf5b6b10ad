"""The outcomes counted by group, and the rates, gaps and intervals that follow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from workings.engines.compiling import Array
from workings.evaluation.confusion import rate as share
from workings.evaluation.uncertainty import wilson_interval
from workings.fairness.criteria import (
    CRITERIA,
    FEWEST_ROWS,
    Criterion,
    Rate,
    count_outcomes,
    spread,
)
from workings.fairness.groups import NO_GROUP, Grouping
from workings.table.encoded import Encoded

_MOST_GROUPS = 2000
_TAIL = 0.025


class Gap(NamedTuple):
    """All of it is NaN if fewer than two groups have the rate."""

    value: float
    low: float
    high: float
    rate: Rate  # That which differs most.


@dataclass(frozen=True)
class Breakdown:
    """Each array has a row for each group, and a column for each outcome."""

    grouping: Grouping
    counts: Array  # By weight.
    squares: Array  # Of the weights.
    sizes: Array  # In rows.
    n_without_group: int

    @classmethod
    def of(
        cls, grouping: Grouping, table: Encoded, outcomes: Array, weights: Array | None
    ) -> "Breakdown":
        if len(grouping) > _MOST_GROUPS:
            raise ValueError(
                f"There are {len(grouping):,} groups by {grouping.title}, and an audit takes at "
                f"most {_MOST_GROUPS:,}. Merge some values, or audit fewer columns together."
            )
        groups = grouping.of(table)
        counts = squares = sizes = count_outcomes(groups, len(grouping), outcomes, None)
        if weights is not None:
            counts = count_outcomes(groups, len(grouping), outcomes, weights)
            squares = count_outcomes(groups, len(grouping), outcomes, weights**2)
        return cls(grouping, counts[:-1], squares[:-1], sizes[:-1], int(sizes[NO_GROUP].sum()))

    def evidence(self, rate: Rate) -> Array:
        """The rows behind a rate. Unequal weights make them worth fewer: Kish's (Σw)²/Σw²."""
        return share(rate.wholes(self.counts) ** 2, rate.wholes(self.squares))

    def is_small(self, rate: Rate) -> Array:
        return ~(self.evidence(rate).round(6) >= FEWEST_ROWS)

    def intervals(self, rate: Rate, n_comparisons: int = 1) -> tuple[Array, Array]:
        """Wilson's, wide enough that so many hold at once 95% of the time."""
        # The interval depends only on z²/n, so a larger z is the same as fewer rows.
        widening = (ndtri(_TAIL / n_comparisons) / ndtri(_TAIL)) ** 2
        low, high = wilson_interval(values := rate.of(self.counts), self.evidence(rate) / widening)
        return low.clip(0, values), high.clip(values, 1)

    def _rate_gap(self, rate: Rate, n_rates: int) -> Gap:
        """Newcombe's interval for each pair's difference, with Bonferroni's allowance for many."""
        is_known = rate.wholes(self.counts) > 0
        if (n_groups := int(is_known.sum())) < 2:
            return Gap(np.nan, np.nan, np.nan, rate)
        n_comparisons = n_rates * n_groups * (n_groups - 1) // 2
        values = rate.of(self.counts)[is_known]
        below, above = (end[is_known] - values for end in self.intervals(rate, n_comparisons))
        differences, margins = values[:, None] - values, np.hypot(below[:, None], above)
        np.fill_diagonal(margins, 0)
        low, high = (differences - margins).max(), (differences + margins.T).max()
        return Gap(spread(values), float(low), float(high), rate)

    def _gap(self, criterion: Criterion) -> Gap:
        gaps = [self._rate_gap(rate, len(criterion.rates)) for rate in criterion.rates]
        if undefined := [gap for gap in gaps if gap.value != gap.value]:
            return undefined[0]
        widest = max(gaps, key=lambda gap: gap.value)
        return widest._replace(low=max(g.low for g in gaps), high=max(g.high for g in gaps))

    @cached_property
    def gaps(self) -> dict[str, Gap]:
        return {criterion.name: self._gap(criterion) for criterion in CRITERIA}

    def extremes(self, rate: Rate, among: Any = True) -> tuple[int, int]:
        """The groups with the highest rate and the lowest. They differ even if the rates do not."""
        values = rate.of(self.counts)
        known = np.flatnonzero((values == values) & among)
        order = known[np.argsort(-values[known], kind="stable")]
        return int(order[0]), int(order[-1])
