import numpy as np
import polars as pl
import pytest
from sklearn import ensemble
from sklearn.ensemble._iforest import _average_path_length
from support import check_formulas, formula, mixed_table

import workings as wk

X = np.random.default_rng(0).normal(size=(600, 4))


def walked_length(tree, row):
    node = depth = 0
    while tree.children_left[node] >= 0:
        goes_left = row[tree.feature[node]] <= tree.threshold[node]
        node, depth = (tree.children_left if goes_left else tree.children_right)[node], depth + 1
    return depth + _average_path_length([tree.n_node_samples[node]])[0]


def test_the_score_is_the_papers_formula_on_the_trees():
    model = wk.IsolationForest(n_estimators=7, random_state=0).fit(X)
    lengths = [[walked_length(member.tree_, row) for member in model.estimators_] for row in X[:40]]
    expected = -(2 ** (-np.mean(lengths, axis=1) / _average_path_length([256])[0]))
    np.testing.assert_allclose(model.score_samples(X)[:40], expected)


@pytest.mark.parametrize(
    "settings", [{}, {"max_samples": 0.1, "bootstrap": True}, {"max_features": 2}], ids=str
)
def test_scores_match_scikit_learns_within_sampling_error(settings):
    ours = wk.IsolationForest(n_estimators=2000, random_state=0, **settings).fit(X)
    theirs = ensemble.IsolationForest(n_estimators=200, random_state=0, **settings).fit(X)
    assert (ours.max_samples_, ours.offset_) == (theirs.max_samples_, theirs.offset_)
    assert np.abs(ours.score_samples(X) - theirs.score_samples(X)).mean() < 0.01


@pytest.mark.parametrize("n_levels", [5, 300])
def test_each_trees_own_rows_reach_the_leaves_that_counted_them(n_levels):
    table = mixed_table(500)[0].with_columns(town=pl.Series(np.arange(500) % n_levels).cast(str))
    model = wk.IsolationForest(n_estimators=20, max_features=4, random_state=0).fit(table)
    drawn = model.estimators_samples_, model.estimators_features_
    for member, rows, columns in zip(model.estimators_, *drawn, strict=True):
        tree = member.tree_
        counts = np.bincount(member.apply(table[rows]), minlength=tree.node_count)
        np.testing.assert_array_equal(counts, tree.n_node_samples * tree.is_leaf)
        assert len(set(rows)) == 256
        assert set(tree.feature[~tree.is_leaf]) <= set(columns)


def test_a_rare_level_is_odd_but_a_gap_is_not():
    table = pl.DataFrame({"a": X[:, 0], "kind": ["rare"] + ["usual"] * 599})
    model = wk.IsolationForest(max_samples=600, random_state=0).fit(table)
    rare, usual, gap = model.score_samples([{"a": 0, "kind": k} for k in ("rare", "usual", None)])
    assert rare < usual - 0.2
    assert gap == usual


def test_identical_rows_are_not_outliers_and_huge_values_are_cut():
    assert (wk.IsolationForest(random_state=0).fit_predict(np.ones((77, 2))) == 1).all()
    rows = [[-1.7e308]] + [[1.7e308]] * 20
    assert wk.IsolationForest(random_state=0).fit_predict(rows).tolist() == [-1] + [1] * 20


def test_weights_set_the_chance_of_being_drawn():
    model = wk.IsolationForest(max_samples=20, bootstrap=True, random_state=0)
    model.fit(X[:30], sample_weight=[0] * 10 + [1] * 10 + [3] * 10)
    shares = np.bincount(np.ravel(model.estimators_samples_) // 10) / 2000
    np.testing.assert_allclose(shares, [0, 0.25, 0.75], atol=0.03)


def test_a_warm_start_adds_the_trees_of_a_longer_fit():
    table = mixed_table(300)[0]
    model = wk.IsolationForest(n_estimators=5, warm_start=True, random_state=0).fit(table)
    model.set_params(n_estimators=9).fit(table)
    whole = wk.IsolationForest(n_estimators=9, random_state=0).fit(table)
    np.testing.assert_array_equal(model.score_samples(table), whole.score_samples(table))
    with pytest.raises(ValueError, match="at least 9"):
        model.set_params(n_estimators=3).fit(table)


def test_sizes_beyond_the_table_are_reported():
    with pytest.warns(wk.WorkingsWarning, match="max_samples is 700"):
        assert wk.IsolationForest(max_samples=700).fit(X).max_samples_ == 600
    with pytest.raises(ValueError, match="max_features is 5"):
        wk.IsolationForest(max_features=5).fit(X)


def test_the_working_gives_each_path_length():
    model = wk.IsolationForest(n_estimators=3, random_state=0).fit(X)
    check_formulas(working := model.show_prediction(X[0]))
    for number, member in enumerate(model.estimators_, 1):
        shown = formula(working, f"h(tree {number})").result.value
        assert shown == pytest.approx(walked_length(member.tree_, X[0]))
