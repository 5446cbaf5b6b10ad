"""Shapley values of any model, from its outputs for mixtures of a row and some reference rows.

A column's value is the change in output when it is switched from the reference's cell to the
row's, averaged over the references and over the orders in which the columns could be switched.
Few columns are tried in every combination. Otherwise each reference has one fixed order, taken
forwards and backwards, which is exact unless three or more columns interact. Either way the
changes add up to the row's output less the references' mean.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.threads import spans, stop_if_cancelled
from workings.notices import counted
from workings.reasons.contributions import Contributions, Question, Unit
from workings.reasons.references import MIXTURES_PER_ROW, References
from workings.table.encoded import Encoded
from workings.table.schema import Schema

_CELLS_PER_CALL = 1 << 19

# Gives the output for each mixture, and is told which of the explained rows each was made from.
Measure = Callable[[Array, Array], Array]


class _Plan(NamedTuple):
    """The mixtures that every row needs."""

    references: Array  # For each, the reference that it starts from,
    is_switched: Array  # and the columns that it takes from the row.
    combine: Callable[[Array], tuple[Array, Array]]  # Outputs (rows, mixtures) to base and parts.
    accuracy: str


def _every_combination(distinct: Array, shares: Array, n_columns: int) -> _Plan:
    subsets = np.arange(1 << n_columns)
    is_in = subsets[:, None] >> np.arange(n_columns) & 1 > 0
    # The share of all orders in which a column comes just after a given set of others.
    by_size = np.array([1 / (n_columns * math.comb(n_columns - 1, k)) for k in range(n_columns)])

    def combine(outputs: Array) -> tuple[Array, Array]:
        values = (outputs.reshape(len(outputs), len(subsets), -1) * shares).sum(axis=2)
        parts = np.empty((len(outputs), n_columns))
        for column in range(n_columns):
            without = subsets[~is_in[:, column]]
            changes = values.take(without | 1 << column, 1) - values.take(without, 1)
            parts[:, column] = (changes * by_size[is_in[without].sum(axis=1)]).sum(axis=1)
        return values[:, 0], parts

    accuracy = "from every combination of columns"
    return _Plan(np.tile(distinct, len(subsets)), is_in.repeat(len(distinct), 0), combine, accuracy)


def _paired_orders(n_references: int, n_columns: int) -> _Plan:
    """Each is a round trip: the columns are switched in order, and switched back in that order."""
    draws = np.random.RandomState(0).random_sample((n_references, n_columns))
    turns = draws.argsort(axis=1)
    is_switched = turns[:, None, :] < np.arange(n_columns)[:, None]
    round_trips = np.concatenate([is_switched, ~is_switched], axis=1)

    def combine(outputs: Array) -> tuple[Array, Array]:
        trips = outputs.reshape(len(outputs), n_references, -1)
        steps = np.roll(trips, -1, axis=2) - trips
        changes = (steps[:, :, :n_columns] - steps[:, :, n_columns:]) / 2
        base = np.ascontiguousarray(trips[:, :, 0]).mean(axis=1)
        by_reference = (changes[:, at].take(turns[at], 1) for at in range(n_references))
        return base, sum(by_reference, np.zeros(1)) / n_references

    references = np.arange(n_references).repeat(2 * n_columns)
    accuracy = f"estimated from {counted(2 * n_references, 'order')} of the columns"
    return _Plan(references, round_trips.reshape(-1, n_columns), combine, accuracy)


def _plan(references: Array) -> _Plan:
    n_references, n_columns = references.shape
    keys = np.where(np.isnan(references), np.inf, references)
    _, distinct, counts = np.unique(keys, axis=0, return_index=True, return_counts=True)
    if len(distinct) << n_columns <= MIXTURES_PER_ROW:
        return _every_combination(distinct, counts / n_references, n_columns)
    return _paired_orders(n_references, n_columns)


def by_mixing(rows: Array, references: References, measure: Measure, unit: Unit) -> Contributions:
    plan, n_columns = _plan(references.cells), rows.shape[1]
    per_row, per_call = len(plan.references), _CELLS_PER_CALL // n_columns
    base, parts = np.empty(len(rows)), np.empty(rows.shape)
    for some in spans(len(rows), per_call // per_row):
        owners = np.arange(some.start, some.stop)
        outputs = np.empty((len(owners), per_row))
        for mixes in spans(per_row, per_call):
            stop_if_cancelled()
            starts = references.cells[plan.references[mixes]]
            mixtures = np.where(plan.is_switched[mixes], rows[some, None], starts)
            found = measure(mixtures.reshape(-1, n_columns), owners.repeat(len(starts)))
            outputs[:, mixes] = found.reshape(len(owners), -1)
        base[some], parts[some] = plan.combine(outputs)
    method = (
        f"The base is for {references.description}. "
        f"The effects are Shapley values, {plan.accuracy}."
    )
    return Contributions(base, parts, unit, method)


def as_table(schema: Schema, cells: Array) -> Encoded:
    """Laid out as a user's table with this schema would be."""
    if not schema.special:
        return Encoded(schema, len(cells), cells, not np.isnan(cells.min()))
    kinds = (np.float32 if schema[at].has_levels else np.float64 for at in range(schema.n_columns))
    columns = [values.astype(kind, order="C") for values, kind in zip(cells.T, kinds, strict=True)]
    return Encoded(schema, len(cells), columns)


def of_mixtures(
    question: Question,
    references: References,
    measure: Callable[[Encoded, Array], Array],
    unit: Unit,
    tags: Array | None = None,
) -> Contributions:
    """For a model of encoded tables. `measure` is given the tag, such as a class, of each row."""
    schema, rows = question.table.schema, question.table.block()

    def of_cells(cells: Array, owners: Array) -> Array:
        return measure(as_table(schema, cells), owners if tags is None else tags[owners])

    return by_mixing(rows, references, of_cells, unit)
