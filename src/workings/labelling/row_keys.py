"""Knowing a file's rows again after it has been sorted, added to or saved by another program."""

import hashlib
from collections.abc import Sequence

import polars as pl

_MOST_DIGITS = 15  # A longer number may be a code, which a float would round.


def _plain(cells: pl.Expr) -> pl.Expr:
    """The same for 1.50 and 1.5, for TRUE and true, and whatever the padding or line endings."""
    text = cells.cast(pl.String).str.strip_chars()
    number = text.cast(pl.Float64, strict=False)
    is_number = number.is_not_null() & (text.str.len_bytes() <= _MOST_DIGITS)
    words = text.str.to_lowercase().str.replace_all("\r\n", "\n", literal=True)
    return pl.when(is_number).then(number.cast(pl.String)).otherwise(words).fill_null("")


def _hashed(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


def row_keys(cells: pl.DataFrame, columns: Sequence[str]) -> list[str]:
    """For each row, a hash of its cells in these columns."""
    joined = pl.concat_str([_plain(pl.col(name)) for name in columns], separator="\x1f")
    return list(map(_hashed, cells.select(joined).to_series().to_list()))


def digest(keys: Sequence[str]) -> str:
    return _hashed("".join(keys))
