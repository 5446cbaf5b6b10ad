"""Agents in compiled worlds and on logs, against known answers and plain Python."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import ConvergenceWarning
from support import check_formulas, formula

import workings as wk

CLIFF, WALK = wk.MDP.named("cliff"), wk.MDP.named("random-walk")
CONTROLLERS = [wk.QLearning(), wk.Sarsa(), wk.Sarsa(expected=True)]
COLUMNS = ["state", "action", "reward", "next_state", "terminated", "truncated"]


def random_log(n_rows=300, seed=0):
    random, rows, state = np.random.default_rng(seed), [], 0
    for _ in range(n_rows):
        action, reached = random.integers(3).item(), random.integers(5).item()
        ends, is_cut = (random.random(2) < 0.1).tolist()
        rows.append((state, action, random.normal(state - action), reached, ends, is_cut))
        state = random.integers(5).item() if ends or is_cut else reached
    return rows


@pytest.mark.parametrize("trace_decay", [0, 0.7, 1])
def test_the_random_walk_tends_to_sixths(trace_decay):
    td = wk.TDPrediction(trace_decay=trace_decay, n_episodes=50_000, random_state=0).fit(WALK)
    np.testing.assert_allclose(td.predict(list("ABCDE")), np.arange(1, 6) / 6, atol=0.025)


def test_on_the_cliff_q_learning_is_shortest_and_sarsa_earns_more_while_learning():
    given = {"epsilon": 0.1, "learning_rate": (0.5, 0.05), "n_episodes": 2000, "random_state": 0}
    bold, careful = wk.QLearning(**given).fit(CLIFF), wk.Sarsa(**given).fit(CLIFF)
    assert bold.score(CLIFF) == -13
    assert careful.score(CLIFF) in (-15, -17)
    assert careful.returns_[-1000:].mean() > bold.returns_[-1000:].mean() + 15
    assert formula(bold.show_prediction((3, 0)), "V((3, 0))").result.value == pytest.approx(-13)


@pytest.mark.parametrize(
    ("name", "seed"),
    [(name, 0) for name in ("cliff", "maze", "corners", "frozen-lake")]
    + [("four-by-three", seed) for seed in range(4)],
)
def test_q_learning_reaches_value_iterations_policy(name, seed):
    world = wk.MDP.named(name)
    agent = wk.QLearning(random_state=seed).fit(world)
    values = wk.policy_evaluation(world, agent).values_
    np.testing.assert_allclose(values, wk.value_iteration(world).values_, atol=1e-8)


def test_a_run_is_not_made_long_where_random_episodes_are():
    assert len(wk.QLearning(random_state=0).fit(wk.MDP.named("cliff", slip=0.1)).returns_) == 10_000


def test_expected_sarsa_learns_the_values_of_its_own_exploring():
    agent = wk.Sarsa(expected=True, temperature=1, learning_rate=1, random_state=0).fit(
        world := wk.MDP.named("corners")
    )
    weights = np.exp(agent.q_values_) + 1e-300
    exact = wk.policy_evaluation(world, weights / weights.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(agent.q_values_, exact.q_values_, atol=1e-6)


@pytest.mark.parametrize(("ends", "expected"), [((False, True), 5.0), ((True, False), 0.5)])
def test_a_time_limit_is_not_an_end(ends, expected):
    given = {"learning_rate": 0.5, "discount": 0.9, "initial_values": {("b", "go"): 10}}
    world = wk.MDP({"a": {"go": [(1, "b", 1, ends[0])]}, "b": {"go": [(1, "a", 0)]}}, start="a")
    done = {"state": ["a"], "action": ["go"], "reward": [1], "next_state": ["b"], "done": [True]}
    for kind in wk.QLearning, wk.Sarsa:
        for log in [("a", "go", 1, "b", *ends)], done | {"truncated": [ends[1]]}:
            assert kind(**given).fit(log).value("a") == expected
        agent = kind(**given, n_episodes=1, max_steps=1)
        assert formula(agent.show_fit(world), "Q(a, go)").result.value == expected
        assert agent.value("a") == expected


@pytest.mark.parametrize(
    ("exploration", "shares"),
    [
        ({"epsilon": 0}, [0.5, 0, 0.5]),
        ({"epsilon": 0.3}, [0.45, 0.1, 0.45]),
        ({"epsilon": (1, 0)}, [5 / 12, 1 / 6, 5 / 12]),
        ({"temperature": 2}, np.array([np.e, 1, np.e]) / (2 * np.e + 1)),
        ({"temperature": 1e-300}, [0.5, 0, 0.5]),
    ],
)
def test_how_often_each_action_is_taken(exploration, shares):
    arms = {action: [(1, "end", reward)] for action, reward in enumerate([2, 0, 2])}
    world = wk.MDP({"s": arms, "other": {"barred": [(1, "end", 9)]}}, start="s")
    values = {("s", 0): 2, ("s", 2): 2}
    agent = wk.QLearning(**exploration, initial_values=values, random_state=0).fit(world)
    np.testing.assert_allclose(agent.visits_[0] / agent.n_steps_, [*shares, 0], atol=0.015)
    assert agent.act("s") == 0


@pytest.mark.parametrize("kind", ["q", "sarsa", "expected"])
def test_replay_equals_the_textbook_update(kind):
    rows, q = [row[:5] for row in random_log() if not row[5]], np.zeros((5, 3))
    next_actions = np.random.default_rng(1).integers(3, size=len(rows))
    for (state, action, reward, reached, ends), following in 2 * [*zip(rows, next_actions)]:  # noqa: B905
        best = q[reached].max()
        mean = 0.8 * best + 0.2 * q[reached].mean()
        future = {"q": best, "sarsa": q[reached, following], "expected": mean}[kind]
        q[state, action] += 0.3 * (reward + 0.9 * future * (not ends) - q[state, action])
    agent = {"q": wk.QLearning(), "sarsa": wk.Sarsa()}.get(
        kind, wk.Sarsa(expected=True, epsilon=0.2)
    )
    log = pd.DataFrame(rows, columns=COLUMNS[:5]).assign(next_action=next_actions)
    agent.set_params(learning_rate=0.3, discount=0.9, n_passes=2).fit(log)
    np.testing.assert_allclose(agent.q_values_, q, rtol=1e-12)


@pytest.mark.parametrize("traces", ["accumulating", "replacing"])
def test_traces_equal_the_textbook_update(traces):
    rows, values, trace = random_log(), np.zeros(5), np.zeros(5)
    for state, _, reward, reached, ends, is_cut in rows:
        trace *= 0.9 * 0.6
        trace[state] = 1 + trace[state] * (traces == "accumulating")
        values += 0.1 * trace * (reward + 0.9 * values[reached] * (not ends) - values[state])
        trace *= not (ends or is_cut)
    td = wk.TDPrediction(trace_decay=0.6, traces=traces, learning_rate=0.1, discount=0.9).fit(rows)
    np.testing.assert_allclose(td.values_, values, atol=1e-8)


def test_a_log_gives_the_values_of_its_own_model_in_any_order():
    log = pl.DataFrame(random_log(), COLUMNS, orient="row")
    model = wk.MDP(log.with_columns(probability=1 / pl.len().over("state", "action")))
    best = wk.value_iteration(model)
    for table in log, log.sort("reward"), log.to_pandas(), log.to_dicts():
        agent = wk.QLearning().fit(table)
        np.testing.assert_allclose(agent.q_values_, best.q_values_, atol=1e-7)
    shares = pd.crosstab(log["state"], log["action"], normalize="index").to_numpy()
    logged = wk.policy_evaluation(model, shares)
    np.testing.assert_allclose(wk.TDPrediction().fit(log).values_, logged.values_, atol=1e-7)
    np.testing.assert_allclose(wk.Sarsa(expected=True).fit(log).q_values_, logged.q_values_, 1e-7)


def test_you_are_the_predictor():
    """Sutton and Barto's example 6.4: batch TD values A by B, not by A's own return."""
    rewards = [0, 0, 1, 1, 1, 1, 1, 1, 0]
    log = {"state": ["A", *"B" * 8], "reward": rewards, "next_state": ["B", *[None] * 8]}
    assert wk.TDPrediction(discount=1).fit(log).values_.tolist() == [0.75, 0.75]


def test_sarsa_takes_the_next_action_from_the_next_row_of_the_episode():
    rows = [("a", "x", 0, "b", False), ("b", "x", 1, None, True), ("b", "y", 9, None, True)]
    assert wk.Sarsa(discount=1).fit(rows).value("a") == 1
    apart = pl.DataFrame(rows, COLUMNS[:5], orient="row").with_columns(episode=pl.Series([1, 2, 3]))
    assert wk.Sarsa(discount=1).fit(apart).value("a") == 5


@pytest.mark.parametrize("agent", CONTROLLERS)
def test_an_action_that_the_log_never_tried_is_not_chosen(agent):
    rows = [((0, 1), "walk", -5, (0, 2)), ((0, 2), "swim", -1, None)]
    assert agent.fit(rows).policy_ == {(0, 1): "walk", (0, 2): "swim"}
    assert agent.value((0, 1)) == pytest.approx(-5.99)


@pytest.mark.parametrize(
    ("agent", "world", "message"),
    [
        (wk.QLearning(n_episodes=3, max_steps=5), CLIFF, "ran to the time limit"),
        (wk.Sarsa(n_episodes=3, max_steps=5), wk.MDP.named("maze"), "never earned a reward"),
        (wk.TDPrediction(n_episodes=3), wk.GridWorld("S.", discount=1), "must be below 1"),
        (wk.QLearning(discount=1, n_passes=50), [("a", "x", 1, "a")], "still changing"),
    ],
)
def test_not_settling_is_reported(agent, world, message):
    with pytest.warns(ConvergenceWarning, match=message):
        agent.fit(world)


def test_a_state_that_a_log_never_leaves_is_reported():
    with pytest.warns(wk.WorkingsWarning, match="never leaves.*'b'"):
        assert wk.QLearning().fit([("a", "x", 1, "b")]).values_.tolist() == [1, 0]


ROW = [("a", "x", 1, None)]


@pytest.mark.parametrize(
    ("agent", "world", "message"),
    [
        (wk.QLearning(epsilon=2), CLIFF, "'epsilon'"),
        (wk.QLearning(learning_rate=[]), CLIFF, "'learning_rate'"),
        (wk.QLearning(epsilon=0.1, temperature=1), CLIFF, "not both"),
        (wk.QLearning(n_passes=2), CLIFF, "for a log"),
        (wk.QLearning(initial_values=[1, 2]), CLIFF, "shape"),
        (wk.QLearning(initial_values={"a": 2}), ROW, r"\(state, action\)"),
        (wk.QLearning(epsilon=0.1), ROW, "epsilon has no effect"),
        (wk.QLearning(n_episodes=5), ROW, "n_episodes has no effect"),
        (wk.QLearning(learning_rate=(1, 0.1)), ROW, "n_passes"),
        (wk.QLearning(), [("a", "x", None, "b")], "Row 1 .* no finite reward"),
        (wk.QLearning(), [*ROW, (None, "x", 1, "b")], "Row 2 .* no state"),
        (wk.QLearning(), [("a", "x", 1, None, False)], "not terminated"),
        (wk.QLearning(), [("a", "x", 1, "b", "perhaps")], "true or false"),
        (wk.QLearning(), [("a", "x", "much", "b", True)], "must hold numbers"),
        (wk.QLearning(), {"state": [1], "next_state": [2]}, "needs a column 'action'"),
        (wk.QLearning(), [], "empty"),
        (wk.QLearning(n_episodes=5), wk.GridWorld("S.", step_reward=1e308), "too large"),
        (wk.QLearning(), [("a", "x", 1e308, "a")], "too large"),
        (wk.TDPrediction(traces="replacing"), WALK, "trace_decay"),
    ],
)
def test_bad_input_is_named(agent, world, message):
    with pytest.raises(ValueError, match=message):
        agent.fit(world)
    assert not agent.__sklearn_is_fitted__()


def test_too_many_episodes_are_refused_at_once():
    with pytest.raises(MemoryError, match="episodes"):
        wk.QLearning(n_episodes=10**13).fit(CLIFF)


@pytest.mark.parametrize(
    "agent",
    [
        wk.QLearning(),
        wk.QLearning(learning_rate="1/n"),
        wk.Sarsa(),
        wk.Sarsa(learning_rate=0.4),
        wk.Sarsa(expected=True),
        wk.Sarsa(expected=True, temperature=0.5),
        wk.Sarsa(expected=True, epsilon=0.2, learning_rate=0.4),
        wk.TDPrediction(),
        wk.TDPrediction(trace_decay=0.8),
        wk.TDPrediction(trace_decay=0.8, traces="replacing", learning_rate=0.2),
    ],
)
@pytest.mark.parametrize("world", [wk.MDP.named("four-by-three"), random_log(25)])
def test_the_working_adds_up_and_is_the_fit(agent, world):
    n_episodes = 30 if isinstance(world, wk.MDP) else None
    agent.set_params(n_episodes=n_episodes, random_state=1)
    fitted = agent.fit(world).to_frame()
    working = agent.show_fit(world, n_updates=40)
    check_formulas(working)
    assert sum(f.label == "δ" for f in working.formulas) == min(40, agent.n_steps_)
    assert max(map(len, str(working).splitlines())) <= 80
    assert agent.to_frame().equals(fitted)
    check_formulas(agent.show_prediction(agent.states_[0]))


def test_the_working_skips_to_updates_that_change_something():
    working = wk.QLearning(n_episodes=300, random_state=0).show_fit(wk.MDP.named("frozen-lake"))
    assert "Skipped" in str(working)
    assert sum(f.label == "δ" and f.result.value != 0 for f in working.formulas) == 14
