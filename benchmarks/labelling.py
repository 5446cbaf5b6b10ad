"""Self-training, with each library's own model inside and a twentieth of the labels."""

import numpy as np
import pandas as pd

from benchmarks.actions import MOST_REPEATS
from benchmarks.jobs import OURS, against_scikit_learn, imported, jobs
from benchmarks.preparation import with_codes, with_features

_LABELLED_SHARE, _FEWEST_LABELS, _WARM_UP_ROWS = 0.05, 20, 600


def _self_training(job, contender, table, **settings):
    package = OURS if contender == OURS else "sklearn.semi_supervised"
    wrap = imported(f"{package}.SelfTrainingClassifier")
    truth = pd.factorize(table.y, sort=True)[0]
    y = truth[: len(table.y_train)].astype(float if contender == OURS else int)
    y[max(int(_LABELLED_SHARE * len(y)), _FEWEST_LABELS) :] = np.nan if contender == OURS else -1

    def build():
        model = job.model.build(contender, table)
        if not hasattr(model, "steps"):
            return wrap(model, **settings)
        name, last = model.steps[-1]  # The peer's encoders go in front, so that they run once.
        return model.set_params(**{name: wrap(last, **settings)})

    warm_up = np.r_[: _FEWEST_LABELS * 5, -_WARM_UP_ROWS:0] if len(y) > 1000 else np.arange(len(y))
    build().fit(table.X_train.take(warm_up, axis=0), y[warm_up])
    made = [build() for _ in range(MOST_REPEATS + 1)]
    return (
        lambda: made.pop().fit(table.X_train, y),
        lambda model: float(np.mean((model.predict(table.X) == truth)[table.held_out])),
    )


def self_train(job, contender, table, scratch):
    """With each library's defaults."""
    return _self_training(job, contender, table)


def self_train_by_threshold(job, contender, table, scratch):
    """By the same rule."""
    return _self_training(job, contender, table, threshold=0.75)


_MODELS = (
    against_scikit_learn(
        "forest", "RandomForestClassifier", "ensemble.RandomForestClassifier", with_codes
    ),
    against_scikit_learn(
        "logistic", "LogisticRegression", "linear_model.LogisticRegression", with_features
    ),
    against_scikit_learn("naive Bayes", "NaiveBayes", "naive_bayes.GaussianNB", with_codes),
)
_ACTIONS = self_train, self_train_by_threshold
JOBS = [
    *jobs(_MODELS, _ACTIONS, ("iris", "20k×20")),
    *jobs(_MODELS[1:], _ACTIONS, ("50k×30, 10 classes",)),
    *jobs(_MODELS[1:], _ACTIONS, ("adult",), ("pandas",)),
]
