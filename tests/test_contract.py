"""The rules that every estimator keeps. An estimator is covered by being exported."""

import copy
import datetime
import json
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from estimators import (
    COUNTING,
    ESTIMATORS,
    MOST_ROWS,
    PREPARING,
    RANDOM,
    SEARCHING,
    SERIES,
    make,
    outputs,
    quick,
    takes_two_classes_only,
    target_for,
    with_any_of,
)
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import check_formulas, mixed_table

import workings as wk
from workings.base.estimator import Density

# Small, hard tables draw these warnings, which each family's own tests cover.
pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore:.*(tells apart at most|too empty to place|it is cut to|too small to compare)",
    "ignore:No row is unlabelled",
)


def some(model, X):
    return X[:1100] if isinstance(model, SEARCHING) else X


def assert_same(first, second):
    np.testing.assert_allclose(first, second, rtol=1e-9, atol=1e-12, equal_nan=False)


def for_each(classes):
    return pytest.mark.parametrize("model", classes, indirect=True, ids=lambda cls: cls.__name__)


every = for_each(ESTIMATORS)
classifiers = for_each([cls for cls in ESTIMATORS if is_classifier(make(cls))])
supervised = for_each(
    [cls for cls in ESTIMATORS if is_classifier(make(cls)) or is_regressor(make(cls))]
)
deterministic = for_each([cls for cls in ESTIMATORS if cls not in RANDOM + SERIES])
row_by_row = for_each([cls for cls in ESTIMATORS if cls not in SERIES])


@pytest.fixture
def model(request):
    return make(request.param)


@pytest.fixture
def data(model):
    X, amounts = mixed_table()
    return X, target_for(model, amounts)


def expected_failures(model):
    # On so few rows, any start or folds give the same model.
    if isinstance(model, wk.ClusterOutliers | wk.GroupThresholds):
        return {}
    if hasattr(model, "final_estimator"):  # The check gives it folds that keep copies together.
        return {}
    if isinstance(model, wk.SelfTrainingClassifier):
        return {"check_non_transformer_estimators_n_iter": "as in scikit-learn, n_iter_ can be 0"}
    if isinstance(model, wk.ActiveLearner):
        return {"check_supervised_y_no_nan": "it can start with no labels"}
    if isinstance(model, SERIES):
        checks = ("check_methods_sample_order_invariance", "check_methods_subset_invariance")
        return dict.fromkeys(checks, "the rows are a series")
    checks = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(checks if isinstance(model, RANDOM) else (), "the fit is random")


