"""Tell how a table holds its baskets, or say why that cannot be told."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workings.baskets.columns import Column
from workings.files.baskets import shares_labels
from workings.files.options import Options
from workings.notices import listed, suggestion

LAYOUTS = ("auto", "baskets", "pairs", "one-hot", "nominal")
_MEANINGS = {
    "baskets": "each cell is an item",
    "pairs": "each row is a basket's name and one of its items",
    "one-hot": "each column is an item, which is in the baskets where it is yes or above 0",
    "nominal": "each column=value is an item",
}
_BASKET_NAME = re.compile(
    r"(?i:(^|[^a-z])(t?id|basket|order|trans(action)?|txn|invoice|receipt|bill|cart|ticket|session"
    r"|visit|customer|member|user)s?[ _.-]?(id|no|nr|num|number|ref|#)?\.?$)|[a-z]I[Dd]$"
)
_ITEM_NAME = re.compile(r"item|product|article|sku|stock|good|descr|movie|page", re.IGNORECASE)
_MANY_LABELS, _ROWS_SAMPLED = 20, 200


@dataclass(frozen=True)
class Layout:
    """What the user says about the baskets."""

    name: str = "auto"
    basket: str | None = None
    item: str | None = None
    options: Options = field(default_factory=Options)

    def __post_init__(self) -> None:
        if self.name not in LAYOUTS:
            raise ValueError(
                f"There is no layout {self.name!r}. {suggestion(str(self.name), LAYOUTS)}"
            )
        if self.item is not None and self.name not in ("auto", "pairs"):
            raise ValueError(f"The {self.name} layout has no item column to name.")

    def spell(self, name: str, value: Any) -> str:
        return self.options.spell(name, value)

    def doubt(self, reason: str, *choices: str) -> ValueError:
        ways = [f"{self.spell('layout', name)} if {_MEANINGS[name]}" for name in choices]
        return ValueError(f"{reason}, so the baskets are not clear. Use {', or '.join(ways)}.")

    def doubt_about_pairs(self, reason: str, basket: str, item: str) -> ValueError:
        return ValueError(
            f"{reason}. If each row is one item of a basket, name the two columns, as in "
            f"{self.spell('basket', basket)} {'' if self.options.as_flags else 'and '}"
            f"{self.spell('item', item)}. If each row is a basket, use "
            f"{self.spell('layout', 'nominal')}."
        )


def is_named_like_item(column: Column) -> bool:
    return bool(_ITEM_NAME.search(column.name))


def is_named_like_basket(column: Column) -> bool:
    return bool(_BASKET_NAME.search(column.name)) and not is_named_like_item(column)


def _comes_in_runs(column: Column) -> bool:
    """Whether it has many labels, and each one's rows are together."""
    if column.n_labels <= _MANY_LABELS:
        return False
    return bool(np.count_nonzero(np.diff(column.coded[0])) < 1.1 * column.n_labels)


def _may_name_baskets(column: Column, is_first: bool) -> bool:
    is_likely = is_named_like_basket(column) or (is_first and _comes_in_runs(column))
    return is_likely and not column.is_answer and column.n_labels < column.n_rows


def _layout_of_two(first: Column, second: Column, layout: Layout) -> str:
    if any(map(is_named_like_basket, (first, second))) or is_named_like_item(second):
        return "pairs"
    if _comes_in_runs(first) or (first.is_numeric and not first.is_flag and not second.is_numeric):
        return "pairs"
    reason = f"{first.name!r} could name the baskets, or could describe each row"
    raise layout.doubt(reason, "pairs", "nominal")


def _holds_items(columns: Sequence[Column]) -> bool:
    if any(column.is_numeric and column.n_labels for column in columns):
        return False  # Amounts, too, turn up in several columns.
    cells = [column.texts(_ROWS_SAMPLED) for column in columns]
    return shares_labels(list(zip(*cells, strict=True)))


def layout_of(columns: Sequence[Column], layout: Layout) -> str:
    """`columns` are all but the one that the user says names the baskets."""
    if layout.basket is not None and len(columns) == 1:
        return "pairs"
    own = columns[1:] if len(columns) > 2 and columns[0].names_rows else columns
    if all(column.is_flag or column.is_tick for column in own):
        return "one-hot"
    answers = [column for column in own if column.is_answer]
    if len(answers) == len(own):
        reason = "Every column holds yes and no, and a no may or may not be worth a rule"
        raise layout.doubt(reason, "one-hot", "nominal")
    if len(own) > 1 and not answers[len(own) // 2 :] and _holds_items(own):
        return "baskets"
    if len(columns) == 2 and layout.basket is None:
        return _layout_of_two(columns[0], columns[1], layout)
    names = [c.name for c in own if _may_name_baskets(c, c is columns[0])]
    if layout.basket is not None or names:
        basket = layout.basket or names[0]
        others = [c for c in own if c.name != basket]
        item = max(others, key=lambda c: (is_named_like_item(c), not c.is_numeric, c.n_labels))
        if layout.basket is None or is_named_like_item(item):
            raise layout.doubt_about_pairs(f"{basket!r} may name the baskets", basket, item.name)
    flags = [column for column in own if column.is_flag and not column.is_tick]
    if 2 * len(flags) > len(own):
        others_named = listed([column.name for column in own if not column.is_flag], 3)
        reason = f"Most columns hold 0 and 1 or true and false, but {others_named} does not"
        raise layout.doubt(reason, "one-hot", "nominal")
    if all(column.is_numeric for column in own) and not layout.options.nominal:
        reason = "The table's numbers could be quantities, the codes of items, or labels"
        raise layout.doubt(reason, "one-hot", "baskets", "nominal")
    return "nominal"
