"""Every exported estimator, what sets some apart, and one way to build and question them all."""

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from support import three_classes

import workings as wk
from workings.base.estimator import Estimator

_PUBLIC = [getattr(wk, name) for name in wk.__all__]
ESTIMATORS = [cls for cls in _PUBLIC if isinstance(cls, type) and issubclass(cls, Estimator)]

# Their results depend on which rows are drawn, or on the order in which they come.
RANDOM = (
    wk.RandomForestClassifier,
    wk.RandomForestRegressor,
    wk.BaggingClassifier,
    wk.BaggingRegressor,
    wk.StackingClassifier,
    wk.StackingRegressor,
    wk.IsolationForest,
    wk.Perceptron,
    wk.AgglomerativeClustering,
    wk.DivisiveClustering,
    wk.GaussianMixture,
    wk.KMeans,
    wk.KMedoids,
    wk.ClusterOutliers,
    wk.GroupThresholds,
    wk.Augmenter,
    wk.Autoencoder,
)
# Its numbers are counts, so their size matters and dates make no sense.
COUNTING = (wk.MultinomialNB,)
# Its rows are in order and are scored in windows, so it has no answer for one row, or weights.
SERIES = (wk.CollectiveOutliers, wk.LagFeatures)
# They give tables, with labels and gaps, so `outputs` takes the numbers behind those.
PREPARING = (wk.Discretizer, wk.FeatureSelector, wk.LagFeatures)
# Each row that they predict may be measured against every training row.
SEARCHING = (
    wk.KNeighborsClassifier,
    wk.KNeighborsRegressor,
    wk.KernelRegression,
    wk.NearestNeighbors,
)
# Their fit may measure each row against every other, so their large tables are smaller.
MOST_ROWS = {
    wk.AgglomerativeClustering: 3000,
    wk.KMedoids: 3000,
    wk.Augmenter: 12_000,
    wk.DistanceOutliers: 12_000,
    wk.LocalOutlierFactor: 12_000,
    wk.CollectiveOutliers: 12_000,
}

_KERNEL_MACHINE = {"tol": 1e-12, "max_iter": 4000, "nu": 0.1}
_NETWORK = {"hidden_layer_sizes": (8,), "learning_rate_init": 0.03, "max_iter": 60}
# So that each has something to learn, reaches its optimum, and is quick.
_SETTINGS = {
    wk.SVC: _KERNEL_MACHINE,
    wk.SVR: _KERNEL_MACHINE,
    wk.OneClassSVM: _KERNEL_MACHINE,
    wk.MLPClassifier: _NETWORK,
    wk.MLPRegressor: _NETWORK,
    wk.Autoencoder: _NETWORK | {"hidden_layer_sizes": (4,)},
    wk.VotingClassifier: {"voting": "soft"},
    wk.SelfTrainingClassifier: {"estimator": wk.DecisionTreeClassifier(max_depth=4)},
    wk.ActiveLearner: {"estimator": wk.NaiveBayes()},
    wk.Lasso: {"alpha": 0.01},
    wk.HistGradientBoostingClassifier: {"max_iter": 20},
    wk.HistGradientBoostingRegressor: {"max_iter": 20},
    wk.KernelRegression: {"degree": 1},
    wk.GaussianMixture: {"n_components": 2},
    wk.KMeans: {"n_clusters": 2},
    wk.KMedoids: {"n_clusters": 2},
    wk.CollectiveOutliers: {"window": 3},
    wk.LocalOutlierFactor: {"novelty": True},
}


def with_any_of(model, **wanted):
    return model.set_params(**{name: wanted[name] for name in wanted.keys() & model.get_params()})


def _members(cls):
    """The argument that voting and stacking require."""
    if not hasattr(cls, "named_estimators"):
        return ()
    if cls.__name__.endswith("Classifier"):
        return ([("bayes", wk.NaiveBayes()), ("tree", wk.DecisionTreeClassifier(max_depth=4))],)
    return ([("ridge", wk.Ridge(scale=True)), ("tree", wk.DecisionTreeRegressor(max_depth=4))],)


def make(cls, **parameters):
    usual = {
        "random_state": 0,
        "n_estimators": 15,
        "sensitive": 0,
        "min_group_size": 10,
    } | _SETTINGS.get(cls, {})
    return with_any_of(cls(*_members(cls)), **usual | parameters)


def quick(cls, **parameters):
    """For tests of large tables, in which the quality of the fit does not matter."""
    return make(cls, max_iter=3, **parameters)


def takes_two_classes_only(model):
    return is_classifier(model) and not get_tags(model).classifier_tags.multi_class


def target_for(model, amounts):
    if takes_two_classes_only(model):
        return three_classes(np.maximum(amounts, 5))
    if is_classifier(model) or isinstance(model, wk.FeatureSelector):
        return three_classes(amounts)
    return amounts if is_regressor(model) else None


def _behind_the_table(model, table):
    if isinstance(model, wk.Discretizer):
        return np.nan_to_num(model.bins_encoded(table), nan=-1)
    if isinstance(model, wk.FeatureSelector):
        return np.tile(model.scores_ + model.support_, (table.n_rows, 1))
    return 1.0 * np.isnan(table.block())  # Values only move, which its own tests check.


def outputs(model, X):
    """The most detailed numbers that it gives for these rows."""
    model = model[-1] if isinstance(model, Pipeline) else model
    if isinstance(model, wk.NearestNeighbors):
        return model.kneighbors(X, 1 if getattr(model, "n_samples_fit_", 0) == 1 else None)[0]
    if isinstance(model, PREPARING):
        return _behind_the_table(model, model._encode(X))
    methods = "predict_proba", "decision_function", "predict", "score_samples", "transform"
    return np.asarray(next(getattr(model, name) for name in methods if hasattr(model, name))(X))
