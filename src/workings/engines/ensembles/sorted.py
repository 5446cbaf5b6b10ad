"""The best threshold of a sorted column."""

from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.ensembles.arrangement import LAST_OF_VALUE, ROW
from workings.engines.ensembles.cuts import Search, try_cut
from workings.engines.trees.criteria import two_lane_sides
from workings.engines.trees.records import GINI

_ROWS_SKIPPED = 32


@inline
def _move_rows(search: Search, cells: Array, times: float) -> None:
    classes, weights, left = search.classes, search.weights, search.left
    for cell in cells:
        row = unsigned(cell & ROW)
        left[unsigned(classes[row])] += times * weights[row]


@inline
def _start_scan(search: Search, index: int, gaps_left: bool) -> int:
    """Move left the gaps, if asked, and a lowest value that most have. Returns the next row."""
    cells, column = search.cells[index], search.columns[index]
    first = column.n_lowest - 1 if 2 * column.n_lowest > len(cells) else 0
    for lane in range(len(search.totals)):
        search.left[lane] = search.totals[lane] if first else 0.0
    if first:
        _move_rows(search, cells[first : column.n_known if gaps_left else len(cells)], -1.0)
    elif gaps_left:
        _move_rows(search, cells[column.n_known :], 1.0)
    return first


@inline
def _scan_rows(search: Search, index: int, first: int, stop: int) -> int:
    """Each side's Σ wₖ² is kept up row by row. It drifts, so it only picks the cuts to try.

    Returns the position of the last row on the left of the best cut, or -1 if none was better.
    """
    cells, classes, weights = search.cells[index], search.classes, search.weights
    left, totals, to_beat, last_left = search.left, search.totals, search.best[0].purity, -1
    mass = rest = squares = rest_squares = 0.0
    for lane in range(len(totals)):
        mass, rest = mass + left[lane], rest + (totals[lane] - left[lane])
        squares += left[lane] * left[lane]
        rest_squares += (totals[lane] - left[lane]) * (totals[lane] - left[lane])
    for position in range(first, stop):
        cell = cells[unsigned(position)]
        weight, label = weights[unsigned(cell & ROW)], unsigned(classes[unsigned(cell & ROW)])
        before_and_after = 2 * left[label] + weight
        left[label] += weight
        mass, rest = mass + weight, rest - weight
        squares += weight * before_and_after
        rest_squares -= weight * (2 * totals[label] - before_and_after)
        is_promising = squares * rest + rest_squares * mass + 1e-12 > to_beat * mass * rest
        if is_promising and cell >= LAST_OF_VALUE and try_cut(search, index):
            last_left, to_beat = position, search.best[0].purity
    return last_left


@inline
def _cannot_win(search: Search, a: float, b: float) -> bool:
    _, _, purity, rest = two_lane_sides(GINI, a, b, search.totals[0] - a, search.totals[1] - b)
    return purity + rest <= search.best[0].purity


@inline
def _skip_rows(search: Search, cells: Array) -> bool:
    """Of two classes, move some rows left all at once, unless a cut among them might be the best.

    Purity is convex in the two weights on the left, so it is highest at a corner of their range.
    """
    classes, weights, left = search.classes, search.weights, search.left
    mass = second = 0.0
    for cell in cells:
        row = unsigned(cell & ROW)
        mass, second = mass + weights[row], second + weights[row] * classes[row]
    a, b = left[0] + (mass - second), left[1] + second
    ends_lose = _cannot_win(search, left[0], left[1]) & _cannot_win(search, a, b)
    if not ends_lose & _cannot_win(search, a, left[1]) & _cannot_win(search, left[0], b):
        return False
    left[0], left[1] = a, b
    return True


@subroutine
def split_sorted(search: Search, index: int, n_classes: int, gaps_left: bool) -> None:
    n_known, best = search.columns[index].n_known, search.best[0]
    has_gaps = n_known < len(search.classes)
    end = n_known - (gaps_left or not has_gaps)
    stretch = _ROWS_SKIPPED if n_classes == 2 else n_known + 1
    for first in range(_start_scan(search, index, gaps_left), end, stretch):
        stop = min(first + stretch, end)
        if n_classes == 2 and _skip_rows(search, search.cells[index][first:stop]):
            continue
        last_left = _scan_rows(search, index, first, stop)
        if last_left >= 0:
            best.last_left = last_left
            best.missing = (not gaps_left) if has_gaps else best.missing
