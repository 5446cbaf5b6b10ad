"""Decision trees for classification and regression."""

from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import Bunch

from workings.base.estimator import Classifier, Estimator, Regressor, State
from workings.base.parameters import NONE, number, one_of
from workings.engines.compiling import Array
from workings.engines.trees.flow import Flow
from workings.engines.trees.nodes import Trees
from workings.engines.trees.pruning import cost_complexity_path
from workings.engines.trees.statistics import importances
from workings.engines.trees.validation import check_trees
from workings.reasons.contributions import Contributions, Question
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.identifiers import without_identifiers
from workings.table.schema import Kind
from workings.table.training import TrainingData
from workings.trees.contributions import of_trees
from workings.trees.fit_working import fit_working
from workings.trees.fitting import TreeFit, fit_tree
from workings.trees.path_working import path_working
from workings.trees.printing import Wording
from workings.trees.settings import CLASS_WEIGHT, CRITERIA, GROWTH_RULES, columns_tried, row_sizes
from workings.trees.structure import Tree

_TREE_RULES = GROWTH_RULES | {
    "splitter": one_of("best"),
    "nominal_split": one_of("subset", "multiway"),
    "missing": one_of("learn", "fractional"),
    "validation_fraction": number(0, 1, "()"),
}


class BaseTree(Estimator):
    """What every single tree can do. Settings that a subclass does not offer are fixed here."""

    _title = "Decision tree"
    _follows_c45: ClassVar[bool] = False
    class_weight: Any = None
    subtree_raising: bool = False
    criterion: str
    max_features: Any
    tree_: Tree

    def _learn(self, data: TrainingData) -> TreeFit:
        if self.nominal_split == "subset":  # ID3's textbook weakness is kept.
            data = without_identifiers(data, row_sizes(data.weights))
        fit = fit_tree(self, data)
        self.adopt(fit.tree.arrays)
        return fit

    def adopt(self, arrays: Trees) -> None:
        """Take a grown tree as this model's, once it has its columns and classes."""
        n_classes = len(getattr(self, "classes_", ()))
        self.tree_ = Tree(arrays, n_classes, CRITERIA[self.criterion])
        self.max_features_ = columns_tried(self.max_features, self.n_features_in_)
        self.n_outputs_ = 1
        if n_classes:
            self.n_classes_ = n_classes

    def saved_state(self) -> State:
        return self.tree_.arrays._asdict()

    def restore_state(self, state: State) -> None:
        arrays = Trees(*(state[name] for name in Trees._fields))
        n_classes = len(getattr(self, "classes_", ()))
        check_trees(arrays, self.schema_.level_counts(Kind.NOMINAL), n_classes, is_forest=False)
        self.adopt(arrays)

    @property
    def wording(self) -> Wording:
        self.require_fitted()
        return Wording(self.schema_, self.target_name_, getattr(self, "classes_", None))

    def _fit_working(self, data: TrainingData, record: TreeFit) -> Working:
        return fit_working(self, self.wording, data, record)

    def _prediction_working(self, row: Encoded) -> Working:
        return path_working(self._title, self.wording, self.tree_, row, self._outputs(row)[0])

    def _outputs(self, table: Encoded) -> Array:
        return self.tree_.predict(table, self.tree_.end_nodes(table, self._threads))

    def contributions(self, question: Question) -> Contributions:
        return of_trees(question, lambda _: self.tree_, 1, self._threads)

    def to_text(self, max_depth: int | None = None) -> str:
        """The tree, a branch a line. A leaf gives its prediction, and (rows) or (rows/wrong)."""
        return "\n".join(self.wording.tree_lines(self.tree_, max_depth))

    def to_rules(self) -> list[str]:
        """An if-then rule for each leaf, with the tests on each column merged."""
        return self.wording.rules(self.tree_)

    def apply(self, X: Any) -> Array:
        """The node where each row ends: a leaf, or the split where it has no single branch."""
        table = self._encode(X)
        return self.tree_.end_nodes(table, self._threads)

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of shape (n_rows, n_nodes), with a 1 where a row reaches a node."""
        table = self._encode(X)
        levels = self.tree_.follow(table, Flow.from_root(np.ones(table.n_rows)))
        rows, nodes, _ = Flow.joined([reached for reached, _ in levels])
        shape = (table.n_rows, self.tree_.node_count)
        return sparse.csr_matrix((np.ones(len(rows), np.intp), (rows, nodes)), shape)

    def get_depth(self) -> int:
        self.require_fitted()
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        self.require_fitted()
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the total fall in impurity."""
        self.require_fitted()
        tree = self.tree_
        return importances(tree.arrays, tree.statistics, tree.criterion, self.n_features_in_)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and its `impurities` from each one on."""
        unpruned = clone(self)
        unpruned.ccp_alpha = 0.0
        tree = unpruned.fit(X, y, sample_weight).tree_
        alphas, risks = cost_complexity_path(tree.arrays, tree.risks)
        return Bunch(ccp_alphas=alphas, impurities=risks)


class BaseTreeClassifier(BaseTree, Classifier):
    _rules = _TREE_RULES | {
        "criterion": one_of("gini", "entropy", "log_loss", "gain_ratio"),
        "class_weight": CLASS_WEIGHT,
        "pruning": NONE | one_of("chi2", "reduced_error", "pessimistic"),
        "significance": number(0, 1, "(]"),
        "confidence": number(0, 0.5, "(]"),
    }

    def probabilities_encoded(self, table: Encoded) -> Array:
        return self._outputs(table)

    def predict_encoded(self, table: Encoded) -> Array:
        ends = self.tree_.end_nodes(table, self._threads)
        if self.tree_.is_leaf[ends].all():
            return self.tree_.winners[ends]
        return self.tree_.predict(table, ends).argmax(axis=1)


class DecisionTreeClassifier(BaseTreeClassifier):
    """A classification tree with exact splits, on nominal, ordinal and continuous columns.

    Of tied splits, the first column and the lowest threshold win.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss", "gain_ratio"}, default="gini"
        "gain_ratio" takes the highest ratio among the columns with at least the average gain.
    splitter : "best"
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_features, \
max_leaf_nodes, min_impurity_decrease, class_weight, random_state
        As in scikit-learn. A whole-number sample weight counts as that many rows.
    ccp_alpha : float, default=0.0
        The price of a leaf in cost-complexity pruning, which follows any other pruning.
    nominal_split : {"subset", "multiway"}, default="subset"
        Two sets of levels, or a branch for each level.
    missing : {"learn", "fractional"}, default="learn"
        Send missing values down the branch that gains most, or share the row among all branches.
    pruning : {None, "chi2", "reduced_error", "pessimistic"}, default=None
    significance : float, default=0.05
        For "chi2": the largest p-value at which a split is kept.
    confidence : float, default=0.25
        For "pessimistic": smaller values prune more.
    validation_fraction : float, default=1/3
        For "reduced_error": the share of the rows held out to prune with.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    tree_ : Tree
    classes_ : array of shape (n_classes,)
    feature_importances_ : array of shape (n_columns,)

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> tree = wk.DecisionTreeClassifier(max_depth=2)
    >>> print(tree.fit(penguins.drop("species"), penguins["species"]).to_text())
    flipper_length_mm ≤ 206.5 or missing
    |   bill_length_mm ≤ 43.35 or missing: Adelie (152/6)
    |   bill_length_mm > 43.35: Chinstrap (63/5)
    flipper_length_mm > 206.5
    |   island = Biscoe: Gentoo (122)
    |   island in {Dream, Torgersen}: Chinstrap (7/2)
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        nominal_split: str = "subset",
        missing: str = "learn",
        pruning: str | None = None,
        significance: float = 0.05,
        confidence: float = 0.25,
        validation_fraction: float = 1 / 3,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())


class DecisionTreeRegressor(BaseTree, Regressor):
    """A regression tree with exact splits. Each leaf predicts the mean of its rows.

    The parameters are those of `DecisionTreeClassifier`, except that `criterion` is
    "squared_error" and `pruning` is None or "reduced_error".

    Examples
    --------
    >>> import workings as wk
    >>> tree = wk.DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 30, 34])
    >>> tree.to_rules()
    ['if x0 ≤ 5 then y = 11 (2)', 'if x0 > 5 then y = 32 (2)']
    """

    _title = "Regression tree"
    _rules = _TREE_RULES | {
        "criterion": one_of("squared_error"),
        "pruning": NONE | one_of("reduced_error"),
    }

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        nominal_split: str = "subset",
        missing: str = "learn",
        pruning: str | None = None,
        validation_fraction: float = 1 / 3,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict_encoded(self, table: Encoded) -> Array:
        return self._outputs(table)[:, 0]
