"""A model typed in a TOML file, whose keys are the arguments of `from_probabilities`."""

import tomllib
from pathlib import Path
from typing import Any

from workings.notices import listed, suggestion
from workings.sequences.categorical import CategoricalHMM
from workings.sequences.gaussian import GaussianHMM

_MOST_BYTES = 1 << 20
_CATEGORICAL_KEYS = "start", "transitions", "emissions"
_GAUSSIAN_KEYS = "start", "transitions", "means", "variances"


def _sequences(observed: Any) -> list[list[Any]]:
    is_nested = isinstance(observed, list) and all(isinstance(item, list) for item in observed)
    sequences = observed if is_nested else [observed]
    for sequence in sequences:
        if not isinstance(sequence, list) or any(isinstance(i, list | dict) for i in sequence):
            raise ValueError("observed must be a list of observations, or a list of such lists.")
    return sequences


def _parse(content: bytes) -> tuple[Any, list[list[Any]]]:
    if len(content) > _MOST_BYTES:
        raise ValueError("it is over 1 MB, which is the limit for typed probabilities.")
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    given = tomllib.loads(content.decode("utf-16" if is_wide else "utf-8-sig"))
    observed, is_gaussian = _sequences(given.pop("observed", [])), "means" in given
    needed = _GAUSSIAN_KEYS if is_gaussian else _CATEGORICAL_KEYS
    allowed = [*needed, "states", "observed"] + ["symbols"] * (not is_gaussian)
    if strangers := [key for key in given if key not in allowed]:
        raise ValueError(
            f"there is no setting {strangers[0]!r}. {suggestion(strangers[0], allowed)}"
        )
    if absent := [key for key in needed if key not in given]:
        raise ValueError(f"it lacks {listed(absent)}. A plain key must come before any [table].")
    if odd := [key for key, value in given.items() if not isinstance(value, list | dict)]:
        raise ValueError(f"{odd[0]} must be a list or a table.")
    return (GaussianHMM if is_gaussian else CategoricalHMM).from_probabilities(**given), observed


def read_toml(path: Path) -> tuple[Any, list[list[Any]]]:
    """The model, and any sequences under the key `observed`."""
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    try:
        return _parse(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path}: {str(error).removesuffix('.')}.") from None
