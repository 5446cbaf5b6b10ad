"""The first look at a node: its classes or its mean, and how impure it is."""

from workings.engines.compiling import Array, Record, inline, subroutine, unsigned
from workings.engines.simd import LANES, load, splat, store, sum_lanes
from workings.engines.trees.criteria import sides
from workings.engines.trees.records import (
    GINI,
    SIZE_BY_ROW,
    SIZE_IS_ONE,
    SQUARED_ERROR,
    Job,
    Scratch,
)

TIE_TOLERANCE = 1e-12


@inline
def size_of(entry: Record, size_per_mass: Array) -> float:
    return entry.mass * size_per_mass[entry.row] if len(size_per_mass) else 1.0


@inline
def _count_two_classes(entries: Array, total: Array) -> int:
    """Here the lane of each entry is its class from the start. Returns the classes present."""
    first = second = 0.0
    for entry in entries:
        in_second = entry.mass * entry.lane
        first += entry.mass - in_second
        second += in_second
    total[0], total[1] = first, second
    return (first > 0) + (second > 0)


@inline
def _count_classes(entries: Array, classes: Array, scratch: Scratch) -> int:
    """Give a lane to each class in the node, so that absent classes cost the search nothing."""
    lane_of, partial = scratch.lane_of, scratch.histogram
    for label in range(len(lane_of)):
        lane_of[label] = -1
    n_lanes = 0
    for entry in entries:
        label = unsigned(classes[entry.row])
        if lane_of[label] < 0:
            lane_of[label] = n_lanes
            n_lanes += 1
        entry.lane = lane_of[label]
    for position in range(len(entries)):
        # Adding to one number row after row would wait on each store, so four take turns.
        entry = entries[position]
        partial[unsigned(entry.lane * LANES + (position & LANES - 1))] += entry.mass
    for lane in range((n_lanes + LANES) & -LANES):
        scratch.total[lane] = sum_lanes(load(partial, lane * LANES))
        store(partial, lane * LANES, splat(0.0))
    return n_lanes


@inline
def _centre(entries: Array, values: Array, residuals: Array, total: Array) -> tuple[float, float]:
    """The mean and the sum of squares about it. Equal values give exactly that value and 0."""
    origin = values[entries[0].row]
    mass = moment = 0.0
    for position in range(len(entries)):
        entry = entries[position]
        residuals[position] = values[entry.row] - origin
        mass += entry.mass
        moment += entry.mass * residuals[position]
    offset = moment / mass
    moment = squares = 0.0
    for position in range(len(entries)):
        residual = residuals[position] - offset
        weighted = entries[position].mass * residual
        residuals[position] = weighted
        moment += weighted
        squares += weighted * residual
    total[0], total[1] = mass, moment
    return origin + offset, squares


@subroutine
def summarise(job: Job, entries: Array) -> None:
    """Fill `job.node`, `job.scratch.total`, and each entry's lane or residual."""
    node, scratch, total = job.node, job.scratch, job.scratch.total
    if job.rules.criterion == SQUARED_ERROR and len(entries):
        node.n_lanes = node.width = 2
        node.mean, node.impurity = _centre(entries, job.targets.values, scratch.residuals, total)
        node.mass, node.tolerance = total[0], node.impurity * TIE_TOLERANCE
    else:
        if job.rules.n_classes == 2:
            node.n_lanes, n_present = 2, _count_two_classes(entries, total)
        else:
            node.n_lanes = n_present = _count_classes(entries, job.targets.classes, scratch)
        node.width = 2 if node.n_lanes <= 2 else (node.n_lanes + LANES - 1) & -LANES
        node.mass, _, purity, _ = sides(job, total, total)
        node.impurity = node.mass * (job.rules.criterion == GINI) - purity
        node.impurity = node.impurity if n_present > 1 else 0.0
        node.mean, node.tolerance = 0.0, node.mass * TIE_TOLERANCE
    node.size = len(entries) if job.rules.sizes == SIZE_IS_ONE else node.mass
    if job.rules.sizes == SIZE_BY_ROW:
        node.size = 0.0
        for entry in entries:
            node.size += size_of(entry, job.targets.size_per_mass)
