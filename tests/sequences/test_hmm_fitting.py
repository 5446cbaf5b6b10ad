"""Baum-Welch, and counting from known states."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

import workings as wk

KINDS = "diag", "spherical", "full", "tied"
CASINO = wk.CategoricalHMM.from_probabilities(
    [0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]], [["1/6"] * 6, [0.1] * 5 + [0.5]], ["fair", "loaded"]
)
REGIMES = wk.GaussianHMM.from_probabilities(
    [1, 0, 0], np.full((3, 3), 0.04) + 0.88 * np.eye(3), [[0, 0], [3, 1], [0, 4]], [1, 0.5, 2]
)


@settings(max_examples=30)
@given(kind=st.sampled_from([None, *KINDS]), k=st.integers(1, 5), seed=st.integers(0, 999))
def test_baum_welch_never_lowers_the_likelihood(kind, k, seed):
    """With gaps, and with repeated values that a state could collapse onto."""
    X = (CASINO if kind is None else REGIMES).sample(60, seed)[0].round().astype(float)
    X[np.random.default_rng(seed).random(X.shape) < 0.15] = np.nan
    model = wk.CategoricalHMM(k) if kind is None else wk.GaussianHMM(k, kind)
    model.set_params(n_iter=25, tol=-np.inf, random_state=seed).fit(X, [35, 24, 1])
    history = [*model.monitor_.history, model.score(X, [35, 24, 1])]
    assert len(history) == 26
    assert np.diff(history).min() > -1e-7


def test_the_defaults_find_the_model_that_made_the_data():
    X, _ = CASINO.sample(5000, 0)
    assert wk.CategoricalHMM(2, random_state=0).fit(X).score(X) > CASINO.score(X)
    X, states = REGIMES.sample(1500, 0)
    model = wk.GaussianHMM(3, random_state=0).fit(X)
    assert model.score(X) > REGIMES.score(X)
    assert wk.adjusted_rand_score(states, model.predict(X)) > 0.95


def test_restarts_keep_the_best_and_begin_with_the_single_start():
    X = np.tile([0, 1, 2, 3, 1, 0], 20)
    one, many = (wk.CategoricalHMM(4, n_init=n, random_state=0).fit(X) for n in (1, 6))
    assert many.monitor_.restarts[0] == one.monitor_.history[-1]
    assert many.monitor_.history[-1] == max(many.monitor_.restarts) > min(many.monitor_.restarts)


def test_stopping_short_is_reported():
    with pytest.warns(ConvergenceWarning, match="after 3 steps"):
        model = wk.CategoricalHMM(2, n_iter=3, random_state=0).fit(CASINO.sample(900, 0)[0])
    assert (model.monitor_.converged, model.monitor_.iter) == (False, 3)


@pytest.mark.parametrize("kind", ["diag", "full", "tied"])
def test_units_and_offsets_change_nothing(kind):
    X = REGIMES.sample(300, 0)[0]
    scales, offsets = np.array([1e-9, 1e3]), np.array([0, 1.7e9])
    plain, moved = (
        wk.GaussianHMM(3, kind, random_state=0).fit(rows) for rows in (X, X * scales + offsets)
    )
    np.testing.assert_allclose(moved.transmat_, plain.transmat_, atol=1e-6)
    np.testing.assert_allclose(moved.covars_ / np.outer(scales, scales), plain.covars_, atol=1e-6)
    np.testing.assert_array_equal(moved.predict(X * scales + offsets), plain.predict(X))


def test_the_floor_leaves_states_that_are_far_apart_alone():
    X = np.random.default_rng(0).normal(np.repeat([0, 1e8], 200))
    np.testing.assert_allclose(wk.GaussianHMM(2, random_state=0).fit(X).covars_, 1, atol=0.2)
    assert (wk.GaussianHMM(2, min_covar=4, random_state=0).fit(X).covars_ == 4).all()


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_one_wild_row_does_not_hide_the_other_states(kind):
    X, states = REGIMES.sample(400, 0)
    X[200] = 1e12
    found = wk.GaussianHMM(4, kind, random_state=0).fit(X).predict(X)
    assert wk.adjusted_rand_score(states, found) > 0.9


@pytest.mark.parametrize("kind", KINDS)
def test_constant_and_duplicate_columns_are_harmless(kind):
    X, states = REGIMES.sample(400, 0)
    X = np.column_stack([X, np.full(400, 7.0), X[:, 0]])
    found = wk.GaussianHMM(3, kind, random_state=0).fit(X).predict(X)
    assert wk.adjusted_rand_score(states, found) > 0.85


def test_a_state_that_is_never_left_or_never_reached_still_has_probabilities():
    moves, emits = np.full((3, 3), 1 / 3), np.eye(3)
    model = wk.CategoricalHMM.from_probabilities(moves[0], moves, emits).fit([0, 0, 1])
    np.testing.assert_allclose(model.transmat_, [[0.5, 0.5, 0], moves[1], moves[2]])
    np.testing.assert_allclose(model.emissionprob_, emits)
    counted = wk.CategoricalHMM(alpha=0).fit("aab", states="xxy")
    assert counted.transmat_.tolist() == [[0.5, 0.5], [0.5, 0.5]]


WORDS = [["fish", "swim"], ["people", "fish", None], ["people", "swim", "fish"]]
TAGS = [["N", "V"], ["N", "V", "N"], ["N", None, "N"]]


@pytest.mark.parametrize(
    ("settings", "start", "after_noun", "verb_emits"),
    [
        ({"alpha": 0}, [1, 0], [0, 1], [1 / 2, 0, 1 / 2]),
        ({"alpha": 1}, [4 / 5, 1 / 5], [1 / 4, 3 / 4], [2 / 5, 1 / 5, 2 / 5]),
        ({}, [26 / 28, 2 / 28], [5 / 21, 16 / 21], [13 / 28, 4 / 28, 11 / 28]),
        ({"alpha": 0, "transmat_prior": 3}, [1, 0], [2 / 6, 4 / 6], [1 / 2, 0, 1 / 2]),
    ],
)
def test_counts_by_hand(settings, start, after_noun, verb_emits):
    model = wk.CategoricalHMM(**settings).fit(WORDS, states=TAGS)
    assert model.states_.tolist() == ["N", "V"]
    assert model.symbols_.tolist() == ["fish", "people", "swim"]
    np.testing.assert_allclose(model.startprob_, start)
    np.testing.assert_allclose(model.transmat_[0], after_noun)
    np.testing.assert_allclose(model.emissionprob_[1], verb_emits)


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_known_states_give_each_states_own_moments(kind):
    X, states = REGIMES.sample(200, 0)
    model = wk.GaussianHMM(covariance_type=kind).fit(X + 1e6, states=states)
    covariance = np.cov(X[states == 1].T, bias=True) * (np.eye(2) if kind == "diag" else 1)
    np.testing.assert_allclose(model.means_[1] - 1e6, X[states == 1].mean(axis=0), atol=1e-8)
    np.testing.assert_allclose(model.covars_[1], covariance, atol=1e-8)
    X[::3, 1] = np.nan
    rows = X[states == 1]
    known = rows[rows[:, 1] == rows[:, 1]]
    slope = np.polyfit(*known.T, 1)[0] * (kind == "full")
    mean = known[:, 1].mean() + slope * (rows[:, 0].mean() - known[:, 0].mean())
    assert model.fit(X, states=states).means_[1, 1] == pytest.approx(mean, abs=1e-7)


def test_tagging_beats_the_most_frequent_tag():
    random = np.random.default_rng(0)
    moves, emits = random.dirichlet(np.full(8, 0.2), 8), random.dirichlet(np.full(300, 0.1), 8)
    words, tags = wk.CategoricalHMM.from_probabilities(moves[0], moves, emits).sample(6000, 0)
    train, test = slice(4000), slice(4000, None)
    pairs = Counter(zip(words[train, 0], tags[train], strict=True)).most_common()
    usual = dict(pair for pair, _ in reversed(pairs))
    baseline = np.mean([usual.get(word, 0) for word in words[test, 0]] == tags[test])
    model = wk.CategoricalHMM().fit(words[train], states=tags[train])
    with pytest.warns(wk.WorkingsWarning, match="Not seen in training"):
        assert np.mean(model.predict(words[test]) == tags[test]) > baseline + 0.05


def test_baum_welch_can_go_on_from_counts_and_keeps_the_names():
    model = wk.CategoricalHMM().fit(WORDS, states=TAGS)
    before = model.score(WORDS)
    model.set_params(init_params="").fit(WORDS)
    assert model.monitor_.history[0] == pytest.approx(before)
    assert (model.states_.tolist(), model.score(WORDS) > before) == (["N", "V"], True)
    model.set_params(init_params="ste", n_components=2, random_state=0).fit(WORDS)
    assert model.states_.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("settings", "states", "message"),
    [
        ({"alpha": 1}, None, "alpha has no effect"),
        ({"n_init": 3}, TAGS, "n_init has no effect"),
        ({"n_components": 3}, TAGS, "n_components is 3"),
        ({"n_features": 9}, None, "n_features is 9"),
        ({"params": "stm"}, None, "'params' parameter"),
        ({"transmat_prior": [1, 2, 3]}, None, "transmat_prior must be one number"),
        ({}, TAGS[::-1], "one state for each observation"),
        ({}, [None] * 8, "All the states are missing"),
        ({}, [0.5] * 8, "labels or whole numbers"),
    ],
)
def test_a_refused_fit_says_why_and_leaves_the_old_model(settings, states, message):
    model = wk.CategoricalHMM().fit("abab", states="xyxy")
    with pytest.raises(ValueError, match=message):
        model.set_params(**settings).fit(WORDS, states=states)
    assert model.predict("ab").tolist() == ["x", "y"]


def test_too_many_states_are_refused_at_once():
    with pytest.raises(MemoryError, match="1,000,000 states"):
        wk.CategoricalHMM(10**6).fit([0, 1])
