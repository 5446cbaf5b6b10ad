"""The working of the statistical detectors."""

from typing import TYPE_CHECKING

import numpy as np

from workings.anomalies.detector import MOST_COLUMNS
from workings.anomalies.mahalanobis import CORE, NEAR
from workings.anomalies.norm_working import (
    LEVELS_CONVENTION,
    largest_formula,
    level_formulas,
    z_formula,
)
from workings.anomalies.norms import QUARTILE
from workings.engines.compiling import Array
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number, call, chain
from workings.table.encoded import Encoded

if TYPE_CHECKING:
    from workings.anomalies.gaussian import GaussianOutliers

_MOST_CORRELATED = 8
_DEFINITIONS = {
    "zscore": "A row's score is its largest |z|, where z = (x − mean)/σ, and σ² is the mean square "
    "about the mean. A missing value is left out.",
    "iqr": "A row's score is the most interquartile ranges by which a value is below Q1 or above "
    "Q3. Quartiles are interpolated, and a missing value is left out. If Q1 = Q3, they are moved "
    "to 0.674 root mean squares either side.",
    "mahalanobis": "A row's score is its Mahalanobis distance √(zᵀR⁻¹z), where z = (x − mean)/σ "
    "and R holds the correlations. A level adds z² under the root, and a missing value adds 1. "
    "The usual cut-off is the root of χ²'s 95% point, with a degree of freedom for each column.",
}


def conventions(model: "GaussianOutliers") -> list[str]:
    return [_DEFINITIONS[model.fitted_method], *[LEVELS_CONVENTION] * bool(model.level_norms_)]


def _quartiles(model: "GaussianOutliers", at: int) -> tuple[float, float]:
    return model.location_[at] - model.scale_[at] / 2, model.location_[at] + model.scale_[at] / 2


def fit_steps(model: "GaussianOutliers", kept: Array | None) -> list[Step]:
    names = [model.schema_.name(column) for column in model.numbers_[:MOST_COLUMNS]]
    if not names:
        return []
    header, reach, rows = ["column", "mean", "σ"], -model.offset_, []
    for at, name in enumerate(names):
        numbers = [model.location_[at], model.scale_[at]]
        if model.fitted_method == "iqr":
            header = ["column", "Q1", "Q3", "IQR", "lower fence", "upper fence"]
            (low, high), width = _quartiles(model, at), model.scale_[at]
            numbers = [low, high, width, low - reach * width, high + reach * width]
        cells: list[Cell] = [name, *map(Number, numbers)]
        rows.append(cells)
    blocks = [Table(header, rows), *left_out(len(model.numbers_), len(rows), "columns of numbers")]
    if model.normal_ is None or kept is None:
        return [Step("The columns", blocks)]
    bulk = Text(
        f"The fit is repeated on the nearest {CORE:.0%} of the rows, and then on those within "
        f"the {NEAR:.1%} point of χ²: {kept.sum():,} of the {len(kept):,}. The variances are "
        "widened to make up for the tails that this cuts off."
    )
    names = names[:_MOST_CORRELATED]
    rows = [
        [name, *map(Number, row[: len(names)])]
        for name, row in zip(names, model.normal_.covariance, strict=False)
    ]
    correlations: list[Block] = [
        Text(
            "Each is multiplied by n/(n + columns), for n distinct rows, so that R has an inverse."
        ),
        Table(["R", *names], rows),
        *left_out(len(model.numbers_), len(names), "columns of numbers"),
    ]
    return [Step("The bulk of the rows", [bulk, *blocks]), Step("Correlations", correlations)]


def _column_blocks(model: "GaussianOutliers", row: Encoded, at: int, term: float) -> list[Block]:
    column, is_iqr = model.columns[at], model.fitted_method == "iqr"
    name, value = model.schema_.name(column), float(row.column(column)[0])
    if value != value:
        return [Text(f"{name} is missing.")]
    if column in model.level_norms_:
        name, norm = (
            f"{name} = {model.schema_.describe_value(column, value)}",
            model.level_norms_[column],
        )
        blocks = level_formulas(norm, name, value, 0)
        z = Number(norm.z(np.array([value]), np.zeros(1, int))[0])
        outside = call("max", (z - QUARTILE) / (2 * QUARTILE), 0)
        return blocks + [Formula(f"outside({name})", outside, Number(term))] * is_iqr
    if not is_iqr:
        z_score = model.z_scores(row)[0, at]
        return [z_formula(name, value, model.location_[at], model.scale_[at], z_score)]
    low, high = _quartiles(model, at)
    outside = call("max", Number(low) - value, Number(value) - high, 0) / model.scale_[at]
    return [Formula(f"outside({name})", outside, Number(term))]


def _distance_blocks(
    model: "GaussianOutliers", row: Encoded, terms: Array, shown: list[int]
) -> list[Block]:
    assert model.normal_ is not None
    z = model.z_scores(row)
    pulls = model.normal_.completed(z)[0][0] @ model.normal_.precision
    blocks: list[Block] = [Text("A number's term is its z, times its entry in R⁻¹z.")]
    for at in shown:
        column, term = model.columns[at], Number(terms[at])
        expression: Expression = term
        if is_known := not np.isnan(row.column(column)[0]):
            is_number = at < len(pulls)
            expression = (
                Number(z[0, at]) * pulls[at] if is_number else Number(terms[at] ** 0.5) ** 2
            )
        label = f"term({model.schema_.name(column)})"
        blocks.append(Formula(label, expression, term, "missing" * (not is_known)))
    return blocks


def row_steps(model: "GaussianOutliers", row: Encoded, oddness: float) -> list[Step]:
    terms = model.terms(row)[0]
    shown = largest(np.nan_to_num(terms, nan=-1), MOST_COLUMNS)
    blocks = [block for at in shown for block in _column_blocks(model, row, at, terms[at])]
    first = Step("Each column", blocks + left_out(len(terms), len(shown), "columns, the least odd"))
    if model.normal_ is None:
        return [first, Step("The score", [largest_formula(terms[shown], oddness)])]
    rest = [np.delete(terms, shown).sum()] * (len(shown) < len(terms) or not shown)
    distance = Formula("score", call("sqrt", chain("+", [*terms[shown], *rest])), Number(oddness))
    return [first, Step("The distance", [*_distance_blocks(model, row, terms, shown), distance])]
