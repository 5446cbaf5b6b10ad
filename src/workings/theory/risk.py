"""Structural risk minimisation: of several models, take the one with the smallest VC bound."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from workings.base.members import task_of, unwrapped
from workings.steps.answers import Answer
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number, Ratio
from workings.steps.figures import Axis, Bars, Figure
from workings.steps.working import Working
from workings.theory.arguments import CHANCE, PROBABILITY, by_name, is_list, refuse_unused
from workings.theory.trained import known_dimension, train
from workings.theory.vc import DECIMALS, DIMENSION, ROWS, Bound, conventions

_MOST_SHOWN = 12


class Choice(Answer, str):
    """The name of the candidate with the smallest bound.

    Attributes
    ----------
    position : int
        Its place among the candidates, from 0.
    bound : float
    best : estimator or None
        The fitted model, if the candidate was one.
    table : polars.DataFrame
        Each candidate's name, vc_dimension, training_error, vc_confidence and bound.
    working : Working
    """

    position: int
    bound: float
    best: Any
    table: pl.DataFrame


class _Candidate(NamedTuple):
    name: str
    bound: Bound
    model: Any = None
    sources: Sequence[Block] = ()  # Where its error and dimension came from.


def structural_risk(
    candidates: Any, X: Any = None, y: Any = None, *, n_rows: int | None = None, eta: float = 0.05
) -> Choice:
    """Choose the candidate with the smallest `vc_bound`.

    A tie goes to the smaller dimension, and then to the first.

    Parameters
    ----------
    candidates : dictionary by name, or list
        Each is a pair (training error, VC dimension), a pair (classifier, VC dimension), or a
        two-class classifier whose dimension is known: a linear model, an SVM or one nearest
        neighbour. A fitted classifier is used as it is, and otherwise a copy is fitted.
    X, y : table and labels, optional
        The training rows, if any candidate is a classifier.
    n_rows : int, optional
        The number of training rows, if none is.
    eta : float in (0, 1), default=0.05
        The chance that any one bound fails.

    Examples
    --------
    >>> import workings as wk
    >>> errors = {"line": (0.25, 3), "quadratic": (0.10, 6), "quintic": (0.05, 21)}
    >>> choice = wk.structural_risk(errors, n_rows=1000)
    >>> choice, round(choice.bound, 3)
    ('quadratic', 0.313)
    """
    CHANCE.check("eta", eta)
    pairs = {
        str(name): _as_pair(name, given)
        for name, given in by_name("candidates", candidates, "model ").items()
    }
    found = {
        name: _measured(name, first, dimension, X, y, float(eta))
        for name, (first, dimension) in pairs.items()
        if hasattr(first, "fit")
    }
    if found:
        refuse_unused("the table gives it", n_rows=n_rows)
        size = next(iter(found.values())).bound.n_rows
    else:
        refuse_unused("no candidate is a model, so give n_rows instead", X=X, y=y)
        ROWS.check("n_rows", n_rows)
        size = float(n_rows or 0)
    every = [
        found.get(name) or _Candidate(name, Bound(float(error), float(h), size, float(eta)))
        for name, (error, h) in pairs.items()
    ]
    winner = min(every, key=lambda one: (round(one.bound.total, 12), one.bound.dimension))
    choice = Choice(winner.name)
    choice.position = list(pairs).index(winner.name)
    choice.bound, choice.best = winner.bound.total, winner.model
    choice.table = pl.DataFrame(
        [(one.name, *_parts(one.bound)) for one in every],
        ["name", "vc_dimension", "training_error", "vc_confidence", "bound"],
        orient="row",
    )
    return choice.with_working(_working(every, winner))


def _as_pair(name: object, given: Any) -> tuple[Any, Any]:
    if hasattr(given, "fit"):
        return given, None
    if not is_list(given) or len(given) != 2:
        raise ValueError(
            f"Candidate {name!r} must be a classifier, (classifier, VC dimension) or "
            f"(training error, VC dimension), not {reprlib.repr(given)}."
        )
    first, dimension = given
    if not hasattr(first, "fit"):
        PROBABILITY.check(f"The training error of {name!r}", first)
    DIMENSION.check(f"The VC dimension of {name!r}", dimension)
    return first, dimension


def _measured(name: str, model: Any, dimension: Any, X: Any, y: Any, eta: float) -> _Candidate:
    if task_of(model) != "classification":
        raise TypeError(f"The VC bound is for classifiers, but {name!r} is a regressor.")
    trained = train(model, X, y)
    assert trained.target.classes is not None
    if (n_classes := len(trained.target.classes)) > 2:
        raise ValueError(
            f"The VC bound is for two classes, but there are {n_classes:,}. "
            "Set one class against the rest."
        )
    known = known_dimension(trained) if dimension is None else (dimension, "as given")
    if known is None:
        raise ValueError(
            f"The VC dimension of {name!r}, a {type(model).__name__}, is not known. "
            "Give it in a pair: (model, dimension)."
        )
    bound = Bound(trained.n_errors / trained.n_rows, float(known[0]), trained.n_rows, eta)
    h, error = Number(bound.dimension), Ratio(trained.n_errors, trained.n_rows)
    sources = [
        Formula("h", h, h, known[1]),
        Formula("training error", error, Number(bound.training_error)),
    ]
    return _Candidate(name, bound, unwrapped(trained.model), sources)


def _parts(bound: Bound) -> tuple[float, ...]:
    return bound.dimension, bound.training_error, bound.confidence, bound.total


def _working(every: Sequence[_Candidate], winner: _Candidate) -> Working:
    places = largest([np.inf if one is winner else -one.bound.total for one in every], _MOST_SHOWN)
    shown = [every[place] for place in places]
    rows: list[list[Cell]] = [
        [one.name, *map(Number, _parts(one.bound)), "← smallest" * (one is winner)] for one in shown
    ]
    _, errors, confidences, totals = np.array([_parts(one.bound) for one in shown]).T
    figure = Figure(
        "The parts of each bound",
        [Bars("training error", errors), Bars("VC confidence", confidences), Bars("bound", totals)],
        Axis("error"),
        Axis(names=[one.name for one in shown]),
    )
    verdict = f"Choose {winner.name}."
    if winner.bound.total >= 1:
        verdict += " But no bound is below 1, so none says anything about the true error."
    blocks: list[Block] = [
        Table(["candidate", "h", "training error", "VC confidence", "bound", ""], rows),
        *left_out(len(every), len(shown), "candidates"),
        Text(verdict),
        figure,
    ]
    steps = [Step(one.name, [*one.sources, *one.bound.blocks()]) for one in shown]
    rules = conventions(winner.bound.n_rows, winner.bound.eta)
    rules.append("A tie goes to the smaller dimension, and then to the first.")
    return Working(
        "Structural risk minimisation", rules, [*steps, Step("Choice", blocks)], DECIMALS
    )
