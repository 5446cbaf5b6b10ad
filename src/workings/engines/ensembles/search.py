"""The cut with the least Gini impurity under one round's weights, as a tree of depth 1 finds it."""

from workings.engines.compiling import Record, inline, kernel, subroutine, unsigned
from workings.engines.ensembles.cuts import NO_CUT, Search, try_cut
from workings.engines.ensembles.sorted import split_sorted
from workings.engines.instructions import trailing_zeros
from workings.engines.references import by_reference
from workings.engines.simd import LANES, load, splat, store
from workings.engines.trees.levels import MOST_LEVELS_ENUMERATED
from workings.engines.trees.scanning import clear
from workings.engines.trees.sorting import item_of, sort_keys


@inline
def _fill_histogram(search: Search, index: int, column: Record) -> None:
    histogram, weights, cells = search.histogram, search.weights, search.cells[index]
    width, stride = len(search.totals), 1 << column.shift
    clear(histogram, (column.n_codes + 1) * stride)
    for row in range(len(cells)):
        histogram[cells[row]] += weights[row]
    for first in range(0, (column.n_codes + 1) * stride if stride > width else 0, stride):
        for copy in range(width, stride):
            histogram[unsigned(first + (copy & width - 1))] += histogram[unsigned(first + copy)]


@inline
def _move_bin(search: Search, start: int, times: float) -> None:
    for lane in range(0, len(search.totals), LANES):
        moved = splat(times) * load(search.histogram, start + lane)
        store(search.left, lane, load(search.left, lane) + moved)


@subroutine
def _scan_bins(search: Search, index: int, first: int, count: int) -> None:
    """Try the cut after each of the keys from `first` on."""
    keys, shift, last_left = search.keys, search.columns[index].shift, -1
    clear(search.left, len(search.totals))
    for position in range(count - 1):
        _move_bin(search, item_of(keys[position]) << shift, 1.0)
        if position >= first and try_cut(search, index):
            last_left = position
    for position in range(count if last_left >= 0 else 0):
        search.branch_of[item_of(keys[position])] = position > last_left


@inline
def _try_every_subset(search: Search, index: int, count: int) -> None:
    """In Gray code order, where one level changes side at each step."""
    keys, shift, subset, best = search.keys, search.columns[index].shift, 0, 0
    clear(search.left, len(search.totals))
    for step in range(1, 1 << count - 1):
        moved = trailing_zeros(step)
        subset ^= 1 << moved
        _move_bin(search, keys[moved] << shift, 2.0 * (subset >> moved & 1) - 1)
        best = subset if try_cut(search, index) else best
    for position in range(count if best else 0):
        search.branch_of[keys[position]] = not best >> position & 1


@subroutine
def _list_levels(search: Search, index: int, label: int) -> int:
    """Key the levels that have rows by their share of a class. Returns how many there are."""
    column, count = search.columns[index], 0
    for code in range(column.n_codes + 1):
        start, mass = code << column.shift, 0.0
        for lane in range(len(search.totals)):
            mass += search.histogram[unsigned(start + lane)]
        if mass > 0:
            share = search.histogram[unsigned(start + label)] / mass
            search.keys[count] = int(share * 2.0**30 + 0.5) << 32 | code
            count += 1
    return count


@inline
def _split_levels(search: Search, index: int, n_classes: int) -> None:
    """With two classes, the best subset is a cut of the levels in order of share (Breiman)."""
    for label in range(n_classes if n_classes > 2 else 1):
        count = _list_levels(search, index, label)
        if count == 2 or (n_classes > 2 and count <= MOST_LEVELS_ENUMERATED):
            for position in range(count):
                search.keys[position] = item_of(search.keys[position])
            _try_every_subset(search, index, count)
            return
        sort_keys(search.keys, count, search.spare_keys, search.buckets)
        _scan_bins(search, index, 0, count)


@kernel
def find_cut(bundle: Search, n_classes: int) -> float:
    """Set `best`, and return its purity. Of ties, the first column and the lowest cut win."""
    search = by_reference(bundle)
    best = search.best[0]
    best.purity, best.column = -1.0, NO_CUT
    for index in range(len(search.columns)):
        column = search.columns[index]
        has_gaps = column.n_known < len(search.classes)
        if column.shift:
            _fill_histogram(search, index, column)
        if column.nominal:
            _split_levels(search, index, n_classes)
        for gaps_left in range(0 if column.nominal else 1 + has_gaps):
            if column.shift:
                for code in range(column.n_codes + has_gaps):
                    search.keys[code] = code - gaps_left if code >= gaps_left else column.n_codes
                _scan_bins(search, index, gaps_left, column.n_codes + has_gaps)
            else:
                split_sorted(search, index, n_classes, gaps_left > 0)
        if column.shift and has_gaps and best.column == index:
            best.missing = search.branch_of[column.n_codes]
    return best.purity
