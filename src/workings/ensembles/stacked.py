"""What stacking does for both classes and amounts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workings.base.folds import SPLITS, Split
from workings.base.members import (
    adapted,
    fitted,
    is_ours,
    predictions_of,
    unwrapped,
)
from workings.base.model import Model
from workings.base.parameters import FLAG, N_JOBS, NONE, one_of, whole
from workings.engines.compiling import Array
from workings.ensembles import stacking_working
from workings.ensembles.ensemble import VERBOSE
from workings.ensembles.members import checked, fitted_on_part, takes_sparse
from workings.ensembles.named import PAIRS, NamedEnsemble
from workings.ensembles.prefitted import prefitted
from workings.ensembles.stack import Stack, method_for
from workings.ensembles.stacking_working import OutOfFold
from workings.evaluation.inner_folds import inner_folds
from workings.linear.logistic import LogisticRegression
from workings.linear.regression import Ridge
from workings.notices import report_progress
from workings.steps.working import Working
from workings.table.decoding import decoded
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

RULES = {
    "estimators": PAIRS,
    "cv": NONE | whole(2) | one_of("prefit") | SPLITS,
    "n_jobs": N_JOBS,
    "passthrough": FLAG,
    "verbose": VERBOSE,
}


class BaseStacking(NamedEnsemble):
    final_estimator: Any
    cv: Any
    passthrough: bool
    verbose: int
    stack_method: str = "predict"

    @property
    def _final_template(self) -> Any:
        if self.final_estimator is not None:
            return self.final_estimator
        if self._task == "classification":
            return LogisticRegression()
        return Ridge([0.1, 1.0, 10.0], scale=True)  # Or the penalty would swamp a small target.

    @property
    def _takes_sparse(self) -> bool:  # type: ignore[override]
        return super()._takes_sparse and (
            self.passthrough is False or takes_sparse(self._final_template)
        )

    @property
    def final_estimator_(self) -> Any:
        self.require_fitted()
        return unwrapped(self._final)

    @property
    def stack_method_(self) -> list[str]:
        self.require_fitted()
        return self._stack.methods

    def _plan(self, models: Sequence[Any], is_named: bool) -> None:
        names = self.member_names
        methods = [method_for(*pair, self.stack_method) for pair in zip(names, models, strict=True)]
        self._stack = Stack(names, methods, self.schema_, self._classes, self.passthrough, is_named)

    def _learn_members(self, data: TrainingData) -> OutOfFold:
        self._plan(self._templates, is_ours(self._final_template))
        every = np.arange(data.n_rows)
        splits: list[Split] = []
        if isinstance(self.cv, str):
            pairs = zip(self.member_names, self._templates, strict=True)
            self._members = [prefitted(name, model, data) for name, model in pairs]
            how = "The members were fitted beforehand"
        else:
            splits, how = self._splits(data)
            self._members = self._map(lambda m: fitted(m, data, None), self._templates, data.table)
        if splits:
            rows, folds, answers = self._out_of_fold(data, splits)
        else:
            rows, folds, answers = every, 0 * every, self._answers(data.table)

        table = self._stack.table(answers, data.table.take(rows) if self.passthrough else None)
        weights = None if data.weights is None else data.weights[rows]
        stacked = TrainingData(
            table, data.target.take(rows), weights, data.n_given, data.given(rows)
        )
        if not np.array_equal(rows, every):  # Some rows are tested twice, or never.
            stacked = replace(stacked, target=stacked.target.without_unused_classes())
        self._final = adapted(self._within_threads(self._final_template))
        if len(rows) == 1 and self.final_estimator is None and not data.n_classes:
            self._final.set_params(alpha=1.0)  # One row cannot choose a penalty.
        record = self._final.fit_encoded(stacked)
        return OutOfFold(how, rows, folds, answers, stacked, record)

    def _splits(self, data: TrainingData) -> tuple[list[Split], str]:
        if data.n_rows == 1:
            return [], "One row cannot be split"
        folds = inner_folds(data, 5 if self.cv is None else self.cv)
        return [folds[fold] for fold in range(len(folds))], folds.description

    def _out_of_fold(self, data: TrainingData, splits: list[Split]) -> tuple[Array, Array, Array]:
        """The rows that were tested, in order, with each one's fold and the members' answers."""
        templates = self._templates

        def try_fold(split: Split) -> Array:
            train, test = data.fold(split.train), data.table.take(split.test)
            members = (fitted_on_part(template, train, None) for template in templates)
            return np.hstack([self._stack.answer(at, one, test) for at, one in enumerate(members)])

        answers: list[Array] = []

        def collect(answer: Array) -> None:
            answers.append(answer)
            report_progress(f"Stacking: {len(answers)} of {len(splits)} folds", self.verbose)

        self._for_each(try_fold, splits, data.table, collect)
        rows = np.concatenate([split.test for split in splits])
        folds = np.repeat(np.arange(1, len(splits) + 1), [len(split.test) for split in splits])
        order = rows.argsort(kind="stable")
        return rows[order], folds[order], np.vstack(answers)[order]

    def _answers(self, table: Encoded) -> Array:
        def answer(position: int) -> Array:
            return self._stack.answer(position, self._members[position], table)

        return np.hstack(self._map(answer, range(len(self._members)), table))

    def _stacked(self, table: Encoded) -> Encoded:
        """What the final model is given."""
        return self._stack.table(self._answers(table), table)

    def predict_encoded(self, table: Encoded) -> Array:
        return predictions_of(self._final, self._stacked(table), self._classes)

    def transform(self, X: Any) -> Any:
        """What the final model is given: the members' answers, then any columns passed through.

        It is a frame if those hold labels or dates.
        """
        table = self._stacked(self._encode(X))
        if table.schema.special:
            return decoded(table, X)
        return table.data if table.is_sparse else table.block()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        self.require_fitted()
        own, given = self._output_names(self._stack.widths, input_features)
        return np.array([*own, *given[: len(given) * self._stack.passthrough]], object)

    def saved_members(self) -> Sequence[Model]:
        return [*self._members, self._final]

    def restore_members(self, members: Sequence[Any]) -> None:
        super().restore_members(members[:-1])
        self._plan(self._members, is_named=True)
        self._final = checked(members[-1], self._stack.schema, self._classes)

    def _fit_working(self, data: TrainingData, record: OutOfFold) -> Working:
        final = self._final._fit_working(record.stacked, record.final_record)
        return stacking_working.of_fit(self, self._stack, data, record, final)

    def _prediction_working(self, row: Encoded) -> Working:
        stacked = self._stacked(row).in_schema(self._final.schema_)
        final = self._final._prediction_working(stacked) if is_ours(self.final_estimator_) else None
        predicted = self.predict_encoded(row)[0]
        return stacking_working.of_prediction(
            self, self._stack, self._answers(row)[0], final, predicted
        )
