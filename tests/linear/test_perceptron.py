import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from support import check_formulas

import workings as wk


def naive(X, y, start, zero, is_joint, n_passes):
    """The weights after every visit, with the bias last."""
    weights, history = np.array(start, float), []
    for _ in range(n_passes):
        n_mistakes = 0
        for x, label in zip(np.column_stack([X, np.ones(len(X))]), y, strict=True):
            scores, before = weights @ x, weights.copy()
            if is_joint:
                rival = max((k for k in range(len(scores)) if k != label), key=scores.__getitem__)
                if (
                    scores.argmax() != label
                    if zero == "positive"
                    else scores[rival] >= scores[label]
                ):
                    weights[label] += x / 2
                    weights[rival] -= x / 2
            else:
                signs = np.where(np.arange(len(scores)) + (len(scores) == 1) == label, 1, -1)
                is_wrong = (
                    signs * scores <= 0 if zero == "mistake" else (scores >= 0) != (signs > 0)
                )
                weights += np.outer(is_wrong * signs, x) / 2
            n_mistakes += (weights != before).any()
            history.append(weights.copy())
        if not n_mistakes:
            break
    return np.array(history)


@given(
    seed=st.integers(0, 99),
    n_classes=st.integers(2, 4),
    zero=st.sampled_from(["mistake", "positive"]),
    multi_class=st.sampled_from(["ovr", "joint"]),
    average=st.booleans(),
    form=st.sampled_from([np.asarray, sparse.csr_array]),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_every_convention_equals_the_naive_rule(seed, n_classes, zero, multi_class, average, form):
    random = np.random.default_rng(seed)
    X, y = random.integers(-2, 3, (9, 5)), np.arange(9) % n_classes
    start = random.integers(-1, 2, (n_classes if n_classes > 2 else 1, 6))
    model = wk.Perceptron(
        eta0=0.5,
        zero=zero,
        multi_class=multi_class,
        average=average,
        shuffle=False,
        max_iter=12,
        coef_init=start[:, :-1],
        intercept_init=start[:, -1],
    )
    check_formulas(model.show_fit(form(X), y))
    history = naive(X, y, start, zero, multi_class == "joint" and n_classes > 2, 12)
    expected = history.mean(axis=0) if average else history[-1]
    assert_allclose(np.column_stack([model.coef_, model.intercept_]), expected, atol=1e-12)
    assert model.n_iter_ == len(history) // 9


def test_it_runs_to_a_clean_pass_however_slow_the_progress():
    model = wk.Perceptron(shuffle=False)
    working = str(model.show_fit([[10], [11], [12], [13]], ["−", "−", "+", "+"][::-1]))
    assert (model.coef_[0, 0], model.intercept_[0], model.mistakes_[-1]) == (2, -23, 0)
    assert "z(row 1) = 0·10 + 0 = 0" in working


def test_the_weights_are_scikit_learns_and_no_clean_pass_is_reported():
    X, y = load_iris(return_X_y=True)
    settings = {"shuffle": False, "max_iter": 9, "tol": None, "class_weight": {2: 1}}
    with pytest.warns(ConvergenceWarning, match="no clean pass in 9"):
        model = wk.Perceptron(**settings).fit(X, y, 1 + y)
    assert_allclose(
        model.coef_, linear_model.Perceptron(**settings).fit(X, y, sample_weight=1 + y).coef_
    )


def test_it_gives_up_early_on_many_noisy_rows_and_the_average_is_good():
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 3))
    model = wk.Perceptron(average=True).fit(X, X[:, 0] + random.normal(size=20_000) > 0)
    assert model.n_iter_ < 30
    assert model.score(X, X[:, 0] > 0) > 0.97


@pytest.mark.parametrize(("zero", "label"), [("mistake", "a"), ("positive", "b")])
def test_a_score_of_zero_is_predicted_by_the_convention(zero, label):
    model = wk.Perceptron(zero=zero, fit_intercept=False).fit([[-1], [1]], ["a", "b"])
    assert model.predict([[0]])[0] == label
