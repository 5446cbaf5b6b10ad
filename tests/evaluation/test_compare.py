import itertools
import json
import pickle

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import linear_model, metrics
from sklearn.base import clone
from support import mixed_table

import workings as wk
from workings.comparison.catalogue import default_models
from workings.evaluation.wording import metric_name
from workings.table.encoding import learn_table
from workings.table.training import supervised


def test_compare_ranks_and_refits(penguins):
    X, y = penguins
    result = wk.compare(X, y)
    table = result.table
    assert table.filter(~pl.col("dropped"))["score"].is_sorted(descending=True)
    assert (table["model"][0], table["model"][-1]) == (result.best_name, "baseline")
    assert table["score"][-1] == pytest.approx(152 / 344)
    assert (table["ties_best"][0], table["ties_best"][-1]) == (True, False)
    assert result.evaluations["naive-bayes"].score == wk.evaluate(wk.NaiveBayes(), X, y).score
    np.testing.assert_array_equal(
        result.best.predict_proba(X), clone(result.best).fit(X, y).predict_proba(X)
    )
    assert "Classification of species (3 classes), from 344 rows and 7 columns" in str(result)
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
    assert str(result).startswith(task.capitalize())


def test_one_failing_model_does_not_stop_the_others(penguins):
    result = wk.compare(
        *penguins, {"broken": linear_model.LogisticRegression(C=-1), "bayes": wk.NaiveBayes()}
    )
    broken = result.table.row(-1, named=True)
    assert (broken["model"], broken["score"], result.best_name) == ("broken", None, "bayes")
    assert broken["error"].startswith("InvalidParameterError")
    assert "broken failed: InvalidParameterError" in str(result)


def test_progress_counts_every_fit(weather):
    calls = []
    wk.compare(
        *weather, ["id3", "naive-bayes"], cv=3, n_jobs=1, progress=lambda *call: calls.append(call)
    )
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


def test_shuffled_labels_and_2000_noise_columns_are_reported_as_chance():
    random = np.random.default_rng(0)
    result = wk.compare(random.normal(size=(60, 2000)), random.permutation(60) % 2, cv=3)
    assert result.winner.interval[0] < 0.5
    assert result.expected_score < 0.6
    assert "No model clearly beats the baseline" in " ".join(str(result).split())


@pytest.mark.parametrize(
    ("counts", "metric"),
    [
        ((60, 40), "accuracy"),
        ((80, 20), "roc_auc"),
        ((96, 4), "average_precision"),
        ((99, 1), "accuracy"),
        ((80, 19, 1), "f1_macro"),
    ],
)
def test_the_metric_suits_the_class_balance_and_is_named(counts, metric):
    y = np.repeat(["No", "Yes", "Maybe"][: len(counts)], counts)
    X = (y == "Yes")[:, None] + np.random.default_rng(0).normal(size=(100, 2))
    result = wk.compare(X, y, ["naive-bayes", "svm"])
    assert (result.metric, list(result.errors)) == (metric, [])
    assert f"Ranked by {metric_name(metric)}, since" in " ".join(str(result).split())


def test_the_first_screen_says_what_the_winner_misses():
    random = np.random.default_rng(0)
    y = np.where(random.random(300) < 0.25, "Yes", "No")
    result = wk.compare((y == "Yes")[:, None] + random.normal(size=(300, 1)), y, ["logistic"])
    missed = np.mean(result.winner.predictions[y == "Yes"] == "No")
    assert f"misses {missed:.0%} of Yes at threshold 0.5" in " ".join(str(result).split())


def test_ties_are_those_of_the_corrected_t_test_and_the_simplest_is_named(penguins):
    stump = wk.DecisionTreeClassifier(max_depth=1)
    result = wk.compare(*penguins, ["random-forest", stump, "logistic", "c45"])
    for name, other in result.evaluations.items():
        differences = result.winner.scores - other.scores
        spread = np.sqrt(differences.var(ddof=1) * (1 / 10 + 1 / 9))
        is_tied = differences.mean() <= stats.t.ppf(0.975, 9) * spread
        assert is_tied == (name in (result.best_name, *result.ties))
    assert (result.simplest, result.dropped) == ("logistic", [])
    assert "DecisionTreeClassifier" not in result.ties


