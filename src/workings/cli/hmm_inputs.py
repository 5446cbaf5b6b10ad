"""From the arguments of `workings hmm` to a model and its sequences."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from workings.base.saving import load
from workings.cli import inputs
from workings.cli.terminal import held_notices, notice
from workings.engines.compiling import Array
from workings.files.options import Habits, Options
from workings.files.table_types import Reading
from workings.notices import counted, listed, warn
from workings.sequences.categorical import CategoricalHMM
from workings.sequences.gaussian import GaussianHMM
from workings.sequences.toml_file import read_toml
from workings.table.columns import label_text
from workings.table.schema import label_key

_GAPS = "", "?"


class Columns(NamedTuple):
    symbol: str | None
    values: list[str] | None
    sequence: str | None
    state: str | None


@dataclass(frozen=True)
class Data:
    """Each sequence's rows are together, in the order that they had."""

    X: Any  # A series of symbols, or a frame of numbers.
    ids: pl.Series
    lengths: Array
    states: pl.Series | None = None
    found: Reading | None = None
    order: Array | None = None  # The file's row for each of these, if any has moved.
    sequence_name: str | None = None

    @property
    def habits(self) -> Habits:
        return Habits() if self.found is None else self.found.habits

    @property
    def bounds(self) -> Array:
        return np.concatenate([[0], self.lengths.cumsum()])


def read_model(path: Path) -> tuple[Any, list[list[Any]] | None]:
    """Also the sequences that a TOML file gives, if any."""
    if path.suffix.lower() == ".toml":
        return read_toml(path)
    if not isinstance(model := load(path), CategoricalHMM | GaussianHMM):
        raise ValueError(f"{path} holds a {type(model).__name__}, not a hidden Markov model.")
    return model, None


def _items(text: str, symbols: set[str]) -> list[str]:
    """Between commas, or else spaces. Symbols of one letter need neither."""
    items = inputs.split_list(text) if "," in text else text.split()
    is_run_together = len(items) == 1 and text not in symbols and set(text) <= {*symbols, "?"}
    return list(text) if is_run_together else items


def _typed_sequences(sequences: list[list[Any]], model: Any) -> Data:
    if not all(sequences):
        raise ValueError("A sequence needs at least one observation.")
    known = set() if model is None else set(model.names.features)
    items = [
        None if item in _GAPS and item not in known else item for each in sequences for item in each
    ]
    X: Any = pl.Series("symbol", [None if i is None else label_text(i) for i in items], pl.String)
    if isinstance(model, GaussianHMM):
        if len(names := model.names.features) > 1:
            raise ValueError(f"This model observes {listed(names)} together. Give it a table.")
        numbers = X.cast(pl.Float64, strict=False)
        if len(odd := X.filter(numbers.is_null() & X.is_not_null())):
            raise ValueError(f"This model observes numbers, not {listed(odd.to_list(), 3)}.")
        X = numbers.alias(names[0]).to_frame()
    ids = pl.Series("sequence", range(1, len(sequences) + 1))
    return Data(X, ids, np.array(list(map(len, sequences))))


def _for_model(columns: Columns, options: Options, model: Any) -> tuple[Columns, Options]:
    """What the model remembers fills in for what was not said."""
    is_categorical = isinstance(model, CategoricalHMM)
    if columns.values if is_categorical else columns.symbol:
        right = "labels. Use --symbol" if is_categorical else "numbers. Use --value"
        raise ValueError(f"This model observes {right}.")
    habits, features = getattr(model, "file_habits_", Habits()), model.names.features
    has_cases = is_categorical and len(set(map(label_key, features))) < len(features)
    options = replace(
        options,
        habits=habits,
        missing=[*options.missing, *habits.missing],
        keep_case=options.keep_case or habits.keep_case or has_cases,
    )
    if is_categorical:
        return columns._replace(symbol=columns.symbol or model.symbol_name_), options
    return columns._replace(values=columns.values or model.schema.names), options


def _observations(found: Reading, columns: Columns, model: Any) -> Any:
    table = found.table
    if columns.symbol is not None:
        symbols = table[inputs.column_named(columns.symbol, table.columns, "--symbol")]
        amounts = symbols.unique().drop_nulls().cast(pl.String).cast(pl.Float64, strict=False)
        if model is None and not amounts.has_nulls() and (amounts % 1 > 0).any():
            raise ValueError(f"{symbols.name!r} holds measurements. Use --value, not --symbol.")
        return symbols
    if not columns.values:
        raise ValueError(
            "Say which column is observed: --symbol for labels, or --value for numbers. "
            f"The columns are {listed(table.columns, 12)}."
        )
    names = [inputs.column_named(name, table.columns, "--value") for name in columns.values]
    if len(set(names)) < len(names):
        raise ValueError(f"--value names a column twice: {listed(names, 12)}.")
    if unreadable := [name for name in names if name in found.problems]:
        raise ValueError(found.problems[unreadable[0]])
    X = pl.DataFrame([table[name] for name in names])
    if texts := [column.name for column in X if not column.dtype.is_numeric()]:
        raise ValueError(
            f"--value takes numbers, and {texts[0]!r} is not. For labels, use --symbol."
        )
    if model is not None and set(own := model.names.features) != set(names):
        if len(own) != len(names):
            raise ValueError(f"The model observes {counted(len(own), 'column')}: {listed(own)}.")
        X.columns = own if model.schema.names else names
    return X


