"""Naive Bayes adds a term for each column, so its reasons are those terms."""

import numpy as np

from workings.engines.compiling import Array
from workings.engines.likelihoods import NaiveTerms, naive_scores
from workings.reasons.contributions import Contributions, Question, from_scores

_METHOD = "The base is from the priors alone. Each effect is the evidence of that column's value."


def column_terms(block: Array, terms: NaiveTerms, n_classes: int) -> Array:
    """Log likelihoods of shape (rows, columns, classes), from scoring each column alone."""
    parts, zeros = np.zeros((*block.shape, n_classes)), np.zeros(terms.table.shape[1])
    neither = terms._replace(continuous=terms.continuous[:0], nominal=terms.nominal[:0])
    for at, column in enumerate(terms.continuous):
        fields = ("continuous", "means", "scales", "peaks")
        alone = neither._replace(**{name: getattr(terms, name)[at : at + 1] for name in fields})
        parts[:, column] = naive_scores(block, alone, zeros)[:, :n_classes]
    for at, column in enumerate(terms.nominal):
        alone = neither._replace(nominal=terms.nominal[[at]], first_rows=terms.first_rows[at:])
        parts[:, column] = naive_scores(block, alone, zeros)[:, :n_classes]
    return parts


def of_terms(question: Question, log_priors: Array, parts: Array) -> Contributions:
    is_impossible = np.isneginf(log_priors + parts.sum(axis=1)).all(axis=1)
    parts[is_impossible] = 0  # The priors decide.
    return from_scores(question, log_priors, parts, _METHOD)
