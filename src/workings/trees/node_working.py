"""The working at one node: its impurity, each column's best split, and the choice."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record
from workings.engines.trees import records
from workings.engines.trees.grower import Grower, examine, make_entries
from workings.engines.trees.nodes import SPREAD, STOP
from workings.engines.trees.pruning import chi_squared
from workings.engines.trees.statistics import Statistics, impurities
from workings.engines.trees.thresholds import lower_to_training_values, threshold_between
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Table, Text, left_out
from workings.steps.expressions import Expression, Number, Ratio, call, chain, write_count
from workings.table.schema import Kind
from workings.table.training import TrainingData
from workings.trees.fitting import TreeFit
from workings.trees.printing import Test, Wording, level_tests, threshold_tests

IMPURITY_SYMBOL = {records.GINI: "Gini", records.ENTROPY: "H", records.SQUARED_ERROR: "Var"}
_IMPURITY_NAME = {
    records.GINI: "Gini",
    records.ENTROPY: "entropy",
    records.SQUARED_ERROR: "variance",
}
_MOST_COLUMNS_WORKED, _MOST_COLUMNS_TABLED = 5, 20
_MOST_BRANCHES, _MOST_CLASSES = 8, 8


class _Split(NamedTuple):
    """A column's best split, with the statistics of its branches that have rows."""

    column: int
    candidate: Record
    tests: list[Test]
    branches: Statistics
    known: Statistics  # The branches together.


def class_counts_text(wording: Wording, counts: Array, order: Array) -> str:
    present = [f"{write_count(counts[c])} {wording.label(c)}" for c in order if counts[c] > 0]
    more = len(present) - _MOST_CLASSES
    return ", ".join(present[:_MOST_CLASSES] + ([f"… {more:,} more classes"] if more > 0 else []))


