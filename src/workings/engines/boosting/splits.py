"""The best split of one column, from its histogram.

With G and H the sums of the slopes and curvatures at a node, adding v to its rows' scores changes
the loss by about Gv + ½(H + λ)v². That is least at v = −G/(H + λ), where it is −½·G²/(H + λ).
A split's gain is G²/(H + λ) added over its two sides, less that of the node itself.
"""

import numpy as np

from workings.engines.boosting.pairs import load_pair, load_sums
from workings.engines.boosting.records import Job, Scratch
from workings.engines.compiling import Array, Record, inline, subroutine, unsigned
from workings.engines.instructions import bits_of, from_bits
from workings.engines.simd import LANES, divide, lane_of, load, splat, where_greater

_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)
_SORTING_GAPS = np.array([57, 23, 10, 4, 1])  # Ciura's, for Shell's sort.
_ROUNDING = 1e-12  # A gain this much smaller than its terms is only their rounding.
BIN_MASK = 255


@inline
def size_of(job: Job, tally: int) -> int:
    return tally & (1 << job.rules.size_bits) - 1


@inline
def best_value(job: Job, slope: int, tally: int, node: Record) -> tuple[float, float]:
    """v = −G/(H + λ), kept within the node's bounds, and twice the fall in loss that it gives."""
    curvature = (tally >> job.rules.size_bits) + job.state.l2
    value = min(max(-slope / curvature, node.low), node.high)
    return value, -value * (2.0 * slope + curvature * value)


@subroutine
def _first_enough(job: Job, sums: Array, n_cuts: int, size: int, curvature: float) -> int:
    """The first cut with at least this size and curvature to its left, or n_cuts."""
    low, high = 0, n_cuts
    while low < high:
        middle = (low + high) >> 1
        tally = sums[unsigned(2 * middle + 1)]
        if size_of(job, tally) >= size and tally >> job.rules.size_bits >= curvature:
            high = middle
        else:
            low = middle + 1
    return low


@inline
def _best_cut(
    job: Job, sums: Array, cuts: tuple[int, int], joining: tuple[int, int], node: Record, way: float
) -> int:
    """Score four cuts at a time. The first of equals wins, and -1 means that none is allowed."""
    size_bits, l2, zero = job.rules.size_bits, job.state.l2, splat(0.0)
    more_slope, more_curvature = splat(joining[0]), splat((joining[1] >> size_bits) + l2)
    all_slope, all_curvature = splat(node.slope), splat(node.tally >> size_bits)
    rest = all_curvature - splat(joining[1] >> size_bits)
    places, stop = load(_LANE_NUMBERS, 0) + splat(cuts[0]), splat(cuts[1])
    best, best_places = zero, splat(-1.0)
    for cut in range(cuts[0], cuts[1], LANES):
        slope, curvature = load_sums(sums, cut, size_bits, zero)
        left, left_curvature = slope + more_slope, curvature + more_curvature
        right, right_curvature = all_slope - left, rest - curvature + splat(l2)
        # Over one denominator, since dividing is slow.
        first, second = left * right_curvature, right * left_curvature
        score = divide(left * first + right * second, left_curvature * right_curvature)
        if way:
            score = where_greater((first - second) * splat(way), zero, score, zero)
        score = where_greater(stop, places, score, zero)
        best_places = where_greater(score, best, places, best_places)
        best, places = where_greater(score, best, score, best), places + splat(LANES)
    top, place = 0.0, -1.0
    for lane in range(LANES):
        own, at = lane_of(best, lane), lane_of(best_places, lane)
        if own > top or (own == top and at < place):
            top, place = own, at
    return int(place)


