"""Knowing a file's rows again after it has been sorted, added to or saved by another program."""

import hashlib
from collections.abc import Sequence

import polars as pl
import polars.selectors as cs

from workings.files.grid import Grid
from workings.files.options import Options
from workings.files.table_types import type_columns
from workings.files.tokens import GAP_TOKENS

_MOST_DIGITS = 15  # A longer number may be a code, which a float would round.


def comparable_cells(grid: Grid) -> pl.DataFrame:
    """With dates and numbers in one form. The user's options, which may change, play no part."""
    typed = type_columns(grid, None, Options(lenient=True)).table
    dates = cs.date().cast(pl.Datetime("us"))
    return grid.cells.with_columns(typed.select(dates, cs.datetime(), cs.numeric()))


def _plain(cells: pl.Expr) -> pl.Expr:
    """The same for 1.50 and 1,5, for NA and nothing, and despite case, padding or line ends."""
    text = cells.cast(pl.String).str.strip_chars()
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    is_number = number.is_not_null() & (text.str.len_bytes() <= _MOST_DIGITS)
    words = text.str.normalize("NFC").str.to_lowercase().str.replace_all("\r\n", "\n", literal=True)
    plain = pl.when(is_number).then(number.cast(pl.String)).otherwise(words)
    return pl.when(~text.is_in(list(GAP_TOKENS))).then(plain).fill_null("")


def _hashed(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def row_keys(cells: pl.DataFrame, columns: Sequence[str]) -> list[str]:
    """For each row, a hash of its cells in these columns."""
    joined = pl.concat_str([_plain(pl.col(name)) for name in columns], separator="\x1f")
    return list(map(_hashed, cells.select(joined).to_series().to_list()))


def digest(keys: Sequence[str]) -> str:
    return _hashed("".join(keys))
