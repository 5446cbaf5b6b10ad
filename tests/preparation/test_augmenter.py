"""New rows are checked by geometry and by their statistics, and folds by a spy."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from support import check_formulas, mixed_table, three_classes

import workings as wk

X, AMOUNTS = mixed_table()
Y = three_classes(AMOUNTS)
NUMBERS = np.random.default_rng(0).normal(size=(60, 3)) * [1, 1000, 0.001]
RARE = np.arange(60) < 12


def new_rows(table, y, **settings):
    rows, labels = wk.Augmenter(random_state=0, **settings).fit_resample(table, y)
    return rows[len(y) :], labels[len(y) :]


def test_a_new_row_lies_between_a_row_and_a_near_neighbour_of_its_class():
    rows, labels = new_rows(NUMBERS, RARE, growth=5, noise=0, n_neighbors=2)
    shares, unit = [], NUMBERS.std(axis=0)
    for label in (False, True):
        own = NUMBERS[label == RARE] / unit
        steps = own[cdist(own, own).argsort(axis=1)[:, 1:3]] - own[:, None]
        for row in rows[labels == label] / unit:
            along = (row - own[:, None]) / steps
            is_between = (np.ptp(along, axis=2) < 1e-6) & (abs(along[..., 0] - 0.5) <= 0.5)
            assert is_between.any()
            shares.append(abs(along[is_between][0, 0] - 0.5))
    assert np.mean(shares) == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [48, 12]),
        ({"growth": 0}, [0, 0]),
        ({"growth": 0.3}, [14, 4]),
        ({"growth": 0, "balance": True}, [0, 36]),
        ({"growth": 0.5, "balance": True}, [24, 60]),
    ],
)
def test_each_class_gets_its_number_of_rows(settings, expected):
    assert np.bincount(new_rows(NUMBERS, RARE, **settings)[1], minlength=2).tolist() == expected
    assert wk.Augmenter(**settings).fit(NUMBERS, RARE).n_new_rows_.tolist() == expected


def test_balancing_evens_out_the_weights():
    model = wk.Augmenter(wk.NaiveBayes(), growth=0, balance=True)
    model.fit(NUMBERS, RARE, sample_weight=np.where(RARE, 2, 1))
    assert model.estimator_.class_count_.tolist() == [48, 48]


def test_without_neighbours_or_noise_each_row_is_copied_in_turn():
    rows, _ = new_rows(NUMBERS, RARE, growth=0, balance=True, n_neighbors=0, noise=0)
    assert sorted(rows.tolist()) == sorted(NUMBERS[RARE].tolist() * 3)


def test_noise_has_the_stated_size_in_each_class():
    wide = [-0.5, 0.5, 99.5, 100.5]
    table = pl.DataFrame({"x": [*wide, 49.5, 51.5], "word": list("aaaabc")})
    rows, labels = new_rows(table, [0, 0, 0, 0, 1, 1], growth=3000, n_neighbors=0, noise=0.2)
    x, word = rows.filter(labels == 1)
    is_first = (x < 50.5).to_numpy()
    assert x.filter(is_first).std() == pytest.approx(0.2 * 1, rel=0.05)
    assert (word.filter(is_first) == "c").mean() == pytest.approx(0.2 / 2, abs=0.02)
    assert set(rows.filter(labels == 0)["word"]) == {"a"}
    assert (rows["x"].min(), rows["x"].max()) == (-0.5, 100.5)


@pytest.mark.parametrize("in_pandas", [False, True])
def test_each_column_keeps_its_type_range_and_share_of_gaps(in_pandas):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(5 * day) for day in range(120)]
    table = X.with_columns(day=pl.Series(days), number=pl.int_range(120, dtype=pl.UInt8) * 2)
    y = pl.Series("class", Y).cast(pl.Categorical)
    given = (table.to_pandas(), y.to_pandas()) if in_pandas else (table, y)
    rows, labels = wk.Augmenter(growth=20, noise=0.5, random_state=0).fit_resample(*given)
    assert (type(labels), labels.name, labels.dtype) == (type(given[1]), "class", given[1].dtype)
    if in_pandas:
        assert rows.dtypes.drop("day").equals(given[0].dtypes.drop("day"))
        assert (rows["day"] == rows["day"].dt.floor("D")).all()
        assert (rows["count"].dropna() % 1 == 0).all()
        return
    assert rows[:120].equals(table, null_equal=True)
    assert rows.schema == table.schema
    assert (rows.min().row(0), rows.max().row(0)) == (table.min().row(0), table.max().row(0))
    assert min(rows["day"].n_unique(), rows["number"].n_unique()) > 200
    gaps = rows.null_count().to_numpy() / len(rows)
    np.testing.assert_allclose(gaps, table.null_count().to_numpy() / 120, atol=0.07)


def test_tables_without_names_keep_their_integers_and_dates():
    counts, y = np.arange(20, dtype=np.int16).reshape(10, 2), [0, 1] * 5
    assert new_rows(counts, y)[0].dtype == np.int16
    assert new_rows(pd.DataFrame(counts), y)[0].dtypes.to_dict() == {0: np.int16, 1: np.int16}
    days = [[datetime.date(2020, 1, day), "a"] for day in range(1, 11)]
    assert set(new_rows(days, y)[0]["x0"].dt.year()) == {2020}


def test_a_class_of_one_row_is_copied_and_unlabelled_rows_are_left_out():
    table, y = [[1.5], [7.0], [8.0], [99.0]], ["a", "b", "b", None]
    rows, labels = wk.Augmenter(growth=0, balance=True).fit_resample(table, y)
    assert (rows.tolist(), labels.tolist()) == ([[1.5], [7], [8], [1.5]], list("abba"))


@pytest.mark.parametrize("member", [wk.NaiveBayes(), wk.LinearSVC(random_state=0), LinearSVC()])
def test_the_classifier_learns_from_the_rows_that_fit_resample_gives(member):
    table = X if "workings" in member.__module__ else NUMBERS / NUMBERS.std(axis=0)
    model = wk.Augmenter(member, balance=True, random_state=0).fit(table, Y[: len(table)])
    member.fit(*model.fit_resample(table, Y[: len(table)]))
    for name in ("predict_proba", "decision_function"):
        assert hasattr(model, name) == hasattr(member, name)
        if hasattr(member, name):
            np.testing.assert_allclose(getattr(model, name)(table), getattr(member, name)(table))
    reasons = model.explain(table[:3])
    assert reasons.effects.shape == (3, table.shape[1])
    assert reasons.effects.any()


@pytest.mark.parametrize(
    "wrapped", [lambda one: one, lambda one: wk.VotingClassifier([("a", one)])]
)
def test_a_pipeline_gets_the_users_own_types(wrapped):
    frame = pd.DataFrame({"kind": pd.Categorical(RARE * 7), "x": NUMBERS[:, 0]})
    columns = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include="category"))
    )
    model = wk.Augmenter(wrapped(make_pipeline(columns, LogisticRegression())), random_state=0)
    assert model.fit(frame, RARE).score(frame, RARE) == 1


class Spy(ClassifierMixin, BaseEstimator):
    """Each row has a column of its own, so any row that was made from it shows that."""

    def fit(self, X, y):
        self.classes_, self.sources_ = np.unique(y), np.asarray(X).any(axis=0)
        assert len(y) > self.sources_.sum()
        return self

    def predict(self, X):
        assert set(np.unique(X)) == {0, 0.5}
        return (np.asarray(X) @ self.sources_ > 0).astype(int)


def test_no_new_row_is_scored_or_comes_from_a_test_row():
    result = wk.evaluate(wk.Augmenter(Spy(), growth=3), np.eye(40) / 2, [0, 0, 0, 1] * 10, cv=5)
    assert result.score == 0.75  # It never says 1, which is "seen".


def test_balancing_finds_more_of_a_rare_class():
    random = np.random.default_rng(0)
    y = random.random(2000) < 0.04
    table = random.normal(size=(2000, 2)) + y[:, None]
    plain, balanced = wk.LogisticRegression(), wk.Augmenter(growth=0, balance=True, random_state=0)
    recalls = [
        m.fit(table[:1000], y[:1000]).predict(table[1000:])[y[1000:]].mean()
        for m in (plain, balanced)
    ]
    assert recalls[0] < 0.2 < 0.6 < recalls[1]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_unlabelled_rows_reach_a_classifier_that_wants_them():
    network = wk.MLPClassifier(3, max_iter=1, pretrained=wk.Autoencoder(3, max_iter=1))
    model = wk.Augmenter(network).fit(X, [*Y[:30], *[None] * 90])
    assert (model.estimator_.t_, model.estimator_.pretrained_.t_) == (60, 150)


@pytest.mark.parametrize("settings", [{}, {"noise": 0}, {"n_neighbors": 0}])
def test_the_working_shows_the_rows_that_were_used(settings):
    model = wk.Augmenter(random_state=0, **settings)
    check_formulas(working := model.show_fit(NUMBERS, RARE))
    shown = [
        formula.expression.evaluate() for formula in working.formulas if formula.label[0] == "x"
    ]
    np.testing.assert_allclose(shown[:3], new_rows(NUMBERS, RARE, **settings)[0][0])


def test_too_many_rows_are_refused_at_once():
    with pytest.raises(MemoryError, match="a lower growth"):
        wk.Augmenter(growth=1e300).fit(X, Y)
