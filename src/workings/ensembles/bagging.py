"""Bagging: copies of one model, each fitted on its own random draw of the rows."""

from typing import Any

from sklearn.utils.metaestimators import available_if

from workings.base.estimator import Classifier, Regressor
from workings.base.members import CLASSIFIER, REGRESSOR
from workings.base.parameters import NONE
from workings.engines.compiling import Array
from workings.ensembles.answers import decisions_of
from workings.ensembles.bagged import RULES, BaseBagging
from workings.table.encoded import Encoded
from workings.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor


class BaggingClassifier(BaseBagging, Classifier):
    """The mean of the members' probabilities or, if they have none, their share of the votes.

    Parameters
    ----------
    estimator : classifier, optional
        Ours or scikit-learn's. By default, a full decision tree.
    n_estimators, max_samples, max_features, bootstrap, bootstrap_features, oob_score, \
warm_start, random_state, verbose
        As in scikit-learn.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    estimators_ : list of classifiers
    estimators_samples_, estimators_features_ : lists of arrays
        The positions of each member's rows and columns.
    oob_score_ : float
    oob_decision_function_ : array of shape (n_rows, n_classes)
        NaN for a row that every member drew.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> model = wk.BaggingClassifier(n_estimators=30, oob_score=True, random_state=0)
    >>> model.fit(penguins.drop("species"), penguins["species"]).oob_score_ > 0.95
    True
    """

    _default, _out_of_bag_name = DecisionTreeClassifier, "oob_decision_function_"
    _rules = RULES | {"estimator": NONE | CLASSIFIER}

    def probabilities_encoded(self, table: Encoded) -> Array:
        return self._outputs(table)

    @property
    def _has_decisions(self) -> bool:
        return hasattr(getattr(self, "estimator_", self.estimator), "decision_function")

    def decisions_encoded(self, table: Encoded) -> Array | None:
        if not self._has_decisions:
            return None
        return self._mean(lambda member, own: decisions_of(member, own, self.classes_), table)

    @available_if(lambda model: model._has_decisions)
    def decision_function(self, X: Any) -> Array | None:
        """The mean of the members' decisions."""
        return self.decisions_encoded(self._encode(X))


class BaggingRegressor(BaseBagging, Regressor):
    """The mean of the members' predictions.

    The parameters and attributes are those of `BaggingClassifier`, with `oob_prediction_` for
    each row's out-of-bag prediction.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> model = wk.BaggingRegressor(n_estimators=30, oob_score=True, random_state=0)
    >>> model.fit(penguins.drop("body_mass_g"), penguins["body_mass_g"]).oob_score_ > 0.8
    True
    """

    _default, _out_of_bag_name = DecisionTreeRegressor, "oob_prediction_"
    _rules = RULES | {"estimator": NONE | REGRESSOR}

    def predict_encoded(self, table: Encoded) -> Array:
        return self._outputs(table)[:, 0]
