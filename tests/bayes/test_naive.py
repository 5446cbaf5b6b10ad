import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import datasets, naive_bayes
from support import check_formulas, formula, mixed_table, three_classes

import workings as wk

DAY = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "windy": "TRUE"}


def test_the_weather_day_unsmoothed(weather):
    text = str(wk.NaiveBayes(alpha=0).fit(*weather).show_prediction(DAY))
    assert "score(no) = 5/14·3/5·1/5·4/5·3/5 = 0.020571" in text
    assert "score(yes) = 9/14·2/9·3/9·3/9·3/9 = 0.005291" in text
    assert "P(no | row) = 0.020571/(0.020571 + 0.005291) = 0.7954" in text


def test_the_weather_day_with_laplace_smoothing(weather):
    model = wk.NaiveBayes().fit(*weather)
    assert model.predict_proba([DAY])[0, 0] == pytest.approx(0.7201, abs=5e-5)
    assert "= 0.7201" in str(model.show_prediction(DAY))


def test_epsilon_replaces_only_zeros(weather):
    model = wk.NaiveBayes(epsilon=0.01).fit(*weather)
    scores = np.exp(model.predict_joint_log_proba([DAY | {"outlook": "overcast"}]))[0]
    assert scores == pytest.approx(
        [5 / 14 * 0.01 * 1 / 5 * 4 / 5 * 3 / 5, 9 / 14 * 4 / 9 * (3 / 9) ** 3]
    )
    check_formulas(model.show_prediction(DAY | {"outlook": "overcast"}))
    with pytest.raises(ValueError, match="only one"):
        wk.NaiveBayes(alpha=2, epsilon=0.01).fit(*weather)


def test_an_unseen_value_is_skipped():
    rows = [["red", "round"]] * 2 + [["green", "long"]] * 2 + [["green", "round"]]
    model = wk.NaiveBayes().fit(rows, list("AAABB"))
    with pytest.warns(wk.WorkingsWarning, match="'blue'"):
        working = model.show_prediction(["blue", "round"])
    assert formula(working, "P(A | row)").result.value == pytest.approx(9 / 14)
    check_formulas(working)


def test_a_missing_number_is_left_out_of_its_class():
    model = wk.NaiveBayes().fit([[1], [3], [None], [7], [9]], list("AAABB"))
    assert model.predict_proba([[5]])[0] == pytest.approx([0.6, 0.4])


@pytest.mark.parametrize("kind", [wk.NaiveBayes, wk.JointBayes])
@pytest.mark.parametrize("value", [0.1, 1.8e9, "a"])
def test_a_constant_column_gives_the_priors(kind, value):
    model = kind().fit([[value]] * 4, list("ABBB"))
    assert model.predict_proba([[value], [value if value == "a" else 5]]) == pytest.approx(
        np.array([[0.25, 0.75]] * 2)
    )


@pytest.mark.parametrize("kind", [wk.NaiveBayes, wk.JointBayes])
def test_when_every_class_scores_zero_the_priors_decide(kind):
    model = kind(alpha=0).fit([["a", "p"], ["b", "q"], ["b", "q"]], list("ABB"))
    with pytest.warns(wk.WorkingsWarning, match="priors decide"):
        assert model.predict_proba([["a", "q"]])[0] == pytest.approx([1 / 3, 2 / 3])
    assert "Every class scores 0, so the priors are used" in str(model.show_prediction(["a", "q"]))


def test_a_tie_goes_to_the_first_class_despite_rounding():
    rows = [list(row) for row in ("aaa", "baa", "bba", "bbb", "aaa", "aab", "abb", "bbb")]
    model = wk.NaiveBayes().fit(rows, list("YYYYXXXX"))
    assert model.predict([list("aaa"), list("bbb")]).tolist() == ["X", "X"]
    assert "first of the tied classes" in str(model.show_prediction(list("aaa")))


def test_a_column_that_is_constant_in_one_class_does_not_overrule_the_others():
    rows = [[0, 1], [0, 2], [0, 3], [0, 11], [1, 12], [2, 13]]
    model = wk.NaiveBayes().fit(rows, list("AAABBB"))
    assert model.var_[0, 0] == pytest.approx(np.var([0, 0, 0, 0, 1, 2]) / 3)
    assert model.predict([[0.01, 2], [0, 8]]).tolist() == ["A", "B"]


def test_a_class_with_no_values_in_a_column_takes_the_columns():
    model = wk.NaiveBayes(alpha=0).fit([[1, "a"], [3, "b"], [None, None]], list("AAB"))
    assert model.predict_proba([[9, "a"]])[0] == pytest.approx([2 / 3, 1 / 3])


