"""Frequent itemsets from lists of baskets to a finished result, against pyfim."""

import numpy as np

from benchmarks.jobs import OURS, Model, imported, jobs

_TARGETS = {"all": "s", "closed": "c", "maximal": "m"}


def _from_patterns(n_baskets, pattern_length, patterns_per_basket):
    """In the manner of IBM's Quest: each basket joins a few of 2,000 patterns, less a fifth."""
    random = np.random.default_rng(0)
    patterns = [random.integers(1000, size=1 + n) for n in random.poisson(pattern_length - 1, 2000)]
    sizes = 1 + random.poisson(patterns_per_basket - 1, n_baskets)
    chosen = random.choice(2000, sizes.sum(), p=random.dirichlet(np.ones(2000)))
    joined = (
        np.concatenate([patterns[p] for p in own]) for own in np.split(chosen, sizes.cumsum()[:-1])
    )
    return [np.unique(items[random.random(len(items)) < 0.8]).tolist() for items in joined]


def _shop(n_baskets=80_000):
    """A few products sell far more than the rest."""
    random = np.random.default_rng(0)
    sold = (np.unique(random.zipf(1.15, 1 + n) % 16_000) for n in random.geometric(0.08, n_baskets))
    return [[f"product {number}" for number in own.tolist()] for own in sold]


def _survey(n_baskets, n_questions):
    """Everyone answers every question, mostly as the others of their five groups do."""
    random = np.random.default_rng(0)
    usual = random.choice(3, (5, n_questions), p=[0.8, 0.15, 0.05])[
        random.integers(5, size=n_baskets)
    ]
    strays = random.random(usual.shape) < np.linspace(0, 0.6, n_questions)
    answers = np.where(strays, random.integers(3, size=usual.shape), usual)
    return (answers + 3 * np.arange(n_questions)).tolist()


# Name: what makes the baskets, and the support.
BASKETS = {
    "sparse 100k×10": (lambda: _from_patterns(100_000, 4, 3), 0.001),
    "sparse 50k×40": (lambda: _from_patterns(50_000, 10, 5), 0.005),
    "shop 80k": (_shop, 0.001),
    "dense 5k×30": (lambda: _survey(5000, 30), 0.2),
    "dense 60k×40": (lambda: _survey(60_000, 40), 0.35),
}


def itemsets(job, contender, table, scratch):
    """Its quality is the number of sets, as a logarithm so that 1% fewer shows."""
    make, support = BASKETS[job.table]
    baskets, kind = [*make(), []], job.model.settings["kind"]  # pyfim skips items in every basket.
    find, count = imported(job.model.contenders[contender]), int(support * len(baskets))
    settings = {"min_support": count, "kind": kind}
    if contender != OURS:
        settings = {"supp": -count, "target": _TARGETS[kind]}
    for start in (baskets[:count], [[item] for item in range(20)] * count):
        find(start, **settings)
    return lambda: find(baskets, **settings), lambda found: np.log(len(found))


_CONTENDERS = {
    OURS: "workings.frequent_itemsets",
    "pyfim Eclat": "fim.eclat",
    "pyfim FP-growth": "fim.fpgrowth",
}
JOBS = jobs(
    [Model(kind, _CONTENDERS, {"kind": kind}, times_every_peer=True) for kind in _TARGETS],
    (itemsets,),
    BASKETS,
    ("lists",),
)
