"""The arithmetic of each metric."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from workings.engines.compiling import Array
from workings.evaluation.confusion import RATES
from workings.evaluation.metric_views import confusion_table
from workings.evaluation.wording import metric_name
from workings.steps.blocks import Block, Formula, Step, Text, left_out
from workings.steps.expressions import Expression, Number, Ratio, call, chain
from workings.steps.working import Working

if TYPE_CHECKING:
    from workings.evaluation.metrics import AmountMetrics, ClassMetrics, Metrics

_MOST_TERMS = 12


def _total(term: Callable[[int], Expression], values: Array) -> Expression:
    """Σ term(i), which is Σ values. Past a few terms, the rest are given as one number."""
    shown = [term(at) for at in range(min(len(values), _MOST_TERMS))]
    return chain("+", [*shown, *[Number(values[_MOST_TERMS:].sum())] * (len(values) > _MOST_TERMS)])


def _rest(n_terms: int, what: str) -> str:
    return f"the last term is the other {n_terms - _MOST_TERMS:,} {what}" * (n_terms > _MOST_TERMS)


def _row_mean(
    metrics: "Metrics", label: str, term: Callable[[int], Expression], values: Array
) -> Formula:
    weights = metrics.weights
    weighted = term if (weights == 1).all() else lambda row: Number(float(weights[row])) * term(row)
    mean = Number(float(values @ weights / weights.sum()))
    total = _total(weighted, values * weights)
    return Formula(label, total / weights.sum(), mean, _rest(len(values), "rows"))


def _defined(label: str, expression: Expression, value: float, why_not: str) -> Block:
    if value != value:
        return Text(f"{label} is undefined, since {why_not}.")
    return Formula(label, expression, Number(value))


def _amount_blocks(metrics: "AmountMetrics", name: str) -> list[Block]:
    truth, predictions = metrics.truth, metrics.predictions
    if name == "mae":
        sizes = np.abs(metrics.errors)
        return [_row_mean(metrics, "MAE", lambda row: Number(sizes[row]), sizes)]
    mse = _row_mean(
        metrics, "MSE", lambda row: (Number(truth[row]) - predictions[row]) ** 2, metrics.errors**2
    )
    if name != "r2":
        root = Formula("RMSE", call("sqrt", mse.result), Number(metrics["rmse"]))
        return [mse, root] if name == "rmse" else [mse]
    mean = np.average(truth, weights=metrics.weights)
    variance = _row_mean(
        metrics,
        "variance",
        lambda row: (Number(truth[row]) - mean) ** 2,
        metrics.squared_deviations,
    )
    explained = Number(1) - mse.result / variance.result
    return [mse, variance, _defined("R²", explained, metrics["r2"], "the target never varies")]


def of_amounts(metrics: "AmountMetrics", names: list[str]) -> Working:
    convention = "Each error is the true value less the prediction. MAE adds up their sizes."
    steps = [Step(metric_name(name), _amount_blocks(metrics, name)) for name in names]
    return Working(f"Metrics of the predictions of {metrics.target}", [convention], steps)


def _class_rate(metrics: "ClassMetrics", name: str, position: int) -> Block:
    hits, actual, called = (float(counts[position]) for counts in metrics.confusion)
    label = metrics.classes[position]
    wrong = {"precision": [called - hits], "recall": [actual - hits]}
    top = Number(2) * hits if name == "f1" else Number(hits)
    bottom = chain("+", [top, *wrong.get(name, [called - hits, actual - hits])])
    why_not = f"no row {'is predicted to be' if name == 'precision' else 'is'} {label}"
    value = metrics.confusion.by_class(name)[position]
    return _defined(f"{metric_name(name)}({label})", top / bottom, value, why_not)


def _class_mean(label: str, values: Array, weights: Array | None, result: float) -> Block:
    kept = values[values == values]
    if weights is None:
        mean = _total(lambda at: Number(kept[at]), kept) / len(kept)
    else:
        own = weights[values == values]
        mean = _total(lambda at: Number(own[at]) * kept[at], own * kept) / own.sum()
    if result != result:
        return Text(f"{label} is undefined, since it is so for every class.")
    return Formula(label, mean, Number(result), _rest(len(kept), "classes"))


def _accuracy(metrics: "ClassMetrics", label: str) -> Formula:
    hits, total = metrics.confusion.hits, metrics.confusion.actual.sum()
    right = _total(lambda at: Number(hits[at]), hits)
    return Formula(label, right / total, Number(metrics["accuracy"]), _rest(len(hits), "classes"))


def _kappa(metrics: "ClassMetrics") -> list[Block]:
    _, actual, called = confusion = metrics.confusion
    total, by_chance = actual.sum(), Number(confusion.chance_agreement)
    products = _total(
        lambda at: Ratio(actual[at], total) * Ratio(called[at], total), actual * called / total**2
    )
    kappa = (Number(confusion.accuracy) - by_chance) / (Number(1) - by_chance)
    return [
        _accuracy(metrics, "agreement"),
        Formula("agreement by chance", products, by_chance, _rest(len(actual), "classes")),
        _defined("κ", kappa, confusion.kappa, "there is only one class"),
    ]


def _of_sweep(metrics: "ClassMetrics", name: str, position: int) -> Block:
    sweep = metrics.sweeps[position]
    hits, flagged = sweep.hits, sweep.hits + sweep.alarms
    label = f"{metric_name(name)}({metrics.classes[position]})"
    if (value := getattr(sweep, name)) != value:
        return Text(f"{label} is undefined, since the rows are all of that class, or none is.")
    if name == "roc_auc":
        pairs = Number(hits[-1]) * sweep.alarms[-1]
        return Formula(label, Number(sweep.pairs_in_order) / pairs, Number(value))
    steps = np.flatnonzero(np.diff(hits)) + 1
    gains = hits[steps] - hits[steps - 1]
    area = _total(
        lambda at: Ratio(gains[at], hits[-1]) * Ratio(hits[steps[at]], flagged[steps[at]]),
        gains / hits[-1] * sweep.precisions[steps],
    )
    return Formula(label, area, Number(value), _rest(len(steps), "thresholds"))


_MEANINGS = {
    "precision": "Precision is TP/(TP + FP).",
    "recall": "Recall is TP/(TP + FN).",
    "f1": "F1 is 2·TP/(2·TP + FP + FN), the harmonic mean of precision and recall.",
    "roc_auc": "The share of pairs, of a row of the class and another row, in which the first "
    "scores higher. A tie counts as half.",
    "average_precision": "At each threshold, the recall gained times the precision there.",
}


def _class_blocks(metrics: "ClassMetrics", name: str) -> list[Block]:
    if name == "accuracy" or name.endswith("_micro"):
        return [_accuracy(metrics, metric_name(name))]
    if name == "kappa":
        return _kappa(metrics)
    if name == "log_loss":
        given = metrics.probabilities_of_truth
        loss = _row_mean(metrics, "log loss", lambda row: -call("ln", given[row]), -np.log(given))
        return [Text("Each term is for the probability that was given to the true class."), loss]
    kind, _, average = ("recall_macro" if name == "balanced_accuracy" else name).partition("_")
    if kind in RATES:
        positions = list(range(len(metrics.classes))) if average else [metrics.positive or 0]
        values, explain = metrics.confusion.by_class(kind), _class_rate
    else:
        kind, positions, explain = name, list(metrics.sweeps), _of_sweep
        values = np.array([getattr(sweep, name) for sweep in metrics.sweeps.values()])
    blocks = [Text(_MEANINGS[kind]), *(explain(metrics, kind, c) for c in positions[:_MOST_TERMS])]
    if len(positions) == 1:
        return blocks
    weights = metrics.confusion.actual if average == "weighted" else None
    mean = _class_mean(metric_name(name), values, weights, metrics[name])
    return [*blocks, *left_out(len(positions), _MOST_TERMS, "classes"), mean]


def of_classes(metrics: "ClassMetrics", names: list[str]) -> Working:
    conventions = [
        *[f"The positive class is {metrics.positive_label}."] * (metrics.positive is not None),
        "An average leaves out any class for which the rate is undefined.",
    ]
    steps = [Step(metric_name(name), _class_blocks(metrics, name)) for name in names]
    matrix = Step("Confusion matrix", confusion_table(metrics))
    return Working(f"Metrics of the predictions of {metrics.target}", conventions, [matrix, *steps])
