"""Follow each row down the tree as it grows, and add its leaf's value to its score."""

from workings.engines.boosting.pairs import load_pair, store_pair
from workings.engines.boosting.records import NOBODY, Job
from workings.engines.compiling import inline, subroutine, unsigned


@inline
def _place(job: Job, shard: int, index: int) -> int:
    return shard * job.rules.most_nodes + index - job.state.root


@inline
def rows_of(job: Job, shard: int, index: int) -> tuple[int, int]:
    """Where the rows that a node has in a shard start and stop, in `order`."""
    return load_pair(job.ranges, _place(job, shard, index))


@inline
def send_to_root(job: Job, shard: int) -> None:
    start, stop, order = job.shards[shard].start, job.shards[shard].stop, job.order
    for row in range(start, stop):
        order[unsigned(row)] = row
    store_pair(job.ranges, _place(job, shard, job.state.root), (start, stop))


@subroutine
def partition(job: Job, shard: int) -> None:
    """Deal the rows of the node that was just split to its children, which fill from each end."""
    parent, order, bins, branches = job.state.parent, job.order, job.bins, job.branches
    node, column = job.nodes[parent], job.columns[job.splits[parent].column]
    offset, stride, table = column.offset, column.stride, node.start
    start, stop = rows_of(job, shard, parent)
    first = start + len(job.targets) * (1 - 2 * (node.depth & 1))
    left, right = first, first + stop - start - 1
    for position in range(start, stop):
        row = order[unsigned(position)]
        branch = branches[unsigned(table + bins[unsigned(offset + row * stride)])]
        # Writing to both sides and advancing one of them avoids an unpredictable jump.
        order[unsigned(left)] = order[unsigned(right)] = row
        left, right = left + 1 - branch, right - branch
    store_pair(job.ranges, _place(job, shard, node.child), (first, left))
    store_pair(job.ranges, _place(job, shard, node.child + 1), (left, first + stop - start))


@subroutine
def add_values(job: Job, shard: int) -> None:
    scores, order = job.scores[job.state.output], job.order
    for index in range(job.state.root, job.state.n_nodes):
        node, rows = job.nodes[index], rows_of(job, shard, index)
        if node.child == NOBODY:
            value = node.value
            for position in range(rows[0], rows[1]):
                scores[order[unsigned(position)]] += value
