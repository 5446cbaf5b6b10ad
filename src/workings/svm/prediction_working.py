"""The working of a prediction: the decision function term by term, the vote and probabilities."""

from typing import Any

import numpy as np

from workings.base.features import MOST_FEATURES_SHOWN, row_steps
from workings.engines.compiling import Array
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, call, chain
from workings.steps.working import Working
from workings.svm import probabilities, wording
from workings.svm.pairs import Poll, class_pairs
from workings.svm.wording import MOST_MACHINES, MOST_TERMS, dot_product, largest, partial_sum, tidy
from workings.table.encoded import Encoded

_MOST_CLASSES, _MOST_PAIRS = 10, 15


def _kernel_expression(model: Any, column: int, row: Array, value: float) -> Expression:
    """K between a support vector and the row. With many features, their sum is one number."""
    name, function = wording.kernel_name(model), model._expansion.space.function
    if name == "precomputed":
        return Number(value)
    vector = wording.dense_vectors(model, np.array([column]))[0]
    is_short = len(row) <= MOST_TERMS
    if name == "rbf":
        squares = [(Number(a) - b) ** 2 for a, b in zip(vector, row[:MOST_TERMS], strict=False)]
        distance = chain("+", squares) if is_short else Number(np.square(vector - row).sum())
        return call("exp", -(Number(function.gamma, 1) * distance))
    dot = dot_product(vector, row)[0] if is_short else Number((vector * row).sum())
    base = Number(function.gamma, 1) * dot + function.coef0
    return base**function.degree if name == "poly" else call("tanh", base)


def _decision_blocks(model: Any, row: Encoded, machine: int, decision: float) -> list[Block]:
    features, intercept = model.design_.matrix(row), tidy(model.intercept_[machine])
    if wording.kernel_name(model) == "linear":
        expression, note = dot_product(model.coef_[machine], features[0], intercept)
        return [Text("f(x) = w·x + b"), Formula("f(x)", expression, tidy(decision), note)]
    rows, columns = model._expansion.members(machine)
    betas = model.dual_coef_[rows, columns]
    values = model._expansion.kernel_values(features)[columns]
    shown = largest(betas * values)
    kernels = [
        Formula(
            f"K(row {model.support_[columns[at]] + 1}, x)",
            _kernel_expression(model, columns[at], features[0], values[at]),
            Number(values[at]),
        )
        for at in shown
    ]
    terms = [Number(betas[at]) * values[at] for at in shown]
    expression, note = partial_sum(terms, betas * values, shown, intercept)
    return [
        Text(f"f(x) = Σ {wording.coefficient(model)}·K(xᵢ, x) + b, over the support vectors xᵢ."),
        *kernels,
        *left_out(len(betas), len(shown), "support vectors, those of the smallest terms"),
        Formula("f(x)", expression, tidy(decision), note),
    ]


def _decisions(model: Any, row: Encoded) -> Array:
    """Of shape (machines, 1)."""
    return model._map_decisions(row, np.transpose).T


def _working(model: Any, row: Encoded, title: str, rules: list[str], steps: list[Step]) -> Working:
    design, name, shown = model.design_, wording.kernel_name(model), None
    if row.is_sparse:
        shown = largest(design.matrix(row)[0], MOST_FEATURES_SHOWN)
    features = [] if name == "precomputed" else row_steps(design, row, shown)
    return Working(title, wording.conventions(model) + rules, features + steps)


def _vote_step(model: Any, decisions: Array, pairs: list[int], classes: Array) -> Step:
    rows: list[list[Cell]] = []
    for pair in pairs[:_MOST_PAIRS]:
        (first, second), decision = wording.sides(model, pair), decisions[pair, 0]
        rows.append(
            [f"{first} against {second}", tidy(decision), first if decision >= 0 else second]
        )
    blocks: list[Block] = [Table(["pair", "f(x)", "vote"], rows)] * bool(rows)
    blocks += left_out(len(decisions), len(rows), "pairs")
    blocks.append(
        Text(
            "A class's lead is the sum of its f(x), each signed in its favour. "
            "Its score is its votes + lead/(3·(|lead| + 1))."
        )
    )
    poll = Poll.of(decisions, len(model.classes_))
    for at in classes:
        lead = tidy(poll.total_leads[at, 0])
        score = Number(poll.votes[at, 0]) + lead / (Number(3) * (Number(abs(lead.value)) + 1))
        blocks.append(Formula(f"score({model.classes_[at]})", score, Number(poll.scores[at, 0])))
    return Step("The vote", blocks + left_out(len(model.classes_), len(classes), "classes"))


