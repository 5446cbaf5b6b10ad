"""From a command's arguments to a table, a target and a model."""

import ast
import csv
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any, cast

import polars as pl

from workings.cli.terminal import held_notices, let_ctrl_c_end_reads, notice
from workings.files.options import Habits, Options, find_column
from workings.files.reading import read_file
from workings.files.samples import SAMPLE_GAPS, sample_file
from workings.files.table_types import Reading
from workings.inspection.description import kind_of
from workings.inspection.screening import count_repeats, giveaways, useless_reason
from workings.notices import counted, listed, suggestion
from workings.table.target import Task, read_target

_SAMPLE = "sample:"
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": " "}
_FLAGS = Options(as_flags=True)
_WORDS = {"none": None, "true": True, "false": False, "inf": math.inf}


def split_list(text: str) -> list[str]:
    """Items between commas. One that has a comma itself goes in double quotes."""
    return [item.strip() for item in next(csv.reader([text], skipinitialspace=True), [])]


def split_pair(text: str, option: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise ValueError(f"{option} takes NAME=VALUE, not {text!r}.")
    return name.strip(), value.strip()


def reading_options(given: Mapping[str, Any], lenient: bool = False) -> Options:
    ordinal = (split_pair(text, "--ordinal") for text in given["ordinal"] or ())
    changed = {
        "nominal": [name for text in given["nominal"] or () for name in split_list(text)],
        "ignore": [name for text in given["ignore"] or () for name in split_list(text)],
        "ordinal": {name: split_list(levels) for name, levels in ordinal},
        "missing": given["missing"] or [],
        "delimiter": _DELIMITER_NAMES.get(given["delimiter"], given["delimiter"]),
        "keep_case": bool(given["keep_case"]),
    }
    return Options(**{**given, **changed}, lenient=lenient, as_flags=True)


def read(file: str, options: Options) -> Reading:
    let_ctrl_c_end_reads()
    if not file.startswith(_SAMPLE):
        return read_file(file, options)
    with resources.as_file(sample_file(file.removeprefix(_SAMPLE))) as path:
        return read_file(path, replace(options, missing=[*options.missing, *SAMPLE_GAPS]))


@dataclass(frozen=True)
class Lesson:
    """What a command learns from."""

    X: pl.DataFrame
    y: pl.Series | None
    weights: pl.Series | None
    task: Task | None
    habits: Habits
    table: pl.DataFrame  # With the columns that were left out.


def column_named(name: str, names: list[str], option: str) -> str:
    return find_column(name, names, f"For {option}")


def columns_named(texts: list[str] | None, names: list[str], option: str) -> list[str]:
    return [column_named(name, names, option) for text in texts or () for name in split_list(text)]


def _useful_columns(
    features: pl.DataFrame, keep: list[str], may_be_none: bool = False
) -> pl.DataFrame:
    by_reason = defaultdict(list)
    for column in features:
        if column.name not in keep and (reason := useless_reason(column)):
            by_reason[reason].append(column.name)
    for reason, names in by_reason.items():
        what = (
            f"an identifier. To use one, add {_FLAGS.spell('keep', names[0])}"
            if reason == "identifier"
            else reason
        )
        notice(f"Left out {listed(names)} as {what}.")
    useful = features.drop(name for names in by_reason.values() for name in names)
    if not (useful.width or may_be_none):
        raise ValueError("There are no columns to learn from.")
    return useful


def _check_target(y: pl.Series, task: Task | None, uses_unlabelled: bool) -> Task:
    target = read_target(y, task)
    if y.drop_nulls().n_unique() < 2:
        state = (
            "has no values"
            if y.null_count() == len(y)
            else f"is always {listed([y.drop_nulls()[0]])}"
        )
        raise ValueError(f"The target {y.name!r} {state}, so there is nothing to predict.")
    if y.dtype == pl.String and useless_reason(y) == "identifier":
        raise ValueError(
            f"The target {y.name!r} has a different label in nearly every row, "
            "so it cannot be learned."
        )
    if y.null_count() and uses_unlabelled:
        notice(f"Kept {counted(y.null_count(), 'row')} with no {y.name}, as unlabelled.")
    elif y.null_count():
        notice(f"Left out {counted(y.null_count(), 'row')} with no {y.name}.")
    if task is None and y.dtype.is_integer() and y.n_unique() > 2:
        found, other = (
            ("amounts", "classification") if target.classes is None else ("classes", "regression")
        )
        notice(
            f"Took the whole numbers in {y.name!r} to be {found}. If they are not, "
            f"use --task {other}."
        )
    return "regression" if target.classes is None else "classification"


def _note_flattery(X: pl.DataFrame, y: pl.Series, task: Task) -> None:
    """What would make scores too high."""
    if leaks := list(giveaways(X, read_target(y, task))):
        notice(
            f"{listed(leaks)} alone predicts {y.name} almost perfectly. "
            "If it would not be known in "
            f"advance, use {_FLAGS.spell('ignore', leaks[0])}."
        )
    if repeats := count_repeats(X.with_columns(y)):
        notice(
            f"{counted(repeats, 'row is', 'rows are')} the same as an earlier row. "
            "If those are copies, scores will be too high."
        )


def read_lesson(
    file: str,
    reading: Mapping[str, Any],
    target: str | None,
    task: Any,
    keep: list[str] | None,
    weight: str | None,
    is_series: bool = False,
    *,
    uses_unlabelled: bool = False,
) -> Lesson:
    """Read a table to learn from, and say in a few lines what was understood."""
    found = read(file, reading_options(reading))
    table, weight = found.table, weight or found.grid.weight_column
    y = None if target is None else table[column_named(target, table.columns, "--target")]
    weights = None if weight is None else table[column_named(weight, table.columns, "--weight")]
    if weights is not None and (not weights.dtype.is_numeric() or weights.has_nulls()):
        raise ValueError(f"The weights in {weights.name!r} must be numbers, with none missing.")
    kept = columns_named(keep, table.columns, "--keep")
    features = table.drop(column.name for column in (y, weights) if column is not None)
    kinds = Counter(kind_of(column).value for column in features)
    gaps = sum(features.null_count().row(0)) if features.width else 0
    summary = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    with held_notices():
        notice(
            f"Read {counted(table.height, 'row')}. Columns: "
            f"{summary}; {counted(gaps, 'missing value')}."
        )
        for note in found.notes:
            notice(note)
        X = _useful_columns(features, kept, is_series)
        if y is not None:
            task = _check_target(y, cast("Task | None", task and str(task)), uses_unlabelled)
        if y is not None and not is_series:
            _note_flattery(X, y, task)
    return Lesson(X, y, weights, None if y is None else task, found.habits, table)


def features_alone(found: Reading, left_out: str | None, kept: list[str]) -> pl.DataFrame:
    """The columns to learn from where there is no target, with notes on what was understood."""
    table, weight = found.table, found.grid.weight_column
    with held_notices():
        notice(f"Read {counted(table.height, 'row')} and {counted(table.width, 'column')}.")
        for note in found.notes:
            notice(note)
        if weight is not None:
            notice("The file's row weights are left out: each row counts once.")
        return _useful_columns(table.drop({name for name in (left_out, weight) if name}), kept)


def parsed_value(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def configured(model: Any, settings: list[str] | None, seed: int) -> Any:
    known = model.get_params()
    values = {name: seed for name in known if name.rpartition("__")[2] == "random_state"}
    for name, text in (split_pair(setting, "--set") for setting in settings or ()):
        name = name if name in known else name.replace("-", "_")  # A member's name may hold one.
        if name not in known:
            raise ValueError(
                f"{type(model).__name__} has no parameter {name!r}. {suggestion(name, known)}"
            )
        values[name] = parsed_value(text)
    return model.set_params(**values)


def save_model(model: Any, habits: Habits, path: Path) -> None:
    from workings.base.saving import save

    model.file_habits_ = habits
    save(model, path)
    notice(f"Saved the model to {path}.")
