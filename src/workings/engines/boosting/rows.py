"""Follow each row down the tree as it grows, and add its leaf's value to its score."""

from workings.engines.boosting.pairs import load_pair
from workings.engines.boosting.records import NOBODY, Job
from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.instructions import select


@inline
def _set_range(job: Job, shard: int, index: int, start: int, stop: int) -> None:
    at = 2 * (index - job.state.root)
    job.ranges[shard, at], job.ranges[shard, at + 1] = start, stop


@inline
def send_to_root(job: Job, shard: int) -> None:
    start, stop, order = job.shards[shard].start, job.shards[shard].stop, job.orders[0]
    for row in range(unsigned(start), unsigned(stop)):
        order[row] = row
    _set_range(job, shard, job.state.root, start, stop)


@subroutine
def _deal(rows: Array, bins: Array, stride: int, branches: Array, dealt: Array) -> int:
    """Fill `dealt` from both ends, and return how many rows went left."""
    left, right = 0, len(rows) - 1
    for row in rows:
        branch = branches[bins[unsigned(row * stride)]] + 0
        dealt[unsigned(select(branch != 0, right, left))] = row
        left, right = left + 1 - branch, right - branch
    return left


@inline
def partition(job: Job, shard: int) -> None:
    """Send the rows of the node that was just split to its children."""
    parent = job.state.parent
    node, column = job.nodes[parent], job.columns[job.splits[parent].column]
    start, stop = load_pair(job.ranges[shard], parent - job.state.root)
    rows, dealt = job.orders[node.depth & 1][start:stop], job.orders[~node.depth & 1][start:]
    bins, branches = job.bins[column.offset :], job.branches[node.start :]
    middle = start + _deal(rows, bins, column.stride, branches, dealt)
    _set_range(job, shard, node.child, start, middle)
    _set_range(job, shard, node.child + 1, middle, stop)


@inline
def add_values(job: Job, shard: int) -> None:
    scores = job.scores[job.state.output]
    for position in range(job.state.n_nodes - job.state.root):
        node = job.nodes[job.state.root + position]
        start, stop = load_pair(job.ranges[shard], position)
        if node.child == NOBODY:
            value = node.value
            for row in job.orders[node.depth & 1][start:stop]:
                scores[row] += value
