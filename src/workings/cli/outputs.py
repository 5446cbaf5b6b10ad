"""A command's results for each row, beside the table that it read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from workings.cli.terminal import notice
from workings.files.header import unused_name
from workings.files.table_types import Reading
from workings.files.writing import output_format, write_table
from workings.notices import counted


def check_output(path: Path | None, *inputs: str | Path) -> None:
    """Before any long work, make sure that its result has somewhere safe to go."""
    if path is None:
        return
    if path.exists() and any(Path(given).exists() and path.samefile(given) for given in inputs):
        raise ValueError(f"{path} is an input of this command. Write to another file.")
    if not path.resolve().parent.is_dir() or path.is_dir():
        raise ValueError(f"{path} cannot be written: it must be a file in a folder that exists.")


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
