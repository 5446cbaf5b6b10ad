"""The methods that `compare` tries and that commands can name."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import workings
from workings.notices import suggestion
from workings.table.design import number_columns
from workings.table.encoded import Encoded
from workings.table.schema import Kind
from workings.table.target import Task

_MOST_JOINT_COLUMNS, _MOST_JOINT_GAPPY_COLUMNS = 30, 6
_MOST_PATH_FEATURES = 1000


def _is_dense(table: Encoded) -> bool:
    return not table.is_sparse


def _suits_joint_model(table: Encoded) -> bool:
    """It needs few columns, and its time grows with the patterns of missing values."""
    columns = range(table.schema.n_columns)
    if table.is_sparse or len(columns) > _MOST_JOINT_COLUMNS:
        return False
    n_gappy = sum(bool(np.isnan(table.column(column)).any()) for column in columns)
    return n_gappy <= _MOST_JOINT_GAPPY_COLUMNS or table.n_rows <= 1000


def _n_features(table: Encoded) -> int:
    """About how many a linear model would make."""
    return table.schema.n_columns + int(table.schema.level_counts(Kind.NOMINAL).clip(0).sum())


def _fits_within(cells: float, rows: float = math.inf) -> Callable[[Encoded], bool]:
    return lambda t: _is_dense(t) and t.n_rows <= rows and t.n_rows * _n_features(t) <= cells


def _always(table: Encoded) -> bool:
    return True


def _suits_polynomial(table: Encoded) -> bool:
    """Few numbers, and rows enough for their products."""
    n_numbers = len(number_columns(table.schema))
    n_terms = math.comb(n_numbers + 2, 2) + _n_features(table)
    return _is_dense(table) and n_numbers > 0 and n_terms <= min(table.n_rows / 2, 300)


def _penalty_by_validation(table: Encoded) -> dict[str, Any]:
    return (
        {"alpha": "auto"} if table.n_rows > 1 and _n_features(table) <= _MOST_PATH_FEATURES else {}
    )


def _network_settings(table: Encoded) -> dict[str, Any]:
    """A small table has too few rows to hold any out, so a stronger penalty does that job."""
    restraint = {"early_stopping": True} if table.n_rows >= 2000 else {"alpha": 0.1, "tol": 1e-3}
    return {"learning_rate_init": 0.01} | restraint


@dataclass(frozen=True)
class Method:
    classes: Mapping[Task | None, str]  # By task. None is for methods with no target.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    is_worth_comparing: Callable[[Encoded], bool] = _is_dense
    practical: Callable[[Encoded], Mapping[str, Any]] = lambda table: {}

    @property
    def only_task(self) -> Task | None:
        """The task, if the method leaves no choice."""
        return next(iter(self.classes)) if len(self.classes) == 1 else None

    def build(self, task: Task | None, table: Encoded | None = None) -> Any:
        """As in a textbook or, given the table, scaled and set to predict well on it."""
        model = getattr(workings, self.classes[task])(**self.parameters)
        if table is None:
            return model
        # A sparse table's columns have one unit, and scaling would inflate the rarest.
        scaling = {"scale": True} if hasattr(model, "scale") and not table.is_sparse else {}
        return model.set_params(**scaling, **self.practical(table))


_TREES: Mapping[Task | None, str] = {
    "classification": "DecisionTreeClassifier",
    "regression": "DecisionTreeRegressor",
}

# The simplest come first, and so win ties.
METHODS = {
    "naive-bayes": Method({"classification": "NaiveBayes"}),
    "multinomial-nb": Method(
        {"classification": "MultinomialNB"}, {}, lambda table: table.is_sparse
    ),
    "linear": Method({"regression": "LinearRegression"}, {}, _always),
    "ridge": Method({"regression": "Ridge"}, {}, _always, _penalty_by_validation),
    "lasso": Method(
        {"regression": "Lasso"}, {}, lambda t: _n_features(t) <= 300, _penalty_by_validation
    ),
    "logistic": Method({"classification": "LogisticRegression"}, {}, _always),
    "c45": Method({"classification": "C45Classifier"}),
    "pruned-tree": Method(
        _TREES, {"pruning": "reduced_error"}, lambda t: _is_dense(t) and t.n_rows >= 30
    ),
    "id3": Method({"classification": "ID3Classifier"}),
    "tree": Method(_TREES),
    "joint-bayes": Method({"classification": "JointBayes"}, {}, _suits_joint_model),
    "random-forest": Method(
        {"classification": "RandomForestClassifier", "regression": "RandomForestRegressor"}
    ),
    "polynomial": Method(
        {"regression": "PolynomialRegression"}, {}, _suits_polynomial, _penalty_by_validation
    ),
    "mlp": Method(
        {"classification": "MLPClassifier", "regression": "MLPRegressor"},
        {},
        _fits_within(cells=1e7),
        _network_settings,
    ),
    "svm": Method(
        {"classification": "SVC", "regression": "SVR"}, {}, _fits_within(cells=1e6, rows=10_000)
    ),
    "knn": Method(
        {"classification": "KNeighborsClassifier", "regression": "KNeighborsRegressor"},
        {},
        lambda t: _is_dense(t) and (t.n_rows <= 50_000 or t.schema.n_columns <= 8),
        lambda _: {"metric": "euclidean"},
    ),
    "kernel-regression": Method({"regression": "KernelRegression"}, {}, lambda _: False),
    "linear-svm": Method({"classification": "LinearSVC"}, {}, _always),
    "perceptron": Method(
        {"classification": "Perceptron"}, {}, _always, lambda _: {"average": True}
    ),
    "feature-map": Method({None: "FeatureMap"}),
    "one-class-svm": Method({None: "OneClassSVM"}),
    "kmeans": Method({None: "KMeans"}),
    "kmedoids": Method({None: "KMedoids"}),
    "agglomerative": Method({None: "AgglomerativeClustering"}),
    "divisive": Method({None: "DivisiveClustering"}),
    "mixture": Method({None: "GaussianMixture"}),
    "gaussian-outliers": Method({None: "GaussianOutliers"}),
    "distance-outliers": Method({None: "DistanceOutliers"}),
    "lof": Method({None: "LocalOutlierFactor"}, {"novelty": True}),
    "cluster-outliers": Method({None: "ClusterOutliers"}),
    "isolation-forest": Method({None: "IsolationForest"}),
    "contextual-outliers": Method({None: "ContextualOutliers"}),
    "collective-outliers": Method({None: "CollectiveOutliers"}),
    "naive-density": Method({None: "NaiveDensity"}),
    "joint-density": Method({None: "JointDensity"}),
}


def find_method(name: str) -> Method:
    if name not in METHODS:
        raise ValueError(f"There is no method {name!r}. {suggestion(name, METHODS)}")
    return METHODS[name]


def build_method(name: str, task: Task | None, table: Encoded | None = None) -> Any:
    method = find_method(name)
    if task not in method.classes:
        raise ValueError(f"{name} cannot be used for {task}.")
    return method.build(task, table)


def default_models(table: Encoded, task: Task) -> dict[str, Any]:
    return {
        name: method.build(task, table)
        for name, method in METHODS.items()
        if task in method.classes and method.is_worth_comparing(table)
    }
