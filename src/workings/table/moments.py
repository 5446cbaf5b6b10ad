"""The means and spreads of a table's columns."""

import numpy as np

from workings.engines.compiling import Array
from workings.engines.counts import UNWEIGHTED, Moments, class_moments, sparse_moments
from workings.engines.threads import parallel_reduce, spans
from workings.table.encoded import Encoded

LARGEST_SPREAD = 1e140
_CELLS_PER_BLOCK = 1 << 18


def column_moments(
    table: Encoded,
    columns: Array,
    weights: Array | None,
    n_jobs: int | None,
    classes: Array | None = None,
    n_classes: int = 1,
) -> Moments:
    """Of shape (classes, those columns). A sparse table is measured whole, as one class."""
    weights = UNWEIGHTED if weights is None else weights
    if table.is_sparse:
        return sparse_moments(table.data, weights)
    if not len(columns):
        return Moments.zeros(n_classes, 0)
    parts: list[Moments] = []

    def measure(rows: slice) -> Moments:
        own = None if classes is None else classes[rows]
        with np.errstate(over="ignore", invalid="ignore"):
            return class_moments(table.block(rows, columns), own, n_classes, weights[rows])

    def merge(part: Moments) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            parts[:] = [parts[0].merged(part) if parts else part]

    blocks = spans(table.n_rows, max(_CELLS_PER_BLOCK // len(columns), 16 * n_classes))
    parallel_reduce(measure, blocks, merge, n_jobs)
    return parts[0]


def first_extreme(spreads: Array) -> int | None:
    """The first whose square would overflow or vanish."""
    extreme = ~(spreads <= LARGEST_SPREAD) | ((spreads > 0) & (spreads < 1 / LARGEST_SPREAD))
    return int(extreme.argmax()) if extreme.any() else None


def too_extreme(name: str) -> ValueError:
    return ValueError(
        f"Column {name!r} is too large or small to square. Rescale it to within 1e±140."
    )
