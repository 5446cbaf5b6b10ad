"""From an agent's parameters and a world or log, to a run that is ready for its first step."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workings.base.memory import require_memory
from workings.base.parameters import draw_seeds
from workings.engines.reinforcement import agent as kinds
from workings.engines.reinforcement.agent import Rule, new_agent
from workings.reinforcement import defaults, settings
from workings.reinforcement.logs import Log
from workings.reinforcement.mdp import MDP
from workings.reinforcement.playing import World, allowed_in, start_run, step_limit
from workings.reinforcement.policies import evenly, policy_chances
from workings.reinforcement.runs import Batches, Replay, Run
from workings.reinforcement.settings import AUTO, SAMPLE_MEAN, is_word, schedule
from workings.reinforcement.spaces import DEFAULT_DISCOUNT, Labels, Space, plain_label

Parameters = Mapping[str, Any]

_LEAST_PATIENCE = 10.0
_BYTES_AN_EPISODE = 64
_MOST_BATCHES, _PASSES_WITH_TRACES = 100_000, 100


def _rule(target: int, behaviour: int, given: Parameters, discount: float, limit: int) -> Rule:
    rate = given["learning_rate"]
    discount = float(discount if given["discount"] is None else given["discount"])
    least = most = float(is_word(rate, SAMPLE_MEAN))
    if is_word(rate, AUTO) and target == kinds.STATE_VALUE:
        least, most = _LEAST_PATIENCE, max(2 / max(1 - discount, 1 / limit), _LEAST_PATIENCE)
    trace_decay, replaces = given.get("trace_decay", 0), given.get("traces") == "replacing"
    if replaces and not trace_decay:
        raise ValueError("Replacing traces need a trace_decay above 0.")
    return Rule(target, behaviour, discount, limit, least, most, float(trace_decay), bool(replaces))


def _rates(target: int, given: Parameters, is_long: bool = False) -> Any:
    rate = given["learning_rate"]
    if is_word(rate, AUTO) and target != kinds.STATE_VALUE:
        return defaults.rates(target, is_long)
    return 1 if isinstance(rate, str) else rate


def _exploration(given: Parameters) -> tuple[int, Any] | None:
    """The behaviour and schedule that were asked for, if any."""
    has_epsilon = not is_word(given.get("epsilon", AUTO), AUTO)
    if given.get("temperature") is None:
        return (kinds.EPSILON_GREEDY, given["epsilon"]) if has_epsilon else None
    if has_epsilon:
        raise ValueError(
            "Give epsilon for ε-greedy exploration or temperature for softmax, not both."
        )
    return kinds.SOFTMAX, given["temperature"]


def in_world(target: int, given: Parameters, world: World, policy: Any) -> Run:
    if given["n_passes"] is not None:
        raise ValueError("n_passes is for a log. In a world, set n_episodes.")
    allowed, is_control = allowed_in(world), target != kinds.STATE_VALUE
    is_long = is_control and defaults.wants_long_run(given, world)
    n_episodes = given["n_episodes"] or defaults.n_episodes(world.space, is_long)
    require_memory(n_episodes * _BYTES_AN_EPISODE, f"Recording {n_episodes:,} episodes", "fewer")
    q = settings.initial_table(given["initial_values"], world.space, is_control)
    if is_control:
        q[~allowed] = -np.inf
        behaviour, amounts = _exploration(given) or (
            kinds.EPSILON_GREEDY,
            defaults.epsilons(is_long),
        )
    else:
        q[~allowed.any(axis=1)] = 0
        behaviour, amounts = kinds.GIVEN_POLICY, 0
        policy = policy_chances(policy, world.space, allowed)
    discount = world.discount if isinstance(world, MDP) else DEFAULT_DISCOUNT
    rule = _rule(target, behaviour, given, discount, step_limit(world, given["max_steps"]))
    own_seed, world_seed = draw_seeds(given["random_state"], 2)
    schedules = schedule(_rates(target, given, is_long), n_episodes), schedule(amounts, n_episodes)
    agent = new_agent(rule, q, policy, *schedules, n_episodes, own_seed)
    return start_run(agent, world, world_seed)


def _with_named(log: Log, initial: Any, is_control: bool) -> Log:
    """First values may name states and actions that the log does not."""
    if not isinstance(initial, Mapping):
        return log
    pairs = settings.pairs_of(initial) if is_control else [(state,) for state in initial]
    states = dict.fromkeys([*log.space.states.labels, *(plain_label(pair[0]) for pair in pairs)])
    actions = dict.fromkeys(log.space.actions.labels)
    actions |= dict.fromkeys(plain_label(action) for pair in pairs for action in pair[1:])
    return Log(Space(Labels("state", states), Labels("action", actions)), log.rows)


def on_log(target: int, given: Parameters, log: Log, policy: Any) -> Run:
    unused = [name for name in ("n_episodes", "max_steps") if given[name] is not None]
    unused += ["policy"] * (policy is not None)
    if (exploration := _exploration(given)) and target != kinds.EXPECTATION:
        unused.append("temperature" if exploration[0] == kinds.SOFTMAX else "epsilon")
    if unused:
        raise ValueError(f"A log's actions are already taken, so {unused[0]} has no effect on it.")
    initial, is_control = given["initial_values"], target != kinds.STATE_VALUE
    log = _with_named(log, initial, is_control)
    q, counts = settings.initial_table(initial, log.space, is_control), log.counts()
    if initial is None:
        log.warn_of_dead_ends(counts.sum(axis=1) > 0)
        if is_control:
            # Otherwise an action that nobody tried would beat all those that cost something.
            q[counts == 0] = -np.inf
            log = log.without_next_actions_outside(q)
    counts[~counts.any(axis=1)] = np.isfinite(q)[~counts.any(axis=1)]

    behaviour, amounts = exploration or (kinds.GIVEN_POLICY, 0)
    mean_length = len(log.rows.endings) // int((log.rows.endings != kinds.GOES_ON).sum())
    rule = _rule(target, behaviour, given, DEFAULT_DISCOUNT, mean_length)
    chances = None if exploration else evenly(counts)
    is_auto = is_word(given["learning_rate"], AUTO)
    if is_auto and not rule.trace_decay:
        if np.size(amounts) > 1:
            raise ValueError("A schedule of exploration over a log needs a learning_rate.")
        agent = new_agent(
            rule._replace(most_patience=1.0), q, chances, np.ones(1), schedule(amounts, 1), 0, 0
        )
        merged = log.merged(target == kinds.NEXT_ACTION)
        return Batches(agent, log.space, merged, given["n_passes"] or _MOST_BATCHES)
    n_passes = given["n_passes"] or (_PASSES_WITH_TRACES if is_auto else 1)
    if n_passes == 1 and max(np.size(amounts), np.size(given["learning_rate"])) > 1:
        raise ValueError("Over a log, a schedule goes by pass, so it needs n_passes above 1.")
    schedules = schedule(_rates(target, given), n_passes), schedule(amounts, n_passes)
    return Replay(new_agent(rule, q, chances, *schedules, 0, 0), log.space, log.rows, n_passes)
