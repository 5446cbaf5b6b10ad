"""Trees in words: tests, leaves, whole trees and if-then rules, in the user's own names."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from workings.engines.compiling import Array, Record
from workings.engines.trees.nodes import LEVELS, STOP, THRESHOLD, Trees
from workings.steps.blocks import printable
from workings.steps.expressions import write_count
from workings.table.schema import Kind, Schema
from workings.trees.structure import Tree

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
class Wording:
    schema: Schema
    target: str
    classes: Array | None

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

    def path(self, tree: Tree, node: int) -> list[Test]:
        """The tests on the way to a node."""
        nodes = tree.path_to(node)
        first_children = tree.arrays.nodes["child"]
        steps = pairwise(nodes)
        return [
            tests_at(tree.arrays, split)[child - first_children[split]] for split, child in steps
        ]

    def conditions(self, tests: Sequence[Test]) -> str:
        merged: dict[int, Test] = {}
        for test in tests:
            merged[test.column] = merged.get(test.column, test) & test
        texts = [self.test(test) for test in merged.values()]
        is_compound = len(texts) > 1
        return " and ".join(
            f"({t})" if is_compound and t.endswith(" or missing") else t for t in texts
        )

    def place(self, tree: Tree, node: int) -> str:
        return self.conditions(self.path(tree, node)) or "all rows"

    def label(self, position: int) -> str:
        assert self.classes is not None
        return str(self.classes[position])

    def prediction(self, outputs: Array) -> str:
        return f"{outputs[0]:.6g}" if self.classes is None else self.label(int(outputs.argmax()))

    def leaf(self, tree: Tree, node: int) -> str:
        weight = tree.statistics.weights[node]
        wrong = 0 if self.classes is None else weight - tree.statistics.values[node].max()
        rows = write_count(weight) + (f"/{write_count(wrong)}" if wrong > weight * 1e-9 else "")
        return f"{self.prediction(tree.outputs[node])} ({rows})"

    def _branches(self, tree: Tree, max_depth: int | None) -> Iterator[tuple[list[Test], int]]:
        """Every node but the root, depth first, with the tests on the way to it."""
        stack: list[tuple[list[Test], int]] = [([], 0)]
        while stack:
            tests, node = stack.pop()
            if node:
                yield tests, node
            if not tree.is_leaf[node] and len(tests) != max_depth:
                first = int(tree.arrays.nodes["child"][node])
                branches = enumerate(tests_at(tree.arrays, node), first)
                stack += reversed([([*tests, test], child) for child, test in branches])

    def tree_lines(self, tree: Tree, max_depth: int | None = None) -> Iterator[str]:
        if tree.is_leaf[0]:
            yield printable(f"{self.target} = {self.leaf(tree, 0)}")
        for tests, node in self._branches(tree, max_depth):
            line = "|   " * (len(tests) - 1) + self.test(tests[-1])
            if tree.is_leaf[node]:
                line += f": {self.leaf(tree, node)}"
            elif len(tests) == max_depth:
                line += f": {self.leaf(tree, node)} …"
            yield printable(line)

    def rules(self, tree: Tree) -> list[str]:
        if tree.is_leaf[0]:
            return [printable(f"always {self.target} = {self.leaf(tree, 0)}")]
        return [
            printable(f"if {self.conditions(tests)} then {self.target} = {self.leaf(tree, node)}")
            for tests, node in self._branches(tree, None)
            if tree.is_leaf[node]
        ]
