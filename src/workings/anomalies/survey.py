"""Rank a table's rows by how odd they are, and say why: the work of `workings outliers`."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from workings.anomalies.contextual import ContextualOutliers
from workings.anomalies.cutoffs import Tail
from workings.anomalies.detector import oddest
from workings.anomalies.findings import Finding, Findings
from workings.anomalies.levelling import levelled
from workings.anomalies.norms import LevelNorm
from workings.anomalies.panel import VOTES_NEEDED, Verdict, judge, sample_of
from workings.anomalies.reasons import NO_REASON, Reasons, Sentences
from workings.engines.compiling import Array
from workings.inspection.wild import wild_cells
from workings.notices import counted
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table
from workings.table.training import unsupervised

_FEWEST_ROWS, _MOST_ROWS_FOR_REASONS = 5, 4096
_LEAST_Z = 2


def _encoded(frame: pl.DataFrame) -> Encoded:
    if frame.height < _FEWEST_ROWS:
        raise ValueError(
            f"Finding outliers needs at least {_FEWEST_ROWS} rows, but the table has "
            f"{counted(frame.height, 'row')}."
        )
    return learn_table(frame)


def _findings(
    frame: pl.DataFrame,
    method: str,
    verdict: Verdict,
    explain: Callable[[Array], list[list[str]]],
    most: int,
    explain_all: bool,
) -> Findings:
    found, scores = verdict
    n_outliers = int((scores > 1).sum())
    ranked = oddest(scores, max(most, n_outliers * explain_all))
    # The rows shown are explained apart, so that asking for more cannot change their reasons.
    parts = (part for part in (ranked[:most], ranked[most:]) if part)
    reasons = dict(
        zip(ranked, (own for part in parts for own in explain(np.array(part))), strict=True)
    )
    top = [
        Finding(
            row + 1,
            float(scores[row]),
            bool(scores[row] > 1),
            [name for name, own in found.items() if own[row] > 1],
            reasons[row],
        )
        for row in ranked[:most]
    ]
    return Findings("row", method, frame.columns, found, scores, n_outliers, top, reasons)


def odd_rows(
    frame: pl.DataFrame, seed: int = 0, most: int = 10, explain_all: bool = False
) -> Findings:
    """The `most` oddest rows are explained and, with `explain_all`, so is every outlier."""
    table = _encoded(frame)
    even = levelled(table)
    is_wild = np.any([np.zeros(table.n_rows, bool), *wild_cells(table).values()], axis=0)
    usual = np.flatnonzero(~is_wild | (is_wild.mean() > 0.5))
    verdict = judge(even, levelled(table, removes_skew=False), usual, seed)
    reasons = Reasons(table, even, sample_of(table.n_rows, _MOST_ROWS_FOR_REASONS, seed))
    method = f"An outlier needs the votes of {VOTES_NEEDED} of {len(verdict.opinions)} detectors."
    return _findings(frame, method, verdict, reasons.of_rows, most, explain_all)


def _in_context(
    model: ContextualOutliers, table: Encoded, even: Encoded, rows: Array
) -> list[list[str]]:
    sizes, columns = model.worst_columns(even.take(rows))
    groups_of = {column: model.z_of(column, even)[1] for column in set(columns.tolist())}
    sentences, reasons = Sentences(table), []
    for row, column, size in zip(rows.tolist(), columns.tolist(), sizes, strict=True):
        (tree, norm), groups = model.expectations_[column], groups_of[column]
        context = list(dict.fromkeys(tree.feature[tree.path_to(groups[row])[:-1]].tolist()))
        peers = table.column(column)[groups == groups[row]]
        is_level = isinstance(norm, LevelNorm)
        reasons.append(
            [
                sentences.about(row, column, context, peers, is_level)
                if size >= _LEAST_Z
                else NO_REASON
            ]
        )
    return reasons


def odd_for_context(
    frame: pl.DataFrame, context: Sequence[str], most: int = 10, explain_all: bool = False
) -> Findings:
    """As `odd_rows`, but each other column is judged against the rows with a like `context`."""
    table = _encoded(frame)
    even, model = levelled(table), ContextualOutliers(list(context))
    model.fit_encoded(unsupervised(even, None))
    oddness = model.oddness_encoded(even)
    scores = Tail.of(oddness, np.ones(table.n_rows)).relative(oddness)
    verdict = Verdict({"contextual": scores}, scores)
    method = f"Each value is set against the rows with a similar {' and '.join(context)}."
    return _findings(
        frame, method, verdict, partial(_in_context, model, table, even), most, explain_all
    )
