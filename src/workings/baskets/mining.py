"""Run the engines on named baskets."""

import math
from functools import partial
from typing import Any

import numpy as np

from workings.baskets.contents import Baskets
from workings.baskets.limits import Limit
from workings.baskets.results import Frequent, ranked
from workings.engines.baskets import state
from workings.engines.baskets.database import item_counts, keep_items
from workings.engines.baskets.itemsets import from_tape
from workings.engines.baskets.lookout import Watcher
from workings.engines.baskets.mining import mine
from workings.engines.baskets.rules import Demands, find_rules
from workings.engines.compiling import Array

KINDS = {"all": state.ALL, "closed": state.CLOSED, "maximal": state.MAXIMAL}
_ANY_SIZE = 2**31


def least_count(min_support: Any, n_baskets: int) -> int:
    """A whole number is a count already. 0.07 of 100 is 7, though their product is a shade more."""
    if isinstance(min_support, int | np.integer):
        return int(min_support)
    return max(1, math.ceil(float(str(min_support)) * n_baskets * (1 - 1e-14)))


def find_frequent(
    baskets: Baskets,
    min_count: int,
    kind: str,
    max_size: int | None,
    limit: Limit,
    n_jobs: int | None,
) -> Frequent:
    counts = item_counts(baskets.rows, len(baskets.labels))
    by_name = sorted(np.flatnonzero(counts >= min_count).tolist(), key=baskets.labels.__getitem__)
    codes = np.argsort(-counts[by_name], kind="stable").astype(np.int32)
    by_count = np.array(by_name, np.intp)[codes]
    tape, by_size = mine(
        keep_items(baskets.rows, by_count, counts),
        counts[by_count],
        state.Goal(KINDS[kind], min_count, int(max_size or _ANY_SIZE)),
        Watcher(
            partial(limit.check_sets, min_count=min_count, are_all=kind == "all"),
            partial(limit.check_sifting, min_count=min_count),
        ),
        n_jobs,
    )
    labels = [baskets.labels[code] for code in by_name]
    are_numbers = bool(baskets.labels) and not isinstance(baskets.labels[0], str)
    return Frequent(
        labels, from_tape(tape, by_size, codes), baskets.n_baskets, min_count, are_numbers
    )


def confident_rules(
    frequent: Frequent,
    min_confidence: float,
    min_lift: float,
    max_consequent: int | None,
    limit: Limit,
) -> Array:
    """The best first. Each row is the positions of an antecedent, a consequent, and their union."""
    demands = Demands(
        frequent.n_baskets,
        float(min_confidence),
        float(min_lift),
        int(min(max_consequent or _ANY_SIZE, _ANY_SIZE)),
    )
    size = len(frequent.sets.by_size)
    rules = find_rules(
        frequent.sets, demands, lambda n: limit.check_rules(n, frequent.min_count, size)
    )
    return ranked(frequent, rules)
