"""The working of multinomial naive Bayes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workings.bayes import posterior_working as shared
from workings.bayes.tallies import number_columns
from workings.engines.compiling import Array
from workings.steps.blocks import Cell, Step, Table, largest, left_out
from workings.steps.expressions import Expression, Number, Ratio, call, write_count
from workings.steps.working import Working
from workings.table.encoded import Encoded

_NAME = "Multinomial naive Bayes"
_MOST_WORDS = 20


class _Vocabulary:
    """The words of a fitted model: its count columns, then the levels of its label columns."""

    def __init__(self, model: Any) -> None:
        self.model, self.columns = model, number_columns(model.schema_)
        self.label_columns = list(model._tallies.level_counts)
        lengths = [len(model.schema_[position].levels) for position in self.label_columns]
        self.starts = np.cumsum([len(self.columns), *lengths])
        self.smoothed = model.feature_count_ + model._alpha
        self.totals = self.smoothed.sum(axis=1)

    def name(self, word: int) -> str:
        schema = self.model.schema_
        if word < len(self.columns):
            return schema.name(self.columns[word])
        which = self.starts.searchsorted(word, side="right") - 1
        position = self.label_columns[which]
        return f"{schema.name(position)} = {schema[position].levels[word - self.starts[which]]}"

    def likelihoods(self, word: int, labels: Sequence[int]) -> list[Expression]:
        even = Ratio(1, self.smoothed.shape[1])
        return [
            Ratio(self.smoothed[k, word], self.totals[k]) if self.totals[k] else even
            for k in labels
        ]

    def counts_of(self, row: Encoded) -> Array:
        values = row.data.toarray()[0] if row.is_sparse else row.block()[0]
        counts = np.zeros(self.smoothed.shape[1])
        counts[: len(self.columns)] = np.fmax(values[self.columns], 0)
        for start, level in zip(self.starts, values[self.label_columns], strict=False):
            if level == level:
                counts[start + int(level)] = 1
        return counts


def _conventions(model: Any) -> list[str]:
    alpha = "its α" if model._alpha.ndim else f"{float(model._alpha):g}"
    return [
        f"A word's likelihood is its count in the class plus {alpha}, over the sum of those for "
        f"all {model.feature_count_.shape[1]:,} words. It is multiplied in once for each use."
    ]


def fit_working(model: Any) -> Working:
    vocabulary, labels = _Vocabulary(model), largest(model.class_count_, shared.MOST_CLASSES)
    names, counts = shared.class_names(model, labels), model.feature_count_
    words = largest(counts.sum(axis=0), _MOST_WORDS)

    def numbers(values: Array) -> list[Cell]:
        return [Number(value, symbol=write_count(value)) for value in values[labels]]

    rows: list[list[Cell]] = [
        [vocabulary.name(word), *numbers(counts[:, word]), *vocabulary.likelihoods(word, labels)]
        for word in words
    ]
    rows.append(["total", *numbers(counts.sum(axis=1)), *[""] * len(labels)])
    table = Table(["word", *names, *(f"P(· | {name})" for name in names)], rows)
    step = Step(
        "Counts and likelihoods",
        [table, *left_out(counts.shape[1], len(words), "words, the rarest")],
    )
    return Working(
        shared.title(model, _NAME, fitting=True),
        _conventions(model),
        [*shared.prior_steps(model, labels), step],
    )


def row_working(model: Any, row: Encoded) -> Working:
    vocabulary, (scores, labels) = _Vocabulary(model), shared.row_scores(model, row)
    counts, factors = vocabulary.counts_of(row), []
    for word in np.flatnonzero(counts).tolist():
        name = vocabulary.name(word)
        likelihoods = vocabulary.likelihoods(word, labels)
        times = counts[word]
        if times == 1:
            factors.append(shared.plain_factor(name, likelihoods))
        else:
            powers = [likelihood**times for likelihood in likelihoods]
            logs = [Number(times) * call("ln", likelihood) for likelihood in likelihoods]
            factors.append(shared.Factor(f"{name} × {times:g}", powers, logs))
    steps = shared.product_steps(model, row, labels, scores, factors, [])
    return Working(shared.title(model, _NAME, fitting=False), _conventions(model), steps)
