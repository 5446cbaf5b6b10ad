"""Classes, weights, probabilities, limits, errors, files and workings."""

import logging
import tracemalloc

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import check_formulas, regression_table

import workings as wk
from workings.svm import training


def table(n_rows=300, n_classes=4, n_columns=6):
    return make_classification(
        n_rows, n_columns, n_informative=4, n_classes=n_classes, random_state=1
    )


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"kernel": "linear", "decision_function_shape": "ovo"},
        {"break_ties": True},
        {"class_weight": "balanced"},
        {"class_weight": {0: 3, 1: 0.5}, "C": 2, "gamma": "auto"},
    ],
    ids=str,
)
def test_attributes_and_answers_are_scikit_learns(settings, n_classes):
    (X, y), new = table(n_classes=n_classes), np.random.default_rng(0).normal(size=(500, 6))
    ours, theirs = (module.SVC(tol=1e-8, **settings).fit(X + 1, y) for module in (wk, svm))
    names = "support_ support_vectors_ n_support_ dual_coef_ intercept_ class_weight_ shape_fit_"
    for name in names.split() + ["coef_"] * ("kernel" in settings):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-3)
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))
    np.testing.assert_allclose(
        ours.decision_function(new), theirs.decision_function(new), atol=1e-3
    )


@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
def test_sample_weights_are_scikit_learns(name):
    (X, y), weights = table(n_classes=2), np.random.default_rng(0).uniform(0.1, 3, 300)
    ours, theirs = (getattr(m, name)(gamma=0.1, tol=1e-8).fit(X, y, weights) for m in (wk, svm))
    np.testing.assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-3)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)


@pytest.mark.parametrize("nu", [0.05, 0.4, 1])
def test_nu_bounds_the_outliers_and_the_support_vectors(nu):
    X = table()[0]
    model = wk.OneClassSVM(nu=nu).fit(X)
    assert np.mean(model.predict(X) < 0) <= nu <= len(model.support_) / len(X)
    expected = model.dual_coef_[0] @ np.exp(
        -model.gamma_ * ((model.support_vectors_ - X[0]) ** 2).sum(1)
    )
    assert model.score_samples(X[:1]) == pytest.approx([expected])


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_support_counts_the_rows_that_were_left_out(kernel):
    X = np.array([[9.0, 9], [1, 1], [5, 5], [2, 0], [2, 3]])
    X = X @ X.T if kernel == "precomputed" else X
    model = wk.SVC(kernel=kernel).fit(X, [None, "no", "no", "no", "yes"], [1, 1, 0, 1, 1])
    assert model.support_.tolist() == [1, 4]
    assert model.decision_function(X) == pytest.approx([8.6, -1, 3.8, -1.4, 1])
    assert model.show_prediction(X[0].tolist()).formulas[-1].result.value == pytest.approx(8.6)


@pytest.mark.parametrize("C", [1, np.inf])
def test_a_class_of_no_weight_is_never_predicted(C):
    X, y = [[0], [1], [4], [5], [8], [9]], [0, 0, 1, 1, 2, 2]
    by_class = wk.SVC(C=C, class_weight={0: 0, 1: 1, 2: 1}, probability=True).fit(X, y)
    by_row = wk.SVC(C=C, probability=True).fit(X, y, [0, 0, 1, 1, 1, 1])
    for model in (by_class, by_row):
        assert set(model.predict(X)) == set(model.predict_proba(X).argmax(axis=1)) == {1, 2}


def test_a_precomputed_kernel_is_cut_both_ways_by_cross_validation():
    X, y = table()
    given = cross_val_score(wk.SVC(kernel="precomputed"), X @ X.T, y)
    np.testing.assert_allclose(given, cross_val_score(svm.SVC(kernel="linear"), X, y), atol=0.02)


@pytest.mark.parametrize("break_ties", [False, True])
@pytest.mark.parametrize("n_classes", [2, 5])
def test_probabilities_are_calibrated_and_change_no_prediction(n_classes, break_ties):
    X, y = table(3000, n_classes)
    model = wk.SVC(probability=True, random_state=0, break_ties=break_ties).fit(X[:600], y[:600])
    plain, shares = wk.SVC(break_ties=break_ties).fit(X[:600], y[:600]), model.predict_proba(X)
    np.testing.assert_array_equal(shares.argmax(axis=1), plain.predict(X))
    np.testing.assert_array_equal(model.predict_log_proba(X).argmax(axis=1), model.predict(X))
    peer = CalibratedClassifierCV(svm.SVC(), ensemble=False).fit(X[:600], y[:600])
    assert log_loss(y[600:], shares[600:]) < 1.02 * log_loss(y[600:], peer.predict_proba(X[600:]))
    assert not hasattr(plain, "predict_proba")
    with pytest.raises(ValueError, match="fitted with probability=False"):
        plain.set_params(probability=True).predict_proba(X)


def test_the_working_says_when_the_vote_overrules_the_strengths():
    X, y = table(400, 5)
    model = wk.SVC(probability=True, random_state=0).fit(X, y)
    closest = np.diff(np.sort(model.predict_proba(X))[:, -2:]).ravel().argsort()[:30]
    workings = [model.show_prediction(row.tolist()) for row in X[closest]]
    assert any("so they swap" in str(working) for working in workings)
    for working in workings:
        check_formulas(working)


