"""What holds for every clustering method, and the measures of their results."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.base import clone

import workings as wk
from workings.base import memory

MODELS = [
    wk.KMeans(3, random_state=0),
    *(wk.KMedoids(3, method=method, random_state=0) for method in ("pam", "fasterpam")),
    wk.KMedoids(3, sample_size=200, random_state=0),
    *(wk.AgglomerativeClustering(3, linkage=name) for name in ("single", "average", "ward")),
    *(wk.DivisiveClustering(3, method=name, random_state=0) for name in ("diana", "bisecting")),
    wk.GaussianMixture(3, random_state=0),
]
every = pytest.mark.parametrize("model", MODELS, ids=lambda model: " ".join(repr(model).split()))
X = np.random.default_rng(0).normal(size=(300, 3))
LABELS = np.digitize(X[:, 0], [-1, 0, 2.6])


@every
def test_a_nearly_empty_row_is_reported_and_changes_nothing(model):
    table = wk.load_sample("penguins")
    with pytest.warns(wk.WorkingsWarning, match="2 rows are too empty to place.*: 4, 272,"):
        labels = (model := clone(model)).fit_predict(table)
    assert np.flatnonzero(labels < 0).tolist() == [3, 271]
    np.testing.assert_array_equal(
        labels[labels >= 0], clone(model).fit_predict(table.filter(labels >= 0))
    )
    with pytest.warns(wk.WorkingsWarning, match="1 row is too empty"):
        assert model.predict(table[2:4]).tolist() == [labels[2], -1]
    assert "too empty to place" in str(model.show_prediction(table[3]))


def test_rows_too_empty_to_place_join_a_linkage_last():
    with pytest.warns(wk.WorkingsWarning, match="too empty"):
        matrix = wk.linkage([[0], [None], [1], [5], [None]], "complete", "euclidean")
    assert matrix.tolist() == [[0, 2, 1, 2], [3, 5, 5, 3], [1, 6, 5, 4], [4, 7, 5, 5]]
    assert hierarchy.is_valid_linkage(matrix)


@every
def test_a_row_with_no_weight_still_gets_a_label(model):
    model = clone(model).fit(X, sample_weight=np.arange(len(X)) % 5)
    np.testing.assert_array_equal(model.labels_, model.predict(X))


@every
@pytest.mark.filterwarnings("ignore:Found only")
@pytest.mark.parametrize("row", [[0.1, 7], ["same"]])
def test_identical_rows_give_a_finite_answer(model, row):
    model = clone(model)
    assert "undefined" not in str(model.show_fit([row] * 6)) + str(model.show_prediction(row))
    assert set(model.labels_) <= {0, 1, 2}


@every
def test_the_thread_count_changes_nothing(model):
    is_linear = hasattr(model, "tol") or getattr(model, "method", "") == "bisecting"
    rows = np.random.default_rng(0).normal(size=(20_000 if is_linear else 1700, 12))
    one, three = (clone(model).set_params(n_jobs=n).fit(rows).saved_state() for n in (1, 3))
    np.testing.assert_equal(one, three)


@pytest.mark.parametrize(
    ("model", "instead"),
    [
        (wk.KMedoids(method="pam"), "method='sampled'"),
        (wk.AgglomerativeClustering(linkage="average"), "Ward, centroid or single linkage"),
        (wk.DivisiveClustering(method="diana"), "method='bisecting'"),
    ],
)
def test_a_table_of_distances_that_will_not_fit_is_refused(model, instead, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**9)
    with pytest.raises(MemoryError, match=f"50,000 rows needs [12]0.0 GB.*Use {instead}"):
        model.fit(np.arange(50_000.0)[:, None])


@pytest.mark.parametrize(
    "options",
    [{}, {"metric": "manhattan"}, {"metric": "precomputed", "sample_size": 99, "random_state": 0}],
)
def test_the_silhouette_is_scikit_learns(options):
    given, labels = cdist(X, X) if "sample_size" in options else X, np.append(9, LABELS[1:])
    expected = metrics.silhouette_score(given, labels, **options)
    assert wk.silhouette_score(given, labels, **options) == pytest.approx(expected)


def test_the_silhouette_leaves_out_rows_that_were_not_placed():
    rows, labels = [[0], [1], [None], [8], [10], [3]], [0, 0, -1, 1, 1, None]
    expected = metrics.silhouette_score([[0], [1], [8], [10]], [0, 0, 1, 1])
    assert wk.silhouette_score(rows, labels) == pytest.approx(expected)
    with pytest.raises(ValueError, match="at least 2 clusters"):
        wk.silhouette_score(X, np.zeros(len(X), int))


def test_distances_within_and_between_clusters():
    for a, b, *figures in wk.cluster_distances(X, LABELS.clip(max=2)).rows():
        first, second = (X[LABELS.clip(max=2) == label] for label in (a, b))
        distances = pdist(first) if a == b else cdist(first, second)
        assert figures == pytest.approx([distances.min(), distances.mean(), distances.max()])


def test_measures_against_labels():
    truth, found = list("aaabbb"), [0, 0, 1, 1, 1, 1]
    assert wk.purity([*truth, None], [*found, 0]) == pytest.approx(5 / 6)
    assert wk.cluster_entropy(truth, found) == pytest.approx(4 / 6 * 0.811278)
    many = np.random.default_rng(0).integers(3, size=(2, 200_000)).cumsum(axis=0)
    for pair in ((truth, found), ([1, 1], [2, 2]), ([1], [1]), many):
        assert wk.adjusted_rand_score(*pair) == pytest.approx(metrics.adjusted_rand_score(*pair))
