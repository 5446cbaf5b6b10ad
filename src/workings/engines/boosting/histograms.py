"""Histograms: for each bin of each column, the sum of the pairs of a node's rows.

The bins of known values are kept as running totals, as far as the node's reach. Nothing here knows
how a split is chosen, and the histograms of different rows can simply be added.
"""

from workings.engines.boosting.pairs import add_pair, load_pair, plus, store_pair
from workings.engines.boosting.records import PITCH, Job
from workings.engines.boosting.rows import rows_of
from workings.engines.compiling import inline, subroutine, unsigned
from workings.engines.instructions import prefetch

AHEAD = 16  # Rows. A deep node's are too far apart for the processor to foresee.


@inline
def histogram_at(job: Job, slot: int, column: int) -> int:
    """Where one column's starts, in pairs."""
    return PITCH * (slot * len(job.columns) + column)


@subroutine
def _add_rows(job: Job, at: int, offset: int, width: int, rows: tuple[int, int]) -> None:
    """For up to eight columns at once. Written out, since a loop this short is slow."""
    histograms, bins, pairs, order = job.histograms[2 * at :], job.bins, job.pairs, job.order
    for position in range(rows[0], rows[1]):
        row, later = order[unsigned(position)], order[unsigned(position + AHEAD)]
        prefetch(bins, offset + later * width)
        prefetch(pairs, 2 * later)
        pair, cell = load_pair(pairs, row), offset + row * width
        add_pair(histograms, bins[unsigned(cell)], pair)
        if width > 1:
            add_pair(histograms, PITCH + bins[unsigned(cell + 1)], pair)
        if width > 2:
            add_pair(histograms, 2 * PITCH + bins[unsigned(cell + 2)], pair)
        if width > 3:
            add_pair(histograms, 3 * PITCH + bins[unsigned(cell + 3)], pair)
        if width > 4:
            add_pair(histograms, 4 * PITCH + bins[unsigned(cell + 4)], pair)
        if width > 5:
            add_pair(histograms, 5 * PITCH + bins[unsigned(cell + 5)], pair)
        if width > 6:
            add_pair(histograms, 6 * PITCH + bins[unsigned(cell + 6)], pair)
        if width > 7:
            add_pair(histograms, 7 * PITCH + bins[unsigned(cell + 7)], pair)


@inline
def build_histograms(job: Job, index: int, first: int, stop: int) -> None:
    """A node's, for one group of columns."""
    histograms, columns, slot = job.histograms, job.columns, job.nodes[index].slot
    for column in range(first, stop):
        at = histogram_at(job, slot, column)
        store_pair(histograms, at + columns[column].n_bins, (0, 0))
        for bin in range(at, at + job.reaches[slot, column]):
            store_pair(histograms, bin, (0, 0))
    for shard in range(job.rules.n_learning_shards):
        at, offset = histogram_at(job, slot, first), columns[first].offset
        _add_rows(job, at, offset, stop - first, rows_of(job, shard, index))


@inline
def accumulate(job: Job, column: int, slot: int, parents_slot: int, has_parent: int) -> None:
    """Make a histogram a running total. Taking it from its parent's leaves its sibling's."""
    histograms, total, missing = job.histograms, (0, 0), job.columns[column].n_bins
    at, parent = histogram_at(job, slot, column), histogram_at(job, parents_slot, column)
    for bin in range(job.reaches[slot, column]):
        total = plus(total, load_pair(histograms, at + bin), 1)
        store_pair(histograms, at + bin, total)
        if has_parent:
            add_pair(histograms, parent + bin, plus((0, 0), total, -1))
    if has_parent:
        add_pair(
            histograms, parent + missing, plus((0, 0), load_pair(histograms, at + missing), -1)
        )
