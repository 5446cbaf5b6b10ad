"""Whole numbers of any size, even those with more digits than memory has bytes."""

import decimal
import numbers
import operator
from contextlib import AbstractContextManager
from decimal import Decimal
from functools import total_ordering
from typing import Any

from workings.steps.answers import Answer

LARGEST_FLOAT = 10**300  # Up to here, a number can go into a formula.
_MOST_DIGITS_PRINTED = 40
_DIGITS, _SPARE_DIGITS = 340, 20
_LEADING_BITS = 4 * _DIGITS


def precisely() -> AbstractContextManager[decimal.Context]:
    """Decimal arithmetic that gets every digit of a count up to `LARGEST_FLOAT` right."""
    return decimal.localcontext(decimal.Context(_DIGITS, Emax=decimal.MAX_EMAX))


def settled(value: Decimal) -> Decimal:
    """Without the last digits, so that ln 8/ln 2 is exactly 3."""
    return decimal.Context(_DIGITS - _SPARE_DIGITS, Emax=decimal.MAX_EMAX).plus(value)


def as_typed(value: float) -> Decimal:
    """0.1 is a tenth, not the float nearest to it."""
    return Decimal(repr(float(value)))


def natural_log(count: Any) -> Decimal:
    if isinstance(count, HugeCount):
        return count.ln
    with precisely():
        if not isinstance(count, numbers.Integral):
            return as_typed(count).ln()
        dropped = max(int(count).bit_length() - _LEADING_BITS, 0)
        return Decimal(int(count) >> dropped).ln() + (dropped and dropped * Decimal(2).ln())


def roughly(count: Any) -> str:
    """In scientific notation or, if even the exponent is too long, as a power of 10."""
    with precisely():
        exponent = settled(natural_log(count) / Decimal(10).ln())
        if exponent < 10**15:
            return f"{10**exponent:.3e}"
        return f"10^({exponent:.3e})"


class Count(Answer, int):
    """An exact integer with a `working`. Past 40 digits it prints rounded; `int` gives them all."""

    def __repr__(self) -> str:
        return int.__repr__(self) if self < 10**_MOST_DIGITS_PRINTED else f"about {roughly(self)}"


@total_ordering
class HugeCount(Answer):
    """A count too large to hold. It is compared by `ln`, its natural logarithm to 320 digits."""

    def __init__(self, ln: Decimal) -> None:
        self.ln = ln

    def __repr__(self) -> str:
        return f"about {roughly(self)}"

    def __eq__(self, other: object) -> bool:
        theirs = _comparable(other)
        return NotImplemented if theirs is None else settled(self.ln) == theirs

    def __lt__(self, other: object) -> bool:
        theirs = _comparable(other)
        return NotImplemented if theirs is None else settled(self.ln) < theirs


def _comparable(other: Any) -> Decimal | None:
    if not isinstance(other, HugeCount | numbers.Real):
        return None
    is_positive = isinstance(other, HugeCount) or operator.gt(other, 0)
    return settled(natural_log(other)) if is_positive else Decimal(0)
