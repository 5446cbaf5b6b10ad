"""Everything that a search keeps between calls, so that it can stop and go on."""

from typing import NamedTuple

import numpy as np

from workings.engines.baskets.database import Database, Rows
from workings.engines.compiling import Array

ALL, CLOSED, MAXIMAL = range(3)
# Why a kernel returned.
FINISHED, PAUSED, NEEDS_TAPE, NEEDS_LEVELS, NEEDS_BITS = range(5)
# The tape holds these three for each find, and then its members and its optional items.
COUNT, N_MEMBERS, N_OPTIONAL, HEADER = range(4)


def _whole_numbers(*names: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in names])


STATUS = _whole_numbers(
    "kind",
    "min_count",
    "max_size",
    "is_sparse",
    "root",  # The next item to search under. Each set is found under its rarest item.
    "last_root",
    "depth",
    "n_items",  # In the database.
    "n_words",  # In one bitset of the database.
    "row_length",  # The mean, in the database.
    "wanted_bits",
    "taped",
    "work",  # Since the kernel was called, in about the time that one word takes.
    "allowance",
)
LEVEL = _whole_numbers(
    "count",  # The baskets that hold this level's set,
    "n_words",  # and the words that have their bits.
    "n_members",
    "n_perfect",
    "n_open",  # The first so many of the level's items may extend its set.
    "n_items",  # The rest belong to other branches.
    "cursor",
)


class Goal(NamedTuple):
    kind: int
    min_count: int
    max_size: int


class Stack(NamedTuple):
    """The path from the empty set to the current one. Each array has a row for each level."""

    levels: Array
    items: Array  # Ascending.
    counts: Array  # Of the set with each open item.
    words: Array  # The set's bitset, without its words that are 0,
    places: Array  # and where each of those words belongs.


class Search(NamedTuple):
    status: Array
    baskets: Rows
    counts: Array
    holders: Rows  # For each item, its baskets. Only where baskets are sparse.
    database: Database  # All the baskets or, if they are sparse, those of the current root.
    stack: Stack
    members: Array  # The items chosen on the path.
    perfect: Array  # Other items that are in every basket that holds the members.
    tallies: Array
    companions: Array  # For each item, all 0 between roots.
    marks: Array  # A bit for each item, all 0 between uses.
    tape: Array
    by_size: Array  # How many sets have been found. Floats, since it can pass 2⁶³.


def new_stack(n_levels: int, n_items: int, n_words: int) -> Stack:
    return Stack(
        np.zeros(n_levels, LEVEL),
        np.empty((n_levels, n_items), np.int32),
        np.empty((n_levels, n_items), np.int32),
        np.empty((n_levels, n_words), np.int64),
        np.empty((n_levels, n_words), np.uint32),
    )
