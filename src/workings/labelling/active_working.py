"""The working of a query: each chosen row's probabilities, its doubt, and its distance."""

from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.ensembles.members import name_of
from workings.labelling.asking import Query
from workings.labelling.confidence import confidence_conventions
from workings.labelling.pool import Pool
from workings.labelling.wording import about_rows, given_labels_step, row_name
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number, Ratio, call, chain
from workings.steps.working import Working

_MOST_ROWS, _MOST_CLASSES, _MOST_TERMS = 10, 5, 8
_RULES = {
    "least_confidence": "A row's doubt is 1 − P(likeliest class).",
    "margin": "A row's doubt is 1 − its margin, the gap between its two likeliest classes.",
    "entropy": "A row's doubt is the entropy of its probabilities, in bits.",
    "committee": "Each member of a committee learns from a resample of each class's rows. A row's "
    "doubt is the entropy of their votes, in bits.",
    "random": "Rows are drawn at random.",
    "exploring": "There are too few labels or classes to ask a model, so the rows are those "
    "farthest from the labelled rows and from each other.",
}


def _doubt(basis: str, probabilities: Array, n_members: int) -> Expression | None:
    """None if it has too many terms to show."""
    known = np.sort(probabilities)[::-1]
    if basis == "least_confidence":
        return Number(1) - Number(known[0], 1)
    if basis == "margin":
        return Number(1) - (Number(known[0], 1) - Number(known[1], 1))
    shares = [
        Ratio(round(share * n_members), n_members) if basis == "committee" else Number(share, 1)
        for share in known[known > 0]
    ]
    terms = [share * call("log2", share) for share in shares]
    return -chain("+", terms) if len(terms) <= _MOST_TERMS else None


def _doubt_step(pool: Pool, query: Query, n_members: int) -> Step:
    assert query.probabilities is not None
    assert query.doubts is not None
    probabilities, is_vote = query.probabilities[:_MOST_ROWS], query.basis == "committee"
    names = [row_name(pool, row) for row in query.rows[:_MOST_ROWS]]
    shown = largest(probabilities.max(axis=0), _MOST_CLASSES)
    header = [f"{'votes' if is_vote else 'P'}({pool.classes[at]})" for at in shown]
    rows: list[list[Cell]] = [
        [name, *(Number(round(p * n_members)) if is_vote else Number(p, 1) for p in own[shown])]
        for name, own in zip(names, probabilities, strict=True)
    ]
    blocks: list[Block] = [
        Table(["row", *header], rows),
        *left_out(len(pool.classes), len(shown), "classes"),
    ]
    for name, own, doubt in zip(names, probabilities, query.doubts, strict=False):
        result = Number(doubt, 1)
        blocks.append(
            Formula(f"doubt(row {name})", _doubt(query.basis, own, n_members) or result, result)
        )
    return Step("What the model says of the chosen rows", blocks)


def _spread_step(pool: Pool, query: Query) -> Step:
    assert query.distances is not None
    metric = "Manhattan" if pool.table.is_sparse else "Gower's"
    said = (
        f"From a random sample of {counted(query.n_shortlisted, 'row')}, each is the farthest "
        "from the nearest row that is labelled or already chosen"
        if query.doubts is None
        else f"Of the {query.n_shortlisted:,} most doubtful rows, the first is the most doubtful. "
        "Each next has the most doubt × distance to the nearest row already chosen"
    )
    blocks: list[Block] = [Text(f"{said}, by {metric} distance among those rows.")]
    for turn, distance in enumerate(query.distances[:_MOST_ROWS]):
        name, gap = row_name(pool, query.rows[turn]), Number(distance, 1)
        if np.isfinite(distance) and query.doubts is None:
            blocks.append(Formula(f"distance(row {name})", gap, gap))
        elif np.isfinite(distance) and query.doubts is not None:
            worth = Number(query.doubts[turn], 1) * gap
            blocks.append(Formula(f"worth(row {name})", worth, Number(worth.evaluate(), 1)))
    return Step("Spreading the rows out", blocks)


def of_query(model: Any, pool: Pool, query: Query) -> Working:
    conventions, steps = [about_rows(model)], [given_labels_step(pool)]
    if len(query.rows):
        conventions.append(_RULES[query.basis])
    if query.doubts is not None:
        conventions.append(f"The model is a {name_of(model.member)}. Ties are broken at random.")
        conventions += confidence_conventions(model.member) * (query.basis != "committee")
        steps.append(_doubt_step(pool, query, model.n_members))
    if query.distances is not None:
        steps.append(_spread_step(pool, query))
    names = ", ".join(row_name(pool, row) for row in query.rows[:_MOST_ROWS])
    verdict = (
        f"Of the {counted(query.n_candidates, 'row')} left, ask about "
        f"{'row' if len(query.rows) == 1 else 'rows'} {names}."
    )
    ending = [Text(verdict if names else "No row is left to ask about.")]
    steps.append(Step("The query", ending + left_out(len(query.rows), _MOST_ROWS, "chosen rows")))
    return Working(
        f"Active learning: which rows to label with {pool.target.name}", conventions, steps
    )
