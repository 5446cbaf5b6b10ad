import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from support import check_formulas, mixed_table

import workings as wk
from workings.cli.main import run
from workings.preparation.lagged import lagged_table

ROWS = st.lists(
    st.tuples(st.integers(0, 30), st.sampled_from("ab"), st.sampled_from(["sun", "rain", None])),
    min_size=1,
    unique_by=lambda row: row[:2],
)
KEYS = {"time": "day", "group": "town"}


def table_of(rows):
    return pl.DataFrame(rows, {"day": pl.Int64, "town": pl.String, "sky": pl.String}, orient="row")


@given(ROWS)
def test_lags_equal_a_search_for_earlier_rows(rows):
    found = wk.LagFeatures([1, 3], **KEYS).fit_transform(table_of(rows))
    for (day, town, _), lags in zip(rows, found.rows(), strict=True):
        earlier = sorted((row for row in rows if row[1] == town and row[0] < day), reverse=True)
        skies = [row[2] for row in earlier] + [None] * 3
        assert lags == (skies[0], skies[2])


@given(ROWS, st.integers(0, 30))
def test_changing_a_row_changes_only_later_rows(rows, today):
    table, model = table_of(rows), wk.LagFeatures(2, **KEYS)
    sky = pl.when(pl.col("day") >= today).then(pl.lit("snow")).otherwise("sky")
    before, after = model.fit_transform(table), model.fit_transform(table.with_columns(sky=sky))
    assert before.filter(table["day"] <= today).equals(after.filter(table["day"] <= today))


def test_types_and_containers_are_kept():
    X, model = mixed_table(30)[0], wk.LagFeatures(known=["flag"])
    expected = X.select("flag", pl.all().shift().name.suffix("_lag1"))
    assert model.fit_transform(X).equals(expected)
    frame = model.fit_transform(X.to_pandas().set_axis([3] * 30))
    assert (frame["size_lag1"].cat.ordered, frame.index[0]) == (True, 3)
    np.testing.assert_array_equal(frame["count_lag1"], expected["count_lag1"])
    np.testing.assert_array_equal(wk.LagFeatures().fit_transform([[1], [2]]), [[np.nan], [1]])
    assert wk.LagFeatures().fit_transform({"a": [True, False], "n": [2**60 + 1, 0]}).row(1) == (
        True,
        2**60 + 1,
    )
    assert "length_lag1" in str(model.show_prediction(X))


@pytest.mark.parametrize(
    ("days", "message"),
    [
        ([1, 2, 1], "Rows 1 and 3 have the same"),
        ([1, None], "row 2 has no"),
        (["b", "a"], "are text"),
    ],
)
def test_times_that_give_no_order_are_refused(days, message):
    with pytest.raises(ValueError, match=message):
        wk.LagFeatures(time="day").fit_transform({"day": days, "x": days})


@pytest.fixture(scope="module")
def shops():
    """Each day's sales are 100 less the last day's, plus 5 for an offer. The rows are shuffled."""
    random, rows = np.random.default_rng(0), []
    for shop, sales in (("north", 20.5), ("south", 60.0)):
        for day in range(60):
            offer = int(random.integers(2))
            sales = 100 - sales + 5 * offer
            rows.append((datetime.date(2024, 1, 1) + datetime.timedelta(day), shop, offer, sales))
    table = pl.DataFrame(rows, ["day", "shop", "offer", "sales"], orient="row")
    return table.sample(fraction=1, shuffle=True, seed=0)


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas])
def test_a_lagged_table_is_judged_in_time_against_no_change(shops, convert):
    lagged = lagged_table(convert(shops), "sales", 1, "day", "shop", ["offer"])
    assert list(lagged.X.columns) == ["offer", "offer_lag1", "sales_lag1"]
    np.testing.assert_array_equal(lagged.previous, lagged.X["sales_lag1"])
    result = wk.evaluate(
        wk.LinearRegression(), *lagged[:2], time=lagged.times, baseline=lagged.previous
    )
    assert (len(lagged.y), result.score) == (118, pytest.approx(1))
    assert result.baseline < 0
    model = wk.Forecaster.of(lagged, wk.LinearRegression().fit(lagged.X, lagged.y))
    np.testing.assert_allclose(model.predict(convert(shops))[lagged.rows], lagged.y)
    with pytest.raises(ValueError, match="next row's 'offer'"):
        model.forecast(shops)
    with pytest.raises(ValueError, match="cannot be the time, the group or known"):
        lagged_table(shops, "sales", known=["sales"])


