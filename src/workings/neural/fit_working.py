"""The working of a network's fit. The engine takes the first steps again, one at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from workings.base.features import design_steps
from workings.engines.compiling import Array
from workings.engines.neural.activations import EXP, RELU, SIGMOID, SOFTMAX, TANH
from workings.neural.epochs import Epochs
from workings.neural.objective import Objective
from workings.neural.pass_working import Trace, backward_pass, forward_pass
from workings.neural.progress import Progress
from workings.neural.unit_working import DECIMALS, Layout
from workings.neural.update_working import Change, rule_in_words, weight_changes
from workings.notices import counted, listed
from workings.steps.blocks import Block, Cell, Step, Table, Text, left_out
from workings.steps.expressions import Number, write_number
from workings.steps.working import Working
from workings.table.training import TrainingData

_MOST_STEPS, _MOST_ROWS, _MOST_EPOCHS = 2, 4, 12
_SLOPES = {SIGMOID: "a·(1 − a)", TANH: "(1 − a²)", RELU: "(1 if z > 0, else 0)"}
_LOSSES = {
    SOFTMAX: "−ln a of its own class, whose target t is 1 while the others' are 0",
    SIGMOID: "−ln a if its target t is 1, and −ln(1 − a) if t is 0",
    EXP: "t·ln(t/a) − t + a, for its target t",
}


def fit_working(
    model: Any, data: TrainingData, objective: Objective, start: Progress, origin: list[Step]
) -> Working:
    layout, n_frozen = Layout(model, start.network), model._n_frozen
    learning = Layout(model, objective.network, n_frozen=n_frozen)
    steps = [
        *design_steps(model.design_),
        *origin,
        Step("Starting weights", _weight_tables(layout, start.network.weights)),
        *_first_steps(learning, objective, start.above(n_frozen), data.row_numbers),
        _history(model, start),
        Step("Final weights", _weight_tables(layout, model._network().weights)),
    ]
    rows = counted(data.n_rows, "row")
    title = f"Neural network: learning {model.target_name_} from {rows}"
    conventions = [
        *layout.conventions(),
        *_inputs(learning, objective),
        *_rules(learning, objective),
    ]
    if model._task is None:
        title = f"Autoencoder: learning to rebuild {rows}"
    return Working(title, conventions, steps, DECIMALS)


def _inputs(layout: Layout, objective: Objective) -> list[str]:
    """What a step is given, if that is not simply the rows' features."""
    if layout.n_frozen:
        return [
            f"The weights up to {layout.layer_name(0)} are frozen. So its outputs are worked out "
            "once for each row, and are the inputs of every step."
        ]
    if layout.model._task is not None:
        return []
    chance = objective.masking.chance
    noise = (
        f" At each step, each column of a row is hidden with chance {chance:g}: as inputs, its "
        "features are their means. The targets stay as they were."
    )
    return ["A row's targets are its own features." + noise * bool(chance)]


def _rules(layout: Layout, objective: Objective) -> list[str]:
    settings, output = objective.settings, layout.activation(layout.last)
    is_squared = objective.is_squared and output != SOFTMAX
    loss = "Σ(a − t)²/2 over the outputs, for their targets t" if is_squared else _LOSSES[output]
    own_slope = f"(a − t)·{_SLOPES[output]}" if is_squared and output in _SLOPES else "a − t"
    hidden = _SLOPES.get(layout.network.hidden_activation, "1")
    is_weighted = bool(objective.examples.masses.size)
    deltas = (
        f"A row's loss is {loss}. δ is ∂loss/∂z; some books give it the other sign. "
        f"An output's δ is {own_slope}{', times the weight of the row' * is_weighted}."
        + f" A hidden unit's is {hidden}·Σ w·δ, over the units that it feeds."
        * (layout.last > 1)
    )
    penalty = " plus α·w," * bool(settings.alpha)
    size = "total weight" if is_weighted else "number"
    gradient = (
        f"A weight's gradient g is Σ δ·input over the step's rows,{penalty} divided by their "
        f"{size}. A bias has the input 1{', and no α·w' * bool(penalty)}."
    )
    if settings.solver == "lbfgs":
        return [
            deltas,
            f"{gradient} L-BFGS uses every row, and picks each step from the gradients.",
        ]
    dropout = (
        f"Dropout multiplies a hidden unit's output and δ by 0 with chance {settings.dropout:g}, "
        f"and otherwise by 1/(1 − {settings.dropout:g}). Prediction drops nothing."
    )
    return [deltas, f"{gradient} {rule_in_words(settings)}", *[dropout] * bool(settings.dropout)]


