"""Model files: a zip of one JSON document and plain arrays. Loading runs none of it as code."""

import json
import math
import os
import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

import workings
from workings.base.estimator import Estimator, State
from workings.engines.compiling import Array
from workings.files.atomic import written_atomically
from workings.files.options import Habits
from workings.table.schema import Schema

FORMAT_VERSION = 1
_HEADER = "model.json"
_FORMAT_NAME = "workings model"


def save(model: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file. If writing fails, any file already there is untouched."""
    name = type(model).__name__
    if not isinstance(model, Estimator) or _public_class(name) is not type(model):
        raise TypeError(f"Only workings' own estimators can be saved, and {name} is not one.")
    model.require_fitted()
    classes = getattr(model, "classes_", None)
    header = {
        "format": _FORMAT_NAME,
        "version": FORMAT_VERSION,
        "written_by": workings.__version__,
        "class": name,
        "parameters": {key: _to_json(value) for key, value in model.parameters_in_use.items()},
        "schema": model.schema_.to_json(),
        "target": model.target_name_,
        "classes": None if classes is None else _classes_to_json(classes),
        "file": model.file_habits_.to_json() if hasattr(model, "file_habits_") else None,
    }
    with written_atomically(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
        for key, array in model.saved_state().items():
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), False)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. A damaged or foreign file raises ValueError."""
    with Path(path).open("rb") as file:
        try:
            header, state = _read_archive(file)
            if header["version"] <= FORMAT_VERSION:
                return _build(header, state)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise ValueError(f"{path} is not a model file, or is damaged: {error}.") from error
        except (KeyError, AttributeError) as error:
            raise ValueError(f"{path} is not a whole model file: it lacks {error}.") from error
        except (ValueError, TypeError, IndexError, OverflowError, SyntaxError, TokenError) as error:
            reason = str(error).removesuffix(".")
            raise ValueError(f"{path} is not a valid model file: {reason}.") from error
    raise ValueError(
        f"{path} has format version {header['version']}, and this release reads up to "
        f"{FORMAT_VERSION}. Upgrade workings to open it."
    )


def _public_class(name: str) -> Any:
    found = getattr(workings, name) if name in workings.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Estimator) else None


def _read_archive(file: IO[bytes]) -> tuple[dict[str, Any], State]:
    size = os.fstat(file.fileno()).st_size
    with zipfile.ZipFile(file) as archive:
        # Members are stored uncompressed, so a small file cannot ask for much memory.
        if sum(member.file_size for member in archive.infolist()) > size:
            raise ValueError("its contents are larger than the file")
        header = json.loads(archive.read(_HEADER))
        if header["format"] != _FORMAT_NAME:
            raise ValueError("another program wrote it")
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if header["version"] > FORMAT_VERSION:
            return header, {}
        return header, {member.filename[:-4]: _read_array(archive, member) for member in members}


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError(f"{member.filename} has the wrong length")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _build(header: dict[str, Any], state: State) -> Estimator:
    kind = _public_class(header["class"])
    if kind is None:
        raise ValueError(f"{header['class']!r} is not one of this release's estimators")
    model = kind(**{key: _from_json(value) for key, value in header["parameters"].items()})
    model.check_parameters()
    classes = _classes_from_json(header["classes"]) if model._task == "classification" else None
    model.remember(Schema.from_json(header["schema"]), str(header["target"]), classes)
    model.restore_state(state)
    if header["file"] is not None:
        model.file_habits_ = Habits.from_json(header["file"])
    return model


def _to_json(value: Any) -> Any:
    """JSON has no tuples or infinity, and would turn a dictionary's keys into text."""
    if isinstance(value, tuple):
        return {"tuple": _to_json(list(value))}
    if isinstance(value, float | np.floating) and math.isinf(value):
        return {"float": str(float(value))}
    if isinstance(value, dict):
        return {"pairs": [[_to_json(key), _to_json(item)] for key, item in value.items()]}
    if isinstance(value, list | np.ndarray):
        return [_to_json(item) for item in value]
    if callable(value):
        return True  # An oob_score function. Its result is saved, but code never is.
    if isinstance(value, np.random.RandomState):
        return None  # The fit has already moved it on, so it could not repeat that fit.
    return value.item() if isinstance(value, np.generic) else value


def _from_json(value: Any) -> Any:
    match value:
        case {"pairs": pairs}:
            return dict(map(tuple, pairs))
        case {"tuple": items}:
            return tuple(map(_from_json, items))
        case {"float": text}:
            return float(text)
        case list():
            return list(map(_from_json, value))
    return value


def _classes_to_json(classes: Array) -> dict[str, Any]:
    labels = _to_json(classes)
    if not all(isinstance(label, str | int | float) for label in labels):
        raise TypeError("Only class labels that are text, numbers or booleans can be saved.")
    return {"labels": labels, "dtype": "U" if classes.dtype.kind == "U" else classes.dtype.name}


def _classes_from_json(saved: dict[str, Any]) -> Array:
    dtype = np.dtype(saved["dtype"])
    if dtype.kind not in "biufUO" or dtype.itemsize > 8:
        raise ValueError("its class labels are of an unknown type")
    classes = np.array(saved["labels"], dtype)
    if classes.ndim != 1 or not len(classes) or len(set(classes.tolist())) != len(classes):
        raise ValueError("its class labels are not valid")
    return classes


def saved_array(state: State, key: str, shape: tuple[int, ...], least: float = -np.inf) -> Array:
    """One of a file's float arrays, which must be finite, of this shape, and at least `least`."""
    array = state[key]
    if array.dtype != np.float64 or array.shape != shape:
        raise ValueError(f"its {key} have the wrong shape or type")
    if not (np.isfinite(array).all() and (array >= least).all()):
        raise ValueError(f"its {key} are out of range")
    return array
