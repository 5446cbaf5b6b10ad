"""Raw tables, targets in any units, weights set by hand, bad input and damaged files."""

import io
import pickle
import zipfile

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from support import mixed_table

import workings as wk

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(size=(300, 3))
AMOUNTS = X[:, 0] ** 2 + X[:, 1]


def test_raw_penguins_are_learned(penguins):
    assert wk.evaluate(wk.MLPClassifier(random_state=0), *penguins).score > 0.97


@pytest.mark.parametrize(("unit", "offset"), [(1e5, 3e5), (1e-9, 0), (1, 1.8e9)])
def test_with_scaling_a_target_may_be_in_any_units(unit, offset):
    model = wk.MLPRegressor(scale=True, random_state=0)
    plain = model.fit(X, AMOUNTS).predict(X)
    assert model.score(X, AMOUNTS) > 0.95
    in_units = model.fit(X * unit + offset, AMOUNTS * unit + offset).predict(X * unit + offset)
    np.testing.assert_allclose((in_units - offset) / unit, plain, atol=0.01)


def test_with_scaling_counts_may_be_large():
    counts = 1e6 * np.exp(X[:, 0] / 2)
    model = wk.MLPRegressor("poisson", (), solver="lbfgs", scale=True, random_state=0)
    np.testing.assert_allclose(model.fit(X, counts).predict(X), counts, rtol=0.01)


@pytest.mark.parametrize("rate", [0.7, 10, 1e200])
def test_divergence_is_an_error_that_leaves_the_earlier_model(rate):
    model = wk.MLPRegressor(solver="sgd", random_state=0, max_iter=20, warm_start=True)
    expected = model.fit(X, AMOUNTS).predict(X)
    with pytest.raises(ValueError, match=r"diverged in epoch \d+.*lower learning_rate_init"):
        model.set_params(learning_rate_init=rate).fit(X, AMOUNTS)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_a_loss_that_is_large_from_the_start_has_not_diverged():
    model = wk.MLPRegressor(random_state=0, max_iter=5).fit(X * 1e6, AMOUNTS * 1e6)
    assert 1e9 < model.loss_ < model.loss_curve_[0]


@pytest.mark.parametrize("model", [wk.MLPClassifier(), wk.MLPRegressor()], ids=str)
def test_an_output_that_overflows_is_an_error(model):
    model = clone(model).set_params(hidden_layer_sizes=(), coefs_init=[np.full((3, 1), 9)])
    with pytest.raises(ValueError, match="too large to hold"):
        model.fit(X, AMOUNTS > 0).predict([[1e308, -1e308, 0]])


@pytest.mark.parametrize("n_rows", [1, 60_000])
def test_a_matrix_is_checked_for_gaps_and_infinity(n_rows):
    model, rows = wk.MLPRegressor(max_iter=2).fit(X, AMOUNTS), np.zeros((n_rows, 3))
    rows[-1, 1] = np.nan
    assert model.predict(rows)[-1] == pytest.approx(model.predict([[0, X[:, 1].mean(), 0]])[0])
    rows[-1, 1] = -np.inf
    for use in (model.predict, lambda rows: model.partial_fit(rows, np.ones(n_rows))):
        with pytest.raises(ValueError, match="'x1' holds infinity"):
            use(rows)
    with pytest.raises(ValueError, match="'x1' holds infinity"):
        model.show_prediction(rows[-1:])


def test_tied_outputs_go_to_the_first_class_and_small_probabilities_keep_their_digits():
    model = wk.MLPClassifier(()).fit(X[:, :1], AMOUNTS > 0)
    model.coefs_, model.intercepts_ = [np.ones((1, 1))], [np.zeros(1)]
    assert model.predict([[0], [1e-20], [1e-9]]).tolist() == [False, False, True]
    assert model.predict_log_proba([[100]])[0, 0] == pytest.approx(-100)


def test_weights_set_by_hand_are_used():
    fitted = wk.MLPRegressor(hidden_layer_sizes=2, activation="identity").fit(X, AMOUNTS)
    for model in (pickle.loads(pickle.dumps(fitted)), fitted):
        model.coefs_[0][:] = 1
        model.coefs_[1][:] = 2
        model.intercepts_[0][:] = model.intercepts_[1][:] = 0
        assert model.predict([[1, 2, 3]]) == 24
        model.intercepts_[1] = [5]
        assert model.predict([[1, 2, 3]]) == 29
        model.coefs_ = model.coefs_[:1]
        with pytest.raises(ValueError, match=r"coefs_ must .* \[\(3, 2\), \(2, 1\)\]"):
            model.predict(X)


