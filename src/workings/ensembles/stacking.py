"""Stacking: a final model learns from what the members say about rows that they have not seen."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from workings.base.estimator import Classifier, Regressor
from workings.base.folds import SPLITS, Split, make_folds
from workings.base.members import (
    CLASSIFIER,
    REGRESSOR,
    adapted,
    fitted,
    fresh,
    is_ours,
    predictions_of,
    probabilities_of,
    unwrapped,
)
from workings.base.model import Model
from workings.base.parameters import FLAG, N_JOBS, NONE, one_of, whole
from workings.engines.compiling import Array
from workings.ensembles import stacking_working
from workings.ensembles.answers import decisions_of, offers
from workings.ensembles.ensemble import VERBOSE, checked, fitted_on_part, takes_sparse
from workings.ensembles.named import PAIRS, NamedEnsemble
from workings.ensembles.prefitted import prefitted
from workings.ensembles.stack import Stack, method_for
from workings.ensembles.stacking_working import OutOfFold
from workings.linear.logistic import LogisticRegression
from workings.linear.regression import Ridge
from workings.notices import report_progress
from workings.steps.working import Working
from workings.table.decoding import decoded
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_RULES = {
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
        return LogisticRegression() if self._task == "classification" else Ridge([0.1, 1.0, 10.0])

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
        if isinstance(self.cv, str):
            pairs = zip(self.member_names, self._templates, strict=True)
            self._members = [prefitted(name, model, data) for name, model in pairs]
            splits, how = [], "The members were fitted beforehand"
        else:
            splits, how = self._splits(data)
            self._members = self._map(lambda m: fitted(m, data, None), self._templates, data.table)
        if splits:
            rows, folds, answers = self._out_of_fold(data, splits)
        else:
            rows, folds, answers = every, 0 * every, self._answers(data.table)

        table = self._stack.table(answers, data.table.take(rows) if self.passthrough else None)
        weights = None if data.weights is None else data.weights[rows]
        stacked = TrainingData(table, data.target.take(rows), weights, len(rows), None)
        if not np.array_equal(rows, every):  # Some rows are tested twice, or never.
            stacked = replace(stacked, target=stacked.target.without_unused_classes())
        self._final = adapted(fresh(self._final_template, None))
        if len(rows) == 1 and self.final_estimator is None and not data.n_classes:
            self._final.set_params(alpha=1.0)  # One row cannot choose a penalty.
        record = self._final.fit_encoded(stacked)
        return OutOfFold(how, rows, folds, answers, stacked, record)

    def _splits(self, data: TrainingData) -> tuple[list[Split], str]:
        if data.n_rows == 1:
            return [], "One row cannot be split"
        folds = make_folds(data, 5 if self.cv is None else self.cv)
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
        numbered = list(enumerate(self._members))
        return np.hstack(self._map(lambda pair: self._stack.answer(*pair, table), numbered, table))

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


class StackingClassifier(BaseStacking, Classifier):
    """A final classifier of the members' out-of-fold probabilities, decisions or predictions.

    Parameters
    ----------
    estimators : list of (str, classifier)
        Ours or scikit-learn's. "drop" in place of a classifier leaves it out.
    final_estimator : classifier, optional
        By default, `LogisticRegression`.
    cv : int, splitter, list of splits or "prefit", default=5
        A number gives stratified folds, shuffled with a fixed seed. With "prefit" the members are
        used as they are, and must not have learned from these rows.
    stack_method : {"auto", "predict_proba", "decision_function", "predict"}, default="auto"
        "auto" takes the first of those that a member has.
    passthrough : bool, default=False
        Whether the final model gets the table's own columns too.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.
    verbose : int, default=0

    Attributes
    ----------
    estimators_ : list of classifiers
        Fitted on all the rows.
    named_estimators_ : Bunch
    final_estimator_ : classifier
    stack_method_ : list of str

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> members = [("bayes", wk.NaiveBayes()), ("tree", wk.DecisionTreeClassifier())]
    >>> model = wk.StackingClassifier(members).fit(penguins.drop("species"), penguins["species"])
    >>> model.final_estimator_.feature_names_[:2].tolist()
    ['bayes: P(Adelie)', 'bayes: P(Chinstrap)']
    """

    _rules = _RULES | {
        "final_estimator": NONE | CLASSIFIER,
        "stack_method": one_of("auto", "predict_proba", "decision_function", "predict"),
    }

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        stack_method: str = "auto",
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def _final_offers(self, method: str) -> bool:
        return offers(self._final if hasattr(self, "_final") else self._final_template, method)

    @property
    def _has_probabilities(self) -> bool:
        return self._final_offers("predict_proba")

    def probabilities_encoded(self, table: Encoded) -> Array:
        return probabilities_of(self._final, self._stacked(table), self.classes_)

    def decisions_encoded(self, table: Encoded) -> Array | None:
        if not self._final_offers("decision_function"):
            return None
        return decisions_of(self._final, self._stacked(table), self.classes_)

    @available_if(lambda model: model._final_offers("decision_function"))
    def decision_function(self, X: Any) -> Array | None:
        """That of the final model."""
        return self.decisions_encoded(self._encode(X))


class StackingRegressor(BaseStacking, Regressor):
    """A final regressor of the members' out-of-fold predictions.

    The parameters and attributes are those of `StackingClassifier`. The default final model is
    `Ridge`, with its penalty chosen from 0.1, 1 and 10.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("body_mass_g"), penguins["body_mass_g"]
    >>> members = [("ridge", wk.Ridge()), ("tree", wk.DecisionTreeRegressor())]
    >>> of_ridge, of_tree = wk.StackingRegressor(members).fit(X, y).final_estimator_.coef_
    >>> bool(of_ridge > of_tree)
    True
    """

    _rules = _RULES | {"final_estimator": NONE | REGRESSOR}

    def __init__(
        self,
        estimators: Any,
        final_estimator: Any = None,
        *,
        cv: Any = None,
        n_jobs: int | None = None,
        passthrough: bool = False,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())
