"""What the classifiers that make use of unlabelled rows share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from sklearn.utils.metaestimators import available_if

from workings.base.estimator import Classifier, class_positions
from workings.base.members import CLASSIFIER, predictions_of, probabilities_of, unwrapped
from workings.base.parameters import N_JOBS, NONE, RANDOM_STATE
from workings.engines.compiling import Array
from workings.ensembles.answers import decisions_of, offers
from workings.ensembles.ensemble import Ensemble
from workings.ensembles.members import checked, name_of
from workings.labelling.pool import Pool
from workings.reasons.contributions import Contributions, Question
from workings.reasons.references import Typical
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData
from workings.trees.forest import RandomForestClassifier

POOL_RULES = {"estimator": NONE | CLASSIFIER, "random_state": RANDOM_STATE, "n_jobs": N_JOBS}


class PoolClassifier(Ensemble, Classifier):
    """It chooses what one classifier learns from, and then answers as that classifier does."""

    _may_lack_member: ClassVar[bool] = False
    estimator: Any
    random_state: Any

    @abstractmethod
    def _learn_pool(self, pool: Pool, data: TrainingData) -> Any:
        """Set `_members`. What it returns is passed to `_fit_working`."""

    def _learn_members(self, data: TrainingData) -> Any:
        pool = Pool.of(data)
        self.schema_ = pool.table.schema
        self._typical = Typical.learn(pool.table, pool.weights)
        return self._learn_pool(pool, data)

    _learn = _learn_members  # The typical rows are of the whole pool.

    @property
    def _templates(self) -> list[Any]:
        return [RandomForestClassifier() if self.estimator is None else self.estimator]

    @property
    def member(self) -> Any:
        self.require_fitted()
        return self._members[0]

    @property
    def estimator_(self) -> Any:
        """The fitted classifier inside."""
        return unwrapped(self.member)

    def _offers(self, method: str) -> bool:
        return offers((getattr(self, "_members", None) or self._templates)[0], method)

    @property
    def _has_probabilities(self) -> bool:
        return self._offers("predict_proba")

    def probabilities_encoded(self, table: Encoded) -> Array:
        return probabilities_of(self.member, table, self.classes_)

    def predict_encoded(self, table: Encoded) -> Array:
        return predictions_of(self.member, table, self.classes_)

    def decisions_encoded(self, table: Encoded) -> Array | None:
        if not self._offers("decision_function"):
            return None
        return decisions_of(self.member, table, self.classes_)

    @available_if(lambda model: model._offers("decision_function"))
    def decision_function(self, X: Any) -> Array:
        """That of `estimator_`."""
        table = self._encode(X)
        return decisions_of(self.member, table, self.classes_)

    def contributions(self, question: Question) -> Contributions:
        if not self._members_are_ours:
            return super().contributions(question)
        table = question.table.in_schema(self.member.schema_)
        return self.member.contributions(question._replace(table=table))

    def _prediction_working(self, row: Encoded) -> Working:
        working = self.member._prediction_working(row.in_schema(self.member.schema_))
        said = (
            f"{type(self).__name__} predicts with the {name_of(self.member)} that it fitted last."
        )
        return replace(working, conventions=[said, *working.conventions])

    def restore_members(self, members: Sequence[Any]) -> None:
        self._members = [checked(member, self.schema_, self.classes_) for member in members]
        every = list(range(len(self.classes_)))
        places = [class_positions(one.classes_, self.classes_).tolist() for one in members]
        if places != [every] and (members or not self._may_lack_member):
            raise ValueError("it must hold one classifier, with the same classes")
