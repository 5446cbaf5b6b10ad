"""The rows that a row is compared with, when a model has no exact reasons of its own.

A gap is a poor reference unless the model sums it out, as Bayes models do. To a tree or a gap
indicator it is one more value, often an unusual one, and a row of gaps has no neighbours. The
commonest level is poor too, since it could then never be a reason. So levels keep their shares.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.table.design import Design
from workings.table.encoded import Encoded
from workings.table.indicators import NO_FEATURE, Indicators
from workings.table.moments import column_moments
from workings.table.schema import Kind, Schema

MIXTURES_PER_ROW = 2048  # Past 128 columns there are more, since the references cannot be fewer.
MOST_COLUMNS = 2000
_FEWEST, _MOST = 8, 32
_FEW_NUMBERS = 16
_TYPICAL = "typical rows, made up from the training means and shares of levels"


class References(NamedTuple):
    cells: Array  # Encoded, with `reference_count` rows, which may repeat.
    description: str  # Follows "The base is for".


def reference_count(n_columns: int) -> int:
    if n_columns > MOST_COLUMNS:
        raise ValueError(
            "This model is explained by trying its columns in turn, which is limited to "
            f"{MOST_COLUMNS:,} columns, but it has {n_columns:,}. Linear models, naive Bayes and "
            "trees have no such limit."
        )
    return min(max(MIXTURES_PER_ROW // (2 * n_columns), _FEWEST), _MOST)


def evenly_drawn(weights: Array, count: int) -> Array:
    """Positions at equal steps through the weights."""
    ends = weights.cumsum()
    return ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])


def nothing_known(schema: Schema) -> References:
    cells = np.full((reference_count(schema.n_columns), schema.n_columns), np.nan)
    return References(cells, "a row with every value missing")


def _made_up(means: Array, shares: Mapping[int, tuple[Array, Array]]) -> Array:
    """Some columns have, in place of a mean, some values and the share of each and of gaps."""
    count, random = reference_count(len(means)), np.random.RandomState(0)
    cells = np.tile(means, (count, 1))
    for column, (values, of_slots) in sorted(shares.items()):
        slots = random.permutation(evenly_drawn(of_slots, count))
        cells[:, column] = np.append(values, np.nan)[slots]
    return cells


def slot_shares(group: Indicators) -> Array:
    """Pooled levels split their feature's share. What is left is the first slot's."""
    sharers = np.bincount(group.feature_of + 1, minlength=len(group.shares) + 1)[1:]
    shares = np.append(group.shares / np.maximum(sharers, 1), 0)[group.feature_of]
    if group.feature_of[0] == NO_FEATURE:
        shares[0] = max(1 - shares.sum(), 0)
    return shares


def of_design(design: Design) -> References:
    means = np.zeros(design.schema.n_columns)
    means[design.numbers] = design.means
    shares = {}
    for group in design.indicators:
        values = np.arange(len(group.feature_of) - 1) if group.is_nominal else means[[group.column]]
        shares[group.column] = values, slot_shares(group)
    return References(_made_up(means, shares), _TYPICAL)


def _few_numbers(values: Array) -> Array | None:
    """Their mean would suit neither a tree, to which it is one of them, nor a one-hot encoder."""
    for part in (values[:256], values):
        if len(distinct := np.unique(part[part == part])) > _FEW_NUMBERS:
            return None
    return distinct


class Typical(NamedTuple):
    """References for a model with no `Design` to make them from. They hold no training row."""

    cells: Array  # With no rows if there are too many columns, which is no fault in a fit.

    @classmethod
    def learn(cls, table: Encoded, weights: Array | None) -> "Typical":
        n_levels = table.schema.level_counts(Kind.NOMINAL, Kind.ORDINAL)
        if len(n_levels) > MOST_COLUMNS:
            return cls(np.empty((0, len(n_levels))))
        if table.is_sparse:  # A typical sparse row is empty.
            return cls(_made_up(np.zeros(len(n_levels)), {}))
        numbers, means = np.flatnonzero(n_levels < 0), np.zeros(len(n_levels))
        counts, means[numbers], _ = (m[0] for m in column_moments(table, numbers, weights, None))
        total, shares = table.n_rows if weights is None else weights.sum(), {}
        for at, count in zip(numbers.tolist(), counts, strict=True):
            if (few := _few_numbers(table.column(at))) is not None:
                slots = few.searchsorted(table.column(at))  # A gap sorts last.
                shares[at] = few, np.bincount(slots, weights, len(few) + 1)
            elif count < total * (1 - 1e-9):
                shares[at] = means[[at]], np.array([count, total - count])
        for at in np.flatnonzero(n_levels >= 0).tolist():
            slots = np.fmin(table.column(at), n_levels[at]).astype(np.intp)
            shares[at] = np.arange(n_levels[at]), np.bincount(slots, weights, n_levels[at] + 1)
        return cls(_made_up(means, shares))

    @property
    def references(self) -> References:
        reference_count(self.cells.shape[1])
        return References(self.cells, _TYPICAL)

    def to_state(self) -> dict[str, Array]:
        return {"typical_rows": self.cells}

    @classmethod
    def from_state(cls, state: Mapping[str, Array], schema: Schema) -> "Typical":
        cells, n_columns = state["typical_rows"], schema.n_columns
        count = reference_count(n_columns) if n_columns <= MOST_COLUMNS else 0
        if cells.dtype != np.float64 or cells.shape != (count, n_columns):
            raise ValueError("its typical rows have the wrong shape or type")
        n_levels = schema.level_counts(Kind.NOMINAL, Kind.ORDINAL)
        codes, most = cells[:, n_levels >= 0], n_levels[n_levels >= 0] - 1
        if np.isinf(cells).any() or ((codes < 0) | (codes > most)).any():
            raise ValueError("its typical rows are out of range")
        return cls(cells)


def drawn_rows(cells: Array, targets: Array, weights: Array, count: int) -> Array:
    """The positions of rows that span the targets evenly, whatever order the rows are in."""
    scrambler = np.random.RandomState(0).random_sample(int(cells.shape[1]))
    keys = np.zeros(len(cells))
    for values, factor in zip(cells.T, scrambler, strict=True):
        keys += np.sin(np.nan_to_num(values, nan=-1) * (1 + 1000 * factor))
    order, total = np.lexsort((keys, targets)), weights.sum()
    if total <= count and total % 1 == 0:
        count -= count % int(total)  # So that each row is drawn equally often.
    return order[evenly_drawn(weights[order], count)]
