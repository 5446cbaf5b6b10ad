"""What the workings of all clustering methods share."""

from collections.abc import Sequence

import numpy as np

from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Table, left_out
from workings.steps.expressions import Expression, Number, chain

MOST_ROWS, MOST_CLUSTERS, MOST_TERMS = 16, 8, 12


def fit_title(method: str, n_clusters: int, n_rows: int) -> str:
    return f"{method}: {counted(n_clusters, 'cluster')} in {counted(n_rows, 'row')}"


def row_set(numbers: Array, most: int = 6) -> str:
    """{1, 4, 7}, or the first few and how many there are."""
    if len(numbers) <= most:
        return "{" + ", ".join(map(str, numbers.tolist())) + "}"
    return f"{{{numbers[0]}, {numbers[1]}, … {len(numbers):,} rows}}"


def bounded_sum(terms: Sequence[Expression], rest: float) -> Expression:
    """The terms that are shown, and then all the others as one."""
    return chain("+", [*terms, *([Number(rest)] if rest else [])] or [0])


def sum_of(values: Array, weights: Array | None = None) -> Expression:
    """Σ weight·value, with any past the first few as one term."""
    terms: list[Expression] = [Number(value) for value in values[:MOST_ROWS]]
    if weights is None:
        return bounded_sum(terms, values[MOST_ROWS:].sum())
    terms = [Number(weight) * term for weight, term in zip(weights, terms, strict=False)]
    return bounded_sum(terms, float(values[MOST_ROWS:] @ weights[MOST_ROWS:]))


def assignment_table(
    numbers: Array, headings: Sequence[str], values: Array, labels: Array
) -> list[Block]:
    """The first rows, each with a value for each of the first clusters, and its own cluster."""
    rows: list[list[Cell]] = [
        [str(number), *map(Number, own[:MOST_CLUSTERS]), Number(label)]
        for number, own, label in zip(numbers[:MOST_ROWS], values, labels, strict=False)
    ]
    return [
        Table(["row", *headings[:MOST_CLUSTERS], "cluster"], rows),
        *left_out(len(numbers), len(rows), "rows"),
        *left_out(len(headings), MOST_CLUSTERS, "clusters"),
    ]


def by_cluster_table(
    heading: str, names: Sequence[str], values: Array, labels: Sequence[int] = range(MOST_CLUSTERS)
) -> list[Block]:
    """Values of shape (clusters, names), with a column for each cluster."""
    shown = values[:MOST_CLUSTERS, :MOST_ROWS].T
    rows: list[list[Cell]] = [
        [name, *map(Number, own)] for name, own in zip(names, shown, strict=False)
    ]
    return [
        Table([heading, *(f"cluster {label}" for label in labels[: shown.shape[1]])], rows),
        *left_out(len(names), len(rows), f"{heading}s"),
        *left_out(len(values), MOST_CLUSTERS, "clusters"),
    ]


def members_table(numbers: Array, labels: Array) -> list[Block]:
    used = np.unique(labels)
    rows: list[list[Cell]] = [
        [str(label), Number(len(own := numbers[labels == label])), row_set(own, MOST_TERMS)]
        for label in used[:MOST_ROWS]
    ]
    return [Table(["cluster", "size", "rows"], rows), *left_out(len(used), len(rows), "clusters")]


def distance_table(names: Sequence[str], values: Array) -> Table:
    """The part below the diagonal."""
    rows: list[list[Cell]] = [
        [names[at], *map(Number, values[at, :at]), *[""] * (len(names) - 1 - at)]
        for at in range(1, len(names))
    ]
    return Table(["distance", *names[:-1]], rows)
