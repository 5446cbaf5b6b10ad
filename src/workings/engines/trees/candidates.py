"""The best split of one column at one node."""

import numpy as np

from workings.engines.compiling import Array, Record, inline, subroutine, unsigned
from workings.engines.trees.criteria import x_log_x
from workings.engines.trees.histograms import arrange, clear_bins
from workings.engines.trees.levels import split_levels
from workings.engines.trees.nodes import MOST_TABLE_LEVELS, SPREAD
from workings.engines.trees.records import CONSTANT, NO_GAIN, TOO_SMALL, UNTRIED, USABLE, Job
from workings.engines.trees.scanning import SIZE_TOLERANCE, record_cut, scan, set_scope

_C45_MOST_MIN_SIZE = 25.0


@inline
def _split_at_threshold(
    job: Job, candidate: Record, entries: Array, count: int, n_known: int
) -> None:
    """Missing values come last, so they go right. Starting from them sends them left."""
    keys, scope = job.scratch.keys, job.scope
    if job.rules.c45_thresholds:
        tenth = min(0.1 * scope.size / job.rules.n_classes, _C45_MOST_MIN_SIZE)
        scope.min_size = max(scope.min_size, tenth - SIZE_TOLERANCE)
    for missing_left in range(1 + (n_known < count)):
        gain, last, mass, n_cuts = scan(job, entries, n_known * missing_left, count)
        if last < n_known - missing_left and record_cut(job, candidate, gain, mass):
            candidate.below = keys[unsigned(last)] >> 32
            candidate.above = keys[unsigned(last + 1)] >> 32
            candidate.n_cuts = n_cuts
            if n_known < count:
                candidate.missing = 1 - missing_left


@subroutine
def _add_entropy_terms(job: Job, candidate: Record, nominal: bool) -> None:
    """Finish the split information, and charge C4.5's price for choosing among thresholds."""
    node, scope, table = job.node, job.scope, job.x_log_x
    if not (nominal and job.rules.multiway):
        left, right = candidate.left_mass, scope.mass - candidate.left_mass
        candidate.split_information = -x_log_x(left, table) - x_log_x(right, table)
    # The rows that were set aside count as one more branch.
    candidate.split_information += x_log_x(node.mass, table) - x_log_x(
        node.mass - scope.mass, table
    )
    if job.rules.c45_thresholds and not nominal:
        bits = x_log_x(candidate.n_cuts * 1.0, table) / candidate.n_cuts
        candidate.gain -= bits * node.mass / node.size
        if candidate.gain <= node.mass * 1e-6:
            candidate.status = NO_GAIN


@inline
def _search(job: Job, candidate: Record, entries: Array, count: int) -> None:
    keys, column = job.scratch.keys, job.ranks.columns[candidate.source]
    n_known = count
    while n_known and keys[unsigned(n_known - 1)] >> 32 == column.n_codes:
        n_known -= 1
    # Sharing every gap among thousands of branches would exhaust memory.
    fractional = job.rules.fractional and not (
        column.nominal and column.n_codes > MOST_TABLE_LEVELS
    )
    n_used = n_known if fractional else count
    candidate.status, candidate.saw_missing = CONSTANT, n_known < count
    if n_used > 1 and keys[0] >> 32 != keys[unsigned(n_used - 1)] >> 32:
        set_scope(job, entries, n_used, count)
        if column.nominal:
            split_levels(job, candidate, entries, column, n_used)
        else:
            _split_at_threshold(job, candidate, entries, n_used, n_known)
        candidate.status = USABLE if candidate.gain > -np.inf else TOO_SMALL
        if fractional:
            candidate.missing = SPREAD
        if candidate.status == USABLE and len(job.x_log_x):
            _add_entropy_terms(job, candidate, column.nominal)


@subroutine
def find_candidate(job: Job, candidate: Record, entries: Array, index: int, wanted: bool) -> None:
    """Search a column that has been through `tally_batch`, or only clear up after it."""
    count = arrange(job, candidate, entries, index, wanted)
    candidate.gain, candidate.status = -np.inf, UNTRIED
    if wanted:
        _search(job, candidate, entries, count)
    if not job.scope.by_entry:
        clear_bins(job, count)
