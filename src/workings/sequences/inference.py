"""What a hidden Markov model can be asked, once it has probabilities."""

from abc import abstractmethod
from typing import Any

import numpy as np

from workings.base.memory import require_memory
from workings.base.parameters import RANDOM_STATE, draw_seeds, whole
from workings.engines.compiling import Array
from workings.engines.sequences.chain import Sequences, draw_path
from workings.engines.sequences.sweeps import Passes
from workings.engines.sequences.viterbi import best_paths, path_log
from workings.engines.ties import settle_ties
from workings.notices import listed, warn
from workings.sequences import written
from workings.sequences.attributes import ChainModel
from workings.sequences.labels import are_positions
from workings.sequences.layout import Observed
from workings.sequences.settings import ALGORITHMS
from workings.steps.working import Working


class SequenceModel(ChainModel):
    """`X` is one sequence, several end to end with their `lengths`, or a list of sequences.

    Results for each position are laid out in the same way.
    """

    @abstractmethod
    def _read(self, X: Any, lengths: Any) -> Observed: ...

    @abstractmethod
    def _as_given(self, drawn: Array) -> Array:
        """Sampled observations, as a table."""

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
        if ALGORITHMS.check("The algorithm", algorithm) == "viterbi":
            logs, path = best_paths(model, observed.sequences, self._threads)
            total = float(logs.sum())
        else:
            path = np.empty(len(observed.sequences.values), np.int64)
            logs = self._passes(observed.sequences).posteriors(model, settle_ties, path)
            total = path_log(model, observed.sequences, path)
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
        whole(1).check("n_samples", n_samples)
        RANDOM_STATE.check("random_state", random_state)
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

    def aic(self, X: Any, lengths: Any = None) -> float:
        """−2·ln L + 2·parameters. Lower is better."""
        return -2 * self.score(X, lengths) + 2 * self.n_parameters_

    def bic(self, X: Any, lengths: Any = None) -> float:
        """−2·ln L + parameters·ln(positions). Lower is better."""
        model, sequences = self.probabilities(), self._read(X, lengths).sequences
        penalty = self.n_parameters_ * np.log(len(sequences.values))
        return float(penalty - 2 * self._passes(sequences).log_likelihoods(model).sum())


def _impossible_rows(logs: Array, observed: Observed, outcome: str) -> Array:
    numbers = (np.flatnonzero(logs == -np.inf) + 1).tolist()
    warn(f"No path of this model can give sequence {listed(numbers)}, so its {outcome}.")
    return (logs == -np.inf).repeat(np.diff(observed.sequences.bounds))
