"""Basis functions of rows of numbers: products of columns, and bumps around centres."""

import functools

import numpy as np

from workings.engines.compiling import Array, frozen, kernel, unsigned, vectorised_kernel
from workings.engines.elementary import exp


@functools.lru_cache(8)
def _recipe(n_columns: int, degree: int) -> Array:
    """Runs of (column, start, stop): that column times each earlier product in that range.

    Products are in order of degree, and then as words are in a dictionary. So those that start with
    a column or a later one are a run, and that column times the run gives the next degree's.
    """
    runs, starts, stop = [], list(range(n_columns)), n_columns
    for _ in range(degree - 1):
        runs += [(column, start, stop) for column, start in enumerate(starts)]
        *starts, stop = np.cumsum([stop, *(stop - start for start in starts)]).tolist()
    return frozen(np.reshape(runs, (-1, 3)), np.int64)


@kernel
def _multiply(numbers: Array, recipe: Array, out: Array) -> None:
    for row in range(len(numbers)):
        own, at = out[row], unsigned(numbers.shape[1])
        for column in range(at):
            own[column] = numbers[row, column]
        for run in range(len(recipe)):
            factor = own[recipe[run, 0]]
            for earlier in range(unsigned(recipe[run, 1]), unsigned(recipe[run, 2])):
                own[at] = factor * own[earlier]
                at += unsigned(1)


def write_monomials(numbers: Array, degree: int, out: Array) -> None:
    """Fill the first columns of `out` with every product of one to `degree` columns."""
    _multiply(frozen(numbers), _recipe(numbers.shape[1], degree), out)


@vectorised_kernel
def _bumps(numbers: Array, centres_by_column: Array, gamma: float, out: Array) -> None:
    for row in range(len(numbers)):
        own = out[row][: centres_by_column.shape[1]]
        for centre in range(len(own)):
            own[centre] = 0
        for column in range(numbers.shape[1]):
            value, line = numbers[row, column], centres_by_column[column]
            for centre in range(len(own)):
                own[centre] += (value - line[centre]) * (value - line[centre])
        for centre in range(len(own)):
            own[centre] = exp(-gamma * own[centre])


def write_bumps(numbers: Array, centres: Array, gamma: float, out: Array) -> None:
    """Fill the first columns of `out` with exp(−γ·‖x − c‖²) for each centre c."""
    _bumps(frozen(numbers), frozen(centres.T), gamma, out)
