"""The working of a Gaussian mixture: each E-step and M-step, and one row's probabilities."""

from typing import Any

import numpy as np

from workings.base.features import design_steps
from workings.clustering.mixture_columns import level_names, rows_of
from workings.clustering.working import (
    MOST_CLUSTERS,
    MOST_ROWS,
    MOST_TERMS,
    assignment_table,
    bounded_sum,
    by_cluster_table,
    fit_title,
    members_table,
    sum_of,
)
from workings.engines.clustering.expectation import Rows, log_joints, shares_of
from workings.engines.clustering.maximisation import Mixture
from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import PI, Expression, Number, call, chain
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MOST_MEANS, _MOST_IN_MATRIX = 12, 4


def _conventions(model: Any) -> list[str]:
    scaling = "Numbers are used as given, without scaling."
    if model.design_.is_scaled:
        scaling = "Each number is scaled: its value, less its mean, over its standard deviation."
    levels = " Each cluster's levels are smoothed by one row, shared out as in the whole table."
    return [
        f"Each cluster is a normal distribution, with {model._kind} covariance and "
        f"{model.fitted_params_['reg_covar']:g} added to each variance."
        + levels
        * bool(len(model._mixture.levels)),
        f"{scaling} A missing value is integrated out. Logs are natural. "
        "A tie goes to the first cluster.",
    ]


def _parameter_blocks(model: Any, mixture: Mixture) -> list[Block]:
    names = model.design_.names
    blocks = by_cluster_table("share", ["weight"], mixture.weights[:, None])
    if names:
        blocks += by_cluster_table("mean", names, mixture.means)
        blocks += by_cluster_table("variance", names, mixture.variances)
    if not mixture.is_diagonal and 1 < len(names) <= _MOST_IN_MATRIX:
        first, second = np.triu_indices(len(names), 1)
        pairs = [f"{names[a]}, {names[b]}" for a, b in zip(first, second, strict=True)]
        blocks += by_cluster_table("covariance", pairs, mixture.covariances[:, first, second])
    elif not mixture.is_diagonal and len(names) > 1:
        blocks.append(Text("Not shown: the covariances between columns."))
    if len(mixture.levels):
        levels = level_names(model.schema_, MOST_ROWS)
        blocks += by_cluster_table("level", levels, mixture.levels.T)
        blocks += left_out(len(mixture.levels), len(levels), "levels")
    return blocks


def _estimate_formulas(names: list[str], rows: Rows, shares: Array, after: Mixture) -> list[Block]:
    blocks: list[Block] = []
    for label, own in enumerate(shares.T):
        if own.sum() > 1e-6:
            blocks.append(
                Formula(
                    f"weight({label})", sum_of(own) / shares.sum(), Number(after.weights[label])
                )
            )
            blocks += [
                Formula(f"mean({label}, {name})", sum_of(values, own) / own.sum(), Number(mean))
                for name, values, mean in zip(
                    names, rows.numbers.T, after.means[label], strict=True
                )
            ]
    return blocks


def _em_steps(
    model: Any, data: TrainingData, rows: Rows, count: int, before: Mixture, after: Mixture
) -> list[Step]:
    shares = shares_of(rows.part(slice(MOST_ROWS)), before.components)[0]
    headings = [f"P({label} | row)" for label in range(len(before.weights))]
    table = assignment_table(data.row_numbers, headings, shares.round(12), shares.argmax(axis=1))
    blocks = _parameter_blocks(model, after)
    if data.n_rows <= MOST_TERMS and after.means.size <= _MOST_MEANS and not rows.has_gaps:
        weighted = shares if data.weights is None else shares * data.weights[:, None]
        blocks = _estimate_formulas(model.design_.names, rows, weighted.round(14), after) + blocks
    return [
        Step(f"E-step {count}: share each row out, in proportion to weight·density", table),
        Step(f"M-step {count}: estimate each cluster from its shares of the rows", blocks),
    ]


