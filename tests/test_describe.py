import datetime

import numpy as np
import polars as pl
import pytest

import workings as wk
from workings.inspection.screening import useless_reason


def test_kinds_gaps_and_values():
    table = pl.DataFrame(
        {
            "size": pl.Series(["L", "S", "S", None], dtype=pl.Enum(["S", "M", "L"])),
            "mass": [1.5, float("nan"), 4.5, 3],
            "town": ["b", "a", "b", "b"],
            "day": [datetime.date(2024, 1, day) for day in (3, 1, 2, 2)],
            "none": [None] * 4,
        }
    )
    found = wk.describe(table).table
    assert found["kind"].to_list() == ["ordinal", "continuous", "nominal", "time", "empty"]
    assert found["missing"].to_list() == [1, 1, 0, 0, 4]
    assert (
        found.row(1, named=True).items() >= {"least": "1.5", "greatest": "4.5", "mean": 3}.items()
    )
    assert found["levels"].to_list()[:3] == [["S", "L"], None, ["b", "a"]]
    assert (
        wk.describe(table.to_pandas())
        .table.select("kind", "missing", "levels")
        .equals(found.select("kind", "missing", "levels"))
    )
    assert "2024-01-01 to 2024-01-03" in str(wk.describe(table))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("name", [f"n{row}" for row in range(30)], "identifier"),
        ("CustomerID", [row * 7 for row in range(30)], "identifier"),
        ("column_1", list(range(30)), "identifier"),
        ("paid", [row * 7 for row in range(30)], None),
        ("year", list(range(1990, 2020)), None),
        ("store_id", [1, 2, 3] * 10, None),
        ("flag", ["y"] * 30, "constant"),
        ("flag", ["y", None] * 15, None),
    ],
)
def test_columns_that_cannot_help(name, values, reason):
    assert useless_reason(pl.Series(name, values)) == reason


@pytest.mark.parametrize("target", ["species", "body_mass_g"])
def test_only_a_column_that_gives_the_target_away_is_flagged(target):
    table = wk.load_sample("penguins")
    copy = (
        pl.col("species").str.head(2) if target == "species" else (pl.col(target) / 453.6).round(1)
    )
    noise = np.random.default_rng(0).integers(50, size=len(table)).astype(str)
    found = wk.describe(table.with_columns(copy=copy, noise=noise), target)
    assert [column.column for column in found.columns if column.problems] == ["copy"]


def test_a_files_faults_are_listed_rather_than_raised(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,x\n2,y\n2,y\noops,z\n")
    text = " ".join(str(wk.describe(tmp_path / "t.csv")).split())
    assert "line 5 has 'oops'" in text
    assert "1 row is the same as an earlier row" in text
