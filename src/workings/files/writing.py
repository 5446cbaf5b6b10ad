"""Writing a table as CSV, Parquet or JSON Lines."""

import gzip
import io
from pathlib import Path
from typing import IO

import polars as pl

from workings.files.atomic import written_atomically
from workings.files.content import suffix_of
from workings.notices import listed

OUTPUT_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}

_FORMULA_START = r"^(?:\s*[-=+@＝＋－＠]|[\t\r])"
# A signed number or a lone sign is not a formula, and must come back as it was.
_HARMLESS = r"^\s*[-+]+\s*$|^\s*[-+][$€£¥]?[0-9., ']+(?:[eE][-+]?[0-9]+)?%?\s*$"


def _inert(texts: pl.Expr) -> pl.Expr:
    """A leading apostrophe makes a spreadsheet show text as it is, rather than run it."""
    is_formula = texts.str.contains(_FORMULA_START) & ~texts.str.contains(_HARMLESS)
    return pl.when(is_formula).then("'" + texts).otherwise(texts)


def write_csv(table: pl.DataFrame, file: IO[bytes], delimiter: str = ",") -> None:
    names = pl.select(_inert(pl.lit(pl.Series(table.columns)))).to_series().to_list()
    is_text = [dtype in (pl.String, pl.Enum, pl.Categorical) for dtype in table.dtypes]
    columns = [
        _inert(pl.nth(at).cast(pl.String)) if text else pl.nth(at)
        for at, text in enumerate(is_text)
    ]
    table = table.select(column.alias(str(at)) for at, column in enumerate(columns))
    table = table.with_columns(pl.col(pl.Duration).dt.total_microseconds() / 1e6)
    pl.DataFrame([names], orient="row").write_csv(file, include_header=False, separator=delimiter)
    table.write_csv(file, include_header=False, separator=delimiter)


def output_format(path: Path) -> str:
    suffix = suffix_of(path.name)
    if suffix not in OUTPUT_FORMATS:
        raise ValueError(
            f"{path} must end in {listed(list(OUTPUT_FORMATS))}, to say what to write."
        )
    return OUTPUT_FORMATS[suffix]


def write_table(table: pl.DataFrame, path: Path) -> None:
    kind, content = output_format(path), io.BytesIO()
    if kind == "parquet":
        table.write_parquet(content)
    elif kind == "jsonl":
        table.write_ndjson(content)
    else:
        write_csv(table, content, "\t" if kind == "tsv" else ",")
    is_zipped = path.suffix.lower() == ".gz"
    with written_atomically(path) as file:
        file.write(
            gzip.compress(content.getbuffer(), 6, mtime=0) if is_zipped else content.getbuffer()
        )