def test_later_batches_match_by_name_and_label():
    table, amounts = mixed_table()
    labels = np.array(["a", "b", "c"])[np.digitize(amounts, [4.5, 7])]
    first = wk.MLPClassifier(random_state=0).partial_fit(table, labels, classes=list("dcba"))
    second, third = (pickle.loads(pickle.dumps(first)) for _ in range(2))
    kept = (table["colour"] != "blue").fill_null(True).to_numpy() & (labels != "a")
    second.partial_fit(table.filter(kept).select(reversed(table.columns)), labels[kept])
    third.partial_fit(table, labels, sample_weight=kept)
    assert second.classes_.tolist() == list("abcd")
    assert not np.allclose(second.predict_proba(table), first.predict_proba(table))
    np.testing.assert_allclose(second.predict_proba(table), third.predict_proba(table))
    with pytest.warns(wk.WorkingsWarning, match="'pink'"):
        first.partial_fit(table.with_columns(colour=pl.lit("pink")), labels)


@pytest.mark.parametrize(
    ("change", "arguments", "message"),
    [
        ({}, {"y": [2] * 300}, "y has 2, but the network's classes are 0, 1"),
        ({}, {"classes": [0, 1, 2]}, "`classes` must stay 0, 1"),
        ({"hidden_layer_sizes": 5}, {}, "hidden_layer_sizes has changed"),
        ({"scale": True}, {}, "scale has changed"),
        ({"early_stopping": True}, {}, "does not support early_stopping"),
    ],
)
def test_a_batch_that_cannot_follow_is_refused(change, arguments, message):
    y = np.arange(300) % 2
    model = wk.MLPClassifier().partial_fit(X, y)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).partial_fit(X, **{"y": y} | arguments)


def test_another_solver_can_take_over():
    model = wk.MLPRegressor(random_state=0, max_iter=20, warm_start=True).fit(X, AMOUNTS)
    for solver in ("sgd", "lbfgs", "adam"):
        before = model.loss_
        assert model.set_params(solver=solver).fit(X, AMOUNTS).loss_ < 2 * before
        assert hasattr(model, "partial_fit") == (solver != "lbfgs")
    assert len(model.loss_curve_) > 70


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"hidden_layer_sizes": (3, 0)}, "hidden_layer_sizes"),
        ({"dropout": 1.0}, "dropout"),
        ({"coefs_init": [np.ones((3, 9))]}, r"coefs_init .* \[\(3, 100\), \(100, 1\)\], not"),
        ({"intercepts_init": [["a"], 2]}, "intercepts_init must be arrays of numbers"),
        ({"intercepts_init": [np.ones(100), [np.nan]]}, "intercepts_init must be finite"),
        ({"loss": "poisson"}, "loss='poisson' needs targets from 0 to inf, but 'y' has -"),
        ({"loss": "poisson", "output_activation": "tanh"}, "no output_activation"),
        ({"output_activation": "sigmoid"}, "logistic output needs targets from 0 to 1"),
        ({"early_stopping": True, "validation_fraction": 0.001}, "holds out 1 of 300 rows"),
    ],
)
def test_bad_settings_name_their_cause(parameters, message):
    with pytest.raises(ValueError, match=message):
        wk.MLPRegressor(**parameters).fit(X, AMOUNTS)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"momentum": 0.5}, "momentum=0.5 has no effect with solver='adam'"),
        ({"solver": "lbfgs", "dropout": 0.5}, "dropout=0.5 has no effect with solver='lbfgs'"),
        ({"validation_fraction": 0.5}, "no effect without early_stopping"),
    ],
)
def test_a_setting_with_no_effect_is_reported(parameters, message):
    with pytest.warns(wk.WorkingsWarning, match=message):
        wk.MLPRegressor(max_iter=1, **parameters).fit(X, AMOUNTS)


def test_verbose_reports_each_epoch(capsys):
    model = wk.MLPRegressor(max_iter=3, verbose=True).fit(X, AMOUNTS)
    expected = [f"Epoch {n}: loss {loss:.6g}" for n, loss in enumerate(model.loss_curve_, 1)]
    assert [line for line in capsys.readouterr().err.splitlines() if "loss" in line] == expected


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("weights_0", np.zeros((4, 3))),
        ("weights_1", np.full((3, 1), np.nan)),
        ("weights_1", np.full((3, 1), 1e300)),
        ("mean_squares_1", np.full((3, 1), -1.0)),
        ("counts", np.full(5, 1e300)),
        ("losses", np.zeros(0)),
        ("target_scaling", np.zeros(2)),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name, array):
    wk.save(wk.MLPRegressor(hidden_layer_sizes=2, max_iter=2).fit(X, AMOUNTS), tmp_path / "good")
    np.save(damaged := io.BytesIO(), array)
    with zipfile.ZipFile(tmp_path / "good") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        for member in good.namelist():
            bad.writestr(
                member, damaged.getvalue() if member == f"{name}.npy" else good.read(member)
            )
    with pytest.raises(ValueError, match="not a valid model file"):
        wk.load(tmp_path / "bad")
