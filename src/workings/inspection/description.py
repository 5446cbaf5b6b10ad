"""`describe`: what each column holds, and what is wrong with it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from workings.files.options import Options, find_column
from workings.files.reading import read_file
from workings.inspection import pictures
from workings.inspection.screening import count_repeats, giveaways, useless_reason
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.shown import Shown
from workings.steps.text import WIDTH
from workings.steps.working import Working
from workings.table.columns import is_instance, label_text, read_column
from workings.table.schema import Kind
from workings.table.sources import open_source
from workings.table.target import read_target

_MOST_LEVELS_LISTED, _MOST_COLUMNS_PRINTED, _LEAST_VALUES_WIDTH = 20, 200, 25
_MOST_PICTURES = 24
_USELESS = {
    "empty": "has no values",
    "constant": "has the same value in every row",
    "identifier": "looks like an identifier: nearly every row has its own value",
}


@dataclass(frozen=True)
class ColumnSummary:
    column: str
    kind: str
    missing: int
    distinct: int
    least: str | None
    greatest: str | None
    mean: float | None
    levels: list[str] | None  # The commonest first or, if ordinal, in their order.
    level_counts: list[int] | None
    problems: list[str]

    def values(self, width: int) -> str:
        if self.levels is None:
            return "" if self.least is None else f"{self.least} to {self.greatest}"
        if self.kind == Kind.ORDINAL:
            text = " < ".join(self.levels)
        else:
            text = ", ".join(
                f"{level} {n:,}"
                for level, n in zip(self.levels, self.level_counts or (), strict=True)
            )
        if len(text) <= width:
            return text
        whole_levels, comma, rest = text[: width - 1].rpartition(", ")
        return f"{whole_levels}, …" if comma else f"{rest}…"


@dataclass(frozen=True, repr=False)
class Description(Shown):
    """The result of `describe`. It prints as a table, and shows as HTML in a notebook.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each column: its kind, gaps, range or levels, and problems.
    n_rows, repeated_rows : int
    notes : list of str
        What was decided in reading the file.
    """

    columns: Sequence[ColumnSummary]
    n_rows: int
    repeated_rows: int
    notes: Sequence[str]
    frame: pl.DataFrame = field(compare=False)

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(map(asdict, self.columns), infer_schema_length=None)

    def to_dict(self) -> dict[str, Any]:
        counts = {"n_rows": self.n_rows, "repeated_rows": self.repeated_rows}
        return {"columns": list(map(asdict, self.columns)), **counts, "notes": list(self.notes)}

    def _pictures(self) -> list[Block]:
        figures = (
            pictures.of_amounts(self.frame[c.column])
            if c.levels is None or c.level_counts is None
            else pictures.of_levels(c.column, c.levels, c.level_counts, c.distinct)
            for c in self.columns[:_MOST_PICTURES]
        )
        return [figure for figure in figures if figure is not None]

    def document(self) -> Working:
        shown = self.columns[:_MOST_COLUMNS_PRINTED]
        longest = max(len(column.column) for column in shown)
        width = max(
            WIDTH - longest - len("  continuous  gaps  distinct  ") - 2, _LEAST_VALUES_WIDTH
        )
        rows: list[list[Cell]] = [
            [c.column, c.kind, Number(c.missing), Number(c.distinct), c.values(width)]
            for c in shown
        ]
        table = Table(["column", "kind", "gaps", "distinct", "values"], rows)
        steps = [Step("Columns", [table, *left_out(len(self.columns), len(shown), "columns")])]
        problems = [f"{c.column}: {problem}" for c in self.columns for problem in c.problems]
        if self.repeated_rows:
            problems.append(
                f"{counted(self.repeated_rows, 'row is', 'rows are')} the same as an earlier row."
            )
        blocks: list[Block] = [*map(Text, problems[:_MOST_COLUMNS_PRINTED])]
        steps.append(
            Step(
                "Problems",
                blocks + left_out(len(problems), len(blocks), "problems") or [Text("None found.")],
            )
        )
        some = f" of the first {_MOST_PICTURES} columns" * (len(self.columns) > _MOST_PICTURES)
        steps.append(Step(f"Values{some}", self._pictures()))
        return Working(
            f"{counted(self.n_rows, 'row')} and {counted(len(self.columns), 'column')}",
            self.notes,
            steps,
        )


def kind_of(column: pl.Series) -> Kind:
    if column.null_count() == len(column):
        return Kind.EMPTY
    if column.dtype == pl.Enum:
        return Kind.ORDINAL
    if column.dtype in (pl.Date, pl.Datetime):
        return Kind.TIME
    return (
        Kind.CONTINUOUS if column.dtype.is_numeric() or column.dtype.is_temporal() else Kind.NOMINAL
    )


def _written(value: object) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _summarise(column: pl.Series, problems: list[str]) -> ColumnSummary:
    kind, known = kind_of(column), column.drop_nulls()
    least = greatest = mean = levels = counts = None
    if kind in (Kind.NOMINAL, Kind.ORDINAL):
        tally = known.alias("level").value_counts()
        tally = (
            tally.sort("level")
            if kind == Kind.ORDINAL
            else tally.sort("count", "level", descending=[True, False])
        )
        levels, counts = (
            tally[name].head(_MOST_LEVELS_LISTED).to_list() for name in ("level", "count")
        )
        levels = list(map(str, levels))
    elif kind != Kind.EMPTY:
        least, greatest = _written(known.min()), _written(known.max())
        if known.dtype.is_float() and known.is_infinite().any():
            problems.append("holds infinity.")
        elif known.dtype.is_numeric():
            mean = known.cast(pl.Float64).to_numpy().mean().item()
    if reason := useless_reason(column):
        problems.append(f"{_USELESS[reason]}.")
    elif 2 * len(known) < len(column):
        problems.append(f"is {column.null_count() / len(column):.0%} missing.")
    return ColumnSummary(
        column.name,
        kind.value,
        column.null_count(),
        known.n_unique(),
        least,
        greatest,
        mean,
        levels,
        counts,
        problems,
    )


def describe_frame(
    table: pl.DataFrame, target: str | None, notes: Sequence[str], faults: Mapping[str, str]
) -> Description:
    problems = {name: [faults[name]] if name in faults else [] for name in table.columns}
    if target is not None:
        target = find_column(target, table.columns, "In the table")
        for name in giveaways(table.drop(target), read_target(table[target], None)):
            problems[name].append(
                f"alone predicts {target} almost perfectly. Would it be known in advance?"
            )
    summaries = [_summarise(column, problems[column.name]) for column in table]
    return Description(summaries, table.height, count_repeats(table), list(notes), table)


def _as_polars(table: Any) -> pl.DataFrame:
    if is_instance(table, "polars", "DataFrame"):
        return table.with_columns(
            pl.selectors.float().fill_nan(None), pl.col(pl.Categorical).cast(pl.String)
        )
    source, columns = open_source(table), []
    for position in range(source.shape[1]):
        name = source.names[position] if source.names else f"x{position}"
        raw = read_column(source.column(position))
        if raw.labels is None:
            column = pl.Series(name, raw.values, nan_to_null=True)
            columns.append(
                (column * 1e6).cast(pl.Int64).cast(pl.Datetime("us"))
                if raw.kind == Kind.TIME
                else column
            )
        else:
            labels = list(map(label_text, raw.labels))
            dtype = pl.Enum(labels) if raw.kind == Kind.ORDINAL else pl.String
            columns.append(pl.Series(name, [*labels, None], dtype).gather(raw.values))
    return pl.DataFrame(columns)


def describe(table: Any, target: str | None = None) -> Description:
    """Each column's kind, gaps, range or levels, and problems.

    Parameters
    ----------
    table : frame, array or path
        A file is read as `read_table` would, except that a column which cannot be typed is kept
        as text and listed as a problem.
    target : str, optional
        Also look for columns that give this one away.

    Examples
    --------
    >>> import workings as wk
    >>> wk.describe(wk.load_sample("penguins")).table.row(6)[:4]
    ('sex', 'nominal', 11, 2)
    """
    if isinstance(table, str | os.PathLike):
        reading = read_file(table, Options(lenient=True))
        return describe_frame(reading.table, target, reading.notes, reading.problems)
    return describe_frame(_as_polars(table), target, [], {})
