"""Starting from the layers of another network, and freezing them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from workings.base.convergence import collecting_unconverged, warn_unconverged
from workings.base.features import needs_scaling
from workings.base.members import fresh
from workings.base.model import Model
from workings.base.parameters import draw_seeds, whole
from workings.engines.neural.network import Network
from workings.neural import sources
from workings.neural.matching import Match
from workings.neural.model import NetworkModel
from workings.neural.objective import Objective
from workings.neural.progress import Progress
from workings.neural.settings import ACTIVATIONS, RULES
from workings.neural.transfer_working import transfer_step
from workings.notices import counted, listed, warn
from workings.steps.blocks import Step
from workings.table.training import TrainingData, unsupervised

TRANSFER_RULES = RULES | {"pretrained": sources.PRETRAINED, "frozen_layers": whole(0)}


@dataclass(kw_only=True, repr=False, eq=False)
class Transferring(NetworkModel):
    pretrained: Any = None
    frozen_layers: int = 0

    def __sklearn_clone__(self) -> Self:
        """A fitted source is something to learn from, like data, so a clone shares it."""
        if not sources.is_fitted(self.pretrained):
            return super().__sklearn_clone__()
        (bare := copy.copy(self)).pretrained = None
        return bare.__sklearn_clone__().set_params(pretrained=self.pretrained)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings of a fitted source are past changing, and so are left out."""
        return super().get_params(deep and not sources.is_fitted(self.pretrained))

    def set_params(self, **params: Any) -> Self:
        inner = [name for name in params if name.startswith("pretrained__")]
        if inner and sources.is_fitted(params.get("pretrained", self.pretrained)):
            raise ValueError(f"The pretrained network is fitted, so {inner[0]} can have no effect.")
        return super().set_params(**params)

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, extend: bool = False
    ) -> TrainingData:
        if self._goes_on(extend) and self.pretrained is not self.fitted_params_["pretrained"]:
            raise ValueError("pretrained has changed, so the fitted network cannot go on learning.")
        return super()._training_data(X, y, sample_weight, extend)

    def _pretrain(self, data: TrainingData) -> Any:
        """What the autoencoder leaves open, it takes from this network."""
        sources.require_pretrainable(self.pretrained)
        source = fresh(self.pretrained, int(draw_seeds(self.random_state, 1)[0] >> 32))
        source.scale = self.scale if source.scale == "auto" else source.scale
        source.n_jobs = source.n_jobs or self.n_jobs
        source.check_parameters()
        self._n_shared_layers(source.own_parameters)  # A mismatch should not wait for the fit.
        with collecting_unconverged() as said:
            source.fit_encoded(unsupervised(*data.with_unlabelled()))
        if said:
            warn_unconverged(said[0].replace("max_iter", "the max_iter of the Autoencoder"))
        return source

    def _n_shared_layers(self, of_source: dict[str, Any]) -> int:
        """The hidden layers, from the first on, that are as large as the source's."""
        theirs, own = (
            tuple(map(int, np.atleast_1d(sizes)))
            for sizes in (of_source["hidden_layer_sizes"], self.hidden_layer_sizes)
        )
        count = int(np.cumprod([a == b for a, b in zip(theirs, own, strict=False)]).sum())
        if not count:
            raise ValueError(
                f"The pretrained network has hidden_layer_sizes={theirs}, and this one {own}. "
                "They must share at least a first hidden layer."
            )
        if ACTIVATIONS[of_source["activation"]] != ACTIVATIONS[self.activation]:
            raise ValueError(
                f"The pretrained layers need activation={of_source['activation']!r}, "
                f"not {self.activation!r}."
            )
        if self.frozen_layers > count:
            raise ValueError(
                f"frozen_layers is {self.frozen_layers}, but the pretrained network gives only "
                f"{counted(count, 'layer')}."
            )
        return count

    def _first_progress(self, data: TrainingData) -> Progress:
        self.pretrained_: Any = None
        if self.pretrained is None:
            if self.frozen_layers and self.coefs_init is None:
                raise ValueError("frozen_layers needs weights to keep: set pretrained.")
            return super()._first_progress(data)
        if self.coefs_init is not None or self.intercepts_init is not None:
            raise ValueError("Give pretrained, or coefs_init and intercepts_init, but not both.")
        if (source := sources.network_in(self.pretrained)) is self:
            raise ValueError("A network cannot be its own source. To go on, set warm_start=True.")
        # A copy, so that a later fit of the user's source does not change this one's history.
        source = copy.copy(source) if sources.is_fitted(source) else self._pretrain(data)
        count = self._n_shared_layers(source.fitted_params_)
        match = self._take_features(source, data)
        network = Network.zeros(self._sizes(), *self._activations())
        progress = Progress.at_start(network, self)
        first, *later = (theirs := source._network()).matrices(theirs.weights)[:count]
        carried = [match.first_layer(first, self.design_), *later]
        for view, matrix in zip(network.matrices(network.weights), carried, strict=False):
            view[...] = matrix
        self.pretrained_ = source
        return progress

    def _take_features(self, source: Any, data: TrainingData) -> Match:
        match = Match.of(source.design_, data.table.schema)
        if lost := match.lost_columns:
            warn(f"X lacks {listed(lost)}, which the pretrained layers now take at their mean.")
        if self.frozen_layers and (new := match.new_columns):
            warn(f"The frozen first layer never saw {listed(new)}, which so can have no effect.")
        follows = self.scale == "auto" and source.design_.is_scaled
        scale = follows or needs_scaling(self.scale, match.schema)
        learned = self._learn_design(
            replace(data, table=data.table.in_schema(match.schema)), scale=scale
        )
        self.schema_, self.design_ = match.schema, match.design_from(learned, self._most_levels)
        return match

    def _frozen_depth(self) -> int:
        if self.frozen_layers > (most := np.size(self.hidden_layer_sizes)):
            raise ValueError(
                f"frozen_layers is {self.frozen_layers}, but the network has "
                f"{counted(most, 'hidden layer')}."
            )
        return int(self.frozen_layers)

    def _origin_steps(self, data: TrainingData, record: tuple[Objective, Progress]) -> list[Step]:
        if self.pretrained_ is None or record[1].losses:
            return []
        count = self._n_shared_layers(self.pretrained_.fitted_params_)
        return [transfer_step(self, data, Match.of(self.pretrained_.design_, self.schema_), count)]

    def _without_source(self, parameters: dict[str, Any]) -> dict[str, Any]:
        is_fitted = sources.is_fitted(parameters["pretrained"])
        return parameters | {"pretrained": sources.NOT_SAVED} if is_fitted else parameters

    @property
    def template_parameters(self) -> dict[str, Any]:
        return self._without_source(self.own_parameters)

    @property
    def parameters_in_use(self) -> dict[str, Any]:
        return self._without_source(super().parameters_in_use)

    def saved_members(self) -> Sequence[Model]:
        return () if self.pretrained_ is None else (self.pretrained_,)

    def restore_members(self, members: Sequence[Any]) -> None:
        if len(members) != (self.pretrained is not None) or not all(
            map(sources.is_fitted, members)
        ):
            raise ValueError("its pretrained network is missing, or is no network")
        self.pretrained_ = members[0] if members else None
        if sources.is_not_saved(self.pretrained):
            self.pretrained = self.fitted_params_["pretrained"] = self.pretrained_
