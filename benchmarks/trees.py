from benchmarks.actions import BOTH, cross_validate, predict_one
from benchmarks.jobs import OURS, Model, jobs
from benchmarks.preparation import with_codes


def _tree(name, kind):
    contenders = {OURS: f"workings.{kind}", "scikit-learn": f"sklearn.tree.{kind}"}
    return Model(name, contenders, for_peer=with_codes)


def _forest(name, kind):
    peers = {"intelex": f"sklearnex.ensemble.{kind}", "scikit-learn": f"sklearn.ensemble.{kind}"}
    return Model(name, {OURS: f"workings.{kind}"} | peers, for_peer=with_codes)


def classifier_jobs(models):
    return [
        *jobs(models, BOTH, ("100k×20", "adult", "letter", "shuttle")),
        *jobs(models, BOTH, ("adult",), ("pandas", "polars")),
        *jobs(models, BOTH, ("iris", "2k×20", "50k×30, 10 classes", "5k×500", "spambase")),
        *jobs(models, BOTH, ("mushroom",), ("pandas",)),
        *jobs(models, (predict_one,), ("letter",)),
        *jobs(models, (predict_one,), ("adult",), ("pandas",)),
        *jobs(models, (cross_validate,), ("iris",)),
    ]


_REGRESSORS = (
    _tree("regression tree", "DecisionTreeRegressor"),
    _forest("regression forest", "RandomForestRegressor"),
)
JOBS = [
    *classifier_jobs([_tree("tree", "DecisionTreeClassifier")]),
    *classifier_jobs([_forest("forest", "RandomForestClassifier")]),
    *jobs(_REGRESSORS, BOTH, ("friedman 50k×10",)),
    *jobs(_REGRESSORS, BOTH, ("california",), ("pandas",)),
]
