"""The conversation of `workings label`. It goes to standard error, like any other prompt."""

import shutil
import sys
import textwrap
from contextlib import suppress

import polars as pl

from workings.cli.terminal import let_ctrl_c_end_reads, print_json
from workings.labelling.interview import Interview
from workings.labelling.ledger import Ledger, find_label
from workings.notices import counted, listed, suggestion
from workings.steps.blocks import printable

_MOST_COLUMNS, _MOST_CHOICES, _LONGEST_CELL, _LONGEST_NAME = 100, 60, 2000, 30
_COMMANDS = ("skip", "undo", "why", "new", "quit")
_HELP = ":s skips, :u undoes, :w shows why, :n LABEL adds a label, and :q stops."


def _say(text: str = "", indent: str = "", hanging: str = "") -> None:
    width = max(shutil.get_terminal_size().columns - 1, len(hanging) + 20)
    wrapped = textwrap.fill(
        printable(text), width, initial_indent=indent, subsequent_indent=hanging
    )
    print(wrapped or indent.rstrip(), file=sys.stderr)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _are_numbered(choices: list[str]) -> bool:
    """Not if a number could be taken for a label."""
    return not any(label.strip("+-").replace(".", "", 1).isdecimal() for label in choices)


def _show_row(ledger: Ledger, cells: pl.DataFrame, row: int) -> None:
    names = [_cut(printable(name), _LONGEST_NAME) for name in cells.columns[:_MOST_COLUMNS]]
    width, choices = max(map(len, names)) + 2, ledger.choices
    _say()
    _say(f"Row {row + 1:,} of {cells.height:,} ({len(ledger.answers):,} answered)")
    for name, cell in zip(names, cells.row(row), strict=False):
        text = "" if cell is None else _cut(str(cell), _LONGEST_CELL)
        _say(text, "  " + name.ljust(width), " " * (width + 2))
    if cells.width > len(names):
        _say(f"Not shown: {counted(cells.width - len(names), 'more column')}.")
    form = "[{0}] {1}" if _are_numbered(choices) else "{1}"
    offered = [form.format(*pair) for pair in enumerate(choices[:_MOST_CHOICES], 1)]
    more = f" and {len(choices) - len(offered):,} more" * (len(choices) > len(offered))
    _say(f"Labels: {', '.join(offered) or 'none yet'}{more}", hanging="  ")


def _label_meant(text: str, choices: list[str]) -> str | None:
    is_number = text.isdecimal() and len(text) < 9 and 1 <= int(text) <= len(choices)
    by_number = choices[int(text) - 1] if is_number and _are_numbered(choices) else None
    return find_label(text, choices) or by_number


def _read_line(ledger: Ledger) -> str:
    print(f"{printable(ledger.target)}> ", end="", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()


def _command_in(text: str) -> tuple[str, str]:
    """Its full name, if there is one, and what follows it."""
    word, _, rest = text[1:].partition(" ") if text.startswith(":") else ("", "", "")
    names = (name for name in _COMMANDS if word and name.startswith(word.lower()))
    return next(names, ""), rest.strip()


def _read_reply(interview: Interview, ledger: Ledger) -> tuple[str, str | None]:
    """Ask until there is a label to store, or a command that leaves this row."""
    choices, unknown = ledger.choices, ""
    while True:
        text = _read_line(ledger)
        command, rest = _command_in(text)
        if (label := _label_meant(text, choices)) is not None:
            return "answer", label
        if printable(text) != text:
            _say("That has a control character in it, perhaps from an arrow key. Type it again.")
        elif command in ("skip", "undo", "quit"):
            return command, None
        elif command == "new" and (new := rest or unknown):
            return "answer", find_label(new, choices) or new
        elif command == "why":
            print(f"\n{interview.why()}\n", file=sys.stderr)
        elif not text or text.startswith(":"):
            _say(f"Type a label. {_HELP}")
        else:
            unknown, hint = text, f"{suggestion(text, choices)} " * bool(choices)
            _say(f"{listed([text])} is not a label yet. {hint}To add it, type :n.")


def _next_reply(
    interview: Interview, ledger: Ledger, cells: pl.DataFrame
) -> tuple[str, str | None]:
    if (row := interview.next_row()) is not None:
        _show_row(ledger, cells, row)
        return _read_reply(interview, ledger)
    again = " To go back to those that were skipped, add --skipped." * bool(ledger.skipped)
    _say(f"No row is left to ask about.{again}")
    if not ledger.placed:
        return "quit", None
    _say("Press Enter to finish, or type :u to undo.")
    return "undo" if _command_in(_read_line(ledger))[0] == "undo" else "quit", None


def _act(interview: Interview, command: str, label: str | None) -> None:
    if command != "undo":
        interview.answer(label)
        _say("Skipped." if label is None else f"Stored {label!r}.")
    elif (undone := interview.undo()) is None:
        _say("There is nothing to undo.")
    else:
        row, label = undone
        what = "the skip of" if label is None else f"{label!r} for"
        _say(f"Took back {what} row {row + 1:,}.")


def ask(interview: Interview, ledger: Ledger, cells: pl.DataFrame) -> None:
    """Until no row is left or the person stops, which loses nothing however they do it."""
    if interview.next_row() is not None:
        interview.rehearse()
        _say(f"Each answer is stored at once in {ledger.journal.path}. {_HELP}")
    let_ctrl_c_end_reads()
    with suppress(EOFError, KeyboardInterrupt):
        while (reply := _next_reply(interview, ledger, cells))[0] != "quit":
            _act(interview, *reply)
    _say()


def print_tally(ledger: Ledger, as_json: bool) -> None:
    labels = ledger.labels
    n_answered, n_open = len(ledger.answers), labels.count(None)
    n_given, n_skipped = len(labels) - n_answered - n_open, len(ledger.skipped)
    if as_json:
        counts = {"given": n_given, "answered": n_answered, "unlabelled": n_open}
        where = {"skipped": n_skipped, "answers": str(ledger.journal.path)}
        print_json({"target": ledger.target} | counts | where)
    else:
        print(
            f"Of {counted(len(labels), 'row')}: {n_given:,} labelled in the table, "
            f"{n_answered:,} answered, {n_open:,} unlabelled ({n_skipped:,} skipped)."
        )
