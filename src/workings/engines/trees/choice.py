"""Choose the column that splits a node."""

import numpy as np

from workings.engines.compiling import Array, Record, inline, unsigned
from workings.engines.randomness import next_uniform
from workings.engines.trees.candidates import find_candidate
from workings.engines.trees.histograms import BATCH, tally_batch
from workings.engines.trees.records import CONSTANT, UNDECIDED, USABLE, Job

AVERAGE_GAIN_SLACK = 1e-3  # In bits, as in C4.5.
_C45_LEAST_RATIO = 1e-6


@inline
def _best_gain_ratio(job: Job, tried: Array) -> int:
    """The highest gain ratio among the columns whose gain is at least the average.

    Without that proviso a split that cuts off one row, and so has almost no split information,
    would win with almost no gain.
    """
    candidates, total, count = job.scratch.candidates, 0.0, 0
    for index in tried:
        if (candidates[index].status == USABLE) & job.ranks.columns[index].in_average:
            total += candidates[index].gain
            count += 1
    least_gain = total / count - AVERAGE_GAIN_SLACK * job.node.mass if count else np.inf
    best, best_ratio = UNDECIDED, _C45_LEAST_RATIO if job.rules.c45_thresholds else -np.inf
    for index in tried:
        candidate = candidates[index]
        ratio = candidate.gain / candidate.split_information
        if (
            (candidate.status == USABLE)
            & (candidate.gain >= least_gain)
            & (ratio > best_ratio + 1e-10)
        ):
            best, best_ratio = index, ratio
    return best


@inline
def _next_column(job: Job, n_drawn: int) -> int:
    order, n_columns = job.scratch.order, job.rules.n_columns
    if job.rules.columns_tried < n_columns:
        job.progress.random, uniform = next_uniform(job.progress.random)
        drawn = unsigned(n_drawn + int(uniform * (n_columns - n_drawn)))
        order[n_drawn], order[drawn] = order[drawn], order[n_drawn]
    return order[n_drawn]


@inline
def _draw_batch(job: Job, task: Record, n_drawn: int) -> tuple[Array, int]:
    """The next few columns not known to be constant, and how many have now been drawn."""
    rules, batch, count = job.rules, job.scratch.batch, 0
    # Past the quota, columns are drawn one by one until some column can split the node.
    quota = max(rules.columns_tried, n_drawn + 1)
    while (count < BATCH) & (n_drawn < quota):
        index = _next_column(job, n_drawn)
        n_drawn += 1
        job.scratch.candidates[unsigned(index)].status = CONSTANT
        batch[unsigned(count)] = index
        count += task.constant & _bit(index) == 0
    return batch[:count], n_drawn


@inline
def _bit(index: int) -> int:
    return 1 << index if index < 64 else 0


@inline
def search_again(job: Job, index: int, entries: Array) -> None:
    """Restore the candidate of a column that was chosen before other nodes had their turn."""
    job.scratch.batch[0] = index
    tally_batch(job, entries, job.scratch.batch[:1])
    find_candidate(job, job.scratch.candidates[index], entries, index, index >= 0)


@inline
def choose_column(job: Job, task: Record, entries: Array) -> int:
    """Fill the candidates of the columns tried and return the winner, or UNDECIDED for none.

    Of tied columns the first tried wins.
    """
    rules, node, candidates = job.rules, job.node, job.scratch.candidates
    best, best_gain, n_drawn = UNDECIDED, -np.inf, 0
    # No column can gain more than a perfect split does, though one may have a better ratio.
    stops_early = not (rules.try_every_column or rules.gain_ratio)
    unbeatable = node.impurity - node.tolerance if stops_early else np.inf
    while (n_drawn < rules.n_columns) & (best_gain < unbeatable):
        if (n_drawn >= rules.columns_tried) & (best != UNDECIDED):
            break
        batch, n_drawn = _draw_batch(job, task, n_drawn)
        tally_batch(job, entries, batch)
        for index in batch:
            candidate = candidates[unsigned(index)]
            find_candidate(job, candidate, entries, index, best_gain < unbeatable)
            task.constant |= _bit(index) * (candidate.status == CONSTANT)
            if (candidate.status == USABLE) & (candidate.gain > best_gain + node.tolerance):
                best, best_gain = index, candidate.gain
    if rules.gain_ratio:
        best = _best_gain_ratio(job, job.scratch.order[:n_drawn])
    if best != UNDECIDED and candidates[best].gain < rules.min_gain - node.tolerance:
        return UNDECIDED
    return best
