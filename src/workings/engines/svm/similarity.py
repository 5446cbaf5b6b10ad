"""The kernel functions K(x, z), between a panel of target rows and a run of source rows."""

from typing import NamedTuple

from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.elementary import exp, tanh
from workings.engines.instructions import fma
from workings.engines.simd import LANES, load, splat, store
from workings.engines.svm.panels import (
    SOURCES_AT_ONCE,
    WIDTH,
    Rows,
    add_multiple,
    dense_distances,
    dense_dots,
    erase_sparse_row,
    load_strip,
    place_row,
    sparse_dots,
    store_strip,
)

LINEAR, POLY, RBF, SIGMOID, PRECOMPUTED, RBF_BY_DIFFERENCES = range(6)
RUN = 16 * SOURCES_AT_ONCE  # So many sources' values stay in the fastest cache.


class KernelFunction(NamedTuple):
    kind: int
    gamma: float
    coef0: float
    degree: int


class Pairing(NamedTuple):
    """Every picked source against every picked target, with the space to work in.

    Under a precomputed kernel, a target's row holds its values, and a source is a column of it.
    """

    function: KernelFunction
    sources: Rows
    source_norms: Array  # ‖x‖², for RBF.
    source_picks: Array
    targets: Rows
    target_norms: Array
    target_picks: Array
    panel: Array  # Zeros, a strip for each column.
    panel_norms: Array
    values: Array  # A strip for each source of a run.


@inline
def _target(pairing: Pairing, position: int) -> int:
    """The last target pads the last panel."""
    return pairing.target_picks[min(position, len(pairing.target_picks) - 1)]


@subroutine
def fill_panel(pairing: Pairing, first_target: int) -> None:
    """Call for each panel in turn, from the first."""
    if pairing.function.kind == PRECOMPUTED:
        return
    for lane in range(WIDTH):
        if first_target and len(pairing.targets.starts):
            previous = _target(pairing, first_target - WIDTH + lane)
            erase_sparse_row(pairing.targets, previous, pairing.panel, lane)
        row = _target(pairing, first_target + lane)
        place_row(pairing.targets, row, pairing.panel, lane)
        if pairing.function.kind == RBF:
            pairing.panel_norms[lane] = pairing.target_norms[row]


@inline
def _look_up(pairing: Pairing, first_target: int, first: int, stop: int) -> None:
    given, picks, values = pairing.targets.values, pairing.source_picks, pairing.values
    for lane in range(WIDTH):
        start = _target(pairing, first_target + lane) * pairing.targets.n_columns
        for source in range(first, stop):
            at = unsigned((source - first) * WIDTH + lane)
            values[at] = given[unsigned(start + picks[unsigned(source)])]


@inline
def _distances_from_dots(pairing: Pairing, first: int, stop: int) -> None:
    """‖x − z‖² = ‖x‖² + ‖z‖² − 2·x·z"""
    norms, picks, values = pairing.source_norms, pairing.source_picks, pairing.values
    low, high = load_strip(pairing.panel_norms, 0)
    for source in range(first, stop):
        norm, at = splat(norms[unsigned(picks[unsigned(source)])]), (source - first) * WIDTH
        distances = add_multiple((low + norm, high + norm), -2.0, load_strip(values, at))
        store_strip(values, at, distances)


@inline
def _polynomial(function: KernelFunction, values: Array, count: int) -> None:
    """(γ·x·z + r)^degree, by repeated squaring."""
    for at in range(0, count, LANES):
        base = fma(splat(function.gamma), load(values, at), splat(function.coef0))
        power, exponent = splat(1.0), function.degree
        while exponent:
            if exponent & 1:
                power = power * base
            base, exponent = base * base, exponent >> 1
        store(values, at, power)


@subroutine
def fill_values(pairing: Pairing, first_target: int, first: int, stop: int) -> None:
    """K between the panel and the sources from `first` to `stop`, of which there are up to RUN."""
    kind, gamma, coef0 = pairing.function.kind, pairing.function.gamma, pairing.function.coef0
    values, count = pairing.values, (stop - first) * WIDTH
    if kind == PRECOMPUTED:
        _look_up(pairing, first_target, first, stop)
    elif kind == RBF_BY_DIFFERENCES:
        dense_distances(pairing.sources, pairing.source_picks, first, stop, pairing.panel, values)
    elif len(pairing.sources.starts):
        sparse_dots(pairing.sources, pairing.source_picks, first, stop, pairing.panel, values)
    else:
        dense_dots(pairing.sources, pairing.source_picks, first, stop, pairing.panel, values)

    if kind == RBF:
        _distances_from_dots(pairing, first, stop)
    if kind == POLY:
        _polynomial(pairing.function, values, count)
    elif kind == SIGMOID:
        for at in range(count):
            values[unsigned(at)] = tanh(fma(gamma, values[unsigned(at)], coef0))
    elif (kind == RBF) | (kind == RBF_BY_DIFFERENCES):
        for at in range(count):
            values[unsigned(at)] = exp(-gamma * values[unsigned(at)])
