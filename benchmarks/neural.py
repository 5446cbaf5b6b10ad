from benchmarks.actions import BOTH, fit, predict_one
from benchmarks.jobs import OURS, Model, jobs
from benchmarks.preparation import with_features


def _model(name, kind, **settings):
    """Both make exactly ten epochs."""
    contenders = {OURS: f"workings.{kind}", "scikit-learn": f"sklearn.neural_network.{kind}"}
    return Model(name, contenders, {"max_iter": 10} | settings, for_peer=with_features)


_NETWORK = _model("MLP", "MLPClassifier")
JOBS = [
    *jobs([_NETWORK], BOTH, ("iris", "100k×20", "5k×500", "scaled letter")),
    *jobs([_NETWORK], BOTH, ("adult",), ("pandas",)),
    *jobs([_NETWORK], (predict_one,), ("scaled letter",)),
    *jobs(
        [_model("MLP 256-128", "MLPClassifier", hidden_layer_sizes=(256, 128))], BOTH, ("5k×500",)
    ),
    *jobs([_model("MLP regression", "MLPRegressor")], (fit,), ("friedman 50k×10",)),
]
