"""An audit in plain sentences, tables and pictures."""

from typing import TYPE_CHECKING

import numpy as np

from workings.fairness.breakdown import Breakdown, Gap
from workings.fairness.criteria import BASE, CRITERIA, FEWEST_ROWS, RATES, Criterion, Rate, spread
from workings.fairness.proxies import Proxy
from workings.notices import counted, listed, percent
from workings.steps.blocks import Block, Cell, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Bars, Figure, Guide
from workings.steps.working import Working

if TYPE_CHECKING:
    from workings.fairness.result import Audit

_MOST_GROUPS, _MOST_PROXIES_NAMED, _MOST_PROXIES_DRAWN = 16, 3, 10
_NARROW = 0.1  # A gap whose interval reaches past this cannot be called small.
_STRONG_PROXY = 0.7


def _cell(value: float, text: str) -> Cell:
    return Number(value, symbol=text) if value == value else ""


def shown_groups(breakdown: Breakdown) -> list[int]:
    return largest(breakdown.sizes.sum(axis=1), _MOST_GROUPS)


def _rate_table(breakdown: Breakdown, shown: list[int]) -> Table:
    columns = [
        (rate.of(breakdown.counts), *breakdown.intervals(rate), breakdown.is_small(rate))
        for rate in RATES
    ]
    rows: list[list[Cell]] = []
    for at in shown:
        size = int(breakdown.sizes[at].sum())
        rates = [
            _cell(own[at], f"{own[at]:.1%}" + "*" * int(small[at])) or Number(np.nan)
            for own, _, _, small in columns
        ]
        ranges = [
            _cell(own[at], f"{100 * low[at]:.0f}-{high[at]:.0%}") for own, low, high, _ in columns
        ]
        rows += [[breakdown.grouping.name(at), Number(size, symbol=f"{size:,}"), *rates]]
        rows += [["", "", *ranges]]
    return Table(["group", "rows", *(rate.short for rate in RATES)], rows)


def _rate_figure(breakdown: Breakdown, shown: list[int], rates: tuple[Rate, ...]) -> Figure:
    marks = []
    for rate in rates:
        values, (low, high) = rate.of(breakdown.counts), breakdown.intervals(rate)
        marks.append(Bars(rate.short, values[shown], low[shown], high[shown], as_dots=True))
    what = "Who is positive, and who is selected" if BASE in rates else "How the errors fall"
    names = Axis(names=[breakdown.grouping.name(at) for at in shown])
    share = Axis(limits=(0, 1), is_share=True)
    return Figure(what, marks, share, names, f"By {breakdown.grouping.title}, with 95% intervals.")


def _contrast(breakdown: Breakdown, rate: Rate, pair: tuple[int, int]) -> str:
    values, name = rate.of(breakdown.counts), breakdown.grouping.name
    return " and ".join(f"{percent(values[at])} for {name(at)}" for at in pair)


def _verdict(gap: Gap) -> str:
    if gap.low > 0:
        return "That is more than chance would give."
    if gap.high > _NARROW:
        return "There are too few rows to tell whether there is a real gap."
    return "That could be chance, and any real gap is likely to be small."


def _gap_sentences(breakdown: Breakdown, criterion: Criterion, positive: str) -> str:
    gap = breakdown.gaps[criterion.name]
    rate, opening = gap.rate, f"{criterion.label.capitalize()} asks that {criterion.demand}."
    opening, rows = opening.format(positive), rate.rows.format(positive)
    if gap.value != gap.value:
        return f"{opening} Its gap is undefined, since fewer than two groups have {rows}."
    pair, is_large = breakdown.extremes(rate), ~breakdown.is_small(rate)
    contrasts = (
        f"The {one.label} is {_contrast(breakdown, one, breakdown.extremes(one))}."
        for one in criterion.rates
    )
    said = (
        f"{opening} {' '.join(contrasts)} The gap is {gap.value:.3f} "
        f"({gap.low:.3f} to {gap.high:.3f}). {_verdict(gap)}"
    )
    if is_large[list(pair)].all() or is_large.sum() < 2:
        return said
    return (
        f"{said} Of the groups with at least {FEWEST_ROWS} {rows}, the {rate.label} is "
        f"{_contrast(breakdown, rate, breakdown.extremes(rate, is_large))}: a gap of "
        f"{spread(rate.of(breakdown.counts)[is_large]):.3f}."
    )


