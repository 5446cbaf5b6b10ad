"""The result of a search for outliers, as text, as JSON and as new columns."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from workings.anomalies.quality import Quality, Truth
from workings.engines.compiling import Array
from workings.notices import counted, listed
from workings.steps.blocks import Cell, Step, Table, Text, left_out, printable
from workings.steps.figures import Axis, Figure, Guide, Line
from workings.steps.text import WIDTH
from workings.steps.working import Working

_MOST_POINTS = 600


@dataclass(frozen=True)
class Finding:
    """A row, or a window of rows. They are counted from 1."""

    row: int
    score: float
    is_outlier: bool
    detectors: Sequence[str]  # Those whose cut-off it passes.
    reasons: Sequence[str]
    last_row: int | None = None
    period: str | None = None
    labelled_outliers: int | None = None  # How many of its rows have the positive label.


@dataclass(frozen=True)
class Findings:
    """Scores are rescaled, so that a typical row has 0 and an outlier has more than 1."""

    what: str  # "row" or "window".
    method: str
    columns: Sequence[str]
    opinions: Mapping[str, Array]  # Each detector's score for each row.
    scores: Array
    n_outliers: int
    top: Sequence[Finding]
    reasons: Mapping[int, Sequence[str]]  # By position, for the rows that were explained.
    order: Array | None = None  # The rows of a series, from first to last.
    quality: Quality | None = None

    def judged_by(self, truth: Truth) -> "Findings":
        is_positive = np.zeros(len(self.scores), bool)
        is_positive[truth.is_labelled] = truth.is_outlier

        def hits(finding: Finding) -> int:
            if self.order is None:
                return int(is_positive[finding.row - 1])
            first, last = (
                np.flatnonzero(self.order + 1 == row)[0] for row in (finding.row, finding.last_row)
            )
            return int(is_positive[self.order[first : last + 1]].sum())

        top = [replace(finding, labelled_outliers=hits(finding)) for finding in self.top]
        return replace(self, top=top, quality=truth.judge(self.scores))

    def new_columns(self) -> dict[str, Any]:
        """A value for every row of the table, in its own order."""
        reasons = [self.reasons.get(row, ()) for row in range(len(self.scores))]
        return {
            "outlier_rank": pl.Series(self.scores).rank("min", descending=True),
            "outlier_score": self.scores,
            "is_outlier": self.scores > 1,
            "detectors_agreeing": np.sum([scores > 1 for scores in self.opinions.values()], axis=0),
            "outlier_reason": pl.Series(
                ["; ".join(own) or None for own in reasons], dtype=pl.String
            ),
        }

    def to_dict(self) -> dict[str, Any]:
        top = [{k: v for k, v in asdict(finding).items() if v is not None} for finding in self.top]
        return {
            "unit": self.what,
            "n_rows": len(self.scores),
            "columns": list(self.columns),
            "detectors": list(self.opinions),
            "n_outliers": self.n_outliers,
            "top": top,
            "quality": self.quality and self.quality._asdict(),
        }

    def _headline(self, finding: Finding) -> str:
        place = f"Row {finding.row}"
        if finding.last_row is not None:
            place = f"Rows {finding.row} to {finding.last_row}"
        form = "z.2f" if finding.score < 1e6 else ".2e"
        facts = [f"score {finding.score:{form}}", "an outlier" * finding.is_outlier]
        if len(self.opinions) > 1:
            facts.append(f"{len(finding.detectors)} of {len(self.opinions)} detectors")
        if finding.labelled_outliers and self.quality:
            count = f"{counted(finding.labelled_outliers, 'row')} " * (self.what == "window")
            facts.append(f"{count}labelled {self.quality.positive!r}")
        return f"{place}: {', '.join(filter(None, facts))}"

    @property
    def _verdict(self) -> str:
        verb = "are outliers" if self.n_outliers > 1 else "is an outlier"
        count = counted(self.n_outliers, self.what) if self.n_outliers else f"no {self.what}"
        return f"In {counted(len(self.scores), 'row')}, {count} {verb}"

    @property
    def _scale(self) -> str:
        return f"{self.method} A typical {self.what} scores 0, and an outlier over 1."

    def _figure(self) -> Figure:
        """Each point is the highest of the scores that it stands for, so that no peak is lost."""
        scores = np.sort(self.scores)[::-1] if self.order is None else self.scores[self.order]
        spacing = np.geomspace if self.order is None else np.linspace
        places = np.unique(spacing(1, len(scores), _MOST_POINTS).round().astype(int))
        marks = Line("", places, np.fmax.reduceat(scores, places - 1)), Guide("outlier", y=1)
        x = Axis("rank, oddest first", is_log=True) if self.order is None else Axis("row, in order")
        return Figure("Scores", marks, x, Axis("score"))

    def document(self) -> Working:
        rows: list[list[Cell]] = [
            [self._headline(one), "; ".join(filter(None, [one.period, *one.reasons]))]
            for one in self.top
        ]
        oddest = [
            Table([self.what, "why"], rows),
            *left_out(self.n_outliers, len(rows), "outliers"),
        ]
        steps = [
            Step("How far they stand out", [self._figure()]),
            Step(f"The oddest {self.what}s", oddest),
            Step("The columns used", [Text(f"{listed(self.columns, 60)}.")]),
        ]
        return Working(
            self._verdict, [self._scale, *[f"{self.quality}."] * bool(self.quality)], steps
        )

    def _lines(self) -> Iterator[str]:
        yield f"{self._verdict}."
        yield _wrapped(self._scale)
        yield f"\nThe oddest {self.what}s:\n"
        margin = len(str(len(self.top))) + 2
        for rank, finding in enumerate(self.top, 1):
            yield _wrapped(self._headline(finding), f"{rank}. ".rjust(margin))
            for line in filter(None, [finding.period, *finding.reasons]):
                yield _wrapped(line, " " * margin)
        if (n_more := self.n_outliers - len(self.top)) > 0:
            yield f"\nNot shown: {counted(n_more, 'more outlier')}."
        if self.quality:
            yield "\n" + _wrapped(f"{self.quality}.")

    def __str__(self) -> str:
        return "\n".join(self._lines())


def _wrapped(text: str, margin: str = "") -> str:
    hanging = " " * (len(margin) + 2 * bool(margin))
    return textwrap.fill(
        printable(text),
        WIDTH,
        initial_indent=margin,
        subsequent_indent=hanging,
        break_on_hyphens=False,
    )
