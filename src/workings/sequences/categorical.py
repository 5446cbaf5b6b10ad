"""A hidden Markov model whose states emit symbols."""

from typing import Any, ClassVar, Self

import numpy as np

from workings.base import parameters as rules
from workings.base.model import Facts, State
from workings.base.plain import labels_from_plain, labels_to_plain
from workings.engines.compiling import Array
from workings.engines.sequences.baum_welch import normalised, with_prior
from workings.engines.sequences.chain import Sequences, Tallies
from workings.engines.sequences.symbols import Symbols
from workings.sequences import written
from workings.sequences.counting import Counts, pair_counts
from workings.sequences.labels import Alphabet, as_labels, read_labels
from workings.sequences.layout import Observed, label_column
from workings.sequences.model import HiddenMarkovModel, Learner
from workings.sequences.settings import PRIOR, shared_rules

_STAYING, _NEAR, _ROWS_SAMPLED = 0.8, 4, 50_000


def _symbols_recur(codes: Array, missing: int) -> bool:
    """Whether symbols that are close together are more often the same than chance would have."""
    known = codes[:_ROWS_SAMPLED][codes[:_ROWS_SAMPLED] != missing]
    if len(known) <= _NEAR:
        return False
    same = np.mean([np.mean(known[lag:] == known[:-lag]) for lag in range(1, _NEAR + 1)])
    return bool(same > np.square(np.bincount(known) / len(known)).sum())


