"""How AdaBoost gets its members: from rounds of fitting, or from a file."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workings.base.estimator import Classifier, State
from workings.base.members import fitted, is_ours, predictions_of
from workings.base.model import Model
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.ensembles.stumps import StumpGrower
from workings.ensembles.ensemble import Ensemble
from workings.ensembles.members import checked, member_seeds, rows_for, takes_weights
from workings.ensembles.rounds import Ending, Rounds, boost, first_weights
from workings.ensembles.stumps import Stumps, default_stump, is_default_stump
from workings.notices import counted, warn
from workings.table.encoded import Encoded
from workings.table.schema import Kind
from workings.table.training import TrainingData

HIGHEST_RATE = 1e6


def _total_weight(data: TrainingData) -> float:
    return float(data.n_rows if data.weights is None else data.weights.sum())


class Boosted(Ensemble, Classifier):
    estimator: Any
    n_estimators: int
    learning_rate: float
    random_state: Any

    @property
    def _templates(self) -> list[Any]:
        return [default_stump() if self.estimator is None else self.estimator]

    def _learn_members(self, data: TrainingData) -> Rounds:
        is_default = self.estimator is None or is_default_stump(self.estimator)
        data = rows_for(self._templates[0], data)
        rounds = (self._boost_stumps if is_default else self._boost_any)(data, first_weights(data))
        self._adopt(np.array(rounds.errors), np.array(rounds.says), rounds.ending)
        if rounds.ending in (Ending.NO_START, Ending.COLLAPSED):
            after = counted(len(rounds.says), "round")
            warn(f"AdaBoost stopped after {after}. {self.stop_reason_}")
        return rounds

    def _boost(self, grow: Any, weights: Array) -> Rounds:
        return boost(grow, weights, len(self.classes_), self.n_estimators, self.learning_rate)

    def _alone(self, action: Callable[[], Any], table: Encoded) -> Any:
        """As one task, so that what the members warn of is said once."""
        return self._map(lambda _: action(), [None], table)[0]

    def _boost_stumps(self, data: TrainingData, weights: Array) -> Rounds:
        table, classes = data.table, (data.target.values, data.n_classes)
        n_levels = table.schema.level_counts(Kind.NOMINAL)
        grower = StumpGrower(table.by_column, n_levels, *classes, weights, self._threads)
        rounds = self._boost(grower.grow, weights)
        arrays = grower.finish(len(rounds.says), _total_weight(data), table.cells)
        self._members = Stumps(arrays, np.array(rounds.says), self)
        return rounds

    def _boost_any(self, data: TrainingData, weights: Array) -> Rounds:
        if not takes_weights(self.estimator):
            name = type(self.estimator).__name__
            raise ValueError(
                f"AdaBoost needs an estimator that takes sample_weight, unlike {name}."
            )
        seeds = iter(member_seeds(self.random_state, self.n_estimators))
        template = self._within_threads(self.estimator)
        members: list[Any] = []

        def grow() -> Array:
            given: Array | None = weights.copy()
            if is_ours(self.estimator):  # To ours a weight is a number of rows.
                given = weights * _total_weight(data) if members else data.weights
            members.append(fitted(template, replace(data, weights=given), next(seeds)))
            return predictions_of(members[-1], data.table, self.classes_) != data.target.values

        rounds = self._alone(lambda: self._boost(grow, weights), data.table)
        self._members = members[: len(rounds.says)]
        return rounds

    def _adopt(self, errors: Array, says: Array, ending: Ending) -> None:
        n_unused = self.n_estimators - len(says)
        self.estimator_errors_ = np.append(errors, np.ones(n_unused))
        self.estimator_weights_ = np.append(says, np.zeros(n_unused))
        self.stop_reason_, self.n_classes_ = ending.value, len(self.classes_)
        self.estimator_ = self._templates[0]

    @property
    def says(self) -> Array:
        """The α of each of `estimators_`."""
        return self.estimator_weights_[: len(self._members)]

    @property
    def _sums_reasons(self) -> bool:
        return isinstance(self._members, Stumps)

    def saved_members(self) -> Sequence[Model]:
        return () if isinstance(self._members, Stumps) else self._members

    def saved_state(self) -> State:
        stumps = self._members.arrays._asdict() if isinstance(self._members, Stumps) else {}
        return {
            **super().saved_state(),
            **stumps,
            "says": self.estimator_weights_,
            "errors": self.estimator_errors_,
            "ending": np.array(
                [len(self._members), list(Ending).index(Ending(self.stop_reason_))], float
            ),
        }

    def restore_members(self, members: Sequence[Any]) -> None:
        self._members = [checked(member, self.schema_, self.classes_) for member in members]

    def restore_state(self, state: State) -> None:
        count, ending = map(int, saved_array(state, "ending", (2,), 0))
        errors, says = (
            saved_array(state, key, (self.n_estimators,), 0)[:count] for key in ("errors", "says")
        )
        if not self._members:
            self._members = Stumps.from_state(state, says, self)
        if len(self._members) != len(says) or says.max() > 1e3 * HIGHEST_RATE:
            raise ValueError("its members do not match its rounds")
        self._adopt(errors, says, list(Ending)[ending])
        super().restore_state(state)
