"""AdaBoost's default members, which are kept together in one set of arrays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from workings.base.estimator import Estimator, State
from workings.engines.compiling import Array
from workings.engines.ensembles.layout import as_voters
from workings.engines.threads import parallel_map, spans, stop_if_cancelled
from workings.engines.trees import lockstep
from workings.engines.trees.layout import breadth_first
from workings.engines.trees.nodes import LEAF, Trees
from workings.engines.trees.traversal import add_leaves
from workings.engines.trees.validation import check_trees
from workings.table.encoded import Encoded
from workings.table.schema import Kind
from workings.trees.decision_tree import DecisionTreeClassifier

_CELLS_PER_BLOCK, _VISITS_PER_CALL = 1 << 16, 1 << 22
_FEWEST_CODED = 200  # Fewer rows walk the stumps as they are.


def default_stump() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_depth=1)


def is_default_stump(model: Any) -> bool:
    """Whether it makes the default member. Neither its seed nor its threads change that."""
    free = {"random_state": None, "n_jobs": None}
    is_tree = type(model) is DecisionTreeClassifier
    return is_tree and model.own_parameters | free == default_stump().own_parameters


class Stumps(Sequence[Any]):
    """They vote together, and become estimators of their own only if someone asks."""

    def __init__(self, arrays: Trees, says: Array, owner: Estimator) -> None:
        self.arrays = arrays
        self._facts = owner.schema_, owner.target_name_, owner.classes_
        self._n_classes = len(owner.classes_)
        self._voters = as_voters(arrays, says, self._n_classes)

    @classmethod
    def from_state(cls, state: State, says: Array, owner: Estimator) -> "Stumps":
        arrays = Trees(*(state[name] for name in Trees._fields))
        check_trees(arrays, owner.schema_.level_counts(Kind.NOMINAL), len(owner.classes_), True)
        sizes = np.where(arrays.nodes["kind"][arrays.roots] == LEAF, 1, 3)
        is_in_order = (np.diff(arrays.roots, append=len(arrays.nodes)) == sizes).all()
        if len(arrays.roots) != len(says) or not is_in_order:
            raise ValueError("its stumps do not match its rounds")
        return cls(arrays.read_only(), says, owner)

    @cached_property
    def _trees(self) -> list[DecisionTreeClassifier]:
        trees = [default_stump() for _ in range(len(self))]
        for which, tree in enumerate(trees):
            tree.remember(*self._facts)
            tree.adopt(breadth_first(self.arrays, which))
        return trees

    def __len__(self) -> int:
        return len(self.arrays.roots)

    def __getitem__(self, which: Any) -> Any:
        return self._trees[which]

    def votes(self, table: Encoded, n_jobs: int | None) -> Array:
        """For each row and class, the sum of the says of the stumps that choose it."""
        totals = np.zeros((table.n_rows, self._n_classes))
        n_levels = table.schema.level_counts(Kind.NOMINAL)

        def vote(rows: slice) -> None:
            block = table.block(rows)
            is_worth_coding = len(block) >= _FEWEST_CODED and n_levels.max() <= lockstep.MOST_LEVELS
            coded = lockstep.Block(block, n_levels) if is_worth_coding else None
            for some in spans(len(self), _VISITS_PER_CALL // len(block)):
                stop_if_cancelled()
                voters = self._voters._replace(roots=self._voters.roots[some])
                if coded is None:
                    add_leaves(voters, block, False, totals[rows])
                else:
                    coded.add_leaves(voters, 3, False, totals[rows])

        most_rows = max(_CELLS_PER_BLOCK // table.schema.n_columns, 256)
        parallel_map(vote, spans(table.n_rows, most_rows), n_jobs)
        return totals
