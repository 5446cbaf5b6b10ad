"""The names of a world's states and actions, and where its states lie on a map."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workings.base.memory import require_memory
from workings.base.plain import from_plain, to_plain
from workings.engines.compiling import Array
from workings.notices import listed
from workings.table.columns import label_text

DEFAULT_DISCOUNT = 0.99
_BYTES_A_PAIR, _BYTES_A_STATE = 64, 200


def plain_label(value: Any) -> Any:
    """Python's own numbers and tuples, in place of NumPy's numbers, lists and arrays."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(plain_label, value)) if isinstance(value, list | tuple) else value


def written(label: Any) -> str:
    if isinstance(label, tuple):
        return f"({', '.join(map(written, label))})"
    return label_text(label)


def require_room(n_states: int, n_actions: int) -> None:
    require_memory(
        n_states * (n_actions * _BYTES_A_PAIR + _BYTES_A_STATE),
        f"A table of {n_states:,} states by {n_actions:,} actions",
        "fewer, coarser states",
    )


def _is_plain(label: Any) -> bool:
    if isinstance(label, tuple):
        return all(map(_is_plain, label))
    return isinstance(label, str | int | float) and label == label


class Labels:
    """States or actions, in the order of the arrays' rows or columns."""

    def __init__(self, kind: str, labels: Iterable[Any]) -> None:
        self.kind, self.labels = kind, list(labels)

    def __len__(self) -> int:
        return len(self.labels)

    @functools.cached_property
    def places(self) -> dict[Any, int]:
        return {label: place for place, label in enumerate(self.labels)}

    def place_of(self, label: Any) -> int:
        if (place := self.places.get(plain_label(label))) is None:
            raise ValueError(
                f"There is no {self.kind} {listed([label])}. "
                f"The {self.kind}s are {listed(self.labels)}."
            )
        return place

    def name(self, place: int) -> str:
        return written(self.labels[place])

    def checked(self) -> "Labels":
        if not self.labels or len(self.places) < len(self.labels):
            raise ValueError(
                f"There must be at least one {self.kind}, and their names must differ."
            )
        return self

    def to_plain(self) -> Any:
        if not all(map(_is_plain, self.labels)):
            raise TypeError(f"To be saved, {self.kind}s must be text, numbers or tuples of them.")
        return to_plain(self.labels)

    @classmethod
    def from_plain(cls, kind: str, saved: Any) -> "Labels":
        if not isinstance(saved, list) or not all(map(_is_plain, labels := from_plain(saved))):
            raise ValueError(f"its {kind}s are not valid")
        return cls(kind, labels).checked()


@dataclass(frozen=True, eq=False)
class Layout:
    marks: Sequence[Sequence[str]]  # What to show in each cell, or "" to show its action.
    states: Array  # The state in each cell, or -1.
    arrows: str  # One for each action.

    def to_plain(self) -> dict[str, Any]:
        return {"marks": self.marks, "states": self.states.tolist(), "arrows": self.arrows}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], n_states: int, n_actions: int) -> "Layout":
        marks, states, arrows = saved["marks"], np.array(saved["states"]), saved["arrows"]
        if not (
            states.ndim == 2
            and states.dtype.kind == "i"
            and -1 <= states.min() <= states.max() < n_states
            and np.shape(np.array(marks, object)) == states.shape
            and all(isinstance(mark, str) for row in marks for mark in row)
            and isinstance(arrows, str)
            and len(arrows) == n_actions
        ):
            raise ValueError("its map is not valid")
        return cls(marks, states, arrows)


@dataclass(frozen=True, eq=False)
class Space:
    states: Labels
    actions: Labels
    layout: Layout | None = None

    def __post_init__(self) -> None:
        require_room(*self.shape)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.states), len(self.actions)

    def pair_name(self, state: int, action: int) -> str:
        return f"{self.states.name(state)}, {self.actions.name(action)}"

    def to_plain(self) -> dict[str, Any]:
        layout = self.layout and self.layout.to_plain()
        return {"states": self.states.to_plain(), "actions": self.actions.to_plain(), "map": layout}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any]) -> "Space":
        states = Labels.from_plain("state", saved["states"])
        actions = Labels.from_plain("action", saved["actions"])
        if saved["map"] is None:
            return cls(states, actions)
        return cls(states, actions, Layout.from_plain(saved["map"], len(states), len(actions)))
