"""The probabilities of a hidden Markov model: naming them, checking them and saving them."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from workings.base.model import Facts, Model, State
from workings.base.plain import labels_from_plain, labels_to_plain
from workings.engines.compiling import Array
from workings.engines.sequences.chain import Emissions, Hmm
from workings.notices import counted
from workings.sequences import written
from workings.sequences.labels import as_labels
from workings.sequences.naming import Names
from workings.table.columns import label_text

_LIVE = "algorithm", "implementation", "n_jobs"
_SQUARINGS = 64


class ChainModel(Model):
    """A user may set any of the attributes, so they are checked at each use."""

    _attributes: ClassVar[Mapping[str, str]]  # By their letters in `params`.
    _read_when_predicting = *_LIVE, "random_state"
    _state_labels: Array | None = None
    sequence_name_: str | None = None  # The column that the command line told sequences apart by.

    n_components: int
    algorithm: str
    implementation: str
    random_state: Any
    startprob_: Array
    transmat_: Array

    @abstractmethod
    def _emissions(self, n_states: int) -> Emissions:
        """From the attributes, which the user may have set, so they are checked."""

    @abstractmethod
    def _feature_names(self) -> list[str]: ...

    @abstractmethod
    def _n_emission_parameters(self) -> int: ...

    @property
    def states_(self) -> Array:
        """The states' names: by default, their numbers. Set it to name them."""
        return np.arange(len(self.startprob_)) if self._state_labels is None else self._state_labels

    @states_.setter
    def states_(self, names: Any) -> None:
        self._state_labels = as_labels(names, "states")

    @property
    def names(self) -> Names:
        prefix = "" if self.states_.dtype.kind in "Ob" else "state "
        states = [prefix + label_text(state) for state in self.states_.tolist()]
        return Names(states, self._feature_names())

    def __sklearn_is_fitted__(self) -> bool:
        return all(hasattr(self, name) for name in self._attributes.values())

    @property
    def parameters_in_use(self) -> dict[str, Any]:
        is_set_by_hand = "fitted_params_" not in vars(self)
        return self.own_parameters if is_set_by_hand else super().parameters_in_use

    def probabilities(self) -> Hmm:
        """The attributes, checked, as the engine takes them."""
        self.require_fitted()
        if not all(self._rules[name].accepts(getattr(self, name)) for name in _LIVE):
            self.check_parameters()
        k, names = self.n_components, self._state_labels
        if k == 1 or "fitted_params_" in vars(self):
            k = np.size(self.startprob_)
        if names is not None and len(names) != k:
            raise ValueError(
                f"states_ has {counted(len(names), 'name')} for {counted(k, 'state')}."
            )
        start = written.distributions(self.startprob_, "startprob_", (k,))
        transitions = written.distributions(self.transmat_, "transmat_", (k, k), names)
        return Hmm(start, transitions, self._emissions(k))

    def get_stationary_distribution(self) -> Array:
        """The share of time spent in each state in the long run, starting as `startprob_` says."""
        start, transitions, _ = self.probabilities()
        power = (transitions + np.eye(len(start))) / 2  # Pausing removes any period.
        for _ in range(_SQUARINGS):
            power = power @ power
            power /= power.sum(axis=1, keepdims=True)
        return start @ power

    @property
    def n_parameters_(self) -> int:
        return len(self.probabilities().start) ** 2 - 1 + self._n_emission_parameters()

    def saved_facts(self) -> Facts:
        self.check_parameters()
        states = None if self._state_labels is None else labels_to_plain(self._state_labels)
        return {"states": states, "sequence": self.sequence_name_}

    def restore_facts(self, facts: Facts) -> None:
        if facts["states"] is not None:
            self.states_ = labels_from_plain(facts["states"])
        self.sequence_name_ = None if facts["sequence"] is None else str(facts["sequence"])

    def restore_state(self, state: State) -> None:
        for name in self._attributes.values():
            setattr(self, name, state[name.removesuffix("_")])
        self.probabilities()
