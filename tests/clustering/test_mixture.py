import numpy as np
import polars as pl
import pytest
from scipy.stats import multivariate_normal
from sklearn import mixture
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from support import check_formulas

import workings as wk

X = make_blobs(700, 5, centers=3, cluster_std=4, random_state=0)[0]
every_kind = pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])


def assert_same_mixture(ours, theirs):
    for name in (
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "precisions_cholesky_",
        "lower_bounds_",
    ):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=1e-8, err_msg=name
        )
    for name in ("predict", "predict_proba", "score_samples", "bic", "aic"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-8)


@every_kind
@pytest.mark.parametrize("start", ["kmeans", "random"])
def test_the_same_seed_gives_scikit_learns_mixture(kind, start):
    options = {"covariance_type": kind, "init_params": start, "random_state": 1}
    assert_same_mixture(
        *(c(3, **options).fit(X) for c in (wk.GaussianMixture, mixture.GaussianMixture))
    )


@every_kind
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_given_start_and_a_warm_start(kind):
    precisions = {
        "full": [np.eye(5)] * 2,
        "tied": np.eye(5),
        "diag": np.ones((2, 5)),
        "spherical": [1, 2],
    }[kind]
    options = {
        "weights_init": [0.3, 0.7],
        "means_init": X[:2],
        "precisions_init": np.array(precisions) / 9,
    }
    options |= {"covariance_type": kind, "max_iter": 2, "warm_start": True}
    assert_same_mixture(
        *(c(2, **options).fit(X).fit(X) for c in (wk.GaussianMixture, mixture.GaussianMixture))
    )


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_gaps_are_integrated_out(kind):
    gappy = np.where(np.random.default_rng(0).random(X.shape) < [0, 0, 0.4, 0.4, 0.4], np.nan, X)
    model = wk.GaussianMixture(2, covariance_type=kind, scale=True, random_state=0).fit(gappy)
    assert (np.diff(model.lower_bounds_) > 0).all()
    covariances = [np.diag(own) if kind == "diag" else own for own in model.covariances_]
    for row in gappy[:30]:
        known = row == row
        density = sum(
            weight * multivariate_normal(mean[known], own[np.ix_(known, known)]).pdf(row[known])
            for weight, mean, own in zip(model.weights_, model.means_, covariances, strict=True)
        )
        assert model.score_samples([row])[0] == pytest.approx(np.log(density))


def test_gaps_that_depend_on_another_column_do_not_bias_the_fit():
    """With one column whole, the likeliest normal comes from a regression (Anderson, 1957)."""
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    y, known = 2 * x + noise, x < 0.5
    model = wk.GaussianMixture(tol=1e-14, reg_covar=0, max_iter=900).fit(
        {"x": x, "y": np.where(known, y, np.nan)}
    )
    slope, intercept = np.polyfit(x[known], y[known], 1)
    variance = np.var((y - slope * x)[known]) + slope**2 * x.var()
    np.testing.assert_allclose(model.means_[0], [x.mean(), intercept + slope * x.mean()], atol=1e-5)
    np.testing.assert_allclose(model.covariances_[0, 1], [slope * x.var(), variance], rtol=1e-5)


def test_labels_alone_give_latent_classes():
    random = np.random.default_rng(0)
    truth = random.random(600) < 0.4
    table = pl.DataFrame(
        {f"q{i}": np.where(truth ^ (random.random(600) < 0.1), "y", "n") for i in range(7)}
    )
    model = wk.GaussianMixture(2, random_state=0).fit(table)
    assert adjusted_rand_score(truth, model.labels_) > 0.95
    assert sorted(model.level_probabilities_["q0"]["y"]) == pytest.approx([0.1, 0.9], abs=0.05)
    drawn, labels = model.sample(4000)
    shares = [(drawn.filter(labels == label)["q0"] == "y").mean() for label in (0, 1)]
    assert shares == pytest.approx(model.level_probabilities_["q0"]["y"], abs=0.03)


def test_samples_have_the_fitted_moments():
    model = wk.GaussianMixture(scale=True, random_state=0).fit(X)
    np.testing.assert_allclose(np.cov(model.sample(50_000)[0].T), np.cov(X.T), atol=1)


def test_the_working_derives_each_estimate():
    working = wk.GaussianMixture(2, random_state=0).show_fit(
        [[0], [1], [2.5], [4], [6]], None, [1, 2, 1, 1, 3]
    )
    check_formulas(working)
    assert {"weight(0)", "mean(1, x0)"} <= {one.label for one in working.formulas}


def test_failures_are_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not wk.GaussianMixture(3, max_iter=1).fit(X).converged_
    with pytest.raises(ValueError, match="larger reg_covar"):
        wk.GaussianMixture(2, reg_covar=0).fit([[1], [1], [5], [6]])
    with pytest.raises(ValueError, match="positive definite"):
        wk.GaussianMixture(precisions_init=[[[-1.0]]]).fit([[1], [2]])
