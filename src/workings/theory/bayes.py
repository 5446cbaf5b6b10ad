"""Bayes' rule over a list of hypotheses."""

from typing import Any

import numpy as np

from workings.bayes.posterior import log_of
from workings.steps.answers import Answer
from workings.theory.bayes_working import bayes_working, prediction_step
from workings.theory.beliefs import read_observations, read_predictions, read_priors
from workings.theory.updating import Update, leaders


class Posterior(Answer, dict[Any, float]):
    """A dictionary from each hypothesis to its posterior probability.

    Attributes
    ----------
    map, maximum_likelihood : hypothesis
        The one with the largest posterior, and the one with the largest likelihood, which is None
        if nothing was observed. A tie goes to the first.
    evidence, log_evidence : float
        P(observations), and its natural logarithm, which does not underflow.
    prediction : label or None
        The Bayes-optimal prediction, if `predictions` were given.
    predictive : dict or None
        The probability of each label, likewise.
    working : Working
    """

    map: Any
    maximum_likelihood: Any
    log_evidence: float
    prediction: Any = None
    predictive: dict[Any, float] | None = None

    @property
    def evidence(self) -> float:
        return float(np.exp(self.log_evidence))


def bayes_rule(
    priors: Any, likelihoods: Any = None, observed: Any = None, *, predictions: Any = None
) -> Posterior:
    """P(h | D) = P(h)·P(D | h)/P(D), for each hypothesis h.

    Each of `priors`, `likelihoods` and `predictions` is a dictionary by hypothesis, or a list in
    the same order. If none has names, they are h1, h2 and so on.

    Parameters
    ----------
    priors : probabilities that add up to 1, or None for equal ones
    likelihoods : optional
        For each hypothesis, P(D | h); or a list of them, for observations that are independent
        given h; or a dictionary from each outcome to its probability. Numbers may be densities.
    observed : outcome or list of outcomes, optional
        What was seen, if the likelihoods are dictionaries.
    predictions : optional
        For each hypothesis, the label that it gives a new case, or a dictionary from labels to
        probabilities.

    Examples
    --------
    >>> import workings as wk
    >>> belief = wk.bayes_rule({"ill": 0.008, "well": 0.992}, {"ill": 0.98, "well": 0.03})
    >>> round(belief["ill"], 4), belief.map, belief.maximum_likelihood
    (0.2085, 'well', 'ill')
    >>> vote = wk.bayes_rule([0.4, 0.3, 0.3], predictions=["yes", "no", "no"])
    >>> vote.map, vote.prediction
    ('h1', 'no')
    """
    names, shares = read_priors(priors, likelihoods, predictions)
    update = Update(shares, read_observations(likelihoods, observed, names))
    posterior = Posterior(zip(names, update.posteriors.tolist(), strict=True))
    posterior.map = names[leaders(update.log_joints)[0]]
    has_data = len(update.observations.order) > 0
    posterior.maximum_likelihood = names[leaders(update.log_likelihoods)[0]] if has_data else None
    posterior.log_evidence = update.log_evidence
    steps = []
    if predictions is not None:
        labels, votes = read_predictions(predictions, names)
        totals = update.posteriors @ votes
        posterior.predictive = dict(zip(labels, totals.tolist(), strict=True))
        posterior.prediction = labels[leaders(log_of(totals))[0]]
        steps.append(prediction_step(update, list(map(str, labels)), votes, totals))
    return posterior.with_working(bayes_working(list(map(str, names)), update, steps))
