import numpy as np
import pytest
from scipy.spatial.distance import cdist
from support import check_formulas, formula

import workings as wk


def test_the_known_answer_is_in_the_working():
    model = wk.KernelRegression(kernel_width=1).fit([[1], [2], [4]], [10, 20, 40])
    working = model.show_prediction([2.5])
    check_formulas(working)
    assert formula(working, "w(row 2)").result.value == pytest.approx(np.exp(-0.25))
    assert formula(working, "y").result.value == pytest.approx(21.0651, abs=5e-5)
    assert model.predict([[2.5]]) == pytest.approx(21.0651, abs=5e-5)


@pytest.mark.parametrize("degree", [0, 1])
@pytest.mark.parametrize("offset", [0, 2.0**31])
def test_a_prediction_is_a_weighted_least_squares_fit(degree, offset):
    random = np.random.default_rng(0)
    X, new = (random.integers(256, size=(count, 3)) / 64 for count in (150, 20))
    y, copies = np.sin(X[:, 0]) + X[:, 1] * X[:, 2], random.uniform(0.5, 2, 150)
    expected = []
    for query, distances in zip(new, cdist(new, X), strict=True):
        roots = np.sqrt(copies * np.exp(-((distances / 0.9) ** 2)))
        features = np.column_stack([np.ones(150), *(X - query).T[: 3 * degree]])
        expected.append(np.linalg.lstsq(features * roots[:, None], y * roots)[0][0])
    model = wk.KernelRegression(0.9, degree=degree).fit(X + offset, y, copies)
    np.testing.assert_allclose(model.predict(new + offset), expected, rtol=1e-9)
    check_formulas(model.show_prediction(new[0] + offset))


@pytest.mark.parametrize("degree", [0, 1])
def test_where_every_weight_underflows_the_nearest_row_decides(degree):
    model = wk.KernelRegression(0.01, degree=degree).fit([[1], [2], [4]], [10, 20, 70])
    assert model.predict([[-500], [500]]).tolist() == [10, 70]
    assert "All are tiny" in str(model.show_prediction([500]))


def test_a_line_survives_repeated_and_constant_columns_and_gaps():
    x = np.arange(9.0)
    model = wk.KernelRegression(3, degree=1).fit(np.column_stack([x, 2 * x, 0 * x]), 5 + 3 * x)
    np.testing.assert_allclose(model.predict([[2.5, 5, 0], [10, 20, np.nan]]), [12.5, 35])


def test_a_line_refuses_precomputed_distances():
    with pytest.raises(ValueError, match="Use degree=0"):
        wk.KernelRegression(degree=1, metric="precomputed").fit(1 - np.eye(2), [0, 1])


def test_what_would_overflow_is_refused():
    with pytest.raises(ValueError, match="overflows"):
        wk.KernelRegression().fit([[0], [1]], [0, 1]).predict([[1e200]])
    with pytest.raises(ValueError, match="'x1' is too large or small"):
        wk.KernelRegression(degree=1).fit([[0, 0], [1, 1e-200]], [0, 1])


def test_the_default_width_suits_any_units_and_gowers_distance():
    penguins = wk.load_sample("penguins").drop_nulls()
    X, y = penguins.drop("body_mass_g"), penguins["body_mass_g"]
    assert wk.evaluate(wk.KernelRegression(), X, y).score > 0.8
    x = np.linspace(0, 6, 400)
    assert (
        wk.KernelRegression().fit(1e6 * x[:, None], np.sin(x)).score(1e6 * x[:, None], np.sin(x))
        > 0.99
    )
