"""What a network minimises, and L-BFGS on it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.engines.blas import one_blas_thread
from workings.engines.compiling import Array
from workings.engines.neural.batches import Examples
from workings.engines.neural.descent import Descent
from workings.engines.neural.masking import Masking
from workings.engines.neural.network import Network, aligned_zeros
from workings.engines.neural.steps import ADD_UP, Optimiser
from workings.neural.progress import Progress
from workings.neural.settings import Settings
from workings.notices import counted, report_progress

_ROWS_AT_ONCE = 208


@dataclass
class Objective:
    """(Σ weight·loss over the rows + ½·α·Σw²)/Σ weight, where w leaves out the biases."""

    network: Network
    examples: Examples
    is_squared: bool
    settings: Settings
    masking: Masking  # It is for epochs alone: `at` hides nothing.

    @property
    def n_rows(self) -> int:
        return len(self.examples.features)

    def descent(self, keeps_every_sum: bool = False) -> Descent:
        """One that moves no weight, but adds up the gradient some rows at a time."""
        size, n_weights = min(self.n_rows, _ROWS_AT_ONCE), len(self.network.weights)
        return Descent(
            self.network._replace(weights=aligned_zeros(n_weights)),
            self.examples,
            Optimiser(ADD_UP, aligned_zeros(n_weights), np.empty(0), 0.0, False, 0.0, 0.0),
            size,
            self.settings.alpha / math.ceil(self.n_rows / size),  # Each lot adds its share.
            self.is_squared,
            n_jobs=self.settings.n_jobs,
            keeps_every_sum=keeps_every_sum,
        )

    @cached_property
    def _parts(self) -> tuple[Descent, Array, float]:
        mass = self.examples.masses.sum() or self.n_rows
        return self.descent(), np.arange(self.n_rows)[None], mass

    def at(self, weights: Array) -> tuple[float, Array]:
        """The value and the gradient, for weights laid out as the network's are."""
        descent, order, mass = self._parts
        descent.replace_weights(weights)
        gradient = descent.space.optimiser.means
        gradient[:] = 0
        with np.errstate(over="ignore"):
            return float(descent.run(order)[0] / mass), gradient / mass


def diverged(when: str, settings: Settings) -> ValueError:
    remedies = ["a lower learning_rate_init"] * (settings.solver != "lbfgs")
    remedies += ["scale=True"] * (settings.scale is not True)
    advice = " or ".join(remedies) or "smaller starting weights"
    return ValueError(f"Training diverged {when}: the loss grew without bound. Try {advice}.")


def minimise_by_lbfgs(objective: Objective, progress: Progress) -> int:
    """Returns the number of iterations."""
    from scipy.optimize import minimize  # Slow to import, and only this solver needs it.

    settings, network = objective.settings, progress.network
    positions = np.arange(len(network.weights))
    used = np.concatenate([matrix.ravel() for matrix in network.matrices(positions)])
    n_earlier = len(progress.losses)

    def value_and_gradient(weights: Array) -> tuple[float, Array]:
        network.weights[used] = weights
        value, gradient = objective.at(network.weights)
        return value, gradient[used]

    def record(intermediate_result: dict[str, float]) -> None:
        progress.losses.append(loss := float(intermediate_result["fun"]))
        report_progress(f"Iteration {len(progress.losses):,}: loss {loss:.6g}", settings.verbose)

    limits = {"maxiter": settings.max_iter, "maxfun": settings.max_fun, "gtol": settings.tol}
    start = network.weights[used]
    with one_blas_thread():
        result = minimize(
            value_and_gradient, start, method="L-BFGS-B", jac=True, callback=record, options=limits
        )
    if not (math.isfinite(result.fun) and np.isfinite(result.x).all()):
        raise diverged(f"after {counted(result.nit, 'iteration')}", settings)
    network.weights[used] = result.x
    if len(progress.losses) == n_earlier:
        progress.losses.append(float(result.fun))
    if result.status:
        limit = "max_iter" if result.nit >= settings.max_iter else "max_fun"
        advice = f"Raise {limit}" if result.status == 1 else "No step lowered the loss"
        warn_unconverged(
            f"L-BFGS had not converged after {counted(result.nit, 'iteration')}. {advice}."
        )
    return int(result.nit)
