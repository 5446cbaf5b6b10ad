"""The common case, done for all columns at once: numbers as programs write them, and gaps.

A column that turns out to hold anything else is left for `ColumnTyper`.
"""

from typing import Any

import polars as pl

from workings.files.column_types import Typed
from workings.files.numbers import LONGEST_WHOLE_NUMBER, MAYBE_GROUPED
from workings.files.options import Options
from workings.files.rows import ROWS_SAMPLED
from workings.files.tokens import GAP_TOKENS


def _each(frame: pl.DataFrame, expression: pl.Expr) -> dict[str, Any]:
    return frame.select(expression).row(0, named=True) if frame.width else {}


def _where(frame: pl.DataFrame, expression: pl.Expr) -> list[str]:
    return [name for name, holds in _each(frame, expression).items() if holds]


def _likely_numbers(
    texts: pl.DataFrame, gaps: list[str], options: Options, by_hand: bool
) -> tuple[list[str], list[str]]:
    """From the first rows: the columns of whole numbers, and those with a decimal point."""
    cell = pl.all()
    head = texts.head(ROWS_SAMPLED).select(pl.when(~cell.is_in(gaps)).then(cell))
    head = head[:, _where(head, cell.cast(pl.Float64, strict=False).count() == cell.count())]
    whole = _where(
        head, (cell.cast(pl.Int64, strict=False).count() == cell.count()) & (cell.count() > 0)
    )
    pointed = head[:, _where(head, cell.str.contains(".", literal=True).any())]
    # One number such as 0.5 shows that a point is a decimal one, and in CSV that all of them are.
    shown = _where(pointed, ~cell.str.contains(MAYBE_GROUPED).all())
    if options.decimal == "." or (by_hand and shown and not options.decimal):
        return whole, pointed.columns
    return whole, [] if by_hand else shown


def plain_numbers(texts: pl.DataFrame, options: Options, by_hand: bool) -> dict[str, Typed]:
    """`by_hand` says whether people may have written the numbers, in their own country's way."""
    if not texts.width:
        return {}
    cell = pl.all()
    if options.missing:
        texts = texts.select(pl.when(~cell.is_in(list(options.missing))).then(cell))
    whole, pointed = _likely_numbers(texts, ["", *GAP_TOKENS], options, by_hand)
    length = cell.str.len_bytes()
    is_code = (length > LONGEST_WHOLE_NUMBER) | ((length > 1) & cell.str.starts_with("0"))
    whole = _where(texts[:, whole], ~is_code.any())
    integers = texts[:, whole].select(cell.cast(pl.Int64, strict=False))
    floats = texts[:, pointed].select(cell.cast(pl.Float64, strict=False))
    if with_nan := _where(floats, cell.sum().is_nan()):
        floats = floats.with_columns(pl.col(with_nan).fill_nan(None))
    floats = floats[:, _where(floats, cell.sum().abs() < 10**LONGEST_WHOLE_NUMBER)]
    if maybe_whole := _where(floats.head(ROWS_SAMPLED), (cell == cell.floor()).all()):
        all_whole = _where(floats[:, maybe_whole], (cell == cell.floor()).all())
        floats = floats.with_columns(pl.col(all_whole).cast(pl.Int64))

    found = {}
    for numbers, convention in [
        *((n, None) for n in integers),
        *((n, "." if by_hand else None) for n in floats),
    ]:
        column, tokens = texts[numbers.name], []
        if numbers.null_count() > column.null_count():
            tokens = column.filter(numbers.is_null()).unique().drop_nulls().to_list()
        if GAP_TOKENS.issuperset(tokens := sorted(filter(None, tokens))):
            found[numbers.name] = Typed({convention: numbers}, gap_tokens=tokens)
    return found
