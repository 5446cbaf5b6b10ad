"""The arithmetic of impurity and gain, as formulas and as a table of the columns."""

from typing import NamedTuple

import numpy as np

from workings.base.split_words import Test
from workings.engines.compiling import Array, Record
from workings.engines.trees import records
from workings.engines.trees.pruning import chi_squared
from workings.engines.trees.statistics import Statistics, impurities
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Table
from workings.steps.expressions import Expression, Number, Ratio, call, chain, write_count
from workings.steps.information import MOST_TERMS, average_of, counts_in_words, entropy_of
from workings.trees.printing import Wording

_SYMBOLS = {records.GINI: "Gini", records.ENTROPY: "H", records.SQUARED_ERROR: "Var"}
_NAMES = {records.GINI: "Gini", records.ENTROPY: "entropy", records.SQUARED_ERROR: "variance"}
_MOST_BRANCHES = 8


class Split(NamedTuple):
    """A column's best split at a node."""

    column: int
    candidate: Record
    tests: list[Test]
    branches: Statistics  # Of those that have rows.
    known: Statistics  # The branches together.
    sets_gaps_aside: bool
    is_charged: bool  # For the thresholds tried, as in C4.5.


class GainWriter:
    """For one node, whose summary the engine gave."""

    def __init__(self, wording: Wording, rules: Record, node: Record, class_order: Array) -> None:
        self.wording, self.node, self.class_order = wording, node, class_order
        self.criterion, self.by_ratio = int(rules["criterion"]), bool(rules["gain_ratio"])
        self.node_impurity = node["impurity"] / node["mass"]

    def impurity(self, where: str, statistics: Statistics, index: int, result: float) -> Formula:
        weight, values = statistics.weights[index], statistics.values[index]
        expression: Expression = Number(result)
        if self.criterion == records.SQUARED_ERROR:
            rows = f"{counted(weight, 'row')}, mean {values[0]:.6g}"
            expression = Number(values[1] * weight) / Number(weight, symbol=write_count(weight))
        else:
            present = [label for label in self.class_order if values[label] > 0]
            counts = [values[label] for label in present]
            rows = counts_in_words(counts, list(map(self.wording.label, present)))
            if 1 < len(counts) <= MOST_TERMS:
                gini = chain("-", [1, *(Ratio(count, weight) ** 2 for count in counts)])
                expression = gini if self.criterion == records.GINI else entropy_of(counts, weight)
        label = f"{where}{_SYMBOLS[self.criterion]}({rows})"
        return Formula(label, expression, Number(result), indent=1 if where else 0)

    def gain_of(self, split: Split) -> float:
        gain = split.candidate["gain"]
        return 0.0 if abs(gain) <= self.node["tolerance"] else gain / self.node["mass"]

    def _before(self, split: Split) -> float:
        if split.sets_gaps_aside:
            return impurities(split.known, self.criterion)[0]
        return self.node_impurity

    def _after(self, split: Split) -> float:
        weights = split.branches.weights
        return impurities(split.branches, self.criterion) @ weights / weights.sum()

    def _charge(self, split: Split) -> Expression:
        size = Number(self.node["size"], symbol=write_count(self.node["size"]))
        return call("log2", int(split.candidate["n_cuts"])) / size

    def formulas(self, split: Split, is_chosen: bool) -> list[Block]:
        name, weights = self.wording.schema.name(split.column), split.branches.weights
        known, blocks = weights.sum(), list[Block]()
        if split.sets_gaps_aside:
            blocks.append(self.impurity(f"{name} is known: ", split.known, 0, self._before(split)))
        if len(weights) <= _MOST_BRANCHES:
            results = impurities(split.branches, self.criterion)
            for index, test in enumerate(split.tests):
                where = f"{self.wording.test(test)}: "
                blocks.append(self.impurity(where, split.branches, index, results[index]))
            after = average_of(weights, results)
        else:
            after = Number(self._after(split))
            label = f"average over the {len(weights):,} branches of {name}"
            blocks.append(Formula(label, after, after, indent=1))
        expression = Number(self._before(split)) - after
        if split.sets_gaps_aside:
            expression = Ratio(known, self.node["mass"]) * expression
        if split.is_charged:
            expression = expression - self._charge(split)
        note = "best" if is_chosen else ""
        gain = Number(self.gain_of(split))
        blocks.append(Formula(f"Gain({name})", expression, gain, "" if self.by_ratio else note))
        if self.by_ratio and split.candidate["status"] == records.USABLE:
            blocks += self._ratio_formulas(split, name, note)
        return blocks

    def _ratio_formulas(self, split: Split, name: str, note: str) -> list[Block]:
        mass, weights, gain = self.node["mass"], split.branches.weights, self.gain_of(split)
        information = Number(split.candidate["split_information"] / mass)
        parts = [*weights, *([mass - weights.sum()] if split.sets_gaps_aside else [])]
        is_short = len(weights) <= _MOST_BRANCHES
        entropy = entropy_of(parts, mass) if is_short else information
        ratio = Number(gain / information.value)
        return [
            Formula(f"SplitInfo({name})", entropy, information),
            Formula(f"GainRatio({name})", Number(gain) / information, ratio, note),
        ]

    def table(self, splits: list[Split], rows_per_mass: float | None) -> Table:
        """With `rows_per_mass`, it has each split's χ² test too."""
        has_gaps = any(split.sets_gaps_aside for split in splits)
        has_charge = any(split.is_charged for split in splits)
        after = "after" if has_gaps else _NAMES[self.criterion]
        rows = []
        for split in splits:
            row, gain = {}, self.gain_of(split)
            if has_gaps:
                row["known"] = split.known.weights[0] / self.node["mass"]
                row["before"] = self._before(split)
            row[after] = self._after(split)
            if has_charge:
                row["charge"] = self._charge(split).evaluate() if split.is_charged else 0
            row["gain"] = gain
            if self.criterion == records.ENTROPY:
                row["split info"] = split.candidate["split_information"] / self.node["mass"]
                row["gain ratio"] = gain / row["split info"]
            if rows_per_mass is not None:
                counts = split.branches.values * rows_per_mass
                statistic, _, chance = chi_squared(counts, np.zeros(len(counts), int), 1)
                row["χ²"], row["p"] = round(statistic[0], 12), chance[0]
            rows.append(row)
        header = list(rows[0])
        unsplit = [Number(self.node_impurity, 1) if name == after else "" for name in header]
        cells: list[list[Cell]] = [] if has_gaps else [["(no split)", *unsplit]]
        for split, row in zip(splits, rows, strict=True):
            cells.append(
                [self.wording.schema.name(split.column), *(Number(v, 1) for v in row.values())]
            )
        return Table(["column", *header], cells)
