import datetime
import re
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import KBinsDiscretizer
from support import (
    WEKA_EXAMPLES,
    check_formulas,
    mixed_table,
    require_program,
    split_off,
    three_classes,
    weka_table,
)

import workings as wk

PRESSURE = {"pressure": [1021.2, 1027.0, 1012.5, 1010.4, 1019.5, 1016.4, 995.4, 1012.8]}
STRATEGIES = "width", "frequency", "kmeans", "mdl"


@pytest.mark.parametrize(
    ("model", "bins", "shown"),
    [
        (wk.Discretizer(2, "width"), [1, 1, 1, 0, 1, 1, 0, 1], ["≤ 1011.2 "]),
        (wk.Discretizer(3, "width"), [2, 2, 1, 1, 2, 1, 0, 1], ["(1005.93, 1016.47]"]),
        (wk.Discretizer(2, "frequency"), [1, 1, 0, 0, 1, 1, 0, 0], ["≤ 1014.6 ", "3, 4, 7, 8"]),
        (
            wk.Discretizer(strategy="kmeans", seeds=[1012.5, 1010.4]),
            [1, 1, 1, 0, 1, 1, 0, 1],
            ["1018.23", "1002.9", "Pass 2 changes nothing"],
        ),
    ],
)
def test_textbook_pressures(model, bins, shown):
    check_formulas(working := model.show_fit(PRESSURE))
    assert model.transform(PRESSURE)["pressure"].to_physical().to_list() == bins
    assert [text for text in shown if text not in str(working)] == []


@pytest.mark.parametrize("shape", [(300, 3), (30_000, 11)])
@pytest.mark.parametrize(
    ("ours", "theirs"), [("width", "uniform"), ("frequency", "quantile"), ("kmeans", "kmeans")]
)
def test_bins_equal_scikit_learns(shape, ours, theirs):
    X = np.random.default_rng(0).normal(size=shape)
    peer = KBinsDiscretizer(4, encode="ordinal", strategy=theirs).fit(X)
    for table in (X, np.asfortranarray(X)):
        model = wk.Discretizer(4, ours).fit(table)
        np.testing.assert_allclose(model.bin_edges_, np.stack(peer.bin_edges_), atol=1e-9)
        np.testing.assert_array_equal(model.transform(table), peer.transform(X))


@given(st.lists(st.integers(1, 60), min_size=1, max_size=12), st.integers(2, 9))
def test_equal_frequency_makes_as_many_bins_as_distinct_values_allow(copies, n_bins):
    X = np.repeat(np.arange(len(copies)), copies)[:, None]
    assert len(np.unique(wk.Discretizer(n_bins).fit_transform(X))) == min(n_bins, len(copies))


@pytest.mark.parametrize("common", [-1, 9.5, 99])
def test_a_very_common_value_leaves_the_other_bins_even(common):
    bins = wk.Discretizer(5).fit_transform(np.array([*range(20), *[common] * 80])[:, None])
    assert sorted(np.bincount(bins.ravel().astype(int))) == [5, 5, 5, 5, 80]


def test_mdl_cuts_equal_wekas():
    require_program("java")
    X, y = split_off(weka_table("glass"))
    command = (
        "java -cp /usr/share/java/weka.jar weka.filters.supervised.attribute.Discretize -c last"
    )
    text = subprocess.check_output(
        [*command.split(), "-i", WEKA_EXAMPLES / "glass.arff"], text=True
    )
    lines = [line for line in text.splitlines() if line.startswith("@attribute")][:-1]
    model = wk.Discretizer(strategy="mdl")
    check_formulas(model.show_fit(X, y))
    for line, edges in zip(lines, model.bin_edges_, strict=True):
        cuts = list(map(float, re.findall(r"-([\d.]+)\]", line)))
        assert edges[1:-1] == pytest.approx(cuts, abs=1e-6)


