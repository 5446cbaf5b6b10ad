"""The working of a fit: the bins, the starting score, the first trees, and the loss by round."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workings.boosting.losses import class_masses
from workings.boosting.round_working import next_tree
from workings.boosting.words import Words
from workings.engines import losses
from workings.engines.boosting.booster import Booster, Problem
from workings.engines.compiling import Array, Record
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, Ratio, call
from workings.steps.figures import Axis, Figure, Line
from workings.steps.working import Working
from workings.table.training import TrainingData

_MOST_COLUMNS, _MOST_SCORES, _MOST_ROUNDS = 20, 3, 2
_FIRST_LOSSES, _SPACED_LOSSES, _POINTS_DRAWN = 5, 10, 500


class Fit(NamedTuple):
    problem: Problem
    order: Array | None  # Of the problem's rows, if it is not the table's.
    losses: Array  # At the start and after each round, on the rows that teach and that validate.


def _conventions(words: Words, rules: Record, n_columns: int) -> Iterator[str]:
    yield f"{words.meaning} {words.loss_rule}"
    step = f"−G/(H + λ), with λ = {rules['l2']:g}" if rules["l2"] else "−G/H"
    if words.loss.code == losses.PINBALL:
        step = f"the {words.loss.quantile:g} quantile of its rows' residuals, y − z"
    limit = f" It is held within ±{rules['most_step']:g}." * words.loss.is_logarithmic
    yield (
        "G and H are the sums of g and h over a node's rows. A leaf's value is the learning rate, "
        f"{rules['learning_rate']:g}, times {step}.{limit}"
    )
    n_tried = int(rules["columns_tried"])
    drawn = f" It tries {n_tried:,} of the {n_columns:,} columns, at random." * (
        n_tried < n_columns
    )
    yield (
        f"A split's gain is {'G²/(H + λ)' if rules['l2'] else 'G²/H'} for its left side, plus "
        "that for its right, less that for the node. Each side needs "
        f"{counted(rules['least_size'], 'row')}.{drawn} On a tie, the first column wins. The leaf "
        "with the greatest gain is split next."
    )


def _bins_step(words: Words, problem: Problem) -> Step:
    columns, n_columns = problem.binned.columns, words.schema.n_columns
    counts = np.bincount(columns["source"], columns["n_bins"] - columns["nominal"])
    rows: list[list[Cell]] = [
        [words.schema.name(column), words.schema[column].kind.value, Number(counts[column])]
        for column in range(min(n_columns, _MOST_COLUMNS))
    ]
    rule = (
        "Ordered values are cut only between bins, and missing values try each side. Levels with "
        f"about {counted(problem.rules['least_level'], 'row')} or more at a node are put in order "
        f"of G/(H + {problem.rules['level_smoothing']:.3g}), and that order is cut."
    )
    table = Table(["column", "kind", "bins"], rows)
    return Step("The bins", [Text(rule), table, *left_out(n_columns, len(rows), "columns")])


def _start_blocks(words: Words, problem: Problem) -> list[Block]:
    start, rows = [Number(value, 1) for value in problem.start], slice(problem.n_learning)
    targets, masses = problem.targets[rows], (problem.sizes * problem.weights)[rows]
    if words.loss.code == losses.PINBALL:
        return [Formula("z", start[0], start[0], f"the {words.loss.quantile:g} quantile of y")]
    if words.classes is None:
        mean: Expression = Number(masses @ targets) / masses.sum()
        return [Formula("z", call("ln", mean) if words.loss.is_logarithmic else mean, start[0])]
    counts = class_masses(targets, masses, len(words.classes))
    shown = range(min(len(start), _MOST_SCORES))
    if not counts.all():
        return [Formula(words.score(output), start[output], start[output]) for output in shown]
    if words.loss.code == losses.LOGISTIC:
        return [Formula("z", call("ln", Ratio(counts[1], counts[0])), start[0])]
    centre = Number(np.log(counts / counts.sum()).mean(), 1)
    logs = [call("ln", Ratio(counts[output], counts.sum())) for output in shown]
    return [
        Text("Each is the logarithm of the class's share, less the mean of those logarithms."),
        *(Formula(words.score(k), logs[k] - centre, start[k]) for k in shown),
        *left_out(len(start), len(shown), "classes"),
    ]


def _round_steps(words: Words, fit: Fit, numbers: Array) -> Iterator[Step]:
    n_scores = len(fit.problem.start)
    booster = Booster(fit.problem, slice(0, n_scores))
    for number in range(1, min(len(fit.losses) - 1, _MOST_ROUNDS) + 1):
        n_shown = min(n_scores, _MOST_SCORES if number == 1 else 1)
        for output in range(n_shown):
            blocks = next_tree(words, booster, fit.problem, numbers)
            if output == n_shown - 1:
                loss = Number(fit.losses[number, 0], 1)
                blocks += left_out(n_scores, n_shown, "trees of this round")
                blocks += [Formula(f"mean loss after round {number}", loss, loss)]
            whose = f", the tree for {words.label(output)}" if n_scores > 1 else ""
            yield Step(f"Round {number}{whose}", blocks)
        while booster.job.state["n_trees"] < number * n_scores:
            booster.grow(number * n_scores)


def _loss_step(fit: Fit) -> Step:
    rules, last = fit.problem.rules, len(fit.losses) - 1
    names = ["training", "validation"][: 1 + bool(rules["validation_mass"])]
    spaced = np.linspace(0, last, _SPACED_LOSSES + 1).round().astype(int)
    rounds = np.union1d(np.arange(min(last, _FIRST_LOSSES) + 1), spaced)
    rows = [[Number(at), *(Number(v, 1) for v in fit.losses[at, : len(names)])] for at in rounds]
    drawn = np.unique(np.linspace(0, last, _POINTS_DRAWN).round().astype(int))
    lines = [Line(name, drawn, fit.losses[drawn, which]) for which, name in enumerate(names)]
    reason = "that is max_iter"
    if last < rules["most_rounds"]:
        recent = counted(rules["patience"], "round")
        reason = f"the last {recent} did not lower the {names[-1]} loss by more than tol"
    blocks: list[Block] = [
        Table(["round", *(f"{name} loss" for name in names)], rows),
        *left_out(last, len(rounds) - 1, "rounds"),
        Figure("Mean loss by round", lines, Axis("round"), Axis("mean loss")),
        Text(f"It stopped after {counted(last, 'round')}, since {reason}."),
    ]
    return Step("The loss by round", blocks)


def fit_working(words: Words, data: TrainingData, fit: Fit) -> Working:
    problem = fit.problem
    numbers = data.row_numbers if fit.order is None else data.row_numbers[fit.order]
    conventions = list(_conventions(words, problem.rules, len(problem.binned.columns)))
    if n_held := data.n_rows - problem.n_learning:
        conventions.append(f"To decide when to stop, {counted(n_held, 'row')} were held out.")
    start = [
        Text("Every row starts at the constant with the least loss."),
        *_start_blocks(words, problem),
    ]
    return Working(
        f"Gradient boosting: learning {words.target} from {counted(data.n_rows, 'row')}",
        conventions,
        [
            _bins_step(words, problem),
            Step("The start", start),
            *_round_steps(words, fit, numbers),
            _loss_step(fit),
        ],
    )
