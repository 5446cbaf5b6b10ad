"""The working of a prediction: the starting score, plus a leaf of each tree."""

import numpy as np

from workings.boosting.ensemble import Ensemble
from workings.boosting.losses import outputs_of
from workings.boosting.words import Words
from workings.engines import losses
from workings.engines.compiling import Array
from workings.engines.trees.nodes import LEAF, Trees
from workings.engines.trees.traversal import branches_taken
from workings.notices import counted
from workings.steps.blocks import (
    Block,
    Cell,
    Formula,
    Listing,
    Step,
    Table,
    Text,
    largest,
    left_out,
)
from workings.steps.expressions import Expression, Number, call, chain
from workings.steps.working import Working
from workings.table.encoded import Encoded

_MOST_ROUNDS, _MOST_SCORES, _MOST_LINES = 10, 5, 40


def _path(words: Words, trees: Trees, node: int, row: Encoded) -> list[Block]:
    lines = []
    while (split := trees.nodes[node])["kind"] != LEAF:
        column = int(split["column"])
        value = row.block()[:, column]
        branch = int(branches_taken(trees, np.array([node]), value)[0])
        fact = f"{words.schema.name(column)} is {words.schema.describe_value(column, value[0])}"
        lines.append(f"{fact} → {words.branch(trees, node, branch)}")
        node = int(split["child"]) + branch
    lines.append(f"leaf: {words.leaf(trees, node)}")
    return [Listing(lines[:_MOST_LINES]), *left_out(len(lines), _MOST_LINES, "lines")]


def _sum_blocks(
    words: Words, ensemble: Ensemble, row: Encoded, scores: Array, shown: list[int]
) -> list[Block]:
    n_rounds = ensemble.n_rounds
    spans = {f"round {i + 1}": slice(i, i + 1) for i in range(min(n_rounds, _MOST_ROUNDS))}
    if n_rounds > _MOST_ROUNDS:
        spans[f"the other {counted(n_rounds - _MOST_ROUNDS, 'round')}"] = slice(_MOST_ROUNDS, None)
    added = {name: ensemble.sums(row, span, np.asarray, 1)[0] for name, span in spans.items()}
    rows: list[list[Cell]] = [
        [name, *(Number(values[output], 1) for output in shown)]
        for name, values in ({"start": ensemble.start} | added).items()
    ]
    totals = np.sum(list(added.values()), axis=0)
    sums = [
        Formula(words.score(k), Number(ensemble.start[k], 1) + Number(totals[k], 1), Number(z, 1))
        for k, z in zip(shown, scores[shown], strict=True)
    ]
    return [
        Table(["from", *map(words.score, shown)], rows),
        *left_out(len(scores), len(shown), "classes, the least likely"),
        Text("The start, plus the sum of the leaves:"),
        *sums,
    ]


def _result_blocks(words: Words, scores: Array, shown: list[int]) -> list[Block]:
    outputs, score = outputs_of(words.loss, scores[None])[0], Number(scores[0], 1)
    if words.classes is None:
        amount = call("exp", score) if words.loss.is_logarithmic else score
        conclusion = Text(f"Prediction: {words.target} = {outputs:.6g}.")
        return [Formula(words.target, amount, Number(outputs, 1)), conclusion]
    blocks: list[Block] = []
    shares: dict[int, Expression]
    if words.loss.code == losses.LOGISTIC:
        odds_against = (call("exp", Number(sign * scores[0], 1)) for sign in (1, -1))
        shares = dict(enumerate(Number(1) / (Number(1) + odds) for odds in odds_against))
    else:
        terms = [call("exp", Number(z, 1)) for z in scores]
        total = Number(np.exp(scores).sum(), 1)
        blocks += [
            Formula("Σ exp(z)", chain("+", terms) if len(terms) == len(shown) else total, total)
        ]
        shares = {output: terms[output] / total for output in shown}
    blocks += [Formula(f"P({words.label(k)})", p, Number(outputs[k], 1)) for k, p in shares.items()]
    tie = ", the first of the tied classes" * int((outputs == outputs.max()).sum() > 1)
    return [*blocks, Text(f"Prediction: {words.target} = {words.label(outputs.argmax())}{tie}.")]


def prediction_working(words: Words, ensemble: Ensemble, row: Encoded) -> Working:
    scores = ensemble.predict(row, np.asarray, 1)[0]
    shown, best = largest(scores, _MOST_SCORES), int(scores.argmax())
    path = _path(words, ensemble.trees, int(ensemble.trees.roots[best]), row)
    return Working(
        f"Gradient boosting: predicting {words.target} for one row",
        [
            words.meaning,
            "Each tree adds the value of the row's leaf. In brackets: the leaf's training rows.",
        ],
        [
            Step(f"The path in the first tree for {words.score(best)}", path),
            Step("What each tree adds", _sum_blocks(words, ensemble, row, scores, shown)),
            Step("The prediction", _result_blocks(words, scores, shown)),
        ],
    )
