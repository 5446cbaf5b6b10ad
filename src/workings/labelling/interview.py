"""Which row to put to a person next, given what they have said so far."""

from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any
from warnings import catch_warnings

import numpy as np
import polars as pl

from workings.base.convergence import collecting_unconverged
from workings.base.members import fresh
from workings.labelling.active import ActiveLearner
from workings.labelling.ledger import Ledger
from workings.steps.working import Working

# One label among thousands changes little and a fit takes longer, so a fit then lasts longer.
_LABELS_PER_QUESTION, _MOST_QUESTIONS_PER_FIT = 100, 200
_REHEARSAL_ROWS = 300


class Interview:
    def __init__(
        self, learner: ActiveLearner, X: pl.DataFrame, ledger: Ledger, asks_skipped: bool
    ) -> None:
        self._learner, self._X, self._ledger = learner, X, ledger
        self._reopened = set(ledger.skipped if asks_skipped else ())
        self._taught, self._waiting = ledger.answers, deque[int]()
        labels = pl.Series(ledger.target, ledger.labels, pl.String)
        self._n_given = labels.count() - len(self._taught)
        learner.fit(X, labels)

    def rehearse(self) -> None:
        """Load the compiled code now, which would otherwise delay the first questions."""
        rows = self._X.head(_REHEARSAL_ROWS)
        for n_classes, n_labels in ((2, 2), (3, 30)):
            made_up = [at % n_classes if at < n_labels else None for at in range(len(rows))]
            with collecting_unconverged(), suppress(ValueError), catch_warnings(action="ignore"):
                fresh(self._learner, 0).fit(rows, made_up).query(2)

    def _excluded(self) -> Any:
        return np.array([row for row in self._ledger.skipped if row not in self._reopened], int)

    def _catch_up(self) -> None:
        now, before = self._ledger.answers, self._taught
        if rows := [row for row in now.keys() | before.keys() if now.get(row) != before.get(row)]:
            self._learner.teach(rows, [now.get(row) for row in rows])
        self._taught = now

    def suggest(self, count: int) -> list[int]:
        self._catch_up()
        return self._learner.query(count, exclude=self._excluded()).tolist()

    def next_row(self) -> int | None:
        """The same row until it is answered. None if none is left."""
        if not self._waiting:
            count = (self._n_given + len(self._taught)) // _LABELS_PER_QUESTION
            self._waiting.extend(self.suggest(min(max(count, 1), _MOST_QUESTIONS_PER_FIT)))
        return self._waiting[0] if self._waiting else None

    def answer(self, label: str | None) -> None:
        """For the row that `next_row` gave. None skips it."""
        row = self._waiting[0]
        self._ledger.record({row: label})
        self._reopened.discard(self._waiting.popleft())

    def undo(self) -> tuple[int, str | None] | None:
        """The row, which is asked about next, and what had been said of it."""
        if (undone := self._ledger.undo()) is None:
            return None
        self._waiting = deque([undone[0]])
        return undone[0], undone[1].label

    def why(self) -> Working:
        """What the model makes of the row that is being asked about."""
        self._catch_up()
        others = np.delete(np.arange(len(self._X)), self._waiting[0])
        working = self._learner.show_query(exclude=others)
        return replace(working, steps=working.steps[:-1])  # The last is the choice among rows.
