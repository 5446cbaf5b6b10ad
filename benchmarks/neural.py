from sklearn.metrics import r2_score

from benchmarks.actions import BOTH, MOST_REPEATS, fit, predict_one
from benchmarks.jobs import OURS, Model, jobs
from benchmarks.preparation import with_features


def _model(name, kind, **settings):
    """Both make exactly ten epochs."""
    contenders = {OURS: f"workings.{kind}", "scikit-learn": f"sklearn.neural_network.{kind}"}
    return Model(name, contenders, {"max_iter": 10} | settings, for_peer=with_features)


def fit_to_itself(job, contender, table, scratch):
    """The peer is a regressor whose targets are its inputs. Both are judged on held-out rows."""
    made = [job.model.build(contender, table) for _ in range(MOST_REPEATS + 2)]
    X, held_out = table.X_train, table.X[table.held_out]
    made.pop().fit(X[:1500], X[:1500])

    def quality(model):
        rebuilt = model.reconstruct(held_out) if contender == OURS else model.predict(held_out)
        return r2_score(held_out, rebuilt, multioutput="variance_weighted")

    return lambda: made.pop().fit(X, X), quality


_AUTOENCODER = Model(
    "Autoencoder",
    {OURS: "workings.Autoencoder", "scikit-learn": "sklearn.neural_network.MLPRegressor"},
    {"max_iter": 10},
    {OURS: {"noise": 0}},  # The peer has none.
)
_NETWORK = _model("MLP", "MLPClassifier")
JOBS = [
    *jobs([_NETWORK], BOTH, ("iris", "100k×20", "5k×500", "scaled letter")),
    *jobs([_NETWORK], BOTH, ("adult",), ("pandas",)),
    *jobs([_NETWORK], (predict_one,), ("scaled letter",)),
    *jobs(
        [_model("MLP 256-128", "MLPClassifier", hidden_layer_sizes=(256, 128))], BOTH, ("5k×500",)
    ),
    *jobs([_model("MLP regression", "MLPRegressor")], (fit,), ("friedman 50k×10",)),
    *jobs([_AUTOENCODER], (fit_to_itself,), ("iris", "100k×20", "5k×500", "scaled letter")),
]
