"""`frequent_itemsets`."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from workings.base.parameters import N_JOBS, NONE, Rule, one_of, share, whole
from workings.baskets.layouts import Layout
from workings.baskets.limits import MAX_RESULTS, Limit
from workings.baskets.mining import KINDS, find_frequent, least_count
from workings.baskets.reading import read_baskets

SUPPORT = share("(]") | whole(1)
SEARCH_RULES = {"max_size": NONE | whole(1), "max_results": whole(1), "n_jobs": N_JOBS}
_RULES: Mapping[str, Rule] = {"min_support": SUPPORT, "kind": one_of(*KINDS), **SEARCH_RULES}


def frequent_itemsets(
    baskets: Any,
    min_support: float,
    *,
    kind: str = "all",
    max_size: int | None = None,
    layout: str = "auto",
    basket: str | None = None,
    item: str | None = None,
    max_results: int = MAX_RESULTS,
    n_jobs: int | None = None,
) -> pl.DataFrame:
    """The sets of items that many baskets hold.

    Parameters
    ----------
    baskets : lists of items, a table, or a file's path
        An item that is twice in a basket counts once, and an empty basket is still a basket.
    min_support : float or int
        A share of the baskets or, if a whole number, a count of them. Exactly this much is enough.
    kind : {"all", "closed", "maximal"}, default="all"
        A closed set has no superset with the same count. A maximal one has no frequent superset.
    max_size : int, optional
        Leave out larger sets. They still count as supersets.
    layout : {"auto", "baskets", "pairs", "one-hot", "nominal"}, default="auto"
        Whether each cell is an item, each row is a basket's name and one item, each column is an
        item, or each column=value is. If the input does not show which, a ValueError says so.
    basket, item : str, optional
        The columns that hold the pairs.
    max_results : int, default=10_000_000
        More than this, or than fit in memory, raises MemoryError as soon as that is clear.
    n_jobs : int, optional

    Returns
    -------
    polars.DataFrame
        `items`, `size`, `count` and `support`: the smallest sets first, and then the commonest.

    Examples
    --------
    >>> import workings as wk
    >>> wk.frequent_itemsets([["tea", "milk"], ["tea"], ["jam"], ["milk", "tea"]], 0.5).rows()
    [(['tea'], 1, 3, 0.75), (['milk'], 1, 2, 0.5), (['milk', 'tea'], 2, 2, 0.5)]
    """
    given = locals()
    for name, rule in _RULES.items():
        rule.check(name, given[name])
    found = read_baskets(baskets, Layout(layout, basket, item))
    min_count, limit = least_count(min_support, found.n_baskets), Limit(max_results, found.options)
    return find_frequent(found, min_count, kind, max_size, limit, n_jobs).frame()
