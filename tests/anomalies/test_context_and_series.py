import numpy as np
import polars as pl
import pytest
from support import check_formulas

import workings as wk

RANDOM = np.random.default_rng(0)
DAY = np.arange(1500) % 365
WEATHER = pl.DataFrame(
    {
        "day": DAY,
        "temperature": 15 - 12 * np.cos(DAY / 58) + RANDOM.normal(size=1500),
        "season": np.where(np.abs(DAY - 182) < 91, "summer", "winter"),
    }
)
WAVE = np.sin(np.arange(1200) * np.pi / 10)[:, None] + RANDOM.normal(0, 0.05, (1200, 1))


def test_a_usual_value_at_the_wrong_time_is_found():
    table = WEATHER.with_columns(WEATHER["temperature"].clone().scatter(10, 25))
    model = wk.ContextualOutliers(["day"], columns=["temperature"], contamination="tail")
    assert np.flatnonzero(model.fit_predict(table) < 0).tolist() == [10]
    assert wk.GaussianOutliers("zscore").fit_predict(table)[10] == 1


def test_a_label_is_judged_in_its_context():
    model = wk.ContextualOutliers(["day"], columns=["season"]).fit(WEATHER)
    rows = [{"day": 180, "temperature": 0, "season": season} for season in ("summer", "winter")]
    summer, winter = -model.score_samples(rows)
    assert (summer, winter > 3) == (0, True)


def test_a_value_is_measured_from_its_own_groups_median():
    rows = [[name, centre + step] for name, centre in (("a", 0), ("b", 100)) for step in range(41)]
    scores = wk.ContextualOutliers([0]).fit(rows).score_samples([["a", 20], ["a", 50], ["b", 90]])
    np.testing.assert_allclose(-scores, np.array([0, 30, 30]) / (20 / 1.349), rtol=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"context": ["dya"]}, "Did you mean 'day'"),
        ({"context": [0], "columns": ["day"]}, "both context and columns"),
        ({"context": [0, 1, 2]}, "none to judge"),
    ],
)
def test_bad_columns_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        wk.ContextualOutliers(**settings).fit(WEATHER)


@pytest.mark.parametrize("k", [1, 3])
def test_window_scores_equal_an_exhaustive_search(k):
    series, length = RANDOM.normal(size=(90, 2)), 6
    windows, expected = [series[at : at + length] for at in range(85)], []
    for at, window in enumerate(windows):
        apart = np.array([np.sqrt(((window - other) ** 2).sum() / length) for other in windows])
        for _ in range(k):
            apart[max(at - length + 1, 0) : at + length] = np.inf
            at = apart.argmin()
        expected.append(apart[at])
    model = wk.CollectiveOutliers(length, n_neighbors=k).fit(series)
    np.testing.assert_allclose(model.window_scores_, expected)
    by_row = [max(expected[max(row - length + 1, 0) : row + 1]) for row in range(90)]
    np.testing.assert_allclose(-model.score_samples(series), by_row)


@pytest.mark.parametrize("length", [20, 110])
def test_a_flat_stretch_of_usual_values_is_found_despite_gaps(length, tmp_path):
    series = WAVE.copy()
    series[600:620], series[100:500:37] = 0, np.nan
    model = wk.CollectiveOutliers(length, contamination="tail")
    check_formulas(model.show_fit(series))
    found = model.odd_windows(n=5)
    assert found["start"][0] <= 610 < found["stop"][0]
    assert found["start"].sort().diff().min() >= length
    assert all(start < 620 and stop > 600 for start, stop, _, odd in found.rows() if odd)
    wk.save(model.fit(WAVE), tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    assert loaded.predict(series[500:800])[110] == -1
    working = loaded.show_prediction(series[600 : 600 + length])
    check_formulas(working)
    assert (
        working.formulas[-1].result.value == model.decision_function(series[600 : 600 + length])[0]
    )


def test_a_series_must_be_long_enough():
    with pytest.raises(ValueError, match="at least 60"):
        wk.CollectiveOutliers(20).fit(WAVE[:59])
    with pytest.raises(ValueError, match="has only 19"):
        wk.CollectiveOutliers(20).fit(WAVE).predict(WAVE[:19])
