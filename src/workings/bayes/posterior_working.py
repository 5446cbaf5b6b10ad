"""What the workings of all Bayes models share: prior × likelihoods → posterior."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.notices import WorkingsWarning, counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number, Ratio, call, chain
from workings.table.encoded import Encoded

MOST_CLASSES, MOST_FACTORS = 6, 16
_SMALLEST_LOG_SHOWN = -200.0  # A product beyond e^±200 is shown as a sum of logs.


class Factor(NamedTuple):
    """One term of the product, for each class that is shown."""

    name: str
    expressions: Sequence[Expression]
    logs: Sequence[Expression]


def plain_factor(name: str, expressions: Sequence[Expression]) -> Factor:
    return Factor(name, expressions, [call("ln", expression) for expression in expressions])


def is_density(model: Any) -> bool:
    return not hasattr(model, "classes_")


def class_names(model: Any, labels: Sequence[int]) -> list[str]:
    return ["all rows"] if is_density(model) else [str(model.classes_[label]) for label in labels]


def title(model: Any, name: str, fitting: bool) -> str:
    rows = counted(model.class_count_.sum(), "row")
    if is_density(model):
        return f"{name}: learning from {rows}" if fitting else f"{name}: the probability of one row"
    target = model.target_name_
    return (
        f"{name}: learning {target} from {rows}"
        if fitting
        else f"{name}: predicting {target} for one row"
    )


def _prior(model: Any, label: int) -> Expression:
    share = Ratio(model.class_count_[label], model.class_count_.sum())
    return (
        share
        if share.evaluate() == model.class_prior_[label]
        else Number(model.class_prior_[label], 1)
    )


def prior_steps(model: Any, labels: Sequence[int]) -> list[Step]:
    if is_density(model):
        return []
    formulas: list[Block] = [
        Formula(f"P({name})", _prior(model, label), Number(model.class_prior_[label], 1))
        for label, name in zip(labels, class_names(model, labels), strict=True)
    ]
    return [
        Step("Priors", formulas + left_out(len(model.classes_), len(labels), "classes, the rarest"))
    ]


def _merge_small_factors(factors: list[Factor]) -> tuple[list[Factor], list[Block]]:
    """Keep the factors that differ most between classes, and multiply the rest into one."""
    if len(factors) <= MOST_FACTORS:
        return factors, []
    logs = np.array([[log.evaluate() for log in factor.logs] for factor in factors])
    kept = largest(np.ptp(np.maximum(logs, -1e9), axis=1), MOST_FACTORS - 1)
    rest = np.delete(logs, kept, axis=0).sum(axis=0)
    merged = Factor(
        f"{len(factors) - len(kept):,} others",
        [Number(math.exp(min(log, 700)), 3) for log in rest],
        [Number(log, 1) for log in rest],
    )
    note = Text(f"The {merged.name} tell the classes apart least, and are multiplied together.")
    return [*(factors[position] for position in kept), merged], [note]


def product_steps(
    model: Any,
    row: Encoded,
    labels: Sequence[int],
    scores: Array,
    factors: list[Factor],
    notes: list[Block],
) -> list[Step]:
    """`scores` are the model's own log scores for the row, for every class."""
    names, (factors, merged) = class_names(model, labels), _merge_small_factors(factors)
    if not is_density(model):
        factors = [plain_factor("prior", [_prior(model, label) for label in labels]), *factors]
    factors = factors or [plain_factor("nothing known", [Number(1)])]
    finite = scores[np.isfinite(scores)]
    in_logs = bool(len(finite)) and abs(finite.max()) > -_SMALLEST_LOG_SHOWN
    rows: list[list[Cell]] = [[f.name, *(f.logs if in_logs else f.expressions)] for f in factors]
    terms: list[Block] = [*notes, Table(["", *names], rows), *merged]
    terms += left_out(len(scores), len(labels), "classes, the least likely")
    products: list[Block] = []
    for position, (label, name) in enumerate(zip(labels, names, strict=True)):
        symbol = "P(row)" if is_density(model) else f"score({name})"
        if in_logs:
            total = chain("+", (factor.logs[position] for factor in factors))
            products.append(Formula(f"ln {symbol}", total, Number(scores[label], 1)))
        else:
            product = chain("*", (factor.expressions[position] for factor in factors))
            products.append(Formula(symbol, product, Number(math.exp(scores[label]), 3)))
    if is_density(model):
        return [Step("The terms for this row", terms), Step("Their product", products)]
    posteriors = _posteriors(model, row, labels, scores, in_logs)
    return [
        Step("The terms for this row", terms),
        Step("Prior × likelihoods", products),
        Step("Posteriors", posteriors),
    ]


def _posteriors(
    model: Any, row: Encoded, labels: Sequence[int], scores: Array, in_logs: bool
) -> list[Block]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WorkingsWarning)  # The working says it instead.
        posteriors = model.probabilities_encoded(row)[0]
    blocks: list[Block] = []
    shares: list[Expression]
    if scores.max() == -np.inf:
        blocks.append(Text("Every class scores 0, so the priors are used instead."))
        shares = [_prior(model, label) for label in labels]
    else:
        if in_logs:
            blocks.append(
                Text("Each score is first divided by the largest, to bring it into range.")
            )
        sizes = np.exp(scores - scores.max() * in_logs)
        parts = [Number(sizes[label], 3) for label in labels]
        others = [Number(np.delete(sizes, labels).sum(), 3)] * (len(labels) < len(sizes))
        shares = [part / chain("+", parts + others) for part in parts]
    winner = int(posteriors.argmax())
    for label, name, share in zip(labels, class_names(model, labels), shares, strict=True):
        blocks.append(
            Formula(
                f"P({name} | row)", share, Number(posteriors[label], 1), "best" * (label == winner)
            )
        )
    tie = ", the first of the tied classes" if (posteriors == posteriors.max()).sum() > 1 else ""
    return [*blocks, Text(f"Prediction: {model.target_name_} = {model.classes_[winner]}{tie}.")]


def row_scores(model: Any, row: Encoded) -> tuple[Array, list[int]]:
    """The model's log score for each class, and the classes worth showing."""
    scores = model._log_scores(row, slice(0, 1))[0, : len(model.class_count_)]
    ranking = model.class_prior_ if scores.max() == -np.inf else scores
    return scores, largest(ranking, MOST_CLASSES)


def skipped(names: Sequence[str], why: str) -> list[Block]:
    shown = ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")
    return [Text(f"Left out, as {why}: {shown}.")] if names else []
