"""Each action does the set-up, and returns the call to time and a judge of its result."""

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.metrics import r2_score
from sklearn.svm import OneClassSVM

from benchmarks.jobs import OURS, imported

MOST_REPEATS = 200
_WARM_UP_ROWS = 1500


def _quality(model, predictions, table):
    if is_outlier_detector(model):  # With no labels, how often it agrees with scikit-learn.
        standard = OneClassSVM().fit(table.X_train).predict(table.X[table.held_out])
        return float(np.mean(standard == predictions[table.held_out]))
    truth = np.asarray(table.y[table.held_out])
    predictions = predictions[table.held_out]
    return float(
        np.mean(truth == predictions) if is_classifier(model) else r2_score(truth, predictions)
    )


def _warmed_up(job, contender, table):
    model = job.model.build(contender, table)
    X, y = table.X[:_WARM_UP_ROWS], table.y[:_WARM_UP_ROWS]
    model.fit(X, y).predict(X)


def fit(job, contender, table, scratch):
    _warmed_up(job, contender, table)
    made = [job.model.build(contender, table) for _ in range(MOST_REPEATS + 1)]
    return (
        lambda: made.pop().fit(table.X_train, table.y_train),
        lambda model: _quality(model, model.predict(table.X), table),
    )


def predict(job, contender, table, scratch):
    model = job.model.build(contender, table).fit(table.X_train, table.y_train)
    model.predict(table.X[:_WARM_UP_ROWS])
    return lambda: model.predict(table.X), lambda predictions: _quality(model, predictions, table)


def predict_one(job, contender, table, scratch):
    model = job.model.build(contender, table).fit(table.X_train, table.y_train)
    row, quality = table.X[-1:], _quality(model, model.predict(table.X), table)
    return lambda: model.predict(row), lambda _: quality


def cross_validate(job, contender, table, scratch):
    _warmed_up(job, contender, table)
    model = job.model.build(contender, table)
    if contender == OURS:
        evaluate = imported("workings.evaluate")
        return lambda: evaluate(model, table.X, table.y, cv=10), lambda result: result.score
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    return lambda: cross_val_score(model, table.X, table.y, cv=folds), lambda scores: scores.mean()


BOTH = fit, predict
