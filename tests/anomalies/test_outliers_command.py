import datetime
import json

import numpy as np
import polars as pl
import pytest

import workings as wk
from workings.anomalies.survey import odd_rows
from workings.cli.main import run
from workings.inspection.phrases import Phrasing
from workings.table.schema import Schema


@pytest.fixture
def outliers(capsys, tmp_path):
    def command(table, *options, status=0):
        if not isinstance(table, str):
            table.write_csv(tmp_path / "table.csv")
            table = tmp_path / "table.csv"
        with pytest.raises(SystemExit, match=str(status)):
            run(["outliers", str(table), *map(str, options)])
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return command


def clean_table(kind, n_rows):
    random = np.random.default_rng(7)
    if kind != "mixed":
        return pl.DataFrame(getattr(random, kind)(size=(n_rows, 4)))
    table = pl.DataFrame(random.normal(size=(n_rows, 2))).with_columns(
        income=random.lognormal(size=n_rows),
        town=random.choice(list("abcd"), n_rows, p=[0.6, 0.3, 0.08, 0.02]),
        tick=1 * (random.random(n_rows) < 0.03),
    )
    gaps = (np.flatnonzero(random.random(n_rows) < 0.08) for _ in table)
    return table.with_columns(
        c.clone().scatter(at, None) for c, at in zip(table, gaps, strict=True)
    )


def series_table():
    start, hours = datetime.datetime(2024, 1, 1), np.arange(720)
    load = 50 + 20 * np.sin(hours * np.pi / 12) + np.random.default_rng(0).normal(size=720)
    is_flat = hours // 24 == 19
    times = [start + datetime.timedelta(hours=int(hour)) for hour in hours]
    return pl.DataFrame(
        {"time": times, "load_kg": np.where(is_flat, 50, load).round(), "bad": is_flat}
    )


@pytest.mark.parametrize("kind", ["normal", "uniform", "lognormal", "exponential", "mixed"])
@pytest.mark.parametrize("n_rows", [150, 4000])
def test_clean_data_has_next_to_no_outliers(kind, n_rows):
    assert odd_rows(clean_table(kind, n_rows), most=1).n_outliers <= 1


def test_five_rows_are_enough(outliers):
    printed = outliers(pl.DataFrame({"size": [1, 2, 3, 4, 90]}))
    assert "1 row is an outlier" in printed
    assert "size 90 is high (median 3)" in printed


def test_penguins_need_no_options(outliers):
    printed = outliers("sample:penguins")
    assert "58.0 mm bill is long for a 181 mm flipper" in printed
    assert (
        printed
        == outliers("sample:penguins", "--seed", 0)
        != outliers("sample:penguins", "--seed", 1)
    )


def test_a_wild_value_does_not_hide_a_milder_one(outliers, tmp_path):
    table = wk.load_sample("penguins")
    table = table.with_columns(
        table["body_mass_g"].clone().scatter([5, 200], [3_650_000, 51_000]),
        typo=np.isin(np.arange(344), [5, 200]),
    )
    found = json.loads(outliers(table, "--label", "TYPO", "--json", "-o", tmp_path / "out.csv"))
    assert ([item["row"] for item in found["top"][:2]], found["n_outliers"]) == ([6, 201], 2)
    assert found["top"][1]["reasons"][0] == "51,000 g body mass is high (median 4,050 g)"
    assert "typo" not in found["columns"]
    assert found["quality"]["precision_at_n"] == 1
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["is_outlier"].equals(table["typo"])
    assert written["outlier_rank"][5] == 1
    assert written["detectors_agreeing"][200] == len(found["top"][1]["detectors"]) >= 2


def test_a_rare_pair_of_labels_is_a_reason_and_text_stays_text(outliers):
    role = ["hus\x1b[2Jband"] * 300 + ["wife"] * 300
    printed = outliers(
        pl.DataFrame({"role": role, "sex": ["f"] + ["m"] * 299 + ["f"] * 300}), "--top", 1
    )
    assert "Row 1:" in printed
    assert r"role hus\x1b[2Jband is rare for sex f (1 of 301)" in printed


def test_context(outliers):
    printed = outliers("sample:penguins", "--context", "species,sex", "--top", 1)
    assert "58.0 mm bill is long for species Chinstrap and sex female" in printed


def test_windows_follow_the_times_rather_than_the_rows(outliers):
    found = json.loads(outliers(series_table()[::-1], "--window", "1d", "--label", "bad", "--json"))
    first = found["top"][0]
    assert first["is_outlier"]
    assert first["labelled_outliers"] >= 18
    assert first["row"] - first["last_row"] == 23
    assert first["reasons"][0].startswith("load is 50 kg at 2024-01-20")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--window", "soon"], "a time such as"),
        (["--window", "1h"], "at least 2 rows"),
        (["--window", "2w"], "at least 1,008"),
        (["--window", "1d", "--ignore", "time"], "needs a column of dates"),
        (["--window", "9", "--context", "bad"], "Give only one"),
        (["--label", "bda"], "Did you mean 'bad'"),
        (["--label", "bad", "--positive", "maybe"], "No row is labelled 'maybe'"),
        (["--positive", "1"], "needs --label"),
        (["--footer-rows", "717"], "at least 5 rows"),
    ],
)
def test_bad_options_name_their_cause(outliers, options, message):
    assert message in outliers(series_table(), *options, status=1)


@pytest.mark.parametrize(
    ("name", "value", "phrase", "adjective"),
    [
        ("wing_length_cm", 18.5, "an 18.5 cm wing", "long"),
        ("Weight (kg)", 1800, "a 1,800 kg Weight", "high"),
        ("length_of_stay", 8, "length_of_stay 8", "high"),
        ("sex_m", 1, "sex_m 1", "high"),
        ("price_per_kg", 3, "price_per_kg 3", "high"),
        ("year", 2007, "year 2007", "high"),
    ],
)
def test_units_and_adjectives_come_only_from_clear_names(name, value, phrase, adjective):
    words = Phrasing.of(Schema(1, (name,)), 0, np.array([value], float))
    assert (words.with_article(value), words.adjective(True)) == (phrase, adjective)


def flagged(column):
    noise = np.random.default_rng(3).uniform(size=(len(column), 2))
    findings = odd_rows(pl.DataFrame(noise).with_columns(x=np.array(column, float)), 0, 10, True)
    return np.flatnonzero(findings.new_columns()["is_outlier"]).tolist()


@pytest.mark.parametrize(
    ("usual", "wild"),
    [
        ([5] * 498, [5000, 5000]),
        (list(range(42, 59)), [5000, 5200, 4900]),
        (list(np.linspace(40, 60, 178)), [99_999] * 22),
        ([0] * 480 + [1] * 15 + [2] * 5, []),
        ([9.99] * 480 + [8.99, 10.99] * 10, []),
        (list(np.random.default_rng(0).poisson(0.1, 2000)), []),
    ],
    ids=["two numbers", "three of twenty", "a code for unknown", "a count", "prices", "Poisson"],
)
def test_wild_values_cannot_hide_and_one_step_of_a_count_is_not_wild(usual, wild):
    assert flagged(usual + wild) == list(range(len(usual), len(usual + wild)))


def test_a_window_of_gaps_is_not_described_by_values_that_were_filled_in(outliers):
    series = pl.Series("v", np.tile([0.0, 9, 0, -9], 50)).scatter(range(100, 112), None)
    assert "v is missing in" in outliers(
        pl.DataFrame({"v": series, "w": 1 + np.arange(200) % 2}), "--window", 12, "--top", 1
    )
