"""What a hidden Markov model can be asked, once it has probabilities."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from workings.base.memory import require_memory
from workings.base.model import Facts, Model, State
from workings.base.parameters import RANDOM_STATE, draw_seeds, whole
from workings.base.plain import labels_from_plain, labels_to_plain
from workings.engines.compiling import Array
from workings.engines.sequences.chain import Emissions, Hmm, Sequences, draw_path
from workings.engines.sequences.sweeps import Passes
from workings.engines.sequences.viterbi import best_paths, path_log
from workings.engines.ties import settle_ties
from workings.notices import counted, listed, warn
from workings.sequences import written
from workings.sequences.labels import are_positions, as_labels
from workings.sequences.layout import Observed
from workings.sequences.naming import Names
from workings.sequences.settings import ALGORITHMS
from workings.steps.working import Working
from workings.table.columns import label_text

_LIVE = "algorithm", "implementation", "n_jobs"
_SQUARINGS = 64


class SequenceModel(Model):
    """`X` is one sequence, several end to end with their `lengths`, or a list of sequences.

    Results for each position are laid out in the same way.
    """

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
    def _read(self, X: Any, lengths: Any) -> Observed: ...

    @abstractmethod
    def _feature_names(self) -> list[str]: ...

    @abstractmethod
    def _as_given(self, drawn: Array) -> Array:
        """Sampled observations, as a table."""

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

    def _passes(self, sequences: Sequences) -> Passes:
        return Passes(sequences, self.implementation == "log", self._threads)

    def score_sequences(self, X: Any, lengths: Any = None) -> Array:
        """Each sequence's log-likelihood, summed over all paths. An impossible one has −∞."""
        model = self.probabilities()
        return self._passes(self._read(X, lengths).sequences).log_likelihoods(model)

    def score(self, X: Any, lengths: Any = None) -> float:
        """The log-likelihood of all the sequences."""
        return float(self.score_sequences(X, lengths).sum())

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Any]:
        """`score` and `predict_proba`."""
        model, observed = self.probabilities(), self._read(X, lengths)
        shape = len(observed.sequences.values), len(model.start)
        require_memory(8 * shape[0] * shape[1], "A table of posteriors", 'algorithm="map"')
        shares = np.empty(shape)
        logs = self._passes(observed.sequences).posteriors(model, lambda part: part, shares)
        if logs.min() == -np.inf:
            shares[_impossible_rows(logs, observed, "posteriors are NaN")] = np.nan
        return float(logs.sum()), observed.arranged(shares)

    def predict_proba(self, X: Any, lengths: Any = None) -> Any:
        """By position, the probability of each of `states_`, given the whole sequence."""
        return self.score_samples(X, lengths)[1]

    def decode(
        self, X: Any, lengths: Any = None, algorithm: str | None = None
    ) -> tuple[float, Any]:
        """ln P(X, path), and the path.

        "viterbi" finds the likeliest path, and "map" the likeliest state at each position. A tie
        goes to the first state. An impossible sequence has no path: its states are None.
        """
        total, path, observed = self._decode(X, lengths, algorithm or self.algorithm)
        labels = self._state_labels
        states = path if labels is None or are_positions(labels) else labels.take(path)
        if total == -np.inf and path.min() < 0:
            states = np.where(path < 0, np.array(None), states)
        return total, observed.arranged(states)

    def decode_positions(self, X: Any, lengths: Any = None) -> tuple[float, Array]:
        """As `decode`, but end to end, and with each state's position in `states_`, or −1."""
        return self._decode(X, lengths, self.algorithm)[:2]

    def _decode(self, X: Any, lengths: Any, algorithm: str) -> tuple[float, Array, Observed]:
        model, observed = self.probabilities(), self._read(X, lengths)
        if algorithm == "viterbi":
            logs, path = best_paths(model, observed.sequences, self._threads)
            total = float(logs.sum())
        elif algorithm == "map":
            path = np.empty(len(observed.sequences.values), np.int64)
            logs = self._passes(observed.sequences).posteriors(model, settle_ties, path)
            total = path_log(model, observed.sequences, path)
        else:
            raise ValueError(f"The algorithm must be {ALGORITHMS.description}, not {algorithm!r}.")
        if total == -np.inf and logs.min() == -np.inf:
            path[_impossible_rows(logs, observed, "states are None")] = -1
        return total, path, observed

    def predict(self, X: Any, lengths: Any = None) -> Any:
        """The path that `decode` finds."""
        return self.decode(X, lengths)[1]

    def show_prediction(self, sequence: Any) -> Working:
        """The α, β and δ trellises for one sequence."""
        from workings.sequences.trellis_working import sequence_working

        model, sequences = self.probabilities(), self._read(sequence, None).sequences
        if (count := len(sequences.bounds) - 1) > 1:
            raise ValueError(f"show_prediction takes one sequence, but was given {count:,}.")
        return sequence_working(model, self.names, self._passes(sequences), self.algorithm)

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: Any = None
    ) -> tuple[Array, Array]:
        """Draw one sequence, from the state `currstate` if given. Returns X and its states."""
        start, transitions, emissions = self.probabilities()
        for name, value, rule in (
            ("n_samples", n_samples, whole(1)),
            ("random_state", random_state, RANDOM_STATE),
        ):
            if not rule.accepts(value):
                raise ValueError(f"{name} must be {rule.description}, not {value!r}.")
        if currstate is not None:
            start = np.array(written.numbers_by_name({currstate: 1}, self.states_, "currstate"))
        seed = self.random_state if random_state is None else random_state
        random = np.random.default_rng(draw_seeds(seed, 1))
        path = draw_path(start, transitions, n_samples, random)
        counts = np.bincount(path).tolist()
        by_state = np.concatenate([emissions.draw(*each, random) for each in enumerate(counts)])
        drawn = np.empty_like(by_state)
        drawn[path.astype(np.min_scalar_type(len(start))).argsort(kind="stable")] = by_state
        return self._as_given(drawn), self.states_.take(path)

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

    def aic(self, X: Any, lengths: Any = None) -> float:
        """−2·ln L + 2·parameters. Lower is better."""
        return -2 * self.score(X, lengths) + 2 * self.n_parameters_

    def bic(self, X: Any, lengths: Any = None) -> float:
        """−2·ln L + parameters·ln(positions). Lower is better."""
        model, sequences = self.probabilities(), self._read(X, lengths).sequences
        penalty = self.n_parameters_ * np.log(len(sequences.values))
        return float(penalty - 2 * self._passes(sequences).log_likelihoods(model).sum())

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


def _impossible_rows(logs: Array, observed: Observed, outcome: str) -> Array:
    numbers = (np.flatnonzero(logs == -np.inf) + 1).tolist()
    warn(f"No path of this model can give sequence {listed(numbers)}, so its {outcome}.")
    return (logs == -np.inf).repeat(np.diff(observed.sequences.bounds))
