"""`compare` against the usual way to choose: cross-validate three of scikit-learn's pipelines.

Both choose on the same three quarters of a table, by the metric that `compare` picks, and are
judged on the rest. A small table is split several times.
"""

import time
import warnings

import numpy as np
from sklearn import ensemble, linear_model, metrics, model_selection
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

import workings as wk

TARGETS = {
    "weather.nominal.arff": "play",
    "weather.numeric.arff": "play",
    "contact-lenses.arff": "contact-lenses",
    "labor.arff": "class",
    "iris.arff": "class",
    "cpu.arff": "class",
    "penguins.csv": "species",
    "vote.arff": "Class",
    "soybean.arff": "class",
    "credit-g.arff": "class",
    "concrete.csv": "strength",
    "abalone.csv": "rings",
    "spambase.csv.gz": "type",
    "mushroom.csv.gz": "class",
    "letter.csv.gz": "lettr",
    "california_housing.csv.gz": "median_house_value",
    "bank-additional-full.csv.gz": "y",
    "adult.csv.gz": "income",
    "shuttle.csv.gz": "Class",
}
_REGRESSION = "cpu.arff", "concrete.csv", "abalone.csv", "california_housing.csv.gz"


def pipelines(X, is_regression):
    text = X.select_dtypes(exclude="number").columns.tolist()
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    one_hot = (OneHotEncoder(handle_unknown="ignore"), text)
    codes = (OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan), text)
    kind = "Regressor" if is_regression else "Classifier"
    linear = linear_model.LinearRegression if is_regression else linear_model.LogisticRegression
    trees = {
        "forest": getattr(ensemble, f"RandomForest{kind}")(n_jobs=-1, random_state=0),
        "boosting": getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=0),
    }
    return {
        "linear": make_pipeline(make_column_transformer(one_hot, remainder=numbers), linear()),
        **{
            name: make_pipeline(make_column_transformer(codes, remainder="passthrough"), model)
            for name, model in trees.items()
        },
    }


def peers_pick(X, y, is_regression, scoring):
    kind = model_selection.KFold if is_regression else model_selection.StratifiedKFold
    folds = kind(5, shuffle=True, random_state=0)
    models = pipelines(X, is_regression)
    scores = {
        name: np.nanmean(model_selection.cross_val_score(model, X, y, cv=folds, scoring=scoring))
        for name, model in models.items()
    }
    name = max(scores, key=scores.__getitem__)
    return name, models[name].fit(X, y)


def splits(folder, file):
    table = wk.read_table(folder / file, missing=["NA"]).to_pandas()
    y, is_regression = table.pop(TARGETS[file]), file in _REGRESSION
    X = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "str"))
    if not is_regression:  # As 0 and 1, which scikit-learn's scorers need, with 1 the rarer.
        y = y.map({label: code for code, label in enumerate(y.value_counts().index)}).astype(int)
    for seed in range(30 if len(y) < 500 else 10 if len(y) < 2000 else 1):
        strata = None if is_regression else y
        yield model_selection.train_test_split(X, y, random_state=seed, stratify=strata)


def _timed(call, *arguments, **options):
    start = time.perf_counter()
    return call(*arguments, **options), time.perf_counter() - start


def choosing_rows(folder, files):
    warnings.simplefilter("ignore")
    for file in files:
        is_regression, figures, picks = file in _REGRESSION, [], []
        task = "regression" if is_regression else "classification"
        for X, X_test, y, y_test in splits(folder, file):
            if not figures:
                wk.compare(X[:1200], y[:1200], task=task, cv=2)  # Loads the compiled code.
            ours, seconds = _timed(wk.compare, X, y, task=task)
            (name, theirs), their_seconds = _timed(peers_pick, X, y, is_regression, ours.metric)
            judge = metrics.get_scorer(ours.metric)
            scores = (judge(model, X_test, y_test) for model in (ours.best, theirs))
            figures.append((*scores, seconds, their_seconds))
            picks.append((ours.best_name, name))
        commonest = [max(own, key=own.count) for own in zip(*picks, strict=True)]
        gains = np.subtract(*np.transpose(figures)[:2])
        spread = f" ± {2 * gains.std(ddof=1) / len(gains) ** 0.5:.4f}" if len(gains) > 1 else ""
        score, their_score, seconds, their_seconds = np.mean(figures, axis=0)
        yield (
            file.removesuffix(".gz").rpartition(".")[0],
            ours.metric,
            *commonest,
            *(f"{score:.4f}", f"{their_score:.4f}", f"{gains.mean():+z.4f}{spread}"),
            *(f"{seconds:.2f}", f"{their_seconds:.2f}", f"{their_seconds / seconds:.1f}×"),
        )