@pytest.fixture(scope="module")
def curved():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, size=(700, 3))
    y = np.sin(2 * X[:, 0]) + X[:, 0] * X[:, 2] / 3 + X[:, 1] // 1 % 2 + random.normal(size=700) / 2
    return X, y, wk.compare(X, y)


def test_clear_losers_are_dropped_and_the_blend_is_what_it_claims(curved, tmp_path):
    X, y, result = curved
    assert "linear" in result.dropped
    assert len(result.evaluations["linear"].rows) < len(result.winner.rows) == 700
    assert (result.best_name, sum(result.blend.values())) == ("blend", pytest.approx(1))
    assert wk.evaluate(result.best, X, y, cv=5).score == pytest.approx(
        result.winner.score, abs=0.005
    )
    wk.save(result.best, tmp_path / "model")
    np.testing.assert_array_equal(wk.load(tmp_path / "model").predict(X), result.best.predict(X))
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_a_slow_method_is_skipped_by_size_alone():
    X = np.random.default_rng(0).normal(size=(200_000, 30))
    models, skipped = default_models(supervised(learn_table(X), X[:, 0] > 0, None, None))
    assert {"svm", "knn"} <= skipped.keys() - models.keys()


@pytest.mark.parametrize("budget", [1e-9, 40, 1e9])
def test_a_budget_cuts_models_and_folds_but_compares_like_with_like(curved, budget, monkeypatch):
    """Each reading of this clock takes a second."""
    monkeypatch.setattr("time.monotonic", itertools.count().__next__)
    result = wk.compare(*curved[:2], ["linear", "tree", "knn", "random-forest"], budget=budget)
    (n_rows,) = {len(one.rows) for one in result.evaluations.values()}
    assert (
        (n_rows < 700) == ("the budget allowed" in " ".join(str(result).split())) == (budget < 1e9)
    )
    assert bool(result.skipped) == (budget < 1e9)
    assert len(result.best.predict(curved[0])) == 700


@pytest.mark.parametrize(
    "options", [{"cv": "loo"}, {"cv": 0.3}, {"time": range(40), "cv": 3}], ids=str
)
def test_every_kind_of_split_can_be_compared(curved, options):
    result = wk.compare(curved[0][:40], curved[1][:40], **options)
    assert not result.errors
    assert result.winner.interval[0] < result.winner.score


def test_no_model_is_dropped_on_the_evidence_of_a_few_rare_rows():
    random = np.random.default_rng(6)
    X = random.normal(size=(400, 5))
    amounts = X[:, 0] + X[:, 1] + random.normal(size=400)
    assert wk.compare(X, amounts > np.sort(amounts)[-16]).dropped == []


def test_the_command_splits_by_group_and_by_time_and_forecasts_from_lags(cli):
    random = np.random.default_rng(0)
    days = pl.DataFrame(
        {"day": pl.int_range(200, eager=True).cast(pl.Date), "site": np.arange(200) % 20}
    )
    days = days.with_columns(sales=random.normal(size=200).cumsum().round(3))
    days.reverse().write_csv("t.csv")
    command = "compare t.csv -t sales --models linear,knn"
    assert "add --time day" in cli(command).err
    assert json.loads(cli(f"{command} --group site --json").out)["columns"] == ["day"]
    assert (
        "from earlier rows alone" in json.loads(cli(f"{command} --time day --json").out)["method"]
    )
    result = json.loads(cli(f"{command} --lags 1 --ignore site --save m --json").out)
    (baseline,) = (row["score"] for row in result["models"] if row["model"] == "baseline")
    assert baseline == pytest.approx(metrics.r2_score(days["sales"][100:], days["sales"][99:-1]))
    days.with_columns(days["sales"].clone().scatter(199, None)).write_csv("next.csv")
    tomorrow = json.loads(cli("predict m next.csv --json").out)[-1]["predicted_sales"]
    assert tomorrow == pytest.approx(days["sales"][198], abs=1.5)


def test_few_rows_get_no_curve_that_could_run_wild_beyond_them():
    X = np.random.default_rng(0).lognormal(size=(150, 6))
    models, _ = default_models(supervised(learn_table(X), X.sum(axis=1), None, None))
    assert models.keys() & {"mlp", "polynomial", "ridge"} == {"ridge"}
