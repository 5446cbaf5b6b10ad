"""Why a row is odd: the values that stand out, alone or beside one other value."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from workings.anomalies.norms import LevelNorm, NumberNorm
from workings.engines.compiling import Array
from workings.inspection.phrases import Phrasing
from workings.table.encoded import Encoded
from workings.table.schema import Kind

ALONE = -1  # In place of a context column.
NO_REASON = "no one value or pair stands out"
_MOST_PAIRED_COLUMNS, _MOST_BINS, _ROWS_PER_BIN, _FEWEST_ROWS = 32, 12, 30, 8
_LEAST_Z = (2.0, 3.0)  # For a first reason, and a second.
_LEAST_SPREAD = 0.15  # In standard deviations, or a trifling difference could be the reason.
_PLAINLY_ODD = 6.0  # A value with this z needs no context.
_PRICE_OF_CONTEXT = 1.0  # In z. A value that is about as odd alone is reported alone.


class Sentences:
    """Puts a table's cells into words."""

    def __init__(self, table: Encoded) -> None:
        self._table = table
        self.phrasing = cache(lambda c: Phrasing.of(table.schema, c, table.column(c)))

    def about(
        self, row: int, column: int, context: Sequence[int], peers: Array, is_level: bool
    ) -> str:
        """A value, set against the `peers`: that column's values in the rows of a like context."""
        phrasing, value = self.phrasing(column), float(self._table.column(column)[row])
        settings = [
            self.phrasing(c).with_article(float(self._table.column(c)[row])) for c in context
        ]
        setting = f" for {' and '.join(settings)}" * bool(settings)
        peers = peers[peers == peers]
        if is_level:
            count = np.count_nonzero(peers == value)
            return f"{phrasing.phrase(value)} is rare{setting} ({count:,} of {len(peers):,})"
        median = float(np.quantile(peers, 0.5, method="lower"))
        adjective = phrasing.adjective(value > median)
        return (
            f"{phrasing.phrase(value)} is {adjective}{setting} (median {phrasing.amount(median)})"
        )


class _Clue(NamedTuple):
    column: int
    context: int


class Reasons:
    """`table` is as it was read, `even` is that levelled, and numbers are judged by a `sample`."""

    def __init__(self, table: Encoded, even: Encoded, sample: Array) -> None:
        self._table, self._even, self._sample = table, even, sample
        self._sentences, self._groups = Sentences(table), cache(self._grouping)
        self._peers, self._ordered = cache(self._group_values), cache(self._in_order)

    def _is_level(self, column: int) -> bool:
        return self._even.schema[column].kind == Kind.NOMINAL

    def _grouping(self, context: int) -> Array:
        """Each row's level or bin of the context column, counted from 1, or 0 if it has none."""
        if context == ALONE:
            return np.ones(self._even.n_rows, np.intp)
        values = codes = self._even.column(context)
        if not self._is_level(context):
            known = values[values == values]
            n_bins = np.clip(len(known) // _ROWS_PER_BIN, 2, _MOST_BINS)
            edges = (
                np.quantile(known, np.arange(1, n_bins) / n_bins, method="lower")
                if len(known)
                else known
            )
            # A value that is an edge twice over is common enough for a bin of its own.
            is_common = np.isin(values, edges[1:][np.diff(edges) == 0])
            codes = 2 * edges.searchsorted(values) + is_common
        return np.where(values == values, codes + 1, 0).astype(np.intp)

    def _group_values(self, clue: _Clue, group: int) -> Array:
        return self._table.column(clue.column)[self._groups(clue.context) == group]

    def _in_order(self, context: int) -> tuple[Array, Array]:
        """The rows that have a value in this column, from least to greatest, and those values."""
        values = self._even.column(context)
        order = np.argsort(values, kind="stable")[: np.count_nonzero(values == values)]
        return order, values[order]

    def _peers_of(self, row: int, clue: _Clue) -> Array:
        """For a number beside a number, the nearest rows give a truer median than a bin would."""
        if clue.context == ALONE or any(map(self._is_level, clue)):
            return self._peers(clue, self._groups(clue.context)[row])
        order, values = self._ordered(clue.context)
        value, reach = self._even.column(clue.context)[row], _ROWS_PER_BIN // 2
        first, stop = values.searchsorted(value), values.searchsorted(value, "right")
        reach *= stop - first < _ROWS_PER_BIN
        return self._table.column(clue.column)[order[max(first - reach, 0) : stop + reach]]

    def _sizes(self, clue: _Clue, rows: Array) -> Array:
        """|z| in each row's group, or 0 if there is too little to go by."""
        values, groups = self._even.column(clue.column), self._groups(clue.context)
        kind, used = (
            (LevelNorm, slice(None)) if self._is_level(clue.column) else (NumberNorm, self._sample)
        )
        norm = kind.learn(values[used], np.ones(len(values[used])), groups[used], groups.max() + 1)
        if isinstance(norm, NumberNorm):
            least = 1 if clue.context == ALONE else _LEAST_SPREAD
            norm = replace(norm, spreads=np.maximum(norm.spreads, least))
        fewest = 0 if clue.context == ALONE else _FEWEST_ROWS
        is_usable = (groups[rows] > 0) & (norm.sizes[groups[rows]] >= fewest)
        return np.nan_to_num(np.abs(norm.z(values[rows], groups[rows]))) * is_usable

    def _strengths(self, rows: Array) -> tuple[Array, Array]:
        """For each column and row: how far the value stands out, and in which context."""
        every = range(self._even.schema.n_columns)
        alone = np.array([self._sizes(_Clue(column, ALONE), rows) for column in every])
        strengths, contexts = alone.copy(), np.full(alone.shape, ALONE)
        paired = np.sort(
            np.argsort(-alone.max(axis=1), kind="stable")[:_MOST_PAIRED_COLUMNS]
        ).tolist()
        to_beat = np.where(alone < _PLAINLY_ODD, alone + _PRICE_OF_CONTEXT, np.inf)
        for context in paired:
            # A context value at the far end of its bin would explain as much of any other value.
            own = 0 if self._is_level(context) else self._sizes(_Clue(context, context), rows)
            for column in set(paired) - {context}:
                sizes = self._sizes(_Clue(column, context), rows) - np.maximum(
                    own - _PRICE_OF_CONTEXT, 0
                )
                is_best = (sizes > strengths[column]) & (sizes > to_beat[column])
                strengths[column, is_best], contexts[column, is_best] = sizes[is_best], context
        return strengths, contexts

    def _of_row(self, row: int, strengths: Array, contexts: Array) -> Iterator[str]:
        told: set[int] = set()
        limits = list(_LEAST_Z)
        for column in np.argsort(-strengths, kind="stable").tolist():
            clue = _Clue(column, int(contexts[column]))
            if not limits or strengths[column] < limits[0]:
                return
            if told.isdisjoint(clue):
                context = [clue.context] * (clue.context != ALONE)
                peers = self._peers_of(row, clue)
                yield self._sentences.about(row, column, context, peers, self._is_level(column))
                told, limits = told | {column, *context}, limits[1:]

    def of_rows(self, rows: Array) -> list[list[str]]:
        """Up to two sentences for each row."""
        strengths, contexts = self._strengths(rows)
        found = zip(rows.tolist(), strengths.T, contexts.T, strict=True)
        return [list(self._of_row(*parts)) or [NO_REASON] for parts in found]
