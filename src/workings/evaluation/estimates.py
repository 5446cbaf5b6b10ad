"""From the outcomes of some folds to a score, and how sure it is."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.evaluation import uncertainty
from workings.evaluation.baseline import Baseline
from workings.evaluation.metrics import ClassMetrics, Metrics
from workings.evaluation.outcomes import Answers, Outcome
from workings.evaluation.trial import Trial
from workings.evaluation.wording import written

_FEWEST_FOLDS, _N_BLOCKS = 3, 10
_UNBOUNDED = "r2", "kappa"


class Estimate(NamedTuple):
    """`scores` are of the folds or, where those are too few to go by, of blocks of their rows."""

    score: float
    scores: Array
    test_per_train: float
    answers: Answers
    metrics: Metrics
    part_of: Array  # Each answer's place in `scores`.

    def is_clearly_above(self, other: "Estimate") -> bool:
        return uncertainty.is_clearly_above(self.scores, other.scores, self.test_per_train)

    def is_likely_above(self, other: "Estimate") -> bool:
        """By more than one standard error, which is enough to give advice on."""
        differences = self.scores - other.scores
        return bool(differences.mean() > differences.std() / max(len(differences) - 1, 1) ** 0.5)

    def ties(self, other: "Estimate") -> bool:
        return not (self.is_clearly_above(other) or other.is_clearly_above(self))


def blocks_of(trial: Trial, rows: Array) -> Array:
    """Cut tested rows into blocks that are independent of one another, numbered from 0."""
    if trial.folds.units is None:
        return np.random.default_rng(0).permutation(len(rows)) % _N_BLOCKS
    distinct, ranks = np.unique(trial.folds.units[rows], return_inverse=True)
    return ranks * min(_N_BLOCKS, len(distinct)) // len(distinct)


def estimate(trial: Trial, outcomes: Sequence[Outcome]) -> Estimate:
    answers = Answers.joined([outcome.test for outcome in outcomes])
    metrics, scoring = trial.measured(answers), trial.scoring
    part_of = np.repeat(np.arange(len(outcomes)), [len(outcome.test.rows) for outcome in outcomes])
    overlap = trial.folds.test_per_train
    if scoring.scorer is not None:
        scores = np.array([outcome.score for outcome in outcomes])
        return Estimate(float(scores.mean()), scores, overlap, answers, metrics, part_of)
    if trial.folds.leaves_one_out:
        part_of = answers.rows
    elif len(outcomes) < _FEWEST_FOLDS:
        blocks = blocks_of(trial, answers.rows)
        score, scores = scoring.by_part(metrics, part_of)[0], scoring.by_block(metrics, blocks)
        return Estimate(score, scores - scores.mean() + score, 0.0, answers, metrics, blocks)
    return Estimate(*scoring.by_part(metrics, part_of), overlap, answers, metrics, part_of)


def baseline_of(trial: Trial, n_outcomes: int | None = None) -> tuple[str, list[Outcome]]:
    """What the baseline does, and its outcomes. Predictions that were given must beat a guess."""
    n_outcomes = None if trial.folds.leaves_one_out else n_outcomes
    plain = Baseline(trial.data)
    guesses = trial.run_baseline(plain)[:n_outcomes]
    if trial.plan.baseline is None:
        return plain.description, guesses
    given = Baseline(trial.data, trial.plan.baseline)
    outcomes = trial.run_baseline(given)[:n_outcomes]
    if estimate(trial, guesses).score > (score := estimate(trial, outcomes).score):
        return (
            f"{plain.description} (one that {given.description} scores only {written(score)})",
            guesses,
        )
    return given.description, outcomes


def training_score(trial: Trial, outcome: Outcome) -> float:
    if outcome.training is None or outcome.training_score is not None:
        return np.nan if outcome.training_score is None else outcome.training_score
    return trial.scoring.of(trial.measured(outcome.training))


def interval_of(trial: Trial, found: Estimate) -> tuple[float, float]:
    scoring, score = trial.scoring, found.score
    half = uncertainty.margin_of_one(found.scores, found.test_per_train)
    low, high = score - half, score + half
    is_own = scoring.scorer is None
    if is_own and scoring.ceiling and scoring.name not in _UNBOUNDED and score == score:
        assert isinstance(found.metrics, ClassMetrics)
        # A rate of n rows is never surer than Wilson's interval, even if every fold agrees.
        counts = np.bincount(trial.data.target.values[np.unique(found.answers.rows)])
        n_rows = counts.sum() if half or scoring.name == "accuracy" else counts[counts > 0].min()
        least, most = uncertainty.wilson_interval(score, n_rows)
        low, high = max(float(np.fmin(low, least)), 0.0), float(np.fmax(high, most))
    # By scikit-learn's convention a named score is at most 1, or 0 if it is a negated loss.
    is_capped = is_own or found.scores.max() <= scoring.ceiling
    return low, min(high, scoring.ceiling) if is_capped else high
