"""A hidden Markov model whose states emit numbers."""

from typing import Any, ClassVar, Self

import numpy as np

from workings.base import parameters as rules
from workings.engines.compiling import Array
from workings.engines.sequences.chain import Sequences
from workings.engines.sequences.normals import Normals
from workings.notices import counted
from workings.sequences import covariances, series, written
from workings.sequences.layout import Observed, number_tables
from workings.sequences.model import Learner
from workings.sequences.normal_states import NormalStates
from workings.sequences.settings import PRIOR, shared_rules
from workings.table.encoding import learn_table
from workings.table.schema import Kind


class GaussianHMM(NormalStates):
    """Hidden states that follow a Markov chain, each of which emits a row of normal numbers.

    Parameters
    ----------
    covariance_type : "diag", "spherical", "full" or "tied"
    min_covar : float, optional
        The least variance in any direction. By default it follows each column's own noise.
    means_prior, means_weight : float or array
        Each mean is estimated as if `means_weight` more rows were at `means_prior`.
    covars_prior, covars_weight : float or array, float
        What is added to each state's sum of squares, and the weight of that, as in hmmlearn.
    params, init_params : str
        Of s(tart), t(ransitions), m(eans) and c(ovariances).

    The others are those of `CategoricalHMM`.

    Attributes
    ----------
    means_ : array of shape (n_states, n_columns)
    covars_ : array of shape (n_states, n_columns, n_columns)
    startprob_, transmat_, states_, monitor_ : as for `CategoricalHMM`

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.GaussianHMM(2, random_state=0).fit([1.0, 1.2, 0.8, 9.0, 9.5, None, 8.5, 1.0])
    >>> sorted(model.means_.round(1).ravel().tolist())
    [1.0, 9.0]
    """

    _attributes: ClassVar = {"s": "startprob_", "t": "transmat_", "m": "means_", "c": "covars_"}
    _random_letters = "m"
    _rules: ClassVar = shared_rules("stmc") | {
        "covariance_type": rules.one_of("diag", "spherical", "full", "tied"),
        "min_covar": rules.NONE | rules.number(1e-280, 1e280),
        "means_prior": rules.FINITE | rules.ARRAY,
        "means_weight": PRIOR,
        "covars_prior": rules.NOT_NEGATIVE | rules.ARRAY,
        "covars_weight": rules.NOT_NEGATIVE,
    }
    min_covar: float | None
    covars_weight: float

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        *,
        min_covar: float | None = None,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        means_prior: Any = 0,
        means_weight: Any = 0,
        covars_prior: Any = 0,
        covars_weight: float = 1,
        alpha: float | None = None,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 500,
        n_init: int = 1,
        tol: float = 0.01,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "scaling",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @classmethod
    def from_probabilities(
        cls, start: Any, transitions: Any, means: Any, variances: Any, states: Any = None
    ) -> Self:
        """A model from lists in the order of `states`, or dictionaries by name.

        A state's mean and variance are each a number, or a list with one for each column.
        """
        model = cls._with_chain(start, transitions, states)
        model.means_, model.covars_ = (
            written.as_numbers(written.in_order(given, model.states_, what), what).reshape(
                model.n_components, -1
            )
            for given, what in ((means, "means"), (variances, "variances"))
        )
        model.probabilities()
        return model

    def _read(self, X: Any, lengths: Any) -> Observed:
        parts = number_tables(X, lengths, self._n_features)
        return series.stacked(parts, lengths, self.schema, self._threads)

    def _read_for_fit(self, X: Any, lengths: Any, kept: str) -> Sequences:
        if "m" in kept:
            self._checked_means(len(np.atleast_1d(self.means_)))
        parts = number_tables(X, lengths, self._n_features if "m" in kept else None)
        schema = learn_table(parts.items[0], self._threads, scan=False).schema
        for position, column in schema.special.items():
            if column.kind != Kind.EMPTY and not ("m" in kept and self._column_names):
                raise ValueError(
                    f"GaussianHMM takes only numbers, and column {schema.name(position)!r} is "
                    f"{column.kind.value}. Leave it out, or for labels use CategoricalHMM."
                )
        if "m" not in kept:
            self._width, self._column_names = schema.n_columns, schema.names
        elif self._column_names is None and schema.n_columns == self._n_features:
            self._column_names = schema.names
        return series.stacked(parts, lengths, self.schema, self._threads).sequences

    def _rule(self, values: Array, k: int) -> tuple[covariances.NormalRule, Normals]:
        """The M-step, and states that are all like the whole table, with independent columns."""
        kind, width, n_jobs = self.covariance_type, values.shape[1], self._threads
        means, variances, floors = series.measure(values, self.schema, self.min_covar, n_jobs)
        shape = {"full": (k, width, width), "tied": (width, width)}.get(kind, (k, width))
        rule = covariances.NormalRule(
            kind,
            self.params,
            floors,
            self._prior("means_prior", (k, width)),
            self._prior("means_weight", (k, width)),
            self._prior("covars_prior", shape),
            self.covars_weight,
        )
        prior = rule.covars_prior
        is_lopsided = prior.ndim == 1 or (prior.ndim > 1 and (prior != prior.mT).any())
        if is_lopsided and kind not in covariances.DIAGONAL_TYPES:
            raise ValueError("covars_prior must be one number, or symmetric matrices.")
        variances = np.maximum(variances, floors)
        return rule, Normals(means[None].repeat(k, 0), variances[None].repeat(k, 0))

    def _learner(self, values: Array, n_states: int, kept: str) -> Learner:
        if "m" not in kept and len(values) < n_states:
            raise ValueError(
                f"{n_states:,} states cannot be found in {counted(len(values), 'row')}."
            )
        rule, whole = self._rule(values, n_states)
        if not {"m", "c"} <= set(kept):
            whole = series.without_wild_values(values, whole)
        spread = (
            rule.of_kind(self._spread_over(whole.means.shape))
            if "c" in kept
            else rule.floored(rule.of_kind(whole.variances))
        )
        moves = (np.eye(n_states) + 1 / n_states) / 2

        def first(random: np.random.Generator, attempt: int) -> tuple[Array, Normals]:
            if "m" in kept:
                return moves, Normals(self._checked_means(n_states), spread)
            means = series.first_means(values, whole, random, polish=attempt == 0)
            return moves, Normals(means, spread)

        return Learner(first, rule.step)

    def _count_emissions(self, values: Array, path: Array, k: int) -> tuple[Normals, None]:
        rule, whole = self._rule(values, k)
        first = Normals(whole.means, rule.of_kind(whole.variances))
        return rule.from_path(first, values, path), None
