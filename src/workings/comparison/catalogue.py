"""The methods that `compare` tries and that commands can name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import workings
from workings.comparison import presets
from workings.comparison.presets import Shape
from workings.notices import suggestion
from workings.table.target import Task
from workings.table.training import TrainingData

# A method is too slow if a fold would take longer than this, and longer than this many forests.
_AFFORDABLE_SECONDS, _AFFORDABLE_FORESTS = 0.3, 2


def _is_dense(shape: Shape) -> bool:
    return not shape.is_sparse


def _always(shape: Shape) -> bool:
    return True


@dataclass(frozen=True)
class Method:
    classes: Mapping[Task | None, str]  # By task. None is for methods with no target.
    parameters: Mapping[str, Any] = field(default_factory=dict)
    cost: Callable[[Shape], float] | None = None  # With none, `compare` tries it only if named.
    suits: Callable[[Shape], bool] = _is_dense
    practical: Callable[[Shape], Mapping[str, Any]] = lambda shape: {}
    sees_target: bool = False  # It predicts nothing, but `steps` may give it a target.
    members: Mapping[Task | None, tuple[str, ...]] = field(default_factory=dict)  # Other methods.
    inner: Callable[[Task | None], Mapping[str, Any]] = lambda task: {}  # Models, made afresh.
    uses_unlabelled: bool = False

    @property
    def only_task(self) -> Task | None:
        """The task, if the method leaves no choice."""
        return next(iter(self.classes)) if len(self.classes) == 1 else None

    def build(self, task: Task | None, shape: Shape | None = None) -> Any:
        """As in a textbook or, given a table's shape, scaled and set to predict well on it."""
        members = [(name, METHODS[name].build(task, shape)) for name in self.members.get(task, ())]
        parameters = {**self.parameters, **self.inner(task)}
        model = getattr(workings, self.classes[task])(*[members] * bool(members), **parameters)
        if shape is not None:
            # A sparse table's columns have one unit, and scaling would inflate the rarest.
            scaling = {"scale": True} if "scale" in model._rules and not shape.is_sparse else {}
            vars(model).update(scaling, **self.practical(shape))
        return model


def _both(name: str) -> Mapping[Task | None, str]:
    return {"classification": f"{name}Classifier", "regression": f"{name}Regressor"}


# Members that go wrong in different ways.
_UNLIKE: Mapping[Task | None, tuple[str, ...]] = {
    "classification": ("naive-bayes", "logistic", "random-forest"),
    "regression": ("ridge", "knn", "random-forest"),
}

# The simplest come first, and so win ties.
METHODS = {
    "naive-bayes": Method({"classification": "NaiveBayes"}, cost=presets.pass_cost),
    "multinomial-nb": Method(
        {"classification": "MultinomialNB"}, cost=lambda _: 0, suits=lambda shape: shape.is_sparse
    ),
    "linear": Method({"regression": "LinearRegression"}, cost=presets.pass_cost, suits=_always),
    "ridge": Method(
        {"regression": "Ridge"},
        cost=presets.linear_cost,
        suits=_always,
        practical=presets.penalty_settings,
    ),
    "lasso": Method(
        {"regression": "Lasso"},
        cost=presets.linear_cost,
        suits=lambda shape: shape.features <= 300,
        practical=presets.penalty_settings,
    ),
    "logistic": Method(
        {"classification": "LogisticRegression"}, cost=presets.linear_cost, suits=_always
    ),
    "linear-svm": Method({"classification": "LinearSVC"}),
    "perceptron": Method({"classification": "Perceptron"}, practical=lambda _: {"average": True}),
    "c45": Method({"classification": "C45Classifier"}, cost=presets.tree_cost),
    "pruned-tree": Method(
        _both("DecisionTree"),
        {"pruning": "reduced_error"},
        cost=presets.tree_cost,
        suits=lambda shape: _is_dense(shape) and shape.rows >= 30,
    ),
    "id3": Method({"classification": "ID3Classifier"}),
    "tree": Method(_both("DecisionTree")),
    "joint-bayes": Method(
        {"classification": "JointBayes"}, cost=presets.tree_cost, suits=presets.suits_joint_model
    ),
    "polynomial": Method(
        {"regression": "PolynomialRegression"},
        cost=presets.linear_cost,
        suits=presets.suits_polynomial,
        practical=presets.penalty_settings,
    ),
    "knn": Method(
        _both("KNeighbors"),
        cost=presets.neighbour_cost,
        practical=lambda _: {"metric": "euclidean"},
    ),
    "kernel-regression": Method({"regression": "KernelRegression"}),
    "svm": Method(
        {"classification": "SVC", "regression": "SVR"},
        cost=presets.machine_cost,
        practical=presets.machine_settings,
    ),
    "mlp": Method(
        _both("MLP"),
        cost=presets.network_cost,
        suits=presets.suits_network,
        practical=presets.network_settings,
    ),
    "random-forest": Method(
        _both("RandomForest"), cost=presets.forest_cost, practical=presets.forest_settings
    ),
    "boosting": Method(
        _both("HistGradientBoosting"),
        cost=presets.boosting_cost,
        practical=presets.boosting_settings,
    ),
    "discretize": Method({None: "Discretizer"}, sees_target=True),
    "select": Method({None: "FeatureSelector"}, sees_target=True),
    "lags": Method({None: "LagFeatures"}),
    "adaboost": Method({"classification": "AdaBoostClassifier"}),
    "bagging": Method(_both("Bagging")),
    "voting": Method(_both("Voting"), members=_UNLIKE),
    "stacking": Method(_both("Stacking"), members=_UNLIKE),
    "augment": Method({"classification": "Augmenter"}),
    "autoencoder": Method(
        {None: "Autoencoder", **_both("MLP")},
        practical=presets.network_settings,
        inner=lambda task: {"pretrained": workings.Autoencoder(tol=1e-3)} if task else {},
        uses_unlabelled=True,
    ),
    "self-training": Method({"classification": "SelfTrainingClassifier"}, uses_unlabelled=True),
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


def build_method(name: str, task: Task | None, data: TrainingData | None = None) -> Any:
    method = find_method(name)
    if task not in method.classes:
        raise ValueError(f"{name} cannot be used for {task}.")
    return method.build(task, None if data is None else Shape.of(data))


def default_models(data: TrainingData) -> tuple[dict[str, Any], dict[str, str]]:
    """Those to try, cheapest first, and why the others that suit the table were skipped."""
    task: Task = "classification" if data.n_classes else "regression"
    shape = Shape.of(data)
    costs = {
        name: method.cost(shape) * (not shape.is_sparse)
        for name, method in METHODS.items()
        if task in method.classes and method.cost and method.suits(shape)
    }
    most = max(_AFFORDABLE_SECONDS, _AFFORDABLE_FORESTS * presets.forest_cost(shape))
    slow = [name for name in ("knn", "svm", "mlp") if costs.get(name, 0) > most]
    tried = [name for name in sorted(costs, key=costs.__getitem__) if name not in slow]
    models = {name: METHODS[name].build(task, shape) for name in tried}
    return models, dict.fromkeys(slow, "too slow for a table of this size")


def complexity(name: str, model: Any) -> int:
    """Its place among the methods. A kind of model that we lack comes last."""
    if name in METHODS:
        return list(METHODS).index(name)
    kind = type(model[-1] if hasattr(model, "steps") else model).__name__
    places = (at for at, method in enumerate(METHODS.values()) if kind in method.classes.values())
    return next(places, len(METHODS))
