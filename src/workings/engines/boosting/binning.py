"""A table as one byte a cell.

An ordered column is cut into at most 255 bins, and a nominal one has a bin for each level. A
column with more levels than a byte holds is spread over several binned columns, each with some
levels and one bin for all the others. The last bin of every binned column is for missing values.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, kernel, unsigned
from workings.engines.instructions import select
from workings.engines.threads import parallel_map, spans
from workings.engines.trees.nodes import NODE
from workings.engines.trees.thresholds import thresholds_between

MOST_BINS = 255
MOST_TOGETHER = 8  # Columns whose histograms fit in the first-level cache.
_LEVELS_PER_PART, _MOST_PARTS = MOST_BINS - 1, 32
_CELLS_PER_TASK = 1 << 16

BINNED_COLUMN = np.dtype(
    [
        ("offset", "i8"),  # A row's bin is at offset + row·stride.
        ("stride", "i8"),
        ("source", "i8"),  # The table's column.
        ("n_bins", "i8"),  # Also the bin of a missing value.
        ("first_cut", "i8"),
        ("nominal", "i8"),
        ("direction", "f8"),  # 1 if the score may only rise with the column, −1 if only fall.
    ]
)


class Binned(NamedTuple):
    bins: Array
    columns: Array
    groups: Array  # The first column of each group, whose bins lie side by side for each row.
    cuts: Array  # For each bin, a node whose value is the bin's upper edge, or its level.


def _even_cuts(sizes: Array, most_bins: int) -> Array:
    """After which distinct values to cut. A very common value takes one bin, not several."""
    for _ in range(3):
        full = sizes.sum() / most_bins
        if sizes.max() <= full:
            break
        sizes = np.minimum(sizes, full)
    below = sizes.cumsum()
    cuts = below.searchsorted(np.arange(1, most_bins) * (below[-1] / most_bins))
    return np.unique(cuts.clip(max=len(sizes) - 2))


def _ordered_cuts(values: Array, sizes: Array | None, most_bins: int) -> Array:
    order = None if sizes is None else np.fmin(values, np.inf).argsort()
    values = np.sort(values) if order is None else values[order]
    values = values[: values.searchsorted(np.nan)]
    stops = np.append(np.flatnonzero(values[1:] != values[:-1]) + 1, len(values))
    if len(stops) <= most_bins:
        stops = stops[:-1]
    else:
        below = stops if sizes is None else sizes[order].cumsum(dtype=float)[stops - 1]
        stops = stops[_even_cuts(np.diff(below, prepend=0), most_bins)]
    # The last cut is between the known values and the missing ones.
    return thresholds_between(np.append(values[stops - 1], 0), np.append(values[stops], np.nan))


def _level_cuts(values: Array, sizes: Array | None, n_levels: int, least: float) -> list[Array]:
    """Each part's levels, in order, and then a bin for the others."""
    levels = np.arange(n_levels)
    if n_levels > _LEVELS_PER_PART:
        counts = np.bincount(np.fmax(values, -1).astype(np.intp) + 1, sizes, n_levels + 1)[1:]
        n_kept = min(np.count_nonzero(counts >= least), _LEVELS_PER_PART * _MOST_PARTS)
        levels = np.argsort(-counts, kind="stable")[:n_kept]
    parts = []
    for span in spans(len(levels), _LEVELS_PER_PART) or [slice(0)]:
        parts.append(np.zeros(len(levels[span]) + 1, NODE))
        parts[-1]["value"] = np.append(np.sort(levels[span]), np.inf)
    return parts


@kernel
def _write_bins(values: Array, edges: Array, n_bins: int, nominal: bool, bins: Array) -> None:
    """A value's bin is the number of edges below it. `edges` is padded to a power of two.

    Every row takes each step of the binary search in turn, so that none waits on its last step.
    """
    step = len(edges) >> 1
    while step:
        for row in range(len(values)):
            below = bins[row] + step
            bins[row] = select(edges[unsigned(below - 1)] < values[row], below, below - step)
        step >>= 1
    for row in range(len(values)):
        value, below = values[row], bins[row]
        below = select(nominal & (edges[below] != value), n_bins - 1, below)
        bins[row] = select(value == value, below, n_bins)


def _bins_of(values: Array, cuts: Array, nominal: bool) -> Array:
    edges, bins = np.full(1 << (len(cuts) - 1).bit_length(), np.inf), np.zeros(len(values), "u1")
    edges[: len(cuts)] = cuts["value"]
    _write_bins(values, edges, len(cuts), nominal, bins)
    return bins


def _in_groups(by_column: list[Array], columns: Array, team_size: int) -> tuple[Array, Array]:
    """Interleave the columns of each group. Each thread gets as many groups as any other."""
    n_columns, n_rows = len(columns), len(by_column[0])
    n_groups = min(-(-n_columns // (MOST_TOGETHER * team_size)) * team_size, n_columns)
    groups = np.arange(n_groups + 1) * n_columns // n_groups
    bins = np.empty(n_columns * n_rows, np.uint8)
    for first, stop in pairwise(groups.tolist()):
        together = bins[first * n_rows : stop * n_rows].reshape(n_rows, -1)
        np.stack(by_column[first:stop], axis=1, out=together)
        columns["offset"][first:stop] = first * n_rows + np.arange(stop - first)
        columns["stride"][first:stop] = stop - first
    return bins, groups


def bin_columns(
    read_columns: Callable[[slice], Array],
    n_levels: Array,
    n_learning: int,
    sizes: Array | None,
    most_bins: int,
    least_level: float,
    team_size: int,
    n_threads: int,
) -> Binned:
    """Choose the bins from the first `n_learning` rows, and put every row in them.

    Parameters
    ----------
    read_columns : callable
        Gives a float64 array of shape (columns, rows) for a slice of the columns.
    n_levels : array of shape (n_columns,)
        The number of levels of each nominal column, and -1 for each ordered one.
    sizes : array of shape (n_learning,), optional
        How many rows each row stands for.
    least_level : float
        In a column of very many levels, one with fewer rows than this gets no bin of its own.
    team_size : int
        How many threads will share the columns of each tree.
    """

    def bin_some(span: slice) -> list[tuple[int, Array, Array]]:
        found = []
        for source, values in enumerate(read_columns(span), span.start):
            known, count = values[:n_learning], int(n_levels[source])
            if count < 0:
                parts = [_ordered_cuts(known, sizes, most_bins)]
            else:
                parts = _level_cuts(known, sizes, count, least_level)
            found += [(source, cuts, _bins_of(values, cuts, count >= 0)) for cuts in parts]
        return found

    tasks = parallel_map(bin_some, spans(len(n_levels), _CELLS_PER_TASK // n_learning), n_threads)
    sources, cuts, by_column = map(list, zip(*(one for task in tasks for one in task), strict=True))
    columns = np.zeros(len(sources), BINNED_COLUMN)
    columns["source"], columns["n_bins"] = sources, list(map(len, cuts))
    columns["first_cut"] = columns["n_bins"].cumsum() - columns["n_bins"]
    columns["nominal"] = n_levels[sources] >= 0
    bins, groups = _in_groups(by_column, columns, team_size)
    return Binned(bins, columns, groups, np.concatenate(cuts))