def _cautions(breakdown: Breakdown, positive: str) -> list[str]:
    def named(is_meant: np.ndarray) -> str:
        return listed([breakdown.grouping.name(at) for at in np.flatnonzero(is_meant).tolist()])

    said = []
    if (is_small := breakdown.is_small(BASE)).any():
        said.append(f"Too small to tell, with under {FEWEST_ROWS} rows: {named(is_small)}.")
    if any((breakdown.is_small(rate) & (breakdown.evidence(rate) > 0)).any() for rate in RATES):
        said.append(f"A rate with * rests on under {FEWEST_ROWS} rows, too few to rely on.")
    said += [
        f"The {rate.label} is undefined for {named(lacks)}, with no {rate.rows.format(positive)}."
        for rate in RATES
        if (lacks := rate.wholes(breakdown.counts) == 0).any()
    ]
    if count := breakdown.n_without_group:
        lacking = breakdown.grouping.title.replace(" and ", " or ")
        said.append(f"{counted(count, 'row has', 'rows have')} no {lacking}, and so no group.")
    return said


def _breakdown_step(breakdown: Breakdown, positive: str) -> Step:
    shown = shown_groups(breakdown)
    blocks: list[Block] = [
        _rate_table(breakdown, shown),
        *left_out(len(breakdown.grouping), len(shown), "groups, the smallest"),
        *[Text(" ".join(cautions)) for cautions in [_cautions(breakdown, positive)] if cautions],
        *(Text(_gap_sentences(breakdown, criterion, positive)) for criterion in CRITERIA),
    ]
    if shown:
        blocks += [_rate_figure(breakdown, shown, rates) for rates in (RATES[:2], RATES[2:])]
    return Step(f"By {breakdown.grouping.title}", blocks)


def _proxy_blocks(proxy: Proxy) -> list[Block]:
    said = f"The other columns predict {proxy.column} with an AUC of {proxy.score:.2f}."
    if proxy.score <= proxy.chance:
        return [Text(f"{said} That could be luck, so there is no sign of a proxy.")]
    telling = [f"{name} ({own:.2f})" for name, own in proxy.alone.items() if own > proxy.chance]
    if telling:
        said += f" The most telling alone: {', '.join(telling[:_MOST_PROXIES_NAMED])}."
    extent = "largely" if proxy.score >= _STRONG_PROXY else "partly"
    said += f" So dropping {proxy.column} would not hide it: a model can {extent} work it out."
    drawn = {"all together": proxy.score} | dict(list(proxy.alone.items())[:_MOST_PROXIES_DRAWN])
    marks = [Bars("", list(drawn.values()), as_dots=True), Guide("guessing", x=0.5)]
    axes = Axis("ROC AUC on held-out rows", limits=(0.4, 1.01)), Axis(names=list(drawn))
    return [Text(said), Figure(f"What gives {proxy.column} away", marks, *axes)]  # type: ignore[arg-type]


def _proxy_step(audit: "Audit") -> Step:
    if not audit.proxies:
        needs = f"other columns in a dense table, and two groups of at least {FEWEST_ROWS} rows"
        return Step("Proxies", [Text(f"Not checked: that needs {needs}.")])
    scale = Text("On held-out rows, an AUC of 0.5 is guessing, and 1 gives the group away.")
    return Step("Proxies", [scale, *(b for proxy in audit.proxies for b in _proxy_blocks(proxy))])


def title_of(audit: "Audit") -> str:
    return f"Fairness of the predictions of {audit.target}, on {counted(audit.n_rows, 'row')}"


def summary(audit: "Audit") -> Working:
    positive = str(audit.positive)
    conventions = [
        f"The positive class is {positive}, and the accuracy is {audit.accuracy:.4f}."
        + f" Each row was predicted unseen, by {audit.method}." * bool(audit.method)
        + " Rows count by their weights." * audit.is_weighted,
        f"Base is the share of a group that is {positive}, and selection the share predicted so. "
        f"TPR is the share selected of those that are {positive}, and FPR of those that are not. "
        "Precision is the share of selections that are right. Ranges are 95% intervals.",
        "Where base rates differ, no useful but imperfect model can close every gap at once, so "
        "choose the one that matters for the decision.",
    ]
    steps = [_breakdown_step(one, positive) for one in audit.breakdowns.values()]
    return Working(title_of(audit), conventions, [*steps, _proxy_step(audit)])
