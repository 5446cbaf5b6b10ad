"""Tell a watcher how large a search is turning out, long before the search itself could."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workings.engines.baskets.bounds import Walker
from workings.engines.baskets.database import Rows, bitsets, words_for
from workings.engines.baskets.state import CLOSED, MAXIMAL, Goal
from workings.engines.compiling import Array

# A long search spends this share of its work on random walks.
_SHARE_FOR_WALKS, _WORK_BEFORE_WALKS = 1 / 40, 200_000_000
_COST_OF_BITS, _MOST_SPARE_WORDS = 100, 1 << 23
# These are fixed amounts, so that the verdict on sifting is the same for any number of threads.
_WORK_TO_GLANCE, _WORK_TO_LOOK, _MANY_CLOSED = 10_000_000, 200_000_000, 5_000_000


class Watcher(NamedTuple):
    """Each is told how many sets there are at least, and may raise an error to end the search."""

    of_sizes: Callable[[Array], None]
    of_sifting: Callable[[float, float], None]  # Maximal sets, and the closed sets around them.


class Lookout:
    def __init__(
        self, watch: Watcher, baskets: Rows, counts: Array, goal: Goal, is_sparse: bool
    ) -> None:
        self._watch, self._baskets, self._counts, self._goal = watch, baskets, counts, goal
        n_words = len(counts) * words_for(baskets.n_rows)
        self._may_walk = not is_sparse or n_words <= _MOST_SPARE_WORDS
        self._first_work = _WORK_BEFORE_WALKS + _COST_OF_BITS * (n_words + len(baskets.values))
        self._walker: Walker | None = None

    @cached_property
    def _bits(self) -> Array:
        return bitsets(self._baskets, len(self._counts))

    def _new_walker(self, kind: int) -> Walker:
        return Walker(self._bits, self._counts, self._goal._replace(kind=kind))

    def _check_sifting(self) -> None:
        closed = self._new_walker(CLOSED)
        if closed.fewest_sets(_WORK_TO_GLANCE) >= _MANY_CLOSED:
            n_maximal = self._new_walker(MAXIMAL).fewest_sets(_WORK_TO_LOOK)
            self._watch.of_sizes(np.array([0, n_maximal]))
            self._watch.of_sifting(n_maximal, closed.fewest_sets(_WORK_TO_LOOK))

    def check(self, by_size: Array, work: int) -> None:
        """With what the search has found, and the work that it has done."""
        self._watch.of_sizes(by_size)
        if not self._may_walk or work < self._first_work:
            return
        if self._walker is None:
            self._walker = self._new_walker(self._goal.kind)
            if self._goal.kind == MAXIMAL:
                self._check_sifting()
        self._watch.of_sizes(np.array([0, self._walker.fewest_sets(_SHARE_FOR_WALKS * work)]))
