"""The best split of a nominal column: into two sets of levels, or a branch for each level."""

from workings.engines.compiling import Array, Record, inline, subroutine, unsigned
from workings.engines.instructions import trailing_zeros
from workings.engines.trees.criteria import sides, x_log_x
from workings.engines.trees.nodes import MOST_TABLE_LEVELS, STOP
from workings.engines.trees.records import SQUARED_ERROR, Job
from workings.engines.trees.scanning import clear, gain_of, move_bin, record_cut, scan
from workings.engines.trees.sorting import item_of, sort_keys

MOST_LEVELS_ENUMERATED = 10


@inline
def _best_of_all_subsets(job: Job, candidate: Record, levels: Array, branch_of: Array) -> None:
    """Visit the subsets in Gray code order, where one level changes side at each step."""
    scratch = job.scratch
    clear(scratch.left, job.node.width)
    subset, size = 0, 0.0
    for step in range(1, 1 << len(levels) - 1):
        moved = trailing_zeros(step)
        subset ^= 1 << moved
        size += move_bin(
            job, job.scope.first_bin + levels[moved], 1.0 if subset >> moved & 1 else -1.0
        )
        parts = sides(job, scratch.left, scratch.known)
        gain = gain_of(parts, size if len(scratch.sizes) else parts[0], job.scope)
        if record_cut(job, candidate, gain, parts[0]):
            for position in range(len(levels)):
                branch_of[unsigned(levels[position])] = 1 - (subset >> position & 1)


@inline
def _order_levels(job: Job, levels: Array, lane: int) -> None:
    """Sort the levels into the keys by one class's share, or by the mean residual."""
    node, histogram, keys = job.node, job.scratch.histogram, job.scratch.keys
    regression = job.rules.criterion == SQUARED_ERROR
    for position in range(len(levels)):
        bin = job.scope.first_bin + levels[position]
        start, mass = bin * node.width, 0.0
        for cell in range(start, start + (1 if regression else node.n_lanes)):
            mass += histogram[unsigned(cell)]
        share = histogram[unsigned(start + lane)] / mass
        if regression:
            # In standard deviations, then squeezed into (0, 1) without changing the order.
            share /= (node.impurity / node.mass) ** 0.5
            share = 0.5 + 0.5 * share / (1 + abs(share))
        keys[position] = int(share * 2.0**30 + 0.5) << 32 | bin
    sort_keys(keys, len(levels), job.scratch.spare_keys, job.scratch.buckets)


@inline
def _best_ordered_subset(
    job: Job, candidate: Record, entries: Array, levels: Array, branch_of: Array
) -> None:
    """With two classes or a numeric target, the best subset is a cut of one order (Breiman).

    With more classes, the order of each class's share is tried.
    """
    for lane in job.scratch.lane_of:
        if lane < 0:
            continue
        _order_levels(job, levels, lane)
        gain, last, mass, _ = scan(job, entries, 0, len(levels))
        if record_cut(job, candidate, gain, mass):
            for position in range(len(levels)):
                level = item_of(job.scratch.keys[position]) - job.scope.first_bin
                branch_of[unsigned(level)] = position > last
        if job.node.n_lanes == 2:
            return


@inline
def _branch_per_level(
    job: Job, candidate: Record, levels: Array, branch_of: Array, n_codes: int
) -> None:
    """Allowed if at least two branches are large enough. Missing values get the first branch."""
    scope, left = job.scope, job.scratch.left
    has_missing, in_table = levels[len(levels) - 1] == n_codes, n_codes <= MOST_TABLE_LEVELS
    purity, information, n_large = 0.0, 0.0, 0
    for position in range(len(levels)):
        level = levels[position]
        branch_of[level] = (
            0 if level == n_codes else has_missing + (level if in_table else position)
        )
        clear(left, job.node.width)
        size = move_bin(job, scope.first_bin + level, 1.0)
        mass, _, branch_purity, _ = sides(job, left, left)
        size = size if len(job.scratch.sizes) else mass
        n_large += (size >= scope.min_size) & (mass >= scope.min_mass)
        purity += branch_purity
        information -= x_log_x(mass, job.x_log_x)
    if n_large >= 2:
        candidate.gain, candidate.split_information = purity - scope.purity, information
        candidate.n_branches = n_codes + has_missing if in_table else len(levels)
        candidate.missing = STOP


@subroutine
def split_levels(job: Job, candidate: Record, entries: Array, column: Record, count: int) -> None:
    """Split the first `count` bins. Unless set aside, missing values are one more level."""
    levels = job.scratch.levels[column.first_level : column.first_level + count]
    branch_of = job.scratch.branch_of[column.first_level :]
    for position in range(count):
        levels[position] = job.scratch.keys[position] >> 32
    if job.rules.multiway:
        _branch_per_level(job, candidate, levels, branch_of, column.n_codes)
    elif count == 2 or (job.node.n_lanes > 2 and count <= MOST_LEVELS_ENUMERATED):
        _best_of_all_subsets(job, candidate, levels, branch_of)
    else:
        _best_ordered_subset(job, candidate, entries, levels, branch_of)
    has_missing = levels[count - 1] == column.n_codes
    candidate.n_levels = count - has_missing
    if has_missing:
        candidate.missing = branch_of[column.n_codes]
