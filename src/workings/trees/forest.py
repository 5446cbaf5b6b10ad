"""Random forests."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from workings.base.class_weights import balancing_weights, row_masses
from workings.base.estimator import Classifier, Estimator, Regressor, State
from workings.base.parameters import FLAG, NONE, Rule, draw_seeds, number, one_of, whole
from workings.engines.compiling import Array
from workings.engines.trees import records
from workings.engines.trees.bootstrap import Lottery, draw_samples
from workings.engines.trees.forest import average_leaves, average_out_of_bag, grow_forest
from workings.engines.trees.grower import Problem, make_entries
from workings.engines.trees.layout import breadth_first
from workings.engines.trees.nodes import Trees
from workings.engines.trees.pruning import prune_by_cost_complexity
from workings.engines.trees.statistics import rebuild
from workings.engines.trees.thresholds import place_thresholds
from workings.engines.trees.validation import check_trees
from workings.notices import counted, warn
from workings.reasons.contributions import Contributions, Question
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.identifiers import identifier_conventions, without_identifiers
from workings.table.schema import Kind
from workings.table.training import TrainingData
from workings.trees import forest_working
from workings.trees.contributions import of_trees
from workings.trees.decision_tree import BaseTree, DecisionTreeClassifier, DecisionTreeRegressor
from workings.trees.settings import (
    CLASS_WEIGHT,
    GROWTH_RULES,
    Sample,
    growth_rules,
    pose,
    row_sizes,
)
from workings.trees.structure import Tree

_FOREST_RULES = GROWTH_RULES | {
    "n_estimators": whole(1),
    "bootstrap": FLAG,
    "oob_score": FLAG | Rule("a function of the targets and predictions", callable),
    "max_samples": NONE | number(0, ends="()"),
}


class _Members:
    """The trees as estimators of their own, which are built only if someone asks."""

    def __init__(self, arrays: Trees, template: BaseTree) -> None:
        self.arrays, self._template = arrays, template

    def tree(self, which: int) -> BaseTree:
        member = type(self._template)()
        member.__dict__.update(vars(self._template))
        member.adopt(breadth_first(self.arrays, which))
        return member

    @cached_property
    def trees(self) -> list[BaseTree]:
        return [self.tree(which) for which in range(len(self.arrays.roots))]

    @cached_property
    def importances(self) -> Array:
        total = sum(
            self.tree(which).feature_importances_ for which in range(len(self.arrays.roots))
        )
        return np.divide(total, np.sum(total) or 1)


def _bin_importance(data: TrainingData, masses: Array | None) -> Array:
    """Half of a column's bins follow the rows, and half rare classes or extreme targets."""
    by_row = np.ones(data.n_rows) if masses is None else masses + masses.mean() * 1e-9
    values = data.target.values
    by_target = 1 / np.bincount(values)[values] if data.n_classes else (values - values.mean()) ** 2
    return by_row / by_row.sum() + by_target / (by_target.sum() or 1)