def _probability_step(model: Any, decisions: Array, winner: int, classes: Array) -> Step:
    n_classes, slopes, names = len(model.classes_), model._slopes, model.classes_
    strength = probabilities.strengths(decisions, slopes, n_classes)[:, 0]
    odds = np.exp(probabilities.log_odds(decisions, slopes))[:, 0]
    text = "A machine's odds are exp(A·f(x)). A class's strength is 1/(1 + the odds against it)."
    blocks: list[Block] = [Text(text)]
    for at in classes:
        against = [
            (pair, -1 if at == both[0] else 1)
            for pair, both in enumerate(class_pairs(n_classes))
            if at in both
        ]
        values = np.array([odds[pair] ** sign for pair, sign in against])
        shown = largest(values)
        terms = [
            call("exp", Number(slopes[pair]) * (sign * decisions[pair, 0]))
            for pair, sign in map(against.__getitem__, shown)
        ]
        total, note = partial_sum(terms, values, shown)
        expression = Number(1) / (Number(1) + total)
        blocks.append(Formula(f"strength({names[at]})", expression, Number(strength[at], 1), note))
    strongest = int(strength.argmax())
    if strength[strongest] > strength[winner]:
        blocks.append(Text(f"{names[strongest]} lost the vote to {names[winner]}, so they swap."))
        strength[[winner, strongest]] = strength[[strongest, winner]]
    shares = model._probabilities(decisions)[0]
    for at in classes:
        share = Number(strength[at], 1) / Number(strength.sum(), 1)
        blocks.append(Formula(f"P({names[at]})", share, Number(shares[at], 1)))
    return Step("Probabilities", blocks + left_out(n_classes, len(classes), "classes"))


def of_classifier(model: Any, row: Encoded) -> Working:
    decisions, n_classes = _decisions(model, row), len(model.classes_)
    winner, pairs = int(model._winners(decisions)[0]), class_pairs(n_classes)
    winners_first = sorted(range(len(pairs)), key=lambda pair: winner not in pairs[pair])
    steps = [
        Step(
            "{} (y = +1) against {} (y = −1)".format(*wording.sides(model, pair)),
            _decision_blocks(model, row, pair, decisions[pair, 0]),
        )
        for pair in sorted(winners_first[:MOST_MACHINES])
    ]
    classes = largest(Poll.of(decisions, n_classes).votes[:, 0], _MOST_CLASSES)
    rule = "The sign of f(x) gives the class. At exactly 0 it is the first, in sorted order."
    reason = f"f(x) is {'above' if winner else 'not above'} 0"
    if n_classes != 2:
        steps.append(_vote_step(model, decisions, sorted(winners_first[:_MOST_PAIRS]), classes))
        tie = "the highest score" if model.break_ties else "the first class"
        rule = f"Each pair of classes votes by the sign of its f(x). A tied vote goes to {tie}."
        reason = "No class has more votes"
    if len(model._slopes):
        steps.append(_probability_step(model, decisions, winner, classes))
    verdict = Text(f"{reason}, so {model.target_name_} = {model.classes_[winner]}")
    title = f"SVC: predicting {model.target_name_} for one row"
    return _working(model, row, title, [rule], [*steps, Step("Prediction", [verdict])])


def of_regressor(model: Any, row: Encoded) -> Working:
    step = Step("Prediction", _decision_blocks(model, row, 0, _decisions(model, row)[0, 0]))
    return _working(model, row, f"SVR: predicting {model.target_name_} for one row", [], [step])


def of_one_class(model: Any, row: Encoded) -> Working:
    decision = _decisions(model, row)[0, 0]
    verdict = (
        "below 0, so the row is an outlier" if decision < 0 else "not below 0, so the row is usual"
    )
    steps = [
        Step("The decision function", _decision_blocks(model, row, 0, decision)),
        Step("Prediction", [Text(f"f(x) is {verdict}: {'−1' if decision < 0 else '1'}")]),
    ]
    return _working(model, row, "One-class SVM: judging one row", [], steps)
