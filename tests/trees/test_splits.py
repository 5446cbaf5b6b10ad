"""The split search, against brute force and against scikit-learn."""

import datetime
import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import datasets, tree
from support import check_formulas, mixed_table, three_classes

import workings as wk


def cost(y, weights, criterion):
    """Impurity times weight, straight from the definitions."""
    if criterion == "squared_error":
        return np.sum(weights * (y - np.average(y, weights=weights)) ** 2)
    shares = np.array([weights[y == label].sum() for label in set(y)]) / weights.sum()
    return weights.sum() * (
        1 - sum(shares**2) if criterion == "gini" else -sum(shares * np.log2(shares))
    )


def every_cut(column):
    """Each way to put a column's rows in two groups. None is a missing value."""
    values = sorted({value for value in column if value is not None})
    if values and isinstance(values[0], str):
        groups = [
            c for size in range(len(values) + 1) for c in itertools.combinations(values, size)
        ]
    else:
        groups = [values[:size] for size in range(len(values) + 1)]
    for group, gaps_too in itertools.product(groups, [False, True]):
        yield np.array([gaps_too if value is None else value in group for value in column])


@st.composite
def problems(draw):
    n_rows = draw(st.integers(2, 40))

    def column(values):
        return draw(st.lists(st.sampled_from(values), min_size=n_rows, max_size=n_rows))

    kinds = [list("abcde"), [*"abc", None], [0.0, 1.0, 2.0, 7.0], [-0.5, 0.1, 0.25, 3.5, None]]
    columns = [column(draw(st.sampled_from(kinds))) for _ in range(draw(st.integers(1, 6)))]
    weights = column(draw(st.sampled_from([[1.0], [1.0, 2.0, 5.0], [0.3, 0.75, 1.9]])))
    return columns, np.array(column(range(draw(st.integers(2, 7))))), np.array(weights)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@given(problem=problems())
def test_every_split_is_the_best_of_all_cuts(criterion, problem):
    columns, y, weights = problem
    rows = [list(row) for row in zip(*columns, strict=True)]
    kind = wk.DecisionTreeRegressor if criterion == "squared_error" else wk.DecisionTreeClassifier
    model = kind(criterion=criterion).fit(rows, y, weights)
    reaches = model.decision_path(rows).toarray().T.astype(bool)

    def total(*parts):
        return sum(cost(y[part], weights[part], criterion) for part in parts)

    for node, here in enumerate(reaches):
        cuts = [cut for column in columns for cut in every_cut(column)]
        costs = [
            total(here & cut, here & ~cut) for cut in cuts if 0 < (here & cut).sum() < here.sum()
        ]
        assert model.tree_.impurity[node] * weights[here].sum() == pytest.approx(
            total(here), abs=1e-9
        )
        if model.tree_.is_leaf[node]:
            assert not costs or len(set(y[here])) == 1
        else:
            left = model.tree_.children_left[node]
            assert total(reaches[left], reaches[left + 1]) == pytest.approx(min(costs), abs=1e-9)


def as_nested(fitted, node=0):
    nodes = fitted.tree_
    if nodes.children_left[node] < 0:
        return [nodes.n_node_samples[node], *nodes.value[node, 0]]
    below = as_nested(fitted, nodes.children_left[node]) + as_nested(
        fitted, nodes.children_right[node]
    )
    return [nodes.feature[node], nodes.threshold[node], *below]


