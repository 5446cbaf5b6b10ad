"""Planning, against the textbooks and against trying every policy."""

import contextlib
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from support import check_formulas, formula

import workings as wk

PLANNERS = pytest.mark.parametrize("solve", [wk.value_iteration, wk.policy_iteration])


def random_arrays(seed, n_states=4, n_actions=3):
    random = np.random.default_rng(seed)
    P = random.random((n_actions, n_states, n_states)) ** 4
    P *= (random.random(P.shape) < 0.5) | (P.max(axis=2, keepdims=True) == P)
    return P / P.sum(axis=2, keepdims=True), random.normal(size=(n_states, n_actions))


@PLANNERS
@settings(max_examples=20)
@given(seed=st.integers(0, 10**6), discount=st.sampled_from([0, 0.5, 0.95]))
def test_values_are_the_best_of_every_policy(solve, seed, discount):
    (P, R), states = random_arrays(seed), np.arange(4)

    def values(actions):
        return np.linalg.solve(np.eye(4) - discount * P[actions, states], R[states, actions])

    best = np.max([values(list(p)) for p in itertools.product(range(3), repeat=4)], axis=0)
    plan = solve(wk.MDP(P, R, discount))
    np.testing.assert_allclose(plan.values_, best, atol=1e-8)
    np.testing.assert_allclose(values(plan.predict(states)), best, atol=1e-8)


@PLANNERS
def test_russell_and_norvigs_world(solve):
    plan = solve(wk.MDP.named("four-by-three"))
    book = [0.812, 0.868, 0.918, 0, 0.762, 0.660, 0, 0.705, 0.655, 0.611, 0.388]
    np.testing.assert_allclose(plan.values_, book, atol=5e-4)
    assert " →  →  → +1\n ↑  #  ↑ -1\n ↑  ←  ←  ←" in str(plan)
    assert plan.act((0, 3)) is None


def test_sutton_and_bartos_random_policy():
    world = wk.MDP.named("corners")
    top_rows = [0, -14, -20, -22, -14, -18, -20, -20]
    np.testing.assert_allclose(wk.policy_evaluation(world).values_[:8], top_rows)
    assert wk.policy_evaluation(world, n_sweeps=2).values_[:3].tolist() == [0, -1.75, -2]
    random = np.full((16, 4), 0.25)
    assert wk.policy_iteration(world, random).values_[:4].tolist() == [0, -1, -2, -3]


@PLANNERS
@pytest.mark.parametrize(
    ("model", "value", "action"),
    [
        ({"s": {"wait": [(1, "s", 0)], "go": [(1, "end", 1)]}}, 1, "go"),
        ({"s": {"go": [(1, "end", -1)], "wait": [(1, "s", 0)]}}, 0, "wait"),
        (
            {"s": {"go": [(1, "t", 1)], "wait": [(1, "s", 0)]}, "t": {"go": [(1, "end", -2)]}},
            0,
            "wait",
        ),
        (
            {
                "s": {"wait": [(1, "s", 0)], "go": [(1, "t", 1)]},
                "t": {"go": [(1, "u", 0)]},
                "u": {"go": [(1, "t", 0)]},
            },
            1,
            "go",
        ),
    ],
)
def test_loops_that_earn_nothing_with_no_discount(solve, model, value, action):
    plan = solve(wk.MDP(model, discount=1))
    assert (plan.value("s"), plan.act("s")) == (value, action)


@pytest.mark.parametrize("seed", [103, 248, 265, 445, 448])
def test_loops_that_break_even_with_no_discount(seed):
    """Each of these models has a loop of gains and losses that ties with the best policy."""
    random = np.random.default_rng(seed)

    def outcomes(count):
        rewards = [0, 0, 0, 1, -1, -2]
        return [(1 / count, random.integers(4), random.choice(rewards)) for _ in range(count)]

    model = {s: {a: outcomes(random.integers(1, 3)) for a in range(2)} for s in range(3)}
    world, finite = wk.MDP(model, discount=1), []
    for actions in itertools.product(range(2), repeat=3):
        with contextlib.suppress(ValueError):
            finite.append(wk.policy_evaluation(world, dict(enumerate(actions))).values_)
    for plan in wk.value_iteration(world), wk.policy_iteration(world):
        for values in plan.values_, wk.policy_evaluation(world, plan).values_:
            np.testing.assert_allclose(values, np.max(finite, axis=0), atol=1e-8)


