"""What the rules suggest adding to one basket."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse

from workings.baskets.contents import Item
from workings.baskets.results import Frequent
from workings.engines.compiling import Array
from workings.notices import listed, warn
from workings.table.columns import is_instance, is_missing, label_text
from workings.table.schema import label_key

_ABSENT = ("0", "false", "f", "no", "n", "")


class Suggestions(NamedTuple):
    held: list[Item]
    applying: Array  # Every rule that applies, the best first.
    best: Array  # Positions among those: each suggested item's best rule.
    items: Array  # The item that each applying rule suggests.


class Adviser:
    def __init__(
        self, frequent: Frequent, rules: Array, items: Sequence[Item], is_nominal: bool
    ) -> None:
        self._frequent, self._items, self._is_nominal = frequent, items, is_nominal
        self._by_text = {str(item): item for item in items}
        self._code_of = {label: code for code, label in enumerate(frequent.labels)}
        # Sets of one item come first. A rule for several items is never surer than one for each.
        self._rules = rules[rules[:, 1] < len(frequent.labels)]

    @cached_property
    def _by_key(self) -> dict[str, Item]:
        return {label_key(str(item)): item for item in self._items}

    def _as_items_or_cells(self, basket: Any) -> Any:
        """A row of the training table, in any form, becomes a dictionary."""
        if isinstance(frame := nw.from_native(basket, pass_through=True), nw.DataFrame):
            if len(frame) != 1:
                raise ValueError(f"A basket is one row, but the table has {len(frame):,}.")
            return next(frame.iter_rows(named=True))
        if is_instance(basket, "pandas", "Series") and basket.index.inferred_type == "string":
            return basket.to_dict()
        if sparse.issparse(basket):
            basket = basket.toarray()
        if isinstance(basket, np.ndarray) and basket.shape[:-1] == (1,):
            basket = basket[0]
        if isinstance(basket, str) or not isinstance(basket, Iterable):
            return [basket]
        if isinstance(basket, Mapping):
            return basket
        cells = list(basket)
        is_row = len(cells) > 2 and self._items == list(range(len(cells)))
        return dict(enumerate(cells)) if is_row and set(cells) <= {0, 1} else cells

    def _texts(self, basket: Any) -> list[str]:
        basket = self._as_items_or_cells(basket)
        if not isinstance(basket, Mapping):
            return [label_text(item) for item in basket if not is_missing(item)]
        cells = {str(name): value for name, value in basket.items() if not is_missing(value)}
        return [
            name if name in self._by_text else f"{name}={label_text(value)}"
            for name, value in cells.items()
            if name not in self._by_text or label_text(value).lower() not in _ABSENT
        ]

    def _matched(self, basket: Any) -> tuple[list[Item], list[str]]:
        """The basket's items as they were spelled in training, and those that were not met."""
        found = {
            text: self._by_text[text]
            if text in self._by_text
            else self._by_key.get(label_key(text))
            for text in self._texts(basket)
        }
        unknown = [text for text, item in found.items() if item is None]
        return sorted({item for item in found.values() if item is not None}), unknown

    def rule_of(self, antecedent: Any, consequent: Any) -> tuple[Frequent, Array]:
        (first, unknown), (second, more) = self._matched(antecedent), self._matched(consequent)
        if unknown or more:
            raise ValueError(f"No basket in training held {listed(unknown + more)}.")
        if not first or not second or set(first) & set(second):
            raise ValueError("A rule needs items on both sides, and none on the two at once.")
        sides = (first, second, sorted(first + second))
        rule = [self._frequent.find([self._code_of.get(item, -1) for item in s]) for s in sides]
        if min(rule) < 0:
            raise ValueError(
                f"{listed(sides[2])} are not among the frequent sets, so their count was not kept. "
                "Mine with a lower support."
            )
        return self._frequent, np.array(rule)

    def suggest(self, basket: Any) -> Suggestions:
        frequent, (held, unknown) = self._frequent, self._matched(basket)
        if unknown:
            warn(f"Left out {listed(unknown)}, which no basket in training held.")
        is_held = np.zeros(len(frequent.labels), bool)
        is_held[[self._code_of[item] for item in held if item in self._code_of]] = True
        is_settled = is_held
        if self._is_nominal:  # A row that has one value in a column cannot have another.
            columns = {str(item).partition("=")[0] for item in held}
            is_settled = np.array(
                [str(name).partition("=")[0] in columns for name in frequent.labels], bool
            )
        applying = self._rules[frequent.within(is_held)[self._rules[:, 0]]]
        applying = applying[~is_settled[frequent.sets.items[applying[:, 1]]]]
        items = frequent.sets.items[applying[:, 1]]
        return Suggestions(held, applying, np.sort(np.unique(items, return_index=True)[1]), items)
