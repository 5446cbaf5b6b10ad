"""The working of one value's z-score, and of the largest of a row's scores."""

import numpy as np

from workings.anomalies.norms import LevelNorm
from workings.engines.compiling import Array
from workings.steps.blocks import Block, Formula
from workings.steps.expressions import Number, Ratio, call

LEVELS_CONVENTION = (
    "For a level, p is the share of rows whose level is no commoner, and z is the number of "
    "standard deviations that a normal value passes with that chance."
)


def z_formula(name: str, value: float, centre: float, spread: float, z: float) -> Formula:
    return Formula(f"z({name})", (Number(value) - centre) / spread, Number(z))


def level_formulas(norm: LevelNorm, name: str, code: float, group: int) -> list[Block]:
    codes, groups = np.array([code]), np.array([group])
    share = Ratio(norm.rows_as_rare(codes, groups)[0], max(norm.sizes[group], 0.5))
    z, note = Number(norm.z(codes, groups)[0]), "not seen here, so half a row"
    return [
        Formula(
            f"p({name})", share, Number(share.evaluate()), note * (not norm.count(codes, groups)[0])
        ),
        Formula(f"z({name})", z, z),
    ]


def largest_formula(scores: Array, result: float) -> Formula:
    known = [Number(score) for score in scores if score == score]
    return Formula(
        "score", call("max", *known) if len(known) > 1 else Number(result), Number(result)
    )
