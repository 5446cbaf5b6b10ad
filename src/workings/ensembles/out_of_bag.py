"""Each training row, as predicted by the members that never drew it."""

import numpy as np

from workings.engines.compiling import Array
from workings.engines.ties import settle_ties
from workings.notices import counted, warn
from workings.table.training import TrainingData


class OutOfBag:
    def __init__(self, data: TrainingData) -> None:
        self._data = data
        self._totals = np.zeros((data.n_rows, data.n_classes or 1))
        self._counts = np.zeros(data.n_rows)

    def add(self, rows: Array, ballot: Array) -> None:
        self._totals[rows] += ballot
        self._counts[rows] += 1

    def result(self) -> tuple[float, Array]:
        """Accuracy or R², and the outputs for the rows that the user gave, with NaN for none."""
        from sklearn.metrics import r2_score

        data, is_scored = self._data, self._counts > 0
        if not is_scored.all():
            warn(
                f"Every member drew {counted((~is_scored).sum(), 'row')}, whose out-of-bag "
                "prediction is NaN and is left out of oob_score_. Raise n_estimators."
            )
        outputs = self._totals / np.where(is_scored, self._counts, np.nan)[:, None]
        guesses = settle_ties(outputs) if data.n_classes else (outputs := outputs[:, 0])
        truth, guesses = data.target.values[is_scored], guesses[is_scored]
        score = np.nan
        if len(truth) > 1:
            score = np.mean(truth == guesses) if data.n_classes else r2_score(truth, guesses)
        return float(score), data.for_given_rows(outputs)
