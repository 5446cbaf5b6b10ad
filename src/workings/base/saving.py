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
from workings.base.model import Facts, Model, State
from workings.base.plain import from_plain, public_class, public_name, to_plain
from workings.engines.compiling import Array
from workings.files.atomic import written_atomically
from workings.files.options import Habits

FORMAT_VERSION = 1
_HEADER = "model.json"
_FORMAT_NAME = "workings model"


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file. If writing fails, any file already there is untouched."""
    arrays: dict[str, Array] = {}
    header = {"format": _FORMAT_NAME, "version": FORMAT_VERSION, "written_by": workings.__version__}
    header |= _entry(model, {}, "", arrays)
    habits = getattr(model, "file_habits_", None)
    header["file"] = habits and habits.to_json()
    with written_atomically(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, allow_nan=False))
        for key, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{key}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), False)


def _entry(model: Model, outer: Facts, folder: str, arrays: dict[str, Array]) -> dict[str, Any]:
    """A model's part of the header. A member leaves out the facts that it shares with its owner."""
    name = public_name(model)
    model.require_fitted()
    facts = model.saved_facts()
    entry = {
        "class": name,
        "parameters": {key: to_plain(value) for key, value in model.parameters_in_use.items()},
        **{key: value for key, value in facts.items() if key not in outer or outer[key] != value},
    }
    arrays.update((folder + key, array) for key, array in model.saved_state().items())
    if members := model.saved_members():
        entry["members"] = [
            _entry(member, facts, f"{folder}{place}/", arrays)
            for place, member in enumerate(members)
        ]
    return entry


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. A damaged or foreign file raises ValueError."""
    with Path(path).open("rb") as file:
        try:
            header, state = _read_archive(file)
            if header["version"] <= FORMAT_VERSION:
                return _from_file(header, state)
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


def _build(entry: Facts, folder: str, folders: dict[str, dict[str, Array]]) -> Model:
    parameters = {key: from_plain(value) for key, value in entry["parameters"].items()}
    model = public_class(entry["class"])(**parameters)
    with model.fitting():
        model.restore_facts(entry)
        shared = {key: value for key, value in entry.items() if key != "members"}
        model.restore_members(
            [
                _build(shared | member, f"{folder}{place}/", folders)
                for place, member in enumerate(entry.get("members", ()))
            ]
        )
        model.restore_state(folders.get(folder, {}))
    return model


def _from_file(header: Facts, arrays: State) -> Model:
    folders: dict[str, dict[str, Array]] = {}
    for path, array in arrays.items():
        folder, slash, key = path.rpartition("/")
        folders.setdefault(folder + slash, {})[key] = array
    model = _build(header, "", folders)
    if header["file"] is not None:
        model.file_habits_ = Habits.from_json(header["file"])
    return model


def saved_array(state: State, key: str, shape: tuple[int, ...], least: float = -np.inf) -> Array:
    """One of a file's float arrays, which must be finite, of this shape, and at least `least`."""
    array = state[key]
    if array.dtype != np.float64 or array.shape != shape:
        raise ValueError(f"its {key} have the wrong shape or type")
    if not (np.isfinite(array).all() and (array >= least).all()):
        raise ValueError(f"its {key} are out of range")
    return array
