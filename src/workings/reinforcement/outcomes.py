"""The forms in which a transition model may be given, each as a list of outcomes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.reinforcement.columns import Columns
from workings.reinforcement.spaces import Labels, Space, plain_label

_ORDER = "state", "action", "next_state", "probability", "reward", "terminated"


class Outcomes(NamedTuple):
    states: Array
    actions: Array
    targets: Array
    chances: Array
    rewards: Array
    ends: Array


def from_table(table: Any) -> tuple[Space, Outcomes]:
    columns = Columns(table, "a transition model", _ORDER, 5)
    states, (sources, targets) = columns.labelled("state", ["state", "next_state"])
    actions, (taken,) = columns.labelled("action", ["action"])
    columns.refuse_rows(targets < 0, "has no next_state")
    chances, rewards = columns.numbers("probability"), columns.numbers("reward")
    ends = columns.flags("terminated") | columns.flags("done")
    return Space(states, actions), Outcomes(sources, taken, targets, chances, rewards, ends)


def from_nested(model: Mapping[Any, Any]) -> tuple[Space, Outcomes]:
    """{state: {action: [(probability, next state, reward), ...]}}, as in Gymnasium's `P`."""
    states = {plain_label(state): place for place, state in enumerate(model)}
    actions: dict[Any, int] = {}
    rows = []
    for source, (state, choices) in enumerate(model.items()):
        try:
            for action, results in choices.items():
                taken = actions.setdefault(plain_label(action), len(actions))
                for chance, target, reward, *rest in results:
                    (ends,) = rest or (False,)
                    place = states.setdefault(plain_label(target), len(states))
                    rows.append((source, taken, place, float(chance), float(reward), bool(ends)))
        except (AttributeError, TypeError, ValueError):
            raise ValueError(
                f"State {state!r} must map each action to a list of (probability, next state, "
                "reward) or (probability, next state, reward, terminated)."
            ) from None
    if not rows:
        raise ValueError("The transition model has no transitions.")
    space = Space(Labels("state", states), Labels("action", actions))
    return space, Outcomes(*map(np.array, zip(*rows, strict=True)))


def _matrices(given: Any, what: str) -> list[Any]:
    problem = f"The {what} must have a square matrix, states by next states, for each action."
    try:
        matrices = [sparse.csr_array(matrix, dtype=float) for matrix in given]
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if not matrices or any(matrix.shape != (matrices[0].shape[0],) * 2 for matrix in matrices):
        raise ValueError(problem)
    return matrices


def _rewards(given: Any, shape: tuple[int, int], places: tuple[Array, Array, Array]) -> Array:
    states, actions, targets = places
    is_sparse = isinstance(given, list | tuple) and any(map(sparse.issparse, given))
    if is_sparse or np.ndim(given) == 3:
        matrices = _matrices(given, "rewards")
        if (matrices[0].shape[0], len(matrices)) == shape:
            return np.ravel(sparse.vstack(matrices, "csr")[actions * shape[0] + states, targets])
    elif np.shape(given) in (shape, shape[:1]):
        by_pair = np.asarray(given, float).reshape(shape[0], -1)
        return np.broadcast_to(by_pair, shape)[states, actions]
    raise ValueError(
        f"The rewards must have the shape {shape[:1]} for states, {shape} for states and actions, "
        f"or {(shape[1], shape[0], shape[0])} for actions, states and next states."
    )


def _named(kind: str, names: Any, count: int) -> Labels:
    labels = Labels(kind, range(count) if names is None else map(plain_label, names)).checked()
    if len(labels) != count:
        raise ValueError(f"The arrays have {count:,} {kind}s, but {len(labels):,} are named.")
    return labels


def from_arrays(chances: Any, rewards: Any, states: Any, actions: Any) -> tuple[Space, Outcomes]:
    matrices = _matrices(chances, "transitions")
    shape = n_states, n_actions = matrices[0].shape[0], len(matrices)
    space = Space(_named("state", states, n_states), _named("action", actions, n_actions))
    stacked = sparse.vstack(matrices, "coo")
    taken, sources = np.divmod(stacked.row.astype(np.int64), n_states)
    places = sources, taken, stacked.col
    ends = np.zeros(stacked.nnz, bool)
    return space, Outcomes(*places, stacked.data, _rewards(rewards, shape, places), ends)
