import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import datasets, linear_model, metrics, model_selection, naive_bayes, pipeline
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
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
    assert result.metrics["balanced_accuracy"] == pytest.approx(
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
        if len(y_test) == 15:  # Not the training rows.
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
    assert result.metrics["rmse"] == pytest.approx(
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


@pytest.mark.parametrize("n_rows", [10, 30, 110])
def test_the_baseline_of_balanced_classes_is_not_below_chance(n_rows):
    assert (
        wk.evaluate(wk.NaiveBayes(), np.zeros((n_rows, 1)), [0, 1] * (n_rows // 2)).baseline == 0.5
    )


def test_a_rare_class_is_pooled_or_is_in_every_fold_that_a_scorer_sees():
    y = np.arange(150) < 6
    result = wk.evaluate(wk.DecisionTreeClassifier(), y[:, None], y, scoring="recall")
    least = stats.binomtest(6, 6).proportion_ci(method="wilson").low
    assert (result.score, *result.interval) == pytest.approx((1, least, 1))
    assert len(wk.evaluate(wk.NaiveBayes(), y[:, None], y, scoring="jaccard").scores) == 6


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


def seen_splits(y, **options):
    """Each fold's training and test rows, as a model sees them."""
    splits = []

    class Spy(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.rows_ = X[:, 0].astype(int)
            return self

        def predict(self, X):
            if not np.isin(X[:, 0], self.rows_).any():
                splits.append((self.rows_, X[:, 0].astype(int)))
            return np.zeros(len(X))

    wk.evaluate(Spy(), np.arange(len(y))[:, None], y, n_jobs=1, **options)
    return splits


def test_a_group_is_never_on_both_sides():
    groups = np.random.default_rng(0).integers(23, size=200).astype(str)
    for cv in (5, 0.3, "loo"):
        splits = seen_splits(np.arange(200.0), groups=groups, cv=cv)
        assert len(splits) == {5: 5, 0.3: 1, "loo": 23}[cv]
        assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_time_splits_train_on_all_that_is_earlier_and_nothing_else():
    days = np.random.default_rng(0).integers(40, size=200).astype("datetime64[D]")
    splits = seen_splits(np.arange(200.0), time=days, cv=4)
    assert len(splits) == 4
    for train, test in splits:
        assert train.tolist() == np.flatnonzero(days < days[test].min()).tolist()


def test_hold_out_is_stratified_and_repeats_differ():
    X, y = datasets.load_iris(return_X_y=True)
    held = wk.evaluate(wk.NaiveBayes(), X, y, cv=0.2)
    assert np.bincount(y[held.rows]).tolist() == [10, 10, 10]
    assert held.interval[0] < held.score <= held.interval[1]
    splits = seen_splits(np.arange(60.0), cv=3, repeats=4)
    assert len({tuple(test) for _, test in splits}) == 12
    assert np.bincount(np.concatenate([test for _, test in splits])).tolist() == [4] * 60


@pytest.mark.parametrize(
    ("model", "is_mixed"),
    [
        (wk.LinearRegression(), True),
        (wk.LinearRegression(fit_intercept=False), False),
        (wk.Ridge(3.0), False),
        (wk.KNeighborsRegressor(3), False),
        (wk.KNeighborsClassifier(3, weights="distance"), False),
    ],
    ids=str,
)
@pytest.mark.parametrize("weights", [None, np.arange(50) % 3 + 1.0], ids=["plain", "weighted"])
def test_leave_one_out_shortcuts_equal_fitting_every_fold(model, is_mixed, weights):
    X, y = mixed_table(50)
    X = X.with_columns(pl.Series("town", ["alone", *"ab" * 24, "b"]))
    X = X if is_mixed else np.random.default_rng(0).normal(5, 1, (50, 3))
    y = three_classes(y) if is_classifier(model) else y
    quick = wk.evaluate(model, X, y, cv="loo", sample_weight=weights)
    slow = wk.evaluate(model, X, y, cv=model_selection.LeaveOneOut(), sample_weight=weights)
    assert (len(quick.outcomes) == 1) == (weights is None or "Neighbors" not in str(model))
    assert quick.predictions.tolist() == pytest.approx(slow.predictions.tolist())
    assert (quick.baseline, *quick.interval) == pytest.approx((slow.baseline, *slow.interval))


@pytest.mark.parametrize(
    "scoring",
    ["f1", "recall", "balanced_accuracy", "f1_macro", "average_precision", "neg_log_loss"],
)
def test_a_named_score_is_scikit_learns_whatever_the_labels(scoring):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    options = {"cv": model_selection.KFold(3, shuffle=True, random_state=0), "scoring": scoring}
    expected = model_selection.cross_val_score(wk.NaiveBayes(), X[:, :3], y, **options)
    result = wk.evaluate(wk.NaiveBayes(), X[:, :3], np.array(["No", "Yes"])[y], **options)
    assert result.scores == pytest.approx(expected)
    assert "Yes (positive)" in str(result)


def test_the_training_score_is_beside_the_test_score():
    X, y = mixed_table(gaps=0)
    result = wk.evaluate(wk.DecisionTreeRegressor(), X, y)
    assert result.score < 0.95 < result.train_score == result.train_metrics["r2"] == 1
    assert "only 1 training row for each" in result.notes[0]
    assert not wk.evaluate(wk.LinearRegression(), X.select("length"), y).notes


def test_a_given_baseline_is_scored_on_the_same_rows():
    y = np.random.default_rng(0).normal(size=101).cumsum()
    result = wk.evaluate(wk.Ridge(), y[:-1, None], y[1:], time=range(100), baseline=y[:-1])
    assert result.rows.tolist() == list(range(50, 100))
    assert result.baseline == pytest.approx(metrics.r2_score(y[51:], y[50:-1]))


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (wk.NaiveBayes(), {"cv": 5}),
        (wk.LinearRegression(), {"cv": 5}),
        (wk.NaiveBayes(), {"cv": 0.4}),
    ],
    ids=str,
)
def test_intervals_cover_the_true_score_about_95_times_in_100(model, options):
    random = np.random.default_rng(0)

    def draw(n_rows):
        X = random.normal(size=(n_rows, 3))
        amounts = X[:, 0] + X[:, 1] * X[:, 2] / 2 + random.normal(size=n_rows)
        return X, amounts > 0 if is_classifier(model) else amounts

    population, covered = draw(5000), []
    for seed in range(200):
        X, y = draw(200)
        low, high = wk.evaluate(model, X, y, random_state=seed, **options).interval
        covered.append(low <= clone(model).fit(X, y).score(*population) <= high)
    assert 0.91 <= np.mean(covered) <= 0.99


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1.5}, "cv must be"),
        ({"cv": "loo", "repeats": 2}, "Only shuffled splits"),
        ({"time": range(14), "groups": range(14)}, "not by both"),
        ({"time": list("abcdefghijklmn")}, "they are text"),
        ({"time": [1] * 14}, "the same time"),
        ({"groups": [None, *range(13)]}, "Every row needs a group"),
        ({"groups": [1] * 14}, "only one group"),
        ({"scoring": "recal"}, "Did you mean 'recall'"),
        ({"scoring": "r2"}, "not a score for classification"),
        ({"positive": "maybe"}, "No row is labelled 'maybe'"),
    ],
)
def test_a_bad_plan_names_its_cause(weather, options, message):
    with pytest.raises(ValueError, match=message):
        wk.evaluate(wk.NaiveBayes(), *weather, **options)


