"""Expectation–maximisation for a hidden Markov model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences.chain import Hmm
from workings.engines.sequences.sweeps import Expected, Passes


class Update(NamedTuple):
    before: Hmm
    expected: Expected
    after: Hmm


class Climb(NamedTuple):
    model: Hmm
    first: Update
    history: list[float]  # The log-likelihood before each step.
    has_converged: bool


def with_prior(counts: Array, prior: Array) -> Array:
    """The counts whose shares are the mode of the posterior, under a Dirichlet prior."""
    is_flat = prior.ndim == 0 and prior.item() == 1
    return counts if is_flat else np.maximum(counts + (prior - 1), 0)


def normalised(counts: Array, otherwise: Array | float) -> Array:
    """Each row as shares of its total. A row with no counts is taken from `otherwise`."""
    totals = np.add.reduce(counts, -1, keepdims=True)
    if np.count_nonzero(totals) == totals.size:
        return counts / totals
    return np.where(totals > 0, counts / np.where(totals > 0, totals, 1), otherwise)


def climb(
    model: Hmm,
    passes: Passes,
    maximise: Callable[[Hmm, Expected], Hmm],
    limits: tuple[int, float],
    report: Callable[[list[float]], None],
) -> Climb:
    """Take at most `limits[0]` steps, and stop after one that gained less than `limits[1]`."""
    history: list[float] = []
    for _ in range(limits[0]):
        expected = passes.expectations(model)
        history.append(float(expected.logs.sum()))
        if history[-1] == -np.inf:
            raise ValueError(
                f"Sequence {expected.logs.argmin() + 1:,} is impossible under the probabilities "
                f"of step {len(history)}, and Baum-Welch never changes a probability of 0."
            )
        before, model = model, maximise(model, expected)
        if len(history) == 1:
            first = Update(before, expected, model)
        report(history)
        if len(history) > 1 and history[-1] - history[-2] < limits[1]:
            return Climb(model, first, history, True)
    return Climb(model, first, history, False)
