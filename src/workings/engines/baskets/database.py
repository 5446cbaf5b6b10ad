"""Baskets in the forms that the search reads: rows of items, and each item's baskets."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.instructions import trailing_zeros
from workings.engines.threads import spans

WORD = 64
_ITEMS_PER_CALL = 1 << 23


class Rows(NamedTuple):
    """Row r is values[starts[r] : starts[r + 1]]."""

    values: Array  # int32
    starts: Array  # int64

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def parts(self) -> list[slice]:
        """Runs of rows that are short enough for one call to a kernel."""
        return spans(self.n_rows, self.n_rows * _ITEMS_PER_CALL // (len(self.values) + 1))


class Database(NamedTuple):
    rows: Rows
    bits: Array  # For each item in turn, words with a bit for each basket that holds it.
    names: Array  # What each item is called in the results.


def starts_of(lengths: Array) -> Array:
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def words_for(n_baskets: int) -> int:
    return -(-n_baskets // WORD)


@inline
def set_bit(bits: Array, first_word: int, basket: int) -> None:
    bits[unsigned(first_word + (basket >> 6))] |= 1 << (basket & 63)


@inline
def take_lowest(bits: Array, word: int) -> int:
    """Clear a word's lowest bit, and say which of all the bits that was."""
    lowest = trailing_zeros(bits[word])
    bits[word] &= bits[word] - 1
    return WORD * word + lowest


@kernel
def _count(rows: Rows, first: int, stop: int, last_seen: Array, counts: Array) -> None:
    values, starts = rows
    for row in range(first, stop):
        for at in range(starts[row], starts[row + 1]):
            item = unsigned(values[unsigned(at)])
            counts[item] += last_seen[item] != row
            last_seen[item] = row


def item_counts(rows: Rows, n_items: int) -> Array:
    """How many baskets hold each item. Twice in one basket counts once."""
    counts, last_seen = np.zeros(n_items, np.int64), np.full(n_items, -1)
    for part in rows.parts():
        _count(rows, part.start, part.stop, last_seen, counts)
    return counts


@kernel
def _renumber(rows: Rows, first: int, stop: int, codes: Array, last_seen: Array, new: Rows) -> None:
    values, starts = rows
    filled = new.starts[first]
    for row in range(first, stop):
        for at in range(starts[row], starts[row + 1]):
            item = unsigned(values[unsigned(at)])
            new.values[unsigned(filled)] = codes[item]
            filled += (codes[item] >= 0) & (last_seen[item] != row)
            last_seen[item] = row
        new.starts[row + 1] = filled


def keep_items(rows: Rows, kept: Array, counts: Array) -> Rows:
    """The baskets with only these items, once each, numbered by their places in `kept`."""
    codes, last_seen = np.full(len(counts), -1, np.int32), np.full(len(counts), -1)
    codes[kept] = np.arange(len(kept))
    new = Rows(np.empty(counts[kept].sum() + 1, np.int32), np.zeros_like(rows.starts))
    for part in rows.parts():
        _renumber(rows, part.start, part.stop, codes, last_seen, new)
    return Rows(new.values[:-1], new.starts)


@kernel
def _set_bits(rows: Rows, first: int, stop: int, n_words: int, bits: Array) -> None:
    values, starts = rows
    for row in range(first, stop):
        for at in range(starts[row], starts[row + 1]):
            set_bit(bits, values[unsigned(at)] * n_words, row)


def bitsets(rows: Rows, n_items: int) -> Array:
    n_words = words_for(rows.n_rows)
    bits = np.zeros(n_items * n_words, np.int64)
    for part in rows.parts():
        _set_bits(rows, part.start, part.stop, n_words, bits)
    return bits


@kernel
def _scatter(rows: Rows, first: int, stop: int, cursors: Array, columns: Array) -> None:
    values, starts = rows
    for row in range(first, stop):
        for at in range(starts[row], starts[row + 1]):
            item = unsigned(values[unsigned(at)])
            columns[unsigned(cursors[item])] = row
            cursors[item] += 1


def transposed(rows: Rows, counts: Array) -> Rows:
    """For each value, the rows that hold it. `counts` says how often each occurs."""
    columns = Rows(np.empty_like(rows.values), starts_of(counts))
    cursors = columns.starts.copy()
    for part in rows.parts():
        _scatter(rows, part.start, part.stop, cursors, columns.values)
    return columns
