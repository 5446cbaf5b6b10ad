"""Vapnik's bound on the true error, from the training error and the VC dimension."""

import math
from typing import NamedTuple

import numpy as np

from workings.base.parameters import number
from workings.steps.answers import Amount
from workings.steps.blocks import Block, Formula, Step, Text
from workings.steps.expressions import Number, call
from workings.steps.figures import Axis, Figure, Guide, Line, Points
from workings.steps.working import Working
from workings.theory.arguments import CHANCE, PROBABILITY

DECIMALS = 5
DIMENSION = number(0, ends="[]")
ROWS = number(1, 1e100, "[]")


class Bound(NamedTuple):
    training_error: float
    dimension: float
    n_rows: float
    eta: float

    @property
    def effective_dimension(self) -> float:
        """The formula rises until h = 2R and then falls, though more capacity is never safer."""
        return min(self.dimension, 2 * self.n_rows)

    @property
    def confidence(self) -> float:
        h, n_rows = self.effective_dimension, self.n_rows
        capacity = h and h * (math.log(2 * n_rows / h) + 1)
        return math.sqrt((capacity - math.log(self.eta / 4)) / n_rows)

    @property
    def total(self) -> float:
        return self.training_error + self.confidence

    def blocks(self) -> list[Block]:
        h, n_rows = Number(self.effective_dimension), Number(self.n_rows)
        capacity = h * (call("ln", Number(2) * n_rows / h) + 1) if h.value else h
        root = call("sqrt", (capacity - call("ln", Number(self.eta) / 4)) / n_rows)
        note = "h is capped at 2R" * (self.effective_dimension < self.dimension)
        return [
            Formula("VC confidence", root, Number(self.confidence), note),
            Formula("bound", Number(self.training_error) + self.confidence, Number(self.total)),
        ]


def conventions(n_rows: float, eta: float) -> list[str]:
    return [
        "With probability at least 1 − η, true error ≤ training error + VC confidence.",
        "VC confidence = √((h·(ln(2R/h) + 1) − ln(η/4))/R), for VC dimension h.",
        f"Here R = {n_rows:,.15g} independent rows, and η = {eta:g}.",
    ]


def vc_bound(
    training_error: float, vc_dimension: float, n_rows: float, eta: float = 0.05
) -> Amount:
    """training_error + √((h·(ln(2R/h) + 1) − ln(η/4))/R), as a float with a `working`.

    With probability at least 1 − η, a two-class model's true error is no higher. A bound of 1 or
    more is returned as it is, and says nothing.

    Parameters
    ----------
    training_error : float in [0, 1]
    vc_dimension : float
        h, which may be infinite. Past 2R it counts as 2R.
    n_rows : int
        R, the number of training rows.
    eta : float in (0, 1), default=0.05

    Examples
    --------
    >>> import workings as wk
    >>> round(wk.vc_bound(0.1, 3, 1000), 5)
    0.26398
    """
    PROBABILITY.check("training_error", training_error)
    DIMENSION.check("vc_dimension", vc_dimension)
    ROWS.check("n_rows", n_rows)
    CHANCE.check("eta", eta)
    bound = Bound(float(training_error), float(vc_dimension), float(n_rows), float(eta))
    blocks = bound.blocks()
    if bound.total >= 1:
        blocks.append(Text("No error is above 1, so with this few rows the bound says nothing."))
    title = f"VC bound for dimension {bound.dimension:,.15g}".replace("inf", "∞")
    steps = [Step("Bound", [*blocks, _figure(bound)])]
    working = Working(title, conventions(bound.n_rows, bound.eta), steps, DECIMALS)
    return Amount(bound.total).with_working(working)


def _figure(bound: Bound) -> Figure:
    sizes = np.geomspace(max(bound.n_rows / 10, 1), bound.n_rows * 100, 40)
    marks = (
        Line("bound", sizes, [bound._replace(n_rows=size).total for size in sizes]),
        Points("here", [bound.n_rows], [bound.total]),
        Guide("training error", y=bound.training_error),
    )
    title = "The bound with fewer or more rows"
    errors = Axis("error", limits=(0, 1.05 * bound._replace(n_rows=sizes[0]).total))
    return Figure(title, marks, Axis("rows", is_log=True), errors)
