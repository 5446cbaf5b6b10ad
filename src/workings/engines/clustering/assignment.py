"""The two halves of a round of Lloyd's algorithm: assign the rows, then move the centres.

Hamerly's bound skips most rows. A row's lead is how much nearer its centre is than any other. A
round wears that down by at most its own centre's move plus the largest other move, so the row
needs no new look until its cluster's total wear has used the lead up.
"""

import math
from typing import NamedTuple

from workings.engines.clustering.centres import two_nearest
from workings.engines.clustering.screening import (
    LEAD,
    NEAREST,
    Screen,
    fill_panel,
    screen_panel,
    set_centre,
)
from workings.engines.compiling import Array, inline, kernel, subroutine, unsigned
from workings.engines.instructions import prefetch
from workings.engines.lanes import WIDTH
from workings.engines.references import by_reference
from workings.engines.simd import LANES, load, splat, store

_ROWS_QUEUED = 2048
QUEUE = _ROWS_QUEUED + 2 * WIDTH
WEIGHT, COUNT = -2, -1  # A cluster's tally is the sum of its rows less the origin, and then these.
_ROUNDED_DOWN = 1 - 2.0**-22  # So that a single is never above the double that it stands for.
_DOUBLES_PER_LINE, _MOST_FETCHED = 8, 64


class Centres(NamedTuple):
    positions: Array
    screen: Screen
    wear: Array  # By cluster, in the screen's unit.


class Members(NamedTuple):
    rows: Array
    weights: Array  # Empty if there are none.
    labels: Array  # −1 before the first round.
    limits: Array  # Singles: the wear up to which each row's label is sure.


@inline
def _add_row(
    tallies: Array, label: int, members: Members, row: int, origin: Array, sign: float
) -> None:
    rows, width = members.rows, len(origin)
    weight = sign * members.weights[row] if len(members.weights) else sign
    whole, at, times = width - width % LANES, label * (width + 2), splat(weight)
    for column in range(0, whole, LANES):
        part = times * (load(rows, row * width + column) - load(origin, column))
        store(tallies, at + column, load(tallies, at + column) + part)
    tally, values = tallies[unsigned(label)], rows[unsigned(row)]
    for column in range(unsigned(whole), unsigned(width)):
        tally[column] += weight * (values[column] - origin[column])
    tally[WEIGHT] += weight
    tally[COUNT] += sign


@subroutine
def _settle(members: Members, centres: Centres, queue: Array, panel: Array, changes: Array) -> int:
    """Give a screened panel's rows their labels, and count those that changed."""
    screen, n_moved = centres.screen, 0
    for place in range(len(queue)):
        row = queue[place]
        label, lead = int(panel[NEAREST, unsigned(place)]), float(panel[LEAD, unsigned(place)])
        if not lead > 0:
            label, least, second = two_nearest(members.rows, row, centres.positions)
            lead = (math.sqrt(second) * _ROUNDED_DOWN - math.sqrt(least)) * screen.per_unit
        members.limits[unsigned(row)] = (centres.wear[unsigned(label)] + lead) * _ROUNDED_DOWN
        old = members.labels[unsigned(row)]
        if label != old:
            members.labels[unsigned(row)] = label
            n_moved += 1
            if len(changes):
                _add_row(changes, label, members, row, screen.origin, 1.0)
                if old >= 0:
                    _add_row(changes, old, members, row, screen.origin, -1.0)
    return n_moved


@kernel
def assign(
    members: Members,
    centres: Centres,
    span: tuple[int, int],
    queue: Array,
    panel: Array,
    changes: Array,
) -> tuple[int, int]:
    """Label a span of rows, and add the moves to `changes` unless that is empty.

    Returns how many rows moved, and how many were looked at.
    """
    rows, labels, limits, wear = members.rows, members.labels, members.limits, centres.wear
    members, centres = by_reference(members), by_reference(centres)
    width, n_moved, n_seen = rows.shape[1], 0, 0
    for start in range(span[0], span[1], _ROWS_QUEUED):
        n_due = 0
        for row in range(unsigned(start), unsigned(min(start + _ROWS_QUEUED, span[1]))):
            queue[unsigned(n_due)] = row
            n_due += not limits[row] > wear[unsigned(max(labels[row], 0))]
        for place in range(n_due, n_due + 2 * WIDTH):
            queue[place] = start  # Any row will do to fill the last panel.
        for first in range(0, n_due, WIDTH):
            for ahead in queue[first + WIDTH : first + 2 * WIDTH]:
                for column in range(0, min(width, _MOST_FETCHED), _DOUBLES_PER_LINE):
                    prefetch(rows, ahead * width + column)
                prefetch(rows, ahead * width + width - 1)
            fill_panel(centres.screen, rows, queue[first:], panel)
            screen_panel(centres.screen, panel)
            n_moved += _settle(
                members, centres, queue[first : min(first + WIDTH, n_due)], panel, changes
            )
        n_seen += n_due
    return n_moved, n_seen


@kernel
def move_centres(centres: Centres, tallies: Array, moves: Array) -> float:
    """Put each centre that has rows at their mean. Returns the sum of the squared moves."""
    positions, screen = centres.positions, centres.screen
    total = largest = second = 0.0
    for centre in range(len(positions)):
        tally, square = tallies[centre], 0.0
        for column in range(positions.shape[1] if tally[COUNT] > 0 and tally[WEIGHT] > 0 else 0):
            mean = screen.origin[column] + tally[column] / tally[WEIGHT]
            gap = mean - positions[centre, column]
            positions[centre, column], square = mean, square + gap * gap
        set_centre(screen, positions, centre)
        move = moves[centre] = math.sqrt(square) * screen.per_unit
        total, largest, second = total + square, max(largest, move), max(second, min(largest, move))
    for centre in range(len(positions)):
        centres.wear[centre] += moves[centre] + (second if moves[centre] == largest else largest)
    return total
