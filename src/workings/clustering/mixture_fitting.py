"""Starting a Gaussian mixture, and improving it by expectation–maximisation."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workings.base.features import needs_scaling
from workings.clustering.coordinates import cloud_of, in_feature_units
from workings.clustering.kmeans import draw_rows
from workings.clustering.mixture_columns import level_priors, rows_of
from workings.engines.clustering.expectation import gather
from workings.engines.clustering.lloyd import run_lloyd
from workings.engines.clustering.maximisation import Maximiser, Mixture
from workings.engines.compiling import Array, frozen
from workings.notices import report_progress
from workings.table.design import Design
from workings.table.training import TrainingData

MOST_STEPS_KEPT = 3
_MOST_STARTING_LEVELS, _MOST_STARTING_ROUNDS, _STARTING_TOLERANCE = 32, 300, 1e-4


class Climb(NamedTuple):
    mixture: Mixture
    trail: list[Mixture]  # At the start, and after each of the first steps.
    log_likelihoods: list[float]  # Per row, before each step.
    has_converged: bool


class Fitting:
    """One fit's table and settings. A given `design` is that of an earlier fit."""

    def __init__(self, model: Any, data: TrainingData, design: Design | None) -> None:
        self.model, self.weights, self.n_jobs = model, data.weights, model._threads
        if design is None:
            scale = needs_scaling(model.scale, data.table.schema)
            design = Design.learn(
                data.table,
                data.weights,
                self.n_jobs,
                scale=scale,
                most_levels=_MOST_STARTING_LEVELS,
            )
            self.cloud = cloud_of(design, data)[1]
        self.design = replace(design, indicators=())
        self.rows = rows_of(self.design, data.table)
        priors = level_priors(design.schema, self.rows, data.weights)
        self.maximiser = Maximiser(model.covariance_type, model.reg_covar, *priors)
        self.mass = data.n_rows if data.weights is None else float(data.weights.sum())

    def _first_estimate(self, random: Any) -> Mixture:
        """An M-step from a first guess at each row's shares."""
        model, cloud, k, rows, weights = (
            self.model,
            self.cloud,
            self.model.n_components,
            self.rows,
            self.weights,
        )
        if model.init_params == "random":
            drawn = random.uniform(size=(len(cloud.rows), k))
            drawn /= drawn.sum(axis=1, keepdims=True)
            centres, shares = np.tile(cloud.origin, (k, 1)), drawn.__getitem__
        else:
            how = "random" if model.init_params == "random_from_data" else "k-means++"
            picks = draw_rows(how, cloud, k, random, self.n_jobs)
            centres, labels = cloud.rows[picks], np.arange(k)
            if model.init_params == "kmeans":
                centres, labels = run_lloyd(
                    cloud, centres, _MOST_STARTING_ROUNDS, _STARTING_TOLERANCE, self.n_jobs
                )[:2]
            else:
                rows, weights = (
                    rows._replace(numbers=frozen(rows.numbers[picks]), levels=rows.levels[picks]),
                    None,
                )

            def shares(span: slice) -> Array:
                return (labels[span, None] == np.arange(k)).astype(float)

        # For now a gap is its centre's value, give or take its column's deviation.
        variances = self.design.feature_deviations**2 + (model.reg_covar or 1e-100)
        covariances = (
            variances if model.covariance_type in ("diag", "spherical") else np.diag(variances)
        )
        levels = self.maximiser.level_shares[:, None].repeat(k, axis=1)
        guess = Mixture(
            np.ones(k), centres[:, : len(variances)], np.array([covariances] * k), levels
        )
        return self.maximiser.step(
            guess, gather(rows, weights, guess.components, self.n_jobs, shares)[0]
        )

    def _given(self, name: str, shape: tuple[int, ...]) -> Array | None:
        if (value := getattr(self.model, name)) is not None and np.shape(value) != shape:
            raise ValueError(f"{name} must have shape {shape}, not {np.shape(value)}.")
        return None if value is None else np.array(value, float)

    def _given_covariances(self, like: Array) -> Array:
        k, units, kind = len(like), self.design.units, self.model.covariance_type
        shape = {"tied": like.shape[1:], "spherical": (k,)}.get(kind, like.shape)
        if (precisions := self._given("precisions_init", shape)) is None:
            return like
        if like.ndim == 2 and (precisions > 0).all():
            return 1 / precisions.reshape(k, -1) / units**2
        is_symmetric = like.ndim == 3 and np.allclose(precisions, precisions.swapaxes(-1, -2))
        if not (is_symmetric and (np.linalg.eigvalsh(precisions) > 0).all()):
            raise ValueError("precisions_init must be symmetric and positive definite.")
        return np.broadcast_to(
            np.linalg.inv(precisions) / np.outer(units, units), like.shape
        ).copy()

    def start(self, random: Any) -> Mixture:
        first = self._first_estimate(random)
        weights, means = (
            self._given("weights_init", first.weights.shape),
            self._given("means_init", first.means.shape),
        )
        if weights is not None and abs(weights.sum() - 1) > 1e-6:
            raise ValueError(f"weights_init must add up to 1, not {weights.sum():g}.")
        return Mixture(
            first.weights if weights is None else weights,
            first.means if means is None else in_feature_units(self.design, means),
            self._given_covariances(first.covariances),
            first.levels,
        )

    def climb(self, mixture: Mixture, before: float) -> Climb:
        """`before` is the log-likelihood that the first step's is compared with."""
        model, trail, heights = self.model, [mixture], list[float]()
        for step in range(1, model.max_iter + 1):
            moments, total = gather(self.rows, self.weights, mixture.components, self.n_jobs)
            mixture = self.maximiser.step(mixture, moments)
            trail += [mixture] * (step <= MOST_STEPS_KEPT)
            heights.append(total / self.mass)
            if step % model.verbose_interval == 0:
                report_progress(f"step {step}: log-likelihood {heights[-1]:.5f}", model.verbose)
            if abs(heights[-1] - before) < model.tol:
                return Climb(mixture, trail, heights, True)
            before = heights[-1]
        return Climb(mixture, trail, heights, False)
