"""One training row's way through the network: forward to its loss, and backward to its δs."""

from dataclasses import dataclass

import numpy as np

from workings.engines.compiling import Array
from workings.engines.neural.activations import EXP, RELU, SIGMOID, SOFTMAX, TANH
from workings.engines.neural.descent import Descent
from workings.neural.unit_working import (
    Layout,
    forward_blocks,
    rest_note,
    squared_differences,
    sum_of_products,
)
from workings.steps.blocks import Block, Formula, Text
from workings.steps.expressions import Expression, Number, call, chain


@dataclass(frozen=True)
class Trace:
    """What the engine's buffers hold after a step. Each list is indexed by level."""

    weights: list[Array]  # Before the step, into each level.
    sums: list[Array]
    outputs: list[Array]
    deltas: list[Array]
    factors: list[Array]  # Empty without dropout.
    targets: Array
    masses: Array
    losses: Array
    is_squared: bool

    @classmethod
    def of(cls, descent: Descent, weights: Array, chosen: Array) -> "Trace":
        space, network, rows = descent.space, descent.space.network, slice(len(chosen))
        n_inputs, *_, n_outputs = network.sizes
        features = space.batch.features[rows, :n_inputs]

        def by_level(values: Array) -> list[Array]:
            layers = network.by_layer(values, descent.batch_size) if len(values) else []
            return [level[rows] for level in (features, *layers)] if layers else []

        if len(space.examples.labels):
            is_lone = n_outputs == 1 and network.output_activation == SIGMOID
            targets = 1.0 * (space.batch.labels[rows, None] == np.arange(n_outputs) + is_lone)
        else:
            targets = space.examples.targets[chosen]
        units = space.units
        return cls(
            [features, *network.matrices(weights)],
            by_level(units.sums),
            by_level(units.outputs),
            by_level(units.deltas),
            by_level(units.factors),
            targets,
            space.batch.masses[rows],
            space.batch.losses[rows],
            space.is_squared,
        )


def _slopes(kind: int, output: float) -> list[Expression]:
    """The factors of da/dz."""
    a = Number(output)
    if kind == RELU:
        return [Number(float(output > 0))]
    return {SIGMOID: [a, Number(1) - a], TANH: [Number(1) - a**2]}.get(kind, [])


def _loss(layout: Layout, trace: Trace, row: int) -> Formula:
    kind, shown = layout.activation(layout.last), layout.shown[-1]
    outputs, targets = trace.outputs[-1][row], trace.targets[row]
    a, t = Number(outputs[0]), Number(targets[0])
    loss: Expression
    if kind == EXP:
        loss = t * call("ln", t / a) - t + a if targets[0] else a
    elif trace.is_squared and kind != SOFTMAX:
        loss = squared_differences(outputs, targets, shown) / 2
    elif not 1e-5 < trace.losses[row] < 12:
        # An output so near 0 or 1 has too few digits to show the loss, which comes from z.
        loss = Number(trace.losses[row])
    elif kind == SOFTMAX:
        loss = -call("ln", outputs[targets.argmax()])
    else:
        loss = -call("ln", a if targets[0] else Number(1) - a)
    return Formula("loss", loss, Number(trace.losses[row]))


def forward_pass(layout: Layout, trace: Trace, row: int) -> list[Block]:
    blocks: list[Block] = []
    for level in layout.levels:
        drops = trace.factors and level < layout.last
        blocks += forward_blocks(
            layout,
            level,
            trace.weights[level],
            trace.outputs[level - 1][row],
            trace.sums[level][row],
            trace.outputs[level][row],
            trace.factors[level][row] if drops else None,
        )
    return [*blocks, _loss(layout, trace, row)]


def _output_delta(layout: Layout, trace: Trace, row: int, unit: int) -> Expression:
    output = trace.outputs[-1][row, unit]
    kind = layout.activation(layout.last)
    mass = trace.masses[row]
    error = Number(output) - trace.targets[row, unit]
    slopes = _slopes(kind, output) if trace.is_squared else []
    return chain("*", [*[mass] * bool(mass != 1), error, *slopes])


def _hidden_delta(layout: Layout, trace: Trace, row: int, level: int, unit: int) -> Expression:
    factor = trace.factors[level][row, unit] if trace.factors else 1.0
    if not factor:
        return Number(0)
    slopes = _slopes(layout.activation(level), trace.outputs[level][row, unit] / factor)
    onward, above = trace.weights[level + 1][unit], trace.deltas[level + 1][row]
    total = chain("+", sum_of_products(onward, above, layout.shown[level + 1]))
    return chain("*", [*[factor] * bool(trace.factors), *slopes, total])


def backward_pass(layout: Layout, trace: Trace, row: int) -> list[Block]:
    blocks: list[Block] = []
    for level in reversed(layout.levels):
        for unit in layout.shown[level]:
            if level == layout.last:
                delta = _output_delta(layout, trace, row, unit)
            else:
                delta = _hidden_delta(layout, trace, row, level, unit)
            result = Number(trace.deltas[level][row, unit])
            blocks.append(Formula(f"δ({layout.name(level, unit)})", delta, result))
        if level < layout.last:
            note = rest_note(layout.sizes[level + 1], layout.shown[level + 1], "unit")
            blocks += [Text(f"In each sum, {note}, added up.")] * bool(note)
    return blocks
