"""Means over each point's k nearest rows, where a point may stand for several copies of a row."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, unsigned
from workings.engines.distances.metrics import TIE
from workings.engines.distances.search import Neighbourhoods
from workings.engines.references import by_reference


class Circles(NamedTuple):
    """Each query's nearest rows. Points that tie for its last places share them."""

    starts: Array
    distances: Array
    rows: Array
    copies: Array  # By point.
    radii: Array  # By query: the distance of its last place,
    on_edge: Array  # the part of each copy at that distance that is inside,
    sizes: Array  # and the number of rows inside.

    @classmethod
    def of(cls, found: Neighbourhoods, copies: Array, places: Array) -> "Circles":
        """A query gets its number of `places`, or all the rows found if they are fewer."""
        # Copies, since the search may use its buffers again.
        kept = found.starts.copy(), found.distances.copy(), found.rows.astype(np.int32)
        circles = cls(*map(frozen, (*kept, copies)), *np.zeros((3, len(places))))
        _draw(circles, frozen(places, np.float64))
        return circles

    def totals(self, values: Array, reaches: bool) -> Array:
        """Σ value(neighbour) over each circle or, if it `reaches`, Σ max(value, distance)."""
        totals = np.empty(len(self.radii))
        _add_up(self, frozen(values), reaches, totals)
        return totals

    def members(self, query: int) -> tuple[Array, Array, Array]:
        """One circle's points, their distances, and how many rows each counts for."""
        span = slice(self.starts[query], self.starts[query + 1])
        counts = np.empty(span.stop - span.start)
        _count_members(self, query, counts)
        return self.rows[span][counts > 0], self.distances[span][counts > 0], counts[counts > 0]


@inline
def _span(circles: Circles, query: int) -> range:
    return range(unsigned(circles.starts[query]), unsigned(circles.starts[query + 1]))


@inline
def _copies_at(circles: Circles, place: int) -> float:
    return circles.copies[unsigned(circles.rows[place])]


@inline
def _rows_inside(circles: Circles, query: int, place: int) -> float:
    distance, radius = circles.distances[place], circles.radii[query]
    part = 1.0 if distance * TIE < radius else circles.on_edge[query] * (distance <= radius * TIE)
    return part * _copies_at(circles, place)


@kernel
def _draw(bundle: Circles, places: Array) -> None:
    circles = by_reference(bundle)
    for query in range(len(places)):
        radius = reached = nearer = tied = 0.0
        for place in _span(circles, query):
            if reached * TIE < places[query]:
                radius = circles.distances[place]
                reached += _copies_at(circles, place)
        for place in _span(circles, query):
            if circles.distances[place] * TIE < radius:
                nearer += _copies_at(circles, place)
            elif circles.distances[place] <= radius * TIE:
                tied += _copies_at(circles, place)
        size = min(places[query], nearer + tied)
        circles.radii[query], circles.sizes[query] = radius, size
        circles.on_edge[query] = (size - nearer) / tied if tied else 0.0


@kernel
def _add_up(bundle: Circles, values: Array, reaches: bool, totals: Array) -> None:
    circles = by_reference(bundle)
    for query in range(len(totals)):
        total = 0.0
        for place in _span(circles, query):
            value, distance = values[unsigned(circles.rows[place])], circles.distances[place]
            total += _rows_inside(circles, query, place) * (
                max(value, distance) if reaches else value
            )
        totals[query] = total


@kernel
def _count_members(bundle: Circles, query: int, counts: Array) -> None:
    circles = by_reference(bundle)
    for member in range(len(counts)):
        counts[member] = _rows_inside(circles, query, circles.starts[query] + member)
