"""Each table gets some planted outliers, and quality is the ROC AUC of finding them."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.actions import MOST_REPEATS
from benchmarks.jobs import OURS, Model, jobs

_WARM_UP_ROWS, _ROWS_PER_OUTLIER = 1500, 50


def _planted(table):
    """One row in fifty is redrawn, evenly over each column's range."""
    X, is_outlier = table.X.copy(), np.arange(len(table.X)) % _ROWS_PER_OUTLIER == 0
    X[is_outlier] = np.random.default_rng(0).uniform(X.min(0), X.max(0), X[is_outlier].shape)
    return X, is_outlier


def _training_scores(model, X):
    scores = getattr(model, "negative_outlier_factor_", None)
    return model.score_samples(X) if scores is None else scores


def fit(job, contender, table, scratch):
    X, is_outlier = _planted(table)
    job.model.build(contender, table).fit(X[:_WARM_UP_ROWS])
    made = [job.model.build(contender, table) for _ in range(MOST_REPEATS + 1)]
    return (
        lambda: made.pop().fit(X),
        lambda model: roc_auc_score(is_outlier, -_training_scores(model, X)),
    )


def score(job, contender, table, scratch):
    X, is_outlier = _planted(table)
    model = job.model.build(contender, table).fit(table.X_train)
    model.score_samples(X[:_WARM_UP_ROWS])
    return lambda: model.score_samples(X), lambda scores: roc_auc_score(is_outlier, -scores)


_FOREST = Model(
    "isolation forest",
    {OURS: "workings.IsolationForest", "scikit-learn": "sklearn.ensemble.IsolationForest"},
)
_FACTOR = Model(
    "LOF",
    {
        OURS: "workings.LocalOutlierFactor",
        "intelex": "sklearnex.neighbors.LocalOutlierFactor",
        "scikit-learn": "sklearn.neighbors.LocalOutlierFactor",
    },
    settings={"novelty": True},
)

JOBS = [
    *jobs([_FOREST], (fit, score), ("iris", "100k×20", "5k×500", "shuttle")),
    *jobs([_FACTOR], (fit, score), ("iris", "20k×20", "5k×500", "shuttle", "letter")),
]
