"""Many members may have the same thing to say. It is said once."""

import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from workings.base.convergence import collecting_unconverged, warn_unconverged
from workings.engines.threads import thread_count
from workings.notices import warn

_NUMBER = re.compile(r"\d[\d.,]*(e[-+]?\d+)?")


def _is_alone() -> bool:
    """Python's record of warnings is shared, so it must not be swapped under other threads."""
    return threading.current_thread() is threading.main_thread() and thread_count(2) > 1


def _distinct(messages: list[str]) -> list[int]:
    """Where each message first comes, of those that differ in more than their numbers."""
    firsts: dict[str, int] = {}
    for position, message in enumerate(messages):
        firsts.setdefault(_NUMBER.sub("", message), position)
    return list(firsts.values())


@contextmanager
def warning_once() -> Iterator[None]:
    """Hold back the warnings of the block, and then give each of them once."""
    recorder: Any = warnings.catch_warnings(record=True) if _is_alone() else nullcontext([])
    with recorder as caught, collecting_unconverged() as unconverged:
        yield
    for position in _distinct([str(one.message) for one in caught]):
        warn(str(caught[position].message), caught[position].category)
    for position in _distinct(unconverged):
        warn_unconverged(unconverged[position])


def with_unconverged(function: Callable[[Any], Any], task: Any) -> tuple[Any, list[str]]:
    """For a task on another thread, whose messages its caller has to pass on."""
    with collecting_unconverged() as said:
        return function(task), said
