"""A logged table of transitions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.reinforcement.agent import GOES_ON, TERMINATED, TRUNCATED
from workings.engines.reinforcement.episodes import Transitions
from workings.notices import counted, listed, warn
from workings.reinforcement.columns import Columns
from workings.reinforcement.spaces import Labels, Space

_ORDER = "state", "action", "reward", "next_state", "terminated", "truncated"
_TYPES = np.int64, np.int64, float, np.int64, np.int64, np.int64, float


def _packed(*parts: Array) -> Transitions:
    return Transitions(*(frozen(part, kind) for part, kind in zip(parts, _TYPES, strict=True)))


@dataclass(frozen=True, eq=False)
class Log:
    space: Space
    rows: Transitions

    def counts(self) -> Array:
        """How often each action was taken in each state."""
        counts = np.zeros(self.space.shape)
        np.add.at(counts, (self.rows.states, self.rows.actions), 1)
        return counts

    def without_next_actions_outside(self, q: Array) -> "Log":
        """A next action that has no value in `q` becomes unknown."""
        rows = self.rows
        has_value = np.isfinite(q[rows.next_states, rows.next_actions])
        known = frozen(np.where(has_value, rows.next_actions, -1))
        return Log(self.space, rows._replace(next_actions=known))

    def merged(self, keeps_next_actions: bool) -> Transitions:
        """One weighted row for each kind of transition, with its mean reward."""
        rows, (n_states, n_actions) = self.rows, self.space.shape
        ends = rows.endings == TERMINATED
        following = rows.next_actions if keeps_next_actions else np.full(len(ends), -1)
        arrivals = (rows.next_states * (n_actions + 1) + following + 1) * 2 + ends
        pairs = np.unique(rows.states * n_actions + rows.actions, return_inverse=True)[1]
        keys = pairs * (n_states * (n_actions + 1) * 2) + arrivals
        _, first, kinds = np.unique(keys, return_index=True, return_inverse=True)
        weights = np.bincount(kinds)
        rewards = np.bincount(kinds, rows.rewards) / weights
        return _packed(
            rows.states[first],
            rows.actions[first],
            rewards,
            rows.next_states[first],
            following[first],
            np.where(ends[first], TERMINATED, GOES_ON),
            weights,
        )

    def warn_of_dead_ends(self, has_value: Array) -> None:
        rows = self.rows
        dead = rows.next_states[(rows.endings != TERMINATED) & ~has_value[rows.next_states]]
        if labels := [self.space.states.labels[state] for state in np.unique(dead)]:
            warn(
                f"The log reaches {counted(len(labels), 'state')} that it never leaves or marks "
                f"as terminated: {listed(labels)}. Their value is taken to be 0."
            )


def read_log(table: Any, needs_actions: bool) -> Log:
    if not isinstance(table, list | tuple | dict) and not hasattr(table, "shape"):
        raise TypeError(
            "An agent learns from an MDP, a Gymnasium environment or its id, or a table of "
            f"transitions, not from a {type(table).__name__}."
        )
    columns = Columns(table, "a log", _ORDER, 4)
    if "probability" in columns:
        raise ValueError("A table with probabilities is a model, not a log. Pass MDP(table).")
    states, (sources, targets) = columns.labelled("state", ["state", "next_state"])
    actions, taken = Labels("action", ["go"]), [np.zeros(columns.n_rows, int)]
    if needs_actions or "action" in columns:
        names = ["action", "next_action"] if "next_action" in columns else ["action"]
        actions, taken = columns.labelled("action", names)

    is_cut = columns.flags("truncated")
    if "terminated" in columns:
        ends = columns.flags("terminated")
    elif "done" in columns:
        ends = columns.flags("done") & ~is_cut
    else:
        ends = (targets < 0) & ~is_cut
    columns.refuse_rows((targets < 0) & ~ends, "has no next_state, and is not terminated")
    goes_on = np.append(targets[:-1] == sources[1:], False) & ~ends & ~is_cut
    if "episode" in columns:
        (episodes,) = columns.labelled("episode", ["episode"])[1]
        goes_on[:-1] &= episodes[:-1] == episodes[1:]
    following = np.where(goes_on, np.roll(taken[0], -1), -1)
    if len(taken) > 1:
        following = np.where((taken[1] >= 0) & ~ends, taken[1], following)
    endings = np.select([ends, goes_on], [TERMINATED, GOES_ON], TRUNCATED)
    rewards, weights = columns.numbers("reward"), np.ones(columns.n_rows)
    rows = _packed(sources, taken[0], rewards, targets, following, endings, weights)
    return Log(Space(states, actions), rows)
