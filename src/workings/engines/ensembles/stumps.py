"""A stump for each round of boosting."""

from collections.abc import Callable

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, unsigned
from workings.engines.ensembles.arrangement import ROW, arrange
from workings.engines.ensembles.cuts import CUT, Search
from workings.engines.ensembles.layout import Stump, as_trees
from workings.engines.ensembles.search import find_cut
from workings.engines.instructions import select
from workings.engines.references import by_reference
from workings.engines.simd import LANES
from workings.engines.threads import parallel_map, spans
from workings.engines.trees.nodes import Trees
from workings.engines.trees.sorting import MOST_DIGIT_BITS
from workings.engines.trees.summary import TIE_TOLERANCE
from workings.engines.trees.thresholds import place_thresholds

_CELLS_PER_TASK = 1 << 17
_TURNS = 4  # Adding to one number row after row would wait on each store, so several take turns.


@inline
def _add_turns(turns: Array, sums: Array) -> None:
    for slot in range(len(sums)):
        sums[slot] = 0
        for turn in range(_TURNS):
            sums[slot] += turns[slot, turn]
            turns[slot, turn] = 0


@kernel
def _total(classes: Array, weights: Array, turns: Array, totals: Array) -> None:
    for row in range(len(classes)):
        turns[unsigned(classes[row]), unsigned(row & _TURNS - 1)] += weights[row]
    _add_turns(turns, totals)


@inline
def _send_sorted(search: Search, goes_right: Array) -> tuple[int, int]:
    best = search.best[0]
    cells, n_known = search.cells[best.column], search.columns[best.column].n_known
    last_left, missing = best.last_left, best.missing > 0
    for position in range(len(cells)):
        is_right = position > last_left if position < n_known else missing
        goes_right[unsigned(cells[position] & ROW)] = is_right
    return cells[last_left] & ROW, cells[last_left + 1] & ROW


@inline
def _send_binned(search: Search, goes_right: Array) -> tuple[int, int]:
    column, cells = search.columns[search.best[0].column], search.cells[search.best[0].column]
    branch_of, shift, above, low, high = search.branch_of, column.shift, 0, 0, 0
    while above < column.n_codes and not branch_of[above]:
        above += 1
    for row in range(len(cells)):
        code = cells[row] >> shift
        goes_right[row] = branch_of[unsigned(code)]
        low, high = select(code == above - 1, row, low), select(code == above, row, high)
    return low, high


@inline
def _winner(tallies: Array) -> int:
    """The first of the heaviest classes. Those that differ only by rounding are made equal."""
    most, winner = 0.0, 0
    for tally in tallies:
        most = tally if tally > most else most
    for label in range(len(tallies) - 1, -1, -1):
        if tallies[label] >= most * (1 - TIE_TOLERANCE):
            tallies[label], winner = most, label
    return winner


@kernel
def _divide(bundle: Search, turns: Array, leaves: Array, is_wrong: Array) -> tuple[int, int, int]:
    """Tally the best cut's leaves. Returns a row on either side, and how many rows go right."""
    search, goes_right = by_reference(bundle), is_wrong
    if search.columns[search.best[0].column].shift:
        low, high = _send_binned(search, goes_right)
    else:
        low, high = _send_sorted(search, goes_right)
    classes, weights, n_classes, n_right = search.classes, search.weights, leaves.shape[1], 0
    for row in range(len(classes)):
        slot = classes[row] + n_classes * goes_right[row]
        turns[unsigned(slot), unsigned(row & _TURNS - 1)] += weights[row]
        n_right += goes_right[row]
    for side in range(2):
        _add_turns(turns[side * n_classes :], leaves[side])
    on_left, on_right = _winner(leaves[0]), _winner(leaves[1])
    for row in range(len(classes)):
        is_wrong[row] = classes[row] != select(goes_right[row], on_right, on_left)
    return low, high, n_right


class StumpGrower:
    """`weights` are read afresh in each round. The other arguments are as for `rank_columns`."""

    def __init__(
        self,
        read_columns: Callable[[slice], Array],
        n_levels: Array,
        classes: Array,
        n_classes: int,
        weights: Array,
        n_jobs: int | None,
    ) -> None:
        self._classes, self._n_classes = frozen(classes, np.int32), n_classes
        self._weights, self._n_jobs = weights, n_jobs
        self._totals = np.zeros(max(1 << (n_classes - 1).bit_length(), LANES))
        self._is_wrong = np.empty(len(classes), bool)
        self._stumps: list[Stump] = []
        labels, width = self._classes, len(self._totals)
        self._turns = np.zeros((2 * width, _TURNS))

        def prepare(span: slice) -> Search:
            columns, cells = arrange(read_columns, span, n_levels, labels, width)
            n_bins = (columns["n_codes"] + 1) * (columns["shift"] > 0)
            return Search(
                columns=columns,
                cells=cells,
                classes=labels,
                weights=weights,
                totals=self._totals,
                left=np.empty(width),
                histogram=np.empty((n_bins << columns["shift"]).max()),
                keys=np.empty(n_bins.max(), np.int64),
                spare_keys=np.empty(n_bins.max(), np.int64),
                buckets=np.empty(1 << MOST_DIGIT_BITS, np.int32),
                branch_of=np.empty(n_bins.max(), np.int8),
                best=np.zeros(1, CUT),
            )

        is_pure = classes.min() == classes.max()
        self._spans = spans(0 if is_pure else len(n_levels), _CELLS_PER_TASK // len(classes))
        self._searches = parallel_map(prepare, self._spans, n_jobs)

    def _best_search(self) -> int | None:
        purities = parallel_map(
            lambda search: find_cut(search, self._n_classes), self._searches, self._n_jobs
        )
        best, to_beat = None, 0.0
        for which, purity in enumerate(purities):
            if purity > to_beat:
                best, to_beat = which, purity + TIE_TOLERANCE
        return best

    def grow(self) -> Array:
        """Add the best stump for the present weights, and return whether it gets each row wrong."""
        totals = self._totals
        _total(self._classes, self._weights, self._turns, totals)
        if (which := self._best_search()) is None:
            leaf = np.where(totals >= totals.max() * (1 - TIE_TOLERANCE), totals.max(), totals)
            self._stumps.append(Stump(leaf[None, : self._n_classes]))
            return self._classes != leaf.argmax()
        search, leaves = self._searches[which], np.zeros((2, self._n_classes))
        rows = _divide(search, self._turns, leaves, self._is_wrong)
        _, index, _, missing = search.best.item(0)
        n_codes, n_known, _, shift, is_nominal = search.columns.item(index)
        branch_of = None
        if is_nominal:
            has_rows = np.bincount(search.cells[index] >> shift, minlength=n_codes)[:n_codes] > 0
            branch_of = np.where(has_rows, search.branch_of[:n_codes], missing)
        column, saw_missing = self._spans[which].start + index, n_known < len(self._classes)
        self._stumps.append(Stump(leaves, column, *rows, missing, saw_missing, branch_of))
        return self._is_wrong

    def finish(
        self, count: int, scale: float, read_cells: Callable[[Array, Array], Array]
    ) -> Trees:
        """The first stumps, with their leaves' weights multiplied by `scale`."""
        trees = as_trees(self._stumps[:count], len(self._classes), scale)
        place_thresholds(trees.nodes, read_cells)
        return trees.read_only()
