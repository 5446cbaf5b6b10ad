"""Values as a grid and a policy as arrows, or both as a table where there is no map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from workings.engines.compiling import Array
from workings.reinforcement.spaces import Layout, Space
from workings.steps.blocks import Block, Cell, Listing, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Bars, Figure, Heat, Line
from workings.steps.text import WIDTH

_MOST_STATES, _MOST_ROWS, _MOST_COLUMNS, _MOST_LABELLED = 30, 40, 39, 20
_MOST_POINTS, _MOST_PIXELS = 100, 3600
_UNKNOWN = "?"


def _decimals(values: Array) -> int:
    """Enough for three or four digits of the largest value, and none if all are whole."""
    if (np.abs(values - values.round()) <= 1e-9 * np.abs(values)).all():
        return 0
    size = np.abs(values).max()
    return max(int(2 - np.floor(np.log10(size))), 0) if size >= 10 or size < 0.1 else 3 - (size > 2)


@dataclass(frozen=True, eq=False)
class Picture:
    space: Space
    values: Array
    choices: Array | None = None
    is_unknown: Array | None = None  # States that nothing was learned about.

    def _cells(self, texts: Mapping[int, str] | Sequence[str], layout: Layout) -> list[list[str]]:
        def shown(mark: str, state: int) -> str:
            if mark or state < 0:
                return mark
            is_unknown = self.is_unknown is not None and self.is_unknown[state]
            return _UNKNOWN if is_unknown else texts[state]

        return [
            list(map(shown, marks[:_MOST_COLUMNS], states[:_MOST_COLUMNS].tolist()))
            for marks, states in zip(layout.marks[:_MOST_ROWS], layout.states, strict=False)
        ]

    def _value_cells(self, layout: Layout) -> list[list[str]]:
        states = layout.states[:_MOST_ROWS, :_MOST_COLUMNS].ravel().tolist()
        decimals = _decimals(self.values[states])
        style = f"z.{decimals}f" if decimals < 7 and np.abs(self.values).max() < 1e9 else "z.2e"
        texts = {state: f"{self.values[state]:{style}}".replace("-", "−") for state in states}
        return self._cells(texts, layout)

    def _arrow_cells(self, layout: Layout, choices: Array) -> list[list[str]]:
        return self._cells(np.array([*layout.arrows, "·"])[choices].tolist(), layout)

    def arrows(self) -> list[Block]:
        if self.space.layout is None or self.choices is None:
            return []
        return _listings(self._arrow_cells(self.space.layout, self.choices))

    def text_blocks(self) -> list[Block]:
        if (layout := self.space.layout) is None:
            return self._table()
        blocks = [*self.arrows(), *_listings(self._value_cells(layout))]
        if any(_UNKNOWN in row for row in self._value_cells(layout)):
            blocks.append(Text(f"{_UNKNOWN} marks a state that was never visited."))
        n_rows, n_columns = layout.states.shape
        blocks += left_out(n_rows, _MOST_ROWS, "rows") + left_out(
            n_columns, _MOST_COLUMNS, "columns"
        )
        return blocks

    def _table(self) -> list[Block]:
        is_known = np.ones(len(self.values), bool) if self.is_unknown is None else ~self.is_unknown
        states = np.flatnonzero(is_known)[:_MOST_STATES].tolist()
        rows: list[list[Cell]] = [
            [self.space.states.name(s), Number(self.values[s])] for s in states
        ]
        header = ["state", "value"]
        if self.choices is not None:
            header.append("action")
            for row, choice in zip(rows, self.choices[states], strict=True):
                row.append("" if choice < 0 else self.space.actions.name(choice))
        blocks = [Table(header, rows), *left_out(int(is_known.sum()), len(rows), "states")]
        if n_unknown := int((~is_known).sum()):
            blocks.append(Text(f"Never acted in: {n_unknown:,} of the {len(is_known):,} states."))
        return blocks

    def figure(self) -> Figure:
        title = "Values" if self.choices is None or not self.space.layout else "Policy and values"
        if (layout := self.space.layout) is None:
            names = list(map(self.space.states.name, range(min(len(self.values), _MOST_STATES))))
            caption = "Of the first states." * (len(names) < len(self.values))
            bars = Bars("", self.values[: len(names)])
            return Figure(title, [bars], Axis("value"), Axis("state", names), caption)
        is_blank = (np.array(layout.marks) != "") | (layout.states < 0)
        if self.is_unknown is not None:
            is_blank |= self.is_unknown[layout.states]
        shades = np.where(is_blank, np.nan, self.values[layout.states])
        caption = "Darker cells are worth more."
        if max(shades.shape) > _MOST_LABELLED:
            stride = int(np.ceil(np.sqrt(shades.size / _MOST_PIXELS)))
            unit = f", in steps of {stride}" * (stride > 1)
            heat = Heat(shades[::stride, ::stride])
            return Figure(title, [heat], Axis(f"column{unit}"), Axis(f"row{unit}"), caption)
        has_arrows = self.choices is not None
        texts = self._arrow_cells(layout, self.choices) if self.choices is not None else None
        if not has_arrows and shades.shape[1] <= 8:
            texts = self._value_cells(layout)
        down, across = (list(map(str, range(count))) for count in shades.shape)
        return Figure(
            title, [Heat(shades, texts)], Axis("column", across), Axis("row", down), caption
        )

    def blocks(self) -> list[Block]:
        return [*self.text_blocks(), self.figure()]


def _listings(cells: list[list[str]]) -> list[Block]:
    """Aligned columns, in as many panels as a terminal needs."""
    width = max(len(cell) for row in cells for cell in row)
    n_columns, most = len(cells[0]), (WIDTH + 1) // (width + 1)
    blocks: list[Block] = []
    for first in range(0, n_columns, most):
        if n_columns > most:
            blocks.append(Text(f"Columns {first} to {min(first + most, n_columns) - 1}:"))
        rows = (row[first : first + most] for row in cells)
        blocks.append(Listing([" ".join(cell.rjust(width) for cell in row) for row in rows]))
    return blocks


def stretches(returns: Array, most: int) -> tuple[Array, Array]:
    """Episodes in at most so many even stretches: the bounds, and the mean return of each."""
    bounds = np.linspace(0, len(returns), min(most, len(returns)) + 1).round().astype(int)
    return bounds, np.add.reduceat(returns, bounds[:-1]) / np.diff(bounds)


def learning_curves(returns: Mapping[str, Array]) -> list[Block]:
    """The mean return over each tenth of the episodes, and a finer picture of the same."""
    tenths = [stretches(own, 10) for own in returns.values()]
    bounds = tenths[0][0].tolist()
    rows: list[list[Cell]] = [
        [f"{low + 1:,} to {high:,}", *(Number(means[place], -1) for _, means in tenths)]
        for place, (low, high) in enumerate(pairwise(bounds))
    ]
    points = {name: stretches(own, _MOST_POINTS) for name, own in returns.items()}
    lines = [Line(name, ends[1:], means) for name, (ends, means) in points.items()]
    # The first episodes can be so bad that they would flatten the rest.
    means = np.concatenate([means for _, means in points.values()])
    low, middle, high = np.quantile(means, [0, 0.2, 1]).tolist()
    floor = middle - 2 * (high - middle)
    limits = (floor, high + (high - floor) / 20) if low < floor < high else None
    caption = "The lowest returns are below the picture." * (limits is not None)
    y = Axis("mean return", limits=limits)
    figure = Figure("Return while learning", lines, Axis("episode"), y, caption)
    return [Table(["episodes", *returns], rows), figure]
