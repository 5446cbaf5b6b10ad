"""The parts that the ensembles' workings share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, left_out
from workings.steps.expressions import Expression, Number, Ratio, chain
from workings.table.training import TrainingData
from workings.trees.path_working import conclusion, likeliest_classes
from workings.trees.printing import Wording

MOST_MEMBERS, MOST_ROWS = 12, 15
_MOST_ROWS_SCORED = 2000


def wording_of(model: Any) -> Wording:
    return Wording(model.schema_, model.target_name_, getattr(model, "classes_", None))


def fit_title(method: str, data: TrainingData) -> str:
    return f"{method}: learning {data.target.name} from {counted(data.n_rows, 'row')}"


def prediction_title(method: str, model: Any) -> str:
    return f"{method}: predicting {model.target_name_} for one row"


def column_list(model: Any, columns: Sequence[int] | None = None, most: int = 12) -> str:
    columns = range(model.n_features_in_) if columns is None else columns
    names = ", ".join(map(model.schema_.name, columns[:most]))
    more = len(columns) - most
    return names + (f" and {more:,} more" if more > 0 else "")


def scored_rows(data: TrainingData) -> tuple[Array, str]:
    """Enough rows for a training score, and words to add if they are not all."""
    rows = np.linspace(0, data.n_rows - 1, min(data.n_rows, _MOST_ROWS_SCORED)).round().astype(int)
    return rows, f" ({len(rows):,} of them, evenly spaced)" * (len(rows) < data.n_rows)


def value_cell(wording: Wording, value: float) -> Cell:
    """An amount, or the class at this position."""
    return Number(value) if wording.classes is None else wording.label(int(value))


def choices(outputs: Array, wording: Wording) -> Array:
    """From a column for each class, or one of amounts."""
    return outputs[:, 0] if wording.classes is None else outputs.argmax(axis=1)


def score_formula(
    name: str, truth: Array, predicted: Array, weights: Array | None, is_class: bool
) -> Formula:
    weights = np.ones(len(truth)) if weights is None else weights
    if is_class:
        right = Ratio(weights[truth == predicted].sum(), weights.sum())
        return Formula(f"accuracy({name})", right, Number(right.evaluate(), 1))
    mean = Number(weights @ (truth - predicted) ** 2) / weights.sum()
    return Formula(f"mean squared error({name})", mean, Number(mean.evaluate()))


def _weighted_mean(values: Array, weights: Sequence[float]) -> Expression:
    if len(values) > MOST_MEMBERS:
        return Number(values @ np.array(weights), 1) / sum(weights)
    terms = [
        Number(value, 1) if weight == 1 else Number(weight) * Number(value, 1)
        for value, weight in zip(values, weights, strict=True)
    ]
    return chain("+", terms) / sum(weights)


def ballot_steps(
    wording: Wording,
    names: Sequence[str],
    ballots: Array,
    weights: Sequence[float],
    outputs: Array,
    is_soft: bool,
) -> list[Step]:
    """`ballots` has a row for each member, and `outputs` is what the model made of them."""
    slots, is_count = likeliest_classes(outputs), wording.classes is not None and not is_soft
    form = "share({})" if is_count else "P({})"
    labels = [
        wording.target if wording.classes is None else form.format(wording.label(slot))
        for slot in slots
    ]
    has_weights = any(weight != 1 for weight in weights)
    rows: list[list[Cell]] = []
    for name, ballot, weight in zip(names[:MOST_MEMBERS], ballots, weights, strict=False):
        said: list[Cell] = [Number(value, 1) for value in ballot[slots]]
        said = [wording.label(int(ballot.argmax()))] if is_count else said
        rows.append([name, *[Number(weight)] * has_weights, *said])
    header = ["member", *["weight"] * has_weights, *(["vote"] if is_count else labels)]
    means: list[Block] = [
        Formula(label, _weighted_mean(ballots[:, slot], weights), Number(outputs[slot], 1))
        for label, slot in zip(labels, slots, strict=True)
    ]
    means += left_out(len(outputs), len(slots), "classes, the least likely")
    return [
        Step(
            "What each member says",
            [Table(header, rows), *left_out(len(names), len(rows), "members")],
        ),
        Step("The votes" if is_count else "The mean", [*means, conclusion(wording, outputs)]),
    ]
