"""Brute-force search: screened where that is possible, and with more room where lists overflow."""

from collections.abc import Iterator

import numpy as np

from workings.engines.compiling import Array
from workings.engines.distances.candidates import Candidates, Goal
from workings.engines.distances.metrics import Metric
from workings.engines.distances.panels import Panels
from workings.engines.distances.scan import Lists, scan
from workings.engines.distances.screen import MOST_COLUMNS, Screen, screened_scan
from workings.engines.threads import spans

_LEAST_ROWS_TO_SCREEN = 256
_SPARE_ROOM, _GROWTH, _MOST_CANDIDATES = 96, 16, 1 << 20
_ROOM_FOR_A_RADIUS, _SCREENED_TRIES = 1024, 2


class BruteForce:
    def __init__(self, metric: Metric, points: Array, rows: Array, n_jobs: int | None) -> None:
        """For a search of these rows of the points."""
        self.metric, self.points, self.rows = metric, points, rows
        suits = len(rows) >= _LEAST_ROWS_TO_SCREEN and points.shape[1] <= MOST_COLUMNS
        self.screen = (
            Screen.of(metric, points, rows, n_jobs) if metric.is_euclidean and suits else None
        )
        self._panels: Panels | None = None

    def search(
        self, goal: Goal, queries: Array, picks: Array
    ) -> Iterator[tuple[Array, Candidates]]:
        """The candidates of queries[picks], for some picks at a time."""
        room = 3 * goal.n_tracked + _SPARE_ROOM if goal.n_tracked else _ROOM_FOR_A_RADIUS
        n_tries = 0
        while len(picks):
            again = []
            for part in spans(len(picks), _MOST_CANDIDATES // room):
                own = picks[part]
                lists = self._lists(goal, queries, own, room, n_tries < _SCREENED_TRIES)
                again.append(own[lists.overflowed])
                found, is_done = lists.found, ~lists.overflowed
                if len(self.rows) < len(self.points):
                    found = found._replace(rows=self.rows.take(found.rows, mode="clip"))
                if is_done.any():
                    firsts, stops = found.firsts[is_done], found.stops[is_done]
                    yield own[is_done], found._replace(firsts=firsts, stops=stops)
            picks, n_tries = np.concatenate(again), n_tries + 1
            room = min(room * _GROWTH, len(self.rows))

    def _lists(
        self, goal: Goal, queries: Array, picks: Array, room: int, may_screen: bool
    ) -> Lists:
        if may_screen and self.screen is not None:
            return screened_scan(self.metric, self.screen, self.points, goal, queries, picks, room)
        if self._panels is None:
            self._panels = Panels.of(self.metric, self.points, self.rows)
        return scan(self.metric, self._panels, goal, queries, picks, room)
