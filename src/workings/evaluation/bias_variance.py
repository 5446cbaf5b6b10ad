"""`bias_variance`: how much of the error is steady, and how much changes with the training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workings.base.folds import Split
from workings.base.parameters import whole
from workings.engines.compiling import Array
from workings.evaluation.diagnosis import OVERFITS, Diagnosed, Diagnosis, diagnose
from workings.evaluation.estimates import estimate, training_score
from workings.evaluation.knobs import how_to_change
from workings.evaluation.outcomes import Outcome
from workings.evaluation.plans import Plan
from workings.evaluation.trial import Trial
from workings.notices import percent
from workings.steps.blocks import Block, Formula, Step, Text
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Bars, Figure
from workings.steps.working import Working


@dataclass(frozen=True, repr=False)
class BiasVariance(Diagnosed):
    """`error` = `bias` + `variance`. The bias is squared, and includes the target's own noise.

    Attributes
    ----------
    error, bias, variance : float
        Of the mean squared error, or of the share of rows that are wrong.
    verdict : {"underfits", "overfits", "fits well", "learns nothing"}
    advice : list of str
    """

    error: float
    bias: float
    variance: float
    diagnosis: Diagnosis
    loss: str
    method: str

    def document(self) -> Working:
        parts = Bars("", [self.bias, self.variance])
        blocks: list[Block] = [
            Text(self.method),
            Formula(
                "bias² + noise", Number(self.bias), Number(self.bias), "of the mean prediction"
            ),
            Formula("variance", Number(self.variance), Number(self.variance), "about that mean"),
            Formula(self.loss, Number(self.bias) + self.variance, Number(self.error)),
            Figure(
                "The error's parts",
                [parts],
                Axis(self.loss),
                Axis(names=["bias² + noise", "variance"]),
            ),
        ]
        return Working("Bias and variance", self.diagnosis.sentences, [Step("The parts", blocks)])


def _errors_and_variances(predictions: Array, truth: Array, n_classes: int) -> tuple[Array, Array]:
    """By row, from predictions of shape (rounds, rows). For classes, as Kohavi and Wolpert."""
    if not n_classes:
        return np.square(predictions - truth).mean(axis=0), predictions.var(axis=0, ddof=1)
    # Half the chance that two rounds disagree.
    agreeing = np.sum([(predictions == one).sum(axis=0) - 1 for one in predictions], axis=0)
    pairs = len(predictions) * (len(predictions) - 1)
    return (predictions != truth).mean(axis=0), (1 - agreeing / pairs) / 2


def _resampled(trial: Trial, train: Array, seed: Any) -> Array:
    """With replacement: rows or, if the rows have groups, whole groups."""
    random, units = np.random.default_rng(seed), trial.folds.units
    if units is None or trial.plan.groups is None:
        return np.sort(random.choice(train, len(train)))
    own = np.unique(units[train], return_inverse=True)[1]
    count = own.max() + 1
    return np.repeat(train, np.bincount(random.integers(count, size=count), minlength=count)[own])


def bias_variance(
    model: Any, X: Any, y: Any, *, n_rounds: int = 10, cv: Any = 5, **options: Any
) -> BiasVariance:
    """Fit on many bootstrap samples of each fold's rows, and split the error on its test rows.

    Parameters
    ----------
    model, X, y, cv, options
        As for `evaluate`.
    n_rounds : int, default=10
        The samples for each fold.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> stump = wk.DecisionTreeClassifier(max_depth=1)
    >>> parts = wk.bias_variance(stump, penguins.drop("species"), penguins["species"])
    >>> parts.bias > parts.variance, parts.verdict
    (True, 'underfits')
    """
    whole(2).check("n_rounds", n_rounds)
    trial = Trial.of(model, X, y, Plan(cv, **options))
    data, totals = trial.data, np.zeros(3)
    seeds = np.random.SeedSequence(trial.plan.random_state)
    for fold in range(len(trial.folds)):
        train, test = trial.folds[fold]

        def attempt(seed: Any, train: Array = train, test: Array = test) -> Outcome:
            return trial.try_split(model, Split(_resampled(trial, train, seed), test))

        rounds = np.array(
            [one.test.predictions for one in trial.each(attempt, seeds.spawn(n_rounds))]
        )
        weights = np.ones(len(test)) if data.weights is None else data.weights[test]
        errors, variances = _errors_and_variances(rounds, data.target.values[test], data.n_classes)
        totals += weights @ errors, weights @ variances, weights.sum()
    error = float(totals[0] / totals[2])
    variance = min(float(totals[1] / totals[2]), error)
    outcomes = trial.run(model)
    found = diagnose(trial, model, estimate(trial, outcomes), training_score(trial, outcomes[0]))
    share = f"Variance is {percent(variance / error if error else 0)} of the error."
    advice = found.advice
    if found.verdict == OVERFITS:
        advice = [how_to_change(model, flexible=False), "bagging", "more rows"]
    return BiasVariance(
        error,
        error - variance,
        variance,
        found._replace(findings=[*found.findings, share], advice=advice),
        "error rate" if data.n_classes else "mean squared error",
        f"From {n_rounds} bootstrap samples in each split, by {trial.folds.description}.",
    )
