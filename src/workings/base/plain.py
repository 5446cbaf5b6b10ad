"""Parameters and labels as values that JSON can hold, and back."""

import math
from typing import Any

import numpy as np

import workings
from workings.base.model import Model
from workings.engines.compiling import Array


def public_class(name: str) -> Any:
    found = getattr(workings, name) if name in workings.__all__ else None
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise ValueError(f"{name!r} is not one of this release's estimators")
    return found


def public_name(model: Any) -> str:
    name = type(model).__name__
    if not (isinstance(model, Model) and getattr(workings, name, None) is type(model)):
        name = type(getattr(model, "foreign", model)).__name__
        raise TypeError(f"Only workings' own estimators can be saved, and {name} is not one.")
    return name


def to_plain(value: Any) -> Any:
    """JSON has no tuples or infinity, and would turn a dictionary's keys into text."""
    if isinstance(value, tuple):
        return {"tuple": to_plain(list(value))}
    if isinstance(value, float | np.floating) and math.isinf(value):
        return {"float": str(float(value))}
    if isinstance(value, dict):
        return {"pairs": [[to_plain(key), to_plain(item)] for key, item in value.items()]}
    if isinstance(value, list | np.ndarray):
        return [to_plain(item) for item in value]
    if isinstance(value, Model) or hasattr(value, "fit"):
        return {"class": public_name(value), "parameters": to_plain(value.template_parameters)}
    if callable(value):
        return True  # An oob_score function. Its result is saved, but code never is.
    if isinstance(value, np.random.RandomState) or hasattr(value, "get_n_splits"):
        return None  # A splitter is code, and the fit has already moved a RandomState on.
    return value.item() if isinstance(value, np.generic) else value


def from_plain(value: Any) -> Any:
    match value:
        case {"pairs": pairs}:
            return {from_plain(key): from_plain(item) for key, item in pairs}
        case {"tuple": items}:
            return tuple(map(from_plain, items))
        case {"float": text}:
            return float(text)
        case {"class": name, "parameters": parameters}:
            return public_class(name)(**from_plain(parameters))
        case list():
            return list(map(from_plain, value))
    return value


def labels_to_plain(labels: Array) -> dict[str, Any]:
    plain = to_plain(labels)
    if not all(isinstance(label, str | int | float) for label in plain):
        raise TypeError("Only labels that are text, numbers or booleans can be saved.")
    return {"labels": plain, "dtype": "U" if labels.dtype.kind == "U" else labels.dtype.name}


def labels_from_plain(saved: dict[str, Any]) -> Array:
    """There is at least one, and they differ."""
    dtype = np.dtype(saved["dtype"])
    if dtype.kind not in "biufUO" or dtype.itemsize > 8:
        raise ValueError("its labels are of an unknown type")
    labels = np.array(saved["labels"], dtype)
    if labels.ndim != 1 or not len(labels) or len(set(labels.tolist())) != len(labels):
        raise ValueError("its labels are not valid")
    return labels
