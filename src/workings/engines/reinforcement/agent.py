"""All that a learner holds between one step and the next."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array

# What stands for the future in an update.
BEST, NEXT_ACTION, EXPECTATION, STATE_VALUE = range(4)
# How actions are chosen.
EPSILON_GREEDY, SOFTMAX, GIVEN_POLICY = range(3)
# How a step leaves its episode.
GOES_ON, TERMINATED, TRUNCATED = range(3)

PROGRESS = np.dtype(
    [
        ("seed", np.uint64),
        ("episode", np.int64),
        ("n_steps", np.int64),  # In this episode.
        ("n_earlier_steps", np.int64),
        ("n_traces", np.int64),
        ("state", np.int64),
        ("action", np.int64),
        ("total", float),  # This episode's rewards.
        ("rate", float),
        ("patience", float),
        ("exploration", float),  # ε, or the temperature.
    ]
)
UPDATE = np.dtype(
    [(name, np.int64) for name in ("state", "action", "next_state", "next_action", "ending")]
    + [(name, float) for name in ("reward", "old", "future", "error", "rate", "exploration")]
)


class Rule(NamedTuple):
    target: int
    behaviour: int
    discount: float
    most_steps: int
    # Bounds on c, for rates of c/(c + earlier visits). They are 0 if rates go by episode alone.
    least_patience: float = 0.0
    most_patience: float = 0.0
    trace_decay: float = 0.0
    replaces_traces: bool = False


class Agent(NamedTuple):
    """Tables have a row for each state. To predict state values, `q` has one column."""

    rule: Rule
    q: Array  # −∞ where an action cannot be taken.
    known: Array  # Where targets are read: `q` itself, or a copy from the start of a batch.
    visits: Array
    policy: Array  # Chances for GIVEN_POLICY. Otherwise one row, to work in.
    traces: Array  # For each state, its eligibility and the sum of those that it has learned by.
    traced: Array  # The states with an eligibility.
    rates: Array  # By episode. The last goes on for ever.
    explorations: Array
    returns: Array
    lengths: Array
    endings: Array
    progress: Array  # One PROGRESS.
    last: Array  # One UPDATE, for the working.


def new_agent(
    rule: Rule,
    q: Array,
    policy: Array | None,
    rates: Array,
    explorations: Array,
    n_episodes: int,
    seed: int,
) -> Agent:
    n_traced = len(q) if rule.trace_decay else 0
    progress = np.zeros(1, PROGRESS)
    progress["seed"], progress["patience"] = seed, rule.most_patience
    q = np.array(q, float, order="C")
    return Agent(
        rule,
        q,
        q,
        np.zeros(q.shape),
        np.zeros((1, q.shape[1])) if policy is None else np.array(policy, float, order="C"),
        np.zeros((n_traced, 2)),
        np.zeros(n_traced, np.int64),
        np.array(rates, float),
        np.array(explorations, float),
        np.zeros(n_episodes),
        np.zeros(n_episodes, np.int64),
        np.zeros(n_episodes, np.int8),
        progress,
        np.zeros(1, UPDATE),
    )
