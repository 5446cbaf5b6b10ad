"""A network that learns to give back its own input, and so needs no labels."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if

from workings.base.estimator import Unsupervised
from workings.base.parameters import Rule, number
from workings.engines.compiling import Array
from workings.engines.neural.batches import Examples
from workings.engines.neural.masking import Masking
from workings.engines.neural.network import Network
from workings.neural.blocks import all_outputs
from workings.neural.model import NetworkModel, can_go_on
from workings.neural.rebuilding import rebuilt_table
from workings.neural.rebuilding_working import rebuilding_working
from workings.neural.settings import RULES
from workings.steps.working import Working
from workings.table.decoding import decoded
from workings.table.encoded import Encoded
from workings.table.encoding import scanned
from workings.table.training import TrainingData

_ENCODER = Rule(
    "a whole number from 1 up, or a list of at least one",
    lambda sizes: RULES["hidden_layer_sizes"].accepts(sizes) and np.size(sizes),
)


def _as_targets(features: Array) -> Array:
    """A layer cannot be empty, so a table with no features gets one target of 0."""
    return features if features.shape[1] else np.zeros((len(features), 1))


def _errors(network: Network, features: Array) -> Array:
    differences = all_outputs(network, features)
    differences -= _as_targets(features)
    return np.einsum("ij,ij->i", differences, differences) / differences.shape[1]


@dataclass(repr=False, eq=False)
class Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NetworkModel, Unsupervised):
    """A denoising autoencoder: it learns to rebuild rows of which some columns are hidden.

    It is a transformer, and an MLP can start from it: see `pretrained` in `MLPClassifier`, whose
    other parameters and attributes it has.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int
        The encoder's layers, of which the last is the code. The decoder mirrors them, so (64, 8)
        gives layers of 64, 8 and 64 units.
    noise : float, default=0.3
        The chance that a column is replaced by its mean, for each row of each training step.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> model = wk.Autoencoder((16, 2), "tanh", learning_rate_init=0.02, random_state=0)
    >>> model.fit_transform(penguins).shape
    (344, 2)
    >>> model.reconstruct(penguins[0])["species"].to_list()
    ['Adelie']
    """

    _rules = RULES | {"hidden_layer_sizes": _ENCODER, "noise": number(0, 1)}
    loss = "squared_error"

    hidden_layer_sizes: Any = (100,)
    activation: str = "relu"
    noise: float = field(default=0.3, kw_only=True)

    @available_if(can_go_on)
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """One more epoch, over these rows. The first call fixes the features and their scaling."""
        return self._fit_one_epoch(self._training_data(X, y, sample_weight, extend=True))

    def __sklearn_clone__(self) -> Self:
        """An unfitted source means something else to an MLP, which so must know of a lost fit."""
        copy = super().__sklearn_clone__()
        if self.__sklearn_is_fitted__() or self.has_lost_its_fit:
            copy._was_fitted = True
        return copy

    @property
    def has_lost_its_fit(self) -> bool:
        """Whether it is an unfitted clone of a fitted autoencoder."""
        return "_was_fitted" in vars(self) and not self.__sklearn_is_fitted__()

    def _sizes(self) -> list[int]:
        inputs, *encoder, outputs = super()._sizes()
        return [inputs, *encoder, *reversed(encoder[:-1]), outputs]

    def _output_layer(self) -> tuple[int, str]:
        return max(self.design_.n_features, 1), "identity"

    def _answers(self, data: TrainingData, features: Array, is_first: bool) -> Array:
        return _as_targets(features)

    def _masking(self) -> Masking:
        if self.noise and self.solver == "lbfgs":
            raise ValueError(
                "solver='lbfgs' needs the same rows at every step. Set noise=0, or use 'adam'."
            )
        design = self.design_
        columns = design.for_every_feature(design.numbers, lambda group: group.column, int)
        return Masking.of(self.noise, columns, design.feature_means)

    def _validation_score(self, network: Network, examples: Examples) -> float:
        return -float(np.average(_errors(network, examples.features), weights=examples.weights))

    @property
    def _code_depth(self) -> int:
        return (self.n_layers_ - 1) // 2

    @property
    def _n_features_out(self) -> int:
        return self._progress.network.sizes[self._code_depth]

    def transform(self, X: Any) -> Array:
        """Each row's code: the outputs of the encoder's last layer."""
        return self._layer_outputs(self._encode(X), self._network(), self._code_depth)

    def inverse_transform(self, X: Any) -> Any:
        """The rows that these codes stand for, in the table's own columns and units."""
        self.require_fitted()
        codes = check_array(X, dtype=np.float64)
        if codes.shape[1] != self._n_features_out:
            raise ValueError(
                f"A code has {self._n_features_out} numbers, but X has {codes.shape[1]} columns."
            )
        decoder = self._network().above(self._code_depth)
        return decoded(rebuilt_table(self.design_, all_outputs(decoder, codes)), X)

    def reconstruct(self, X: Any) -> Any:
        """Each row as the network gives it back, in the table's own columns and units."""
        outputs = self._by_blocks(self._encode(X), all_outputs)
        return decoded(rebuilt_table(self.design_, outputs), X)

    def reconstruction_error(self, X: Any) -> Array:
        """For each row, the mean of (output − feature)² over its features, as scaled."""
        return self._by_blocks(self._encode(X), _errors)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean of `reconstruction_error`, so that higher is better."""
        return -float(self.reconstruction_error(X).mean())

    def _prediction_working(self, row: Encoded) -> Working:
        return rebuilding_working(self, row := scanned(row), self._by_blocks(row, _errors)[0])
