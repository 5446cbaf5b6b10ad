"""From an autoencoder's outputs, which stand for features, back to the table's columns."""

import numpy as np

from workings.engines.compiling import Array
from workings.table.design import Design
from workings.table.encoded import Encoded
from workings.table.indicators import NO_FEATURE, Indicators
from workings.table.schema import Kind


def _likeliest_slots(group: Indicators, outputs: Array) -> Array:
    """A first level with no feature has what the others leave of 1. Rare levels become a gap."""
    missing = len(group.feature_of) - 1
    slot_of = np.zeros(len(group.shares) + 1, np.intp)
    slot_of[group.feature_of + 1] = np.arange(missing + 1)
    slot_of[0] = 0
    if group.n_pooled:
        slot_of[-1] = missing
    is_implied = group.feature_of[0] == NO_FEATURE
    rest = 1 - outputs.sum(axis=1) if is_implied else np.full(len(outputs), -np.inf)
    return slot_of[np.column_stack([rest, outputs]).argmax(axis=1)]


def rebuilt_table(design: Design, outputs: Array) -> Encoded:
    """A label is the one with the highest output, and an ordinal value the nearest."""
    schema, own = design.schema, design.number_features
    cells = np.full((len(outputs), schema.n_columns), np.nan)
    cells[:, design.numbers] = outputs[:, own] * design.units[own] + design.centres[own]
    for position, column in schema.special.items():
        if column.kind == Kind.ORDINAL and column.levels:
            cells[:, position] = cells[:, position].round().clip(0, len(column.levels) - 1)
        elif column.kind != Kind.TIME:
            cells[:, position] = np.nan
    for group, features in design.groups():
        slots = _likeliest_slots(group, outputs[:, features])
        if group.is_nominal:
            cells[:, group.column] = slots
        cells[slots == len(group.feature_of) - 1, group.column] = np.nan
    return Encoded(schema, len(cells), list(cells.T) if schema.special else cells)
