"""Values that are odd for their context, such as 30 °C in January."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workings.anomalies import contextual_working
from workings.anomalies.detector import DETECTOR_RULES, Detector
from workings.anomalies.norms import LevelNorm, Norm, NumberNorm
from workings.anomalies.quantiles import copies_of
from workings.base.estimator import State
from workings.base.parameters import N_JOBS, NONE, Rule, one_of, whole
from workings.engines.compiling import Array
from workings.engines.trees.nodes import Trees
from workings.engines.trees.records import GINI, SQUARED_ERROR
from workings.engines.trees.validation import check_trees
from workings.notices import listed, suggestion
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.moments import first_extreme, too_extreme
from workings.table.schema import Kind
from workings.table.target import Target
from workings.table.training import TrainingData
from workings.trees.decision_tree import BaseTree, DecisionTreeClassifier, DecisionTreeRegressor
from workings.trees.structure import Tree

_COLUMNS = NONE | Rule(
    "a list of column names or positions",
    lambda v: (
        isinstance(v, list | tuple)
        and v
        and all(isinstance(c, str) or whole(0).accepts(c) for c in v)
    ),
)
_LEAST_LEAF = 20
_CLASSES = 32  # A tree tells apart this many of a column's commonest levels.
_ROWS_WORTH_A_SPLIT = 3  # The fall in Gini impurity, times the rows, that chance seldom gives.


class Expectation(NamedTuple):
    """What one column is usually like, in each context that its tree tells apart."""

    tree: Tree
    norm: Norm


class ContextualOutliers(Detector):
    """An outlier has a value that is far from those of the rows with a similar context.

    For each column that is judged, a tree groups the rows by the context columns. A value's z is
    its distance from its group's median, over the group's spread, or for a level the z that is as
    rare as the level is in that group. A row's score is its largest |z|.

    Parameters
    ----------
    context : list of names or positions, optional
        By default, each column's context is all the others.
    columns : list of names or positions, optional
        The columns to judge. By default, all that are not context.
    min_samples_leaf : "auto" or int
        The fewest rows in a group. "auto" is the root of the number of rows, and at least 20.
    contamination : "auto", "tail" or float
        Sets the cut-off. "auto" is Q3 + 1.5·IQR of the training scores. "tail" is a score that
        clean data seldom reaches. A float is the share of training rows to call outliers.
    n_jobs : int, optional

    Attributes
    ----------
    expectations_ : dict
        By the position of each column that is judged: its `tree`, and the `norm` of each group.
    offset_ : float

    Examples
    --------
    >>> import workings as wk
    >>> days = [[month, usual + day % 5] for month, usual in [("Jan", 0), ("Jul", 28)]
    ...         for day in range(31)]
    >>> wk.ContextualOutliers(context=[0]).fit(days).predict([["Jul", 30], ["Jan", 30]])
    array([ 1, -1])
    """

    _title = "Contextual outliers"
    _rules = DETECTOR_RULES | {
        "context": _COLUMNS,
        "columns": _COLUMNS,
        "min_samples_leaf": one_of("auto") | whole(2),
        "n_jobs": N_JOBS,
    }
    context: Any
    columns: Any
    min_samples_leaf: Any

    def __init__(
        self,
        context: Sequence[str | int] | None = None,
        *,
        columns: Sequence[str | int] | None = None,
        min_samples_leaf: int | str = "auto",
        contamination: float | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _positions(self, parameter: str) -> list[int]:
        names = [self.schema_.name(column) for column in range(self.n_features_in_)]
        given = getattr(self, parameter) or ()
        for item in given:
            if item not in (names if isinstance(item, str) else range(len(names))):
                advice = suggestion(str(item), names)
                raise ValueError(f"{parameter} has {item!r}, which is not a column. {advice}")
        return sorted({names.index(item) if isinstance(item, str) else int(item) for item in given})

    def _judged(self) -> list[int]:
        context, columns = self._positions("context"), self._positions("columns")
        if both := [self.schema_.name(column) for column in columns if column in context]:
            raise ValueError(f"{listed(both)} cannot be in both context and columns.")
        columns = columns or [c for c in range(self.n_features_in_) if c not in context]
        if not columns:
            raise ValueError("Every column is context, so there is none to judge.")
        return columns

    def _learn(self, data: TrainingData) -> None:
        copies, context = copies_of(data), self._positions("context")
        self.expectations_: dict[int, Expectation] = {}
        for column in self._judged():
            own = set(context or range(self.n_features_in_)) - {column}
            values = data.table.column(column)
            tree = self._grouping(data, copies, own, column)
            kind = LevelNorm if self._is_nominal(column) else NumberNorm
            norm = kind.learn(
                values, copies, tree.end_nodes(data.table, self._threads), tree.node_count
            )
            if isinstance(norm, NumberNorm) and first_extreme(norm.spreads) is not None:
                raise too_extreme(self.schema_.name(column))
            self.expectations_[column] = Expectation(tree, norm)
        self._set_cutoff(data)

    def _is_nominal(self, column: int) -> bool:
        return self.schema_[column].kind == Kind.NOMINAL

    def _grouping(self, data: TrainingData, copies: Array, context: set[int], column: int) -> Tree:
        """A tree that predicts the column's ranks, so that outliers cannot shape it, or levels."""
        values = data.table.column(column)
        rows = np.flatnonzero(values == values)
        rows = rows if len(rows) else np.zeros(1, np.intp)
        places = np.unique(values[rows], return_inverse=True)[1]
        counts = np.bincount(places, copies[rows])
        least = self.min_samples_leaf
        least = max(_LEAST_LEAF, math.isqrt(int(counts.sum()))) if least == "auto" else least
        learner: BaseTree = DecisionTreeRegressor()
        target = Target("rank", (counts.cumsum() - counts / 2)[places], None)
        if self._is_nominal(column):
            learner = DecisionTreeClassifier(
                min_impurity_decrease=_ROWS_WORTH_A_SPLIT / counts.sum()
            )
            classes = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _CLASSES - 1)
            target = Target("level", classes[places].astype(np.int32), np.arange(classes.max() + 1))
        # The other columns are blanked, so that the tree numbers columns as the table does.
        blank = np.zeros(len(rows), np.float32)
        cells = [
            data.table.column(c)[rows] if c in context else blank
            for c in range(self.n_features_in_)
        ]
        weights = None if data.weights is None else copies[rows]
        lesson = TrainingData(
            Encoded(self.schema_, len(rows), cells), target, weights, len(rows), None
        )
        learner.set_params(min_samples_leaf=least, n_jobs=self._threads).fit_encoded(lesson)
        return self._tree(column, learner.tree_.arrays)

    def _tree(self, column: int, arrays: Trees) -> Tree:
        return Tree(arrays, *((_CLASSES, GINI) if self._is_nominal(column) else (0, SQUARED_ERROR)))

    def z_of(self, column: int, table: Encoded) -> tuple[Array, Array]:
        """Each row's z in one column, which is NaN for a gap, and its group."""
        tree, norm = self.expectations_[column]
        groups = tree.end_nodes(table, self._threads)
        return norm.z(table.column(column), groups), groups

    def worst_columns(self, table: Encoded) -> tuple[Array, Array]:
        """Each row's largest |z|, and the first column that has it."""
        sizes, columns = np.zeros(table.n_rows), np.full(table.n_rows, min(self.expectations_))
        for column in self.expectations_:
            z = np.abs(self.z_of(column, table)[0])
            columns[z > sizes], sizes = column, np.fmax(sizes, z)
        return sizes, columns

    def oddness_encoded(self, table: Encoded) -> Array:
        return self.worst_columns(table)[0]

    def saved_state(self) -> State:
        state = self._cutoff_state()
        for column, (tree, norm) in self.expectations_.items():
            state |= {f"column{column}_{key}": a for key, a in tree.arrays._asdict().items()}
            state |= norm.state(f"column{column}")
        return state

    def restore_state(self, state: State) -> None:
        self.expectations_, n_levels = {}, self.schema_.level_counts(Kind.NOMINAL)
        for column in self._judged():
            arrays = Trees(*(state[f"column{column}_{key}"] for key in Trees._fields))
            check_trees(arrays, n_levels, _CLASSES * self._is_nominal(column), is_forest=False)
            kind = LevelNorm if self._is_nominal(column) else NumberNorm
            norm = kind.restore(state, f"column{column}", len(arrays.nodes))
            self.expectations_[column] = Expectation(self._tree(column, arrays), norm)
        self._restore_cutoff(state)

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        oddness, columns = self.worst_columns(data.table)
        names = np.array([self.schema_.name(c) for c in range(self.n_features_in_)], object)
        conventions, steps = (
            contextual_working.conventions(self),
            contextual_working.fit_steps(self),
        )
        return self._fit_steps(data, conventions, steps, oddness, {"oddest column": names[columns]})

    def _prediction_working(self, row: Encoded) -> Working:
        oddness = self.oddness_encoded(row)[0]
        steps = contextual_working.row_steps(self, row, oddness)
        return self._prediction_steps(contextual_working.conventions(self), steps, oddness)
