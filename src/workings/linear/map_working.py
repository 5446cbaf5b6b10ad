"""The workings of feature maps, with the identity behind the polynomial kernel."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from workings.base.features import design_conventions, design_steps, row_steps
from workings.engines.compiling import Array
from workings.linear import working as shared
from workings.linear.mapping import KernelPolynomial, Mapping, Polynomial, Radial
from workings.linear.monomials import kernel_coefficient
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, call, chain
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MOST_FEATURES, _MOST_ROWS = 30, 6


def conventions(mapping: Mapping) -> list[str]:
    if isinstance(mapping, Radial):
        rule = f"Each centre c gives the feature exp(−γ·‖x − c‖²), with γ = {mapping.gamma:.4g}."
    else:
        assert isinstance(mapping, Polynomial)
        rule = f"The features are the products of up to {counted(mapping.degree, 'number')}."
    return [rule, *design_conventions(mapping.design)]


def _sum(terms: Sequence[Expression]) -> Expression:
    """The terms beyond those worth showing are added into one."""
    rest = [Number(sum(term.evaluate() for term in terms[_MOST_FEATURES:]))] * (
        len(terms) > _MOST_FEATURES
    )
    return chain("+", [*terms[:_MOST_FEATURES], *rest])


def _expression(mapping: Mapping, at: int, numbers: Array) -> Expression:
    if isinstance(mapping, Radial):
        squares = [
            (Number(value) - centre) ** 2
            for value, centre in zip(numbers, mapping.centres[at], strict=True)
        ]
        return call("exp", -shared.precise(mapping.gamma) * _sum(squares))
    assert isinstance(mapping, Polynomial)
    powers = Counter(mapping.terms[at]).items()
    factors = [
        Number(numbers[column]) ** power if power > 1 else Number(numbers[column])
        for column, power in powers
    ]
    if isinstance(mapping, KernelPolynomial) and mapping.weights[at] != 1:
        factors.insert(0, call("sqrt", mapping.weights[at] ** 2))
    return chain("*", factors)


def mapped_row_steps(mapping: Mapping, row: Encoded) -> list[Step]:
    mapped = mapping.matrix(row, None)[0]
    numbers = mapping.design.matrix(row)[0, : mapping.n_numbers]
    blocks: list[Block] = [
        Formula(
            f"φ({name})",
            _expression(mapping, at, numbers) if at < mapping.n_functions else Number(mapped[at]),
            Number(mapped[at]),
        )
        for at, name in enumerate(mapping.names[:_MOST_FEATURES])
    ]
    return [
        *row_steps(mapping.design, row),
        Step("The mapped row", blocks + left_out(len(mapped), len(blocks), "features")),
    ]


def rows_step(mapping: Mapping, data: TrainingData) -> Step:
    mapped = mapping.matrix(data.table, None, slice(0, _MOST_ROWS))
    rows: list[list[Cell]] = [
        [name, *map(Number, values)]
        for name, values in zip(mapping.names[:_MOST_FEATURES], mapped.T, strict=False)
    ]
    header = ["feature", *(f"row {number}" for number in data.row_numbers[: len(mapped)])]
    notes = left_out(mapping.n_features, len(rows), "features") + left_out(
        data.n_rows, len(mapped), "rows"
    )
    return Step("The mapped rows", [Table(header, rows), *notes])


def _centres_step(mapping: Radial) -> Step:
    names = mapping.design.names[: min(mapping.n_numbers, shared.MOST_TERMS)]
    centres = mapping.centres
    rows: list[list[Cell]] = [
        [Number(number), *map(Number, centre[: len(names)])]
        for number, centre in enumerate(centres[:_MOST_FEATURES], 1)
    ]
    notes = left_out(len(centres), len(rows), "centres") + left_out(
        mapping.n_numbers, len(names), "columns"
    )
    return Step("The centres", [Table(["centre", *names], rows), *notes])


def _kernel_step(mapping: Polynomial, data: TrainingData) -> Step:
    pair = data.table.take(np.array([0, min(1, data.n_rows - 1)]))
    numbers = data.row_numbers[:2]
    (x, z) = mapping.design.matrix(pair)[:, : mapping.n_numbers]
    (first, second) = mapping.matrix(pair, None)[:, : mapping.n_functions]
    if isinstance(mapping, KernelPolynomial):
        constant = mapping.constant
        label = "φ(x)·φ(z)"
        how = "the dot product of the mapped rows"
        terms = [Number(a) * b for a, b in zip(first, second, strict=True)]
    else:
        constant, label = 1.0, "1 + Σ count·φ(x)·φ(z)"
        how = (
            "a dot product of the mapped rows, with each product counted as often as it arises. "
            "With coef0=1, the map includes those counts"
        )
        counts = (kernel_coefficient(term, mapping.degree, 1) for term in mapping.terms)
        terms = [
            Number(1),
            *(chain("*", [count, a, b]) for count, a, b in zip(counts, first, second, strict=True)),
        ]
    inner = _sum([Number(a) * b for a, b in zip(x, z, strict=True)])
    kernel = Number((x @ z + constant) ** mapping.degree)
    text = (
        f"With x and z the numbers of rows {numbers[0]} and {numbers[-1]}, "
        f"the kernel (x·z + {constant:g})^{mapping.degree} is {how}."
    )
    formulas = [
        Formula("K(x, z)", (inner + constant if constant else inner) ** mapping.degree, kernel),
        Formula(label, _sum(terms), kernel),
    ]
    return Step(
        "The kernel trick",
        [
            Text(text),
            *formulas,
            *left_out(len(terms), _MOST_FEATURES, "terms, which are added into one"),
        ],
    )


def fit_working(mapping: Mapping, data: TrainingData) -> Working:
    steps = design_steps(mapping.design)
    if isinstance(mapping, Radial):
        steps.append(_centres_step(mapping))
    steps.append(rows_step(mapping, data))
    if isinstance(mapping, Polynomial):
        steps.append(_kernel_step(mapping, data))
    return Working(
        f"Feature map: {counted(mapping.n_features, 'feature')} for {counted(data.n_rows, 'row')}",
        conventions(mapping),
        steps,
    )


def row_working(mapping: Mapping, row: Encoded) -> Working:
    return Working("Feature map: one row", conventions(mapping), mapped_row_steps(mapping, row))
