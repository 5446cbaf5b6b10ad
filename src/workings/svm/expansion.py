"""Fitted decision functions, f(x) = Σ βₛ·K(xₛ, x) + b, that share their support vectors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array, frozen
from workings.engines.svm.panels import WIDTH
from workings.engines.svm.points import Points
from workings.engines.svm.similarity import LINEAR, PRECOMPUTED
from workings.engines.svm.sums import Terms, keep_values, padded, task_spans, weighted_sums
from workings.engines.threads import parallel_map, spans
from workings.svm.space import Space, query_features
from workings.table.design import Design
from workings.table.encoded import Encoded

_MOST_CELLS_PER_BLOCK, _MOST_ROWS_PER_BLOCK = 1 << 17, 1 << 11
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Expansion:
    """The support vectors are grouped by class, and `betas` is laid out as `dual_coef_` is."""

    space: Space
    support: Array  # Among the rows that the user gave.
    vectors: Any  # Their features. A precomputed kernel has none.
    counts: Array  # Of each group.
    machines: Array  # The one that each row of `betas` belongs to, in each group.
    betas: Array
    intercepts: Array  # About the space's origin.

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def _terms(self) -> Terms:
        return Terms(frozen(self.betas), np.append(0, self.counts.cumsum()), frozen(self.machines))

    @cached_property
    def _sources(self) -> Points:
        points = self.space.points(self.vectors)
        is_given = self.space.function.kind == PRECOMPUTED
        return points._replace(picks=self.support.astype(np.int64)) if is_given else points

    def members(self, machine: int) -> tuple[Array, Array]:
        """Where the machine's own support vectors are in `betas`: the rows, and the columns."""
        groups, rows = np.nonzero(self.machines == machine)
        bounds = self._terms.bounds
        columns = np.concatenate([np.arange(bounds[group], bounds[group + 1]) for group in groups])
        rows = rows.repeat(self.counts[groups])
        is_used = self.betas[rows, columns] != 0
        return rows[is_used], columns[is_used]

    @cached_property
    def weights(self) -> Array:
        """w = Σ βₛ·xₛ for each machine. The origin drops out, since it moves only if Σ β = 0."""
        moved, bounds = self.space.moved(self.vectors), self._terms.bounds
        weights = np.zeros((len(self.intercepts), moved.shape[1]))
        for machines, start, stop in zip(self.machines, bounds, bounds[1:], strict=False):
            weights[machines] += _products(moved[start:stop].T, self.betas[:, start:stop])
        return weights

    @property
    def plain_intercepts(self) -> Array:
        """About the features' own origin."""
        if self.space.function.kind == LINEAR and len(self.space.origin):
            return self.intercepts - (self.weights * self.space.origin).sum(axis=1)
        return self.intercepts

    def kernel_values(self, features: Array) -> Array:
        """K between each support vector and one dense row."""
        out = np.empty((len(self.support), WIDTH))
        if len(out):
            keep_values(self._sources, self.space.points(features), out, np.arange(len(out)), 1)
        return out[:, 0]

    @cached_property
    def _screen(self) -> tuple[Points, Array, float]:
        """The sources in singles, each machine's Σ |βₛ|·‖xₛ‖, and the largest ‖xₛ‖."""
        lengths, sizes = self._sources.lengths, np.zeros(len(self.intercepts))
        np.add.at(sizes, self.machines.repeat(self.counts, axis=0).T, np.abs(self.betas) * lengths)
        return self._sources.in_singles(), sizes, lengths.max(initial=0)

    def _sum(self, sources: Points, targets: Points) -> Array:
        sums = weighted_sums(sources, self._terms, len(self.intercepts), targets, 1)
        return sums + self.intercepts[:, None]

    def _signs(self, targets: Points) -> Array:
        """Decisions in single precision, worked again in full wherever a sign could be wrong."""
        sources, sizes, longest = self._screen
        decisions = self._sum(sources, targets.in_singles())
        # K ≤ 1, so an error of δ ≤ 0.1 in ln K is one of under 1.1·δ in K.
        reach = targets.single_error * targets.lengths
        is_sure = (np.abs(decisions) > 1.1 * sizes[:, None] * reach + _ROUNDING).all(axis=0)
        if len(doubtful := np.flatnonzero(~is_sure | (reach * longest > 0.1))):
            decisions[:, doubtful] = self._sum(self._sources, targets.take(doubtful))
        return decisions

    def _decide(self, features: Any, signs_only: bool) -> Array:
        if self.space.function.kind == LINEAR:
            return _products(self.space.moved(features), self.weights) + self.intercepts[:, None]
        targets = self.space.points(features)
        if signs_only and self._sources.suit_singles:
            return self._signs(targets)
        return self._sum(self._sources, targets)

    def map_decisions(
        self,
        design: Design,
        table: Encoded,
        finish: Callable[[Array], Array],
        signs_only: bool,
        n_jobs: int | None,
    ) -> Array:
        """`finish` turns a block's decisions, of shape (machines, rows), into each row's result."""
        keep_sparse = sparse.issparse(self.vectors)

        def decide(panels: slice) -> Array:
            rows = slice(panels.start * WIDTH, min(panels.stop * WIDTH, table.n_rows))
            with np.errstate(over="ignore", invalid="ignore"):
                decisions = self._decide(
                    query_features(design, table, rows, keep_sparse), signs_only
                )
            if not np.isfinite(decisions).all():
                row = rows.start + np.isfinite(decisions).all(axis=0).argmin()
                raise ValueError(f"Row {row + 1:,} has numbers so large that the kernel overflows.")
            return finish(decisions)

        blocks = self._blocks(table.n_rows, design.n_features, table.is_sparse and keep_sparse)
        if len(blocks) == 1:
            return decide(blocks[0])
        return np.concatenate(parallel_map(decide, blocks, n_jobs))

    def _blocks(self, n_rows: int, n_features: int, is_sparse: bool) -> list[slice]:
        """Runs of panels that take little memory, and little time."""
        n_panels, n_machines = padded(n_rows) // WIDTH, len(self.intercepts)
        if n_panels == 1:
            return [slice(0, 1)]
        most_rows = min(
            _MOST_CELLS_PER_BLOCK // (n_machines + 1 + n_features * (not is_sparse)),
            _MOST_ROWS_PER_BLOCK,
        )
        work = n_features * n_machines
        if self.space.function.kind != LINEAR:
            work = len(self.support) * (self._sources.work + len(self.betas))
        first = task_spans(n_panels, WIDTH * work + 1)[-1]
        return spans(n_panels, min(first.stop - first.start, most_rows // WIDTH))


def _products(matrix: Any, vectors: Array) -> Array:
    """vectors · matrixᵀ, without BLAS, whose rounding depends on the batch and the threads."""
    if isinstance(matrix, np.ndarray):
        return np.einsum("kc,rc->kr", vectors, matrix)
    return (matrix @ vectors.T).T
