"""Columns arranged once, so that a search under any weights is one pass over four bytes a cell.

A column with few values is *binned*: each row has its place in a histogram, which has a bin for
each code and a lane in it for each class. Any other is *sorted*: it lists the rows in order of
value, and marks the last of each value. Either way, missing values come last.
"""

from collections.abc import Callable

import numpy as np

from workings.engines.compiling import Array, Record, inline, kernel, unsigned
from workings.engines.trees.ranks import Ranks, code_at, code_reader, rank_columns

LAST_OF_VALUE = 1 << 31
ROW = LAST_OF_VALUE - 1

ARRANGED = np.dtype(
    [
        ("n_codes", "i8"),  # Also the code of a missing value.
        ("n_known", "i8"),  # The rows that have a value.
        ("n_lowest", "i8"),  # The rows that have the lowest value.
        ("shift", "i8"),  # A bin starts at code << shift. 0 for a sorted column.
        ("nominal", "i8"),
    ]
)

_LONGEST_HISTOGRAM = 1 << 17  # Beyond it, a histogram misses the cache.
_MOSTLY = 0.75  # A scan of a sorted column skips its lowest value, which is often a common 0.
# Adding to one number row after row would wait on each store, so short histograms have four
# copies of each lane, which take turns.
_COPY_BITS, _LONGEST_COPIED = 2, 1 << 9


@inline
def _count(ranks: Ranks, index: int, n_rows: int, out: Record) -> None:
    column = ranks.columns[index]
    reader, n_codes, n_known, n_lowest = code_reader(column), column.n_codes, 0, 0
    for row in range(n_rows):
        code = code_at(ranks.codes, reader, row)
        n_known, n_lowest = n_known + (code < n_codes), n_lowest + (code == 0)
    out.n_codes, out.nominal, out.n_known, out.n_lowest = n_codes, column.nominal, n_known, n_lowest


@inline
def _bin(ranks: Ranks, index: int, classes: Array, bits: int, out: Record, cells: Array) -> None:
    reader, shift = code_reader(ranks.columns[index]), out.shift
    turns = (1 << shift - bits) - 1
    for row in range(len(cells)):
        code = code_at(ranks.codes, reader, row)
        cells[row] = (code << shift) + ((row & turns) << bits) + classes[row]


@inline
def _sort(ranks: Ranks, index: int, places: Array, out: Record, cells: Array) -> None:
    """A counting sort by code."""
    reader, filled = code_reader(ranks.columns[index]), 0
    for code in range(out.n_codes + 1):
        places[code] = 0
    for row in range(len(cells)):
        places[unsigned(code_at(ranks.codes, reader, row))] += 1
    for code in range(out.n_codes + 1):
        places[code], filled = filled, filled + places[code]
    for row in range(len(cells)):
        code = unsigned(code_at(ranks.codes, reader, row))
        cells[unsigned(places[code])] = row
        places[code] += 1
    for code in range(out.n_codes):
        cells[unsigned(places[code] - 1)] |= LAST_OF_VALUE


@kernel
def _arrange(
    ranks: Ranks, classes: Array, bits: int, places: Array, columns: Array, cells: Array
) -> None:
    for index in range(len(columns)):
        out, n_rows = columns[index], len(classes)
        _count(ranks, index, n_rows, out)
        length, is_mostly_lowest = out.n_codes + 1 << bits, out.n_lowest > _MOSTLY * n_rows
        out.shift = 0
        if out.nominal or (length <= min(n_rows, _LONGEST_HISTOGRAM) and not is_mostly_lowest):
            out.shift = bits + _COPY_BITS * (length <= min(n_rows >> 4, _LONGEST_COPIED))
            _bin(ranks, index, classes, bits, out, cells[index])
        else:
            _sort(ranks, index, places, out, cells[index])


def arrange(
    read_columns: Callable[[slice], Array], span: slice, n_levels: Array, classes: Array, width: int
) -> tuple[Array, Array]:
    """A record for each column of the span, and their cells, with shape (columns, rows).

    `width` is the number of lanes, a power of two. The other arguments are as for `rank_columns`.
    """
    n_levels, n_rows = n_levels[span], len(classes)
    if (int(n_levels.max()) + 1) * width > ROW:
        raise ValueError("A column's levels times the classes come to over 2 billion.")

    def read(part: slice) -> Array:
        return read_columns(slice(span.start + part.start, span.start + part.stop))

    ranks = rank_columns(read, n_rows, n_levels, 1)
    columns, cells = np.empty(len(n_levels), ARRANGED), np.empty((len(n_levels), n_rows), np.uint32)
    places = np.empty(ranks.most_codes + 1, np.int32)
    _arrange(ranks, classes, width.bit_length() - 1, places, columns, cells)
    return columns, cells
