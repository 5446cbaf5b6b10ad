from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from benchmarks.actions import BOTH, fit, predict, predict_one
from benchmarks.jobs import OURS, Model, jobs
from benchmarks.preparation import with_features


def _model(name, ours, theirs=None, has_intelex=False, for_peer=with_features, **options):
    theirs = theirs or f"linear_model.{ours}"
    peers = {"intelex": f"sklearnex.{theirs}"} if has_intelex else {}
    contenders = {OURS: f"workings.{ours}", **peers, "scikit-learn": f"sklearn.{theirs}"}
    return Model(name, contenders, for_peer=for_peer, times_every_peer=True, **options)


_SQUARES = _model("least squares", "LinearRegression", has_intelex=True)
_RIDGE = _model("ridge", "Ridge", has_intelex=True)
_LASSO = _model("lasso", "Lasso", settings={"alpha": 0.01})
_PATHS = (
    _model("ridge path", "Ridge", "linear_model.RidgeCV", own_settings={OURS: {"alpha": "auto"}}),
    _model(
        "lasso path",
        "Lasso",
        "linear_model.LassoCV",
        own_settings={OURS: {"alpha": "auto"}, "scikit-learn": {"alphas": 60}},
    ),
)
_SGD = _model(
    "SGD",
    "LinearRegression",
    "linear_model.SGDRegressor",
    settings={"max_iter": 10, "tol": None},
    own_settings={OURS: {"solver": "sgd"}},
)
_POLYNOMIAL = _model(
    "polynomial",
    "PolynomialRegression",
    "linear_model.LinearRegression",
    has_intelex=True,
    for_peer=lambda model, table: make_pipeline(PolynomialFeatures(include_bias=False), model),
)
_LOGISTIC = _model("logistic", "LogisticRegression", has_intelex=True)
_PERCEPTRON = _model(
    "perceptron", "Perceptron", settings={"max_iter": 10, "tol": None, "shuffle": False}
)
_SVC = _model("linear SVM", "LinearSVC", "svm.LinearSVC")
_CLASSIFIERS = _LOGISTIC, _PERCEPTRON, _SVC

JOBS = [
    *jobs(
        [_SQUARES],
        BOTH,
        ("diabetes", "linear 100k×20", "linear 1M×20", "linear 10k×500", "sparse 50k×20k"),
    ),
    *jobs([_SQUARES], BOTH, ("california",), ("pandas",)),
    *jobs([_SQUARES], (predict_one,), ("diabetes",)),
    *jobs(
        (_RIDGE, _LASSO),
        (fit,),
        ("diabetes", "linear 100k×20", "linear 10k×500", "linear 500×5k", "sparse 50k×20k"),
    ),
    *jobs(_PATHS, (fit,), ("diabetes", "linear 100k×20")),
    *jobs([_SGD], (fit,), ("linear 100k×20",)),
    *jobs([_POLYNOMIAL], BOTH, ("diabetes", "friedman 50k×10")),
    *jobs(
        _CLASSIFIERS,
        (fit,),
        ("iris", "100k×20", "50k×30, 10 classes", "5k×500", "letter", "spambase", "tf-idf"),
    ),
    *jobs(_CLASSIFIERS, (fit,), ("adult",), ("pandas",)),
    *jobs([_LOGISTIC], (predict,), ("iris", "100k×20", "5k×500", "letter", "tf-idf")),
    *jobs([_LOGISTIC], (predict, predict_one), ("adult",), ("pandas",)),
]
