"""A model's probabilities, and other numbers by state, as bounded tables and pictures."""

from collections.abc import Sequence

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences.chain import Hmm
from workings.engines.sequences.normals import Normals
from workings.engines.sequences.symbols import Symbols
from workings.sequences.naming import Names, figure
from workings.steps.blocks import Block, Cell, Table, Text, largest, left_out
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Figure, Heat

MOST_STATES, MOST_COLUMNS = 16, 12
_AS_GOOD_AS_ZERO = 1e-12
_LIKELIEST_SYMBOLS, _MOST_SHADED = 4, 40


def by_state(corner: str, names: Names, columns: Sequence[str], values: Array) -> list[Block]:
    """`values` has a row for each state. Of many, those with the largest numbers are shown."""
    states = largest(np.abs(values).max(axis=1), MOST_STATES)
    rows: list[list[Cell]] = [[names.states[s], *map(figure, values[s])] for s in states]
    return [Table([corner, *columns], rows), *left_out(len(values), len(states), "states")]


def _rounded(value: float) -> Number:
    is_small = _AS_GOOD_AS_ZERO < value < 5e-5
    return Number(value, symbol=f"{value:.0e}" if is_small else f"{round(value, 4):.10g}")


def rounded(corner: str, rows: Sequence[str], columns: Sequence[str], values: Array) -> list[Block]:
    """Probabilities or counts, to four decimals."""
    n_rows, n_columns = min(len(rows), MOST_STATES), min(len(columns), MOST_STATES)
    cells: list[list[Cell]] = [
        [name, *(_rounded(value) for value in row)]
        for name, row in zip(rows, values[:n_rows, :n_columns].tolist(), strict=False)
    ]
    return [
        Table([corner, *columns[:n_columns]], cells),
        *left_out(len(rows), n_rows, "rows"),
        *left_out(len(columns), n_columns, "columns"),
    ]


def _symbol_blocks(table: Array, names: Names) -> list[Block]:
    if table.shape[1] <= MOST_COLUMNS:
        return rounded("emits", names.states, names.features, table)

    def likeliest(row: Array) -> str:
        top = np.argsort(-row, kind="stable")[:_LIKELIEST_SYMBOLS]
        return ", ".join(f"{names.features[symbol]} {row[symbol]:.2g}" for symbol in top)

    rows = [
        [name, likeliest(row)] for name, row in zip(names.states, table[:MOST_STATES], strict=False)
    ]
    return [
        Table(["state", f"likeliest of the {table.shape[1]:,} symbols"], rows),
        *left_out(len(table), len(rows), "states"),
    ]


def _normal_blocks(normals: Normals, names: Names) -> list[Block]:
    columns = names.features[:MOST_COLUMNS]
    blocks = [
        *by_state("mean", names, columns, normals.means[:, :MOST_COLUMNS]),
        *by_state("variance", names, columns, normals.variances[:, :MOST_COLUMNS]),
        *left_out(len(names.features), len(columns), "columns"),
    ]
    is_correlated = not normals.is_diagonal and len(columns) > 1
    return blocks + [Text("The covariances between columns are in covars_.")] * is_correlated


def model_blocks(model: Hmm, names: Names) -> list[Block]:
    emissions = model.emissions
    assert isinstance(emissions, Symbols | Normals)
    starts_and_moves = np.vstack([model.start, model.transitions])
    return [
        *rounded("from, to", ["(start)", *names.states], names.states, starts_and_moves),
        *(
            _symbol_blocks(emissions.probabilities, names)
            if isinstance(emissions, Symbols)
            else _normal_blocks(emissions, names)
        ),
    ]


def transition_figure(model: Hmm, names: Names) -> Figure:
    states, shown = names.states[:_MOST_SHADED], model.transitions[:_MOST_SHADED, :_MOST_SHADED]
    texts = (
        [[_rounded(value).symbol for value in row] for row in shown] if len(shown) <= 5 else None
    )
    caption = f"The first {len(states)} states." * (len(states) < len(names.states))
    return Figure(
        "Transitions", [Heat(shown, texts)], Axis("to", states), Axis("from", states), caption
    )
