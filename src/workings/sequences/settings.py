"""Rules for the parameters that both kinds of model have."""

import math

import numpy as np

from workings.base import parameters as rules

ALGORITHMS = rules.one_of("viterbi", "map")
PRIOR = rules.Rule(
    "a number from 0 up, or an array of them",
    lambda v: (
        rules.NOT_NEGATIVE.accepts(v) or (rules.ARRAY.accepts(v) and np.all(np.array(v) >= 0))
    ),
)


def shared_rules(letters: str) -> dict[str, rules.Rule]:
    some = rules.Rule(
        f"some of the letters {letters!r}", lambda v: isinstance(v, str) and set(v) <= set(letters)
    )
    return {
        "n_components": rules.whole(1),
        "startprob_prior": PRIOR,
        "transmat_prior": PRIOR,
        "alpha": rules.NONE | rules.NOT_NEGATIVE,
        "algorithm": ALGORITHMS,
        "random_state": rules.RANDOM_STATE,
        "n_iter": rules.whole(1),
        "n_init": rules.whole(1),
        "tol": rules.number(-math.inf),
        "verbose": rules.FLAG | rules.whole(0),
        "params": some,
        "init_params": some,
        "implementation": rules.one_of("scaling", "log"),
        "n_jobs": rules.N_JOBS,
    }
