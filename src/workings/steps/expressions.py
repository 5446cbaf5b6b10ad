"""Arithmetic as data: it can be evaluated, and written in any notation."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Function = Literal["log2", "ln", "exp", "sqrt", "tanh", "max"]


class Expression:
    """Build larger ones with ``+ - * / **`` and unary minus."""

    def evaluate(self) -> float:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def __add__(self, other: "Expression | float") -> "Expression":
        return Operation("+", (self, _wrap(other)))

    def __sub__(self, other: "Expression | float") -> "Expression":
        return Operation("-", (self, _wrap(other)))

    def __mul__(self, other: "Expression | float") -> "Expression":
        return Operation("*", (self, _wrap(other)))

    def __truediv__(self, other: "Expression | float") -> "Expression":
        return Operation("/", (self, _wrap(other)))

    def __pow__(self, other: "Expression | float") -> "Expression":
        return Operation("^", (self, _wrap(other)))

    def __neg__(self) -> "Expression":
        return Operation("neg", (self,))


@dataclass(frozen=True)
class Number(Expression):
    """Printed with the working's decimals, plus `extra`; or as `symbol`, if it has one."""

    value: float
    extra: int = 0
    symbol: str = ""

    def evaluate(self) -> float:
        return float(self.value)

    def to_dict(self) -> dict[str, Any]:
        return {"number": json_number(self.value)}

    def written(self, decimals: int) -> str:
        return self.symbol or write_number(self.value, decimals + self.extra)


@dataclass(frozen=True)
class Ratio(Expression):
    """One count over another, never reduced."""

    numerator: float
    denominator: float

    def evaluate(self) -> float:
        return float(self.numerator / self.denominator)

    def to_dict(self) -> dict[str, Any]:
        return {"ratio": [float(self.numerator), float(self.denominator)]}


@dataclass(frozen=True)
class Operation(Expression):
    operator: Literal["+", "-", "*", "/", "^", "neg"] | Function
    operands: tuple[Expression, ...]

    def evaluate(self) -> float:
        first, *rest = (operand.evaluate() for operand in self.operands)
        match self.operator:
            case "+":
                return first + sum(rest)
            case "-":
                return first - sum(rest)
            case "*":
                return first * math.prod(rest)
            case "/":
                return first / rest[0]
            case "^":
                return float(first ** rest[0])
            case "neg":
                return -first
            case "max":
                return max(first, *rest)
            case "log2" | "ln" if first == 0:
                return -math.inf
            case "ln":
                return math.log(first)
        return float(getattr(math, self.operator)(first))

    def to_dict(self) -> dict[str, Any]:
        return {"operator": self.operator, "operands": [item.to_dict() for item in self.operands]}


PI = Number(math.pi, symbol="π")


def _wrap(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else Number(value)


def call(function: Function, *arguments: Expression | float) -> Expression:
    return Operation(function, tuple(map(_wrap, arguments)))


def chain(operator: Literal["+", "-", "*"], terms: Iterable[Expression | float]) -> Expression:
    """a + b + c, or a − b − c, or a·b·c. An empty sum is 0, and an empty product 1."""
    operands = tuple(map(_wrap, terms)) or (Number(int(operator == "*")),)
    return operands[0] if len(operands) == 1 else Operation(operator, operands)


def json_number(value: float) -> float | str:
    """JSON has no infinity or NaN."""
    return float(value) if math.isfinite(value) else str(float(value))


def write_number(value: float, decimals: int) -> str:
    """Whole numbers plainly, and others to fixed decimals, or more if few digits would be left."""
    size, digits = abs(value), max(2, decimals - 2)
    if not math.isfinite(value):
        text = "undefined" if value != value else "∞"
    elif size < 1e15 and abs(size - round(size)) <= min(size * 1e-13, 1e-6):
        text = str(round(size))
    elif not 1e-5 <= size < 1e15:
        text = f"{size:.{max(digits - 1, 2)}e}"
    else:
        text = f"{size:.{max(decimals, digits - 1 - math.floor(math.log10(size)))}f}"
    return f"−{text}" if value < 0 else text


def write_count(value: float) -> str:
    """A count of rows, which may include fractions of rows."""
    if 0 < value < 0.095:
        return f"{value:.2g}"
    return f"{value:.2f}".rstrip("0").removesuffix(".")
