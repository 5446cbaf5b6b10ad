"""Grow one tree on several threads: its top on one, then a share of the subtrees on each."""

import heapq

import numpy as np

from workings.engines.compiling import Array
from workings.engines.threads import parallel_map, stop_if_cancelled, thread_count
from workings.engines.trees.grower import Grower, Problem, root_tasks
from workings.engines.trees.layout import breadth_first, join
from workings.engines.trees.nodes import LEAF, Trees
from workings.engines.trees.records import ENTRY, TASK

_CELLS_WORTH_THREADS = 1 << 15


def grow_tree(problem: Problem, entries: Array, seed: int, n_jobs: int | None) -> Trees:
    """Grow one tree, with its nodes in breadth-first order. Large subtrees get a thread each."""
    rules, n_rows = problem.rules, len(entries)
    threads = thread_count(n_jobs)
    grower = Grower(problem, entries, root_tasks([n_rows]), seed)
    del entries
    # A random stream and a limit on leaves both depend on the order in which nodes are handled.
    in_order = rules["max_leaves"] or rules["columns_tried"] < rules["n_columns"]
    if threads == 1 or in_order or n_rows * rules["n_columns"] < _CELLS_WORTH_THREADS:
        return breadth_first(grower.finish())

    deferred = _grow_top(grower, n_rows // threads)
    groups = _deal(deferred, threads)
    pieces = [_copy_out(grower.buffers.entries, group) for group in groups]
    top = grower.grown()
    del grower
    subtrees = parallel_map(lambda piece: Grower(problem, *piece).finish(), pieces, threads)
    tree = join([top, *subtrees])
    for_roots = np.concatenate([deferred[:0], *groups])["node"]
    tree.nodes[for_roots] = tree.nodes[tree.roots[1:]]
    return breadth_first(tree)


def _grow_top(grower: Grower, most_rows: int) -> Array:
    """Split the nodes with more than `most_rows` rows, and return the tasks for the others."""
    deferred = []
    while len(waiting := grower.waiting):
        if waiting[-1]["stop"] - waiting[-1]["start"] > most_rows:
            stop_if_cancelled()
            grower.step()
        else:
            deferred.append(waiting[-1].item())
            grower.buffers.nodes[waiting[-1]["node"]]["kind"] = LEAF
            grower.progress["tasks"] -= 1
    return np.array(deferred, TASK)


def _deal(tasks: Array, n_groups: int) -> list[Array]:
    """Share tasks out evenly by their rows: the largest first, each to the lightest group."""
    lengths = (tasks["stop"] - tasks["start"]).tolist()
    groups: list[tuple[int, list[int]]] = [(0, []) for _ in range(n_groups)]
    for index in sorted(range(len(tasks)), key=lambda index: -lengths[index]):
        load, members = groups[0]
        members.append(index)
        heapq.heapreplace(groups, (load + lengths[index], members))
    return [tasks[members] for _, members in groups if members]


def _copy_out(entries: Array, tasks: Array) -> tuple[Array, Array]:
    """The entries of some tasks end to end, and the tasks pointing into the copy."""
    moved = root_tasks((tasks["stop"] - tasks["start"]).tolist())
    moved["depth"], moved["constant"] = tasks["depth"], tasks["constant"]
    # As plain words, since NumPy copies records field by field.
    words = entries.view(np.int64)
    parts = [words[2 * start : 2 * stop] for start, stop in tasks[["start", "stop"]].tolist()]
    return np.concatenate(parts).view(ENTRY), moved
