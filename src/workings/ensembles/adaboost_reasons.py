"""Exact reasons for AdaBoost over trees, whose scores are a sum of what the leaves choose."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workings.base.estimator import class_positions
from workings.engines.compiling import Array
from workings.engines.trees.layout import join
from workings.engines.trees.nodes import SPREAD
from workings.engines.trees.shapley import shapley_values
from workings.reasons.contributions import Contributions, Question, from_scores
from workings.table.schema import Schema
from workings.trees.decision_tree import BaseTree

_METHOD = (
    "The base is the average over the training rows, as each round weighted them. "
    "The effects are exact Shapley values."
)


def are_plain_trees(members: Sequence[Any], schema: Schema) -> bool:
    """A tree that shares a row among its leaves chooses by their blend, which is no sum."""
    return all(
        isinstance(member, BaseTree)
        and member.schema_ is schema
        and (member.tree_.arrays.nodes["missing"] != SPREAD).all()
        for member in members
    )


def of_voting_trees(
    question: Question, members: Sequence[Any], scores: Array, classes: Array, n_jobs: int | None
) -> Contributions:
    """Each tree adds its score to the class that it chooses."""
    trees, block = join([member.tree_.arrays for member in members]), question.table.block()
    winners = np.concatenate(
        [class_positions(member.classes_, classes)[member.tree_.winners] for member in members]
    )
    by_node = np.repeat(scores, [member.tree_.node_count for member in members])
    found = [
        shapley_values(trees, by_node * (winners == label), block, None, n_jobs)
        for label in range(len(classes))
    ]
    base = np.array([own[0] for own, _ in found])
    return from_scores(question, base, np.stack([parts for _, parts in found], axis=2), _METHOD)
