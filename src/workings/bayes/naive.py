"""Naive Bayes and the naive density: the columns are independent within a class."""

import math
from typing import Any, Self

import numpy as np

from workings.base.estimator import Density, State
from workings.base.parameters import N_JOBS, NONE, NUMBERS, whole
from workings.bayes import naive_working
from workings.bayes.contributions import column_terms, of_terms
from workings.bayes.normals import Normals
from workings.bayes.posterior import BayesClassifier, Scorer, TallyModel, class_priors, log_of
from workings.bayes.smoothing import SMOOTHING_RULES, Smoothing
from workings.bayes.tallies import Tallies, number_moments
from workings.engines.compiling import Array
from workings.engines.counts import Moments
from workings.engines.likelihoods import NaiveTerms, naive_scores, pad_classes
from workings.reasons.contributions import Contributions, Question
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import ALL_ROWS, TrainingData


def _log_likelihoods(counts: Array, smoothing: Smoothing) -> Array:
    """A level that no row had counts as missing, so it scores 0 in every class."""
    seen = counts.sum(axis=1) > 0
    logs = smoothing.log_probabilities(counts, counts.sum(axis=0), math.log(max(seen.sum(), 1)))
    return np.where(seen[:, None], logs, 0)


class _Naive(TallyModel, Scorer):
    _rules = SMOOTHING_RULES | {"ddof": whole(0), "n_jobs": N_JOBS}
    alpha: float
    epsilon: float | None
    var_smoothing: float
    ddof: int
    priors: Any = None

    def _tally(self, data: TrainingData) -> Tallies:
        return Tallies.of(data, number_moments(data, self._threads), self._threads)

    def _merge(self, first: Tallies, second: Tallies) -> Tallies:
        return first.plus(second, Moments(*first.by_column).merged(Moments(*second.by_column)))

    def _adopt(self, tallies: Tallies) -> None:
        smoothing, moments = Smoothing.of(self.alpha, self.epsilon), Moments(*tallies.by_column)
        normals = Normals.of(moments, tallies.schema, self.var_smoothing, self.ddof)
        priors = class_priors(tallies.class_counts, self.priors)
        tables = [_log_likelihoods(counts, smoothing) for counts in tallies.level_counts.values()]
        variances = normals.variances.T
        self._terms = NaiveTerms.of(
            normals.columns,
            normals.means.T,
            1 / np.sqrt(2 * variances),
            -0.5 * np.log(2 * np.pi * variances),
            list(tallies.level_counts),
            tables,
        )
        self._tallies, self._normals, self._smoothing = tallies, normals, smoothing
        self._log_priors = pad_classes(log_of(priors))
        self.class_count_, self.class_prior_ = tallies.class_counts, priors
        self.theta_, self.var_ = normals.by_column(moments)
        self.category_count_ = {
            tallies.schema.name(p): c.T for p, c in tallies.level_counts.items()
        }

    def _log_scores(self, table: Encoded, rows: slice) -> Array:
        return naive_scores(table.block(rows), self._terms, self._log_priors)

    def saved_state(self) -> State:
        return self._tallies.to_state(Moments._fields)

    def restore_state(self, state: State) -> None:
        classes = getattr(self, "classes_", ALL_ROWS)
        self._adopt(Tallies.from_state(state, Moments._fields, self.schema_, classes))

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return naive_working.fit_working(self)

    def _prediction_working(self, row: Encoded) -> Working:
        return naive_working.row_working(self, row)


class NaiveBayes(_Naive, BayesClassifier):
    """Naive Bayes on mixed columns: a count table for each nominal one, a normal for each other.

    A missing value or unseen label leaves its column out of the product. If every class scores
    0, the priors decide.

    Parameters
    ----------
    alpha : float, default=1
        Added to each count in the likelihoods: 1 is Laplace smoothing and 0 is none.
    epsilon : float, optional
        Instead of `alpha`, replace each likelihood of 0 with this.
    priors : list of shape (n_classes,), optional
        By default, each class's share of the rows.
    var_smoothing : float, default=1e-9
        This share of a column's overall variance is added to its variance in each class.
    ddof : int, default=0
        Variances divide by n − ddof. Many textbooks use 1.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    class_count_, class_prior_ : arrays of shape (n_classes,)
    theta_, var_ : arrays of shape (n_classes, n_columns)
        Means and variances. NaN for nominal columns.
    category_count_ : dict
        For each nominal column's name, counts of shape (n_classes, n_levels).

    Examples
    --------
    >>> import workings as wk
    >>> weather = wk.load_sample("weather")
    >>> model = wk.NaiveBayes(alpha=0).fit(weather.drop("play"), weather["play"])
    >>> day = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": "TRUE"}
    >>> model.predict_proba([day]).round(4)
    array([[0.7954, 0.2046]])
    """

    _rules = _Naive._rules | {"priors": NONE | NUMBERS}

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        epsilon: float | None = None,
        priors: Any = None,
        var_smoothing: float = 1e-9,
        ddof: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch, which may bring new labels and classes. `classes` names any to come."""
        return self._add_batch(X, y, classes, sample_weight)

    def contributions(self, question: Question) -> Contributions:
        parts = column_terms(question.table.block(), self._terms, len(self.classes_))
        return of_terms(question, log_of(self.class_prior_), parts)


class NaiveDensity(_Naive, Density):
    """The probability of a row as a product over its columns: `NaiveBayes` with one class.

    Examples
    --------
    >>> import numpy as np, workings as wk
    >>> rows = [["red", "round"], ["red", "round"], ["red", "long"], ["green", "long"]]
    >>> np.exp(wk.NaiveDensity(alpha=0).fit(rows).score_samples([["red", "long"]]))
    array([0.375])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        epsilon: float | None = None,
        var_smoothing: float = 1e-9,
        ddof: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add a batch of rows, which may bring new labels."""
        return self._add_batch(X, None, None, sample_weight)

    def log_density_encoded(self, table: Encoded) -> Array:
        return self._all_log_scores(table, 1)[:, 0]
