"""The means and covariances of a model's states: checking them and saving them."""

import contextlib
from typing import Any

import numpy as np

from workings.base.model import Facts, State
from workings.engines.compiling import Array
from workings.engines.sequences.normals import Normals
from workings.sequences import covariances, written
from workings.sequences.model import HiddenMarkovModel
from workings.table.schema import Schema


class NormalStates(HiddenMarkovModel):
    _column_names: tuple[str, ...] | None = None
    _width: int | None = None  # Only while fitting is it not that of `means_`.

    covariance_type: str
    means_: Array

    @property
    def covars_(self) -> Array:
        """Always whole matrices. Set it with those, or with hmmlearn's shape for the type."""
        if not hasattr(self, "means_"):
            return covariances.as_matrices(self._covariances)
        return covariances.as_matrices(self._spread_over(np.shape(self.means_)))

    @covars_.setter
    def covars_(self, given: Any) -> None:
        self._covariances = covariances.read_covariances(given, self.covariance_type)

    @property
    def schema(self) -> Schema:
        return Schema(self._n_features, self._column_names)

    def __sklearn_is_fitted__(self) -> bool:
        return vars(self).keys() >= {"startprob_", "transmat_", "means_", "_covariances"}

    def _spread_over(self, shape: tuple[int, ...]) -> Array:
        own = self._covariances
        if own.shape == shape:
            return own
        if own.ndim == 2 or own.shape[1:2] == shape[1:]:
            with contextlib.suppress(ValueError):
                return np.array(np.broadcast_to(own, shape + own.shape[2:]), order="C")
        raise ValueError(f"covars_ has shape {own.shape}, which does not suit means_, of {shape}.")

    def _checked_means(self, n_states: int) -> Array:
        means = written.as_numbers(self.means_, "means_")
        if means.ndim != 2 or len(means) != n_states or not means.size:
            raise ValueError(f"means_ must have shape ({n_states}, columns), not {means.shape}.")
        if not abs(means).max() < 1e300:
            raise ValueError("means_ must be finite.")
        if self._column_names is not None and len(self._column_names) != means.shape[1]:
            raise ValueError(f"means_ must have a column for each of {self._column_names}.")
        return means

    def _emissions(self, n_states: int) -> Normals:
        means = self._checked_means(n_states)
        return Normals(means, self._spread_over(means.shape))

    def _keep_emissions(self, emissions: Normals) -> None:
        self.means_, self._covariances, self._width = emissions.means, emissions.covariances, None

    @property
    def _n_features(self) -> int:
        return self._width or np.shape(self.means_)[-1]

    def _feature_names(self) -> list[str]:
        return list(map(self.schema.name, range(self._n_features)))

    def _as_given(self, drawn: Array) -> Array:
        return drawn

    def _n_emission_parameters(self) -> int:
        k, width = np.shape(self.means_)
        pairs = width * (width + 1) // 2
        by_kind = {"spherical": k, "diag": k * width, "full": k * pairs, "tied": pairs}
        return k * width + by_kind[self.parameters_in_use["covariance_type"]]

    def saved_facts(self) -> Facts:
        return {**super().saved_facts(), "schema": self.schema.to_json()}

    def restore_facts(self, facts: Facts) -> None:
        super().restore_facts(facts)
        self._column_names = Schema.from_json(facts["schema"]).names

    def saved_state(self) -> State:
        start, transitions, _ = self.probabilities()
        normals = self._emissions(len(start))
        is_diagonal = self.parameters_in_use["covariance_type"] in covariances.DIAGONAL_TYPES
        covars = normals.covariances if is_diagonal else self.covars_
        return {
            "startprob": start,
            "transmat": transitions,
            "means": normals.means,
            "covars": covars,
        }
