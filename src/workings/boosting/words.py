"""Scores, losses and boosted trees in the user's own names."""

from collections.abc import Iterator
from dataclasses import dataclass

from workings.base.split_words import SplitWording, tests_at
from workings.boosting.losses import Loss
from workings.engines import losses
from workings.engines.compiling import Array
from workings.engines.trees.nodes import LEAF, LISTED, Trees
from workings.steps.expressions import write_number

# What a score means, and the loss with its slope g and curvature h.
_MEANINGS = {
    losses.SQUARED: "A row's score z is its prediction.",
    losses.PINBALL: "A row's score z is its prediction.",
    losses.POISSON: "A row's prediction is exp(z), where z is its score.",
    losses.GAMMA: "A row's prediction is exp(z), where z is its score.",
    losses.LOGISTIC: "A row's score z gives p = P({last}) = 1/(1 + exp(−z)). "
    "y is 1 for {last}, and otherwise 0.",
    losses.SOFTMAX: "A row has a score z for each class, whose probability is "
    "p = exp(z)/Σ exp(z). y is 1 for the row's own class, and otherwise 0.",
}
_LOSSES = {
    losses.SQUARED: "½(z − y)². Its slope is g = z − y, which is minus the residual, and its "
    "curvature is h = 1.",
    losses.PINBALL: "{below:g}·(y − z) if z is too low, and {above:g}·(z − y) if too high. Trees "
    "follow g = −{quantile:g} or {rest:g} to match, with h = 1.",
    losses.POISSON: "exp(z) − y·z. Its slope is g = exp(z) − y, and its curvature h = exp(z).",
    losses.GAMMA: "z + y·exp(−z). Its curvature is h = y·exp(−z), and its slope g = 1 − h.",
    **dict.fromkeys(
        (losses.LOGISTIC, losses.SOFTMAX),
        "−ln P(the row's class). Its slope is g = p − y, and its curvature h = p·(1 − p).",
    ),
}


@dataclass(frozen=True)
class Words(SplitWording):
    target: str
    classes: Array | None
    loss: Loss

    def label(self, position: int) -> str:
        assert self.classes is not None
        return str(self.classes[position])

    def score(self, output: int) -> str:
        return f"z({self.label(output)})" if self.loss.code == losses.SOFTMAX else "z"

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.loss.code].format(last="" if self.classes is None else self.label(-1))

    @property
    def loss_rule(self) -> str:
        quantile, rest, factor = self.loss.quantile, 1 - self.loss.quantile, self.loss.factor
        numbers = {"below": factor * quantile, "above": factor * rest}
        return "Its loss is " + _LOSSES[self.loss.code].format(
            quantile=quantile, rest=rest, **numbers
        )

    def branch(self, trees: Trees, node: int, branch: int) -> str:
        """A long list names only the levels that go left."""
        tests = tests_at(trees, node)
        if branch and trees.nodes[node]["kind"] == LISTED:
            return f"not ({self.test(tests[0])})"
        return self.test(tests[branch])

    def leaf(self, trees: Trees, node: int) -> str:
        leaf = trees.nodes[node]
        value = float(trees.tallies[leaf["start"]]["amount"])
        return f"{'+' * (value >= 0)}{write_number(value, 4)} ({leaf['rows']:,})"

    def tree_lines(self, trees: Trees, root: int) -> Iterator[tuple[str, int]]:
        """Each line, depth first, with its node."""
        stack = [(root, -1, "every row")]
        while stack:
            node, depth, test = stack.pop()
            line = "|   " * depth + test
            if trees.nodes[node]["kind"] == LEAF:
                yield f"{line}: {self.leaf(trees, node)}", node
                continue
            if node != root:
                yield line, node
            first = int(trees.nodes[node]["child"])
            stack += [(first + side, depth + 1, self.branch(trees, node, side)) for side in (1, 0)]
