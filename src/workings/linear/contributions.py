"""A line's reasons: each weight times how far its feature is from the mean, added up by column."""

import numpy as np

from workings.linear.line import Line
from workings.reasons.contributions import Contributions, Question, Unit, from_scores

_METHOD = (
    "The base is for the average training row. "
    "Each effect is exactly what the column's value changes from that."
)


def of_line(question: Question, line: Line, unit: Unit) -> Contributions:
    table, design, by_feature = question.table, line.design, line.weights.T
    parts = np.zeros((table.n_rows, table.schema.n_columns, len(line.biases)))
    offsets = design.filled_numbers(table) - design.means
    parts[:, design.numbers] = offsets[:, :, None] * by_feature[design.number_features]
    for group, features in design.groups():
        effects = group.effects(by_feature[features]) - group.shares @ by_feature[features]
        parts[:, group.column] += effects[group.slots(table.column(group.column))]
    base = line.biases + np.einsum("ki,i->k", line.weights, design.unscaled_means - line.origin)
    return from_scores(question, base, parts, _METHOD, unit)
