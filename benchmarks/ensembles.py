from joblib import parallel_config

from benchmarks.actions import BOTH, predict_one
from benchmarks.jobs import OURS, Model, imported, jobs
from benchmarks.preparation import with_codes, with_features

_MEMBERS = {  # Ours, then scikit-learn's.
    "bayes": ("NaiveBayes", "naive_bayes.GaussianNB"),
    "logistic": ("LogisticRegression", "linear_model.LogisticRegression"),
    "tree": ("DecisionTreeClassifier", "tree.DecisionTreeClassifier"),
    "ridge": ("Ridge", "linear_model.Ridge"),
    "regression tree": ("DecisionTreeRegressor", "tree.DecisionTreeRegressor"),
}


def _on_threads(prepare):
    """Worker processes would hide the peer's memory, and keep its own process from ending."""

    def for_peer(model, table):
        parallel_config(backend="threading")
        return prepare(model, table)

    return for_peer


def _model(name, kind, members=(), **settings):
    contenders = {OURS: f"workings.{kind}", "scikit-learn": f"sklearn.ensemble.{kind}"}
    if not members:
        return Model(name, contenders, settings, for_peer=_on_threads(with_codes))
    own_settings = {
        contender: {
            "estimators": [(m, imported(f"{package}.{_MEMBERS[m][side]}")()) for m in members]
        }
        for side, (contender, package) in enumerate(
            zip(contenders, ("workings", "sklearn"), strict=True)
        )
    }
    return Model(name, contenders, settings, own_settings, _on_threads(with_features))


_CLASSIFIERS, _REGRESSORS = ("bayes", "logistic", "tree"), ("ridge", "regression tree")
_ADABOOST = [_model("adaboost", "AdaBoostClassifier")]
_OTHERS = [
    _model("bagging", "BaggingClassifier"),
    _model("voting", "VotingClassifier", _CLASSIFIERS, voting="soft"),
    _model("stacking", "StackingClassifier", _CLASSIFIERS),
]
_OF_AMOUNTS = [
    _model("regression bagging", "BaggingRegressor"),
    _model("regression voting", "VotingRegressor", _REGRESSORS),
    _model("regression stacking", "StackingRegressor", _REGRESSORS),
]
JOBS = [
    *jobs(_ADABOOST, BOTH, ("iris", "2k×20", "100k×20", "5k×500", "50k×30, 10 classes")),
    *jobs(_ADABOOST, BOTH, ("adult", "letter", "shuttle", "spambase")),
    *jobs(_OTHERS, BOTH, ("iris", "20k×20", "scaled letter")),
    *jobs(_ADABOOST + _OTHERS, BOTH, ("adult",), ("pandas",)),
    *jobs(_ADABOOST + _OTHERS, (predict_one,), ("iris",)),
    *jobs(_OF_AMOUNTS, BOTH, ("diabetes", "friedman 10k×10")),
]
