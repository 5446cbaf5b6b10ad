"""Each column's score, the arithmetic behind the best, and a wrapper's rounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.notices import counted, listed
from workings.preparation.correlation import Correlating
from workings.preparation.count_working import BITS, GAPS, CountWriter
from workings.preparation.filters import Counting
from workings.preparation.wrappers import Judge, Round
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number, call
from workings.steps.figures import Axis, Bars, Figure
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Schema

_MOST_WORKED, _MOST_LISTED, _MOST_ROUNDS = 6, 25, 12
_TIES = "A tie goes to the earlier column."
_CORRELATIONS = (
    "Two numbers have Pearson's |r|, a number and labels the correlation ratio η, and two sets of "
    "labels Cramér's V. Sxy, Sxx and Syy are sums of products about the means. An ordinal value "
    "is its position, a missing label is one more level, and a missing number explains nothing."
)


class Filter(NamedTuple):
    attribute: str  # Of both `Crossing` and `CountWriter`.
    words: str


FILTERS = {
    "adjusted_gain": Filter("adjusted_gain", "gain beyond chance"),
    "information_gain": Filter("gain", "information gain"),
    "gain_ratio": Filter("gain_ratio", "gain ratio"),
    "pmi": Filter("pmi", "pointwise mutual information"),
    "chi_squared": Filter("chi_squared", "χ²"),
    "correlation": Filter("correlation", "correlation"),
}


class Choice(NamedTuple):
    method: str
    schema: Schema
    scores: Array
    support: Array


def scores_step(choice: Choice, identifiers: Sequence[int] = ()) -> Step:
    words = FILTERS[choice.method].words if choice.method in FILTERS else "added to the score"
    shown = np.lexsort((-choice.scores, ~choice.support))[:_MOST_LISTED]
    names, scores = list(map(choice.schema.name, shown)), choice.scores[shown]
    is_kept = choice.support[shown]
    rows: list[list[Cell]] = [
        [name, Number(score, 1), "kept" if kept else "an identifier" * (at in identifiers)]
        for name, score, kept, at in zip(names, scores, is_kept, shown.tolist(), strict=True)
    ]
    count = f"{choice.support.sum():,} of {counted(len(choice.support), 'column')} kept."
    figure = Figure(
        "The columns' scores",
        [Bars("", scores)],
        Axis(words),
        Axis(
            names=[name if kept else f"({name})" for name, kept in zip(names, is_kept, strict=True)]
        ),
        f"{count} Those in brackets are dropped.",
    )
    rest = left_out(len(choice.scores), len(shown), "columns")
    return Step("Scores", [Table(["column", words, ""], rows), *rest, Text(count), figure])


def _correlation(counting: Counting, position: int, score: float) -> Formula:
    correlating, name = Correlating(counting, 1), counting.schema.name(position)
    is_nominal = position in correlating.nominal
    if is_nominal:
        found = correlating.of_labels(position)
    else:
        found = correlating.of_numbers(np.array([position]))
    top, first, second = (float(part[0]) for part in found)
    expression: Expression = Number(score)
    if is_nominal or counting.data.n_classes:
        if score:
            expression = call("sqrt", Number(top * top) / first)
        return Formula(f"η({name}) = √(squares between/in all)", expression, Number(score, 1))
    if score:
        expression = Number(abs(top)) / (call("sqrt", first) * call("sqrt", second))
    note = "r is negative" * (top < 0)
    return Formula(f"|r({name})| = |Sxy|/√(Sxx·Syy)", expression, Number(score, 1), note)


def of_filter(choice: Choice, counting: Counting, ranked: Array, identifiers: list[int]) -> Working:
    method, data, steps = FILTERS[choice.method], counting.data, list[Step]()
    is_correlation, is_gain = choice.method == "correlation", "gain" in choice.method
    nominal = Correlating(counting, 1).nominal
    for position in sorted(ranked[:_MOST_WORKED].tolist()):
        name = choice.schema.name(position)
        if is_correlation and not (data.n_classes and position in nominal):
            steps.append(Step(name, [_correlation(counting, position, choice.scores[position])]))
            continue
        writer = CountWriter(name, *counting.crossing(position), counting.classes[1])
        if is_gain and not steps:
            steps.append(Step(data.target.name, [writer.class_entropy()]))
        steps.append(Step(name, writer.counts() + getattr(writer, method.attribute)()))
    if rest := left_out(len(ranked), _MOST_WORKED, "columns' calculations"):
        steps.append(Step("Other columns", rest))
    conventions = [_CORRELATIONS] if is_correlation else [BITS] * (choice.method != "chi_squared")
    if not is_correlation:
        bins = f"Numbers are counted in up to {counting.n_bins} bins of equal frequency."
        conventions += [GAPS, *[bins] * bool(counting.numbers or not data.n_classes)]
    if identifiers:
        names = listed(list(map(choice.schema.name, identifiers)))
        conventions.append(f"Ranked last, since it looks like an identifier: {names}.")
    title = f"Choosing columns by {method.words}"
    return Working(title, [*conventions, _TIES], [*steps, scores_step(choice, identifiers)])


def _round_step(number: int, one: Round, choice: Choice, metric: str) -> Step:
    verb, name = "add" if choice.method == "forward" else "drop", choice.schema.name
    shown = sorted({one.best, *largest(one.scores, _MOST_ROUNDS)})
    rows: list[list[Cell]] = [[name(one.tried[at]), Number(one.scores[at], 1)] for at in shown]
    best, after = name(one.tried[one.best]), one.scores[one.best]
    change = Number(after, 1) - Number(one.before, 1)
    note = f"{verb} {best}" if one.is_taken else "stop"
    blocks: list[Block] = [
        Table([verb, metric], rows),
        *left_out(len(one.tried), len(rows), "columns tried"),
        Formula("best change", change, Number(after - one.before, 1), note),
    ]
    return Step(f"Round {number}", blocks)


def of_wrapper(choice: Choice, judge: Judge, rounds: list[Round]) -> Working:
    steps = [
        _round_step(number, one, choice, judge.metric)
        for number, one in enumerate(rounds[:_MOST_ROUNDS], 1)
    ]
    if rest := left_out(len(rounds), len(steps), "rounds"):
        steps.append(Step("Later rounds", rest))
    start = "no columns" if choice.method == "forward" else "every column"
    conventions = [
        f"Starting from {start}, each set is scored by the {judge.metric} of "
        f"{type(judge.model).__name__}, in {judge.trial.folds.description}.",
        "The best of many scores flatters. For a fair one, evaluate a pipeline that starts with "
        "this selector.",
        _TIES,
    ]
    title = f"{choice.method.capitalize()} selection"
    return Working(title, conventions, [*steps, scores_step(choice)])


def of_row(choice: Choice, row: Encoded) -> Working:
    schema, kept = choice.schema, np.flatnonzero(choice.support).tolist()
    rows = [
        [schema.name(at), schema.describe_value(at, row.column(at)[0])]
        for at in kept[:_MOST_LISTED]
    ]
    blocks = [Table(["column", "value"], rows), *left_out(len(kept), len(rows), "columns kept")]
    return Working("A row's chosen columns", [], [Step("The row's chosen columns", blocks)])
