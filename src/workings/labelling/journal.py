"""The file of a person's answers: JSON Lines that are only ever added to, and synced at once.

The first line says which table and target they are for. Each later line is an `Entry`, or takes
one back. So a crash can cost at most a line that was never confirmed.
"""

import json
import os
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

_FORMAT, _VERSION = "workings answers", 1


class Header(NamedTuple):
    target: str
    columns: Sequence[str]  # Those that a row's key is made from.
    in_order: str  # Digests of the rows' keys when labelling began.
    in_any_order: str


class Entry(NamedTuple):
    id: str
    row: int  # Counted from 1, in the table as it was then.
    key: str
    label: str | None  # None if the row was skipped.

    @classmethod
    def new(cls, position: int, key: str, label: str | None) -> "Entry":
        return cls(secrets.token_hex(6), position + 1, key, label)


class Journal:
    """`entries` are those that stand, oldest first. The file is made by the first of them."""

    def __init__(self, path: Path) -> None:
        self.path, self.entries = path, dict[str, Entry]()
        self.header: Header | None = None
        content = path.read_bytes() if path.exists() else b""
        *lines, tail = content.split(b"\n")
        self._mending = b""
        self._torn_at: int | None = None
        if _is_whole(tail):
            lines, self._mending = [*lines, tail], b"\n"
        elif tail and (lines or _could_be_header(tail)):
            self._torn_at = len(content) - len(tail)
        elif tail:
            raise self._foreign()
        for number, line in enumerate(lines, 1):
            if line.strip():
                self._read(number, line)

    def _foreign(self) -> ValueError:
        return ValueError(f"{self.path} is not a file of answers that this release can read.")

    def _read(self, number: int, line: bytes) -> None:
        match json.loads(line) if _is_whole(line) else None:
            case {
                "format": kind,
                "version": version,
                "target": str(target),
                "columns": [*columns],
                "in_order": str(in_order),
                "in_any_order": str(in_any_order),
            } if (kind, version) == (_FORMAT, _VERSION) and columns:
                self.header = self.header or Header(
                    target, list(map(str, columns)), in_order, in_any_order
                )
            case _ if self.header is None:
                raise self._foreign()
            case {"id": str(id), "row": int(row), "key": str(key), "label": str() | None as label}:
                self.entries[id] = Entry(id, row, key, label)
            case {"undo": str(id)}:
                self.entries.pop(id, None)
            case _:
                raise ValueError(f"Line {number} of {self.path} is damaged. Mend or delete it.")

    def write(self, header: Header, added: Sequence[Entry], undone: Sequence[Entry]) -> None:
        """It is all on the disk when this returns."""
        records: list[Mapping[str, Any]] = [entry._asdict() for entry in added]
        records += [{"undo": entry.id} for entry in undone]
        if is_new := self.header is None:
            records.insert(0, {"format": _FORMAT, "version": _VERSION} | header._asdict())
        lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        with self.path.open("ab") as file:
            if self._torn_at is not None:
                file.truncate(self._torn_at)
            file.write(self._mending + lines.encode())
            file.flush()
            os.fsync(file.fileno())
        if is_new and os.name == "posix":
            _sync_folder(self.path.resolve().parent)
        self.header, self._mending, self._torn_at = header, b"", None
        self.entries |= {entry.id: entry for entry in added}
        for entry in undone:
            del self.entries[entry.id]


def _is_whole(line: bytes) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _could_be_header(start: bytes) -> bool:
    opening = json.dumps({"format": _FORMAT}).encode()[:-1]
    return opening.startswith(start[: len(opening)])


def _sync_folder(folder: Path) -> None:
    """A new file's name is not on the disk until its folder is."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
