"""Least squares, ridge and polynomials, against textbooks, NIST, statsmodels and scikit-learn."""

import datetime

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from support import check_formulas, formula, regression_table

import workings as wk

LINE = [[1], [2], [3], [4]], [2, 3, 5, 6]


def weights_of(model):
    return np.append(model.intercept_, model.coef_)


def test_the_textbook_line_and_its_working():
    working = (model := wk.LinearRegression()).show_fit(*LINE)
    check_formulas(working)
    assert_allclose(weights_of(model), [0.5, 1.4])
    assert "w = (4·47 − 10·16)/(4·30 − 10²) = 1.400" in str(working)
    assert formula(working, "J").result.value == pytest.approx(0.025)


def test_longley_has_nists_certified_digits():
    data = sm.datasets.longley.load_pandas()
    table = wk.LinearRegression().fit(data.exog, data.endog).summary().table
    coefficients = [
        -3482258.63459582,
        15.0618722713733,
        -0.0358191792925910,
        -2.02022980381683,
        -1.03322686717359,
        -0.0511041056535807,
        1829.15146461355,
    ]
    errors = [
        890420.383607373,
        84.9149257747669,
        0.0334910077722432,
        0.488399681651699,
        0.214274163161675,
        0.226073200069370,
        455.478499142212,
    ]
    assert_allclose(table["coefficient"], coefficients, rtol=1e-10)
    assert_allclose(table["std_error"], errors, rtol=1e-10)


def test_columns_of_very_different_sizes_fit_exactly():
    model = wk.LinearRegression().fit([[0, 0], [1e7, 0], [0, 1], [1e7, 1]], [0, 1, 2, 3])
    assert_allclose(model.coef_, [1e-7, 2], rtol=1e-12)


@given(
    shape=st.sampled_from([(40, 1), (200, 7), (30, 90), (3000, 70)]),
    alpha=st.sampled_from([0, 1e-3, 5]),
    has_intercept=st.booleans(),
    is_weighted=st.booleans(),
    form=st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array]),
)
def test_the_weights_are_scikit_learns(shape, alpha, has_intercept, is_weighted, form):
    X, y = regression_table(*shape)
    masses = np.random.default_rng(1).uniform(0.1, 3, len(y)) if is_weighted else None
    peer = linear_model.Ridge(alpha, solver="svd") if alpha else linear_model.LinearRegression()
    peer.set_params(fit_intercept=has_intercept).fit(X, y, masses)
    model = wk.Ridge(alpha, fit_intercept=has_intercept).fit(form(X), y, masses)
    assert_allclose(weights_of(model), weights_of(peer), rtol=1e-7, atol=1e-8)
    assert_allclose(model.predict(form(X)), peer.predict(X), atol=1e-7)


