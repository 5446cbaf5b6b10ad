"""AdaBoost: each member attends to the rows that the earlier ones got wrong."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from workings.base.estimator import class_positions, labelled_rows
from workings.base.members import CLASSIFIER, predictions_of
from workings.base.parameters import N_JOBS, NONE, RANDOM_STATE, Rules, number, whole
from workings.engines.compiling import Array
from workings.ensembles import adaboost_working, samme
from workings.ensembles.adaboost_reasons import are_plain_trees, of_voting_trees
from workings.ensembles.boosted import HIGHEST_RATE, Boosted
from workings.ensembles.rounds import Rounds
from workings.ensembles.stumps import Stumps
from workings.reasons.contributions import Contributions, Question
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.target import read_target
from workings.table.training import TrainingData


class AdaBoostClassifier(Boosted):
    """A weighted vote of members fitted in turn, by SAMME. A tie goes to the first class.

    Parameters
    ----------
    estimator : classifier, optional
        Ours or scikit-learn's, which must take `sample_weight`. By default, a tree of depth 1.
    n_estimators : int, default=50
        The most rounds.
    learning_rate : float, default=1.0
        It multiplies each member's say.
    random_state : int, optional
        It seeds members that have no seed of their own.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    estimators_ : list of classifiers
    estimator_weights_, estimator_errors_ : arrays of shape (n_estimators,)
        Each round's α and ε. They are 0 and 1 for the rounds that were not run.
    stop_reason_ : str
    feature_importances_ : array of shape (n_columns,)

    Examples
    --------
    >>> import workings as wk
    >>> X, y = [[1], [2], [3], [4], [5]], ["a", "a", "b", "b", "a"]
    >>> model = wk.AdaBoostClassifier(n_estimators=3).fit(X, y)
    >>> model.estimator_errors_.round(3).tolist(), model.score(X, y)
    ([0.2, 0.25, 0.167], 1.0)
    """

    _rules: ClassVar[Rules] = {
        "estimator": NONE | CLASSIFIER,
        "n_estimators": whole(1),
        "learning_rate": number(0, HIGHEST_RATE, "(]"),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def feature_importances_(self) -> Array:
        """The members' importances, averaged in proportion to their says."""
        importances = [member.feature_importances_ for member in self.estimators_]
        if any(len(own) != self.n_features_in_ for own in importances):
            raise AttributeError("The members' importances are of features, not of the columns.")
        return self.says @ np.array(importances) / (self.says.sum() or 1)

    def _staged_votes(self, table: Encoded) -> Iterator[Array]:
        """One array, which grows by each member's say."""
        votes, rows = np.zeros((table.n_rows, self.n_classes_)), np.arange(table.n_rows)
        for member, say in zip(self._members, self.says, strict=True):
            votes.ravel()[
                rows * self.n_classes_ + predictions_of(member, table, self.classes_)
            ] += say
            yield votes

    def votes(self, table: Encoded) -> Array:
        """For each row and class, the sum of the says of the members that choose it."""
        if isinstance(self._members, Stumps):
            return self._members.votes(table, self._threads)
        return self._alone(lambda: [*self._staged_votes(table)][-1], table)

    def staged_shares(self, table: Encoded) -> Iterator[Array]:
        stages = zip(self._staged_votes(table), self.says.cumsum(), strict=True)
        return (samme.settled(votes, total)[0] for votes, total in stages)

    def _shares(self, table: Encoded) -> Array:
        return samme.settled(self.votes(table), self.says.sum())[0]

    def predict_encoded(self, table: Encoded) -> Array:
        return samme.settled(self.votes(table), self.says.sum())[1]

    def probabilities_encoded(self, table: Encoded) -> Array:
        return samme.probabilities(self._shares(table))

    def decisions_encoded(self, table: Encoded) -> Array:
        return samme.decisions(self._shares(table))

    def decision_function(self, X: Any) -> Array:
        """(K·share − 1)/(K − 1), from each class's share of the say.

        With two classes, the second's less the first's.
        """
        return self.decisions_encoded(self._encode(X))

    def staged_decision_function(self, X: Any) -> Iterator[Array]:
        """As the `staged_` methods do, yield the result after each round."""
        return map(samme.decisions, self.staged_shares(self._encode(X)))

    def staged_predict_proba(self, X: Any) -> Iterator[Array]:
        return map(samme.probabilities, self.staged_shares(self._encode(X)))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        stages = self.staged_shares(self._encode(X))
        return (self.classes_.take(shares.argmax(axis=1)) for shares in stages)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        table, truth = self._encode(X), read_target(y, self._task)
        weights = labelled_rows(truth.is_labelled, table.n_rows, sample_weight)
        positions = class_positions(truth.classes, self.classes_)[truth.values]
        for shares in self.staged_shares(table):
            yield float(np.average(shares.argmax(axis=1) == positions, weights=weights))

    def contributions(self, question: Question) -> Contributions:
        if not are_plain_trees(self._members, self.schema_):
            return super().contributions(question)
        scale = samme.score_per_share(self.n_classes_) / (self.says.sum() or 1)
        return of_voting_trees(
            question, self._members, scale * self.says, self.classes_, self._threads
        )

    def _fit_working(self, data: TrainingData, record: Rounds) -> Working:
        return adaboost_working.of_fit(self, data, record)

    def _prediction_working(self, row: Encoded) -> Working:
        chosen = [predictions_of(member, row, self.classes_)[0] for member in self._members]
        return adaboost_working.of_prediction(self, row, np.array(chosen))