class BaseForest(Estimator):
    _member: ClassVar[type[BaseTree]]
    _out_of_bag_name: ClassVar[str]
    class_weight: Any = None
    n_estimators: int
    bootstrap: bool
    oob_score: Any
    max_samples: Any
    ccp_alpha: float
    max_leaf_nodes: int | None
    random_state: Any

    def check_parameters(self) -> None:
        super().check_parameters()
        if not self.bootstrap and (self.oob_score or self.max_samples is not None):
            raise ValueError("oob_score and max_samples need bootstrap=True.")

    def _learn(self, data: TrainingData) -> Lottery | None:
        data = without_identifiers(data, row_sizes(data.weights))
        per_sample = self.class_weight == "balanced_subsample"
        class_weight = (None if self.bootstrap else "balanced") if per_sample else self.class_weight
        masses = row_masses(data, class_weight)
        total = data.n_rows if masses is None else float(masses.sum())
        lottery = Lottery.of(data.n_rows, self._n_draws(data), masses) if self.bootstrap else None

        sample = Sample(data.n_rows, total if lottery is None else lottery.n_draws)
        rules = growth_rules(self, data, sample)
        rules["absent_as_missing"], rules["sizes"] = True, records.SIZE_IS_ONE
        problem = pose(data, rules, sample, self._threads, importance=_bin_importance(data, masses))
        seeds = draw_seeds(self.random_state, self.n_estimators)
        sampler = partial(self._sample, problem, lottery, masses)
        one_by_one = bool(self.max_leaf_nodes or self.ccp_alpha)
        finish = partial(self._finish, data, problem)
        arrays = grow_forest(
            problem, sampler, data.n_rows, seeds, finish, one_by_one, self._threads
        )

        self._adopt(arrays)
        if self.oob_score and lottery is not None:
            outputs = average_out_of_bag(
                arrays, data.table.block, lottery, seeds, data.n_classes, self._threads
            )
            self._score_out_of_bag(data, outputs)
        return lottery

    def _n_draws(self, data: TrainingData) -> int:
        if self.max_samples is None:
            return data.n_rows
        is_share, sizes = isinstance(self.max_samples, float | np.floating), row_sizes(data.weights)
        n_rows = data.n_rows if sizes is None else sizes.sum()
        count = max(int(self.max_samples * (n_rows if is_share else 1)), 1)
        if count >= 2**31:
            raise ValueError(
                f"max_samples asks for {count:,} draws a tree. The limit is 2 billion."
            )
        return count

    def _sample(
        self, problem: Problem, lottery: Lottery | None, masses: Array | None, seeds: Array
    ) -> tuple[Array, Array]:
        classes = problem.targets.classes
        if lottery is None:
            n_rows = len(classes) or len(problem.targets.values)
            entries = make_entries(problem, np.ones(n_rows) if masses is None else masses)
            return np.tile(entries, len(seeds)), np.full(len(seeds), len(entries))
        entries, lengths = draw_samples(lottery, seeds, classes)
        if self.class_weight == "balanced_subsample":
            for part in np.split(entries, np.cumsum(lengths)[:-1]):
                by_class = balancing_weights(np.bincount(part["lane"], part["mass"]))
                part["mass"] *= by_class[part["lane"]]
        return entries, lengths

    def _finish(self, data: TrainingData, problem: Problem, arrays: Trees) -> Trees:
        place_thresholds(arrays.nodes, data.table.cells)
        if not self.ccp_alpha:
            return arrays
        tree = Tree(arrays, data.n_classes, int(problem.rules["criterion"]))
        verdicts = prune_by_cost_complexity(arrays, tree.risks, self.ccp_alpha)
        return rebuild(arrays, verdicts.is_split, tree.statistics)

    def _adopt(self, arrays: Trees) -> None:
        for name in ("oob_score_", self._out_of_bag_name):
            self.__dict__.pop(name, None)
        template = self._member(
            **{name: getattr(self, name) for name in [*GROWTH_RULES, "criterion"]}
        )
        template.remember(self.schema_, self.target_name_, getattr(self, "classes_", None))
        self._members = _Members(arrays, template)
        self.n_outputs_ = 1
        if self._n_classes:
            self.n_classes_ = self._n_classes

    def _score_out_of_bag(self, data: TrainingData, outputs: Array) -> None:
        from sklearn.metrics import accuracy_score, r2_score

        scored = ~np.isnan(outputs[:, 0])
        if not scored.all():
            warn(
                f"There is no out-of-bag prediction for {counted((~scored).sum(), 'row')} that "
                "every tree drew. They have NaN, and oob_score_ leaves them out. More trees help."
            )
        truth, guesses = data.target.values[scored], outputs[scored]
        if data.n_classes:
            truth, guesses = self.classes_[truth], self.classes_[guesses.argmax(axis=1)]
        else:
            guesses, outputs = guesses[:, 0], outputs[:, 0]
        usual = accuracy_score if data.n_classes else r2_score
        metric = self.oob_score if callable(self.oob_score) else usual
        self.oob_score_ = float(metric(truth, guesses)) if len(truth) > 1 else np.nan
        setattr(self, self._out_of_bag_name, data.for_given_rows(outputs))

    @property
    def _n_classes(self) -> int:
        return len(getattr(self, "classes_", ()))

    def _average(self, table: Encoded, winners_only: bool = False) -> Array:
        rows = table.block, table.n_rows, self.schema_.level_counts(Kind.NOMINAL)
        arrays = self._members.arrays
        return average_leaves(arrays, *rows, self._n_classes, winners_only, self._threads)

    def contributions(self, question: Question) -> Contributions:
        members, n_trees = self._members, len(self._members.arrays.roots)
        return of_trees(question, lambda which: members.tree(which).tree_, n_trees, self._threads)

    @property
    def estimators_(self) -> list[BaseTree]:
        """The trees, each a fitted estimator that takes the same tables as the forest."""
        self.require_fitted()
        return self._members.trees

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of a tree's fall in impurity, averaged over the trees."""
        self.require_fitted()
        return self._members.importances

    def apply(self, X: Any) -> Array:
        """The leaf that each row reaches in each tree, with shape (n_rows, n_trees)."""
        table = self._encode(X)
        ends = [member.tree_.end_nodes(table, self._threads) for member in self.estimators_]
        return np.stack(ends, axis=1)

    def saved_state(self) -> State:
        state = self._members.arrays._asdict()
        if hasattr(self, "oob_score_"):
            state["oob_score"] = np.array(self.oob_score_)
            state["oob_outputs"] = getattr(self, self._out_of_bag_name)
        return state

    def restore_state(self, state: State) -> None:
        arrays = Trees(*(state[name] for name in Trees._fields))
        check_trees(
            arrays, self.schema_.level_counts(Kind.NOMINAL), self._n_classes, is_forest=True
        )
        self._adopt(arrays.read_only())
        if "oob_score" in state:
            self.oob_score_ = float(state["oob_score"])
            setattr(self, self._out_of_bag_name, state["oob_outputs"])

    def _fit_working(self, data: TrainingData, record: Lottery | None) -> Working:
        working = forest_working.fit_working(self, self._members.tree, data, record)
        unused = identifier_conventions(data, row_sizes(data.weights))
        return replace(working, conventions=[*working.conventions, *unused])

    def _prediction_working(self, row: Encoded) -> Working:
        return forest_working.vote_working(self.estimators_, row, self._average(row)[0])


