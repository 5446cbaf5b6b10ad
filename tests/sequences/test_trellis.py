"""The passes agree with a sum over every path, and with hmmlearn."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hmmlearn import hmm
from hypothesis import given
from hypothesis import strategies as st

import workings as wk
from workings.engines.sequences import normals, symbols

KINDS = "diag", "spherical", "full", "tied"


def set_chain(model, random):
    k = model.n_components
    model.startprob_ = random.dirichlet(np.ones(k))
    model.transmat_ = (random.dirichlet(np.ones(k), k) + np.eye(k)) / 2


def categorical(library, k, **settings):
    model, random = library.CategoricalHMM(k, init_params="", **settings), np.random.default_rng(k)
    set_chain(model, random)
    model.emissionprob_ = random.dirichlet(np.ones(7), k)
    return model


def gaussian(library, k, kind, **settings):
    model = library.GaussianHMM(k, kind, init_params="", **{"covars_prior": 0.01} | settings)
    set_chain(model, random := np.random.default_rng(k))
    model.means_, full = random.normal(size=(k, 3)), np.eye(3) + random.random((k, 1, 1))
    by_kind = {"diag": full.diagonal(0, 1, 2), "spherical": full[:, 0, 0], "tied": full[0]}
    model.covars_ = by_kind.get(kind, full)
    return model


@pytest.fixture
def small_segments(monkeypatch):
    """So that short sequences are cut up as very long ones are."""
    for module in (symbols, normals):
        monkeypatch.setattr(module, "CELLS_PER_SEGMENT", 200)


def test_the_textbook_example():
    model = wk.CategoricalHMM.from_probabilities(
        [0.5, 0.5], [[0.8, 0.2], [0.3, 0.7]], [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]
    )
    log, path = model.decode([0, 2, 2, 1])
    assert np.exp(model.score([0, 2, 2, 1])) == pytest.approx(0.009035, rel=1e-12)
    assert (np.exp(log), path.tolist()) == (pytest.approx(0.0037044, rel=1e-12), [0, 1, 1, 1])


def with_zeros(random, shape):
    rows = random.random(shape) * (random.random(shape) < 0.75)
    rows[..., 0] += rows.sum(axis=-1) == 0
    return rows / rows.sum(axis=-1, keepdims=True)


@pytest.mark.parametrize("implementation", ["scaling", "log"])
@given(
    k=st.integers(1, 5),
    seed=st.integers(0, 10**6),
    X=st.lists(st.sampled_from([0, 1, 2, None]), min_size=1, max_size=5),
)
def test_results_equal_the_enumeration_of_all_paths(implementation, k, seed, X):
    random = np.random.default_rng(seed)
    start, moves, emits = (with_zeros(random, shape) for shape in (k, (k, k), (k, 3)))
    model = wk.CategoricalHMM.from_probabilities(start, moves, emits)
    model.set_params(implementation=implementation, n_iter=1, params="st")
    paths = np.array(list(itertools.product(range(k), repeat=len(X))))
    chances = start[paths[:, 0]] * moves[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    for states, symbol in zip(paths.T, X, strict=True):
        chances *= 1 if symbol is None else emits[states, symbol]
    assert np.exp(model.score(X)) == pytest.approx(chances.sum(), rel=1e-10, abs=0)
    if not chances.any():
        return
    shares = np.array([np.bincount(states, chances, k) for states in paths.T]) / chances.sum()
    np.testing.assert_allclose(model.predict_proba(X), shares, rtol=1e-10)
    for algorithm in ("map", "viterbi"):
        log, path = model.decode(X, algorithm=algorithm)
        own = chances[(paths == path).all(axis=1)].item()
        assert np.exp(log) == pytest.approx(own, rel=1e-10, abs=0)
    assert own == pytest.approx(chances.max(), rel=1e-10, abs=0)
    if X.count(None) < len(X):
        counts = np.zeros((k, k))
        np.add.at(counts, (paths[:, :-1], paths[:, 1:]), chances[:, None])
        is_left = counts.any(axis=1)
        expected = moves.copy()
        expected[is_left] = counts[is_left] / counts[is_left].sum(axis=1, keepdims=True)
        np.testing.assert_allclose(model.fit(X).transmat_, expected, atol=1e-10)


def check_against_peer(ours, theirs, X, lengths, names):
    assert ours.score(X, lengths) == pytest.approx(theirs.score(X, lengths), rel=1e-11)
    for criterion in ("aic", "bic"):
        expected = getattr(theirs, criterion)(X, lengths)
        assert getattr(ours, criterion)(X, lengths) == pytest.approx(expected, rel=1e-11)
    np.testing.assert_allclose(
        ours.predict_proba(X, lengths), theirs.predict_proba(X, lengths), atol=1e-9
    )
    (log, path), (their_log, their_path) = ours.decode(X, lengths), theirs.decode(X, lengths)
    assert log == pytest.approx(their_log, rel=1e-11)
    if X.dtype == float:  # Symbols give ties.
        np.testing.assert_array_equal(path, their_path)
    firsts = np.cumsum([0, *lengths[:-1]])
    moves = theirs.transmat_[np.roll(path, 1), path]
    moves[firsts] = theirs.startprob_[path[firsts]]
    emitted = theirs._compute_log_likelihood(X)[np.arange(len(X)), path]
    assert np.log(moves).sum() + emitted.sum() == pytest.approx(log, rel=1e-11)
    ours.fit(X, lengths), theirs.fit(X, lengths)
    np.testing.assert_allclose(ours.monitor_.history, theirs.monitor_.history, rtol=1e-10)
    for name in ["startprob_", "transmat_", *names]:
        expected = getattr(theirs, name)
        if name == "covars_" and theirs.covariance_type == "spherical":
            expected = theirs._covars_[:, None] * np.eye(3)  # Its own getter repeats them.
        np.testing.assert_allclose(getattr(ours, name), expected, atol=1e-8, err_msg=name)


LENGTHS = [1, 1100, 2, 30, 17, 450]
THREE_STEPS = {"n_iter": 3, "tol": 0}


@pytest.mark.parametrize(
    ("k", "implementation"),
    [(2, "scaling"), (3, "scaling"), (12, "scaling"), (16, "scaling"), (37, "scaling"), (5, "log")],
)
@pytest.mark.parametrize("is_cut", [False, True])
def test_symbols_agree_with_hmmlearn(k, implementation, is_cut, request):
    if is_cut:
        request.getfixturevalue("small_segments")
    ours = categorical(wk, k, implementation=implementation, **THREE_STEPS)
    theirs = categorical(hmm, k, implementation="scaling", **THREE_STEPS)
    X = ours.sample(sum(LENGTHS), random_state=0)[0]
    check_against_peer(ours, theirs, X, LENGTHS, ["emissionprob_"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("k", [2, 6])
def test_numbers_agree_with_hmmlearn(kind, k, small_segments):
    ours, theirs = (gaussian(library, k, kind, **THREE_STEPS) for library in (wk, hmm))
    X = ours.sample(sum(LENGTHS), random_state=0)[0]
    check_against_peer(ours, theirs, X, LENGTHS, ["means_", "covars_"])


@pytest.mark.parametrize(("kind", "params"), [("diag", "stmc"), ("full", "mc"), ("tied", "stm")])
def test_priors_and_params_agree_with_hmmlearn(kind, params):
    settings = {"startprob_prior": 2, "transmat_prior": 1 + 9 * np.eye(3), "params": params}
    settings |= {"means_prior": 1.5, "means_weight": 4, "covars_weight": 6, "n_iter": 2, "tol": 0}
    ours, theirs = (gaussian(library, 3, kind, **settings) for library in (wk, hmm))
    X = ours.sample(200, random_state=0)[0]
    check_against_peer(ours, theirs, X, [150, 50], ["means_", "covars_"])


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize("runs", [(1000, 2000, 0), (500, 1100, 500), (100, 90, 0)])
def test_a_state_that_falls_far_behind_is_not_lost(k, runs):
    """With no moves, each state has one path. Scaling alone would keep the wrong one."""
    emits = np.array([[0.9, 0.1], [0.1, 0.9], [0.99, 0.01]])[:k]
    model = wk.CategoricalHMM.from_probabilities(np.full(k, 1 / k), np.eye(k), emits)
    X = np.repeat([0, 1, 0], runs)
    logs = np.log(emits)[:, X].sum(axis=1) - np.log(k)
    total = np.logaddexp.reduce(logs)
    assert model.score(X) == pytest.approx(total, rel=1e-12)
    np.testing.assert_allclose(
        model.predict_proba(X)[[0, -1]], [np.exp(logs - total)] * 2, atol=1e-9
    )


def test_paths_that_never_merge_are_corrected_across_segments(small_segments):
    model = wk.CategoricalHMM.from_probabilities([0.5, 0.5], np.eye(2), [[0.9, 0.1], [0.1, 0.9]])
    assert model.predict(np.repeat([0, 1], [400, 401])).all()


def test_a_wild_value_next_to_a_state_that_cannot_be_reached():
    model = wk.GaussianHMM.from_probabilities([1, 0], np.eye(2), [0, 100], [1, 1])
    assert model.score([0.0, 100.0]) == pytest.approx(-5000 - np.log(2 * np.pi))
    assert model.predict_proba([0.0, 100.0]).tolist() == [[1, 0], [1, 0]]
    assert np.isfinite(model.predict_proba([0.0, 1e200])).all()


def test_an_impossible_sequence_has_likelihood_0_and_no_path():
    model = wk.CategoricalHMM.from_probabilities([1, 0], np.eye(2), {0: {"a": 1}, 1: {"b": 1}})
    X = [["a", "a"], ["a", "b", "b"]]
    assert model.score_sequences(X).tolist() == [0, -np.inf]
    for algorithm in ("viterbi", "map"):
        with pytest.warns(wk.WorkingsWarning, match="No path .* sequence 2"):
            log, paths = model.decode(X, algorithm=algorithm)
        assert (log, [path.tolist() for path in paths]) == (-np.inf, [[0, 0], [None] * 3])
    with pytest.warns(wk.WorkingsWarning, match="NaN"):
        possible, impossible = model.predict_proba(X)
    assert possible.tolist() == [[1, 0], [1, 0]]
    assert np.isnan(impossible).all()
    with pytest.raises(ValueError, match="Sequence 2 is impossible"):
        model.fit(X)


@pytest.mark.parametrize("k", [2, 3])
def test_a_tie_goes_to_the_first_state_despite_rounding(k):
    start, chances = np.array([0.1, 0.9, 0][:k]), np.array([0.9, 0.1, 0.5][:k]) / 3
    for order in (np.arange(k), np.array([1, 0, 2][:k])):
        emits = np.column_stack([chances, 1 - chances])[order]
        model = wk.CategoricalHMM.from_probabilities(start[order], np.full((k, k), 1 / k), emits)
        for algorithm in ("viterbi", "map"):
            assert model.decode([0, None], algorithm=algorithm)[1].tolist() == [0, 0]


def test_ten_million_symbols_decode_in_little_more_memory_than_the_path():
    model = wk.CategoricalHMM.from_probabilities(
        [1 / 3] * 3,
        np.full((3, 3), 0.05) + 0.85 * np.eye(3),
        np.full((3, 3), 0.1) + 0.7 * np.eye(3),
    )
    X = np.tile(np.repeat([0, 1, 2, 1], 25), 100_000)
    model.decode(X[:9])
    tracemalloc.start()
    log, path = model.decode(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    moves = len(X) // 25 - 1
    expected = np.log([1 / 3, 0.8, 0.05, 0.9]) @ [1, len(X), moves, len(X) - 1 - moves]
    assert (np.array_equal(path, X), log) == (True, pytest.approx(expected, rel=1e-9))
    assert peak < 1.1 * path.nbytes


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_a_missing_number_is_integrated_out(kind):
    model = gaussian(wk, 3, kind)
    X = model.sample(40, random_state=0)[0]
    narrow = hmm.GaussianHMM(3, "full")
    narrow.startprob_, narrow.transmat_ = model.startprob_, model.transmat_
    narrow.means_, narrow.covars_ = model.means_[:, :2], model.covars_[:, :2, :2]
    X[:, 2] = np.nan
    X = np.vstack([X, np.full(3, np.nan)])
    assert model.score(X) == pytest.approx(narrow.score(X[:-1, :2]), rel=1e-11)


@pytest.mark.parametrize("kind", [None, "diag", "full"])
def test_the_number_of_threads_changes_nothing(kind, small_segments):
    source = categorical(wk, 3) if kind is None else gaussian(wk, 3, kind)
    X, results = source.sample(sum(LENGTHS), random_state=0)[0], []
    for n_jobs, n_init in itertools.product((1, 3), (1, 2)):
        model = type(source)(3, random_state=1, n_jobs=n_jobs, n_init=n_init, **THREE_STEPS)
        if kind is not None:
            model.set_params(covariance_type=kind)
        model.fit(X, LENGTHS)
        results.append((model.predict_proba(X, LENGTHS).tobytes(), model.decode(X, LENGTHS)[0]))
    assert results[:2] == results[2:]


def test_a_sequence_does_not_depend_on_the_rest_of_its_batch():
    model = categorical(wk, 5)
    X = np.split(model.sample(90, random_state=0)[0], [2, 40])
    for alone, shares, path in zip(X, model.predict_proba(X), model.predict(X), strict=True):
        np.testing.assert_array_equal(model.predict_proba(alone), shares)
        np.testing.assert_array_equal(model.predict(alone), path)


def test_samples_follow_the_model():
    model = categorical(wk, 3)
    X, states = model.sample(150_000, random_state=0)
    counted = wk.CategoricalHMM(alpha=0).fit(X, states=states)
    np.testing.assert_allclose(counted.transmat_, model.transmat_, atol=0.01)
    np.testing.assert_allclose(counted.emissionprob_, model.emissionprob_, atol=0.01)
    stationary = model.get_stationary_distribution()
    np.testing.assert_allclose(stationary, categorical(hmm, 3).get_stationary_distribution())
    np.testing.assert_allclose(np.bincount(states) / len(X), stationary, atol=0.01)
    assert {model.sample(1, seed, currstate=2)[1][0] for seed in range(9)} == {2}
    source = gaussian(wk, 2, "full")
    X, states = source.sample(40_000, random_state=0)
    np.testing.assert_allclose(np.cov(X[states == 1].T), source.covars_[1], atol=0.08)
