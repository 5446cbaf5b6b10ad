"""What every Bayes classifier shares: priors, and posteriors from log scores."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp

from workings.base.estimator import Classifier, Estimator, class_positions
from workings.bayes.tallies import Tallies
from workings.engines.compiling import Array
from workings.engines.likelihoods import settle
from workings.engines.threads import parallel_map, spans
from workings.notices import counted, listed, warn
from workings.table.encoded import Encoded
from workings.table.target import read_target
from workings.table.training import TrainingData

_WORK_PER_BLOCK = 1 << 18


def class_priors(counts: Array, given: Any, parameter: str = "priors") -> Array:
    if given is None:
        return counts / counts.sum()
    priors = np.array(given, float)
    if len(priors) != len(counts):
        raise ValueError(f"{parameter} has {len(priors)} numbers, for {len(counts)} classes.")
    if not np.isclose(priors.sum(), 1):
        raise ValueError(f"{parameter} must add up to 1, not {priors.sum():g}.")
    return priors


def log_of(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


class Scorer(Estimator):
    """A model that gives each row a log score for each class: log prior + log likelihood."""

    @abstractmethod
    def _log_scores(self, table: Encoded, rows: slice) -> Array:
        """Shape (rows, at least as many columns as there are classes)."""

    def _blocks(self, table: Encoded, n_classes: int) -> list[slice]:
        width = table.data.nnz // table.n_rows if table.is_sparse else table.schema.n_columns
        work = (width + 4) * -(-n_classes // 4)
        return spans(table.n_rows, max(_WORK_PER_BLOCK // work, 64))

    def _all_log_scores(self, table: Encoded, n_classes: int) -> Array:
        blocks = self._blocks(table, n_classes)
        parts = parallel_map(
            lambda rows: self._log_scores(table, rows)[:, :n_classes], blocks, self._threads
        )
        return np.concatenate(parts)


class BayesClassifier(Scorer, Classifier):
    class_prior_: Array

    def _posteriors(self, table: Encoded, with_probabilities: bool) -> tuple[Array, Array]:
        n_classes, log_priors = len(self.classes_), log_of(self.class_prior_)
        winners = np.empty(table.n_rows, np.int64)
        posteriors = np.empty((table.n_rows * with_probabilities, n_classes))

        def decide(rows: slice) -> int:
            return settle(
                self._log_scores(table, rows), log_priors, winners[rows], posteriors[rows]
            )

        if n_impossible := sum(parallel_map(decide, self._blocks(table, n_classes), self._threads)):
            warn(
                f"Every class has probability 0 for {counted(n_impossible, 'row')}, "
                "so the priors decide."
            )
        return winners, posteriors

    def predict_encoded(self, table: Encoded) -> Array:
        return self._posteriors(table, with_probabilities=False)[0]

    def probabilities_encoded(self, table: Encoded) -> Array:
        return self._posteriors(table, with_probabilities=True)[1]

    def predict_joint_log_proba(self, X: Any) -> Array:
        """log P(class) + log P(row | class), with shape (n_rows, n_classes)."""
        table = self._encode(X)
        return self._all_log_scores(table, len(self.classes_))

    def predict_log_proba(self, X: Any) -> Array:
        """Accurate even where the probability itself is too small to hold."""
        scores = self.predict_joint_log_proba(X)
        scores[scores.max(axis=1) == -np.inf] = log_of(self.class_prior_)
        return scores - logsumexp(scores, axis=1, keepdims=True)


class TallyModel(Estimator):
    """A model that is a function of its tallies, and so can learn batch by batch."""

    _tallies: Tallies

    @abstractmethod
    def _tally(self, data: TrainingData) -> Tallies: ...

    @abstractmethod
    def _merge(self, first: Tallies, second: Tallies) -> Tallies: ...

    @abstractmethod
    def _adopt(self, tallies: Tallies) -> None:
        """Set the fitted attributes, or raise before changing any."""

    def _learn(self, data: TrainingData) -> None:
        self._adopt(self._tally(data))

    def _add_batch(self, X: Any, y: Any, classes: Any, sample_weight: Any) -> Self:
        is_fitted = self.__sklearn_is_fitted__()
        data = self._training_data(X, y, sample_weight, extend=is_fitted)
        self._refuse_sparse(data.table)
        schema, tallies = data.table.schema, self._tally(data)
        labels = [tallies.classes, *([self._tallies.classes] if is_fitted else [])]
        if classes is not None:
            declared = read_target(classes, "classification").classes
            if len(strays := tallies.classes[class_positions(tallies.classes, declared) < 0]):
                raise ValueError(f"y has {listed(strays.tolist())}, which `classes` does not.")
            labels.append(np.asarray(declared))
        if len({part.dtype.kind in "OUS" for part in labels}) > 1:
            raise ValueError("The labels of one batch are text, and those of another are not.")
        every_class = np.unique(np.concatenate(labels))
        if is_fitted:
            # Rows with no label or weight are left out, and with them perhaps some known levels.
            schema = self._tallies.schema.joined(schema)
        tallies = tallies.widened(schema, every_class)
        if is_fitted:
            tallies = self._merge(self._tallies.widened(schema, every_class), tallies)
        self._adopt(tallies)
        self.remember(schema, data.target.name, every_class)
        return self
