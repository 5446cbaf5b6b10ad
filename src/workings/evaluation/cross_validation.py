"""`evaluate`: how well one model does on rows that it was not fitted on."""

import statistics
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.evaluation import metric_views
from workings.evaluation.capacity import scarcity_notice
from workings.evaluation.estimates import baseline_of, estimate, interval_of, training_score
from workings.evaluation.metrics import ClassMetrics, Metrics
from workings.evaluation.outcomes import Outcome
from workings.evaluation.plans import Plan
from workings.evaluation.trial import Trial
from workings.evaluation.wording import interval_text, written
from workings.steps.blocks import Step
from workings.steps.shown import Shown
from workings.steps.working import Working


class Evaluation(Shown):
    """The result of `evaluate`. It prints its metrics, and `plot` draws its curves.

    Attributes
    ----------
    task : {"classification", "regression"}
    metric : str
    score : float
    interval : pair of float
        A 95% interval for the score.
    scores : array
        By fold. With fewer than three folds, by tenth of the tested rows.
    train_score : float
        That of the first fold's model on up to 2,000 of its own training rows.
    baseline : float
        The score from always predicting the commonest class, or the mean.
    metrics, train_metrics
        Every metric, as `measure` gives them, of the pooled predictions.
    rows, predictions, probabilities : arrays
        The positions of the tested rows in the table, in order, and what was predicted for each.
    fit_seconds : float
        The median time to fit one fold.
    method : str
        How the rows were split.
    caveat : str or None
        How many fits stopped short of their optimum, and what the first said.
    """

    def __init__(self, trial: Trial, outcomes: Sequence[Outcome]) -> None:
        self.trial, self.outcomes = trial, outcomes
        self.estimate = estimate(trial, outcomes)
        self.task, self.metric, self.method = (
            trial.task,
            trial.scoring.name,
            trial.folds.description,
        )
        self.score, self.scores = self.estimate.score, self.estimate.scores
        self.metrics = self.estimate.metrics
        self.fit_seconds = statistics.median(outcome.fit_seconds for outcome in outcomes)
        said = [outcome.unconverged for outcome in outcomes if outcome.unconverged]
        self.caveat = f"In {len(said)} of {len(outcomes)} folds: {said[0]}" if said else None

    @cached_property
    def interval(self) -> tuple[float, float]:
        return interval_of(self.trial, self.estimate)

    @cached_property
    def _baseline(self) -> tuple[str, list[Outcome]]:
        return baseline_of(self.trial, len(self.outcomes))

    @property
    def baseline_description(self) -> str:
        return self._baseline[0]

    @cached_property
    def of_baseline(self) -> "Evaluation":
        """On the same folds."""
        return Evaluation(self.trial, self._baseline[1])

    @property
    def baseline(self) -> float:
        return self.of_baseline.score

    @cached_property
    def train_score(self) -> float:
        return training_score(self.trial, self.outcomes[0])

    @property
    def train_metrics(self) -> Metrics | None:
        answers = self.outcomes[0].training
        return None if answers is None else self.trial.measured(answers)

    @cached_property
    def _order(self) -> Array:
        return np.argsort(self.estimate.answers.rows, kind="stable")

    @property
    def rows(self) -> Array:
        return self.trial.data.given(self.estimate.answers.rows[self._order])

    @property
    def predictions(self) -> Array:
        predictions, classes = self.metrics.predictions[self._order], self.trial.data.target.classes
        return predictions if classes is None else classes[predictions]

    @property
    def probabilities(self) -> Array | None:
        _, _, confidence, has_probabilities = self.estimate.answers
        return confidence[self._order] if confidence is not None and has_probabilities else None

    @property
    def notes(self) -> list[str]:
        """The caveat, and a notice if there are fewer than ten rows for each parameter."""
        return [*filter(None, [self.caveat, scarcity_notice(self.outcomes[0].rows_per_parameter)])]

    def show(self, name: str | None = None) -> Working:
        """The arithmetic of one metric, such as "kappa", or of all."""
        return self.metrics.show(name)

    def score_text(self) -> str:
        interval = interval_text(*self.interval)
        text = f"{self.trial.scoring.label} {written(self.score)}"
        return f"{text} (95% interval {interval})" if interval else text

    def mistakes(self) -> str:
        metrics: Any = self.metrics
        is_classes = isinstance(metrics, ClassMetrics)
        return (metric_views.main_mistakes if is_classes else metric_views.main_errors)(metrics)

    def steps(self) -> list[Step]:
        metrics: Any = self.metrics
        views = metric_views.of_classes if self.trial.data.n_classes else metric_views.of_amounts
        return views(metrics, self.train_metrics)

    def document(self) -> Working:
        own_rows = f", and {written(self.train_score)} on its training rows"
        headline = (
            f"It scores {self.score_text()}{own_rows * (self.train_score == self.train_score)}. "
            f"The baseline, which {self.baseline_description}, scores "
            f"{written(self.baseline, self.score)}."
        )
        title = f"{self.task.capitalize()} of {self.metrics.target}, by {self.method}"
        return Working(title, [headline, self.mistakes(), *self.notes], self.steps())


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    repeats: int = 1,
    groups: Any = None,
    time: Any = None,
    scoring: Any = None,
    positive: Any = None,
    baseline: Any = None,
    sample_weight: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Cross-validate a model. The model that is passed in stays as it is.

    Parameters
    ----------
    model : estimator
        Ours or scikit-learn's.
    X, y
        As for `fit`. Rows whose target is missing are left out.
    cv : int, float, "loo", splitter or list of (train, test) pairs, default=10
        A number of shuffled folds, a share of the rows to hold out, or leave-one-out. Classes are
        stratified.
    repeats : int, default=1
        How many times to shuffle and split.
    groups : column, optional
        Rows of one group, such as a patient, are never on both sides of a split.
    time : column, optional
        Each test period is predicted from earlier rows alone.
    scoring : str or callable, optional
        A metric's name, any scikit-learn scorer, or "auto" for one that suits the class balance.
        By default accuracy, or R².
    positive : label, optional
        Of two classes, the one that recall and so on are about. By default 1, true or yes, or
        else the rarer.
    baseline : column, optional
        Predictions to beat, such as yesterday's value, as well as the commonest class or mean.
    sample_weight : column, optional
        Used both to fit and to score.
    random_state : int or None, default=0
        Seeds the shuffle, and the model if it has no seed of its own.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> result = wk.evaluate(wk.NaiveBayes(), penguins.drop("species"), penguins["species"])
    >>> result.metric, result.score > 0.95, round(result.baseline, 2)
    ('accuracy', True, 0.44)
    """
    options = scoring, groups, time, repeats, positive, baseline, sample_weight
    trial = Trial.of(model, X, y, Plan(cv, *options, random_state, n_jobs))
    return Evaluation(trial, trial.run(model))
