"""A fitted Gaussian mixture: its parameters in the original units, its uses, and its file."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import DensityMixin
from sklearn.utils import check_random_state

from workings.base.estimator import State
from workings.base.features import FeatureModel
from workings.base.parameters import whole
from workings.base.saving import saved_array
from workings.clustering.coordinates import in_original_units
from workings.clustering.mixture_columns import count_levels, level_spans, log_units, rows_of
from workings.clustering.model import Grouping
from workings.engines.clustering.expectation import expect
from workings.engines.clustering.maximisation import Mixture
from workings.engines.compiling import Array
from workings.table.design import Design, number_columns
from workings.table.encoded import Encoded


def likeliest(shares: Array, log_densities: Array) -> Array:
    return shares.argmax(axis=1)


class MixtureModel(DensityMixin, Grouping, FeatureModel):
    _count_parameter = "n_components"

    random_state: Any
    converged_: bool
    lower_bounds_: list[float]
    _mixture: Mixture

    @property
    def _kind(self) -> str:
        return self.fitted_params_["covariance_type"]

    def _shaped(self, values: Array) -> Array:
        """As scikit-learn has it. Scaled spheres are not spheres in the original units."""
        if self._kind == "spherical" and values.shape[1] and not self.design_.is_scaled:
            return values[:, 0]
        return values[0] if self._kind == "tied" else values

    @property
    def _squared_units(self) -> Array:
        units = self.design_.units
        return units**2 if self._mixture.is_diagonal else np.outer(units, units)

    @property
    def weights_(self) -> Array:
        return self._mixture.weights.copy()

    @property
    def means_(self) -> Array:
        return in_original_units(self.design_, self._mixture.means.copy())

    @property
    def covariances_(self) -> Array:
        return self._shaped(self._mixture.covariances * self._squared_units)

    @property
    def precisions_(self) -> Array:
        precisions = self._mixture.components.normals.precisions[..., : self.design_.n_features]
        return self._shaped(
            precisions.reshape(self._mixture.covariances.shape) / self._squared_units
        )

    @property
    def precisions_cholesky_(self) -> Array:
        factors, units = self._mixture.components.normals.factors, self.design_.units
        factors = factors[..., : len(units)]
        return self._shaped(
            factors[:, 0] / units if self._mixture.is_diagonal else factors / units[:, None]
        )

    @property
    def level_probabilities_(self) -> dict[str, dict[str, Array]]:
        schema, levels = self.schema_, self._mixture.levels.copy()
        return {
            schema.name(column): dict(zip(schema[column].levels, levels[span], strict=True))
            for column, span in level_spans(schema).items()
        }

    @property
    def lower_bound_(self) -> float:
        return self.lower_bounds_[-1]

    @property
    def n_iter_(self) -> int:
        return len(self.lower_bounds_)

    def _expect(self, table: Encoded, keep: Callable[[Array, Array], Array]) -> Array:
        return expect(rows_of(self.design_, table), self._mixture.components, keep, self._threads)

    def _nearest_groups(self, table: Encoded) -> Array:
        return self._expect(table, likeliest)

    def predict_proba(self, X: Any) -> Array:
        """Each row's probability of each component, given the values that it has."""
        return self._expect(self._encode(X), lambda shares, _: shares)

    def score_samples(self, X: Any) -> Array:
        """The natural log of each row's density, in the original units, over the values it has."""
        table = self._encode(X)
        rows = rows_of(self.design_, table)
        logs = expect(rows, self._mixture.components, lambda _, logs: logs, self._threads)
        return logs - log_units(self.design_, rows)

    def score(self, X: Any, y: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    @property
    def _n_parameters(self) -> int:
        k, width = self._mixture.means.shape
        matrix = width * (width + 1) // 2
        spreads = {
            "full": k * matrix,
            "tied": matrix,
            "diag": k * width,
            "spherical": k * bool(width),
        }
        free_levels = len(self._mixture.levels) - len(level_spans(self.schema_))
        return k - 1 + k * (width + free_levels) + spreads[self._kind]

    def bic(self, X: Any) -> float:
        """−2·log-likelihood + parameters·ln(rows). Lower is better."""
        logs = self.score_samples(X)
        return float(-2 * logs.sum() + self._n_parameters * math.log(len(logs)))

    def aic(self, X: Any) -> float:
        """−2·log-likelihood + 2·parameters. Lower is better."""
        return float(-2 * self.score_samples(X).sum() + 2 * self._n_parameters)

    def sample(self, n_samples: int = 1) -> tuple[Any, Array]:
        """Random rows, and their components. With nominal columns, the rows are a polars frame."""
        self.require_fitted()
        whole(1).check("n_samples", n_samples)
        mixture, schema, random = self._mixture, self.schema_, check_random_state(self.random_state)
        counts, parts = random.multinomial(n_samples, mixture.weights / mixture.weights.sum()), []
        for mean, covariance, count in zip(mixture.means, mixture.covariances, counts, strict=True):
            noise = random.standard_normal((count, len(mean)))
            spread = (
                noise * covariance**0.5
                if mixture.is_diagonal
                else noise @ np.linalg.cholesky(covariance).T
            )
            parts.append(in_original_units(self.design_, mean + spread))
        numbers, labels = np.concatenate(parts), np.arange(len(counts)).repeat(counts)
        if not (nominal := level_spans(schema)):
            return numbers, labels
        columns = dict(zip(self.design_.numbers.tolist(), numbers.T, strict=True))
        for column, span in nominal.items():
            levels, chances = np.array(schema[column].levels), mixture.levels[span].T
            draws = [
                random.choice(levels, n, p=own) for n, own in zip(counts, chances, strict=True)
            ]
            columns[column] = np.concatenate(draws)
        return pl.DataFrame({schema.name(at): columns[at] for at in sorted(columns)}), labels

    def _groups_state(self) -> dict[str, Array]:
        mixture = self._mixture
        return {
            "scaling": np.array([self.design_.means, self.design_.deviations]),
            "scaled": np.array(self.design_.is_scaled, float),
            "weights": mixture.weights,
            "centres": mixture.means,
            "covariances": mixture.covariances,
            "levels": mixture.levels,
            "lower_bounds": np.array(self.lower_bounds_),
            "convergence": np.array(self.converged_, float),
        }

    def _restore_groups(self, state: State) -> int:
        k, _ = shape = self.fitted_params_["n_components"], len(number_columns(self.schema_))
        means, deviations = saved_array(state, "scaling", (2, shape[1]))
        is_scaled = bool(saved_array(state, "scaled", ()))
        self.design_ = Design(self.schema_, means, deviations, (), is_scaled, is_scaled)
        self._mixture = Mixture(
            saved_array(state, "weights", (k,), 0),
            saved_array(state, "centres", shape),
            saved_array(state, "covariances", shape + shape[1:] * (self._kind in ("full", "tied"))),
            saved_array(state, "levels", (count_levels(self.schema_), k), 1e-300),
        )
        try:
            is_sound = np.isfinite(self._mixture.components.normals.precisions).all()
        except np.linalg.LinAlgError:
            is_sound = np.False_
        if not is_sound:
            raise ValueError("its covariances are not valid")
        self.lower_bounds_ = saved_array(
            state, "lower_bounds", (state["lower_bounds"].size or 1,)
        ).tolist()
        self.converged_ = bool(saved_array(state, "convergence", ()))
        return k
