import numpy as np
import polars as pl
import pytest
from sklearn import datasets, ensemble, metrics
from support import check_formulas, mixed_table, three_classes

import workings as wk


@pytest.mark.parametrize("n_rows", [3, 3000])
@pytest.mark.parametrize("n_towns", [0, 63, 64, 200])
def test_a_forest_is_the_mean_of_its_trees(n_rows, n_towns):
    def with_towns(table):
        if not n_towns:
            return table.select(pl.col("length").fill_null(0) - 5, pl.col("count").fill_null(0))
        return table.with_columns(town=pl.Series(np.arange(len(table)) % n_towns).cast(pl.String))

    X, amounts = mixed_table(2000)
    X, new = with_towns(X), with_towns(mixed_table(n_rows, seed=1)[0])
    forest = wk.RandomForestClassifier(9, random_state=0).fit(X, three_classes(amounts))
    np.testing.assert_allclose(
        forest.predict_proba(new),
        np.mean([t.predict_proba(new) for t in forest.estimators_], axis=0),
    )
    forest = wk.RandomForestRegressor(9, random_state=0, min_samples_leaf=3).fit(X, amounts)
    np.testing.assert_allclose(
        forest.predict(new), np.mean([t.predict(new) for t in forest.estimators_], axis=0)
    )
    assert all(
        tree.tree_.is_leaf[ends].all()
        for tree, ends in zip(forest.estimators_, forest.apply(new).T, strict=True)
    )


def test_thresholds_send_training_rows_where_their_bins_did():
    X, y = datasets.make_classification(5000, 6, flip_y=0.2, random_state=0)
    X[::11, 0] = np.nan
    for tree in wk.RandomForestClassifier(3, bootstrap=False, random_state=0).fit(X, y).estimators_:
        arrivals = np.bincount(tree.apply(X), minlength=tree.tree_.node_count)
        np.testing.assert_array_equal(arrivals, tree.tree_.n_node_samples * tree.tree_.is_leaf)
        assert tree.score(X, y) == 1


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"criterion": "entropy", "max_depth": 6},
        {"min_samples_leaf": 10},
        {"max_leaf_nodes": 20},
        {"ccp_alpha": 0.003},
        {"max_samples": 0.3},
        {"class_weight": "balanced"},
        {"class_weight": "balanced_subsample", "max_depth": 5},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*(OOB|out-of-bag)")
def test_it_is_as_good_as_scikit_learns_and_as_large(parameters):
    X, y = datasets.make_classification(
        5000, 12, n_informative=6, n_classes=3, weights=[0.6, 0.3], random_state=0
    )
    models = (
        m.RandomForestClassifier(40, oob_score=True, random_state=0, **parameters)
        for m in (wk, ensemble)
    )
    ours, theirs = (model.fit(X[:2500], y[:2500]) for model in models)
    assert ours.score(X[2500:], y[2500:]) == pytest.approx(
        theirs.score(X[2500:], y[2500:]), abs=0.02
    )
    voted = theirs.oob_decision_function_.any(axis=1)  # It counts the other rows as class 0.
    their_oob = np.mean(theirs.oob_decision_function_.argmax(axis=1)[voted] == y[:2500][voted])
    assert ours.oob_score_ == pytest.approx(their_oob, abs=0.025)
    assert ours.feature_importances_ == pytest.approx(theirs.feature_importances_, abs=0.06)
    sizes = [
        np.mean([tree.get_n_leaves() for tree in model.estimators_]) for model in (ours, theirs)
    ]
    assert sizes[0] == pytest.approx(sizes[1], rel=0.08)


def test_regression_is_as_good_as_scikit_learns():
    X, y = datasets.make_friedman1(4000, noise=1, random_state=0)
    ours, theirs = (
        m.RandomForestRegressor(30, oob_score=True, random_state=0).fit(X[:2000], y[:2000])
        for m in (wk, ensemble)
    )
    assert ours.score(X[2000:], y[2000:]) == pytest.approx(
        theirs.score(X[2000:], y[2000:]), abs=0.01
    )
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.015)


