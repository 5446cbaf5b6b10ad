"""The rates that groups are compared by, and the kinds of fairness that ask them to be equal."""

from typing import Any, NamedTuple

import numpy as np

from workings.base.positive import find_class, positive_class
from workings.engines.compiling import Array
from workings.evaluation.confusion import rate
from workings.notices import suggestion
from workings.table.target import Target

# A row's outcome is 2·(it is positive) + (it is predicted to be).
OUTCOMES = "TN", "FP", "FN", "TP"
TN, FP, FN, TP = range(4)
FEWEST_ROWS = 30  # Behind a rate. With fewer, its interval can be over a third of the scale.


class Rate(NamedTuple):
    """Its methods take counts whose last axis is the outcomes."""

    name: str
    label: str
    short: str
    part: list[int]
    whole: list[int]
    rows: str  # Those that it is a share of. It has a place for the positive class.

    def parts(self, counts: Array) -> Any:
        return counts[..., self.part].sum(axis=-1)

    def wholes(self, counts: Array) -> Any:
        return counts[..., self.whole].sum(axis=-1)

    def of(self, counts: Array) -> Any:
        return rate(self.parts(counts), self.wholes(counts))


_ALL = [TP, FP, FN, TN]
BASE = Rate("base_rate", "base rate", "base", [TP, FN], _ALL, "rows")
SELECTION = Rate("selection_rate", "selection rate", "selection", [TP, FP], _ALL, "rows")
TRUE_POSITIVE = Rate(
    "true_positive_rate", "true positive rate", "TPR", [TP], [TP, FN], "rows that are {}"
)
FALSE_POSITIVE = Rate(
    "false_positive_rate", "false positive rate", "FPR", [FP], [FP, TN], "rows that are not {}"
)
PRECISION = Rate("precision", "precision", "precision", [TP], [TP, FP], "rows predicted {}")
RATES = BASE, SELECTION, TRUE_POSITIVE, FALSE_POSITIVE, PRECISION


class Criterion(NamedTuple):
    """Its gap is the widest that any of its rates has, from the highest group to the lowest."""

    name: str
    rates: tuple[Rate, ...]
    demand: str  # It has a place for the positive class.

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")


CRITERIA = (
    Criterion("demographic_parity", (SELECTION,), "each group is predicted {} equally often"),
    Criterion(
        "equal_opportunity",
        (TRUE_POSITIVE,),
        "rows that are {} are found equally often in each group",
    ),
    Criterion(
        "equalised_odds",
        (TRUE_POSITIVE, FALSE_POSITIVE),
        "each group has the same rates both of finding {} and of false alarms",
    ),
    Criterion(
        "predictive_parity", (PRECISION,), "a prediction of {} is right equally often in each group"
    ),
)


def criterion_named(name: str) -> Criterion:
    known = {criterion.name: criterion for criterion in CRITERIA}
    if (found := known.get(str(name).replace("equalized", "equalised"))) is None:
        raise ValueError(f"There is no gap called {name!r}. {suggestion(str(name), known)}")
    return found


def count_outcomes(groups: Array, n_groups: int, outcomes: Array, weights: Array | None) -> Array:
    """Shape (groups + 1, outcomes). The last row is for the rows that are in no group."""
    counts = np.bincount(4 * (groups + 1) + outcomes, weights, 4 * (n_groups + 1))
    return np.roll(counts.reshape(-1, 4), -1, axis=0).astype(float)


def spread(values: Array) -> float:
    """The highest less the lowest, of those that are defined. It is undefined without two."""
    known = values[values == values]
    return float(np.ptp(known)) if len(known) > 1 else np.nan


def find_positive(target: Target, wanted: Any) -> int:
    """With more than two classes, the one that is named stands against all the rest."""
    if wanted is not None:
        try:
            return find_class(target, wanted)
        except ValueError as error:
            raise ValueError(f"positive must be one of the classes. {error}") from None
    if (found := positive_class(target)) is None:
        raise ValueError(
            f"{target.name!r} does not have exactly two classes, so say which is the positive one."
        )
    return found
