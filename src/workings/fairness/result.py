"""What `audit` found."""

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from workings.engines.compiling import Array
from workings.fairness import audit_summary, audit_working
from workings.fairness.breakdown import Breakdown
from workings.fairness.criteria import RATES, criterion_named
from workings.fairness.groups import Grouping, select_columns
from workings.fairness.proxies import Proxy, check_proxy, other_columns
from workings.notices import suggestion
from workings.steps.blocks import Step, Text
from workings.steps.shown import Shown
from workings.steps.working import Working
from workings.table.encoding import learn_table
from workings.table.training import TrainingData

if TYPE_CHECKING:
    import polars as pl

Record = dict[str, Any]


def plain(record: Record) -> Record:
    """With None for what is undefined."""
    return {key: None if value != value else value for key, value in record.items()}


def frame_of(records: Iterable[Record]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(list(records), infer_schema_length=None).cast({pl.Null: pl.Float64})


class Audit(Shown):
    """The result of `audit`. It prints in sentences and tables, and `plot` draws the rates.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each group and intersection: its size, and each rate with its 95% interval.
    gaps : polars.DataFrame
        The four gaps with their 95% intervals, for each column and each combination of columns.
    positive : label
    accuracy : float
    rows_without_group : dict of int
        By column or combination, the rows that lack a value, and so are in none of its groups.
    proxies : list of Proxy
        For each sensitive column, how well the other columns predict it. Found on first use.
    """

    def __init__(
        self,
        data: TrainingData,
        predictions: Array,
        positive: int,
        X: Any,
        seed: int,
        method: str = "",
    ) -> None:
        """`data` holds just the sensitive columns, and `X` is the user's whole table, if any."""
        self._data, self._X, self._seed, self.method = data, X, seed, method
        self.target, self.n_rows = data.target.name, data.n_rows
        self.positive = np.asarray(data.target.classes).tolist()[positive]
        self.is_weighted = data.weights is not None
        outcomes = 2 * (data.target.values == positive) + (predictions == positive)
        self.accuracy = float(np.average(data.target.values == predictions, weights=data.weights))
        columns = range(data.table.schema.n_columns)
        groupings = [
            Grouping.learn(data.table, together, data.weights)
            for count in columns
            for together in combinations(columns, count + 1)
        ]
        if empty := [one.title for one in groupings if not one and len(one.divisions) == 1]:
            raise ValueError(f"The sensitive column {empty[0]!r} has no values.")
        self.breakdowns = {
            one.title: Breakdown.of(one, data.table, outcomes, data.weights) for one in groupings
        }
        self.rows_without_group = {by: one.n_without_group for by, one in self.breakdowns.items()}

    def breakdown(self, by: str | None = None) -> Breakdown:
        if by is not None and by not in self.breakdowns:
            raise ValueError(f"Nothing was audited by {by!r}. {suggestion(by, self.breakdowns)}")
        return self.breakdowns[list(self.breakdowns)[-1] if by is None else by]

    def gap(self, name: str, by: str | None = None) -> float:
        """One gap, such as "equal_opportunity". By default, by all the columns together."""
        return self.breakdown(by).gaps[criterion_named(name).name].value

    @cached_property
    def proxies(self) -> list[Proxy]:
        if self._X is None or hasattr(self._X, "toarray"):
            return []
        data = self._data
        given = learn_table(self._X).take(data.given_positions)
        if not (others := other_columns(given, data.table)):
            return []
        table = select_columns(given, others)
        found = (
            check_proxy(
                table, by, self.breakdowns[by].grouping.of(data.table), data.weights, self._seed
            )
            for by in data.table.schema.names or ()
        )
        return [proxy for proxy in found if proxy is not None]

    def _group_records(self) -> Iterable[Record]:
        for by, one in self.breakdowns.items():
            columns = {"rows": one.sizes.sum(axis=1).astype(int)}
            for rate in RATES:
                names = rate.name, f"{rate.name}_low", f"{rate.name}_high"
                columns |= zip(names, (rate.of(one.counts), *one.intervals(rate)), strict=True)
            columns["too_small"] = one.is_small(RATES[0])
            rows = zip(*(values.tolist() for values in columns.values()), strict=True)
            for name, row in zip(one.grouping.names, rows, strict=True):
                yield plain({"by": by, "group": name} | dict(zip(columns, row, strict=True)))

    def _gap_records(self) -> Iterable[Record]:
        for by, one in self.breakdowns.items():
            for name, (value, low, high, _) in one.gaps.items():
                yield plain({"by": by, "criterion": name, "gap": value, "low": low, "high": high})

    @cached_property
    def table(self) -> "pl.DataFrame":
        return frame_of(self._group_records())

    @cached_property
    def gaps(self) -> "pl.DataFrame":
        return frame_of(self._gap_records())

    def to_dict(self) -> Record:
        return {
            "target": self.target,
            "positive": self.positive,
            "rows": self.n_rows,
            "accuracy": self.accuracy,
            "rows_without_group": self.rows_without_group,
            "groups": list(self._group_records()),
            "gaps": list(self._gap_records()),
            "proxies": [proxy._asdict() for proxy in self.proxies],
        }

    def show(self) -> Working:
        """The arithmetic of each rate and gap."""
        return audit_working.working(self)

    def steps(self, title: str) -> list[Step]:
        """The audit as a part of a longer document."""
        document = self.document()
        return [Step(title, list(map(Text, document.conventions))), *document.steps]

    def document(self) -> Working:
        return audit_summary.summary(self)