@pytest.mark.parametrize("band", [(0.9994, 1), (0.4, 0.4006)], ids=["in the tail", "in the middle"])
def test_a_rare_class_narrower_than_a_bin_is_found(band):
    def sample(n_rows, seed):
        random = np.random.default_rng(seed)
        X = random.random((n_rows, 3))
        common = X[:, 1] > 0.5
        return X, np.where((X[:, 0] > band[0]) & (X[:, 0] < band[1]), 2, common)

    forest = wk.RandomForestClassifier(20, max_features=None, random_state=0).fit(
        *sample(60_000, 0)
    )
    X, y = sample(200_000, 1)
    assert metrics.f1_score(y == 2, forest.predict(X) == 2) > 0.9


def test_a_long_tail_is_not_flattened():
    random = np.random.default_rng(0)
    X = np.column_stack([random.lognormal(0, 2, 60_000), random.random(60_000)])
    forest = wk.RandomForestRegressor(10, max_depth=8, random_state=0).fit(X, X[:, 0])
    # The largest 0.2% of the values, which would all share one bin of equal frequency.
    tail = np.column_stack([np.quantile(X[:, 0], np.linspace(0.998, 0.9998, 50)), np.full(50, 0.5)])
    np.testing.assert_allclose(forest.predict(tail), tail[:, 0], rtol=0.15)


def test_out_of_bag_predictions_are_right_or_missing_never_zero():
    X = np.arange(40.0)[:, None]
    with pytest.warns(wk.WorkingsWarning, match="no out-of-bag prediction"):
        forest = wk.RandomForestRegressor(1, oob_score=True, random_state=0).fit(X, np.full(40, 50))
    missing = np.isnan(forest.oob_prediction_)
    assert missing.sum() == forest.estimators_[0].tree_.n_node_samples[0] < 40
    assert (forest.oob_prediction_[~missing] == 50).all()


def test_out_of_bag_score_is_chance_on_noise():
    random = np.random.default_rng(0)
    X, y = random.random((1000, 4)), random.integers(2, size=1000)
    forest = wk.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    assert (forest.score(X, y), forest.oob_score_) == pytest.approx((1, 0.5), abs=0.05)


def test_out_of_bag_rows_line_up_with_the_given_rows(penguins, tmp_path):
    X, y = penguins
    forest = wk.RandomForestClassifier(oob_score=metrics.accuracy_score, random_state=0)
    check_formulas(forest.show_fit(X, y.clone().scatter([5], None)))
    assert np.flatnonzero(np.isnan(forest.oob_decision_function_[:, 0])).tolist() == [5]
    wk.save(forest, tmp_path / "model")
    assert wk.load(tmp_path / "model").oob_score_ == forest.oob_score_ > 0.95


def test_weights_set_the_chance_of_being_drawn():
    forest = wk.RandomForestClassifier(400, max_samples=50, random_state=0)
    forest.fit([[0]] * 4, list("abcd"), sample_weight=[6, 0, 3, 1])
    assert forest.predict_proba([[0]])[0] == pytest.approx([0.6, 0, 0.3, 0.1], abs=0.01)


def test_seeds_differ_and_a_fit_is_forgotten(penguins):
    first, second = (
        wk.RandomForestClassifier(30, oob_score=True, random_state=s).fit(*penguins) for s in (0, 1)
    )
    assert (first.feature_importances_ != second.feature_importances_).any()
    assert not hasattr(first.set_params(oob_score=False).fit(*penguins), "oob_score_")


def test_a_share_of_the_rows_does_not_depend_on_the_scale_of_weights(penguins):
    forest = wk.RandomForestClassifier(3, max_samples=0.5).fit(*penguins, np.full(344, 1 / 344))
    assert forest.estimators_[0].tree_.weighted_n_node_samples[0] == 172


@pytest.mark.parametrize(
    "model", [wk.DecisionTreeClassifier(), wk.RandomForestClassifier(bootstrap=False)], ids=str
)
def test_a_tie_goes_to_the_first_class_despite_rounding(model):
    model.set_params(class_weight="balanced").fit([[0]] * 7, list("abbbbbb"))
    assert (model.predict([[0]])[0], model.predict_proba([[0]]).argmax()) == ("a", 0)
    assert "first of the tied classes" in str(model.show_prediction([0]))


@pytest.mark.parametrize("cls", [wk.DecisionTreeRegressor, wk.RandomForestRegressor])
def test_a_column_that_only_names_the_rows_is_not_split_on(cls):
    X, y = mixed_table(300)
    named = X.with_columns(name=pl.int_range(300).cast(pl.String))
    model = cls(random_state=0).fit(named, y)
    assert model.feature_importances_[-1] == 0
    assert "its own label: 'name'" in str(model.show_fit(named, y))
