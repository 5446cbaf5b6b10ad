"""The state of a search for a stump, and the scoring of one cut by `trees.criteria`."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline
from workings.engines.trees.criteria import gini_sides
from workings.engines.trees.summary import TIE_TOLERANCE

NO_CUT = -1
_LEAST_SIDE = 1e-14  # A side that is only the rounding error of a subtraction is empty.

CUT = np.dtype(
    [
        ("purity", "f8"),
        ("column", "i8"),  # Among the columns searched, or NO_CUT.
        ("last_left", "i8"),  # A position in a sorted column.
        ("missing", "i8"),  # The branch for a missing value.
    ]
)


class Search(NamedTuple):
    columns: Array
    cells: Array
    classes: Array  # By row.
    weights: Array
    totals: Array  # The weight of each class, with a lane for each.
    left: Array  # The same, to the left of the cut in hand.
    histogram: Array
    keys: Array  # A binned column's codes, in the order of a scan: sort key << 32 | code.
    spare_keys: Array
    buckets: Array
    branch_of: Array  # By code, if the best cut is of a binned column.
    best: Array  # One CUT.


@inline
def try_cut(search: Search, index: int) -> bool:
    """Keep the cut in hand if it beats the best. Gaps will follow its heavier side."""
    best = search.best[0]
    mass, rest, purity, rest_purity = gini_sides(search.left, search.totals, len(search.totals))
    is_better = purity + rest_purity > best.purity + TIE_TOLERANCE
    if not (is_better and mass >= _LEAST_SIDE and rest >= _LEAST_SIDE):
        return False
    best.purity, best.column, best.missing = purity + rest_purity, index, mass <= rest + 1e-12
    return True
