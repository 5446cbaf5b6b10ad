"""The working of self-training: what each round added, and why it stopped."""

from typing import Any

import numpy as np

from workings.ensembles.members import name_of
from workings.labelling.confidence import confidence_conventions
from workings.labelling.pool import Pool
from workings.labelling.pseudo_labels import (
    BALANCED_ROUNDS,
    GUESS_WEIGHT,
    SHARE_PER_ROUND,
    Course,
    Policy,
    Round,
    guess_weights,
    quotas,
)
from workings.labelling.wording import about_rows, commonest_classes, given_labels_step, row_name
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number, Ratio
from workings.steps.figures import Axis, Figure, Line
from workings.steps.working import Working
from workings.table.training import TrainingData

_MOST_ROUNDS, _MOST_ROWS = 10, 6
_ENDINGS = {
    "max_iter": "max_iter allows no more rounds.",
    "no_change": "No other row is above the threshold.",
    "all_labeled": "Every row has a label.",
    "enough": f"The {BALANCED_ROUNDS} rounds are done. The least sure rows stay unlabelled.",
    "worse": "The last round made the model worse on the given labels, so it was undone.",
}


def _rule(policy: Policy) -> str:
    if policy.criterion == "threshold":
        return f"A round adds each row whose confidence is above {policy.threshold:g}."
    if policy.criterion == "k_best":
        return f"A round adds the {counted(policy.k_best, 'surest row')}. On a tie, the earlier."
    return (
        "A round adds each class's surest rows, up to its quota. On a tie, the earlier. It is "
        "undone if the model then gets fewer of the given labels right than at first."
    )


def _accuracy(pool: Pool, name: str, right: float, note: str = "") -> Formula:
    share = Ratio(right, pool.masses(pool.labelled).sum())
    return Formula(f"given labels right({name})", share, Number(share.evaluate()), note)


def _quota_step(pool: Pool, right: float) -> Step:
    masses, rest = pool.class_masses(pool.labelled), pool.masses(pool.unlabelled).sum()
    limits, shown = quotas(pool), commonest_classes(pool)
    blocks: list[Block] = [
        Text(f"A round labels {SHARE_PER_ROUND:.0%} of those rows, in the given proportions."),
        *(
            Formula(
                f"quota({pool.classes[at]})",
                Ratio(masses[at], masses.sum()) * SHARE_PER_ROUND * rest,
                Number(limits[at]),
            )
            for at in shown
        ),
        *left_out(len(masses), len(shown), "classes"),
        Text("The first model learns from the given labels alone."),
        _accuracy(pool, "first model", right),
    ]
    return Step("Quotas", blocks)


def _round_step(pool: Pool, count: int, added: Round, is_undone: bool) -> Step:
    sizes = np.bincount(added.classes, minlength=len(pool.classes))
    shown = [at for at in largest(sizes, _MOST_ROWS) if sizes[at]]
    by_class = ", ".join(f"{sizes[at]:,} as {pool.classes[at]}" for at in shown)
    by_class += " and others" * bool(sizes[shown].sum() < len(added.rows))
    order = np.argsort(-added.confidences, kind="stable")
    if len(order) > _MOST_ROWS:
        order = np.append(order[: _MOST_ROWS // 2], order[-_MOST_ROWS // 2 :])
    rows: list[list[Cell]] = [
        [
            row_name(pool, added.rows[at]),
            str(pool.classes[added.classes[at]]),
            Number(added.confidences[at], 1),
        ]
        for at in order
    ]
    blocks: list[Block] = [
        Text(f"The model labels {counted(len(added.rows), 'row')}: {by_class}."),
        Table(["row", "guess", "confidence"], rows),
        *left_out(len(added.rows), len(rows), "rows, between the surest and the least sure"),
    ]
    if added.right is not None:
        note = "fewer than at first, so undone" * is_undone
        blocks.append(_accuracy(pool, f"model {count + 1}", added.right, note))
    return Step(f"Round {count}", blocks)


def _weight_blocks(course: Course, takes_weights: bool) -> list[Block]:
    start, end = course.start, course.end
    guessed = np.concatenate([added.rows for added in course.rounds])
    given, added = start.class_masses(start.labelled), end.class_masses(guessed)
    shares, name = guess_weights(start, end, guessed), "weight" if takes_weights else "share used"
    return [
        Text(f"A class's guesses count for at most {GUESS_WEIGHT:.0%} of its given labels."),
        *(
            Formula(
                f"{name}(guesses of {start.classes[at]})",
                Number(GUESS_WEIGHT) * given[at] / added[at] if shares[at] < 1 else Number(1),
                Number(shares[at]),
            )
            for at in commonest_classes(start)
        ),
    ]


def _ending_step(course: Course, policy: Policy) -> Step:
    n_given = len(course.start.labelled)
    totals = np.cumsum([n_given, *(len(added.rows) for added in course.rounds)])
    blocks: list[Block] = [
        *left_out(len(course.rounds), _MOST_ROUNDS, "rounds"),
        Text(
            f"{_ENDINGS[course.ending]} The model has learned from "
            f"{counted(n_given, 'given label')} and "
            f"{counted(totals[-1] - n_given, 'guess', 'guesses')}."
        ),
    ]
    if course.rounds and policy.criterion == "balanced":
        blocks += _weight_blocks(course, policy.takes_weights)
    if course.rounds:
        line = Line("", np.arange(len(totals)), totals)
        blocks.append(Figure("Labelled rows", [line], Axis("round"), Axis("rows")))
    return Step("The end", blocks)


def of_fit(model: Any, data: TrainingData, course: Course) -> Working:
    pool, policy = course.start, model.policy
    steps = [given_labels_step(pool)]
    if course.right_at_first is not None:
        steps.append(_quota_step(pool, course.right_at_first))
    for count, added in enumerate(course.rounds[:_MOST_ROUNDS], 1):
        steps.append(_round_step(pool, count, added, False))
    if course.undone is not None:
        steps.append(_round_step(pool, course.n_iter, course.undone, True))
    return Working(
        f"Self-training: learning {data.target.name} from {counted(pool.table.n_rows, 'row')}",
        [
            f"The model is a {name_of(course.member)}. {about_rows(model)}",
            "A row's guess is its likeliest class, and its confidence is that class's P.",
            *confidence_conventions(course.member),
            _rule(policy),
        ],
        [*steps, _ending_step(course, policy)],
    )