@PLANNERS
def test_with_no_discount_the_policy_collects_the_values(solve):
    world = wk.MDP.named("maze", discount=1)
    plan = solve(world)
    assert plan.value((2, 0)) == wk.policy_evaluation(world, plan).value((2, 0)) == 1


@PLANNERS
@pytest.mark.parametrize(
    "world",
    [
        wk.GridWorld("S.G#.", discount=1),
        wk.GridWorld("S.G", step_reward=1, discount=1),
    ],
)
def test_endless_rewards_are_refused(solve, world):
    with pytest.raises(ValueError, match=r"State \(0, \d\) has no finite value"):
        solve(world)


def test_a_policy_that_never_ends_is_refused():
    with pytest.raises(ValueError, match="a policy that ends"):
        wk.policy_evaluation(wk.MDP.named("cliff"), lambda _: "up")


@PLANNERS
def test_stopping_early_is_reported(solve):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        plan = solve(wk.MDP.named("four-by-three"), max_iter=2)
    assert not plan.converged_
    assert "not yet settled" in str(plan)
    check_formulas(plan.show_prediction((0, 0)))


@PLANNERS
@pytest.mark.parametrize("size", [1e-12, 1e12])
def test_the_unit_of_rewards_does_not_matter(solve, size):
    P, R = random_arrays(1, 12)
    plain, scaled = solve(wk.MDP(P, R)), solve(wk.MDP(P, R * size))
    assert plain.policy_ == scaled.policy_
    np.testing.assert_allclose(scaled.values_ / size, plain.values_, rtol=1e-8)


@PLANNERS
def test_a_far_and_faint_reward_is_still_sought(solve):
    world = wk.GridWorld("G" + "." * 300, step_reward=0, goal_reward=1, discount=0.8)
    plan = solve(world)
    assert set(plan.policy_.values()) == {"left"}
    assert plan.value((0, 300)) == pytest.approx(0.8**299, rel=1e-9, abs=0)


def test_a_large_tangled_model_is_evaluated_by_sweeps():
    n, random = 4000, np.random.default_rng(0)
    places = np.repeat(np.arange(n), 4), random.integers(n, size=4 * n)
    P, R = sparse.csr_array((np.full(4 * n, 0.25), places), (n, n)), random.normal(size=n)
    values = wk.policy_evaluation(wk.MDP([P], R, 0.8)).values_
    np.testing.assert_allclose(values, R + 0.8 * P @ values, atol=1e-11)


def test_every_form_of_a_model_gives_the_same_plan():
    P, R = random_arrays(2)
    rows = [(s, a, t, P[a, s, t], R[s, a]) for a, s, t in np.argwhere(P).tolist()]
    names = ["State", "action", "next state", "probability", "reward"]
    nested = {
        s: {a: [(P[a, s, t], t, R[s, a]) for t in range(4)] for a in range(3)} for s in range(4)
    }
    by_outcome = np.repeat(R.T[:, :, None], 4, axis=2)
    expected = wk.value_iteration(wk.MDP(P, R))
    for world in (
        wk.MDP(rows),
        wk.MDP(nested),
        wk.MDP(pd.DataFrame(rows, columns=names)),
        wk.MDP(pl.DataFrame(rows, names, orient="row")),
        wk.MDP(P, by_outcome),
        wk.MDP(list(map(sparse.csr_matrix, P)), list(map(sparse.csr_matrix, by_outcome))),
    ):
        plan = wk.value_iteration(world)
        assert plan.policy_ == expected.policy_
        np.testing.assert_allclose([plan.value(s) for s in range(4)], expected.values_)


def test_every_form_of_a_policy_gives_the_same_values():
    world = wk.MDP.named("four-by-three")
    best = wk.value_iteration(world)
    actions = best.predict(world.states)
    chances = [[action == own for own in world.actions] for action in actions]
    mixed = {state: {action: 1} for state, action in best.policy_.items()}
    for policy in best, best.policy_, best.act, actions, chances, mixed:
        np.testing.assert_allclose(wk.policy_evaluation(world, policy).values_, best.values_)


