"""How an estimator turns a table into points, and measures the distances between them."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from workings.base.estimator import Estimator, State
from workings.base.features import SCALE, needs_scaling
from workings.base.parameters import number, one_of
from workings.base.saving import saved_array
from workings.engines.compiling import Array, frozen
from workings.engines.distances import metrics
from workings.engines.distances.extents import extents
from workings.engines.distances.metrics import Metric
from workings.table.encoded import EVERY_ROW, Encoded
from workings.table.moments import LARGEST_SPREAD, column_moments, first_extreme, too_extreme
from workings.table.schema import Kind, Schema
from workings.table.training import TrainingData

# Model files hold a position in this list, so add only to its end.
_KINDS = {
    "euclidean": metrics.EUCLIDEAN,
    "manhattan": metrics.MANHATTAN,
    "chebyshev": metrics.CHEBYSHEV,
    "minkowski": metrics.MINKOWSKI,
    "cosine": metrics.COSINE,
    "hamming": metrics.GOWER,
    "gower": metrics.GOWER,
    "precomputed": metrics.PRECOMPUTED,
}
_ALIASES = {
    "l2": "euclidean",
    "seuclidean": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
}
_NAME_OF_POWER = {1: "manhattan", 2: "euclidean", math.inf: "chebyshev"}

_LEAST_DEVIATION = 1e-300

METRIC = one_of("auto", *_KINDS, *_ALIASES)
SPACE_RULES = {"metric": METRIC, "p": number(0, ends="(]"), "scale": SCALE}


@dataclass(frozen=True)
class Space:
    """See `engines.distances.metrics` for the formulas, and for what a gap or a level counts as.

    Points keep their own units, since the metric scales their differences. Only for the cosine
    are they changed. So a method that needs coordinates, such as k-means, should use a `Design`.
    """

    schema: Schema
    name: str  # A key of `_KINDS`.
    p: float
    is_scaled: bool  # By standard deviations. Gower's distance always uses ranges instead.
    columns: Array  # Those that had a value in training or, if precomputed, the rows kept.
    ranges: Array
    means: Array  # 0 unless scaled.
    deviations: Array  # 1 unless scaled.

    @classmethod
    def learn(
        cls,
        data: TrainingData,
        metric: str = "auto",
        p: float = 2,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> tuple["Space", Array]:
        """Also gives the training rows' points."""
        table, schema = data.table, data.table.schema
        if p != 2 and metric not in ("auto", "minkowski"):
            raise ValueError(f"p is the power of metric='minkowski', and {metric!r} has none.")
        columns = _rows_as_columns(data) if metric == "precomputed" else _known_columns(schema)
        values = frozen(table.block(EVERY_ROW, columns))
        ranges, has_gaps = extents(values)
        name = _ALIASES.get(metric, metric)
        has_labels = any(column.has_levels for column in schema.special.values())
        if metric == "auto" and p == 2 and (has_labels or has_gaps):
            name = "gower"
        elif metric in ("auto", "minkowski"):
            name = _NAME_OF_POWER.get(p, "minkowski")
        is_scaled = metric == "seuclidean" or needs_scaling(scale, schema)
        is_scaled &= name not in ("gower", "hamming", "precomputed")
        _check_sizes(schema, name, columns, ranges, is_scaled)
        means, deviations = np.zeros(len(columns)), np.ones(len(columns))
        if is_scaled:
            counts, means, squares = (
                m[0] for m in column_moments(table, columns, data.weights, n_jobs)
            )
            varies = (ranges > 0) & (squares > 0)
            deviations[varies] = np.sqrt(squares[varies] / counts[varies])
        power = float(p) if name == "minkowski" else 2.0
        space = cls(schema, name, power, is_scaled, columns, ranges, means, deviations)
        return space, space.points_of(values)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what is cached, whose arrays would no longer be frozen."""
        return Space, tuple(getattr(self, field.name) for field in fields(self))

    @cached_property
    def is_matched(self) -> Array:
        """The columns whose values are only the same or not. For Gower, constant ones too."""
        is_nominal = self.schema.level_counts(Kind.NOMINAL)[self.columns] >= 0
        return is_nominal | (self.name == "hamming") | ((self.name == "gower") & (self.ranges == 0))

    @cached_property
    def units(self) -> Array:
        """What each column's differences are divided by."""
        return np.where(
            self.is_matched, 1, self.ranges if self.name == "gower" else self.deviations
        )

    @cached_property
    def metric(self) -> Metric:
        kind, count = _KINDS[self.name], len(self.columns)
        if self.name in ("cosine", "precomputed"):
            return Metric.of(kind, count + (self.name == "cosine"))
        return Metric.of(kind, count, self.p, 1 / self.units, self.is_matched, self.ranges)

    def values(self, table: Encoded, rows: slice = EVERY_ROW) -> Array:
        """The encoded cells of `columns`. Save these, and get points from `points_of`."""
        return frozen(table.block(rows, self.columns))

    def points(self, table: Encoded, rows: slice = EVERY_ROW) -> Array:
        """A frozen matrix for the distance engine. It may be the user's own memory."""
        return self.points_of(self.values(table, rows))

    def points_of(self, values: Array) -> Array:
        if self.name == "precomputed" and not values.min(initial=0) >= 0:
            raise ValueError(
                "Negative values in data, or gaps. Precomputed distances must be 0 or more, "
                "with none missing."
            )
        if self.name != "cosine":
            return frozen(values)
        if self.is_matched.any() or np.isnan(values.min(initial=0)):
            column = self.columns[(self.is_matched | np.isnan(values).any(axis=0)).argmax()]
            raise ValueError(
                f"The cosine needs a number in every cell, but column {self.schema.name(column)!r} "
                "has labels or gaps. Use metric='gower'."
            )
        return frozen(metrics.directions((values - self.means) / self.deviations))

    def state(self) -> dict[str, Array]:
        return {
            "space": np.array([list(_KINDS).index(self.name), self.p, self.is_scaled], float),
            "space_columns": self.columns.astype(float),
            "space_ranges": self.ranges,
            "space_means": self.means,
            "space_deviations": self.deviations,
        }

    @classmethod
    def restore(cls, schema: Schema, state: State) -> "Space":
        position, p, is_scaled = saved_array(state, "space", (3,), 0)
        shape = (state["space_columns"].size,)
        columns, ranges = (
            saved_array(state, f"space_{k}", shape, 0) for k in ("columns", "ranges")
        )
        means = saved_array(state, "space_means", shape)
        deviations = saved_array(state, "space_deviations", shape, _LEAST_DEVIATION)
        is_in_order = len(columns) and (np.diff(columns) >= 1).all()
        if position >= len(_KINDS) or p == 0 or not is_in_order or columns[-1] >= schema.n_columns:
            raise ValueError("its distance does not match its columns")
        name, positions = list(_KINDS)[int(position)], columns.astype(np.intp)
        _check_sizes(schema, name, positions, ranges, bool(is_scaled))
        return cls(schema, name, float(p), bool(is_scaled), positions, ranges, means, deviations)

    def saved_values(self, state: State, key: str) -> Array:
        """Rows of `values` from a file, checked. They may have gaps, and there is at least one."""
        values = state[key]
        if values.dtype != np.float64 or values.shape[1:] != self.columns.shape or not len(values):
            raise ValueError(f"its {key} have the wrong shape or type")
        n_levels = self.schema.level_counts(Kind.NOMINAL, Kind.ORDINAL)[self.columns]
        codes = values[:, n_levels >= 0]
        if np.isinf(values).any() or ((codes < 0) | (codes >= n_levels[n_levels >= 0])).any():
            raise ValueError(f"its {key} are out of range")
        return frozen(values)


