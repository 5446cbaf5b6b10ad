"""The working of naive Bayes and the naive density."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from workings.bayes import posterior_working as shared
from workings.engines.compiling import Array
from workings.engines.likelihoods import naive_scores
from workings.steps.blocks import Block, Cell, Formula, Step, Table, largest, left_out
from workings.steps.expressions import PI, Expression, Number, call, write_count
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Kind

_MOST_COLUMNS, _MOST_LEVELS, _MOST_DENSITIES = 20, 12, 24
BORROWED_VARIANCE = "If a class's n values are all equal, it takes 1/n of the overall variance."


def _name(model: Any) -> str:
    return "Naive density" if shared.is_density(model) else "Naive Bayes"


def _conventions(model: Any) -> list[str]:
    conventions = [
        "The columns are taken to be independent"
        + ("." if shared.is_density(model) else " within a class.")
    ]
    if model._tallies.level_counts:
        conventions.append(model._smoothing.describe("levels"))
        totals = [counts.sum() for counts in model._tallies.level_counts.values()]
        if not np.allclose(totals, model.class_count_.sum()):
            conventions.append("A column's counts and totals leave out its missing values.")
    if len(model._normals.columns):
        divisor = f"n − {model.ddof}" if model.ddof else "n"
        conventions.append(
            f"A continuous column has a normal density. Its variance divides by {divisor}, and has "
            f"{model.var_smoothing:g} of the column's overall variance added."
        )
        if not model._tallies.by_column[2][:, model._normals.columns].all():
            conventions.append(BORROWED_VARIANCE)
    return conventions


def _likelihoods(model: Any, counts: Array, level: int, labels: Sequence[int]) -> list[Expression]:
    totals, n_levels = counts.sum(axis=0), int(counts.any(axis=1).sum())
    return [model._smoothing.expression(counts[level, k], totals[k], n_levels) for k in labels]


def _count_table(model: Any, position: int, labels: Sequence[int]) -> list[Block]:
    counts, names = model._tallies.level_counts[position], shared.class_names(model, labels)
    seen = np.flatnonzero(counts.any(axis=1))
    levels = seen[largest(counts[seen].sum(axis=1), _MOST_LEVELS)]
    given = ["P"] if shared.is_density(model) else [f"P(· | {name})" for name in names]

    def numbers(values: Array) -> list[Cell]:
        return [Number(value, symbol=write_count(value)) for value in values[list(labels)]]

    rows: list[list[Cell]] = [
        [
            model.schema_[position].levels[level],
            *numbers(counts[level]),
            *_likelihoods(model, counts, level, labels),
        ]
        for level in levels
    ]
    rows.append(["total", *numbers(counts.sum(axis=0)), *[""] * len(labels)])
    table = Table([model.schema_.name(position), *names, *given], rows)
    return [table, *left_out(len(seen), len(levels), "levels, the rarest")]


def normal_table(model: Any, normals: Any, labels: Sequence[int]) -> list[Block]:
    shown = range(min(len(normals.columns), _MOST_COLUMNS))
    rows: list[list[Cell]] = []
    for term in shown:
        name = model.schema_.name(normals.columns[term])
        if model.schema_[normals.columns[term]].kind == Kind.TIME:
            name += " (seconds since 1970)"
        rows.append([f"{name}: mean", *(Number(normals.means[k, term]) for k in labels)])
        rows.append(
            [f"{name}: sd", *(Number(math.sqrt(normals.variances[k, term])) for k in labels)]
        )
    table = Table(["", *shared.class_names(model, labels)], rows)
    return [table, *left_out(len(normals.columns), len(shown), "columns")]


def fit_working(model: Any) -> Working:
    labels = largest(model.class_count_, shared.MOST_CLASSES)
    steps, nominal = shared.prior_steps(model, labels), list(model._tallies.level_counts)
    if nominal:
        tables = [
            block for p in nominal[:_MOST_COLUMNS] for block in _count_table(model, p, labels)
        ]
        steps.append(
            Step(
                "Counts and likelihoods", tables + left_out(len(nominal), _MOST_COLUMNS, "columns")
            )
        )
    if len(model._normals.columns):
        steps.append(
            Step("Means and standard deviations", normal_table(model, model._normals, labels))
        )
    used = {*nominal, *model._normals.columns.tolist()}
    if constant := [model.schema_.name(p) for p in range(model.n_features_in_) if p not in used]:
        steps.append(Step("Other columns", shared.skipped(constant, "they never vary")))
    return Working(shared.title(model, _name(model), fitting=True), _conventions(model), steps)


def _log_densities(model: Any, term: int, value: float) -> Array:
    """The engine's own term for one column."""
    terms = model._terms
    alone = terms._replace(
        continuous=np.zeros(1, np.int64),
        nominal=terms.nominal[:0],
        **{name: getattr(terms, name)[term : term + 1] for name in ("means", "scales", "peaks")},
    )
    return naive_scores(np.array([[value]]), alone, 0 * terms.means[0])[0]


def _density(value: float, mean: float, variance: float) -> Expression:
    # Enough digits that the difference between value and mean survives.
    spread = Number(math.sqrt(variance))
    extra = max(0, 1 - math.floor(math.log10(variance) / 2) - 2)
    written = Number(value, symbol=repr(value).removesuffix(".0").replace("-", "−"))
    gap = written - Number(mean, extra)
    bell = call("exp", -(gap**2 / (Number(2) * spread**2)))
    return bell / (spread * call("sqrt", Number(2) * PI))


def row_working(model: Any, row: Encoded) -> Working:
    scores, labels = shared.row_scores(model, row)
    schema, normals, names = model.schema_, model._normals, shared.class_names(model, labels)
    term_of = {column: term for term, column in enumerate(normals.columns.tolist())}
    factors, unknown, constant = [], [], []
    densities: list[Block] = []
    for position, value in enumerate(row.block()[0].tolist()):
        counts = model._tallies.level_counts.get(position)
        fact = f"{schema.name(position)} = {schema.describe_value(position, value)}"
        if value != value or (counts is not None and not counts[int(value)].any()):
            unknown.append(schema.name(position))
        elif counts is not None:
            factors.append(
                shared.plain_factor(fact, _likelihoods(model, counts, int(value), labels))
            )
        elif position not in term_of:
            constant.append(schema.name(position))
        else:
            term = term_of[position]
            logs = _log_densities(model, term, value)[labels]
            results = [Number(math.exp(log), 3) for log in logs]
            factors.append(shared.Factor(fact, results, [Number(log, 1) for log in logs]))
            for label, name, result in zip(labels, names, results, strict=True):
                expression = _density(
                    value, normals.means[label, term], normals.variances[label, term]
                )
                given = "" if shared.is_density(model) else f" | {name}"
                densities.append(Formula(f"p({fact}{given})", expression, result))
    notes = shared.skipped(unknown, "missing or not seen in training")
    notes += shared.skipped(constant, "constant in training")
    steps = shared.product_steps(model, row, labels, scores, factors, notes)
    if densities:
        shown = densities[:_MOST_DENSITIES] + left_out(len(densities), _MOST_DENSITIES, "densities")
        steps.insert(0, Step("Normal densities", shown))
    return Working(shared.title(model, _name(model), fitting=False), _conventions(model), steps)
