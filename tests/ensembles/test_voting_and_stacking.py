"""Voting and stacking against scikit-learn's, and on labels that hold nothing to learn."""

import io
import json
import zipfile

import numpy as np
import polars as pl
import pytest
from sklearn import datasets, ensemble, linear_model, naive_bayes, tree
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import check_formulas, formula, mixed_table, regression_table, three_classes

import workings as wk

NUMBERS, AMOUNTS = regression_table(90, 4)
RAW, RAW_AMOUNTS = mixed_table()
THEIRS = [
    ("bayes", naive_bayes.GaussianNB()),
    ("gone", "drop"),
    ("line", linear_model.LogisticRegression()),
    ("tree", tree.DecisionTreeClassifier(max_depth=2, random_state=0)),
]


def ours():
    return [("bayes", wk.NaiveBayes()), ("tree", wk.DecisionTreeClassifier(max_depth=3))]


def classes(count):
    X, y = datasets.make_classification(90, 5, n_informative=3, n_classes=count, random_state=0)
    return X, np.array(list("abc"))[y]


def assert_like_scikit_learns(name, X, y, **settings):
    mine, theirs = (getattr(library, name)(**settings).fit(X, y) for library in (wk, ensemble))
    for method in ("predict_proba", "decision_function", "transform"):
        assert hasattr(mine, method) == hasattr(theirs, method)
        if hasattr(mine, method):
            np.testing.assert_allclose(getattr(mine, method)(X), getattr(theirs, method)(X))
    assert mine.predict(X).tolist() == pytest.approx(theirs.predict(X).tolist())
    assert mine.get_params().keys() == theirs.get_params().keys()
    assert repr(mine.named_estimators_) == repr(theirs.named_estimators_)
    if settings.get("flatten_transform", True):
        assert mine.get_feature_names_out().tolist() == theirs.get_feature_names_out().tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weights": [1, 9, 1, 2]},
        {"voting": "soft", "weights": [1, 9, 0.5, 2]},
        {"voting": "soft", "flatten_transform": False},
    ],
    ids=str,
)
def test_voting_is_scikit_learns(settings):
    assert_like_scikit_learns("VotingClassifier", *classes(3), estimators=THEIRS, **settings)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {"estimators": [*THEIRS, ("ridge", linear_model.RidgeClassifier())], "passthrough": True},
        {"estimators": THEIRS, "stack_method": "predict"},
    ],
)
def test_stacking_is_scikit_learns(n_classes, settings):
    settings = settings | {
        "cv": StratifiedKFold(3),
        "final_estimator": linear_model.RidgeClassifier(),
    }
    assert_like_scikit_learns("StackingClassifier", *classes(n_classes), **settings)


def test_so_are_the_regressors():
    members = [("line", linear_model.Ridge()), ("lasso", linear_model.Lasso())]
    assert_like_scikit_learns(
        "VotingRegressor", NUMBERS, AMOUNTS, estimators=members, weights=[3, 1]
    )
    fitted = [(name, clone(model).fit(NUMBERS[:40], AMOUNTS[:40])) for name, model in members]
    for estimators, cv in ((members, KFold(4)), (fitted, "prefit")):
        settings = {"estimators": estimators, "cv": cv, "final_estimator": linear_model.Ridge()}
        assert_like_scikit_learns("StackingRegressor", NUMBERS[40:], AMOUNTS[40:], **settings)


def test_members_and_their_parameters_are_parameters():
    given = ours()
    model = wk.VotingClassifier(given).set_params(bayes="drop", tree__max_depth=1)
    assert given[0][1] != "drop"
    model.fit(RAW, three_classes(RAW_AMOUNTS))
    assert (model.named_estimators_.bayes, model.named_estimators_.tree.get_depth()) == ("drop", 1)


def test_votes_are_weighed_afresh_and_a_tie_goes_to_the_first_class():
    X, y = [[0], [1], [2]], ["b", "b", "a"]
    members = [("near", wk.KNeighborsClassifier(1)), ("all", wk.KNeighborsClassifier(3))]
    model = wk.VotingClassifier(members, weights=[0.3, 0.1 + 0.2]).fit(X, y)
    assert str(model.show_prediction([2])).strip().endswith("a, the first of the tied classes.")
    assert model.set_params(weights=[1, 2]).predict([[2]]) == ["b"]
    assert formula(model.show_prediction([2]), "share(b)").result.value == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimators": []}, "one that is not dropped"),
        ({"estimators": ours() * 2}, "Two estimators.*'bayes'"),
        ({"estimators": [("a__b", wk.NaiveBayes())]}, "'a__b'"),
        ({"estimators": [("weights", wk.NaiveBayes())]}, "'weights'"),
        ({"estimators": [("line", wk.Ridge())]}, "'line'.*must be a classifier"),
        ({"estimators": [("svm", wk.SVC())], "voting": "soft"}, "'svm' has none"),
        ({"weights": [1]}, "each of the 2 estimators"),
        ({"weights": [0, 0]}, "sum above 0"),
    ],
)
def test_bad_members_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        wk.VotingClassifier(**{"estimators": ours()} | settings).fit(*classes(2))


