"""A segmentation in words and tables, and as plain values."""

from typing import Any

import numpy as np

from workings.notices import counted, listed, percent
from workings.segments import pictures
from workings.segments.agreement import Agreement
from workings.segments.profiles import traits_of
from workings.segments.segmentation import Segmentation
from workings.steps.blocks import Block, Cell, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working

_MOST_COLUMNS, _MOST_SEGMENTS, _LONGEST_CELL = 12, 20, 28
_CLOSE_CALL = 0.02
_STRENGTHS = (
    (0.5, "well separated"),
    (0.25, "distinct, with some overlap"),
    (-1, "weak, with much overlap"),
)


def _figure(value: float, text: str) -> Number:
    return Number(value, symbol=text.replace("-", "−"))


def _counts(counts: list[int]) -> list[Cell]:
    return [_figure(count, f"{count:,}") for count in counts[:_MOST_SEGMENTS]]


def verdict(result: Segmentation) -> str:
    if (evidence := result.evidence) is None:
        return "The rows that were tested are all in one segment, so there is no silhouette."
    figures = (
        f"The silhouette is {evidence.silhouette:.2f}, against up to {evidence.by_chance:.2f} for "
        "tables of the same spread with no clusters."
    )
    if evidence.is_real:
        strength = next(words for least, words in _STRENGTHS if evidence.silhouette >= least)
        return f"The clusters are {strength}. {figures}"
    finding = f"No real clusters were found. {figures}"
    if evidence.beats_chance:
        finding = f"No clear clusters were found. {figures} "
        finding += "But the rows do not thin out between segments."
    return f"{finding} Take the segments as one way to cut up the rows."


def reason_for_k(result: Segmentation) -> str:
    if not result.trials:
        return f"k = {result.k} was given."
    best, *others = result.trials
    counts = [trial.k for trial in result.trials]
    text = f"k = {best.k} has the highest silhouette, {best.silhouette:.2f}"
    text += f", of k = {min(counts)} to {max(counts)}"
    if not others:
        return f"k = {best.k} is the only number of clusters that these rows allow."
    if best.only_trims:
        text += ", though each of those only sets a few odd rows apart"
    elif any(trial.silhouette > best.silhouette for trial in others if trial.only_trims):
        text += ", apart from those that only set a few odd rows apart"
    is_close = abs(best.silhouette - others[0].silhouette) < _CLOSE_CALL
    text += f". The runner-up is k = {others[0].k}, with {others[0].silhouette:.2f}"
    text += ", a close call." if is_close else "."
    is_sample = result.n_rows_tried < sum(result.sizes)
    return text + f" These are for a sample of {result.n_rows_tried:,} rows." * is_sample


def _segment_blocks(result: Segmentation) -> list[Block]:
    sizes, blocks = result.sizes, list[Block]()
    for label, size in enumerate(sizes[:_MOST_SEGMENTS]):
        traits = "; ".join(traits_of(result.profiles, label)) or "no column sets it far apart"
        blocks.append(
            Text(
                f"Segment {label}, {counted(size, 'row')} ({percent(size / sum(sizes))}): {traits}."
            )
        )
    if len(unplaced := np.flatnonzero(result.labels < 0) + 1):
        blocks.append(
            Text(
                f"Too empty to place: {counted(len(unplaced), 'row')} "
                f"({listed(unplaced.tolist())})."
            )
        )
    return blocks + left_out(len(sizes), _MOST_SEGMENTS, "segments")


def _headings(k: int) -> list[str]:
    return [f"segment {label}" for label in range(min(k, _MOST_SEGMENTS))]


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[: _LONGEST_CELL - 6]}…{text[-5:]}"


def _profile_blocks(result: Segmentation) -> list[Block]:
    rows = [
        [column, *(_shortened(own.text) for own in (*by_segment[:_MOST_SEGMENTS], overall))]
        for column, overall, by_segment in result.profiles[:_MOST_COLUMNS]
    ]
    table = Table(["column", *_headings(result.k), "all"], rows)
    return [table, *left_out(len(result.profiles), len(rows), "columns, those that differ least")]


def _choice_blocks(result: Segmentation) -> list[Block]:
    places = dict(zip((trial.k for trial in result.trials), ("chosen", "runner-up"), strict=False))
    rows: list[list[Cell]] = [
        [
            str(trial.k),
            _figure(trial.silhouette, f"{trial.silhouette:.3f}"),
            *_counts(trial.sizes[-1:]),
            places.get(trial.k, "only trims odd rows" * trial.only_trims),
        ]
        for trial in sorted(result.trials)
    ]
    return [Text(reason_for_k(result)), Table(["k", "silhouette", "smallest segment", ""], rows)]


def _agreement_blocks(agreement: Agreement, k: int) -> list[Block]:
    rows = [[_shortened(label), *_counts(counts)] for label, counts in agreement.counts.items()]
    scores = (
        f"Purity {agreement.purity:.2f}; entropy {agreement.entropy:.2f} bits; adjusted Rand index "
        f"{agreement.adjusted_rand:z.2f}, where 0 is chance and 1 a perfect match."
    )
    return [Table([agreement.column, *_headings(k)], rows), Text(scores)]


def as_working(result: Segmentation) -> Working:
    steps = [
        Step("Segments", [*_segment_blocks(result), *pictures.of_segments(result)]),
        Step(
            "Means and commonest labels", [*_profile_blocks(result), pictures.of_profiles(result)]
        ),
    ]
    if result.trials:
        steps.append(Step(f"Why {result.k}", [*_choice_blocks(result), pictures.of_choice(result)]))
    if result.agreement:
        steps.append(
            Step(
                f"Compared with {result.agreement.column}",
                _agreement_blocks(result.agreement, result.k),
            )
        )
    title = f"{counted(result.k, 'segment')} in {counted(len(result.labels), 'row')}"
    title += f", by {result.method} on scaled columns"
    return Working(title, [verdict(result)], steps)


def as_dict(result: Segmentation) -> dict[str, Any]:
    evidence = result.evidence
    return {
        "method": result.method,
        "columns": list(result.model.schema_.names),
        "k": result.k,
        "reason": reason_for_k(result),
        "runner_up": result.trials[1].k if len(result.trials) > 1 else None,
        "trials": [trial._asdict() for trial in sorted(result.trials)],
        "real_clusters": bool(evidence and evidence.is_real),
        "verdict": verdict(result),
        "evidence": evidence and evidence._asdict(),
        "segments": [
            {
                "segment": label,
                "rows": size,
                "traits": traits_of(result.profiles, label),
                "typical": {own.column: own.by_segment[label].value for own in result.profiles},
            }
            for label, size in enumerate(result.sizes)
        ],
        "compared_with": result.agreement and result.agreement._asdict(),
        "labels": [label if label >= 0 else None for label in result.labels.tolist()],
    }
