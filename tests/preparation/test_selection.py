import itertools

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.feature_selection import SequentialFeatureSelector, f_classif, r_regression
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from support import check_formulas, mixed_table, regression_table, three_classes

import workings as wk
from workings.cli.main import run

FILTERS = "adjusted_gain", "information_gain", "gain_ratio", "pmi", "chi_squared", "correlation"
WEATHER = {
    "outlook": (0.2467, 1.5774, 0.1564, 3.5467, 0.1698),
    "temperature": (0.0292, 1.5567, 0.0188, 0.5704, 0.7519),
    "humidity": (0.1518, 1.0000, 0.1518, 2.8000, 0.0943),
    "windy": (0.0481, 0.9852, 0.0488, 0.9333, 0.3340),
}


@pytest.mark.parametrize("name", WEATHER)
def test_weather_measures(weather, name):
    X, y = weather
    gain, ratio, test = (
        f(X[name], y) for f in (wk.information_gain, wk.gain_ratio, wk.chi_squared)
    )
    found = gain, wk.entropy(X[name]), ratio, test, test.p_value
    assert found == pytest.approx(WEATHER[name], abs=6e-5)
    shown = [one.result.value for m in (ratio, test) for one in m.working.formulas]
    assert all(np.isclose(shown, value).any() for value in (*found, wk.entropy(y)))
    for measure in found[:4]:
        check_formulas(measure.working)
    for method, value in zip(
        ("information_gain", "gain_ratio", "chi_squared"), (gain, ratio, test), strict=True
    ):
        assert wk.FeatureSelector(method).fit(X, y).scores_[X.columns.index(name)] == pytest.approx(
            value
        )


@pytest.mark.parametrize("levels", ["pqr", (0, 1, 2), (7, -3, 0.5)])
def test_chi_squared_is_the_same_under_any_coding(levels):
    test = wk.chi_squared([level for level in levels for _ in range(2)], list("AABBBB"))
    assert (test, test.degrees_of_freedom) == (pytest.approx(6), 2)


def test_gaps_constants_and_raw_numbers():
    assert wk.information_gain(["a", "a", None, None], list("xxyy")) == 1
    assert wk.gain_ratio(["a"] * 4, list("xxyy")) == 0
    assert wk.entropy(["x", "y", None]) == 1
    with pytest.warns(wk.WorkingsWarning, match="Discretizer"):
        wk.information_gain(np.arange(6) / 7, list("xxxyyy"))


def test_adjusted_gain_takes_off_the_mean_over_every_shuffle():
    column, y = list("aabbbc"), [0, 0, 0, 1, 1, 2]
    mean = np.mean([mutual_info_score(column, one) for one in set(itertools.permutations(y))])
    score = wk.FeatureSelector(task="classification").fit({"x": column}, y).scores_[0]
    assert score == pytest.approx((mutual_info_score(column, y) - mean) / np.log(2))


def test_pmi_is_that_of_the_best_pair(weather):
    assert wk.FeatureSelector("pmi").fit(*weather).scores_[0] == pytest.approx(
        np.log2(3 / 5 * 14 / 5)
    )


def test_correlations_equal_the_peers():
    X, y = regression_table(60_000, 9)
    model = wk.FeatureSelector("correlation")
    np.testing.assert_allclose(model.fit(X + 1e6, y).scores_, np.abs(r_regression(X, y)), 1e-7)
    squares = model.fit(X, classes := three_classes(y)).scores_ ** 2
    np.testing.assert_allclose(
        squares / (1 - squares) * (len(y) - 3) / 2, f_classif(X, classes)[0], 1e-6
    )
    X, y = mixed_table(gaps=0)
    counts = stats.contingency.crosstab(X["colour"].to_list(), three_classes(y)).count
    assert model.fit(X, three_classes(y)).scores_[0] == pytest.approx(
        stats.contingency.association(counts)
    )
    assert model.fit(X, y).scores_[4] == pytest.approx(abs(np.corrcoef(X["flag"], y)[0, 1]))
    with pytest.raises(ValueError, match="infinity"):
        model.fit(np.array([[1], [np.inf], [2]]), [0.5, 1, 2])


