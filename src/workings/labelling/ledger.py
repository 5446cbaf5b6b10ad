"""A table's labels: those in its file, and the answers that have been given since."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import polars as pl

from workings.labelling.journal import Entry, Header, Journal
from workings.labelling.row_keys import digest, row_keys
from workings.notices import counted, listed
from workings.table.schema import label_key


def find_label(text: str, choices: Sequence[str]) -> str | None:
    """Despite case and padding, unless that leaves a doubt."""
    alike = [text] if text in choices else [c for c in choices if label_key(c) == label_key(text)]
    return alike[0] if len(alike) == 1 else None


class Ledger:
    """Labels are text. `placed` has the entry that stands for each row, oldest first."""

    def __init__(
        self, journal: Journal, cells: pl.DataFrame, given: pl.Series, declared: Sequence[str]
    ) -> None:
        """`cells` are from `comparable_cells`, without the target, whose labels are `given`."""
        self.journal, self.target, self.given = journal, given.name, given.to_list()
        in_use = given.drop_nulls().unique().sort().to_list()
        self._own_labels = [*(find_label(label, in_use) or label for label in declared), *in_use]
        header = journal.header
        if header is not None and label_key(header.target) != label_key(given.name):
            raise ValueError(
                f"{journal.path} has answers for {header.target!r}. For {given.name!r}, name "
                "another file with --answers."
            )
        columns = cells.columns if header is None else header.columns
        names = {name: find_label(name, cells.columns) for name in columns}
        if absent := [name for name in columns if names[name] is None]:
            raise ValueError(
                f"The table no longer has {listed(absent)}, by which {journal.path} knows its "
                "rows. Put that back, or start afresh with another --answers file."
            )
        self.keys = row_keys(cells, list(filter(None, names.values())))
        self._now = Header(given.name, columns, digest(self.keys), digest(sorted(self.keys)))
        self._header = header or self._now
        entries = list(journal.entries.values())
        rows = self.locate([(entry.row - 1, entry.key, entry.label) for entry in entries])
        self.placed: dict[int, Entry] = {}
        self._lost, self._overruled = 0, 0
        for entry, row in zip(entries, rows, strict=True):
            if row is None:
                self._lost += entry.label is not None
            elif self.given[row] is None:
                self.placed.pop(row, None)
                self.placed[row] = entry
            else:
                self._overruled += not self._suits(row, entry.label)

    @cached_property
    def _rows_with_key(self) -> Mapping[str, list[int]]:
        rows = defaultdict(list)
        for row, key in enumerate(self.keys):
            rows[key].append(row)
        return rows

    def _suits(self, row: int, label: str | None) -> bool:
        given = self.given[row]
        return given is None or label is None or label_key(given) == label_key(label)

    def locate(self, wanted: Sequence[tuple[int, str, str | None]]) -> list[int | None]:
        """For each old position, key and label, the row now. Copies of a row take one each."""
        is_unmoved = self._now.in_order == self._header.in_order
        rows: list[int | None] = [
            row
            if 0 <= row < len(self.keys)
            and self.keys[row] == key
            and (is_unmoved or self.given[row] is None)
            else None
            for row, key, _ in wanted
        ]
        taken = set(rows)
        for at, (_, key, label) in enumerate(wanted):
            if rows[at] is None:
                free = [row for row in self._rows_with_key.get(key, ()) if row not in taken]
                ranks = [(self.given[r] is not None, not self._suits(r, label), r) for r in free]
                rows[at] = min(ranks)[-1] if ranks else None
                taken.add(rows[at])
        return rows

    def notes(self) -> Iterator[str]:
        """What has happened to the table since labelling began."""
        if self._now.in_order != self._header.in_order:
            is_sorted = self._now.in_any_order == self._header.in_any_order
            yield (
                f"The table has {'been re-sorted' if is_sorted else 'changed'} since labelling "
                "began, so answers were matched to rows by their cells."
            )
        if self._lost:
            yield (
                f"{counted(self._lost, 'answer is', 'answers are')} for rows that have been edited "
                f"or removed. Those stay in {self.journal.path}, unused."
            )
        if self._overruled:
            yield (
                f"The table now has another label than {counted(self._overruled, 'answer')} "
                "gave. The table's own is used."
            )

    @property
    def answers(self) -> dict[int, str]:
        """In the table's own spelling, if it has the label."""
        given = {row: e.label for row, e in self.placed.items() if e.label is not None}
        usual = {one: find_label(one, self._own_labels) or one for one in set(given.values())}
        return {row: usual[label] for row, label in given.items()}

    @property
    def skipped(self) -> list[int]:
        return [row for row, entry in self.placed.items() if entry.label is None]

    @property
    def labels(self) -> list[str | None]:
        labels = list(self.given)
        for row, label in self.answers.items():
            labels[row] = label
        return labels

    @property
    def choices(self) -> list[str]:
        """The labels in use. A new one goes last, so that the others keep their numbers."""
        return list(dict.fromkeys([*self._own_labels, *self.answers.values()]))

    def record(self, labels: Mapping[int, str | None]) -> None:
        """None skips a row. An earlier answer for the same row is taken back."""
        added = {row: Entry.new(row, self.keys[row], label) for row, label in labels.items()}
        undone = [self.placed[row] for row in labels if row in self.placed]
        self.journal.write(self._header, list(added.values()), undone)
        self.placed = {row: e for row, e in self.placed.items() if row not in added} | added

    def undo(self) -> tuple[int, Entry] | None:
        """Take back the latest answer or skip, if there is one."""
        if not self.placed:
            return None
        self.journal.write(self._header, [], [next(reversed(self.placed.values()))])
        return self.placed.popitem()
