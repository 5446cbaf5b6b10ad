"""Reasons as a user meets them: words, frames, other libraries' models and the command."""

import csv
import datetime
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import linear_model, svm
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import mixed_table, regression_table, three_classes

import workings as wk
from workings.cli.main import run

HOMES = pl.DataFrame({"area": [50, 70, 60, 100], "town": ["a", "b", "c", "c"]})
PRICES = pl.Series("price", [110, 170, 180, 260])


def test_a_row_prints_as_a_short_sum():
    reasons = wk.LinearRegression().fit(HOMES, PRICES).explain({"area": 80, "town": "a"})
    assert repr(reasons).splitlines()[-8:] == [
        "Row 1: price is 170.0",
        "---------------------",
        "",
        "reason     effect",
        "base        180.0",
        "town = a    −30.0",
        "area = 80   +20.0",
        "price       170.0",
    ]
    assert (
        reasons.main(1)[0].sum_line == "price = 180.0 (base) − 30.0 + 20.0 (other columns) = 170.0"
    )
    assert reasons.to_frame(1).drop("effect", "base", "total", "prediction").rows() == [
        (1, "town", "a")
    ]
    assert repr(pickle.loads(pickle.dumps(reasons))) == repr(reasons)


def test_values_are_as_the_user_gave_them_even_after_the_table_changes():
    X = pd.DataFrame(
        {
            "single": np.float32([5.1, 2.2, 0.3]),
            "id": [2**60 + 1, 2, 3],
            "day": pd.to_datetime(["2024-03-01", "2024-04-01", None]),
            "flag": [True, False, True],
            "town": ["a", "b", "b"],
            "gap": [None, 1.0, 2.0],
        }
    )
    model = wk.DecisionTreeRegressor().fit(X, [1, 2, 4])
    X.loc[0, "town"] = "new"
    with pytest.warns(wk.WorkingsWarning, match="new"):
        reasons = model.explain(X.assign(extra=1).iloc[:, ::-1])
    X.loc[0, "single"] = 0
    values = dict(reasons.to_frame().filter(row=1).select("column", "value").rows())
    assert list(map(values.get, X)) == ["5.1", str(2**60 + 1), "2024-03-01", "True", "new", None]


def test_one_row_may_be_given_in_any_form():
    X = pl.DataFrame({"day": [datetime.date(2024, 1, day) for day in (1, 5)], "n": [1, 2]})
    model, row = wk.Ridge().fit(X, [1, 2]), X.row(0, named=True)
    forms = row, [row], X[:1], X[:1].to_dict(as_series=False), pd.Series(row)
    assert len({repr(model.explain(form)) for form in forms}) == 1
    model = wk.Ridge().fit(np.eye(2), [1, 2])
    assert len({repr(model.explain(form)) for form in ([1, 0], [[1, 0]], np.eye(2)[0])}) == 1


def test_many_rows_are_cut_short_and_markup_stays_text():
    X = pl.DataFrame({"<script>": ["<u>\x1b", "x"] * 20})
    model = wk.NaiveBayes().fit(X, ["<i>", "y"] * 20)
    many, few = model.explain(X), model.explain(X[:2])
    assert "Not shown: 30 of the 40 rows" in repr(many)
    assert "\x1b" not in repr(many)
    assert (len(many.document().figures), len(few.document().figures)) == (1, 2)
    assert not any(tag in few._repr_html_() for tag in ("<script>", "<u>", "<i>"))


def test_a_model_with_nothing_to_go_on_has_no_reasons():
    for model, y in [(wk.SVC(), ["a"] * 4), (wk.DecisionTreeRegressor(), [7] * 4)]:
        reasons = model.fit(HOMES, y).explain(HOMES)
        assert not reasons.effects.any()
        assert reasons.main()[0].lines == []
        assert reasons.document().figures


def test_bad_questions_are_refused():
    with pytest.raises(ValueError, match="one of the classes, 'x', 'y', not 'z'"):
        wk.NaiveBayes().fit(HOMES, list("xyxy")).explain(HOMES, label="z")
    model = wk.Ridge().fit(HOMES, PRICES)
    with pytest.raises(ValueError, match="predicts an amount"):
        model.explain(HOMES, label="z")
    with pytest.raises(ValueError, match="lacks the column 'town'"):
        model.explain(HOMES.drop("town"))
    with pytest.raises(ValueError, match="most must be"):
        model.explain(HOMES).to_frame(0)
    with pytest.raises(ValueError, match="limited to 2,000 columns"):
        wk.SVR().fit(np.eye(2, 2001), [1, 2]).explain(np.eye(1, 2001))
    wide = sparse.eye_array(1000, 100_000, format="csr")
    with pytest.raises(ValueError, match="at most 500 rows at a time"):
        wk.MultinomialNB().fit(wide[:2], [0, 1]).explain(wide)


