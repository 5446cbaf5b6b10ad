"""Grow many trees on bootstrap samples, and average what they predict."""

from collections.abc import Callable, Sequence

import numpy as np

from workings.engines.compiling import Array
from workings.engines.threads import parallel_map, parallel_reduce, spans, stop_if_cancelled
from workings.engines.ties import settle_ties
from workings.engines.trees import lockstep
from workings.engines.trees.bootstrap import Lottery, draw_samples
from workings.engines.trees.grower import Grower, Problem, root_tasks
from workings.engines.trees.layout import Joiner
from workings.engines.trees.nodes import MEAN, Trees
from workings.engines.trees.traversal import add_leaves

Sampler = Callable[[Array], tuple[Array, Array]]  # Seeds to entries, and each tree's number.
BlockReader = Callable[[slice], Array]  # Gives a span of rows.

_ROWS_PER_TASK = 1 << 13  # Small trees are grown several to a call.
_CELLS_PER_BLOCK, _TOTALS_PER_BLOCK = 1 << 21, 1 << 18
_NODES_PER_ROW_TO_COPY = 6  # With fewer rows than this, they walk the trees as they are.
_VISITS_PER_CALL = 1 << 21  # Rows times trees, between looks at Ctrl-C.
_VISITS_WORTH_THREADS = 1 << 13


def grow_forest(
    problem: Problem,
    sampler: Sampler,
    n_rows: int,
    seeds: Array,
    finish: Callable[[Trees], Trees],
    one_by_one: bool,
    n_jobs: int | None,
) -> Trees:
    """Grow a tree for each seed. `finish` is given each batch of trees, or each single tree."""

    def grow(batch: slice) -> Trees:
        entries, lengths = sampler(seeds[batch])
        # The columns' stream starts elsewhere than the rows'.
        return finish(
            Grower(problem, entries, root_tasks(lengths.tolist()), ~seeds[batch.start]).finish()
        )

    batches = spans(len(seeds), 1 if one_by_one else _ROWS_PER_TASK // n_rows)
    joiner = Joiner(len(batches))
    parallel_reduce(grow, batches, joiner.add, n_jobs)
    return joiner.finish().read_only()


def _blocks(n_rows: int, n_columns: int, width: int, n_trees: int, tree_size: int) -> list[slice]:
    """Long blocks repay the copying of each tree. An even number of them shares out well."""
    most_rows = min(max(_TOTALS_PER_BLOCK // width, tree_size), 64 * tree_size + 1024)
    pairs = -(-n_rows // (2 * max(min(most_rows, _CELLS_PER_BLOCK // n_columns), 1)))
    count = 2 * pairs if n_rows * n_trees >= _VISITS_WORTH_THREADS else 1
    return spans(n_rows, -(-n_rows // count))


def _averages(totals: Array, n_trees: Array | int, n_classes: int, winners_only: bool) -> Array:
    if not n_classes:
        return totals[:, [MEAN]] / n_trees
    totals /= n_trees
    winners = settle_ties(totals)
    return winners if winners_only else totals


def sum_leaves(
    forest: Trees,
    read_block: BlockReader,
    n_rows: int,
    n_levels: Array,
    width: int,
    as_shares: bool,
    finish: Callable[[Array], Array],
    n_jobs: int | None,
) -> Array:
    """Add up each row's leaves in `width` slots. `finish` is given the totals of each block."""
    tree_size = len(forest.nodes) // len(forest.roots)

    def add_up(rows: slice) -> Array:
        block = read_block(rows)
        totals = np.zeros((len(block), width))
        is_worth_copying = len(block) * _NODES_PER_ROW_TO_COPY >= tree_size + 1000
        coded = None
        if is_worth_copying and n_levels.max() <= lockstep.MOST_LEVELS and len(forest.tallies):
            coded = lockstep.Block(block, n_levels)
        for trees in spans(len(forest.roots), _VISITS_PER_CALL // len(totals)):
            stop_if_cancelled()
            some = forest._replace(roots=forest.roots[trees])
            if coded is None:
                add_leaves(some, block, as_shares, totals)
            else:
                coded.add_leaves(some, tree_size, as_shares, totals)
        return finish(totals)

    blocks = _blocks(n_rows, len(n_levels), width, len(forest.roots), tree_size)
    return np.concatenate(parallel_map(add_up, blocks, n_jobs))


def average_leaves(
    forest: Trees,
    read_block: BlockReader,
    n_rows: int,
    n_levels: Array,
    n_classes: int,
    winners_only: bool,
    n_jobs: int | None,
) -> Array:
    """The trees' average class shares, or mean as one column, or just the winning classes."""

    def average(totals: Array) -> Array:
        return _averages(totals, len(forest.roots), n_classes, winners_only)

    rows = read_block, n_rows, n_levels
    return sum_leaves(forest, *rows, n_classes or 2, n_classes > 0, average, n_jobs)


def average_out_of_bag(
    forest: Trees,
    read_block: BlockReader,
    lottery: Lottery,
    seeds: Sequence[int] | Array,
    n_classes: int,
    n_jobs: int | None,
) -> Array:
    """For each training row, the average over the trees that never drew it; NaN if all did."""
    block = read_block(slice(0, lottery.n_rows))
    totals, votes = np.zeros((lottery.n_rows, n_classes or 2)), np.zeros(lottery.n_rows)

    def vote(trees: slice) -> tuple[Array, Array]:
        their_totals, their_votes = np.zeros_like(totals), np.zeros_like(votes)
        for tree in range(trees.start, trees.stop):
            stop_if_cancelled()
            left_out = np.ones(lottery.n_rows, bool)
            entries, _ = draw_samples(lottery, np.array([seeds[tree]]), np.empty(0, np.int32))
            left_out[entries["row"]] = False
            one = forest._replace(roots=forest.roots[tree : tree + 1])
            add_leaves(one, block, n_classes > 0, their_totals, np.flatnonzero(left_out))
            their_votes += left_out
        return their_totals, their_votes

    def collect(theirs: tuple[Array, Array]) -> None:
        totals[:] += theirs[0]
        votes[:] += theirs[1]

    parallel_reduce(vote, spans(len(seeds), 10), collect, n_jobs)
    return _averages(totals, np.where(votes > 0, votes, np.nan)[:, None], n_classes, False)
