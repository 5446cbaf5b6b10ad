"""Sequences of numbers: reading them, measuring them, and finding means to start from."""

from typing import Any

import numpy as np

from workings.engines.clustering.lloyd import Cloud, run_lloyd
from workings.engines.clustering.seeding import spread_rows
from workings.engines.compiling import Array, frozen
from workings.engines.sequences.normals import Normals
from workings.sequences.layout import Observed, Parts
from workings.table.encoded import Encoded
from workings.table.encoding import match_table
from workings.table.moments import column_moments, first_extreme, too_extreme
from workings.table.schema import Schema
from workings.table.sources import open_source

_FLOOR_SHARE, _WILD = 1e-6, 100
_ROWS_SAMPLED, _ROWS_PER_STATE = 4096, 64
_K_MEANS_RUNS, _K_MEANS_ROUNDS, _K_MEANS_TOLERANCE = 5, 50, 1e-3


def stacked(parts: Parts, lengths: Any, schema: Schema, n_jobs: int | None) -> Observed:
    tables = parts.items
    if parts.is_nested and all(
        isinstance(table, np.ndarray) and table.shape[1:] == (schema.n_columns,) for table in tables
    ):
        sizes, tables = list(map(len, tables)), [np.concatenate(tables)]
    else:
        sizes = [open_source(table).shape[0] for table in tables]
    blocks = []
    for table in tables:
        is_lone = schema.n_columns == 1 and isinstance(table, np.ndarray)
        encoded = match_table(table, Schema(1) if is_lone else schema, "GaussianHMM", n_jobs)
        blocks.append(encoded.block())
    values = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    return parts.observed(frozen(values), sizes, lengths)


def _variance_floor(column: Array) -> float:
    """Far below the noise from one position to the next, whatever the units, levels or outliers."""
    stride = len(column) // _ROWS_SAMPLED + 1
    steps = np.abs(column[1::stride] - column[:-1:stride])
    if not len(steps := steps[steps > 0]):  # Changes are rare, or there are gaps between them.
        known = column[column == column]
        steps = np.abs(np.diff(known))
        steps = steps[steps > 0] if steps.any() else [abs(known[0]) or 1]
    return float(_FLOOR_SHARE * np.sort(steps)[len(steps) // 4] ** 2)


def measure(
    values: Array, schema: Schema, floor: float | None, n_jobs: int | None
) -> tuple[Array, Array, Array]:
    """Each column's mean and variance, and the least variance that a state may have in it."""
    table, columns = Encoded(schema, len(values), values), np.arange(schema.n_columns)
    (counts,), (means,), (squares,) = column_moments(table, columns, None, n_jobs)
    if not counts.all():
        raise ValueError(f"Column {schema.name(int(counts.argmin()))!r} has no values.")
    with np.errstate(over="ignore"):
        floors = np.array([floor or _variance_floor(column) for column in values.T], float)
    for variances in (squares / counts, np.maximum(floors, 1e-300)):
        if (extreme := first_extreme(np.sqrt(variances))) is not None:
            raise too_extreme(schema.name(extreme))
    return means, squares / counts, floors


def without_wild_values(values: Array, whole: Normals) -> Normals:
    """One value of 10¹² would give a variance under which all the others look alike."""
    means, variances = whole.means.copy(), whole.variances.copy()
    for position, column in enumerate(values[:: len(values) // _ROWS_SAMPLED + 1].T):
        known = np.sort(column[column == column])
        cut = len(known) // 100 + 1
        if (
            len(known) > 4 * cut
            and 0 < (usual := known[cut:-cut]).var() < variances[0, position] / _WILD
        ):
            means[:, position], variances[:, position] = usual.mean(), usual.var()
    return Normals(means, variances)


def first_means(values: Array, whole: Normals, random: np.random.Generator, polish: bool) -> Array:
    """By k-means on a standardised sample, or without `polish`, just rows that are well apart."""
    k, centre, deviations = len(whole.means), whole.means[0], np.sqrt(whole.variances[0])
    n_rows = min(len(values), max(_ROWS_SAMPLED, _ROWS_PER_STATE * k))
    units, width = np.where(deviations > 0, deviations, 1), values.shape[1]
    rows = (values[random.choice(len(values), n_rows, replace=False)] - centre) / units
    gaps = np.isnan(rows).sum(axis=1)  # Filled with the mean, they would form a cluster.
    rows = np.nan_to_num(rows[gaps <= np.sort(gaps)[max(k - 1, n_rows // 20)]]).clip(-_WILD, _WILD)
    cloud = Cloud.of(rows, None, np.zeros(width), np.ones(width))
    legacy = np.random.RandomState(random.bit_generator)

    def seeds() -> Array:
        return rows[spread_rows(cloud, k, legacy, 1)]

    if not polish:
        return seeds() * units + centre
    runs = (
        run_lloyd(cloud, seeds(), _K_MEANS_ROUNDS, _K_MEANS_TOLERANCE, 1)
        for _ in range(_K_MEANS_RUNS)
    )
    # Rounded, so that the data's units cannot decide between runs that found the same clusters.
    return min(runs, key=lambda run: round(run.inertia, 3)).centres * units + centre
