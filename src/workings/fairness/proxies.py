"""How well the other columns give a sensitive one away, measured on rows that were held out."""

import math
from typing import NamedTuple

import numpy as np

from workings.base.folds import make_folds
from workings.base.members import fitted, probabilities_of
from workings.engines.compiling import Array
from workings.evaluation.ranking import Sweep
from workings.fairness.criteria import FEWEST_ROWS
from workings.fairness.groups import Division
from workings.steps.blocks import largest
from workings.table.encoded import Encoded
from workings.table.target import Target
from workings.table.training import TrainingData
from workings.trees.forest import RandomForestClassifier

_MOST_ROWS, _MOST_GROUPS, _MOST_COLUMNS_TRIED_ALONE = 10_000, 8, 300
_N_BANDS, _STANDARD_ERRORS = 10, 3


class Proxy(NamedTuple):
    """Scores are ROC AUC, of each group against the rest and then averaged. 0.5 is guessing."""

    column: str
    score: float  # Of a random forest on all the other columns.
    chance: float  # A score up to this could be luck.
    alone: dict[str, float]  # Of each other column by itself, the most telling first.


def _say_the_same(first: Array, second: Array) -> bool:
    """Whether they are equal, or are one division of the rows under two codings."""
    if np.array_equal(first, second, equal_nan=True):
        return True
    own, other = (np.unique(cells, return_inverse=True)[1] for cells in (first, second))
    count = int(own.max()) + 1
    is_few = count == other.max() + 1 and 2 * count <= len(own)
    return bool(is_few and len(np.unique(own * count + other)) == count)


def other_columns(table: Encoded, sensitive: Encoded) -> list[int]:
    """A sensitive column is known by its name or, if the table lacks that name, by its values."""
    names, own = table.schema.names or (), sensitive.schema.names or ()
    unnamed = [sensitive.column(at) for at, name in enumerate(own) if name not in names]
    return [
        at
        for at in range(table.schema.n_columns)
        if not (names and names[at] in own)
        and not any(_say_the_same(cells, table.column(at)) for cells in unnamed)
    ]


def _mean_auc(test: TrainingData, scores: Array) -> float:
    groups, weights = test.target.values, np.asarray(test.weights)
    sweeps = (Sweep.of(groups == at, own, weights) for at, own in enumerate(scores.T))
    return float(np.mean([sweep.roc_auc for sweep in sweeps]))


def _score_alone(train: TrainingData, test: TrainingData, column: int) -> float:
    """Of looking the value up in a table of the groups' shares, smoothed towards those overall."""
    division, n_groups = Division.learn(train.table, column, None, _N_BANDS), train.n_classes
    cells = (division.parts(train.table) + 1) * n_groups + train.target.values
    counts = np.bincount(cells, train.weights, (division.n_parts + 1) * n_groups)
    counts = counts.reshape(-1, n_groups)
    counts += counts.sum(axis=0) / train.n_rows
    shares = counts / counts.sum(axis=1, keepdims=True)
    return _mean_auc(test, shares[division.parts(test.table) + 1])


def check_proxy(
    others: Encoded, name: str, groups: Array, weights: Array | None, seed: int
) -> Proxy | None:
    """None if fewer than two groups are large enough."""
    sizes = np.bincount(groups + 1)[1:]
    kept = [group for group in largest(sizes, _MOST_GROUPS) if sizes[group] >= FEWEST_ROWS]
    if len(kept) < 2:
        return None
    # An equal quota keeps all the rows of a small group, and AUC does not depend on the shares.
    random, quota = np.random.default_rng(seed), _MOST_ROWS // len(kept)
    drawn = [random.permutation(np.flatnonzero(groups == group))[:quota] for group in kept]
    rows, sizes = np.concatenate(drawn), np.array(list(map(len, drawn)))
    classes = np.arange(len(kept), dtype=np.int32)
    data = TrainingData(
        others.take(rows),
        Target(name, classes.repeat(sizes), classes),
        np.ones(len(rows)) if weights is None else weights[rows] / weights[rows].mean(),
        len(rows),
        None,
    )
    train, test = map(data.take, make_folds(data, 0.5, seed=seed)[0])
    forest = fitted(RandomForestClassifier(n_estimators=40, min_samples_leaf=3), train, seed)
    alone = {
        data.table.schema.name(column): _score_alone(train, test, column)
        for column in largest(forest.feature_importances_, _MOST_COLUMNS_TRIED_ALONE)
    }
    # Mann and Whitney's variance of an AUC, when the scores say nothing.
    own, rest = sizes / 2, (len(rows) - sizes) / 2
    error = math.sqrt(np.mean((own + rest + 1) / (12 * own * rest)))
    return Proxy(
        name,
        _mean_auc(test, probabilities_of(forest, test.table, classes)),
        0.5 + _STANDARD_ERRORS * error,
        dict(sorted(alone.items(), key=lambda pair: -pair[1])),
    )
