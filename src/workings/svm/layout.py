"""scikit-learn's layout of `dual_coef_`.

It has a column for each support vector, grouped by class, and a row for each other class. With no
classes there is one group and one row.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.svm.solution import Solution


@lru_cache(maxsize=8)
def machines_of_groups(n_classes: int) -> Array:
    """For each group, the machine that each row belongs to."""
    if not n_classes:
        return frozen(np.zeros((1, 1), np.int64))
    own, other = np.arange(n_classes)[:, None], np.arange(n_classes - 1)
    other = other + (other >= own)
    first, second = np.minimum(own, other), np.maximum(own, other)
    return frozen(first * (2 * n_classes - first - 1) // 2 + second - first - 1)


class Gathered(NamedTuple):
    """The support vectors of all the machines, each once."""

    support: Array
    counts: Array  # Of each group.
    betas: Array
    slacks: Array


def gather(solutions: Sequence[Solution], groups: Array, machines: Array) -> Gathered:
    """`groups` has the group of each training row."""
    if not solutions:
        return Gathered(np.empty(0, np.intp), np.zeros(1, np.intp), *np.empty((2, 0, 0)))
    rows = np.concatenate([solution.support for solution in solutions])
    support = np.bincount(rows).nonzero()[0]
    support = support[groups[support].argsort(kind="stable")]
    column_of = np.empty(len(groups), np.intp)
    column_of[support] = np.arange(len(support))

    # Numbered group by group, the entries of `machines` are in order, and so can be searched.
    entries = (machines + len(solutions) * np.arange(len(machines))[:, None]).ravel()
    owners = np.arange(len(solutions)).repeat([len(solution.support) for solution in solutions])
    found = entries.searchsorted(owners + len(solutions) * groups[rows].astype(np.intp))
    places = (found % machines.shape[1], column_of[rows])
    shape = (machines.shape[1], len(support))
    betas, slacks = np.zeros(shape), np.zeros(shape)
    betas[places] = np.concatenate([solution.betas for solution in solutions])
    slacks[places] = np.concatenate([solution.slacks for solution in solutions])
    return Gathered(support, np.bincount(groups[support], minlength=len(machines)), betas, slacks)
