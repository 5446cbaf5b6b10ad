from importlib.util import find_spec

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

from benchmarks.actions import predict_one
from benchmarks.jobs import OURS, Model, imported, jobs
from benchmarks.preparation import with_features

_K, _ROWS_JUDGED, _WARM_UP_ROWS = 5, 100, 5000


class Faiss(BaseEstimator):
    def fit(self, X):
        self.index_ = imported("faiss.IndexFlatL2")(X.shape[1])
        self.index_.add(X)
        return self

    def kneighbors(self, X):
        return self.index_.search(X, _K)


class PyKDTree(BaseEstimator):
    def fit(self, X):
        self.tree_ = imported("pykdtree.kdtree.KDTree")(X)
        return self

    def kneighbors(self, X):
        return self.tree_.query(X, _K)


def search(job, contender, table, scratch):
    """Fit, and search for the held-out rows. The quality is the share of true neighbours."""
    model, queries = job.model.build(contender, table), table.X[table.held_out]
    model.fit(table.X_train[:_WARM_UP_ROWS]).kneighbors(table.X[:_WARM_UP_ROWS])

    def judge(found):
        distances = cdist(queries[:_ROWS_JUDGED], table.X_train)
        last = np.partition(distances, _K - 1)[:, _K - 1 : _K]
        return (np.take_along_axis(distances, found[1][:_ROWS_JUDGED], 1) <= last).mean()

    return lambda: model.fit(table.X_train).kneighbors(queries), judge


def classify(job, contender, table, scratch):
    """Fit, and predict the held-out rows: a neighbour model can put its work in either."""
    model, queries = job.model.build(contender, table), table.X[table.held_out]
    model.fit(table.X_train[:_WARM_UP_ROWS], table.y_train[:_WARM_UP_ROWS])
    model.predict(table.X_train[:_WARM_UP_ROWS])
    return (
        lambda: model.fit(table.X_train, table.y_train).predict(queries),
        lambda predictions: np.mean(predictions == np.asarray(table.y[table.held_out])),
    )


def _model(name, estimator, wrapped=(), **options):
    contenders = {
        OURS: f"workings.{estimator}",
        "intelex": f"sklearnex.neighbors.{estimator}",
        **{peer: f"{__name__}.{cls.__name__}" for peer, cls in wrapped if find_spec(peer)},
        "scikit-learn": f"sklearn.neighbors.{estimator}",
    }
    return Model(name, contenders, times_every_peer=True, **options)


_NARROW = _model("neighbours", "NearestNeighbors", [("pykdtree", PyKDTree)])
_WIDE = _model("neighbours", "NearestNeighbors", [("faiss", Faiss)])
# No peer has Gower's distance, so on a mixed table they take one-hot features.
_CLASSIFIER = _model("k-NN", "KNeighborsClassifier", for_peer=with_features)

JOBS = [
    *jobs([_NARROW], (search,), ("iris", "500k×3", "shuttle")),
    *jobs([_WIDE], (search,), ("50k×16", "50k×64", "letter", "5k×500")),
    *jobs([_CLASSIFIER], (classify,), ("iris", "500k×3", "50k×16", "50k×64")),
    *jobs([_CLASSIFIER], (predict_one,), ("iris", "letter")),
    *jobs([_CLASSIFIER], (classify,), ("adult",), ("pandas",)),
]
