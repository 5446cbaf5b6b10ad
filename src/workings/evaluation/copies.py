"""Rows that are copies of others. A model tested on a copy of a training row is only recalling."""

import numpy as np

from workings.engines.compiling import Array
from workings.engines.threads import spans
from workings.table.design import number_columns
from workings.table.training import TrainingData

COPIES = "set of copied rows"
_LEAST_SHARE, _NEARLY_UNIQUE, _FEWEST_DISTINCT = 0.01, 0.9, 20
_CELLS_PER_BLOCK = 1 << 18


def _hashes(data: TrainingData) -> Array:
    table, n_columns = data.table, data.table.schema.n_columns
    multipliers = np.random.default_rng(0).integers(2**63, size=n_columns, dtype=np.uint64) | 1
    hashes = data.target.values.astype(float).view(np.uint64)
    for rows in spans(table.n_rows, _CELLS_PER_BLOCK // n_columns + 1):
        bits = table.block(rows).view(np.uint64)
        hashes[rows] += (bits ^ bits >> 32) @ multipliers  # Round numbers have no low bits.
    return hashes


def copy_groups(data: TrainingData) -> Array | None:
    """A number for each given row, shared by its copies, unless there are few or none.

    Rows of labels and small counts agree by chance, and new rows will too. So rows are taken for
    copies only if some column of numbers differs between nearly all the others.
    """
    if data.table.is_sparse:
        return None
    ordered = np.sort(hashes := _hashes(data))
    if np.count_nonzero(ordered[1:] == ordered[:-1]) < _LEAST_SHARE * data.n_rows:
        return None
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    counts = (
        len(np.unique(data.table.column(c)[firsts])) for c in number_columns(data.table.schema)
    )
    least = max(_NEARLY_UNIQUE * len(firsts), _FEWEST_DISTINCT)
    return data.for_given_rows(firsts[groups]) if any(n >= least for n in counts) else None