@pytest.mark.parametrize("formula_tail", ["", " - 1"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_standard_errors_are_statsmodels(formula_tail, is_weighted):
    table = wk.load_sample("penguins").drop_nulls().to_pandas()
    columns = ["flipper_length_mm", "year"] + ["species", "sex"] * (not formula_tail)
    masses = (
        np.random.default_rng(0).uniform(1, 2, len(table)) if is_weighted else np.ones(len(table))
    )
    peer = smf.wls(
        f"body_mass_g ~ {' + '.join(columns)}{formula_tail}", table, weights=masses
    ).fit()
    model = wk.LinearRegression(fit_intercept=not formula_tail).fit(
        table[columns], table["body_mass_g"], masses
    )
    ours = model.summary(0.9).table.sort("coefficient")
    expected = np.column_stack([peer.params, peer.bse, peer.conf_int(0.1), peer.pvalues])
    assert_allclose(ours.drop("term"), expected[np.argsort(peer.params)], rtol=1e-6)
    assert f" is {peer.rsquared:.4f}" in str(model.summary())


@pytest.mark.parametrize("offset", [0, 1.8e9])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_collinear_columns_share_their_weight_and_get_no_standard_error(offset, form):
    X, y = regression_table(300, 3)
    wider = np.column_stack([X, 0.3 * X[:, 0] - X[:, 1], np.full(300, 0.1)])
    model = wk.LinearRegression().fit(form(wider + offset), y)
    assert_allclose(model.coef_, linear_model.LinearRegression().fit(wider, y).coef_, atol=1e-5)
    errors = model.summary().table["std_error"].to_list()[1:]
    assert errors == [
        None,
        None,
        pytest.approx(sm.OLS(y, sm.add_constant(X)).fit().bse[3], rel=1e-5),
        None,
        None,
    ]


def test_nearly_collinear_columns_are_told_apart():
    X, _ = regression_table(500, 3)
    X[:, 2] = X[:, 0] + 1e-9 * X[:, 2]
    assert_allclose(wk.LinearRegression().fit(X, X @ [1, 2, 3]).coef_, [1, 2, 3], rtol=1e-5)


def test_wide_rows_with_one_huge_column_or_repeats_fit_exactly():
    X, y = regression_table(20, 100)
    X[:, 5] *= 1e9
    X[1], y[1] = X[0], y[0]
    assert_allclose(wk.LinearRegression().fit(X, y).predict(X), y, atol=1e-5)


def test_a_large_sparse_table_is_solved_iteratively_to_the_same_cost():
    X = sparse.random_array((4000, 2000), density=0.005, rng=0, format="csr")
    y = X @ np.random.default_rng(0).normal(size=2000) + np.sin(np.arange(4000))
    ours, peer = wk.Ridge().fit(X, y), linear_model.Ridge(tol=1e-10).fit(X, y)
    costs = [((m.predict(X) - y) ** 2).sum() + m.coef_ @ m.coef_ for m in (ours, peer)]
    assert ours.n_iter_ > 1
    assert costs[0] == pytest.approx(costs[1], rel=1e-6)
    with pytest.raises(ValueError, match="too many for the path"):
        wk.Ridge("auto").fit(X, y)


@pytest.mark.parametrize("shape", [(25, 4), (20, 80)])
@pytest.mark.parametrize("has_intercept", [True, False])
def test_leave_one_out_equals_refitting_without_each_row(shape, has_intercept):
    (X, y), alphas = regression_table(*shape), [30, 1, 0.01]
    X[:, 0] *= 1e3
    masses = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = wk.Ridge(alphas, fit_intercept=has_intercept).fit(X, y, masses)

    def error(alpha, row):
        others = np.arange(len(y)) != row
        peer = linear_model.Ridge(alpha, fit_intercept=has_intercept, solver="svd")
        return peer.fit(X[others], y[others], masses[others]).predict(X[[row]])[0] - y[row]

    expected = [
        np.average([error(a, row) ** 2 for row in range(len(y))], weights=masses) for a in alphas
    ]
    assert_allclose(model.mse_path_, expected, rtol=1e-6)
    assert model.alpha_ == alphas[np.argmin(expected)]
    assert_allclose(model.set_params(folds=len(y)).fit(X, y, masses).mse_path_, expected, rtol=1e-6)


def test_a_level_is_measured_against_the_first_and_an_unseen_one_is_average():
    X = pl.DataFrame({"town": ["a", "a", "a", "b", "c", "c"]})
    model = wk.LinearRegression().fit(X, [1, 2, 3, 10, 20, 24])
    assert model.feature_names_.tolist() == ["town = b", "town = c"]
    assert_allclose(weights_of(model), [2, 8, 20])
    assert_allclose(model.predict([{"town": None}]), [10])


def test_scaling_equals_a_scaler_in_front_with_coefficients_in_the_original_units():
    X, y = regression_table(100, 3)
    X *= [1, 100, 1e-3]
    model = wk.Ridge(30, scale=True).fit(X, y)
    expected = make_pipeline(StandardScaler(), linear_model.Ridge(30)).fit(X, y).predict(X)
    assert_allclose([model.predict(X), X @ model.coef_ + model.intercept_], [expected] * 2)
    assert model.summary().table["std_error"].null_count() == 4


def test_scores_that_overflow_are_an_error():
    with pytest.raises(ValueError, match="overflows"):
        wk.LinearRegression().fit(*LINE).predict([[1.7e308]])


@pytest.mark.parametrize("offset", [0, 20])
def test_polynomial_coefficients_and_errors_are_in_the_original_units(offset):
    X, y = regression_table(200, 2)
    X += offset
    peer = sm.OLS(y, PolynomialFeatures(3).fit_transform(X)).fit(method="qr")
    table = wk.PolynomialRegression(3).fit(X, y).summary().table
    assert_allclose(
        table.select("coefficient", "std_error"),
        np.column_stack([peer.params, peer.bse]),
        rtol=1e-5,
    )


def test_a_polynomial_of_high_degree_in_timestamps_fits_exactly():
    x = np.linspace(-1, 1, 40)
    y = np.polynomial.chebyshev.chebval(x, np.ones(13))
    stamps = 1.8e9 + 86_400 * x[:, None]
    assert_allclose(wk.PolynomialRegression(12).fit(stamps, y).predict(stamps), y, atol=1e-7)


def test_a_penalised_polynomial_is_the_pipeline():
    X, y = regression_table(60, 2)
    peer = make_pipeline(PolynomialFeatures(4, include_bias=False), linear_model.Ridge(3)).fit(X, y)
    assert_allclose(
        weights_of(wk.PolynomialRegression(4, alpha=3).fit(X, y)), weights_of(peer[-1]), rtol=1e-7
    )


@pytest.mark.parametrize("model", [wk.LinearRegression(), wk.Ridge(scale=False)], ids=str)
def test_two_timestamps_give_their_difference_beside_thousands_of_levels(model):
    random = np.random.default_rng(0)
    start, seconds = 1.7e9 + random.uniform(0, 3e7, 8000), random.exponential(10, 8000)
    X = pl.DataFrame(
        {
            "shop": random.integers(2000, size=8000).astype(str),
            "start": start,
            "end": start + seconds,
        }
    )
    assert_allclose(
        model.fit(X, 0.6 * seconds + random.normal(size=8000)).coef_[-2:], [-0.6, 0.6], atol=0.01
    )


def test_a_dates_summary_is_per_day():
    days = pl.date_range(datetime.date(2024, 1, 1), datetime.date(2024, 1, 4), eager=True)
    table = wk.LinearRegression().fit({"day": days.to_list()}, LINE[1]).summary().table
    assert table.row(1)[:3] == ("day, per day", pytest.approx(1.4), pytest.approx(0.02**0.5))
