"""The working for Baum-Welch: its first step in full, and then the climb."""

from itertools import product
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences.baum_welch import Climb, Update, with_prior
from workings.engines.sequences.chain import Sequences, log
from workings.engines.sequences.normals import Normals
from workings.engines.sequences.symbols import Symbols
from workings.notices import counted
from workings.sequences import count_working
from workings.sequences.counting import Counts
from workings.sequences.naming import MOST_TERMS, Names, at, figure, sum_of_products
from workings.sequences.tables import model_blocks, rounded, transition_figure
from workings.sequences.trellis_blocks import MOST_POSITIONS, Stretch, conventions
from workings.steps.blocks import Block, Cell, Formula, Listing, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Figure, Line
from workings.steps.working import Working

_MOST_SEQUENCES, _MOST_PAIRED_STATES, _STEPS_AT_EACH_END, _MOST_COLUMNS = 3, 3, 5, 2


def _moves(stretch: Stretch) -> list[Block]:
    """ξ for each pair of states."""
    logs, states, moves = stretch.logs, stretch.names.states, stretch.model.transitions
    ahead = (logs.emissions + logs.betas)[1:, None]
    shares = np.exp(logs.alphas[:-1, :, None] + log(moves) + ahead - logs.log_likelihood)
    pairs = list(product(range(len(states)), repeat=2))
    formulas: list[Block] = [
        Formula(
            at("ξ", 0, states[i], states[j]),
            figure(stretch.alpha[0, i])
            * figure(moves[i, j])
            * figure(stretch.b[1, j])
            * figure(stretch.beta[1, j])
            / figure(stretch.likelihood),
            figure(shares[0, i, j]),
        )
        for i, j in pairs
    ]
    rows: list[list[Cell]] = [
        [f"{states[i]} → {states[j]}", *map(figure, shares[:, i, j]), figure(shares[:, i, j].sum())]
        for i, j in pairs
    ]
    places = [f"{place} → {place + 1}" for place in range(1, len(shares) + 1)]
    return [*formulas, Table(["ξ", *places, "total"], rows)]


def _sequence_step(stretch: Stretch, number: int) -> Step:
    logs = stretch.logs
    blocks = [
        *stretch.table("α", stretch.alpha),
        Formula("P(sequence)", sum_of_products(stretch.alpha[-1]), figure(stretch.likelihood)),
        *stretch.table("β", stretch.beta),
        *stretch.table("γ", np.exp(logs.alphas + logs.betas - logs.log_likelihood)),
    ]
    if len(stretch.values) > 1 and len(stretch.model.start) <= _MOST_PAIRED_STATES:
        blocks += _moves(stretch)
    return Step(f"E-step: sequence {number}", blocks)


def _expectation_steps(update: Update, names: Names, sequences: Sequences) -> list[Step]:
    short = np.flatnonzero(np.diff(sequences.bounds) <= MOST_POSITIONS)[:_MOST_SEQUENCES].tolist()
    stretches = {
        place: Stretch(
            update.before, names, sequences.values[slice(*sequences.bounds[place : place + 2])]
        )
        for place in short
    }
    steps = [
        _sequence_step(each, place + 1) for place, each in stretches.items() if each.is_printable
    ]
    total = figure(update.expected.logs.sum())
    blocks: list[Block] = [
        Text(
            "The forward and backward passes give α, β and P, the probability of the sequence. "
            "From them come the probabilities of being in i at t, and of then moving to j:"
        ),
        Listing(["γₜ(i) = αₜ(i)·βₜ(i)/P", "ξₜ(i, j) = αₜ(i)·a(i, j)·bₜ₊₁(j)·βₜ₊₁(j)/P"]),
        Formula("ln P(all sequences)", total, total),
    ]
    if len(steps) < (n_sequences := len(update.expected.logs)):
        blocks.append(
            Text(
                f"Trellises are shown for {len(steps)} of {counted(n_sequences, 'sequence')}: "
                f"at most {_MOST_SEQUENCES}, of up to {MOST_POSITIONS} observations."
            )
        )
    return [Step("E-step", blocks), *steps]


def _expected(counts: Array, prior: Any) -> Counts:
    return Counts(counts, with_prior(counts, np.asarray(prior, float)) - counts)


