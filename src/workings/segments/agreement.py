"""How segments line up with a column that played no part in making them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from workings.clustering.measures import adjusted_rand_score, cluster_entropy, purity
from workings.engines.compiling import Array
from workings.notices import counted
from workings.table.columns import label_text

_MOST_NUMBERS, _MOST_SHOWN = 20, 12


class Agreement(NamedTuple):
    column: str
    counts: dict[str, list[int]]  # By label, then by segment.
    purity: float
    entropy: float
    adjusted_rand: float


def _quarters(values: Array) -> tuple[list[str], Array]:
    cuts = np.unique(np.quantile(values, [0.25, 0.5, 0.75], method="lower"))
    parts, codes = np.unique(cuts.searchsorted(values), return_inverse=True)
    spans = (values[codes == part] for part in range(len(parts)))
    return [f"{own.min():.10g} to {own.max():.10g}" for own in spans], codes


def agreement_with(column: pl.Series, labels: Array, k: int) -> Agreement:
    """Over the rows that have both. Numbers with many values are cut into quarters."""
    is_used = column.is_not_null().to_numpy() & (labels >= 0)
    if not is_used.any():
        raise ValueError(f"No row that was placed has a value of {column.name!r} to compare with.")
    known, labels = column.filter(is_used), labels[is_used]
    if known.dtype.is_numeric() and known.n_unique() > _MOST_NUMBERS:
        names, codes = _quarters(known.cast(pl.Float64).to_numpy())
    else:
        names, codes = (
            list(map(label_text, known.unique().sort())),
            known.rank("dense").to_numpy().astype(int) - 1,
        )
    table = np.bincount(codes * k + labels, minlength=len(names) * k).reshape(-1, k)
    shown = np.sort(np.argsort(-table.sum(axis=1), kind="stable")[:_MOST_SHOWN])
    counts = {names[at]: table[at].tolist() for at in shown}
    if len(shown) < len(names):
        counts[f"({counted(len(names) - len(shown), 'other')})"] = (
            np.delete(table, shown, 0).sum(axis=0).tolist()
        )
    scores = (measure(codes, labels) for measure in (purity, cluster_entropy, adjusted_rand_score))
    return Agreement(column.name, counts, *scores)
