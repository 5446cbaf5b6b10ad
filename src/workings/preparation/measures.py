"""Entropy, and what one column says about the labels, as numbers that carry their working."""

from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.engines.counts import UNWEIGHTED, class_totals
from workings.engines.preparation.association import Crossing, entropies
from workings.notices import warn
from workings.preparation.count_working import BITS, GAPS, CountWriter, entropy_formula
from workings.preparation.filters import MISSING, counts_with_gaps, is_like_identifier
from workings.preparation.transformer import class_names
from workings.steps.answers import Amount
from workings.steps.blocks import Step
from workings.steps.working import Working
from workings.table.columns import label_text, read_column
from workings.table.encoded import Encoded
from workings.table.schema import Column, Kind, Schema
from workings.table.target import one_column
from workings.table.training import TrainingData, supervised

_EXPECTED = "An expected count is the level's total times the class's, over all the rows."
_AS_WEIGHTS = "Give counts or probabilities as weights: entropy(['yes', 'no'], [9, 5])."
_IN_BINS = "Put them in bins first, with Discretizer."


class ChiSquared(Amount):
    """The statistic, with the rest of its test."""

    degrees_of_freedom: int
    p_value: float


def _numbers_in(labels: Any) -> Array:
    _, values, texts = read_column(one_column(labels))
    return values[values == values] if texts is None else np.empty(0)


def _read(
    table: Encoded, labels: Any, sample_weight: Any, advice: str
) -> tuple[TrainingData, Array, list[str]]:
    numbers = np.empty(0) if labels is None else _numbers_in(labels)
    if len(fractions := numbers[numbers != np.floor(numbers)]):
        raise ValueError(f"Labels must be classes, not amounts such as {fractions[0]:g}. {advice}")
    data = supervised(table, labels, sample_weight, "classification")
    weights = UNWEIGHTED if data.weights is None else data.weights
    return data, weights, class_names(data)


def entropy(labels: Any, sample_weight: Any = None) -> Amount:
    """−Σ p·log₂ p over the labels that are there, in bits. Weights can stand for counts.

    Examples
    --------
    >>> import workings as wk
    >>> round(wk.entropy(["yes", "no"], [9, 5]), 3)
    0.94
    """
    n_rows = len(labels := one_column(labels))
    blank = Encoded.blank(n_rows)
    data, weights, classes = _read(blank, labels, sample_weight, _AS_WEIGHTS)
    numbers = _numbers_in(labels)
    if sample_weight is None and 1 < len(numbers) == len(classes) <= numbers.max():
        warn(f"Each number counts as a label that occurs once. {_AS_WEIGHTS}")
    totals = class_totals(data.target.values, data.n_classes, weights)
    order = np.argsort(-totals, kind="stable")
    result = Amount(entropies(totals))
    formula = entropy_formula("", totals[order], [classes[at] for at in order], result)
    return result.with_working(Working("Entropy", [BITS], [Step(data.target.name, [formula])]))


def _as_levels(column: Any) -> tuple[str, Encoded, bool]:
    """Its name, its distinct values as the levels of a table, and whether they were numbers."""
    if column is None or np.ndim(column) != 1:
        raise ValueError("The first argument must be one column, such as table['outlook'].")
    if not len(column := one_column(column)):
        raise ValueError("The column is empty.")
    kind, codes, labels = read_column(column)
    if labels is None:
        values = np.unique(codes[codes == codes])
        codes = np.where(codes == codes, values.searchsorted(codes), -1)
        schema = Schema(1, None, {0: Column(kind)})
        is_time = kind == Kind.TIME
        labels = [schema.describe_value(0, one) if is_time else one for one in values.tolist()]
    schema = Schema(1, None, {0: Column(Kind.ORDINAL, tuple(map(label_text, labels)))})
    table = Encoded(schema, len(codes), [np.where(codes < 0, np.nan, codes)])
    return str(getattr(column, "name", None) or "x"), table, kind in (Kind.CONTINUOUS, Kind.TIME)


def _writer(column: Any, labels: Any, sample_weight: Any) -> CountWriter:
    name, table, has_numbers = _as_levels(column)
    data, weights, classes = _read(table, labels, sample_weight, _IN_BINS)
    levels = (*table.schema[0].levels, MISSING)
    counts = counts_with_gaps(
        data.table.column(0), len(levels), data.target.values, data.n_classes, weights
    )
    crossing = Crossing(counts, np.array([len(counts)]))
    if has_numbers and is_like_identifier(crossing.sizes[:-1]):
        warn(
            f"Each different number in {name!r} counts as a level, and most have only a row or "
            f"two. {_IN_BINS}"
        )
    return CountWriter(name, crossing, levels.__getitem__, classes)


def _explain(result: Amount, title: str, writer: CountWriter, score: str, *rules: str) -> None:
    blocks = [writer.class_entropy()] * (BITS in rules) + getattr(writer, score)()
    conventions = [*rules, *[GAPS] * bool(writer.crossing.sizes[-1])]
    steps = [Step("Counts", writer.counts()), Step("Calculation", blocks)]
    result.working = Working(f"{title} of {writer.name}", conventions, steps)


def information_gain(column: Any, labels: Any, sample_weight: Any = None) -> Amount:
    """The bits by which knowing the column lowers the entropy of the labels.

    Each different value is a level, and so is a gap. Rows with no label are left out.

    Examples
    --------
    >>> import workings as wk
    >>> weather = wk.load_sample("weather")
    >>> round(wk.information_gain(weather["outlook"], weather["play"]), 4)
    0.2467
    """
    writer = _writer(column, labels, sample_weight)
    result = Amount(writer.crossing.gain[0])
    _explain(result, "Information gain", writer, "gain", BITS)
    return result


def gain_ratio(column: Any, labels: Any, sample_weight: Any = None) -> Amount:
    """`information_gain` over the column's own entropy. It is 0 for a constant column."""
    writer = _writer(column, labels, sample_weight)
    result = Amount(writer.crossing.gain_ratio[0])
    _explain(result, "Gain ratio", writer, "gain_ratio", BITS)
    return result


def chi_squared(column: Any, labels: Any, sample_weight: Any = None) -> ChiSquared:
    """Pearson's test that the column and the labels are independent, with no correction.

    Examples
    --------
    >>> import workings as wk
    >>> test = wk.chi_squared(list("ppqqrr"), list("AABBBB"))
    >>> round(test, 6), test.degrees_of_freedom, round(test.p_value, 4)
    (6.0, 2, 0.0498)
    """
    writer = _writer(column, labels, sample_weight)
    statistic, freedom, chance = (part[0] for part in writer.crossing.test)
    result = ChiSquared(statistic)
    result.degrees_of_freedom, result.p_value = int(freedom), float(chance)
    _explain(result, "χ² test", writer, "chi_squared", _EXPECTED)
    return result
