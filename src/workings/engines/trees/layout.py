"""Moving nodes about: joining trees into one set of arrays, and taking one back out."""

import numpy as np

from workings.engines.compiling import Array, frozen, kernel
from workings.engines.instructions import copy_record
from workings.engines.trees.nodes import LEAF, LEVELS, LISTED, NODE, Trees


@kernel
def _shift_links(nodes: Array, n_nodes: int, n_tallies: int, n_routes: int, n_listed: int) -> None:
    for node in nodes:
        kind = node.kind
        node.child += n_nodes * (kind != LEAF)
        node.start += (
            n_tallies * (kind == LEAF) + n_routes * (kind == LEVELS) + n_listed * (kind == LISTED)
        )


class Joiner:
    """Collects about `n_parts` similar sets of trees as they are grown, without a second copy."""

    def __init__(self, n_parts: int) -> None:
        self._arrays = list(Trees.empty())
        self._lengths = [0] * len(self._arrays)
        self._parts_left = n_parts

    def add(self, more: Trees) -> None:
        starts = list(self._lengths)
        for which, extra in enumerate(more):
            start, stop = starts[which], starts[which] + len(extra)
            if stop > np.iinfo(np.int32).max:
                raise ValueError("The trees have over 2 billion nodes: limit their size or number.")
            if stop > len(self._arrays[which]):
                # Be generous: pages that are never written to cost nothing.
                more_room = (
                    2 * len(extra) * (self._parts_left - 1) if self._parts_left > 0 else stop
                )
                longer = np.empty(stop + more_room, extra.dtype)
                _copy(self._arrays[which][:start], longer)
                self._arrays[which] = longer
            _copy(extra, self._arrays[which][start:])
            self._lengths[which] = stop
        self._parts_left -= 1
        roots, nodes = self._arrays[:2]
        roots[starts[0] : self._lengths[0]] += starts[1]
        _shift_links(nodes[starts[1] : self._lengths[1]], *starts[1:])

    def finish(self) -> Trees:
        for array, length in zip(self._arrays, self._lengths, strict=True):
            array.resize(length, refcheck=False)
        return Trees(*self._arrays)


def _copy(source: Array, target: Array) -> None:
    """As bytes, since NumPy copies records field by field."""
    target[: len(source)].view(np.uint8)[:] = source.view(np.uint8)


def join(parts: list[Trees]) -> Trees:
    joiner = Joiner(len(parts))
    for part in parts:
        joiner.add(part)
    return joiner.finish()


@kernel
def _copy_by_level(nodes: Array, root: int, copy: Array) -> int:
    copy_record(copy[0], nodes[root])
    position, count = 0, 1
    while position < count:
        node = copy[position]
        position += 1
        if node.kind != LEAF:
            for branch in range(node.count):
                copy_record(copy[count + branch], nodes[node.child + branch])
            node.child = count
            count += node.count
    return count


def breadth_first(trees: Trees, which: int = 0) -> Trees:
    """One tree with its nodes numbered level by level, whatever order they were grown in."""
    nodes = np.empty(len(trees.nodes), NODE)
    nodes.resize(_copy_by_level(frozen(trees.nodes), trees.roots[which], nodes), refcheck=False)
    return trees._replace(roots=np.zeros(1, np.int64), nodes=nodes)
