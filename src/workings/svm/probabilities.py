"""Probabilities from decision values, which never contradict the vote.

Each machine's odds are exp(A·f), as in Platt's scaling but with no intercept and with A > 0, so
that they are even exactly on its boundary. The odds of all the pairs are then combined by the rule
of Price, Knerr, Personnaz and Dreyfus (1995).
"""

import numpy as np
from scipy.special import expit

from workings.engines.compiling import Array
from workings.engines.svm.solution import Solution
from workings.svm.pairs import class_pairs, separation
from workings.svm.training import Trainer

LEAST_SLOPE = 1e-3  # For a machine that does no better than chance on rows held out.
_FOLDS = 5
_MOST_NEWTON_STEPS = 100
_LARGEST_LOG_ODDS = 500.0


def held_out_decisions(
    trainer: Trainer, whole: Solution, rows: Array, signs: Array, limits: Array, seed: int
) -> Array:
    """Each row's f from a machine that did not see it, unless a class has no row to spare."""

    def decide(solution: Solution, rows: Array) -> Array:
        return trainer.gram().product(solution.support, solution.betas, rows) + solution.intercept

    n_folds = min(_FOLDS, int((signs > 0).sum()), int((signs < 0).sum()))
    if n_folds < 2:
        return decide(whole, rows)
    shuffled = np.random.default_rng(seed).permutation(len(rows))
    folds, decisions = np.empty(len(rows), int), np.empty(len(rows))
    folds[shuffled[signs[shuffled].argsort(kind="stable")]] = np.arange(len(rows)) % n_folds
    for fold in range(n_folds):
        seen, unseen = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        solution = trainer.solve(separation(signs[seen], limits[seen]), rows[seen])
        decisions[unseen] = decide(solution, rows[unseen])
    return decisions


def fit_slope(decisions: Array, signs: Array, weights: Array) -> float:
    """The A of least cross-entropy. A class of n rows aims at (n + 1)/(n + 2), so A is finite.

    The loss's derivative is concave for A ≥ 0, so Newton's steps from 0 never overshoot.
    """
    sizes = np.where(signs > 0, weights[signs > 0].sum(), weights[signs < 0].sum())
    margins, aims, slope = signs * decisions, (sizes + 1) / (sizes + 2), 0.0
    for _ in range(_MOST_NEWTON_STEPS):
        chances = expit(slope * margins)
        pull = (weights * margins * (aims - chances)).sum()
        curvature = (weights * margins**2 * chances * (1 - chances)).sum()
        if pull <= 1e-10 * slope * curvature or curvature == 0:
            break
        slope += pull / curvature
    return max(float(slope), LEAST_SLOPE)


def log_odds(decisions: Array, slopes: Array) -> Array:
    return np.clip(slopes[:, None] * decisions, -_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)


def strengths(decisions: Array, slopes: Array, n_classes: int) -> Array:
    """1/(1 + the sum of the odds against the class), of shape (classes, rows)."""
    odds = np.exp(log_odds(decisions, slopes))
    against = np.ones((n_classes, decisions.shape[1]))
    for (positive, negative), in_favour in zip(class_pairs(n_classes), odds, strict=True):
        against[positive] += 1 / in_favour
        against[negative] += in_favour
    return 1 / against


def agreeing_probabilities(strength: Array, winners: Array) -> Array:
    """Shape (rows, classes). If the strongest class lost the vote, it and the winner swap."""
    shares, rows = (strength / strength.sum(axis=0)).T.copy(), np.arange(len(winners))
    strongest = shares.argmax(axis=1)
    shares[rows, winners], shares[rows, strongest] = shares[rows, strongest], shares[rows, winners]
    is_tied = shares.argmax(axis=1) != winners
    shares[is_tied, winners[is_tied]] *= 1 + 1e-14  # Enough to outlast taking its log.
    return shares
