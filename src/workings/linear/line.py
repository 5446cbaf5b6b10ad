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
from workings.engines.linear.scoring import score_width, write_scores, zero_weights
from workings.engines.threads import parallel_map
from workings.table.design import Design
from workings.table.encoded import Encoded
from workings.table.encoding import scanned

_MOST_SCORES, _MOST_COPIED_CELLS = 1 << 17, 1 << 17  # For one task to hold at once.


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
        n_outputs, n_numbers, numbers = (
            len(self.biases),
            len(self.design.means),
            self.design.number_features,
        )
        origin, unmeasured = self.origin[numbers] * (not is_sparse), self.origin.copy()
        unmeasured[numbers] -= origin
        weights = zero_weights(n_numbers, n_outputs)
        weights[:n_numbers, :n_outputs] = self.weights[:, numbers].T
        weights[n_numbers, :n_outputs] = self.biases - np.einsum(
            "ki,i->k", self.weights, unmeasured
        )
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
        padding = [(0, score_width(len(self.biases)) - len(self.biases)), (0, 0)]
        by_feature = np.pad(self.weights, padding).T
        return [group.effects(by_feature[features]) for group, features in self.design.groups()]

    def _write_numbers(self, scores: Array, rows: Rows) -> bool:
        """False if any value was missing or infinite, which always shows in the scores."""
        return write_scores(
            scores, rows, 0, *(self._for_sparse if rows.is_sparse else self._for_dense)
        )

    def _write(self, scores: Array, table: Encoded, span: slice) -> None:
        design = self.design
        if table.is_sparse and design.indicators:
            table, span = table.densified(span), slice(0, len(scores))
        rows = (
            Rows.of_sparse_span(table.data, span)
            if table.is_sparse
            else Rows.of(table.block(span, design.numbers))
        )
        if not self._write_numbers(scores, rows):
            part = scanned(table.take(np.arange(span.start, span.stop)))
            if not self._write_numbers(scores, Rows.of(design.filled_numbers(part))):
                raise ValueError("A row's values are so large that its score overflows.")
        for group, effects in zip(design.indicators, self._effects, strict=True):
            scores += effects.take(group.slots(table.column(group.column)[span]), axis=0)

    def _spans(self, table: Encoded) -> list[slice]:
        data, n_outputs = table.data, len(self.biases)
        cells = data.nnz / table.n_rows if table.is_sparse else table.schema.n_columns
        most_rows = _MOST_SCORES // n_outputs
        is_ready = not isinstance(data, list) and data.dtype == np.float64
        if not (is_ready and (table.is_sparse or data.flags.c_contiguous)):
            most_rows = min(most_rows, int(_MOST_COPIED_CELLS / (cells + 1)))
        work = (cells + 4) * (n_outputs + 4) * (1 + 2 * table.is_sparse)
        return task_spans(table.n_rows, work / 2, most_rows=most_rows)

    def for_each_span(
        self, table: Encoded, use: Callable[[slice, Array], Any], n_jobs: int | None
    ) -> None:
        """Hand over the scores of each run of rows. With several outputs, they are padded."""

        def score(span: slice) -> None:
            scores = np.empty((span.stop - span.start, score_width(len(self.biases))))
            self._write(scores, table, span)
            use(span, scores)

        parallel_map(score, self._spans(table), n_jobs)

    def scores(self, table: Encoded, n_jobs: int | None = None) -> Array:
        """Shape (rows, outputs)."""
        n_outputs = len(self.biases)
        scores = np.empty((table.n_rows, n_outputs))
        if score_width(n_outputs) == n_outputs:
            parallel_map(
                lambda span: self._write(scores[span], table, span), self._spans(table), n_jobs
            )
        else:
            self.for_each_span(
                table, lambda span, part: np.copyto(scores[span], part[:, :n_outputs]), n_jobs
            )
        return scores