def _known_columns(schema: Schema) -> Array:
    empty = [position for position, column in schema.special.items() if column.kind == Kind.EMPTY]
    every = np.arange(schema.n_columns)
    return np.delete(every, empty) if 0 < len(empty) < len(every) else every


def _rows_as_columns(data: TrainingData) -> Array:
    if data.table.schema.special or data.table.schema.n_columns != data.n_given:
        raise ValueError(
            "Precomputed distances must be a square matrix of numbers, but X has shape "
            f"({data.n_given}, {data.table.schema.n_columns})."
        )
    return data.given_positions


def _check_sizes(schema: Schema, name: str, columns: Array, ranges: Array, is_scaled: bool) -> None:
    """Unless each column is scaled up, a tiny one does no harm beside a larger."""
    if name in ("hamming", "precomputed"):
        return
    is_harmless = not (is_scaled or name == "gower") and ranges.max() >= 1 / LARGEST_SPREAD
    if (extreme := first_extreme(np.maximum(ranges, float(is_harmless)))) is not None:
        raise too_extreme(schema.name(columns[extreme]))


class SpaceModel(Estimator):
    """Call `_learn_space` in fitting and `_restore_space` in loading. Save `space_.state()`.

    Add `SPACE_RULES` to the rules, for these parameters. For the working, see `space_working`.

    metric : "auto" is Gower's distance if a column has labels or gaps, and otherwise
        Minkowski's with the power `p`.
    scale : whether differences are divided by the column's standard deviation. "auto" does so if
        a column is not continuous. Gower's and Hamming's distances have no units to scale.
    """

    metric: str = "auto"
    p: float = 2
    scale: bool | str = "auto"
    space_: Space

    def _learn_space(self, data: TrainingData) -> Array:
        """Sets `space_`, and gives the training rows' points."""
        self.space_, points = Space.learn(data, self.metric, self.p, self.scale, self._threads)
        return points

    def _restore_space(self, state: State) -> Space:
        self.space_ = Space.restore(self.schema_, state)
        return self.space_

    @property
    def effective_metric_(self) -> str:
        return self.space_.name

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
