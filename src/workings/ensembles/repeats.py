"""Many members may have the same thing to say. It is said once."""

import re
import threading
import warnings
from collections.abc import Callable
from contextlib import nullcontext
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


def with_unconverged(function: Callable[..., Any], *arguments: Any) -> tuple[Any, list[str]]:
    """The result, and the messages that the thread which called `fit` has to pass on."""
    with collecting_unconverged() as said:
        return function(*arguments), said


def warning_once(function: Callable[..., Any], *arguments: Any) -> Any:
    """Hold back the warnings of a call, and then give each of them once."""
    recorder: Any = warnings.catch_warnings(record=True) if _is_alone() else nullcontext([])
    with recorder as caught:
        result, unconverged = with_unconverged(function, *arguments)
    for position in _distinct([str(one.message) for one in caught]):
        warn(str(caught[position].message), caught[position].category)
    for position in _distinct(unconverged):
        warn_unconverged(unconverged[position])
    return result
