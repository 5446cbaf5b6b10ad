"""Grow one tree and prune it, keeping a record for the working."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from workings.base.class_weights import row_masses
from workings.base.parameters import draw_seeds
from workings.engines.compiling import Array
from workings.engines.trees import pruning, records
from workings.engines.trees.grower import Problem, make_entries
from workings.engines.trees.nodes import Trees
from workings.engines.trees.raising import Hearing, prune_and_raise
from workings.engines.trees.statistics import rebuild
from workings.engines.trees.subtrees import grow_tree
from workings.engines.trees.thresholds import lower_to_training_values, place_thresholds
from workings.table.training import TrainingData
from workings.trees.settings import Sample, growth_rules, pose, row_sizes
from workings.trees.structure import Tree

_ONE = np.float64(1).tobytes()


class Stage(NamedTuple):
    """One round of pruning, and the tree that it started from."""

    method: str
    tree: Tree
    decisions: pruning.Verdicts | list[Hearing]


@dataclass
class TreeFit:
    problem: Problem
    masses: Array  # Of the rows that grew the tree. The others have 0.
    held_out: Array | None  # The masses of the rows kept for reduced-error pruning.
    rows_per_mass: float  # Turns a mass into the number of rows that statistical tests need.
    grown: Tree
    tree: Tree
    stages: list[Stage] = field(default_factory=list)

    def _advance(self, method: str, decisions: Any, arrays: Trees) -> None:
        self.stages.append(Stage(method, self.tree, decisions))
        self.tree = Tree(arrays, int(self.problem.rules["n_classes"]), self.tree.criterion)

    def _apply(self, method: str, verdicts: pruning.Verdicts) -> None:
        arrays = rebuild(self.tree.arrays, verdicts.is_split, self.tree.statistics)
        self._advance(method, verdicts, arrays)

    def counts(self, tree: Tree) -> Array:
        return tree.statistics.values * self.rows_per_mass

    def prune(self, model: Any, data: TrainingData) -> None:
        tree = self.tree
        if model.pruning == "chi2":
            parents, counts = tree.statistics.parents, self.counts(tree)
            self._apply(
                "chi2",
                pruning.prune_by_chi_squared(tree.arrays, counts, parents, model.significance),
            )
        elif self.held_out is not None:
            held_out = (data.table.cells, self.problem.targets, self.held_out)
            verdicts = pruning.prune_by_reduced_error(tree.arrays, tree.statistics, *held_out)
            self._apply("reduced_error", verdicts)
        elif model.pruning == "pessimistic":
            self._prune_pessimistically(model, data)
        if model.ccp_alpha:
            risks = self.tree.risks
            self._apply(
                "cost", pruning.prune_by_cost_complexity(self.tree.arrays, risks, model.ccp_alpha)
            )

    def collapse(self) -> None:
        """C4.5 first removes the splits that do not lower the training error."""
        errors = pruning.training_errors(self.counts(self.tree))
        slack = pruning.TRAINING_ERROR_SLACK
        self._apply("collapse", pruning.cheapest_subtree(self.tree.arrays, errors, slack=slack))

    def _prune_pessimistically(self, model: Any, data: TrainingData) -> None:
        if model.subtree_raising:
            rows = (data.table.cells, data.target.values, data.n_classes, self.masses)
            arrays, hearings = prune_and_raise(
                self.tree.arrays, *rows, model.confidence, self.rows_per_mass
            )
            self._advance("raising", hearings, arrays)
        else:
            errors = pruning.pessimistic_errors(self.counts(self.tree), model.confidence)
            slack = pruning.PESSIMISTIC_SLACK
            self._apply(
                "pessimistic", pruning.cheapest_subtree(self.tree.arrays, errors, slack=slack)
            )


def _hold_out(data: TrainingData, masses: Array, fraction: float, seed: int) -> Array:
    """A random share of the rows, and of each class, but never a class's only row."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(masses))
    groups = data.target.values[rows] if data.n_classes else np.zeros(len(rows), int)
    rows, groups = rows[np.argsort(groups, kind="stable")], np.sort(groups)
    rank = np.arange(len(rows)) - groups.searchsorted(groups)
    chosen = rows[np.floor((rank + 1) * fraction) > np.floor(rank * fraction)]
    if not len(chosen):
        raise ValueError(
            f"Reduced-error pruning needs rows to hold out, and {len(rows)} sample(s) are too few."
        )
    held_out = np.zeros(len(masses))
    held_out[chosen] = masses[chosen]
    return held_out


def fit_tree(model: Any, data: TrainingData) -> TreeFit:
    given, sizes = row_masses(data, model.class_weight), row_sizes(data.weights)
    # Unweighted rows all read the same 1, which takes no memory.
    masses = np.ndarray(data.n_rows, float, _ONE, strides=(0,)) if given is None else given
    is_random = model.max_features is not None or model.pruning == "reduced_error"
    seeds = draw_seeds(model.random_state, 2).tolist() if is_random else [0, 0]
    held_out = None
    if model.pruning == "reduced_error":
        held_out = _hold_out(data, masses, model.validation_fraction, seeds[0])
        masses = masses - held_out

    size = np.count_nonzero(masses) if sizes is None else sizes[masses > 0].sum()
    sample = Sample(float(size), float(size if given is None else masses.sum()))
    rules = growth_rules(model, data, sample)
    rules["multiway"] = model.nominal_split == "multiway"
    rules["fractional"] = model.missing == "fractional"
    rules["c45_thresholds"] = model._follows_c45
    size_per_mass = None
    if given is not sizes:
        rules["sizes"] = records.SIZE_BY_ROW
        size_per_mass = (1.0 if sizes is None else sizes) / np.where(masses > 0, masses, 1)
    problem = pose(data, rules, sample, model.n_jobs, size_per_mass)

    arrays = grow_tree(problem, make_entries(problem, masses), seeds[1], model.n_jobs)
    place_thresholds(arrays.nodes, data.table.cells)
    if model._follows_c45:
        lower_to_training_values(arrays.nodes, data.table.by_column)
    grown = Tree(arrays, data.n_classes, int(rules["criterion"]))
    fit = TreeFit(problem, masses, held_out, sample.size / sample.mass, grown, grown)
    if model._follows_c45:
        fit.collapse()
    fit.prune(model, data)
    return fit
