"""The working of k nearest neighbours: who votes, with what weight, and the result."""

from typing import TYPE_CHECKING

import numpy as np

from workings.base.space_working import space_conventions
from workings.engines.compiling import Array
from workings.neighbours import search_working
from workings.neighbours.search_working import MOST_ROWS_SHOWN, ROW_NUMBERS
from workings.neighbours.weight_working import RULES, Weighed
from workings.notices import counted, listed
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number, Ratio
from workings.steps.working import Working
from workings.table.encoded import Encoded

if TYPE_CHECKING:
    from workings.neighbours.classifier import KNeighborsClassifier
    from workings.neighbours.regressor import KNeighborsRegressor
    from workings.neighbours.voting import VotingModel

_MOST_CLASSES_SHOWN = 50
_MOST_ROWS_TO_LEAVE_OUT, _MOST_K_SHOWN = 5000, 15


def _working(model: "VotingModel", steps: list[Step]) -> Working:
    rules = [RULES[model.weights].format(width=model.kernel_width)]
    rules.append("Rows that tie with the last neighbour are neighbours too.")
    rules += ["A tied vote goes to the first class."] * (model._task == "classification")
    conventions = [*space_conventions(model.space_), " ".join(rules), ROW_NUMBERS]
    return Working(f"k nearest neighbours, with k = {model.n_neighbors}", conventions, steps)


def of_fit(model: "VotingModel") -> Working:
    examples, voters = model._examples, model._voters
    steps = search_working.memory_steps(examples, voters.search, voters.firsts)
    if len(examples) > _MOST_ROWS_TO_LEAVE_OUT:
        steps.append(
            Step("Leave one out", [Text("Not shown for so many rows: call leave_one_out.")])
        )
    elif examples.targets.min() < examples.targets.max():
        scores = model.leave_one_out(min(len(examples) - 1, _MOST_K_SHOWN))
        rows: list[list[Cell]] = [
            [Number(at + 1), Number(score), "← best" * bool(at == scores.argmax())]
            for at, score in enumerate(scores)
        ]
        table = Table(["k", "R²" if model._task == "regression" else "accuracy", ""], rows)
        steps.append(Step("Leave one out", [Text("Each row is predicted from the others."), table]))
    return _working(model, steps)


def _poll(model: "VotingModel", row: Encoded) -> tuple[list[Step], Weighed, Array]:
    """The steps up to the weights, and the neighbours' weights and targets."""
    examples, voters, k = model._examples, model._voters, model.n_neighbors
    query, goal = model.space_.points(row), voters.goal(k)._replace(ties_in_row_order=True)
    found = voters.search.gather(query, goal)
    # In a small table, the rows that do not vote are shown too.
    is_small = len(examples) <= MOST_ROWS_SHOWN
    every = voters.search.within(query, np.inf) if is_small else found
    shown, distances = every.rows[:MOST_ROWS_SHOWN], every.distances[:MOST_ROWS_SHOWN]
    rows = (shown if voters.firsts is None else voters.firsts[shown]).tolist()
    names = [examples.name(own) for own in rows[: len(found.rows)]]
    copies = np.ones(len(found.rows)) if voters.weights is None else voters.weights[found.rows]
    cast = model._cast(voters.ballot(found), k)
    weighed = Weighed(names, found.distances, copies, cast, model.weights, model.kernel_width)
    targets = voters.targets[found.rows]
    steps = [
        search_working.search_step(examples, voters.search, goal, query[0], voters.firsts),
        search_working.distance_step(examples, row, rows, distances),
        _neighbour_step(model, weighed, targets),
        *weighed.steps(),
    ]
    return steps, weighed, targets


def _neighbour_step(model: "VotingModel", weighed: Weighed, targets: Array) -> Step:
    has_copies, rows = bool((weighed.copies != 1).any()), list[list[Cell]]()
    for at, name in enumerate(weighed.names):
        is_class = model._task == "classification"
        target: Cell = str(model.classes_[targets[at]]) if is_class else Number(targets[at])
        rows.append(
            [
                name,
                Number(weighed.distances[at]),
                target,
                *[Number(weighed.copies[at])] * has_copies,
            ]
        )
    header = ["neighbour", "distance", model.target_name_, *["counts as"] * has_copies]
    blocks: list[Block] = [Table(header, rows), *left_out(len(targets), len(rows), "neighbours")]
    total = round(weighed.copies.sum(), 9)
    if total != model.n_neighbors:
        reason = (
            "Rows tie at the last distance"
            if total > model.n_neighbors
            else "There are no more rows"
        )
        blocks.append(Text(f"{reason}, so this makes {counted(total, 'neighbour')}."))
    return Step("Neighbours", blocks)


def of_classifier(model: "KNeighborsClassifier", row: Encoded) -> Working:
    steps, weighed, labels = _poll(model, row)
    shares, classes = model.probabilities_encoded(row)[0], model.classes_
    totals = np.bincount(labels, weighed.weights, len(classes))
    shown, blocks = largest(shares, _MOST_CLASSES_SHOWN), weighed.lumped()
    for label in shown:
        votes = weighed.total(np.flatnonzero(labels == label))
        blocks.append(Formula(f"votes({classes[label]})", votes, Number(totals[label])))
    for label in shown:
        share = Number(totals[label]) / totals.sum()
        share = Ratio(totals[label], totals.sum()) if model.weights == "uniform" else share
        blocks.append(Formula(f"P({classes[label]})", share, Number(shares[label])))
    blocks += left_out(len(classes), len(shown), "classes")
    leaders = classes[shares == shares.max()].tolist()
    if len(leaders) > 1:
        blocks.append(Text(f"The vote is tied between {listed(leaders)}, so the first wins."))
    blocks.append(Text(f"Prediction: {model.target_name_} = {leaders[0]}"))
    return _working(model, [*steps, Step("Votes", blocks)])


def of_regressor(model: "KNeighborsRegressor", row: Encoded) -> Working:
    steps, weighed, targets = _poll(model, row)
    result = Formula(
        model.target_name_, weighed.mean(targets), Number(model.predict_encoded(row)[0])
    )
    return _working(model, [*steps, Step("Prediction", [*weighed.lumped(), result])])
