"""Isolation forests."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workings.anomalies import isolation_working
from workings.anomalies.detector import DETECTOR_RULES, Detector
from workings.anomalies.subsamples import block_of, draw_samples, sample_shape
from workings.base.estimator import State
from workings.base.parameters import FLAG, N_JOBS, RANDOM_STATE, draw_seeds, one_of, share, whole
from workings.engines.anomalies.isolation import grow_trees, mean_path_length
from workings.engines.compiling import Array
from workings.engines.threads import parallel_reduce, spans
from workings.engines.trees.forest import average_leaves
from workings.engines.trees.layout import Joiner, breadth_first
from workings.engines.trees.nodes import Trees
from workings.engines.trees.validation import check_trees
from workings.notices import report_progress, warn
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Kind
from workings.table.training import TrainingData, unsupervised
from workings.trees.decision_tree import DecisionTreeRegressor

_ROWS_PER_TASK, _CELLS_PER_TASK = 1 << 12, 1 << 17


@dataclass(frozen=True)
class _Forest:
    trees: Trees
    rows: Array  # Each tree's sample,
    columns: Array  # and the columns that it may cut.


class IsolationForest(Detector):
    """Random cuts set an odd row apart sooner than a usual one.

    Parameters
    ----------
    n_estimators : int
    max_samples : "auto", int or float
        The rows that each tree draws, as a number or a share. "auto" is at most 256. A row's
        chance is in proportion to its weight.
    contamination : "auto", "tail" or float
        Sets the cut-off. "auto" is a score of 0.5. "tail" is a score that
        clean data seldom reaches. A float is the share of training rows to call outliers.
    max_features : int or float
        The columns that each tree may cut, as a number or a share.
    bootstrap : bool
        Whether a tree may draw a row more than once.
    warm_start : bool
        Keep the trees of the last fit, and add more.
    n_jobs, random_state, verbose

    Attributes
    ----------
    estimators_ : list of DecisionTreeRegressor
        Each takes the same tables as the forest, and predicts a row's path length.
    estimators_samples_, estimators_features_, max_samples_, offset_
        As in scikit-learn.

    Examples
    --------
    >>> import workings as wk
    >>> wk.IsolationForest(random_state=0).fit_predict([[1], [2], [2], [3], [40]])
    array([ 1,  1,  1,  1, -1])
    """

    _title, _symbol = "Isolation forest", "s"
    _rules = DETECTOR_RULES | {
        "n_estimators": whole(1),
        "max_samples": one_of("auto") | whole(1) | share("(]"),
        "max_features": whole(1) | share("(]"),
        "bootstrap": FLAG,
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
        "verbose": FLAG | whole(0),
        "warm_start": FLAG,
    }
    n_estimators: int
    max_samples: Any
    max_features: Any
    bootstrap: bool
    random_state: Any
    verbose: int
    warm_start: bool
    _forest: _Forest

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_samples: int | float | str = "auto",
        contamination: float | str = "auto",
        max_features: int | float = 1.0,
        bootstrap: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _is_resuming(self) -> bool:
        return bool(self.warm_start) and "_forest" in vars(self)

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, extend: bool = False
    ) -> TrainingData:
        if not self._is_resuming:
            return super()._training_data(X, y, sample_weight)
        # The earlier trees know each level by its code, so the columns stay as they were.
        return unsupervised(self._encode(X), sample_weight)

    def _learn(self, data: TrainingData) -> None:
        earlier = self._forest if self._is_resuming else None
        n_earlier = len(earlier.rows) if earlier else 0
        seeds = draw_seeds(self.random_state, self.n_estimators)[n_earlier:]
        shape = sample_shape(data, self.max_samples, self.max_features)
        if earlier:
            self._check_resuming(earlier, shape)
        rows, columns = draw_samples(data, shape, self.bootstrap, seeds)
        n_levels = self.schema_.level_counts(Kind.NOMINAL)

        def grow(batch: slice) -> Trees:
            report_progress(f"Growing tree {n_earlier + batch.start + 1}", self.verbose)
            return grow_trees(
                *block_of(data.table, rows[batch]), n_levels, columns[batch], seeds[batch]
            )

        most_rows = min(_ROWS_PER_TASK, _CELLS_PER_TASK // len(n_levels))
        batches = spans(len(seeds), most_rows // rows.shape[1])
        joiner = Joiner(len(batches) + bool(earlier))
        if earlier:
            joiner.add(earlier.trees)
        parallel_reduce(grow, batches, joiner.add, self._threads)
        drawn = data.given(rows)
        if earlier:
            drawn, columns = np.vstack([earlier.rows, drawn]), np.vstack([earlier.columns, columns])
        self._forest = _Forest(joiner.finish().read_only(), drawn, columns)
        self._set_cutoff(data)

    def _check_resuming(self, earlier: _Forest, shape: tuple[int, int]) -> None:
        if self.n_estimators < len(earlier.rows):
            raise ValueError(f"With warm_start, n_estimators must be at least {len(earlier.rows)}.")
        if shape != (earlier.rows.shape[1], earlier.columns.shape[1]):
            raise ValueError(
                "With warm_start, new trees must draw as many rows and columns as before."
            )
        if self.n_estimators == len(earlier.rows):
            warn("With warm_start, no trees are added unless n_estimators is raised.")

    def _usual_cutoff(self) -> float:
        return 0.5

    def mean_paths(self, table: Encoded) -> Array:
        """E(h): each row's path length, averaged over the trees."""
        rows = table.block, table.n_rows, self.schema_.level_counts(Kind.NOMINAL)
        return average_leaves(self._forest.trees, *rows, 0, False, self._threads)[:, 0]

    def oddness_encoded(self, table: Encoded) -> Array:
        """s = 2^(−E(h)/c(sample size))."""
        usual = float(mean_path_length(np.array(self.max_samples_)))
        if not usual:
            return np.full(table.n_rows, 0.5)
        paths = self.mean_paths(table)
        # Rounding in the mean must not tip identical rows, whose E(h) is c, past 0.5.
        paths[np.abs(paths - usual) < 1e-12 * usual] = usual
        return np.exp2(np.divide(paths, -usual, out=paths), out=paths)

    @property
    def max_samples_(self) -> int:
        return self._forest.rows.shape[1]

    @property
    def estimators_samples_(self) -> list[Array]:
        return list(self._forest.rows)

    @property
    def estimators_features_(self) -> list[Array]:
        return list(self._forest.columns)

    @property
    def estimators_(self) -> list[DecisionTreeRegressor]:
        return [self.member(which) for which in range(len(self._forest.rows))]

    def member(self, which: int) -> DecisionTreeRegressor:
        member = DecisionTreeRegressor()
        member.remember(self.schema_, "h", None)
        member.adopt(breadth_first(self._forest.trees, which))
        return member

    def saved_state(self) -> State:
        samples = {"rows": self._forest.rows, "columns": self._forest.columns}
        return self._forest.trees._asdict() | samples | self._cutoff_state()

    def restore_state(self, state: State) -> None:
        trees = Trees(*(state[name] for name in Trees._fields))
        check_trees(trees, self.schema_.level_counts(Kind.NOMINAL), 0, is_forest=True)
        rows, columns = state["rows"], state["columns"]
        for drawn in (rows, columns):
            if drawn.dtype != np.int64 or drawn.ndim != 2 or len(drawn) != len(trees.roots):
                raise ValueError("its samples do not match its trees")
        if not rows.size or (trees.tallies["amount"] < 0).any():
            raise ValueError("its path lengths are out of range")
        self._forest = _Forest(trees.read_only(), rows, columns)
        self._restore_cutoff(state)

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        details = {"E(h)": self.mean_paths(data.table)}
        steps, oddness = isolation_working.fit_steps(self), self.oddness_encoded(data.table)
        return self._fit_steps(data, isolation_working.CONVENTIONS, steps, oddness, details)

    def _prediction_working(self, row: Encoded) -> Working:
        oddness = self.oddness_encoded(row)[0]
        steps = isolation_working.row_steps(self, row, oddness)
        return self._prediction_steps(isolation_working.CONVENTIONS, steps, oddness)
