"""The frequent sets level by level, as Apriori meets them.

The search goes depth first, since that is quicker, and finds the same sets. Their counts here are
its own. Only the candidates that fail are counted again, because it does not keep those.
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from workings.baskets.contents import Baskets
from workings.baskets.results import Frequent
from workings.engines.baskets.database import bitsets, item_counts, keep_items
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number, Ratio

_MOST_ITEMS, _MOST_ROWS, _MOST_BASKETS, _WIDE = 12, 30, 12, 24
Names = tuple[Any, ...]


def written(items: Iterable[Any]) -> str:
    return "{" + ", ".join(map(str, items)) + "}"


def _counts_among(frequent: Frequent, shown: set[Any]) -> dict[Names, int]:
    is_shown = np.array([label in shown for label in frequent.labels], bool)
    positions = np.flatnonzero(frequent.within(is_shown)).tolist()
    return {tuple(frequent.names(at)): int(frequent.sets.counts[at]) for at in positions}


def _lacking(names: Names, part: Names) -> str:
    if len(written(names)) <= _WIDE:
        return written(part)
    return f"without {next(name for name in names if name not in part)}, it"


def baskets_step(baskets: Baskets) -> Step:
    values, starts = baskets.rows
    rows: list[list[Cell]] = []
    for row in range(min(baskets.n_baskets, _MOST_BASKETS)):
        items = sorted({baskets.labels[code] for code in values[starts[row] : starts[row + 1]]})
        kept = len(items)
        while kept > 1 and len(written(items[:kept])) > 60:
            kept = min(kept - 1, 30)
        more = f" and {len(items) - kept:,} more" if kept < len(items) else ""
        rows.append([Number(row + 1), written(items[:kept]) + more])
    table = Table(["basket", "items"], rows)
    return Step("The baskets", [table, *left_out(baskets.n_baskets, len(rows), "baskets")])


class Levels:
    def __init__(self, baskets: Baskets, frequent: Frequent, kinds: Mapping[str, Frequent]) -> None:
        """`kinds` has the closed sets and then the maximal ones, by name."""
        self._baskets, self._frequent = baskets, frequent
        self._item_counts = counts = item_counts(baskets.rows, len(baskets.labels))
        codes = [
            code for code in largest(counts, _MOST_ITEMS) if counts[code] >= frequent.min_count
        ]
        self._shown = [baskets.labels[code] for code in codes]
        self._counts = _counts_among(frequent, set(self._shown))
        self._kinds = {
            names: kind
            for kind, own in kinds.items()
            for names in _counts_among(own, set(self._shown))
        }
        bits = bitsets(keep_items(baskets.rows, np.array(codes, np.intp), counts), len(codes))
        self._bits = dict(
            zip(self._shown, np.split(bits, len(codes)) if codes else (), strict=True)
        )

    def _row(self, names: Names, count: int) -> list[Cell]:
        verdict = "too few" if count < self._frequent.min_count else "frequent"
        verdict += f", {self._kinds[names]}" if names in self._kinds else ""
        return [written(names), Ratio(count, self._frequent.n_baskets), verdict]

    def _candidate_row(self, names: Names) -> list[Cell]:
        if names in self._counts:
            return self._row(names, self._counts[names])
        for part in combinations(names, len(names) - 1):
            if part not in self._counts:
                return [written(names), "", f"pruned: {_lacking(names, part)} is not frequent"]
        shared = np.bitwise_and.reduce([self._bits[name] for name in names])
        return self._row(names, int(np.bitwise_count(shared.view(np.uint64)).sum()))

    def _first_level(self) -> Step:
        labels, counts = self._baskets.labels, self._item_counts
        codes = sorted(largest(counts, _MOST_ROWS), key=labels.__getitem__)
        rows = [self._row((labels[code],), int(counts[code])) for code in codes]
        n_frequent = len(self._frequent.labels)
        blocks: list[Block] = [
            Text(f"Every item is a candidate. {counted(n_frequent, 'is', 'are')} frequent."),
            Table(["candidate", "support", "verdict"], rows),
            *left_out(len(labels), len(rows), "items, the rarest"),
        ]
        if n_frequent > len(self._shown):
            blocks.append(
                Text(
                    f"From here on, only sets of the {_MOST_ITEMS} commonest items are shown, "
                    "and only those are marked as closed or maximal."
                )
            )
        return Step("Level 1: single items", blocks)

    def _level(self, size: int, candidates: list[Names]) -> Step:
        rows = [self._candidate_row(names) for names in candidates]
        n_pruned = sum(row[1] == "" for row in rows)
        n_frequent = sum(names in self._counts for names in candidates)
        how = (
            "two frequent items"
            if size == 2
            else f"two frequent sets of {size - 1} that differ only in their last item"
        )
        text = (
            f"Joining {how} gives {counted(len(rows), 'candidate')}: {n_pruned:,} pruned without "
            f"counting, {len(rows) - n_pruned - n_frequent:,} in too few baskets, and "
            f"{n_frequent:,} frequent."
        )
        by_size = self._frequent.sets.by_size
        if (total := int(by_size[size : size + 1].sum())) > n_frequent:
            text += f" Among all the items, {total:,} sets of {size} are frequent."
        table = Table(["candidate", "support", "verdict"], rows[:_MOST_ROWS])
        blocks = [Text(text), table, *left_out(len(rows), len(table.rows), "candidates")]
        return Step(f"Level {size}: sets of {size} items", blocks)

    def steps(self, max_size: int | None) -> Iterator[Step]:
        yield self._first_level()
        size = 1
        while size != max_size:
            below = sorted(names for names in self._counts if len(names) == size)
            joined = [(*a, b[-1]) for a, b in combinations(below, 2) if a[:-1] == b[:-1]]
            if not joined:
                break
            size += 1
            yield self._level(size, joined)
        reason = (
            "no larger set is wanted"
            if size == max_size
            else "no two of the last frequent sets can be joined"
        )
        total = counted(len(self._frequent.sets.counts), "set is", "sets are")
        yield Step(
            "The search ends", [Text(f"It stops, since {reason}. In all, {total} frequent.")]
        )