def _grouped(data: Data, ids: pl.Series) -> Data:
    if ids.has_nulls():
        row = ids.is_null().arg_true()[0] + 1
        raise ValueError(f"Row {row:,} has no {ids.name}, so it is in no sequence.")
    rows = pl.DataFrame({"id": ids}).with_row_index("row")
    groups = rows.group_by("id", maintain_order=True).agg("row")
    order = groups["row"].explode().to_numpy()
    data = replace(
        data,
        ids=groups["id"].cast(pl.String).alias(ids.name),
        lengths=groups["row"].list.len().to_numpy().astype(np.int64),
        sequence_name=ids.name,
    )
    if (order[1:] > order[:-1]).all():
        return data
    notice(f"Brought the rows of each {ids.name} together, in the order that they came.")
    states = None if data.states is None else data.states[order]
    return replace(data, X=data.X[order], states=states, order=order)


def _note_disorder(table: pl.DataFrame, data: Data) -> None:
    """A table may have several times, such as ordered and delivered. One in order is enough."""
    falls = {}
    for column in table.select(pl.selectors.date() | pl.selectors.datetime()):
        times = column.to_numpy() if data.order is None else column.to_numpy()[data.order]
        is_earlier = times[1:] < times[:-1]
        is_earlier[data.bounds[1:-1] - 1] = False
        falls[column.name] = int(is_earlier.sum())
    if falls and all(falls.values()):
        name = min(falls, key=falls.__getitem__)
        warn(
            f"{name!r} goes back in time at {counted(falls[name], 'row')}, but rows are taken in "
            "the order that they come. Sort the table, or name a --sequence column."
        )


def _file_sequences(file: str, columns: Columns, options: Options, model: Any) -> Data:
    named = [name for text in columns.values or () for name in inputs.split_list(text)]
    columns = columns._replace(values=named)
    if columns.symbol and named:
        raise ValueError("Give --symbol or --value, not both.")
    if model is not None:
        columns, options = _for_model(columns, options, model)
    labels = [name for name in (columns.symbol, columns.sequence, columns.state) if name]
    if len(set(roles := [*labels, *named])) < len(roles):
        raise ValueError(f"Each option must name a different column, not {listed(roles, 12)}.")
    found = inputs.read(file, replace(options, nominal=[*options.nominal, *labels]))
    table, names = found.table, found.table.columns
    for note in found.notes:
        notice(note)
    X, sequence = _observations(found, columns, model), columns.sequence
    if sequence is None and (remembered := getattr(model, "sequence_name_", None)):
        sequence = next((name for name in names if label_key(name) == label_key(remembered)), None)
        if sequence is None:
            notice(f"There is no column {remembered!r}, so the rows are taken as one sequence.")
    states = table[inputs.column_named(columns.state, names, "--state")] if columns.state else None
    data = Data(X, pl.Series("sequence", [1]), np.array([table.height]), states, found)
    if sequence is not None:
        data = _grouped(data, table[inputs.column_named(sequence, names, "--sequence")])
    _note_disorder(table, data)
    notice(f"Read {counted(table.height, 'row')}, in {counted(len(data.ids), 'sequence')}.")
    return data


def read_sequences(
    file: str | None,
    observed: list[str] | None,
    typed: list[list[Any]] | None,
    columns: Columns,
    reading: Mapping[str, Any],
    model: Any,
) -> Data:
    """From a file, or else from `--observed`, or else those `typed` in the model's file."""
    if file is not None:
        if observed:
            raise ValueError("Give a FILE or --observed, not both.")
        with held_notices():
            return _file_sequences(
                file, columns, inputs.reading_options(reading, lenient=True), model
            )
    if any(columns) or any(option is not None for option in reading.values()):
        raise ValueError("Options about columns, or about reading a table, need a FILE.")
    if observed:
        symbols = set(model.names.features) if isinstance(model, CategoricalHMM) else set()
        typed = [_items(text, symbols) for text in observed]
    if not typed:
        raise ValueError("Give a FILE of sequences, or one sequence such as --observed a,b,c.")
    return _typed_sequences(typed, model)