@subroutine
def _try_cuts(
    job: Job, sums: Array, n_cuts: int, joining: tuple[int, int], node: Record, split: Record
) -> bool:
    """Keep the best cut of some running totals, if it beats the split. `joining` goes left too."""
    least, least_curvature = job.rules.least_size, job.state.least_curvature
    size_bits, size, rest = job.rules.size_bits, size_of(job, joining[1]), node.tally - joining[1]
    start = _first_enough(
        job, sums, n_cuts, least - size, least_curvature - (joining[1] >> size_bits)
    )
    stop = min(
        _first_enough(job, sums, n_cuts, size_of(job, rest) - least + 1, 0.0),
        _first_enough(job, sums, n_cuts, 0, (rest >> size_bits) - least_curvature + 1),
    )
    cut = _best_cut(job, sums, (start, stop), joining, node, job.columns[split.column].direction)
    if cut < 0:
        return False
    slope, tally = load_pair(sums, cut)
    slope, tally = slope + joining[0], tally + joining[1]
    apart = best_value(job, slope, tally, node)[1]
    apart += best_value(job, node.slope - slope, node.tally - tally, node)[1]
    gain = apart - best_value(job, node.slope, node.tally, node)[1]
    if gain <= max(split.gain, _ROUNDING * abs(apart)):
        return False
    split.gain, split.cut, split.slope, split.tally = gain, cut, slope, tally
    return True


@inline
def _pair_in(histogram: Array, bin: int) -> tuple[int, int]:
    slope, tally = load_pair(histogram, bin)
    before = load_pair(histogram, max(bin - 1, 0))
    return slope - before[0] * (bin > 0), tally - before[1] * (bin > 0)


@subroutine
def order_levels(job: Job, histogram: Array, n_bins: int, node: Record, keys: Array) -> int:
    """Sort the levels that have enough rows by G/(H + s), and say how many there are.

    The best set of levels is a cut of this order (Fisher). Missing values are one more level.
    Each key has its bin in its lowest bits.
    """
    size_bits, count = job.rules.size_bits, 0
    smoothing = job.rules.least_level * job.state.curvature_scale
    enough = job.rules.least_level * (node.tally >> size_bits) / size_of(job, node.tally)
    for bin in range(n_bins + 1):
        slope, tally = _pair_in(histogram, bin)
        if bin != n_bins - 1 and tally >> size_bits >= enough * (1 - 1e-6):
            key = bits_of(slope / ((tally >> size_bits) + smoothing))
            keys[count], count = from_bits(key & ~BIN_MASK | bin), count + 1
    for gap in _SORTING_GAPS:
        for unsorted in range(gap, count):
            moving, place = keys[unsorted], unsorted
            while place >= gap and keys[unsigned(place - gap)] > moving:
                keys[unsigned(place)], place = keys[unsigned(place - gap)], place - gap
            keys[unsigned(place)] = moving
    return count


@inline
def level_at(keys: Array, count: int, position: int, is_reversed: int) -> int:
    return bits_of(keys[count - 1 - position if is_reversed else position]) & BIN_MASK


@inline
def find_split(job: Job, scratch: Scratch, histogram: Array, node: Record, split: Record) -> None:
    """Fill in `split`, which names the column. Its gain stays 0 if no split is allowed."""
    column = job.columns[split.column]
    missing = _pair_in(histogram, column.n_bins)
    split.saw_missing, sums = missing[1] > 0, scratch.sums
    count = order_levels(job, histogram, column.n_bins, node, scratch.keys) if column.nominal else 0
    # Levels are taken from each end of their order, so that the rare ones can join either side.
    # Missing numbers go right, and then left.
    for way in range(1 + (column.nominal | split.saw_missing)):
        n_cuts, joining = column.n_bins, (missing[0] * way, missing[1] * way)
        if column.nominal:
            n_cuts, joining, slope, tally = (count + 1) // 2 - way, (0 * way, 0 * way), 0, 0
            for cut in range(n_cuts):
                pair = _pair_in(histogram, level_at(scratch.keys, count, cut, way))
                slope, tally = slope + pair[0], tally + pair[1]
                sums[unsigned(2 * cut)], sums[unsigned(2 * cut + 1)] = slope, tally
        if _try_cuts(job, sums if column.nominal else histogram, n_cuts, joining, node, split):
            split.is_reversed = way
