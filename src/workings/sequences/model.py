"""Fitting a hidden Markov model: by Baum-Welch, or by counting if the states are known."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from workings.base import parameters as rules
from workings.base.convergence import warn_unconverged
from workings.base.memory import require_memory
from workings.engines.compiling import Array
from workings.engines.sequences.baum_welch import Climb, climb, normalised, with_prior
from workings.engines.sequences.chain import Emissions, Hmm, Sequences, Tallies
from workings.engines.sequences.sweeps import Expected
from workings.engines.threads import parallel_map
from workings.notices import counted, listed, report_progress
from workings.sequences import written
from workings.sequences.counting import Counted, Counts, starts_and_moves
from workings.sequences.inference import SequenceModel
from workings.sequences.labels import as_labels, read_labels, sorted_labels
from workings.sequences.layout import label_column
from workings.steps.working import Working

_ONLY_FOR_BAUM_WELCH = "n_iter", "tol", "n_init", "params", "init_params"
_BYTES_PER_PROBABILITY = 96


class Monitor(NamedTuple):
    history: list[float]  # The log-likelihood before each step of the run that was kept.
    iter: int
    converged: bool
    restarts: list[float]  # The last of each run's history.


class Learner(NamedTuple):
    """How one kind of emission is learned from one set of sequences."""

    # Transitions and emissions to start from, for each attempt from 0.
    first: Callable[[np.random.Generator, int], tuple[Array, Emissions]]
    improve: Callable[[Any, Tallies], Emissions]


class HiddenMarkovModel(SequenceModel):
    _random_letters: ClassVar[str]  # The parameters whose start is random.

    alpha: float | None
    n_iter: int
    n_init: int
    tol: float
    verbose: bool
    params: str
    init_params: str

    @property
    @abstractmethod
    def _n_features(self) -> int:
        """How many symbols or columns there are."""

    @abstractmethod
    def _read_for_fit(self, X: Any, lengths: Any, kept: str) -> Sequences:
        """Also learn the symbols or columns, unless the `kept` parameters depend on them."""

    @abstractmethod
    def _learner(self, values: Array, n_states: int, kept: str) -> Learner: ...

    @abstractmethod
    def _count_emissions(self, values: Array, path: Array, k: int) -> tuple[Any, Counts | None]: ...

    @abstractmethod
    def _keep_emissions(self, emissions: Any) -> None: ...

    @classmethod
    def _with_chain(cls, start: Any, transitions: Any, states: Any, **parameters: Any) -> Self:
        if states is None:
            states = written.names_in([transitions, start], "start and transitions")
        names = as_labels(states, "states")
        model = cls(len(names), init_params="", **parameters)
        model.states_ = names
        shares = written.numbers_by_name(start, names, "start")
        model.startprob_ = written.distributions(shares, "start", (len(names),))
        model.transmat_ = written.table_by_name(transitions, names, names, "transitions")
        return model

    def fit(self, X: Any, lengths: Any = None, *, states: Any = None) -> Self:
        """Learn the probabilities.

        Parameters
        ----------
        X : one sequence, several end to end, or a list of sequences
            An observation may be missing.
        lengths : list of int, optional
            Of the sequences that are end to end in X.
        states : labels laid out as X is, optional
            With these, the model is counted. Without them, Baum-Welch finds hidden states.
        """
        self._fit(X, lengths, states)
        return self

    def show_fit(self, X: Any, lengths: Any = None, *, states: Any = None) -> Working:
        """Fit as `fit` does, and return the counts, or the first step of Baum-Welch."""
        from workings.sequences.count_working import counting_working
        from workings.sequences.fit_working import baum_welch_working

        sequences, record = self._fit(X, lengths, states)
        if isinstance(record, Counted):
            return counting_working(self, record)
        return baum_welch_working(self, sequences, record)

    def _fit(self, X: Any, lengths: Any, states: Any) -> tuple[Sequences, Counted | Climb]:
        with self.fitting():
            self._refuse_unused(["alpha"] if states is None else _ONLY_FOR_BAUM_WELCH, states)
            has = [letter for letter, name in self._attributes.items() if hasattr(self, name)]
            kept = "".join(letter for letter in has if letter not in self.init_params)
            sequences = self._read_for_fit(X, lengths, kept)
            for stale in ("monitor_", "file_habits_", "sequence_name_"):
                self.__dict__.pop(stale, None)
            record: Counted | Climb = (
                self._baum_welch(sequences, kept)
                if states is None
                else self._count(sequences, states, lengths)
            )
            self.startprob_, self.transmat_, emissions = record.model
            self._keep_emissions(emissions)
            return sequences, record

    def _refuse_unused(self, names: Any, states: Any) -> None:
        for name in names:
            if getattr(self, name) != (default := type(self).__init__.__kwdefaults__[name]):  # type: ignore[index]
                raise ValueError(
                    f"{name} has no effect when the states are "
                    f"{'hidden' if states is None else 'given'}. Leave it as {default!r}."
                )

    def _prior(self, name: str, shape: tuple[int, ...]) -> Array:
        prior = np.asarray(getattr(self, name), float)
        pairs = zip(prior.shape[::-1], shape[::-1], strict=False)
        if prior.ndim > len(shape) or any(own not in (1, wanted) for own, wanted in pairs):
            raise ValueError(f"{name} must be one number, or have shape {shape}.")
        return prior

    def _chain_priors(self, k: int) -> tuple[Array, Array]:
        cells = k * (k + self._n_features)
        require_memory(_BYTES_PER_PROBABILITY * cells, f"A model of {k:,} states", "fewer")
        return self._prior("startprob_prior", (k,)), self._prior("transmat_prior", (k, k))

    def _count(self, sequences: Sequences, states: Any, lengths: Any) -> Counted:
        column, sizes, parts = label_column(states, lengths)
        lengths = np.diff(sequences.bounds).tolist()
        if sizes != (lengths if parts.is_nested else [sum(lengths)]):
            raise ValueError(
                "There must be one state for each observation, but the sequences have lengths "
                f"{listed(lengths)} and the states have {listed(sizes)}."
            )
        labels, path = sorted_labels(read_labels(column, "states"), "states")
        if self.n_components not in (1, k := len(labels)):
            raise ValueError(
                f"n_components is {self.n_components}, but the states are "
                f"{listed(labels.tolist())}."
            )
        self._state_labels, priors = labels, self._chain_priors(k)
        totals = np.bincount(path[path >= 0], minlength=k)
        starts, moves = (
            Counts.smoothed(seen, totals, self.alpha, prior)
            for seen, prior in zip(starts_and_moves(path, sequences.bounds, k), priors, strict=True)
        )
        emissions, symbols = self._count_emissions(sequences.values, path, k)
        model = Hmm(starts.probabilities[0], moves.probabilities, emissions)
        return Counted(model, starts, moves, symbols, totals)

    def _baum_welch(self, sequences: Sequences, kept: str) -> Climb:
        k = self.n_components
        if k == 1 and kept:
            k = len(np.atleast_1d(getattr(self, self._attributes[kept[0]])))
        if not kept or (self._state_labels is not None and len(self._state_labels) != k):
            self._state_labels = None
        if self.n_init > 1 and set(self._random_letters) <= set(kept):
            raise ValueError("n_init must be 1, since init_params leaves nothing to chance.")
        start_prior, move_prior = self._chain_priors(k)
        learner, passes = self._learner(sequences.values, k, kept), self._passes(sequences)
        seeds = rules.draw_seeds(self.random_state, self.n_init)

        def maximise(before: Hmm, expected: Expected) -> Hmm:
            start, transitions, emissions = before
            if "s" in self.params:
                start = normalised(with_prior(expected.starts, start_prior), start)
            if "t" in self.params:
                transitions = normalised(with_prior(expected.moves, move_prior), transitions)
            return Hmm(start, transitions, learner.improve(emissions, expected.tallies))

        def run(attempt: int) -> Climb:
            moves, emissions = learner.first(np.random.default_rng(seeds[attempt]), attempt)
            start = self.startprob_ if "s" in kept else np.full(k, 1 / k)
            moves = self.transmat_ if "t" in kept else moves
            first = Hmm(
                written.distributions(start, "startprob_", (k,)),
                written.distributions(moves, "transmat_", (k, k), self._state_labels),
                emissions,
            )

            def report(history: list[float]) -> None:
                if self.verbose or len(history) % 10 == 0:
                    step = f"start {attempt + 1}, step {len(history)}"
                    report_progress(f"{step}: log-likelihood {history[-1]:.4f}", self.verbose)

            return climb(first, passes, maximise, (self.n_iter, self.tol), report)

        runs = parallel_map(run, range(self.n_init), self._threads)
        heights = [each.history[-1] for each in runs]
        best = runs[int(np.argmax(heights))]
        self.monitor_ = Monitor(best.history, len(best.history), best.has_converged, heights)
        if not best.has_converged and self.tol > 0 and self.n_iter > 1:
            warn_unconverged(
                f"Baum-Welch was still gaining {best.history[-1] - best.history[-2]:.3g} a step "
                f"after {counted(self.n_iter, 'step')}. Raise n_iter, or tol."
            )
        return best
