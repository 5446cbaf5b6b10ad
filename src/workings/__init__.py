"""Classical machine learning that shows its working.

Every public name is imported on first use, so ``import workings`` itself costs next to nothing.
"""

from importlib import import_module

__version__ = "0.1.0"

# Type checkers treat this name as true; importing it from typing would slow start-up.
TYPE_CHECKING = False

_MODULE_OF = {
    "ActiveLearner": "labelling.active",
    "AdaBoostClassifier": "ensembles.adaboost",
    "AgglomerativeClustering": "clustering.agglomerative",
    "AssociationRules": "baskets.rules",
    "Augmenter": "preparation.augmenter",
    "Autoencoder": "neural.autoencoder",
    "BaggingClassifier": "ensembles.bagging",
    "BaggingRegressor": "ensembles.bagging",
    "C45Classifier": "trees.presets",
    "CategoricalHMM": "sequences.categorical",
    "ClusterOutliers": "anomalies.clusters",
    "CollectiveOutliers": "anomalies.collective",
    "ContextualOutliers": "anomalies.contextual",
    "DecisionTreeClassifier": "trees.decision_tree",
    "DecisionTreeRegressor": "trees.decision_tree",
    "Discretizer": "preparation.discretizer",
    "DistanceOutliers": "anomalies.distance",
    "DivisiveClustering": "clustering.divisive",
    "FairLogisticRegression": "fairness.logistic",
    "FeatureMap": "linear.feature_map",
    "FeatureSelector": "preparation.selector",
    "Forecaster": "preparation.forecaster",
    "GaussianHMM": "sequences.gaussian",
    "GaussianMixture": "clustering.mixture",
    "GaussianOutliers": "anomalies.gaussian",
    "GridWorld": "reinforcement.grid_world",
    "GroupThresholds": "fairness.thresholds",
    "HistGradientBoostingClassifier": "boosting.estimators",
    "HistGradientBoostingRegressor": "boosting.estimators",
    "ID3Classifier": "trees.presets",
    "IsolationForest": "anomalies.isolation",
    "JointBayes": "bayes.joint",
    "JointDensity": "bayes.joint",
    "KDTree": "neighbours.kd_tree",
    "KMeans": "clustering.kmeans",
    "KMedoids": "clustering.kmedoids",
    "KNeighborsClassifier": "neighbours.classifier",
    "KNeighborsRegressor": "neighbours.regressor",
    "KernelRegression": "neighbours.kernel_regression",
    "LagFeatures": "preparation.lags",
    "Lasso": "linear.lasso",
    "LinearRegression": "linear.regression",
    "LinearSVC": "linear.svc",
    "LocalOutlierFactor": "anomalies.density",
    "LogisticRegression": "linear.logistic",
    "MDP": "reinforcement.mdp",
    "MLPClassifier": "neural.classifier",
    "MLPRegressor": "neural.regressor",
    "MultinomialNB": "bayes.multinomial",
    "NaiveBayes": "bayes.naive",
    "NaiveDensity": "bayes.naive",
    "NearestNeighbors": "neighbours.searching",
    "OneClassSVM": "svm.one_class",
    "Perceptron": "linear.perceptron",
    "Plan": "reinforcement.plan",
    "PolynomialRegression": "linear.polynomial",
    "QLearning": "reinforcement.control",
    "RandomForestClassifier": "trees.forest",
    "RandomForestRegressor": "trees.forest",
    "Reweighing": "fairness.reweighing",
    "Ridge": "linear.regression",
    "SVC": "svm.classifier",
    "SVR": "svm.regressor",
    "Sarsa": "reinforcement.control",
    "SelfTrainingClassifier": "labelling.self_training",
    "StackingClassifier": "ensembles.stacking",
    "StackingRegressor": "ensembles.stacking",
    "TDPrediction": "reinforcement.prediction",
    "VotingClassifier": "ensembles.voting",
    "VotingRegressor": "ensembles.voting",
    "Working": "steps.working",
    "WorkingsWarning": "notices",
    "adjusted_rand_score": "clustering.measures",
    "association_rules": "baskets.rules",
    "audit": "fairness.auditing",
    "bayes_rule": "theory.bayes",
    "bias_variance": "evaluation.bias_variance",
    "chi_squared": "preparation.measures",
    "classification_losses": "linear.losses",
    "cluster_distances": "clustering.measures",
    "cluster_entropy": "clustering.measures",
    "compare": "comparison.comparison",
    "compare_remedies": "fairness.trade_offs",
    "describe": "inspection.description",
    "description_length": "theory.description",
    "entropy": "preparation.measures",
    "evaluate": "evaluation.cross_validation",
    "explain": "base.explaining",
    "frequent_itemsets": "baskets.itemsets",
    "gain_ratio": "preparation.measures",
    "hypothesis_count": "theory.hypotheses",
    "information_gain": "preparation.measures",
    "learning_curve": "evaluation.learning_curves",
    "linkage": "clustering.agglomerative",
    "load": "base.saving",
    "load_sample": "files.samples",
    "measure": "evaluation.measuring",
    "pac_sample_size": "theory.pac",
    "permutation_importance": "evaluation.importance",
    "policy_evaluation": "reinforcement.planning",
    "policy_iteration": "reinforcement.planning",
    "purity": "clustering.measures",
    "read_table": "files.reading",
    "save": "base.saving",
    "shatters": "theory.shattering",
    "silhouette_score": "clustering.measures",
    "structural_risk": "theory.risk",
    "tune": "evaluation.tuning",
    "validation_curve": "evaluation.validation_curves",
    "value_iteration": "reinforcement.planning",
    "vc_bound": "theory.vc",
}
__all__ = list(_MODULE_OF)

