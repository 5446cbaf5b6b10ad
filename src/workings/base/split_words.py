"""The tests at a tree's splits, in the user's own names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workings.engines.compiling import Array, Record
from workings.engines.trees.nodes import LEVELS, STOP, THRESHOLD, Trees
from workings.table.schema import Kind, Schema

_MOST_LEVELS_NAMED = 12


@dataclass(frozen=True)
class Test:
    """What a value must be to take a branch: in (above, up_to], or one of `levels`.

    Each bound is a threshold, and the decimals needed to print it.
    """

    column: int
    above: tuple[float, int] = (-math.inf, 0)
    up_to: tuple[float, int] = (math.inf, 0)
    levels: frozenset[int] | None = None
    takes_missing: bool = False

    def __and__(self, other: "Test") -> "Test":
        both = None if self.levels is None or other.levels is None else self.levels & other.levels
        bounds = max(self.above, other.above), min(self.up_to, other.up_to)
        return Test(self.column, *bounds, both, self.takes_missing and other.takes_missing)


def threshold_tests(split: Record, missing_branch: int) -> list[Test]:
    column, bound = int(split["column"]), (float(split["value"]), int(split["start"]))
    return [
        Test(column, up_to=bound, takes_missing=missing_branch == 0),
        Test(column, above=bound, takes_missing=missing_branch == 1),
    ]


def level_tests(
    column: int, levels: Array, branches: Array, n_branches: int, missing_branch: int
) -> list[Test]:
    groups: list[list[int]] = [[] for _ in range(n_branches)]
    for level, branch in zip(levels.tolist(), branches.tolist(), strict=True):
        if branch >= 0 and level >= 0:
            groups[branch].append(level)
    return [
        Test(column, levels=frozenset(group), takes_missing=branch == missing_branch)
        for branch, group in enumerate(groups)
    ]


def tests_at(arrays: Trees, node: int) -> list[Test]:
    """The test of each branch of a split."""
    split = arrays.nodes[node]
    # Every split has somewhere to send a gap, which is only worth saying if training had any there.
    missing = split["missing"] if split["saw_missing"] else STOP
    if split["kind"] == THRESHOLD:
        return threshold_tests(split, missing)
    span = slice(split["start"], split["start"] + int(split["value"]))
    if split["kind"] == LEVELS:
        levels, branches = np.arange(int(split["value"])), arrays.routes[span]
    else:
        levels, branches = arrays.listed["level"][span], arrays.listed["branch"][span]
    return level_tests(int(split["column"]), levels, branches, split["count"], missing)


@dataclass(frozen=True)
class SplitWording:
    schema: Schema

    def test(self, test: Test) -> str:
        name, column = self.schema.name(test.column), self.schema[test.column]
        if test.levels == frozenset() or test.above[0] >= test.up_to[0]:
            return f"{name} is missing"
        if test.levels is not None:
            text = self._levels(name, [column.levels[level] for level in sorted(test.levels)])
        elif test.above[0] == -math.inf and test.up_to[0] == math.inf:
            return f"{name} is known"
        elif test.above[0] == -math.inf:
            text = f"{name} ≤ {self._bound(test.column, *test.up_to)}"
        elif test.up_to[0] == math.inf:
            text = f"{name} > {self._bound(test.column, *test.above)}"
        else:
            low, high = (self._bound(test.column, *bound) for bound in (test.above, test.up_to))
            text = f"{low} < {name} ≤ {high}"
        return f"{text} or missing" if test.takes_missing else text

    @staticmethod
    def _levels(name: str, labels: Sequence[str]) -> str:
        if len(labels) == 1:
            return f"{name} = {labels[0]}"
        more = len(labels) - _MOST_LEVELS_NAMED
        shown = [*labels[:_MOST_LEVELS_NAMED], *([f"… {more:,} more"] if more > 0 else [])]
        return f"{name} in {{{', '.join(shown)}}}"

    def _bound(self, position: int, threshold: float, decimals: int) -> str:
        if self.schema[position].kind == Kind.CONTINUOUS and abs(decimals) < 300:
            threshold = round(threshold, decimals)
        return self.schema.describe_value(position, threshold)

    def conditions(self, tests: Sequence[Test]) -> str:
        merged: dict[int, Test] = {}
        for test in tests:
            merged[test.column] = merged.get(test.column, test) & test
        texts = [self.test(test) for test in merged.values()]
        is_compound = len(texts) > 1
        return " and ".join(
            f"({t})" if is_compound and t.endswith(" or missing") else t for t in texts
        )