@pytest.mark.parametrize(
    "parameters",
    [
        {"min_samples_leaf": 25},
        {"min_samples_leaf": 0.02, "min_samples_split": 0.1},
        {"max_depth": 4},
        {"max_leaf_nodes": 17},
        {"max_leaf_nodes": 9, "max_depth": 4},
        {"min_impurity_decrease": 0.004},
        {"min_weight_fraction_leaf": 0.04},
        {"ccp_alpha": 0.005},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_the_tree_is_scikit_learns(parameters, criterion, gaps):
    random = np.random.default_rng(0)
    X, y = datasets.make_classification(
        4000, 9, n_informative=6, n_redundant=0, n_classes=5, flip_y=0.2, random_state=0
    )
    X = np.where(random.random(X.shape) < gaps, np.nan, X).astype(np.float32)
    # Uneven weights leave no two splits tied.
    weights, name = random.uniform(0.5, 2, len(y)), "DecisionTreeClassifier"
    if criterion == "squared_error":
        y, name = (y + random.random(len(y))) / 2, "DecisionTreeRegressor"
    ours, theirs = (
        getattr(m, name)(criterion=criterion, **parameters).fit(X, y, weights) for m in (wk, tree)
    )
    np.testing.assert_allclose(as_nested(ours), as_nested(theirs), rtol=1e-6, atol=1e-7)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert ours.predict(X) == pytest.approx(theirs.predict(X))


@pytest.mark.parametrize("n_rows", [255, 256, 257, 40_000, 70_000])
def test_codes_of_every_width_split_exactly(n_rows):
    x = np.random.default_rng(0).permutation(n_rows) / 3
    x[0] = np.nan
    y = (x > n_rows / 4) | np.isnan(x)
    model = wk.DecisionTreeClassifier().fit(x[:, None], y)
    assert (model.get_n_leaves(), model.score(x[:, None], y)) == (2, 1)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3.0, 2: 0.2}])
def test_class_weights_are_scikit_learns(class_weight):
    X, y = datasets.make_classification(
        900, 6, n_informative=4, n_classes=3, weights=[0.1, 0.3], random_state=1
    )
    models = (
        m.DecisionTreeClassifier(class_weight=class_weight, min_samples_leaf=40) for m in (wk, tree)
    )
    ours, theirs = (
        model.fit(X.astype(np.float32), y).predict_proba(X.astype(np.float32)) for model in models
    )
    np.testing.assert_allclose(ours, theirs)


def test_a_misspelt_class_weight_is_an_error():
    with pytest.raises(ValueError, match="class_weight names 'Yes'"):
        wk.DecisionTreeClassifier(class_weight={"Yes": 2}).fit([[0], [1]], ["no", "yes"])


@pytest.mark.parametrize("scale", [1e-12, 0.37, 1e9 + 0.5])
def test_the_scale_of_weights_changes_nothing(scale):
    X, amounts = mixed_table(300)
    y = three_classes(amounts)
    expected = wk.C45Classifier().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(
        wk.C45Classifier().fit(X, y, np.full(300, scale)).predict_proba(X), expected
    )


def test_a_large_offset_in_the_target_changes_nothing():
    X, amounts = mixed_table(300)
    y = np.round(amounts * 8)
    plain, shifted = (wk.DecisionTreeRegressor().fit(X, y + offset) for offset in (0, 1e12))
    np.testing.assert_array_equal(plain.apply(X), shifted.apply(X))


@pytest.mark.parametrize("n_levels", [12, 64, 65, 3000])
@pytest.mark.parametrize("nominal_split", ["subset", "multiway"])
def test_many_levels_split_in_one_step(n_levels, nominal_split):
    levels = np.tile(np.arange(n_levels), 2)
    X, y = levels.astype(str)[:, None], levels % 3 == 0
    model = wk.DecisionTreeClassifier(nominal_split=nominal_split).fit(X, y)
    assert (model.get_depth(), model.score(X, y)) == (1, 1)
    assert model.get_n_leaves() == (2 if nominal_split == "subset" else n_levels)


@pytest.mark.parametrize(
    "values",
    [
        [1800000001, 1800000002, 1800000003, 1800000004],
        [1.2e308, 1.2e308, 1.6e308, 1.6e308],
        [-1.7e308, -1.7e308, 1.7e308, 1.7e308],
        [0.001, 0.001, 0.003, 0.003],
        [0, 0, 5e-324, 5e-324],
        [1, 1, np.nextafter(1, 2), np.nextafter(1, 2)],
    ],
    ids=str,
)
@pytest.mark.parametrize("kind", [wk.DecisionTreeClassifier, wk.C45Classifier])
def test_close_and_extreme_values_are_separated_as_printed(values, kind):
    X, y = [[value] for value in values], list("AABB")
    model = kind().fit(X, y)
    assert (model.get_n_leaves(), model.predict(X).tolist()) == (2, y)
    printed = float(model.to_rules()[0].split()[3])
    assert values[1] <= printed < values[2]


