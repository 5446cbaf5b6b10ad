"""Columns that no model should learn from, and things that would flatter a score."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from workings.engines.compiling import Array
from workings.table.columns import read_column
from workings.table.schema import Kind
from workings.table.target import Target

_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|no|nr|num|number|key|index|row|rowid|unnamed: ?\d+)\.?$)|[a-z]I[Dd]$|^#$"
)
_FEWEST_ROWS, _FEWEST_UNNAMED_ROWS = 8, 20
_LEAST_DISTINCT_SHARE = 0.95
_MOST_ROWS_SCREENED, _LEAST_GIVEAWAY = 20_000, 0.98


def useless_reason(column: pl.Series) -> str | None:
    """Why a column cannot help with new rows: it is "empty", "constant" or an "identifier"."""
    known = len(column) - column.null_count()
    if not known:
        return "empty"
    # Whether a lone value is there or not can still tell something.
    if known == len(column) > 1 and column.head(100).n_unique() == 1 == column.n_unique():
        return "constant"
    is_text, head = column.dtype == pl.String, column.head(1000).drop_nulls()
    if known < _FEWEST_ROWS or not (is_text or column.dtype.is_integer()):
        return None
    if (
        head.n_unique() < 0.9 * len(head)
        or column.drop_nulls().n_unique() < _LEAST_DISTINCT_SHARE * known
    ):
        return None
    if is_text or _ID_NAME.search(column.name):
        return "identifier"
    counts_rows = (
        column[0] in (0, 1) and not column.has_nulls() and (column.diff().drop_nulls() == 1).all()
    )
    return "identifier" if counts_rows and known >= _FEWEST_UNNAMED_ROWS else None


def count_repeats(table: pl.DataFrame) -> int:
    """The rows that are copies of an earlier row."""
    return table.height - table.n_unique()


def _gives_away(values: Array, targets: Array, n_classes: int) -> bool:
    """Whether rows that are neighbours by this column nearly always have the same target.

    The rows come shuffled, so those with equal values are in no helpful order.
    """
    ordered = targets[np.argsort(values, kind="stable")]
    if not n_classes:
        return bool(np.mean(np.diff(ordered) ** 2) < (1 - _LEAST_GIVEAWAY) * targets.var())
    shares = np.bincount(targets) / len(targets)
    by_chance = len(targets) * (1 - shares @ shares)
    unavoidable = np.count_nonzero(shares) - 1
    changes = np.count_nonzero(np.diff(ordered)) - unavoidable
    return bool(by_chance >= 10 + unavoidable and changes <= (1 - _LEAST_GIVEAWAY) * by_chance)


def giveaways(features: pl.DataFrame, target: Target) -> Iterator[str]:
    """The columns that alone predict the target almost perfectly."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(target.is_labelled))[
        :_MOST_ROWS_SCREENED
    ]
    if len(rows) < _FEWEST_UNNAMED_ROWS:
        return
    targets, n_classes = target.values[rows], 0 if target.classes is None else len(target.classes)
    for column in features[rows]:
        raw = read_column(column)
        values = raw.values
        if raw.labels is not None and raw.kind != Kind.ORDINAL:
            # Levels have no order of their own, so those with like targets are put together.
            sizes = np.bincount(values + 1)
            if np.count_nonzero(sizes) > len(rows) / 5:
                continue
            means = np.bincount(values + 1, targets) / np.maximum(sizes, 1)
            values = np.argsort(np.argsort(means, kind="stable"))[values + 1]
        if _gives_away(values, targets, n_classes):
            yield column.name
