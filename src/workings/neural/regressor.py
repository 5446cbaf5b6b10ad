"""A multilayer perceptron for amounts."""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from workings.base.estimator import Regressor, State
from workings.base.parameters import one_of
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.neural.batches import Examples
from workings.engines.neural.network import Network
from workings.engines.neural.prediction import network_outputs
from workings.neural.model import can_go_on
from workings.neural.transfer import TRANSFER_RULES, Transferring
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_RANGES = {"exp": (0, math.inf), "logistic": (0, 1), "tanh": (-1, 1)}


def _mean_and_variance(values: Array, weights: Array | None) -> tuple[float, float]:
    offsets = values - values[0]  # So that equal values have no variance at all.
    shift = np.average(offsets, weights=weights)
    return float(values[0] + shift), float(np.average((offsets - shift) ** 2, weights=weights))


@dataclass(repr=False, eq=False)
class MLPRegressor(Transferring, Regressor):
    """A feed-forward neural network for amounts, trained by backpropagation.

    It has the parameters and attributes of `MLPClassifier`, and these.

    Parameters
    ----------
    loss : "squared_error" or "poisson"
        ½(output − target)², or half the Poisson deviance of the output exp(z).
    output_activation : "identity", "logistic" (or "sigmoid") or "tanh"
        With squared error. A textbook's sigmoid output needs targets from 0 to 1.
    scale : bool or "auto"
        When the numbers are standardised, so is the target of an identity output. A Poisson
        target is divided by its mean.

    Attributes
    ----------
    target_centre_, target_unit_ : float
        The prediction is centre + unit·output. Losses are in the units of the output.

    Examples
    --------
    >>> import workings as wk
    >>> areas, prices = [[50], [80], [120], [200]], [150_000, 240_000, 360_000, 600_000]
    >>> model = wk.MLPRegressor(hidden_layer_sizes=(), solver="lbfgs", scale=True)
    >>> model.fit(areas, prices).predict([[100]]).round(-3)
    array([300000.])
    """

    _rules = TRANSFER_RULES | {
        "loss": one_of("squared_error", "poisson"),
        "output_activation": one_of("identity", "logistic", "sigmoid", "tanh"),
    }

    loss: str = "squared_error"
    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    output_activation: str = field(default="identity", kw_only=True)

    @available_if(can_go_on)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One more epoch, over these rows. The first call fixes the features and their scaling."""
        return self._fit_one_epoch(self._training_data(X, y, sample_weight, extend=True))

    def _output_layer(self) -> tuple[int, str]:
        if self.loss == "squared_error":
            return 1, self.output_activation.replace("sigmoid", "logistic")
        if self.output_activation != "identity":
            raise ValueError("loss='poisson' has the output exp(z), and no output_activation.")
        return 1, "exp"

    def _answers(self, data: TrainingData, features: Array, is_first: bool) -> Array:
        values, output = data.target.values, self._output_layer()[1]
        low, high = _RANGES.get(output, (-math.inf, math.inf))
        if len(outside := values[(values < low) | (values > high)]):
            cause = "loss='poisson'" if output == "exp" else f"A {output} output"
            raise ValueError(
                f"{cause} needs targets from {low:g} to {high:g}, "
                f"but {data.target.name!r} has {outside[0]:g}."
            )
        if is_first:
            self.target_centre_, self.target_unit_ = 0.0, 1.0
        if is_first and self.design_.is_scaled and output in ("identity", "exp"):
            mean, variance = _mean_and_variance(values, data.weights)
            centre, unit = (mean, math.sqrt(variance)) if output == "identity" else (0.0, mean)
            self.target_centre_, self.target_unit_ = centre, unit or abs(mean) or 1.0
        if (self.target_centre_, self.target_unit_) != (0, 1):
            values = (values - self.target_centre_) / self.target_unit_
        return values[:, None]

    def _validation_score(self, network: Network, examples: Examples) -> float:
        """R². Against targets that are all equal, the variance is taken as 1."""
        targets, weights = examples.targets[:, 0], examples.weights
        errors = network_outputs(network, examples.features, 1)[:, 0] - targets
        variance = _mean_and_variance(targets, weights)[1]
        return float(1 - np.average(errors**2, weights=weights) / (variance or 1))

    def _amounts(self, network: Network, features: Array) -> Array:
        return self.target_centre_ + self.target_unit_ * network_outputs(network, features, 1)[:, 0]

    def predict_encoded(self, table: Encoded) -> Array:
        return self._by_blocks(table, self._amounts)

    def saved_state(self) -> State:
        scaling = np.array([self.target_centre_, self.target_unit_])
        return {**super().saved_state(), "target_scaling": scaling}

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        self.target_centre_, self.target_unit_ = saved_array(state, "target_scaling", (2,)).tolist()
        if self.target_unit_ <= 0:
            raise ValueError("its target's unit is not positive")
