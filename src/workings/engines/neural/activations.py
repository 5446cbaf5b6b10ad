"""What a unit makes of its weighted sum z, and the slope of that, from the output a alone."""

from workings.engines.compiling import Array, inline, subroutine
from workings.engines.elementary import exp, sigmoid, tanh
from workings.engines.instructions import element, select, set_element

IDENTITY, SIGMOID, TANH, RELU, EXP, SOFTMAX = range(6)


@subroutine
def activate(kind: int, values: Array) -> None:
    """Turn sums into outputs, in place. Softmax needs a whole row, and is left to the caller."""
    if kind == RELU:
        # A product, since a choice between z and 0 compiles to a masked store, which is slow.
        for at in range(values.size):
            set_element(values, at, element(values, at) * slope(RELU, element(values, at)))
    elif kind == SIGMOID:
        for at in range(values.size):
            set_element(values, at, sigmoid(element(values, at)))
    elif kind == TANH:
        for at in range(values.size):
            set_element(values, at, tanh(element(values, at)))
    elif kind == EXP:
        for at in range(values.size):
            set_element(values, at, exp(element(values, at)))


@inline
def slope(kind: int, output: float) -> float:
    """da/dz of a hidden unit."""
    if kind == RELU:
        return select(output > 0.0, 1.0, 0.0)
    if kind == SIGMOID:
        return output * (1.0 - output)
    return 1.0 - output * output if kind == TANH else 1.0
