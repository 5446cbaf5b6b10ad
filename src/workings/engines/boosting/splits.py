"""The best split of one column, from its histogram.

With G and H the sums of the slopes and curvatures at a node, adding v to its rows' scores changes
the loss by about Gv + ½(H + λ)v². That is least at v = −G/(H + λ), where it is −½·G²/(H + λ).
A split's gain is G²/(H + λ) added over its two sides, less that of the node itself.
"""

import numpy as np

from workings.engines.boosting.histograms import histogram_at
from workings.engines.boosting.pairs import Pair, load_pair, load_sums, plus, store_pair
from workings.engines.boosting.records import Job
from workings.engines.compiling import Record, inline, subroutine, unsigned
from workings.engines.instructions import bits_of, from_bits, select
from workings.engines.simd import LANES, divide, lane_of, load, splat, where_greater

_LANE_NUMBERS = np.arange(LANES, dtype=np.float64)
_ROUNDING = 1e-12  # A gain this much smaller than its terms is only their rounding.
_BIN_MASK = 255


@inline
def size_of(job: Job, tally: int) -> int:
    return tally & (1 << job.rules.size_bits) - 1


@inline
def best_value(job: Job, sums: Pair, node: Record) -> tuple[float, float]:
    """v = −G/(H + λ), kept within the node's bounds, and twice the fall in loss that it gives."""
    curvature = (sums[1] >> job.rules.size_bits) + job.state.l2
    value = -sums[0] / curvature
    value = select(value < node.low, node.low, select(value > node.high, node.high, value))
    return value, -value * (2.0 * sums[0] + curvature * value)


@inline
def _is_enough(job: Job, tally: int) -> bool:
    has_rows = size_of(job, tally) >= job.rules.least_size
    return has_rows & (tally >> job.rules.size_bits >= job.state.least_curvature)


@inline
def _allowed_cuts(job: Job, at: int, n_cuts: int, joining: int, total: int) -> tuple[int, int]:
    """The first cut with enough to its left, and the first with too little to its right."""
    sums, start, stop, span = job.histograms, at, at, n_cuts + 1
    while span > 1:
        half = span >> 1
        left = sums[unsigned(2 * (start + half) - 1)] + joining
        right = total - joining - sums[unsigned(2 * (stop + half) - 1)]
        start = select(_is_enough(job, left), start, start + half)
        stop, span = select(_is_enough(job, right), stop + half, stop), span - half
    return start, stop


@inline
def _best_cut(job: Job, cuts: tuple[int, int], joining: Pair, total: Pair, way: float) -> int:
    """Score four cuts at a time. The first of equals wins, and -1 means that none is allowed."""
    sums, size_bits, l2, zero = job.histograms, job.rules.size_bits, job.state.l2, splat(0.0)
    more_slope, more_curvature = splat(joining[0]), splat((joining[1] >> size_bits) + l2)
    all_slope, rest = splat(total[0]), splat(total[1] - joining[1] >> size_bits)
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


@inline
def _try_cuts(
    job: Job, at: int, cuts: tuple[int, int], joining: Pair, node: Record, split: Record
) -> bool:
    """Keep the best cut of some running totals, if it beats the split. `joining` goes left too."""
    total = node.slope, node.tally
    cut = _best_cut(job, cuts, joining, total, job.columns[split.column].direction)
    if cut < 0:
        return False
    left = plus(load_pair(job.histograms, cut), joining, 1)
    apart = best_value(job, left, node)[1] + best_value(job, plus(total, left, -1), node)[1]
    gain = apart - best_value(job, total, node)[1]
    if gain <= split.gain or gain <= _ROUNDING * abs(apart):
        return False
    split.gain, split.cut, split.slope, split.tally = gain, cut - at, left[0], left[1]
    return True


@inline
def _pair_in(job: Job, node: Record, column: int, bin: int) -> Pair:
    at = histogram_at(job, node.slot, column) + bin
    pair, is_total = load_pair(job.histograms, at), 0 < bin < job.columns[column].n_bins
    return plus(pair, load_pair(job.histograms, at - 1), -1) if is_total else pair


@subroutine
def order_levels(job: Job, node: Record, column: int) -> int:
    """Sort the levels that have enough rows by G/(H + s), and say how many there are.

    The best set of levels is a cut of this order (Fisher). Missing values are one more level.
    Each of the column's keys has a bin in its lowest bits.
    """
    keys, n_bins, count = job.keys[column], job.columns[column].n_bins, 0
    size_bits, smoothing = (
        job.rules.size_bits,
        job.rules.level_smoothing * job.state.curvature_scale,
    )
    enough = (
        job.rules.least_level * (node.tally >> size_bits) / size_of(job, node.tally) * (1 - 1e-6)
    )
    for bin in range(n_bins + 1):
        slope, tally = _pair_in(job, node, column, bin)
        if bin != n_bins - 1 and tally >> size_bits > enough:
            key = bits_of(slope / ((tally >> size_bits) + smoothing))
            keys[count], count = from_bits(key & ~_BIN_MASK | bin), count + 1
    gap = count
    while gap > 1:  # Shell's sort.
        gap = gap // 3 + 1
        for unsorted in range(gap, count):
            moving, place = keys[unsigned(unsorted)], unsorted
            while place >= gap and keys[unsigned(place - gap)] > moving:
                keys[unsigned(place)], place = keys[unsigned(place - gap)], place - gap
            keys[unsigned(place)] = moving
    return count


@inline
def level_at(job: Job, column: int, count: int, position: int, is_reversed: int) -> int:
    return bits_of(job.keys[column, count - 1 - position if is_reversed else position]) & _BIN_MASK


@subroutine
def find_split(job: Job, node: Record, split: Record) -> None:
    """Fill in `split`, which names the column. Its gain stays 0 if no split is allowed."""
    index, column = split.column, job.columns[split.column]
    own, spare = histogram_at(job, node.slot, index), histogram_at(job, len(job.waiting), index)
    missing = load_pair(job.histograms, own + column.n_bins)
    split.saw_missing = missing[1] > 0
    count = order_levels(job, node, index) if column.nominal else 0
    # Levels are taken from each end of their order, so that the rare ones can join either side.
    # Missing numbers go right, and then left.
    for way in range(1 + (column.nominal | split.saw_missing)):
        at, n_cuts, joining = own, job.reaches[node.slot, index], (0, 0)
        if column.nominal:
            at, n_cuts, total = spare, (count + 1 >> 1) - way, (0, 0)
            for cut in range(n_cuts):
                total = plus(
                    total, _pair_in(job, node, index, level_at(job, index, count, cut, way)), 1
                )
                store_pair(job.histograms, at + cut, total)
        elif way:
            joining = missing
        cuts = _allowed_cuts(job, at, n_cuts, joining[1], node.tally)
        if not column.nominal | way:
            # A cut with too little to its right will have no more at any node below.
            job.reaches[node.slot, index] = cuts[1] - at
        if _try_cuts(job, at, cuts, joining, node, split):
            split.is_reversed = way
