"""Turn the trees that boosting has grown into the node format that every tree shares.

A leaf's `value` is its number of rows. Its one tally is what it adds to a row's score, and the
tally's slot says which score.
"""

import numpy as np

from workings.engines.boosting.binning import Binned
from workings.engines.boosting.records import NOBODY, Job
from workings.engines.compiling import Array
from workings.engines.trees import nodes as form
from workings.engines.trees.nodes import NODE, Trees, ranges


def _name_levels(
    job: Job, binned: Binned, n_levels: Array, nodes: Array, nominal: Array
) -> tuple[Array, Array]:
    """Fill in the splits on nominal columns, and return their routes and their lists."""
    lengths = n_levels[nodes["column"][nominal]]
    is_short = lengths <= form.MOST_TABLE_LEVELS
    short, long, lengths = nominal[is_short], nominal[~is_short], lengths[is_short]
    routes = job.branches[ranges(job.nodes["start"][short], lengths)].view(np.int8)
    nodes["kind"][short], nodes["value"][short] = form.LEVELS, lengths
    nodes["start"][short] = lengths.cumsum() - lengths

    columns = binned.columns[job.splits["column"][long]]
    go_left = job.branches[ranges(job.nodes["start"][long], columns["n_bins"])] == 0
    levels = binned.cuts["value"][ranges(columns["first_cut"], columns["n_bins"])[go_left]]
    owners = np.repeat(np.arange(len(long)), columns["n_bins"])[go_left]
    lengths = np.bincount(owners, minlength=len(long)) + 1
    listed = np.zeros(lengths.sum(), form.LISTED_LEVEL)
    starts = lengths.cumsum() - lengths
    listed[starts] = form.ANY_OTHER_LEVEL, 1
    listed["level"][np.arange(len(levels)) + owners + 1] = levels
    nodes["kind"][long], nodes["value"][long], nodes["start"][long] = form.LISTED, lengths, starts
    return routes, listed


def collect_trees(job: Job, binned: Binned, n_levels: Array) -> Trees:
    """The trees that are in the job's buffers."""
    grown = job.nodes[: job.state["n_nodes"]]
    is_leaf = grown["child"] == NOBODY
    leaves, parents = np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)
    nodes = np.zeros(len(grown), NODE)
    nodes["child"], nodes["count"] = grown["child"], 2 - is_leaf
    nodes["value"] = sizes = grown["tally"] & (1 << job.rules["size_bits"]) - 1
    nodes["rows"], nodes["missing"] = sizes, form.STOP
    nodes["start"][leaves] = np.arange(len(leaves))
    tallies = np.empty(len(leaves), form.TALLY)
    tallies["amount"], tallies["slot"] = grown["value"][leaves], grown["output"][leaves]

    splits = job.splits.take(parents)
    columns = binned.columns.take(splits["column"])
    cuts = binned.cuts.take(columns["first_cut"] + splits["cut"])
    nodes["column"][parents] = columns["source"]
    for name in ("kind", "value", "start"):
        nodes[name][parents] = cuts[name]
    for name in ("missing", "saw_missing"):
        nodes[name][parents] = splits[name]
    nominal = parents[columns["nominal"] > 0]
    sets = (
        _name_levels(job, binned, n_levels, nodes, nominal) if len(nominal) else Trees.empty()[3:]
    )
    return Trees(np.flatnonzero(grown["depth"] == 0), nodes, tallies, *sets)
