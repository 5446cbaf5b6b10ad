"""Run one way of cutting on a table's columns, a batch at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.engines.preparation.association import x_log_x_table
from workings.engines.preparation.centres import Centring, around_centres
from workings.engines.preparation.cuts import Cuts, find_bins
from workings.engines.preparation.frequency import distinct_values, equal_frequency
from workings.engines.preparation.mdl import Search, minimum_description
from workings.engines.preparation.width import equal_width
from workings.engines.threads import parallel_map, spans
from workings.notices import warn
from workings.preparation.transformer import copies
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_CELLS_PER_BATCH = 1 << 17
_MOST_NUMBERED_CLASSES = 30


def batches(table: Encoded, n_columns: int) -> list[slice]:
    return spans(n_columns, _CELLS_PER_BATCH // table.n_rows)


def stacked(table: Encoded, positions: Sequence[int]) -> Array:
    """A new array of shape (columns, rows). The positions are in order."""
    if positions[-1] - positions[0] == len(positions) - 1:
        return table.by_column(slice(positions[0], positions[-1] + 1))
    return np.array([table.column(at) for at in positions], float)


def _as_matrix(table: Encoded, positions: Sequence[int]) -> Array:
    """Of shape (rows, columns), in column order. It may be the user's own memory."""
    if len(positions) == 1:
        return np.ascontiguousarray(table.column(positions[0]), float)[:, None]
    return stacked(table, positions).T


def _is_whole_matrix(table: Encoded, positions: Sequence[int]) -> bool:
    is_matrix = isinstance(table.data, np.ndarray) and table.data.flags.forc
    return is_matrix and table.data.dtype == float and len(positions) == table.schema.n_columns


def bins_of(table: Encoded, positions: Sequence[int], cuts: Cuts, n_jobs: int | None) -> Array:
    """Of shape (rows, those columns)."""
    if _is_whole_matrix(table, positions):
        find_bins(table.data, cuts.starts, cuts.limits, bins := np.empty_like(table.data), n_jobs)
        return bins
    bins = np.empty((table.n_rows, len(positions)), order="F")

    def fill(batch: slice) -> None:
        starts = cuts.starts[batch.start : batch.stop + 1]
        find_bins(_as_matrix(table, positions[batch]), starts, cuts.limits, bins[:, batch], n_jobs)

    parallel_map(fill, batches(table, len(positions)), n_jobs)
    return bins


def _note_amounts(data: TrainingData) -> None:
    classes = np.asarray(data.target.classes)
    if classes.dtype.kind in "fiu" and len(classes) > _MOST_NUMBERED_CLASSES:
        warn(
            f"Each of the {len(classes):,} numbers in {data.target.name!r} counts as a class. "
            "If they are amounts, put them in bins first, or use another strategy than 'mdl'."
        )


class Binning:
    """`cut` gives the cuts of some columns, and for the working how they were found."""

    def __init__(
        self,
        data: TrainingData,
        strategy: str,
        n_bins: int,
        seeds: Mapping[int, Array],
        n_jobs: int | None,
    ) -> None:
        self.data, self.strategy, self.n_bins, self.seeds = data, strategy, n_bins, seeds
        self.n_jobs, self.unsettled = n_jobs, list[int]()
        if strategy == "mdl":
            _note_amounts(data)
            self.copies, self._table = copies(data), x_log_x_table(data.n_rows)

    def all_cuts(self, positions: Sequence[int]) -> Cuts:
        table = self.data.table
        if self.strategy == "width" and _is_whole_matrix(table, positions):
            return equal_width(table.data, self.n_bins, self.n_jobs)
        parts = [positions[batch] for batch in batches(table, len(positions))]
        return Cuts.joined(parallel_map(lambda own: self.cut(own)[0], parts, self.n_jobs))

    def cut(self, positions: Sequence[int]) -> tuple[Cuts, Any]:
        table = self.data.table
        if self.strategy == "width":
            return equal_width(_as_matrix(table, positions), self.n_bins, self.n_jobs), None
        columns = stacked(table, positions)
        if self.strategy == "mdl":
            return (search := self._search(columns)).cuts, search
        distinct = distinct_values(columns, self.data.weights)
        if self.strategy == "frequency":
            return equal_frequency(distinct, self.n_bins)
        found = [
            self._centring(position, values[:count], masses[:count])
            for position, values, masses, count in zip(positions, *distinct, strict=True)
        ]
        return Cuts.joined([one.cuts for one in found]), found

    def _search(self, columns: Array) -> Search:
        classes, n_classes = self.data.target.values, self.data.n_classes
        return minimum_description(columns, classes, n_classes, self.copies, self._table)

    def _centring(self, position: int, values: Array, masses: Array) -> Centring:
        found = around_centres(values, masses, self.n_bins, self.seeds.get(position))
        if not found.has_converged:
            self.unsettled.append(position)
        return found
