"""Saying that a fit stopped short of its goal."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from sklearn.exceptions import ConvergenceWarning

from workings.notices import WorkingsWarning, warn

_collected: ContextVar[list[str] | None] = ContextVar("unconverged", default=None)


class UnconvergedWarning(WorkingsWarning, ConvergenceWarning):
    """A filter for either library's warnings catches it."""


def warn_unconverged(message: str) -> None:
    """Call it from the thread that called `fit`."""
    if (messages := _collected.get()) is None:
        warn(message, UnconvergedWarning)
    else:
        messages.append(message)


@contextmanager
def collecting_unconverged() -> Iterator[list[str]]:
    """For a workflow that makes many fits, and reports on them once."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)
