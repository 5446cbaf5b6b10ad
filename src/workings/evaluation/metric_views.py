"""Metrics as sentences, tables and figures."""

from typing import TYPE_CHECKING

import numpy as np

from workings.engines.compiling import Array
from workings.evaluation.confusion import AVERAGES, RATES, rate
from workings.evaluation.uncertainty import wilson_interval
from workings.evaluation.wording import count, figure, metric_name, written
from workings.notices import percent
from workings.steps.blocks import Block, Cell, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Figure, Guide, Heat, Histogram, Line, Points

if TYPE_CHECKING:
    from workings.evaluation.metrics import AmountMetrics, ClassMetrics, Metrics

_MOST_CLASSES, _MOST_IN_MATRIX, _MOST_CURVES, _MOST_POINTS = 30, 8, 6, 600
_THRESHOLDS = np.array([0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
_UNIT = (-0.02, 1.02)


def _labels(metrics: "ClassMetrics") -> list[str]:
    return list(map(str, metrics.classes.tolist()))


def main_mistakes(metrics: "ClassMetrics") -> str:
    labels, confusion, positive = _labels(metrics), metrics.confusion, metrics.positive
    is_wrong = metrics.truth != metrics.predictions
    if not is_wrong.any():
        return "It got every tested row right."
    if positive is None:
        misses = confusion.actual - confusion.hits
        worst = int(np.argmax(misses))
        own = is_wrong & (metrics.truth == worst)
        other = int(np.bincount(metrics.predictions[own], metrics.weights[own]).argmax())
        return (
            f"It is wrong for {percent(1 - confusion.accuracy)} of the rows. Most often it misses "
            f"{labels[worst]} ({percent(misses[worst] / confusion.actual[worst])} of them), "
            f"mainly by calling it {labels[other]}."
        )
    label, threshold = labels[positive], ""
    if metrics.confidence is not None and metrics.has_probabilities:
        is_likeliest = metrics.confidence.argmax(axis=1) == metrics.predictions
        threshold = " at threshold 0.5" * bool(is_likeliest.all())
    recall, precision = metrics["recall"], metrics["precision"]
    if precision != precision:
        return f"It never predicts {label}{threshold}."
    alarms = f"{percent(1 - precision)} of the rows that it calls {label} are not."
    return (
        f"It misses {percent(1 - recall)} of {label}{threshold}, and {alarms}"
        if recall == recall
        else alarms
    )


def main_errors(metrics: "AmountMetrics") -> str:
    sizes = np.abs(metrics.errors)
    limits = np.quantile(sizes, [0.5, 0.9], weights=metrics.weights, method="inverted_cdf")
    usual, large = (f"{float(f'{limit:.3g}'):,.12g}" for limit in limits)
    return (
        f"Half its predictions are within {usual} of the true {metrics.target}, "
        f"and one in ten is out by more than {large}."
    )


def overall(names: list[str], columns: "dict[str, Metrics]") -> Table:
    rows: list[list[Cell]] = [
        [metric_name(name), *(figure(metrics[name]) for metrics in columns.values())]
        for name in names
    ]
    return Table(["metric", *columns], rows)


def confusion_table(metrics: "ClassMetrics") -> list[Block]:
    """Nothing if there are too many classes to read it."""
    labels = _labels(metrics)
    if len(labels) > _MOST_IN_MATRIX:
        return []
    rows: list[list[Cell]] = [
        [label, *map(count, counts)]
        for label, counts in zip(labels, metrics.confusion_matrix, strict=True)
    ]
    return [Table(["true class", *(f"called {label}" for label in labels)], rows)]


def class_table(metrics: "ClassMetrics") -> list[Block]:
    labels, confusion = _labels(metrics), metrics.confusion
    rates = [confusion.by_class(name) for name in RATES]
    shown = largest(confusion.actual, _MOST_CLASSES)
    rows: list[list[Cell]] = [
        [labels[c] + " (positive)" * (c == metrics.positive), count(confusion.actual[c])]
        for c in shown
    ]
    for row, position in zip(rows, shown, strict=True):
        row += [figure(own[position]) for own in rates]
    rows += [
        [f"{average} average", "", *(figure(confusion.averaged(name, average)) for name in RATES)]
        for average in AVERAGES
    ]
    table = Table(["class", "rows", *map(metric_name, RATES)], rows)
    return [table, *left_out(len(labels), len(shown), "classes")]


def threshold_table(metrics: "ClassMetrics") -> list[Block]:
    if metrics.positive is None or not metrics.has_probabilities:
        return []
    sweep, label = metrics.sweeps[metrics.positive], metrics.positive_label
    flagged = (sweep.hits + sweep.alarms) / (sweep.hits[-1] + sweep.alarms[-1])
    columns = flagged, sweep.recalls, sweep.precisions, sweep.false_alarm_rates
    rows: list[list[Cell]] = [
        [f"{threshold:g}", *(Number(own[step], symbol=percent(own[step])) for own in columns)]
        for threshold, step in zip(_THRESHOLDS, sweep.at(_THRESHOLDS), strict=True)
    ]
    meaning = (
        f"A row is flagged if its probability of {label} is above the threshold. Recall is the "
        f"share of {label} rows that are flagged, precision the share of flagged rows that are "
        f"{label}, and false alarms the share of the other rows that are flagged."
    )
    return [
        Text(meaning),
        Table(["threshold", "flagged", "recall", "precision", "false alarms"], rows),
    ]


def _thinned(n_points: int) -> Array:
    return np.unique(np.linspace(0, n_points - 1, _MOST_POINTS).round().astype(int))


def _confusion_figure(metrics: "ClassMetrics") -> list[Block]:
    labels = _labels(metrics)
    if len(labels) > _MOST_CLASSES:
        return []
    matrix = metrics.confusion_matrix
    texts = [[count(n).symbol if n else "" for n in row] for row in matrix]
    heat = Heat(rate(matrix, matrix.sum(axis=1, keepdims=True)), texts)
    caption = "The darker a cell, the larger its share of the true class."
    return [
        Figure("Confusion matrix", [heat], Axis("predicted", labels), Axis("true", labels), caption)
    ]


def _curve_figures(metrics: "ClassMetrics") -> list[Block]:
    labels, actual = _labels(metrics), metrics.confusion.actual
    common = largest(actual, _MOST_CURVES)
    roc, precision = [], []
    for position, sweep in metrics.sweeps.items():
        if position in common and sweep.hits[-1] and sweep.alarms[-1]:
            at = _thinned(len(sweep.hits))
            roc.append(Line(labels[position], sweep.false_alarm_rates[at], sweep.recalls[at]))
            precision.append(Line(labels[position], sweep.recalls[at], sweep.precisions[at]))
    some = f" These are the {len(roc)} commonest classes." * (len(metrics.sweeps) > _MOST_CURVES)
    chance = Line("chance", [0, 1], [0, 1], is_guide=True)
    return [
        Figure(
            "ROC curve",
            [*roc, chance],
            Axis("false alarms", limits=_UNIT, is_share=True),
            Axis("recall", limits=_UNIT, is_share=True),
            f"The higher the better. The area is {written(metrics['roc_auc'])}.{some}",
        ),
        Figure(
            "Precision and recall",
            precision,
            Axis("recall", limits=_UNIT, is_share=True),
            Axis("precision", limits=_UNIT, is_share=True),
            f"Average precision is {written(metrics['average_precision'])}.{some}",
        ),
    ]


def _calibration_figure(metrics: "ClassMetrics") -> Figure:
    calibration = metrics.calibration
    of = "the predicted class" if metrics.positive is None else metrics.positive_label
    band = wilson_interval(calibration.observed, calibration.rows)
    return Figure(
        "Calibration",
        [Line("", *calibration[:2], *band), Line("perfect", [0, 1], [0, 1], is_guide=True)],
        Axis(f"probability given to {of}", limits=_UNIT, is_share=True),
        Axis("how often it was so", limits=_UNIT, is_share=True),
        "On the diagonal, a probability can be taken at its word. The band is a 95% interval.",
    )


def class_figures(metrics: "ClassMetrics") -> list[Block]:
    curves = [] if metrics.confidence is None else _curve_figures(metrics)
    calibration = [_calibration_figure(metrics)] if metrics.has_probabilities else []
    return [*_confusion_figure(metrics), *curves, *calibration]


def amount_figures(metrics: "AmountMetrics") -> list[Block]:
    rows = np.random.default_rng(0).permutation(len(metrics.truth))[:_MOST_POINTS]
    predicted, residuals = metrics.predictions[rows], -metrics.errors
    sample = f" These are {len(rows):,} rows, picked at random." * (len(rows) < len(residuals))
    ends, of = [metrics.truth.min(), metrics.truth.max()], Axis(f"predicted {metrics.target}")
    reach = np.quantile(np.abs(residuals), 0.995, method="higher") or 1
    counts, edges = np.histogram(residuals.clip(-reach, reach), 31, (-reach, reach))
    return [
        Figure(
            "Predicted and true",
            [Points("", predicted, metrics.truth[rows]), Line("exact", ends, ends, is_guide=True)],
            of,
            Axis(f"true {metrics.target}"),
            f"The nearer the line, the better.{sample}",
        ),
        Figure(
            "Residuals",
            [Points("", predicted, residuals[rows]), Guide("", y=0)],
            of,
            Axis("true less predicted"),
            "A curve is a pattern that the model missed. A fan means that errors grow.",
        ),
        Figure(
            "Sizes of error",
            [Histogram("", edges, counts)],
            Axis("true less predicted"),
            Axis("rows"),
        ),
    ]


def of_classes(metrics: "ClassMetrics", training: "Metrics | None" = None) -> list[Step]:
    names = [name for name in metrics.names if name.partition("_")[0] not in RATES]
    return [
        _overall_step(names, metrics, training),
        Step(
            "By class", [*confusion_table(metrics), *class_table(metrics), *class_figures(metrics)]
        ),
    ]


def of_amounts(metrics: "AmountMetrics", training: "Metrics | None" = None) -> list[Step]:
    return [
        _overall_step(metrics.names, metrics, training),
        Step("Errors", amount_figures(metrics)),
    ]


def _overall_step(names: list[str], metrics: "Metrics", training: "Metrics | None") -> Step:
    columns = {"value": metrics} if training is None else {"test": metrics, "training": training}
    return Step("Metrics", [overall(names, columns)])
