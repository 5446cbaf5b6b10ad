"""A fitted machine as the plain arrays of a model file, and the checks on reading them back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workings.base.estimator import State
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.svm.similarity import PRECOMPUTED, RBF, RBF_BY_DIFFERENCES, KernelFunction
from workings.engines.svm.solution import Ending, Solution
from workings.svm.expansion import Expansion
from workings.svm.layout import machines_of_groups
from workings.svm.space import KINDS, Space, canonical
from workings.table.design import Design
from workings.table.training import TrainingData

_LARGEST = 1e150  # No fit gives more, and a product of two stays finite.


class Outcome(NamedTuple):
    """What a fit found out, beyond what predictions need."""

    slacks: Array
    squared_norms: Array
    objectives: Array
    steps: Array
    n_given: int
    is_solved: bool

    @classmethod
    def of(cls, solutions: Sequence[Solution], slacks: Array, data: TrainingData) -> "Outcome":
        figures = np.array([(s.squared_norm, s.objective, s.steps) for s in solutions], float)
        squared_norms, objectives, steps = figures.reshape(-1, 3).T
        is_solved = all(solution.ending == Ending.CONVERGED for solution in solutions)
        return cls(slacks, squared_norms, objectives, steps, data.n_given, is_solved)


def to_state(expansion: Expansion, outcome: Outcome) -> dict[str, Array]:
    function, vectors = expansion.space.function, expansion.vectors
    is_sparse = sparse.issparse(vectors)
    flags = function.kind == RBF_BY_DIFFERENCES, is_sparse, outcome.is_solved
    parts = {
        "flags": flags,
        "gamma": [function.gamma],
        "origin": expansion.space.origin,
        "rows_given": [outcome.n_given],
        "support": expansion.support,
        "counts": expansion.counts,
        "vectors": vectors.data if is_sparse else vectors,
        "betas": expansion.betas,
        "intercepts": expansion.intercepts,
        "slacks": outcome.slacks,
        "squared_norms": outcome.squared_norms,
        "objectives": outcome.objectives,
        "steps": outcome.steps,
    }
    if is_sparse:
        parts |= {"vector_starts": vectors.indptr, "vector_columns": vectors.indices}
    return {key: np.asarray(part, np.float64) for key, part in parts.items()}


def _numbers(state: State, key: str, shape: tuple[int, ...], least: float = -_LARGEST) -> Array:
    array = saved_array(state, key, shape, least)
    if (array > _LARGEST).any():
        raise ValueError(f"its {key} are out of range")
    return array


def _positions(state: State, key: str, count: int, limit: int) -> Array:
    """Whole numbers from 0 to below the limit."""
    array = saved_array(state, key, (count,), 0)
    if (array >= limit).any() or (array % 1).any():
        raise ValueError(f"its {key} are out of range")
    return array.astype(np.int64)


def _sparse_vectors(state: State, shape: tuple[int, int]) -> Any:
    n_cells = state["vectors"].size
    starts = _positions(state, "vector_starts", shape[0] + 1, n_cells + 1)
    if starts[0] != 0 or starts[-1] != n_cells or (np.diff(starts) < 0).any():
        raise ValueError("its vector_starts are out of order")
    columns = _positions(state, "vector_columns", n_cells, shape[1])
    values = _numbers(state, "vectors", (n_cells,))
    return canonical(sparse.csr_array((values, columns, starts), shape))


def from_state(
    state: State, model: Any, design: Design, n_classes: int
) -> tuple[Expansion, Outcome]:
    kind, n_features = KINDS[model.kernel], design.n_features
    by_differences, is_sparse, is_solved = map(bool, _positions(state, "flags", 3, 2))
    n_machines = n_classes * (n_classes - 1) // 2 if n_classes else 1
    intercepts = _numbers(state, "intercepts", (n_machines,))
    n_given = int(_positions(state, "rows_given", 1, 2**31)[0])
    machines = machines_of_groups(n_classes)
    counts = _positions(state, "counts", len(machines), n_given + 1)
    n_support = int(counts.sum())
    support = _positions(state, "support", n_support, n_given).astype(np.int32)
    origin = _numbers(state, "origin", (n_features if state["origin"].size else 0,))

    is_given = kind == PRECOMPUTED
    if (
        (by_differences and (kind != RBF or is_sparse))
        or (len(origin) and (is_sparse or model.kernel not in ("linear", "rbf")))
        or (is_given and (is_sparse or n_given != n_features))
    ):
        raise ValueError("its support vectors do not suit its kernel")
    if is_sparse:
        vectors = _sparse_vectors(state, (n_support, n_features))
    else:
        vectors = _numbers(state, "vectors", (0, 0) if is_given else (n_support, n_features))
    function = KernelFunction(
        RBF_BY_DIFFERENCES if by_differences else kind,
        float(saved_array(state, "gamma", (1,), 0)[0]),
        float(model.coef0),
        int(model.degree),
    )
    shape = (machines.shape[1], n_support)
    betas = _numbers(state, "betas", shape)
    outcome = Outcome(
        saved_array(state, "slacks", shape, 0),
        saved_array(state, "squared_norms", (n_machines,)),
        saved_array(state, "objectives", (n_machines,)),
        _positions(state, "steps", n_machines, 2**53),
        n_given,
        is_solved,
    )
    space = Space(function, origin)
    return Expansion(space, support, vectors, counts, machines, betas, intercepts), outcome