class NodeWorker:
    """Has the engine score a node's columns again, and labels what it found."""

    def __init__(self, wording: Wording, data: TrainingData, fit: TreeFit) -> None:
        self.wording, self.data, self.fit, self.rules = wording, data, fit, fit.problem.rules
        self.criterion = int(self.rules["criterion"])
        # Textbooks name the commonest class first.
        self.class_order = np.argsort(-fit.grown.statistics.values[0], kind="stable")

    def blocks(self, node: int, masses: Array) -> list[Block]:
        """`masses` says how much of each training row is at the node."""
        tree = self.fit.grown
        is_leaf = tree.is_leaf[node]
        if not masses.any():
            return [
                Text(f"No rows, so a leaf that predicts as its parent: {self._predicts(node)}.")
            ]
        found = examine(self.fit.problem, make_entries(self.fit.problem, masses))
        if found.node["impurity"] <= 0:
            rows = counted(found.node["mass"], "row")
            return [Text(f"{rows}, all alike: a leaf that predicts {self._predicts(node)}.")]
        whole = self._statistics(masses, np.zeros(len(masses), int), 1)
        impurity = found.node["impurity"] / found.node["mass"]
        blocks: list[Block] = [self._impurity("", whole, 0, impurity)]
        usable = np.flatnonzero(
            np.isin(found.scratch.candidates["status"], (records.USABLE, records.NO_GAIN))
        )
        chosen = -1 if is_leaf else int(tree.arrays.nodes["column"][node])
        if len(usable):
            blocks += self._comparison(found, usable, masses, chosen)
        return [*blocks, Text(self._verdict(found, node, chosen, len(usable)))]

    def _predicts(self, node: int) -> str:
        return self.wording.prediction(self.fit.grown.outputs[node])

    def _statistics(self, masses: Array, branches: Array, n_branches: int) -> Statistics:
        weights, values = np.bincount(branches, masses, n_branches), self.data.target.values
        if n_classes := self.data.n_classes:
            counts = np.bincount(branches * n_classes + values, masses, n_branches * n_classes)
            return Statistics(weights, counts.reshape(n_branches, -1), np.arange(n_branches))
        totals = np.where(weights > 0, weights, 1)
        means = np.bincount(branches, masses * values, n_branches) / totals
        variances = (
            np.bincount(branches, masses * (values - means[branches]) ** 2, n_branches) / totals
        )
        return Statistics(weights, np.stack([means, variances], axis=1), np.arange(n_branches))

    def _impurity(self, where: str, statistics: Statistics, index: int, result: float) -> Formula:
        weight, values = statistics.weights[index], statistics.values[index]
        expression: Expression = Number(result)
        if self.criterion == records.SQUARED_ERROR:
            rows = f"{counted(weight, 'row')}, mean {values[0]:.6g}"
            expression = Number(values[1] * weight) / Number(weight, symbol=write_count(weight))
        else:
            rows = class_counts_text(self.wording, values, self.class_order)
            shares = [Ratio(values[c], weight) for c in self.class_order if values[c] > 0]
            if self.criterion == records.GINI and 1 < len(shares) <= _MOST_CLASSES:
                expression = chain("-", [1, *(share**2 for share in shares)])
            elif 1 < len(shares) <= _MOST_CLASSES:
                first, *rest = (share * call("log2", share) for share in shares)
                expression = chain("-", [-first, *rest])
        label = f"{where}{IMPURITY_SYMBOL[self.criterion]}({rows})"
        return Formula(label, expression, Number(result), indent=1 if where else 0)

    def _split(self, found: Grower, column: int, masses: Array) -> _Split:
        candidate, described = (
            found.scratch.candidates[column],
            self.fit.problem.ranks.columns[column],
        )
        values = self.data.table.by_column(slice(column, column + 1))[0]
        known, n_branches = values == values, int(candidate["n_branches"])
        missing = candidate["missing"] if candidate["saw_missing"] else STOP
        if self.wording.schema[column].kind == Kind.NOMINAL:
            levels = found.scratch.levels[described["first_level"] :][: candidate["n_levels"]]
            branch_of = found.scratch.branch_of[described["first_level"] :]
            tests = level_tests(column, levels, branch_of[levels], n_branches, missing)
            branches = branch_of[np.where(known, values, 0).astype(int)]
        else:
            distinct = np.append(np.unique(values[known]), np.nan)
            low, high = distinct[candidate["below"]], distinct[candidate["above"]]
            split = threshold_between(low, high, column)
            if self.rules["c45_thresholds"]:
                lower_to_training_values(split, self.data.table.by_column)
            tests, branches = threshold_tests(split[0], missing), values > split[0]["value"]
        branches = np.where(known, branches, candidate["missing"])
        used = (masses > 0) & (branches != SPREAD)
        statistics = self._statistics(masses * used, branches * used, n_branches)
        filled = np.flatnonzero(statistics.weights)
        statistics = Statistics(statistics.weights[filled], statistics.values[filled], filled)
        together = self._statistics(masses * used, np.zeros(len(masses), int), 1)
        return _Split(column, candidate, [tests[branch] for branch in filled], statistics, together)

    def _comparison(self, found: Grower, usable: Array, masses: Array, chosen: int) -> list[Block]:
        gains = found.scratch.candidates["gain"]
        ranked = sorted(usable.tolist(), key=lambda column: (column != chosen, -gains[column]))
        splits = [
            self._split(found, column, masses) for column in sorted(ranked[:_MOST_COLUMNS_TABLED])
        ]
        blocks: list[Block] = []
        for split in splits:
            if split.column in ranked[:_MOST_COLUMNS_WORKED]:
                blocks += self._gain(found.node, split, split.column == chosen)
        blocks += left_out(
            len(splits), _MOST_COLUMNS_WORKED, "gain calculations, those with least gain"
        )
        table = self._table(found.node, splits)
        return [
            *blocks,
            table,
            *left_out(len(ranked), len(splits), "columns, those with least gain"),
        ]

    def _gain(self, node: Record, split: _Split, is_chosen: bool) -> list[Block]:
        name, candidate, mass = (
            self.wording.schema.name(split.column),
            split.candidate,
            node["mass"],
        )
        weights, impurity = split.branches.weights, impurities(split.branches, self.criterion)
        known, before = weights.sum(), node["impurity"] / mass
        has_gaps = candidate["missing"] == SPREAD and candidate["saw_missing"]
        blocks: list[Block] = []
        if has_gaps:
            before = impurities(split.known, self.criterion)[0]
            blocks.append(self._impurity(f"{name} is known: ", split.known, 0, before))
        if len(weights) <= _MOST_BRANCHES:
            for index, test in enumerate(split.tests):
                where = f"{self.wording.test(test)}: "
                blocks.append(self._impurity(where, split.branches, index, impurity[index]))
            after = chain(
                "+", (Ratio(w, known) * value for w, value in zip(weights, impurity, strict=True))
            )
        else:
            after = Number(impurity @ weights / known)
            label = f"average over the {len(weights):,} branches of {name}"
            blocks.append(Formula(label, after, after, indent=1))
        expression = Number(before) - after
        if has_gaps:
            expression = Ratio(known, mass) * expression
        if self._is_charged(split):
            size = Number(node["size"], symbol=write_count(node["size"]))
            expression = expression - call("log2", int(candidate["n_cuts"])) / size
        by_ratio, gain = self.rules["gain_ratio"], Number(_tidy(candidate["gain"], node) / mass)
        blocks.append(
            Formula(f"Gain({name})", expression, gain, "best" * (is_chosen and not by_ratio))
        )
        if by_ratio and candidate["status"] == records.USABLE:
            information = candidate["split_information"] / mass
            if len(weights) <= _MOST_BRANCHES:
                shares = [Ratio(w, mass) for w in [*weights, *[mass - known] * bool(has_gaps)]]
                first, *rest = (share * call("log2", share) for share in shares)
                blocks.append(
                    Formula(f"SplitInfo({name})", chain("-", [-first, *rest]), Number(information))
                )
            ratio = Number(gain.value / information)
            blocks.append(
                Formula(f"GainRatio({name})", gain / information, ratio, "best" * is_chosen)
            )
        return blocks

    def _is_charged(self, split: _Split) -> bool:
        return (
            self.rules["c45_thresholds"] and self.wording.schema[split.column].kind != Kind.NOMINAL
        )

    def _table(self, node: Record, splits: list[_Split]) -> Table:
        mass, impurity = node["mass"], node["impurity"] / node["mass"]
        has_ratio, has_test = self.criterion == records.ENTROPY, self.data.n_classes > 0
        header = ["column", _IMPURITY_NAME[self.criterion], "gain"]
        header += ["split info", "gain ratio"] * has_ratio + ["χ²", "p"] * has_test
        rows: list[list[Cell]] = [["(no split)", Number(impurity, 1), *[""] * (len(header) - 2)]]
        for split in splits:
            gain, weights = _tidy(split.candidate["gain"], node) / mass, split.branches.weights
            figures = [impurities(split.branches, self.criterion) @ weights / weights.sum(), gain]
            if has_ratio:
                information = split.candidate["split_information"] / mass
                figures += [information, gain / information]
            if has_test:
                counts = split.branches.values * self.fit.rows_per_mass
                statistic, _, chance = chi_squared(counts, np.zeros(len(counts), int), 1)
                figures += [round(statistic[0], 12), chance[0]]
            rows.append([self.wording.schema.name(split.column), *(Number(f, 1) for f in figures)])
        return Table(header, rows)

    def _verdict(self, found: Grower, node: int, chosen: int, n_usable: int) -> str:
        if chosen < 0:
            outputs = self.fit.grown.outputs[node]
            is_tied = self.data.n_classes and (outputs == outputs.max()).sum() > 1
            tie = ", the first of the tied classes" if is_tied else ""
            reason = self._reason_to_stop(found, node, n_usable)
            return f"{reason}, so this is a leaf that predicts {self._predicts(node)}{tie}."
        name, candidates = self.wording.schema.name, found.scratch.candidates
        usable = np.flatnonzero(candidates["status"] == records.USABLE)
        if self.rules["columns_tried"] < self.rules["n_columns"]:
            return (
                f"Split on {name(chosen)}, the best of the columns drawn at random for this node."
            )
        scores, sentence = candidates["gain"] / found.node["mass"], ""
        tolerance = found.node["tolerance"] / found.node["mass"]
        if self.rules["gain_ratio"]:
            averaged = usable[self.fit.problem.ranks.columns["in_average"][usable]]
            sentence = (
                f"Only columns with at least the average gain, {scores[averaged].mean():.4f}, "
                "compete. "
            )
            scores[usable] = candidates["gain"][usable] / candidates["split_information"][usable]
        tied = [name(c) for c in usable.tolist() if abs(scores[c] - scores[chosen]) <= tolerance]
        if len(tied) > 1:
            names = ", ".join(tied[:5]) + ", …" * (len(tied) > 5)
            sentence += f"There is a tie between {names}, and the first column wins. "
        return f"{sentence}Split on {name(chosen)}."

    def _reason_to_stop(self, found: Grower, node: int, n_usable: int) -> str:
        rules, statuses = self.rules, found.scratch.candidates["status"]
        if len(self.fit.grown.path_to(node)) > rules["max_depth"]:
            return "The depth limit is reached"
        if (statuses == records.UNTRIED).all():
            return "There are too few rows to split"
        if not n_usable:
            too_small = (statuses == records.TOO_SMALL).any()
            return (
                "No split leaves enough rows in its branches"
                if too_small
                else "No column varies here"
            )
        if rules["max_leaves"] and found.progress["nodes"] > 1:
            return "The limit on leaves was used up by better splits"
        return "No split gains enough"


def _tidy(gain: float, node: Record) -> float:
    """A gain that is only rounding error is 0."""
    return 0.0 if abs(gain) <= node["tolerance"] else float(gain)
