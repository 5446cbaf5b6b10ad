"""Pictures as data. HTML draws them, and so does `plot`. Plain text leaves them out."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from workings.steps.expressions import json_number


@dataclass(frozen=True)
class Axis:
    label: str = ""
    names: Sequence[str] | None = None  # Of positions 0, 1, 2 and so on, from the left or top.
    limits: tuple[float, float] | None = None
    is_log: bool = False
    is_share: bool = False  # Written as a percentage.


@dataclass(frozen=True)
class Line:
    """With `low` and `high`, it has a band."""

    label: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    is_guide: bool = False  # Grey and dashed, like the diagonal of chance.


@dataclass(frozen=True)
class Points:
    label: str
    x: ArrayLike
    y: ArrayLike
    texts: Sequence[str] | None = None


@dataclass(frozen=True)
class Bars:
    """One for each name on the y axis. With `as_dots`, the x axis need not start at 0."""

    label: str
    values: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    as_dots: bool = False


@dataclass(frozen=True)
class Histogram:
    label: str
    edges: ArrayLike
    counts: ArrayLike


@dataclass(frozen=True)
class Guide:
    """A straight line across the picture, at this x or this y."""

    label: str
    x: float | None = None
    y: float | None = None


@dataclass(frozen=True)
class Heat:
    """A grid of shades, with a row for each name on the y axis. NaN is grey."""

    values: ArrayLike
    texts: Sequence[Sequence[str]] | None = None
    is_signed: bool = False  # One colour above 0, and another below.


Mark = Line | Points | Bars | Histogram | Guide | Heat


@dataclass(frozen=True)
class Figure:
    """Marks with a label are named in a legend."""

    title: str
    marks: Sequence[Mark]
    x: Axis = Axis()
    y: Axis = Axis()
    caption: str = ""
    is_short: bool = False  # For one of many.

    def to_dict(self) -> dict[str, Any]:
        return _plain(self)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        parts = {part.name: _plain(getattr(value, part.name)) for part in fields(value)}
        return {"type": type(value).__name__.lower()} | parts
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    return json_number(value) if isinstance(value, float) else value
