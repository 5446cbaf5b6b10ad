"""What the workings share: the names of the units, and the forward pass through them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workings.base.features import MOST_FEATURES_SHOWN, design_conventions
from workings.engines.compiling import Array
from workings.engines.neural.activations import EXP, IDENTITY, RELU, SIGMOID, SOFTMAX, TANH
from workings.engines.neural.network import Network
from workings.notices import counted
from workings.steps.blocks import Block, Formula, Text, largest, left_out
from workings.steps.expressions import Expression, Number, call, chain

DECIMALS = 4
_SMALL = 40  # A network with no more weights is shown whole.
_MOST_UNITS, _END_LAYERS = 5, 2
_LARGEST_POWER = 30.0  # Beyond e to this power, a formula is rearranged to keep its numbers short.
_WRITTEN = {
    IDENTITY: "a = z",
    SIGMOID: "a = 1/(1 + exp(−z))",
    TANH: "a = tanh(z)",
    RELU: "a = max(0, z)",
    EXP: "a = exp(z)",
    SOFTMAX: "a = exp(z)/Σ exp(z)",
}


class Layout:
    """The names in a network, and which to show. Level 0 is the inputs."""

    def __init__(
        self, model: Any, network: Network, ranking: Array | None = None, n_frozen: int = 0
    ) -> None:
        """Of many outputs, those shown are the highest in `ranking`, or else the first.

        `network` may lack some frozen layers, the last of which is then its level 0.
        """
        self.model, self.network, self.sizes = model, network, network.sizes
        self.n_frozen, self.has_one_hidden = n_frozen, n_frozen + len(self.sizes) == 3
        self.last = len(self.sizes) - 1
        self.n_weights = sum(matrix.size for matrix in network.matrices(network.weights))
        self.is_small = self.n_weights <= _SMALL
        self.shown = [list(range(size)) for size in self.sizes]
        self.levels = list(range(1, self.last + 1))
        if self.is_small:
            return
        inputs, *layers = self.shown
        self.shown = [inputs[:MOST_FEATURES_SHOWN], *(units[:_MOST_UNITS] for units in layers)]
        if ranking is not None:
            self.shown[-1] = largest(ranking, _MOST_UNITS)
        del self.levels[_END_LAYERS:-_END_LAYERS]

    def name(self, level: int, unit: int) -> str:
        features, depth = self.model.design_.names, level + self.n_frozen
        if depth == 0:
            return features[unit]
        if level < self.last:
            return f"h{unit + 1}" if self.has_one_hidden else f"h{depth}.{unit + 1}"
        if self.model._task is None and features:
            return f"rebuilt {features[unit]}"
        classes = getattr(self.model, "classes_", ())
        return str(classes[unit]) if len(classes) > 2 else "out"

    def layer_name(self, level: int) -> str:
        if level == self.last:
            return "the output layer"
        return (
            "the hidden layer" if self.has_one_hidden else f"hidden layer {level + self.n_frozen}"
        )

    def activation(self, level: int) -> int:
        network = self.network
        return network.output_activation if level == self.last else network.hidden_activation

    def conventions(self) -> list[str]:
        model, hidden = self.model, self.sizes[1:-1]
        layers = f"{' then '.join(map(str, hidden))} hidden units" if hidden else "no hidden layer"
        text = (
            f"The network has {counted(self.sizes[0], 'input')}, {layers} and "
            f"{counted(self.sizes[-1], 'output')}. A unit takes the sum z = b + Σ w·input. "
            + f"A hidden unit gives {_WRITTEN[self.activation(1)]}. " * bool(hidden)
            + f"An output gives {_WRITTEN[self.activation(self.last)]}."
        )
        if len(getattr(model, "classes_", ())) == 2:
            text += f" It stands for P({model.classes_[1]})."
        if has_scaled_target(model):
            text += (
                f" It stands for ({model.target_name_} − {model.target_centre_:.6g})"
                f"/{model.target_unit_:.6g}."
            ).replace("− -", "+ ")
        return [text, *design_conventions(model.design_)]

    def omissions(self) -> list[Block]:
        """What a pass through the network leaves out."""
        blocks = left_out(self.last, len(self.levels), "layers, the middle ones")
        for level in self.levels:
            what = f"units of {self.layer_name(level)}"
            blocks += left_out(self.sizes[level], len(self.shown[level]), what)
        return blocks


def has_scaled_target(model: Any) -> bool:
    return (getattr(model, "target_centre_", 0), getattr(model, "target_unit_", 1)) != (0, 1)


def sum_of_products(left: Array, right: Array, shown: Sequence[int]) -> list[Expression]:
    """The products that are shown, and then the rest added up."""
    terms = [Number(left[at]) * right[at] for at in shown]
    rest = np.delete(left * right, shown)
    return terms + [Number(rest.sum())] * bool(len(rest))


def squared_differences(outputs: Array, targets: Array, shown: Sequence[int]) -> Expression:
    """The squares that are shown, plus the rest added up."""
    squares = [(Number(outputs[unit]) - targets[unit]) ** 2 for unit in shown]
    rest = np.delete((outputs - targets) ** 2, shown)
    return chain("+", [*squares, *[rest.sum()] * bool(len(rest))])


def rest_note(total: int, shown: Sequence[int], what: str) -> str:
    n_others = total - len(shown)
    return f"the last term is {counted(n_others, 'more ' + what)}" if n_others else ""


def share_of(values: Array, own: int, shown: Sequence[int], power: bool = False) -> Expression:
    """One value over the sum of all or, with `power`, its exponential over the sum of theirs."""
    shift = values.max() if power and abs(values.max()) > _LARGEST_POWER else 0

    def term(at: int) -> Expression:
        value = Number(values[at])
        return call("exp", value - shift if shift else value) if power else value

    rest = np.delete(np.exp(values - shift) if power else values, shown)
    return term(own) / chain("+", [*map(term, shown), *[rest.sum()] * bool(len(rest))])


def activated(kind: int, total: float) -> Expression:
    z = Number(total)
    if kind == SIGMOID:
        if total < -_LARGEST_POWER:
            return call("exp", z) / (Number(1) + call("exp", z))
        return Number(1) / (Number(1) + call("exp", -total))
    return {RELU: call("max", 0, z), TANH: call("tanh", z), EXP: call("exp", z)}.get(kind, z)


def forward_blocks(
    layout: Layout,
    level: int,
    weights: Array,
    below: Array,
    sums: Array,
    outputs: Array,
    factors: Array | None = None,
) -> list[Block]:
    """One layer for one row. `weights` ends in the biases, and `factors` are those of dropout."""
    kind = layout.activation(level)
    units = layout.shown[level]
    inputs = layout.shown[level - 1]
    totals: list[Block] = []
    results: list[Block] = []
    for unit in units:
        name = layout.name(level, unit)
        terms = sum_of_products(weights[:-1, unit], below, inputs)
        total = chain("+", [weights[-1, unit], *terms])
        totals.append(Formula(f"z({name})", total, Number(sums[unit])))
        output, note = activated(kind, sums[unit]), ""
        if kind == SOFTMAX:
            output = share_of(sums, unit, units, power=True)
        if factors is not None:
            output = output * factors[unit]
            note = "kept" if factors[unit] else "dropped"
        results.append(Formula(f"a({name})", output, Number(outputs[unit]), note))
    note = rest_note(len(below), inputs, "input")
    return [*totals, *results, *[Text(f"In each z, {note}, added up.")] * bool(note)]
