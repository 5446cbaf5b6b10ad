"""`--group`, `--time` and `--lags`: what they do to a lesson, and to the model that is saved."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from workings.cli import inputs
from workings.cli.terminal import notice
from workings.inspection.description import kind_of
from workings.notices import counted, listed
from workings.table.schema import Kind


@dataclass(frozen=True)
class Course:
    """A lesson, and how its rows may be split."""

    lesson: inputs.Lesson
    groups: Any = None
    times: Any = None
    lagged: Any = None

    @property
    def options(self) -> dict[str, Any]:
        """For `evaluate` and `compare`."""
        return {
            "groups": self.groups,
            "time": self.times,
            "baseline": self.lagged and self.lagged.previous,
            "sample_weight": self.lesson.weights,
        }

    def save(self, model: Any, path: Path) -> None:
        if self.lagged is not None:
            from workings.preparation.forecaster import Forecaster

            model = Forecaster.of(self.lagged, model)
        inputs.save_model(model, self.lesson.habits, path)


def _lags(text: str) -> int | list[int]:
    items = inputs.split_list(text)
    if not items or not all(item.isdecimal() and int(item) for item in items):
        raise ValueError(f"--lags takes a number of rows, or a list such as 1,7, not {text!r}.")
    return int(items[0]) if len(items) == 1 else list(map(int, items))


def _with_lags(
    lesson: inputs.Lesson, lags: str, time: str | None, group: str | None, known: list[str]
) -> Course:
    from workings.preparation.lagged import lagged_table

    assert lesson.y is not None
    used = {*lesson.X.columns, lesson.y.name, time, group, *known}
    table = lesson.table.select(name for name in lesson.table.columns if name in used)
    lagged = lagged_table(table, lesson.y.name, _lags(lags), time, group, known or None)
    order = "in the file's order" if time is None else f"in order of {time!r}"
    own = (
        f"Of the row itself, only {listed(known)} is used."
        if known
        else ("The row itself is not used. For a column known in advance, add --known COLUMN.")
    )
    notice(f"Made {counted(lagged.X.width, 'column')} from earlier rows, {order}. {own}")
    weights = None if lesson.weights is None else lesson.weights.gather(lagged.rows)
    return Course(
        replace(lesson, X=lagged.X, y=lagged.y, weights=weights), None, lagged.times, lagged
    )


def plan_course(
    lesson: inputs.Lesson,
    group: str | None,
    time: str | None,
    lags: str | None,
    known: list[str] | None,
) -> Course:
    names = lesson.table.columns
    group = group and inputs.column_named(group, names, "--group")
    time = time and inputs.column_named(time, names, "--time")
    if lesson.y is not None and lesson.y.name in (group, time):
        raise ValueError(f"The target {lesson.y.name!r} cannot also be the group or the time.")
    dates = [column.name for column in lesson.X if kind_of(column) == Kind.TIME]
    if lags is not None:
        time = time or (dates[0] if len(dates) == 1 else None)
        return _with_lags(lesson, lags, time, group, inputs.columns_named(known, names, "--known"))
    if known:
        raise ValueError("--known needs --lags.")
    if group and time:
        raise ValueError("Without --lags, give --group or --time, but not both.")
    if dates and not (group or time):
        notice(
            "The rows will be shuffled for testing. If the model is for later dates than these, "
            f"that flatters it: add --time {shlex.quote(dates[0])}."
        )
    if group in lesson.X.columns:
        notice(f"Left out {group!r}, since the model is for groups that it has not seen.")
        lesson = replace(lesson, X=lesson.X.drop(group))
        if not lesson.X.width:
            raise ValueError("There are no columns to learn from.")
    return Course(lesson, group and lesson.table[group], time and lesson.table[time])
