"""The joint distribution of the nominal columns: a count for each combination that occurs."""

import math
from typing import NamedTuple

import numpy as np

from workings.bayes.smoothing import Smoothing
from workings.engines.compiling import Array
from workings.engines.threads import stop_if_cancelled

MISSING = -1


def group_rows(codes: Array) -> tuple[Array, Array]:
    """A row of each distinct kind, in sorted order, and which of those each row is."""
    keys, span = np.zeros(len(codes), np.int64), 1
    for column in codes.T:
        base = int(column.max(initial=0)) + 2
        if span * base >= 2**62:
            keys, span = np.unique(keys, return_inverse=True)[1], len(keys)
        keys, span = keys * base + column + 1, span * base
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, groups


def rows_by_pattern(known: Array) -> list[tuple[Array, Array]]:
    """For each pattern of known values, its columns and the rows that have it."""
    if known.all():
        return [(np.arange(known.shape[1]), np.arange(len(known)))]
    firsts, groups = group_rows(known.view(np.int8))
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    return [
        (np.flatnonzero(known[first]), rows) for first, rows in zip(firsts, members, strict=True)
    ]


class Lookup(NamedTuple):
    matching: Array  # By row asked about and class: the training rows that agree with it,
    totals: Array  # and by class, those that have all the columns asked about.
    log_cells: float


class JointTable(NamedTuple):
    combinations: Array  # Codes, with shape (combinations, nominal columns).
    counts: Array  # Shape (combinations, classes).
    n_levels: Array  # By column: the levels that any row had.

    @classmethod
    def counted(
        cls, codes: Array, classes: Array, n_classes: int, weights: Array | None
    ) -> "JointTable":
        firsts, groups = group_rows(codes)
        counts = np.bincount(groups * n_classes + classes, weights, len(firsts) * n_classes)
        return cls.of(codes[firsts], counts.reshape(-1, n_classes).astype(float))

    @classmethod
    def of(cls, combinations: Array, counts: Array) -> "JointTable":
        n_levels = [len(np.unique(column[column != MISSING])) for column in combinations.T]
        return cls(combinations, counts, np.maximum(np.array(n_levels, int), 1))

    def look_up(self, codes: Array, columns: Array) -> Lookup:
        """Sum out the other columns, and find rows of codes that are all known in these."""
        usable = (self.combinations[:, columns] != MISSING).all(axis=1)
        own, counts = self.combinations[usable][:, columns], self.counts[usable]
        if len(codes) == 1:
            matching = counts[(own == codes[:, columns]).all(axis=1)].sum(axis=0, keepdims=True)
        else:
            firsts, groups = group_rows(np.concatenate([own, codes[:, columns]]))
            by_group = [np.bincount(groups[: len(own)], column, len(firsts)) for column in counts.T]
            matching = np.stack(by_group, axis=1)[groups[len(own) :]]
        return Lookup(matching, counts.sum(axis=0), sum(map(math.log, self.n_levels[columns])))

    def log_likelihoods(self, codes: Array, smoothing: Smoothing) -> Array:
        logs = np.zeros((len(codes), self.counts.shape[1]))
        for columns, rows in rows_by_pattern(codes != MISSING):
            stop_if_cancelled()
            if len(columns):
                logs[rows] = smoothing.log_probabilities(*self.look_up(codes[rows], columns))
        return logs