def test_the_first_of_tied_columns_wins_and_the_working_says_so():
    X = pl.DataFrame({"noise": [0, 1, 0, 1], "b": [1, 2, 3, 4], "a": ["p", "p", "q", "q"]})
    model = wk.DecisionTreeClassifier()
    working = model.show_fit(X, list("AABB"))
    assert model.tree_.feature[0] == 1
    assert "tie between b, a, and the first column wins" in str(working)


@pytest.mark.parametrize("kind", [wk.DecisionTreeClassifier, wk.ID3Classifier])
def test_a_label_with_no_branch_gets_its_nodes_rows(kind):
    rows = [["a", "p"]] * 3 + [["a", "q"]] + [["b", "p"], ["b", "q"], ["b", "r"]] * 3
    model = kind().fit(rows, ["x"] * 3 + ["y"] + ["z"] * 9)
    assert model.predict_proba([["a", "r"]]).tolist() == [[0.75, 0.25, 0]]
    check_formulas(model.show_prediction(["a", "r"]))


def test_an_ordered_category_keeps_its_order():
    heat = pd.Categorical(["cold", "warm", "hot"] * 2, ["cold", "warm", "hot"], ordered=True)
    model = wk.DecisionTreeClassifier().fit(pd.DataFrame({"heat": heat}), [0, 0, 1] * 2)
    assert model.to_rules() == ["if heat ≤ warm then y = 0 (4)", "if heat > warm then y = 1 (2)"]


def test_of_two_perfect_splits_gain_ratio_takes_the_one_with_fewer_branches():
    rows = [list(row) for row in ("ap", "ap", "bq", "bq", "cq", "cq")]
    assert wk.C45Classifier().fit(rows, list("xxyyyy")).tree_.feature[0] == 1


def test_xor_is_learned_though_no_first_split_gains():
    for rows in (
        [[0, 0], [0, 1], [1, 0], [1, 1]],
        [list(pair) for pair in ("aa", "ab", "ba", "bb")],
    ):
        assert wk.DecisionTreeClassifier().fit(rows, [0, 1, 1, 0]).score(rows, [0, 1, 1, 0]) == 1


def test_a_fractional_row_blends_its_leaves():
    model = wk.ID3Classifier().fit([["a"], ["a"], ["a"], ["b"], [None]], list("xxxyy"))
    assert model.to_text() == "x0 = a: x (3.75/0.75)\nx0 = b: y (1.25)"
    np.testing.assert_allclose(model.predict_proba([["a"], [None]]), [[0.8, 0.2], [0.6, 0.4]])


def test_a_very_deep_tree_needs_no_recursion():
    X, y = np.arange(3000)[:, None], np.arange(3000) % 2
    model = wk.DecisionTreeClassifier().fit(X, y)
    assert (model.get_depth(), model.score(X, y), len(model.to_text().splitlines())) == (
        2999,
        1,
        5998,
    )


def test_rules_merge_the_tests_on_a_column():
    days = [datetime.date(2024, 1, day) for day in (1, 3, 5, 7)]
    model = wk.DecisionTreeClassifier().fit({"day": [*days, None]}, list("abbca"))
    assert model.to_rules() == [
        "if day ≤ 2024-01-02 or missing then y = a (2)",
        "if 2024-01-02 < day ≤ 2024-01-06 then y = b (2)",
        "if day > 2024-01-06 then y = c (1)",
    ]


def test_random_columns_follow_the_seed():
    X, y = datasets.make_classification(300, 12, random_state=0)
    roots = [
        wk.DecisionTreeClassifier(max_features=1, random_state=s).fit(X, y).tree_.feature[0]
        for s in [0, *range(30)]
    ]
    assert roots[0] == roots[1]
    assert len(set(roots)) > 6
