"""The working for a fit to known states: each probability as a fraction of counts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.notices import counted
from workings.sequences.counting import Counted, Counts
from workings.sequences.naming import MOST_TERMS, Names, figure
from workings.sequences.tables import model_blocks, rounded
from workings.steps.blocks import Block, Formula, Step, Text, largest, left_out
from workings.steps.expressions import Expression, Ratio
from workings.steps.working import Working


def _fraction(counts: Counts, row: int, column: int, result: float) -> Expression:
    seen, added = counts.seen[row], counts.added[row]
    if not (seen + added).any():
        return figure(result)
    if not added.any() and not (seen % 1).any():
        return Ratio(seen[column], seen.sum())
    if not added.any():
        return figure(seen[column]) / figure(seen.sum())
    return (figure(seen[column]) + figure(added[column])) / (
        figure(seen.sum()) + figure(added.sum())
    )


def count_blocks(
    counts: Counts,
    results: Array,
    names: tuple[str, Sequence[str], Sequence[str]],
    label: Callable[[str, str], str],
) -> list[Block]:
    """A table of counts, and the probabilities that the largest of them give."""
    corner, rows, columns = names
    common = largest(counts.seen.sum(axis=0), 2 * MOST_TERMS)
    blocks = rounded(corner, rows, [columns[at] for at in common], counts.seen[:, common])
    blocks += left_out(len(columns), len(common), "columns")
    formulas: list[Block] = [
        Formula(
            label(rows[row], columns[column]),
            _fraction(counts, row, column, results[row, column]),
            figure(results[row, column]),
        )
        for row in largest(counts.seen.sum(axis=1), MOST_TERMS)
        for column in largest(counts.seen[row], MOST_TERMS)
    ]
    return blocks + formulas + left_out(results.size, len(formulas), "probabilities")


def start_blocks(counts: Counts, results: Array, names: Names) -> list[Block]:
    headings = "", ["starts"], names.states
    return count_blocks(counts, results[None], headings, lambda _, state: f"π({state})")


def move_blocks(counts: Counts, results: Array, names: Names) -> list[Block]:
    return count_blocks(
        counts, results, ("from, to", names.states, names.states), "a({}, {})".format
    )


def symbol_blocks(counts: Counts, results: Array, names: Names) -> list[Block]:
    return count_blocks(
        counts, results, ("emits", names.states, names.features), "b({}, {})".format
    )


def _smoothing(alpha: float | None) -> str:
    if alpha is None:
        return (
            "Smoothing is Witten and Bell's. A row that has k different outcomes gains k imagined "
            "ones, shared out in proportion to how common each state or symbol is overall."
        )
    if alpha == 0:
        return "There is no smoothing. After a state that was never left, all states are as likely."
    return f"Smoothing adds {alpha:g} to every count."


def counting_working(model: Any, record: Counted) -> Working:
    names, fitted = model.names, record.model
    steps = [
        Step("First states", start_blocks(record.starts, fitted.start, names)),
        Step("Transitions", move_blocks(record.moves, fitted.transitions, names)),
    ]
    if record.symbols is not None:
        steps.append(Step("Emissions", symbol_blocks(record.symbols, model.emissionprob_, names)))
    else:
        how = Text("Each state's means and covariances are those of its own rows, dividing by n.")
        sizes = rounded("state", names.states, ["n"], record.sizes[:, None])
        steps.append(Step("Emissions", [how, *sizes]))
    conventions = [
        "π(j) is the probability of starting in state j, a(i, j) of moving from i to j, and "
        "b(j, x) of j emitting x. Nothing is counted for a missing state or observation.",
        _smoothing(model.alpha),
        *prior_conventions(model),
    ]
    title = f"Hidden Markov model: counting {counted(record.sizes.sum(), 'known state')}"
    return Working(title, conventions, [*steps, Step("The model", model_blocks(fitted, names))])


def prior_conventions(model: Any) -> list[str]:
    usual = type(model)().own_parameters
    changed = [
        name
        for name, value in model.own_parameters.items()
        if name.endswith(("_prior", "_weight")) and np.any(np.not_equal(value, usual[name]))
    ]
    return [f"The estimates include {' and '.join(changed)}."] * bool(changed)
