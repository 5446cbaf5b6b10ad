"""The working of pruning: for each split, the price of keeping it and of making it a leaf."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.engines.trees import pruning
from workings.engines.trees.nodes import children_of
from workings.engines.trees.raising import KEPT, PRUNED, RAISED, Hearing
from workings.notices import counted
from workings.steps.blocks import Block, Formula, Step, Text, left_out
from workings.steps.expressions import Expression, Number, call, chain, write_count
from workings.trees.fitting import Stage, TreeFit
from workings.trees.printing import Wording

_MOST_DECISIONS, _MOST_CELLS = 12, 12
_OUTCOMES = {KEPT: "keep the split", PRUNED: "make it a leaf", RAISED: "raise its largest branch"}


def pruning_steps(model: Any, wording: Wording, fit: TreeFit) -> Iterator[Step]:
    for stage in fit.stages:
        title, explanation = _introduction(model, fit, stage)
        if isinstance(stage.decisions, list):
            decisions: list[Any] = list(_hearings(stage.decisions))
            work: Callable[[Any], list[Block]] = _Raising(model, wording, stage)
        else:
            splits = ~stage.tree.is_leaf
            if stage.method == "collapse":
                splits = splits & ~stage.decisions.is_split
            decisions = np.flatnonzero(splits)[::-1].tolist()
            work = _Pricing(model, wording, fit, stage)
        if decisions:
            # The last decisions are those nearest the root.
            blocks = [
                Text(explanation),
                *left_out(len(decisions), _MOST_DECISIONS, "decisions, the deepest"),
            ]
            yield Step(title, blocks + [b for d in decisions[-_MOST_DECISIONS:] for b in work(d)])


def _hearings(hearings: list[Hearing]) -> Iterator[Hearing]:
    for hearing in hearings:
        yield from (Hearing(*one) for one in zip(*hearing, strict=True))


def _introduction(model: Any, fit: TreeFit, stage: Stage) -> tuple[str, str]:
    match stage.method:
        case "collapse":
            return "Collapse", "Splits that do not lower the training error are removed."
        case "chi2":
            return "Pruning by χ² test", (
                f"From the bottom up, a split is removed if p > {model.significance:g} and no "
                "split below it was kept. χ² = Σ (observed − expected)²/expected."
            )
        case "reduced_error":
            count = np.count_nonzero(np.asarray(fit.held_out))
            return "Reduced-error pruning", (
                "From the bottom up, a split is removed unless it does better than a leaf on the "
                f"{count:,} rows that were held out at random."
            )
        case "cost":
            return "Cost-complexity pruning", (
                f"A leaf costs α = {model.ccp_alpha:g}, plus its impurity times its share of the "
                "rows. From the bottom up, a split is removed unless its leaves cost less."
            )
    return "Pessimistic pruning", (
        "A leaf with N rows, E of them wrong, is expected to make N·U(E, N) errors. U is the "
        f"upper limit of the error rate at confidence {model.confidence:g}, for which "
        f"z = {pruning.normal_deviate(model.confidence):.4f}. For E between 0 and 1, the estimate "
        "lies between those for 0 and 1. From the bottom up, the smaller tree wins unless the "
        f"larger saves more than {pruning.PESSIMISTIC_SLACK} errors."
    )


def _pessimistic_formulas(counts: Array, confidence: float, result: float) -> list[Block]:
    rows, errors = counts.sum(), float(pruning.training_errors(counts))
    n, z = Number(rows, symbol=write_count(rows)), Number(pruning.normal_deviate(confidence), 1)
    e, one = Number(errors, symbol=write_count(errors)), Number(1)
    blocks: list[Block] = []
    expression: Expression = Number(result)
    if errors == 0 and rows:
        expression = n * (one - Number(confidence, symbol=f"{confidence:g}") ** (one / n))
    elif errors < 1 < rows - 1:
        ends = pruning.pessimistic_errors(np.array([[rows, 0], [rows - 1, 1]]), confidence)
        expression = Number(ends[0]) + e * (Number(ends[1]) - ends[0])
    elif errors >= 1 and errors + 0.5 < rows:
        f = Number((errors + 0.5) / rows, 1)
        blocks.append(Formula("f", (e + Number(0.5, symbol="0.5")) / n, f, indent=1))
        root = call("sqrt", f * (one - f) / n + z**2 / (Number(4) * n**2))
        expression = n * (chain("+", [f, z**2 / (Number(2) * n), z * root]) / (one + z**2 / n))
    label = f"as a leaf: {n.symbol}·U({e.symbol}, {n.symbol})"
    return [*blocks, Formula(label, expression, Number(result), indent=1)]


def _plain(label: str, value: float, note: str = "") -> Formula:
    return Formula(label, Number(value), Number(value), note, indent=1)


class _Raising:
    def __init__(self, model: Any, wording: Wording, stage: Stage) -> None:
        self.confidence, self.wording, self.tree = model.confidence, wording, stage.tree
        self.heard: set[int] = set()

    def __call__(self, one: Any) -> list[Block]:
        name = self.wording.schema.name(one.columns)
        again = ", again, now that raising has brought it more rows" * (one.nodes in self.heard)
        self.heard.add(one.nodes)
        return [
            Text(f"The split on {name}, for {self.wording.place(self.tree, one.nodes)}{again}:"),
            *_pessimistic_formulas(one.counts, self.confidence, one.as_leaf),
            _plain("the sum over its largest branch's leaves, if raised", one.as_largest_branch),
            _plain("the sum over its leaves", one.as_subtree, _OUTCOMES[one.outcomes]),
        ]


class _Pricing:
    def __init__(self, model: Any, wording: Wording, fit: TreeFit, stage: Stage) -> None:
        assert isinstance(stage.decisions, pruning.Verdicts)
        self.model, self.wording, self.method = model, wording, stage.method
        self.tree, self.verdicts, self.counts = stage.tree, stage.decisions, fit.counts(stage.tree)

    def __call__(self, node: int) -> list[Block]:
        leaf_costs, subtree_costs, is_split = self.verdicts
        name = self.wording.schema.name(self.tree.arrays.nodes["column"][node])
        heading = Text(f"The split on {name}, for {self.wording.place(self.tree, node)}:")
        outcome = _OUTCOMES[KEPT if is_split[node] else PRUNED]
        children = children_of(self.tree.arrays.nodes, np.array([node]))
        if self.method == "chi2":
            return [heading, *self._chi_squared(children, outcome)]
        costs = np.where(is_split[children], subtree_costs[children], leaf_costs[children]).tolist()
        stopped_here = subtree_costs[node] - sum(costs)  # Held-out rows with no branch.
        costs += [stopped_here] if stopped_here > 1e-9 * subtree_costs[node] else []
        total = chain("+", costs) if len(costs) <= _MOST_CELLS else Number(sum(costs))
        as_split = Formula("as it is", total, Number(subtree_costs[node]), outcome, indent=1)
        return [heading, *self._as_leaf(node, leaf_costs[node]), as_split]

    def _as_leaf(self, node: int, cost: float) -> list[Block]:
        if self.method == "pessimistic":
            return _pessimistic_formulas(self.counts[node], self.model.confidence, cost)
        if self.method == "cost":
            alpha = Number(self.model.ccp_alpha, symbol=f"{self.model.ccp_alpha:g}")
            return [
                Formula("as a leaf", Number(self.tree.risks[node]) + alpha, Number(cost), indent=1)
            ]
        what = "squared error" if self.wording.classes is None else "errors"
        return [_plain(f"{what} as a leaf", cost)]

    def _chi_squared(self, children: Array, outcome: str) -> list[Block]:
        counts = self.counts[children]
        statistic, freedom, chance = (a[0] for a in pruning.chi_squared(counts, 0 * children, 1))
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        cells = [(o, e) for o, e in zip(counts.flat, expected.flat, strict=True) if e > 0]
        terms = [(Number(observed) - e) ** 2 / e for observed, e in cells]
        total = chain("+", terms) if len(terms) <= _MOST_CELLS else Number(statistic)
        label = f"p, with {counted(freedom, 'degree')} of freedom"
        if chance > self.model.significance and outcome == _OUTCOMES[KEPT]:
            outcome += ", for the sake of one below it"
        chance = Number(chance, 1)
        return [
            Formula("χ²", total, Number(statistic, 1), indent=1),
            Formula(label, chance, chance, outcome, 1),
        ]
