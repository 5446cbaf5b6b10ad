"""From a raw table to described segments."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from workings.clustering.emptiness import count_values, fewest_values
from workings.engines.compiling import Array
from workings.inspection.wild import wild_cells
from workings.notices import WorkingsWarning, counted, listed, warn
from workings.segments.agreement import Agreement, agreement_with
from workings.segments.choice import MOST_CLUSTERS, Trial, judged, ranked
from workings.segments.evidence import Evidence, weigh
from workings.segments.methods import build
from workings.segments.profiles import Profile, profiles_of
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table

_MOST_ROWS_TRIED = 2000
_MOST_WILD_SHARE = 0.01  # More may be a segment.


@dataclass(frozen=True)
class Segmentation:
    method: str
    model: Any
    k: int
    trials: list[Trial]  # Best first. None were made if k was given.
    n_rows_tried: int
    evidence: Evidence | None
    profiles: list[Profile]
    agreement: Agreement | None
    table: Encoded

    @property
    def labels(self) -> Array:
        return self.model.labels_

    @property
    def sizes(self) -> list[int]:
        return np.bincount(self.labels[self.labels >= 0], minlength=self.k).tolist()


@contextmanager
def _quietly() -> Iterator[None]:
    """Only the fit that is kept has anything to tell the user."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", WorkingsWarning)
        yield


def _rows_to_try(table: Encoded, seed: int) -> Array:
    rows = np.arange(table.n_rows)
    if (counts := count_values(table)) is not None:
        rows = rows[counts >= fewest_values(counts, table.schema.n_columns, None)]
    return np.sort(np.random.default_rng(seed).permutation(rows)[:_MOST_ROWS_TRIED])


def _trials(
    rows: pl.DataFrame, method: str, seed: int, progress: Callable[..., object]
) -> list[Trial]:
    counts, trials = (
        range(2, min(MOST_CLUSTERS, max(len(rows) // 2, 2), len(rows) - 1, rows.n_unique()) + 1),
        [],
    )
    for done, k in enumerate(counts):
        progress(f"k = {k}", done, len(counts) + 1)
        model = build(method, k, seed)
        if (trial := judged(model, rows, model.fit_predict(rows))) and trial.k == k:
            trials.append(trial)
    if not trials:
        raise ValueError(
            f"There is too little to choose clusters from: {counted(len(rows), 'usable row')}, "
            f"{rows.n_unique():,} distinct."
        )
    return ranked(trials)


def _without_wild_cells(X: pl.DataFrame) -> pl.DataFrame:
    """A few of those would shrink their column's other differences to nothing."""
    for column, is_wild in wild_cells(learn_table(X)).items():
        if len(rows := np.flatnonzero(is_wild)) <= max(len(X) * _MOST_WILD_SHARE, 1):
            values = X.to_series(column)
            warn(
                "Treated as missing, since they are so far from the rest of column "
                f"{values.name!r}: "
                f"{listed(values.gather(rows).cast(pl.String).to_list())}. See `workings outliers`."
            )
            X = X.with_columns(values.clone().scatter(rows, None))
    return X


def segment(
    X: pl.DataFrame,
    method: str = "kmeans",
    k: int | None = None,
    compare_with: pl.Series | None = None,
    seed: int = 0,
    progress: Callable[[str, int, int], object] = lambda *_: None,
) -> Segmentation:
    """Cluster every row. A sample of a large table is used to choose k, and to test the result."""
    X = _without_wild_cells(X)
    table = learn_table(X)
    tried = _rows_to_try(table, seed)
    with _quietly():
        trials = [] if k else _trials(X[tried], method, seed, progress)
    k = k or trials[0].k
    progress("all the rows", len(trials), len(trials) + 1)
    model = build(method, k, seed).fit(X)
    with _quietly():
        evidence = weigh(model, X[tried], model.labels_[tried], seed)
    agreement = None if compare_with is None else agreement_with(compare_with, model.labels_, k)
    profiles = profiles_of(table, model.labels_, k)
    return Segmentation(method, model, k, trials, len(tried), evidence, profiles, agreement, table)
