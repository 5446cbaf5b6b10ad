"""The arithmetic of one column against the classes: entropy, gain, χ² and their kin."""

from collections.abc import Callable, Sequence

import numpy as np

from workings.engines.compiling import Array
from workings.engines.preparation.association import Crossing
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Table, largest, left_out
from workings.steps.expressions import Expression, Number, Ratio, call, chain
from workings.steps.information import MOST_TERMS, average_of, counts_in_words, entropy_of

BITS = "Logarithms are base 2, so entropy is in bits."
GAPS = "A missing value counts as one more level."
_MOST_CELLS = 16


def _entropy_or_result(counts: Array, result: float) -> Expression:
    is_short = 1 < len(counts) <= MOST_TERMS
    return entropy_of(counts.tolist(), counts.sum()) if is_short else Number(result)


def entropy_formula(where: str, counts: Array, classes: Sequence[str], result: float) -> Formula:
    present = np.flatnonzero(counts)
    words = counts_in_words(counts[present].tolist(), [classes[at] for at in present[:MOST_TERMS]])
    expression = _entropy_or_result(counts[present], result)
    return Formula(f"{where}H({words})", expression, Number(result), indent=int(bool(where)))


class CountWriter:
    """For a crossing of one table. Each score's method has the name of that score."""

    def __init__(
        self, name: str, crossing: Crossing, level: Callable[[int], str], classes: Sequence[str]
    ) -> None:
        self.name, self.crossing, self.level, self.classes = name, crossing, level, classes
        self.used = np.flatnonzero(crossing.sizes)
        # As in textbooks, the commonest class comes first.
        self.order = np.argsort(-crossing.totals, kind="stable")[
            : np.count_nonzero(crossing.totals)
        ]

    def _table(self, cells: Array, corner: str) -> list[Block]:
        levels = self.used[largest(self.crossing.sizes[self.used], MOST_TERMS)].tolist()
        shown = self.order[:MOST_TERMS]
        rows: list[list[Cell]] = [[self.level(at), *map(Number, cells[at, shown])] for at in levels]
        return [Table([corner, *(self.classes[at] for at in shown)], rows)]

    def counts(self) -> list[Block]:
        return [
            *self._table(self.crossing.counts, self.name),
            *left_out(len(self.used), MOST_TERMS, "levels"),
            *left_out(len(self.order), MOST_TERMS, "classes"),
        ]

    def _entropy(self, where: str, counts: Array, result: float) -> Formula:
        classes = [self.classes[at] for at in self.order]
        return entropy_formula(where, counts[self.order], classes, result)

    def class_entropy(self) -> Formula:
        return self._entropy("", self.crossing.totals, self.crossing.entropy)

    def gain(self) -> list[Block]:
        crossing, blocks = self.crossing, list[Block]()
        sizes, entropies = crossing.sizes[self.used], crossing.level_entropies[self.used]
        if len(sizes) <= 2 * MOST_TERMS:
            for at, entropy in zip(self.used.tolist(), entropies, strict=True):
                blocks.append(self._entropy(f"{self.level(at)}: ", crossing.counts[at], entropy))
            after = average_of(sizes, entropies)
        else:
            after = Number(sizes @ entropies / crossing.mass)
            blocks.append(Formula(f"average over {len(sizes):,} levels", after, after, indent=1))
        gain = Number(crossing.gain[0], 1)
        return [*blocks, Formula(f"Gain({self.name})", Number(crossing.entropy) - after, gain)]

    def adjusted_gain(self) -> list[Block]:
        chance, result = Number(self.crossing.chance_gain[0], 1), self.crossing.adjusted_gain[0]
        beyond = Number(self.crossing.gain[0], 1) - chance
        return [
            *self.gain(),
            Formula("mean gain with the labels shuffled", chance, chance),
            Formula(f"Gain({self.name}) beyond chance", beyond, Number(result, 1)),
        ]

    def gain_ratio(self) -> list[Block]:
        crossing = self.crossing
        information, ratio = Number(crossing.split_information[0], 1), crossing.gain_ratio[0]
        entropy = _entropy_or_result(crossing.sizes[self.used], information.value)
        quotient = Number(crossing.gain[0], 1) / information if ratio else Number(0)
        return [
            *self.gain(),
            Formula(f"SplitInfo({self.name})", entropy, information),
            Formula(f"GainRatio({self.name})", quotient, Number(ratio, 1)),
        ]

    def pmi(self) -> list[Block]:
        crossing, mass = self.crossing, self.crossing.mass
        level, label = divmod(int(crossing.lifts.argmax()), len(crossing.totals))
        apart = Ratio(crossing.sizes[level], mass) * Ratio(crossing.totals[label], mass)
        lift = Ratio(crossing.counts[level, label], mass) / apart
        pair = f"{self.name}: {self.level(level)}, {self.classes[label]}"
        result = Number(crossing.pmi[0], 1)
        expression = call("log2", lift) if result.value > 1e-9 else result
        return [Formula(f"PMI({pair})", expression, result, "its best pair")]

    def chi_squared(self) -> list[Block]:
        crossing, cells = self.crossing, np.ix_(self.used, self.order)
        statistic, freedom, chance = (part[0] for part in crossing.test)
        total: Expression = Number(statistic)
        if len(self.used) * len(self.order) <= _MOST_CELLS:
            pairs = zip(crossing.counts[cells].flat, crossing.expected[cells].flat, strict=True)
            total = chain("+", ((Number(seen) - due) ** 2 / due for seen, due in pairs))
        label, p = f"p, with {counted(freedom, 'degree')} of freedom", Number(chance, 1)
        return [
            *self._table(crossing.expected, "expected"),
            Formula(f"χ²({self.name})", total, Number(statistic, 1)),
            Formula(label, p, p),
        ]

    def correlation(self) -> list[Block]:
        crossing = self.crossing
        most = Number(crossing.mass) * int(crossing.smaller_side[0])
        root = call("sqrt", Number(crossing.chi_squared[0], 1) / most)
        result = Number(crossing.correlation[0], 1)
        return [*self.chi_squared(), Formula(f"V({self.name})", root, result)]
