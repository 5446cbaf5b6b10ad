"""Problems small enough to solve by hand, and inputs that other libraries get wrong."""

import math

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from support import check_formulas, formula

import workings as wk

TEXTBOOK = [[1, 1], [2, 0], [2, 3]], ["no", "no", "yes"]
XOR = [[-1, -1], [-1, 1], [1, -1], [1, 1]], [0, 1, 1, 0]


def test_the_textbook_hard_margin():
    model = wk.SVC(kernel="linear", C=np.inf)
    working = model.show_fit(*TEXTBOOK)
    assert model.coef_[0] == pytest.approx([0.4, 0.8])
    assert model.intercept_ == pytest.approx([-2.2])
    assert model.support_.tolist() == [0, 2]
    assert model.margin_width_ == pytest.approx([math.sqrt(5)])
    assert not model.slacks_.any()

    check_formulas(working)
    shown = {"w(x0)": 0.4, "w(x1)": 0.8, "b": -2.2, "margin width": math.sqrt(5)}
    assert {name: formula(working, name).result.value for name in shown} == pytest.approx(shown)
    on_margin = [line.split()[0] for line in str(working).splitlines() if "  on the margin" in line]
    assert on_margin == ["1", "3"]
    assert "f(x) = 0.400·3 + 0.800·2 + (−2.200) = 0.600" in str(model.show_prediction([3, 2]))


def test_xor_under_the_quadratic_kernel():
    """Every α is 1/8, and f(x) = −x₀·x₁."""
    model = wk.SVC(kernel="poly", degree=2, gamma=1, coef0=1, C=np.inf, tol=1e-10).fit(*XOR)
    assert np.abs(model.dual_coef_[0]) == pytest.approx([1 / 8] * 4)
    assert model.decision_function([[2, 3], [0.5, -4]]) == pytest.approx([-6, 2])
    working = model.show_prediction([2, 3])
    check_formulas(working)
    assert "K(row 4, x) = (1·(1·2 + 1·3) + 1)² = 36" in str(working)


def test_a_soft_margin_has_slack():
    """Both α are held at C = 1/4, so w = 1/2 and each row falls 1/2 short."""
    model = wk.SVC(kernel="linear", C=0.25)
    working = model.show_fit([[-1], [1]], [0, 1])
    assert model.slacks_[0] == pytest.approx([0.5, 0.5])
    assert model.margin_width_ == pytest.approx([4])
    assert "ξ(row 2) = max(0, 1 − 1·0.500) = 0.500" in str(working)


def test_a_row_on_the_boundary_goes_to_the_first_class():
    model = wk.SVC(kernel="linear", probability=True).fit([[-1], [1]], ["b", "a"])
    assert model.predict([[0]]).tolist() == ["a"]
    assert model.predict_proba([[0]]).tolist() == [[0.5, 0.5]]


def test_prediction_and_probability_agree_for_a_class_of_one_row():
    X, y = [[0], [1], [2], [3], [4], [10]], [0, 0, 0, 0, 0, 1]
    model = wk.SVC(probability=True, random_state=0).fit(X, y)
    grid = np.linspace(-5, 15, 401)[:, None]
    assert model.predict(X).tolist() == y
    np.testing.assert_array_equal(model.predict_proba(grid).argmax(axis=1), model.predict(grid))


@pytest.mark.parametrize("settings", [{}, {"gamma": 1}, {"gamma": 1, "C": np.inf}], ids=str)
def test_a_quadratic_kernel_on_large_numbers_returns(settings):
    X = [[3, 200_000], [5, 200_000]]
    model = wk.SVC(kernel="poly", degree=2, **settings)
    assert "SMO converged" in str(model.show_fit(X, [0, 1]))
    assert (model.fit_status_, model.predict(X).tolist()) == (0, [0, 1])


def test_a_fit_lost_in_rounding_returns_and_says_so():
    random = np.random.default_rng(0)
    X = random.normal(size=(40, 2)) + [0, 2e5]  # noqa: RUF005
    with pytest.warns(ConvergenceWarning, match="Rounding errors"):
        model = wk.SVC(kernel="poly", degree=2, gamma=1).fit(X, random.integers(2, size=40))
    assert model.fit_status_ == 1


@pytest.mark.parametrize(
    ("X", "y", "kernel"),
    [
        (*XOR, "linear"),
        ([[0], [1], [2]], [0, 1, 0], "linear"),
        ([[0, 0], [2, 0], [1, 0], [1, 1]], [0, 0, 1, 1], "linear"),
        ([[1], [1], [2]], [0, 1, 1], "rbf"),
        (np.random.default_rng(0).normal(size=(2000, 5)), np.arange(2000) % 2, "linear"),
    ],
)
def test_inseparable_rows_have_no_hard_margin(X, y, kernel):
    with pytest.raises(ValueError, match=r"no hard margin.*cannot separate 0 from 1"):
        wk.SVC(kernel=kernel, C=np.inf).fit(X, y)


def test_a_narrow_hard_margin_is_found():
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 2))
    X = np.vstack([X[np.abs(X[:, 0]) > 0.002], [[0.001, 1], [0.001, -1], [-0.001, 0]]])
    model = wk.SVC(kernel="linear", C=np.inf).fit(X, X[:, 0] > 0)
    assert model.margin_width_ == pytest.approx([0.002], rel=1e-3)


def test_regression_on_a_line_is_as_flat_as_the_tube_allows():
    model = wk.SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [1], [2]], [1, 3, 5])
    assert model.predict([[0], [2]]) == pytest.approx([1.5, 4.5])
    wide = wk.SVR(epsilon=9)
    assert "0 support vectors" in str(wide.show_fit([[0], [1], [2]], [1, 3, 5]))
    assert wide.predict([[7]]).tolist() == [3]
    check_formulas(wide.show_prediction([7]))
