"""Names for bins, such as (2.5, 4], with few digits but true of every training value."""

import math
from collections.abc import Iterator
from itertools import pairwise

from workings.engines.preparation.cuts import Cuts
from workings.table.schema import Kind, Schema

_DIGITS = 4  # Of the narrower of a cut's two bins.
_DAY, _MINUTE = 86_400, 60


def _roundings(cut: float, width: float, is_time: bool) -> Iterator[float]:
    """From the coarsest to the finest."""
    if is_time:
        yield from (cut // _DAY * _DAY, round(cut / _MINUTE) * _MINUTE)
    fewest = 0 if is_time else _DIGITS - 1 - math.floor(math.log10(width))
    fewest = max(fewest, 0) if abs(cut) < 1e15 else fewest
    yield from (round(cut, decimals) for decimals in range(fewest, fewest + 18))


def printed_cuts(cuts: Cuts, column: int, is_time: bool) -> list[float]:
    span, edges = cuts.span(column), cuts.edges(column).tolist()
    widths = [min(upper - lower, 1e308) or 1e308 for lower, upper in pairwise(edges)]
    sides = zip(
        *(part[span].tolist() for part in (cuts.lows, cuts.highs, cuts.limits)), strict=True
    )
    printed = []
    for place, (low, high, limit) in enumerate(sides):
        options = _roundings(edges[place + 1], min(widths[place : place + 2]), is_time)
        printed.append(next((one for one in options if low <= one < high), limit) + 0.0)
    return printed


def bin_labels(cuts: Cuts, column: int, schema: Schema, position: int) -> tuple[str, ...]:
    """`column` is its place among the cuts, and `position` its place in the schema."""
    printed = printed_cuts(cuts, column, schema[position].kind == Kind.TIME)
    if not (texts := [schema.describe_value(position, cut) for cut in printed]):
        return ("all",)
    labels = (f"≤ {texts[0]}", *(f"({a}, {b}]" for a, b in pairwise(texts)), f"> {texts[-1]}")
    if len(set(labels)) < len(labels):  # Times less than a microsecond apart.
        return tuple(f"{number}: {label}" for number, label in enumerate(labels))
    return labels
