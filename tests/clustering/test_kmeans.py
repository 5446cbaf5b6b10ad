import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from support import check_formulas, formula

import workings as wk

PRESSURES = [[p] for p in (1021.2, 1027.0, 1012.5, 1010.4, 1019.5, 1016.4, 995.4, 1012.8)]


@pytest.mark.parametrize(
    ("n_rows", "width", "k"), [(150, 4, 3), (9000, 7, 30), (600, 70, 5), (900, 1, 6)]
)
@pytest.mark.parametrize("init", ["k-means++", "random", "given"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_same_start_or_seed_gives_scikit_learns_model(n_rows, width, k, init, is_weighted):
    X = make_blobs(n_rows, width, centers=4, cluster_std=6, random_state=0)[0]
    weights = np.random.default_rng(0).uniform(0.2, 3, n_rows) if is_weighted else None
    options = {"init": X[:k] if init == "given" else init, "n_init": 1, "random_state": 3}
    if is_weighted:  # scikit-learn leaves the weights out of the variance that tol multiplies.
        options["tol"] = 0
    ours, theirs = (
        c(k, **options).fit(X, sample_weight=weights) for c in (wk.KMeans, cluster.KMeans)
    )
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-9)
    np.testing.assert_allclose(ours.transform(X[:9]), theirs.transform(X[:9]), atol=1e-6)
    assert (ours.n_iter_, ours.inertia_) == (theirs.n_iter_, pytest.approx(theirs.inertia_))
    assert ours.score(X[:50]) == pytest.approx(theirs.score(X[:50]))


@given(
    X=arrays(float, st.tuples(st.integers(5, 60), st.integers(1, 9)), elements=st.integers(-4, 4)),
    far=st.sampled_from([0, 1e4, 1e9]),
    unit=st.sampled_from([1, 2.0**-200, 2.0**200]),
)
@pytest.mark.filterwarnings("ignore:Found only")
def test_neither_bounds_nor_singles_change_a_label(X, far, unit):
    """Whole numbers tie often, and a far half of the rows leaves singles too few digits."""
    X[::2] += far
    model = wk.KMeans(5, tol=0, random_state=0).fit(X := X * unit)
    distances = cdist(X, model.cluster_centers_)
    first_nearest = (distances <= distances.min(axis=1, keepdims=True) * (1 + 1e-13)).argmax(axis=1)
    np.testing.assert_array_equal(model.labels_, first_nearest)
    np.testing.assert_array_equal(model.predict(X), first_nearest)
    for label in set(model.labels_):
        means = X[model.labels_ == label].mean(axis=0)
        np.testing.assert_allclose(
            model.cluster_centers_[label], means, atol=(1 + far) * unit * 1e-12
        )


def test_pressures_from_rows_3_and_4():
    working = (model := wk.KMeans(2, init=[2, 3])).show_fit(PRESSURES)
    check_formulas(working)
    assert formula(working, "c0(x0)").result.value == pytest.approx(1018.23, abs=0.005)
    assert formula(working, "c1(x0)").result.value == pytest.approx(1002.9)
    assert "{4, 7}" in str(working)
    assert "No row changed cluster." in str(working)
    assert model.n_iter_ == 2


def test_too_few_distinct_rows_end_with_a_warning():
    with pytest.warns(ConvergenceWarning, match="only 2 clusters of the 3"):
        model = wk.KMeans(3, random_state=0).fit([[2], [2], [2], [9], [9]])
    assert (model.inertia_, len(set(model.labels_))) == (0, 2)


def test_an_empty_cluster_takes_the_farthest_row():
    working = wk.KMeans(3, init=[[0], [10], [99]]).show_fit([[0], [1], [10], [14]])
    check_formulas(working)
    assert formula(working, "inertia").result.value == 0.5
    assert "Cluster 2 is empty, so it takes row 4" in str(working)


def test_stopping_early_is_reported():
    X = np.random.default_rng(0).normal(size=(300, 2))
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = wk.KMeans(6, max_iter=1, random_state=0).fit(X)
    np.testing.assert_array_equal(model.labels_, cdist(X, model.cluster_centers_).argmin(axis=1))


def test_centres_are_in_the_original_units(penguins):
    X = penguins[0].drop_nulls().drop("year")
    model = wk.KMeans(3, tol=0, random_state=0).fit(X)
    centre, own = (
        dict(zip(model.feature_names_, model.cluster_centers_[1], strict=True)),
        X.filter(model.labels_ == 1),
    )
    assert centre["body_mass_g"] == pytest.approx(own["body_mass_g"].mean())
    assert centre["island = Dream"] == pytest.approx((own["island"] == "Dream").mean())
    np.testing.assert_array_equal(
        wk.KMeans(3, init=model.cluster_centers_).fit(X).labels_, model.labels_
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 9}, "more than the 8 rows"),
        ({"init": [0, 0]}, "2 different rows"),
        ({"init": [0, 8]}, "names row 8"),
        ({"init": [0, 1.5]}, "names row 1.5"),
        ({"init": [[1, 2], [3, 4]]}, r"shape \(2, 2\)"),
        ({"init": [[1], [1e200]]}, "too far"),
        ({"init": [0, 1], "n_init": 5}, "needs a random start"),
    ],
)
def test_a_bad_start_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        wk.KMeans(**{"n_clusters": 2} | options).fit(PRESSURES)


def test_centres_are_in_the_tables_order():
    model = wk.KMeans(1).fit({"flag": [True, False, True, True], "x": [100, 101, 102, 105]})
    np.testing.assert_allclose(model.cluster_centers_, [[0.75, 102]])
