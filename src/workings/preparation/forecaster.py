"""A model of each row's target from the rows before it."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from workings.base.estimator import Classifier, Regressor
from workings.base.members import CLASSIFIER, REGRESSOR, adapted, fresh
from workings.base.model import Model, State
from workings.engines.compiling import Array
from workings.evaluation.cross_validation import evaluate
from workings.notices import listed
from workings.preparation.columns import position_of
from workings.preparation.horizon import CARRIED, carried_forward
from workings.preparation.lagged import Lagged, lagged_table
from workings.preparation.lags import LAG_RULES, LagFeatures
from workings.preparation.transformer import COLUMN
from workings.reasons.result import Reasons
from workings.steps.working import Working
from workings.table.schema import Schema


def _joined(title: str, *parts: Working) -> Working:
    conventions = [convention for part in parts for convention in part.conventions]
    return Working(title, conventions, [step for part in parts for step in part.steps])


class Forecaster(Model):
    """`LagFeatures` and a model of them. Every table that it is given includes the target.

    Parameters
    ----------
    estimator : classifier or regressor
        Ours or scikit-learn's.
    target : name or position
    lags, columns, time, group, known
        As for `LagFeatures`.

    Attributes
    ----------
    features_ : LagFeatures
    estimator_ : the fitted estimator

    Examples
    --------
    >>> import workings as wk
    >>> days = {"sky": ["sun", "sun", "rain"] * 5}
    >>> wk.Forecaster(wk.ID3Classifier(), "sky", lags=2).fit(days).forecast(days).to_dicts()
    [{'predicted_sky': 'sun'}]
    """

    _rules = {"estimator": CLASSIFIER | REGRESSOR, "target": COLUMN} | LAG_RULES
    estimator: Any
    target: Any
    features_: LagFeatures
    estimator_: Any

    def __init__(
        self,
        estimator: Any,
        target: Any,
        lags: Any = 1,
        *,
        columns: Any = None,
        time: Any = None,
        group: Any = None,
        known: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @classmethod
    def of(cls, lagged: Lagged, member: Any) -> Self:
        """From a model that is already fitted on `lagged.X` and `lagged.y`."""
        estimator = fresh(getattr(member, "foreign", member), None)
        model = cls(estimator, lagged.y.name, **lagged.features.own_parameters)
        with model.fitting():
            model.features_, model.estimator_ = lagged.features, member
        return model

    def _lagged(self, table: Any) -> Lagged:
        return lagged_table(table, self.target, **{key: getattr(self, key) for key in LAG_RULES})

    def fit(self, table: Any) -> Self:
        """Learn from the rows that have a target, and earlier ones."""
        with self.fitting():
            lagged = self._lagged(table)
            member = adapted(fresh(self.estimator, None)).fit(lagged.X, lagged.y)
            self.features_, self.estimator_ = lagged.features, member
        return self

    def show_fit(self, table: Any) -> Working:
        """Fit as `fit` does, and return the calculation."""
        with self.fitting():
            lagged, member = self._lagged(table), adapted(fresh(self.estimator, None))
            parts = lagged.features.show_fit(table), member.show_fit(lagged.X, lagged.y)
            self.features_, self.estimator_ = lagged.features, member
        return _joined(f"{parts[1].title}, from earlier rows", *parts)

    @property
    def schema_(self) -> Schema:
        return self.features_.schema_

    @property
    def _target_position(self) -> int:
        return position_of(self.fitted_params_["target"], self.schema_, "target")

    @property
    def target_name_(self) -> str:
        return self.schema_.name(self._target_position)

    @property
    def classes_(self) -> Array:
        return self.estimator_.classes_

    @property
    def _task(self) -> str:
        return "classification" if hasattr(self, "classes_") else "regression"

    def _completed(self, table: Any, n_beyond: int = 0) -> Any:
        self.require_fitted()
        return carried_forward(
            self.features_, self.estimator_, table, self._target_position, n_beyond
        )

    def _lags_of(self, table: Any) -> Any:
        given = self.features_.own_columns(table, as_frame=True)
        return self.features_.transformed(given, self.features_.history(given))

    def features(self, table: Any) -> Any:
        """What the estimator is given for each row."""
        return self._lags_of(self._completed(table))

    def predict(self, table: Any) -> Array:
        """Each row's prediction from the rows before it. Its own target may be missing.

        Past a series' last target, each forecast stands in for that row's target.
        """
        features = self.features(table)
        return self.estimator_.predict(features)

    @available_if(
        lambda model: hasattr(vars(model).get("estimator_", model.estimator), "predict_proba")
    )
    def predict_proba(self, table: Any) -> Array:
        features = self.features(table)
        return self.estimator_.predict_proba(features)

    def explain(self, table: Any, *, label: Any = None) -> Reasons:
        """What each earlier value adds to each row's prediction."""
        features = self.features(table)
        return self.estimator_.explain(features, label=label)

    def evaluate(self, table: Any, **options: Any) -> Any:
        """`workings.evaluate` one step ahead, on splits in time, against no change."""
        self.check_parameters()
        X, y, times, previous, *_ = self._lagged(table)
        return evaluate(self.estimator, X, y, time=times, baseline=previous, **options)

    def forecast(self, table: Any) -> Any:
        """A frame with the prediction for the row after the last, for each group."""
        self.require_fitted()
        lags, name = self.features_, self.schema_.name
        plan = lags.plan_
        if unknown := [name(at) for at in plan.known if at != plan.group]:
            raise ValueError(
                f"The forecast needs the next row's {listed(unknown)}. Add that row to the table "
                f"with no {self.target_name_!r}, and use predict."
            )
        given = lags.own_columns(self._completed(table, 1), as_frame=True)
        history = lags.history(given)
        keys = (
            {}
            if plan.group is None
            else {name(plan.group): given.gathered(plan.group, history.before_next(1))}
        )
        columns = [*keys.values()] * len(plan.known) + lags.columns_from(given, history.before_next)
        features = given.frame(lags.get_feature_names_out().tolist(), columns)
        predicted = self.estimator_.predict(features)
        keys[f"predicted_{self.target_name_}"] = predicted.tolist()
        return given.frame(list(keys), list(keys.values()))

    def show_prediction(self, table: Any) -> Working:
        """The calculation for a table's last row."""
        completed = self._completed(table)
        member = self.estimator_.show_prediction(self._lags_of(completed).tail(1))
        carried = Working("", [CARRIED] * (completed is not table), [])
        return _joined(member.title, self.features_.show_prediction(completed), carried, member)

    def saved_members(self) -> Sequence[Model]:
        return self.features_, self.estimator_

    def restore_members(self, members: Sequence[Any]) -> None:
        self.features_, self.estimator_ = features, member = members
        if not (isinstance(features, LagFeatures) and isinstance(member, Classifier | Regressor)):
            raise ValueError("its members are of the wrong kinds")
        if member.schema_.names != tuple(features.get_feature_names_out()):
            raise ValueError("its model's columns are not its lags")
        position_of(self.target, self.schema_, "target")

    def saved_state(self) -> State:
        return {}

    def restore_state(self, state: State) -> None:
        return
