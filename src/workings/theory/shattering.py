"""Whether a family of hypotheses can give some points every possible labelling."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from workings.base.foreign import with_origin
from workings.base.members import CLASSIFIER, fitted, predictions_of
from workings.engines.compiling import Array
from workings.notices import WorkingsWarning, counted, suggestion
from workings.steps.answers import Answer
from workings.steps.blocks import Block, Table, Text, left_out
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table
from workings.table.training import supervised
from workings.theory.arguments import is_flat
from workings.theory.families import (
    Failure,
    Family,
    Intervals,
    Rectangles,
    Thresholds,
    point_name,
)
from workings.theory.half_spaces import Circles, HalfSpaces, HalfSpacesThroughOrigin
from workings.theory.shattering_working import shattering_working, signs
from workings.theory.trained import SEED

_MOST_POINTS, _MOST_COLUMNS, _MOST_POINTS_FITTED = 20, 30, 10
_LARGEST_COORDINATE = 1e30
_MOST_LABELLINGS_SHOWN = 16
_FAMILIES: dict[str, type[Family]] = {
    "thresholds": Thresholds,
    "intervals": Intervals,
    "lines": HalfSpaces,
    "half_spaces": HalfSpaces,
    "lines_through_origin": HalfSpacesThroughOrigin,
    "rectangles": Rectangles,
    "circles": Circles,
}


class Verdict(Answer, int):
    """True or False, as near as Python allows: it cannot be tested with `is`.

    Attributes
    ----------
    labelling : tuple of int, or None
        A labelling that cannot be had, with +1 or −1 for each point.
    working : Working
    """

    labelling: tuple[int, ...] | None

    def __repr__(self) -> str:
        return repr(bool(self))


def shatters(family: Any, points: Any) -> Verdict:
    """Whether every labelling of the points as + and − can be had and, if not, one that cannot.

    Parameters
    ----------
    family : str or classifier
        "thresholds", "intervals", "lines" (or "half_spaces"), "lines_through_origin",
        "rectangles" and "circles" are decided exactly, for up to 20 points in 30 columns.
        A classifier is fitted to each labelling, for up to 10 points.
    points : table of shape (n_points, n_columns), or list of numbers

    Examples
    --------
    >>> import workings as wk
    >>> wk.shatters("lines", [(0, 0), (1, 0), (0, 1)])
    True
    >>> square = wk.shatters("lines", [(0, 0), (1, 0), (0, 1), (1, 1)])
    >>> square, square.labelling
    (False, (-1, 1, 1, -1))
    """
    is_exact = isinstance(family, str)
    if not is_exact:
        CLASSIFIER._replace(description="a family's name or a classifier").check("family", family)
    elif family not in _FAMILIES:
        raise ValueError(f"There is no family called {family!r}. {suggestion(family, _FAMILIES)}")
    points = [[value] for value in points] if is_flat(points) else points
    table = learn_table(points)
    if table.n_rows > (most := _MOST_POINTS if is_exact else _MOST_POINTS_FITTED):
        how = "a named family" if is_exact else "a classifier, which is fitted to each labelling"
        raise ValueError(f"shatters takes at most {most} points, not {table.n_rows:,}, for {how}.")
    if table.is_sparse:
        raise TypeError("shatters does not take sparse input. Use X.toarray().")
    if is_exact:
        failure, working = _decide(family, table)
    else:
        failure, working = _try_fitting(family, with_origin(table, points))
    verdict = Verdict(failure is None)
    verdict.labelling = failure and tuple(np.where(failure.is_positive, 1, -1).tolist())
    return verdict.with_working(working)


def _labellings(n_points: int) -> Iterator[Array]:
    return map(np.array, itertools.product((False, True), repeat=n_points))


def _coordinates(name: str, table: Encoded) -> Array:
    schema = table.schema
    most = 1 if name in ("thresholds", "intervals") else _MOST_COLUMNS
    if schema.n_columns > most:
        raise ValueError(
            f"Points for {name} can have at most {counted(most, 'column')}, "
            f"not {schema.n_columns:,}."
        )
    points = table.block()
    for at, sizes in enumerate(np.abs(points).T):
        if at in schema.special or np.isnan(sizes).any():
            raise ValueError(f"Column {schema.name(at)!r} must be all numbers, with none missing.")
        if sizes.max() > _LARGEST_COORDINATE or (sizes[sizes > 0] < 1 / _LARGEST_COORDINATE).any():
            raise ValueError(f"Rescale column {schema.name(at)!r} to within 1e±30.")
    return points


def _decide(name: str, table: Encoded) -> tuple[Failure | None, Working]:
    columns = [table.schema.name(at) for at in range(table.schema.n_columns)]
    family = _FAMILIES[name](_coordinates(name, table), columns)
    name = name.replace("_through_", " through the ").replace("_", "-")
    conventions = [
        family.rule,
        f"In {counted(len(columns), 'column')}, {name} have VC dimension {family.dimension}: "
        f"they shatter some set of {counted(family.dimension, 'point')}, and no larger one.",
    ]
    successes: list[Block] = []
    if (failure := family.failure()) is None:
        shown = itertools.islice(_labellings(table.n_rows), _MOST_LABELLINGS_SHOWN)
        rows = [[signs(labelling), family.witness(labelling)] for labelling in shown]
        successes = [Text(family.proof), *_tabulated(rows, "hypothesis", 2**table.n_rows)]
    return failure, shattering_working(name, conventions, table, successes, failure)


def _tabulated(rows: Sequence[Sequence[str]], heading: str, total: int) -> list[Block]:
    return [Table(["labelling", heading], rows), *left_out(total, len(rows), "labellings")]


def _try_fitting(model: Any, table: Encoded) -> tuple[Failure | None, Working]:
    failure, tried = None, []
    for labelling in _labellings(table.n_rows):
        if labelling.all() or not labelling.any():
            continue
        predicted = _fitted_labelling(model, table, labelling)
        tried.append([signs(labelling), signs(predicted)])
        if len(wrong := np.flatnonzero(predicted != labelling)):
            reason = (
                f"Fitted to it, the model predicts {signs(predicted)}, which is wrong for "
                f"{', '.join(map(point_name, wrong))}."
            )
            failure = Failure(labelling, [Text(reason)])
            break
    conventions = [
        "A copy of the model is fitted to each labelling, and predicts the same points. The two "
        "labellings with only one class are taken to be possible.",
        "This tests the learner with its settings. A penalty, a greedy search or an early stop can "
        "make it miss a labelling that some model of its kind would give.",
    ]
    fits = _tabulated(tried[-_MOST_LABELLINGS_SHOWN:], "predicted", len(tried)) if tried else []
    return failure, shattering_working(type(model).__name__, conventions, table, fits, failure)


def _fitted_labelling(model: Any, table: Encoded, is_positive: Array) -> Array:
    data = supervised(table, is_positive.astype(int), None, "classification")
    with warnings.catch_warnings():
        # Labellings that cannot be fitted are the point here, not a surprise.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.simplefilter("ignore", WorkingsWarning)
        return predictions_of(fitted(model, data, SEED), table, data.target.classes) == 1
