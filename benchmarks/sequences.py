"""Each row of a table is a sequence. Both contenders start from the same probabilities.

Quality is the log-likelihood for each observation, of the fitted model or of the best path.
"""

import numpy as np

from benchmarks.actions import MOST_REPEATS
from benchmarks.jobs import OURS, Model, jobs
from benchmarks.tables import SYNTHETIC

_N_SYMBOLS, _N_SOURCES, _MEAN_STAY, _STEPS = 32, 6, 10, 5


def _sources(random, shape):
    stays = np.cumsum(random.random(shape) < 1 / _MEAN_STAY).reshape(shape)
    return random.integers(_N_SOURCES, size=stays.max() + 1)[stays]


def _symbols(*shape):
    random = np.random.default_rng(0)
    spread = random.geometric(0.2, shape) + 5 * _sources(random, shape)
    return spread[:, :, None] % _N_SYMBOLS, np.zeros(shape[0])


def _numbers(n_sequences, length, n_columns):
    random = np.random.default_rng(0)
    means = random.normal(size=(_N_SOURCES, n_columns))[_sources(random, (n_sequences, length))]
    return random.normal(means), np.zeros(n_sequences)


SYNTHETIC |= {
    "symbols 1×150": lambda: _symbols(1, 150),
    "symbols 1×100k": lambda: _symbols(1, 100_000),
    "symbols 100×1k": lambda: _symbols(100, 1_000),
    "symbols 5k×12": lambda: _symbols(5_000, 12),
    "symbols 1×10M": lambda: _symbols(1, 10_000_000),
    "series 1×150×1": lambda: _numbers(1, 150, 1),
    "series 1×100k×1": lambda: _numbers(1, 100_000, 1),
    "series 50×1k×8": lambda: _numbers(50, 1_000, 8),
}


def _stacked(table):
    n_sequences, length, n_columns = table.X.shape
    return table.X.reshape(-1, n_columns), [length] * n_sequences


def _started(job, contender, table):
    model, random = job.model.build(contender, table), np.random.default_rng(1)
    k, n_columns = model.n_components, table.X.shape[2]
    model.startprob_ = np.full(k, 1 / k)
    model.transmat_ = (random.dirichlet(np.ones(k), k) + np.eye(k)) / 2
    if not hasattr(model, "covariance_type"):
        model.emissionprob_ = random.dirichlet(np.ones(_N_SYMBOLS), k)
        return model
    model.means_ = random.normal(size=(k, n_columns))
    is_full = model.covariance_type == "full"
    model.covars_ = np.array([np.eye(n_columns) if is_full else np.ones(n_columns)] * k)
    return model


def baum_welch(job, contender, table, scratch):
    X, lengths = _stacked(table)
    made = [_started(job, contender, table) for _ in range(MOST_REPEATS + 2)]
    made.pop().fit(X[:1000])
    return lambda: made.pop().fit(X, lengths), lambda model: model.score(X, lengths) / len(X)


def _asking(method, job, contender, table, total):
    X, lengths = _stacked(table)
    ask = getattr(_started(job, contender, table), method)
    ask(X[:1000])
    return lambda: ask(X, lengths), lambda result: total(result) / len(X)


def viterbi(job, contender, table, scratch):
    return _asking("decode", job, contender, table, lambda result: result[0])


def posteriors(job, contender, table, scratch):
    return _asking("score_samples", job, contender, table, lambda result: result[0])


def likelihood(job, contender, table, scratch):
    return _asking("score", job, contender, table, float)


def _models(name, kind, sizes, **settings):
    contenders = {OURS: f"workings.{kind}", "hmmlearn": f"hmmlearn.hmm.{kind}"}
    settings |= {"n_iter": _STEPS, "tol": -np.inf, "init_params": "", "implementation": "scaling"}
    return [Model(f"{name}, {k} states", contenders, settings | {"n_components": k}) for k in sizes]


def _categorical(*sizes):
    return _models("categorical HMM", "CategoricalHMM", sizes)


def _gaussian(kind, *sizes):
    settings = {"covariance_type": kind, "covars_prior": 0.01}
    return _models(f"{kind} Gaussian HMM", "GaussianHMM", sizes, **settings)


_BOTH = baum_welch, viterbi

JOBS = [
    *jobs(_categorical(2, 12, 64), _BOTH, ["symbols 1×100k", "symbols 100×1k", "symbols 5k×12"]),
    *jobs(_categorical(2), _BOTH, ["symbols 1×150"]),
    *jobs(_categorical(2), [viterbi], ["symbols 1×10M"]),
    *jobs(_categorical(12), [likelihood, posteriors], ["symbols 1×100k"]),
    *jobs(_gaussian("diag", 2, 12, 64), _BOTH, ["series 1×100k×1", "series 50×1k×8"]),
    *jobs(_gaussian("diag", 2), _BOTH, ["series 1×150×1"]),
    *jobs(_gaussian("full", 2, 12), _BOTH, ["series 50×1k×8"]),
]
