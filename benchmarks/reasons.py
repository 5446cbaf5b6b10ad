from benchmarks.jobs import OURS, against_scikit_learn, imported, jobs
from benchmarks.preparation import with_codes, with_features


def importance(job, contender, table, scratch):
    """Each library's function, on its own model. The quality is the model's score."""
    model = job.model.build(contender, table).fit(table.X_train, table.y_train)
    package = OURS if contender == OURS else "sklearn.inspection"
    shuffle = imported(f"{package}.permutation_importance")
    X, y = table.X[table.held_out], table.y[table.held_out]
    model.predict(table.X)
    shuffle(model, X[:200], y[:200], n_repeats=1)
    return lambda: shuffle(model, X, y, random_state=0), lambda _: model.score(X, y)


_CLASSIFIERS = (
    against_scikit_learn(
        "forest", "RandomForestClassifier", "ensemble.RandomForestClassifier", with_codes
    ),
    against_scikit_learn(
        "logistic", "LogisticRegression", "linear_model.LogisticRegression", with_features
    ),
)
_RIDGE = against_scikit_learn("ridge", "Ridge", "linear_model.Ridge", with_features)
JOBS = [
    *jobs(_CLASSIFIERS, (importance,), ("iris", "20k×20")),
    *jobs(_CLASSIFIERS, (importance,), ("adult",), ("pandas",)),
    *jobs((_RIDGE,), (importance,), ("linear 100k×20", "linear 1M×20")),
    *jobs((_RIDGE,), (importance,), ("california",), ("pandas",)),
]