@pytest.mark.parametrize("form", ["polars", "pandas"])
def test_a_pipeline_is_explained_in_the_columns_that_it_was_given(form):
    X, y = mixed_table(24, gaps=0)
    X = X if form == "polars" else pd.DataFrame(X.to_dict(as_series=False))
    labels = OneHotEncoder(drop="first"), ["colour", "flag"]
    encoder = make_column_transformer(labels, ("passthrough", ["length"]))
    theirs = make_pipeline(encoder, linear_model.LinearRegression()).fit(X, y)
    reasons = wk.explain(theirs, X[:3], background=X[list(X.columns)[::-1]])
    used = X[["colour", "length", "flag"]]
    ours = wk.explain(wk.LinearRegression().fit(used, y), used[:3])
    assert reasons.effects[:, ::2] == pytest.approx(ours.effects)
    assert reasons.effects[:, 1::2] == pytest.approx(0)


@pytest.mark.parametrize("form", ["polars", "pandas", "objects"])
def test_a_pipeline_in_an_ensemble_sees_made_up_rows_in_the_users_types(form):
    X, y = mixed_table(40, gaps=0)
    X = X.with_columns(day=pl.date(2024, 1, pl.int_range(40) % 28 + 1))
    if form != "polars":
        X = pd.DataFrame(X.to_dict(as_series=False)).astype({"count": "category", "day": "M8[s]"})
        X = X.drop(columns="day").to_numpy(object) if form == "objects" else X
    encoder = make_column_transformer((OneHotEncoder(), [0, 1, 3, 4]), ("passthrough", [2]))
    members = [("theirs", make_pipeline(encoder, svm.SVR())), ("ours", wk.Ridge())]
    model = wk.VotingRegressor(members).fit(X, y)
    assert model.explain(X[:2]).totals == pytest.approx(model.predict(X[:2]))


def test_another_librarys_classifier_sums_to_its_probability_or_score():
    X, amounts = regression_table(100, 9)
    y, rows = three_classes(amounts), np.arange(5)
    for model in (linear_model.LogisticRegression(), svm.LinearSVC()):
        reasons = wk.explain(model.fit(X, y), X[:5], background=X, label="mid")
        if reasons.unit == "probability":
            assert reasons.totals == pytest.approx(model.predict_proba(X[:5])[:, 1])
        else:
            scores = model.decision_function(X[:5])
            assert reasons.totals == pytest.approx(scores[rows, 1] - scores[:, ::2].max(axis=1))
    with pytest.raises(ValueError, match="background="):
        wk.explain(model, X)
    with pytest.raises(ValueError, match="X has 9 columns, and background 2"):
        wk.explain(model, X, background=X[:, :2])


def test_the_command_adds_reasons_in_the_files_own_words(tmp_path, capsys):
    def why():
        with pytest.raises(SystemExit):
            run(["predict", str(model), str(homes), "--why"])
        return capsys.readouterr()

    homes, model = tmp_path / "homes.csv", tmp_path / "homes.model"
    homes.write_text("area,=town\n80.00,a\nNA,b\n")
    wk.save(wk.LinearRegression().fit(HOMES.rename({"town": "=town"}), PRICES), model)
    result = why()
    assert [row[3:] for row in csv.reader(io.StringIO(result.out))] == [
        ["reason_1", "reason_2", "reason_3", "reasons_sum"],
        [
            "'=town = a (−30.0)",
            "area = 80.00 (+20.0)",
            "",
            "price = 180.0 (base) − 30.0 + 20.0 = 170.0",
        ],
        ["'=town = b (−10.0)", "", "", "price = 180.0 (base) − 10.0 = 170.0"],
    ]
    assert "average training row" in result.err
    wk.save(wk.KMeans(2).fit(HOMES.select("area")), model)
    assert "--why needs a classifier" in why().err


@pytest.mark.parametrize("towns", [["new", "a", None], [7, 1, None]])
def test_a_label_that_counts_as_missing_says_so(towns):
    X = pl.DataFrame({"town": ["a", "1", "b", None]})
    with pytest.warns(wk.WorkingsWarning, match="Not seen"):
        reasons = wk.DecisionTreeRegressor().fit(X, [1, 1, 1, 9]).explain({"town": towns})
    assert [account.reasons[0].phrase for account in reasons.main()] == [
        f"town = {towns[0]}, unseen in training",
        f"town = {towns[1]}",
        "town is missing",
    ]


@pytest.mark.parametrize("convert", [pl.DataFrame, pl.DataFrame.to_pandas])
def test_a_pipeline_takes_a_row_in_any_form(convert):
    homes = convert(HOMES)
    model = make_pipeline(wk.FeatureSelector(), wk.LinearRegression()).fit(homes, PRICES)
    row = {"area": 80, "town": "a"}
    wider = {"price": 1} | row
    for form in (row, wider, [80, "a"], convert(pl.DataFrame(wider))):
        reasons = wk.explain(model, form, background=homes)
        assert reasons.target == "price"
        assert reasons.main()[0].lines == ["town = a (−30.0)", "area = 80 (+20.0)"]
    sizes = convert(pl.DataFrame({"a": [0, 2, 0, 2], "b": [0, 0, 2, 2]}))
    theirs = linear_model.LinearRegression().fit(sizes, [0, 6, 2, 8])
    reasons = wk.explain(theirs, {"b": 0, "a": 2}, background=sizes[["b", "a"]])
    assert reasons.effects[0] == pytest.approx([3, -1])
