"""Rows, and fractions of rows, on their way down one tree."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.threads import stop_if_cancelled
from workings.engines.trees.nodes import LEAF, SPREAD, STOP, Trees, children_of
from workings.engines.trees.traversal import branches_taken

CellReader = Callable[[Array, Array], Array]  # Gives the values at some rows and columns.


class Flow(NamedTuple):
    rows: Array
    nodes: Array
    masses: Array

    @classmethod
    def from_root(cls, masses: Array) -> "Flow":
        rows = np.flatnonzero(masses)
        return cls(rows, np.zeros(len(rows), np.int64), masses[rows])

    @classmethod
    def joined(cls, flows: list["Flow"]) -> "Flow":
        return cls(*map(np.concatenate, zip(*flows, strict=True)))

    def where(self, chosen: Array) -> "Flow":
        return Flow(self.rows[chosen], self.nodes[chosen], self.masses[chosen])


def step_down(
    tree: Trees, read_cells: CellReader, flow: Flow, weights: Array | None
) -> tuple[Flow, Flow]:
    """The rows that end where they are, and the others one level lower.

    A row that is spread is shared in proportion to the children's `weights` or, with none given,
    to the rows in the flow that had a branch.
    """
    nodes = tree.nodes
    branches = np.full(len(flow.rows), STOP)
    at_split = np.flatnonzero(nodes["kind"][flow.nodes] != LEAF)
    splits = flow.nodes[at_split]
    values = read_cells(flow.rows[at_split], nodes["column"][splits])
    branches[at_split] = branches_taken(tree, splits, values)
    ended, moved = flow.where(branches == STOP), flow.where(branches >= 0)
    moved.nodes[:] = nodes["child"][moved.nodes] + branches[branches >= 0]

    spread = flow.where(branches == SPREAD)
    if not len(spread.rows):
        return ended, moved
    if weights is None:
        weights = np.bincount(moved.nodes, moved.masses, len(nodes))
    children = children_of(nodes, spread.nodes)
    owners = np.repeat(np.arange(len(spread.rows)), nodes["count"][spread.nodes])
    shares = weights[children] / np.bincount(owners, weights[children])[owners]
    copies = Flow(spread.rows[owners], children, spread.masses[owners] * shares)
    return ended, Flow.joined([moved, copies.where(shares > 0)])


def descend(
    tree: Trees, read_cells: CellReader, flow: Flow, weights: Array | None
) -> Iterator[tuple[Flow, Flow]]:
    """For each level in turn, the rows that reach it and those of them that end there."""
    while len(flow.rows):
        stop_if_cancelled()
        ended, moved = step_down(tree, read_cells, flow, weights)
        yield flow, ended
        flow = moved


def class_weights(flow: Flow, classes: Array, shape: tuple[int, int]) -> Array:
    """The mass of each class at each node."""
    cells = flow.nodes * shape[1] + classes[flow.rows]
    return np.bincount(cells, flow.masses, shape[0] * shape[1]).reshape(shape)
