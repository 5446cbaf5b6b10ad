"""Quinlan's two classic learners, as settings of the one tree engine."""

from typing import Any

from workings.base.parameters import FLAG
from workings.trees.decision_tree import BaseTreeClassifier


class _Preset(BaseTreeClassifier):
    splitter, nominal_split, missing = "best", "multiway", "fractional"
    min_samples_split, min_impurity_decrease = 2, 0.0
    max_features, max_leaf_nodes, ccp_alpha = None, None, 0.0


class ID3Classifier(_Preset):
    """ID3: split on the highest information gain, with a branch for each level.

    Continuous columns get a threshold, and a row with a missing value is shared among the
    branches. The parameters are as in `DecisionTreeClassifier`.

    Examples
    --------
    >>> import workings as wk
    >>> weather = wk.load_sample("weather")
    >>> print(wk.ID3Classifier().fit(weather.drop("play"), weather["play"]).to_text())
    outlook = overcast: yes (4)
    outlook = rainy
    |   windy = FALSE: yes (3)
    |   windy = TRUE: no (2)
    outlook = sunny
    |   humidity = high: no (3)
    |   humidity = normal: yes (2)
    """

    _title = "ID3"

    def __init__(
        self,
        *,
        criterion: str = "entropy",
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        pruning: str | None = None,
        significance: float = 0.05,
        confidence: float = 0.25,
        validation_fraction: float = 1 / 3,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())


class C45Classifier(_Preset):
    """C4.5 release 8, with the defaults of Weka's J48.

    It splits on gain ratio, shares rows with missing values among the branches, and prunes by
    pessimistic error. A threshold is a training value, and costs log₂(thresholds tried)/rows
    of gain.

    Parameters
    ----------
    confidence : float, default=0.25
        Smaller values prune more.
    min_samples_leaf : int or float, default=2
        At least two branches of every split must have this many rows.
    subtree_raising : bool, default=True
        Whether pessimistic pruning may replace a split with its largest branch.
    pruning, significance, validation_fraction, max_depth, min_weight_fraction_leaf
        As in `DecisionTreeClassifier`, and so are `class_weight`, `random_state` and `n_jobs`.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> wk.C45Classifier().fit(penguins.drop("species"), penguins["species"]).get_n_leaves()
    9
    """

    _title = "C4.5"
    _follows_c45 = True
    _rules = _Preset._rules | {"subtree_raising": FLAG}
    criterion = "gain_ratio"

    def __init__(
        self,
        *,
        confidence: float = 0.25,
        min_samples_leaf: float = 2,
        subtree_raising: bool = True,
        pruning: str | None = "pessimistic",
        significance: float = 0.05,
        validation_fraction: float = 1 / 3,
        max_depth: int | None = None,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())
