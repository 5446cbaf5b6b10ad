"""Histograms: for each bin of each column, the sum of the pairs of a node's rows.

They are kept as running totals over the bins. Nothing here knows how a split is chosen, and the
histograms of different rows can simply be added.
"""

from workings.engines.boosting.pairs import add_pair, load_pair
from workings.engines.boosting.records import PITCH, Job
from workings.engines.compiling import Array, inline, subroutine, unsigned


@inline
def histogram_at(job: Job, slot: int, column: int) -> int:
    """Where one column's starts, in pairs."""
    return PITCH * (slot * len(job.columns) + column)


@subroutine
def _add_rows(histogram: Array, bins: Array, width: int, pairs: Array, rows: Array) -> None:
    """For up to eight columns at once. Written out, since a loop this short is slow."""
    for row in rows:
        pair, at = load_pair(pairs, row), row * width
        add_pair(histogram, bins[unsigned(at)], pair)
        if width > 1:
            add_pair(histogram, bins[unsigned(at + 1)] + PITCH, pair)
        if width > 2:
            add_pair(histogram, bins[unsigned(at + 2)] + 2 * PITCH, pair)
        if width > 3:
            add_pair(histogram, bins[unsigned(at + 3)] + 3 * PITCH, pair)
        if width > 4:
            add_pair(histogram, bins[unsigned(at + 4)] + 4 * PITCH, pair)
        if width > 5:
            add_pair(histogram, bins[unsigned(at + 5)] + 5 * PITCH, pair)
        if width > 6:
            add_pair(histogram, bins[unsigned(at + 6)] + 6 * PITCH, pair)
        if width > 7:
            add_pair(histogram, bins[unsigned(at + 7)] + 7 * PITCH, pair)


@inline
def build_histograms(job: Job, index: int, first: int, stop: int) -> None:
    """A node's, for one group of columns."""
    node, columns = job.nodes[index], job.columns
    histogram, order = (
        job.histograms[2 * histogram_at(job, node.slot, first) :],
        job.orders[node.depth & 1],
    )
    for column in range(first, stop):
        own = job.histograms[2 * histogram_at(job, node.slot, column) :]
        for at in range(2 * columns[column].n_bins + 2):
            own[at] = 0
    bins = job.bins[columns[first].offset :]
    for shard in range(job.rules.n_learning_shards):
        begin, end = load_pair(job.ranges[shard], index - job.state.root)
        _add_rows(histogram, bins, stop - first, job.pairs, order[begin:end])
    for column in range(first, stop):
        own, slope, tally = job.histograms[2 * histogram_at(job, node.slot, column) :], 0, 0
        for at in range(columns[column].n_bins + 1):
            pair = load_pair(own, at)
            slope, tally = slope + pair[0], tally + pair[1]
            own[unsigned(2 * at)], own[unsigned(2 * at + 1)] = slope, tally


@inline
def subtract_histogram(parent: Array, child: Array, n_bins: int) -> None:
    """What is left is the other child's."""
    for at in range(2 * n_bins + 2):
        parent[at] -= child[at]
