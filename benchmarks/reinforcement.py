"""Agents against the usual NumPy loop over Gymnasium, and planners against sparse NumPy sweeps.

Both agents learn from as many episodes, with the same schedules. An agent's quality is its greedy
policy's exact value, as a share of the way from acting at random to the best. A plan's quality is
1 − its largest error, relative to the largest value. These jobs use no table.

`python -m benchmarks.reinforcement` prints steps a second, and how the defaults do on Gymnasium.
"""

import time

import numpy as np
from scipy import sparse

import workings as wk
from benchmarks.jobs import OURS, Job, Model, imported

_DISCOUNT = 0.99
_SCHEDULES = {"learning_rate": (0.5, 0.2, 0.05, 0.01), "epsilon": (1, 0.5, 0.2, 0.1, 0.02, 0)}
_EPISODES = {"FrozenLake-v1": 5000, "CliffWalking-v1": 1000, "Taxi-v4": 3000}
_MOST_STEPS = 200


def numpy_q_learning(name, n_episodes):
    """The greedy actions, and the number of steps."""
    env, random = imported("gymnasium.make")(name), np.random.default_rng(0)
    q, n_steps = np.zeros((env.observation_space.n, env.action_space.n)), 0
    rates, epsilons = (
        np.interp(np.linspace(0, 1, n_episodes), np.linspace(0, 1, len(points)), points).tolist()
        for points in _SCHEDULES.values()
    )
    env.reset(seed=0)
    for rate, epsilon in zip(rates, epsilons, strict=True):
        state, _ = env.reset()
        for _ in range(_MOST_STEPS):
            explores = random.random() < epsilon
            action = int(random.random() * q.shape[1] if explores else q[state].argmax())
            reached, reward, terminated, truncated, _ = env.step(action)
            future = 0 if terminated else q[reached].max()
            q[state, action] += rate * (reward + _DISCOUNT * future - q[state, action])
            state, n_steps = reached, n_steps + 1
            if terminated or truncated:
                break
    return q.argmax(axis=1), n_steps


def _our_q_learning(name, n_episodes, world):
    limit = min(imported("gymnasium.spec")(name).max_episode_steps or _MOST_STEPS, _MOST_STEPS)
    agent = wk.QLearning(n_episodes=n_episodes, max_steps=limit, random_state=0, **_SCHEDULES)
    return agent.fit(world), agent.n_steps_


def _learning(job, contender, world):
    name, n_episodes = job.model.settings["name"], job.model.settings["n_episodes"]
    model = wk.MDP.from_gymnasium(name)

    def value(policy):
        return wk.policy_evaluation(model, policy).values_ @ model.start_chances

    worst, best = value(None), value(wk.value_iteration(model))

    def learn(count=n_episodes):
        if contender == OURS:
            return _our_q_learning(name, count, world(model))
        return numpy_q_learning(name, count)

    learn(200)
    return learn, lambda result: (value(result[0]) - worst) / (best - worst)


def compiled(job, contender, table, scratch):
    return _learning(job, contender, lambda model: model)


def through_gymnasium(job, contender, table, scratch):
    """The environment's own step takes most of the time, for both."""
    return _learning(job, contender, lambda _: job.model.settings["name"])


def _numpy_value_iteration(model):
    n_actions, bounds, targets, chances, rewards, ends = model.dynamics
    shape = len(bounds) - 1, len(model.states)
    earned = sparse.csr_array((chances * rewards, targets, bounds), shape).sum(axis=1)
    onward = sparse.csr_array((chances * ~ends * model.discount, targets, bounds), shape)
    by_action = np.arange(shape[0]).reshape(-1, n_actions).T.ravel()
    earned, onward, values = earned[by_action], onward[by_action], np.zeros(shape[1])
    while True:
        before, values = values, (earned + onward @ values).reshape(n_actions, -1).max(axis=0)
        if np.abs(values - before).max() <= 1e-10 * (1 - model.discount) * np.abs(values).max():
            return values


def solve(job, contender, table, scratch):
    side = job.model.settings["side"]
    cells = np.where(np.random.default_rng(0).random((side, side)) < 0.15, "#", ".")
    cells[0, 0], cells[-1, -1] = "S", "G"
    model = wk.GridWorld(list(map("".join, cells)), slip=0.2)
    best = wk.value_iteration(model, tol=1e-13).values_
    return (
        lambda: (
            wk.value_iteration(model).values_
            if contender == OURS
            else _numpy_value_iteration(model)
        ),
        lambda values: 1 - np.abs(values - best).max() / np.abs(best).max(),
    )


def _job(title, action, peer, **settings):
    model = Model(title, {OURS: "workings.MDP", peer: "gymnasium.make"}, settings)
    return Job(model, action, "none", "world")


JOBS = [
    *(
        _job(f"Q-learning, {name}", action, "NumPy loop", name=name, n_episodes=count)
        for action in (compiled, through_gymnasium)
        for name, count in _EPISODES.items()
    ),
    *(_job(f"value iteration, {n}×{n}", solve, "SciPy sweeps", side=n) for n in (10, 200)),
]


def _steps_a_second(learn):
    learn()
    start = time.perf_counter()
    return learn()[1] / (time.perf_counter() - start)


def main():
    print("| environment | compiled steps/s | NumPy loop's | ratio |\n|---|---|---|---|")
    for name, count in _EPISODES.items():
        model = wk.MDP.from_gymnasium(name)
        ours = _steps_a_second(lambda: _our_q_learning(name, count, model))  # noqa: B023
        peer = _steps_a_second(lambda: numpy_q_learning(name, count // 5))  # noqa: B023
        print(f"| {name} | {ours:,.0f} | {peer:,.0f} | {ours / peer:.0f}× |", flush=True)
    print("\n| environment | agent, with defaults | mean return | ended |\n|---|---|---|---|")
    for name in _EPISODES:
        for kind in wk.QLearning, wk.Sarsa:
            played = kind(random_state=0).fit(name).play(name, 2000).mean()
            cells = f"{played['return'][0]:.3f} | {played['terminated'][0]:.1%}"
            print(f"| {name} | {kind.__name__} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
