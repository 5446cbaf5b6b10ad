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
        ("shift", "i8"),  # A bin starts at code << shift. 0 for a sorted column.
        ("nominal", "i8"),
    ]
)

_LONGEST_HISTOGRAM = 1 << 17  # Beyond it, a histogram misses the cache.
# Adding to one number row after row would wait on each store, so short histograms have four
# copies of each lane, which take turns.
_COPY_BITS, _LONGEST_COPIED = 2, 1 << 9


@inline
def _bin(ranks: Ranks, index: int, classes: Array, bits: int, out: Record, cells: Array) -> None:
    reader, shift, n_codes, n_known = code_reader(ranks.columns[index]), out.shift, out.n_codes, 0
    turns = (1 << shift - bits) - 1
    for row in range(len(cells)):
        code = code_at(ranks.codes, reader, row)
        cells[row] = (code << shift) + ((row & turns) << bits) + classes[row]
        n_known += code < n_codes
    out.n_known = n_known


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
    out.n_known = places[out.n_codes]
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
        out, ranked = columns[index], ranks.columns[index]
        out.n_codes, out.nominal, out.shift = ranked.n_codes, ranked.nominal, 0
        length = out.n_codes + 1 << bits
        if out.nominal or length <= min(len(classes), _LONGEST_HISTOGRAM):
            out.shift = bits + _COPY_BITS * (length <= min(len(classes) >> 4, _LONGEST_COPIED))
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
