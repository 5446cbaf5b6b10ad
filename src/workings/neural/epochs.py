"""Training by epochs: the order of the rows, the learning rate, and when to stop."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.engines.compiling import Array
from workings.engines.neural.batches import Examples
from workings.engines.neural.descent import Descent
from workings.engines.neural.network import Network
from workings.engines.neural.shuffling import epoch_orders
from workings.engines.neural.steps import ADAM, MOMENTUM, Optimiser
from workings.neural.objective import Objective, diverged
from workings.neural.progress import Progress
from workings.notices import counted, report_progress

Scorer = Callable[[Network, Examples], float]

_USUAL_BATCH, _ROWS_PER_ROUND = 200, 1 << 14
_SLOWDOWN, _LEAST_RATE = 5.0, 1e-6
_RUNAWAY = 1e4  # A loss this many times the first has diverged, even if it is still finite.


def _split(examples: Examples, fraction: float, seed: int) -> tuple[Array, Examples]:
    """The rows to train on, and the held-out examples, of which each class gives its share."""
    n_rows = len(examples.features)
    n_held = math.ceil(fraction * n_rows)
    if not 2 <= n_held < n_rows:
        raise ValueError(
            f"early_stopping needs 2 rows to validate on and 1 to train on, but "
            f"validation_fraction={fraction:g} holds out {n_held:,} of {counted(n_rows, 'row')}."
        )
    order = np.random.default_rng(seed).permutation(n_rows)
    if len(examples.labels):
        order = order[np.argsort(examples.labels[order], kind="stable")]
    held = order[(2 * np.arange(n_held) + 1) * n_rows // (2 * n_held)]
    held_out = Examples(*(part[held] if len(part) else part for part in examples))
    return np.delete(np.arange(n_rows), held), held_out


class Epochs:
    """It moves `progress` on, from the weights of the objective's network."""

    def __init__(self, objective: Objective, progress: Progress, for_working: bool = False) -> None:
        self.objective, self.progress = objective, progress
        self.settings = settings = objective.settings
        self.rows, self.held_out = np.arange(objective.n_rows), None
        if settings.early_stopping:
            fraction = settings.validation_fraction
            self.rows, self.held_out = _split(objective.examples, fraction, progress.seed)
        size = _USUAL_BATCH if settings.batch_size == "auto" else int(settings.batch_size)
        self.descent = Descent(
            progress.network,
            objective.examples,
            self._optimiser(),
            min(size, len(self.rows)),
            settings.alpha,
            objective.is_squared,
            settings.dropout,
            settings.n_jobs,
            for_working,
            objective.masking,
        )
        self._schedule = settings.learning_rate if settings.solver == "sgd" else "constant"
        self._best_weights = progress.network.weights

    def _optimiser(self) -> Optimiser:
        settings, memories = self.settings, self.progress.memories
        rest = bool(settings.nesterovs_momentum), float(settings.beta_2), float(settings.epsilon)
        if settings.solver == "sgd":
            velocities = memories["velocities"]
            return Optimiser(MOMENTUM, velocities, np.empty(0), float(settings.momentum), *rest)
        means, mean_squares = memories["means"], memories["mean_squares"]
        return Optimiser(ADAM, means, mean_squares, float(settings.beta_1), *rest)

    @property
    def rate(self) -> float:
        first = self.settings.learning_rate_init
        if self._schedule == "invscaling":
            return first * (self.progress.n_rows_seen + 1.0) ** -self.settings.power_t
        return first * _SLOWDOWN ** -(self.progress.n_slowdowns * (self._schedule == "adaptive"))

    def order(self, n_epochs: int) -> Array:
        """The rows of the coming epochs, with shape (epochs, rows)."""
        seed = self.progress.seed if self.settings.shuffle else None
        return epoch_orders(self.rows, n_epochs, seed, len(self.progress.losses))

    def take(self, order: Array) -> list[float]:
        """Step through the rows, and return the mean loss of each epoch."""
        progress = self.progress
        totals = self.descent.run(order, self.rate, progress.n_steps, progress.seed)
        progress.n_steps += len(order) * self.descent.steps_in(order.shape[1])
        return (totals / order.shape[1]).tolist()

    def run(self, most: int, scorer: Scorer, until_converged: bool) -> int:
        """Returns the number of epochs that it ran."""
        progress, n_done, has_converged = self.progress, 0, False
        while n_done < most and not has_converged:
            for loss in self.take(self.order(min(most - n_done, self._epochs_without_decision()))):
                self._record(loss, scorer)
                n_done += 1
            if not self.settings.verbose:
                self._report()
            if progress.n_stalled > self.settings.n_iter_no_change:
                has_converged = self._schedule != "adaptive" or self.rate <= _LEAST_RATE
                progress.n_slowdowns += not has_converged
                progress.n_stalled = 0
        self._require_finite_weights()
        progress.network.weights[:] = self._best_weights
        if until_converged and not has_converged:
            warn_unconverged(
                f"The network had not converged after {counted(most, 'epoch')}. Raise max_iter."
            )
        return n_done

    def _epochs_without_decision(self) -> int:
        """The engine can run so many at a stretch, since none but the last can change the plan."""
        if self.held_out is not None or self._schedule == "invscaling":
            return 1
        until_stalled = self.settings.n_iter_no_change + 1 - self.progress.n_stalled
        return max(1, int(min(until_stalled, _ROWS_PER_ROUND // len(self.rows))))

    def _record(self, loss: float, scorer: Scorer) -> None:
        progress, merit = self.progress, -loss
        progress.losses.append(loss)
        progress.n_rows_seen += len(self.rows)
        if not (loss < _RUNAWAY or loss < _RUNAWAY * self._first_loss):
            raise diverged(f"in epoch {len(progress.losses):,}", self.settings)
        if self.held_out is not None:
            self._require_finite_weights()
            progress.validation_scores.append(merit := scorer(progress.network, self.held_out))
            if merit > progress.best:
                self._best_weights = progress.network.weights.copy()
        has_stalled = merit < progress.best + self.settings.tol
        progress.n_stalled = progress.n_stalled + 1 if has_stalled else 0
        progress.best = max(progress.best, merit)
        if self.settings.verbose:
            self._report()

    @cached_property
    def _first_loss(self) -> float:
        """At the starting weights or, if that is less, the size of the targets squared."""
        targets = self.objective.examples.targets
        at_start = self.objective.at(self.objective.network.weights)[0]
        return max(at_start, float(np.square(targets).mean()) if targets.size else 0.0)

    def _require_finite_weights(self) -> None:
        if not all(np.isfinite(array).all() for array in self.progress.arrays().values()):
            raise diverged(f"in epoch {len(self.progress.losses):,}", self.settings)

    def _report(self) -> None:
        losses, scores = self.progress.losses, self.progress.validation_scores
        score = "" if self.held_out is None else f", validation score {scores[-1]:.6g}"
        report_progress(
            f"Epoch {len(losses):,}: loss {losses[-1]:.6g}{score}", self.settings.verbose
        )
