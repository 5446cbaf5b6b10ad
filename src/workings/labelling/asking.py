"""Active learning: which unlabelled rows to ask about."""

from typing import Any, NamedTuple

import numpy as np

from workings.base.members import fitted, predictions_of
from workings.engines.compiling import Array
from workings.engines.threads import stop_if_cancelled
from workings.ensembles.members import fitted_on_part, member_seeds
from workings.labelling.confidence import confidences
from workings.labelling.doubt import DOUBTS
from workings.labelling.pool import Pool
from workings.labelling.spreading import spread
from workings.table.encoded import Encoded

# A diverse batch comes from a shortlist of the most doubtful rows.
_SHORTLIST_FACTOR, _MOST_SPARE_ROWS = 5, 2000
_MOST_ROWS_EXPLORED = 200
_FEWEST_LABELS_FOR_ANY_MODEL = 20


class Query(NamedTuple):
    basis: str  # A strategy, or "exploring" while there is no model to ask.
    rows: Array  # In the pool, the most useful first.
    n_candidates: int
    probabilities: Array | None = None  # Of those rows. For a committee, shares of the vote.
    doubts: Array | None = None
    distances: Array | None = None  # If they were spread out.
    n_shortlisted: int = 0


class Asker(NamedTuple):
    template: Any
    strategy: str
    diverse: bool
    n_members: int
    seed: int

    def fit(self, pool: Pool) -> Any:
        """A model of the labelled rows, or None if they are still too few for this kind."""
        rows = pool.labelled
        if not len(rows):
            return None
        try:
            member = fitted_on_part(self.template, pool.training(rows), self.seed)
            if len(rows) < _FEWEST_LABELS_FOR_ANY_MODEL:
                # Five neighbours among three rows, say, is refused only when predicting.
                predictions_of(member, pool.table.take(rows[:1]), pool.classes)
        except ValueError as error:
            is_early = len(rows) < _FEWEST_LABELS_FOR_ANY_MODEL and len(pool.unlabelled)
            if not is_early or isinstance(error, TypeError):  # As a bad parameter's also is.
                raise
            return None
        return member

    def choose(self, pool: Pool, member: Any, candidates: Array, count: int) -> Query:
        """Ties are broken at random, since a table's order often follows its classes."""
        random = np.random.default_rng([self.seed, len(pool.labelled)])
        count = min(count, len(candidates))
        if self.strategy == "random" or not count:
            return Query("random", random.choice(candidates, count, False), len(candidates))
        if member is None or len(member.classes_) < 2:
            return _explored(pool, candidates, count, random)
        table = pool.table.take(candidates)
        if self.strategy == "committee":
            probabilities = self._vote_shares(pool, table, random)
        else:
            probabilities = confidences(member, table, pool.classes)
        doubts = DOUBTS[self.strategy](probabilities)
        is_spread = self.diverse and count > 1
        n_spare = min((_SHORTLIST_FACTOR - 1) * count, _MOST_SPARE_ROWS) * is_spread
        best = shortlist = _highest(doubts, count + n_spare, random)
        distances = None
        if is_spread:
            chosen, distances = spread(table.take(shortlist), doubts[shortlist], count)
            best = shortlist[chosen]
        found = probabilities[best], doubts[best], distances, len(shortlist)
        return Query(self.strategy, candidates[best], len(candidates), *found)

    def _vote_shares(self, pool: Pool, table: Encoded, random: Any) -> Array:
        """Each member learns from a resample of each class's rows, so it knows every class."""
        labelled = pool.labelled
        by_class = [labelled[pool.target.values[labelled] == at] for at in range(len(pool.classes))]
        votes = np.zeros((table.n_rows, len(pool.classes)))
        for seed in member_seeds(self.seed, self.n_members):
            stop_if_cancelled()
            rows = np.concatenate([random.choice(own, len(own)) for own in by_class])
            voter = fitted(self.template, pool.training(rows), seed)
            votes[np.arange(table.n_rows), predictions_of(voter, table, pool.classes)] += 1
        return votes / self.n_members


def _highest(values: Array, count: int, random: Any) -> Array:
    least = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    contenders = random.permutation(np.flatnonzero(values >= least))
    return contenders[np.argsort(-values[contenders], kind="stable")[:count]]


def _explored(pool: Pool, candidates: Array, count: int, random: Any) -> Query:
    """Of a random sample, the rows farthest from those that have a label and from each other."""
    sample = random.choice(candidates, min(count + _MOST_ROWS_EXPLORED, len(candidates)), False)
    taken = random.permutation(pool.labelled)[:_MOST_ROWS_EXPLORED]
    rows = np.append(taken, sample)
    chosen, distances = spread(pool.table.take(rows), np.ones(len(rows)), count, len(taken))
    return Query("exploring", rows[chosen], len(candidates), None, None, distances, len(sample))
