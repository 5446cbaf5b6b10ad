"""Joint Bayes and the joint density: no assumption that columns are independent."""

from typing import Any

import numpy as np

from workings.base.estimator import Density, State
from workings.base.parameters import NONE, NUMBERS
from workings.base.saving import saved_array
from workings.bayes import joint_working
from workings.bayes.joint_normal import JointNormal
from workings.bayes.joint_table import MISSING, JointTable
from workings.bayes.normals import Normals
from workings.bayes.posterior import BayesClassifier, Scorer, class_priors, log_of
from workings.bayes.smoothing import SMOOTHING_RULES, Smoothing
from workings.bayes.tallies import label_columns, number_moments, saved_by_column
from workings.engines.compiling import Array
from workings.engines.counts import Moments
from workings.engines.likelihoods import settle
from workings.engines.threads import spans
from workings.reasons.contributions import Contributions, Question, Unit
from workings.reasons.mixing import of_mixtures
from workings.reasons.references import nothing_known
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_CELLS_PER_BLOCK = 1 << 21


class _Joint(Scorer):
    _rules = SMOOTHING_RULES
    alpha: float
    epsilon: float | None
    var_smoothing: float
    priors: Any = None

    def _codes(self, table: Encoded, rows: slice = slice(None)) -> Array:
        block = table.block(rows, np.array(label_columns(self.schema_), int))
        return np.fmax(block, MISSING).astype(np.int32)

    def _learn(self, data: TrainingData) -> None:
        moments = number_moments(data, self._threads)
        normal = JointNormal.fitted(data, Normals.of(moments, self.schema_, self.var_smoothing, 0))
        table = JointTable.counted(
            self._codes(data.table), data.target.values, data.n_classes, data.weights
        )
        self._adopt(table, moments, normal)

    def _adopt(self, table: JointTable, moments: Moments, normal: JointNormal) -> None:
        self._smoothing = Smoothing.of(self.alpha, self.epsilon)
        self._table, self._moments, self._normal = table, moments, normal
        self.class_count_ = table.counts.sum(axis=0)
        self.class_prior_ = class_priors(self.class_count_, self.priors)

    def _blocks(self, table: Encoded, n_classes: int) -> list[slice]:
        # Each block is matched against the whole table, so few large ones are fastest.
        return spans(table.n_rows, _CELLS_PER_BLOCK // (table.schema.n_columns + n_classes))

    def _log_scores(self, table: Encoded, rows: slice) -> Array:
        of_labels = self._table.log_likelihoods(self._codes(table, rows), self._smoothing)
        of_numbers = self._normal.log_likelihoods(table.block(rows, self._normal.normals.columns))
        return log_of(self.class_prior_) + of_labels + of_numbers

    def saved_state(self) -> State:
        table = {
            "combinations": self._table.combinations.astype(float),
            "counts": self._table.counts,
        }
        return table | self._moments._asdict() | {"correlations": self._normal.correlations}

    def restore_state(self, state: State) -> None:
        n_classes, n_rows = len(getattr(self, "classes_", [0])), len(state["counts"])
        n_levels = [len(self.schema_[position].levels) for position in label_columns(self.schema_)]
        combinations = saved_array(state, "combinations", (n_rows, len(n_levels)), least=MISSING)
        counts = saved_array(state, "counts", (n_rows, n_classes), least=0)
        if (combinations >= n_levels).any() or not counts.any():
            raise ValueError("its table of counts is not valid")
        shape = (n_classes, self.n_features_in_)
        moments = Moments(*saved_by_column(state, Moments._fields, shape))
        normals = Normals.of(moments, self.schema_, self.var_smoothing, 0)
        correlations = saved_array(state, "correlations", (n_classes, *[len(normals.columns)] * 2))
        np.linalg.cholesky(correlations)  # Raises a ValueError unless they are positive definite.
        self._adopt(
            JointTable.of(combinations.astype(np.int32), counts),
            moments,
            JointNormal(normals, correlations),
        )

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return joint_working.fit_working(self)

    def _prediction_working(self, row: Encoded) -> Working:
        return joint_working.row_working(self, row)


class JointBayes(_Joint, BayesClassifier):
    """A Bayes classifier that keeps each class's full joint distribution.

    The nominal columns get a count for every combination of levels, and the continuous ones a
    multivariate normal. The two are multiplied. A missing value is summed or integrated out.
    It can learn what naive Bayes cannot, such as XOR, but needs far more rows.

    Parameters
    ----------
    alpha, epsilon, priors, var_smoothing
        As in `NaiveBayes`. Smoothing applies to every cell of the joint table.

    Examples
    --------
    >>> import workings as wk
    >>> rows = [[False, False], [False, True], [True, False], [True, True]]
    >>> wk.JointBayes().fit(rows, [0, 1, 1, 0]).predict(rows)
    array([0, 1, 1, 0])
    """

    _rules = _Joint._rules | {"priors": NONE | NUMBERS}

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        epsilon: float | None = None,
        priors: Any = None,
        var_smoothing: float = 1e-9,
    ) -> None:
        self._keep_parameters(locals())

    def contributions(self, question: Question) -> Contributions:
        """A gap is summed out, so a mixture with gaps gives the posterior from the rest."""

        def posterior(table: Encoded, classes: Array) -> Array:
            # Not `probabilities_encoded`, which would warn about rows that the user never gave.
            scores = self._all_log_scores(table, len(self.classes_))
            winners, posteriors = np.empty(table.n_rows, np.int64), np.empty(scores.shape)
            settle(scores, log_of(self.class_prior_), winners, posteriors)
            return posteriors[np.arange(table.n_rows), classes]

        references = nothing_known(self.schema_)
        return of_mixtures(question, references, posterior, Unit.PROBABILITY, question.classes)


class JointDensity(_Joint, Density):
    """The probability of a row from the full joint distribution: `JointBayes` with one class.

    Examples
    --------
    >>> import numpy as np, workings as wk
    >>> rows = [["red", "round"], ["red", "round"], ["red", "long"], ["green", "long"]]
    >>> np.exp(wk.JointDensity(alpha=0).fit(rows).score_samples([["red", "long"], ["red", None]]))
    array([0.25, 0.75])
    """

    def __init__(
        self, *, alpha: float = 1.0, epsilon: float | None = None, var_smoothing: float = 1e-9
    ) -> None:
        self._keep_parameters(locals())

    def log_density_encoded(self, table: Encoded) -> Array:
        return self._all_log_scores(table, 1)[:, 0]
