"""What the user says about a file, and what a model remembers of its training file."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from workings.files.limits import UnreadableError
from workings.notices import suggestion
from workings.table.schema import Schema, label_key

FORMATS = ("csv", "arff", "xlsx", "parquet", "jsonl", "libsvm")


@dataclass(frozen=True)
class Habits:
    """How a training file was written. It settles what a short file for prediction cannot show."""

    missing: Sequence[str] = ()
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    headerless_names: Sequence[str] = ()  # Every column, if the file had no header.
    keep_case: bool = False

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> "Habits":
        habits = cls(**saved)
        texts = [*habits.missing, *habits.headerless_names, habits.encoding or ""]
        are_texts = all(isinstance(text, str) for text in texts)
        if not are_texts or habits.decimal not in (None, ".", ","):
            raise ValueError("its record of the training file is not valid")
        return habits


@dataclass(frozen=True)
class Options:
    """`read_table` describes these. None leaves a choice to the reader."""

    nominal: Sequence[str] = ()
    ordinal: Mapping[str, Sequence[str]] = field(default_factory=dict)
    missing: Sequence[str] = ()
    ignore: Sequence[str] = ()
    encoding: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    keep_case: bool = False
    format: str | None = None
    title_rows: int | None = None
    footer_rows: int | None = None
    # Of the model that the table is for.
    schema: Schema | None = None
    target: str | None = None
    habits: Habits = field(default_factory=Habits)
    # Whether a column that cannot be typed is kept as text, with its problem noted.
    lenient: bool = False
    as_flags: bool = False

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if min(self.title_rows or 0, self.footer_rows or 0) < 0:
            raise ValueError("The number of title or footer rows cannot be negative.")
        if self.format not in (None, *FORMATS):
            raise ValueError(
                f"There is no format {self.format!r}. {suggestion(str(self.format), FORMATS)}"
            )
        if self.delimiter is not None and (
            len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'
        ):
            raise ValueError(f"The delimiter must be one plain character, not {self.delimiter!r}.")

    def like(self, model: Any) -> "Options":
        """These options, for a table that a fitted model is to be given."""
        habits = getattr(model, "file_habits_", Habits())
        return replace(
            self,
            schema=model.schema_,
            target=model.target_name_,
            habits=habits,
            missing=[*self.missing, *habits.missing],
            keep_case=self.keep_case or habits.keep_case,
        )

    def spell(self, name: str, value: Any) -> str:
        """An option as this user would type it: as a flag, or as a keyword."""
        if not self.as_flags:
            return f"{name}={[value] if name in ('missing', 'nominal', 'ignore') else value!r}"
        if isinstance(value, bool):
            opposite = "month-first" if name == "day_first" else f"no-{name}"
            return "--" + (name.replace("_", "-") if value else opposite)
        text = str(value)[:60]
        if name in ("nominal", "ignore", "keep") and "," in text:
            text = f'"{text}"'
        return f"--{name.replace('_', '-')} {shlex.quote(text)}"


def find_name(wanted: str, names: Iterable[str], what: str = "column") -> str:
    """The name that the user means, forgiving case and padding."""
    names = list(names)
    alike = (
        [wanted]
        if wanted in names
        else [name for name in names if label_key(name) == label_key(wanted)]
    )
    if len(alike) != 1:
        raise UnreadableError(f"there is no {what} {wanted!r}. {suggestion(wanted, names)}")
    return alike[0]


def find_column(wanted: str, names: Iterable[str], context: str) -> str:
    """`find_name` once a table is read, when `context` starts the error in place of a file."""
    try:
        return find_name(wanted, names)
    except UnreadableError as error:
        raise ValueError(f"{context}, {error}") from None
