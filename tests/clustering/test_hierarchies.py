from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from support import check_formulas, formula, mixed_table, weka_table

import workings as wk

METHODS = "single", "complete", "average", "centroid", "ward"
every_method = pytest.mark.parametrize("method", METHODS)


@every_method
@pytest.mark.parametrize("shape", [(2, 1), (16, 2), (17, 3), (33, 1), (400, 40), (1500, 3)])
def test_the_merges_are_scipys(method, shape):
    X = np.random.default_rng(0).normal(size=shape)
    expected = hierarchy.linkage(X, method)
    np.testing.assert_allclose(wk.linkage(X, method), expected, rtol=1e-9)
    np.testing.assert_allclose(wk.linkage(pdist(X), method), expected, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("metric", ["cityblock", "cosine", "precomputed"])
def test_other_distances(method, metric):
    X = np.random.default_rng(0).normal(size=(90, 3))
    expected = hierarchy.linkage(X, method, "euclidean" if metric == "precomputed" else metric)
    given = cdist(X, X) if metric == "precomputed" else X
    np.testing.assert_allclose(wk.linkage(given, method, metric), expected, rtol=1e-7)


def _between(method, a, b):
    if method in METHODS[:3]:
        return {"single": np.min, "complete": np.max, "average": np.mean}[method](cdist(a, b))
    factor = 2 * len(a) * len(b) / (len(a) + len(b)) if method == "ward" else 1
    return factor**0.5 * np.linalg.norm(a.mean(axis=0) - b.mean(axis=0))


@given(
    X=arrays(
        float,
        st.tuples(st.integers(2, 22), st.just(2)),
        elements=st.integers(0, 3),
        fill=st.nothing(),
    ),
    method=st.sampled_from(METHODS),
)
def test_with_ties_each_merge_is_the_first_closest_pair(X, method):
    clusters = {row: [row] for row in range(len(X))}
    for step, (a, b, height, _) in enumerate(wk.linkage(X, method)):
        pairs = combinations(sorted(clusters, key=lambda node: min(clusters[node])), 2)
        apart = {
            frozenset(pair): _between(method, *(X[clusters[node]] for node in pair))
            for pair in pairs
        }
        closest = [
            pair for pair, distance in apart.items() if distance <= min(apart.values()) + 1e-9
        ]
        assert {a, b} in (closest if method == "single" else closest[:1])
        assert height == pytest.approx(apart[closest[0]], abs=1e-9)
        clusters[len(X) + step] = clusters.pop(a) + clusters.pop(b)


@every_method
def test_whole_weights_equal_repeated_rows(method):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(60, 2)), random.integers(1, 4, 60)
    model = wk.AgglomerativeClustering(linkage=method).fit(X, sample_weight=weights)
    repeated = hierarchy.linkage(X.repeat(weights, axis=0), method)
    np.testing.assert_allclose(model.distances_, repeated[-59:, 2])


@pytest.mark.parametrize(
    "options", [{"n_clusters": 4}, {"n_clusters": None, "distance_threshold": 3}]
)
def test_the_clusters_are_scikit_learns(options):
    X = np.random.default_rng(0).normal(size=(200, 3))
    ours, theirs = (
        c(**options).fit(X) for c in (wk.AgglomerativeClustering, cluster.AgglomerativeClustering)
    )
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert (ours.n_clusters_, ours.n_leaves_) == (theirs.n_clusters_, theirs.n_leaves_)
    np.testing.assert_array_equal(ours.children_, theirs.children_)
    np.testing.assert_array_equal(ours.predict(X + 1e-6), ours.labels_)


def test_tied_heights_still_give_two_clusters():
    model = wk.AgglomerativeClustering(linkage="single")
    assert "{1, 2, 3}" in str(model.show_fit([[0], [1], [2], [3]]))
    assert model.labels_.tolist() == [0, 0, 0, 1]


@every_method
@pytest.mark.parametrize("n_rows", [9, 60])
def test_the_working_derives_each_height_from_the_definition(method, n_rows):
    X, weights = mixed_table(n_rows, gaps=0.05)
    model = wk.AgglomerativeClustering(linkage=method)
    check_formulas(working := model.show_fit(X, sample_weight=weights))
    assert [one.result.value for one in working.formulas[-5:]] == model.distances_[-5:].tolist()


def test_diana_on_iris():
    working = (model := wk.DivisiveClustering()).show_fit(weka_table("iris").drop("class"))
    check_formulas(working)
    diameters = [one.result.value for one in working.formulas if one.label.startswith("diameter")]
    assert diameters[:3] == pytest.approx([7.085196, 4.712749, 2.929164], abs=5e-7)
    assert formula(working, "divisive coefficient").result.value == pytest.approx(
        0.953972, abs=5e-7
    )
    assert hierarchy.is_valid_linkage(model.linkage_matrix_)


def test_bisecting_finds_separate_blobs_and_is_saved(tmp_path):
    X, y = make_blobs(6000, 6, centers=5, cluster_std=0.3, random_state=0)
    check_formulas((model := wk.DivisiveClustering(5, random_state=0)).show_fit(X))
    wk.save(model, tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    assert (loaded.method_, adjusted_rand_score(y, model.labels_)) == ("bisecting", 1)
    np.testing.assert_array_equal(loaded.predict(X), model.labels_)
    check_formulas(working := loaded.show_prediction(X[0]))
    assert working.formulas[-1].result.value == model.labels_[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wk.linkage([1.0, 2.0]), "no table has 2 pairs"),
        (lambda: wk.linkage([1.0, np.nan, 2.0]), "none missing"),
        (lambda: wk.linkage([[1], [2]], "wart"), "Did you mean 'ward'"),
        (lambda: wk.linkage([[1], [2]], "ward", "cosine"), "must be Euclidean"),
        (lambda: wk.linkage([[0, 1], [2, 0]], metric="precomputed"), "both directions"),
        (lambda: wk.AgglomerativeClustering(distance_threshold=1).fit([[1], [2]]), "Exactly one"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()
