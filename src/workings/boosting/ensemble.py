"""A fitted sum of trees."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from workings.base.model import State
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.trees.forest import sum_leaves
from workings.engines.trees.nodes import LEAF, Trees
from workings.engines.trees.shapley import shapley_values
from workings.engines.trees.validation import check_trees
from workings.table.encoded import Encoded


class Ensemble(NamedTuple):
    """Each round has a tree for each score. A leaf's one tally is what it adds, and to which."""

    trees: Trees
    start: Array
    n_levels: Array  # Of each nominal column, and -1 for the others.

    @property
    def n_rounds(self) -> int:
        return len(self.trees.roots) // len(self.start)

    def sums(
        self, table: Encoded, rounds: slice, finish: Callable[[Array], Array], n_jobs: int | None
    ) -> Array:
        """What some rounds add to each score. `finish` is given that for each block of rows."""
        roots = self.trees.roots.reshape(-1, len(self.start))[rounds].ravel()
        rows = table.block, table.n_rows, self.n_levels
        trees = self.trees._replace(roots=roots)
        return sum_leaves(trees, *rows, len(self.start), False, finish, n_jobs)

    def predict(
        self, table: Encoded, finish: Callable[[Array], Array], n_jobs: int | None
    ) -> Array:
        """`finish` turns the scores of a block of rows into what is wanted for them."""
        return self.sums(table, slice(None), lambda sums: finish(sums + self.start), n_jobs)

    def staged_scores(self, table: Encoded, n_jobs: int | None) -> Iterator[Array]:
        table = Encoded(table.schema, table.n_rows, table.block())
        total = np.zeros((table.n_rows, len(self.start)))
        for number in range(self.n_rounds):
            total += self.sums(table, slice(number, number + 1), np.asarray, n_jobs)
            yield total + self.start

    def shares(self, table: Encoded, n_jobs: int | None) -> tuple[Array, Array]:
        """Each score's average over the training rows, and what each cell adds to each score."""
        nodes, block, n_scores = self.trees.nodes, table.block(), len(self.start)
        is_leaf, outputs = nodes["kind"] == LEAF, np.zeros(len(nodes))
        outputs[is_leaf] = self.trees.tallies["amount"][nodes["start"][is_leaf]]
        base, parts = self.start.copy(), np.empty((*block.shape, n_scores))
        for score in range(n_scores):
            trees = self.trees._replace(roots=self.trees.roots[score::n_scores].copy())
            bases, parts[:, :, score] = shapley_values(trees, outputs, block, None, n_jobs)
            base[score] += bases[0]
        return base, parts

    @classmethod
    def restored(cls, state: State, n_levels: Array, n_scores: int) -> "Ensemble":
        trees = Trees(*(state[name] for name in Trees._fields))
        check_trees(trees, n_levels, 0, is_forest=True, n_scores=n_scores)
        leaves = trees.nodes[trees.nodes["kind"] == LEAF]
        if len(trees.roots) % n_scores or (leaves["count"] != 1).any():
            raise ValueError("its trees do not make whole rounds")
        return cls(trees.read_only(), saved_array(state, "start", (n_scores,)), n_levels)
