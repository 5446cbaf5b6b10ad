"""Naive Bayes on counts, such as those of words in documents."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from workings.base.estimator import State
from workings.base.parameters import FLAG, N_JOBS, NONE, NOT_NEGATIVE, NUMBERS
from workings.bayes import multinomial_working
from workings.bayes.contributions import column_terms, of_terms
from workings.bayes.posterior import BayesClassifier, TallyModel, class_priors, log_of
from workings.bayes.tallies import Tallies, number_columns, row_weights
from workings.engines.compiling import Array
from workings.engines.counts import SparseRows, add_sparse_rows
from workings.engines.likelihoods import NaiveTerms, add_count_terms, naive_scores, pad_classes
from workings.engines.threads import parallel_map, spans, thread_count
from workings.reasons.contributions import Contributions, Question
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Kind
from workings.table.training import TrainingData

_LEAST_UNFORCED_ALPHA = 1e-10
_CELLS_PER_BLOCK = 1 << 17


def _counts_in(table: Encoded, rows: slice) -> SparseRows:
    """The counts of some rows, in the numbering of the number columns."""
    if not table.is_sparse:
        return SparseRows.of_dense(table.block(rows, number_columns(table.schema)))
    starts = table.data.indptr[rows.start : rows.stop + 1]
    cells = slice(starts[0], starts[-1])
    return SparseRows.of(starts - starts[0], table.data.indices[cells], table.data.data[cells])


class MultinomialNB(TallyModel, BayesClassifier):
    """Naive Bayes where each column counts one word. The matrix may be sparse.

    A missing count is 0. In a nominal column, each label is a word that the row has once.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior
        As in scikit-learn.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    class_count_, class_log_prior_ : arrays of shape (n_classes,)
    feature_count_, feature_log_prob_ : arrays of shape (n_classes, n_words)
        The count columns in order, then the labels of each nominal column.

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.MultinomialNB().fit([[3, 0], [2, 1], [0, 4]], ["spam", "spam", "ham"])
    >>> model.predict([[1, 3]])
    array(['ham'], dtype=object)
    """

    _takes_sparse = True
    _rules = {  # noqa: RUF012
        "alpha": NOT_NEGATIVE | NUMBERS,
        "force_alpha": FLAG,
        "fit_prior": FLAG,
        "class_prior": NONE | NUMBERS,
        "n_jobs": N_JOBS,
    }
    alpha: Any
    force_alpha: bool
    fit_prior: bool
    class_prior: Any

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows, which may bring new classes. `classes` names any to come."""
        return self._add_batch(X, y, classes, sample_weight)

    def _check_counts(self, table: Encoded, negative_at: int) -> None:
        if negative_at >= 0:
            name = table.schema.name(number_columns(table.schema)[negative_at])
            raise ValueError(f"Negative values in data: column {name!r} must hold counts.")

    def _tally(self, data: TrainingData) -> Tallies:
        table, schema = data.table, data.table.schema
        for position, column in schema.special.items():
            if column.kind == Kind.TIME:
                raise ValueError(
                    f"Column {schema.name(position)!r} holds dates, which are not counts."
                )
        columns, classes, weights = number_columns(schema), data.target.values, row_weights(data)
        totals = np.zeros((data.n_classes, len(columns)))
        n_cells = table.data.nnz if table.is_sparse else data.n_rows * len(columns)
        blocks = spans(data.n_rows, _CELLS_PER_BLOCK * data.n_rows // max(n_cells, 1))
        # Each thread takes some of the classes, so no two add to the same total.
        n_groups = (
            min(thread_count(self._threads), data.n_classes, len(blocks)) if table.is_sparse else 1
        )

        def count(group: int) -> None:
            is_mine = np.arange(data.n_classes) % n_groups == group
            for rows in blocks:
                mine = np.flatnonzero(is_mine[classes[rows]])
                counts = _counts_in(table, rows)
                self._check_counts(
                    table, add_sparse_rows(counts, mine, classes[rows], weights[rows], totals)
                )

        parallel_map(count, range(n_groups), self._threads)
        by_column = totals
        if schema.special:
            by_column = np.zeros((data.n_classes, schema.n_columns))
            by_column[:, columns] = totals
        return Tallies.of(data, (by_column,), self._threads)

    def _merge(self, first: Tallies, second: Tallies) -> Tallies:
        return first.plus(second, (first.by_column[0] + second.by_column[0],))

    def _adopt(self, tallies: Tallies) -> None:
        counts, columns = tallies.by_column[0], number_columns(tallies.schema)
        if tallies.level_counts:
            counts = np.hstack([counts[:, columns], *(c.T for c in tallies.level_counts.values())])
        alpha = np.array(self.alpha, float)
        if alpha.ndim and len(alpha) != counts.shape[1]:
            raise ValueError(f"alpha has {len(alpha)} numbers, for {counts.shape[1]} words.")
        self._alpha = alpha if self.force_alpha else np.maximum(alpha, _LEAST_UNFORCED_ALPHA)
        uniform = None if self.fit_prior else np.full(len(counts), 1 / len(counts))
        given = uniform if self.class_prior is None else self.class_prior
        priors = class_priors(tallies.class_counts, given, "class_prior")

        logs = counts + self._alpha
        logs[~logs.any(axis=1)] = 1  # A class with no words finds them all equally likely.
        totals = logs.sum(axis=1, keepdims=True)
        with np.errstate(divide="ignore"):
            np.log(np.divide(logs, totals, out=logs), out=logs)
        self._tallies, self.class_count_, self.class_prior_ = tallies, tallies.class_counts, priors
        self.class_log_prior_ = log_of(priors)
        self.feature_count_ = counts
        self.feature_log_prob_ = logs
        self._tables = _Tables(logs, tallies)

    def _log_scores(self, table: Encoded, rows: slice) -> Array:
        start = pad_classes(self.class_log_prior_)
        if self._tallies.level_counts:
            scores = naive_scores(table.block(rows), self._tables.of_labels, start)
        else:
            scores = np.tile(start, (rows.stop - rows.start, 1))
        self._check_counts(
            table, add_count_terms(_counts_in(table, rows), self._tables.by_word, scores)
        )
        return scores

    def contributions(self, question: Question) -> Contributions:
        block, words = question.table.block(), number_columns(self.schema_)
        parts = column_terms(block, self._tables.of_labels, len(self.classes_))
        rows, at = np.nonzero(block[:, words] > 0)
        parts[rows, words[at]] = block[rows, words[at], None] * self.feature_log_prob_.T[at]
        return of_terms(question, self.class_log_prior_, parts)

    def saved_state(self) -> State:
        return self._tallies.to_state(("word_counts",))

    def restore_state(self, state: State) -> None:
        self._adopt(Tallies.from_state(state, ("word_counts",), self.schema_, self.classes_))

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return multinomial_working.fit_working(self)

    def _prediction_working(self, row: Encoded) -> Working:
        return multinomial_working.row_working(self, row)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.classifier_tags.poor_score = True
        return tags


class _Tables:
    """The log likelihoods laid out for the kernels, once a prediction needs them."""

    def __init__(self, logs: Array, tallies: Tallies) -> None:
        self._logs, self._level_counts = logs, tallies.level_counts

    @cached_property
    def by_word(self) -> Array:
        return pad_classes(self._logs.T)

    @cached_property
    def of_labels(self) -> NaiveTerms:
        lengths = [len(counts) for counts in self._level_counts.values()]
        tables = np.split(
            self._logs.T[self._logs.shape[1] - sum(lengths) :], np.cumsum(lengths)[:-1]
        )
        nothing = np.empty((0, len(self._logs)))
        return NaiveTerms.of(
            np.empty(0), nothing, nothing, nothing, list(self._level_counts), tables
        )
