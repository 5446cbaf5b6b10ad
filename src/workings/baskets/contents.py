"""Baskets as numbered items, whatever form they came in."""

import numbers
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from workings.engines.baskets.coding import Coder
from workings.engines.baskets.database import Rows, starts_of, transposed
from workings.engines.compiling import Array
from workings.files.options import Options
from workings.table.columns import is_missing, label_text

Item = str | int
NOMINAL_FORM = "a table of labels"
_BASKETS_AT_ONCE = 512


class Baskets(NamedTuple):
    rows: Rows  # Positions in `labels`. A basket may repeat one.
    labels: Sequence[Any]  # All text or all whole numbers, and all different.
    form: str  # How the input was understood, to follow "Read 9 baskets from".
    notes: Sequence[str] = ()
    options: Options = Options()  # For spelling advice as the user would type it.

    @property
    def n_baskets(self) -> int:
        return self.rows.n_rows


def _is_whole(label: object) -> bool:
    if isinstance(label, bool) or not isinstance(label, numbers.Real):
        return False
    return -(2**63) <= label < 2**63 and label == int(label)  # type: ignore[operator,call-overload]


def plain_items(labels: Sequence[Any]) -> Sequence[Item | None]:
    """Whole numbers if all are, and otherwise text. None stands for a missing value."""
    types = set(map(type, labels))
    if types <= {str} or (types == {int} and _is_whole(min(labels)) and _is_whole(max(labels))):
        return labels
    known = [None if is_missing(label) else label for label in labels]
    are_whole = all(label is None or _is_whole(label) for label in known)
    convert: Callable[[Any], Item] = int if are_whole else label_text
    return [None if label is None else convert(label) for label in known]


def named(rows: Rows, names: Sequence[Item | None], form: str) -> Baskets:
    """Items with one name are one item. Those named None or by empty text are dropped."""
    distinct = dict.fromkeys(names)
    if len(distinct) == len(names) and None not in distinct and "" not in distinct:
        return Baskets(rows, names, form)
    labels = [name for name in distinct if name is not None and name != ""]
    code_of: dict[Any, int] = {name: code for code, name in enumerate(labels)}
    values = np.array([code_of.get(name, -1) for name in names], np.int32)[rows.values]
    is_kept = values >= 0
    return Baskets(Rows(values[is_kept], starts_of(is_kept)[rows.starts]), labels, form)


def number_items(baskets: Iterable[Any]) -> tuple[Rows, list[Any]]:
    """Lists, tuples or sets, as positions in a list of the distinct objects that they hold."""
    coder = Coder()
    if isinstance(baskets, list):
        coder.add(baskets)
    else:
        remaining = iter(baskets)
        while part := list(islice(remaining, _BASKETS_AT_ONCE)):
            coder.add(part)
    return coder.rows(), list(coder.code_of)


def grouped(baskets: Array, items: Array, n_baskets: int) -> Rows:
    """Rows from pairs of a basket's number and an item's."""
    sizes = np.bincount(baskets, minlength=n_baskets)
    items = np.require(items, np.int32, ["C", "W"])
    if (baskets[1:] >= baskets[:-1]).all():
        return Rows(items, starts_of(sizes))
    pairs = Rows(np.require(baskets, np.int32, ["C", "W"]), np.arange(len(baskets) + 1))
    positions = transposed(pairs, sizes)
    return Rows(items[positions.values], positions.starts)
