"""The working of collective outliers: a window beside the windows that are most like it."""

from typing import TYPE_CHECKING

import numpy as np

from workings.anomalies.detector import MOST_ROWS
from workings.anomalies.windows import Windows
from workings.base.features import design_conventions, design_steps
from workings.steps.blocks import Block, Cell, Formula, Step, Table, largest, left_out
from workings.steps.expressions import Number, call, chain

if TYPE_CHECKING:
    from workings.anomalies.collective import CollectiveOutliers


def conventions(model: "CollectiveOutliers") -> list[str]:
    windows, k = model.windows_, model.fitted_params_["n_neighbors"]
    sentences = [
        f"A window is {windows.length:,} rows. Its score is the root mean square difference from "
        f"the k-th most similar training window, where k = {k}, passing over any that overlaps it "
        "or a more similar one. A missing number is interpolated.",
        f"A window is compared as the means of {windows.n_segments} parts."
        * (windows.n_segments < windows.length),
        f"It is compared with {len(windows.compared):,} evenly spaced training windows."
        * (len(windows.compared) < len(windows.starts)),
    ]
    return [" ".join(filter(None, sentences)), *design_conventions(model.design_)]


def _rows(start: int, windows: Windows) -> str:
    return f"rows {start + 1} to {start + windows.length}"


def window_step(model: "CollectiveOutliers", windows: Windows, start: int, name: str) -> Step:
    (distances,), (starts,) = model.matches(windows, np.array([start]))
    similar: list[list[Cell]] = [
        [_rows(at, windows), Number(distance)]
        for at, distance in zip(starts[-MOST_ROWS:], distances[-MOST_ROWS:], strict=True)
    ]
    own, other = windows.points(np.array([start]))[0], model.windows_.points(starts[-1:])[0]
    squares, names = (own - other) ** 2, model.design_.names or [""]
    shown = largest(squares, MOST_ROWS)
    values: list[list[Cell]] = [
        [
            names[at // windows.n_segments],
            *map(Number, (at % windows.n_segments + 1, own[at], other[at], squares[at])),
        ]
        for at in shown
    ]
    rest = [np.delete(squares, shown).sum()] * (len(shown) < len(squares))
    score = call("sqrt", chain("+", [*squares[shown], *rest]) / windows.n_segments)
    blocks: list[Block] = [
        Table(["most similar", "difference"], similar),
        *left_out(len(starts), len(similar), "most similar windows"),
        Table(["feature", "place", name, _rows(starts[-1], windows), "difference²"], values),
        *left_out(
            len(squares), len(shown), "differences, the smallest, which are added into one term"
        ),
        Formula(f"score({name})", score, Number(distances[-1])),
    ]
    return Step(f"The score of {name}", blocks)


def fit_steps(model: "CollectiveOutliers") -> list[Step]:
    top, windows = model.odd_windows(n=MOST_ROWS).rows(), model.windows_
    rows: list[list[Cell]] = [
        [_rows(start, windows), Number(score), "outlier" * is_outlier]
        for start, _, score, is_outlier in top
    ]
    blocks = [
        Table(["window", "score", ""], rows),
        *left_out(len(windows.starts), len(rows), "windows"),
    ]
    first = window_step(model, windows, top[0][0], _rows(top[0][0], windows))
    return [
        *design_steps(model.design_),
        first,
        Step("The cut-off", model.window_cutoff.blocks()),
        Step("The oddest windows that do not overlap", blocks),
    ]
