"""The bits that it takes to write down a model, and to correct its predictions."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaln

from workings.base.foreign import Foreign, with_origin
from workings.base.members import is_ours
from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Formula
from workings.steps.expressions import PI, Expression, Number, call, chain
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table, match_table
from workings.table.schema import Kind
from workings.theory.trained import Trained, linear_weights

_MOST_TERMS_SHOWN = 8


class Code(NamedTuple):
    """How something is written down, and the bits for each part of that."""

    explanation: str
    parts: list[Formula]

    @property
    def bits(self) -> float:
        return math.fsum(part.result.value for part in self.parts)


def part(label: str, bits: Expression, note: str = "") -> Formula:
    return Formula(label, bits, Number(bits.evaluate()), note)


def _each(count: int, n_choices: float) -> Expression:
    return Number(count) * call("log2", n_choices)


def _subset(what: str, size: int, total: int) -> list[Formula]:
    """Say how many were chosen, and then which set of that size."""
    nats = -math.log(total + 1) - betaln(total - size + 1, size + 1)
    bits: Expression = Number(nats / math.log(2) if 0 < size < total else 0)
    if bits.evaluate() < 40:
        bits = call("log2", math.comb(total, size))
    return [
        part(f"how many {what}", call("log2", Number(total) + 1)),
        part(f"which {what}", bits, f"log₂ of {total:,} choose {size:,}"),
    ]


def exception_code(n_errors: int, n_rows: int, n_classes: int, kind: str) -> Code:
    wrong = f"The model gets {n_errors:,} of {counted(n_rows, 'row')} wrong."
    labels = [part("their classes", _each(n_errors, n_classes - 1))] if n_classes > 2 else []
    if kind == "list":
        how = "Each is named by its row number."
        rows = [part("which rows", _each(n_errors, n_rows))]
    else:
        how = "The code says how many, and then which set of that many rows."
        rows = _subset("rows", n_errors, n_rows)
    which = "Each has one of the other classes." if labels else "Each must have the other class."
    return Code(f"{wrong} {how} {which * bool(n_errors)}".strip(), rows + labels)


def _resolution(values: Array) -> float:
    """The smallest gap between two targets."""
    gaps = np.diff(np.unique(values))
    gaps = gaps[gaps > 1e-13 * np.abs(values).max()]  # Any smaller one is only rounding.
    return float(gaps.min()) if len(gaps) else 1.0


def _spread(deviations: Array, step: float) -> Expression:
    """Their mean square in steps, with that of rounding to a step."""
    return Number(float(np.mean(deviations**2))) / Number(step) ** 2 + Number(1) / 12


def residual_code(trained: Trained) -> Code:
    values, n_rows = trained.target.values, trained.n_rows
    spread = _spread(values - trained.predictions, step := _resolution(values))
    residuals = Number(n_rows) / 2 * call("log2", Number(2) * PI * call("exp", 1) * spread)
    explanation = (
        "Each residual is sent with a normal code, to the nearest q: the smallest gap between two "
        f"targets, which is {step:.4g}. That takes ½·log₂(2πe·(MSE/q² + 1/12)) bits a row."
    )
    return Code(explanation, [_numbers("their variance", 1, n_rows), part("residuals", residuals)])


def _numbers(label: str, count: int, n_rows: int) -> Formula:
    """n rows settle a number only to about 1/√n, so finer digits would be wasted."""
    return part(label, _each(count, n_rows) / 2)


def _fitted_numbers(label: str, count: int, trained: Trained) -> list[Formula]:
    """A regressor's span the targets' spread, and must be as fine as its residuals are small.

    Otherwise a model that stored every target would get their digits for nothing.
    """
    parts, values = [_numbers(label, count, trained.n_rows)], trained.target.values
    if trained.target.classes is None:
        step = _resolution(values)
        before, after = (
            _spread(values - guess, step).evaluate()
            for guess in (values.mean(), trained.predictions)
        )
        if before > after:
            note = "the fit divides the variance by this"
            parts.append(part("finer digits", _each(count, before / after) / 2, note))
    return parts


def model_code(trained: Trained, X: Any) -> Code | None:
    learner = trained.learner
    precision = "Each takes ½·log₂(rows) bits, since the rows settle it no more finely."
    if trained.target.classes is None:
        precision = "Each takes ½·log₂(rows) bits, and more digits the closer the fit is."
    if hasattr(learner, "tree_") and hasattr(learner, "get_n_leaves"):
        return _tree_code(trained, X)
    if hasattr(learner, "coefs_"):
        count = sum(array.size for array in (*learner.coefs_, *learner.intercepts_))
        explanation = f"The network has {count:,} weights and biases. {precision}"
        return Code(explanation, _fitted_numbers("weights", count, trained))
    if (weights := linear_weights(learner)) is None:
        return None
    count = int(np.count_nonzero(weights))
    explanation = f"The model has {counted(len(weights), 'weight')}, counting any bias. {precision}"
    parts = _fitted_numbers("weights", len(weights), trained)
    sparse = [
        *_subset("are not 0", count, len(weights)),
        *_fitted_numbers("weights", count, trained),
    ]
    codes = Code(explanation, parts), Code(f"{explanation} Those that are 0 are left out.", sparse)
    return min(codes, key=lambda code: code.bits)


def _tree_input(model: Any, X: Any) -> Encoded:
    """The columns as the tree saw them."""
    if is_ours(model):
        table = match_table(X, model.schema_, type(model).__name__)
        if not isinstance(model, Foreign):
            return table
        model, X = model.foreign, model.input(with_origin(table, X))
    if hasattr(model, "steps") and len(model) > 1:
        X = model[:-1].transform(X)
    return learn_table(X.toarray() if hasattr(X, "toarray") else X)


def _tree_code(trained: Trained, X: Any) -> Code:
    """After Quinlan and Rivest: the nodes in depth-first order."""
    learner, table = trained.learner, _tree_input(trained.model, X)
    tree, classes = learner.tree_, trained.target.classes
    columns, uses = np.unique(tree.feature[tree.feature >= 0], return_counts=True)
    n_splits, n_leaves = int(uses.sum()), int(tree.n_leaves)
    cuts, subsets, n_with_gaps = [], [], 0
    for column, count in zip(columns.tolist(), uses.tolist(), strict=True):
        values = table.column(column)
        n_values, has_gaps = len(np.unique(values[values == values])), np.isnan(values).any()
        if table.schema[column].kind != Kind.NOMINAL:
            cuts.append(_each(count, max(n_values - 1 + int(has_gaps), 1)))
        elif getattr(learner, "nominal_split", "") == "subset":
            subsets.append(Number(count) * max(n_values - 1, 0))
        n_with_gaps += count * bool(has_gaps and getattr(learner, "missing", "learn") == "learn")
    parts = [
        part("shape", Number(n_splits) + n_leaves, "a bit for each split and leaf"),
        part("columns", _each(n_splits, table.schema.n_columns), "one for each split"),
    ]
    for label, terms, note in (
        ("thresholds", cuts, "among each column's cuts"),
        ("sets of levels", subsets, "a bit for each level but one"),
        ("missing values", [Number(n_with_gaps)] * bool(n_with_gaps), "a bit for their branch"),
    ):
        if terms:
            total = chain("+", terms)
            is_long = len(terms) > _MOST_TERMS_SHOWN
            parts.append(part(label, Number(total.evaluate()) if is_long else total, note))
    if classes is None:
        parts += _fitted_numbers("leaves' means", n_leaves, trained)
    else:
        parts.append(part("leaves' classes", _each(n_leaves, len(classes))))
    size = f"{counted(n_splits, 'split')} and {counted(n_leaves, 'leaf', 'leaves')}"
    return Code(f"The tree has {size}, which are written depth first.", parts)
