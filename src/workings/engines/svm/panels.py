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

_NO_STARTS, _NO_COLUMNS = frozen(np.empty(0, np.int64)), frozen(np.empty(0, np.int32))


class Rows(NamedTuple):
    """A matrix, either row after row or, if it has `starts`, in compressed sparse rows."""

    values: Array
    starts: Array
    columns: Array
    n_columns: int
    longest: int  # The most cells in a row.

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        if isinstance(matrix, np.ndarray):
            values = frozen(matrix, np.float64).reshape(-1)
            return cls(values, _NO_STARTS, _NO_COLUMNS, matrix.shape[1], matrix.shape[1])
        positions = frozen(matrix.indptr, np.int64), frozen(matrix.indices, np.int32)
        longest = int(np.diff(matrix.indptr).max(initial=0))
        return cls(frozen(matrix.data, np.float64), *positions, matrix.shape[1], longest)


class Pairing(NamedTuple):
    """Every picked source against every picked target, with the space to work in."""

    sources: Rows
    source_offsets: Array
    source_picks: Array
    targets: Rows
    target_offsets: Array
    target_picks: Array
    panel: Array
    strip_of: Array  # Where each column is in the panel, for sparse sources.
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


@inline
def _place_sparse(pairing: Pairing, first_target: int) -> None:
    """Only the columns that these rows use get a strip. The others share strip 0, of zeros."""
    panel, strip_of, cells = pairing.panel, pairing.strip_of, pairing.targets.values
    starts, columns, zeros = (
        pairing.targets.starts,
        pairing.targets.columns,
        (splat(0.0), splat(0.0)),
    )
    for position in range(max(first_target - WIDTH, 0), first_target):
        row = target_row(pairing, position)
        for cell in range(starts[row], starts[row + 1]):
            strip_of[unsigned(columns[unsigned(cell)])] = 0
    store_strip(panel, 0, zeros)
    n_strips = 1
    for lane in range(WIDTH):
        row = target_row(pairing, first_target + lane)
        for cell in range(starts[row], starts[row + 1]):
            column = unsigned(columns[unsigned(cell)])
            if not strip_of[column]:
                store_strip(panel, n_strips * WIDTH, zeros)
                strip_of[column], n_strips = n_strips, n_strips + 1
            set_element(panel, strip_of[column] * WIDTH + lane, element(cells, cell))


@subroutine
def fill_panel(pairing: Pairing, first_target: int) -> None:
    """Call for each panel in turn, since a sparse one is cleared by undoing the one before."""
    panel, cells, width = pairing.panel, pairing.targets.values, pairing.targets.n_columns
    is_sparse = len(pairing.targets.starts) > 0
    if is_sparse:
        _place_sparse(pairing, first_target)
    for lane in range(WIDTH):
        row = target_row(pairing, first_target + lane)
        pairing.panel_offsets[lane] = pairing.target_offsets[row]
        for column in range(0 if is_sparse else width):
            set_element(panel, column * WIDTH + lane, element(cells, row * width + column))