def _normal_blocks(update: Update, names: Names) -> list[Block]:
    before, after = update.before.emissions, update.after.emissions
    assert isinstance(before, Normals)
    assert isinstance(after, Normals)
    masses, sums, squares = update.expected.tallies
    squares = squares if before.is_diagonal else squares.diagonal(0, 1, 2)
    blocks: list[Block] = [
        Text(
            "With n = Σ γ, and d for an observation less the old mean, the mean moves by Σ γ·d/n. "
            "The variance is Σ γ·d²/n less the square of that move."
        ),
        *rounded("n", names.states, names.features, masses),
    ]
    n_shown = 0
    for state, column in product(*map(range, masses[:MOST_TERMS, :_MOST_COLUMNS].shape)):
        cell, where = (state, column), f"({names.states[state]}, {names.features[column]})"
        if masses[cell] == 0:
            continue
        n, n_shown = figure(masses[cell]), n_shown + 1
        move = figure(sums[cell]) / n
        for name, plain, result in (
            ("mean", Number(before.means[cell]) + move, Number(after.means[cell])),
            ("variance", figure(squares[cell]) / n - move**2, figure(after.variances[cell])),
        ):
            if np.isclose(plain.evaluate(), result.value, rtol=1e-7, atol=0):
                blocks.append(Formula(name + where, plain, result))
            else:
                blocks.append(
                    Formula(name + where, result, result, "pooled, held or given a prior")
                )
    return blocks + left_out(masses.size, n_shown, "means and variances")


def _maximisation_steps(model: Any, update: Update, names: Names) -> list[Step]:
    expected, after, steps = update.expected, update.after, []
    if "s" in model.params:
        counts = _expected(expected.starts[None], model.startprob_prior)
        blocks = count_working.start_blocks(counts, after.start, names)
        steps.append(Step("M-step: first states, from Σ γ₁", blocks))
    if "t" in model.params:
        counts = _expected(expected.moves, model.transmat_prior)
        blocks = count_working.move_blocks(counts, after.transitions, names)
        steps.append(Step("M-step: transitions, from Σ ξ", blocks))
    if isinstance(after.emissions, Symbols) and "e" in model.params:
        counts = _expected(expected.tallies[0], model.emissionprob_prior)
        blocks = count_working.symbol_blocks(counts, after.emissions.probabilities, names)
        steps.append(Step("M-step: emissions, from Σ γ where each symbol occurs", blocks))
    elif set(model.params) & set("mc"):
        steps.append(Step("M-step: emissions", _normal_blocks(update, names)))
    return steps


def climb_figure(history: list[float]) -> Figure:
    line = Line("", np.arange(len(history)), history)
    return Figure("Baum-Welch", [line], Axis("steps taken"), Axis("log-likelihood"))


def ending(model: Any) -> str:
    monitor = model.monitor_
    how = f"when a step gained less than {model.tol:g}" if monitor.converged else "at its limit"
    text = f"Baum-Welch stopped after {counted(monitor.iter, 'step')}, {how}."
    if len(heights := monitor.restarts) > 1:
        text += (
            f" This was the best of {len(heights)} random starts, whose log-likelihoods ran from "
            f"{Number(min(heights)).written(2)} to {Number(max(heights)).written(2)}."
        )
    return text


def _climb_step(model: Any, history: list[float]) -> Step:
    places = range(len(history))
    shown = sorted({*places[:_STEPS_AT_EACH_END], *places[-_STEPS_AT_EACH_END:]})
    rows: list[list[Cell]] = [
        [Number(at), Number(history[at]), Number(history[at] - history[at - 1]) if at else ""]
        for at in shown
    ]
    table = Table(["steps taken", "ln P(all sequences)", "gain"], rows)
    blocks = [table, *left_out(len(history), len(shown), "steps"), Text(ending(model))]
    return Step("The climb", [*blocks, climb_figure(history)])


def baum_welch_working(model: Any, sequences: Sequences, record: Climb) -> Working:
    names, update = model.names, record.first
    steps = [
        Step("The starting model", model_blocks(update.before, names)),
        *_expectation_steps(update, names, sequences),
        *_maximisation_steps(model, update, names),
        _climb_step(model, record.history),
        Step(
            "The fitted model",
            [*model_blocks(record.model, names), transition_figure(record.model, names)],
        ),
    ]
    size = counted(len(sequences.values), "observation")
    title = f"Baum-Welch on {counted(len(sequences.bounds) - 1, 'sequence')}, {size}"
    notes = [
        conventions(record.model)[0],
        "The first step is shown. A state with no expected counts keeps the probabilities it had.",
        *count_working.prior_conventions(model),
    ]
    return Working(title, notes, steps)
