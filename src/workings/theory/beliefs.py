"""Priors, likelihoods and predictions, read from the forms that exercises give them in."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workings.base.parameters import NOT_NEGATIVE
from workings.engines.compiling import Array
from workings.notices import listed
from workings.theory.arguments import PROBABILITY, by_name, is_list, is_named, refuse_unused

_SLACK = 1e-6  # In probabilities that should add up to 1.


class Observations(NamedTuple):
    """Each distinct outcome has a column of likelihoods, with a row for each hypothesis."""

    outcomes: Sequence[str]
    likelihoods: Array
    order: Array  # The column of each observation in turn.

    @property
    def counts(self) -> Array:
        return np.bincount(self.order, minlength=len(self.outcomes))


def read_priors(priors: Any, *others: Any) -> tuple[list[Any], Array]:
    """The hypotheses take their names from the first argument that has any."""
    given = [values for values in (priors, *others) if values is not None]
    if not given:
        raise ValueError("Give priors, likelihoods or both.")
    naming = next(filter(is_named, given), given[0])
    names = list(by_name("priors" if naming is priors else "likelihoods", naming, "h"))
    if priors is None:
        return names, np.full(len(names), 1 / len(names))
    values = _in_order("priors", priors, names)
    _check_shares("The priors", dict(zip(names, values, strict=True)), is_complete=True)
    return names, np.array(values, float)


def _in_order(argument: str, values: Any, names: Sequence[Any]) -> list[Any]:
    found = by_name(argument, values, "h")
    if not is_named(values):
        if len(found) != len(names):
            raise ValueError(f"There are {len(names):,} hypotheses, but {len(found):,} {argument}.")
        return list(found.values())
    if absent := [name for name in names if name not in found]:
        raise ValueError(f"{argument} has nothing for {listed(absent)}.")
    if len(found) > len(names):
        extra = sorted(found.keys() - set(names), key=str)
        raise ValueError(f"{argument} has {listed(extra)}, which the hypotheses do not include.")
    return [found[name] for name in names]


def _check_shares(what: str, shares: dict[Any, Any], is_complete: bool) -> bool:
    """Returns whether they add up to 1."""
    for name, share in shares.items():
        PROBABILITY.check(f"{what}: {name!r}", share)
    total = math.fsum(shares.values())
    if total > 1 + _SLACK or (is_complete and total < 1 - _SLACK):
        raise ValueError(f"{what} must add up to 1, not {total:.7g}.")
    return total >= 1 - _SLACK


def read_observations(likelihoods: Any, observed: Any, names: Sequence[Any]) -> Observations:
    if likelihoods is None:
        refuse_unused("there are no likelihoods to look it up in", observed=observed)
        return Observations([], np.empty((len(names), 0)), np.empty(0, int))
    rows = _in_order("likelihoods", likelihoods, names)
    if all(map(is_named, rows)):
        return _looked_up([dict(row.items()) for row in rows], observed, names)
    refuse_unused("it needs a dictionary of outcomes for every hypothesis", observed=observed)
    rows = [list(row) if is_list(row) else [row] for row in rows]
    for name, row in zip(names, rows, strict=True):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"Each hypothesis needs a likelihood for each observation, but {names[0]!r} has "
                f"{len(rows[0]):,} and {name!r} has {len(row):,}."
            )
        for value in row:
            NOT_NEGATIVE.check(f"A likelihood of {name!r}", value)
    order = np.arange(len(rows[0]))
    outcomes = ["D"] if len(order) == 1 else [f"d{place + 1}" for place in order]
    return Observations(outcomes, np.array(rows, float), order)


def _looked_up(rows: Sequence[dict[Any, Any]], observed: Any, names: Sequence[Any]) -> Observations:
    known = list(dict.fromkeys(outcome for row in rows for outcome in row))
    if observed is None:
        raise ValueError(f"Give observed: one outcome, or a list of them, from {listed(known)}.")
    column_of: dict[Any, int] = {}
    seen = observed if is_list(observed) else [observed]
    order = [column_of.setdefault(outcome, len(column_of)) for outcome in seen]
    if unknown := [outcome for outcome in column_of if outcome not in known]:
        raise ValueError(
            f"No hypothesis gives a likelihood for {listed(unknown)}. "
            f"observed must be one of {listed(known)}, or a list of them."
        )
    for name, row in zip(names, rows, strict=True):
        is_complete = _check_shares(f"The likelihoods under {name!r}", row, is_complete=False)
        if not is_complete and (absent := [outcome for outcome in column_of if outcome not in row]):
            raise ValueError(f"{name!r} gives no likelihood for {listed(absent)}.")
    table = np.array([[row.get(outcome, 0) for outcome in column_of] for row in rows], float)
    return Observations(list(map(str, column_of)), table, np.array(order, int))


def read_predictions(predictions: Any, names: Sequence[Any]) -> tuple[list[Any], Array]:
    """The labels, and P(label | hypothesis) with a row for each hypothesis."""
    rows = []
    for name, said in zip(names, _in_order("predictions", predictions, names), strict=True):
        if is_list(said) and not is_named(said):
            raise ValueError(
                f"The prediction of {name!r} must be a label, or a dictionary from labels to "
                "probabilities."
            )
        rows.append(dict(said.items()) if is_named(said) else {said: 1})
        _check_shares(f"The predictions of {name!r}", rows[-1], is_complete=True)
    labels = list(dict.fromkeys(label for row in rows for label in row))
    return labels, np.array([[row.get(label, 0) for label in labels] for row in rows], float)
