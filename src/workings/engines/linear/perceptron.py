"""The perceptron rule: on a mistake, w ← w + rate·y·x and b ← b + rate·y."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.linear.rows import Rows, add_row, fetch_early, row_dot
from workings.engines.randomness import shuffle
from workings.engines.references import by_reference

_ROWS_AHEAD = 6


class Rule(NamedTuple):
    rate: float
    constant: float  # 1, or 0 if there is no bias.
    zero_is_positive: bool  # Otherwise a score of 0 is always a mistake.
    is_joint: bool  # Otherwise each class is learned against the rest.
    shuffles: bool


class Learner(NamedTuple):
    """`weights` has a padded row for each output, with the bias after the columns."""

    weights: Array
    lags: Array  # Σ update × visits before it, from which the average follows. Or empty.
    scores: Array  # Of the last row visited.
    order: Array
    seed: Array
    visits: Array  # One number.


@inline
def _move(weights: Array, factor: float, rows: Rows, row: int, constant: float) -> None:
    add_row(weights, factor, rows, row)
    weights[unsigned(rows.n_columns)] += factor * constant


@inline
def _update(
    learner: Learner, output: int, factor: float, rows: Rows, row: int, constant: float
) -> None:
    _move(learner.weights[unsigned(output)], factor, rows, row, constant)
    if len(learner.lags):
        _move(learner.lags[unsigned(output)], factor * learner.visits[0], rows, row, constant)


@inline
def _visit(learner: Learner, rows: Rows, row: int, label: int, step: float, rule: Rule) -> int:
    """Score a row and learn from it. Returns the number of mistakes."""
    scores, n_outputs, n_mistakes = learner.scores, len(learner.scores), 0
    for output in range(unsigned(n_outputs)):
        weights = learner.weights[output]
        scores[output] = row_dot(rows, row, weights) + weights[unsigned(rows.n_columns)]
    if rule.is_joint:
        rival = int(label == 0)
        for output in range(n_outputs):
            rival = output if output != label and scores[output] > scores[rival] else rival
        is_forgiven = rule.zero_is_positive and label < rival
        if scores[rival] < scores[label] or (scores[rival] == scores[label] and is_forgiven):
            return 0
        _update(learner, label, step, rows, row, rule.constant)
        _update(learner, rival, -step, rows, row, rule.constant)
        return 1
    for output in range(n_outputs):
        sign = 2.0 * (label == output + (n_outputs == 1)) - 1.0
        margin = sign * scores[unsigned(output)]
        if margin <= 0 and not (margin == 0 and rule.zero_is_positive and sign > 0):
            _update(learner, output, sign * step, rows, row, rule.constant)
            n_mistakes += 1
    return n_mistakes


@kernel
def advance(
    state: Learner,
    matrix: Rows,
    labels: Array,
    masses: Array,
    rule: Rule,
    n_visits: int,
    mistakes: Array,
) -> None:
    """Visit so many more rows, or stop after a clean pass. `mistakes` are counted by pass."""
    learner, rows, order = by_reference(state), by_reference(matrix), state.order
    epoch, position = divmod(state.visits[0], len(order))
    for _ in range(n_visits):
        if position == 0 and rule.shuffles:
            state.seed[0] = shuffle(order, state.seed[0])
        row = order[unsigned(position)]
        ahead = order[unsigned(min(position + _ROWS_AHEAD, len(order) - 1))]
        fetch_early(rows, ahead)
        step = rule.rate * masses[unsigned(row)] if len(masses) else rule.rate
        mistakes[unsigned(epoch)] += _visit(learner, rows, row, labels[unsigned(row)], step, rule)
        state.visits[0] += 1
        position += 1
        if position == len(order):
            if not mistakes[epoch]:
                return
            epoch, position = epoch + 1, 0


def start_from(weights: Array, n_rows: int, seed: int, averages: bool) -> Learner:
    lags = np.zeros((len(weights) * averages, weights.shape[1]))
    seeds, visits = np.array([seed], np.uint64), np.zeros(1, np.int64)
    return Learner(weights.copy(), lags, np.zeros(len(weights)), np.arange(n_rows), seeds, visits)


def averaged(learner: Learner) -> Array:
    """The mean of the weights as they stood after each visit."""
    return learner.weights - learner.lags / learner.visits[0]


def is_done(learner: Learner, mistakes: Array) -> bool:
    """Whether it has just ended a clean pass."""
    n_passes, position = divmod(int(learner.visits[0]), len(learner.order))
    return bool(n_passes and not position and not mistakes[n_passes - 1])
