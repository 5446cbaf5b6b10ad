"""The working of joint Bayes and the joint density."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from workings.bayes import posterior_working as shared
from workings.bayes.joint_table import MISSING
from workings.bayes.naive_working import BORROWED_VARIANCE, normal_table
from workings.bayes.tallies import label_columns
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import PI, Number, call, chain, write_count
from workings.steps.working import Working
from workings.table.encoded import Encoded

_MOST_COMBINATIONS, _MOST_CORRELATED = 24, 6
_MOST_CELLS_AS_FRACTION = 1e12


def _name(model: Any) -> str:
    return "Joint density" if shared.is_density(model) else "Joint Bayes"


def _conventions(model: Any) -> list[str]:
    conventions = []
    if label_columns(model.schema_):
        conventions.append(
            "The nominal columns have one table, with a cell for each combination of levels."
        )
        conventions.append(model._smoothing.describe("cells"))
    if len(model._normal.normals.columns):
        conventions.append(
            "The continuous columns have one multivariate normal density. "
            "Its covariances divide by "
            f"n, and each variance has {model.var_smoothing:g} of the column's overall variance "
            "added."
        )
        if not model._moments.squares[:, model._normal.normals.columns].all():
            conventions.append(BORROWED_VARIANCE)
    return conventions


def _table_step(model: Any, labels: Sequence[int]) -> Step:
    table, schema, columns = model._table, model.schema_, label_columns(model.schema_)
    shown = largest(table.counts.sum(axis=1), _MOST_COMBINATIONS)
    rows: list[list[Cell]] = []
    for codes, counts in zip(table.combinations[shown], table.counts[shown], strict=True):
        levels = [
            schema.describe_value(p, np.nan if c == MISSING else c)
            for p, c in zip(columns, codes, strict=True)
        ]
        rows.append([*levels, *(Number(counts[k], symbol=write_count(counts[k])) for k in labels)])
    header = [*map(schema.name, columns), *shared.class_names(model, labels)]
    rest = left_out(len(table.counts), len(shown), "combinations that occur, the rarest")
    return Step(
        "The joint table", [Text("Every other cell has a count of 0."), Table(header, rows), *rest]
    )


def _correlation_tables(model: Any, labels: Sequence[int]) -> list[Block]:
    columns = model._normal.normals.columns
    names = [model.schema_.name(column) for column in columns[:_MOST_CORRELATED]]
    blocks: list[Block] = []
    for label, name in zip(labels, shared.class_names(model, labels), strict=True):
        matrix = model._normal.correlations[label, : len(names), : len(names)].round(9)
        rows: list[list[Cell]] = [
            [n, *map(Number, row)] for n, row in zip(names, matrix, strict=True)
        ]
        blocks.append(Table([name, *names], rows))
    return blocks + left_out(len(columns), len(names), "columns")


def fit_working(model: Any) -> Working:
    labels, normals = largest(model.class_count_, shared.MOST_CLASSES), model._normal.normals
    steps = shared.prior_steps(model, labels)
    if label_columns(model.schema_):
        steps.append(_table_step(model, labels))
    if len(normals.columns):
        steps.append(Step("Means and standard deviations", normal_table(model, normals, labels)))
    if len(normals.columns) > 1:
        steps.append(Step("Correlations", _correlation_tables(model, labels)))
    return Working(shared.title(model, _name(model), fitting=True), _conventions(model), steps)


def _cell_factor(model: Any, row: Encoded, labels: Sequence[int]) -> shared.Factor | None:
    codes = model._codes(row)
    if not len(known := np.flatnonzero(codes[0] != MISSING)):
        return None
    name = f"its cell, over {len(known)} nominal column{'s' * (len(known) > 1)}"
    lookup = model._table.look_up(codes, known)
    if lookup.log_cells > math.log(_MOST_CELLS_AS_FRACTION):
        logs = model._smoothing.log_probabilities(*lookup)[0, labels]
        return shared.Factor(
            name, [Number(math.exp(log), 3) for log in logs], [Number(log, 1) for log in logs]
        )
    cells = math.prod(model._table.n_levels[known].tolist())
    fractions = [
        model._smoothing.expression(lookup.matching[0, k], lookup.totals[k], cells) for k in labels
    ]
    return shared.plain_factor(name, fractions)


def _normal_factor(
    model: Any, row: Encoded, labels: Sequence[int]
) -> tuple[shared.Factor | None, list[Step]]:
    block = row.block(columns=model._normal.normals.columns)
    if not len(known := np.flatnonzero(block[0] == block[0])):
        return None, []
    fit, logs = model._normal.measure(block, known), model._normal.log_likelihoods(block)[0, labels]
    constant = Number(len(known)) * call("ln", Number(2) * PI)
    blocks: list[Block] = [
        Text("ln p = −(squared Mahalanobis distance + ln det covariance + columns × ln 2π)/2")
    ]
    for label, name, log in zip(labels, shared.class_names(model, labels), logs, strict=True):
        total = chain("+", [fit.squared_distances[0, label], fit.log_determinants[label], constant])
        blocks.append(Formula(f"ln p(numbers | {name})", -(total / 2), Number(log, 1)))
    densities = [Number(math.exp(min(log, 700)), 3) for log in logs]
    factor = shared.Factor(
        "the density of its numbers", densities, [Number(log, 1) for log in logs]
    )
    return factor, [Step("Normal densities", blocks)]


def row_working(model: Any, row: Encoded) -> Working:
    scores, labels = shared.row_scores(model, row)
    of_numbers, steps = _normal_factor(model, row, labels)
    factors = [factor for factor in (_cell_factor(model, row, labels), of_numbers) if factor]
    unknown = [model.schema_.name(p) for p in np.flatnonzero(np.isnan(row.block()[0]))]
    notes = shared.skipped(unknown, "missing or not seen in training")
    steps += shared.product_steps(model, row, labels, scores, factors, notes)
    return Working(shared.title(model, _name(model), fitting=False), _conventions(model), steps)
