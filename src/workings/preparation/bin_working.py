"""How each column was cut, and which bin a row's values fall in."""

from collections.abc import Sequence

import numpy as np

from workings.engines.compiling import Array
from workings.engines.preparation.cuts import Cuts
from workings.notices import listed
from workings.preparation.binning import Binning, bins_of
from workings.preparation.cut_working import MOST_BINS, CutWriter
from workings.preparation.labels import bin_labels
from workings.steps.blocks import Block, Cell, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Figure, Guide, Histogram, Mark
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Kind

_MOST_COLUMNS, _MOST_ROWS_NAMED, _BARS = 8, 20, 40
_EDGES = "A value on a cut is in the lower bin. Bins are numbered from 0, and rows from 1."
_TITLES = {
    "width": "Bins of equal width",
    "frequency": "Bins of equal frequency",
    "kmeans": "Bins by k-means",
    "mdl": "Bins by minimum description length",
}
_RULES = {
    "width": "The range of the values is divided evenly.",
    "frequency": "A cut is halfway between two neighbouring values. Equal values stay together.",
    "kmeans": "Each value joins its nearest centre, and each centre moves to the mean of its "
    "values. A cut is halfway between two final centres.",
    "mdl": "The cut with the most gain, or the lowest of several, is kept if its gain is above "
    "(log₂(N − 1) + Δ)/N, for N rows. Then each side is tried. Δ = log₂(3^k − 2) − (k·H − k₁·H₁ − "
    "k₂·H₂), where k counts the classes and H is entropy in bits: in all, below and above.",
}


def _bin_table(binning: Binning, position: int, cuts: Cuts) -> list[Block]:
    data = binning.data
    labels = bin_labels(cuts, 0, data.table.schema, position)
    bins = bins_of(data.table, [position], cuts, binning.n_jobs)[:, 0]
    weights = np.ones(data.n_rows) if data.weights is None else data.weights
    is_small, rows = data.n_rows <= _MOST_ROWS_NAMED, list[list[Cell]]()
    for number, label in enumerate(labels[:MOST_BINS]):
        inside = bins == number
        named = [", ".join(map(str, data.row_numbers[inside]))] if is_small else []
        rows.append([str(number), label, Number(weights @ inside), *named])
    table = Table(["bin", "values", "count", *["rows"] * is_small], rows)
    return [table, *left_out(len(labels), len(rows), "bins")]


def _figure(binning: Binning, position: int, cuts: Cuts) -> list[Block]:
    table, low, high = binning.data.table, cuts.least[0], cuts.greatest[0]
    if table.schema[position].kind == Kind.TIME or not 1e-9 * abs(low) < high / 2 - low / 2 < 1e300:
        return []
    name, values = table.schema.name(position), table.column(position).astype(float)
    counts, edges = np.histogram(values, _BARS, (low, high), weights=binning.data.weights)
    guides = [Guide("", x=cut) for cut in cuts.values[: 4 * MOST_BINS].tolist()]
    marks: list[Mark] = [Histogram("", edges, counts), *guides]
    return [Figure(f"The cuts in {name}", marks, Axis(name), Axis("rows"))]


def _others(table: Encoded, positions: Sequence[int]) -> list[Step]:
    others = sorted(set(range(table.schema.n_columns)) - set(positions))
    blocks = left_out(len(positions), _MOST_COLUMNS, "columns that are cut")
    if others:
        blocks.append(Text(f"Unchanged: {listed(list(map(table.schema.name, others)), 12)}."))
    return [Step("Other columns", blocks)] if blocks else []


def of_fit(binning: Binning, positions: Sequence[int]) -> Working:
    table, steps = binning.data.table, []
    for position in positions[:_MOST_COLUMNS]:
        cuts, details = binning.cut([position])
        blocks = getattr(CutWriter(binning, position, cuts), binning.strategy)(details)
        blocks += _bin_table(binning, position, cuts) + _figure(binning, position, cuts)
        steps.append(Step(table.schema.name(position), blocks))
    has_dates = any(table.schema[at].kind == Kind.TIME for at in positions)
    conventions = [_RULES[binning.strategy], _EDGES, *["A date is seconds since 1970."] * has_dates]
    return Working(_TITLES[binning.strategy], conventions, steps + _others(table, positions))


def of_row(row: Encoded, positions: Sequence[int], cuts: Cuts, bins: Array) -> Working:
    schema, rows = row.schema, list[list[Cell]]()
    for column, position in enumerate(positions[: 4 * _MOST_COLUMNS]):
        found = ["", "missing"]
        if (number := bins[column]) == number:
            found = [str(int(number)), bin_labels(cuts, column, schema, position)[int(number)]]
        value = schema.describe_value(position, row.column(position)[0])
        rows.append([schema.name(position), value, *found])
    blocks: list[Block] = [Table(["column", "value", "bin", "label"], rows)]
    blocks += left_out(len(positions), len(rows), "columns that are cut")
    return Working("A row's bins", [_EDGES], [Step("The row's bins", blocks)])
