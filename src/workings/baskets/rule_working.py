"""The arithmetic of rules, and the workings that are made of it."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from workings.baskets.contents import Baskets
from workings.baskets.level_working import Levels, baskets_step, written
from workings.baskets.results import Frequent, measures
from workings.baskets.suggestions import Suggestions
from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Number, Ratio
from workings.steps.working import Working

_MOST_RULES, _MOST_SPLITS, _MOST_APPLYING = 20, 40, 20
_MEASURES = (
    "For a rule A → C: support is the share of baskets with both, confidence = count(A and C) / "
    "count(A), lift = confidence / support(C), and conviction = "
    "(1 − support(C)) / (1 − confidence)."
)
_ORDER = "Rules are ranked by confidence, then by lift, then by count, and then the shorter first."


def rule_text(frequent: Frequent, rule: Array) -> str:
    return f"{written(frequent.names(rule[0]))} → {written(frequent.names(rule[1]))}"


def arithmetic(frequent: Frequent, rule: Array) -> list[Block]:
    antecedent, consequent, both = frequent.sets.counts[rule].tolist()
    found, n = measures(frequent, rule), frequent.n_baskets
    confidence, usual = Ratio(both, antecedent), Ratio(consequent, n)
    blocks: list[Block] = [
        Formula("support", Ratio(both, n), Number(float(found.support))),
        Formula("confidence", confidence, Number(float(found.confidence))),
        Formula("lift", Number(confidence.evaluate()) / usual, Number(float(found.lift))),
    ]
    if both < antecedent:
        conviction = (Number(1) - usual) / (Number(1) - confidence)
        return [*blocks, Formula("conviction", conviction, Number(float(found.conviction)))]
    if consequent == n:
        return [*blocks, Text("Conviction is undefined, since every basket has the consequent.")]
    return [*blocks, Text("Conviction is infinite, since the rule is never wrong.")]


def rule_working(frequent: Frequent, rule: Array) -> Working:
    rows: list[list[Cell]] = [
        [written(frequent.names(at)), Number(int(frequent.sets.counts[at]))] for at in rule
    ]
    counts = Table(["items", "baskets"], [*rows, ["any", Number(frequent.n_baskets)]])
    steps = [Step("Counts", [counts]), Step("Measures", arithmetic(frequent, rule))]
    return Working(f"The rule {rule_text(frequent, rule)}", [_MEASURES], steps)


def _splits(frequent: Frequent, max_consequent: int | None) -> Iterator[Array]:
    """Every rule that a frequent set could give, the smallest sets first."""
    for whole in range(len(frequent.labels), len(frequent.sets.counts)):
        members = frequent.members(whole)
        for size in range(1, min(len(members) - 1, max_consequent or len(members)) + 1):
            for consequent in combinations(members, size):
                antecedent = [code for code in members if code not in consequent]
                yield np.array([frequent.find(antecedent), frequent.find(consequent), whole])


def _splitting_step(frequent: Frequent, rules: Array, parameters: Mapping[str, Any]) -> Step:
    rows: list[list[Cell]] = []
    blocks: list[Block] = []
    for rule in _splits(frequent, parameters["max_consequent"]):
        if len(rows) == _MOST_SPLITS:
            blocks.append(Text(f"Not shown: the splits after the first {_MOST_SPLITS}."))
            break
        antecedent, _, both = frequent.sets.counts[rule].tolist()
        is_kept = (rules[rules[:, 2] == rule[2], 0] == rule[0]).any()
        is_unsure = both / antecedent < parameters["min_confidence"]
        verdict = "kept" if is_kept else "too unsure" if is_unsure else "too little lift"
        rows.append([rule_text(frequent, rule), Ratio(both, antecedent), verdict])
    if not rows:
        return Step("Splitting sets into rules", [Text("No frequent set has two items to split.")])
    text = Text(
        "Each frequent set is split in every way into an antecedent and a consequent. "
        f"{counted(len(rules), 'rule is', 'rules are')} kept."
    )
    return Step(
        "Splitting sets into rules", [text, Table(["rule", "confidence", "verdict"], rows), *blocks]
    )


def thresholds(frequent: Frequent, parameters: Mapping[str, Any]) -> str:
    lift = f" and a lift of {parameters['min_lift']:g} or more" if parameters["min_lift"] else ""
    return (
        f"{support_text(frequent)} A rule needs a confidence of {parameters['min_confidence']:g} "
        f"or more{lift}."
    )


def support_text(frequent: Frequent) -> str:
    return (
        f"A set is frequent if it is in at least {frequent.min_count:,} of the "
        f"{counted(frequent.n_baskets, 'basket')}, a support of "
        f"{frequent.min_count / frequent.n_baskets:.3g}."
    )


def fit_working(
    baskets: Baskets,
    frequent: Frequent,
    kinds: Mapping[str, Frequent],
    rules: Array,
    parameters: Mapping[str, Any],
) -> Working:
    conventions = [
        thresholds(frequent, parameters),
        "Every part of a frequent set is frequent, so a candidate with a part that is not is "
        "pruned. A closed set has no superset with the same count. A maximal set has no frequent "
        "superset, so it is closed too.",
        _MEASURES,
        _ORDER,
    ]
    steps = [baskets_step(baskets), *Levels(baskets, frequent, kinds).steps(parameters["max_size"])]
    steps.append(_splitting_step(frequent, rules, parameters))
    for number, rule in enumerate(rules[:_MOST_RULES], 1):
        ending = left_out(len(rules), _MOST_RULES, "rules") if number == _MOST_RULES else []
        steps.append(
            Step(f"Rule {number}: {rule_text(frequent, rule)}", arithmetic(frequent, rule) + ending)
        )
    return Working("Association rules", conventions, steps)


def suggestion_working(frequent: Frequent, found: Suggestions, n: int) -> Working:
    title = f"Suggestions for {written(found.held)}"
    conventions = [
        "A rule applies if the basket has all of its antecedent, and lacks the one item that it "
        "leads to. Each item is suggested by its best rule.",
        _ORDER,
        _MEASURES,
    ]
    if not len(found.applying):
        return Working(title, conventions, [Step("Rules that apply", [Text("There are none.")])])
    shown, best = found.applying[:_MOST_APPLYING], set(found.best.tolist())
    rows: list[list[Cell]] = [
        [
            rule_text(frequent, rule),
            Ratio(*frequent.sets.counts[rule[[2, 0]]].tolist()),
            "best for its item" * (at in best),
        ]
        for at, rule in enumerate(shown)
    ]
    table = Table(["rule", "confidence", ""], rows)
    steps = [Step("Rules that apply", [table, *left_out(len(found.applying), len(rows), "rules")])]
    chosen = found.best[:n]
    for number, at in enumerate(chosen[:_MOST_RULES], 1):
        rule = found.applying[at]
        ending = left_out(len(chosen), _MOST_RULES, "suggestions") if number == _MOST_RULES else []
        blocks = [
            Text(f"By the rule {rule_text(frequent, rule)}:"),
            *arithmetic(frequent, rule),
            *ending,
        ]
        steps.append(Step(f"Suggestion {number}: {frequent.labels[found.items[at]]}", blocks))
    return Working(title, conventions, steps)
