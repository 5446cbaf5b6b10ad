"""What the networks share: starting, going on, the fitted attributes, and saving."""

import math
from abc import abstractmethod
from dataclasses import replace
from operator import is_
from typing import Any, Self

import numpy as np

from workings.base.estimator import State
from workings.base.features import FeatureModel
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.neural import activations
from workings.engines.neural.batches import Examples
from workings.engines.neural.masking import NO_MASKING, Masking
from workings.engines.neural.network import Network
from workings.neural.blocks import Answer, all_outputs, answer_by_blocks
from workings.neural.epochs import Epochs
from workings.neural.fit_working import fit_working
from workings.neural.objective import Objective, minimise_by_lbfgs
from workings.neural.prediction_working import prediction_working
from workings.neural.progress import Progress, write_weights
from workings.neural.settings import ACTIVATIONS, Settings, warn_of_unused
from workings.steps.blocks import Step
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.encoding import scanned
from workings.table.target import Target
from workings.table.training import TrainingData, supervised, unsupervised

_OUTPUTS = {"exp": activations.EXP, "softmax": activations.SOFTMAX} | ACTIVATIONS
_FIXED_ONCE_FITTED = ("hidden_layer_sizes", "activation", "loss", "output_activation", "scale")


class _OneEpoch(TrainingData):
    """The rows given to `partial_fit`."""


def can_go_on(model: Settings) -> bool:
    if model.solver == "lbfgs":
        raise AttributeError("partial_fit needs solver='adam' or 'sgd', not 'lbfgs'.")
    return True


