"""The arithmetic of an audit: from the counts to each rate, and from the rates to each gap."""

from typing import TYPE_CHECKING

from workings.engines.compiling import Array
from workings.fairness.audit_summary import shown_groups, title_of
from workings.fairness.breakdown import Breakdown
from workings.fairness.criteria import CRITERIA, FN, FP, OUTCOMES, RATES, TN, TP, Criterion, Rate
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, Ratio, call
from workings.steps.working import Working

if TYPE_CHECKING:
    from workings.fairness.result import Audit

_ORDER = TP, FP, FN, TN


def fraction(rate: Rate, counts: Array) -> Ratio:
    return Ratio(rate.parts(counts), rate.wholes(counts))


def _definition(rate: Rate) -> str:
    def written(outcomes: list[int]) -> str:
        terms = " + ".join(OUTCOMES[outcome] for outcome in outcomes)
        return "rows" if len(outcomes) == 4 else f"({terms})" if len(outcomes) > 1 else terms

    return f"{rate.label.capitalize()} = {written(rate.part)}/{written(rate.whole)}"


def _rate_blocks(breakdown: Breakdown, rate: Rate, shown: list[int]) -> list[Block]:
    blocks: list[Block] = [Text(_definition(rate))]
    values, (low, high) = rate.of(breakdown.counts), breakdown.intervals(rate)
    for at in shown:
        label = f"{rate.short}({breakdown.grouping.name(at)})"
        blocks.append(
            Formula(
                label,
                fraction(rate, breakdown.counts[at]),
                Number(values[at]),
                f"{low[at]:.3f} to {high[at]:.3f}",
            )
            if values[at] == values[at]
            else Text(f"{label} = 0/0, which is undefined.")
        )
    return blocks


def _gap_block(breakdown: Breakdown, criterion: Criterion) -> Block:
    gap = breakdown.gaps[criterion.name]
    if gap.value != gap.value:
        return Text(f"The gap in {criterion.label} is undefined: under two groups have the rate.")
    differences: list[Expression] = []
    for rate in criterion.rates:
        highest, lowest = (fraction(rate, breakdown.counts[at]) for at in breakdown.extremes(rate))
        differences.append(highest - lowest)
    expression = call("max", *differences) if len(differences) > 1 else differences[0]
    return Formula(criterion.label, expression, Number(gap.value))


def _steps(breakdown: Breakdown) -> list[Step]:
    shown, by = shown_groups(breakdown), breakdown.grouping.title
    rows: list[list[Cell]] = [
        [breakdown.grouping.name(at), *(Number(breakdown.counts[at, k]) for k in _ORDER)]
        for at in shown
    ]
    counts: list[Block] = [
        Table(["group", *(OUTCOMES[outcome] for outcome in _ORDER)], rows),
        *left_out(len(breakdown.grouping), len(shown), "groups, the smallest"),
    ]
    rates = [block for rate in RATES for block in _rate_blocks(breakdown, rate, shown)]
    return [
        Step(f"Counts by {by}", counts),
        Step(f"Rates by {by}", rates),
        Step(f"Gaps by {by}", [_gap_block(breakdown, criterion) for criterion in CRITERIA]),
    ]


def working(audit: "Audit") -> Working:
    conventions = [
        f"The positive class is {audit.positive}. TP and FP are the rows predicted to be so, "
        "rightly and wrongly. TN and FN are the rows predicted not to be, rightly and wrongly."
        + " Rows count by their weights."
        * audit.is_weighted,
        "Beside each rate is Wilson's 95% interval.",
        "A gap is the highest group's rate less the lowest's: the selection rate for demographic "
        "parity, TPR for equal opportunity, the wider of TPR and FPR for equalised odds, and "
        "precision for predictive parity.",
    ]
    steps = [step for one in audit.breakdowns.values() for step in _steps(one)]
    return Working(title_of(audit), conventions, steps)