def _weight_tables(layout: Layout, weights: Array) -> list[Block]:
    blocks: list[Block] = []
    matrices, n_shown = layout.network.matrices(weights), 0
    for level in layout.levels:
        matrix, units = matrices[level - 1], layout.shown[level]
        sources = {at: layout.name(level - 1, at) for at in layout.shown[level - 1]} | {-1: "bias"}
        rows: list[list[Cell]] = [
            [name, *map(Number, matrix[at, units])] for at, name in sources.items()
        ]
        blocks.append(Table(["from", *(f"to {layout.name(level, at)}" for at in units)], rows))
        n_shown += len(rows) * len(units)
    return blocks + left_out(layout.n_weights, n_shown, "weights")


def _hidden(layout: Layout, trace: Trace, row: int) -> str:
    """The columns that an autoencoder's noise has changed."""
    if layout.model._task is not None or not layout.sizes[0]:
        return ""
    columns = layout.model._masking().columns[trace.outputs[0][row] != trace.targets[row]]
    names = list(map(layout.model.schema_.name, np.unique(columns).tolist()))
    return f"Noise hides {listed(names)}. " * bool(names)


def _passes(layout: Layout, trace: Trace, row: int, title: str) -> Iterator[Step]:
    def written(level: int, values: Array) -> str:
        shown = [write_number(values[at], DECIMALS) for at in layout.shown[level]]
        return ", ".join(shown + ["…"] * (len(shown) < len(values)))

    inputs, targets = written(0, trace.outputs[0][row]), written(-1, trace.targets[row])
    given = Text(f"{_hidden(layout, trace, row)}The inputs are ({inputs}), and t = ({targets}).")
    yield Step(f"{title}: forward", [given, *forward_pass(layout, trace, row), *layout.omissions()])
    yield Step(f"{title}: backward", backward_pass(layout, trace, row))


def _first_steps(
    layout: Layout, objective: Objective, start: Progress, numbers: Array
) -> Iterator[Step]:
    """`numbers` count the training rows as the user does."""
    settings = objective.settings
    if settings.solver == "lbfgs":
        descent, first = objective.descent(keeps_every_sum=True), np.zeros(1, np.intp)
        descent.replace_weights(start.network.weights)
        descent.run(first[None])
        trace = Trace.of(descent, start.network.weights, first)
        yield from _passes(layout, trace, 0, f"At the start, row {numbers[0]:,}")
        return
    progress, is_small = start.copy_for(settings.solver), layout.is_small
    epochs = Epochs(objective, progress, for_working=True)
    state = list(progress.arrays().values())
    order, size = epochs.order(1)[0], epochs.descent.batch_size
    for count, at in enumerate(range(0, len(order), size)[: _MOST_STEPS if is_small else 1], 1):
        chosen, before = order[at : at + size], [array.copy() for array in state]
        epochs.take(chosen[None])
        trace = Trace.of(epochs.descent, before[0], chosen)
        rows = range(len(chosen) if is_small and len(chosen) <= _MOST_ROWS else 1)
        for row in rows:
            yield from _passes(layout, trace, row, f"Step {count}, row {numbers[chosen[row]]:,}")
        change = Change(progress.n_steps, epochs.rate, epochs.descent.space.gradient, before, state)
        blocks = left_out(len(chosen), len(rows), "rows of this step")
        blocks += weight_changes(layout, settings, trace, change, rows)
        yield Step(f"Step {count}: weight changes", blocks)


def _history(model: Any, start: Progress) -> Step:
    first, end = len(start.losses), len(model.loss_curve_)
    shown = np.unique(np.geomspace(1, end - first, _MOST_EPOCHS).round().astype(int)) - 1
    shown = np.arange(end - first) if end - first <= _MOST_EPOCHS else shown
    word = "iteration" if model.solver == "lbfgs" else "epoch"
    columns = {"loss": model.loss_curve_[first:]}
    notes = ["The loss is the mean over the rows" + ", penalty included" * bool(model.alpha) + "."]
    if word == "epoch":
        n_steps = model._progress.n_steps - start.copy_for(model.solver).n_steps
        notes += [f"A row is measured before its step. The fit took {counted(n_steps, 'step')}."]
    if model.validation_scores_:
        scores = columns["validation score"] = model.validation_scores_[first - end :]
        shown = np.union1d(shown, [best := int(np.argmax(scores))])
        notes += [f"The weights of epoch {first + best + 1:,}, the first to score best, are kept."]
    rows: list[list[Cell]] = [
        [Number(first + at + 1), *(Number(values[at]) for values in columns.values())]
        for at in shown
    ]
    blocks = [Table([word, *columns], rows), *left_out(end - first, len(rows), f"{word}s")]
    return Step(f"Loss by {word}", [Text(" ".join(notes)), *blocks])
