"""Move a column's rows from right to left, and score the cut after each move."""

import numpy as np

from workings.engines.compiling import Array, Record, inline, subroutine, unsigned
from workings.engines.instructions import select
from workings.engines.simd import LANES, load, splat, store
from workings.engines.trees.criteria import Sides, gini_sides, sides, two_lane_sides
from workings.engines.trees.records import ENTROPY, GINI, Job
from workings.engines.trees.sorting import item_of
from workings.engines.trees.summary import size_of

SIZE_TOLERANCE = 1e-6  # Fractions of rows do not add up exactly.

# The best gain, the position of the last key on its left, the mass on its left, and the number
# of cuts that were allowed.
Cut = tuple[float, int, float, int]


@inline
def clear(statistics: Array, width: int) -> None:
    for lane in range(0, width, LANES):
        store(statistics, lane, splat(0.0))


@inline
def move_bin(job: Job, bin: int, times: float) -> float:
    """Add a bin to `job.scratch.left`, or take it away. Returns the change in size."""
    left, histogram, width = job.scratch.left, job.scratch.histogram, job.node.width
    # With two lanes this also adds the next bin, to lanes that nothing reads.
    for lane in range(0, width, LANES):
        store(left, lane, load(left, lane) + splat(times) * load(histogram, bin * width + lane))
    return times * job.scratch.sizes[unsigned(bin)] if len(job.scratch.sizes) else 0.0


@inline
def _move_item(job: Job, entries: Array, item: int) -> float:
    if not job.scope.by_entry:
        return move_bin(job, item, 1.0)
    entry, scratch = entries[unsigned(item)], job.scratch
    scratch.left[entry.lane] += entry.mass
    if len(scratch.residuals):
        scratch.left[1] += scratch.residuals[unsigned(item)]
    return size_of(entry, job.targets.size_per_mass)


@subroutine
def set_scope(job: Job, entries: Array, first: int, count: int) -> None:
    """Set `job.scope` and `job.scratch.known` to the node less the items of keys[first:count]."""
    node, scope, scratch = job.node, job.scope, job.scratch
    clear(scratch.left, node.width)
    size = node.size
    for position in range(first, count):
        size -= _move_item(job, entries, item_of(scratch.keys[position]))
    for lane in range(0, node.width, LANES):
        store(scratch.known, lane, load(scratch.total, lane) - load(scratch.left, lane))
    scope.mass, _, scope.purity, _ = sides(job, scratch.known, scratch.known)
    scope.size = size if len(scratch.sizes) else scope.mass
    # A side that is only the rounding error of a subtraction is empty.
    scope.min_mass = max(job.rules.min_leaf_mass, node.mass * 1e-14)
    scope.min_size = job.rules.min_leaf_size - SIZE_TOLERANCE


@inline
def gain_of(parts: Sides, size: float, scope: Record) -> float:
    """The gain of a cut with this size on its left, or -inf if a side is too small."""
    mass, rest_mass, purity, rest_purity = parts
    heavy_enough = (mass >= scope.min_mass) & (rest_mass >= scope.min_mass)
    large_enough = (size >= scope.min_size) & (scope.size - size >= scope.min_size)
    return select(heavy_enough & large_enough, purity + rest_purity - scope.purity, -np.inf)


@subroutine
def _scan_any(job: Job, entries: Array, first: int, count: int) -> Cut:
    scratch, scope, node, keys = job.scratch, job.scope, job.node, job.scratch.keys
    is_gini = job.rules.criterion == GINI and node.n_lanes > 2
    clear(scratch.left, node.width)
    best_gain, best_position, best_mass, n_cuts = -np.inf, 0, 0.0, 0
    size, following = 0.0, first
    for _ in range(count - 1):
        position = following
        following = position + 1 if position + 1 < count else 0
        key = keys[unsigned(position)]
        size += _move_item(job, entries, item_of(key))
        if scope.by_entry and keys[unsigned(following)] >> 32 == key >> 32:
            continue
        if is_gini:
            parts = gini_sides(scratch.left, scratch.known, node.n_lanes)
        else:
            parts = sides(job, scratch.left, scratch.known)
        gain = gain_of(parts, size if len(scratch.sizes) else parts[0], scope)
        n_cuts += gain > -np.inf
        if gain > best_gain + node.tolerance:
            best_gain, best_position, best_mass = gain, position, parts[0]
    return best_gain, best_position, best_mass, n_cuts


@inline
def _scan_plainly(job: Job, entries: Array, count: int, two_lanes: bool) -> Cut:
    """The common cases: no gaps on the left, no sizes, and no need to count the cuts."""
    scratch, scope, width = job.scratch, job.scope, job.node.width
    keys, histogram, residuals = scratch.keys, scratch.histogram, scratch.residuals
    left, known, left_masses = scratch.left, scratch.known, scratch.left_masses
    criterion, tolerance, by_entry = job.rules.criterion, job.node.tolerance, scope.by_entry
    least, total_a, total_b = max(scope.min_mass, scope.min_size), known[0], known[1]
    a = b = 0.0  # With two lanes, the statistics stay in registers.
    if not two_lanes:
        clear(left, width)
    best, best_position = -np.inf, 0
    for position in range(count - 1):
        item = item_of(keys[position])
        if by_entry:
            entry = entries[unsigned(item)]
            if two_lanes:
                in_b = entry.mass * entry.lane
                a += entry.mass - in_b
                b += residuals[unsigned(item)] if len(residuals) else in_b
            else:
                left[entry.lane] += entry.mass
            if keys[position] >> 32 == keys[position + 1] >> 32:
                continue
        elif two_lanes:
            a += histogram[unsigned(2 * item)]
            b += histogram[unsigned(2 * item + 1)]
        else:
            for lane in range(0, width, LANES):
                store(left, lane, load(left, lane) + load(histogram, item * width + lane))
        if two_lanes:
            parts = two_lane_sides(criterion, a, b, total_a - a, total_b - b)
        else:
            parts = gini_sides(left, known, width)
        mass, rest_mass, purity = parts[0], parts[1], parts[2] + parts[3]
        left_masses[position] = mass
        if (mass if mass < rest_mass else rest_mass) >= least:
            best_position = select(purity - tolerance > best, position, best_position)
            best = purity if purity > best else best
    return best - scope.purity, best_position, left_masses[unsigned(best_position)], 0


@subroutine
def scan(job: Job, entries: Array, first: int, count: int) -> Cut:
    """Try each cut of keys[:count], from `first` and wrapping round. Of ties, the first wins."""
    if first or job.rules.criterion == ENTROPY or len(job.scratch.sizes):
        return _scan_any(job, entries, first, count)
    # With constant arguments, each call compiles to a loop without the other case.
    if job.node.width == 2:
        return _scan_plainly(job, entries, count, True)
    return _scan_plainly(job, entries, count, False)


@inline
def record_cut(job: Job, candidate: Record, gain: float, left_mass: float) -> bool:
    """Keep a two-way split if it beats the candidate. Gaps will follow its heavier side."""
    if not gain > candidate.gain + job.node.tolerance:
        return False
    candidate.gain, candidate.left_mass, candidate.n_branches = gain, left_mass, 2
    candidate.missing = 2 * left_mass <= job.scope.mass * (1 + 1e-12)
    return True
