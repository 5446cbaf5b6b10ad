"""The column to be predicted, and the rows' weights."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.engines.scans import has_infinity
from workings.notices import listed
from workings.table.columns import RawColumn, is_instance, read_column, used_codes
from workings.table.schema import Kind

Task = Literal["classification", "regression"]

MOST_INFERRED_CLASSES = 20
_LARGEST_MAGNITUDE = 1e100  # Squares and their sums must stay finite.


class Target(NamedTuple):
    """With classes, `values` are positions in them, or -1 if unlabelled. Otherwise NaN is."""

    name: str
    values: Array
    classes: Array | None

    @property
    def is_labelled(self) -> Array:
        return self.values == self.values if self.classes is None else self.values >= 0

    def take(self, rows: Array) -> "Target":
        return self._replace(values=self.values[rows])

    def without_unused_classes(self) -> "Target":
        if self.classes is None:
            return self
        used = np.bincount(self.values, minlength=len(self.classes)) > 0
        if used.all():
            return self
        codes = (np.cumsum(used) - 1).astype(np.int32)
        return Target(self.name, codes[self.values], self.classes[used])


def one_column(y: Any) -> Any:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if is_instance(y, "pandas", "Series") or is_instance(y, "polars", "Series"):
        return y
    if sparse.issparse(y):
        raise ValueError("y must be one dense column, not a sparse matrix.")
    if not isinstance(y, np.ndarray | list | tuple):
        native = nw.from_native(y, pass_through=True, allow_series=True)
        if isinstance(native, nw.Series):
            return native.to_polars()
        if isinstance(native, nw.DataFrame) and native.shape[1] == 1:
            return one_column(native[:, 0].to_native())
    array = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
    if array.ndim == 2 and array.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning  # Slow, and `describe` needs no more.

        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=5)
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"y should be a 1d array, one target for each row, not {array.shape}.")
    return array


def _read(y: Any) -> tuple[str, RawColumn, Any]:
    column = one_column(y)
    if not len(column):
        raise ValueError("The target is empty.")
    name, raw = getattr(column, "name", None), read_column(column)
    name = "y" if name is None or name == "" else str(name)
    if raw.kind == Kind.TIME:
        raise ValueError(f"The target {name!r} holds dates. Turn them into numbers or labels.")
    if raw.labels is None and has_infinity(raw.values):
        raise ValueError(f"The target {name!r} holds infinity.")
    return name, raw, column


def read_target(y: Any, task: Task | None) -> Target:
    """Encode the target for a task or, with none given, for the task that its values suggest."""
    name, raw, column = _read(y)
    if (task or _infer(raw)) == "regression":
        return Target(name, _as_numbers(raw, name), None)
    if raw.labels is not None:
        classes, codes = _sorted_labels(raw.labels, raw.values, name)
        if isinstance(column, np.ndarray) and column.dtype.kind in "US":
            classes = classes.astype(column.dtype)
    else:
        classes, codes = _whole_number_labels(raw.values, name)
        # Gaps force floats on a column of whole numbers, but its labels are still whole.
        if classes.dtype.kind == "f" and _holds_integers(column):
            classes = classes.astype(np.int64)
    return Target(name, codes, classes)


def _holds_integers(column: Any) -> bool:
    if is_instance(column, "polars", "Series"):
        return column.dtype.is_integer()
    if column.dtype == object:
        return any(isinstance(label, int | np.integer) for label in column)
    return column.dtype.kind in "iu"


def _infer(raw: RawColumn) -> Task:
    """Numbers are classes only if they are whole, few, and each used twice on average."""
    if raw.labels is not None:
        return "classification"
    known = raw.values[raw.values == raw.values]
    if (known != np.floor(known)).any():
        return "regression"
    count = len(np.unique(known))
    is_few = count <= 2 or count <= min(MOST_INFERRED_CLASSES, len(known) // 2)
    return "classification" if is_few else "regression"


def _as_numbers(raw: RawColumn, name: str) -> Array:
    values = raw.values
    if raw.labels is not None:
        if texts := [
            label for label in raw.labels if not isinstance(label, int | float | np.bool_)
        ]:
            raise ValueError(
                f"Regression needs numbers, but the target {name!r} has {listed(texts, 3)}."
            )
        values = np.array([*raw.labels, np.nan], float)[values]
    values = np.ascontiguousarray(values, np.float64)  # It may be the user's own memory.
    largest = max(np.fmax.reduce(values), -np.fmin.reduce(values))
    if largest > _LARGEST_MAGNITUDE or 0 < largest < 1 / _LARGEST_MAGNITUDE:
        raise ValueError(f"The target {name!r} reaches {largest:.3g}. Rescale it to within 1e±100.")
    return values


def _sorted_labels(labels: Sequence[Any], codes: Array, name: str) -> tuple[Array, Array]:
    used = used_codes(codes)
    is_text = {isinstance(labels[code], str | bytes) for code in used}
    if len(is_text) > 1:
        mixed = listed([labels[code] for code in used])
        raise ValueError(f"The labels of {name!r} mix text with other values: {mixed}.")
    used.sort(key=labels.__getitem__)
    position = np.full(len(labels) + 1, -1, np.int32)
    position[used] = np.arange(len(used))
    classes = np.array([labels[code] for code in used], object if True in is_text else None)
    return classes, position.take(codes)


def _whole_number_labels(values: Array, name: str) -> tuple[Array, Array]:
    if values.dtype.kind == "f":
        known = values == values
        fractions = values[known & (values != np.floor(values))]
        if len(fractions):
            raise ValueError(
                f"Unknown label type: the target {name!r} is continuous, with values such as "
                f"{fractions[0]:g}. Use a regressor, or turn the values into text."
            )
        classes = np.unique(values[known])
        return classes, np.where(known, classes.searchsorted(values), -1).astype(np.int32)
    low, high = int(values.min()), int(values.max())
    if high - low > 4 * len(values) or high >= 2**63:
        classes, codes = np.unique(values, return_inverse=True)
        return classes, codes.astype(np.int32)
    offsets = np.subtract(values, low, dtype=np.intp, casting="unsafe") if low else values
    present = np.zeros(high - low + 1, bool)
    present[offsets] = True
    classes = (np.flatnonzero(present) + low).astype(values.dtype)
    if len(classes) == len(present):
        return classes, offsets.astype(np.int32)
    return classes, (np.cumsum(present, dtype=np.int32) - 1).take(offsets)


def read_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = np.array(np.asarray(sample_weight), np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows:,} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise ValueError("sample_weight must be finite and not negative.")
    largest = weights.max()
    if largest == 0:
        raise ValueError("sample_weight must contain at least one non-zero number.")
    if not 1e-50 <= largest <= 1e50:
        raise ValueError(f"sample_weight reaches {largest:.3g}. Rescale it to within 1e±50.")
    return weights
