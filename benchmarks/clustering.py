"""A fit is on all the rows. Its quality is −10·ln(cost), so the margin is 0.1% of the cost."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import pairwise_distances

from benchmarks.actions import MOST_REPEATS
from benchmarks.jobs import OURS, Model, imported, jobs

_WARM_UP_ROWS = 600


class Faiss(BaseEstimator):
    """On every row: by default it would cluster a small sample."""

    def __init__(self, n_clusters=8, init=None, max_iter=25, tol=None):
        self.n_clusters, self.init, self.max_iter, self.tol = n_clusters, init, max_iter, tol

    def fit(self, X):
        X = X.astype(np.float32)
        model = imported("faiss.Kmeans")(
            X.shape[1],
            self.n_clusters,
            niter=self.max_iter,
            min_points_per_centroid=1,
            max_points_per_centroid=len(X),
        )
        model.train(X, init_centroids=None if self.init is None else self.init.astype(np.float32))
        self.labels_ = model.assign(X)[1]
        return self


class FasterPAM(BaseEstimator):
    def __init__(self, n_clusters=8):
        self.n_clusters = n_clusters

    def fit(self, X):
        result = imported("kmedoids.fasterpam")(
            pairwise_distances(X), self.n_clusters, random_state=0
        )
        self.inertia_ = result.loss
        return self


class Linkage(BaseEstimator):
    def __init__(self, method="single", function="workings.linkage"):
        self.method, self.function = method, function

    def fit(self, X):
        self.inertia_ = imported(self.function)(X, self.method)[:, 2].sum()
        return self


def _quality(model, X):
    if hasattr(model, "n_components"):
        return model.score(X)
    if not hasattr(model, "init") or hasattr(model, "medoid_indices_"):
        return -10 * np.log(model.inertia_)
    members = (X[model.labels_ == label] for label in np.unique(model.labels_))
    return -10 * np.log(sum(((rows - rows.mean(axis=0)) ** 2).sum() for rows in members))


def fit(job, contender, table, scratch, **settings):
    made = [
        job.model.build(contender, table).set_params(**settings) for _ in range(MOST_REPEATS + 2)
    ]
    made.pop().fit(table.X[:_WARM_UP_ROWS])
    return lambda: made.pop().fit(table.X), lambda model: _quality(model, table.X)


def twenty_rounds(job, contender, table, scratch):
    """From the same centres."""
    start = table.X[: job.model.settings["n_clusters"]]
    return fit(job, contender, table, scratch, init=start, max_iter=20, tol=0)


def _kmeans(k):
    contenders = {
        OURS: "workings.KMeans",
        "intelex": "sklearnex.cluster.KMeans",
        "scikit-learn": "sklearn.cluster.KMeans",
        "faiss": f"{__name__}.Faiss",
    }
    return Model(f"k-means, k={k}", contenders, {"n_clusters": k}, times_every_peer=True)


def _kmedoids(k):
    contenders = {OURS: "workings.KMedoids", "kmedoids": f"{__name__}.FasterPAM"}
    return Model(
        f"k-medoids, k={k}", contenders, {"n_clusters": k}, {OURS: {"method": "fasterpam"}}
    )


def _linkage(method):
    functions = {OURS: "workings.linkage", "fastcluster": "fastcluster.linkage"}
    if method not in ("complete", "average"):
        functions["fastcluster, vectors"] = "fastcluster.linkage_vector"
    contenders = dict.fromkeys(functions, f"{__name__}.Linkage")
    own = {name: {"function": function} for name, function in functions.items()}
    return Model(f"{method} linkage", contenders, {"method": method}, own, times_every_peer=True)


def _mixture(k, kind):
    contenders = {
        OURS: "workings.GaussianMixture",
        "scikit-learn": "sklearn.mixture.GaussianMixture",
    }
    return Model(f"mixture, {k} {kind}", contenders, {"n_components": k, "covariance_type": kind})


_LINKAGES = [_linkage(method) for method in ("single", "complete", "average", "centroid", "ward")]

JOBS = [
    *jobs([_kmeans(3), _kmedoids(3), *_LINKAGES, _mixture(3, "full")], [fit], ["iris"]),
    *jobs([_kmeans(8), _kmeans(256)], [fit, twenty_rounds], ["100k×20", "scaled shuttle"]),
    *jobs([_kmeans(8)], [twenty_rounds], ["linear 1M×20", "5k×500"]),
    *jobs(
        [_kmedoids(5), _kmedoids(100), *_LINKAGES], [fit], ["friedman 10k×10", "scaled spambase"]
    ),
    *jobs([_mixture(8, "full"), _mixture(8, "diag")], [fit], ["100k×20", "letter"]),
]