@pytest.mark.parametrize("n_bins", [6, 9, 100])
def test_many_bins_hold_equal_numbers_of_rows(n_bins):
    X = np.random.default_rng(0).permutation(900)[:, None]
    np.testing.assert_array_equal(wk.Discretizer(n_bins).fit_transform(X), X // (900 // n_bins))


def bounds(label):
    if label[0] == "(":
        return tuple(map(float, label[1:-1].split(", ")))
    cut = np.inf if label == "all" else float(label[2:])
    return (cut, np.inf) if label[0] == ">" else (-np.inf, cut)


@pytest.mark.parametrize("strategy", STRATEGIES)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9)
    | st.lists(st.integers(0, 30).map(lambda n: n / 10), min_size=1)
    | st.lists(st.integers(0, 9).map(lambda n: 1.8e9 + n * 2.0**-22), min_size=1)
)
def test_labels_are_true_of_every_training_value(strategy, values):
    X, y = pl.DataFrame({"x": values * 9}), np.argsort(values).tolist() * 9
    labels = wk.Discretizer(strategy=strategy).fit_transform(X, y)["x"]
    for value, (low, high) in zip(values, map(bounds, labels), strict=False):
        assert low < value <= high


def test_a_value_on_a_cut_is_in_the_lower_bin_despite_rounding():
    X = np.arange(1, 12)[:, None] / 10
    assert wk.Discretizer(10, "width").fit_transform(X).ravel().tolist() == [0, *range(10)]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_frames_stay_frames_and_other_columns_pass_through(strategy, tmp_path):
    X, amounts = mixed_table()
    model = wk.Discretizer(strategy=strategy)
    check_formulas(working := model.show_fit(X, three_classes(amounts)))
    assert len(working.figures) == 2
    new = X.with_columns(colour=pl.lit("pink"))
    binned = model.transform(new)
    assert binned.drop("length", "count").equals(new.drop("length", "count"))
    assert binned["length"].dtype == pl.Enum(model.bin_labels_["length"])
    assert binned["length"].is_null().equals(X["length"].is_null())
    frame = new.to_pandas().set_axis([7] * len(X))
    expected = binned.to_pandas().set_axis(frame.index)
    wk.save(model, tmp_path / "model")
    pd.testing.assert_frame_equal(wk.load(tmp_path / "model").transform(frame), expected)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_whole_weights_are_copies(strategy):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(200, 3)).round(1), random.integers(4, size=200)
    y, model = X.sum(axis=1) > 0, wk.Discretizer(strategy=strategy)
    expected = model.fit(X.repeat(weights, 0), y.repeat(weights)).bin_labels_
    assert model.fit(X, y, weights).bin_labels_ == expected


def test_dates_chosen_columns_and_encodings():
    X = pl.DataFrame(
        {"day": [datetime.date(2020, 1, day) for day in (1, 2, 3, 4)], "n": [4, 3, 2, 1]}
    )
    binned = wk.Discretizer(2, columns=["day"]).fit_transform(X)
    assert binned.rows()[1:3] == [("≤ 2020-01-02", 3), ("> 2020-01-02", 2)]
    assert wk.Discretizer(2, encode="ordinal").fit_transform(X).row(0) == (0, 1)
    assert wk.Discretizer(2, encode="labels").fit_transform([[1], [2]]).row(0) == ("≤ 1.5",)
    assert wk.Discretizer(2).fit_transform([["a", 1], ["b", 2]]).tolist() == [["a", 0], ["b", 1]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seeds": [1, 2]}, "only for strategy='kmeans'"),
        ({"strategy": "kmeans", "seeds": [1, 2], "n_bins": 3}, "has 2 seeds"),
        ({"strategy": "kmeans", "seeds": {"colour": [1, 2]}}, "not being cut"),
        ({"strategy": "mdl", "n_bins": 3}, "n_bins is only for"),
        ({"columns": ["lenth"]}, "Did you mean 'length'"),
        ({"columns": ["colour"]}, "holds labels"),
    ],
)
def test_settings_that_would_be_ignored_are_refused(settings, message):
    X, amounts = mixed_table()
    with pytest.raises(ValueError, match=message):
        wk.Discretizer(**settings).fit(X, three_classes(amounts))


def test_mdl_says_when_amounts_count_as_classes():
    penguins = wk.load_sample("penguins")
    with pytest.warns(wk.WorkingsWarning, match="94 numbers in 'body_mass_g' counts as a class"):
        wk.Discretizer(strategy="mdl").fit(penguins.select("year"), penguins["body_mass_g"])
