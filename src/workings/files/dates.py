"""Dates and times in their common spellings."""

import polars as pl

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBER = {
    spelling: str(number)
    for number, month in enumerate(_MONTHS.split(), 1)
    for spelling in (month, month[:3])
} | {"sept": "9"}

_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s?(?P<half>[ap]m)?\s?(?:z|utc|gmt|(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?)?$"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR, _DAY = r"(?P<year>\d{4}|\d\d)", r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_UNAMBIGUOUS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})",
    # With points, the day always comes first. The short form must be padded, unlike version 1.2.10.
    r"(?P<day>\d{1,2})\.(?P<month>\d{1,2})\.(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    rf"{_WEEKDAY}{_DAY}\.?[-/ ](?P<month>[a-z]{{3,9}})\.?,?[-/ ]{_YEAR}",
    rf"{_WEEKDAY}(?P<month>[a-z]{{3,9}})\.?[-/ ]{_DAY},?[-/ ]{_YEAR}",
)
_DAY_FIRST = rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}"
_MONTH_FIRST = rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR}"
_ISO_FORMATS = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f")
_LAST_YEAR_OF_THIS_CENTURY = 68  # As in POSIX: 68 is 2068, and 69 is 1969.


def _moments(texts: pl.Series, date: str) -> pl.Series:
    parts = texts.str.extract_groups(f"(?i)^{date}{_TIME}").struct.unnest()

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    year = number("year")
    hour = number("hour").fill_null(0)
    half = pl.col("half").str.to_lowercase()
    century = pl.when(year <= _LAST_YEAR_OF_THIS_CENTURY).then(2000).otherwise(1900)
    year = pl.when(pl.col("year").str.len_bytes() == 2).then(year + century).otherwise(year)
    hour = (
        pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    )
    month = pl.col("month").str.to_lowercase().replace(_MONTH_NUMBER)
    minute = pl.col("minute").fill_null("00")
    second = pl.col("second").fill_null("00").str.replace(",", ".")
    written = pl.format("{}-{}-{} {}:{}:{}", year, month, pl.col("day"), hour, minute, second)
    zone = (60 * number("zone_hours") + number("zone_minutes").fill_null(0)).fill_null(0)
    zone = pl.duration(minutes=pl.when(pl.col("sign") == "-").then(-zone).otherwise(zone))
    return parts.select(
        written.str.to_datetime(_ISO_FORMATS[1], time_unit="us", strict=False) - zone
    ).to_series()


def parse_dates(texts: pl.Series, day_first: bool) -> pl.Series:
    """Each text as a moment in UTC, or null. `day_first` decides only for such as 01/02/2024."""
    moments = pl.repeat(None, len(texts), dtype=pl.Datetime("us"), eager=True)
    has_full_year = texts.str.contains(r"^\d{4}-")
    for layout in _ISO_FORMATS if has_full_year.all() else ():
        moments = moments.fill_null(
            texts.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        )
        if not moments.has_nulls():
            return moments
    for date in (_DAY_FIRST if day_first else _MONTH_FIRST, *_UNAMBIGUOUS):
        if texts.str.contains(f"(?i)^{date}").any():
            moments = moments.fill_null(_moments(texts, date))
    return moments


def might_be_dates(texts: pl.Series) -> bool:
    """A quick look, which spares most columns of labels the parsing."""
    return bool(
        texts.head(200).str.contains(r"\d[-/. ,]+\w+[-/. ,]+\d\d|\d(?:\w\w)?,? \d{4}|-\d+-\d").any()
    )


def plain_dates(moments: pl.Series) -> pl.Series:
    """Without the time of day, if it is always midnight."""
    return moments.dt.date() if (moments == moments.dt.truncate("1d")).all() else moments
