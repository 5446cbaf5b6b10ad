import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import datasets, linear_model, metrics, model_selection, naive_bayes, pipeline
from sklearn.feature_extraction.text import CountVectorizer
from support import mixed_table, three_classes

import workings as wk
from workings.evaluation.uncertainty import margin


@pytest.mark.filterwarnings("ignore::workings.WorkingsWarning")
@pytest.mark.parametrize(
    "model",
    [
        wk.NaiveBayes(),
        wk.C45Classifier(),
        wk.JointBayes(),
        wk.RandomForestClassifier(5, random_state=0),
    ],
    ids=str,
)
def test_each_fold_is_a_fit_on_its_raw_rows_alone(model):
    X, amounts = mixed_table(90)
    # Labels and a class that only some folds have, so that a shared encoding would show.
    X = X.with_columns(
        rare=pl.Series([f"r{row}" if row % 9 == 0 else "usual" for row in range(90)])
    )
    y = np.where(np.arange(90) == 4, "alone", three_classes(amounts))
    folds = model_selection.KFold(5, shuffle=True, random_state=0)
    result = wk.evaluate(model, X, y, cv=folds)
    np.testing.assert_array_equal(
        result.predictions, model_selection.cross_val_predict(model, X, y, cv=folds)
    )
    assert result.scores == pytest.approx(model_selection.cross_val_score(model, X, y, cv=folds))
    assert result.others["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(y, result.predictions)
    )
    assert not hasattr(model, "classes_")


def test_nothing_in_a_fold_depends_on_its_test_rows():
    seen = []

    def remember(model, X, y):
        seen.append(getattr(model, "theta_", None))
        return 0.0

    wk.evaluate(
        wk.NaiveBayes(),
        [[2], [4], [None], [90]],
        list("aabb"),
        cv=[([0, 1, 2], [3])],
        scoring=remember,
    )
    assert seen[0][0].tolist() == [3]
    assert 90 not in seen[0]


def test_default_folds_are_shuffled_and_stratified():
    X, y = datasets.load_iris(return_X_y=True)
    seen = []

    def remember(model, X_test, y_test):
        seen.append((np.bincount(y_test).tolist(), X_test[0].tolist()))
        return 0.0

    wk.evaluate(wk.NaiveBayes(), X, y, scoring=remember, n_jobs=1)
    assert [counts for counts, _ in seen[:10]] == [[5, 5, 5]] * 10
    assert [first for _, first in seen[:10]] != X[:10].tolist()


def test_leave_one_out_on_an_exact_line_has_r2_of_one():
    X = np.arange(8.0)[:, None]
    result = wk.evaluate(linear_model.LinearRegression(), X, 2 * X[:, 0] + 1, cv=8)
    assert (result.score, *result.interval) == pytest.approx((1, 1, 1))
    assert "leave-one-out" in str(result)


def test_regression_scores_pool_the_predictions():
    X, y = mixed_table(200)
    weights = np.linspace(0.5, 2, 200)
    result = wk.evaluate(wk.DecisionTreeRegressor(), X, y, sample_weight=weights)
    assert result.score == pytest.approx(
        metrics.r2_score(y, result.predictions, sample_weight=weights)
    )
    assert result.others["rmse"] == pytest.approx(
        metrics.root_mean_squared_error(y, result.predictions, sample_weight=weights)
    )
    assert result.baseline == pytest.approx(0, abs=0.05)


def test_scikit_learn_scorers_splitters_and_pipelines():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    settings = {
        "cv": model_selection.GroupKFold(4),
        "groups": np.arange(len(y)) % 9,
        "scoring": "roc_auc",
    }
    result = wk.evaluate(wk.NaiveBayes(), X, y, **settings)
    assert result.scores == pytest.approx(
        model_selection.cross_val_score(wk.NaiveBayes(), X, y, **settings)
    )
    assert result.baseline == 0.5
    texts = pipeline.make_pipeline(CountVectorizer(), wk.MultinomialNB())
    assert wk.evaluate(texts, ["good film", "bad film"] * 10, ["+", "-"] * 10).score == 1


def test_unlabelled_rows_are_not_scored():
    y = [None if row % 4 == 0 else row % 2 for row in range(40)]
    result = wk.evaluate(naive_bayes.GaussianNB(), [[row % 2 + row / 100] for row in range(40)], y)
    assert result.rows.tolist() == [row for row in range(40) if row % 4]
    assert result.predictions.tolist() == [label for label in y if label is not None]


def test_intervals_use_the_corrected_variance_and_never_claim_certainty():
    scores = np.array([0.8, 0.9, 0.85, 0.7, 0.75])
    assert margin(scores, 0.25) == pytest.approx(stats.t.ppf(0.975, 4) * np.sqrt(0.00625 * 0.45))
    perfect = wk.evaluate(wk.NaiveBayes(), [["a"], ["b"]] * 10, [0, 1] * 10)
    assert perfect.interval == pytest.approx(
        (stats.binomtest(20, 20).proportion_ci(method="wilson").low, 1)
    )


