"""The working of AdaBoost: each round's error, say and weights, and then the vote."""

import math
from typing import Any

import numpy as np

from workings.base.split_words import tests_at
from workings.engines.compiling import Array
from workings.ensembles import samme
from workings.ensembles.members import name_of
from workings.ensembles.rounds import Ending, Reweighting, Rounds
from workings.ensembles.working import (
    MOST_MEMBERS,
    column_list,
    fit_title,
    prediction_title,
    scored_rows,
    wording_of,
)
from workings.steps.blocks import Block, Cell, Formula, Listing, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, call, chain
from workings.steps.figures import Axis, Figure, Line
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData
from workings.trees.decision_tree import BaseTree
from workings.trees.path_working import conclusion, likeliest_classes

_MOST_ROUNDS, _MOST_TREE_LINES, _LONGEST_TEST = 50, 8, 36
_LARGEST_POWER = 600


def _conventions(model: Any) -> list[str]:
    n_classes, rate = model.n_classes_, model.fitted_params_["learning_rate"]
    rule = (
        f"The rule is SAMME, with K = {n_classes} classes and the learning rate η = {rate:g}. "
        "A member with the weighted error ε has the say α = η·(ln((1 − ε)/ε) + ln(K − 1))."
    )
    halved = (
        "For two classes, textbooks use half of that α, and multiply the weights of wrong rows by "
        "exp(α/2) and of right rows by exp(−α/2). The weights and predictions are the same."
    )
    return [
        rule,
        *[halved] * (n_classes == 2),
        "The class with most say wins. On a tie, the first.",
    ]


def _first_test(member: Any) -> str:
    if not isinstance(member, BaseTree):
        return name_of(member)
    if member.tree_.is_leaf[0]:
        return "none"
    text = member.wording.test(tests_at(member.tree_.arrays, 0)[0])
    return text if len(text) <= _LONGEST_TEST else text[: _LONGEST_TEST - 1] + "…"


def _member_blocks(member: Any) -> list[Block]:
    if not isinstance(member, BaseTree):
        return [Text(f"A new {name_of(member)} is fitted to the weighted rows.")]
    lines = member.to_text().splitlines()
    return [Listing(lines[:_MOST_TREE_LINES]), *left_out(len(lines), _MOST_TREE_LINES, "lines")]


def _say_formulas(error: float, say: float, n_classes: int, rate: float) -> list[Block]:
    odds = call("ln", (Number(1) - Number(error, 1)) / Number(error, 1))
    odds = odds + call("ln", n_classes - 1) if n_classes > 2 else odds
    formulas: list[Block] = [Formula("α", odds if rate == 1 else Number(rate) * odds, Number(say))]
    if n_classes == 2:
        formulas.append(Formula("α/2", Number(say) / 2, Number(say / 2), "the textbooks' α"))
    return formulas


def _factor_formulas(error: float, say: float, n_classes: int, step: Reweighting) -> list[Block]:
    """Z is what the weights add up to before they are scaled back to 1."""
    labels = "factor(wrong rows)", "factor(right rows)"
    results = Number(step.if_wrong, 1), Number(step.if_right, 1)
    if say > _LARGEST_POWER:
        return [Formula(label, own, own) for label, own in zip(labels, results, strict=True)]
    wrong, right = Number(error, 1), Number(1 - error, 1)
    up: Expression = call("exp", say / 2 if n_classes == 2 else say)
    down = call("exp", -say / 2) if n_classes == 2 else Number(1)
    sum_of_both = wrong * up + (right * down if n_classes == 2 else right)
    total = Number(results[0].value ** -1 * math.exp(say / 2 if n_classes == 2 else say), 1)
    return [
        Formula("Z", sum_of_both, total, "the new total"),
        Formula(labels[0], up / total, results[0]),
        Formula(labels[1], down / total, results[1]),
    ]


def _round_step(model: Any, data: TrainingData, rounds: Rounds, number: int) -> Step:
    step, error, say = rounds.shown[number], rounds.errors[number], rounds.says[number]
    count, wording = len(step.weights), wording_of(model)
    terms = [Number(weight, 1) for weight in step.weights[step.is_wrong]]
    rows: list[list[Cell]] = [
        [
            str(data.row_numbers[row]),
            wording.label(data.target.values[row]),
            Number(step.weights[row], 1),
            "wrong" if step.is_wrong[row] else "right",
            Number(step.new_weights[row], 1),
        ]
        for row in range(count)
    ]
    added = chain("+", terms) if count == data.n_rows else Number(error, 1)
    return Step(
        f"Round {number + 1}",
        [
            *_member_blocks(model.estimators_[number]),
            Formula("ε", added, Number(error, 1), "the weight of the wrong rows"),
            *_say_formulas(error, say, data.n_classes, model.learning_rate),
            *_factor_formulas(error, say, data.n_classes, step),
            Table(["row", wording.target, "weight", "member is", "new weight"], rows),
            *left_out(data.n_rows, count, "rows"),
        ],
    )


