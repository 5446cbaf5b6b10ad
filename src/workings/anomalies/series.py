"""Rank the windows of a series, and say why: the work of `workings outliers --window`."""

import re

import numpy as np
import polars as pl

from workings.anomalies.collective import CollectiveOutliers
from workings.anomalies.cutoffs import Tail
from workings.anomalies.findings import Finding, Findings
from workings.inspection.phrases import Phrasing
from workings.notices import counted, warn
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table
from workings.table.schema import Kind
from workings.table.training import unsupervised

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_WINDOW = re.compile(rf"(\d{{1,12}}) ?({'|'.join(_SECONDS)})?")
_MOSTLY = 0.8  # Of a window's difference is in its level, if its mean is to be the reason.


class _Clock:
    """The rows' order and times, by the table's first column of dates if it has one."""

    def __init__(self, table: Encoded) -> None:
        self._schema, self.order = table.schema, np.arange(table.n_rows)
        self.columns = [
            c for c in range(table.schema.n_columns) if table.schema[c].kind == Kind.TIME
        ]
        self.step = 0.0
        if not self.columns:
            return
        times, name = table.column(self.columns[0]), table.schema.name(self.columns[0])
        if n_missing := np.isnan(times).sum():
            raise ValueError(
                f"A series needs a time in every row, but {name!r} lacks {n_missing:,}."
            )
        self.order = np.argsort(times, kind="stable")
        self._times = times[self.order]
        steps = np.diff(self._times)
        self.step = float(np.median(steps)) if len(steps) else 0
        if not self.step:
            raise ValueError(
                f"A series needs one row for each time, but most times in {name!r} repeat."
            )
        # Months differ in length by a tenth.
        if n_uneven := (np.abs(steps / self.step - 1) > 0.15).sum():
            warn(f"{name!r} has {counted(n_uneven, 'uneven step')}, but windows count rows.")

    def rows_in(self, window: str) -> int:
        if not (parts := _WINDOW.fullmatch(window.strip().lower())):
            raise ValueError(
                f"A window is rows, or a time such as 90s, 30min, 6h, 1d or 2w, not {window!r}."
            )
        if parts[2] and not self.columns:
            raise ValueError(
                f"A window of {window} needs a column of dates. Give a number of rows."
            )
        n_rows = (
            round(int(parts[1]) * _SECONDS[parts[2]] / self.step) if parts[2] else int(parts[1])
        )
        if n_rows < 2:
            raise ValueError(
                f"A window needs at least 2 rows, but {window} is {counted(n_rows, 'row')}."
            )
        return n_rows

    def when(self, place: int) -> str:
        if not self.columns:
            return f"row {place + 1}"
        return self._schema.describe_value(self.columns[0], float(self._times[place]))


def _reason(model: CollectiveOutliers, table: Encoded, clock: _Clock, start: int) -> str:
    """By the column that differs most from the window that set the score."""
    design, series, length = model.design_, model.windows_.series, model.windows_.length
    other = int(model.matches(model.windows_, np.array([start])).rows[0, -1])
    differences = series[start : start + length] - series[other : other + length]
    feature = int((differences**2).sum(axis=0).argmax())
    if not (differences := differences[:, feature]).any():
        return f"it is the same as the window from {clock.when(other)}"
    like = f"in the similar window from {clock.when(other)}"
    own, theirs = (
        series[at : at + length, feature] * design.units[feature] + design.centres[feature]
        for at in (start, other)
    )
    if feature >= len(design.numbers):
        fact = f"{design.names[feature]} in {counted(round(own.sum()), 'row')}"
        return f"{fact}, against {theirs.sum():.0f} {like}; {np.count_nonzero(differences)} differ"
    column = int(design.numbers[feature])
    words = Phrasing.of(table.schema, column, table.column(column))
    for at, whose in (
        (start, "its rows"),
        (other, f"the rows of the window from {clock.when(other)}"),
    ):
        if np.isnan(table.column(column)[at + int(np.abs(differences).argmax())]):
            n_gaps = np.isnan(table.column(column)[at : at + length]).sum()
            return f"{words.noun} is missing in {n_gaps:,} of {whose}"
    if design.schema[column].kind == Kind.ORDINAL:
        own, theirs = own.round(), theirs.round()
    elif differences.mean() ** 2 >= _MOSTLY * (differences**2).mean():
        fact = f"{words.noun} averages {words.amount(own.mean())}"
        return f"{fact}, against {words.amount(theirs.mean())} {like}"
    at = int(np.abs(differences).argmax())
    fact = f"{words.noun} is {words.amount(own[at])} at {clock.when(start + at)}"
    return f"{fact}, against {words.amount(theirs[at])} {like}"


def odd_windows(frame: pl.DataFrame, window: str, most: int = 10) -> Findings:
    """`window` is a number of rows or, if there is a column of dates, a time such as "1d"."""
    clock = _Clock(learn_table(frame))
    length, names = clock.rows_in(window), [frame.columns[column] for column in clock.columns]
    if len(names) == frame.width:
        raise ValueError("The series has times, but no other column.")
    table = learn_table(frame.drop(names)[clock.order])
    model = CollectiveOutliers(length, scale=True, contamination="tail")
    model.fit_encoded(unsupervised(table, None))
    tail, order = Tail.of(model.window_scores_, np.ones(len(model.window_scores_))), clock.order
    scores = np.empty(table.n_rows)
    scores[order] = tail.relative(model.oddness_encoded(table))
    windows = model.odd_windows(n=table.n_rows)
    n_outliers, found = int(windows["is_outlier"].sum()), []
    reasons: dict[int, list[str]] = {}
    for start, stop, score, is_outlier in windows.head(max(most, n_outliers)).iter_rows():
        why, period = [_reason(model, table, clock, start)], None
        if names:
            period = f"{clock.when(start)} to {clock.when(stop - 1)}"
        first, last = int(order[start]) + 1, int(order[stop - 1]) + 1
        detectors, relative = ["collective"] * is_outlier, float(tail.relative(score))
        found.append(Finding(first, relative, is_outlier, detectors, why, last, period))
        reasons |= dict.fromkeys(order[start:stop].tolist(), why)
    method = f"Each window of {length:,} rows is set against the most similar others."
    columns = [name for name in frame.columns if name not in names]
    return Findings(
        "window",
        method,
        columns,
        {"collective": scores},
        scores,
        n_outliers,
        found[:most],
        reasons,
        order,
    )
