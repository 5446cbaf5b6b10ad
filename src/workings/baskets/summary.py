"""Rules, suggestions and itemsets in words, tables and pictures."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from workings.baskets.level_working import written
from workings.baskets.results import Frequent, measures, rules_frame
from workings.baskets.rule_working import support_text, thresholds
from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Listing, Step, Table, Text, left_out
from workings.steps.expressions import Number, json_number
from workings.steps.figures import Axis, Bars, Figure, Guide, Points
from workings.steps.working import Working

_MOST_BARS, _MOST_POINTS, _WIDEST_NAME = 15, 1000, 42
_LIFT = (
    "Confidence is how often a rule is right. Lift is how many times likelier it makes its "
    "consequent: 1 means no link. Conviction is how many times more often it "
    "would be wrong by chance."
)


def in_order(frequent: Frequent, rules: Array, measure: str) -> Array:
    """Ties keep their order, which is by confidence."""
    return rules[np.argsort(-getattr(measures(frequent, rules), measure), kind="stable")]


def records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """JSON has no infinity, so that is written "inf"."""
    return [
        {
            name: json_number(value) if isinstance(value, float) else value
            for name, value in row.items()
        }
        for row in frame.iter_rows(named=True)
    ]


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """For formats with no lists. An item with a comma is quoted, as in CSV."""
    item = pl.element().cast(pl.String)
    quoted = (
        pl.when(item.str.contains('[,"]'))
        .then('"' + item.str.replace_all('"', '""') + '"')
        .otherwise(item)
    )
    lists = [name for name, dtype in frame.schema.items() if dtype == pl.List]
    return frame.with_columns(pl.col(name).list.eval(quoted).list.join(", ") for name in lists)


def _table(heading: str, names: Sequence[str], numbers: pl.DataFrame) -> list[Block]:
    """Names that are too long to go beside the numbers go above them."""
    rows: list[list[Cell]] = [
        [Number(np.nan if value is None else value) for value in row] for row in numbers.rows()
    ]
    if max(map(len, names)) + sum(len(name) + 2 for name in numbers.columns) <= 80:
        return [
            Table(
                [heading, *numbers.columns], [[n, *row] for n, row in zip(names, rows, strict=True)]
            )
        ]
    numbered: list[list[Cell]] = [[Number(at), *row] for at, row in enumerate(rows, 1)]
    lines = [
        line
        for at, name in enumerate(names, 1)
        for line in textwrap.wrap(
            name,
            80,
            initial_indent=f"{at:>3}  ",
            subsequent_indent=" " * 7,
            break_long_words=False,
            break_on_hyphens=False,
        )
    ]
    return [Listing(lines), Table([heading, *numbers.columns], numbered)]


def _rule_table(frame: pl.DataFrame) -> list[Block]:
    names = [
        f"{written(a)} → {written(c)}" for a, c in frame.select("antecedent", "consequent").rows()
    ]
    return _table("rule", names, frame.select("count", "confidence", "lift", "conviction"))


def _items_figure(frequent: Frequent) -> list[Block]:
    shown = range(min(len(frequent.labels), _MOST_BARS))
    names = Axis(names=[str(frequent.names(at)[0])[:_WIDEST_NAME] for at in shown])
    bars = Bars("", frequent.sets.counts[: len(shown)] / frequent.n_baskets)
    return (
        [Figure("The commonest items", [bars], Axis("baskets", is_share=True), names)]
        if shown
        else []
    )


def _rules_figure(frequent: Frequent, rules: Array, n_shown: int) -> Figure:
    rest = rules[n_shown:][:: -(-len(rules) // _MOST_POINTS)]
    marks = [
        Points(label, found.support, found.lift)
        for label, own in (("other rules", rest), ("the rules above", rules[:n_shown]))
        if len((found := measures(frequent, own)).lift)
    ]
    caption = "Rules that are high are strong, and those to the right apply often."
    caption += " The other rules are an even sample." * (len(rest) + n_shown < len(rules))
    axes = Axis("support", is_share=True), Axis("lift")
    return Figure("Lift against support", [*marks, Guide("no link", y=1)], *axes, caption)


def rules_summary(
    frequent: Frequent, rules: Array, parameters: Mapping[str, Any], measure: str, top: int
) -> Working:
    """`rules` are in order of the measure."""
    title = f"{counted(len(rules), 'rule')} from {counted(frequent.n_baskets, 'basket')}"
    blocks: list[Block] = [Text("There are none. A lower support or confidence may give some.")]
    if len(rules):
        blocks = _rule_table(rules_frame(frequent, rules[:top]))
        blocks += [
            *left_out(len(rules), top, "rules"),
            Text(_LIFT),
            _rules_figure(frequent, rules, top),
        ]
    step = Step(f"Rules, by {measure}", blocks + _items_figure(frequent))
    return Working(title, [thresholds(frequent, parameters)], [step], decimals=2)


def suggestions_summary(
    frequent: Frequent,
    suggested: pl.DataFrame,
    basket: Sequence[str],
    parameters: Mapping[str, Any],
) -> Working:
    blocks: list[Block] = [
        Text("No rule applies to this basket. A lower support or confidence may give one.")
    ]
    if suggested.height:
        names = [
            f"{item}, from {written(a)}"
            for item, a in suggested.select("item", "antecedent").rows()
        ]
        blocks = _table("item", names, suggested.select("count", "confidence", "lift"))
    step = Step("Items to add, the surest first", blocks)
    return Working(
        f"Suggestions for {written(basket)}", [thresholds(frequent, parameters)], [step], decimals=2
    )


def itemsets_summary(frequent: Frequent, kind: str, top: int) -> Working:
    sets, name = frequent.sets, "frequent" if kind == "all" else kind
    title = (
        f"{counted(len(sets.counts), f'{name} itemset')} in {counted(frequent.n_baskets, 'basket')}"
    )
    steps = [Step("Itemsets", [Text("There are none. A lower support may give some.")])]
    if len(sets.counts):
        shown = np.argsort(-sets.counts, kind="stable")[:top]
        counts = sets.counts[shown]
        numbers = pl.DataFrame({"count": counts, "support": counts / frequent.n_baskets})
        table = _table("itemset", [written(frequent.names(at)) for at in shown], numbers)
        sizes = np.flatnonzero(sets.by_size).tolist()
        by_size = Table(["items", "sets"], [[Number(k), Number(sets.by_size[k])] for k in sizes])
        figure = Figure(
            "Itemsets by size",
            [Bars("", sets.by_size[sizes])],
            Axis("sets"),
            Axis("items", list(map(str, sizes))),
        )
        steps = [
            Step("The commonest", [*table, *left_out(len(sets.counts), top, "itemsets")]),
            Step("By size", [by_size, figure]),
        ]
    return Working(title, [support_text(frequent)], steps)
