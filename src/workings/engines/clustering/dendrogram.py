"""SciPy's linkage matrix: a row for each merge, with its two nodes, its height and its size.

Of n rows, the first n nodes are the rows themselves, and node n + i is the result of merge i.
"""

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel


@inline
def _root(parents: Array, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@kernel
def _number(merges: Array, parents: Array) -> None:
    n_rows = len(merges) + 1
    for step in range(len(merges)):
        a, b = _root(parents, int(merges[step, 0])), _root(parents, int(merges[step, 1]))
        parents[a] = parents[b] = n_rows + step
        size = merges[a - n_rows, 3] if a >= n_rows else 1.0
        merges[step, 3] = size + (merges[b - n_rows, 3] if b >= n_rows else 1.0)
        merges[step, 0], merges[step, 1] = min(a, b), max(a, b)


def as_linkage(merges: Array) -> Array:
    """In place, from merges that name any row of each side."""
    _number(merges, np.arange(2 * len(merges) + 1))
    return merges


@kernel
def _cut(matrix: Array, n_merges: int, tops: Array, label_of: Array, labels: Array) -> None:
    for step in range(n_merges - 1, -1, -1):
        tops[int(matrix[step, 0])] = tops[int(matrix[step, 1])] = tops[len(labels) + step]
    n_labels = 0
    for row in range(len(labels)):
        if label_of[tops[row]] < 0:
            label_of[tops[row]], n_labels = n_labels, n_labels + 1
        labels[row] = label_of[tops[row]]


def cut(matrix: Array, n_clusters: int) -> Array:
    """The clusters when so many are left, numbered in the order of their first rows."""
    n_rows = len(matrix) + 1
    tops, labels = np.arange(2 * n_rows, dtype=np.int32), np.empty(n_rows, np.int32)
    _cut(frozen(matrix), n_rows - n_clusters, tops, np.full(2 * n_rows, -1, np.int32), labels)
    return labels


def with_rows_added(matrix: Array, kept: Array, n_given: int) -> Array:
    """A hierarchy of the kept rows as one of all. The others join last, at the greatest height."""
    others, n_kept = np.delete(np.arange(n_given), kept), len(kept)
    nodes = np.append(kept, n_given + np.arange(n_given - 1))
    whole = np.empty((n_given - 1, 4))
    whole[: n_kept - 1] = np.column_stack([nodes[matrix[:, :2].astype(int)], matrix[:, 2:]])
    added = whole[n_kept - 1 :]
    added[:, :2] = np.sort(np.column_stack([others, nodes[2 * n_kept - 2 : -1]]))
    added[:, 2], added[:, 3] = matrix[:, 2].max(initial=0), np.arange(n_kept, n_given) + 1
    return whole
