"""The tables that jobs run on, in each form that users have them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

# Name: file in the data folder, and its target.
REAL = {
    "adult": ("adult.csv.gz", "income"),
    "letter": ("letter.csv.gz", "lettr"),
    "shuttle": ("shuttle.csv.gz", "Class"),
    "spambase": ("spambase.csv.gz", "type"),
    "mushroom": ("mushroom.csv.gz", "class"),
    "california": ("california_housing.csv.gz", "median_house_value"),
}
_TRAINING_SHARE = 0.8


def _classes(rows, columns, n_classes=2):
    informative = min(columns // 2, 20)
    return datasets.make_classification(
        rows, columns, n_informative=informative, n_classes=n_classes, random_state=0
    )


def _documents(rows=50_000, words=50_000, n_classes=20, length=100):
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=rows)
    used = random.zipf(1.2, (rows, length)) % words
    used = np.where(random.random(used.shape) < 0.04, (used + 50 * y[:, None]) % words, used)
    starts = np.arange(rows + 1) * length
    X = sparse.csr_matrix((np.ones(used.size, int), used.ravel(), starts), (rows, words))
    X.sum_duplicates()
    return X, y


def _tf_idf():
    X, y = _documents(20_000, 20_000, 5)
    return TfidfTransformer().fit_transform(X), y


def _linear(rows, columns):
    return datasets.make_regression(rows, columns, n_informative=10, noise=30, random_state=0)


def _sparse_linear(rows=50_000, columns=20_000):
    X = _documents(rows, columns)[0].astype(float).sign()
    random = np.random.default_rng(1)
    weights = random.normal(size=columns) * (random.random(columns) < 0.2)
    return X, X @ weights + random.normal(size=rows)


def _mixed(rows=500_000):
    """Ten decimal, five whole and six text columns."""
    random = np.random.default_rng(0)
    columns = {f"real{i}": random.normal(50, 20, rows).round(3) for i in range(10)}
    columns |= {f"count{i}": random.integers(0, 10 ** (i + 1), rows) for i in range(5)}
    labels = np.array([f"level-{i}" for i in range(40)], object)
    columns |= {f"text{i}": labels[random.integers(0, 3 + 7 * i, rows)] for i in range(6)}
    frame = pd.DataFrame(columns)
    return frame, frame.pop("text0")


SYNTHETIC = {
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "2k×20": lambda: _classes(2_000, 20),
    "20k×20": lambda: _classes(20_000, 20),
    "100k×20": lambda: _classes(100_000, 20),
    "50k×30, 10 classes": lambda: _classes(50_000, 30, 10),
    "500k×3": lambda: datasets.make_classification(
        500_000, 3, n_informative=3, n_redundant=0, random_state=0
    ),
    "50k×16": lambda: _classes(50_000, 16),
    "50k×64": lambda: _classes(50_000, 64),
    "5k×500": lambda: _classes(5_000, 500),
    "friedman 50k×10": lambda: datasets.make_friedman1(50_000, noise=1, random_state=0),
    "friedman 10k×10": lambda: datasets.make_friedman1(10_000, noise=1, random_state=0),
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True),
    "linear 100k×20": lambda: _linear(100_000, 20),
    "linear 1M×20": lambda: _linear(1_000_000, 20),
    "linear 10k×500": lambda: _linear(10_000, 500),
    "linear 500×5k": lambda: _linear(500, 5_000),
    "sparse 50k×20k": _sparse_linear,
    "tf-idf": _tf_idf,
    "documents": _documents,
    "mixed 500k×21": _mixed,
    "mixed 50k×21": lambda: _mixed(50_000),
}


@dataclass
class Table:
    """Shuffled rows. Models are fitted on the first four fifths, and judged on the rest."""

    X: object
    y: object
    X_train: object
    y_train: object
    text_columns: list[str]
    has_missing_numbers: bool

    @property
    def held_out(self):
        return slice(len(self.y_train), None)


def _in_form(X, y, form):
    if form == "array":
        if isinstance(X, pd.DataFrame):
            codes = {name: pd.factorize(X[name], sort=True)[0] for name in _text_columns(X)}
            X = np.ascontiguousarray(X.assign(**codes), float)
        is_text = not pd.api.types.is_numeric_dtype(y)
        return X, pd.factorize(y, sort=True)[0] if is_text else np.asarray(y)
    X, y = pd.DataFrame(X).rename(columns=str), pd.Series(y, name="target")
    if form == "pandas":
        return X, y
    import polars as pl

    return pl.from_pandas(X), pl.from_pandas(y)


def _text_columns(frame):
    return [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]


def is_real(name):
    return name.removeprefix("scaled ") in REAL


def load_table(full_name: str, form: str, folder: Path | None) -> Table:
    """`form` is "array", with labels already coded as numbers, "pandas" or "polars".

    An array whose name starts with "scaled" is standardised.
    """
    if full_name == "none":
        return None
    name = full_name.removeprefix("scaled ")
    if name in REAL:
        X = pd.read_csv(folder / REAL[name][0], na_values="?")
        y = X.pop(REAL[name][1])
    else:
        X, y = SYNTHETIC[name]()
    order = np.random.default_rng(0).permutation(len(y))
    is_frame = isinstance(X, pd.DataFrame)
    X, y = (part.iloc[order].reset_index(drop=True) if is_frame else part[order] for part in (X, y))
    text_columns = _text_columns(X) if is_frame and form != "array" else []
    has_gaps = is_frame and bool(X.select_dtypes("number").isna().any(axis=None))
    X, y = _in_form(X, y, form)
    X = X if name == full_name else scale(X)
    cut = int(_TRAINING_SHARE * len(y))
    return Table(X, y, X[:cut], y[:cut], text_columns, has_gaps)
