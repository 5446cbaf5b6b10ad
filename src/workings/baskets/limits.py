"""Refuse a search whose result would be too large, as soon as that is clear."""

import math
from typing import NamedTuple

import numpy as np

from workings.base.memory import fits_in_memory
from workings.engines.baskets.itemsets import LONGEST_TAPE
from workings.engines.baskets.state import HEADER
from workings.engines.compiling import Array
from workings.files.options import Options
from workings.notices import counted

MAX_RESULTS = 10_000_000
# In the result's frame, and on the way to it.
_BYTES_PER_SET, _BYTES_PER_ITEM, _BYTES_PER_RULE = 64, 28, 160
_SHORT, _FEW, _SIFTING = 32, 1 << 18, 10


class TooManyResultsError(MemoryError):
    """The support is so low that the result would pass `max_results`, or exhaust memory."""


def _amount(count: float) -> str:
    return f"{int(count):,}" if count < 1e15 else f"10^{math.floor(math.log10(min(count, 1e300)))}"


class Limit(NamedTuple):
    max_results: int
    options: Options  # For spelling the advice.

    def _check(self, count: float, n_bytes: float, what: str, cause: str, ways: list[str]) -> None:
        if count > self.max_results:
            trouble = f"which is past the limit of {self.max_results:,}"
            ways = [*ways, f"raise {self._name('max_results')} if memory allows"]
        elif not fits_in_memory(int(n_bytes)):
            trouble = "which would exhaust memory"
        else:
            return
        advice = [f"Raise {self._name('min_support')}", *ways]
        raise TooManyResultsError(
            f"{cause} gives at least {_amount(count)} {what}, {trouble}. "
            f"{', '.join(advice[:-1])}, or {advice[-1]}."
        )

    def _name(self, option: str) -> str:
        return f"--{option.replace('_', '-')}" if self.options.as_flags else option

    def check_sets(self, by_size: Array, min_count: int, are_all: bool) -> None:
        """`by_size` counts the sets found so far, up to the largest size that is wanted."""
        longest = int(by_size.nonzero()[0].max(initial=0))
        if longest < _SHORT and by_size.sum() + 2**longest < min(self.max_results, _FEW):
            return
        if are_all:  # Every part of a frequent set is frequent too.
            parts = [min(math.comb(longest, size), 10**300) for size in range(1, longest + 1)]
            by_size = np.maximum(by_size[: longest + 1], np.array([0, *parts], float))
        by_size = np.minimum(by_size, 1e300)
        count, n_items = by_size.sum(), by_size @ np.arange(len(by_size))
        fits_tape = HEADER * count + n_items < LONGEST_TAPE
        n_bytes = _BYTES_PER_SET * count + _BYTES_PER_ITEM * n_items if fits_tape else 2**63
        ways = [
            f"set {self._name('max_size')}",
            *["ask for only closed or maximal itemsets"] * are_all,
        ]
        cause = f"A support of {counted(min_count, 'basket')}"
        self._check(count, n_bytes, "itemsets", cause, ways)

    def check_sifting(self, n_maximal: float, n_closed: float, min_count: int) -> None:
        """Whether such a search passes the limit is only known after many minutes."""
        most = max(self.max_results, MAX_RESULTS)
        if _SIFTING * n_maximal >= most and n_closed >= _SIFTING * most:
            raise TooManyResultsError(
                f"A support of {counted(min_count, 'basket')} gives at least {_amount(n_maximal)} "
                f"maximal itemsets, to be sifted from at least {_amount(n_closed)} closed ones. "
                f"Raise {self._name('min_support')}, or raise {self._name('max_results')} to allow "
                "a long search."
            )

    def check_rules(self, count: int, min_count: int, size: int) -> None:
        ways = [f"raise {self._name('min_confidence')}", f"set {self._name('max_size')}"]
        cause = f"A support of {counted(min_count, 'basket')}"
        self._check(count, count * (_BYTES_PER_RULE + _BYTES_PER_ITEM * size), "rules", cause, ways)
