"""Stacking: a final model learns from what the members say about rows that they have not seen."""

from typing import Any

from sklearn.utils.metaestimators import available_if

from workings.base.estimator import Classifier, Regressor
from workings.base.members import (
    CLASSIFIER,
    REGRESSOR,
    probabilities_of,
)
from workings.base.parameters import NONE, one_of
from workings.engines.compiling import Array
from workings.ensembles.answers import decisions_of, offers
from workings.ensembles.stacked import RULES, BaseStacking
from workings.table.encoded import Encoded


class StackingClassifier(BaseStacking, Classifier):
    """A final classifier of the members' out-of-fold probabilities, decisions or predictions.

    Parameters
    ----------
    estimators : list of (str, classifier)
        Ours or scikit-learn's. "drop" in place of a classifier leaves it out.
    final_estimator : classifier, optional
        By default, `LogisticRegression`.
    cv : int, splitter, list of splits or "prefit", default=5
        A number gives stratified folds, shuffled with a fixed seed. With "prefit" the members are
        used as they are, and must not have learned from these rows.
    stack_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        "auto" takes the first of those that a member has.
    passthrough : bool, default=False
        Whether the final model gets the table's own columns too.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.
    verbose : int, default=0

    Attributes
    ----------
    estimators_ : list of classifiers
        Fitted on all the rows.
    named_estimators_ : Bunch
    final_estimator_ : classifier
    stack_method_ : list of str

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> members = [("bayes", wk.NaiveBayes()), ("tree", wk.DecisionTreeClassifier())]
    >>> model = wk.StackingClassifier(members).fit(penguins.drop("species"), penguins["species"])
    >>> model.final_estimator_.feature_names_[:2].tolist()
    ['bayes: P(Adelie)', 'bayes: P(Chinstrap)']
    """

    _rules = RULES | {
        "final_estimator": NONE | CLASSIFIER,
        "stack_method": one_of("auto", "predict_proba", "decision_function", "predict"),
    }

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        stack_method: str = "auto",
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _final_offers(self, method: str) -> bool:
        return offers(self._final if hasattr(self, "_final") else self._final_template, method)

    @property
    def _has_probabilities(self) -> bool:
        return self._final_offers("predict_proba")

    def probabilities_encoded(self, table: Encoded) -> Array:
        return probabilities_of(self._final, self._stacked(table), self.classes_)

    def decisions_encoded(self, table: Encoded) -> Array | None:
        if not self._final_offers("decision_function"):
            return None
        return decisions_of(self._final, self._stacked(table), self.classes_)

    @available_if(lambda model: model._final_offers("decision_function"))
    def decision_function(self, X: Any) -> Array | None:
        """That of the final model."""
        return self.decisions_encoded(self._encode(X))


class StackingRegressor(BaseStacking, Regressor):
    """A final regressor of the members' out-of-fold predictions.

    The parameters and attributes are those of `StackingClassifier`. The default final model is
    a scaled `Ridge`, with its penalty chosen from 0.1, 1 and 10.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("body_mass_g"), penguins["body_mass_g"]
    >>> members = [("ridge", wk.Ridge()), ("tree", wk.DecisionTreeRegressor())]
    >>> of_ridge, of_tree = wk.StackingRegressor(members).fit(X, y).final_estimator_.coef_
    >>> bool(of_ridge > of_tree)
    True
    """

    _rules = RULES | {"final_estimator": NONE | REGRESSOR}

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())
