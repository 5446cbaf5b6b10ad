"""Exact reasons for trees."""

from collections.abc import Callable

import numpy as np

from workings.engines.compiling import Array
from workings.engines.threads import parallel_sum
from workings.engines.trees.shapley import shapley_values
from workings.reasons.contributions import Contributions, Question, Unit
from workings.trees.structure import Tree

_METHOD = "The base is the average over the training rows. The effects are exact Shapley values."


def of_trees(
    question: Question, tree_at: Callable[[int], Tree], n_trees: int, n_jobs: int | None
) -> Contributions:
    """For the mean of some trees, which need not all be in memory at once."""
    block = question.table.block()

    def of_one(which: int) -> Array:
        tree = tree_at(which)
        found = shapley_values(tree.arrays, tree.outputs, block, question.classes, n_jobs)
        return np.column_stack(found)

    means = parallel_sum(of_one, range(n_trees), n_jobs) / n_trees
    unit = Unit.AMOUNT if question.classes is None else Unit.PROBABILITY
    return Contributions(means[:, 0], means[:, 1:], unit, _METHOD)
