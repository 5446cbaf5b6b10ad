"""What a table's column could mean for baskets."""

from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from workings.engines.compiling import Array
from workings.table.columns import RawColumn, label_text, read_column
from workings.table.schema import Kind

_TRUTHS = {"1": True, "true": True, "t": True, "0": False, "false": False, "f": False, "": False}
_ANSWERS = {"yes": True, "y": True, "x": True, "no": False, "n": False}
_MOST_CODES, _MOST_SPELLINGS = 10, 8


def _read(values: Any) -> RawColumn:
    """Wide tables of ticks and gaps are common, and those columns need no search for labels."""
    if isinstance(values, pl.Series) and values.dtype == pl.String and values.has_nulls():
        lowest, highest = values.min(), values.max()
        if lowest == highest:
            codes = -values.is_null().to_numpy().view(np.int8)
            return RawColumn(Kind.NOMINAL, codes, [] if lowest is None else [lowest])
    return read_column(values)


class Column:
    def __init__(self, name: str, values: Any) -> None:
        try:
            self.name, self.raw = name, _read(values)
        except ValueError as error:
            raise ValueError(f"The column {name!r} cannot be read: {error}.") from None

    @cached_property
    def coded(self) -> tuple[Array, list[Any]]:
        """Each row's position among the labels, or −1 if it is missing."""
        _, values, labels = self.raw
        if labels is not None:
            return values, list(labels)
        if values.dtype.kind == "i" and int(values.max()) - int(values.min()) < 4 * len(values):
            offsets = np.subtract(values, values.min(), dtype=np.intp)
            is_used = np.bincount(offsets) > 0
            distinct = np.flatnonzero(is_used) + int(values.min())
            return (np.cumsum(is_used, dtype=np.int32) - 1)[offsets], distinct.tolist()
        distinct, codes = np.unique(values, return_inverse=True)
        return np.where(values == values, codes, -1), distinct[distinct == distinct].tolist()

    @cached_property
    def n_labels(self) -> int:
        return len(self.coded[1])

    @property
    def n_rows(self) -> int:
        return len(self.raw.values)

    @property
    def is_numeric(self) -> bool:
        return self.raw.labels is None

    def _meanings(self, words: dict[str, bool]) -> list[bool] | None:
        if self.raw.kind == Kind.TIME or self.n_labels > _MOST_SPELLINGS:
            return None
        texts = [label_text(label).strip().lower() for label in self.coded[1]]
        return [words[text] for text in texts] if words.keys() >= set(texts) else None

    @cached_property
    def is_flag(self) -> bool:
        """Whether it holds only 0 and 1, or true and false."""
        if self.is_numeric:
            values = self.raw.values
            return bool(((values == 0) | (values == 1) | (values != values)).all())
        return self._meanings(_TRUTHS) is not None

    @cached_property
    def is_answer(self) -> bool:
        """Whether it is a flag, or holds yes and no."""
        return self.is_flag or self._meanings(_TRUTHS | _ANSWERS) is not None

    @cached_property
    def is_tick(self) -> bool:
        """Whether it is a flag that is never false, only missing."""
        meanings = self._meanings(_TRUTHS | _ANSWERS)
        return meanings is not None and all(meanings) and bool((self.coded[0] < 0).any())

    @property
    def is_amount(self) -> bool:
        """Whether it is numbers or dates, other than a few whole codes."""
        if not self.is_numeric:
            return False
        most = min(_MOST_CODES, max(2, self.n_rows // 2))
        are_codes = self.n_labels <= most and all(n % 1 == 0 for n in self.coded[1])
        return self.raw.kind == Kind.TIME or not are_codes

    @property
    def names_rows(self) -> bool:
        return self.n_rows > 2 and self.n_labels == self.n_rows and not self.is_answer

    def rows_ticked(self) -> Array:
        """For a column of answers or quantities."""
        if self.is_numeric:
            return np.flatnonzero(self.raw.values > 0)
        meanings = self._meanings(_TRUTHS | _ANSWERS) or []
        return np.flatnonzero(np.array([*meanings, False])[self.coded[0]])

    def texts(self, n_rows: int) -> list[str]:
        codes, labels = self.coded
        return ["" if code < 0 else label_text(labels[code]) for code in codes[:n_rows].tolist()]
