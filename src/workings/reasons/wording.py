"""Reasons as short lines and bars."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from workings.notices import counted
from workings.reasons.contributions import Unit
from workings.steps.blocks import Block, Cell, Step, Table, left_out
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Bars, Figure, Guide
from workings.steps.working import Working

if TYPE_CHECKING:
    from workings.reasons.result import Reasons

_MOST_ROWS, _MOST_REASONS, _MOST_DRAWN_ROWS, _MOST_BARS, _LONGEST_VALUE = 10, 5, 4, 15, 40

_MEANINGS = {
    Unit.LOG_ODDS: "Log-odds are ln(one class's probability/another's): 0 is even, and each 0.7 "
    "doubles the odds.",
    Unit.SCORE: "A positive score favours the first class named.",
    Unit.VOTE: "A vote is 1 if it goes to the class, and otherwise 0.",
}


class Reason(NamedTuple):
    column: str
    value: str | None
    effect: float
    is_unseen: bool

    @property
    def phrase(self) -> str:
        if self.value is None:
            return f"{self.column} is missing"
        is_long = len(self.value) > _LONGEST_VALUE
        value = self.value[: _LONGEST_VALUE - 1] + "…" if is_long else self.value
        return f"{self.column} = {value}{', unseen in training' * self.is_unseen}"


class Account(NamedTuple):
    """One row's sum."""

    summed: str
    base: float
    reasons: list[Reason]
    rest: float
    total: float

    def written(self, value: float, sign: str = "") -> str:
        """All of a row's numbers have the same decimals, so that they can be seen to add up."""
        if not math.isfinite(value):
            return "−∞" if value < 0 else f"{sign}∞"
        sizes = [abs(reason.effect) for reason in self.reasons] + [abs(self.total), 1]
        size = next(size for size in sizes if 0 < size < math.inf)
        decimals = 2 - math.floor(math.log10(size) + 1e-6)
        style = f",.{max(decimals, 0)}f" if -12 < decimals < 9 else ".3e"
        return f"{value:{sign}z{style}}".replace("-", "−")

    @property
    def has_rest(self) -> bool:
        return self.written(self.rest) != self.written(0)

    @property
    def lines(self) -> list[str]:
        return [f"{r.phrase} ({self.written(r.effect, '+')})" for r in self.reasons]

    @property
    def sum_line(self) -> str:
        terms = [self.written(reason.effect, "+") for reason in self.reasons]
        terms += [f"{self.written(self.rest, '+')} (other columns)"] * self.has_rest
        added = "".join(f" {term[0]} {term[1:]}" for term in terms)
        base, total = self.written(self.base), self.written(self.total)
        return f"{self.summed} = {base} (base){added} = {total}"


def conventions(reasons: "Reasons") -> list[str]:
    meaning = [_MEANINGS[reasons.unit]] if reasons.unit in _MEANINGS else []
    return [
        " ".join(["Each row's base and effects add up to its total.", reasons.method, *meaning])
    ]


def _table(account: Account) -> Table:
    def line(name: str, value: float, sign: str = "") -> list[Cell]:
        return [name, Number(value, symbol=account.written(value, sign))]

    rows = [line("base", account.base)]
    rows += [line(reason.phrase, reason.effect, "+") for reason in account.reasons]
    rows += [line("other columns", account.rest, "+")] * account.has_rest
    return Table(["reason", "effect"], [*rows, line(account.summed, account.total)])


def _title(reasons: "Reasons", row: int, account: Account) -> str:
    if reasons.labels is None:
        return f"Row {row + 1}: {reasons.target} is {account.written(account.total)}"
    chance = reasons.probabilities
    sureness = "" if chance is None else f", with probability {chance[row]:.3f}"
    return f"Row {row + 1}: {reasons.predictions[row]}{sureness}"


def _drawable(effects: list[float]) -> np.ndarray:
    """An infinite effect is drawn as twice the largest of the others."""
    reach = 2 * max((abs(effect) for effect in effects if math.isfinite(effect)), default=0) or 1
    return np.clip(effects, -reach, reach)


def _caption(effects: list[float]) -> str:
    return "" if np.isfinite(effects).all() else "The longest bar stands for an infinite effect."


def _row_figure(title: str, account: Account) -> Figure:
    names = [reason.phrase for reason in account.reasons] + ["other columns"] * account.has_rest
    effects = [reason.effect for reason in account.reasons] + [account.rest] * account.has_rest
    marks = Bars("", _drawable(effects)), Guide("", x=0)
    return Figure(
        title, marks, Axis(f"effect on {account.summed}"), Axis(names=names), _caption(effects)
    )


def _overall_figure(reasons: "Reasons") -> Figure:
    sizes = np.abs(reasons.effects).mean(axis=0)
    shown = np.argsort(-sizes, kind="stable")[:_MOST_BARS]
    names = [reasons.columns[column] for column in shown]
    effects = sizes[shown].tolist()
    unit = reasons.target if reasons.labels is None else reasons.unit
    axes = Axis(f"effect on {unit}"), Axis(names=names)
    title = f"Mean size of effect, over {counted(len(reasons), 'row')}"
    return Figure(title, [Bars("", _drawable(effects))], *axes, _caption(effects))


def document(reasons: "Reasons") -> Working:
    steps, accounts = [], reasons.main(_MOST_REASONS, _MOST_ROWS)
    is_each_drawn = len(reasons) <= _MOST_DRAWN_ROWS and all(own.reasons for own in accounts)
    for row, account in enumerate(accounts):
        title = _title(reasons, row, account)
        blocks: list[Block] = [_table(account)]
        blocks += [_row_figure(title, account)] if is_each_drawn else []
        steps.append(Step(title, blocks))
    if not is_each_drawn:
        rest = left_out(len(reasons), len(steps), "rows. to_frame() has them all")
        steps.append(Step("All rows", [_overall_figure(reasons), *rest]))
    return Working(f"Reasons for the predictions of {reasons.target}", conventions(reasons), steps)