def _summary_step(model: Any, data: TrainingData, rounds: Rounds) -> Step:
    rows, note = scored_rows(data)
    weights, truth = None if data.weights is None else data.weights[rows], data.target.values[rows]
    stages = model.staged_shares(data.table.take(rows))
    together = [np.average(own.argmax(axis=1) != truth, weights=weights) for own in stages]
    numbers = range(1, len(together) + 1)
    shown = zip(numbers, model.estimators_, rounds.errors, rounds.says, together, strict=True)
    cells: list[list[Cell]] = [
        [Number(number), _first_test(member), Number(error, 1), Number(say), Number(so_far)]
        for number, member, error, say, so_far in list(shown)[:_MOST_ROUNDS]
    ]
    lines = [Line("each member's ε", numbers, rounds.errors), Line("the vote", numbers, together)]
    perfect = " Its α would be infinite, and is taken as 1." * (rounds.ending is Ending.PERFECT)
    return Step(
        "All the rounds",
        [
            *left_out(len(together), len(rounds.shown), "rounds' new weights"),
            Text(
                f"The vote's error is that of all the members so far, on the training rows{note}."
            ),
            Table(["round", "member", "ε", "α", "vote's error"], cells),
            *left_out(len(together), len(cells), "rounds"),
            Figure("Training error", lines, Axis("round"), Axis("error", is_share=True)),
            Text(rounds.ending.value + perfect),
        ],
    )


def of_fit(model: Any, data: TrainingData, rounds: Rounds) -> Working:
    start = f"1/{data.n_rows}" if data.weights is None else "its share of the given weights"
    setting = f"Each row starts with the weight {start}. The columns are {column_list(model)}."
    if isinstance(model.estimators_[0], BaseTree):
        setting += " In brackets: a leaf's rows/rows of other classes, as weighted in that round."
    steps = [_round_step(model, data, rounds, number) for number in range(len(rounds.shown))]
    steps.append(_summary_step(model, data, rounds))
    return Working(fit_title("AdaBoost", data), [*_conventions(model), setting], steps)


def _added(values: Array) -> Expression:
    return chain("+", values) if len(values) <= MOST_MEMBERS else Number(values.sum())


def of_prediction(model: Any, row: Encoded, chosen: Array) -> Working:
    """`chosen` is each member's class."""
    wording, says, votes = wording_of(model), model.says, model.votes(row)[0]
    outputs, total = model.probabilities_encoded(row)[0], says.sum()
    slots, scale = likeliest_classes(outputs), samme.score_per_share(len(outputs))
    cells: list[list[Cell]] = [
        [Number(at + 1), _first_test(member), wording.label(chosen[at]), Number(says[at])]
        for at, member in enumerate(model.estimators_[:_MOST_ROUNDS])
    ]
    sums: list[Block] = [
        Formula(f"say({wording.label(slot)})", _added(says[chosen == slot]), Number(votes[slot]))
        for slot in slots
    ]
    sums += left_out(len(outputs), len(slots), "classes, the least likely")
    if len(outputs) == 2:
        note = f"textbooks' Σ ±α, positive for {wording.label(1)}"
        lead = (Number(votes[1]) - votes[0]) / 2
        sums.append(Formula("F", lead, Number((votes[1] - votes[0]) / 2), note))
    powers = [call("exp", Number(scale) * vote / (total or 1)) for vote in votes]
    every = Number(np.exp(scale * votes / (total or 1)).sum(), 1)
    meaning = Text(
        "With c = K/(K − 1)², a class's probability is in proportion to exp(c·say/total say). "
        "This ranks the classes as the vote does, but is never near 0 or 1."
    )
    shares: list[Block] = [
        Formula("Z", chain("+", powers) if len(powers) == len(slots) else every, every),
        *(
            Formula(f"P({wording.label(slot)})", powers[slot] / every, Number(outputs[slot], 1))
            for slot in slots
        ),
    ]
    table = Table(["round", "member", "vote", "α"], cells)
    return Working(
        prediction_title("AdaBoost", model),
        _conventions(model),
        [
            Step("What each member says", [table, *left_out(len(says), len(cells), "members")]),
            Step("The votes", sums),
            Step("The prediction", [meaning, *shares, conclusion(wording, outputs)]),
        ],
    )