class NetworkModel(Settings, FeatureModel):
    _in_column_order = True
    _finds_infinity = True

    hidden_layer_sizes: Any
    activation: str
    loss: str

    _progress: Progress
    _n_frozen: int  # In the last fit.

    @abstractmethod
    def _output_layer(self) -> tuple[int, str]:
        """How many units it has, and the name of their activation."""

    @abstractmethod
    def _answers(self, data: TrainingData, features: Array, is_first: bool) -> Array:
        """The labels, or the matrix of targets, that the outputs should give."""

    @abstractmethod
    def _validation_score(self, network: Network, examples: Examples) -> float: ...

    def _known_target(self, target: Target) -> Target:
        """The target of later rows, coded as the first was."""
        return target

    def _masking(self) -> Masking:
        return NO_MASKING

    def _frozen_depth(self) -> int:
        return 0

    def _origin_steps(self, data: TrainingData, record: tuple[Objective, Progress]) -> list[Step]:
        """For the working: where the starting weights came from, if not from chance."""
        return []

    def _sizes(self) -> list[int]:
        hidden = map(int, np.atleast_1d(self.hidden_layer_sizes))
        return [self.design_.n_features, *hidden, self._output_layer()[0]]

    def _activations(self) -> tuple[int, int]:
        return ACTIVATIONS[self.activation], _OUTPUTS[self._output_layer()[1]]

    def _goes_on(self, is_partial: bool) -> bool:
        return self.__sklearn_is_fitted__() and (is_partial or self.warm_start)

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, extend: bool = False
    ) -> TrainingData:
        """Training that goes on keeps the features, and so reads a table as prediction does."""
        if not self._goes_on(extend):
            return super()._training_data(X, y, sample_weight)
        self.check_parameters()
        for name in self.fitted_params_.keys() & _FIXED_ONCE_FITTED:
            if not np.array_equal(
                np.ravel(getattr(self, name)), np.ravel(self.fitted_params_[name])
            ):
                raise ValueError(
                    f"{name} has changed, so the fitted network cannot go on learning."
                )
        if self._task is None:
            data = unsupervised(self._encode(X), sample_weight)
        else:
            data = supervised(self._encode(X), y, sample_weight, self._task)
        table = data.table.in_schema(self.schema_)
        target = self._known_target(data.target)
        return replace(data, table=table, target=target)

    def _fit_one_epoch(self, data: TrainingData) -> Self:
        if self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        self.fit_encoded(_OneEpoch(**vars(data)))
        return self

    def _starting_point(self, data: TrainingData, is_partial: bool) -> tuple[Progress, bool]:
        """Where training starts, and whether that is afresh."""
        is_known = "design_" in vars(self) and data.table.schema is self.design_.schema
        if is_known and is_partial:
            return replace(self._progress, network=self._network()), False
        if is_known and self.warm_start:
            # The rows may be others, so the earlier losses are no standard for stopping.
            rested: dict[str, Any] = {"n_stalled": 0, "n_slowdowns": 0, "best": -math.inf}
            return replace(self._progress, network=self._network(), **rested), False
        return self._first_progress(data), True

    def _first_progress(self, data: TrainingData) -> Progress:
        self._learn_design(data)
        return Progress.at_start(Network.zeros(self._sizes(), *self._activations()), self)

    def _learn(self, data: TrainingData) -> tuple[Objective, Progress]:
        """What frozen layers make of each row never changes, so it is worked out just once."""
        depth = self._frozen_depth()
        warn_of_unused(self, has_hidden_layers=np.size(self.hidden_layer_sizes) > depth)
        is_partial = isinstance(data, _OneEpoch)
        data = replace(data, table=scanned(data.table))
        start, is_first = self._starting_point(data, is_partial)
        if not is_first and depth != self._n_frozen:
            start = replace(start, memories={})  # The optimiser knows nothing of a thawed layer.
        features = self._layer_outputs(data.table.in_schema(self.schema_), start.network, depth)
        examples = Examples.of(features, self._answers(data, features, is_first), data.weights)
        is_squared, whole = self.loss == "squared_error", start.copy_for(self.solver)
        objective = Objective(
            start.above(depth).network, examples, is_squared, self, self._masking()
        )
        progress = whole.above(depth)
        if self.solver == "lbfgs":
            n_iter = minimise_by_lbfgs(objective, progress)
        else:
            most = 1 if is_partial else self.max_iter
            n_iter = Epochs(objective, progress).run(most, self._validation_score, not is_partial)
        self._adopt(replace(progress, network=whole.network, memories=whole.memories), n_iter)
        return objective, start

    def _adopt(self, progress: Progress, n_iter: int) -> None:
        self._progress, self.n_iter_, self.t_ = progress, n_iter, progress.n_rows_seen
        self.n_layers_, self._n_frozen = len(progress.network.layers) + 1, self._frozen_depth()
        self.n_outputs_, self.out_activation_ = self._output_layer()
        self.loss_curve_, self.loss_ = list(progress.losses), progress.losses[-1]
        is_validated = self.early_stopping and self.solver != "lbfgs"
        self.best_loss_ = None if is_validated else min(progress.losses)
        self.validation_scores_ = list(progress.validation_scores) if is_validated else None
        self.best_validation_score_ = progress.best if is_validated else None
        self._show_weights()

    def _show_weights(self) -> None:
        network = self._progress.network
        matrices = network.matrices(network.weights)
        self.coefs_ = [matrix[:-1] for matrix in matrices]
        self.intercepts_ = [matrix[-1] for matrix in matrices]
        self._views = self.coefs_ + self.intercepts_

    def _network(self) -> Network:
        """`coefs_` and `intercepts_` are views of it, until a user or a pickle replaces them."""
        network, shown = self._progress.network, [*self.coefs_, *self.intercepts_]
        is_view = network.weights.base is not None and self._views[0].base is network.weights.base
        if not (is_view and len(shown) == len(self._views) and all(map(is_, shown, self._views))):
            network = Network.zeros(network.sizes, *network[2:])
            write_weights(network, self.coefs_, self.intercepts_, "_")
            self._progress = replace(self._progress, network=network)
            self._show_weights()
        return network

    def _by_blocks(self, table: Encoded, answer: Answer) -> Array:
        return answer_by_blocks(answer, self._network(), self.design_, table, self._threads)

    def _layer_outputs(self, table: Encoded, network: Network, depth: int) -> Array:
        """Those of a hidden layer, counted from 1. Layer 0 is the features."""
        if not depth:
            return self.design_.matrix(table)
        below = network.below(depth)
        return answer_by_blocks(all_outputs, below, self.design_, table, self._threads)

    def saved_state(self) -> State:
        progress = replace(self._progress, network=self._network())
        n_iter = float(self.n_iter_)
        return self._design_state() | progress.to_state() | {"n_iter": np.array([n_iter])}

    def restore_state(self, state: State) -> None:
        self._restore_design(state)
        progress = Progress.from_state(state, self._sizes(), *self._activations(), self.solver)
        self._adopt(progress, int(saved_array(state, "n_iter", (1,), 0)[0]))

    def _fit_working(self, data: TrainingData, record: tuple[Objective, Progress]) -> Working:
        return fit_working(self, data, *record, self._origin_steps(data, record))

    def _prediction_working(self, row: Encoded) -> Working:
        return prediction_working(self, scanned(row))
