import numpy as np
import pytest
from scipy import stats
from sklearn import model_selection, pipeline, preprocessing, tree
from support import check_formulas

import workings as wk

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-2, 2, size=(400, 4))
NOISE = RANDOM.normal(size=400)
LINE, BOWL = X[:, 0] + NOISE / 2, X[:, 0] + X[:, 1] ** 2 + X[:, 2] * X[:, 3] + NOISE / 4


@pytest.mark.parametrize(
    ("model", "y", "verdict", "more_helps", "advice"),
    [
        (wk.LinearRegression(), LINE, "fits well", False, "new columns"),
        (wk.LinearRegression(), BOWL, "underfits", False, "more flexible"),
        (wk.DecisionTreeRegressor(max_depth=1), BOWL, "underfits", False, "a larger max_depth"),
        (wk.KNeighborsRegressor(1), BOWL, "overfits", True, "a larger n_neighbors"),
        (wk.DecisionTreeRegressor(), LINE, "overfits", None, "a smaller max_depth"),
        (wk.NaiveBayes(), NOISE > 0, "learns nothing", False, "other columns"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_verdict_is_the_one_that_the_data_were_made_for(model, y, verdict, more_helps, advice):
    curve = wk.learning_curve(model, X, y)
    assert curve.verdict == verdict
    assert more_helps in (None, curve.more_data_would_help)
    assert advice in " ".join(curve.advice)
    assert wk.bias_variance(model, X, y, n_rounds=3).verdict == verdict


def test_curves_are_scikit_learns():
    model, cv = wk.DecisionTreeRegressor(), model_selection.KFold(4)
    options = {"cv": cv, "scoring": "neg_mean_squared_error"}
    varied = {"param_name": "max_depth", "param_range": [1, 3, 20]}
    curve = wk.validation_curve(model, X, LINE, **varied, **options)
    expected = model_selection.validation_curve(model, X, LINE, **varied, **options)
    np.testing.assert_allclose(curve.table.select("train", "test"), np.mean(expected, axis=2).T)
    assert (curve.best, curve.verdict, curve.advice[0]) == (3, "overfits", "max_depth=3")
    learned = wk.learning_curve(model, X, LINE, train_sizes=[0.5, 1.0], **options).table
    assert learned["rows"].to_list() == [150, 300]
    assert learned["test"][-1] == pytest.approx(
        model_selection.cross_val_score(model, X, LINE, **options).mean()
    )


def test_the_variance_of_least_squares_is_the_textbook_one():
    """σ²·parameters/rows, beside the noise σ²."""
    parts = wk.bias_variance(wk.LinearRegression(), X, LINE, n_rounds=30)
    assert parts.variance == pytest.approx(0.25 * 5 / 320, rel=0.25)
    assert parts.bias == pytest.approx(0.25, rel=0.15)
    check_formulas(parts.document())


def test_tune_is_a_nested_grid_search():
    model, grid = tree.DecisionTreeRegressor(random_state=0), {"max_depth": [1, 2, 3, 9]}
    options = {"cv": model_selection.KFold(4), "scoring": "neg_mean_absolute_error"}
    result = wk.tune(model, X, LINE, grid, **options)
    search = model_selection.GridSearchCV(model, grid, **options).fit(X, LINE)
    assert result.best_params == search.best_params_
    assert result.selection_score == pytest.approx(search.best_score_)
    assert result.evaluation.scores == pytest.approx(
        model_selection.cross_val_score(search, X, LINE, **options)
    )
    np.testing.assert_array_equal(result.best.predict(X), search.predict(X))


def test_tuning_on_noise_reports_chance_though_its_winner_looks_good():
    results = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        noise, y = random.normal(size=(60, 200)), random.permutation(60) % 2
        stump = wk.DecisionTreeClassifier(max_depth=1, max_features=1)
        results.append(wk.tune(stump, noise, y, {"random_state": range(25)}, cv=3))
    assert np.mean([result.selection_score for result in results]) > 0.6
    assert np.mean([result.score for result in results]) == pytest.approx(0.5, abs=0.06)


def test_tune_has_usual_values_draws_from_distributions_and_survives_a_bad_value():
    scaled = pipeline.make_pipeline(preprocessing.StandardScaler(), wk.Ridge())
    assert list(wk.tune(scaled, X, LINE, cv=2).best_params) == ["ridge__alpha"]
    drawn = wk.tune(wk.Ridge(), X, LINE, {"alpha": stats.loguniform(0.1, 100)}, n_iter=3, cv=2)
    assert len(drawn.table) == 3
    assert "alpha=-1 failed" in str(wk.tune(wk.Ridge(), X, LINE, {"alpha": [-1, 1]}, cv=2))
    with pytest.raises(ValueError, match="no usual parameter"):
        wk.tune(wk.LinearRegression(), X, LINE)


@pytest.mark.parametrize("option", ["time", "groups"])
def test_every_workflow_keeps_the_kind_of_split(option):
    options = {option: np.arange(400) // 10, "cv": 3}
    said = "from earlier rows alone" if option == "time" else "each group kept whole"
    for workflow in (wk.tune, wk.learning_curve, wk.validation_curve, wk.bias_variance):
        assert said in " ".join(str(workflow(wk.Ridge(), X, LINE, **options)).split())


def test_memorised_noise_learns_nothing_and_three_groups_can_still_show_learning():
    assert (
        wk.validation_curve(wk.DecisionTreeClassifier(), X, NOISE > 0).verdict == "learns nothing"
    )
    assert wk.learning_curve(wk.Ridge(), X, LINE, groups=np.arange(400) % 3).verdict == "fits well"


def test_tune_takes_splits_that_only_fit_the_whole_table():
    folds = np.arange(400) % 3
    fixed = wk.tune(wk.Ridge(), X, LINE, cv=model_selection.PredefinedSplit(folds))
    grouped = wk.tune(wk.Ridge(), X, LINE, cv=model_selection.GroupKFold(3), groups=folds)
    assert fixed.score == pytest.approx(grouped.score, abs=0.01)