class RandomForestClassifier(BaseForest, Classifier):
    """Trees grown on bootstrap samples, each split chosen among a few random columns.

    A column with more than 255 values is searched in 255 bins, which are finest around the rows
    of rare classes, and exactly once a node's rows fall in few bins. Nominal columns split into
    two sets of levels.

    Parameters
    ----------
    n_estimators, criterion, max_depth, min_samples_split, min_samples_leaf, \
min_weight_fraction_leaf, max_features, max_leaf_nodes, min_impurity_decrease, bootstrap, \
oob_score, random_state, class_weight, ccp_alpha, max_samples
        As in scikit-learn. `criterion` may also be "gain_ratio".
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    estimators_ : list of DecisionTreeClassifier
    feature_importances_ : array of shape (n_columns,)
    oob_score_ : float
    oob_decision_function_ : array of shape (n_rows, n_classes)
        NaN for a row that every tree was grown on.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> forest = wk.RandomForestClassifier(oob_score=True, random_state=0)
    >>> forest.fit(penguins.drop("species"), penguins["species"]).oob_score_ > 0.97
    True
    """

    _member, _out_of_bag_name = DecisionTreeClassifier, "oob_decision_function_"
    _rules = _FOREST_RULES | {
        "criterion": one_of("gini", "entropy", "log_loss", "gain_ratio"),
        "class_weight": CLASS_WEIGHT | one_of("balanced_subsample"),
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def probabilities_encoded(self, table: Encoded) -> Array:
        return self._average(table)

    def predict_encoded(self, table: Encoded) -> Array:
        return self._average(table, winners_only=True)


class RandomForestRegressor(BaseForest, Regressor):
    """A random forest that averages regression trees.

    The parameters are those of `RandomForestClassifier`, except that `criterion` is
    "squared_error" and every column is tried by default. Bins are finest around extreme targets.
    With `oob_score`, `oob_prediction_` has each row's out-of-bag prediction.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("body_mass_g"), penguins["body_mass_g"]
    >>> wk.RandomForestRegressor(oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.8
    True
    """

    _member, _out_of_bag_name = DecisionTreeRegressor, "oob_prediction_"
    _rules = _FOREST_RULES | {"criterion": one_of("squared_error")}

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: Any = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict_encoded(self, table: Encoded) -> Array:
        return self._average(table)[:, 0]