if TYPE_CHECKING:
    from workings.anomalies.clusters import ClusterOutliers as ClusterOutliers
    from workings.anomalies.collective import CollectiveOutliers as CollectiveOutliers
    from workings.anomalies.contextual import ContextualOutliers as ContextualOutliers
    from workings.anomalies.density import LocalOutlierFactor as LocalOutlierFactor
    from workings.anomalies.distance import DistanceOutliers as DistanceOutliers
    from workings.anomalies.gaussian import GaussianOutliers as GaussianOutliers
    from workings.anomalies.isolation import IsolationForest as IsolationForest
    from workings.base.explaining import explain as explain
    from workings.base.saving import load as load
    from workings.base.saving import save as save
    from workings.baskets.itemsets import frequent_itemsets as frequent_itemsets
    from workings.baskets.rules import AssociationRules as AssociationRules
    from workings.baskets.rules import association_rules as association_rules
    from workings.bayes.joint import JointBayes as JointBayes
    from workings.bayes.joint import JointDensity as JointDensity
    from workings.bayes.multinomial import MultinomialNB as MultinomialNB
    from workings.bayes.naive import NaiveBayes as NaiveBayes
    from workings.bayes.naive import NaiveDensity as NaiveDensity
    from workings.boosting.estimators import (
        HistGradientBoostingClassifier as HistGradientBoostingClassifier,
    )
    from workings.boosting.estimators import (
        HistGradientBoostingRegressor as HistGradientBoostingRegressor,
    )
    from workings.clustering.agglomerative import AgglomerativeClustering as AgglomerativeClustering
    from workings.clustering.agglomerative import linkage as linkage
    from workings.clustering.divisive import DivisiveClustering as DivisiveClustering
    from workings.clustering.kmeans import KMeans as KMeans
    from workings.clustering.kmedoids import KMedoids as KMedoids
    from workings.clustering.measures import adjusted_rand_score as adjusted_rand_score
    from workings.clustering.measures import cluster_distances as cluster_distances
    from workings.clustering.measures import cluster_entropy as cluster_entropy
    from workings.clustering.measures import purity as purity
    from workings.clustering.measures import silhouette_score as silhouette_score
    from workings.clustering.mixture import GaussianMixture as GaussianMixture
    from workings.comparison.comparison import compare as compare
    from workings.ensembles.adaboost import AdaBoostClassifier as AdaBoostClassifier
    from workings.ensembles.bagging import BaggingClassifier as BaggingClassifier
    from workings.ensembles.bagging import BaggingRegressor as BaggingRegressor
    from workings.ensembles.stacking import StackingClassifier as StackingClassifier
    from workings.ensembles.stacking import StackingRegressor as StackingRegressor
    from workings.ensembles.voting import VotingClassifier as VotingClassifier
    from workings.ensembles.voting import VotingRegressor as VotingRegressor
    from workings.evaluation.bias_variance import bias_variance as bias_variance
    from workings.evaluation.cross_validation import evaluate as evaluate
    from workings.evaluation.importance import permutation_importance as permutation_importance
    from workings.evaluation.learning_curves import learning_curve as learning_curve
    from workings.evaluation.measuring import measure as measure
    from workings.evaluation.tuning import tune as tune
    from workings.evaluation.validation_curves import validation_curve as validation_curve
    from workings.fairness.auditing import audit as audit
    from workings.fairness.logistic import FairLogisticRegression as FairLogisticRegression
    from workings.fairness.reweighing import Reweighing as Reweighing
    from workings.fairness.thresholds import GroupThresholds as GroupThresholds
    from workings.fairness.trade_offs import compare_remedies as compare_remedies
    from workings.files.reading import read_table as read_table
    from workings.files.samples import load_sample as load_sample
    from workings.inspection.description import describe as describe
    from workings.labelling.active import ActiveLearner as ActiveLearner
    from workings.labelling.self_training import SelfTrainingClassifier as SelfTrainingClassifier
    from workings.linear.feature_map import FeatureMap as FeatureMap
    from workings.linear.lasso import Lasso as Lasso
    from workings.linear.logistic import LogisticRegression as LogisticRegression
    from workings.linear.losses import classification_losses as classification_losses
    from workings.linear.perceptron import Perceptron as Perceptron
    from workings.linear.polynomial import PolynomialRegression as PolynomialRegression
    from workings.linear.regression import LinearRegression as LinearRegression
    from workings.linear.regression import Ridge as Ridge
    from workings.linear.svc import LinearSVC as LinearSVC
    from workings.neighbours.classifier import KNeighborsClassifier as KNeighborsClassifier
    from workings.neighbours.kd_tree import KDTree as KDTree
    from workings.neighbours.kernel_regression import KernelRegression as KernelRegression
    from workings.neighbours.regressor import KNeighborsRegressor as KNeighborsRegressor
    from workings.neighbours.searching import NearestNeighbors as NearestNeighbors
    from workings.neural.autoencoder import Autoencoder as Autoencoder
    from workings.neural.classifier import MLPClassifier as MLPClassifier
    from workings.neural.regressor import MLPRegressor as MLPRegressor
    from workings.notices import WorkingsWarning as WorkingsWarning
    from workings.preparation.augmenter import Augmenter as Augmenter
    from workings.preparation.discretizer import Discretizer as Discretizer
    from workings.preparation.forecaster import Forecaster as Forecaster
    from workings.preparation.lags import LagFeatures as LagFeatures
    from workings.preparation.measures import chi_squared as chi_squared
    from workings.preparation.measures import entropy as entropy
    from workings.preparation.measures import gain_ratio as gain_ratio
    from workings.preparation.measures import information_gain as information_gain
    from workings.preparation.selector import FeatureSelector as FeatureSelector
    from workings.reinforcement.control import QLearning as QLearning
    from workings.reinforcement.control import Sarsa as Sarsa
    from workings.reinforcement.grid_world import GridWorld as GridWorld
    from workings.reinforcement.mdp import MDP as MDP
    from workings.reinforcement.plan import Plan as Plan
    from workings.reinforcement.planning import policy_evaluation as policy_evaluation
    from workings.reinforcement.planning import policy_iteration as policy_iteration
    from workings.reinforcement.planning import value_iteration as value_iteration
    from workings.reinforcement.prediction import TDPrediction as TDPrediction
    from workings.sequences.categorical import CategoricalHMM as CategoricalHMM
    from workings.sequences.gaussian import GaussianHMM as GaussianHMM
    from workings.steps.working import Working as Working
    from workings.svm.classifier import SVC as SVC
    from workings.svm.one_class import OneClassSVM as OneClassSVM
    from workings.svm.regressor import SVR as SVR
    from workings.theory.bayes import bayes_rule as bayes_rule
    from workings.theory.description import description_length as description_length
    from workings.theory.hypotheses import hypothesis_count as hypothesis_count
    from workings.theory.pac import pac_sample_size as pac_sample_size
    from workings.theory.risk import structural_risk as structural_risk
    from workings.theory.shattering import shatters as shatters
    from workings.theory.vc import vc_bound as vc_bound
    from workings.trees.decision_tree import DecisionTreeClassifier as DecisionTreeClassifier
    from workings.trees.decision_tree import DecisionTreeRegressor as DecisionTreeRegressor
    from workings.trees.forest import RandomForestClassifier as RandomForestClassifier
    from workings.trees.forest import RandomForestRegressor as RandomForestRegressor
    from workings.trees.presets import C45Classifier as C45Classifier
    from workings.trees.presets import ID3Classifier as ID3Classifier


def __getattr__(name: str) -> object:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'workings' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"workings.{_MODULE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*__all__, "__version__"})
