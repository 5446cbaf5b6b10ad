"""All that training has arrived at. From it, training goes on as if it had never stopped."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from workings.base.estimator import State
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.neural.activations import SIGMOID
from workings.engines.neural.network import Network, aligned_zeros
from workings.neural.settings import Settings

_MEMORIES = {"adam": ("means", "mean_squares"), "sgd": ("velocities",), "lbfgs": ()}
_COUNTS = ("seed", "n_steps", "n_rows_seen", "n_stalled", "n_slowdowns")
_LARGEST_WEIGHT = 1e155  # Its square, in the penalty, would not be finite.


def write_weights(network: Network, coefs: Any, intercepts: Any, suffix: str) -> None:
    """Copy in the user's weights. Either list may be None. `suffix` ends both their names."""
    matrices = network.matrices(network.weights)
    for name, given, part in (("coefs", coefs, slice(-1)), ("intercepts", intercepts, -1)):
        if given is None:
            continue
        views = [matrix[part] for matrix in matrices]
        wanted = f"{name}{suffix} must be arrays of numbers, of shapes {[v.shape for v in views]}"
        try:
            arrays = [np.asarray(item, float) for item in given]
        except (TypeError, ValueError) as error:
            raise ValueError(f"{wanted}.") from error
        if (shapes := [array.shape for array in arrays]) != [view.shape for view in views]:
            raise ValueError(f"{wanted}, not {shapes}.")
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError(f"{name}{suffix} must be finite.")
        for view, array in zip(views, arrays, strict=True):
            view[...] = array


def _copied(flat: Array) -> Array:
    copy = aligned_zeros(len(flat))
    copy[:] = flat
    return copy


@dataclass
class Progress:
    network: Network
    seed: int
    memories: dict[str, Array] = field(default_factory=dict)  # The optimiser's, for each weight.
    n_steps: int = 0
    n_rows_seen: int = 0
    n_stalled: int = 0  # Epochs in a row that have not improved.
    n_slowdowns: int = 0  # Times that the adaptive schedule has cut the rate.
    best: float = -math.inf  # The best validation score or, without one, minus the best loss.
    losses: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)

    @classmethod
    def at_start(cls, network: Network, settings: Settings) -> "Progress":
        """Glorot's uniform weights, drawn as in scikit-learn so that a seed means the same."""
        seed = settings.random_state
        random = check_random_state(int(seed) % 2**32 if isinstance(seed, Integral) else seed)
        spread = 2 if network.hidden_activation == SIGMOID else 6
        for matrix in network.matrices(network.weights):
            bound = math.sqrt(spread / (sum(matrix.shape) - 1))
            matrix[...] = random.uniform(-bound, bound, matrix.shape)
        write_weights(network, settings.coefs_init, settings.intercepts_init, "_init")
        return cls(network, int(random.randint(2**52, dtype=np.int64)))

    def copy_for(self, solver: str) -> "Progress":
        """A copy to train. Another solver than the last starts with no memory."""
        names, weights = _MEMORIES[solver], self.network.weights
        goes_on = tuple(self.memories) == names
        return replace(
            self,
            network=self.network._replace(weights=_copied(weights)),
            memories={
                name: _copied(self.memories[name]) if goes_on else aligned_zeros(len(weights))
                for name in names
            },
            n_steps=self.n_steps * goes_on,
            losses=list(self.losses),
            validation_scores=list(self.validation_scores),
        )

    def above(self, depth: int) -> "Progress":
        """That of the layers above the frozen ones. Its arrays are views of these."""
        if not depth:
            return self
        network = self.network.above(depth)
        memories = {name: flat[-len(network.weights) :] for name, flat in self.memories.items()}
        return replace(self, network=network, memories=memories)

    def arrays(self) -> dict[str, Array]:
        """The weights, and then the optimiser's memories of them."""
        return {"weights": self.network.weights} | self.memories

    def to_state(self) -> dict[str, Array]:
        state = {
            f"{name}_{depth}": matrix
            for name, flat in self.arrays().items()
            for depth, matrix in enumerate(self.network.matrices(flat))
        }
        return state | {
            "counts": np.array([getattr(self, name) for name in _COUNTS], float),
            "best": np.array([self.best] * math.isfinite(self.best), float),
            "losses": np.array(self.losses, float),
            "validation_scores": np.array(self.validation_scores, float),
        }

    @classmethod
    def from_state(
        cls, state: State, sizes: Sequence[int], hidden: int, output: int, solver: str
    ) -> "Progress":
        # Shapes are checked before anything is allocated, since the sizes come from the file too.
        saved = {
            name: [
                saved_array(state, f"{name}_{depth}", (n_inputs + 1, n_units), least)
                for depth, (n_inputs, n_units) in enumerate(pairwise(sizes))
            ]
            for name in ("weights", *_MEMORIES[solver])
            for least in [0 if name == "mean_squares" else -math.inf]
        }
        if max(np.abs(matrix).max() for matrix in saved["weights"]) > _LARGEST_WEIGHT:
            raise ValueError("its weights are out of range")
        progress = cls(Network.zeros(sizes, hidden, output), 0).copy_for(solver)
        for name, flat in progress.arrays().items():
            for view, matrix in zip(progress.network.matrices(flat), saved[name], strict=True):
                view[...] = matrix
        counts = saved_array(state, "counts", (len(_COUNTS),), 0)
        best, progress.losses, progress.validation_scores = (
            saved_array(state, key, (state[key].size,)).tolist()
            for key in ("best", "losses", "validation_scores")
        )
        if counts.max() > 2**53 or (counts % 1).any() or not progress.losses:
            raise ValueError("its record of training is not valid")
        vars(progress).update(zip(_COUNTS, map(int, counts), strict=True))
        progress.best = max(best, default=-math.inf)
        return progress
