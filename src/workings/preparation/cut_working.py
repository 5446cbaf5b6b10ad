"""The arithmetic behind one column's cuts, by each strategy."""

import numpy as np

from workings.engines.compiling import Array, Record
from workings.engines.preparation.centres import Centring
from workings.engines.preparation.cuts import Cuts
from workings.engines.preparation.mdl import Search
from workings.notices import counted
from workings.preparation.binning import Binning
from workings.preparation.count_working import entropy_formula
from workings.preparation.transformer import class_names
from workings.steps.blocks import Block, Formula, Text, left_out
from workings.steps.expressions import Expression, Number, call, chain, write_count
from workings.steps.information import average_of

MOST_BINS = 12
_MOST_VALUES, _MOST_STRETCHES = 20, 9


def _halfway(label: str, low: float, high: float, result: float) -> Formula:
    is_plain = abs(low) + abs(high) < 1e300
    expression = (Number(low) + high) / 2 if is_plain else Number(result)
    return Formula(label, expression, Number(result))


class CutWriter:
    """Each strategy's method has its name, and takes the details that `Binning.cut` gave."""

    def __init__(self, binning: Binning, position: int, cuts: Cuts) -> None:
        self.binning, self.position, self.cuts = binning, position, cuts
        data = self.data = binning.data
        values = data.table.column(position).astype(float)
        self.values = values[values == values]
        self.weights = None if data.weights is None else data.weights[values == values]

    def _written(self, value: float) -> str:
        return self.data.table.schema.describe_value(self.position, value)

    def _each_cut(self, lows: Array, highs: Array) -> list[Block]:
        parts = zip(lows, highs, self.cuts.values[:MOST_BINS], strict=False)
        return [_halfway(f"cut {number}", *part) for number, part in enumerate(parts, 1)]

    def width(self, details: None) -> list[Block]:
        cuts, n_bins = self.cuts, self.binning.n_bins
        least, greatest = float(cuts.least[0]), float(cuts.greatest[0])
        if len(cuts.values) < n_bins - 1 or greatest - least == np.inf:
            return [Text(f"The values run from {least:g} to {greatest:g}.")]
        width = Number((greatest - least) / n_bins)
        blocks: list[Block] = [Formula("width", (Number(greatest) - least) / n_bins, width)]
        for number, cut in enumerate(cuts.values[:MOST_BINS], 1):
            blocks.append(
                Formula(f"cut {number}", Number(least) + Number(number) * width, Number(cut))
            )
        return blocks

    def frequency(self, shares: Array) -> list[Block]:
        cuts, n_bins, blocks = self.cuts, self.binning.n_bins, list[Block]()
        if 0 < len(self.values) <= _MOST_VALUES:
            blocks.append(Text(f"In order: {', '.join(map(self._written, np.sort(self.values)))}."))
        mass = len(self.values) if self.weights is None else self.weights.sum()
        if len(cuts.values) < n_bins - 1:
            blocks.append(Text("There are too few different values, so each has its own bin."))
        elif shares[0] < mass / n_bins * (1 - 1e-9):
            blocks.append(
                Text(
                    "A value that has over a bin's share of the rows fills only one bin. That "
                    f"leaves {write_count(shares[0])} rows for each other bin."
                )
            )
        else:
            blocks.append(Formula("rows in a bin", Number(mass) / n_bins, Number(shares[0])))
        return blocks + self._each_cut(cuts.lows, cuts.highs)

    def _round(self, before: Array, after: Array) -> list[Block]:
        """The sum behind a centre is shown if it is short."""
        nearest, blocks = np.empty(0), list[Block]()
        if (
            len(self.values) <= _MOST_VALUES
            and self.weights is None
            and np.abs(before).max() < 1e99
        ):
            nearest = np.abs(self.values[:, None] - before).argmin(axis=1)
        for number, centre in enumerate(after[:MOST_BINS]):
            own = self.values[np.flatnonzero(nearest == number)]
            is_mean = len(own) > 1 and np.isclose(own.mean(), centre, 1e-12, 0)
            mean: Expression = chain("+", own) / len(own) if is_mean else Number(centre)
            blocks.append(Formula(f"centre {number + 1}", mean, Number(centre), indent=1))
        return blocks

    def kmeans(self, found: list[Centring]) -> list[Block]:
        _, trail, n_moved, centres, _ = found[0]
        if not trail:
            blocks: list[Block] = [Text("There are few different values, so each has its own bin.")]
        else:
            seeds = [Number(seed).written(3) for seed in trail[0][:MOST_BINS]]
            blocks = [Text(f"Seeds: {', '.join(seeds + ['…'] * (len(trail[0]) > MOST_BINS))}.")]
        for number in range(1, len(trail)):
            if not n_moved[number - 1]:
                blocks.append(Text(f"Pass {number} changes nothing."))
                continue
            moved = counted(n_moved[number - 1], "value moves", "different values move")
            blocks.append(Text(f"Pass {number}: {moved}." if number > 1 else "Pass 1:"))
            blocks += self._round(trail[number - 1], trail[number])
        blocks += left_out(len(n_moved), max(len(trail) - 1, 0), "passes")
        above = centres.searchsorted(self.cuts.values, "right").clip(1, len(centres) - 1)
        return blocks + self._each_cut(centres[above - 1], centres[above])

    def _stretch(self, search: Search, stretch: Record) -> list[Block]:
        values, classes, weights = search.rows
        start, stop, place = (int(stretch[key]) for key in ("start", "stop", "place"))
        names = class_names(self.data)
        lower, upper = (
            np.bincount(classes[rows], weights[rows] if len(weights) else None, len(names))
            for rows in (slice(start, place), slice(place, stop))
        )
        masses, whole = [lower.sum(), upper.sum()], lower + upper
        h, h1, h2, gain, delta, needed = map(Number, stretch.tolist()[3:])
        k, k1, k2 = (Number(int(np.count_nonzero(counts))) for counts in (whole, lower, upper))
        codes = call("log2", Number(3) ** k - 2) if k.value < 30 else k * call("log2", 3)
        mass = Number(sum(masses))
        cost = (call("log2", mass - 1 if mass.value >= 2 else 1) + delta) / mass
        low, high = values[place - 1], values[place]
        is_kept = gain.value > needed.value
        return [
            _halfway("best cut", low, high, low / 2 + high / 2),
            entropy_formula("in all: ", whole, names, h.value),
            entropy_formula("below: ", lower, names, h1.value),
            entropy_formula("above: ", upper, names, h2.value),
            Formula("Gain", h - average_of(masses, [h1, h2]), gain),
            Formula("Δ", codes - (k * h - k1 * h1 - k2 * h2), delta),
            Formula("needed", cost, needed, "so cut" if is_kept else "so do not cut"),
        ]

    def mdl(self, search: Search) -> list[Block]:
        blocks, values = list[Block](), search.rows.values
        for stretch in search.stretches[: _MOST_STRETCHES * bool(len(self.values))]:
            low, high = map(self._written, values[[stretch["start"], stretch["stop"] - 1]])
            if stretch["place"]:
                blocks += [Text(f"From {low} to {high}:"), *self._stretch(search, stretch)]
            else:
                same = "value" if stretch["entropy"] else "class"
                blocks.append(Text(f"From {low} to {high}, every row has the same {same}."))
        return blocks + left_out(len(search.stretches), _MOST_STRETCHES, "ranges tried")
