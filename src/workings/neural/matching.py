"""Carrying a first layer from one table's features to another's, by column name and by label.

On the columns that both have, the carried layer gives the sums that the source's did. A column
that only the source had counts as its mean. A new column starts with weights of 0, and a new
level starts as a gap would.
"""

from dataclasses import dataclass, replace

import numpy as np

from workings.engines.compiling import Array
from workings.notices import listed
from workings.reasons.references import slot_shares
from workings.table.design import Design
from workings.table.encoded import codes_in
from workings.table.indicators import NO_FEATURE, Indicators
from workings.table.schema import Column, Kind, Schema


def _known_columns(schema: Schema, by_name: bool) -> dict[str | int, int]:
    columns = (at for at in range(schema.n_columns) if schema[at].kind != Kind.EMPTY)
    return {schema.name(at) if by_name else at: at for at in columns}


def _joined(theirs: Column, own: Column, name: str) -> Column:
    if theirs.kind != own.kind:
        raise ValueError(
            f"Column {name!r} is {own.kind}, but was {theirs.kind} in the pretrained network. "
            "Change its type, or rename it so that it counts as new."
        )
    new = [own.levels[at] for at in np.flatnonzero(np.isnan(codes_in(theirs, own.levels)))]
    if new and own.kind == Kind.ORDINAL:
        raise ValueError(
            f"The ordered column {name!r} has {listed(new)}, for which the pretrained network "
            "has no place. Give both the same levels."
        )
    return Column(own.kind, tuple(sorted([*theirs.levels, *new]))) if new else theirs


@dataclass(frozen=True)
class Match:
    source: Design
    schema: Schema  # The new table's, with the levels that only the source had.
    places: dict[int, int]  # For each shared column, its position in the source.

    @classmethod
    def of(cls, source: Design, schema: Schema) -> "Match":
        by_name = source.schema.names is not None and schema.names is not None
        if not by_name and source.schema.n_columns != schema.n_columns:
            raise ValueError(
                f"The pretrained network had {source.schema.n_columns:,} columns, and X has "
                f"{schema.n_columns:,}. To be matched by name, both need column names."
            )
        theirs, own = (_known_columns(one, by_name) for one in (source.schema, schema))
        places = {at: theirs[key] for key, at in own.items() if key in theirs}
        if not places:
            names = list(map(source.schema.name, range(source.schema.n_columns)))
            raise ValueError(f"X has none of the pretrained network's columns: {listed(names)}.")
        changed = {
            at: _joined(source.schema[place], schema[at], schema.name(at))
            for at, place in places.items()
            if at in schema.special or place in source.schema.special
        }
        return cls(source, schema.with_columns(changed), places)

    @property
    def new_columns(self) -> list[str]:
        known = _known_columns(self.schema, False).values()
        return [self.schema.name(at) for at in known if at not in self.places]

    @property
    def lost_columns(self) -> list[str]:
        schema, kept = self.source.schema, set(self.places.values())
        return [schema.name(at) for at in _known_columns(schema, False).values() if at not in kept]

    def _numbers(self, design: Design) -> tuple[Array, Array]:
        """The shared numbers, among each design's. One that never varied has taught nothing."""
        places = np.array([self.places.get(at, -1) for at in design.numbers.tolist()], np.intp)
        own = np.flatnonzero(places >= 0)
        theirs = self.source.numbers.searchsorted(places[own])
        varied = self.source.deviations[theirs] > 0
        return own[varied], theirs[varied]

    def _groups(self) -> dict[int, tuple[Indicators, slice, Array]]:
        """By shared column: the source's indicators, their features, and its slot for each of ours.

        A new level has the slot −1, which reads as the source's gap.
        """
        column_at, groups = {place: at for at, place in self.places.items()}, {}
        for group, features in self.source.groups():
            if (at := column_at.get(group.column)) is not None:
                code_of = self.source.schema[group.column].code_of
                slots = [code_of.get(level, -1) for level in self.schema[at].levels]
                slots = [*(slots if group.is_nominal else [0]), len(group.feature_of) - 1]
                groups[at] = group, features, np.array(slots)
        return groups

    def design_from(self, learned: Design, most_levels: int | None) -> Design:
        """`learned` is from the new rows, which may be few. The source knows its columns better."""
        own, theirs = self._numbers(learned)
        means, deviations = learned.means.copy(), learned.deviations.copy()
        means[own], deviations[own] = self.source.means[theirs], self.source.deviations[theirs]
        groups = {group.column: group for group in learned.indicators}
        for at, (group, _, slots) in self._groups().items():
            shares = np.append(slot_shares(group), 0)[slots]
            if at in groups:
                shares = np.where(shares > 0, shares, slot_shares(groups[at]))
            values = np.append(np.arange(len(slots) - 1), np.nan)
            groups[at] = Indicators.learn(self.schema, at, values, shares, False, most_levels)
        indicators = tuple(groups[at] for at in sorted(groups))
        return replace(learned, means=means, deviations=deviations, indicators=indicators)

    def first_layer(self, matrix: Array, design: Design) -> Array:
        """The source's matrix, which ends in the biases, for the features of `design`."""
        source, weights = self.source, matrix[:-1]
        carried = np.zeros((design.n_features + 1, matrix.shape[1]))
        # Start from the sums for the source's mean row. Each column then adds how it differs.
        carried[-1] = matrix[-1] + source.feature_means @ weights
        own, theirs = (
            np.arange(one.n_features)[one.number_features][numbers]
            for one, numbers in zip((design, source), self._numbers(design), strict=True)
        )
        slopes = weights[theirs] / source.units[theirs, None]
        carried[own] = slopes * design.units[own, None]
        carried[-1] += (design.centres[own] - source.unscaled_means[theirs]) @ slopes
        shared = self._groups()
        for group, features in design.groups():
            if group.column in shared:
                old, old_features, slots = shared[group.column]
                effects = old.effects(weights[old_features]) - old.shares @ weights[old_features]
                carried[-1] += _write_effects(group, effects[slots], carried[features])
        return carried


def _write_effects(group: Indicators, effects: Array, weights: Array) -> Array:
    """Give each slot its effect. Returns that of a first level with no feature, for the biases."""
    base = effects[0] * (group.feature_of[0] == NO_FEATURE)
    slots = np.flatnonzero(group.feature_of != NO_FEATURE)
    np.add.at(weights, group.feature_of[slots], effects[slots] - base)
    weights /= np.bincount(group.feature_of[slots], minlength=len(weights))[:, None]
    return base
