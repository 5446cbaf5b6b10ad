"""Each few-label method against its plain baseline, on five real tables.

Run it as `python -m benchmarks.few_labels FOLDER`. It prints a Markdown table. A module adds its
own methods by having a list `STUDIES`, and by being named in `MODULES`.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
from scipy import stats

import workings as wk
from benchmarks.tables import REAL

MODULES = ("few_labels", "few_labels_networks")
# The labels that each table starts with: 50, or ten for each of the 26 letters.
FEW = {"adult": 50, "letter": 260, "mushroom": 50, "shuttle": 50, "spambase": 50}
_TEST_ROWS, _MOST_POOL_ROWS, _FEW_LABEL_ROWS = 1500, 6000, 2000
_ACTIVE_FACTOR, _ACTIVE_BATCHES = 4, 10
_COMMITTEE_TREES = 10  # Seven forests of the usual 100 would take as long as all the rest.


@dataclass(frozen=True, eq=False)
class Draw:
    """One seed's shuffled rows. `y` has every label, and `few_labels` hides most."""

    name: str
    seed: int
    X: pl.DataFrame
    y: pl.Series
    X_test: pl.DataFrame
    y_test: pl.Series

    def few_labels(self, n_labels=None, n_rows=_FEW_LABEL_ROWS):
        """The first rows, of which only the first few keep their label."""
        n_labels, X = FEW[self.name] if n_labels is None else n_labels, self.X[:n_rows]
        return X, self.y[:n_labels].extend_constant(None, len(X) - n_labels)

    def accuracy(self, model):
        return model.score(self.X_test, self.y_test)


@dataclass(frozen=True)
class Study:
    """`run` gives the accuracies of the baseline and of the method."""

    method: str
    baseline: str
    run: Callable[[Draw], tuple[float, float]]


def _self_training(make, draw, **settings):
    X, y = draw.few_labels()
    model = wk.SelfTrainingClassifier(make(draw.seed), **settings)
    return draw.accuracy(make(draw.seed).fit(X, y)), draw.accuracy(model.fit(X, y))


@cache
def _active_accuracy(strategy, n_trees, draw):
    size = _ACTIVE_FACTOR * FEW[draw.name] // _ACTIVE_BATCHES
    learner = wk.ActiveLearner(
        _forest(draw.seed, n_trees), strategy=strategy, random_state=draw.seed
    )
    learner.fit(*draw.few_labels(size, len(draw.X)))
    for _ in range(_ACTIVE_BATCHES - 1):
        learner.teach(rows := learner.query(size), draw.y[rows])
    return draw.accuracy(learner)


@cache
def _random_accuracy(count, n_trees, draw):
    return draw.accuracy(_forest(draw.seed, n_trees).fit(draw.X[:count], draw.y[:count]))


def _active(strategy, saving, draw, n_trees=100):
    """Random sampling gets `saving` times as many labels. Both start with the same batch."""
    count = saving * _ACTIVE_FACTOR * FEW[draw.name]
    return _random_accuracy(count, n_trees, draw), _active_accuracy(strategy, n_trees, draw)


def _forest(seed, n_trees=100):
    return wk.RandomForestClassifier(n_trees, random_state=seed)


_MODELS = {
    "forest": _forest,
    "logistic": lambda seed: wk.LogisticRegression(scale=True),
    "naive Bayes": lambda seed: wk.NaiveBayes(),
}
STUDIES = [
    *(
        Study(
            f"self-training{rule}, {name}",
            "the labelled rows",
            partial(_self_training, make, **own),
        )
        for rule, own in (("", {}), (" above 0.75", {"threshold": 0.75}))
        for name, make in _MODELS.items()
    ),
    Study("active, margin", "random, twice the labels", partial(_active, "margin", 2)),
    *(
        Study(f"active, {name.replace('_', ' ')}", "random, as many", partial(_active, name, 1))
        for name in ("margin", "least_confidence", "entropy")
    ),
    Study(
        "active, committee of small forests",
        "random, as many",
        partial(_active, "committee", 1, n_trees=_COMMITTEE_TREES),
    ),
]


def draws(name, table, seeds):
    X, y = table.drop(target := REAL[name][1]), table[target]
    for seed in seeds:
        order = np.random.default_rng(seed).permutation(len(table))
        test, pool = order[:_TEST_ROWS], order[_TEST_ROWS:][:_MOST_POOL_ROWS]
        yield Draw(name, seed, X[pool], y[pool], X[test], y[test])


def _cell(scores):
    baseline, method = 100 * np.array(scores).T
    gains = method - baseline
    half = stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
    return f"{baseline.mean():.1f} {gains.mean():+.1f} ± {half:.1f}", gains.mean()


def table_lines(studies, drawn):
    """`drawn` has each table's draws."""
    yield f"| method | baseline | {' | '.join(drawn)} | mean gain |"
    yield "|---" * (len(drawn) + 3) + "|"
    for study in studies:
        cells, gains = zip(
            *(_cell(list(map(study.run, own))) for own in drawn.values()), strict=True
        )
        yield f"| {study.method} | {study.baseline} | {' | '.join(cells)} | {np.mean(gains):+.1f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the real tables are")
    parser.add_argument("--only", default="", help="run the methods whose names have this")
    parser.add_argument("--first-seed", type=int, default=0, help="tune on other seeds than 0 to 9")
    given = parser.parse_args()
    warnings.simplefilter("ignore")  # Few labels leave levels unseen, and fits unconverged.
    seeds = range(given.first_seed, given.first_seed + 10)
    drawn = {n: list(draws(n, wk.read_table(given.folder / REAL[n][0]), seeds)) for n in FEW}
    studies = [one for name in MODULES for one in import_module(f"benchmarks.{name}").STUDIES]
    for line in table_lines([one for one in studies if given.only in one.method], drawn):
        print(line, flush=True)
    print(
        "\nEach cell is the baseline's accuracy in percent, then the method's gain in points with "
        f"its 95% interval, over seeds {seeds[0]} to {seeds[-1]}. "
        f"It took {time.process_time():.0f} s of CPU."
    )


if __name__ == "__main__":
    main()
