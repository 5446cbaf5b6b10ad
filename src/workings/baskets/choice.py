"""Choose a support that gives enough rules to read, and not too many to handle."""

from collections.abc import Callable

from workings.baskets.limits import TooManyResultsError
from workings.baskets.mining import least_count
from workings.baskets.results import Frequent, measures
from workings.engines.compiling import Array

Mined = tuple[Frequent, Array]

_SHARES = [0.9, 0.7] + [digit / 10**power for power in range(1, 7) for digit in (5, 3, 2, 1)]
_ENOUGH_RULES, _TELLING_LIFT, _MOST_RESULTS, _FEWEST_BASKETS = 100, 1.2, 200_000, 10


def _counts_to_try(n_baskets: int) -> list[int]:
    """A rule that rests on a handful of baskets is chance, unless a handful is all there is."""
    floor = min(max(2, n_baskets // 20), _FEWEST_BASKETS, n_baskets)
    return sorted({max(least_count(share, n_baskets), floor) for share in _SHARES}, reverse=True)


def with_workable_support(
    n_baskets: int, max_results: int, mine: Callable[[int, int], Mined]
) -> Mined:
    """Lower the support by round steps until 100 rules have a lift of 1.2 or more.

    `mine` takes a count of baskets and a limit on results. The last step within that limit is kept.
    """
    highest, *lower = _counts_to_try(n_baskets)
    best = mine(highest, max_results)
    for min_count in lower:
        if (measures(*best).lift >= _TELLING_LIFT).sum() >= _ENOUGH_RULES:
            break
        try:
            best = mine(min_count, min(max_results, _MOST_RESULTS))
        except TooManyResultsError:
            break
    return best
