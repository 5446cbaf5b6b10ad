"""Put a node's rows in the order of one column: as bins of a histogram, or one by one.

Either way the result is a list of keys, code << 32 | item, where an item is a bin or an entry.
"""

from typing import NamedTuple

from workings.engines.compiling import Array, Record, inline, subroutine, unsigned
from workings.engines.instructions import trailing_zeros
from workings.engines.simd import LANES, MARKS_PER_WORD, splat, store, take_marks
from workings.engines.trees.ranks import code_at, code_reader
from workings.engines.trees.records import Job
from workings.engines.trees.sorting import item_of, sort_keys
from workings.engines.trees.summary import size_of

# Columns with one-byte codes are tallied four at a time, each into its own part of the histogram.
# Their updates do not wait on each other, and the entries are read once. Wider codes come after.
BATCH = 4
_BINS_PER_PART = 264  # Not 256, which would map the parts onto the same cache sets.
FIRST_WIDE_BIN = BATCH * _BINS_PER_PART

_MARK = 0xFF
# A node whose rows fall in fewer coarse bins than this is searched exactly instead. So binning
# can delay a cut, but never hides one.
_FEWEST_COARSE_BINS = 8
_MOST_CODES_PER_ROW = 2 * MARKS_PER_WORD  # Past this, finding the bins costs more than sorting.


class _Bins(NamedTuple):
    histogram: Array
    marks: Array


@inline
def _add(
    bins: _Bins, bin: int, width: int, lane: int, mass: float, residual: float, regression: bool
) -> None:
    bins.histogram[unsigned(bin * width + lane)] += mass
    if regression:
        bins.histogram[unsigned(bin * width + 1)] += residual
    bins.marks[unsigned(bin)] = _MARK


@inline
def _byte_source(job: Job, index: int) -> int:
    """The column itself or its coarse copy, whichever has one-byte codes, or else -1."""
    column = job.ranks.columns[unsigned(index)]
    return index if column.stride == 1 else column.coarse or -1


@inline
def _tally_four(
    job: Job, entries: Array, offsets: Array, count: int, width: int, regression: bool
) -> None:
    codes, residuals = job.ranks.codes, job.scratch.residuals
    bins = _Bins(job.scratch.histogram, job.scratch.marks)
    offset_a, offset_b, offset_c, offset_d = offsets[0], offsets[1], offsets[2], offsets[3]
    for position in range(len(entries)):
        entry = entries[position]
        row, lane, mass = entry.row, entry.lane, entry.mass
        residual = residuals[position] if regression else 0.0
        a = codes[unsigned(offset_a + row)] + 0
        b = codes[unsigned(offset_b + row)] + _BINS_PER_PART
        c = codes[unsigned(offset_c + row)] + 2 * _BINS_PER_PART
        d = codes[unsigned(offset_d + row)] + 3 * _BINS_PER_PART
        _add(bins, a, width, lane, mass, residual, regression)
        if count > 1:
            _add(bins, b, width, lane, mass, residual, regression)
            if count > 2:
                _add(bins, c, width, lane, mass, residual, regression)
                if count > 3:
                    _add(bins, d, width, lane, mass, residual, regression)


@subroutine
def tally_batch(job: Job, entries: Array, batch: Array) -> None:
    """Add up the entries for those of up to four columns that have one-byte codes."""
    offsets, count = job.scratch.offsets, 0
    for index in batch:
        source = _byte_source(job, index)
        job.scratch.candidates[unsigned(index)].first_bin = count * _BINS_PER_PART
        if source >= 0:
            offsets[count] = job.ranks.columns[unsigned(source)].offset
            count += 1
    if count == 0:
        return
    for unused in range(count, BATCH):
        offsets[unused] = offsets[0]
    # With constant arguments, each call compiles to a loop without the other case.
    if len(job.scratch.residuals):
        _tally_four(job, entries, offsets, count, job.node.width, True)
    else:
        _tally_four(job, entries, offsets, count, job.node.width, False)