def of_fit(
    model: Any, data: TrainingData, labels: Array, rows: Rows, trail: list[Mixture]
) -> Working:
    steps = [*design_steps(model.design_), Step("The start", _parameter_blocks(model, trail[0]))]
    for count in range(1, len(trail)):
        steps += _em_steps(model, data, rows, count, trail[count - 1], trail[count])
    heights = model.lower_bounds_
    shown = sorted({*range(min(len(heights), MOST_TERMS)), len(heights) - 1})
    climb: list[list[Cell]] = [[str(at + 1), Number(heights[at], 2)] for at in shown]
    reason = "it changed by less than tol" if model.converged_ else "max_iter was reached"
    result = [
        *left_out(len(heights), len(trail) - 1, "pairs of steps"),
        Table(["before step", "mean log-likelihood"], climb),
        Text(f"It ended after {counted(len(heights), 'step')}, when {reason}."),
        *_parameter_blocks(model, model._mixture),
        *members_table(data.row_numbers, labels),
    ]
    title = fit_title("Gaussian mixture", len(model.weights_), data.n_rows)
    return Working(title, _conventions(model), [*steps, Step("The result", result)])


def _log_joint(mixture: Mixture, label: int, rows: Rows) -> Expression:
    """ln weight − ½(D² + ln|Σ| + columns·ln 2π) + Σ ln P(level), over the values that are there."""
    known = np.flatnonzero(~np.isnan(rows.numbers[0]))
    offsets, covariance = (
        (rows.numbers[0] - mixture.means[label])[known],
        mixture.covariances[label],
    )
    total = call("ln", max(float(f"{mixture.weights[label]:.13g}"), 1e-300))
    if len(known):
        covariance = (
            np.diag(covariance[known]) if mixture.is_diagonal else covariance[np.ix_(known, known)]
        )
        parts = offsets @ np.linalg.solve(covariance, offsets), np.linalg.slogdet(covariance)[1]
        total = total - chain("+", [*parts, Number(len(known)) * call("ln", Number(2) * PI)]) / 2
    chances = mixture.levels[rows.levels[0][rows.levels[0] >= 0], label]
    terms = [call("ln", Number(chance, 2)) for chance in chances[:MOST_TERMS]]
    return bounded_sum([total, *terms], np.log(chances[MOST_TERMS:]).sum())


def of_prediction(model: Any, row: Encoded) -> Working:
    mixture, rows = model._mixture, rows_of(model.design_, row)
    logs, peaks = log_joints(rows, mixture.components)
    shares, (log_total,) = shares_of(rows, mixture.components)
    shown, best = largest(shares[0], MOST_CLUSTERS), shares.argmax()
    scores = [Number(round(float(logs[0, label] + peaks[0]), 13)) for label in shown]
    rule = (
        "s = ln weight − (D² + ln|Σ| + columns·ln 2π)/2 + the log of each level's probability, "
        "where D is the Mahalanobis distance from the mean, and Σ the covariance of the "
        "row's numbers."
    )
    joints: list[Block] = [
        Formula(f"s({label})", _log_joint(mixture, label, rows), score)
        for label, score in zip(shown, scores, strict=True)
    ]
    total = Number(log_total)
    posteriors: list[Block] = [
        Formula(
            f"P({label} | row)",
            call("exp", score - total),
            Number(shares[0, label]),
            "best" * bool(label == best),
        )
        for label, score in zip(shown, scores, strict=True)
    ]
    verdict = (
        "The row is too empty to place." if len(model._too_empty(row)) else f"cluster = {best}"
    )
    omitted = left_out(len(mixture.weights), len(shown), "clusters, the least likely")
    return Working(
        "Gaussian mixture: the cluster of a row",
        _conventions(model),
        [
            Step("Each cluster's score", [Text(rule), *joints, *omitted]),
            Step(
                "Probabilities", [Formula("ln Σ exp(s)", total, total), *posteriors, Text(verdict)]
            ),
        ],
    )
