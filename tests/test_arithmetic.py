"""The engines' own exp, log, matrix products and losses, against NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from workings.engines import elementary, losses, products
from workings.engines.compiling import vectorised_kernel
from workings.engines.simd import padded


@vectorised_kernel
def functions(x, out):
    for i in range(len(x)):
        out[0, i], out[1, i] = elementary.exp(x[i]), elementary.log1p(abs(x[i]))
        out[2, i], out[3, i] = elementary.sigmoid(x[i]), elementary.tanh(x[i])


@vectorised_kernel
def multiply(left, transposed, right, outs, factors, dots, sums):
    products.add_product(outs[0], left, right)
    products.add_transposed_product(outs[1], transposed, right)
    products.add_symmetric_product(outs[2], transposed, right)
    products.dot_rows(dots, right, sums)
    products.add_rows(sums, factors, right)


@vectorised_kernel
def single_losses(score, target):
    return (
        losses.squared(score, target),
        losses.logistic(score, target),
        losses.hinge(score, target),
        losses.squared_hinge(score, target),
    )


@vectorised_kernel
def softmax(scores, n_classes, labels, values):
    losses.softmax(scores, n_classes, labels, values)


def test_elementary_functions_are_right_to_the_last_digits():
    sizes = np.concatenate([np.geomspace(1e-300, 700, 20_000), np.linspace(0, 40, 20_000)])
    x = np.concatenate([sizes, -sizes])
    functions(x, out := np.empty((4, len(x))))
    np.testing.assert_allclose(out[:3], [np.exp(x), np.log1p(abs(x)), special.expit(x)], rtol=1e-15)
    np.testing.assert_allclose(out[3], np.tanh(x), rtol=1e-14)
    functions(np.array([-np.inf, -1e300, 1e300]), out := np.empty((4, 3)))
    assert (out[0, :2].tolist(), out[3].tolist()) == ([0, 0], [-1, -1, 1])


@given(rows=st.integers(1, 30), terms=st.integers(1, 300), width=st.integers(1, 40).map(padded))
def test_products_equal_numpy(rows, terms, width):
    random = np.random.default_rng(0)
    left, right = random.normal(size=(rows, terms)), random.normal(size=(terms, width))
    outs, dots, sums = np.ones((3, rows, width)), np.empty(terms), np.ones(width)
    multiply(left, left.T.copy(), right, outs, left[0], dots, sums)
    expected = 1 + left @ right
    np.testing.assert_allclose(outs[:2], [expected] * 2, atol=1e-11)
    np.testing.assert_allclose(np.triu(outs[2]), np.triu(expected), atol=1e-11)
    np.testing.assert_allclose(dots, right.sum(axis=1), atol=1e-11)
    np.testing.assert_allclose(sums, expected[0], atol=1e-11)


@pytest.mark.parametrize("target", [0.0, 1.0])
@pytest.mark.parametrize("score", [-30.0, -2.5, -0.3, 0.0, 0.7, 4.0])
def test_slopes_and_curvatures_equal_finite_differences(score, target):
    below, here, above = (np.array(single_losses(score + h, target)) for h in (-1e-6, 0, 1e-6))
    margin = (2 * target - 1) * score
    short = max(0, 1 - margin)
    values = [(score - target) ** 2 / 2, np.logaddexp(0, -margin), short, short**2]
    np.testing.assert_allclose(here[:, 0], values, rtol=1e-14)
    np.testing.assert_allclose(here[:, 1:], (above - below)[:, :2] / 2e-6, rtol=1e-6, atol=1e-9)


def test_softmax_equals_scipy_even_for_huge_scores():
    scores = np.random.default_rng(0).normal(size=(50, 8)) * np.geomspace(0.1, 1e4, 50)[:, None]
    labels, expected = np.arange(50) % 5, special.log_softmax(scores[:, :5], axis=1)
    softmax(scores, 5, labels, values := np.empty(50))
    np.testing.assert_allclose(scores, np.pad(np.exp(expected), [(0, 0), (0, 3)]), atol=1e-15)
    np.testing.assert_allclose(values, -expected[np.arange(50), labels], rtol=1e-13, atol=1e-15)
