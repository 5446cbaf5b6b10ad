"""The parameters that every network takes, with their rules."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from workings.base.features import SCALE
from workings.base.parameters import (
    FLAG,
    N_JOBS,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    RANDOM_STATE,
    Rule,
    number,
    one_of,
    whole,
)
from workings.engines.neural.activations import IDENTITY, RELU, SIGMOID, TANH
from workings.notices import warn

ACTIVATIONS = {
    "identity": IDENTITY,
    "logistic": SIGMOID,
    "sigmoid": SIGMOID,
    "tanh": TANH,
    "relu": RELU,
}


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


_COUNT, _BELOW_ONE = whole(1), number(0, 1)
_SIZES = Rule("a list of them", lambda value: _is_list(value) and all(map(_COUNT.accepts, value)))
_STARTING_WEIGHTS = NONE | Rule("a list with an array for each layer", _is_list)

RULES = {
    "hidden_layer_sizes": _COUNT | _SIZES,
    "activation": one_of(*ACTIVATIONS),
    "solver": one_of("adam", "sgd", "lbfgs"),
    "alpha": NOT_NEGATIVE,
    "batch_size": one_of("auto") | _COUNT,
    "learning_rate": one_of("constant", "invscaling", "adaptive"),
    "learning_rate_init": POSITIVE,
    "power_t": NOT_NEGATIVE,
    "max_iter": _COUNT,
    "shuffle": FLAG,
    "random_state": RANDOM_STATE,
    "tol": NOT_NEGATIVE,
    "verbose": FLAG | whole(0),
    "warm_start": FLAG,
    "momentum": number(0, 1, "[]"),
    "nesterovs_momentum": FLAG,
    "early_stopping": FLAG,
    "validation_fraction": _BELOW_ONE,
    "beta_1": _BELOW_ONE,
    "beta_2": _BELOW_ONE,
    "epsilon": POSITIVE,
    "n_iter_no_change": _COUNT | number(math.inf, ends="[]")._replace(description="infinity"),
    "max_fun": _COUNT,
    "dropout": _BELOW_ONE,
    "coefs_init": _STARTING_WEIGHTS,
    "intercepts_init": _STARTING_WEIGHTS,
    "scale": SCALE,
    "n_jobs": N_JOBS,
}

_OF_SGD = ("learning_rate", "power_t", "momentum", "nesterovs_momentum")
_OF_ADAM = ("beta_1", "beta_2", "epsilon")
_OF_EPOCHS = ("batch_size", "learning_rate_init", "shuffle", "early_stopping", "n_iter_no_change")
_UNUSED_BY = {
    "adam": (*_OF_SGD, "max_fun"),
    "sgd": (*_OF_ADAM, "max_fun"),
    "lbfgs": (*_OF_SGD, *_OF_ADAM, *_OF_EPOCHS, "dropout"),
}


@dataclass(kw_only=True, repr=False, eq=False)
class Settings:
    """Each network adds its positional parameters. Like any `__init__`, it only stores them."""

    solver: str = "adam"
    alpha: float = 0.0001
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float = 0.001
    power_t: float = 0.5
    max_iter: int = 200
    shuffle: bool = True
    random_state: Any = None
    tol: float = 1e-4
    verbose: bool | int = False
    warm_start: bool = False
    momentum: float = 0.9
    nesterovs_momentum: bool = True
    early_stopping: bool = False
    validation_fraction: float = 0.1
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    n_iter_no_change: float = 10
    max_fun: int = 15000
    dropout: float = 0.0
    coefs_init: Any = None
    intercepts_init: Any = None
    scale: bool | str = "auto"
    n_jobs: int | None = None


_DEFAULTS = {field.name: field.default for field in fields(Settings)}


def _unused(settings: Settings, has_hidden_layers: bool) -> Iterator[tuple[str, str]]:
    yield from ((name, f"with solver={settings.solver!r}") for name in _UNUSED_BY[settings.solver])
    if settings.learning_rate != "invscaling":
        yield "power_t", "unless learning_rate='invscaling'"
    if not settings.early_stopping:
        yield "validation_fraction", "without early_stopping"
    if not has_hidden_layers:
        yield "dropout", "without hidden layers to train"


def warn_of_unused(settings: Settings, has_hidden_layers: bool) -> None:
    """Not an error, since a grid search pairs each solver with the settings of the others."""
    for name, reason in dict(_unused(settings, has_hidden_layers)).items():
        if getattr(settings, name) != _DEFAULTS[name]:
            warn(f"{name}={getattr(settings, name)!r} has no effect {reason}.")
