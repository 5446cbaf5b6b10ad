"""A classifier that is fitted on its training rows and on new rows made from them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from workings.base.estimator import Classifier, State
from workings.base.foreign import Foreign, KeepsOrigin
from workings.base.members import UNFROZEN_CLASSIFIER, fitted, is_ours, suits, unwrapped
from workings.base.model import Model
from workings.base.parameters import (
    FLAG,
    N_JOBS,
    NONE,
    NOT_NEGATIVE,
    RANDOM_STATE,
    draw_seeds,
    number,
    whole,
)
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.linear.logistic import LogisticRegression
from workings.preparation import augment_working
from workings.preparation.augment_frames import labels_like, rows_like
from workings.preparation.augmenting import Recipe, new_row_counts
from workings.reasons.contributions import Contributions, Question
from workings.reasons.references import References, Typical
from workings.steps.working import Working
from workings.table.encoded import Encoded, Origin
from workings.table.training import TrainingData


class Augmenter(KeepsOrigin, Classifier):
    """Fit a classifier on more rows: points between neighbours of one class, with noise.

    Only `fit` makes rows, and only from those that it is given. So in cross-validation no new row
    is ever scored, and none comes from a test row.

    Parameters
    ----------
    estimator : classifier, optional
        Ours or scikit-learn's. By default, `LogisticRegression(scale=True)`.
    growth : float, default=1
        New rows for each row, counted after any balancing.
    balance : bool, default=False
        Whether to make every class as large as the largest.
    n_neighbors : int, default=5
        A new row lies between a row and one of so many nearest in its class. With 0, it is a copy.
    noise : float, default=0.1
        For a number, the size of its normal noise, in its class's standard deviations. For a
        label, the chance of being swapped for that of a random row of its class.
    random_state : int, optional
        It also seeds an `estimator` that has no seed.
    n_jobs : int, optional
        The most threads for finding neighbours. By default, one for each core.

    Attributes
    ----------
    estimator_ : classifier
    n_new_rows_ : array of shape (n_classes,)

    Examples
    --------
    >>> import workings as wk
    >>> weather = wk.load_sample("weather")
    >>> model = wk.Augmenter(wk.NaiveBayes(), growth=0, balance=True, random_state=0)
    >>> model.fit(weather.drop("play"), weather["play"]).n_new_rows_
    array([4, 0])
    """

    _rules = {  # noqa: RUF012
        "estimator": NONE | UNFROZEN_CLASSIFIER,
        "growth": NOT_NEGATIVE,
        "balance": FLAG,
        "n_neighbors": whole(0),
        "noise": number(0, 1, "[]"),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    }
    estimator: Any
    growth: float
    balance: bool
    n_neighbors: int
    noise: float
    random_state: Any

    def __init__(
        self,
        estimator: Any = None,
        *,
        growth: float = 1.0,
        balance: bool = False,
        n_neighbors: int = 5,
        noise: float = 0.1,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def _template(self) -> Any:
        if self.estimator is None:
            return LogisticRegression(scale=True, n_jobs=self._threads)
        return self.estimator

    @property
    def estimator_(self) -> Any:
        self.require_fitted()
        return unwrapped(self._member)

    def _recipe(self, data: TrainingData) -> Recipe:
        counts = new_row_counts(data, self.growth, self.balance)
        seed = int(draw_seeds(self.random_state, 1)[0] >> 32)
        return Recipe.draw(data, counts, self.n_neighbors, self.noise, seed, self._threads)

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The labelled rows and then the new ones, and their labels, in the types of X and y.

        They are what `fit` would learn from, given the same seed. The classifier is not fitted.
        """
        data = self._training_data(X, y, None)
        self._refuse_sparse(data.table)
        enlarged = self._recipe(data).enlarged()
        return rows_like(data.table, enlarged.table), labels_like(y, enlarged.target)

    def _learn(self, data: TrainingData) -> Recipe:
        recipe, template = self._recipe(data), self._template
        enlarged = recipe.enlarged()
        if not is_ours(template):
            self._typical = Typical.learn(data.table, data.weights)
        # Another library's model, even inside one of ours, may rely on the user's own types.
        parts = [template, *template.get_params().values()]
        if data.table.origin and any(hasattr(one, "fit") and not is_ours(one) for one in parts):
            origin = Origin(rows_like(data.table, enlarged.table), None)
            enlarged = replace(enlarged, table=enlarged.table.with_origin(origin))
        self._member = fitted(template, enlarged, recipe.seed)
        self.n_new_rows_ = np.bincount(recipe.labels, minlength=data.n_classes)
        return recipe

    def _offers(self, method: str) -> bool:
        model = self._member if "_member" in vars(self) else self._template
        return hasattr(getattr(model, "foreign", model), method)

    @property
    def _has_probabilities(self) -> bool:
        return self._offers("predict_proba")

    def _for_member(self, table: Encoded) -> Encoded:
        return table.in_schema(self._member.schema_)

    def predict_encoded(self, table: Encoded) -> Array:
        return self._member.predict_encoded(self._for_member(table))

    def probabilities_encoded(self, table: Encoded) -> Array:
        return self._member.probabilities_encoded(self._for_member(table))

    def decisions_encoded(self, table: Encoded) -> Array | None:
        member, table = self._member, self._for_member(table)
        if isinstance(member, Foreign) and self._offers("decision_function"):
            return member.foreign.decision_function(member.input(table))
        return member.decisions_encoded(table)

    @available_if(lambda model: model._offers("decision_function"))
    def decision_function(self, X: Any) -> Array | None:
        return self.decisions_encoded(self._encode(X))

    def reference_rows(self) -> References:
        return self._typical.references

    def contributions(self, question: Question) -> Contributions:
        if isinstance(self._member, Foreign):
            return super().contributions(question)
        return self._member.contributions(question._replace(table=self._for_member(question.table)))

    def saved_members(self) -> Sequence[Model]:
        return (self._member,)

    def restore_members(self, members: Sequence[Any]) -> None:
        (member,) = members
        if not (
            suits(member, self.schema_, self.classes_)
            and np.array_equal(member.classes_, self.classes_)
        ):
            raise ValueError("its classifier does not match its columns and classes")
        self._member = member

    def saved_state(self) -> State:
        return {"new_rows": self.n_new_rows_.astype(float)}

    def restore_state(self, state: State) -> None:
        counts = saved_array(state, "new_rows", self.classes_.shape, 0)
        self.n_new_rows_ = counts.clip(max=2.0**53).astype(np.intp)

    def _fit_working(self, data: TrainingData, record: Recipe) -> Working:
        return augment_working.of_fit(self, record)

    def _prediction_working(self, row: Encoded) -> Working:
        working = self._member._prediction_working(self._for_member(row))
        return augment_working.with_reminder(self, working)
