"""What is measured. To add a model, give it a line in MODELS and its tables in JOBS."""

from dataclasses import dataclass
from importlib import import_module
from itertools import product

OURS = "workings"

# Model: for each contender, the import path of its class.
MODELS = {
    "tree": {
        OURS: "workings.DecisionTreeClassifier",
        "scikit-learn": "sklearn.tree.DecisionTreeClassifier",
    },
    "regression tree": {
        OURS: "workings.DecisionTreeRegressor",
        "scikit-learn": "sklearn.tree.DecisionTreeRegressor",
    },
    "forest": {
        OURS: "workings.RandomForestClassifier",
        "intelex": "sklearnex.ensemble.RandomForestClassifier",
        "scikit-learn": "sklearn.ensemble.RandomForestClassifier",
    },
    "regression forest": {
        OURS: "workings.RandomForestRegressor",
        "intelex": "sklearnex.ensemble.RandomForestRegressor",
        "scikit-learn": "sklearn.ensemble.RandomForestRegressor",
    },
    "naive Bayes": {OURS: "workings.NaiveBayes", "scikit-learn": "sklearn.naive_bayes.GaussianNB"},
    "multinomial NB": {
        OURS: "workings.MultinomialNB",
        "scikit-learn": "sklearn.naive_bayes.MultinomialNB",
    },
    "CSV": {OURS: "workings.read_table", "pandas": "pandas.read_csv"},
}


@dataclass(frozen=True)
class Job:
    model: str
    action: str  # One of the functions in actions.py.
    table: str
    form: str

    def __str__(self):
        return f"{self.model} {self.action}: {self.table} ({self.form})"


def _jobs(models, actions, tables, forms=("array",)):
    return [Job(*parts) for parts in product(models, actions, tables, forms)]


_CLASSIFIERS, _BOTH = ("tree", "forest", "naive Bayes"), ("fit", "predict")
_REGRESSORS = ("regression tree", "regression forest")
JOBS = [
    *_jobs(_CLASSIFIERS, _BOTH, ("100k×20", "adult", "letter", "shuttle")),
    *_jobs(_CLASSIFIERS, _BOTH, ("adult",), ("pandas", "polars")),
    *_jobs(_CLASSIFIERS, _BOTH, ("iris", "2k×20", "50k×30, 10 classes", "5k×500", "spambase")),
    *_jobs(_CLASSIFIERS, _BOTH, ("mushroom",), ("pandas",)),
    *_jobs(_CLASSIFIERS, ("predict-one",), ("letter",)),
    *_jobs(_CLASSIFIERS, ("predict-one",), ("adult",), ("pandas",)),
    *_jobs(_CLASSIFIERS, ("cross-validate",), ("iris",)),
    *_jobs(_REGRESSORS, _BOTH, ("friedman 50k×10",)),
    *_jobs(_REGRESSORS, _BOTH, ("california",), ("pandas",)),
    *_jobs(("multinomial NB",), _BOTH, ("documents",)),
    *_jobs(("CSV",), ("read",), ("mixed 50k×21", "mixed 500k×21"), ("pandas",)),
]


def imported(path):
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def build(job, contender, text_columns):
    """A seeded model on all cores. A peer gets the least preparation that it needs."""
    model = imported(MODELS[job.model][contender])()
    settings = {"random_state": 0, "n_jobs": -1}
    model.set_params(**{name: settings[name] for name in settings.keys() & model.get_params()})
    if contender == OURS or not text_columns:
        return model
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, OrdinalEncoder

    encoder = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
    )
    columns = make_column_transformer((encoder, text_columns), remainder="passthrough")
    # intelex falls back to scikit-learn's slower code if a number is missing.
    fills_gaps = contender == "intelex" and job.table == "california"
    return make_pipeline(
        columns, *[FunctionTransformer(imported("numpy.nan_to_num"))] * fills_gaps, model
    )
