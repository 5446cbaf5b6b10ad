"""Whether clusters are real. Any method will cut up a table that has none.

They count as real if they pass two tests. Their silhouette must beat those of tables made to have
no clusters. And since a skewed table can do that too, the rows must thin out between two of them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import clone

from workings.engines.clustering.centres import squares_to_all
from workings.engines.compiling import Array
from workings.segments.choice import judged, scaled_points
from workings.table.design import Design

_MARGIN = 0.02
_REFERENCE_ROWS, _FEWEST_REFERENCES, _MOST_REFERENCES = 4000, 3, 19
_WINDOW = 1 / 6  # To either side, as a share of the way from one centre to another.
_STANDARD_ERRORS = 2
_FEW_VALUES = 12  # The gaps between counts or ratings are not gaps between clusters.


class Evidence(NamedTuple):
    silhouette: float
    by_chance: float  # The best silhouette of a table with no clusters.
    has_valley: bool

    @property
    def beats_chance(self) -> bool:
        return self.silhouette > self.by_chance + _MARGIN

    @property
    def is_real(self) -> bool:
        return self.beats_chance and self.has_valley


def _references(
    rows: pl.DataFrame, design: Design, points: Array, seed: int
) -> Iterator[pl.DataFrame]:
    """Numbers spread evenly with the same covariance. Labels, and a few numbers, are shuffled."""
    random, n_rows = np.random.default_rng(seed), len(rows)
    counts = np.array([rows.to_series(column).n_unique() for column in design.numbers.tolist()])
    spread = np.flatnonzero(counts > min(_FEW_VALUES, n_rows / 3))
    _, lengths, axes = np.linalg.svd(points[:, spread], full_matrices=False)
    half_widths = lengths * (3 / n_rows) ** 0.5
    for _ in range(np.clip(_REFERENCE_ROWS // n_rows, _FEWEST_REFERENCES, _MOST_REFERENCES)):
        numbers = random.uniform(-half_widths, half_widths, (n_rows, len(lengths))) @ axes
        made = dict(zip(design.numbers[spread].tolist(), numbers.T, strict=True))
        yield pl.DataFrame(
            {
                str(at): made[at] if at in made else column[random.permutation(n_rows)]
                for at, column in enumerate(rows)
            }
        )


def _has_valley(points: Array, labels: Array) -> bool:
    """Whether, along the line from some centre to its nearest, the rows thin out between them."""
    groups = [points[labels == label] for label in np.unique(labels[labels >= 0])]
    centres = np.array([group.mean(axis=0) for group in groups])
    squares = squares_to_all(centres, centres)
    np.fill_diagonal(squares, np.inf)
    for here, there in enumerate(squares.argmin(axis=1)):
        offsets = np.vstack([groups[here], groups[there]]) - centres[here]
        along = offsets @ (centres[there] - centres[here]) / (squares[here, there] or 1)
        first, *between, last = (
            np.count_nonzero(np.abs(along - middle) <= _WINDOW)
            for middle in (0, 0.35, 0.5, 0.65, 1)
        )
        peak, valley = min(first, last), min(between)
        if peak > valley and (
            not valley or peak - valley > _STANDARD_ERRORS * (peak + valley) ** 0.5
        ):
            return True
    return False


def weigh(model: Any, rows: pl.DataFrame, labels: Array, seed: int) -> Evidence | None:
    """For a fitted model, on some of its rows. None if they are all in one cluster."""
    if (trial := judged(model, rows, labels)) is None:
        return None
    (design, points), rival, by_chance = scaled_points(rows), clone(model), 0.0
    if not hasattr(model, "design_"):
        rival.set_params(metric=model.effective_metric_)
    elif hasattr(model, "method_"):
        rival.set_params(method=model.method_)
    rival.set_params(**{model._count_parameter: trial.k})
    for table in _references(rows, design, points, seed):
        found = judged(rival, table, rival.fit_predict(table))
        by_chance = max(by_chance, found.silhouette if found else 0)
    return Evidence(trial.silhouette, by_chance, _has_valley(points, labels))
