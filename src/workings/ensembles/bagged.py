"""What bagging does for both classes and amounts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from workings.base.estimator import State
from workings.base.explaining import contributions_of
from workings.base.members import suits
from workings.base.parameters import FLAG, N_JOBS, NONE, RANDOM_STATE, share, whole
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.ties import settle_ties
from workings.ensembles import bagging_working
from workings.ensembles.answers import offers, votes_of
from workings.ensembles.bags import Bags
from workings.ensembles.ensemble import VERBOSE, Ensemble
from workings.ensembles.joined import Joined
from workings.ensembles.members import (
    checked,
    fitted_on_part,
    member_seeds,
    rows_for,
    takes_weights,
)
from workings.ensembles.out_of_bag import OutOfBag
from workings.notices import report_progress, warn
from workings.reasons.contributions import Contributions, Question, averaged
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.subsets import only_columns, schema_of
from workings.table.training import TrainingData
from workings.trees.decision_tree import BaseTree

RULES = {
    "n_estimators": whole(1),
    "max_samples": NONE | whole(1) | share("(]"),
    "max_features": whole(1) | share("(]"),
    "bootstrap": FLAG,
    "bootstrap_features": FLAG,
    "oob_score": FLAG,
    "warm_start": FLAG,
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
    "verbose": VERBOSE,
}


class BaseBagging(Ensemble):
    _default: ClassVar[type]
    _out_of_bag_name: ClassVar[str]
    estimator: Any
    n_estimators: int
    bootstrap: bool
    oob_score: bool
    warm_start: bool
    random_state: Any
    verbose: int
    estimators_features_: list[Array]
    _draws: list[tuple[Bags, int]] | None  # Each member's. A file does not hold them.

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 10,
        *,
        max_samples: float | None = None,
        max_features: float = 1.0,
        bootstrap: bool = True,
        bootstrap_features: bool = False,
        oob_score: bool = False,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _templates(self) -> list[Any]:
        return [self._default() if self.estimator is None else self.estimator]

    def check_parameters(self) -> None:
        super().check_parameters()
        if self.oob_score and (self.warm_start or not self.bootstrap):
            raise ValueError("oob_score needs bootstrap=True and warm_start=False.")

    def _keep_earlier_members(self) -> None:
        if not (self.warm_start and hasattr(self, "_members")):
            self._members, self.estimators_features_, self._draws = [], [], []
        elif not all(
            own.max() < self.n_features_in_
            and suits(one, schema_of(self.schema_, own), self._classes)
            for one, own in self._pairs
        ):
            raise ValueError("warm_start needs the columns and classes of the earlier fit.")
        elif self.n_estimators < len(self._members):
            raise ValueError(f"With warm_start, n_estimators must be {len(self._members)} or more.")
        elif self.n_estimators == len(self._members):
            warn("With warm_start and no more n_estimators, there is no new member to fit.")

    def _learn_members(self, data: TrainingData) -> None:
        self._keep_earlier_members()
        self.estimator_ = template = self._templates[0]
        data = rows_for(template, data)
        bags, as_weights = Bags.of(self, data), takes_weights(template)
        seeds = member_seeds(self.random_state, self.n_estimators)[len(self._members) :]
        members, columns_used = list(self._members), list(self.estimators_features_)
        out_of_bag = OutOfBag(data) if self.oob_score else None

        def fit(seed: int) -> tuple[Any, ...]:
            times, columns = bags.draw(seed)
            member = fitted_on_part(template, bags.sample(data, times, columns, as_weights), seed)
            if out_of_bag is None or not len(rows := np.flatnonzero(times == 0)):
                return member, columns
            return (
                member,
                columns,
                rows,
                self._ballot(member, only_columns(data.table.take(rows), columns)),
            )

        def collect(outcome: tuple[Any, ...]) -> None:
            member, columns, *unseen = outcome
            members.append(member)
            columns_used.append(columns)
            if out_of_bag is not None and unseen:
                out_of_bag.add(*unseen)
            report_progress(f"Bagging: {len(members)} of {self.n_estimators} members", self.verbose)

        self._for_each(fit, seeds, data.table, collect)
        self._members, self.estimators_features_ = members, columns_used
        self._draws = None if self._draws is None else self._draws + [(bags, s) for s in seeds]
        self._adopt(None if out_of_bag is None else out_of_bag.result())

    def _adopt(self, out_of_bag: tuple[float, Array] | None) -> None:
        for name in ("oob_score_", self._out_of_bag_name):
            self.__dict__.pop(name, None)
        if out_of_bag is not None:
            self.oob_score_ = out_of_bag[0]
            setattr(self, self._out_of_bag_name, out_of_bag[1])
        self._joined = Joined(self._pairs, self._classes)
        if self._classes is not None:
            self.n_classes_ = len(self._classes)

    @property
    def _pairs(self) -> list[tuple[Any, Array]]:
        return list(zip(self._members, self.estimators_features_, strict=True))

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each member drew, with repeats. A loaded model does not know them."""
        self.require_fitted()
        if self._draws is None:
            raise AttributeError("A loaded model does not know which rows its members drew.")
        return [bags.drawn_rows(seed) for bags, seed in self._draws]

    def _ballot(self, member: Any, table: Encoded) -> Array:
        return votes_of(member, table, self._classes, offers(member, "predict_proba"))

    def _mean(self, ask: Callable[[Any, Encoded], Array], table: Encoded) -> Array:
        total: list[Array] = []

        def add(answer: Array) -> None:
            total[:] = [np.add(total[0], answer, out=total[0]) if total else answer.copy()]

        # Each tree would otherwise turn a frame's columns into rows for itself.
        by_rows = (
            replace(table, data=table.block()) if isinstance(self._members[0], BaseTree) else table
        )

        def answer(pair: tuple[Any, Array]) -> Array:
            member, columns = pair
            return ask(
                member, by_rows if member.schema_ is table.schema else only_columns(table, columns)
            )

        self._for_each(answer, self._pairs, table, add)
        return total[0] / len(self._members)

    @property
    def _sums_reasons(self) -> bool:
        return self._members_are_ours

    def contributions(self, question: Question) -> Contributions:
        if not self._sums_reasons:
            return super().contributions(question)  # type: ignore[safe-super]
        found = []
        for member, columns in self._pairs:
            asked = question._replace(table=only_columns(question.table, columns))
            own = contributions_of(member, asked, self._classes)
            parts = np.zeros((question.table.n_rows, self.n_features_in_))
            np.add.at(parts.T, columns, own.parts.T)
            found.append(own._replace(parts=parts))
        return averaged(found)

    def saved_state(self) -> State:
        is_used = [
            np.bincount(own, minlength=self.n_features_in_) for own in self.estimators_features_
        ]
        state = {**super().saved_state(), "column_draws": np.array(is_used, float)}
        if hasattr(self, "oob_score_"):
            state["oob_score"] = np.array(self.oob_score_)
            state["oob_outputs"] = getattr(self, self._out_of_bag_name)
        return state

    def restore_members(self, members: Sequence[Any]) -> None:
        self._members = members

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        draws = saved_array(state, "column_draws", (len(self._members), self.n_features_in_), 0)
        if len(draws) != self.n_estimators or draws.sum(axis=1).max() > self.n_features_in_:
            raise ValueError("its members do not match its parameters")
        every = np.arange(self.n_features_in_)
        self.estimators_features_ = [np.repeat(every, own) for own in draws.astype(np.intp)]
        for member, columns in self._pairs:
            checked(member, schema_of(self.schema_, columns), self._classes)
        self.estimator_, self._draws = self._templates[0], None
        has_score = "oob_score" in state
        self._adopt((float(state["oob_score"]), state["oob_outputs"]) if has_score else None)

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        outputs = getattr(self, self._out_of_bag_name, None)
        return bagging_working.of_fit(self, data, self._draws or [], outputs)

    def _prediction_working(self, row: Encoded) -> Working:
        ballots = [self._ballot(member, only_columns(row, own)) for member, own in self._pairs]
        is_soft = offers(self._members[0], "predict_proba")
        return bagging_working.of_prediction(
            self, np.vstack(ballots), self._outputs(row)[0], is_soft
        )

    def _outputs(self, table: Encoded) -> Array:
        if (outputs := self._joined.average(table, self._threads)) is not None:
            return outputs
        outputs = self._mean(self._ballot, table)
        if self._classes is not None:
            settle_ties(outputs)
        return outputs