@pytest.mark.parametrize("cls", [wk.SVC, wk.SVR, wk.OneClassSVM])
def test_running_out_of_steps_is_reported(cls):
    with pytest.warns(ConvergenceWarning, match="after 5 steps the gap is"):
        model = cls(max_iter=5).fit(*table(n_classes=2))
    assert (model.fit_status_, model.n_iter_) == (1, 5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_cache_keeps_to_its_size_over_all_threads(n_classes):
    X, y = table(3000, n_classes, 80)

    def peak(megabytes):
        tracemalloc.start()
        wk.SVC(cache_size=megabytes, n_jobs=3, C=30).fit(X, y)
        used = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        return used

    peak(0.001)  # This one may compile.
    assert 2 < peak(10) - peak(0.001) < 11


def test_progress_is_reported_and_an_interrupt_leaves_no_model(monkeypatch, capsys, caplog):
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_REPORTS", 0)
    X, y = table(1200, 3)
    with caplog.at_level(logging.INFO, "workings.progress"):
        wk.SVC().fit(X, y)
    assert "SVC: pair 1 of 3, 0 steps, gap 2 (stops at 0.001)" in caplog.text
    assert "SVC" not in capsys.readouterr().err
    wk.SVR(verbose=True).fit(X, y)
    assert "support vectors" in capsys.readouterr().err

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "report_progress", interrupt)
    with pytest.raises(KeyboardInterrupt):
        (model := wk.SVC()).fit(X, y)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"kernel": "precomputed"}, np.ones((2, 3)), "square matrix, but X is 2 by 3"),
        ({"kernel": "precomputed"}, [[1, np.nan], [0, 1]], "none missing"),
        ({"kernel": "precomputed", "scale": True}, np.eye(2), "cannot be scaled"),
        ({"kernel": "poly", "degree": 40, "gamma": 1}, [[1e5], [2e5]], "exceeds 1e140"),
        ({"kernel": "poly", "degree": 10**30}, np.eye(2), "'degree' parameter"),
        ({"kernel": np.dot}, np.eye(2), "'kernel' parameter"),
        ({"break_ties": True, "decision_function_shape": "ovo"}, np.eye(2), "break_ties"),
    ],
)
def test_bad_settings_name_their_cause(settings, X, message):
    with pytest.raises(ValueError, match=message):
        wk.SVC(**settings).fit(X, [0, 1]).predict(X)


def test_a_row_that_overflows_is_an_error():
    with pytest.raises(ValueError, match="Row 2 has numbers so large"):
        wk.SVC(kernel="poly").fit([[1], [2]], [0, 1]).predict([[1], [1e200]])
    with pytest.raises(ValueError, match="numbers in this fit overflow"):
        wk.OneClassSVM(kernel="linear").fit([[1e300], [1e300]])


def test_many_levels_give_the_model_of_their_indicators():
    random = np.random.default_rng(0)
    towns, sizes = random.permutation(300) % 60, random.normal(size=300)
    X, y = pl.DataFrame({"size": sizes, "town": [f"{t:02}" for t in towns]}), sizes + towns % 2
    ours = wk.SVR(scale=False, tol=1e-8).fit(X, y)
    by_hand = np.column_stack([sizes, np.eye(60)[towns]])
    theirs = svm.SVR(tol=1e-8).fit(by_hand, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(by_hand), atol=1e-5)
    np.testing.assert_array_equal(ours.support_vectors_, by_hand[ours.support_])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "precomputed"])
@pytest.mark.parametrize("cls", [wk.SVC, wk.SVR, wk.OneClassSVM])
def test_every_kernel_saves_and_shows_its_working(cls, kernel, form, tmp_path):
    X, y = table(40, 3)
    X = (X + 3) @ (X + 3).T if kernel == "precomputed" else form(X + 3)
    model = cls(kernel=kernel)
    check_formulas(model.show_fit(X, y))
    wk.save(model, tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.slacks_, model.slacks_)
    working = loaded.show_prediction(X[7:8])
    check_formulas(working)
    expected = np.ravel(getattr(model, "decision_function", model.predict)(X[7:8]))
    shown = [formula.result.value for formula in working.formulas[-len(expected) :]]
    assert shown == pytest.approx(expected)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("support", 40),
        ("counts", 39),
        ("vector_columns", 6),
        ("vector_columns", 0.5),
        ("vector_starts", 0),
        ("betas", np.nan),
        ("slopes", -1),
        ("flags", 2),
    ],
)
def test_a_bad_saved_array_is_refused(key, value):
    X, y = table(40, 3)
    model = wk.SVC(probability=True).fit(sparse.csr_array(X), y)
    state = {name: array.copy() for name, array in model.saved_state().items()}
    state[key].flat[-1] = value
    with pytest.raises(ValueError, match=r"^its "):
        model.restore_state(state)


def test_scaling_standardises_a_regressors_target_too():
    X, y = regression_table(80, 3)
    pipeline = make_pipeline(StandardScaler(), svm.SVR(tol=1e-8))
    peer = TransformedTargetRegressor(pipeline, transformer=StandardScaler()).fit(X, 1e5 * y)
    check_formulas((model := wk.SVR(scale=True, tol=1e-8)).show_fit(X, 1e5 * y))
    np.testing.assert_allclose(model.predict(X), peer.predict(X), atol=1)
