"""The remedy after the fit: a threshold for each group, chosen on held-out scores."""

from typing import Any

import numpy as np

from workings.base.estimator import State
from workings.base.folds import SPLITS
from workings.base.members import fitted
from workings.base.parameters import NONE, whole
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.ensembles.members import fitted_on_part
from workings.evaluation.inner_folds import inner_folds
from workings.fairness import threshold_working
from workings.fairness.criteria import FEWEST_ROWS
from workings.fairness.cutoffs import choose_thresholds
from workings.fairness.draws import Lottery
from workings.fairness.held_out import HeldOut, Scored, has_own_ties
from workings.fairness.parity import PARITY_RULES, Parity, two_class_tags
from workings.fairness.remedy import REMEDY_RULES, Remedy
from workings.notices import warn
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_USUAL_FOLDS = 3
_LUCK_OF_DRAWS = 2.2  # Times √(half a row's share): about three standard errors of a rate.


class GroupThresholds(Remedy):
    """Give each group the threshold that keeps a gap within a limit, at the best accuracy.

    Thresholds are chosen on out-of-fold scores, and the classifier is then fitted on every row.
    One with large ties, such as a small tree, is instead kept as the first fold fitted it.
    Where one threshold cannot do it, as is usual for equalised odds, a group has two or three. A
    row then gets one by a draw that is fixed by the seed and the row's own values.

    Parameters
    ----------
    estimator : classifier, optional
        Ours or scikit-learn's. By default, a scaled `LogisticRegression`.
        Its score is its probability or, failing that, its decision function or its vote.
    sensitive, constraint, max_gap, positive, min_group_size
        As for `FairLogisticRegression`.
    cv : int, splitter or list of splits, optional
        By default, 3 shuffled and stratified folds. Copies of a row stay in one fold.
    random_state : int, RandomState or None, default=0
        Seeds the folds, the draws, and the classifier if it has no seed of its own.
    n_jobs : int, optional

    Attributes
    ----------
    estimator_ : classifier
    groups_ : list of str
    thresholds_ : dict
        For each group, a dictionary from each threshold to the share of rows that get it. A row
        in any other group, or in none, has the classifier's usual threshold.
    gap_ : float
        On the held-out scores. NaN if no two groups were large enough.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("body_mass_g"), penguins["body_mass_g"] > 4000
    >>> model = wk.GroupThresholds(wk.NaiveBayes(), sensitive="sex").fit(X, y)
    >>> list(model.thresholds_), model.gap_ < 0.02
    (['female', 'male'], True)
    """

    _rules = REMEDY_RULES | PARITY_RULES | {"cv": NONE | whole(2) | SPLITS}
    cv: Any

    def __init__(
        self,
        estimator: Any = None,
        *,
        sensitive: Any = None,
        constraint: str = "demographic_parity",
        max_gap: float = 0.01,
        positive: Any = None,
        min_group_size: int = FEWEST_ROWS,
        cv: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def thresholds_(self) -> dict[str, dict[float, float]]:
        rows = zip(self.groups_, self._thresholds.tolist(), self._shares.tolist(), strict=False)
        return {
            name: {cut: share for cut, share in zip(cuts, shares, strict=True) if share}
            for name, cuts, shares in rows
        }

    @property
    def gap_(self) -> float:
        self.require_fitted()
        return float(self._gaps[0]) if len(self._gaps) else np.nan

    def _scored(self, member: Any, table: Encoded, rows: Array) -> Scored:
        return Scored.of(member, table, rows, self.classes_, self._positive)

    def _hold_out(self, data: TrainingData, parity: Parity, seed: int) -> tuple[HeldOut, Any]:
        """With the member that gave the scores, if it has to be the one that is kept."""
        folds = inner_folds(data, _USUAL_FOLDS if self.cv is None else self.cv, seed)

        def score_fold(fold: int) -> tuple[Scored, Any]:
            train, test = folds[fold]
            member = fitted_on_part(self._templates[0], data.fold(train), seed)
            return self._scored(member, data.table, test), None if fold else member

        parts, (first, *_) = zip(*self._map(score_fold, range(len(folds)), data.table), strict=True)
        method = f"Each row is scored by a fit that did not see it: {folds.description}."
        if is_kept := has_own_ties(parts) and len(first.classes_) == 2:
            parts = parts[:1]
            method = (
                "Its scores have large ties, which would move if it were fitted again. So it is "
                f"fitted once, and scores the {len(parts[0].rows):,} rows that it did not see."
            )
        rows, scores = (np.concatenate([part[at] for part in parts]) for at in (0, 1))
        return HeldOut(parity.take(rows), rows, scores, method), first if is_kept else None

    def _learn_members(self, data: TrainingData) -> tuple[HeldOut, Array]:
        parity, seed = Parity.of(self, data), self._draw_seed()
        self._positive, self._grouping = parity.positive, parity.grouping
        self._lottery = Lottery.learn(data.table, seed)
        held, member = HeldOut(parity, np.empty(0, np.intp), np.empty(0), ""), None
        if parity.grouping:
            held, member = self._hold_out(data, parity, seed)
        if member is None:
            (member,) = self._map(lambda one: fitted(one, data, seed), self._templates, data.table)
        self._members, usual = [member], self._scored(member, data.table, np.arange(1)).usual
        self._thresholds, self._shares = choose_thresholds(held.parity, held.scores, usual)
        if not parity.grouping:
            self._gaps = np.empty(0)
            return held, np.empty(0, bool)
        chosen = held.scores > self._cutoffs(data.table, held.rows, held.parity.groups)
        self._gaps = np.array([held.parity.gap(chosen)])
        if not held.parity.is_met(chosen, _LUCK_OF_DRAWS * np.sqrt(held.parity.half_rows)):
            warn(
                f"The gap in {parity.criterion.label} is still {self._gaps[0]:.3f}. Too many rows "
                "are exactly alike, and rows that are alike always get the same prediction."
            )
        return held, chosen

    def _cutoffs(self, table: Encoded, rows: Array, groups: Array) -> Array:
        """The threshold of each of these rows, which are in these groups."""
        cutoffs = self._thresholds[groups, 0]
        if len(mixed := np.flatnonzero(self._shares[groups, 0] < 1)):
            draws, own = self._lottery.draw(table, rows[mixed]), groups[mixed]
            places = (self._shares.cumsum(axis=1)[own, :-1] <= draws[:, None]).sum(axis=1)
            cutoffs[mixed] = self._thresholds[own, places]
        return cutoffs

    def _weighed(self, table: Encoded) -> tuple[Array, Array, Array]:
        """Each row's group, score and threshold."""
        rows, groups = np.arange(table.n_rows), self._grouping.of(table)
        scores = self._scored(self._members[0], table, rows).scores
        return groups, scores, self._cutoffs(table, rows, groups)

    def decisions_encoded(self, table: Encoded) -> Array:
        if len(self.classes_) == 1:
            return np.full(table.n_rows, -1.0)
        _, scores, cutoffs = self._weighed(table)
        margins = np.where(np.isinf(cutoffs), -np.sign(cutoffs), scores - cutoffs)
        return margins if self._positive else -margins

    def decision_function(self, X: Any) -> Array:
        """How far each score is past its threshold, towards the second of `classes_`."""
        return self.decisions_encoded(self._encode(X))

    def predict_encoded(self, table: Encoded) -> Array:
        return (self.decisions_encoded(table) > 0).astype(np.intp)

    def saved_state(self) -> State:
        own = {"thresholds": self._thresholds, "shares": self._shares, "gaps": self._gaps}
        own["positive"] = np.array(self._positive, float)
        return {**super().saved_state(), **self._lottery.to_state(), **own}

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        self._lottery = Lottery.from_state(state, self.schema_.n_columns)
        self._positive = int(saved_array(state, "positive", (), 0))
        self._gaps = saved_array(state, "gaps", (min(len(self._grouping), 1),), 0)
        shape = len(self._grouping) + 1, max(state["shares"].shape[-1], 1)
        self._shares, cuts = saved_array(state, "shares", shape, 0), state["thresholds"]
        if cuts.dtype != np.float64 or cuts.shape != shape or np.isnan(cuts).any():
            raise ValueError("its thresholds are not valid")
        if not self._positive < len(self.classes_) <= 2:
            raise ValueError("its positive class is not one of two")
        self._thresholds = cuts

    def _fit_working(self, data: TrainingData, record: tuple[HeldOut, Array]) -> Working:
        return threshold_working.fit_working(self, data, *record)

    def _prediction_working(self, row: Encoded) -> Working:
        return threshold_working.prediction_working(self, row)

    def __sklearn_tags__(self) -> Any:
        return two_class_tags(super().__sklearn_tags__())
