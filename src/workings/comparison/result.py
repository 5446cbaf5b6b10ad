"""What `compare` found."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from workings.comparison import summary
from workings.evaluation.baseline import BASELINE
from workings.evaluation.cross_validation import Evaluation
from workings.evaluation.estimates import Estimate
from workings.steps.shown import Shown
from workings.steps.working import Working
from workings.table.target import Task

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """The result of `compare`. It prints as a ranking, and `plot` draws it.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each model and the baseline, best first. One that failed has only an error.
    best : estimator
        The top scorer, refitted on all the rows.
    best_name, metric : str
    ties : list of str
        The models, perhaps with the baseline, that cannot be told apart from the best.
    simplest : str
        Of the best and the models that tie with it.
    expected_score : float
        What to expect of the winner, allowing for its having been picked from several.
    task : {"classification", "regression"}
    evaluations : dict of Evaluation
        By name, best first, and then those that were dropped early.
    blend : dict
        The weight of each model in the blend, if there is one.
    dropped : list of str
    skipped, errors : dict of str
        By name, why a model was not tried, or what it raised.
    """

    best: Any
    best_name: str
    evaluations: Mapping[str, Evaluation]
    finalists: list[str]  # Those that ran every fold, simplest first.
    blend: Mapping[str, float]
    dropped: list[str]
    skipped: Mapping[str, str]
    errors: Mapping[str, str]

    @property
    def winner(self) -> Evaluation:
        return self.evaluations[self.best_name]

    @property
    def task(self) -> Task:
        return self.winner.task

    @property
    def metric(self) -> str:
        return self.winner.metric

    @cached_property
    def ties(self) -> list[str]:
        return [
            name
            for name, other in self.evaluations.items()
            if name not in (self.best_name, *self.dropped)
            and self.winner.estimate.ties(other.estimate)
        ]

    @property
    def simplest(self) -> str:
        return next(name for name in self.finalists if name in (self.best_name, *self.ties))

    @cached_property
    def _picked(self) -> Estimate:
        """Each fold's score is that of the model which did best on the other folds."""
        best = self.winner.estimate
        scores = np.array([self.evaluations[name].scores for name in self.finalists])
        picks = (scores.sum(axis=1, keepdims=True) - scores).argmax(axis=0)
        own = scores[picks, np.arange(len(picks))]
        return best._replace(score=best.score + min(np.mean(own - best.scores), 0), scores=own)

    @property
    def expected_score(self) -> float:
        return float(self._picked.score)

    @property
    def beats_baseline(self) -> bool:
        return self._picked.is_clearly_above(self.evaluations[BASELINE].estimate)

    @property
    def second_metric(self) -> str:
        if self.task == "regression":
            return "rmse" if self.metric == "r2" else "r2"
        return "balanced_accuracy" if self.metric == "accuracy" else "accuracy"

    def to_records(self) -> list[dict[str, Any]]:
        """The table as plain values."""
        records = [
            {
                "model": name,
                "score": result.score,
                "low": result.interval[0],
                "high": result.interval[1],
                "train_score": result.train_score,
                self.second_metric: result.metrics[self.second_metric],
                "ties_best": name in (self.best_name, *self.ties),
                "dropped": name in self.dropped,
                "fit_seconds": result.fit_seconds,
                "error": None,
                "caveat": result.caveat,
            }
            for name, result in self.evaluations.items()
        ]
        blank = dict.fromkeys(records[0])
        records += [blank | {"model": name, "error": error} for name, error in self.errors.items()]
        return [
            {key: None if value != value else value for key, value in r.items()} for r in records
        ]

    @cached_property
    def table(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(
            self.to_records(),
            schema_overrides={"error": pl.String, "caveat": pl.String},
            infer_schema_length=None,
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "task": self.task,
            "metric": self.metric,
            "method": self.winner.method,
            "best": self.best_name,
            "expected_score": self.expected_score,
            "beats_baseline": self.beats_baseline,
            "ties": self.ties,
            "simplest": self.simplest,
            "blend": dict(self.blend),
            "skipped": dict(self.skipped),
            "positive": getattr(self.winner.metrics, "positive_label", None),
            "best_metrics": self.winner.metrics.to_dict(),
            "models": self.to_records(),
        }

    def report(self) -> Working:
        """The ranking, and a study of the best that takes a few more fits. See `to_html`."""
        from workings.comparison.dossier import model_steps

        steps = [summary.ranking(self), *model_steps(self.winner, self.best)]
        return replace(self.document(), steps=steps)

    def document(self) -> Working:
        return summary.first_screen(self)
