"""Support vector classification."""

import math
from typing import Any

import numpy as np

from workings.base.class_weights import row_masses
from workings.base.estimator import Classifier, State
from workings.base.parameters import (
    CLASS_WEIGHTS,
    FLAG,
    NONE,
    RANDOM_STATE,
    draw_seeds,
    number,
    one_of,
)
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.svm.solution import Ending, Solution
from workings.reasons.contributions import Contributions, Question, Unit, strongest_rivals
from workings.reasons.mixing import of_mixtures
from workings.steps.working import Working
from workings.svm import fit_working, prediction_working, probabilities
from workings.svm.machine import SHARED_RULES, KernelMachine
from workings.svm.pairs import Poll, class_pairs, separation, winners
from workings.svm.training import Trainer
from workings.table.encoded import Encoded
from workings.table.training import TrainingData


class SVC(Classifier, KernelMachine):
    """The widest margin between two classes. With more, each pair has a machine and they vote.

    Parameters
    ----------
    C : float
        The cost of each unit of slack. `np.inf` asks for a hard margin.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"}
    degree, gamma, coef0, shrinking, tol, class_weight, decision_function_shape, break_ties
        As in scikit-learn.
    probability : bool
        Whether to learn `predict_proba`, by cross-validation. It changes no prediction.
    cache_size : float
        The most megabytes of kernel values to keep, over all threads.
    verbose : bool
        Whether to print progress each second.
    max_iter : int
        The most steps for each machine. -1 allows 100 million.
    random_state : int, optional
        Shuffles the folds behind the probabilities.
    scale : bool or "auto"
        Whether to standardise the numbers. "auto" does unless the table is all plain numbers.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Attributes
    ----------
    support_, support_vectors_, n_support_, dual_coef_, intercept_, coef_, class_weight_
        As in scikit-learn, in terms of `feature_names_` after any scaling.
    slacks_ : array shaped like `dual_coef_`
        How far each support vector falls short of its margin. No other row does.
    margin_width_, dual_objective_, n_iter_ : arrays of shape (n_pairs,)
    gamma_ : float
    fit_status_ : int
        0 if every machine converged, and otherwise 1.

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.SVC(kernel="linear", C=float("inf"))
    >>> model = model.fit([[1, 1], [2, 0], [2, 3]], ["no", "no", "yes"])
    >>> model.coef_.round(6), model.intercept_.round(6), model.support_
    (array([[0.4, 0.8]]), array([-2.2]), array([0, 2], dtype=int32))
    """

    _rules = SHARED_RULES | {
        "C": number(0, ends="(]"),
        "probability": FLAG | one_of("deprecated"),  # That is scikit-learn's way to say False.
        "class_weight": NONE | one_of("balanced") | CLASS_WEIGHTS,
        "decision_function_shape": one_of("ovr", "ovo"),
        "break_ties": FLAG,
        "random_state": RANDOM_STATE,
    }
    C: float
    probability: Any
    class_weight: Any
    _read_when_predicting = ("decision_function_shape", "break_ties")
    decision_function_shape: str
    break_ties: bool
    random_state: Any

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _has_probabilities(self) -> bool:
        return not isinstance(self.probability, str) and bool(self.probability)

    def _solve(self, data: TrainingData, trainer: Trainer) -> list[Solution]:
        codes, pairs = data.target.values, class_pairs(data.n_classes)
        weights = np.ones(data.n_rows) if data.weights is None else data.weights
        masses = row_masses(data, self.class_weight)
        masses = weights if masses is None else masses
        limits = np.where(masses > 0, self.C, 0.0) * masses
        trainer.allow_singles(limits.max())
        members = [(codes == code).nonzero()[0] for code in range(data.n_classes)]
        self.class_weight_ = np.array(
            [masses[rows[0]] / weights[rows[0]] if len(rows) else 1.0 for rows in members]
        )
        seeds = draw_seeds(self.random_state, len(pairs)) if self._has_probabilities else None
        self._slopes = np.empty(0 if seeds is None else len(pairs))

        def solve_pair(pair: int) -> Solution:
            positive, negative = pairs[pair]
            rows = np.concatenate((members[positive], members[negative]))
            signs = np.where(codes[rows] == positive, 1.0, -1.0)
            solution = trainer.solve(separation(signs, limits[rows]), rows)
            if solution.ending == Ending.INSEPARABLE:
                raise self._no_hard_margin(pairs[pair])
            if seeds is not None:
                decisions = probabilities.held_out_decisions(
                    trainer, solution, rows, signs, limits[rows], seeds[pair]
                )
                self._slopes[pair] = probabilities.fit_slope(decisions, signs, weights[rows])
            return solution

        return trainer.map(solve_pair, [len(members[a]) + len(members[b]) for a, b in pairs])

    def _no_hard_margin(self, pair: tuple[int, int]) -> ValueError:
        first, second = self.classes_[sorted(pair)].tolist()
        return ValueError(
            f"There is no hard margin: the {self.kernel} kernel cannot separate {first!r} from "
            f"{second!r}, or only by too little to measure. Give C a finite value."
        )

    @property
    def margin_width_(self) -> Array:
        """2/‖w‖, which is infinite where w is 0."""
        norms = np.sqrt(np.maximum(self._outcome.squared_norms, 0))
        return np.divide(2, norms, out=np.full(len(norms), math.inf), where=norms > 0)

    def _winners(self, decisions: Array) -> Array:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        return winners(decisions, self._n_classes, self.break_ties)

    def _scores(self, decisions: Array) -> Array:
        if self._n_classes == 2:
            return decisions[0]
        if self.decision_function_shape == "ovo":
            return decisions.T
        return Poll.of(decisions, self._n_classes).scores.T

    def _probabilities(self, decisions: Array) -> Array:
        if len(self._slopes) != len(decisions):
            raise ValueError("This SVC was fitted with probability=False. Fit it again.")
        strength = probabilities.strengths(decisions, self._slopes, self._n_classes)
        return probabilities.agreeing_probabilities(strength, self._winners(decisions))

    def predict_encoded(self, table: Encoded) -> Array:
        return self._map_decisions(table, self._winners, signs_only=not self.break_ties)

    def probabilities_encoded(self, table: Encoded) -> Array:
        return self._map_decisions(table, self._probabilities)

    def decision_function(self, X: Any) -> Array:
        """With two classes f(x), which is positive for the second.

        With more, a score for each class or, if `decision_function_shape` is "ovo", f(x) for each
        pair, which is positive for its first.
        """
        return self.decisions_encoded(self._encode(X))

    def decisions_encoded(self, table: Encoded) -> Array:
        return self._map_decisions(table, self._scores)

    def contributions(self, question: Question) -> Contributions:
        """Without probabilities, of the decision of the machine for the class and its rival."""
        if self._has_probabilities or question.as_probability or question.classes is None:
            return super().contributions(question)
        n_classes = self._n_classes
        scores = self._map_decisions(question.table, lambda d: Poll.of(d, n_classes).scores.T)
        rivals = strongest_rivals(scores, question.classes)
        machines, signs = np.zeros((2, n_classes, n_classes), np.intp)
        for machine, pair in enumerate(class_pairs(n_classes)):
            machines[pair] = machines[pair[::-1]] = machine
            signs[pair], signs[pair[::-1]] = 1, -1

        def lead(table: Encoded, pairs: Array) -> Array:
            decisions, at = self._map_decisions(table, np.transpose), tuple(pairs.T)
            return decisions[np.arange(table.n_rows), machines[at]] * signs[at]

        asked = np.column_stack([question.classes, rivals])
        found = of_mixtures(question, self.reference_rows(), lead, Unit.SCORE, asked)
        return found._replace(rivals=rivals)

    def saved_state(self) -> State:
        return {**super().saved_state(), "slopes": self._slopes, "factors": self.class_weight_}

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        n_slopes = len(self._expansion.intercepts) * self._has_probabilities
        self._slopes = saved_array(state, "slopes", (n_slopes,), probabilities.LEAST_SLOPE)
        self.class_weight_ = saved_array(state, "factors", (self._n_classes,), 0)

    def _fit_working(self, data: TrainingData, record: list[Solution]) -> Working:
        return fit_working.of_classifier(self, data, record)

    def _prediction_working(self, row: Encoded) -> Working:
        return prediction_working.of_classifier(self, row)
