"""Self-training: fit, label the surest rows by the model's own guesses, and fit again."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workings.base.members import predictions_of
from workings.engines.compiling import Array
from workings.engines.threads import stop_if_cancelled
from workings.labelling.confidence import confidences
from workings.labelling.pool import Pool
from workings.notices import counted, report_progress
from workings.reasons.references import evenly_drawn
from workings.table.training import TrainingData

# The balanced rule leaves the last fifth of the rows, where most wrong guesses are, unlabelled.
BALANCED_ROUNDS, SHARE_PER_ROUND = 4, 0.2
GUESS_WEIGHT = 0.5  # The most that a class's guesses weigh, as a share of its given labels.
ENDINGS = "max_iter", "no_change", "all_labeled", "enough", "worse"


class Policy(NamedTuple):
    criterion: str
    threshold: float
    k_best: int
    max_iter: int | None
    takes_weights: bool


class Round(NamedTuple):
    rows: Array  # Those that it labelled.
    classes: Array
    confidences: Array
    right: float | None  # By the balanced rule: the given labels that its model then got right.


class Course(NamedTuple):
    start: Pool
    end: Pool
    member: Any
    rounds: list[Round]  # Those that were kept.
    n_iter: int
    ending: str
    right_at_first: float | None
    undone: Round | None


def quotas(pool: Pool) -> Array:
    """How much each class may gain in a round: its share of the given labels."""
    masses = pool.class_masses(pool.labelled)
    return masses / masses.sum() * (SHARE_PER_ROUND * pool.masses(pool.unlabelled).sum())


def guess_weights(start: Pool, now: Pool, guessed: Array) -> Array:
    """For each class, what its guessed rows' weights are multiplied by."""
    allowed = GUESS_WEIGHT * start.class_masses(start.labelled)
    return allowed / np.maximum(now.class_masses(guessed), allowed)


def _surest(confidence: Array) -> Array:
    return np.argsort(-confidence, kind="stable")


def _within_quotas(confidence: Array, guesses: Array, masses: Array, limits: Array) -> Array:
    """Each class's surest rows, and at least one. A row counts if half of it fits."""
    chosen = []
    for position, limit in enumerate(limits):
        own = np.flatnonzero(guesses == position)
        own = own[_surest(confidence[own])]
        chosen.append(
            own[: max(np.count_nonzero(masses[own].cumsum() - masses[own] / 2 <= limit), 1)]
        )
    return np.concatenate(chosen)


def _next_round(member: Any, start: Pool, now: Pool, policy: Policy) -> Round:
    rows = now.unlabelled
    probabilities = confidences(member, now.table.take(rows), now.classes)
    guesses = probabilities.argmax(axis=1)
    confidence = probabilities[np.arange(len(rows)), guesses]
    if policy.criterion == "threshold":
        chosen = np.flatnonzero(confidence > policy.threshold)
    elif policy.criterion == "k_best":
        chosen = _surest(confidence)[: policy.k_best]
    else:
        chosen = _within_quotas(confidence, guesses, now.masses(rows), quotas(start))
    return Round(rows[chosen], guesses[chosen], confidence[chosen], None)


def _balanced_lesson(start: Pool, now: Pool, takes_weights: bool) -> TrainingData:
    """A model that takes no weights gets that share of the guessed rows instead."""
    rows = now.labelled
    is_guess, classes = ~start.target.is_labelled[rows], now.target.values[rows]
    shares = guess_weights(start, now, rows[is_guess])
    if takes_weights:
        return now.training(rows, now.masses(rows) * np.where(is_guess, shares[classes], 1))
    kept = [rows[~is_guess]]
    for position, share in enumerate(shares):
        if len(own := rows[is_guess & (classes == position)]):
            kept.append(own[evenly_drawn(np.ones(len(own)), max(round(share * len(own)), 1))])
    return now.training(np.sort(np.concatenate(kept)))


def _given_labels_right(member: Any, start: Pool) -> float:
    rows = start.labelled
    predictions = predictions_of(member, start.table.take(rows), start.classes)
    return float(start.masses(rows)[predictions == start.target.values[rows]].sum())


def self_train(
    start: Pool, member: Any, fit: Callable[[TrainingData], Any], policy: Policy, verbose: object
) -> Course:
    """`member` has been fitted on the given labels."""
    now, rounds, is_balanced = start, list[Round](), policy.criterion == "balanced"
    needs_check = is_balanced and len(start.unlabelled)
    bar = _given_labels_right(member, start) if needs_check else None

    def finish(ending: str, n_iter: int, undone: Round | None = None) -> Course:
        return Course(start, now, member, rounds, n_iter, ending, bar, undone)

    while True:
        stop_if_cancelled()
        done = len(rounds)
        if not len(now.unlabelled):
            return finish("all_labeled", done)
        if done == policy.max_iter:
            return finish("max_iter", done)
        if is_balanced and done == BALANCED_ROUNDS:
            return finish("enough", done)
        new = _next_round(member, start, now, policy)
        if not len(new.rows):
            return finish("max_iter" if done + 1 == policy.max_iter else "no_change", done + 1)
        after = now.with_classes(new.rows, new.classes)
        if bar is None:
            member = fit(after.training(after.labelled))
        else:
            trial = fit(_balanced_lesson(start, after, policy.takes_weights))
            new = new._replace(right=(right := _given_labels_right(trial, start)))
            if right < bar * (1 - 1e-12):
                return finish("worse", done + 1, new)
            member = trial
        now = after
        rounds.append(new)
        report_progress(f"Round {done + 1} labelled {counted(len(new.rows), 'row')}", verbose)
