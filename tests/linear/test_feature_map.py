import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from support import check_formulas, formula, regression_table

import workings as wk


@given(n_columns=st.integers(1, 5), degree=st.integers(1, 5), coef0=st.sampled_from([0, 1, 2.5]))
def test_products_are_scikit_learns_and_their_dot_product_is_the_kernel(n_columns, degree, coef0):
    X = regression_table(6, n_columns)[0] + 0.1
    expected = PolynomialFeatures(degree, include_bias=False).fit_transform(X)
    assert_allclose(wk.FeatureMap(degree=degree).fit_transform(X), expected)
    check_formulas(wk.FeatureMap(degree=degree).show_fit(X))
    working = (model := wk.FeatureMap(degree=degree, coef0=coef0)).show_fit(X)
    check_formulas(working)
    check_formulas(model.show_prediction(X[0]))
    mapped, kernel = model.transform(X), (X @ X.T + coef0) ** degree
    assert_allclose(mapped @ mapped.T, kernel, atol=1e-8)
    assert formula(working, "φ(x)·φ(z)").result.value == pytest.approx(kernel[0, 1])


def test_names_pass_to_the_next_model_which_then_learns_xor():
    X = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}, index=list("wxyz"))
    y = [0, 1, 1, 0]
    pipeline = make_pipeline(wk.FeatureMap(coef0=1), wk.Perceptron()).fit(X, y)
    assert pipeline[-1].feature_names_.tolist() == ["1", "√2·a", "√2·b", "a²", "√2·a·b", "b²"]
    assert (pipeline.score(X, y), pipeline[0].transform(X).index.tolist()) == (1, list("wxyz"))
    unnamed = wk.FeatureMap().fit([[1]])
    assert unnamed.get_feature_names_out(["t"]).tolist() == ["t", "t²"]


def test_radial_features_are_the_rbf_kernel_and_are_saved(tmp_path):
    X = regression_table(50, 3)[0]
    model = wk.FeatureMap("radial", centres=X[:5], gamma=0.3).fit(X)
    wk.save(model, tmp_path / "model")
    assert_allclose(wk.load(tmp_path / "model").transform(X), rbf_kernel(X, X[:5], gamma=0.3))
    chosen = wk.FeatureMap("radial", centres=7, scale=True, random_state=0)
    assert "The centres" in str(chosen.show_fit(X))
    check_formulas(chosen.show_prediction(X[0]))
    assert np.isclose(chosen.centres_[:, None], X).all(axis=2).any(axis=1).tolist() == [True] * 7


def test_default_bumps_fit_a_wave_in_any_units():
    x = np.linspace(0, 12, 300)
    X = 1.8e9 + 1e4 * x[:, None]
    model = make_pipeline(wk.FeatureMap("radial"), wk.LinearRegression())
    assert model.fit(X, np.sin(x)).score(X, np.sin(x)) > 0.999


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"degree": 10}, np.ones((2, 40)), "limit is 10,000"),
        ({"degree": 30}, [[1e9], [2e9]], "too large to raise"),
        ({"gamma": 1}, [[1]], "gamma is for kind='radial'"),
        ({"kind": "radial", "centres": [[1, 2]]}, [[1]], "each needs 1 number"),
        ({"kind": "radial"}, [["a"]], "need a column of numbers"),
    ],
)
def test_what_cannot_be_mapped_is_refused(settings, X, message):
    with pytest.raises(ValueError, match=message):
        wk.FeatureMap(**settings).fit_transform(X)
