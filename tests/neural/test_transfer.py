"""Starting from another network: what is carried, what is frozen, and what keeps the source."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier as Peer
from support import check_formulas, mixed_table, three_classes

import workings as wk

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, AMOUNTS = mixed_table(150)
Y = three_classes(AMOUNTS)
FEW = [label if row < 30 else None for row, label in enumerate(Y)]
QUICK = {"hidden_layer_sizes": (6,), "activation": "tanh", "max_iter": 5, "random_state": 0}


def network(source, **settings):
    return wk.MLPClassifier(**QUICK | settings, pretrained=source)


def first_layer(model, table):
    """Worked out from the public weights."""
    features = model.design_.matrix(model._encode(table))
    return np.tanh(features @ model.coefs_[0] + model.intercepts_[0])


@pytest.fixture(scope="module")
def source():
    return wk.Autoencoder(**QUICK).fit(X)


@pytest.mark.parametrize("scale", ["auto", True, False])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_columns_match_by_name_and_levels_by_label(scale, gaps):
    """The new rows lack levels, have others, and have other means and gaps."""
    old = mixed_table(gaps=gaps)[0].with_columns(side=pl.Series(["l", "r"] * 60))
    source = wk.Autoencoder(**QUICK).fit(old)
    new = mixed_table(60, 1, 0.2 - gaps)[0].with_columns(
        pl.col("colour").replace({"red": "amber", "blue": "GREEN"}),
        pl.col("length") + 3,
        side=pl.Series(["centre", "r"] * 30),
    )
    model = network(source, frozen_layers=1, scale=scale)
    model.fit(new.select(reversed(new.columns)), Y[:60])
    assert model.design_.is_scaled == bool(scale)
    np.testing.assert_allclose(first_layer(model, old), source.transform(old), atol=1e-12)
    with pytest.warns(wk.WorkingsWarning, match="Not seen|despite case"):
        np.testing.assert_allclose(first_layer(model, new), source.transform(new), atol=1e-12)


def test_a_lost_column_is_its_mean_and_a_new_one_starts_at_nothing():
    full = mixed_table(150, gaps=0)[0]
    source = wk.Autoencoder(**QUICK).fit(full)
    table = full.drop("colour", "length").with_columns(answer=AMOUNTS)
    with pytest.warns(wk.WorkingsWarning) as said:
        model = network(source, frozen_layers=1).fit(table, Y)
    assert "lacks 'colour', 'length'" in str(said[0].message)
    assert "never saw 'answer'" in str(said[1].message)
    expected = source.transform(full.with_columns(colour=None, length=None))
    np.testing.assert_allclose(first_layer(model, table), expected, atol=1e-12)
    with pytest.warns(wk.WorkingsWarning):
        tuned = network(source, learning_rate_init=0.05, max_iter=100).fit(table, Y)
    assert tuned.score(table, Y) > 0.95


@pytest.mark.parametrize("n_frozen", [0, 1, 2])
@pytest.mark.parametrize("solver", ["adam", "sgd"])
def test_training_equals_scikit_learns_on_what_the_frozen_layers_give(solver, n_frozen):
    numbers = np.random.default_rng(0).normal(size=(150, 4))
    settings = QUICK | {"hidden_layer_sizes": (6, 5), "solver": solver, "shuffle": False}
    source = wk.MLPRegressor(**settings).fit(numbers, AMOUNTS)
    model = network(source, **settings, frozen_layers=n_frozen)
    start = model.fit_encoded(model._training_data(numbers, Y, None))[1].network
    last = start.matrices(start.weights)[-1]
    coefs, biases = [*source.coefs_[:2], last[:-1]], [*source.intercepts_[:2], last[-1]]
    inputs = numbers
    for depth in range(n_frozen):
        inputs = np.tanh(inputs @ coefs[depth] + biases[depth])
    given = zip(coefs[n_frozen:], biases[n_frozen:], strict=True)
    peer = Peer(**settings | {"hidden_layer_sizes": (6, 5)[n_frozen:]})
    peer._init_coef = lambda *_: tuple(map(np.array, next(given)))
    peer.fit(inputs, Y)
    np.testing.assert_allclose(model.predict_proba(numbers), peer.predict_proba(inputs), atol=1e-9)


def test_layers_are_carried_as_far_as_their_sizes_agree():
    source = wk.Autoencoder(**QUICK | {"hidden_layer_sizes": (6, 4, 2)}).fit(X)
    model = network(source, hidden_layer_sizes=(6, 4, 3), frozen_layers=2, solver="lbfgs").fit(X, Y)
    np.testing.assert_array_equal(model.coefs_[1], source.coefs_[1])
    with pytest.raises(ValueError, match="gives only 2 layers"):
        model.set_params(frozen_layers=3).fit(X, Y)


def test_frozen_layers_can_be_thawed_by_a_warm_start(source, tmp_path):
    model = network(source, frozen_layers=1, warm_start=True).fit(X, Y)
    frozen = model.coefs_[0].copy()
    wk.save(model, tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    for one in (model, loaded):
        np.testing.assert_array_equal(one.fit(X, Y).coefs_[0], frozen)
        one.set_params(frozen_layers=0, max_iter=1).fit(X, Y)
        # Adam's first step is as long as its rate.
        assert np.abs(one.coefs_[0] - frozen).max() == pytest.approx(0.001, rel=0.01)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    with pytest.raises(ValueError, match="pretrained has changed"):
        model.set_params(pretrained=None).fit(X, Y)


def test_an_unfitted_autoencoder_learns_from_the_unlabelled_rows_too(source):
    given = wk.Autoencoder(**QUICK)
    model, expected = network(given).fit(X, FEW), network(source).fit(X[:30], Y[:30])
    np.testing.assert_array_equal(model.predict_proba(X), expected.predict_proba(X))
    assert not hasattr(given, "coefs_")
    unseeded = network(wk.Autoencoder(6, "tanh", max_iter=2))
    first, second = (unseeded.fit(X, FEW).predict_proba(X) for _ in range(2))
    np.testing.assert_array_equal(first, second)


def test_in_cross_validation_it_pretrains_on_no_test_row(monkeypatch):
    seen, learn = [], wk.Autoencoder._learn

    def spy(model, data):
        seen.append(set(data.table.column(0).tolist()))
        return learn(model, data)

    monkeypatch.setattr(wk.Autoencoder, "_learn", spy)
    wk.evaluate(network(wk.Autoencoder(**QUICK)), np.arange(150)[:, None], FEW, cv=3)
    assert [len(rows) for rows in seen] == [140] * 3
    assert set.intersection(*seen) == set(range(30, 150))


@pytest.mark.parametrize("wrapped", [lambda one: one, FrozenEstimator])
@pytest.mark.parametrize("kind", [wk.Autoencoder, wk.MLPRegressor])
def test_a_fitted_source_stays_fitted(kind, wrapped, tmp_path):
    source = kind(**QUICK | {"random_state": None}).fit(X, AMOUNTS)
    model, rows, y = network(wrapped(source), frozen_layers=1), X[:40], Y[:40]
    expected = model.fit(rows, y).predict_proba(X)
    wk.save(model, tmp_path / "model")
    search = GridSearchCV(model, {"alpha": [1e-4]}, cv=2, error_score="raise").fit(rows, y)
    copies = clone(model), pickle.loads(pickle.dumps(model)), wk.load(tmp_path / "model")
    for copy in (*copies, search.best_estimator_):
        np.testing.assert_array_equal(clone(copy).fit(rows, y).predict_proba(X), expected)
    by_hand = clone(model).fit(X[:100], Y[:100]).score(X[100:], Y[100:])
    split = [(np.arange(100), np.arange(100, 150))]
    assert wk.evaluate(model, X, Y, cv=split).score == pytest.approx(by_hand)
    assert source.random_state is None
    with pytest.raises(ValueError, match="pretrained__alpha can have no effect"):
        model.set_params(pretrained__alpha=1)


def test_a_source_that_has_lost_its_fit_is_an_error(source, tmp_path):
    search = GridSearchCV(network(None), {"pretrained": [source]}, cv=2, error_score="raise")
    with pytest.raises(ValueError, match="FrozenEstimator"):
        search.fit(X, Y)
    search.set_params(param_grid={"pretrained": [FrozenEstimator(source)]}).fit(X, Y)
    assert search.best_estimator_.pretrained_.loss_curve_ == source.loss_curve_
    vote = wk.VotingClassifier([("network", network(source))]).fit(X, Y)
    wk.save(vote, tmp_path / "model")
    np.testing.assert_array_equal(wk.load(tmp_path / "model").predict(X), vote.predict(X))
    with pytest.raises(ValueError, match="was not saved"):
        wk.load(tmp_path / "model").fit(X, Y)


def test_an_unfitted_source_is_saved_as_unfitted_and_can_be_tuned(tmp_path):
    grid = {"pretrained__noise": [0.2]}
    search = GridSearchCV(network(wk.Autoencoder(**QUICK)), grid, cv=2).fit(X, Y)
    wk.save(search.best_estimator_, tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    assert (hasattr(loaded.pretrained, "coefs_"), loaded.pretrained_.noise) == (False, 0.2)
    np.testing.assert_array_equal(loaded.fit(X, Y).predict_proba(X), search.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "table", "message"),
    [
        ({"hidden_layer_sizes": 7}, X, r"\(6,\), and this one \(7,\)"),
        ({"activation": "relu"}, X, "need activation='tanh'"),
        ({"frozen_layers": 2}, X, "has 1 hidden layer"),
        ({"coefs_init": []}, X, "not both"),
        ({"pretrained": None, "frozen_layers": 1}, X, "needs weights to keep"),
        ({"pretrained": wk.MLPRegressor()}, X, "MLPRegressor is not fitted"),
        ({"pretrained": Peer()}, X, "workings' Autoencoder"),
        ({}, X.rename(str.upper), "none of the pretrained network's columns"),
        ({}, np.zeros((150, 2)), "both need column names"),
        ({}, X.with_columns(colour=1), "'colour' is continuous, but was nominal"),
        ({}, X.with_columns(size=pl.lit("XL", pl.Enum(["S", "XL"]))), "has 'XL'"),
    ],
)
def test_what_cannot_be_carried_is_refused(source, settings, table, message):
    with pytest.raises(ValueError, match=message):
        network(source).set_params(**settings).fit(table, Y)


def test_a_network_cannot_start_from_itself():
    model = network(None).fit(X, Y)
    with pytest.raises(ValueError, match="its own source"):
        model.set_params(pretrained=model).fit(X, Y)


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_the_working_shows_the_source_and_moves_no_frozen_weight(solver):
    model = network(wk.Autoencoder(**QUICK), hidden_layer_sizes=(6, 2), frozen_layers=1)
    check_formulas(working := model.set_params(solver=solver).show_fit(X, FEW))
    assert "30 labelled rows and 120 unlabelled rows" in " ".join(str(working).split())
    labels = " ".join(formula.label for formula in working.formulas)
    assert ("δ(h2.1)" in labels, "δ(h1.1)" in labels, "→ h1." in labels) == (True, False, False)
