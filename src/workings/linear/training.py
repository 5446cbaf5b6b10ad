"""The training rows as a solver sees them, and the way back to the original units."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array, frozen
from workings.engines.linear.cost import Cost
from workings.engines.linear.cross_products import typical_row
from workings.engines.linear.curvature import Solver, diagonal_solver
from workings.engines.linear.objective import Problem
from workings.engines.linear.rows import Rows, with_constant
from workings.linear.line import Line
from workings.table.design import Design
from workings.table.encoded import Encoded

_FAR = 30  # Standard deviations from 0.


def line_from(design: Design, weights: Array, origin: Array, biases: Array) -> Line:
    """From the weights of the design's features, and the scores at an origin among them."""
    if not design.is_scaled:
        return Line(design, weights, origin, biases)
    return Line(design, weights / design.units, design.centres + origin * design.units, biases)


def scaled_weights(line: Line) -> tuple[Array, Array]:
    """The weights of the design's features, and the scores where those are all 0."""
    design = line.design
    return line.weights * design.units, line.biases + line.weights @ (design.centres - line.origin)


def _feature_matrix(design: Design, table: Encoded) -> Any:
    cells_per_row = len(design.means) + len(design.indicators)
    if table.is_sparse or design.n_features > 3 * cells_per_row + 8:
        return design.sparse_matrix(table)
    return design.matrix(table)


def _nearer_zero(matrix: Any, design: Design) -> tuple[Any, Array]:
    """Only a column with no zeros can be moved and stay sparse, and only it can need to be."""
    means, deviations = design.feature_means, design.feature_deviations
    is_far = np.abs(means) > _FAR * np.where(deviations > 0, deviations, 1)
    if not is_far.any():
        return matrix, 0 * means
    shift = means * (
        is_far & (np.bincount(matrix.indices, minlength=len(means)) == matrix.shape[0])
    )
    values = shift[matrix.indices]
    np.subtract(matrix.data, values, out=values)
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape), shift


@dataclass(frozen=True)
class Training:
    """The features are `matrix` + `shift`, and a solver measures the matrix from `origin`."""

    design: Design
    matrix: Any
    shift: Array
    origin: Array
    targets: Array
    masses: Array | None
    has_intercept: bool

    @classmethod
    def of(
        cls,
        design: Design,
        table: Encoded,
        targets: Array,
        masses: Array | None,
        has_intercept: bool,
        centre: bool,
    ) -> "Training":
        """`centre` is for solvers whose answer does not depend on where a column's 0 is."""
        matrix = _feature_matrix(design, table)
        shift = origin = np.zeros(design.n_features)
        if centre and has_intercept and isinstance(matrix, np.ndarray):
            origin = typical_row(matrix)
        elif centre and has_intercept:
            matrix, shift = _nearer_zero(matrix, design)
        return cls(design, matrix, shift, origin, targets, masses, has_intercept)

    @cached_property
    def rows(self) -> Rows:
        return Rows.of(self.matrix)

    @property
    def total_mass(self) -> float:
        return len(self.targets) if self.masses is None else float(self.masses.sum())

    @property
    def target_centre(self) -> float:
        return float(np.average(self.targets, weights=self.masses)) * self.has_intercept

    @property
    def target_variance(self) -> float:
        return float(np.average((self.targets - self.target_centre) ** 2, weights=self.masses))

    @property
    def kernel_masses(self) -> Array:
        return frozen(np.empty(0) if self.masses is None else self.masses)

    def cost(
        self, loss: int, n_outputs: int, penalty: float, n_jobs: int | None, on_bias: float = 0
    ) -> Cost:
        """The mean loss + ½·(penalty·Σw² + on_bias·b²)/Σ mass."""
        origin = with_constant(self.origin, self.has_intercept)
        targets = frozen(self.targets, np.float64)
        problem = Problem(self.rows, origin, targets, self.kernel_masses, loss, n_outputs)
        penalties = np.append(np.full(len(self.origin), penalty), on_bias) / self.total_mass
        return Cost(problem, penalties, n_jobs)

    def rough_solver(self, cost: Cost) -> Solver:
        means = self.design.feature_means - self.shift - self.origin
        return diagonal_solver(cost, means, self.design.feature_deviations)

    def line(self, weights: Array, n_outputs: int) -> Line:
        """From weights laid out as the kernels have them."""
        own = weights[: len(self.origin) + 1, :n_outputs]
        return line_from(self.design, own[:-1].T.copy(), self.shift + self.origin, own[-1].copy())

    def start(self, coefficients: Any, intercepts: Any, weights: Array, n_outputs: int) -> Array:
        """Fill zero weights from `coef_init` and `intercept_init`, in the original units."""
        n_features = len(self.origin)
        if intercepts is not None and not self.has_intercept:
            raise ValueError("intercept_init was given, but fit_intercept is False.")
        given = _shaped(coefficients, (n_outputs, n_features), "coef_init")
        line = Line(
            self.design,
            given,
            np.zeros(n_features),
            _shaped(intercepts, (n_outputs,), "intercept_init"),
        )
        scaled, biases = scaled_weights(line)
        weights[:n_features, :n_outputs] = scaled.T
        weights[n_features, :n_outputs] = biases + scaled @ (self.shift + self.origin)
        return weights


def _shaped(given: Any, shape: tuple[int, ...], name: str) -> Array:
    if given is None:
        return np.zeros(shape)
    values = np.array(given, float)
    if values.squeeze().shape != np.empty(shape, bool).squeeze().shape:
        wanted = shape[1:] if shape[0] == 1 else shape
        raise ValueError(f"{name} has shape {values.shape}, but this model needs {wanted}.")
    return values.reshape(shape)
