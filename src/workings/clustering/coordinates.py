"""A table as points, for the methods that take means of rows."""

from dataclasses import replace

import numpy as np

from workings.base.estimator import State
from workings.base.features import FeatureModel, design_conventions
from workings.engines.clustering.lloyd import Cloud
from workings.engines.compiling import Array
from workings.table.design import Design
from workings.table.encoded import Encoded
from workings.table.moments import first_extreme
from workings.table.training import TrainingData

_FARTHEST = 1e150
_FINEST_SPREAD = 1e100  # A mean over its deviation: far beyond what doubles and weights allow.


def cloud_of(design: Design, data: TrainingData) -> tuple[Design, Cloud]:
    """That a number is missing stops being a feature, or rows would cluster by their gaps."""
    if not all(group.is_nominal for group in design.indicators):
        design = replace(design, indicators=tuple(g for g in design.indicators if g.is_nominal))
    means, deviations = design.means, design.deviations
    if design.is_scaled or design.indicators:
        means, deviations = design.feature_means, design.feature_deviations
    return design, Cloud.of(design.matrix(data.table), data.weights, means, deviations)


def learn_cloud(model: FeatureModel, data: TrainingData) -> Cloud:
    """Also sets the model's design."""
    model.design_, cloud = cloud_of(model._learn_design(data), data)
    return cloud


def restore_design(model: FeatureModel, state: State) -> Design:
    """With only such a scaling as a fit could have learned."""
    design = model._restore_design(state)
    is_blurred = np.abs(design.means) / _FINEST_SPREAD > design.deviations
    if first_extreme(design.deviations) is not None or is_blurred[design.deviations > 0].any():
        raise ValueError("its scaling is out of range")
    return design


def in_original_units(design: Design, points: Array) -> Array:
    return points * design.units + design.centres if design.is_scaled else points


def in_feature_units(design: Design, points: Array) -> Array:
    return (points - design.centres) / design.units if design.is_scaled else points


def measurable_points(design: Design, table: Encoded) -> Array:
    return measurable(design, design.matrix(table))


def measurable(design: Design, points: Array) -> Array:
    """For points that have not been through the checks of a fit."""
    if max(points.max(initial=0), -points.min(initial=0)) > _FARTHEST:
        name = design.names[int(np.abs(points).max(axis=0).argmax())]
        raise ValueError(f"Column {name!r} has a value too far from the training rows to square.")
    return points


def point_conventions(design: Design) -> list[str]:
    sentences = [
        "Distances are Euclidean.",
        "A missing number is the mean." * bool(len(design.means)),
        "A missing label is a level of its own." * any(g.knows_gaps for g in design.indicators),
    ]
    return [*design_conventions(design), " ".join(filter(None, sentences))]
