"""How well a ranking of rows finds the outliers that are known."""

from typing import Any, NamedTuple

import numpy as np

from workings.base.estimator import labelled_rows
from workings.base.positive import find_class
from workings.engines.compiling import Array
from workings.evaluation.ranking import Sweep
from workings.notices import counted, listed
from workings.table.target import read_target


class Quality(NamedTuple):
    """`precision_at_n` is the share of true outliers in the top n rows, where n is their number."""

    roc_auc: float
    average_precision: float
    precision_at_n: float
    n: int
    positive: Any  # The label that marks an outlier.

    def __str__(self) -> str:
        return (
            f"ROC AUC {self.roc_auc:.3f}, average precision {self.average_precision:.3f}, "
            f"precision at n {self.precision_at_n:.3f}, "
            f"for the {counted(self.n, 'row')} labelled {self.positive!r}"
        )


class Truth(NamedTuple):
    is_labelled: Array
    is_outlier: Array  # Of the labelled rows.
    positive: Any

    @classmethod
    def read(cls, y: Any, positive: Any = None) -> "Truth":
        """By default an outlier is 1 of 0 and 1, True, or else the rarer of two labels."""
        target = read_target(y, "classification")
        assert target.classes is not None
        labels, codes = target.classes.tolist(), target.values[target.is_labelled]
        found = f"{target.name!r} has {listed(labels) or 'no labels'}"
        if len(labels) < 2:
            raise ValueError(f"Scoring needs both outliers and normal rows, but {found}.")
        if positive is None and len(labels) > 2:
            raise ValueError(f"{found}. Say which is the positive label, that marks an outlier.")
        if positive is None:
            code = 1 if labels == [0, 1] else int(2 * codes.sum() <= len(codes))
        else:
            code = find_class(target, positive)
        return cls(target.is_labelled, codes == code, labels[code])

    def judge(self, oddness: Array) -> Quality:
        scores = oddness[labelled_rows(self.is_labelled, len(oddness), None) > 0]
        n = int(self.is_outlier.sum())
        last = np.partition(scores, -n)[-n]
        above, tied = self.is_outlier[scores > last], self.is_outlier[scores == last]
        # Rows tied for the last places share them.
        hits = above.sum() + (n - len(above)) * tied.mean()
        sweep = Sweep.of(self.is_outlier, scores, np.ones(len(scores)))
        return Quality(
            sweep.roc_auc,
            sweep.average_precision,
            float(hits / n),
            n,
            self.positive,
        )
