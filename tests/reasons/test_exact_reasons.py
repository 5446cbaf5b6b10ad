"""Effects against Shapley's definition, and against sums worked by hand."""

import math
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from support import mixed_table, regression_table, split_off, three_classes

import workings as wk
from workings.engines.trees.nodes import SPREAD, STOP
from workings.engines.trees.shapley import shapley_values
from workings.engines.trees.traversal import branches_taken
from workings.reasons.contributions import Question, averaged
from workings.reasons.references import Typical

TABLE, AMOUNTS = mixed_table(150)


def by_definition(worth, n_columns):
    """The worth of no columns, and each column's Shapley value."""
    every = range(n_columns)
    worths = {s: worth(s) for k in range(n_columns + 1) for s in combinations(every, k)}
    return worths[()], [
        sum(
            (worths[tuple(sorted((*s, column)))] - own) / math.comb(n_columns - 1, len(s))
            for s, own in worths.items()
            if column not in s
        )
        / n_columns
        for column in every
    ]


def expected_output(tree, cells, known, slot, node=0):
    if tree.is_leaf[node]:
        return tree.outputs[node, slot]
    children = np.arange(tree.children_left[node], tree.children_right[node] + 1)
    column, branch = tree.feature[node], SPREAD
    if column in known:
        (branch,) = branches_taken(tree.arrays, np.array([node]), cells[[column]])
    if branch == STOP:
        return tree.outputs[node, slot]
    if branch != SPREAD:
        return expected_output(tree, cells, known, slot, children[branch])
    below = [expected_output(tree, cells, known, slot, child) for child in children]
    return np.average(below, weights=tree.weighted_n_node_samples[children])


def check_trees(model, X):
    reasons, cells = model.explain(X), model._encode(X).block()
    trees = [member.tree_ for member in getattr(model, "estimators_", [model])]
    slots = [0] * len(X) if reasons.labels is None else model.classes_.searchsorted(reasons.labels)
    for row, slot in enumerate(slots):

        def worth(known, row=row, slot=slot):
            return np.mean([expected_output(tree, cells[row], known, slot) for tree in trees])

        base, effects = by_definition(worth, X.width)
        assert reasons.base[row] == pytest.approx(base)
        assert reasons.effects[row] == pytest.approx(effects, abs=1e-10)


@pytest.mark.parametrize(
    "model",
    [
        wk.DecisionTreeClassifier(),
        wk.DecisionTreeRegressor(max_leaf_nodes=30, missing="fractional"),
        wk.C45Classifier(),
        wk.RandomForestClassifier(3, max_depth=5, random_state=0),
        wk.RandomForestRegressor(2, max_depth=5, random_state=0),
    ],
    ids=repr,
)
def test_trees_give_shapley_values(model):
    model.fit(TABLE, AMOUNTS if model._task == "regression" else three_classes(AMOUNTS))
    check_trees(model, mixed_table(3, seed=1, gaps=0.3)[0])


