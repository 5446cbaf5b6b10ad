"""A panel holds eight target rows side by side, column after column.

So one vector instruction serves several targets. The rows that they are compared with, the
sources, are read where they lie.
"""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, subroutine, unsigned
from workings.engines.instructions import element, fma, set_element
from workings.engines.simd import LANES, load, splat, store

WIDTH = 2 * LANES

Strip = tuple[Any, Any]  # Two vectors: a number for each row of the panel.

_NO_NUMBERS, _NO_POSITIONS = frozen(np.empty(0)), frozen(np.empty(0, np.int64))


class Rows(NamedTuple):
    """A matrix, either row after row or, if it has `starts`, in compressed sparse rows."""

    values: Array
    starts: Array
    columns: Array
    n_columns: int

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        if isinstance(matrix, np.ndarray):
            values = frozen(matrix, np.float64).reshape(-1)
            return cls(values, _NO_POSITIONS, _NO_POSITIONS, matrix.shape[1])
        positions = (frozen(part, np.int64) for part in (matrix.indptr, matrix.indices))
        return cls(frozen(matrix.data, np.float64), *positions, matrix.shape[1])


class Pairing(NamedTuple):
    """Every picked source against every picked target, with the space to work in."""

    sources: Rows
    source_offsets: Array
    source_picks: Array
    targets: Rows
    target_offsets: Array
    target_picks: Array
    panel: Array  # A strip for each column. For sparse targets it must start as zeros.
    panel_offsets: Array
    values: Array  # A strip for each source of a run.


@inline
def load_strip(array: Array, offset: int) -> Strip:
    return load(array, offset), load(array, offset + LANES)


@inline
def store_strip(array: Array, offset: int, strip: Strip) -> None:
    store(array, offset, strip[0])
    store(array, offset + LANES, strip[1])


@inline
def add_multiple(total: Strip, factor: float, strip: Strip) -> Strip:
    factors = splat(factor)
    return fma(factors, strip[0], total[0]), fma(factors, strip[1], total[1])


@inline
def target_row(pairing: Pairing, position: int) -> int:
    """The last target pads the last panel."""
    return pairing.target_picks[min(position, len(pairing.target_picks) - 1)]


@subroutine
def fill_panel(pairing: Pairing, first_target: int) -> None:
    """Call for each panel in turn, since a sparse one is cleared by undoing the one before."""
    panel, cells, width = pairing.panel, pairing.targets.values, pairing.targets.n_columns
    starts, columns = pairing.targets.starts, pairing.targets.columns
    for lane in range(WIDTH):
        row = target_row(pairing, first_target + lane)
        pairing.panel_offsets[lane] = pairing.target_offsets[row]
        if len(starts):
            previous = target_row(pairing, max(first_target - WIDTH, 0) + lane)
            for cell in range(starts[previous], starts[previous + 1]):
                set_element(panel, columns[unsigned(cell)] * WIDTH + lane, 0.0)
            for cell in range(starts[row], starts[row + 1]):
                set_element(panel, columns[unsigned(cell)] * WIDTH + lane, element(cells, cell))
        else:
            for column in range(width):
                set_element(panel, column * WIDTH + lane, element(cells, row * width + column))
