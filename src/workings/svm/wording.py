"""What the workings of a fit and of a prediction share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from workings.base.features import design_conventions
from workings.engines.compiling import Array
from workings.steps import blocks
from workings.steps.expressions import Expression, Number, chain
from workings.svm.pairs import class_pairs

MOST_TERMS = 6
MOST_MACHINES = 3

_KERNELS = {
    "linear": "The kernel is linear: K(x, z) = x·z.",
    "poly": "The kernel is K(x, z) = (γ·x·z + {coef0:g})^{degree}, with γ = {gamma:.4g}.",
    "rbf": "The kernel is radial: K(x, z) = exp(−γ·‖x − z‖²), with γ = {gamma:.4g}.",
    "sigmoid": "The kernel is sigmoid: K(x, z) = tanh(γ·x·z + {coef0:g}), with γ = {gamma:.4g}.",
    "precomputed": "The table holds the kernel's values, with a column for each training row.",
}


def kernel_name(model: Any) -> str:
    return model.fitted_params_["kernel"]


def coefficient(model: Any) -> str:
    """A support vector's coefficient, as textbooks write it."""
    return {"classification": "αᵢ·yᵢ", "regression": "βᵢ", None: "αᵢ"}[model._task]


def conventions(model: Any) -> list[str]:
    name = kernel_name(model)
    kernel = _KERNELS[name].format(**model._expansion.space.function._asdict())
    features = [] if name == "precomputed" else design_conventions(model.design_)
    return [*features, f"{kernel} Training rows are counted from 1."]


def sides(model: Any, machine: int) -> tuple[str, str]:
    """The labels of a machine's positive class and its negative one."""
    positive, negative = class_pairs(len(model.classes_))[machine]
    return str(model.classes_[positive]), str(model.classes_[negative])


def dense_vectors(model: Any, columns: Array, features: Any = slice(None)) -> Array:
    vectors = model._expansion.vectors[columns][:, features]
    return vectors.toarray() if sparse.issparse(vectors) else vectors


def tidy(value: float, size: float = 1.0) -> Number:
    """A result that is 0 but for the rounding of numbers of this size is shown as 0."""
    return Number(0.0 if abs(value) < 1e-13 * size else float(value))


def largest(values: Array, most: int = MOST_TERMS) -> Array:
    """The positions of the values largest in size, in their own order."""
    return np.array(blocks.largest(np.abs(values), most), np.intp)


def partial_sum(
    terms: Sequence[Expression], values: Array, shown: Array, *last: Expression
) -> tuple[Expression, str]:
    """The terms at `shown`, then the other values as one number, and a note that says so."""
    rest = np.delete(values, shown)
    parts = [*terms, *[Number(rest.sum())] * bool(len(rest)), *last]
    note = f"{len(rest):,} more terms are shown as one" if len(rest) > 1 else ""
    return chain("+", parts or [0]), note


def dot_product(left: Array, right: Array, *last: Expression) -> tuple[Expression, str]:
    shown = largest(left * right)
    terms = [tidy(left[at], np.abs(left).max()) * right[at] for at in shown]
    return partial_sum(terms, left * right, shown, *last)