@pytest.mark.parametrize("n_levels", [4, 80])
@pytest.mark.parametrize("model", [wk.ID3Classifier(), wk.DecisionTreeClassifier(max_depth=4)])
def test_rows_that_stop_at_a_split_or_reach_an_empty_leaf(model, n_levels):
    random = np.random.default_rng(0)
    sizes = {"a": n_levels, "b": 5, "c": 3}
    X = pl.DataFrame(
        {name: random.integers(n, size=40 * n_levels // 4) for name, n in sizes.items()}
    )
    X = X.cast(pl.String)
    model.fit(X, random.integers(2, size=len(X)))
    new = pl.DataFrame(column.shuffle(at)[: 48 // n_levels + 2] for at, column in enumerate(X))
    check_trees(model, new.with_columns(new["b"].clone().scatter(0, None)))


def test_deep_trees_on_many_columns_lose_no_digits_to_an_offset():
    X, y = regression_table(1500, 40)
    model = wk.DecisionTreeRegressor().fit(X, np.exp(y / 5) + 1e9)
    assert model.get_depth() > 25
    assert model.explain(X[:40]).totals == pytest.approx(model.predict(X[:40]), abs=1e-5, rel=0)


def test_a_sum_of_trees_is_explained_in_one_call():
    forest = wk.RandomForestRegressor(4, random_state=0).fit(TABLE, AMOUNTS)
    trees, block = forest._members.arrays, forest._encode(TABLE).block()
    means = trees.tallies["amount"][trees.nodes["start"] * (trees.nodes["child"] < 0)]
    base, parts = shapley_values(trees, means, block)
    assert base + parts.sum(axis=1) == pytest.approx(4 * forest.predict(TABLE))
    members = [tree.contributions(Question(forest._encode(TABLE))) for tree in forest.estimators_]
    assert parts == pytest.approx(4 * averaged(members).parts)


def test_a_line_gives_each_weight_times_the_distance_from_the_mean():
    X = pl.DataFrame({"area": [50, 70, 60, 100], "town": ["a", "b", "c", "c"]})
    prices = 10 + 2 * X["area"] + pl.Series([0, 20, 50, 50])
    reasons = wk.LinearRegression().fit(X, prices).explain({"area": 80, "town": "a"})
    assert reasons.base == pytest.approx([prices.mean()])
    assert reasons.effects[0] == pytest.approx([2 * (80 - 70), 0 - 30])


@pytest.mark.parametrize("cls", [wk.Ridge, wk.LogisticRegression, wk.MultinomialNB, wk.SVR])
def test_sparse_rows_have_the_same_reasons(cls):
    X, y = regression_table(60, 4)
    model = cls().fit(sparse.csr_array(abs(X)), y if cls._task == "regression" else y > 3)
    reasons, dense = model.explain(sparse.csr_array(abs(X))), model.explain(abs(X))
    assert reasons.effects == pytest.approx(dense.effects)
    assert repr(reasons) == repr(dense)


def test_naive_bayes_gives_the_textbook_likelihood_ratios():
    model = wk.NaiveBayes(alpha=0).fit(*split_off(wk.load_sample("weather")))
    day = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": "TRUE"}
    reasons = model.explain(day)
    assert (reasons.unit, *reasons.labels, *reasons.rivals) == ("log-odds", "no", "yes")
    assert np.exp(reasons.base) == pytest.approx([5 / 9])
    ratios = np.array([3, 1, 4, 3]) / 5 / (np.array([2, 3, 3, 3]) / 9)
    assert np.exp(reasons.effects[0]) == pytest.approx(ratios)


def test_a_count_of_zero_is_an_infinite_reason_and_never_undefined():
    model = wk.NaiveBayes(alpha=0).fit([["a", "x"], ["b", "y"], ["a", "z"]], [0, 1, 0])
    rows = [["a", None], ["a", "y"]]
    with pytest.warns(wk.WorkingsWarning, match="priors decide"):
        reasons = model.explain(rows)
    assert reasons.effects.tolist() == [[math.inf, 0], [0, 0]]
    assert reasons.main()[0].lines == ["x0 = a (+∞)"]
    assert "infinite effect" in reasons._repr_html_()
    found = model.contributions(Question(model._encode(rows), np.array([1, 1]), True))
    assert found.parts == pytest.approx(np.array([[-1 / 3, 0], [0, 0]]))


def test_joint_bayes_shares_out_its_posterior():
    X, y = TABLE.drop_nulls(), three_classes(AMOUNTS)[: len(TABLE.drop_nulls())]
    model, row = wk.JointBayes().fit(X, y), X.row(0, named=True)

    def worth(known):
        return model.predict_proba(
            [{n: row[n] if at in known else None for at, n in enumerate(row)}]
        )

    base, effects = by_definition(lambda known: worth(known)[0, 0], X.width)
    reasons = model.explain(row, label="low")
    assert [*reasons.base, *reasons.effects[0]] == pytest.approx([base, *effects])


def mixed_with(model, row, references):
    def worth(known):
        return model.predict(np.where(np.isin(range(len(row)), known), row, references)).mean()

    return by_definition(worth, len(row))


def test_few_columns_give_shapley_values_for_any_model():
    X, y = regression_table(16, 5)
    for model, references in [(wk.SVR(), X.mean(axis=0)[None]), (wk.KNeighborsRegressor(), X)]:
        reasons = model.fit(X, y).explain(X[3] + 0.3)
        base, effects = mixed_with(model, X[3] + 0.3, references)
        assert [*reasons.base, *reasons.effects[0]] == pytest.approx([base, *effects])


@pytest.mark.parametrize(("model", "error"), [(wk.PolynomialRegression(), 1e-9), (wk.SVR(), 0.03)])
def test_many_columns_are_estimated_closely_and_exactly_for_pairs(model, error):
    X, y = regression_table(200, 12)
    reasons = model.fit(X, y + X[:, 0] * X[:, 1]).explain(X[0])
    base, effects = mixed_with(model, X[0], X.mean(axis=0)[None])
    assert "estimated" in reasons.method
    assert reasons.base[0] == pytest.approx(base)
    assert np.abs(reasons.effects[0] - effects).max() < error * np.abs(effects).max()


def test_typical_rows_keep_the_means_and_the_shares():
    labels, numbers = ["x"] * 4 + ["y"] * 3 + [None], [*range(-5, 4), *range(5, 14)] + [None] * 6
    X = pl.DataFrame({"a": labels * 3, "b": numbers, "c": [1, 3, 3, 3] * 6})
    model = wk.LinearRegression().fit(X, range(24))
    typical = Typical.learn(model._encode(X), None)
    for cells in (model.reference_rows().cells, typical.references.cells):
        assert np.unique(cells[:, 0], return_counts=True)[1].tolist() == [16, 12, 4]
        assert np.isclose(cells[:, 1], 4).sum() == 32 - np.isnan(cells[:, 1]).sum() == 24
    assert sorted(typical.cells[:, 2]) == [1] * 8 + [3] * 24
    Typical.from_state(typical.to_state(), model.schema_)
    with pytest.raises(ValueError, match="out of range"):
        Typical.from_state({"typical_rows": typical.cells + 1}, model.schema_)
