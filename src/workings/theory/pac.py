"""How many rows make a hypothesis probably approximately correct."""

import math
from decimal import Decimal
from typing import Any

from workings.base.parameters import FLAG, Rule, number, whole
from workings.steps.blocks import Block, Formula, Step, Text
from workings.steps.expressions import Expression, Function, Number, call
from workings.steps.working import Working
from workings.theory.arguments import CHANCE
from workings.theory.counts import (
    LARGEST_FLOAT,
    Count,
    HugeCount,
    as_typed,
    natural_log,
    precisely,
    settled,
)

_COUNT = Rule(
    "a number of hypotheses, from 1 up",
    lambda v: isinstance(v, HugeCount) or whole(1).accepts(v) or number(1).accepts(v),
)
_BASE = Rule("math.e or 2", lambda value: number(2).accepts(value) and value in (math.e, 2))


def pac_sample_size(
    n_hypotheses: Any, epsilon: float, delta: float, *, base: float = math.e, agnostic: bool = False
) -> Count | HugeCount:
    """The least whole R with R ≥ (log H + log(1/δ))/ε.

    After R independent rows, with probability at least 1 − δ, every hypothesis that gets them all
    right has a true error of at most ε.

    Parameters
    ----------
    n_hypotheses : int, float, or the result of `hypothesis_count`
    epsilon, delta : float in (0, 1)
    base : {math.e, 2}, default=math.e
        Of the logarithms. Some courses use 2, which asks for more rows than are needed.
    agnostic : bool, default=False
        If no hypothesis need fit every row. The divisor is then 2ε², and ε bounds how far the true
        error can exceed the training error.

    Examples
    --------
    >>> import workings as wk
    >>> wk.pac_sample_size(3**10, 0.1, 0.05), wk.pac_sample_size(3**10, 0.1, 0.05, base=2)
    (140, 202)
    """
    _COUNT.check("n_hypotheses", n_hypotheses)
    CHANCE.check("epsilon", epsilon)
    CHANCE.check("delta", delta)
    _BASE.check("base", base)
    FLAG.check("agnostic", agnostic)
    with precisely():
        unit = natural_log(2) if base == 2 else 1
        for_size, for_chance = natural_log(n_hypotheses) / unit, -natural_log(delta) / unit
        divisor = 2 * as_typed(epsilon) ** 2 if agnostic else as_typed(epsilon)
        least = settled((for_size + for_chance) / divisor)
        n_rows = Count(math.ceil(least)) if least < LARGEST_FLOAT else HugeCount(least.ln())

    function: Function = "log2" if base == 2 else "ln"
    log, by = "log₂" if base == 2 else "ln", "(2·ε²)" if agnostic else "ε"
    size_log = call(function, float(n_hypotheses)) if n_hypotheses < LARGEST_FLOAT else None
    tolerance: Expression = Number(2) * _typed(epsilon) ** 2 if agnostic else _typed(epsilon)
    terms = Number(float(for_size)) + float(for_chance)
    blocks = [
        _line(f"{log} H", size_log, for_size),
        _line(f"{log}(1/δ)", call(function, Number(1) / _typed(delta)), for_chance),
        _line("R", terms / tolerance, least),
    ]
    conclusion = (
        f"Rounded up, {n_rows!r} rows are enough. With probability at least "
        f"{1 - as_typed(delta):g}, every hypothesis "
        + (
            f"has a true error of at most its training error + {float(epsilon):g}."
            if agnostic
            else f"that gets them all right has a true error of at most {float(epsilon):g}."
        )
    )
    conventions = [
        f"R ≥ ({log} H + {log}(1/δ))/{by}, for H hypotheses, error ε and chance of failure δ.",
        "Rows are drawn independently, from the distribution that the error is measured on.",
    ]
    steps = [Step("Rows needed", [*blocks, Text(conclusion)])]
    return n_rows.with_working(Working("PAC sample size", conventions, steps))


def _typed(value: float) -> Number:
    """With every decimal that the user gave, since R is sensitive to them."""
    return Number(float(value), extra=min(max(len(f"{float(value):g}") - 5, 0), 5))


def _line(label: str, expression: Expression | None, value: Decimal) -> Block:
    if value >= LARGEST_FLOAT:
        return Text(f"{label} = {value:.3e}")
    result = Number(float(value))
    return Formula(label, expression or result, result)
