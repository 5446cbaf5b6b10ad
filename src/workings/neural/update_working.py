"""How one step changes the weights: each one's gradient, and the optimiser's rule."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workings.engines.compiling import Array
from workings.neural.pass_working import Trace
from workings.neural.settings import Settings
from workings.neural.unit_working import DECIMALS, Layout, rest_note, sum_of_products
from workings.steps.blocks import Block, Formula, Text, left_out
from workings.steps.expressions import Expression, Number, call, chain, write_number

_FEW = 2  # A large network shows so many inputs, and the bias, of so many units in each layer.


class Change(NamedTuple):
    """One step of the engine. The arrays are laid out like the weights."""

    number: int
    rate: float
    gradient: Array
    before: Sequence[Array]  # The weights, and then the optimiser's memories.
    after: Sequence[Array]


def rule_in_words(settings: Settings) -> str:
    if settings.solver == "adam":
        return (
            "Adam keeps m ← β₁·m + (1 − β₁)·g and v ← β₂·v + (1 − β₂)·g², which start at 0, and "
            "moves w ← w − η·m/(√v + ε). At step t, η is the rate times √(1 − β₂^t)/(1 − β₁^t)."
        )
    if not settings.momentum:
        return "A step moves w ← w − η·g, where η is the learning rate."
    move = "w + μ·v − η·g (Nesterov's form)" if settings.nesterovs_momentum else "w + v"
    return (
        "With learning rate η and momentum μ, a step sets the velocity v ← μ·v − η·g, "
        f"which starts at 0, and moves w ← {move}."
    )


def _adam_rate(settings: Settings, change: Change) -> Formula:
    first, second = (
        Number(1) - Number(beta) ** change.number for beta in (settings.beta_1, settings.beta_2)
    )
    rate = Number(change.rate) * call("sqrt", second) / first
    return Formula("η", rate, Number(rate.evaluate(), 2))


def _moves(
    settings: Settings, rate: Number, g: Number, before: Sequence[float], after: Sequence[float]
) -> Iterator[tuple[str, Expression, float]]:
    """The optimiser's formulas for one weight, of which the last gives the new weight."""
    weight = Number(before[0])
    if settings.solver == "adam":
        for name, beta, term, at in (("m", settings.beta_1, g, 1), ("v", settings.beta_2, g**2, 2)):
            yield name, Number(beta) * before[at] + Number(1 - beta) * term, after[at]
        yield "w", weight - rate * after[1] / (call("sqrt", after[2]) + settings.epsilon), after[0]
    elif settings.momentum:
        momentum = Number(settings.momentum)
        yield "v", momentum * before[1] - rate * g, after[1]
        if settings.nesterovs_momentum:
            yield "w", weight + momentum * after[1] - rate * g, after[0]
        else:
            yield "w", weight + after[1], after[0]
    else:
        yield "w", weight - rate * g, after[0]


def _gradient(
    trace: Trace, level: int, source: int, unit: int, alpha: float, rows: Sequence[int]
) -> Expression:
    """A `source` of −1 is the bias."""
    deltas = trace.deltas[level][:, unit]
    inputs = trace.outputs[level - 1][:, source] if source >= 0 else deltas**0
    terms = sum_of_products(deltas, inputs, rows)
    if alpha and source >= 0:
        terms.append(Number(alpha) * trace.weights[level][source, unit])
    total, mass = chain("+", terms), trace.masses.sum()
    return total if mass == 1 else total / mass


def _weights_shown(layout: Layout) -> Iterator[tuple[int, int, int]]:
    most = None if layout.is_small else _FEW
    for level in reversed(layout.levels):
        for unit in range(layout.sizes[level])[:most]:
            for source in (*range(layout.sizes[level - 1])[:most], -1):
                yield level, source, unit


def weight_changes(
    layout: Layout, settings: Settings, trace: Trace, change: Change, rows: Sequence[int]
) -> list[Block]:
    """`rows` are those of the batch whose passes were shown."""
    blocks: list[Block] = []
    if note := rest_note(len(trace.masses), rows, "row"):
        blocks.append(Text(f"In each g, {note.replace('last', 'second')}, added up."))
    rate = Number(change.rate)
    if settings.solver == "adam":
        blocks.append(corrected := _adam_rate(settings, change))
        rate = corrected.result
    matrices = layout.network.matrices
    gradient = matrices(change.gradient)
    before = list(map(matrices, change.before))
    after = list(map(matrices, change.after))
    shown = list(_weights_shown(layout))
    for level, source, unit in shown:
        target, depth = layout.name(level, unit), level - 1
        label = f"w({layout.name(depth, source)} → {target})" if source >= 0 else f"b({target})"
        g = Number(gradient[depth][source, unit])
        old, new = ([part[depth][source, unit] for part in parts] for parts in (before, after))
        *memories, (_, move, result) = _moves(settings, rate, g, old, new)
        slope = _gradient(trace, level, source, unit, settings.alpha, rows)
        blocks.append(Formula("g", slope, g, indent=1))
        blocks += [Formula(name, rule, Number(value), indent=1) for name, rule, value in memories]
        note = f"change {write_number(new[0] - old[0], DECIMALS)}"
        blocks.append(Formula(label, move, Number(result), note))
    return blocks + left_out(layout.n_weights, len(shown), "weights")
