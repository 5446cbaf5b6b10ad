"""From the WORLD argument of `workings rl` to a map, a model, an environment or a log."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from workings.cli import inputs
from workings.cli.terminal import notice
from workings.notices import counted, listed, suggestion
from workings.reinforcement import environments, examples
from workings.reinforcement.columns import column_key
from workings.reinforcement.grid_world import GridWorld
from workings.reinforcement.mdp import MDP
from workings.reinforcement.spaces import DEFAULT_DISCOUNT
from workings.table.schema import label_key

MAP_PARAMETERS = tuple(inspect.signature(GridWorld).parameters)[1:]
_GYMNASIUM_ID = re.compile(r"([\w-]+/)?[\w.-]+-v\d+")
_LARGEST_MAP = 1 << 24  # Bytes.


@dataclass(frozen=True)
class Setting:
    name: str
    world: Any  # What an agent learns from.
    model: MDP | None  # What a plan is made from, if it is known.
    parameters: Mapping[str, Any]  # Those left for the method.

    @property
    def is_log(self) -> bool:
        return isinstance(self.world, pl.DataFrame)

    @property
    def usual_method(self) -> str:
        return "q-learning" if "action" in map(column_key, self.world.columns) else "td"


def _map_text(path: Path) -> str | None:
    """None if it is a table: that names a column state, which no map can."""
    if path.suffix.lower() not in ("", ".txt", ".map") or not path.is_file():
        return None
    with path.open("rb") as file:
        content = file.read(_LARGEST_MAP + 1)
    is_wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = content.decode("utf-16" if is_wide else "utf-8-sig", "replace")
    if "state" in text.casefold():
        return None
    if len(content) > _LARGEST_MAP:
        raise ValueError(f"{path} is too large for a map: the limit is {_LARGEST_MAP >> 20} MB.")
    return text


def _table(file: str, reading: Mapping[str, Any]) -> pl.DataFrame:
    found = inputs.read(file, replace(inputs.reading_options(reading, True), keep_case=True))
    table = found.table
    notice(f"Read {counted(table.height, 'transition')}.")
    for note in found.notes:
        notice(note)
    by_key = {column_key(name): name for name in table.columns}
    for key in "reward", "probability":
        if problem := found.problems.get(by_key.get(key, "")):
            raise ValueError(problem)
    # Columns that share labels must spell them alike, so if their types differ both are text.
    for key in "state", "action":
        names = [by_key[own] for own in (key, f"next_{key}") if own in by_key]
        kinds = {table[name].dtype for name in names} - {pl.Null}
        if len(kinds) > 1 and not all(kind.is_numeric() for kind in kinds):
            table = table.with_columns(
                pl.when(table[name].is_not_null())
                .then(found.grid.cells[name].cast(pl.String).str.strip_chars())
                .alias(name)
                for name in names
            )
    return table


def _note_near_labels(table: pl.DataFrame) -> None:
    """They stay apart, since a and A are common names for different states."""
    for kind in "state", "action":
        columns = (c for c in table if column_key(c.name) in (kind, f"next_{kind}"))
        labels = {x for c in columns if c.dtype == pl.String for x in c.unique().drop_nulls()}
        counts = Counter(map(label_key, labels))
        if near := sorted(label for label in labels if counts[label_key(label)] > 1):
            notice(f"These {kind}s differ only by case or padding, and stay apart: {listed(near)}.")


def _without(given: Mapping[str, Any], names: Any) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name not in names}


def _from_table(file: str, given: Mapping[str, Any], reading: Mapping[str, Any]) -> Setting:
    table = _table(file, reading)
    if not reading["keep_case"]:
        _note_near_labels(table)
    if "probability" not in map(column_key, table.columns):
        return Setting(file, table, None, given)
    model = MDP(table, discount=given.get("discount", DEFAULT_DISCOUNT))
    return Setting(file, model, model, _without(given, ["discount"]))


@contextmanager
def opened(name: str, given: Mapping[str, Any], reading: Mapping[str, Any]) -> Iterator[Setting]:
    path, short = Path(name), name.removeprefix("sample:")
    is_file = name == "-" or (path.exists() and not path.is_dir())
    drawing = _map_text(path) if is_file else None
    if is_file and drawing is None:
        yield _from_table(name, given, reading)
        return
    if options := [key for key, value in reading.items() if value not in (None, [])]:
        raise ValueError(f"--{options[0].replace('_', '-')} is for tables, and {name} is not one.")
    if drawing is not None or short in examples.NAMES:
        own = {key: value for key, value in given.items() if key in MAP_PARAMETERS}
        model = MDP.named(short, **own) if drawing is None else GridWorld(drawing, **own)
        yield Setting(short, model, model, _without(given, own))
        return
    if not _GYMNASIUM_ID.fullmatch(name):
        raise ValueError(
            f"{name} is not a file, a Gymnasium id such as Taxi-v4, or a built-in world. "
            f"{suggestion(short, examples.NAMES)}"
        )
    try:
        environments.require_gymnasium()
    except ModuleNotFoundError as error:
        raise ValueError(str(error)) from None
    with environments.opened(name) as environment:
        discount = given.get("discount", DEFAULT_DISCOUNT)
        known = None if environment.why_no_model() else environment.model(discount)
        yield Setting(name, environment, known, given)