@pytest.mark.parametrize("cls", [wk.VotingRegressor, wk.StackingRegressor])
def test_a_pipeline_gets_the_users_rows_and_cannot_be_saved(cls, tmp_path):
    pipeline = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["flag"])), linear_model.Ridge()
    )
    X, y = RAW.to_pandas(), [None, *RAW_AMOUNTS[1:]]
    model = cls([("theirs", pipeline), ("ours", wk.Ridge())])
    check_formulas(model.show_fit(X, y))
    expected = clone(pipeline).fit(X[1:], y[1:]).predict(X)
    np.testing.assert_allclose(model.transform(X[X.columns[::-1]])[:, 0], expected)
    with pytest.raises(TypeError, match="Pipeline is not one"):
        wk.save(model, tmp_path / "model")


def test_a_stack_on_shuffled_labels_scores_chance_and_distrusts_a_memoriser():
    model = wk.StackingClassifier([("tree", wk.DecisionTreeClassifier()), *ours()[:1]])
    random, scores = np.random.default_rng(0), []
    for _ in range(6):  # One table's score has a standard deviation of about 0.05.
        X, y = random.normal(size=(200, 100)), random.permutation(200) % 2
        scores.append(wk.evaluate(model, X, y, cv=3).score)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.06)
    assert model.fit(X, y).named_estimators_.tree.score(X, y) == 1
    assert abs(model.final_estimator_.coef_[0, 0]) < 0.8
    # Answers for rows that the members have seen would make it trusted.
    leaky = wk.StackingClassifier(list(model.named_estimators_.items()), cv="prefit").fit(X, y)
    assert leaky.final_estimator_.coef_[0, 0] > 4


def test_the_out_of_fold_table_is_what_members_say_without_the_row():
    X = RAW.with_columns(name=pl.Series(np.arange(120)).cast(pl.String))[:12]
    y, folds = RAW_AMOUNTS[:12], KFold(3)
    working = wk.StackingRegressor([("ridge", wk.Ridge())], cv=folds).show_fit(X, y)
    table = next(step for step in working.steps if "out-of-fold" in step.title).blocks[1]
    with pytest.warns(wk.WorkingsWarning, match="Not seen"):
        expected = [wk.Ridge().fit(X[a], y[a]).predict(X[b]) for a, b in folds.split(y)]
    np.testing.assert_allclose([row[-1].value for row in table.rows], np.ravel(expected), atol=1e-7)


def test_the_default_stack_suits_sorted_rows_and_tiny_targets():
    order, members = AMOUNTS.argsort(), [("tree", wk.DecisionTreeRegressor(max_depth=4))]
    X, y = NUMBERS[order], AMOUNTS[order] * 1e-9
    assert wk.StackingRegressor(members).fit(X, y).score(X, y) > 0.6


def test_folds_in_time_leave_out_the_rows_that_they_never_test():
    model = wk.StackingRegressor([("ridge", wk.Ridge())], cv=TimeSeriesSplit(2))
    working = model.show_fit(NUMBERS, AMOUNTS)
    assert next(s for s in working.steps if "out-of-fold" in s.title).blocks[1].rows[0][0] == "31"


def test_passthrough_keeps_labels_and_a_rare_class_may_miss_a_fold(tmp_path):
    y = np.append("rare", three_classes(RAW_AMOUNTS)[1:])
    model = wk.StackingClassifier([*ours(), ("svm", wk.LinearSVC())], passthrough=True)
    check_formulas(model.show_fit(RAW, y))
    assert model.stack_method_ == ["predict_proba", "predict_proba", "decision_function"]
    passed = model.transform(RAW)
    assert passed["colour"].equals(RAW["colour"])
    wk.save(model, tmp_path / "model")
    expected = model.final_estimator_.predict_proba(passed)
    np.testing.assert_allclose(wk.load(tmp_path / "model").predict_proba(RAW), expected)


@pytest.mark.parametrize("cls", [wk.VotingClassifier, wk.StackingClassifier, wk.BaggingClassifier])
@pytest.mark.parametrize("change", ["columns", "kinds", "classes", "count"])
def test_a_file_whose_members_do_not_match_it_is_refused(cls, change, tmp_path):
    X, y = RAW.select("length", "count", "colour"), three_classes(RAW_AMOUNTS)
    members = [("tree", wk.DecisionTreeClassifier(max_depth=1))]
    model = cls(members[0][1] if cls is wk.BaggingClassifier else members)
    wk.save(model.fit(X, y), path := tmp_path / "model")
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        header = json.loads(old.read("model.json"))
        schema, member = header["schema"], header["members"][0]
        dates = [*schema["special"], {"position": 1, "kind": "time", "levels": []}]
        member |= {
            "columns": {"schema": schema | {"n_columns": 4, "names": [*schema["names"], "more"]}},
            "kinds": {"schema": schema | {"special": dates}},
            "classes": {"classes": header["classes"] | {"labels": ["low", "mid", "other"]}},
        }.get(change, {})
        header["members"] = header["members"][: -1 if change == "count" else None]
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "model.json" else old.read(name))
    with pytest.raises(ValueError, match="not a valid model file"):
        wk.load(path)


def test_copied_rows_win_no_trust_for_a_member_that_recalls_them():
    random = np.random.default_rng(0)
    X = random.normal(size=(100, 3))
    y = np.append(np.nan, X[1:, 0] + random.normal(size=99))
    members = [("line", wk.LinearRegression()), ("tree", wk.DecisionTreeRegressor())]
    model = wk.StackingRegressor(members)
    assert "copied" in str(model.show_fit(np.tile(X, (3, 1)), np.tile(y, 3)))
    of_line, of_tree = model.final_estimator_.coef_
    assert of_tree < 0.3 < 0.7 < of_line
