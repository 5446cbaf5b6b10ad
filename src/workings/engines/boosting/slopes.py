"""Each row's slope g = dL/dz and curvature h = d²L/dz², for the next tree to follow."""

from workings.engines import losses
from workings.engines.boosting.pairs import ROUNDER, add_in_any_order
from workings.engines.boosting.records import Job
from workings.engines.compiling import Record, inline, subroutine, unsigned
from workings.engines.elementary import exp, log1p
from workings.engines.instructions import bits_of, from_bits, select


@subroutine
def _normalise(job: Job, start: int, stop: int) -> float:
    """Find each ln Σ exp(z) = top + ln Σ exp(z − top), and return the sum of the rows' losses.

    The pairs, which are free, hold the sums of exponentials.
    """
    tops, sums, total = job.normalisers, job.pairs, 0.0
    first, last, room = unsigned(start), unsigned(stop), unsigned(start)
    for row in range(first, last):
        tops[row], sums[room + row] = -1e300, 0
    for output in range(len(job.scores)):
        scores = job.scores[output]
        for row in range(first, last):
            tops[row] = select(scores[row] > tops[row], scores[row], tops[row])
    for output in range(len(job.scores)):
        scores = job.scores[output]
        for row in range(first, last):
            sums[room + row] = bits_of(from_bits(sums[room + row]) + exp(scores[row] - tops[row]))
    for row in range(first, last):
        tops[row] += log1p(from_bits(sums[room + row]) - 1.0)
        own = job.scores[unsigned(job.targets[row]), row]
        total += job.weights[row] * job.sizes[row] * (tops[row] - own)
    return total


@inline
def _write_slopes(job: Job, shard: Record, loss: int) -> None:
    output, quantile = job.state.output, job.rules.quantile
    scores, targets, normalisers = job.scores[output], job.targets, job.normalisers
    weights, sizes, pairs = job.weights, job.sizes, job.pairs
    total = slope_mass = curvature = 0.0
    for row in range(unsigned(shard.start), unsigned(shard.stop)):
        score, target = scores[row], targets[row]
        if loss == losses.SQUARED:
            parts = losses.squared(score, target)
        elif loss == losses.LOGISTIC:
            parts = losses.logistic(score, target)
        elif loss == losses.SOFTMAX:
            parts = losses.one_of_softmax(score - normalisers[row], target == output)
        elif loss == losses.POISSON:
            parts = losses.poisson(score, target)
        elif loss == losses.GAMMA:
            parts = losses.gamma(score, target)
        else:
            parts = losses.pinball(score, target, quantile)
        weight, at = weights[row], row + row
        pairs[at], pairs[at + unsigned(1)] = bits_of(weight * parts[1]), bits_of(weight * parts[2])
        mass = weight * sizes[row]
        total = add_in_any_order(total, mass * parts[0])
        slope_mass = add_in_any_order(slope_mass, mass * abs(parts[1]))
        curvature = add_in_any_order(curvature, mass * parts[2])
    shard.loss, shard.slope_mass, shard.curvature = total, slope_mass, curvature


@inline
def find_slopes(job: Job, shard: Record) -> None:
    """Leave the bits of g and h in each row's pair, and the sums of L, |g| and h in the shard."""
    # Each of the usual losses gets a loop of its own, which can then be vectorised.
    if job.rules.loss == losses.SQUARED:
        _write_slopes(job, shard, losses.SQUARED)
    elif job.rules.loss == losses.LOGISTIC:
        _write_slopes(job, shard, losses.LOGISTIC)
    elif job.rules.loss == losses.SOFTMAX:
        loss = _normalise(job, shard.start, shard.stop) if job.state.output == 0 else 0.0
        _write_slopes(job, shard, losses.SOFTMAX)
        shard.loss = loss
    else:
        _write_slopes(job, shard, job.rules.loss)


@inline
def _whole(value: float, scale: float, size: float) -> int:
    """Rounded before it is multiplied, so that a weight of 3 is exactly three rows."""
    return bits_of((value * scale + ROUNDER - ROUNDER) * size + ROUNDER) - bits_of(ROUNDER)


@subroutine
def round_off(job: Job, shard: Record) -> None:
    """Turn each row's g and h into its slope and tally, and add those up in the shard."""
    pairs, sizes, size_bits = job.pairs, job.sizes, job.rules.size_bits
    slope_scale, curvature_scale = job.state.slope_scale, job.state.curvature_scale
    slopes = tallies = 0
    for row in range(unsigned(shard.start), unsigned(shard.stop)):
        size, at = sizes[row] + 0.0, row + row
        slope = _whole(from_bits(pairs[at]), slope_scale, size)
        tally = _whole(from_bits(pairs[at + unsigned(1)]), curvature_scale, size) << size_bits
        tally += _whole(1.0, 1.0, size)
        pairs[at], pairs[at + unsigned(1)] = slope, tally
        slopes, tallies = slopes + slope, tallies + tally
    shard.slope, shard.tally = slopes, tallies