@parametrize_with_checks(
    [make(cls) for cls in ESTIMATORS], expected_failed_checks=expected_failures
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every
def test_every_parameter_has_a_rule(model, data):
    for name in model.get_params(deep=False):
        with pytest.raises(ValueError, match=name):
            clone(model).set_params(**{name: "nonsense"}).fit(*data)


@every
def test_every_container_gives_the_same_model(model, data):
    X, y = data
    X = X.with_columns(pl.col("size").cast(pl.String))
    expected = outputs(model.fit(X, y), X)
    frame = X.to_pandas()
    categories = X.with_columns(pl.col(pl.String).cast(pl.Categorical))
    for table in (
        frame,
        frame.convert_dtypes(),
        frame.astype(object),
        categories,
        X.to_arrow(),
        X.rows(),
        X.to_dicts(),
        np.array(X.rows(), object),
    ):
        assert_same(outputs(model.fit(table, y), table), expected)


@every
def test_every_numeric_layout_gives_the_same_model(model):
    X = np.random.default_rng(0).integers(9, size=(80, 4))
    y = target_for(model, X[:, 0] + X[:, 1] / 3)
    expected = outputs(model.fit(X.astype(float), y), X)
    for table in (
        X,
        X.astype(np.float32),
        X.astype(np.uint8),
        np.asfortranarray(X, float),
        np.repeat(X, 2, axis=1)[:, ::2],
        X.tolist(),
        pd.DataFrame(X),
    ):
        assert_same(outputs(model.fit(table, y), table), expected)


@every
def test_columns_match_by_name(model, data):
    X, y = data
    model.fit(X, y)
    shuffled = X.select(pl.lit("x").alias("extra"), *reversed(X.columns))
    assert_same(outputs(model, shuffled), outputs(model, X))
    assert_same(outputs(model, shuffled.to_pandas()), outputs(model, X))
    with pytest.raises(ValueError, match="lacks the column 'length'"):
        outputs(model, X.drop("length"))


@every
def test_levels_match_by_label_not_by_code(model, data):
    X, y = data
    frame = X.to_pandas().astype({"colour": "category"})
    model.fit(frame, y)
    recoded = frame.assign(
        colour=frame["colour"].cat.set_categories(["red", "unused", "grey", "green", "blue"]),
        size=frame["size"].cat.reorder_categories(["L", "S", "M"]),
    )
    assert_same(outputs(model, recoded), outputs(model, frame))


@every
def test_an_unseen_label_is_missing_with_one_warning(model, data):
    X, y = data
    model.fit(X, y)
    with pytest.warns(wk.WorkingsWarning, match="'pink' in column 'colour'") as caught:
        unseen = outputs(model, X.with_columns(colour=pl.lit("pink")))
    assert [one.filename for one in caught if "empty" not in str(one.message)] == [
        outputs.__code__.co_filename
    ]
    assert_same(unseen, outputs(model, X.with_columns(colour=None)))


@every
def test_a_label_matches_despite_case_and_padding(model, data):
    X, y = data
    model.fit(X, y)
    with pytest.warns(wk.WorkingsWarning, match="despite case or padding"):
        shouted = outputs(model, X.with_columns(pl.col("colour").str.to_uppercase() + " "))
    assert_same(shouted, outputs(model, X))


@every
def test_nan_and_null_are_both_missing(model, data):
    X, y = data
    with_nan = X.with_columns(pl.col("length").fill_null(np.nan))
    assert_same(outputs(model.fit(with_nan, y), with_nan), outputs(clone(model).fit(X, y), X))


@row_by_row
def test_empty_and_constant_columns_and_empty_rows_give_finite_answers(model, data):
    X, y = data
    X = X.with_columns(nothing=None, no_number=pl.lit(None, pl.Float64), same=0.1, word=pl.lit("a"))
    model.fit(X, y)
    assert np.isfinite(outputs(model, X)).all()
    assert np.isfinite(outputs(model, X.clear(2))).all()
    with_any_of(model, n_clusters=1, n_components=1)
    assert np.isfinite(outputs(model.fit(X[:1], None if y is None else y[:1]), X[:1])).all()


@every
def test_bad_input_names_its_cause(model, data):
    X, y = data
    with pytest.raises(NotFittedError):
        outputs(model, X)
    with pytest.raises(ValueError, match="empty"):
        model.fit(X.clear(), None if y is None else y[:0])
    infinite = X.with_columns(length=np.inf)
    with pytest.raises(ValueError, match="'length' holds infinity"):
        model.fit(infinite, y)
    model.fit(X, y)
    with pytest.raises(ValueError, match="'length' holds infinity"):
        outputs(model, infinite)
    with pytest.raises(ValueError, match="'length' held numbers in training, but now has 'long'"):
        outputs(model, X.with_columns(length=pl.lit("long")))
    with pytest.raises(ValueError, match="mixes numbers with text, such as 'n/a'"):
        model.fit([[1], [2], ["n/a"]], None if y is None else y[:3])


@row_by_row
def test_a_failed_fit_leaves_the_earlier_model(model, data):
    X, y = data
    expected = outputs(model.fit(X, y), X)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(X.drop("colour"), y, sample_weight=[1, 2])
    assert_same(outputs(model, X), expected)


@classifiers
@pytest.mark.parametrize(
    "labels", [["b", "a"], [7, -1], [True, False], [2.0, 0.0], [2**62 + 1, 2**62]], ids=str
)
def test_labels_come_back_as_given(model, labels, tmp_path):
    X, y = [["p"]] * 6 + [["q"]] * 6, [labels[0]] * 6 + [labels[1]] * 6
    for target in (y, np.array(y), pd.Series(y), pl.Series(y)):
        wk.save(model.fit(X, target), tmp_path / "model")
        for fitted in (model, wk.load(tmp_path / "model")):
            predicted = fitted.predict(X).tolist()
            assert (predicted, type(predicted[0])) == (y, type(y[0]))


@supervised
def test_a_missing_target_means_unlabelled(model, data):
    if isinstance(model, wk.SelfTrainingClassifier):
        model.set_params(max_iter=0)
    X, y = data
    known = np.arange(len(y)) % 3 > 0
    expected = outputs(clone(model).fit(X.filter(known), y[known]), X)
    with_gaps = [
        value if is_known else None for value, is_known in zip(y.tolist(), known, strict=True)
    ]
    for target in (with_gaps, pl.Series(with_gaps), pd.Series(with_gaps)):
        assert_same(outputs(model.fit(X, target), X), expected)
        assert model.score(X, target) == pytest.approx(model.score(X.filter(known), y[known]))


@for_each([cls for cls in ESTIMATORS if cls not in COUNTING])
@pytest.mark.parametrize(
    "change", [lambda x: x * 2.0**-30, lambda x: x * 2.0**60, lambda x: x + 1.8e9]
)
def test_size_and_offset_change_nothing(model, data, change):
    X, y = data
    X = X.with_columns((pl.col("length") * 64).round() / 64).drop_nulls("length")
    y = None if y is None else y[: len(X)]
    changed = X.with_columns(change(pl.col("length")))
    before, after = outputs(model.fit(X, y), X), outputs(model.fit(changed, y), changed)
    if isinstance(model, Density):  # A density is in the column's units.
        before, after = before - before[0], after - after[0]
    np.testing.assert_allclose(after, before, rtol=1e-5, atol=1e-5)


@for_each([cls for cls in ESTIMATORS if cls not in COUNTING])
def test_dates_are_used_as_time(model):
    days = np.random.default_rng(0).integers(900, size=80)
    dates = [datetime.date(1970, 1, 1) + datetime.timedelta(int(day)) for day in days]
    y, seconds = target_for(model, days / 90), days[:, None] * 86400.0
    with_any_of(model, scale=True, metric="euclidean")
    expected = outputs(clone(model).fit(seconds, y), seconds)
    model.fit(pl.DataFrame({"day": dates}), y)
    stamps = pd.DataFrame({"day": pd.to_datetime(dates)})
    zoned = stamps.assign(day=stamps["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    for table in (
        pl.DataFrame({"day": dates}),
        stamps,
        zoned,
        pl.from_pandas(zoned),
        {"day": dates},
    ):
        assert_same(outputs(model, table), expected)


@every
def test_a_hundred_thousand_levels_take_little_memory(model):
    X, amounts = mixed_table(MOST_ROWS.get(type(model), 120_000))
    X = X.with_columns(
        colour=pl.Series(np.arange(len(X)) % 100_000).cast(pl.String).scatter([0, 1], None)
    )
    y = target_for(model, amounts)
    model = quick(type(model), n_estimators=2)
    outputs(model.fit(*(part if part is None else part[:5000] for part in (X, y))), X[:9])
    tracemalloc.start()
    try:
        assert np.isfinite(outputs(model.fit(X, y), some(model, X))).all()
        # Not a measure of thrift: one cell for each row and level would be 100 GB.
        assert tracemalloc.get_traced_memory()[1] < 1e9
    finally:
        tracemalloc.stop()


@every
def test_thread_count_changes_nothing(model):
    X, amounts = mixed_table(MOST_ROWS.get(type(model), 70_000))
    X = X.with_columns(pl.col("length").alias(f"copy{i}") * (i + 2) % 7 for i in range(4))
    y = target_for(model, amounts)
    one, three = (quick(type(model), n_jobs=n, n_estimators=4).fit(X, y) for n in (1, 3))
    rows = some(model, X[:30_000])
    np.testing.assert_array_equal(outputs(one, rows), outputs(three, rows))
    if hasattr(model, "apply"):
        np.testing.assert_array_equal(one.apply(X), three.apply(X))


@deterministic
def test_row_order_changes_nothing(model, data):
    X, y = data
    order, new = np.random.default_rng(1).permutation(len(X)), mixed_table(seed=5)[0]
    expected = outputs(model.fit(X, y), new)
    assert_same(outputs(model.fit(X[order], None if y is None else y[order]), new), expected)


@deterministic
def test_whole_weights_equal_repeated_rows(model, data):
    X, y = data
    model = make(type(model), min_samples_leaf=3)
    weights, new = np.random.default_rng(1).integers(4, size=len(X)), mixed_table(seed=5)[0]
    rows = np.repeat(np.arange(len(X)), weights)
    expected = outputs(model.fit(X[rows], None if y is None else y[rows]), new)
    assert_same(outputs(model.fit(X, y, sample_weight=weights), new), expected)


@row_by_row
def test_a_row_does_not_depend_on_its_batch(model, data):
    X, y = data
    together = outputs(model.fit(X, y), X)
    assert_same(
        np.concatenate([outputs(model, X[row : row + 1]) for row in range(40)]), together[:40]
    )


@for_each([cls for cls in ESTIMATORS if hasattr(make(cls, probability=True), "predict_proba")])
def test_predict_agrees_with_probabilities(model, data):
    with_any_of(model, probability=True)
    X, y = data
    new = mixed_table(400, seed=5, gaps=0.4)[0]
    probabilities = model.fit(X, y).predict_proba(new)
    assert_same(probabilities.sum(axis=1), 1)
    if not is_classifier(model):
        placed = (labels := model.predict(new)) >= 0
        np.testing.assert_array_equal(labels[placed], probabilities.argmax(axis=1)[placed])
        return
    np.testing.assert_array_equal(model.predict(new), model.classes_[probabilities.argmax(axis=1)])
    assert_same(np.exp(model.predict_log_proba(new)), probabilities)


@every
def test_it_works_in_scikit_learn_and_pickles(model, data):
    X, y = data[0].to_pandas(), data[1]
    name, value = next(iter(model.get_params().items()))
    grid = {f"{type(model).__name__.lower()}__{name}": [value]}
    scoring = None if hasattr(model, "score") else lambda fitted, X, *_: outputs(fitted, X).mean()
    search = GridSearchCV(make_pipeline(model), grid, scoring=scoring, cv=2, error_score="raise")
    search.fit(X, y)
    restored = pickle.loads(pickle.dumps(search.best_estimator_))
    assert_same(outputs(restored, X), outputs(model.fit(X, y), X))


@row_by_row
def test_a_saved_model_is_the_same_model(model, data, tmp_path):
    X, y = data
    wk.save(model.fit(X, y), tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    assert (type(loaded), repr(loaded.get_params())) == (type(model), repr(model.get_params()))
    assert vars(loaded).keys() == vars(model).keys()
    np.testing.assert_array_equal(outputs(loaded, X), outputs(model, X))
    assert str(loaded.show_prediction(X[3])) == str(model.show_prediction(X[3]))


@every
def test_the_working_of_a_fit_is_that_fit(model, data):
    X, y = data
    working = model.show_fit(X, y)
    check_formulas(working)
    assert_same(outputs(model, X), outputs(clone(model).fit(X, y), X))
    assert all(name in str(working) for name in X.columns)
    json.dumps(working.to_dict(), allow_nan=False)


@for_each([cls for cls in ESTIMATORS if cls not in SERIES + PREPARING])
def test_the_working_of_a_prediction_ends_in_that_prediction(model, data):
    X, y = data
    model.fit(X, y)
    for row in mixed_table(25, seed=5, gaps=0.3)[0].to_dicts():
        working = model.show_prediction(row)
        check_formulas(working)
        expected = np.ravel(outputs(model, [row]))
        shown = [formula.result.value for formula in working.formulas[-len(expected) :]]
        assert_same(shown, np.exp(expected) if isinstance(model, Density) else expected)
        if is_classifier(model):
            assert f"= {model.predict([row])[0]}" in str(working).splitlines()[-1]


@row_by_row
def test_the_working_of_a_large_table_is_bounded_and_says_so(model):
    random = np.random.default_rng(0)
    X = pl.DataFrame(random.uniform(size=(3000, 60))).with_columns(
        town=random.integers(500, size=3000).astype(str)
    )
    y = random.integers(2 if takes_two_classes_only(model) else 40, size=3000)
    y = y if hasattr(model, "predict") or isinstance(model, PREPARING) else None
    model = quick(type(model))
    for working in (model.show_fit(X, y), model.show_prediction(X[0])):
        check_formulas(working)
        assert len(str(working).splitlines()) < 2500
    assert "Not shown" in str(model.show_fit(X, y))


@for_each(
    [cls for cls in ESTIMATORS if hasattr(cls, "coef_") and cls is not wk.PolynomialRegression]
)
def test_one_weight_for_each_column_is_in_the_tables_order(model):
    X = mixed_table(gaps=0)[0].select("flag", "length", "count")
    y = target_for(model, X["length"].to_numpy())
    with_any_of(model, kernel="linear", scale=False)
    expected = clone(model).fit(X.cast(pl.Float64), y).coef_
    np.testing.assert_allclose(model.fit(X, y).coef_, expected, atol=1e-6)
    assert model.feature_names_.tolist() == ["flag = True", "length", "count"]


@row_by_row
def test_a_table_that_says_nothing_is_fitted_shown_and_saved(model, tmp_path):
    X, y = [["same"]] * 60, target_for(model, np.arange(60) / 6)
    for settings in ({}, {"alpha": "auto"} if hasattr(model, "folds") else {}):
        check_formulas(model.set_params(**settings).show_fit(X, y))
        check_formulas(model.show_prediction(X[0]))
        wk.save(model, tmp_path / "model")
        assert_same(outputs(wk.load(tmp_path / "model"), X), outputs(model, X))


@row_by_row
def test_a_model_shares_no_memory_with_its_input(model):
    X = np.random.default_rng(0).uniform(size=(80, 3))
    y, weights = target_for(model, 9 * X[:, 0]), np.ones(80)
    given = copy.deepcopy((X, y, weights))
    expected = outputs(model.fit(*given), X)
    for mine, theirs in zip((X, y, weights), given, strict=True):
        np.testing.assert_array_equal(theirs, mine)
        if theirs is not None:
            theirs[:] = theirs[0]
    assert_same(outputs(model, X), expected)
