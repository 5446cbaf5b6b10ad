"""The names of states and symbols, and the codes that stand for them."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.files.rows import looks_like
from workings.notices import listed, warn
from workings.table.columns import RawColumn, label_text, read_column, used_codes
from workings.table.encoded import codes_in
from workings.table.schema import Column, Kind
from workings.table.target import read_target

_MOST_NUMBERED = 1 << 16  # Beyond this, and the number of rows, whole numbers are only names.
_LABEL_TYPES = str, int, float, np.integer, np.floating, np.bool_


def _check_types(labels: Sequence[Any], what: str) -> None:
    if odd := [label for label in labels if not isinstance(label, _LABEL_TYPES)]:
        raise ValueError(
            f"The {what} must be text, whole numbers or booleans, not {listed(odd, 2)}."
        )


def as_labels(given: Any, what: str) -> Array:
    """Names that a user has set, in their own order."""
    labels = given.tolist() if isinstance(given, np.ndarray) else list(given)
    _check_types(labels, what)
    if not labels or len(set(map(label_text, labels))) < len(labels):
        raise ValueError(f"The {what} must have names that differ, not {listed(labels, 8)}.")
    return np.array(labels, object if any(isinstance(label, str) for label in labels) else None)


def are_positions(labels: Array) -> bool:
    return labels.dtype.kind in "iu" and bool((labels == np.arange(len(labels))).all())


def read_labels(column: Any, what: str) -> RawColumn:
    raw = read_column(column)
    if raw.kind == Kind.TIME:
        raise ValueError(f"The {what} are dates. Turn them into text or whole numbers.")
    if raw.labels is not None:
        _check_types(raw.labels, what)
    elif raw.values.dtype.kind == "f":
        odd = raw.values[(raw.values > np.floor(raw.values)) | (np.abs(raw.values) > 2.0**53)]
        if len(odd):
            advice = " For measurements, use GaussianHMM." * (what == "symbols")
            raise ValueError(f"The {what} must be labels or whole numbers, not {odd[0]:g}.{advice}")
    return raw


def sorted_labels(raw: RawColumn, what: str) -> tuple[Array, Array]:
    """The labels that occur, and each value's position among them, or −1 if it is missing."""
    if not (raw.values == raw.values if raw.labels is None else raw.values >= 0).any():
        raise ValueError(f"All the {what} are missing.")
    if raw.labels is None:
        _, codes, labels = read_target(raw.values, "classification")
        assert labels is not None
        return labels.astype(np.int64) if labels.dtype.kind == "f" else labels, codes
    used = used_codes(raw.values)
    found = [raw.labels[code] for code in used]
    if len({isinstance(label, str) for label in found}) > 1:
        raise ValueError(f"The {what} mix text with other values: {listed(found)}.")
    labels, positions = as_labels(found, what), np.full(len(raw.labels) + 1, -1)
    order = labels.argsort()
    positions[np.array(used)[order]] = np.arange(len(used))
    return labels[order], positions[raw.values]


class Alphabet:
    """A model's symbols. The code after the last one's stands for a missing value."""

    def __init__(self, labels: Array) -> None:
        self.labels = labels
        self._is_numbered = are_positions(labels)

    @staticmethod
    @lru_cache(maxsize=8)
    def numbered(size: int) -> "Alphabet":
        return Alphabet(frozen(np.arange(size)))

    @classmethod
    def learn(cls, raw: RawColumn, n_symbols: int | None) -> tuple["Alphabet", Array]:
        """Also gives the codes. As in hmmlearn, small whole numbers are their own codes."""
        if raw.labels is None:
            low, high = np.fmin.reduce(raw.values), np.fmax.reduce(raw.values)
            if low >= 0 and high < (n_symbols or max(_MOST_NUMBERED, len(raw.values))):
                alphabet = cls.numbered(n_symbols or int(high) + 1)
                return alphabet, alphabet.encode(raw)
        labels, codes = sorted_labels(raw, "symbols")
        if n_symbols is not None and n_symbols != len(labels):
            raise ValueError(
                f"n_features is {n_symbols:,}, but the symbols are {listed(labels.tolist())}. "
                f"There must be that many, or they must be numbers from 0 to {n_symbols - 1:,}."
            )
        return cls(labels), frozen(np.where(codes < 0, len(labels), codes), np.int64)

    @cached_property
    def column(self) -> Column:
        return Column(Kind.NOMINAL, tuple(map(label_text, self.labels.tolist())))

    def encode(self, raw: RawColumn, unseen: Array | None = None) -> Array:
        """A symbol that is unknown, or marked as `unseen`, is missing, with a warning."""
        values, missing = raw.values, len(self.labels)
        if raw.labels is not None:
            return self._look_up(raw.labels, values, unseen)
        are_codes = self._is_numbered and values.min() >= 0 and values.max() < missing
        if are_codes and (unseen is None or not unseen[values.astype(np.intp, copy=False)].any()):
            return frozen(values, np.int64)
        if np.isnan(np.fmax.reduce(values)):
            return frozen(np.full(len(values), missing))
        labels, codes = sorted_labels(raw, "symbols")
        are_names = all(looks_like(text) == "text" for text in self.column.code_of)
        if are_names and labels.min() >= 0 and labels.max() < missing:
            raise ValueError(
                f"The symbols are named {listed(self.labels.tolist())}, but X holds numbers. "
                "If those are positions, pass model.symbols_[X]."
            )
        return self._look_up(labels.tolist(), codes, unseen)

    def _look_up(self, labels: Sequence[Any], values: Array, unseen: Array | None) -> Array:
        texts, missing = list(map(label_text, labels)), len(self.labels)
        codes = np.fmin(np.append(codes_in(self.column, texts), np.nan), missing).astype(np.int64)
        if unseen is not None:
            codes[np.append(unseen, False)[codes]] = missing
        if missing in codes[:-1] or not self.column.code_of.keys() >= set(texts):
            used = used_codes(values)
            strangers = sorted(texts[at] for at in used if codes[at] == missing)
            respelled = {texts[at] for at in used} - self.column.code_of.keys() - set(strangers)
            if respelled:
                warn(f"Matched to symbols despite case or padding: {listed(sorted(respelled))}.")
            if strangers:
                warn(f"Not seen in training, so treated as missing: {listed(strangers)}.")
        return frozen(codes[values])
