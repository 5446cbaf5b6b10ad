"""The remedy inside the model: logistic regression under a constraint on the groups' rates."""

from typing import Any, ClassVar

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.base.parameters import POSITIVE, whole
from workings.engines import losses
from workings.engines.linear.quasi_newton import Goal
from workings.fairness.constraint import Round, constrained_rounds
from workings.fairness.criteria import FEWEST_ROWS
from workings.fairness.parity import PARITY_RULES, Parity, two_class_tags
from workings.linear.classifier_working import fit_working
from workings.linear.logistic import LogisticRegression
from workings.linear.model import LINEAR_RULES
from workings.linear.working import spread_out
from workings.steps.blocks import Cell, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.training import TrainingData


class FairLogisticRegression(LogisticRegression):
    """Minimise `LogisticRegression`'s cost, while a gap between groups stays within a limit.

    The limit holds on the training rows, to the nearest row. Nothing is random, and the model is
    an ordinary line. The sensitive columns are among its features.

    Parameters
    ----------
    sensitive : name, position, or list of them
        The columns that make the groups. Several make a group of each combination.
    constraint : {"demographic_parity", "equal_opportunity", "equalised_odds"}
    max_gap : float, default=0.01
        How far the highest group's rate may be above the lowest's.
    positive : label, optional
        By default 1, true or yes, or else the rarer class.
    min_group_size : int, default=30
        A group's rate that rests on fewer rows is left free, with a warning.
    C, fit_intercept, tol, max_iter, scale, n_jobs
        As for `LogisticRegression`. C must be finite, and `max_iter` is for each round.

    Attributes
    ----------
    gap_ : float
        On the training rows. NaN if no two groups were large enough.
    coef_, intercept_, feature_names_, n_iter_
        As for `LogisticRegression`.
    cost_history_ : array
        The mean cost without the constraint, and after each round of tightening it.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("body_mass_g"), penguins["body_mass_g"] > 4000
    >>> wk.FairLogisticRegression(sensitive="sex").fit(X, y).gap_ < 0.02
    True
    """

    _rules = LINEAR_RULES | PARITY_RULES | {"C": POSITIVE, "tol": POSITIVE, "max_iter": whole(1)}
    _saved: ClassVar[dict[str, int]] = LogisticRegression._saved | {"_gaps": 1}
    _takes_sparse = False
    threshold, solver, warm_start, class_weight = 0.5, "lbfgs", False, None
    tol: float

    def __init__(
        self,
        *,
        sensitive: Any = None,
        constraint: str = "demographic_parity",
        max_gap: float = 0.01,
        positive: Any = None,
        min_group_size: int = FEWEST_ROWS,
        C: float = 1.0,
        fit_intercept: bool = True,
        tol: float = 1e-4,
        max_iter: int = 100,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def gap_(self) -> float:
        self.require_fitted()
        return float(self._gaps[-1]) if len(self._gaps) else np.nan

    def _learn_classes(self, data: TrainingData) -> Any:
        training = self._training(data, centre=True)
        parity = Parity.of(self, data)
        cost = training.cost(losses.LOGISTIC, 1, 1 / self.C, self._threads)
        weights, costs = self._minimise(training, cost)
        rounds = [Round(weights, costs[-1], np.nan, len(costs) - 1)]
        if parity.grouping:
            goal = Goal(self.tol**2, np.full(cost.size - 1, np.inf), self.max_iter)
            rough = training.rough_solver(cost)
            rounds, is_met = constrained_rounds(
                cost, training.matrix, rounds[0], parity, rough, goal
            )
            if not is_met:
                rounds = rounds[: int(np.argmin([one.gap for one in rounds])) + 1]
                warn_unconverged(
                    f"No line was found with a gap in {parity.criterion.label} within "
                    f"{parity.max_gap:g}. The closest, which was kept, has {rounds[-1].gap:.3f}. "
                    "Raise max_gap, or try GroupThresholds."
                )
            self._gaps = np.array([one.gap for one in rounds])
        self._line = training.line(rounds[-1].weights, 1)
        self.cost_history_ = np.array([one.cost for one in rounds])
        self.n_iter_ = np.array([max(sum(one.n_steps for one in rounds), 1)])
        return parity

    def _summary_notes(self) -> list[str]:
        reason = "The weights are bent to meet the constraint, so they have no standard errors."
        return [super()._summary_notes()[0], reason]

    def _rounds_step(self) -> Step:
        how = Text(
            "Round 0 is ordinary logistic regression. Each later round minimises J plus a penalty "
            "on the pairs of groups whose rates are too far apart, with a steep sigmoid in place "
            "of each row's yes or no. The penalty grows until the true rates are close enough."
        )
        shown = spread_out(len(self._gaps))
        rows: list[list[Cell]] = [
            [Number(at), Number(self.cost_history_[at], 2), Number(self._gaps[at])] for at in shown
        ]
        table = Table(["round", "cost J", "gap"], rows)
        return Step("The rounds", [how, table, *left_out(len(self._gaps), len(shown), "rounds")])

    def _fit_working(self, data: TrainingData, record: Any) -> Working:
        name = "Fair logistic regression"
        if (parity := record) is None:
            return fit_working(self, name, data, [], [], [])
        conventions = [
            f"The score is z = w·x + b, and {self.classes_[1]} is predicted if z > 0.",
            f"The cost is J = mean cross-entropy + 1/(2CN)·Σw², with C = {self.C:g}, in natural "
            "logs.",
            parity.demand(self.classes_[parity.positive]),
        ]
        chosen = self.predict_encoded(data.table) == parity.positive
        rates = Step("The rates on the training rows", parity.blocks(chosen))
        rounds = [self._rounds_step()] if parity.grouping else []
        return fit_working(self, name, data, conventions, rounds, [rates])

    def __sklearn_tags__(self) -> Any:
        return two_class_tags(super().__sklearn_tags__())
