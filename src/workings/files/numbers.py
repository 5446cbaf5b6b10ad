"""Numbers as people write them: either decimal mark, grouped digits, currencies and percents."""

from collections.abc import Sequence

import polars as pl

DECIMAL_MARKS = (".", ",")

_CURRENCY = r"[$€£¥₹]"
_SPACE = r"[ \u00a0\u202f\u2009]"
# A code such as 007, or an identifier too long for a double to hold exactly.
LONGEST_WHOLE_NUMBER = 15
CODE = rf"^(?:0[0-9]+|[0-9]{{{LONGEST_WHOLE_NUMBER + 1},}})$"
# With a point that could as well be grouping the thousands.
MAYBE_GROUPED = r"^[-+]?(?:[1-9][0-9]{0,2}\.[0-9]{3}|[0-9]{1,3})$"


def _pattern(mark: str) -> str:
    decimal, other = (r"\.", ",") if mark == "." else (",", r"\.")
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{other}|{_SPACE}|['’])[0-9]{{3}})+"
    lakhs = rf"[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}"
    digits = (
        rf"(?:(?:{grouped}|{lakhs}|[0-9]+)(?:{decimal}[0-9]*)?|{decimal}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    )
    amount = rf"(?:{_CURRENCY}{_SPACE}?)?[-+−]?{digits}(?:{_SPACE}?(?:%|{_CURRENCY}))?"
    return rf"^(?:{amount}|[-−]{_CURRENCY}{digits}|\({amount}\))$"


def unambiguous(number: str) -> str:
    """A number that a program wrote, with a 0 added if its point could pass for grouping."""
    return f"{number}0" if number[-4:-3] == "." and len(number) <= 8 else number


def parse_numbers(texts: pl.Series, mark: str) -> pl.Series:
    """Each text as a number under one decimal mark, or null. 12% is 0.12, and (5) is −5."""
    text = pl.first()
    digits = text.str.replace_all("−", "-", literal=True).str.replace_all(rf"[^0-9eE+\-{mark}]", "")
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    number = pl.when(text.str.starts_with("(")).then(-number).otherwise(number)
    number = pl.when(text.str.contains("%", literal=True)).then(number / 100).otherwise(number)
    return (
        texts.to_frame().select(pl.when(text.str.contains(_pattern(mark))).then(number)).to_series()
    )


def without_codes(numbers: pl.Series, missing: Sequence[str]) -> pl.Series:
    """With the numbers that stand for missing taken out, however they were spelled."""
    codes = pl.Series(missing, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls()
    if not len(codes) or not numbers.dtype.is_numeric():
        return numbers
    common = numbers.dtype if numbers.dtype.is_float() else pl.Float64()
    is_code = numbers.cast(common).is_in(codes.cast(common).implode())
    return narrowed(numbers.clone().scatter(is_code.arg_true(), None))


def narrowed(numbers: pl.Series) -> pl.Series:
    """Whole numbers as integers, so that 12 and 12.0 give the same table."""
    if not numbers.dtype.is_float():
        return numbers
    numbers = numbers.cast(pl.Float32) if numbers.dtype == pl.Float16 else numbers
    numbers = numbers.fill_nan(None) if numbers.is_nan().any() else numbers
    is_whole = all(
        ((part == part.floor()) & (part.abs() < 2**53)).all()
        for part in (numbers.head(100), numbers)
    )
    return numbers.cast(pl.Int64) if is_whole and numbers.null_count() < len(numbers) else numbers
