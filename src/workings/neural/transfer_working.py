"""Where a network's starting weights came from."""

from typing import Any

from workings.base.features import MOST_FEATURES_SHOWN
from workings.neural.matching import Match
from workings.neural.sources import is_fitted
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Step, Table, Text, left_out
from workings.steps.expressions import write_number
from workings.table.training import TrainingData


def _history(model: Any, data: TrainingData) -> str:
    source = model.pretrained_
    first, last = (write_number(source.loss_curve_[at], 4) for at in (0, -1))
    span = counted(len(source.loss_curve_), "iteration" if source.solver == "lbfgs" else "epoch")
    losses = f"In {span}, its loss went from {first} to {last}."
    if is_fitted(model.pretrained):
        task = "rebuild rows" if source._task is None else f"predict {source.target_name_}"
        return f"The source is an {type(source).__name__}, already trained to {task}. {losses}"
    n_unlabelled = 0 if data.unlabelled is None else len(data.unlabelled.rows)
    return (
        f"First, an autoencoder learned to rebuild the {counted(data.n_rows, 'labelled row')} "
        f"and {counted(n_unlabelled, 'unlabelled row')}. {losses}"
    )


def _columns(match: Match) -> list[Block]:
    rows = [
        *([name, "new, so they start at 0"] for name in match.new_columns),
        *([name, "gone: times its mean, they join the biases"] for name in match.lost_columns),
    ]
    carried = Text(
        f"The first layer's weights for {counted(len(match.places), 'column')} are carried over, "
        "level by level, with the source's means and standard deviations."
    )
    shown = rows[:MOST_FEATURES_SHOWN]
    others = [Table(["other column", "its weights"], shown)] * bool(rows)
    return [carried, *others, *left_out(len(rows), len(shown), "other columns")]


def transfer_step(model: Any, data: TrainingData, match: Match, n_carried: int) -> Step:
    sizes = model._network().sizes[1:]
    rows: list[list[Cell]] = [
        [
            "output" if depth == len(sizes) - 1 else f"hidden {depth + 1}",
            counted(size, "unit"),
            "the source's" if depth < n_carried else "random",
            "frozen" if depth < model.frozen_layers else "trained",
        ]
        for depth, size in enumerate(sizes)
    ]
    layers = Table(["layer", "size", "starting weights", "in this fit"], rows)
    return Step("Pre-training", [Text(_history(model, data)), layers, *_columns(match)])
