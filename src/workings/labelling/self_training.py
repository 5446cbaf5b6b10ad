"""A classifier that also learns from its own surest guesses about the unlabelled rows."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from workings.base.estimator import State
from workings.base.members import UNFROZEN_CLASSIFIER, fitted
from workings.base.parameters import NONE, number, one_of, whole
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.ensembles.answers import offers
from workings.ensembles.ensemble import VERBOSE
from workings.ensembles.members import member_seeds, name_of, takes_weights
from workings.labelling import self_training_working
from workings.labelling.confidence import has_confidence
from workings.labelling.pool import NO_LABEL, Pool, whole_numbers
from workings.labelling.pool_classifier import POOL_RULES, PoolClassifier
from workings.labelling.pseudo_labels import ENDINGS, Course, Policy, self_train
from workings.notices import warn
from workings.steps.working import Working
from workings.table.training import TrainingData

if TYPE_CHECKING:
    import polars as pl

_USUAL = {"threshold": 0.75, "k_best": 10}  # scikit-learn's.
_USUAL_MARKS = {-1: "−1", "-1": "−1", "": "empty text"}  # Elsewhere, of an unlabelled row.


class SelfTrainingClassifier(PoolClassifier):
    """Fit on the labelled rows, add the surest guesses about the others, and fit again.

    A row is unlabelled if its label is missing (None or NaN). −1 is a label.

    Parameters
    ----------
    estimator : classifier, optional
        Ours or scikit-learn's. By default, a random forest.
    threshold : float, optional
        Add the rows whose highest probability is above this: 0.75 for `criterion="threshold"`.
    criterion : {"auto", "balanced", "threshold", "k_best"}, default="auto"
        "auto" follows whichever of `threshold` and `k_best` is given, and is otherwise "balanced".
        That adds a fifth of the rows in each of four rounds, in the classes' given proportions.
        The guesses weigh at most half as much as the given labels, and a round is undone if it
        leaves more of the given labels wrong than the first model did.
    k_best : int, optional
        Add this many rows a round: 10 for `criterion="k_best"`. On a tie, the earlier rows.
    max_iter : int or None, default=10
        The most rounds.
    verbose : bool, default=False
    random_state : int, optional
        For an estimator that has no seed of its own.
    n_jobs : int, optional
        For one of our estimators that has no limit of its own.

    Attributes
    ----------
    estimator_ : classifier
    transduction_ : array of shape (n_rows,)
        Each row's label in the last fit. If any has none, these are objects, and it is None.
    labeled_iter_ : array of shape (n_rows,)
        The round in which each row was labelled: 0 if its label was given, and −1 if never.
    history_ : polars frame
        Each guess that was added: its round, row, label and confidence.
    n_iter_ : int
    termination_condition_ : {"max_iter", "no_change", "all_labeled", "enough", "worse"}
        The last two are of "balanced": its rounds were done, or one was undone.

    Examples
    --------
    >>> import workings as wk
    >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low", None, None, None, None, "high"]
    >>> model = wk.SelfTrainingClassifier(wk.LogisticRegression(), threshold=0.8).fit(X, y)
    >>> model.transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    """

    _rules = POOL_RULES | {
        "estimator": NONE | UNFROZEN_CLASSIFIER,
        "threshold": NONE | number(0, 1),
        "criterion": one_of("auto", "balanced", "threshold", "k_best"),
        "k_best": NONE | whole(1),
        "max_iter": NONE | whole(0),
        "verbose": VERBOSE,
    }
    criterion: str
    max_iter: int | None
    verbose: bool

    def __init__(
        self,
        estimator: Any = None,
        threshold: float | None = None,
        criterion: str = "auto",
        k_best: int | None = None,
        max_iter: int | None = 10,
        verbose: bool = False,
        *,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def policy(self) -> Policy:
        given: dict[str, Any] = {n: v for n in _USUAL if (v := getattr(self, n)) is not None}
        criterion = next(iter(given), "balanced") if self.criterion == "auto" else self.criterion
        for name, value in given.items():
            if name != criterion and (value != _USUAL[name] or self.criterion == "auto"):
                raise ValueError(f"{name} has no effect when the criterion is {criterion!r}.")
        threshold, k_best = (_USUAL | given).values()
        can_weigh = takes_weights(self._templates[0])
        return Policy(criterion, threshold, int(k_best), self.max_iter, can_weigh)

    def _learn_pool(self, pool: Pool, data: TrainingData) -> Course:
        policy, template = self.policy, self._within_threads(self._templates[0])
        (seed,) = member_seeds(self.random_state, 1)
        first = fitted(template, replace(data, unlabelled=None), seed)
        _require_confidence(first, policy.criterion)
        marks = [_USUAL_MARKS[one] for one in pool.classes.tolist() if one in _USUAL_MARKS]
        if marks and data.unlabelled is None:
            advice = "mark such rows with None or NaN"
            warn(f"No row is unlabelled. Here {marks[0]} is a class: {advice}.")
        course = self_train(pool, first, lambda d: fitted(template, d, seed), policy, self.verbose)
        self._members = [course.member]
        self.n_iter_, self.termination_condition_ = course.n_iter, course.ending
        self._keep_history(course, max(data.n_given, pool.table.n_rows))
        return course

    def _keep_history(self, course: Course, n_rows: int) -> None:
        places = course.start.places
        self._labels, self.labeled_iter_ = np.full((2, n_rows), NO_LABEL)
        self._labels[places] = course.end.target.values
        self.labeled_iter_[places[course.start.labelled]] = 0
        self._confidences = np.zeros(n_rows)
        for count, added in enumerate(course.rounds, 1):
            self.labeled_iter_[places[added.rows]] = count
            self._confidences[places[added.rows]] = added.confidences

    @property
    def transduction_(self) -> Array:
        self.require_fitted()
        if self._labels.min() != NO_LABEL:
            return self.classes_[self._labels]
        return np.array([*self.classes_.tolist(), None], object)[self._labels]

    @property
    def history_(self) -> "pl.DataFrame":
        import polars as pl

        self.require_fitted()
        rows = np.flatnonzero(self.labeled_iter_ > 0)
        labels = pl.Series(self.classes_.tolist()).gather(self._labels[rows])
        guesses = {"row": rows, "label": labels, "confidence": self._confidences[rows]}
        history = pl.DataFrame({"round": self.labeled_iter_[rows]} | guesses)
        return history.sort("round", "confidence", "row", descending=[False, True, False])

    def _fit_working(self, data: TrainingData, record: Course) -> Working:
        return self_training_working.of_fit(self, data, record)

    def saved_state(self) -> State:
        return {
            **super().saved_state(),
            "labels": self._labels.astype(float),
            "rounds": self.labeled_iter_.astype(float),
            "confidences": self._confidences,
            "n_iter": np.array([self.n_iter_], float),
            "ending": np.array([ENDINGS.index(self.termination_condition_)], float),
        }

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        (self.n_iter_,) = whole_numbers(state, "n_iter", 0, 2**31).tolist()
        (ending,) = whole_numbers(state, "ending", 0, len(ENDINGS)).tolist()
        self.termination_condition_ = ENDINGS[ending]
        self._labels = whole_numbers(state, "labels", NO_LABEL, len(self.classes_))
        self.labeled_iter_ = whole_numbers(state, "rounds", -1, self.n_iter_ + 1)
        self._confidences = saved_array(state, "confidences", self._labels.shape, 0)
        if not np.array_equal(self._labels < 0, self.labeled_iter_ < 0):
            raise ValueError("its rounds do not match its labels")


def _require_confidence(member: Any, criterion: str) -> None:
    if not has_confidence(member):
        raise ValueError(f"{name_of(member)} gives no probabilities or scores to choose rows by.")
    if criterion == "threshold" and not offers(member, "predict_proba"):
        raise ValueError(
            f"A threshold needs probabilities, and {name_of(member)} gives none. Leave threshold "
            "and criterion out, or use k_best."
        )