@pytest.mark.parametrize("n_rows", [300, 90_000])
def test_on_numbers_it_is_gaussian_nb(n_rows):
    X, y = datasets.make_classification(n_rows, 7, n_informative=5, n_classes=5, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, n_rows)
    ours, theirs = wk.NaiveBayes().fit(X, y, weights), naive_bayes.GaussianNB().fit(X, y, weights)
    for name in ("theta_", "var_", "class_prior_", "class_count_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-7)
    np.testing.assert_allclose(
        ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X), rtol=1e-7
    )


def test_on_labels_it_is_categorical_nb():
    random = np.random.default_rng(0)
    X, y = random.integers(5, size=(400, 6)), random.integers(6, size=400)
    ours = wk.NaiveBayes(alpha=0.5).fit(X.astype(str), y).predict_proba(X.astype(str))
    np.testing.assert_allclose(
        ours, naive_bayes.CategoricalNB(alpha=0.5).fit(X, y).predict_proba(X)
    )


def test_ddof_and_priors():
    model = wk.NaiveBayes(ddof=1, priors=[0.9, 0.1]).fit([[1], [3], [7], [9]], list("AABB"))
    assert (model.var_[0, 0], model.predict_proba([[5]])[0, 0]) == pytest.approx((2, 0.9))
    check_formulas(model.show_prediction([4]))


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_numbers_that_cannot_be_squared_are_refused(size):
    with pytest.raises(ValueError, match="'x0' is too large or small"):
        wk.NaiveBayes().fit([[size], [2 * size], [8 * size], [9 * size]], list("AABB"))


@pytest.mark.parametrize("kind", [wk.NaiveBayes, wk.MultinomialNB, wk.NaiveDensity])
def test_batches_with_new_levels_and_classes_equal_one_fit(kind):
    X, amounts = mixed_table(200)
    table = X.with_columns(y=pl.Series(three_classes(amounts).tolist())).sort(
        "y", "colour", "length"
    )
    X, y, model = table.drop("y"), table["y"], kind()
    for start, stop in ((0, 1), (1, 10), (10, 90), (90, 200)):
        model.partial_fit(X[start:stop], y[start:stop])
    method = "score_samples" if kind is wk.NaiveDensity else "predict_joint_log_proba"
    np.testing.assert_allclose(getattr(model, method)(X), getattr(kind().fit(X, y), method)(X))


def test_declared_classes_are_kept_and_enforced():
    model = wk.NaiveBayes().partial_fit([[1], [2]], ["b", "b"], classes=["a", "b"])
    assert model.predict_proba([[1]]).tolist() == [[0, 1]]
    with pytest.raises(ValueError, match="'c'"):
        model.partial_fit([[1]], ["c"], classes=["a", "b"])


def test_the_naive_density_sums_to_one(weather):
    X = weather[0]
    cells = X.select("outlook").unique()
    for name in X.columns[1:]:
        cells = cells.join(X.select(name).unique(), how="cross")
    assert np.exp(wk.NaiveDensity().fit(X).score_samples(cells)).sum() == pytest.approx(1)


def test_a_product_too_small_to_hold_is_shown_in_logs():
    X, y = datasets.make_classification(200, 900, random_state=0)
    working = wk.NaiveBayes().fit(X, y).show_prediction(X[0])
    check_formulas(working)
    assert formula(working, "ln score(0)").result.value < -800


@pytest.mark.parametrize(
    "form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, np.asarray]
)
@pytest.mark.parametrize(
    "parameters", [{}, {"alpha": 0.1, "fit_prior": False}, {"alpha": np.linspace(0.1, 2, 300)}]
)
def test_multinomial_is_scikit_learns(form, parameters):
    random = np.random.default_rng(0)
    X, y = form(random.poisson(0.3, (3000, 300))), random.integers(7, size=3000)
    ours, theirs = (
        m.MultinomialNB(**parameters).fit(X, y, random.uniform(1, 1, 3000) + y)
        for m in (wk, naive_bayes)
    )
    for name in ("feature_count_", "feature_log_prob_", "class_log_prior_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    check_formulas(ours.show_prediction(sparse.csr_array(X)[:1]))


def test_multinomial_gives_the_textbook_answer():
    # Manning, Raghavan and Schütze, example 13.1: Chinese, Beijing, Shanghai, Macao, Tokyo, Japan.
    documents = [[2, 1, 0, 0, 0, 0], [2, 0, 1, 0, 0, 0], [1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 1, 1]]
    model = wk.MultinomialNB().fit(documents, ["China"] * 3 + ["other"])
    assert "score(China) = 3/4·(6/14)^3·1/14·1/14 = 0.0003012" in str(
        model.show_prediction([3, 0, 0, 0, 1, 1])
    )


def test_multinomial_refuses_negative_counts_and_survives_zeros():
    model = wk.MultinomialNB(alpha=0).fit([[2, 0], [0, 3]], ["a", "b"])
    assert model.predict_proba([[1, 0]]).tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="'x1' must hold counts"):
        model.predict([[1, -1]])
