"""A fitted linear function of a table's features, and its scores for new rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workings.base.estimator import State
from workings.base.saving import saved_array
from workings.engines.compiling import Array, frozen
from workings.engines.linear.rows import Rows, task_spans, with_constant
from workings.engines.linear.scoring import scores_of, zero_weights
from workings.engines.threads import parallel_map
from workings.table.design import Design
from workings.table.encoded import Encoded
from workings.table.encoding import scanned

_MOST_SCORES, _MOST_COPIED_CELLS = 1 << 16, 1 << 17  # For one task to hold at once.


@dataclass(frozen=True)
class Line:
    """score = weights·(x − origin) + bias, for each output, with x in its original units.

    Measuring from an origin near the rows keeps a large offset from costing precision.
    """

    design: Design
    weights: Array  # Shape (outputs, features).
    origin: Array
    biases: Array

    @classmethod
    def from_state(cls, state: State, design: Design, n_outputs: int) -> "Line":
        n_features = design.n_features
        weights = saved_array(state, "weights", (n_outputs, n_features))
        origin = saved_array(state, "origin", (n_features,))
        return cls(design, weights, origin, saved_array(state, "biases", (n_outputs,)))

    def to_state(self) -> dict[str, Array]:
        return {"weights": self.weights, "origin": self.origin, "biases": self.biases}

    @property
    def intercepts(self) -> Array:
        return self.biases - np.einsum("ki,i->k", self.weights, self.origin)

    def _laid_out(self, is_sparse: bool) -> tuple[Array, Array]:
        """The origin and weights of the numbers, as the kernel reads them."""
        n_outputs, n_numbers = len(self.biases), len(self.design.means)
        measured = 0 if is_sparse else n_numbers
        weights, origin = (
            zero_weights(n_numbers, n_outputs),
            self.origin[:n_numbers] * (not is_sparse),
        )
        weights[:n_numbers, :n_outputs] = self.weights[:, :n_numbers].T
        rest = np.einsum("ki,i->k", self.weights[:, measured:], self.origin[measured:])
        weights[n_numbers, :n_outputs] = self.biases - rest
        return with_constant(origin, True), frozen(weights)

    @cached_property
    def _for_dense(self) -> tuple[Array, Array]:
        return self._laid_out(is_sparse=False)

    @cached_property
    def _for_sparse(self) -> tuple[Array, Array]:
        return self._laid_out(is_sparse=True)

    @cached_property
    def _effects(self) -> list[Array]:
        """For each column with indicators, what each level adds to the scores."""
        padding = [(0, self._for_dense[1].shape[1] - len(self.biases)), (0, 0)]
        by_feature = np.pad(self.weights, padding).T
        return [group.effects(by_feature[features]) for group, features in self.design.groups()]

    def _of_numbers(self, rows: Rows) -> Array | None:
        """None if any value was missing or infinite, which always shows in the scores."""
        origin, weights = self._for_sparse if rows.is_sparse else self._for_dense
        scores = scores_of(rows, slice(0, rows.n_rows), origin, weights)
        return scores if np.isfinite(scores).all() else None

    def _scores(self, table: Encoded, span: slice) -> Array:
        design = self.design
        if table.is_sparse and design.indicators:
            return self._scores(table.densified(span), slice(0, span.stop - span.start))
        if table.is_sparse:
            scores = self._of_numbers(Rows.of_sparse_span(table.data, span))
        else:
            scores = self._of_numbers(Rows.of(table.block(span, design.numbers)))
        if scores is None:
            part = scanned(table.take(np.arange(span.start, span.stop)))
            scores = self._of_numbers(Rows.of(design.filled_numbers(part)))
        if scores is None:
            raise ValueError("A row's values are so large that its score overflows.")
        for group, effects in zip(design.indicators, self._effects, strict=True):
            scores += effects.take(group.slots(table.column(group.column)[span]), axis=0)
        return scores

    def for_each_span(
        self, table: Encoded, use: Callable[[slice, Array], Any], n_jobs: int | None
    ) -> None:
        """Hand over the scores of each run of rows. With several outputs, they are padded."""
        data, n_outputs = table.data, len(self.biases)
        cells = data.nnz / table.n_rows if table.is_sparse else table.schema.n_columns
        most_rows = _MOST_SCORES // n_outputs
        if (
            isinstance(data, list)
            or data.dtype != np.float64
            or not (table.is_sparse or data.flags.c_contiguous)
        ):
            most_rows = min(most_rows, int(_MOST_COPIED_CELLS / (cells + 1)))
        work = (cells + 4) * (n_outputs + 4) * (1 + 2 * table.is_sparse)
        spans = task_spans(table.n_rows, work / 2, most_rows=most_rows)
        parallel_map(lambda span: use(span, self._scores(table, span)), spans, n_jobs)

    def scores(self, table: Encoded, n_jobs: int | None = None) -> Array:
        """Shape (rows, outputs)."""
        scores = np.empty((table.n_rows, len(self.biases)))
        self.for_each_span(
            table, lambda span, part: np.copyto(scores[span], part[:, : scores.shape[1]]), n_jobs
        )
        return scores
