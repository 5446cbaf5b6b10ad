"""Agents and plans with Gymnasium."""

import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import workings as wk

TARGETS = {"CliffWalking-v1": -17, "FrozenLake-v1": 0.7, "Taxi-v4": 7}


@pytest.mark.parametrize("kind", [wk.QLearning, wk.Sarsa])
@pytest.mark.parametrize("name", TARGETS)
def test_defaults_meet_the_targets(name, kind):
    """They learn from the environment's model, which is quick, and are judged in the real one."""
    agent = kind(random_state=0).fit(wk.MDP.from_gymnasium(name))
    env = gym.make(name, max_episode_steps=gym.spec(name).max_episode_steps or 100)
    policy, total = agent.policy_, 0
    n_episodes = {"CliffWalking-v1": 1, "FrozenLake-v1": 700, "Taxi-v4": 200}[name]
    env.reset(seed=0)
    for _ in range(n_episodes):
        state, is_over = env.reset()[0], False
        while not is_over:
            state, reward, terminated, truncated, _ = env.step(policy[state])
            total, is_over = total + reward, terminated or truncated
    assert total / n_episodes >= TARGETS[name]


@pytest.mark.parametrize("kind", [wk.QLearning, wk.Sarsa])
def test_stepping_an_environment_is_the_same_code_as_a_compiled_run(kind):
    agent = kind(n_episodes=100, epsilon=0.1, max_steps=150, random_state=3)
    compiled = agent.fit(wk.MDP.from_gymnasium("CliffWalking-v1")).q_values_
    returns = agent.returns_
    agent.fit("CliffWalking-v1")
    np.testing.assert_array_equal(agent.q_values_[:47], compiled[:47])
    np.testing.assert_array_equal(agent.returns_, returns)


def test_our_maps_are_gymnasiums():
    ours = wk.value_iteration(wk.MDP.named("frozen-lake"))
    np.testing.assert_allclose(wk.value_iteration("FrozenLake-v1").values_, ours.values_)
    cliff = wk.value_iteration(wk.MDP.from_gymnasium("CliffWalking-v1", discount=1))
    assert cliff.value(36) == cliff.play("CliffWalking-v1", 1)["return"][0] == -13
    assert "↑ C C C C C C C C C C G" in str(cliff)


def test_a_seed_fixes_the_environment_too():
    first, second, other = (
        wk.Sarsa(n_episodes=200, random_state=seed).fit("Blackjack-v1") for seed in (0, 0, 1)
    )
    assert first.to_frame().equals(second.to_frame())
    assert not first.to_frame().equals(other.to_frame())
    assert first.act((20, 10, 0)) in (0, 1)


class Fixed(gym.Env):
    """Always shows one observation, and pays 1 for one action."""

    def __init__(self, space, member, ends=True):
        self.observation_space = self.action_space = space
        self.member, self.ends = member, ends

    def reset(self, *, seed=None, options=None):
        return self.member, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.member, int(repr(action) == repr(self.member)), self.ends, not self.ends, {}


@pytest.mark.parametrize(
    ("space", "member", "label"),
    [
        (spaces.Discrete(3, start=-2), -1, -1),
        (spaces.MultiDiscrete([2, 3], start=[5, 0]), np.array([6, 1]), (6, 1)),
        (spaces.MultiBinary(2), np.array([1, 0], np.int8), (1, 0)),
        (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)]), (0, 1), (0, 1)),
        (spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(3)), {"a": 1, "b": 2}, (1, 2)),
    ],
)
def test_any_discrete_space(space, member, label):
    agent = wk.QLearning(n_episodes=100, random_state=0).fit(env := Fixed(space, member))
    assert agent.act(label) == label
    assert agent.play(env, 2)["return"].to_list() == [1, 1]


@pytest.mark.filterwarnings("ignore:.*time limit")
@pytest.mark.parametrize(("ends", "expected"), [(False, 10), (True, 5.5)])
def test_an_environments_time_limit_is_not_an_end(ends, expected):
    agent = wk.QLearning(n_episodes=1, learning_rate=0.5, discount=0.9, initial_values=10)
    assert agent.fit(Fixed(spaces.Discrete(1), 0, ends)).value(0) == expected


def test_what_cannot_be_tabled_is_refused():
    doubled = gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: 2 * reward)
    for call, world, message in (
        (wk.QLearning().fit, "CartPole-v1", "discrete observations"),
        (wk.QLearning().fit, "Nothing-v0", "cannot make"),
        (wk.QLearning().fit, Fixed(spaces.Discrete(2), 7), "not in its space"),
        (wk.value_iteration, "Blackjack-v1", "does not publish"),
        (wk.value_iteration, doubled, "TransformReward"),
    ):
        with pytest.raises(ValueError, match=message):
            call(world)
    with pytest.raises(MemoryError, match="states by"):
        wk.QLearning().fit(Fixed(spaces.MultiBinary(40), None))


def test_without_gymnasium_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    with pytest.raises(ImportError, match=r"workings\[gymnasium\]"):
        wk.QLearning().fit("Taxi-v4")
    assert wk.QLearning(n_episodes=50).fit(wk.GridWorld("SG")).act((0, 0)) == "right"
