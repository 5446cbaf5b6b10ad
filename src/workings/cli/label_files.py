"""The tables that `workings label` reads and writes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from workings.cli import inputs
from workings.cli.predict import print_csv
from workings.cli.terminal import notice
from workings.files.header import unused_name
from workings.files.options import Options
from workings.files.table_types import Reading
from workings.files.tokens import GAP_TOKENS
from workings.files.writing import output_format, write_table
from workings.labelling.journal import Journal
from workings.labelling.ledger import Ledger, find_label
from workings.labelling.row_keys import comparable_cells
from workings.notices import counted, listed, suggestion
from workings.table.target import read_target

_KEY_COLUMN = "row_key"
_KEY = re.compile(r"row(\d{1,12})-([0-9a-f]{16})")  # No spreadsheet takes this for a number.


@dataclass(frozen=True)
class Sheet:
    """A table that is being labelled."""

    found: Reading
    cells: pl.DataFrame  # As they were written, without the target.
    ledger: Ledger

    def features(self, keep: list[str] | None) -> pl.DataFrame:
        names, target = self.found.table.columns, self.ledger.target
        kept = inputs.columns_named(keep, names, "--keep")
        return inputs.features_alone(self.found, target if target in names else None, kept)

    def table_for(self, path: Path | None, is_json: bool = False) -> pl.DataFrame:
        """Text formats get the cells as they were written. The others have types."""
        is_text = not is_json if path is None else output_format(path) in ("csv", "tsv")
        cells, typed = self.found.grid.cells, self.found.table
        return cells if is_text else cells.with_columns(typed)


def journal_path(file: str, given: Path | None) -> Path:
    if file == "-":
        raise ValueError("label needs a file, since it reads your answers from standard input.")
    return given or Path(f"{file.removeprefix('sample:')}.answers.jsonl").expanduser()


def _as_text(found: Reading, name: str) -> pl.Series:
    """A number or a boolean is spelled as the file first spells it."""
    values = found.table[name]
    if values.dtype in (pl.String, pl.Enum, pl.Categorical):
        return values.cast(pl.String)
    try:
        read_target(values, "classification")
    except ValueError:
        raise ValueError(
            f"{name!r} holds amounts or dates, and label asks only for classes. If its values are "
            f"classes, add --nominal {name}."
        ) from None
    texts = found.grid.cells[name].cast(pl.String).str.strip_chars()
    first = pl.when(pl.col("value").is_not_null()).then(pl.col("text").first().over("value"))
    return pl.DataFrame({"value": values, "text": texts}).select(first.alias(name)).to_series()


def open_sheet(
    file: str, reading: Mapping[str, Any], target: str, labels: str | None, path: Path
) -> Sheet:
    found, journal = inputs.read(file, inputs.reading_options(reading)), Journal(path)
    cells, declared = found.grid.cells, list(filter(None, inputs.split_list(labels or "")))
    try:
        name = inputs.column_named(target, cells.columns, "--target")
    except ValueError as error:
        begun = journal.header and find_label(target, [journal.header.target])
        if not (declared or begun):
            raise ValueError(f"{error} For a new column, list its labels with --labels.") from None
        given = pl.Series(begun or target, [None] * cells.height, pl.String)
    else:
        if name not in found.table.columns:
            raise ValueError(f"The target {name!r} cannot also be ignored.")
        given, cells = _as_text(found, name), cells.drop(name)
    if not cells.width:
        raise ValueError("There are no columns to learn from.")
    ledger = Ledger(journal, comparable_cells(found.grid).select(cells.columns), given, declared)
    for note in ledger.notes():
        notice(note)
    return Sheet(found, cells, ledger)


def _in_type_of(labels: pl.Series, own: pl.Series | None, given: pl.Series) -> pl.Series:
    """As numbers or booleans if the file's are and every answer can be, and otherwise as text."""
    if own is None or own.null_count() == len(own) or own.dtype == pl.String:
        return labels
    pairs = pl.DataFrame({"text": given, "value": own}).drop_nulls().unique("text")
    if labels.drop_nulls().is_in(pairs["text"].implode()).all():
        return labels.replace_strict(pairs["text"], pairs["value"], default=None)
    numbers = labels.cast(own.dtype, strict=False) if own.dtype.is_numeric() else labels
    return numbers if numbers.null_count() == labels.null_count() else labels


