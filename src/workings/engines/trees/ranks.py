"""Columns reduced to ranks: all that a split search needs to know about the values.

A column's distinct values get the codes 0, 1, 2, ... in order, and a missing value gets the next
code. Codes are packed into as few bytes as they need. For forests, a column with many values also
gets a coarse copy of at most 255 bins.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record, inline, kernel, unsigned
from workings.engines.instructions import load_word
from workings.engines.threads import parallel_map, spans

COARSE_BINS = 255
_CELLS_PER_TASK = 1 << 16
_WORD = 4

COLUMN = np.dtype(
    [
        ("offset", "i8"),
        ("stride", "i8"),
        ("n_codes", "i8"),  # Also the code of a missing value. -1 until the column is ranked.
        ("coarse", "i8"),  # The position of this column's coarse copy, or 0.
        ("first_level", "i8"),  # Where a nominal column's levels start in per-level buffers.
        ("nominal", "?"),
        ("in_average", "?"),  # Whether its gain counts towards the gain ratio's average gain.
    ],
    align=True,
)
_CODE_TALLY = np.dtype([("importance", "f8"), ("row", "i4"), ("bin", "i4")])


class Ranks(NamedTuple):
    codes: Array  # Bytes.
    columns: Array  # The table's columns, then their coarse copies.
    edge_rows: Array  # For each coarse copy and bin, a row with its least and greatest value.
    most_codes: int
    most_levels: int
    total_levels: int  # With one more for each nominal column's missing values.


@inline
def code_reader(column: Record) -> tuple[int, int, int]:
    """What `code_at` needs, read once so that it stays in registers."""
    return column.offset, column.stride, (1 << 8 * column.stride) - 1


@inline
def code_at(codes: Array, reader: tuple[int, int, int], row: int) -> int:
    offset, stride, mask = reader
    return load_word(codes, offset + row * stride) & mask


@inline
def _set_code_count(column: Record, n_codes: int) -> None:
    column.n_codes = n_codes
    column.stride = 1 + (n_codes >= 1 << 8) + (n_codes >= 1 << 16) + (n_codes >= 1 << 24)


@inline
def _put_code(codes: Array, offset: int, stride: int, row: int, code: int) -> None:
    codes[unsigned(offset + row * stride)] = code
    if stride > 1:
        for byte in range(1, stride):
            codes[unsigned(offset + row * stride + byte)] = code >> 8 * byte


@inline
def _count_whole_numbers(values: Array, code_of: Array) -> tuple[float, int]:
    """Number the distinct values in `code_of`, if they are whole and close enough together.

    Returns the value that `code_of[0]` stands for, and the number of codes or -1.
    """
    origin, lowest, highest = np.nan, len(code_of), -1
    for value in values:
        if value == value:
            origin = value - len(code_of) // 2
            break
    n_codes = 0
    for value in values:
        if value == value:
            if not (0 <= value - origin < len(code_of) and value == np.floor(value)):
                n_codes = -1
                break
            place = int(value - origin)
            code_of[unsigned(place)] = 1
            lowest, highest = min(lowest, place), max(highest, place)
    for place in range(lowest, highest + 1):
        if n_codes >= 0:
            present = code_of[unsigned(place)]
            code_of[unsigned(place)] = n_codes
            n_codes += present
    return origin, n_codes


@kernel
def _rank_without_sorting(block: Array, columns: Array, codes: Array, code_of: Array) -> None:
    for index in range(len(block)):
        values, column = block[index], columns[index]
        origin, n_codes = 0.0, column.n_codes
        for place in range(len(code_of)):
            code_of[place] = place * column.nominal
        if not column.nominal:
            origin, n_codes = _count_whole_numbers(values, code_of)
        if n_codes < 0:
            continue
        _set_code_count(column, n_codes)
        offset, stride = column.offset, column.stride
        for row in range(len(values)):
            value = values[row]
            code = code_of[unsigned(int(value - origin))] if value == value else n_codes
            _put_code(codes, offset, stride, row, code)


@kernel
def _rank_in_order(block: Array, orders: Array, which: Array, columns: Array, codes: Array) -> None:
    """Missing values have become infinity, so they come last and take the last code."""
    for index in range(len(block)):
        values, order, column = block[index], orders[index], columns[which[index]]
        code, previous = -1, -np.inf
        for position in range(len(order)):
            row = order[position]
            code += values[unsigned(row)] != previous
            previous = values[unsigned(row)]
            order[position] = code << 32 | row
        _set_code_count(column, code + (previous != np.inf))
        offset, stride = column.offset, column.stride
        for key in order:
            _put_code(codes, offset, stride, key & 0xFFFFFFFF, key >> 32)


@kernel
def _coarsen(
    ranks: Ranks, index: int, importance: Array, per_code: Array, edge_rows: Array
) -> None:
    """Cut a column's codes into bins of equal importance, and write each row's bin."""
    column = ranks.columns[index]
    reader, n_codes = code_reader(column), column.n_codes
    for row in range(len(importance)):
        tally = per_code[code_at(ranks.codes, reader, row)]
        tally.importance += importance[row]
        tally.row = row
    total = below = 0.0
    for code in range(n_codes):
        total += per_code[code].importance
    for code in range(n_codes):
        tally = per_code[code]
        # Going by the middle of a value's share gives a heavy value a bin to itself.
        tally.bin = min(int((below + tally.importance / 2) / total * COARSE_BINS), COARSE_BINS - 1)
        below += tally.importance
        if code == 0 or tally.bin != per_code[code - 1].bin:
            edge_rows[tally.bin, 0] = tally.row
        edge_rows[tally.bin, 1] = tally.row
    per_code[n_codes].bin = COARSE_BINS
    edge_rows[COARSE_BINS, 0] = per_code[n_codes].row
    offset = ranks.columns[column.coarse].offset
    for row in range(len(importance)):
        ranks.codes[offset + row] = per_code[code_at(ranks.codes, reader, row)].bin


def rank_columns(
    read_columns: Callable[[slice], Array],
    n_rows: int,
    n_levels: Array,
    n_jobs: int | None,
    importance: Array | None = None,
) -> Ranks:
    """Rank a table's columns.

    Parameters
    ----------
    read_columns : callable
        Gives a new float64 array of shape (columns, rows) for a slice of the columns.
    n_levels : array of shape (n_columns,)
        The number of levels of each nominal column, and -1 for each ordered one.
    importance : array of shape (n_rows,), optional
        Asks for coarse copies. Their bins are narrowest where the important rows lie.
    """
    n_columns, highest = len(n_levels), max(n_levels.tolist())
    most_levels = max(highest, 0)
    # Room for the widest codes. Pages that a narrow column leaves untouched cost no memory.
    room = n_rows * -(-max(n_rows, most_levels).bit_length() // 8) + _WORD
    coarse_room = 0 if importance is None else n_rows + _WORD
    codes = np.empty(n_columns * (room + coarse_room), np.uint8)
    columns = np.zeros(n_columns, COLUMN)
    columns["offset"] = np.arange(0, n_columns * room, room)
    columns["n_codes"] = n_levels
    columns["in_average"], total_levels = True, 0
    if highest >= 0:
        stops = (n_levels + 1).cumsum()
        columns["nominal"], columns["first_level"] = n_levels >= 0, stops - (n_levels + 1)
        total_levels = int(stops[-1])

    def rank(span: slice) -> None:
        block, described = read_columns(span), columns[span]
        code_of = np.empty(max(min(4 * n_rows, 1 << 16), most_levels), np.int32)
        _rank_without_sorting(block, described, codes, code_of)
        unranked = (described["n_codes"] < 0).nonzero()[0]
        if len(unranked):
            block = block if len(unranked) == len(block) else block[unranked]
            np.fmin(block, np.inf, out=block)  # NumPy's fast sort gives up on NaN.
            _rank_in_order(block, block.argsort(axis=1), unranked, described, codes)

    parallel_map(rank, spans(n_columns, _CELLS_PER_TASK // n_rows), n_jobs)
    sizes = max(columns["n_codes"].tolist()), most_levels, total_levels
    ranks = Ranks(codes, columns, np.empty((0, 0, 0), np.int64), *sizes)
    if importance is None or n_rows <= COARSE_BINS:
        return ranks
    return _with_coarse_copies(ranks, n_columns * room, importance, n_jobs)


def _with_coarse_copies(ranks: Ranks, offset: int, importance: Array, n_jobs: int | None) -> Ranks:
    exact = ranks.columns
    fine = np.flatnonzero((exact["n_codes"] > COARSE_BINS) & ~exact["nominal"])
    copies = np.zeros(len(fine), COLUMN)
    copies["offset"] = offset + (len(importance) + _WORD) * np.arange(len(fine))
    copies["stride"], copies["n_codes"] = 1, COARSE_BINS
    exact["coarse"][fine] = len(exact) + np.arange(len(fine))
    edge_rows = np.zeros((len(fine), COARSE_BINS + 1, 2), np.int64)
    ranks = ranks._replace(columns=np.concatenate([exact, copies]), edge_rows=edge_rows)

    def coarsen(copy: int) -> None:
        per_code = np.zeros(exact["n_codes"][fine[copy]] + 1, _CODE_TALLY)
        _coarsen(ranks, int(fine[copy]), importance, per_code, edge_rows[copy])

    parallel_map(coarsen, range(len(fine)), n_jobs)
    return ranks
