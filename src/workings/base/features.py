"""What the models that see a table as a matrix of features share."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

from workings.base.estimator import Estimator, State
from workings.base.parameters import FLAG, one_of
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.notices import listed, warn
from workings.steps.blocks import Block, Cell, Formula, Step, Table, left_out
from workings.steps.expressions import Expression, Number
from workings.table.design import Design, nominal_columns, number_columns
from workings.table.encoded import Encoded
from workings.table.indicators import NO_FEATURE, Indicators
from workings.table.schema import Kind, Schema
from workings.table.training import TrainingData

SCALE = FLAG | one_of("auto")
MOST_FEATURES_SHOWN = 16


def needs_scaling(scale: bool | str, schema: Schema) -> bool:
    """By "auto", only if the columns have no common unit."""
    if scale == "auto":
        return any(column.kind != Kind.EMPTY for column in schema.special.values())
    return bool(scale)


class FeatureModel(Estimator):
    """Call `_learn_design` first when fitting, and `_restore_design` first when loading."""

    # Models that hold every feature of every row pool a nominal column's rarest levels.
    _most_levels: ClassVar[int | None] = 256
    _in_column_order: ClassVar[bool] = False

    scale: bool | str = False
    design_: Design

    def _learn_design(self, data: TrainingData, **options: Any) -> Design:
        """The options are those of `Design.learn`."""
        schema = data.table.schema
        options = {
            "scale": needs_scaling(self.scale, schema),
            "most_levels": self._most_levels,
        } | options
        self.design_ = Design.learn(
            data.table,
            data.weights,
            self._threads,
            in_column_order=self._in_column_order,
            **options,
        )
        if pooled := [schema.name(g.column) for g in self.design_.indicators if g.n_pooled]:
            name = type(getattr(self, "foreign", self)).__name__
            warn(
                f"{name} tells apart at most {self._most_levels} levels of a "
                f"column, so the rarest of {listed(pooled)} count as one."
            )
        return self.design_

    @property
    def feature_names_(self) -> Array:
        """What each weight multiplies: numbers, levels and gaps."""
        return np.array(self.design_.names, object)

    def _design_state(self) -> dict[str, Array]:
        design, groups = self.design_, self.design_.indicators
        return {
            "means": design.means,
            "deviations": design.deviations,
            "scaling": np.array([design.is_scaled, design.is_centred], float),
            "indicator_columns": np.array([group.column for group in groups], float),
            "indicator_features": np.concatenate([np.empty(0), *(g.feature_of for g in groups)]),
            "indicator_shares": np.concatenate([np.empty(0), *(g.shares for g in groups)]),
        }

    def _restore_design(self, state: State) -> Design:
        shape = (len(number_columns(self.schema_)),)
        means = saved_array(state, "means", shape)
        deviations = saved_array(state, "deviations", shape, 0)
        is_scaled, is_centred = map(bool, saved_array(state, "scaling", (2,)))
        groups = tuple(_saved_indicators(state, self.schema_))
        self.design_ = Design(
            self.schema_, means, deviations, groups, is_scaled, is_centred, self._in_column_order
        )
        return self.design_


def _saved_indicators(state: State, schema: Schema) -> Iterator[Indicators]:
    columns, features, shares = (
        saved_array(state, f"indicator_{key}", (state[f"indicator_{key}"].size,), least)
        for key, least in (("columns", 0), ("features", NO_FEATURE), ("shares", 0))
    )
    nominal, positions = set(nominal_columns(schema)), list(map(int, columns))
    mismatch = ValueError("its indicators do not match its columns")
    if positions != sorted(nominal | set(positions)) or columns.max(initial=-1) >= schema.n_columns:
        raise mismatch
    for column in positions:
        n_slots = 1 + (len(schema[column].levels) if column in nominal else 1)
        own, features = np.split(features, [n_slots])
        if len(own) < n_slots or own.max() >= min(len(shares), n_slots):
            raise mismatch
        if (own % 1).any() or (column not in nominal and own[0] != NO_FEATURE):
            raise mismatch
        own_shares, shares = np.split(shares, [int(own.max()) + 1])
        yield Indicators(column, column in nominal, own.astype(np.intp), own_shares)


def design_conventions(design: Design) -> list[str]:
    """How the columns became features, for the top of a working."""
    kinds = {column.kind for column in design.schema.special.values()}
    scaling = "Numbers are used as given, without scaling."
    if design.is_scaled:
        what = "less its mean, over" if design.is_centred else "over"
        scaling = f"Each number is scaled: its value, {what} its standard deviation."
    sentences = [
        scaling * bool(len(design.means)),
        "A level is a feature that is 1 or 0." * (Kind.NOMINAL in kinds),
        "An ordinal value is its position, counted from 0." * (Kind.ORDINAL in kinds),
        "A date is seconds since 1970." * (Kind.TIME in kinds),
        "A missing number is the mean." * any(not g.is_nominal for g in design.indicators),
    ]
    return [" ".join(filter(None, sentences))]


def design_steps(design: Design) -> list[Step]:
    """The features of a fit, unless they are just the columns as given."""
    if not design.is_scaled and not design.indicators:
        return []
    units = design.for_every_feature(design.units[design.number_features], lambda _: np.nan)
    rows: list[list[Cell]] = [
        [name, Number(mean), *[Number(unit) if unit == unit else ""] * design.is_scaled]
        for name, mean, unit in zip(
            design.names[:MOST_FEATURES_SHOWN], design.unscaled_means, units, strict=False
        )
    ]
    table = Table(["feature", "mean", *["divided by"] * design.is_scaled], rows)
    return [Step("Features", [table, *left_out(design.n_features, len(rows), "features")])]


def row_steps(design: Design, row: Encoded, shown: Any = None) -> list[Step]:
    """How one row becomes features. `shown` are the features to show, by default the first few."""
    row = row.densified() if row.is_sparse else row
    features, numbers = design.matrix(row)[0], design.filled_numbers(row)[0]
    number_at = design.for_every_feature(np.arange(len(numbers)), lambda _: -1, int)
    shown = range(min(len(features), MOST_FEATURES_SHOWN)) if shown is None else shown
    blocks: list[Block] = []
    for at in shown:
        result = Number(features[at])
        expression: Expression = result
        note = ""
        if (number := number_at[at]) >= 0:
            is_missing = np.isnan(row.column(design.numbers[number])[0])
            note = "missing, so the mean" * bool(is_missing)
            if design.is_scaled:
                value = Number(numbers[number])
                centred = value - design.centres[at] if design.is_centred else value
                expression = centred / design.units[at]
        elif 0 < features[at] < 1:
            note = "missing, so its share of the training rows"
        blocks.append(Formula(f"x({design.names[at]})", expression, result, note))
    return [Step("The row's features", blocks + left_out(len(features), len(blocks), "features"))]
