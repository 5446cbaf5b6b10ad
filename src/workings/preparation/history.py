"""Which row came before which."""

from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.table.columns import read_column
from workings.table.schema import Kind

NO_ROW = -1


def _comparable(column: Any) -> tuple[Kind, Array, Array]:
    """Its kind, its values or codes, and which are missing."""
    kind, values, labels = read_column(column)
    return kind, values, values != values if labels is None else values < 0


def _times(column: Any, name: str) -> Array:
    kind, times, is_missing = _comparable(column)
    if is_missing.any():
        raise ValueError(
            f"Every row needs a time, but row {is_missing.argmax() + 1} has no {name!r}."
        )
    if kind == Kind.NOMINAL:
        raise ValueError(
            f"The times in {name!r} are text. Make them dates, numbers or ordered labels."
        )
    return times


class History:
    """The rows of each group in order of time. A row with no group has no history."""

    def __init__(self, n_rows: int, times: Any, groups: Any, time_name: str) -> None:
        self.order = np.arange(n_rows)
        is_first = self.order == 0
        if times is not None:
            times = _times(times, time_name)
            self.order = np.argsort(times, kind="stable")
        is_alone = np.zeros(n_rows, bool)
        if groups is not None:
            _, groups, is_alone = _comparable(groups)
            self.order = self.order[np.argsort(groups[self.order], kind="stable")]
            groups, is_alone = groups[self.order], is_alone[self.order]
            is_first[1:] = (groups[1:] != groups[:-1]) | is_alone[1:]
        if times is not None:
            self._refuse_ties(times[self.order], is_first, time_name, groups is not None)
        firsts = np.flatnonzero(is_first)
        sizes = np.diff(firsts, append=n_rows)
        self._ages = np.arange(n_rows) - firsts.repeat(sizes)  # In `order`: the rows before each.
        self._lasts = (firsts + sizes - 1)[~is_alone[firsts]]

    def _refuse_ties(self, times: Array, is_first: Array, name: str, has_groups: bool) -> None:
        if len(ties := np.flatnonzero((times[1:] == times[:-1]) & ~is_first[1:])):
            first, second = self.order[ties[0] : ties[0] + 2] + 1
            advice = (
                ""
                if has_groups
                else "name the column that tells their series apart as the group, or "
            )
            raise ValueError(
                f"Rows {first} and {second} have the same {name!r}{' and group' * has_groups}, so "
                f"neither comes first. To go on, {advice}combine such rows."
            )

    def _by_row(self, values: Array) -> Array:
        found = np.empty_like(values)
        found[self.order] = values
        return found

    @property
    def ages(self) -> Array:
        """How many rows of its group come before each row."""
        return self._by_row(self._ages)

    def earlier(self, lag: int) -> Array:
        """For each row, the one that is `lag` before it, or NO_ROW."""
        return self._by_row(np.where(self._ages >= lag, np.roll(self.order, lag), NO_ROW))

    def steps_past(self, is_known: Array) -> Array:
        """How far each row is past the last known one of its group. It is 0 if it is not."""
        places = np.arange(len(self.order))
        firsts, lasts = places - self._ages, np.full(len(places), NO_ROW)
        known = np.flatnonzero(is_known[self.order])
        np.maximum.at(lasts, firsts[known], known)
        lasts = lasts[firsts]
        return self._by_row(np.where(lasts == NO_ROW, 0, np.maximum(places - lasts, 0)))

    def before_next(self, lag: int) -> Array:
        """The same for the row that would follow each group's last, in the order of those."""
        lasts = self._lasts[self.order[self._lasts].argsort()]
        rows = self.order.take(lasts - (lag - 1), mode="clip")
        return np.where(self._ages[lasts] >= lag - 1, rows, NO_ROW)
