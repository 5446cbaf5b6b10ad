"""Boosting as a sequence of steps, which threads share and which can be paused after any tree.

In each step one thread decides what comes next, and then all do their part of it: some shards of
the rows, or some groups of the columns.
"""

from workings.engines.boosting import growth, rows
from workings.engines.boosting.histograms import accumulate, build_histograms
from workings.engines.boosting.records import (
    ADD,
    FINISHED,
    GROWN,
    NOBODY,
    PARTITION,
    ROUND_OFF,
    SEARCH,
    SLOPES,
    Job,
)
from workings.engines.boosting.slopes import find_slopes, round_off
from workings.engines.boosting.splits import find_split, size_of
from workings.engines.compiling import inline, subroutine, vectorised_kernel
from workings.engines.instructions import bits_of, from_bits
from workings.engines.references import by_reference
from workings.engines.team import NO_TASK, Member, finish_task, take_task

_SLOPE_BITS, _TALLY_BITS = 50, 62
_FEW_ROWS = 1500  # One thread can deal them before a second would hear of it.
_TINY, _HUGE = 1e-100, 1e300


@inline
def _scale_for(total: float, bits: int) -> float:
    """The power of two that brings a total to just under 2 to the power `bits`."""
    return from_bits(2045 + bits - (bits_of(max(total, _TINY)) >> 52) << 52)


@inline
def _is_full(job: Job) -> bool:
    return job.state.n_nodes + job.rules.most_nodes > len(job.nodes)


@inline
def _has_stalled(job: Job) -> bool:
    """Whether none of the last rounds beat the one before them by more than the tolerance."""
    rules, now = job.rules, job.state.round
    judged, earlier = int(rules.validation_mass > 0), now - rules.patience
    if not 0 <= earlier < now:
        return False
    # A target in tiny units has tiny losses.
    unit = min(job.losses[0, 0], 1.0) if rules.is_tolerance_relative else 1.0
    for later in range(earlier + 1, now + 1):
        if job.losses[later, judged] < job.losses[earlier, judged] - rules.tolerance * unit:
            return False
    return True


@inline
def _after_slopes(job: Job) -> int:
    """Note the loss that a round starts from. Then finish, or choose the scales for a tree."""
    state, rules, slope_mass, curvature = job.state, job.rules, 0.0, 0.0
    for position in range(len(job.shards)):
        shard, validates = job.shards[position], position >= rules.n_learning_shards
        mass = rules.validation_mass if validates else rules.learning_mass
        if state.output == 0:
            job.losses[state.round, int(validates)] += shard.loss / mass
        if not validates:
            slope_mass, curvature = slope_mass + shard.slope_mass, curvature + shard.curvature
    is_over = state.round == rules.most_rounds or _has_stalled(job)
    state.has_diverged = not slope_mass + curvature + job.losses[state.round, 0] < _HUGE
    if (is_over and state.output == 0) or state.has_diverged:
        return FINISHED
    state.slope_scale = _scale_for(slope_mass, _SLOPE_BITS)
    state.curvature_scale = _scale_for(curvature, _TALLY_BITS - rules.size_bits)
    state.l2 = max(rules.l2 * state.curvature_scale, _TINY)
    state.least_curvature = min(rules.least_curvature * state.curvature_scale + 1.0, 2.0**62)
    if _is_full(job):  # Python has collected them.
        state.n_nodes = state.n_branches = 0
    state.root = state.n_nodes
    return ROUND_OFF


@inline
def _next_in_tree(job: Job, done: int) -> int:
    if done == ROUND_OFF:
        growth.plant_root(job)
    elif done == SEARCH:
        growth.keep_best_splits(job)
    while done == SEARCH or not growth.draw_columns(job):
        done = growth.split_next(job)
        if done == GROWN or size_of(job, job.nodes[job.state.parent].tally) > _FEW_ROWS:
            return done
        for shard in range(len(job.shards)):
            rows.partition(job, shard)
    return SEARCH


@subroutine
def _decide(job: Job) -> None:
    """Move on from the phase whose work is done."""
    state, phase = job.state, job.state.phase
    if phase == SLOPES:
        state.phase = _after_slopes(job)
    elif phase == GROWN:
        state.phase = ADD
    elif phase == ADD:
        state.round = state.n_trees // job.rules.n_outputs
        state.output = job.rules.first_output + state.n_trees % job.rules.n_outputs
        state.phase = SLOPES
    else:
        state.phase = _next_in_tree(job, phase)
        state.n_trees += state.phase == GROWN
    is_due = state.phase == GROWN and (_is_full(job) or state.n_trees >= state.pause_at)
    state.is_paused = is_due or state.phase == FINISHED


@subroutine
def _search(job: Job, first: int, stop: int) -> None:
    """Only the smaller child's rows are counted. The larger child has the rest of its parent's."""
    small, large = job.nodes[job.state.small], job.nodes[job.state.large]
    has_sibling = int(job.state.large != NOBODY)
    for column in range(first, stop):
        reach = job.reaches[large.slot, column] if has_sibling else job.columns[column].n_bins
        job.reaches[small.slot, column] = reach
    build_histograms(job, job.state.small, first, stop)
    for column in range(first, stop):
        accumulate(job, column, small.slot, large.slot, has_sibling)
        for side in range(2):
            split = job.candidates[side, column]
            if split.gain != growth.NOT_TRIED:
                find_split(job, large if side else small, split)


@subroutine
def _work_on_rows(job: Job, shard: int) -> None:
    phase = job.state.phase
    if phase == SLOPES:
        find_slopes(job, job.shards[shard])
    elif phase == ROUND_OFF:
        rows.send_to_root(job, shard)
        if shard < job.rules.n_learning_shards:
            round_off(job, job.shards[shard])
    elif phase == PARTITION:
        rows.partition(job, shard)
    elif phase == ADD:
        rows.add_values(job, shard)


@vectorised_kernel
def work(bundle: Job, member: Member, most_tasks: int) -> bool:
    """Take tasks from the team's board. False if there were none to take."""
    job, n_parts = by_reference(bundle), member.n_members
    for _ in range(most_tasks):
        task = take_task(member, 1 + n_parts, 1)
        if task == NO_TASK:
            return False
        part = task % (1 + n_parts) - 1
        if job.state.is_paused:
            pass
        elif part < 0:
            _decide(job)
        elif job.state.phase == SEARCH:
            for group in range(part, len(job.groups) - 1, n_parts):
                _search(job, job.groups[group], job.groups[group + 1])
        else:
            for shard in range(part, len(job.shards), n_parts):
                _work_on_rows(job, shard)
        finish_task(member)
    return True
