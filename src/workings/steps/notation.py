"""Write an expression, with only the brackets that it needs. Subclasses give the symbols."""

from workings.steps.expressions import Expression, Number, Operation, Ratio, write_count

_SUM, _PRODUCT, _POWER, _ATOM = range(4)
_BINDING = {"+": _SUM, "-": _SUM, "neg": _SUM, "*": _PRODUCT, "/": _PRODUCT, "^": _POWER}


class Notation:
    """Plain text."""

    plus, minus, times, negative = " + ", " − ", "·", "−"
    stacks_fractions = False

    def __init__(self, decimals: int) -> None:
        self.decimals = decimals

    def number(self, text: str) -> str:
        return text

    def bracket(self, inner: str) -> str:
        return f"({inner})"

    def fraction(self, top: str, bottom: str) -> str:
        return f"{top}/{bottom}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}²" if exponent == "2" else f"{base}^{exponent}"

    def function(self, name: str, argument: str) -> str:
        return {"log2": "log₂", "sqrt": "√"}.get(name, name) + self.bracket(argument)

    def write(self, expression: Expression) -> str:
        if isinstance(expression, Number):
            return self.number(expression.written(self.decimals))
        if isinstance(expression, Ratio):
            counts = (expression.numerator, expression.denominator)
            return self.fraction(*(self.number(write_count(count)) for count in counts))
        assert isinstance(expression, Operation)
        first, *rest = expression.operands
        match expression.operator:
            case "+" | "-":
                sign = self.plus if expression.operator == "+" else self.minus
                return sign.join([self.write(first), *(self._at(item, _PRODUCT) for item in rest)])
            case "*":
                return self.times.join(self._at(item, _PRODUCT) for item in expression.operands)
            case "/" if self.stacks_fractions:
                return self.fraction(self.write(first), self.write(rest[0]))
            case "/":
                return self.fraction(self._at(first, _PRODUCT), self._at(rest[0], _POWER))
            case "^":
                return self.power(self._at(first, _ATOM), self._at(rest[0], _ATOM))
            case "neg":
                return self.negative + self._at(first, _PRODUCT)
        return self.function(expression.operator, ", ".join(map(self.write, expression.operands)))

    def _at(self, expression: Expression, least_binding: int) -> str:
        if isinstance(expression, Operation):
            binding = _BINDING.get(expression.operator, _ATOM)
        elif isinstance(expression, Number):
            binding = _SUM if expression.value < 0 else _ATOM
        else:
            binding = _PRODUCT
        written = self.write(expression)
        return written if binding >= least_binding else self.bracket(written)
