"""Score each column against the target on its own, from a table of counts."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from workings.engines.compiling import Array
from workings.engines.counts import UNWEIGHTED, level_counts
from workings.engines.preparation.association import Crossing
from workings.engines.preparation.cuts import Cuts, find_bins
from workings.engines.preparation.frequency import distinct_values, equal_frequency
from workings.engines.threads import parallel_map, spans
from workings.preparation.binning import batches, stacked
from workings.preparation.labels import bin_labels
from workings.preparation.transformer import class_names, copies
from workings.table.schema import Kind, Schema
from workings.table.training import TrainingData

MISSING = "(missing)"
_FEWEST_IDENTIFIERS, _MOST_BINS = 5, 16
_MOST_COUNTS = 1 << 25  # In one column's table.


def is_like_identifier(sizes: Array) -> bool:
    """Whether a column's levels, of these sizes, average two rows or fewer."""
    n_levels = np.count_nonzero(sizes)
    return bool(n_levels >= _FEWEST_IDENTIFIERS and sizes.sum() <= 2 * n_levels)


def counts_with_gaps(
    codes: Array, n_levels: int, classes: Array, n_classes: int, weights: Array
) -> Array:
    """The last of the levels is for missing values."""
    if n_levels * n_classes > _MOST_COUNTS:
        raise ValueError(
            f"{n_levels:,} levels against {n_classes:,} classes make too large a table of counts. "
            "Leave out the column with that many levels."
        )
    return level_counts(np.fmin(codes, n_levels - 1), n_levels, classes, n_classes, weights)


class Counting:
    """Numbers, in the columns or the target, are counted in bins of equal frequency."""

    def __init__(self, data: TrainingData, n_bins: int | None) -> None:
        self.data, self.schema, self._copies = data, data.table.schema, copies(data)
        self.weights = UNWEIGHTED if self._copies is None else self._copies
        mass = data.n_rows if self._copies is None else self._copies.sum()
        self.n_bins = int(n_bins or np.clip(round(mass ** (1 / 3)), 2, _MOST_BINS))
        self.labelled = sorted(at for at, own in self.schema.special.items() if own.has_levels)
        self.numbers = np.delete(np.arange(self.schema.n_columns), self.labelled).tolist()

    def _binned(self, columns: Array) -> tuple[Array, Cuts]:
        cuts, _ = equal_frequency(distinct_values(columns.copy(), self._copies), self.n_bins)
        find_bins(columns.T, cuts.starts, cuts.limits, (bins := np.empty(columns.shape)).T, 1)
        return bins, cuts

    @cached_property
    def classes(self) -> tuple[Array, Sequence[str]]:
        """Each row's class, and their names."""
        target = self.data.target
        if target.classes is not None:
            return target.values, class_names(self.data)
        bins, cuts = self._binned(target.values[None])
        return bins[0].astype(np.int32), bin_labels(cuts, 0, Schema(1), 0)

    def _of_numbers(self, positions: Sequence[int]) -> tuple[Crossing, Cuts]:
        (classes, names), count = self.classes, len(positions)
        bins, cuts = self._binned(stacked(self.data.table, positions))
        n_levels = np.diff(cuts.starts) + 2
        np.fmin(bins, n_levels[:, None] - 1, out=bins)
        bins += (n_levels.cumsum() - n_levels)[:, None]
        classes, weights = np.tile(classes, count), np.tile(self.weights, count)
        counts = counts_with_gaps(bins.ravel(), n_levels.sum(), classes, len(names), weights)
        return Crossing(counts, n_levels), cuts

    def _of_labels(self, position: int) -> Crossing:
        (classes, names), codes = self.classes, self.data.table.column(position)
        n_levels = len(self.schema[position].levels) + 1
        counts = counts_with_gaps(codes, n_levels, classes, len(names), self.weights)
        return Crossing(counts, np.array([n_levels]))

    def crossing(self, position: int) -> tuple[Crossing, Callable[[int], str]]:
        """One column's table, and the name of each of its levels."""
        if self.schema[position].has_levels:
            crossing, levels = self._of_labels(position), self.schema[position].levels
        else:
            crossing, cuts = self._of_numbers([position])
            levels = bin_labels(cuts, 0, self.schema, position)
        return crossing, (*levels, MISSING).__getitem__

    def scores(self, score: str, n_jobs: int | None) -> Array:
        """`score` names an attribute of `Crossing`."""
        table, numbers, scores = self.data.table, self.numbers, np.zeros(self.schema.n_columns)
        cells = (self.n_bins + 1) * len(self.classes[1])
        parts = max(batches(table, len(numbers)), spans(len(numbers), (1 << 20) // cells), key=len)

        def fill(positions: list[int]) -> None:
            if self.schema[positions[0]].has_levels:
                scores[positions] = getattr(self._of_labels(positions[0]), score)
            else:
                scores[positions] = getattr(self._of_numbers(positions)[0], score)

        tasks = [numbers[part] for part in parts] + [[at] for at in self.labelled]
        parallel_map(fill, tasks, n_jobs if table.n_rows * len(scores) > 1 << 17 else 1)
        return scores

    def level_sizes(self, position: int) -> Array:
        """The last is of the missing values."""
        codes, n_levels = self.data.table.column(position), len(self.schema[position].levels) + 1
        one_class = np.zeros(len(codes), np.int32)
        return counts_with_gaps(codes, n_levels, one_class, 1, self.weights)[:, 0]

    def _numbers_rows(self, position: int) -> bool:
        import polars as pl

        from workings.inspection.screening import useless_reason

        values = self.data.table.column(position)
        if not (np.abs(values).max() < 2**63 and (values % 1 == 0).all()):
            return False
        column = pl.Series(self.schema.name(position), values.astype(np.int64))
        return useless_reason(column) == "identifier"

    def identifiers(self) -> list[int]:
        """Labels that are seldom repeated, and named numbers that `describe` would flag."""
        nominal = [at for at in self.labelled if self.schema[at].kind == Kind.NOMINAL]
        found = [at for at in nominal if is_like_identifier(self.level_sizes(at)[:-1])]
        if self.schema.names is None:
            return found
        head = np.sort(self.data.table.block(slice(_FEWEST_IDENTIFIERS)), axis=0)
        may_be = (head == np.rint(head)).all(axis=0) & (head[1:] > head[:-1]).all(axis=0)
        plain = [at for at in np.flatnonzero(may_be).tolist() if at not in self.schema.special]
        return sorted(found + list(filter(self._numbers_rows, plain)))
