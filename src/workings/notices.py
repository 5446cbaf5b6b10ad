"""Warnings, progress, and the wording that messages share."""

import difflib
import logging
import sys
import warnings
from collections.abc import Iterable, Sequence
from types import FrameType

_LIBRARIES = "workings.", "sklearn."


class WorkingsWarning(UserWarning):
    """Something in the data was handled in a way that you should know about."""


def warn(message: str, category: type[Warning] = WorkingsWarning) -> None:
    """Warn, pointing at the caller's line rather than at ours or a pipeline's."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_LIBRARIES):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def report_progress(message: str, verbose: object = False) -> None:
    """Log how a long fit is going, which the command line shows. If `verbose`, print it too."""
    logging.getLogger("workings.progress").info(message)
    if verbose:
        print(message, file=sys.stderr, flush=True)


def counted(count: float, noun: str, plural: str = "") -> str:
    """A number with its noun: '1 row', '2,500 rows', '3.5 rows'."""
    number = f"{count:,.2f}".rstrip("0").rstrip(".")
    return f"{number} {noun if number == '1' else plural or noun + 's'}"


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly so."""
    if share != share:
        return "undefined"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def listed(values: Sequence[object], most: int = 5) -> str:
    """The first few values, quoted, and how many more there are."""
    quoted = [repr(value) for value in values[:most]]
    shown = ", ".join(text if len(text) <= 60 else text[:57] + "..." for text in quoted)
    return shown + (f" and {len(values) - most:,} more" if len(values) > most else "")


def suggestion(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice or, if none is near, lists them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if near := difflib.get_close_matches(wrong.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[near[0]]!r}?"
    return f"Choose from {listed(list(by_folded.values()), 40)}."
