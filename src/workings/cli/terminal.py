"""Notices and progress, which go to standard error, and JSON, which goes to standard output."""

import io
import json
import logging
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field
from typing import Any

_QUIET_SECONDS, _SECONDS_BETWEEN_LINES = 3, 10


@dataclass
class Transcript:
    """The command that is running and its notes so far, for a report."""

    arguments: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


transcript = Transcript()


def notice(message: str, level: str = "note") -> None:
    from workings.steps.blocks import printable

    if level == "note":
        transcript.notes.append(message)
    print(f"{level}: {printable(message)}", file=sys.stderr)


@contextmanager
def held_notices() -> Iterator[None]:
    """Print notices only if all goes well, so that an error stands alone."""
    with redirect_stderr(io.StringIO()) as held:
        yield
    sys.stderr.write(held.getvalue())


def let_ctrl_c_end_reads() -> None:
    """Once polars is imported, its handler resumes an interrupted read of standard input."""
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


class _Listener(logging.Handler):
    def __init__(self, show: Callable[[str], object]) -> None:
        super().__init__()
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        self._show(record.getMessage())


@contextmanager
def fit_progress(what: str) -> Iterator[None]:
    """Show what one long fit reports."""
    logger = logging.getLogger("workings.progress")
    with progress(what) as report:
        listener = _Listener(lambda message: report(message, 0, None))
        logger.setLevel(logging.INFO)
        logger.addHandler(listener)
        try:
            yield
        finally:
            logger.removeHandler(listener)
            logger.setLevel(logging.NOTSET)


@contextmanager
def progress(what: str) -> Iterator[Callable[[str, int, int | None], None]]:
    """A bar on a terminal. Elsewhere, a line now and then if the work is long."""
    if not sys.stderr.isatty():
        due = time.monotonic() + _QUIET_SECONDS

        def log(name: str, done: int, total: int | None) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + _SECONDS_BETWEEN_LINES
                notice(f"{done} of {total} fits done, now {name}" if total else name, "progress")

        yield log
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
    )
    with bars.Progress(
        *columns,
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(what, total=None)
        yield lambda name, done, total: bar.update(
            task, description=name, completed=done, total=total
        )
