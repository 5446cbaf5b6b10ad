"""A multilayer perceptron for classes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from workings.base.estimator import Classifier, class_positions
from workings.base.parameters import one_of
from workings.engines.compiling import Array
from workings.engines.neural.activations import SIGMOID
from workings.engines.neural.batches import Examples
from workings.engines.neural.network import Network
from workings.engines.neural.prediction import clear_winners, network_outputs
from workings.neural.model import can_go_on
from workings.neural.transfer import TRANSFER_RULES, Transferring
from workings.notices import listed
from workings.table.encoded import Encoded
from workings.table.target import Target, read_target
from workings.table.training import TrainingData


def _among(classes: Any, target: Target) -> Target:
    positions = class_positions(target.classes, classes)
    if (positions < 0).any():
        strays = np.asarray(target.classes)[positions < 0].tolist()
        raise ValueError(
            f"y has {listed(strays)}, but the network's classes are {listed(classes.tolist())}. "
            "Name them all in `classes` at the first call of partial_fit."
        )
    return Target(target.name, positions[target.values], classes)


@dataclass(repr=False, eq=False)
class MLPClassifier(Transferring, Classifier):
    """A feed-forward neural network for classes, trained by backpropagation.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int
        The units of each hidden layer. `()` gives none.
    activation : "relu", "logistic" (or "sigmoid"), "tanh" or "identity"
    loss : "log_loss" or "squared_error"
        Cross-entropy on a softmax, or the textbook's ½Σ(output − target)² on a sigmoid for each
        class. Either way, two classes share one sigmoid.
    solver, alpha, batch_size, learning_rate, learning_rate_init, power_t, max_iter, shuffle, \
random_state, tol, verbose, warm_start, momentum, nesterovs_momentum, early_stopping, \
validation_fraction, beta_1, beta_2, epsilon, n_iter_no_change, max_fun
        As in scikit-learn.
    dropout : float
        The chance that a hidden unit is silenced, for each row of each training step.
    coefs_init, intercepts_init : lists of arrays, optional
        Starting weights, shaped like `coefs_` and `intercepts_`. By default they are random.
    pretrained : Autoencoder, MLPClassifier or MLPRegressor, optional
        A network whose hidden layers to start from, as far as their sizes agree with these. An
        unfitted autoencoder is first fitted on these rows, with those that have no label.
    frozen_layers : int, default=0
        How many hidden layers, from the first on, keep their starting weights.
    scale : bool or "auto"
        Whether to standardise the numbers. "auto" does unless the table is all numbers.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    coefs_, intercepts_ : lists with an array for each layer
        Of shapes (inputs, units) and (units,). The first inputs are `feature_names_`, as scaled.
    loss_curve_, loss_, best_loss_, validation_scores_, best_validation_score_, n_iter_, t_, \
n_layers_, n_outputs_, out_activation_
        As in scikit-learn.
    pretrained_ : network or None
        The fitted network that it started from.

    Examples
    --------
    >>> import workings as wk
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> model = wk.MLPClassifier((4,), "tanh", solver="lbfgs", random_state=0).fit(X, y)
    >>> model.predict(X)
    array([0, 1, 1, 0])
    """

    _rules = TRANSFER_RULES | {"loss": one_of("log_loss", "squared_error")}

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    loss: str = "log_loss"

    @available_if(can_go_on)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Self:
        """One more epoch, over these rows. The first call fixes the features and the classes.

        `classes` names them all, for a first batch that may lack some.
        """
        data = self._training_data(X, y, sample_weight, extend=True)
        if classes is not None:
            declared: Any = read_target(classes, "classification").classes
            if not self.__sklearn_is_fitted__():
                data = replace(data, target=_among(declared, data.target))
            elif declared.tolist() != self.classes_.tolist():
                raise ValueError(f"`classes` must stay {listed(self.classes_.tolist())}.")
        return self._fit_one_epoch(data)

    def _known_target(self, target: Target) -> Target:
        return _among(self.classes_, target)

    def _output_layer(self) -> tuple[int, str]:
        n_classes = len(self.classes_)
        if n_classes == 2:
            return 1, "logistic"
        return n_classes, "softmax" if self.loss == "log_loss" or n_classes == 1 else "logistic"

    def _answers(self, data: TrainingData, features: Array, is_first: bool) -> Array:
        return data.target.values

    def _probabilities(self, network: Network, features: Array) -> Array:
        outputs = network_outputs(network, features, len(self.classes_))
        if network.output_activation == SIGMOID and len(self.classes_) > 2:
            outputs /= outputs.sum(axis=1, keepdims=True)
        return outputs

    def _winners(self, network: Network, features: Array) -> Array:
        winners = clear_winners(network, features)
        return self._probabilities(network, features).argmax(axis=1) if winners is None else winners

    def _validation_score(self, network: Network, examples: Examples) -> float:
        is_right = self._winners(network, examples.features) == examples.labels
        return float(np.average(is_right, weights=examples.weights))

    def probabilities_encoded(self, table: Encoded) -> Array:
        return self._by_blocks(table, self._probabilities)

    def predict_encoded(self, table: Encoded) -> Array:
        return self._by_blocks(table, self._winners)
