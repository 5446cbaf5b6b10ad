"""The `class_weight` parameter."""

from typing import Any

import numpy as np

from workings.base.estimator import class_positions
from workings.engines.compiling import Array
from workings.notices import listed
from workings.table.training import TrainingData


def balancing_weights(counts: Array) -> Array:
    """Weights that give every class with any rows the same total, and keep the overall total."""
    return counts.sum() / np.count_nonzero(counts) / np.where(counts > 0, counts, 1)


def row_masses(data: TrainingData, class_weight: Any) -> Array | None:
    """Each row's sample weight times the weight of its class. None if all are 1."""
    classes, codes = data.target.classes, data.target.values
    if class_weight is None or classes is None:
        return data.weights
    if class_weight == "balanced":
        by_class = balancing_weights(np.bincount(codes, data.weights, len(classes)))
    else:
        positions = class_positions(np.array(list(class_weight), object), classes)
        # A fold may lack a rare class, so a stray label is an error only if a class went unnamed.
        if (positions < 0).any() and (positions >= 0).sum() < len(classes):
            strays = [label for label, at in zip(class_weight, positions, strict=True) if at < 0]
            raise ValueError(
                f"class_weight names {listed(strays)}, "
                f"but the classes are {listed(classes.tolist())}."
            )
        by_class = np.ones(len(classes))
        by_class[positions[positions >= 0]] = np.array(list(class_weight.values()))[positions >= 0]
    masses = by_class[codes] if data.weights is None else by_class[codes] * data.weights
    if not masses.any():
        raise ValueError("class_weight leaves every row with a weight of zero.")
    return masses
