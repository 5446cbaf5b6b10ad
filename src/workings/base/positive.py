"""Which of two classes is the one being looked for."""

from typing import Any

import numpy as np

from workings.notices import listed
from workings.table.target import Target

_AFFIRMATIVE = {"1", "1.0", "true", "t", "yes", "y", "positive", "pos", "+"}


def find_class(target: Target, wanted: Any) -> int:
    """The position of a label, which may have been typed as text or in another case."""
    labels = np.asarray(target.classes).tolist()
    if wanted in labels:
        return labels.index(wanted)
    for position, label in enumerate(labels):
        if str(label).casefold() == str(wanted).casefold():
            return position
    raise ValueError(f"No row is labelled {wanted!r}: {target.name!r} has {listed(labels)}.")


def positive_class(target: Target, wanted: Any = None) -> int | None:
    """By default 1, true or yes, or else the rarer. None unless there are two classes."""
    if target.classes is None or len(target.classes) != 2:
        if wanted is not None:
            raise ValueError(f"A positive class is for two classes, and {target.name!r} has not.")
        return None
    if wanted is not None:
        return find_class(target, wanted)
    says_yes = [str(label).casefold() in _AFFIRMATIVE for label in target.classes.tolist()]
    if sum(says_yes) == 1:
        return says_yes.index(True)
    return int(np.count_nonzero(target.values == 1) <= np.count_nonzero(target.values == 0))
