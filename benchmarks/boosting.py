import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.actions import BOTH, cross_validate, predict_one
from benchmarks.jobs import OURS, Model, jobs


def _with_categories(model, table):
    """Both peers split pandas' categories into sets of levels, but refuse text."""
    if not table.text_columns:
        return model
    kinds = {
        name: pd.CategoricalDtype(table.X[name].dropna().unique()) for name in table.text_columns
    }
    return make_pipeline(FunctionTransformer(lambda X: X.astype(kinds)), model)


def _boosting(name, kind):
    contenders = {
        OURS: f"workings.HistGradientBoosting{kind}",
        "LightGBM": f"lightgbm.LGBM{kind}",
        "scikit-learn": f"sklearn.ensemble.HistGradientBoosting{kind}",
    }
    quiet = {"LightGBM": {"verbose": -1}}
    return [Model(name, contenders, {}, quiet, _with_categories, times_every_peer=True)]


_CLASSIFIER = _boosting("boosting", "Classifier")
_REGRESSOR = _boosting("regression boosting", "Regressor")
JOBS = [
    *jobs(_CLASSIFIER, BOTH, ("100k×20", "letter", "iris", "2k×20", "5k×500", "spambase")),
    *jobs(_CLASSIFIER, BOTH, ("adult",), ("pandas",)),
    *jobs(_CLASSIFIER, (predict_one,), ("2k×20",)),
    *jobs(_CLASSIFIER, (predict_one,), ("adult",), ("pandas",)),
    *jobs(_CLASSIFIER, (cross_validate,), ("iris",)),
    *jobs(_REGRESSOR, BOTH, ("friedman 50k×10",)),
    *jobs(_REGRESSOR, BOTH, ("california",), ("pandas",)),
]
