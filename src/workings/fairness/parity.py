"""What a constrained fit must make equal: some rates, among the groups that have enough rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workings.base.parameters import NONE, Rule, number, one_of, whole
from workings.engines.compiling import Array
from workings.evaluation.confusion import rate as share
from workings.fairness.audit_working import fraction
from workings.fairness.criteria import (
    Criterion,
    count_outcomes,
    criterion_named,
    find_positive,
    spread,
)
from workings.fairness.groups import COLUMNS, Grouping, sensitive_positions
from workings.notices import counted, listed, warn
from workings.steps.blocks import Block, Formula, Text, left_out
from workings.steps.expressions import Number
from workings.table.training import TrainingData

MOST_GROUPS_SHOWN = 12
_MOST_GROUPS = 100

PARITY_RULES = {
    "sensitive": COLUMNS,
    "constraint": one_of(
        "demographic_parity", "equal_opportunity", "equalised_odds", "equalized_odds"
    ),
    "max_gap": number(0, 1, "[]"),
    "positive": NONE | Rule("a label", lambda v: isinstance(v, str | int | float | np.generic)),
    "min_group_size": whole(1),
}


def two_class_tags(tags: Any) -> Any:
    tags.classifier_tags.multi_class, tags.input_tags.sparse = False, False
    tags.classifier_tags.poor_score = True  # If the groups are what tells the classes apart.
    return tags


def _warn_of_small(model: Any, grouping: Grouping, is_large: Array, rows: list[str]) -> None:
    needs = f"{model.min_group_size} {' and as many '.join(rows)}"
    if (is_large.sum(axis=1) < 2).all():
        warn(
            f"The groups by {grouping.title} are too small to compare, so nothing was done for "
            f"fairness: two must each have {needs}. You can lower min_group_size."
        )
    elif len(small := np.flatnonzero(~is_large.all(axis=0))):
        names = listed([grouping.name(at) for at in small[:5]])
        more = f" and {counted(len(small) - 5, 'more group')}" * (len(small) > 5)
        warn(f"Left out of the constraint as too small to compare, without {needs}: {names}{more}.")


@dataclass(frozen=True)
class Parity:
    """Its methods take which rows are `chosen`: predicted to be of the positive class."""

    criterion: Criterion
    max_gap: float
    positive: int
    grouping: Grouping  # Of only the groups that are held to something.
    groups: Array
    is_positive: Array
    weights: Array
    sizes: Array  # Shape (rates, groups): the rows behind each rate, or 0 if it is left free.

    @classmethod
    def of(cls, model: Any, data: TrainingData) -> "Parity":
        """`model` has the parameters of `PARITY_RULES`."""
        columns = sensitive_positions(model.sensitive, data.table.schema)
        if data.n_classes > 2:
            raise ValueError(
                f"Only binary classification is supported by {type(model).__name__}, and "
                f"{data.target.name!r} has {data.n_classes} classes. Reweighing takes any number."
            )
        positive = find_positive(data.target, model.positive) if data.n_classes == 2 else 0
        criterion, is_positive = criterion_named(model.constraint), data.target.values == positive
        weights = np.ones(data.n_rows) if data.weights is None else data.weights
        grouping = Grouping.learn(data.table, columns, data.weights)
        groups = grouping.of(data.table)
        # A whole-number weight counts as so many rows, and a row with a fraction is still a row.
        counts = count_outcomes(groups, len(grouping), 2 * is_positive, weights.clip(1))[:-1]
        sizes = np.array([rate.wholes(counts) for rate in criterion.rates])
        is_large = sizes >= model.min_group_size
        label = np.asarray(data.target.classes)[positive]
        _warn_of_small(model, grouping, is_large, [r.rows.format(label) for r in criterion.rates])
        sizes *= is_large & (is_large.sum(axis=1, keepdims=True) > 1) & (data.n_classes > 1)
        if (is_kept := sizes.sum(axis=0) > 0).sum() > _MOST_GROUPS:
            raise ValueError(
                f"There are {is_kept.sum():,} groups by {grouping.title}, and at most "
                f"{_MOST_GROUPS} can be constrained. Merge some, or raise min_group_size."
            )
        groups = np.append(np.where(is_kept, is_kept.cumsum() - 1, -1), -1)[groups]
        rows = groups, is_positive, weights, sizes[:, is_kept]
        return cls(criterion, model.max_gap, positive, grouping.only(is_kept), *rows)

    def take(self, rows: Array) -> "Parity":
        """On held-out rows, which may be only some. Each rate must still have a row."""
        own = {name: getattr(self, name)[rows] for name in ("groups", "is_positive", "weights")}
        share_taken = min(len(rows) / len(self.groups), 1)
        taken = replace(self, sizes=self.sizes * share_taken, **own)
        if (np.isnan(taken.rates(taken.is_positive)) & (self.sizes > 0)).any():
            raise ValueError("cv holds out too few rows to measure the rate of every group.")
        return taken

    def counts(self, chosen: Array) -> Array:
        outcomes = 2 * self.is_positive + chosen
        return count_outcomes(self.groups, len(self.grouping), outcomes, self.weights)[:-1]

    def rates(self, chosen: Array) -> Array:
        """Shape (rates, groups), with NaN for those that are left free."""
        counts = self.counts(chosen)
        return np.where(self.sizes > 0, [rate.of(counts) for rate in self.criterion.rates], np.nan)

    def gap(self, chosen: Array) -> float:
        return float(np.fmax.reduce([spread(own) for own in self.rates(chosen)]))

    @property
    def half_rows(self) -> Array:
        """A rate moves a row at a time, so it cannot be asked to come closer than this."""
        return share(0.5, self.sizes)

    def is_met(self, chosen: Array, slack: Array) -> bool:
        rates = self.rates(chosen)
        highest = np.fmax.reduce(rates - slack, axis=1, initial=-np.inf)
        lowest = np.fmin.reduce(rates + slack, axis=1, initial=np.inf)
        return bool((highest - lowest <= self.max_gap + 1e-9).all())

    def demand(self, label: object) -> str:
        return (
            f"The constraint is {self.criterion.label} by {self.grouping.title}: "
            f"{self.criterion.demand.format(label)}, to within {self.max_gap:g}."
        )

    def blocks(self, chosen: Array) -> list[Block]:
        """Each constrained rate, and the gap."""
        if not self.grouping:
            return [Text("There are not two groups that are large enough to compare.")]
        counts, blocks = self.counts(chosen), list[Block]()
        for rate, values in zip(self.criterion.rates, self.rates(chosen), strict=True):
            if not len(held := np.flatnonzero(values == values)):
                continue
            blocks += [
                Formula(
                    f"{rate.short}({self.grouping.name(at)})",
                    fraction(rate, counts[at]),
                    Number(values[at]),
                )
                for at in held[:MOST_GROUPS_SHOWN]
            ]
            top, bottom = (fraction(rate, counts[f(values)]) for f in (np.nanargmax, np.nanargmin))
            blocks.append(Formula(f"gap({rate.short})", top - bottom, Number(spread(values))))
        return blocks + left_out(len(self.grouping), MOST_GROUPS_SHOWN, "groups")
