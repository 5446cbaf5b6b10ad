"""What every model that is made of other models has."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from workings.base.convergence import warn_unconverged
from workings.base.estimator import Classifier, Regressor, State, Supervised, class_positions
from workings.base.foreign import Foreign, KeepsOrigin
from workings.base.members import CLASSIFIER, REGRESSOR, fitted, is_ours, unwrapped
from workings.base.model import Model
from workings.base.parameters import FLAG, draw_seeds, whole
from workings.engines.compiling import Array
from workings.engines.threads import parallel_reduce, stop_if_cancelled, thread_count
from workings.ensembles.repeats import warning_once, with_unconverged
from workings.linear.logistic import LogisticRegression
from workings.reasons.references import MOST_COLUMNS, References, Typical, reference_count
from workings.table.encoded import Encoded
from workings.table.schema import Schema
from workings.table.training import TrainingData

VERBOSE = FLAG | whole(0)

_CELLS_WORTH_THREADS = 1 << 13


def name_of(member: Any) -> str:
    return type(getattr(member, "foreign", member)).__name__


def takes_sparse(model: Any) -> bool:
    return bool((CLASSIFIER | REGRESSOR).accepts(model) and get_tags(model).input_tags.sparse)


def takes_weights(model: Any) -> bool:
    return is_ours(model) or has_fit_parameter(model, "sample_weight")


def member_seeds(random_state: Any, count: int) -> list[int]:
    """Small enough for any library. The first do not depend on how many there are."""
    return (draw_seeds(random_state, count) >> 33).tolist()


def fitted_on_part(model: Any, part: TrainingData, seed: int | None) -> Any:
    """Some rows may hold one class, which another library may refuse, and any model predicts."""
    is_foregone = part.n_classes == 1 and not is_ours(model)
    return fitted(LogisticRegression() if is_foregone else model, part, seed)


def suits(member: Any, schema: Schema, classes: Array | None) -> bool:
    """Whether a fitted model of ours can be asked about these columns, for these classes."""
    if not isinstance(member, Regressor if classes is None else Classifier):
        return False
    own = member.schema_
    return (
        (own.n_columns, own.names) == (schema.n_columns, schema.names)
        and all(own[at].kind == schema[at].kind for at in {*own.special, *schema.special})
        and (classes is None or class_positions(member.classes_, classes).min() >= 0)
    )


def checked(member: Any, schema: Schema, classes: Array | None) -> Any:
    """A loaded member. It takes its owner's own schema and classes if equal, to save recoding."""
    if not suits(member, schema, classes):
        raise ValueError("a member does not match its columns and classes")
    if member.schema_ == schema:
        member.schema_ = schema
    if classes is not None and np.array_equal(member.classes_, classes):
        member.classes_ = classes
    return member


def _typical_rows(data: TrainingData) -> Typical:
    """For reasons, where they are not the sum of the members'. A typical sparse row is empty."""
    if not data.table.is_sparse:
        return Typical.learn(data.table, data.weights)
    n_columns = data.table.schema.n_columns
    count = reference_count(n_columns) if n_columns <= MOST_COLUMNS else 0
    return Typical(np.zeros((count, n_columns)))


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
        with warning_once():
            return super().fit_encoded(data)

    @abstractmethod
    def _learn_members(self, data: TrainingData) -> Any:
        """Set `_members`. What it returns is passed to `_fit_working`."""

    def _learn(self, data: TrainingData) -> Any:
        self._typical = _typical_rows(data)
        return self._learn_members(data)

    def check_parameters(self) -> None:
        super().check_parameters()
        for template in filter(is_ours, self._templates):
            template.check_parameters()

    def _for_each(
        self,
        function: Callable[[Any], Any],
        tasks: Sequence[Any],
        table: Encoded,
        collect: Callable[[Any], object],
    ) -> None:
        """Many tasks share out the threads. A few take turns, so that each can use them all."""
        threads = thread_count(self._threads)
        is_large = table.n_rows * table.schema.n_columns >= _CELLS_WORTH_THREADS
        if threads < thread_count(None) or (is_large and len(tasks) >= 2 * threads):
            said: list[str] = []

            def unpack(outcome: tuple[Any, list[str]]) -> None:
                collect(outcome[0])
                said.extend(outcome[1])

            parallel_reduce(partial(with_unconverged, function), tasks, unpack, self._threads)
            for message in said:
                warn_unconverged(message)
            return
        for task in tasks:
            stop_if_cancelled()
            collect(function(task))

    def _map(
        self, function: Callable[[Any], Any], tasks: Sequence[Any], table: Encoded
    ) -> list[Any]:
        results: list[Any] = []
        self._for_each(function, tasks, table, results.append)
        return results

    def saved_members(self) -> Sequence[Model]:
        return self._members

    def saved_state(self) -> State:
        return self._typical.to_state()

    def restore_state(self, state: State) -> None:
        self._typical = Typical.from_state(state, self.schema_)

    def reference_rows(self) -> References:
        return self._typical.references

    @property
    def _members_are_ours(self) -> bool:
        return not any(isinstance(member, Foreign) for member in self._members)
