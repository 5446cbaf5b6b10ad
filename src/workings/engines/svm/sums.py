"""Kernel values in bulk: kept as a matrix, or summed as Σ βₛ·K(xₛ, z) without being kept."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, unsigned, vectorised_kernel
from workings.engines.references import by_reference
from workings.engines.svm.panels import (
    WIDTH,
    Pairing,
    add_multiple,
    fill_panel,
    load_strip,
    store_strip,
)
from workings.engines.svm.points import Points
from workings.engines.svm.similarity import PRECOMPUTED, RUN, KernelFunction, fill_values
from workings.engines.threads import parallel_map, spans

WORK_WORTH_THREADS = 1 << 23  # Work is counted in multiplications.
_FEW_TASKS, _MOST_WORK_PER_TASK = 8, 1 << 28

_NO_POSITIONS, _NO_STRIPS = np.empty(0, np.int64), np.empty(0, np.int32)
_NO_WEIGHTS, _FIRST_OUTPUT = frozen(np.empty((0, 0))), frozen(np.zeros((1, 1), np.int64))


def padded(count: int) -> int:
    """Results are written a whole strip at a time, so their rows must be this long."""
    return -(-count // WIDTH) * WIDTH


class Terms(NamedTuple):
    """The sums that sources go into. Group g holds the sources from bounds[g] to bounds[g + 1].

    Source s of that group adds weights[k, s]·K to the sum outputs[g, k], for each k.
    """

    weights: Array
    bounds: Array
    outputs: Array

    @classmethod
    def single(cls, weights: Array) -> "Terms":
        return cls(frozen(weights[None]), np.array([0, len(weights)]), _FIRST_OUTPUT)


class _Output(NamedTuple):
    """With slots, each source's values are kept in that row. Without, the terms are added up."""

    array: Array
    terms: Terms
    slots: Array
    is_triangle: bool


@inline
def _add_terms(values: Array, out: _Output, group: int, first: int, stop: int, column: int) -> None:
    weights, sums = out.terms.weights, out.array
    for k in range(len(weights)):
        at = out.terms.outputs[group, k] * sums.shape[1] + column
        total = load_strip(sums, at)
        for source in range(first, stop):
            strip = load_strip(values, (source - first) * WIDTH)
            total = add_multiple(total, weights[unsigned(k), unsigned(source)], strip)
        store_strip(sums, at, total)


@inline
def _keep(values: Array, out: _Output, first: int, stop: int, column: int) -> None:
    slots, rows = out.slots, out.array
    for source in range(first, stop):
        strip = load_strip(values, (source - first) * WIDTH)
        store_strip(rows, slots[unsigned(source)] * rows.shape[1] + column, strip)


@vectorised_kernel
def _evaluate(
    function: KernelFunction, pairing: Pairing, output: _Output, first_column: int
) -> None:
    shared, out, bounds = by_reference(pairing), by_reference(output), output.terms.bounds
    for target in range(0, len(pairing.target_picks), WIDTH):
        column = first_column + target
        if function.kind != PRECOMPUTED:
            fill_panel(shared, target)
        for group in range(len(bounds) - 1):
            end = min(bounds[group + 1], column + WIDTH) if out.is_triangle else bounds[group + 1]
            for first in range(bounds[group], end, RUN):
                stop = min(first + RUN, end)
                fill_values(function, shared, target, first, stop)
                if len(out.slots):
                    _keep(pairing.values, out, first, stop, column)
                else:
                    _add_terms(pairing.values, out, group, first, stop, column)


def _pairing(sources: Points, targets: Points, target_picks: Array) -> Pairing:
    rows, strip_of = targets.rows, _NO_STRIPS
    if len(rows.starts):
        strip_of = np.zeros(rows.n_columns, np.int32)
    elif len(sources.rows.starts):
        strip_of = np.arange(rows.n_columns, dtype=np.int32)
    n_strips = 1 + min(rows.n_columns, WIDTH * rows.longest) * (
        sources.function.kind != PRECOMPUTED
    )
    space = np.empty((RUN + 2 + n_strips) * WIDTH)
    # No strip should straddle two lines of the processor's cache.
    space = space[-space.ctypes.data // space.itemsize % WIDTH :]
    return Pairing(
        *(sources.rows, sources.offsets, sources.picks),
        *(targets.rows, targets.offsets, target_picks),
        panel=space[(RUN + 1) * WIDTH :],
        strip_of=strip_of,
        panel_offsets=space[:WIDTH],
        values=space[WIDTH : (RUN + 1) * WIDTH],
    )


def _evaluate_in_tasks(sources: Points, targets: Points, out: _Output, n_jobs: int | None) -> None:
    def evaluate(panels: slice) -> None:
        start = panels.start * WIDTH
        pairing = _pairing(sources, targets, targets.picks[start : panels.stop * WIDTH])
        _evaluate(sources.function, pairing, out, start)

    n_panels = padded(len(targets.picks)) // WIDTH
    per_panel = WIDTH * (len(sources.picks) + WIDTH) * (sources.work + len(out.terms.weights))
    if per_panel * n_panels <= WORK_WORTH_THREADS:
        evaluate(slice(0, n_panels))
    else:
        # A triangle's last tasks are its longest, so they go first.
        parallel_map(evaluate, task_spans(n_panels, per_panel)[::-1], n_jobs)


def task_spans(count: int, work_of_each: int) -> list[slice]:
    """Tasks that share out evenly, each long enough to repay its start and quick to stop."""
    work = min(
        max(count * work_of_each // _FEW_TASKS, WORK_WORTH_THREADS // 2), _MOST_WORK_PER_TASK
    )
    return spans(count, -(-work // work_of_each))


def weighted_sums(
    sources: Points, terms: Terms, n_sums: int, targets: Points, n_jobs: int | None
) -> Array:
    """Shape (sums, targets). The terms are added in the order of the sources."""
    sums = np.zeros((n_sums, padded(len(targets.picks))))
    _evaluate_in_tasks(sources, targets, _Output(sums, terms, _NO_POSITIONS, False), n_jobs)
    return sums[:, : len(targets.picks)]


def keep_values(
    sources: Points,
    targets: Points,
    out: Array,
    slots: Array,
    n_jobs: int | None,
    is_triangle: bool = False,
) -> None:
    """out[slots[s], t] = K(source s, target t). A triangle needs only those with s ≤ t."""
    terms = Terms(_NO_WEIGHTS, np.array([0, len(slots)]), _FIRST_OUTPUT)
    _evaluate_in_tasks(sources, targets, _Output(out, terms, slots, is_triangle), n_jobs)
