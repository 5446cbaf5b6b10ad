"""Work out what one column holds, from all of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from workings.files.dates import might_be_dates, parse_dates, plain_dates
from workings.files.grid import Grid
from workings.files.labels import merge_spellings
from workings.files.limits import UnreadableError
from workings.files.numbers import CODE, DECIMAL_MARKS, narrowed, parse_numbers, without_codes
from workings.files.options import Options
from workings.files.tokens import ALWAYS_GAPS, GAP_TOKENS, SUSPECT_LABELS
from workings.notices import listed
from workings.table.schema import Column, Kind, tidy_label

# A column of numbers with less text than this share has stray text, rather than labels.
_MOST_STRAY_SHARE = 0.1
_FEW_WORDS, _MANY_NUMBERS = 5, 10
_WITH_UNIT = r"^\s*[-+]?\d[\d.,]*\s?[^\d\s-]{1,8}\s*$"
_INFINITY = r"(?i)^[-+−]?(?:inf|infinity|∞)$"

Convention = str | bool  # A decimal mark, or whether the day comes first.


@dataclass
class Typed:
    """A column under each convention that fits it, or under None if it needs none."""

    readings: dict[Convention | None, pl.Series]
    doubtful_cell: str = ""  # One on which the readings differ.
    gap_tokens: list[str] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)
    suspects: list[str] = field(default_factory=list)
    remark: str = ""


class ColumnTyper:
    """`wanted` is what the user, the file or a model says that the column is."""

    def __init__(
        self, texts: pl.Series, wanted: Column | None, grid: Grid, options: Options
    ) -> None:
        self.texts, self.wanted, self.grid, self.options = texts, wanted, grid, options
        self.name, self.kind = texts.name, wanted and wanted.kind

    def type(self) -> Typed:
        texts = self.texts
        if texts.dtype != pl.String:
            if self.kind not in (Kind.NOMINAL, Kind.ORDINAL):
                return self._already_typed()
            texts = texts.dt.to_string("iso") if texts.dtype == pl.Duration else texts
            self.texts = texts = narrowed(texts).cast(pl.String)
        self.spellings = texts.drop_nulls().unique(maintain_order=True)
        self.stripped = self.spellings.str.strip_chars()
        self.is_given_gap = self.stripped.is_in(["", *self.options.missing])
        if self.kind in (Kind.NOMINAL, Kind.ORDINAL):
            return self.as_labels()
        return self._numbers_or_dates()

    def _already_typed(self) -> Typed:
        values = self.texts
        if values.dtype.is_numeric():
            values = without_codes(values, self.options.missing)
            if values.dtype.is_float() and values.is_infinite().any():
                raise self._infinity(values.filter(values.is_infinite())[0])
            values = narrowed(values)
        elif values.dtype == pl.Datetime and not values.dtype.time_zone:  # type: ignore[attr-defined]
            values = plain_dates(values)
        return Typed({None: values})

    def _gap_tokens(self, is_gap: pl.Series) -> list[str]:
        """Those that the user did not name, and so should be told of."""
        return sorted(set(self.stripped.filter(is_gap & ~self.is_given_gap)))

    def _infinity(self, cell: object) -> UnreadableError:
        return UnreadableError(
            f"{self.grid.place_of(self.texts, cell)} has infinity in the column {self.name!r}. "
            f"Correct it, or use {self.options.spell('missing', str(cell).strip())}."
        )

    def _numbers_or_dates(self) -> Typed:
        is_gap = self.is_given_gap | self.stripped.is_in(GAP_TOKENS)
        spellings, cells = self.spellings.filter(~is_gap), self.stripped.filter(~is_gap)
        if not len(cells):
            return self._without_values()
        parsed: dict[Convention, pl.Series] = {}
        if self.kind != Kind.TIME and (self.kind or cells.head(2000).str.contains(r"^\W*\d").any()):
            marks = [self.options.decimal] if self.options.decimal else DECIMAL_MARKS
            parsed = {mark: self._numbers(cells, mark) for mark in marks}
        if not any(2 * values.null_count() < len(cells) for values in parsed.values()) and (
            self.kind == Kind.TIME or (self.kind is None and might_be_dates(cells))
        ):
            orders = [True, False] if self.options.day_first is None else [self.options.day_first]
            dates: dict[Convention, pl.Series] = {
                order: parse_dates(cells, order) for order in orders
            }
            if not parsed or any(values.is_not_null().any() for values in dates.values()):
                parsed = dates
                self._check_year_order(cells)
        if not parsed:
            return self.as_labels()
        best = min(parsed.values(), key=pl.Series.null_count)
        if best.dtype.is_float():
            is_whole = (best == best.floor()).all()
            if is_whole and self.kind is None and cells.str.contains(CODE).any():
                return self.as_labels()
            is_infinite = best.is_infinite().fill_null(False) | cells.str.contains(_INFINITY)
            if is_infinite.any() and not (best.is_null() & ~is_infinite).any():
                raise self._infinity(spellings.filter(is_infinite)[0])
        if best.has_nulls():
            return self._mixed(spellings, parsed, best)
        return self._converted(
            spellings, {c: v for c, v in parsed.items() if not v.has_nulls()}, is_gap
        )

    def _numbers(self, cells: pl.Series, mark: str) -> pl.Series:
        numbers = parse_numbers(cells, mark)
        if self.grid.delimiter or mark == ".":
            return numbers
        # Beside text with decimal commas, a workbook may have true numbers.
        true_numbers = cells.cast(pl.Float64, strict=False).fill_nan(None)
        return numbers.fill_null(true_numbers)

    def _check_year_order(self, cells: pl.Series) -> None:
        is_told = self.options.day_first is not None or self.options.habits.day_first is not None
        if is_told or not cells.str.contains(r"^\d\d-\d\d-\d\d$").all():
            return
        if not parse_dates("20" + cells, True).has_nulls():
            choices = " or ".join(self.options.spell("day_first", flag) for flag in (True, False))
            raise UnreadableError(
                f"the column {self.name!r} has dates such as {cells[0]!r}, where the year could "
                f"come first or last. Write it in full or, if it is last, use {choices}."
            )

    def _without_values(self) -> Typed:
        """Only gaps, or only words such as None that are labels when there are no numbers."""
        words = self.stripped.filter(~self.is_given_gap)
        if self.kind is None and not words.is_in(ALWAYS_GAPS | SUSPECT_LABELS).all():
            return self.as_labels()
        dtype = {Kind.CONTINUOUS: pl.Float64, Kind.TIME: pl.Date}.get(self.kind, pl.String)  # type: ignore[arg-type]
        nothing = pl.repeat(None, len(self.texts), dtype=dtype, eager=True).alias(self.name)
        return Typed({None: nothing}, gap_tokens=sorted(set(words)))

    def _converted(
        self, spellings: pl.Series, fitting: dict[Convention, pl.Series], is_gap: pl.Series
    ) -> Typed:
        tokens = self._gap_tokens(is_gap)
        first, *others = fitting.values()
        last = others[0] if others else first
        agree = len(fitting) > 1 and first.equals(last)
        readings: dict[Convention | None, pl.Series] = {}
        for convention, values in {None: first}.items() if agree else fitting.items():
            values = narrowed(values) if values.dtype.is_float() else plain_dates(values)
            readings[convention] = self.texts.replace_strict(
                spellings, values, default=None, return_dtype=values.dtype
            )
        return Typed(
            readings, spellings.filter(first != last)[0] if len(readings) > 1 else "", tokens
        )

    def _mixed(
        self, spellings: pl.Series, parsed: dict[Convention, pl.Series], best: pl.Series
    ) -> Typed:
        """Some cells are numbers or dates, and some are not."""
        words, values = spellings.filter(best.is_null()), spellings.filter(best.is_not_null())
        n_words, n_values = (
            int(self.texts.is_in(part.implode()).sum()) for part in (words, values)
        )
        is_stray = n_words < n_values and n_words <= max(
            1, _MOST_STRAY_SHARE * (n_words + n_values)
        )
        is_stray |= len(words) <= _FEW_WORDS and len(values) > _MANY_NUMBERS
        what = "numbers" if best.dtype.is_float() else "dates"
        found = (
            f"{self.grid.place_of(self.texts, words[0])} has {listed([words[0].strip()])} in the "
            f"column {self.name!r}"
        )
        more = f" ({n_words:,} such cells in all)" if n_words > 1 else ""
        as_missing = self.options.spell("missing", words[0].strip())
        if self.kind is None and not is_stray:
            typed = self.as_labels()
            if words.str.contains(_WITH_UNIT).all() and len(words) > _MANY_NUMBERS:
                typed.remark = f"{found}, so it is nominal. To have numbers, remove the units."
            elif n_values >= n_words:
                typed.remark = (
                    f"{found}{more}, so it is nominal though most of its cells are {what}."
                )
            return typed
        if any(other.filter(best.is_null())[0] is not None for other in parsed.values()):
            detail = "decimal mark" if best.dtype.is_float() else "order of day and month"
            raise UnreadableError(
                f"{found}, whose other {what} have a different {detail}. Write them all one way."
            )
        as_nominal = f" or {self.options.spell('nominal', self.name)}" if self.kind is None else ""
        raise UnreadableError(
            f"{found}, which otherwise holds {what}{more}. Correct it, "
            f"or use {as_missing}{as_nominal}."
        )

    def as_labels(self) -> Typed:
        levels: Sequence[str] = self.wanted.levels if self.wanted else ()
        is_declared = self.name in self.grid.declared
        tokens = [] if is_declared else [token for token in ALWAYS_GAPS if token not in levels]
        is_gap = self.is_given_gap | self.stripped.is_in(tokens)
        labels = self.spellings.filter(~is_gap)
        merged = merge_spellings(
            self.texts, labels, self.options.keep_case or (is_declared and not levels), levels
        )
        changes = merged | dict.fromkeys(self.spellings.filter(is_gap))
        texts = self.texts.replace(changes) if changes else self.texts
        if self.kind == Kind.ORDINAL and self.options.schema is None:
            if strays := [label for label in labels if merged.get(label, label) not in levels]:
                raise UnreadableError(
                    f"{self.grid.place_of(self.texts, strays[0])} has {listed(strays[:1])} in the "
                    "column "
                    f"{self.name!r}, which is not among its levels {listed(levels, 12)}."
                )
            texts = texts.cast(pl.Enum(levels))
        # Padding that every use of a label has is not worth a notice.
        known = set(labels) if merged else set()
        noticed = {a: b for a, b in merged.items() if b in known or b != tidy_label(a)}
        suspects = (
            []
            if is_declared or levels
            else sorted(set(self.stripped.filter(~is_gap & self.stripped.is_in(SUSPECT_LABELS))))
        )
        return Typed(
            {None: texts},
            "",
            self._gap_tokens(is_gap),
            noticed,
            suspects,
        )
