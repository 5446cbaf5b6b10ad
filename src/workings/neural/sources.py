"""What a network may be given as `pretrained`."""

from typing import Any

from workings.base.parameters import NONE, Rule
from workings.neural.autoencoder import Autoencoder
from workings.neural.model import NetworkModel

# What a file holds in place of a fitted source, whose parameters alone would be an unfitted one.
NOT_SAVED = "a fitted network, which was not saved"


def network_in(source: Any) -> Any:
    """The source itself, or what a FrozenEstimator holds."""
    if source is None or isinstance(source, NetworkModel):
        return source
    from sklearn.frozen import FrozenEstimator

    return source.estimator if isinstance(source, FrozenEstimator) else source


def is_fitted(source: Any) -> bool:
    return isinstance(network := network_in(source), NetworkModel) and (
        network.__sklearn_is_fitted__()
    )


def is_not_saved(source: Any) -> bool:
    return isinstance(source, str) and source == NOT_SAVED


PRETRAINED = NONE | Rule(
    "workings' Autoencoder, MLPClassifier or MLPRegressor",
    lambda source: isinstance(network_in(source), NetworkModel) or is_not_saved(source),
)


def require_pretrainable(source: Any) -> None:
    """A source that is not fitted must be an autoencoder, and never have been fitted."""
    if is_not_saved(source):
        raise ValueError(f"pretrained was {NOT_SAVED} with these settings. Set it again to refit.")
    if isinstance(source, Autoencoder) and not source.has_lost_its_fit:
        return
    raise ValueError(
        f"The pretrained {type(network_in(source)).__name__} is not fitted. Fit it first or, to "
        "pre-train on these rows, give a new Autoencoder. A search clones the values in its grid, "
        "so there put a fitted network inside sklearn.frozen.FrozenEstimator."
    )
