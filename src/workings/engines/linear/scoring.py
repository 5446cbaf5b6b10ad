"""The scores w·(x − origin) + b of many rows.

Weights have a row for each entry of the padded origin, with the biases after the columns' rows,
and a column for each output: one, or a padded number.
"""

import numpy as np

from workings.engines.compiling import (
    Array,
    frozen,
    inline,
    kernel,
    subroutine,
    unsigned,
    vectorised_kernel,
)
from workings.engines.elementary import sigmoid
from workings.engines.instructions import element, fma, prefetch, select, set_element
from workings.engines.linear.rows import (
    CELLS_AHEAD,
    IN_ORDER,
    Rows,
    add_multiple,
    cells_of,
    clear,
    pack,
    row_at,
    sparse_dot,
    width_for,
)
from workings.engines.losses import softmax
from workings.engines.products import add_product, dot_rows
from workings.engines.references import by_reference
from workings.engines.simd import LANES, load, load_up_to, padded, splat, sum_lanes
from workings.engines.ties import settle_ties


def score_width(n_outputs: int) -> int:
    return padded(n_outputs) if n_outputs > 1 else 1


def zero_weights(n_columns: int, n_outputs: int) -> Array:
    return np.zeros((width_for(n_columns), score_width(n_outputs)))


def block_for(rows: Rows, least_rows: int = 16) -> Array:
    """A buffer for `pack` that stays in the fastest cache, if the rows are short."""
    width = 0 if rows.is_sparse else width_for(rows.n_columns)
    return np.empty((max(least_rows, min(128, padded(2048 // (width + 1)))), width))


@inline
def _sparse_scores(
    scores: Array, rows: Rows, origin: Array, order: Array, first: int, weights: Array
) -> None:
    """The origin of a sparse matrix is 0, and gives only the constant."""
    width, constant = scores.shape[1], -origin[rows.n_columns]
    for position in range(len(scores)):
        row, at = row_at(order, first + position), position * width
        add_multiple(scores, at, constant, weights, rows.n_columns * width, width)
        if width == 1:
            set_element(scores, at, element(scores, at) + sparse_dot(rows, row, weights))
            continue
        for cell in cells_of(rows, row):
            add_multiple(scores, at, rows.values[cell], weights, rows.columns[cell] * width, width)


@subroutine
def score_block(
    scores: Array, block: Array, rows: Rows, origin: Array, order: Array, first: int, weights: Array
) -> None:
    """Score len(scores) rows. If they are dense, they are left packed in the block."""
    if len(rows.starts):
        clear(scores)
        _sparse_scores(scores, rows, origin, order, first, weights)
        return
    pack(block, rows, origin, order, first)
    if scores.shape[1] == 1:
        dot_rows(scores, block, weights)
    else:
        clear(scores)
        add_product(scores, block, weights)


@inline
def _single_scores(scores: Array, rows: Rows, origin: Array, first: int, weights: Array) -> None:
    """With one output and no gradient to follow, dense rows are not worth packing."""
    values, n_columns = rows.values, rows.n_columns
    bias = -origin[n_columns] * element(weights, n_columns)
    whole = n_columns - n_columns % LANES
    for position in range(len(scores)):
        start, even, odd = (first + position) * n_columns, splat(0.0), splat(0.0)
        for column in range(0, whole, LANES):
            prefetch(values, start + column + CELLS_AHEAD)
            part = load(values, start + column) - load(origin, column)
            even, odd = odd, fma(part, load(weights, column), even)
        if whole < n_columns:
            rest = n_columns - whole
            part = load_up_to(values, start + whole, rest) - load_up_to(origin, whole, rest)
            even = fma(part, load(weights, whole), even)
        set_element(scores, position, sum_lanes(even + odd) + bias)


@kernel
def _score(
    scores: Array, block: Array, rows: Rows, origin: Array, order: Array, first: int, weights: Array
) -> bool:
    matrix, zeros = by_reference(rows), splat(0.0)
    for start in range(0, len(scores), len(block)):
        part = scores[start : start + len(block)]
        if scores.shape[1] == 1 and not len(rows.starts):
            _single_scores(part, matrix, origin, first + start, weights)
        else:
            score_block(part, block[: len(part)], matrix, origin, order, first + start, weights)
        for at in range(0, part.size, LANES):
            some = load_up_to(part, at, part.size - at)
            zeros += some - some
    return sum_lanes(zeros) == 0


def write_scores(scores: Array, rows: Rows, first: int, origin: Array, weights: Array) -> bool:
    """Score len(scores) rows, and say whether all those scores are finite."""
    return _score(scores, block_for(rows), rows, origin, IN_ORDER, first, frozen(weights))


def scores_of(rows: Rows, span: slice, origin: Array, weights: Array) -> Array:
    """Shape (rows in the span, columns of the weights)."""
    scores = np.empty((span.stop - span.start, weights.shape[1]))
    write_scores(scores, rows, span.start, origin, weights)
    return scores


@vectorised_kernel
def choose(
    scores: Array, n_classes: int, threshold: float, tolerance: float, winners: Array
) -> None:
    """The first class with the top score or, given one score, the second if above `threshold`."""
    if scores.shape[1] == 1:
        for row in range(len(scores)):
            winners[row] = element(scores, row) > threshold + tolerance
        return
    for row in range(len(scores)):
        own, winner = scores[row], 0
        best = own[0]
        for label in range(unsigned(1), unsigned(n_classes)):
            best = select(own[label] > best, own[label], best)
        for label in range(n_classes - 1, -1, -1):
            winner = select(own[unsigned(label)] >= best - tolerance, label, winner)
        winners[row] = winner


@vectorised_kernel
def _to_probabilities(
    scores: Array, tolerance: float, shares: Array, no_labels: Array, unused: Array
) -> None:
    if scores.shape[1] == 1:
        for row in range(len(scores)):
            score = element(scores, row)
            score = select(abs(score) > tolerance, score, 0.0)
            set_element(shares, 2 * row, sigmoid(-score))
            set_element(shares, 2 * row + 1, sigmoid(score))
        return
    softmax(scores, shares.shape[1], no_labels, unused)
    for row in range(len(scores)):
        for label in range(shares.shape[1]):
            shares[row, label] = scores[row, label]


def probabilities(scores: Array, tolerance: float, shares: Array) -> None:
    """Fill `shares` with the sigmoid of one score, or the softmax of several, which are lost."""
    _to_probabilities(scores, tolerance, shares, np.empty(0, np.int64), np.empty(0))
    if scores.shape[1] > 1:
        settle_ties(shares)
