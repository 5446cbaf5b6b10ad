"""A command's results for each row, beside the table that it read."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from workings.cli.terminal import notice, transcript
from workings.files.atomic import written_atomically
from workings.files.header import unused_name
from workings.files.table_types import Reading
from workings.files.writing import output_format, write_table
from workings.notices import counted
from workings.report import page
from workings.steps.working import Working


def check_output(path: Path | None, *inputs: str | Path) -> None:
    """Before any long work, make sure that its result has somewhere safe to go."""
    if path is None:
        return
    if path.exists() and any(Path(given).exists() and path.samefile(given) for given in inputs):
        raise ValueError(f"{path} is an input of this command. Write to another file.")
    if not path.resolve().parent.is_dir() or path.is_dir():
        raise ValueError(f"{path} cannot be written: it must be a file in a folder that exists.")


def check_outputs(paths: Sequence[Path | None], *inputs: str | Path) -> None:
    """`check_output` for several results, none of which may replace another."""
    given = [path for path in paths if path is not None]
    for position, path in enumerate(given):
        check_output(path, *inputs)
        if path.resolve() in [other.resolve() for other in given[:position]]:
            raise ValueError(f"Two options name the same file, {path}.")


def write_report(path: Path, result: Working, seed: int | None = None) -> None:
    """The page also has the command, and the notes that it has printed so far."""
    command = shlex.join(["workings", *transcript.arguments])
    with written_atomically(path) as file:
        file.write(page.render(result, transcript.notes, command, seed).encode())
    notice(f"Wrote the report to {path}.")


def check_table_output(path: Path | None, *inputs: str | Path) -> None:
    check_output(path, *inputs)
    if path is not None:
        output_format(path)


def beside(found: Reading, results: Mapping[str, Any], is_text: bool) -> pl.DataFrame:
    """Text formats get the cells as they were written. The others have types."""
    table = found.grid.cells if is_text else found.table
    for name, values in results.items():
        table = table.with_columns(pl.Series(unused_name(name, table.columns, "_new"), values))
    return table


def write_beside(found: Reading, results: Mapping[str, Any], path: Path) -> None:
    write_table(beside(found, results, output_format(path) in ("csv", "tsv")), path)
    notice(f"Wrote {counted(found.table.height, 'row')} to {path}.")
