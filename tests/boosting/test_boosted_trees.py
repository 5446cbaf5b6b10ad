"""The trees that boosting grows, against scikit-learn's and against sums worked out directly."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import ensemble
from support import mixed_table, three_classes

import workings as wk
from workings.engines.trees.nodes import LEAF, LISTED

Classifier, Regressor = wk.HistGradientBoostingClassifier, wk.HistGradientBoostingRegressor


def binless_table(n_rows=1500, n_columns=5, gaps=0.0):
    """Few enough values for each to have a bin, so that both libraries search the same cuts."""
    random = np.random.default_rng(0)
    X = random.integers(200, size=(n_rows, n_columns)) / 50
    amounts = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 8 + random.normal(0, 0.3, n_rows)
    X[random.random(X.shape) < gaps] = np.nan
    return X, amounts


def assert_as_scikit_learn(kind, X, y, weights=None, **settings):
    """It keeps slopes in single precision."""
    settings = {"max_iter": 8, "max_leaf_nodes": 12, "min_samples_leaf": 20} | settings
    ours = kind(**settings).fit(X, y, weights)
    theirs = getattr(ensemble, kind.__name__)(**settings).fit(X, y, weights)
    for method in ("predict",) if kind is Regressor else ("decision_function", "predict_proba"):
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-5)
    return ours, theirs


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"l2_regularization": 30.0, "learning_rate": 0.7},
        {"max_depth": 2},
        {"max_leaf_nodes": None, "min_samples_leaf": 9},
        {"loss": "poisson"},
        {"loss": "gamma"},
        {"max_iter": 110},  # More nodes than the engine holds at once.
    ],
    ids=str,
)
def test_regression_equals_scikit_learns(settings):
    X, amounts = binless_table()
    assert_as_scikit_learn(Regressor, X, amounts + 3, **settings)


@pytest.mark.parametrize("n_columns", [3, 8, 19])
@pytest.mark.parametrize("cuts", [[0.6], [0, 0.5, 1.2]])
def test_classification_with_gaps_and_weights_equals_scikit_learns(cuts, n_columns):
    X, amounts = binless_table(2500, n_columns, gaps=0.1)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(X))
    assert_as_scikit_learn(Classifier, X, np.digitize(amounts, cuts), weights, max_iter=4)


@pytest.mark.parametrize("n_levels", [7, 100])
def test_sets_of_levels_equal_scikit_learns(n_levels):
    X, amounts = binless_table(3000, 3)
    random = np.random.default_rng(1)
    towns = random.integers(-1, n_levels, size=len(X))
    names = [f"town {number}" for number in range(n_levels)]
    frame = pd.DataFrame(X, columns=list("abc")).assign(
        town=pd.Categorical.from_codes(towns, names)
    )
    y = amounts + random.normal(size=n_levels + 1)[towns]
    ours, theirs = assert_as_scikit_learn(Regressor, frame, y, max_iter=3, max_leaf_nodes=6)
    np.testing.assert_array_equal(ours.is_categorical_, theirs.is_categorical_)


def test_class_weights_equal_scikit_learns():
    X, amounts = binless_table()
    noise = np.random.default_rng(1).uniform(0.9, 1.1, len(X))  # So that no gains are tied.
    assert_as_scikit_learn(Classifier, X, (amounts > 1.5) * 1, noise, class_weight={0: 1, 1: 4})


def test_a_first_round_by_hand():
    """The mean is 5, the cut leaves residuals that average ∓4, and half of that is taken."""
    model = Regressor(max_iter=1, learning_rate=0.5, max_leaf_nodes=2)
    model.fit([[1], [2], [4], [8]], [0, 2, 8, 10])
    assert model.predict([[3.0], [3.01]]).tolist() == [3, 7]


def test_twelve_separable_rows_are_all_right_by_default():
    X, y = np.arange(12.0)[:, None], ["no"] * 6 + ["yes"] * 6
    assert Classifier().fit(X, y).predict(X).tolist() == y
    assert len(set(Classifier(min_samples_leaf=20).fit(X, y).predict(X))) == 1


def test_being_missing_can_be_the_split():
    X = np.append(np.arange(40.0), [np.nan] * 40)[:, None]
    model = Classifier(max_iter=5).fit(X, np.isnan(X[:, 0]))
    assert model.predict([[-1e9], [1e300], [np.nan]]).tolist() == [False, False, True]


def test_a_gap_that_training_never_had_follows_most_rows():
    X = np.arange(100.0)[:, None]
    for cut in (30, 70):
        model = Classifier(max_iter=30).fit(X, X[:, 0] > cut)
        assert model.predict([[np.nan]])[0] == (cut == 30)


def test_every_level_of_very_many_is_learned():
    random = np.random.default_rng(0)
    effects, towns = random.normal(size=900), random.integers(900, size=36_000)
    X = pl.DataFrame({"town": towns.astype(str)})
    y = effects[towns] + random.normal(0, 0.5, len(towns))
    model = Regressor(max_iter=40, learning_rate=0.3, early_stopping=False).fit(X, y)
    assert model.score({"town": np.arange(900).astype(str)}, effects) > 0.98
    assert LISTED in model.saved_state()["nodes"]["kind"]


@pytest.mark.parametrize("max_bins", [2, 10, 255])
def test_bins_hold_equal_numbers_of_rows_beside_a_common_value(max_bins):
    values = np.append(np.zeros(9000), np.random.default_rng(0).uniform(1, 2, 2540))
    model = Regressor(max_iter=1, max_leaf_nodes=None, min_samples_leaf=1, max_bins=max_bins)
    model.set_params(early_stopping=False).fit(values[:, None], values)
    counts = np.unique(model.predict(values[:, None]), return_counts=True)[1]
    assert len(counts) == max_bins
    assert counts[1:].max() <= 1.2 * 2540 / (max_bins - 1)


def test_each_node_knows_its_rows_and_the_limits_are_kept():
    X, amounts = mixed_table(900)
    model = Classifier(max_iter=3, max_leaf_nodes=9, min_samples_leaf=25)
    state = model.fit(X, three_classes(amounts)).saved_state()
    nodes, splits = state["nodes"], state["nodes"][state["nodes"]["kind"] != LEAF]
    assert (nodes["rows"][state["roots"]] == 900).all()
    assert (
        nodes["rows"][splits["child"]] + nodes["rows"][splits["child"] + 1] == splits["rows"]
    ).all()
    assert nodes["rows"].min() >= 25
    assert np.diff(state["roots"]).max() == 17


def test_max_features_draws_columns_at_each_node():
    X, _ = binless_table(400, 4)
    models = [Regressor(max_iter=200, learning_rate=1e-3, max_features=0.25) for _ in range(3)]
    for model, seed in zip(models, (0, 0, 1), strict=True):
        model.set_params(random_state=seed, max_leaf_nodes=2).fit(X, X[:, 0])
    state = models[0].saved_state()
    assert np.bincount(state["nodes"]["column"][state["roots"]]) == pytest.approx([50] * 4, abs=20)
    first, again, other = (model.predict(X) for model in models)
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("directions", [[1, -1, 0], {"x0": 1, "x1": -1}])
def test_monotonic_columns_only_rise_or_fall(directions):
    X, _ = binless_table(n_columns=3, gaps=0.05)
    rising = np.nan_to_num(X + 0.6 * np.sin(5 * X))
    y = rising[:, 0] - rising[:, 1] + rising[:, 2]
    model = Regressor(monotonic_cst=directions).fit(X, y)
    assert model.score(X, y) > 0.93
    for column, way in enumerate([1, -1, 0]):
        grid = np.repeat(X[:20, None], 100, axis=1)
        grid[:, :, column] = np.linspace(0, 4, 100)
        changes = np.diff(model.predict(grid.reshape(-1, 3)).reshape(20, -1))
        assert ((changes > 1e-12).any(), (changes < -1e-12).any()) == (way >= 0, way <= 0)


def test_a_rare_class_does_not_send_the_scores_wild():
    """Its first Newton steps would be in the hundreds."""
    random = np.random.default_rng(0)
    X = random.normal(size=(8000, 3))
    y = np.digitize(X[:, 0] + random.normal(0, 0.1, 8000), [0, 3])
    model = Classifier(max_iter=30).fit(X[:6000], y[:6000])
    assert np.abs(model.decision_function(X)).max() < 15
    assert model.score(X[6000:], y[6000:]) > 0.96