def test_copied_rows_stay_together_but_rows_that_agree_by_chance_do_not():
    random = np.random.default_rng(0)
    X, y = np.tile(random.normal(size=(100, 3)), (2, 1)), np.tile(np.arange(100) % 2, 2)
    doubled = wk.evaluate(wk.DecisionTreeClassifier(), X, y)
    assert (doubled.score < 0.62, "copied rows" in doubled.method) == (True, True)
    assert "copied" not in wk.evaluate(wk.DecisionTreeClassifier(), X > 0, y).method


def test_a_class_rarer_than_the_folds_does_not_bias_a_ranking():
    result = wk.evaluate(wk.NaiveBayes(), np.ones((100, 1)), np.arange(100) < 6, scoring="roc_auc")
    assert result.score == 0.5


def test_on_noise_the_baseline_is_a_guess_and_not_the_previous_value():
    y = np.random.default_rng(0).normal(size=201)
    options = {"time": range(200), "baseline": y[:-1]}
    assert wk.evaluate(wk.Ridge(), y[:-1, None], y[1:], **options).baseline == pytest.approx(
        0, abs=0.05
    )
    options |= {"baseline": y[:-1] > 0, "scoring": "log_loss"}
    result = wk.evaluate(wk.NaiveBayes(), y[:-1, None], y[1:] > 0, **options)
    assert result.baseline == pytest.approx(-np.log(2), abs=0.03)


@pytest.mark.parametrize(("name", "positive"), [("jaccard", "male"), ("neg_brier_score", "female")])
def test_scikit_learns_scorers_get_the_positive_class(name, positive):
    table = wk.load_sample("penguins").drop_nulls()
    options = {"cv": model_selection.KFold(3, shuffle=True, random_state=0), "scoring": name}
    X, y = table.drop("sex"), table["sex"]
    expected = model_selection.cross_val_score(
        wk.NaiveBayes(), X, (y == positive).to_numpy(), **options
    )
    assert wk.evaluate(wk.NaiveBayes(), X, y, positive=positive, **options).scores == pytest.approx(
        expected
    )


def test_weights_reach_a_pipelines_model():
    (X, y), weights = mixed_table(), np.arange(120) % 5 + 0.5
    scores = (
        wk.evaluate(m, X, y, sample_weight=weights).score
        for m in (wk.Ridge(), pipeline.make_pipeline(wk.Ridge()))
    )
    assert next(scores) == pytest.approx(next(scores))


def test_a_models_own_threshold_is_what_is_scored(weather):
    result = wk.evaluate(wk.LogisticRegression(threshold=0.99), *weather)
    assert (set(result.predictions), result.probabilities[:, 1].max() > 0.5) == ({"no"}, True)
