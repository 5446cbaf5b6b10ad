"""Members that were fitted beforehand, for a stack's cv="prefit"."""

from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from workings.base.estimator import class_positions
from workings.base.foreign import ForeignClassifier, ForeignRegressor, as_given
from workings.base.members import is_ours, suits
from workings.notices import listed
from workings.table.encoded import Encoded
from workings.table.training import TrainingData


class _AsItIs:
    """It is never fitted here, and always gets the user's own rows."""

    is_encoded_ = _takes_categories = False

    def input(self, table: Encoded) -> Any:
        return as_given(table)


class _PrefittedClassifier(_AsItIs, ForeignClassifier): ...


class _PrefittedRegressor(_AsItIs, ForeignRegressor): ...


def prefitted(name: str, model: Any, data: TrainingData) -> Any:
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise NotFittedError(
            f"cv is 'prefit', but the estimator {name!r} is not fitted."
        ) from error
    schema, classes = data.table.schema, data.target.classes
    if classes is not None and (strays := class_positions(model.classes_, classes) < 0).any():
        raise ValueError(
            f"The estimator {name!r} predicts {listed(model.classes_[strays].tolist())}, "
            "which none of these rows has."
        )
    if is_ours(model) and suits(model, schema, classes):
        return model
    member = (_PrefittedRegressor if classes is None else _PrefittedClassifier)(model)
    member.remember(schema, data.target.name, classes)
    return member