@pytest.mark.parametrize("estimator", [wk.Ridge(), Ridge()], ids=["ours", "foreign"])
def test_a_forecast_is_the_prediction_of_an_added_row(shops, estimator):
    model = wk.Forecaster(estimator, "sales", 2, time="day", group="shop", known=["shop"])
    check_formulas(model.show_fit(shops))
    forecast = model.forecast(shops)
    added = forecast.select("shop", day=datetime.date(2025, 1, 1))
    longer = pl.concat([shops, added], how="diagonal")
    np.testing.assert_allclose(forecast["predicted_sales"], model.predict(longer)[-2:])
    np.testing.assert_allclose(
        model.forecast(shops.to_pandas())["predicted_sales"], forecast["predicted_sales"]
    )
    check_formulas(model.show_prediction(longer))


def test_a_saved_forecaster_of_classes_is_the_same_model(tmp_path):
    days = pl.DataFrame({"sky": ["sun", "sun", "rain"] * 9})
    model = wk.Forecaster(wk.ID3Classifier(), "sky", 2).fit(days)
    wk.save(model, tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    assert loaded.predict(days)[2:].tolist() == days["sky"].to_list()[2:]
    np.testing.assert_array_equal(loaded.predict_proba(days), model.predict_proba(days))
    assert loaded.forecast(days[:-1]).to_dicts() == [{"predicted_sky": "rain"}]


def test_a_forecaster_of_format_1_opens_and_predicts_as_it_did():
    model = wk.load(Path(__file__).parent.parent / "saved_models" / "v1" / "Forecaster.model")
    days = {"shop": ["a", "a"], "day": [2, 1], "sales": [7, 4]}
    assert model.forecast(days).row(0) == ("a", pytest.approx(10))


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas])
def test_later_rows_are_forecast_from_earlier_forecasts(convert):
    def series(**sales):
        rows = [(shop, day, one) for shop, own in sales.items() for day, one in enumerate(own)]
        return convert(pl.DataFrame(rows[::-1], ["shop", "day", "sales"], orient="row"))

    model = wk.Forecaster(wk.LinearRegression(), "sales", 2, time="day", group="shop")
    model.fit(series(a=range(9), b=range(0, 27, 3), c=range(50, 5, -5)))
    ahead = series(a=[1, 3, None, None, None], b=[9, 8, None])
    assert model.predict(ahead)[[0, 3, 4, 5]] == pytest.approx([7, 9, 7, 5])
    assert list(model.forecast(ahead)["predicted_sales"]) == pytest.approx([6, 11])
    assert model.explain(ahead).totals == pytest.approx(model.predict(ahead))
    assert "stands in" in str(model.show_prediction(ahead))
    with pytest.raises(ValueError, match="No row has a value of 'sales'"):
        model.predict(series(a=[None, None]))
    with pytest.warns(wk.WorkingsWarning, match="missing too for 2 rows"):
        model.predict(series(a=[1, 2], b=[None, None]))

    cycle = ["sun", "fog", "rain"]
    model = wk.Forecaster(wk.ID3Classifier(), "sky").fit({"sky": cycle * 4})
    assert (
        model.predict(convert(pl.DataFrame({"sky": ["rain", *[None] * 3]})))[1:].tolist() == cycle
    )


def test_a_forecaster_is_evaluated_in_time(shops):
    model = wk.Forecaster(wk.LinearRegression(), "sales", time="day", group="shop", known="offer")
    result = model.evaluate(shops, cv=3)
    assert result.score == pytest.approx(1)
    assert "previous sales" in " ".join(repr(result).split())


def test_the_command_gives_reasons_from_lags_across_its_batches(tmp_path, capsys):
    days = pl.DataFrame({"sales": np.arange(600.0)})
    days.write_csv(file := tmp_path / "days.csv")
    wk.save(wk.Forecaster(wk.LinearRegression(), "sales").fit(days), model := tmp_path / "model")
    with pytest.raises(SystemExit):
        run(["predict", str(model), str(file), "--why"])
    reasons = pl.read_csv(capsys.readouterr().out.encode())["reason_1"]
    assert reasons[512] == "sales_lag1 = 511 (+212)"


def test_rows_with_a_short_history_are_used_only_if_they_are_most():
    days = {"sales": [1, 2, 3, 4, 5, 6, None, 8]}
    assert lagged_table(days, "sales", 2).rows.tolist() == [2, 3, 4, 5]
    assert lagged_table(days, "sales", 5).rows.tolist() == [1, 2, 3, 4, 5]
