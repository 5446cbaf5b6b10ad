"""Keep the columns that say most about the target."""

from typing import Any

import numpy as np

from workings.base.estimator import State
from workings.base.folds import LEAVE_ONE_OUT, SPLITS
from workings.base.foreign import with_origin
from workings.base.members import CLASSIFIER, REGRESSOR, is_ours, task_of
from workings.base.parameters import FINITE, N_JOBS, NONE, Rule, one_of, share, whole
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.evaluation.plans import Plan
from workings.evaluation.trial import Trial
from workings.notices import warn
from workings.preparation import selection_working
from workings.preparation.correlation import Correlating
from workings.preparation.filters import Counting
from workings.preparation.selection_working import FILTERS, Choice
from workings.preparation.transformer import N_BINS, TableTransformer
from workings.preparation.wrappers import Judge, Round, search, simple_model, worths
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table
from workings.table.training import TrainingData, supervised

_WRAPPERS = "forward", "backward"
_USUAL_K, _USUAL_FOLDS = 10, 5
_DIGITS_COMPARED = 11


class FeatureSelector(TableTransformer):
    """Choose columns of any kind, for classes or amounts. They come back as they were given.

    A tie goes to the earlier column, and at least one column is kept.

    Parameters
    ----------
    method : str, default="adjusted_gain"
        A filter scores each column alone: "information_gain", "adjusted_gain" (the gain less its
        mean with shuffled labels, so that having many levels is no advantage), "gain_ratio",
        "pmi", "chi_squared" or "correlation". Filters rank a column of identifiers last.
        The wrappers, "forward" and "backward", add or drop one column at a time.
    k : int, optional
        The most columns to keep. With no threshold either, a filter keeps up to 10, and a
        wrapper keeps the columns that raise its score.
    threshold : float, optional
        A column is kept only if its score is above this.
    n_bins : int, optional
        For filters that count: numbers go in this many bins of equal frequency. By default, the
        cube root of the number of rows, up to 16.
    estimator : classifier or regressor, optional
        For wrappers, as are `cv` and `scoring`. By default `NaiveBayes` or `LinearRegression`.
    cv : int, splitter or list of splits, optional
        As for `evaluate`. By default, 5 shuffled folds.
    scoring : str or callable, optional
        As for `evaluate`. By default accuracy, or R².
    task : {"classification", "regression"}, optional
        By default, as the estimator or the target suggests.
    random_state : int or None, default=0
        Seeds a wrapper's folds, and its estimator if that has no seed.
    n_jobs : int, optional

    Attributes
    ----------
    scores_ : array of shape (n_columns,)
        For a wrapper, what each column added to the score when it was last tried.
    support_ : array of bool, of shape (n_columns,)

    Examples
    --------
    >>> import workings as wk
    >>> weather = wk.load_sample("weather")
    >>> wk.FeatureSelector(k=2).fit_transform(weather.drop("play"), weather["play"]).columns
    ['outlook', 'humidity']
    """

    _rules = {  # noqa: RUF012
        "method": one_of(*FILTERS, *_WRAPPERS),
        "k": NONE | whole(1),
        "threshold": NONE | FINITE,
        "n_bins": NONE | N_BINS,
        "estimator": NONE | CLASSIFIER | REGRESSOR,
        "cv": NONE | whole(2) | share("()") | one_of(LEAVE_ONE_OUT) | SPLITS,
        "scoring": NONE | Rule("a scorer or its name", lambda v: isinstance(v, str) or callable(v)),
        "task": NONE | one_of("classification", "regression"),
        "random_state": NONE | whole(0),
        "n_jobs": N_JOBS,
    }
    method: str
    k: int | None
    threshold: float | None
    n_bins: int | None
    estimator: Any
    cv: Any
    scoring: Any
    task: Any
    random_state: int | None

    def __init__(
        self,
        method: str = "adjusted_gain",
        *,
        k: int | None = None,
        threshold: float | None = None,
        n_bins: int | None = None,
        estimator: Any = None,
        cv: Any = None,
        scoring: Any = None,
        task: str | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, extend: bool = False
    ) -> TrainingData:
        self.check_parameters()
        task = self.task if self.estimator is None else task_of(self.estimator)
        if self.task not in (None, task):
            raise ValueError(f"task is {self.task!r}, but the estimator is for {task}.")
        # Correlation's own pass over the rows would show infinity.
        table = learn_table(X, self._threads, scan=self.method != "correlation")
        if self.estimator is not None and not is_ours(self.estimator):
            table = with_origin(table, X)
        return supervised(table, y, sample_weight, task)

    def _filter(self, data: TrainingData) -> tuple[list[int], Any]:
        given = {"estimator": self.estimator, "scoring": self.scoring}
        self._refuse_unused(given, "method='forward' and 'backward'")
        if self.cv is not None:  # Not an error, since scikit-learn's checks set it on any model.
            warn("cv is only for method='forward' and 'backward', so it is not used.")
        counting = Counting(data, self.n_bins)
        if self.method == "correlation":
            self.scores_ = Correlating(counting, self._threads).scores()
        else:
            self.scores_ = counting.scores(FILTERS[self.method].attribute, self._threads)
        identifiers = counting.identifiers()
        merits = np.round(self.scores_ / (np.abs(self.scores_).max() or 1), _DIGITS_COMPARED)
        merits[identifiers] = -np.inf
        ranked = np.argsort(-merits, kind="stable")
        kept = ranked if self.k else ranked[: len(ranked) - len(identifiers)]
        if self.threshold is not None:
            kept = kept[(self.scores_[kept] > self.threshold) & (merits[kept] > -np.inf)]
            if not len(kept):
                warn(f"No column scores above {self.threshold}, so only the best is kept.")
        kept = kept[: self.k or (_USUAL_K if self.threshold is None else None)]
        return (kept if len(kept) else ranked[:1]).tolist(), (counting, ranked, identifiers)

    def _wrap(self, data: TrainingData) -> tuple[list[int], tuple[Judge, list[Round]]]:
        cv = _USUAL_FOLDS if self.cv is None else self.cv
        plan = Plan(cv, self.scoring, random_state=self.random_state, n_jobs=self._threads)
        model = simple_model(data) if self.estimator is None else self.estimator
        judge = Judge(model, Trial(data, plan))
        kept, rounds = search(judge, self.method == "forward", self.k, self.threshold)
        self.scores_ = worths(rounds, self.n_features_in_, self.method == "forward")
        return kept, (judge, rounds)

    def _learn(self, data: TrainingData) -> Any:
        if self.method in (*_WRAPPERS, "correlation"):
            self._refuse_unused({"n_bins": self.n_bins}, "the filters that count")
        kept, record = self._wrap(data) if self.method in _WRAPPERS else self._filter(data)
        self.support_ = np.zeros(self.n_features_in_, bool)
        self.support_[kept] = True
        return record

    def get_support(self, indices: bool = False) -> Array:
        """Whether each column is kept or, with `indices`, the positions of those that are."""
        self.require_fitted()
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    def _names_out(self, names: list[str]) -> list[str]:
        return [names[at] for at in self.get_support(True)]

    def transform(self, X: Any) -> Any:
        """The columns that are kept, in their order in training."""
        return self.own_columns(X).picked(self.get_support(True).tolist())

    @property
    def _choice(self) -> Choice:
        self.require_fitted()
        return Choice(self.fitted_params_["method"], self.schema_, self.scores_, self.support_)

    def plot(self) -> Any:
        """Draw the scores with Matplotlib, and return the axes."""
        return Working("", [], [selection_working.scores_step(self._choice)]).plot()

    @property
    def parameters_in_use(self) -> dict[str, Any]:
        used = self.fitted_params_
        return used | {"scoring": None} if callable(used["scoring"]) else used  # Code is not saved.

    def saved_state(self) -> State:
        return {"scores": self.scores_, "support": self.support_.astype(float)}

    def restore_state(self, state: State) -> None:
        self.scores_ = saved_array(state, "scores", (self.n_features_in_,))
        self.support_ = saved_array(state, "support", (self.n_features_in_,)) == 1
        if not self.support_.any():
            raise ValueError("it keeps no column")

    def _fit_working(self, data: TrainingData, record: Any) -> Working:
        if self.method in _WRAPPERS:
            return selection_working.of_wrapper(self._choice, *record)
        return selection_working.of_filter(self._choice, *record)

    def _prediction_working(self, row: Encoded) -> Working:
        return selection_working.of_row(self._choice, row)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
