"""Bayes' rule in logarithms, so that no number of observations underflows."""

from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from workings.bayes.posterior import log_of
from workings.engines.compiling import Array
from workings.theory.beliefs import Observations


def leaders(logs: Array) -> Array:
    """The positions of the largest, and of any that differ from it only by rounding."""
    return np.flatnonzero(np.isclose(logs, logs.max(), rtol=1e-13, atol=1e-12))


class Update:
    def __init__(self, priors: Array, observations: Observations) -> None:
        self.priors, self.observations = priors, observations
        counts = observations.counts
        self.log_likelihoods = log_of(observations.likelihoods[:, counts > 0]) @ counts[counts > 0]
        self.log_joints = log_of(priors) + self.log_likelihoods
        if self.log_joints.max() == -np.inf:
            raise ValueError(
                "The observations are impossible under every hypothesis whose prior is above 0, "
                "so there is no posterior."
            )

    @cached_property
    def log_evidence(self) -> float:
        return float(logsumexp(self.log_joints))

    @cached_property
    def posteriors(self) -> Array:
        return softmax(self.log_joints)

    def after(self, count: int) -> "Update":
        """With only the first few observations."""
        return Update(
            self.priors, self.observations._replace(order=self.observations.order[:count])
        )