def test_a_cliff_leads_to_each_start_and_a_slip_goes_to_each_side():
    world = wk.GridWorld(["S.S", "C.G"], slip=0.2, discount=1, goal_reward=5)
    q = wk.value_iteration(world, n_sweeps=1).q_values_
    assert q[0] == pytest.approx([-1, -0.9 - 10, -0.2 - 80, -0.9 - 10])
    assert q[2] == pytest.approx([-1, -0.5, 3, -0.5])
    assert world.start_chances.tolist() == [0.5, 0, 0.5, 0, 0]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: wk.GridWorld("S.\n..G"), "Line 2 of the map has 3 cells"),
        (lambda: wk.GridWorld("S.\n.x"), "Line 2 of the map has 'x'"),
        (lambda: wk.GridWorld("S nan"), "has 'nan'"),
        (lambda: wk.GridWorld(" \n"), "empty"),
        (lambda: wk.GridWorld("#G"), "no floor"),
        (lambda: wk.GridWorld(".CG"), "needs an S"),
        (lambda: wk.GridWorld("SG", slip=2), "slip must be"),
        (lambda: wk.GridWorld("SG", discount=1.1), "discount must be"),
        (lambda: wk.MDP.named("clif"), "Did you mean 'cliff'"),
        (lambda: wk.MDP({"a": {"x": [(0.5, "b", 1)]}}), "'x' in state 'a'.*0.5, not 1"),
        (lambda: wk.MDP({"a": {"x": [(2, "b", 1), (-1, "a", 1)]}}), "from 0 up"),
        (lambda: wk.MDP({"a": {"x": [(1, "b", np.nan)]}}), "not finite"),
        (lambda: wk.MDP({"a": {"x": [("b", 1, 1)]}}), "probability, next state"),
        (lambda: wk.MDP({"a": {"x": [(1, "b", 1)]}}, start="b"), "terminal"),
        (lambda: wk.MDP({"a": {"x": [(1, "b", 1)]}}, start="c"), "no state 'c'"),
        (lambda: wk.MDP({"a": {"x": [(1, "b", 1)]}}, terminal=["a"]), "Every state"),
        (lambda: wk.MDP(np.ones((2, 3, 1)), np.ones(3)), "square matrix"),
        (lambda: wk.MDP([np.eye(3)], np.ones(2)), "rewards must have the shape"),
        (lambda: wk.MDP(np.ones((1, 1, 1))), "need `rewards`"),
        (lambda: wk.policy_evaluation(wk.GridWorld("S.G"), {(0, 0): "up"}), "no action for"),
        (lambda: wk.policy_evaluation(wk.GridWorld("SG"), {(0, 0): {"up": 0.3}}), "add up to 1"),
        (lambda: wk.value_iteration(wk.GridWorld("S.", step_reward=1e308)), "too large"),
        (lambda: wk.policy_iteration(wk.GridWorld("S.", step_reward=1e308)), "too large"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("solve", [wk.value_iteration, wk.policy_iteration, wk.policy_evaluation])
def test_workings_add_up_and_are_bounded(solve):
    P, R = random_arrays(0, 40, 15)
    for world, state in (wk.MDP.named("four-by-three"), (2, 0)), (wk.MDP(P, R, 0.9), 3):
        plan = solve(world)
        check_formulas(working := plan.show_fit(2, 3))
        assert working.formulas
        assert len(str(working).splitlines()) < 900
        check_formulas(working := plan.show_prediction(state))
        assert working.formulas[-1].result.value == pytest.approx(plan.value(state), rel=1e-12)


def test_the_sweeps_shown_are_the_sweeps_made():
    world = wk.MDP.named("four-by-three")
    working = wk.value_iteration(world).show_fit(3)
    assert formula(working, "V((0, 2))").result.value == pytest.approx(0.76)
    shown = [f.result.value for f in working.formulas if f.label.startswith("V")][-9:]
    made = wk.value_iteration(world, n_sweeps=3).values_
    assert shown == made[world.allowed.any(axis=1)].tolist()
