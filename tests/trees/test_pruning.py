"""Each way of pruning, against a plain recursive version or a peer."""

import numpy as np
import pytest
from scipy import stats
from sklearn import datasets, tree
from support import check_formulas, formula, mixed_table, three_classes

import workings as wk
from workings.engines.trees.pruning import pessimistic_errors


def children(nodes, node):
    return (
        []
        if nodes.is_leaf[node]
        else range(nodes.children_left[node], nodes.children_right[node] + 1)
    )


def counts(nodes, node):
    return nodes.value[node, 0] * nodes.weighted_n_node_samples[node]


@pytest.fixture(params=["subset", "multiway"])
def noisy(request):
    X, amounts = mixed_table(400, gaps=0)
    y = three_classes(amounts + np.random.default_rng(0).normal(size=400))
    return X, y, {"nominal_split": request.param}


@pytest.mark.parametrize("significance", [0.001, 0.05])
def test_chi_squared(noisy, significance):
    X, y, settings = noisy
    full = wk.DecisionTreeClassifier(**settings).fit(X, y).tree_

    def leaves(node):
        below = [leaves(child) for child in children(full, node)]
        if not below:
            return 1
        table = np.array([counts(full, child) for child in children(full, node)])
        table = table[table.any(axis=1)][:, table.any(axis=0)]
        is_chance = stats.chi2_contingency(table, correction=False).pvalue > significance
        return 1 if is_chance and max(below) == 1 else sum(below)

    pruned = wk.DecisionTreeClassifier(pruning="chi2", significance=significance, **settings).fit(
        X, y
    )
    assert 1 < pruned.get_n_leaves() == leaves(0) < full.n_leaves


def test_chi_squared_of_three_pure_levels_is_six():
    working = wk.ID3Classifier(pruning="chi2").show_fit([[v] for v in "ppqqrr"], list("AABBBB"))
    assert formula(working, "χ²").result.value == pytest.approx(6)
    assert formula(working, "p, with 2 degrees of freedom").result.value == pytest.approx(
        np.exp(-3)
    )


def test_pessimistic_estimates_are_quinlans():
    # From the congressional voting example in "C4.5: Programs for Machine Learning".
    leaves = np.array([[6.0, 0], [9, 0], [1, 0]])
    assert pessimistic_errors(leaves, 0.25) / [6, 9, 1] == pytest.approx(
        [0.206, 0.143, 0.750], abs=5e-4
    )


def test_pessimistic(noisy):
    X, y, settings = noisy
    full = wk.DecisionTreeClassifier(**settings).fit(X, y).tree_

    def best(node):
        as_leaf = float(pessimistic_errors(counts(full, node), 0.25))
        errors, leaves = np.sum(
            [best(child) for child in children(full, node)] or [(np.inf, 0)], axis=0
        )
        return (as_leaf, 1) if as_leaf <= errors + 0.1 else (errors, leaves)

    pruned = wk.DecisionTreeClassifier(pruning="pessimistic", **settings).fit(X, y)
    assert 1 < pruned.get_n_leaves() == best(0)[1] < full.n_leaves


@pytest.mark.parametrize("kind", [wk.DecisionTreeClassifier, wk.DecisionTreeRegressor])
def test_reduced_error(kind):
    X, y = datasets.make_classification(600, 6, flip_y=0.3, random_state=0)
    model = kind(pruning="reduced_error", validation_fraction=0.25, random_state=0)
    held_out = model.fit_encoded(model._training_data(X, y, None)).held_out > 0
    assert held_out.sum() == pytest.approx(150, abs=1)
    full = kind().fit(X[~held_out], y[~held_out])
    reaches, truth = full.decision_path(X[held_out]).toarray().T > 0, y[held_out]

    def best(node):
        value = full.tree_.value[node, 0]
        as_leaf = np.sum(
            (truth[reaches[node]] - (value.argmax() if len(value) > 1 else value[0])) ** 2
        )
        errors, leaves = np.sum(
            [best(child) for child in children(full.tree_, node)] or [(np.inf, 0)], axis=0
        )
        return (as_leaf, 1) if as_leaf <= errors + 1e-9 else (errors, leaves)

    errors, leaves = best(0)
    assert 1 < model.get_n_leaves() == leaves < full.get_n_leaves()
    assert np.sum((model.predict(X[held_out]) - truth) ** 2) == pytest.approx(errors)


def test_the_cost_complexity_path_is_scikit_learns():
    X, y = datasets.make_friedman1(500, noise=1, random_state=0)
    models = (m.DecisionTreeRegressor(min_samples_leaf=8) for m in (wk, tree))
    ours, theirs = (model.cost_complexity_pruning_path(X.astype(np.float32), y) for model in models)
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas, atol=1e-9)
    np.testing.assert_allclose(ours.impurities, theirs.impurities)


@pytest.mark.parametrize(
    ("model", "title"),
    [
        (wk.ID3Classifier(pruning="chi2"), "Pruning by χ² test"),
        (wk.ID3Classifier(pruning="reduced_error", random_state=0), "Reduced-error pruning"),
        (
            wk.DecisionTreeRegressor(pruning="reduced_error", random_state=0),
            "Reduced-error pruning",
        ),
        (
            wk.DecisionTreeClassifier(ccp_alpha=0.01, criterion="gain_ratio"),
            "Cost-complexity pruning",
        ),
        (wk.C45Classifier(subtree_raising=False), "Pessimistic pruning"),
        (wk.C45Classifier(), "Pessimistic pruning"),
    ],
    ids=str,
)
def test_the_working_shows_each_decision(model, title):
    X, amounts = mixed_table(150)
    working = model.show_fit(X, amounts if "Regressor" in str(model) else three_classes(amounts))
    check_formulas(working)
    (step,) = (step for step in working.steps if step.title == title)
    notes = {getattr(block, "note", "") for block in step.blocks}
    assert {"keep the split", "make it a leaf"} & notes
    assert f"It has {model.get_n_leaves()} leaves" in str(working)
