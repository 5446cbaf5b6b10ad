"""What each segment is like, column by column, in the original units."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.inspection.phrases import Phrasing
from workings.notices import percent
from workings.table.encoded import Encoded
from workings.table.schema import Kind

_LEAST_CONTRAST, _MOST_TRAITS = 0.5, 5
_DAY = 86_400
_OWN_WEIGHTS = {"mass", "weight", "body mass", "body weight"}
_WEIGHT_UNITS = {"g", "kg", "mg", "lb", "lbs", "oz"}


class Typical(NamedTuple):
    """One column over some rows."""

    value: float | str | None  # A mean, a median level, or the commonest label.
    text: str
    trait: str = ""
    contrast: float = 0.0  # With the other rows, in standard deviations.
    lean: float = 0.0  # The same, but negative if it is lower.


class Profile(NamedTuple):
    column: str
    overall: Typical
    by_segment: list[Typical]


_UNKNOWN = Typical(None, "missing")


def _trait(phrasing: Phrasing, is_high: bool, amount: str) -> str:
    if phrasing.noun.lower() in _OWN_WEIGHTS and phrasing.unit in _WEIGHT_UNITS:
        return f"{'heavy' if is_high else 'light'}, {amount}"
    return f"{phrasing.adjective(is_high)} {phrasing.noun}, {amount}"


def _of_numbers(table: Encoded, column: int, labels: Array, k: int) -> list[Typical]:
    values, kind = table.column(column).astype(float), table.schema[column].kind
    phrasing, is_known = Phrasing.of(table.schema, column, values), values == values
    values, labels = values[is_known], labels[is_known]
    deviation = float(values.std()) if len(values) else 0.0
    if deviation:  # A mean of counts needs decimals that the counts do not.
        needed = math.ceil(-math.log10(deviation / 4))
        phrasing = replace(phrasing, decimals=max(min(phrasing.decimals, needed + 1), needed, 0))

    def typical(is_own: Array) -> Typical:
        if not len(own := values[is_own]):
            return _UNKNOWN
        middle = float(
            np.quantile(own, 0.5, method="lower") if kind == Kind.ORDINAL else own.mean()
        )
        if kind == Kind.TIME:
            grain = _DAY if deviation > 2 * _DAY else 1
            middle = round(middle / grain) * grain
        text, others = phrasing.amount(middle), values[~is_own]
        gap = float(own.mean() - others.mean()) / deviation if deviation and len(others) else 0.0
        return Typical(
            middle if kind == Kind.CONTINUOUS else text,
            text,
            _trait(phrasing, gap > 0, text),
            abs(gap),
            gap,
        )

    return [typical(labels >= 0), *(typical(labels == label) for label in range(k))]


def _of_labels(table: Encoded, column: int, labels: Array, k: int) -> list[Typical]:
    name, levels = table.schema.name(column), [*table.schema[column].levels, "missing"]
    codes = np.fmin(table.column(column), len(levels) - 1).astype(int)
    overall = np.bincount(codes, minlength=len(levels))

    def typical(counts: Array) -> Typical:
        if not counts.any():
            return _UNKNOWN
        shares, others = counts / counts.sum(), overall - counts
        top = int(shares.argmax())
        # An even split has a deviation of ½. Only a label that most rows have describes them.
        gap = (
            2 * (shares[top] - others[top] / others.sum())
            if others.any() and shares[top] > 0.5
            else 0
        )
        share, value = percent(shares[top]), levels[top] if top < len(levels) - 1 else None
        return Typical(
            value,
            f"{levels[top]} {share}",
            f"{name} {levels[top]}, {share}",
            float(gap),
            max(float(gap), 0),
        )

    own = (np.bincount(codes[labels == label], minlength=len(levels)) for label in range(k))
    return [typical(overall), *map(typical, own)]


def profiles_of(table: Encoded, labels: Array, k: int) -> list[Profile]:
    """The columns that differ most between segments come first."""
    table, labels = table.take(np.flatnonzero(labels >= 0)), labels[labels >= 0]
    sizes, profiles = np.bincount(labels, minlength=k), []
    for column in range(table.schema.n_columns):
        describe = _of_labels if table.schema[column].kind == Kind.NOMINAL else _of_numbers
        overall, *by_segment = describe(table, column, labels, k)
        profiles.append(Profile(table.schema.name(column), overall, by_segment))
    return sorted(
        profiles, key=lambda profile: -sizes @ [own.contrast for own in profile.by_segment]
    )


def traits_of(profiles: list[Profile], segment: int) -> list[str]:
    """The few things that most set a segment apart from the other rows."""
    own = sorted(
        (profile.by_segment[segment] for profile in profiles), key=lambda one: -one.contrast
    )
    return [one.trait for one in own[:_MOST_TRAITS] if one.contrast >= _LEAST_CONTRAST]
