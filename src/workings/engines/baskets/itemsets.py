"""From a search's tape to a table of sets: the smallest first, and then the commonest."""

from typing import NamedTuple

import numpy as np

from workings.engines.baskets.database import starts_of
from workings.engines.baskets.state import COUNT, HEADER, N_MEMBERS, N_OPTIONAL
from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.instructions import prefetch
from workings.engines.threads import spans

_RECORDS_PER_CALL, _AHEAD = 1 << 16, 8
_LARGEST_COUNT, _PLACE_BITS = 2**31 - 1, 32
LONGEST_TAPE = 1 << _PLACE_BITS


class Itemsets(NamedTuple):
    items: Array  # Of one set after another, ascending within each.
    counts: Array
    by_size: Array  # How many sets have 0 items, 1 item, and so on.

    @property
    def sizes(self) -> Array:
        return np.repeat(np.arange(len(self.by_size)), self.by_size)

    def levels(self) -> list[tuple[Array, Array]]:
        """For each size that occurs, a matrix with a set in each row, and the sets' counts."""
        rows = starts_of(self.by_size)
        cells = starts_of(self.by_size * np.arange(len(self.by_size)))
        return [
            (self.items[cells[k] : cells[k + 1]].reshape(-1, k), self.counts[rows[k] : rows[k + 1]])
            for k in np.flatnonzero(self.by_size)
        ]


@kernel
def _make_keys(tape: Array, keys: Array) -> int:
    """Numbers that sort the records by falling count, and hold their places in the low bits."""
    at = n_records = 0
    while at < len(tape):
        keys[n_records] = (_LARGEST_COUNT - tape[at + COUNT]) << _PLACE_BITS | at
        n_records += 1
        at += HEADER + tape[at + N_MEMBERS] + tape[at + N_OPTIONAL]
    return n_records


@inline
def _insert(items: Array, source: int, size: int, item: int, target: int) -> None:
    """Copy an ascending set with one more item in its place, without a branch."""
    before = 0
    for at in range(size):
        here = items[unsigned(source + at)]
        items[unsigned(target + at)] = max(before, min(here, item))
        before = here
    items[unsigned(target + size)] = max(before, item)


@kernel
def _expand(tape: Array, records: Array, codes: Array, places: Array, sets: Itemsets) -> None:
    """Write each record's members with every choice of its optional items.

    For each size, `places` has the next free cell, the next free row, and this record's first cell.
    """
    items, counts, max_size = sets.items, sets.counts, len(sets.by_size) - 1
    for record in range(len(records)):
        at = records[record]
        prefetch(tape, records[min(record + _AHEAD, len(records) - 1)])
        count, least, n_optional = tape[at + COUNT], tape[at + N_MEMBERS], tape[at + N_OPTIONAL]
        for size in range(least, min(least + n_optional, max_size) + 1):
            places[size, 2] = places[size, 0]
        first = places[least, 0]
        for member in range(least):
            code = codes[unsigned(tape[unsigned(at + HEADER + member)])]
            _insert(items, first, member, code, first)
        counts[places[least, 1]] = count
        places[least, 0] += least
        places[least, 1] += 1
        for extra in range(n_optional):
            code = codes[tape[at + HEADER + least + extra]]
            for size in range(min(least + extra, max_size - 1), least - 1, -1):
                source, stop = places[size, 2], places[size, 0]
                target, row = places[size + 1, 0], places[size + 1, 1]
                while source < stop:
                    _insert(items, source, size, code, target)
                    counts[unsigned(row)] = count
                    source, target, row = source + size, target + size + 1, row + 1
                places[size + 1, 0], places[size + 1, 1] = target, row


def from_tape(tape: Array, by_size: Array, codes: Array) -> Itemsets:
    """`codes` gives each of the tape's items its number in the result."""
    by_size = np.trim_zeros(np.rint(by_size).astype(np.int64), "b")
    cells, rows = starts_of(by_size * np.arange(len(by_size))), starts_of(by_size)
    sets = Itemsets(np.empty(cells[-1], np.int32), np.empty(rows[-1], np.int64), by_size)
    keys = np.empty(rows[-1], np.int64)
    keys = keys[: _make_keys(tape, keys)]
    keys.sort()
    keys &= LONGEST_TAPE - 1
    places = np.column_stack([cells, rows, cells])
    for part in spans(len(keys), _RECORDS_PER_CALL):
        _expand(tape, keys[part], codes, places, sets)
    return sets
