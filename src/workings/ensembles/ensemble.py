"""What every model that is made of other models has."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from workings.base.convergence import warn_unconverged
from workings.base.estimator import State, Supervised
from workings.base.foreign import Foreign, KeepsOrigin
from workings.base.members import fresh, is_ours, unwrapped
from workings.base.model import Model
from workings.base.parameters import FLAG, whole
from workings.engines.compiling import Array
from workings.engines.threads import parallel_reduce, stop_if_cancelled, thread_count
from workings.ensembles.members import takes_sparse
from workings.ensembles.repeats import warning_once, with_unconverged
from workings.reasons.references import References, Typical
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

Action = Callable[[Any], Any]

VERBOSE = FLAG | whole(0)

_CELLS_WORTH_THREADS = 1 << 13


def _in_turn(function: Action, tasks: Sequence[Any], collect: Action) -> None:
    for task in tasks:
        stop_if_cancelled()
        collect(function(task))


def _side_by_side(
    function: Action, tasks: Sequence[Any], collect: Action, n_jobs: int | None
) -> None:
    said: list[str] = []

    def unpack(outcome: tuple[Any, list[str]]) -> None:
        collect(outcome[0])
        said.extend(outcome[1])

    parallel_reduce(partial(with_unconverged, function), tasks, unpack, n_jobs)
    for message in said:
        warn_unconverged(message)


class Ensemble(KeepsOrigin, Supervised):
    """Its `_members` are ours, or are other libraries' models made to look like ours."""

    _members: Sequence[Any]

    @property
    @abstractmethod
    def _templates(self) -> list[Any]:
        """The unfitted models that the parameters ask for. They may not have been checked yet."""

    @property
    def _takes_sparse(self) -> bool:  # type: ignore[override]
        return all(map(takes_sparse, self._templates))

    def _refuse_sparse(self, table: Encoded) -> None:
        if table.is_sparse:  # Asking the members takes longer than predicting a row.
            super()._refuse_sparse(table)

    @property
    def _classes(self) -> Array | None:
        return getattr(self, "classes_", None)

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        self.require_fitted()
        return [unwrapped(member) for member in self._members]

    def fit_encoded(self, data: TrainingData) -> Any:
        return warning_once(super().fit_encoded, data)

    @abstractmethod
    def _learn_members(self, data: TrainingData) -> Any:
        """Set `_members`. What it returns is passed to `_fit_working`."""

    def _learn(self, data: TrainingData) -> Any:
        record = self._learn_members(data)
        self._typical = None if self._sums_reasons else Typical.learn(data.table, data.weights)
        return record

    @property
    def _sums_reasons(self) -> bool:
        """Whether its reasons always come from its members', so that it needs no typical rows."""
        return False

    def check_parameters(self) -> None:
        super().check_parameters()
        for template in filter(is_ours, self._templates):
            template.check_parameters()

    def _within_threads(self, template: Any) -> Any:
        """A copy of a model that works alone, which keeps to our `n_jobs` if it has none."""
        model = fresh(template, None)
        if is_ours(model) and getattr(model, "n_jobs", 0) is None:
            model.n_jobs = self._threads
        return model

    def _for_each(
        self, function: Action, tasks: Sequence[Any], table: Encoded, collect: Action
    ) -> None:
        """Many tasks share out the threads. A few take turns, so that each can use them all."""
        threads = thread_count(self._threads)
        is_large = table.n_rows * table.schema.n_columns >= _CELLS_WORTH_THREADS
        if threads < thread_count(None) or (is_large and len(tasks) >= 2 * threads):
            warning_once(_side_by_side, function, tasks, collect, self._threads)
        else:
            warning_once(_in_turn, function, tasks, collect)

    def _map(self, function: Action, tasks: Sequence[Any], table: Encoded) -> list[Any]:
        results: list[Any] = []
        self._for_each(function, tasks, table, results.append)
        return results

    def saved_members(self) -> Sequence[Model]:
        return self._members

    def saved_state(self) -> State:
        return {} if self._typical is None else self._typical.to_state()

    def restore_state(self, state: State) -> None:
        self._typical = None if self._sums_reasons else Typical.from_state(state, self.schema_)

    def reference_rows(self) -> References:
        return super().reference_rows() if self._typical is None else self._typical.references

    @property
    def _members_are_ours(self) -> bool:
        return not any(isinstance(member, Foreign) for member in self._members)