@subroutine
def _tally_wide(job: Job, entries: Array, column: Record) -> None:
    codes, reader, width = job.ranks.codes, code_reader(column), job.node.width
    bins, residuals = _Bins(job.scratch.histogram, job.scratch.marks), job.scratch.residuals
    for position in range(len(entries)):
        entry = entries[position]
        bin = FIRST_WIDE_BIN + code_at(codes, reader, entry.row)
        residual = residuals[position] if len(residuals) else 0.0
        _add(bins, bin, width, entry.lane, entry.mass, residual, len(residuals) > 0)


@subroutine
def _tally_sizes(job: Job, entries: Array, column: Record) -> None:
    sizes, size_per_mass = job.scratch.sizes[job.scope.first_bin :], job.targets.size_per_mass
    codes, reader = job.ranks.codes, code_reader(column)
    for entry in entries:
        sizes[unsigned(code_at(codes, reader, entry.row))] += size_of(entry, size_per_mass)


@inline
def _list_marked(job: Job, column: Record) -> int:
    marks, keys, first_bin, count = job.scratch.marks, job.scratch.keys, job.scope.first_bin, 0
    for first in range(0, column.n_codes + 1, MARKS_PER_WORD):
        bits = take_marks(marks, first_bin + first)
        while bits:
            code = first + trailing_zeros(bits)
            bits &= bits - 1
            keys[unsigned(count)] = code << 32 | first_bin + code
            count += 1
    return count


@inline
def _list_distinct(job: Job, n_sorted: int) -> int:
    marks, keys, count = job.scratch.marks, job.scratch.keys, 0
    for position in range(n_sorted):
        code = keys[position] >> 32
        if marks[unsigned(FIRST_WIDE_BIN + code)]:
            marks[unsigned(FIRST_WIDE_BIN + code)] = 0
            keys[unsigned(count)] = code << 32 | FIRST_WIDE_BIN + code
            count += 1
    return count


@inline
def _sort_entries(job: Job, entries: Array, column: Record) -> None:
    keys, codes, reader = job.scratch.keys, job.ranks.codes, code_reader(column)
    for position in range(len(entries)):
        keys[position] = code_at(codes, reader, entries[position].row) << 32 | position
    sort_keys(keys, len(entries), job.scratch.spare_keys, job.scratch.buckets)


@inline
def clear_bins(job: Job, count: int) -> None:
    keys, histogram, sizes = job.scratch.keys, job.scratch.histogram, job.scratch.sizes
    width = job.node.width
    for position in range(count):
        bin = item_of(keys[position])
        if len(sizes):
            sizes[unsigned(bin)] = 0.0
        if width == 2:
            histogram[unsigned(2 * bin)] = histogram[unsigned(2 * bin + 1)] = 0.0
            continue
        for lane in range(0, width, LANES):
            store(histogram, bin * width + lane, splat(0.0))


@inline
def arrange(job: Job, candidate: Record, entries: Array, index: int, wanted: bool) -> int:
    """List in `job.scratch.keys` a column that has been through `tally_batch`.

    Returns the number of keys. Sets `candidate.source` and how `job.scope` is listed. A column
    that is no longer wanted lists only the bins that need clearing.
    """
    scope, source, count = job.scope, _byte_source(job, index), 0
    scope.by_entry, scope.first_bin = False, candidate.first_bin
    if source >= 0:
        count = _list_marked(job, job.ranks.columns[unsigned(source)])
    if not wanted:
        return count
    if source != index and count < min(_FEWEST_COARSE_BINS, len(entries)):
        clear_bins(job, count)
        source, column, scope.first_bin = index, job.ranks.columns[index], FIRST_WIDE_BIN
        last_cell = (FIRST_WIDE_BIN + column.n_codes + 1) * job.node.width + LANES
        sparse = column.n_codes > _MOST_CODES_PER_ROW * len(entries)
        must_sort = sparse | (last_cell > len(job.scratch.histogram))
        if must_sort:
            _sort_entries(job, entries, column)
        if must_sort and not column.nominal:
            scope.by_entry, count = True, len(entries)
        else:
            _tally_wide(job, entries, column)
            count = _list_distinct(job, len(entries)) if must_sort else _list_marked(job, column)
    candidate.source = source
    if len(job.scratch.sizes) and not scope.by_entry:
        _tally_sizes(job, entries, job.ranks.columns[source])
    return count