def write_labelled(sheet: Sheet, path: Path) -> None:
    ledger, table = sheet.ledger, sheet.table_for(path)
    own = table.get_column(ledger.target, default=None)
    if own is not None and own.dtype == pl.String:
        column = own.clone().scatter(list(ledger.answers), list(ledger.answers.values()))
    else:
        labels = pl.Series(ledger.target, ledger.labels, pl.String)
        column = _in_type_of(labels, own, pl.Series(ledger.given, dtype=pl.String))
    write_table(table.with_columns(column), path)
    notice(f"Wrote {counted(table.height, 'row')} to {path}.")


def _key_column(sheet: Sheet) -> str:
    return unused_name(_KEY_COLUMN, [*sheet.cells.columns, sheet.ledger.target])


def write_suggestions(sheet: Sheet, rows: list[int], path: Path | None, as_json: bool) -> None:
    ledger = sheet.ledger
    keys = [f"row{row + 1}-{ledger.keys[row]}" for row in rows]
    table = sheet.table_for(path, as_json).drop(ledger.target, strict=False)
    table = table[pl.Series(rows, dtype=pl.Int64)]
    table.insert_column(0, pl.Series(_key_column(sheet), keys, pl.String))
    table.insert_column(1, pl.Series(ledger.target, [None] * len(rows), pl.String))
    if path is not None:
        write_table(table, path)
        notice(f"Wrote {counted(len(rows), 'row')} to {path}.")
    elif as_json:
        print(table.write_json())
    else:
        print_csv(table)
    notice(f"Fill in {ledger.target!r}, and bring the file back with --import.")


def _returned_label(text: str, choices: list[str], is_open: bool) -> str | None:
    """With no labels to go by, `choices` gains each new one."""
    # An apostrophe keeps a spreadsheet from running a label as a formula.
    if known := find_label(text, choices) or find_label(text.removeprefix("'"), choices):
        return known
    if not text or text in GAP_TOKENS:
        return None
    if not is_open:
        raise ValueError(
            f"{listed([text])} is not a label. {suggestion(text, choices)} If it is a new one, "
            "add it with --labels."
        )
    choices.append(text)
    return text


def _returned_answers(sheet: Sheet, path: Path) -> list[tuple[int, str, str]]:
    ledger, grid = sheet.ledger, inputs.read(str(path), Options(lenient=True, as_flags=True)).grid
    keys, texts = (
        grid.cells[inputs.column_named(name, grid.cells.columns, "--import")]
        .cast(pl.String)
        .str.strip_chars()
        .fill_null("")
        for name in (_key_column(sheet), ledger.target)
    )
    choices, answers = ledger.choices, dict[tuple[int, str], str]()
    is_open = not choices
    for line, key, text in zip(grid.lines, keys, texts, strict=True):
        try:
            if (label := _returned_label(text, choices, is_open)) is None:
                continue
            if (parts := _KEY.fullmatch(key.lower())) is None:
                raise ValueError(f"{listed([key])} is not a key that --suggest wrote.")
            if answers.setdefault((int(parts[1]) - 1, parts[2]), label) != label:
                raise ValueError("an earlier line gives this row another label.")
        except ValueError as error:
            raise ValueError(f"{path}, {grid.unit} {line}: {error} Nothing was stored.") from None
    return [(*place, label) for place, label in answers.items()]


def import_answers(sheet: Sheet, path: Path) -> None:
    ledger, returned = sheet.ledger, _returned_answers(sheet, path)
    rows, before = ledger.locate(returned), ledger.labels
    located = {row: one[2] for row, one in zip(rows, returned, strict=True) if row is not None}
    differing = {row: label for row, label in located.items() if before[row] != label}
    new = {row: label for row, label in differing.items() if ledger.given[row] is None}
    if new:
        ledger.record(new)
    notice(f"Stored {counted(len(new), 'answer')} from {path}.")
    for count, what in (
        (sum(before[row] is not None for row in new), "Replaced {} given earlier."),
        (len(located) - len(differing), "Already had {}."),
        (len(differing) - len(new), "Left out {} that the table's own labels contradict."),
        (rows.count(None), "Left out {} for rows that are not in the table."),
    ):
        if count:
            notice(what.format(counted(count, "answer")))