def test_compare_ranks_and_refits(penguins):
    X, y = penguins
    result = wk.compare(X, y)
    table = result.table
    assert table["score"].is_sorted(descending=True)
    assert (table["model"][0], table["model"][-1]) == (result.best_name, "baseline")
    assert table["score"][-1] == pytest.approx(152 / 344)
    assert (table["ties_best"][0], table["ties_best"][-1]) == (True, False)
    assert table["score"][0] == wk.evaluate(result.best, X, y).score
    np.testing.assert_array_equal(
        result.best.predict_proba(X),
        type(result.best)(**result.best.get_params()).fit(X, y).predict_proba(X),
    )
    assert "classification into 3 classes" in str(result)
    assert table.drop("fit_seconds").equals(wk.compare(X, y, n_jobs=1).table.drop("fit_seconds"))


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b", "c"] * 20, "classification"),
        ([True, False] * 30, "classification"),
        ([1.0, 2.0, 3.0] * 20, "classification"),
        ([0.5, 1.5] * 30, "regression"),
        (list(range(30)) * 2, "regression"),
    ],
)
def test_the_task_is_inferred_and_stated(y, task):
    result = wk.compare(mixed_table(60)[0], y, ["tree"])
    assert result.task == task
    assert task in str(result).splitlines()[0]


def test_one_failing_model_does_not_stop_the_others(penguins):
    result = wk.compare(
        *penguins, {"broken": linear_model.LogisticRegression(), "bayes": wk.NaiveBayes()}
    )
    broken = result.table.row(-1, named=True)
    assert (broken["model"], broken["score"], result.best_name) == ("broken", None, "bayes")
    assert broken["error"].startswith("ValueError")
    assert "broken failed: ValueError" in str(result)


def test_noise_is_reported_as_no_better_than_the_baseline():
    random = np.random.default_rng(0)
    assert "No model clearly beats the baseline" in " ".join(
        str(wk.compare(random.random((200, 5)), random.integers(2, size=200))).split()
    )


def test_progress_counts_every_fit(weather):
    calls = []
    wk.compare(*weather, ["id3", "naive-bayes"], cv=3, progress=lambda *call: calls.append(call))
    assert sorted({done for _, done, _ in calls}) == list(range(7))
    assert {total for *_, total in calls} == {7}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": ["a"] * 14}, "always a"),
        ({"cv": 1}, "at least 2 folds"),
        ({"models": ["id4"]}, "Did you mean 'id3'"),
        ({"models": [wk.NaiveBayes(), wk.DecisionTreeRegressor()]}, "cannot be compared"),
        ({"models": [wk.NaiveBayes(alpha=-1)]}, "Every model failed.*alpha"),
        ({"task": "regression"}, "Regression needs numbers"),
        ({"groups": range(13)}, "13 groups"),
    ],
)
def test_bad_requests_name_their_cause(weather, arguments, message):
    with pytest.raises(ValueError, match=message):
        wk.compare(**{"X": weather[0], "y": weather[1]} | arguments)


@pytest.mark.parametrize("n_rows", [10, 30, 110])
def test_the_baseline_of_balanced_classes_is_not_below_chance(n_rows):
    assert (
        wk.evaluate(wk.NaiveBayes(), np.zeros((n_rows, 1)), [0, 1] * (n_rows // 2)).baseline == 0.5
    )


def test_a_rare_class_is_in_every_fold_that_a_scorer_sees():
    y = np.arange(150) < 6
    result = wk.evaluate(wk.DecisionTreeClassifier(), y[:, None], y, scoring="recall")
    assert (result.score, *result.interval, len(result.scores)) == (1, 1, 1, 6)


def test_a_model_within_a_pipeline_is_seeded():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = pipeline.make_pipeline(wk.RandomForestClassifier(3))
    assert wk.evaluate(model, X, y).scores.tolist() == wk.evaluate(model, X, y).scores.tolist()


def test_a_fold_matches_labels_as_predict_does():
    X, y = [[label] for label in ["yes", "no"] * 4 + ["Yes", "No"]], [0, 1] * 5
    assert wk.evaluate(wk.NaiveBayes(), X, y, cv=[(np.arange(8), [8, 9])]).score == 1


def test_a_splitter_counts_unlabelled_rows_too():
    cv = model_selection.PredefinedSplit([-1] * 6 + [0] * 3 + [-1] * 3)
    result = wk.evaluate(wk.NaiveBayes(), [["a"], ["b"]] * 6, [None, None] + [0, 1] * 5, cv=cv)
    assert result.rows.tolist() == [6, 7, 8]


def test_fits_that_stop_short_are_reported_once_and_not_fold_by_fold(penguins):
    models = {
        "hasty": wk.LogisticRegression(max_iter=1, C=1e-3, tol=0),
        "patient": wk.LogisticRegression(),
    }
    result = wk.compare(*penguins, models)
    assert "hasty: In 10 of 10 folds: Logistic regression had not converged" in str(result)
    assert result.evaluations["patient"].caveat is None


def test_named_methods_are_scaled_and_the_best_gives_probabilities(penguins):
    X, y = penguins[0].select("bill_length_mm", "body_mass_g"), penguins[1]
    result = wk.compare(X, y, ["svm"])
    assert result.evaluations["svm"].score > wk.evaluate(wk.SVC(), X, y).score + 0.1
    assert result.best.predict_proba(X).shape == (344, 3)
