"""The perceptron."""

from typing import Any, ClassVar

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.base.parameters import (
    CLASS_WEIGHTS,
    FLAG,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    RANDOM_STATE,
    Rule,
    draw_seeds,
    one_of,
    whole,
)
from workings.engines.compiling import Array, frozen
from workings.engines.linear import perceptron
from workings.engines.linear.scoring import zero_weights
from workings.engines.threads import stop_if_cancelled
from workings.linear import classifier_working, perceptron_working
from workings.linear.descent import START_RULES
from workings.linear.model import LINEAR_RULES, LinearClassifier
from workings.linear.perceptron_working import Run
from workings.notices import counted
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

# A small table may need hundreds of passes that show no progress before a clean one.
_LEAST_PATIENCE_IN_VISITS = 10_000
_WORK_PER_CALL = 1 << 25


class Perceptron(LinearClassifier):
    """On each row that it gets wrong, w ← w + rate·y·x and b ← b + rate·y, until a clean pass.

    Parameters
    ----------
    eta0 : float, default=1.0
        The rate.
    zero : {"mistake", "positive"}, default="mistake"
        Whether a score of exactly 0 is always a mistake, or predicts the second class.
    multi_class : {"ovr", "joint"}, default="ovr"
        With more than two classes: learn each against the rest, or on each mistake add the row to
        the right class's weights and subtract it from those of the best wrong one.
    average : bool, default=False
        Whether to keep the mean of the weights over every visit to a row, rather than the last.
    coef_init, intercept_init : optional
        The starting weights, in the original units. Zeros by default.
    max_iter : int, default=1000
        The most passes.
    tol : float or None, default=1e-3
    n_iter_no_change : int, default=5
        Give up when the share of mistakes has not fallen by `tol` for so many passes, and for
        10,000 rows. With `tol=None`, never.
    shuffle, random_state, class_weight, fit_intercept
        As in scikit-learn.
    scale, n_jobs
        As for `LinearRegression`.

    Attributes
    ----------
    coef_, intercept_, feature_names_
        As for `LogisticRegression`.
    mistakes_ : array of shape (n_iter_,)
        The updates made in each pass.
    n_iter_ : int

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.Perceptron(shuffle=False).fit([[10], [11], [12], [13]], [-1, -1, 1, 1])
    >>> model.coef_, model.intercept_
    (array([[2.]]), array([-23.]))
    """

    _rules = (
        LINEAR_RULES
        | START_RULES
        | {
            "eta0": POSITIVE,
            "zero": one_of("mistake", "positive"),
            "multi_class": one_of("ovr", "joint"),
            "average": FLAG,
            "max_iter": Rule(
                "a whole number from 1 to 10,000,000", lambda v: whole(1).accepts(v) and v <= 10**7
            ),
            "tol": NONE | NOT_NEGATIVE,
            "n_iter_no_change": whole(1),
            "shuffle": FLAG,
            "random_state": RANDOM_STATE,
            "class_weight": NONE | one_of("balanced") | CLASS_WEIGHTS,
        }
    )
    _saved: ClassVar[dict[str, int]] = {"mistakes_": 1}
    eta0: float
    zero: str
    multi_class: str
    average: bool
    coef_init: Any
    intercept_init: Any
    max_iter: int
    tol: float | None
    n_iter_no_change: int
    shuffle: bool
    random_state: Any

    def __init__(
        self,
        *,
        eta0: float = 1.0,
        zero: str = "mistake",
        multi_class: str = "ovr",
        average: bool = False,
        coef_init: Any = None,
        intercept_init: Any = None,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        n_iter_no_change: int = 5,
        shuffle: bool = True,
        random_state: Any = 0,
        class_weight: Any = None,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _threshold(self) -> float:
        return float(np.nextafter(0, -1)) if self.fitted_params_["zero"] == "positive" else 0.0

    def _has_stalled(self, mistakes: Array, n_rows: int) -> bool:
        patience = max(
            self.n_iter_no_change, _LEAST_PATIENCE_IN_VISITS // (n_rows * self._n_outputs)
        )
        if self.tol is None or len(mistakes) <= patience:
            return False
        return bool(
            mistakes[-patience:].min()
            > mistakes[:-patience].min() - self.tol * n_rows * self._n_outputs - 0.5
        )

    def _learn_classes(self, data: TrainingData) -> Run:
        training = self._training(data, centre=False)
        n_outputs = self._n_outputs
        n_rows = data.n_rows
        start = training.start(
            self.coef_init,
            self.intercept_init,
            zero_weights(len(training.origin), n_outputs),
            n_outputs,
        )
        is_joint = self.multi_class == "joint" and n_outputs > 1
        rule = perceptron.Rule(
            float(self.eta0),
            float(self.fit_intercept),
            self.zero == "positive",
            is_joint,
            bool(self.shuffle),
        )
        run = Run(
            training,
            frozen(training.targets, np.int32),
            rule,
            start.T[:n_outputs],
            draw_seeds(self.random_state, 1)[0],
        )
        learner = run.learner(self.average)
        mistakes = np.zeros(self.max_iter, np.int64)
        n_passes = 0
        per_call = int(_WORK_PER_CALL / (training.rows.cells_per_row + 8) / n_outputs) + 1
        while n_passes < self.max_iter and not self._has_stalled(mistakes[:n_passes], n_rows):
            goal = min(n_passes + max(2000 // n_rows, 1), self.max_iter) * n_rows
            while learner.visits[0] < goal and not perceptron.is_done(learner, mistakes):
                stop_if_cancelled()
                run.advance(learner, min(per_call, goal - learner.visits[0]), mistakes)
            n_passes = int(learner.visits[0] // n_rows)
            if perceptron.is_done(learner, mistakes):
                break
        weights = perceptron.averaged(learner) if self.average else learner.weights
        if not np.isfinite(weights).all():
            raise ValueError("The perceptron's weights overflowed. Lower eta0, or set scale=True.")
        self._line = training.line(weights.T, n_outputs)
        self.n_iter_ = n_passes
        self.mistakes_ = mistakes[:n_passes].copy()
        if self.mistakes_[-1] and not self.average:
            warn_unconverged(
                f"The perceptron made no clean pass in {n_passes:,}: "
                f"the last had {counted(self.mistakes_[-1], 'mistake')}. "
                "If no line separates the classes, average=True gives steadier weights."
            )
        return run

    def restore_state(self, state: Any) -> None:
        super().restore_state(state)
        self.mistakes_ = self.mistakes_.clip(0, 2**62).astype(np.int64)

    def _summary_notes(self) -> list[str]:
        return [
            "A perceptron's weights depend on the order of the rows, and have no standard errors."
        ]

    def _fit_working(self, data: TrainingData, record: Run | None) -> Working:
        return perceptron_working.fit_working(self, data, record)

    def _prediction_working(self, row: Encoded) -> Working:
        return classifier_working.row_working(self, row)
