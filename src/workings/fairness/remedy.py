"""What the remedies that go around any classifier share."""

from collections.abc import Sequence
from typing import Any

from workings.base.estimator import Classifier, State
from workings.base.members import CLASSIFIER, unwrapped
from workings.base.parameters import N_JOBS, NONE, RANDOM_STATE
from workings.ensembles.ensemble import Ensemble
from workings.ensembles.members import checked, member_seeds
from workings.fairness.groups import COLUMNS, Grouping, sensitive_positions
from workings.linear.logistic import LogisticRegression

REMEDY_RULES = {
    "estimator": NONE | CLASSIFIER,
    "sensitive": COLUMNS,
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}


class Remedy(Ensemble, Classifier):
    """It has one member, fitted on every row and column, and the groups that it knows."""

    _takes_sparse = False
    estimator: Any
    sensitive: Any
    random_state: Any
    _grouping: Grouping

    @property
    def _templates(self) -> list[Any]:
        return [LogisticRegression(scale=True) if self.estimator is None else self.estimator]

    @property
    def estimator_(self) -> Any:
        """The fitted classifier inside."""
        self.require_fitted()
        return unwrapped(self._members[0])

    @property
    def groups_(self) -> list[str]:
        self.require_fitted()
        return self._grouping.names

    def _draw_seed(self) -> int:
        return member_seeds(self.random_state, 1)[0]

    def saved_state(self) -> State:
        return {**super().saved_state(), **self._grouping.to_state()}

    def restore_members(self, members: Sequence[Any]) -> None:
        if len(members) != 1 or len(members[0].classes_) != len(self.classes_):
            raise ValueError("it must hold one classifier, with the same classes")
        self._members = [checked(members[0], self.schema_, self.classes_)]

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        columns = sensitive_positions(self.sensitive, self.schema_)
        self._grouping = Grouping.from_state(state, self.schema_, columns)
