"""Trees in words: leaves, whole trees and if-then rules, in the user's own names."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from workings.base.split_words import SplitWording, Test, tests_at
from workings.engines.compiling import Array
from workings.steps.blocks import printable
from workings.steps.expressions import write_count
from workings.trees.structure import Tree


@dataclass(frozen=True)
class Wording(SplitWording):
    target: str
    classes: Array | None

    def path(self, tree: Tree, node: int) -> list[Test]:
        """The tests on the way to a node."""
        nodes = tree.path_to(node)
        first_children = tree.arrays.nodes["child"]
        steps = pairwise(nodes)
        return [
            tests_at(tree.arrays, split)[child - first_children[split]] for split, child in steps
        ]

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
