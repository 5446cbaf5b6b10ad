"""Give every column of a grid its type, and say what was understood."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from workings.engines.threads import parallel_map
from workings.files import content, limits
from workings.files.column_types import ColumnTyper, Typed
from workings.files.conventions import Conventions
from workings.files.grid import Grid
from workings.files.limits import UnreadableError
from workings.files.numbers import without_codes
from workings.files.options import Habits, Options, find_name
from workings.files.plain_numbers import plain_numbers
from workings.notices import listed
from workings.table.schema import CONTINUOUS, Column, Kind, label_key

_ROWS_WORTH_THREADS = 5000
_NOMINAL = Column(Kind.NOMINAL)


@dataclass(frozen=True)
class Reading:
    table: pl.DataFrame
    grid: Grid  # The cells as they were written.
    notes: list[str]
    problems: Mapping[str, str]  # By column: why it could only be kept as text, if that is allowed.
    habits: Habits


def _model_names(names: list[str], options: Options) -> dict[str, str]:
    """For each of the file's columns that the model uses, the model's spelling of its name."""
    if options.schema is None or options.schema.names is None:
        return {}
    by_key, exact = defaultdict(list), set(names)
    for name in names:
        by_key[label_key(name)].append(name)
    found = {
        name: [name] if name in exact else by_key[label_key(name)] for name in options.schema.names
    }
    return {alike[0]: name for name, alike in found.items() if len(alike) == 1}


def _wanted_columns(
    grid: Grid, model_names: Mapping[str, str], options: Options
) -> dict[str, Column]:
    names = grid.cells.columns
    wanted = {name: Column(kind) for name, kind in grid.declared.items()}
    if options.schema and options.schema.names:
        position_of = {name: position for position, name in enumerate(options.schema.names)}
        for own, name in model_names.items():
            column = options.schema[position_of[name]]
            wanted[own] = _NOMINAL if column.kind == Kind.EMPTY else column
    wanted |= {find_name(name, names): _NOMINAL for name in options.nominal}
    for name, levels in options.ordinal.items():
        if (
            isinstance(levels, str)
            or len({label_key(str(level)) for level in levels}) != len(levels)
            or not levels
        ):
            raise ValueError(
                f"The levels of {name!r} must be a list of distinct labels, lowest first."
            )
        wanted[find_name(name, names)] = Column(Kind.ORDINAL, tuple(map(str, levels)))
    return wanted


def _by_item(
    columns: Mapping[str, Typed], items: Callable[[Typed], Sequence[str]]
) -> dict[str, list[str]]:
    found = defaultdict(list)
    for name, column in columns.items():
        for item in items(column):
            found[item].append(name)
    return found


def _notes(columns: Mapping[str, Typed], options: Options) -> Iterator[str]:
    for token, names in _by_item(columns, lambda column: column.gap_tokens).items():
        yield f"Read {token!r} as missing in {listed(names, 4)}."
    for token, names in _by_item(columns, lambda column: column.suspects).items():
        yield (
            f"Kept {token!r} as a label in {listed(names, 4)}. If it means missing, "
            f"use {options.spell('missing', token)}."
        )
    for name, column in columns.items():
        if column.merged:
            pairs = [f"{listed([a])} as {listed([b])}" for a, b in list(column.merged.items())[:3]]
            more = f", and {len(column.merged) - 3:,} more" if len(column.merged) > 3 else ""
            yield (
                f"In {name!r}, labels that differ only by case or padding are one: "
                f"read {', '.join(pairs)}{more}."
            )
        if column.remark:
            yield column.remark[0].upper() + column.remark[1:]


def _check_cell_lengths(grid: Grid) -> None:
    longest = grid.cells.select(pl.col(pl.String).str.len_bytes().max())
    for name, length in zip(longest.columns, longest.row(0) if longest.width else (), strict=True):
        if (length or 0) > limits.MOST_CELL_BYTES:
            raise limits.cell_too_long(grid.place_of(grid.cells[name].str.len_bytes(), length))


class _TableTyper:
    def __init__(self, grid: Grid, options: Options) -> None:
        self.grid, self.options = grid, options
        ignored = {find_name(name, grid.cells.columns) for name in options.ignore}
        self.texts = {column.name: column for column in grid.cells if column.name not in ignored}
        self.model_names = _model_names(grid.cells.columns, options)
        self.wanted = _wanted_columns(grid, self.model_names, options)
        self.problems: dict[str, str] = {}

    def passes_through(self, name: str) -> bool:
        """Whether the file is read for a model that does not use this column."""
        return bool(self.model_names) and name not in self.model_names

    def candidates(self) -> dict[str, Typed]:
        """Each column's possible readings."""
        open_to_numbers = [
            column
            for name, column in self.texts.items()
            if column.dtype == pl.String and self.wanted.get(name, CONTINUOUS) == CONTINUOUS
        ]
        by_hand = bool(self.grid.delimiter)
        typed = plain_numbers(pl.DataFrame(open_to_numbers), self.options, by_hand=by_hand)
        others = [name for name in self.texts if name not in typed]
        n_jobs = None if self.grid.cells.height > _ROWS_WORTH_THREADS else 1
        typed |= zip(others, parallel_map(self._type, others, n_jobs), strict=True)
        return {name: typed[name] for name in self.texts}

    def settle(self, name: str, column: Typed, conventions: Conventions) -> pl.Series:
        try:
            reading = conventions.choose(column, self.texts[name])
            values = without_codes(column.readings[reading], self.options.missing)
        except UnreadableError as error:
            values = self._as_text(name, error)
        return values.alias(self.model_names.get(name, name))

    def _type(self, name: str) -> Typed:
        options = self.options
        if self.passes_through(name):
            options = replace(options, keep_case=True)
        try:
            return ColumnTyper(self.texts[name], self.wanted.get(name), self.grid, options).type()
        except UnreadableError as error:
            return Typed({None: self._as_text(name, error)})

    def _as_text(self, name: str, error: UnreadableError) -> pl.Series:
        # A column that the model does not use cannot stop a prediction.
        if not (self.options.lenient or self.passes_through(name)):
            raise error
        self.problems[name] = str(error)
        return self.texts[name]


def type_columns(grid: Grid, encoding: str | None, options: Options) -> Reading:
    typer = _TableTyper(grid, options)
    _check_cell_lengths(grid)
    columns = typer.candidates()
    used = {name: column for name, column in columns.items() if not typer.passes_through(name)}
    conventions = Conventions(list(used.values()), grid, options)
    table = pl.DataFrame([typer.settle(*named, conventions) for named in columns.items()])

    notes = []
    if encoding and not options.encoding:
        option = options.spell("encoding", "NAME")
        notes.append(f"Read as {encoding} text. If that is wrong, use {option}.")
    comma_matters = any("," in column.readings for column in columns.values())
    if conventions.decimal == "," and comma_matters and not options.decimal:
        notes.append("Read the comma as the decimal mark.")
    notes += [*grid.notes, *_notes(used, options)]

    habits = Habits(
        list(options.missing),
        conventions.decimal,  # type: ignore[arg-type]
        conventions.day_first,  # type: ignore[arg-type]
        encoding if encoding in content.CODE_PAGES else None,
        [] if grid.has_header else grid.cells.columns,
        options.keep_case,
    )
    return Reading(table, grid, notes, typer.problems, habits)
