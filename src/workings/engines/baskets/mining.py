"""Run the search over every item, on threads, and stop it if it finds too much."""

import threading
from functools import cached_property

import numpy as np

from workings.engines.baskets import state
from workings.engines.baskets.database import Database, Rows, bitsets, transposed, words_for
from workings.engines.baskets.lookout import Lookout, Watcher
from workings.engines.baskets.search import advance
from workings.engines.baskets.state import Goal, Search, Stack
from workings.engines.compiling import Array
from workings.engines.threads import parallel_map, spans, stop_if_cancelled

# Each root gets a database of its own if a basket holds under this share of the frequent items,
_SPARSE_SHARE = 0.12
# or if the root is in under this share of the baskets, and the search has done more work than
# copying them all would take, which is so much for each pair of items in a basket.
_WORTH_COPYING, _COST_OF_COPYING = 0.6, 8
_WORK_ALONE, _WORK_PER_CALL = 3_000_000, 60_000_000
_FIRST_LEVELS, _TAPE_LENGTH, _MOST_TASKS = 24, 1 << 18, 32


class _Miner:
    def __init__(self, baskets: Rows, counts: Array, goal: Goal, watch: Watcher) -> None:
        self.baskets, self.counts = baskets, counts
        lengths = np.diff(baskets.starts)
        self.longest = int(lengths.max())
        self.goal = goal._replace(max_size=min(goal.max_size, self.longest))
        self.is_sparse = len(baskets.values) < _SPARSE_SHARE * len(counts) * baskets.n_rows
        self.work_before_copying = _COST_OF_COPYING * int(lengths @ lengths)
        self.lookout = Lookout(watch, baskets, counts, self.goal, self.is_sparse)
        self.work = 0
        self.by_size = np.zeros(self.goal.max_size + 1)
        self.idle: dict[bool, list[Search]] = {False: [], True: []}
        self.lock = threading.Lock()

    @cached_property
    def holders(self) -> Rows:
        return transposed(self.baskets, self.counts)

    @cached_property
    def bits(self) -> Array:
        return bitsets(self.baskets, len(self.counts))

    def _new_search(self, is_sparse: bool) -> Search:
        baskets, n_items = self.baskets, len(self.counts)
        rows = baskets
        if is_sparse:
            most = min(len(baskets.values), self.counts[0] * self.longest)
            rows = Rows(np.empty(most + 1, np.int32), np.zeros(self.counts[0] + 1, np.int64))
        bits = np.empty(0, np.int64) if is_sparse else self.bits
        status = np.zeros(1, state.STATUS)
        status["kind"], status["min_count"], status["max_size"] = self.goal
        status["is_sparse"], status["depth"] = is_sparse, -1
        status["n_words"] = n_words = words_for(rows.n_rows)
        status["row_length"] = len(baskets.values) // baskets.n_rows
        return Search(
            status,
            baskets,
            self.counts,
            self.holders if is_sparse else baskets,
            Database(rows, bits, np.arange(n_items, dtype=np.int32)),
            state.new_stack(_FIRST_LEVELS, n_items, n_words),
            members=np.empty(self.longest, np.int32),
            perfect=np.empty(self.longest, np.int32),
            tallies=np.zeros(n_items, np.int32),
            companions=np.zeros(n_items, np.int32),
            marks=np.zeros(words_for(n_items), np.int64),
            tape=np.empty(_TAPE_LENGTH + self.longest, np.int32),
            by_size=np.zeros_like(self.by_size),
        )

    def _unload(self, search: Search) -> Array:
        with self.lock:
            self.by_size += search.by_size
            self.work += int(search.status["work"][0])
            self.lookout.check(self.by_size, self.work)
        found = search.tape[: search.status["taped"][0]].copy()
        search.status["taped"] = search.by_size[:] = 0
        return found

    def search_under(self, roots: slice, may_pause: bool = False) -> tuple[list[Array], int]:
        """The tapes, and the first root that was not reached."""
        with self.lock:
            is_rare = self.counts[roots.start] < _WORTH_COPYING * self.baskets.n_rows
            is_sparse = bool(self.is_sparse or (is_rare and self.work > self.work_before_copying))
            idle = self.idle[is_sparse]
            search = idle.pop() if idle else self._new_search(is_sparse)
        search.status["allowance"] = _WORK_ALONE if may_pause else _WORK_PER_CALL
        search.status["root"], search.status["last_root"] = roots.start, roots.stop - 1
        tapes, outcome = [], state.PAUSED
        while outcome != state.FINISHED:
            stop_if_cancelled()
            outcome = advance(search)
            if outcome == state.NEEDS_BITS:
                bits = np.empty(2 * search.status["wanted_bits"][0], np.int64)
                search = search._replace(database=search.database._replace(bits=bits))
            elif outcome == state.NEEDS_LEVELS:
                search = search._replace(
                    stack=Stack(*(np.concatenate([a, a]) for a in search.stack))
                )
            else:
                tapes.append(self._unload(search))
                if may_pause:  # End with the current root.
                    search.status["last_root"] = search.status["root"] - 1
        next_root = int(search.status["root"][0])
        idle.append(search)
        return tapes, next_root


def mine(
    baskets: Rows, counts: Array, goal: Goal, watch: Watcher, n_jobs: int | None
) -> tuple[Array, Array]:
    """The tape of what was found, and how many sets of each size it stands for.

    Every item must be frequent, numbered from the commonest, and in a basket once at most.
    """
    if not len(counts):
        return np.empty(0, np.int32), np.zeros(1)
    miner = _Miner(baskets, counts, goal, watch)
    # A short search is over before threads could help.
    tapes, done = miner.search_under(slice(0, len(counts)), may_pause=True)
    rest = spans(len(counts) - done, -(-len(counts) // _MOST_TASKS))
    tasks = [slice(done + part.start, done + part.stop) for part in rest]
    for found, _ in parallel_map(miner.search_under, tasks, n_jobs):
        tapes += found
    return np.concatenate(tapes), miner.by_size