class CategoricalHMM(HiddenMarkovModel):
    """Hidden states that follow a Markov chain, each of which emits one symbol.

    Parameters
    ----------
    n_components : int
        The number of states. Left at 1, it is taken from the states or probabilities given.
    startprob_prior, transmat_prior, emissionprob_prior : float or array
        Dirichlet priors. Each adds itself, less 1, to the counts.
    alpha : float, optional
        Added to each count when the states are known. By default, Witten-Bell smoothing.
    n_features : int, optional
        The number of symbols.
    algorithm : "viterbi" or "map"
    n_iter, tol : int, float
        Baum-Welch stops after so many steps, or after one that gains less log-likelihood.
    n_init : int
        How many random starts to try. The likeliest result is kept.
    params, init_params : str
        What Baum-Welch updates, and what it starts afresh: s(tart), t(ransitions), e(missions).
    implementation : "scaling" or "log"
        They give the same results. Scaling is faster, and turns to logs where it must.

    Attributes
    ----------
    startprob_ : array of shape (n_states,)
    transmat_ : array of shape (n_states, n_states)
    emissionprob_ : array of shape (n_states, n_symbols)
    states_, symbols_ : arrays of labels
    monitor_ : with `history`, `iter`, `converged` and `restarts`, after Baum-Welch

    Examples
    --------
    >>> import workings as wk
    >>> words = [["fish", "swim"], ["people", "fish"], ["people", "swim"]]
    >>> tagger = wk.CategoricalHMM().fit(words, states=[["noun", "verb"]] * 3)
    >>> tagger.predict(["fish", "fish"]).tolist()
    ['noun', 'verb']
    """

    _attributes: ClassVar = {"s": "startprob_", "t": "transmat_", "e": "emissionprob_"}
    _random_letters = "te"
    _rules: ClassVar = shared_rules("ste") | {
        "emissionprob_prior": PRIOR,
        "n_features": rules.NONE | rules.whole(1),
    }
    _alphabet: Alphabet | None = None
    _unseen: Array | None = None  # Marks the numbered symbols that training never met, if any.
    symbol_name_: str | None = None  # The column that the symbols came from.

    n_features: int | None
    emissionprob_: Array

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        *,
        emissionprob_prior: Any = 1.0,
        alpha: float | None = None,
        n_features: int | None = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 500,
        n_init: int = 1,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "scaling",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @classmethod
    def from_probabilities(
        cls, start: Any, transitions: Any, emissions: Any, states: Any = None, symbols: Any = None
    ) -> Self:
        """A model from lists in the order of `states` and `symbols`, or dictionaries by name.

        What a dictionary leaves out is 0. `fit` goes on from these probabilities.
        """
        model = cls._with_chain(start, transitions, states)
        rows = written.in_order(emissions, model.states_, "emissions")
        model.symbols_ = written.names_in(rows, "emissions") if symbols is None else symbols
        model.emissionprob_ = written.table_by_name(
            rows, model.states_, model.symbols_, "emissions"
        )
        return model

    @property
    def symbols_(self) -> Array:
        """The symbols, in the order of `emissionprob_`'s columns. Set it to name them."""
        return self._symbols.labels

    @symbols_.setter
    def symbols_(self, names: Any) -> None:
        self._alphabet = Alphabet(as_labels(names, "symbols"))

    @property
    def _symbols(self) -> Alphabet:
        if self._alphabet is not None:
            return self._alphabet
        shape = written.as_numbers(self.emissionprob_, "emissionprob_").shape
        return Alphabet.numbered(self.n_features or (shape[-1] if shape else 1))

    def _emissions(self, n_states: int) -> Symbols:
        shape, names = (n_states, len(self.symbols_)), self._state_labels
        return Symbols(written.distributions(self.emissionprob_, "emissionprob_", shape, names))

    def _read(self, X: Any, lengths: Any) -> Observed:
        if isinstance(X, str) and X in (known := self._symbols.column.code_of):
            X = X if known.keys() >= set(X) else [X]  # One symbol, and not its letters.
        column, sizes, parts = label_column(X, lengths, self.symbol_name_)
        unseen = self._unseen
        if unseen is not None:  # A prior, or the user, may have given some of them a chance.
            is_never = ~np.any(self.emissionprob_, axis=0)
            unseen = unseen & is_never if unseen.shape == is_never.shape else None
        codes = self._symbols.encode(read_labels(column, "symbols"), unseen)
        return parts.observed(codes, sizes, lengths)

    def _read_for_fit(self, X: Any, lengths: Any, kept: str) -> Sequences:
        if "e" in kept:
            self._alphabet = self._symbols
            sequences = self._read(X, lengths).sequences
        else:
            column, sizes, parts = label_column(X, lengths)
            self._alphabet, codes = Alphabet.learn(read_labels(column, "symbols"), self.n_features)
            name = getattr(column, "name", None)
            self.symbol_name_ = name if name and isinstance(name, str) else None
            sequences = parts.observed(codes, sizes, lengths).sequences
        n_symbols = len(self.symbols_)
        if self.n_features not in (None, n_symbols):
            raise ValueError(f"n_features is {self.n_features}, but there are {n_symbols} symbols.")
        unseen = self._totals(sequences.values) == 0
        if unseen.all():
            raise ValueError("All the symbols are missing.")
        self._unseen = unseen if unseen.any() else None
        return sequences

    def _totals(self, codes: Array) -> Array:
        return np.bincount(codes, minlength=len(self.symbols_) + 1)[:-1]

    def _learner(self, values: Array, n_states: int, kept: str) -> Learner:
        shape, totals = (n_states, len(self.symbols_)), self._totals(values)
        prior = self._prior("emissionprob_prior", shape)

        def first(random: np.random.Generator, attempt: int) -> tuple[Array, Symbols]:
            """Attempts take turns to favour lasting states, beginning as the data suggest."""
            moves = random.dirichlet(np.ones(n_states), n_states)
            if "t" not in kept and _symbols_recur(values, shape[1]) != attempt % 2:
                moves += _STAYING * (np.eye(n_states) - moves)
            if "e" in kept:
                return moves, self._emissions(n_states)
            return moves, Symbols(normalised(random.random(shape) * (totals > 0), 0.0))

        def improve(before: Symbols, tallies: Tallies) -> Symbols:
            if "e" not in self.params:
                return before
            return Symbols(normalised(with_prior(tallies[0], prior), before.probabilities))

        return Learner(first, improve)

    def _count_emissions(self, values: Array, path: Array, k: int) -> tuple[Symbols, Counts]:
        seen = pair_counts(path, values, (k, len(self.symbols_)))
        prior = self._prior("emissionprob_prior", seen.shape)
        counts = Counts.smoothed(seen, self._totals(values), self.alpha, prior)
        return Symbols(counts.probabilities), counts

    def _keep_emissions(self, emissions: Symbols) -> None:
        self.emissionprob_ = emissions.probabilities

    @property
    def _n_features(self) -> int:
        return len(self.symbols_)

    def _feature_names(self) -> list[str]:
        return list(self._symbols.column.levels)

    def _as_given(self, drawn: Array) -> Array:
        return self.symbols_.take(drawn)[:, None]

    def _n_emission_parameters(self) -> int:
        return len(self.startprob_) * (len(self.symbols_) - 1)

    def saved_facts(self) -> Facts:
        symbols = labels_to_plain(self.symbols_)
        return {**super().saved_facts(), "symbols": symbols, "column": self.symbol_name_}

    def restore_facts(self, facts: Facts) -> None:
        super().restore_facts(facts)
        self.symbols_ = labels_from_plain(facts["symbols"])
        self.symbol_name_ = None if facts["column"] is None else str(facts["column"])

    def saved_state(self) -> State:
        start, transitions, _ = self.probabilities()
        table = self._emissions(len(start)).probabilities
        unseen = {} if self._unseen is None else {"unseen": self._unseen}
        return {"startprob": start, "transmat": transitions, "emissionprob": table, **unseen}

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        self._unseen = state["unseen"] != 0 if "unseen" in state else None