@pytest.mark.parametrize("as_classes", [True, False])
@pytest.mark.parametrize("method", [*FILTERS, "forward", "backward"])
def test_an_identifier_does_not_win(method, as_classes, tmp_path):
    X, y = mixed_table(200)
    X = X.insert_column(0, pl.Series("id", np.arange(200).astype(str)))
    model, y = wk.FeatureSelector(method, k=2), three_classes(y) if as_classes else y
    check_formulas(working := model.show_fit(X, y))
    assert len(working.figures) == 1
    wk.save(model, tmp_path / "model")
    kept = wk.load(tmp_path / "model").transform(X)
    assert kept.equals(X.select(model.get_feature_names_out().tolist()))
    assert (kept.width, "id" in kept.columns) == (2, False)


def test_a_row_number_does_not_win_though_the_rows_are_sorted_by_class(penguins):
    X, y = penguins[0].with_row_index("Id"), penguins[1]
    model = wk.FeatureSelector().fit(X, y)
    assert (model.scores_.argmax(), model.get_support(True).tolist()) == (0, [1, 2, 3, 4, 5, 6, 7])


def test_noise_with_many_levels_does_not_beat_a_weak_column():
    random = np.random.default_rng(0)
    y = random.integers(2, size=600)
    X = {"town": random.integers(150, size=600).astype(str), "weak": y + random.normal(0, 2, 600)}
    assert wk.FeatureSelector("information_gain", k=1).fit(X, y).get_support(True) == [0]
    assert wk.FeatureSelector(k=1).fit(X, y).get_support(True) == [1]


def test_thresholds(weather):
    model = wk.FeatureSelector("information_gain", threshold=0.1).fit(*weather)
    assert model.get_feature_names_out().tolist() == ["outlook", "humidity"]
    with pytest.warns(wk.WorkingsWarning, match="only the best"):
        assert model.set_params(threshold=1).fit(*weather).get_support(True) == [0]
    with pytest.raises(ValueError, match="scoring is only for"):
        model.set_params(scoring="f1").fit(*weather)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_wrappers_choose_as_scikit_learn_does(direction):
    X, y = regression_table(200, 5)
    shared = {"cv": KFold(3), "scoring": "neg_log_loss"}
    peer = SequentialFeatureSelector(
        GaussianNB(), n_features_to_select=3, direction=direction, **shared
    )
    expected = peer.fit(X, y > 3).get_support()
    for estimator in (GaussianNB(), wk.NaiveBayes()):
        model = wk.FeatureSelector(direction, k=3, estimator=estimator, **shared).fit(X, y > 3)
        np.testing.assert_array_equal(model.get_support(), expected)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_wrapper_stops_at_columns_that_add_too_little(direction):
    X = np.random.default_rng(0).normal(size=(200, 5))
    model = wk.FeatureSelector(direction, threshold=0.01).fit(X[:, :4], X[:, [1, 3, 4]].sum(axis=1))
    assert model.get_support(True).tolist() == [1, 3]


@pytest.mark.parametrize("first", [wk.FeatureSelector(), wk.Discretizer(strategy="mdl")], ids=str)
def test_noise_scores_chance_inside_the_folds_but_not_outside(first):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 1000)), random.permutation(100) % 2
    honest = wk.evaluate(make_pipeline(first, wk.NaiveBayes()), X, y, cv=5)
    leaked = wk.evaluate(wk.NaiveBayes(), first.fit_transform(X, y), y, cv=5)
    assert honest.interval[0] < 0.5 < leaked.interval[0]


def test_counts_and_amounts_are_not_quietly_taken_for_labels():
    with pytest.warns(wk.WorkingsWarning, match="Give counts or probabilities as weights"):
        assert wk.entropy([9, 5]) == 1
    assert wk.entropy([0, 1]) == wk.entropy([9, 5, 9, 5]) == 1
    with pytest.raises(ValueError, match="Give counts or probabilities as weights"):
        wk.entropy([0.5, 0.25, 0.25])
    with pytest.raises(ValueError, match="Put them in bins"):
        wk.information_gain(["a", "b"], [0.5, 1.5])


@pytest.mark.parametrize("method", ["select", "discretize --set strategy=mdl"])
def test_the_command_asks_for_a_target(method, capsys):
    with pytest.raises(SystemExit):
        run(["steps", *method.split(), "sample:weather"])
    assert "needs --target" in capsys.readouterr().err
