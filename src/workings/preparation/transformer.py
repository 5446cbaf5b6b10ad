"""What the transformers of whole tables share."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from workings.base.estimator import Estimator
from workings.base.parameters import Rule, whole
from workings.engines.compiling import Array
from workings.preparation.columns import Columns
from workings.table.naming import input_names
from workings.table.training import TrainingData

MOST_BINS = 10_000
N_BINS = Rule(
    f"a whole number from 2 to {MOST_BINS:,}", lambda n: whole(2).accepts(n) and n <= MOST_BINS
)
COLUMN = Rule(
    "a column's name or position", lambda one: isinstance(one, str) or whole(0).accepts(one)
)
COLUMNS = COLUMN | Rule(
    "a list of them",
    lambda many: isinstance(many, list | tuple | np.ndarray) and all(map(COLUMN.accepts, many)),
)


def copies(data: TrainingData) -> Array | None:
    """For tests that count rows. Weights that average under 1 are scaled up to that."""
    return None if data.weights is None else data.weights / min(data.weights.mean(), 1)


def class_names(data: TrainingData) -> list[str]:
    return list(map(str, np.asarray(data.target.classes).tolist()))


class TableTransformer(TransformerMixin, Estimator):
    _task = None

    def _names_out(self, names: list[str]) -> list[str]:
        return names

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """`input_features` names the columns of a table that had no names."""
        self.require_fitted()
        return np.array(self._names_out(input_names(self.schema_, input_features)), object)

    def own_columns(self, X: Any, as_frame: bool = False) -> Columns:
        self.require_fitted()
        return Columns(X, self.schema_, type(self).__name__, as_frame)

    def _refuse_unused(self, given: Mapping[str, Any], purpose: str) -> None:
        for name, value in given.items():
            if value is not None:
                raise ValueError(f"{name} is only for {purpose}.")
