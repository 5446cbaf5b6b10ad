"""Bins and the choice of columns. Quality is that of one fixed model on what comes out."""

from functools import partial

import numpy as np
from sklearn import feature_selection
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import CategoricalNB, GaussianNB

import workings
from benchmarks.jobs import OURS, Model, jobs

_PEER = "scikit-learn"
_WARM_UP_ROWS = 300


def fit_transform(job, contender, table, scratch):
    model = job.model.build(contender, table)
    clone(model).fit_transform(table.X[:_WARM_UP_ROWS], table.y[:_WARM_UP_ROWS])
    of_classes = CategoricalNB() if hasattr(model, "strategy") else GaussianNB()
    judge = LinearRegression() if len(np.unique(table.y)) > 100 else of_classes

    def quality(made):
        if hasattr(made, "columns"):
            made = made.apply(lambda column: column.cat.codes if hasattr(column, "cat") else column)
        return judge.fit(np.asarray(made), table.y).score(np.asarray(made), table.y)

    return lambda: model.fit_transform(table.X, table.y), quality


def _bins(ours, theirs):
    return Model(
        f"{ours} bins",
        {OURS: "workings.Discretizer", _PEER: "sklearn.preprocessing.KBinsDiscretizer"},
        own_settings={OURS: {"strategy": ours}, _PEER: {"strategy": theirs, "encode": "ordinal"}},
    )


def _filter(name, method, score):
    return Model(
        f"select by {name}",
        {OURS: "workings.FeatureSelector", _PEER: "sklearn.feature_selection.SelectKBest"},
        {"k": 3},
        {OURS: {"method": method}, _PEER: {"score_func": score}},
    )


def _wrapper(direction, name, ours, theirs):
    peer = {"estimator": theirs, "direction": direction, "n_features_to_select": 3}
    return Model(
        f"{direction} selection for {name}",
        {
            OURS: "workings.FeatureSelector",
            _PEER: "sklearn.feature_selection.SequentialFeatureSelector",
        },
        own_settings={OURS: {"method": direction, "k": 3, "estimator": ours}, _PEER: peer},
    )


_GAIN = partial(feature_selection.mutual_info_classif, random_state=0, n_jobs=-1)
_SORTING = _bins("width", "uniform"), _bins("frequency", "quantile")
_WRAPPERS = [
    _wrapper(direction, "naive Bayes", workings.NaiveBayes(), GaussianNB())
    for direction in ("forward", "backward")
]
_jobs = partial(jobs, actions=[fit_transform])
JOBS = [
    *_jobs(_SORTING, tables=("iris", "100k×20", "500k×3", "5k×500", "spambase")),
    *_jobs(_SORTING, tables=("100k×20",), forms=("pandas",)),
    *_jobs([_bins("kmeans", "kmeans")], tables=("iris", "100k×20")),
    *_jobs([_filter("gain", "adjusted_gain", _GAIN)], tables=("iris", "20k×20")),
    *_jobs(
        [_filter("η", "correlation", feature_selection.f_classif)],
        tables=("iris", "100k×20", "5k×500"),
    ),
    *_jobs(
        [_filter("r", "correlation", feature_selection.f_regression)],
        tables=("diabetes", "linear 100k×20", "linear 10k×500"),
    ),
    *_jobs(_WRAPPERS, tables=("iris", "2k×20")),
    *_jobs(
        [_wrapper("forward", "a line", workings.LinearRegression(), LinearRegression())],
        tables=("diabetes", "friedman 50k×10"),
    ),
]
