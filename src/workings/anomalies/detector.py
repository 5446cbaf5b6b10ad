"""What the detectors share: a score for each row, a cut-off, and the steps that show both."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from workings.anomalies.cutoffs import Cutoff, Fence, Fixed, Tail
from workings.anomalies.quality import Quality, Truth
from workings.anomalies.quantiles import copies_of, quantiles
from workings.base.estimator import OutlierDetector, State
from workings.base.parameters import number, one_of
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

DETECTOR_RULES = {"contamination": one_of("auto", "tail") | number(0, 0.5, "(]")}
MOST_ROWS, MOST_COLUMNS = 12, 16


class Detector(OutlierDetector):
    """A subclass gives each row an oddness, and `score_samples` is minus that."""

    _title: ClassVar[str]
    _symbol: ClassVar[str] = "score"  # What a working calls the oddness.
    contamination: Any
    offset_: float

    @abstractmethod
    def oddness_encoded(self, table: Encoded) -> Array: ...

    def normality_encoded(self, table: Encoded) -> Array:
        return -self.oddness_encoded(table)

    def evaluate(self, X: Any, y: Any, positive: Any = None) -> Quality:
        """ROC AUC, average precision and precision at n, over the rows that have a label.

        `positive` marks an outlier. By default it is 1 of 0 and 1, True, or the rarer label.
        """
        return Truth.read(y, positive).judge(self._oddness_of(X))

    def _oddness_of(self, X: Any) -> Array:
        return self.oddness_encoded(self._encode(X))

    def _usual_cutoff(self) -> float | None:
        """The method's own cut-off, if it has one."""
        return None

    def _cutoff(self, scores: Callable[[], Array], copies: Callable[[], Array]) -> Cutoff:
        if self.contamination == "tail":
            return Tail.of(scores(), copies())
        if self.contamination != "auto":
            cutoff = float(quantiles(scores(), copies(), 1 - self.contamination))
            return Fixed(cutoff, f"{100 * self.contamination:g}% of the scores are above it")
        usual = self._usual_cutoff()
        return Fence.of(scores(), copies()) if usual is None else Fixed(usual)

    def _set_cutoff(self, data: TrainingData, oddness: Array | None = None) -> None:
        """`oddness` is that of the training rows. If not given, it is worked out only if needed."""
        self.offset_ = -self._cutoff(
            lambda: self.oddness_encoded(data.table) if oddness is None else oddness,
            lambda: copies_of(data),
        ).cutoff

    def _cutoff_state(self) -> dict[str, Array]:
        return {"offset": np.array([self.offset_], float)}

    def _restore_cutoff(self, state: State) -> None:
        self.offset_ = float(saved_array(state, "offset", (1,))[0])

    def _fit_steps(
        self,
        data: TrainingData,
        conventions: Sequence[str],
        steps: Sequence[Step],
        oddness: Array,
        details: dict[str, Array] | None = None,
    ) -> Working:
        """A fit's working: the detector's own steps, the cut-off, and the oddest rows."""
        columns = (details or {}) | {self._symbol: oddness}
        is_outlier, numbers = oddness > -self.offset_, data.row_numbers
        rows: list[list[Cell]] = [
            [
                Number(numbers[row]),
                *(cell_of(values[row]) for values in columns.values()),
                "outlier" * bool(is_outlier[row]),
            ]
            for row in oddest(oddness, MOST_ROWS)
        ]
        blocks: list[Block] = [Table(["row", *columns, ""], rows)]
        blocks += left_out(data.n_rows, len(rows), "rows")
        blocks.append(Text(f"Above the cut-off: {counted(is_outlier.sum(), 'row')}."))
        cutoff = self._cutoff(lambda: oddness, lambda: copies_of(data))
        ending = [Step("The cut-off", cutoff.blocks()), Step("The oddest rows", blocks)]
        return self._titled_fit(data, conventions, [*steps, *ending])

    def _titled_fit(
        self, data: TrainingData, conventions: Sequence[str], steps: list[Step]
    ) -> Working:
        schema = data.table.schema
        names = [schema.name(column) for column in range(min(schema.n_columns, MOST_COLUMNS))]
        more = f" and {schema.n_columns - len(names):,} more" * (schema.n_columns > len(names))
        return Working(
            f"{self._title}: learning from {counted(data.n_rows, 'row')}",
            [f"Columns: {', '.join(names)}{more}. Rows are counted from 1.", *conventions],
            steps,
        )

    def _prediction_steps(
        self, conventions: Sequence[str], steps: Sequence[Step], oddness: float, what: str = "row"
    ) -> Working:
        margin = -self.offset_ - oddness
        difference = Number(-self.offset_) - Number(oddness)
        verdict: list[Block] = [
            Formula(f"cut-off − {self._symbol}", difference, Number(margin)),
            Text(
                "Prediction: an outlier (−1)." if margin < 0 else "Prediction: not an outlier (1)."
            ),
        ]
        title = f"{self._title}: scoring one {what}"
        return Working(title, conventions, [*steps, Step("The prediction", verdict)])


def cell_of(value: Any) -> Cell:
    return value if isinstance(value, str) else Number(value)


def oddest(oddness: Array, most: int) -> list[int]:
    """The positions of the highest scores, from the top. A tie goes to the first."""
    return np.argsort(-oddness, kind="stable")[:most].tolist()
