"""A table's numbers replaced by basis functions of them. Its indicators follow, unchanged."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workings.engines.compiling import Array
from workings.engines.linear.basis import write_bumps, write_monomials
from workings.engines.linear.rows import task_spans
from workings.engines.threads import parallel_map
from workings.linear.monomials import Term, count_terms, kernel_coefficient, term_name, terms_of
from workings.table.design import Design
from workings.table.encoded import EVERY_ROW, Encoded

MOST_FUNCTIONS, _MOST_CELLS = 10_000, 1 << 30
_LARGEST_POWER_OF_TEN = 140


@dataclass(frozen=True)
class Mapping(ABC):
    design: Design

    def __post_init__(self) -> None:
        if self.n_functions > MOST_FUNCTIONS:
            raise ValueError(
                f"That would make {self.n_functions:,} features, "
                f"and the limit is {MOST_FUNCTIONS:,}. "
                "Ask for fewer, or use a kernel in SVC or SVR."
            )

    @property
    @abstractmethod
    def n_functions(self) -> int: ...

    @abstractmethod
    def _function_names(self) -> list[str]: ...

    @abstractmethod
    def _write(self, numbers: Array, out: Array) -> None: ...

    @property
    def n_numbers(self) -> int:
        return len(self.design.means)

    @property
    def n_features(self) -> int:
        return self.n_functions + self.design.n_features - self.n_numbers

    @cached_property
    def names(self) -> list[str]:
        return self._function_names() + self.design.names[self.n_numbers :]

    def matrix(self, table: Encoded, n_jobs: int | None, rows: slice = EVERY_ROW) -> Array:
        first, stop, _ = rows.indices(table.n_rows)
        if (stop - first) * self.n_features > _MOST_CELLS:
            raise ValueError(
                f"{stop - first:,} rows of {self.n_features:,} features would take over 8 GiB."
            )
        out = np.empty((stop - first, self.n_features))

        def write(span: slice) -> None:
            features = self.design.matrix(table, slice(first + span.start, first + span.stop))
            self._write(features[:, : self.n_numbers], out[span])
            out[span, self.n_functions :] = features[:, self.n_numbers :]

        parallel_map(
            write, task_spans(len(out), 16 * self.n_features + 1, most_rows=1 << 13), n_jobs
        )
        return out


@dataclass(frozen=True)
class Polynomial(Mapping):
    degree: int

    @property
    def n_functions(self) -> int:
        return count_terms(self.n_numbers, self.degree)

    @cached_property
    def terms(self) -> list[Term]:
        return terms_of(self.n_numbers, self.degree)

    def _function_names(self) -> list[str]:
        return [term_name(term, self.design.names) for term in self.terms]

    def _write(self, numbers: Array, out: Array) -> None:
        limit = 10 ** (_LARGEST_POWER_OF_TEN / self.degree)
        if max(numbers.max(initial=0), -numbers.min(initial=0)) > limit:
            name = self.design.names[np.abs(numbers).max(axis=0).argmax()]
            raise ValueError(f"Column {name!r} is too large to raise to the power {self.degree}.")
        write_monomials(numbers, self.degree, out)


@dataclass(frozen=True)
class KernelPolynomial(Polynomial):
    """Weighted so that the dot product of two rows' functions is (x·z + constant)^degree."""

    constant: float

    @property
    def n_functions(self) -> int:
        """Without a constant, only products of the full degree have any weight."""
        lower = count_terms(self.n_numbers, self.degree - 1) + 1
        return super().n_functions + 1 - lower * (not self.constant)

    @cached_property
    def terms(self) -> list[Term]:
        every = [(), *terms_of(self.n_numbers, self.degree)]
        return every[len(every) - self.n_functions :]

    @cached_property
    def weights(self) -> Array:
        return np.sqrt(
            [kernel_coefficient(term, self.degree, self.constant) for term in self.terms]
        )

    def _function_names(self) -> list[str]:
        factors = (f"√{weight**2:.6g}·" * bool(weight != 1) for weight in self.weights)
        return [
            (factor + name).removesuffix("·1")
            for factor, name in zip(factors, super()._function_names(), strict=True)
        ]

    def _write(self, numbers: Array, out: Array) -> None:
        super()._write(
            numbers, products := np.ones((len(out), count_terms(self.n_numbers, self.degree) + 1))
        )
        every = np.roll(products, 1, axis=1)  # The spare 1 comes to the front.
        out[:, : self.n_functions] = every[:, every.shape[1] - self.n_functions :] * self.weights


@dataclass(frozen=True)
class Radial(Mapping):
    centres: Array  # Among the design's features.
    gamma: float

    @property
    def n_functions(self) -> int:
        return len(self.centres)

    def _function_names(self) -> list[str]:
        return [f"near centre {number}" for number in range(1, len(self.centres) + 1)]

    def _write(self, numbers: Array, out: Array) -> None:
        write_bumps(numbers, self.centres, self.gamma, out)
