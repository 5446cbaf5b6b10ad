"""The α, β and δ trellises, cell by cell."""

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences.chain import Hmm
from workings.engines.sequences.normals import Normals
from workings.engines.sequences.trellis import trellis_of
from workings.sequences.naming import MOST_TERMS, Names, at, figure, sum_of_products
from workings.sequences.tables import MOST_STATES, by_state
from workings.steps.blocks import Block, Cell, Formula, Table, Text, largest
from workings.steps.expressions import PI, Number, call, chain

MOST_POSITIONS, _POSITIONS_IF_LONGER = 12, 4
_LEADERS = 3  # With many states, so many are worked out at each position.
_WIDEST_LOG = 600


class Stretch:
    """A few positions of a sequence, from `offset`, with their trellises as plain numbers."""

    def __init__(self, model: Hmm, names: Names, values: Array, offset: int = 0) -> None:
        self.model, self.names, self.values, self.offset = model, names, values, offset
        self.logs = trellis_of(model, values)
        peaks = np.array([trellis.max(axis=1) for trellis in self.logs[:4]])
        self.is_printable = bool((abs(peaks[peaks > -np.inf]) < _WIDEST_LOG).all())
        with np.errstate(over="ignore"):
            self.b, self.alpha, self.beta, self.delta = map(np.exp, self.logs[:4])
            self.likelihood = float(np.exp(self.logs.log_likelihood))
        self.headings = names.headings(values, offset)

    @classmethod
    def longest(cls, model: Hmm, names: Names, values: Array, at_end: bool) -> "Stretch | None":
        """As much of the start, or the end, as is worth showing and fits in a double."""
        most = len(values) if len(values) <= MOST_POSITIONS else _POSITIONS_IF_LONGER
        for length in range(most, 0, -1):
            offset = len(values) - length if at_end else 0
            if (
                stretch := cls(model, names, values[offset : offset + length], offset)
            ).is_printable:
                return stretch
        return None

    def label(self, letter: str, place: int, state: int) -> str:
        return at(letter, self.offset + place, self.names.states[state])

    def table(self, corner: str, cells: Array) -> list[Block]:
        return by_state(corner, self.names, self.headings, cells.T)

    def _cells(self, trellis: Array) -> list[tuple[int, int]]:
        most = MOST_TERMS if trellis.shape[1] <= MOST_TERMS else _LEADERS
        return [(place, state) for place, row in enumerate(trellis) for state in largest(row, most)]

    def _first(self, letter: str, state: int, result: float) -> Formula:
        product = figure(self.model.start[state]) * figure(self.b[0, state])
        return Formula(self.label(letter, 0, state), product, figure(result))

    def densities(self) -> list[Block]:
        """For normal emissions, the first position's in full if the columns are independent."""
        normals, row, formulas = self.model.emissions, self.values[0], list[Block]()
        assert isinstance(normals, Normals)
        known = np.flatnonzero(row == row)
        if (normals.is_diagonal or len(row) == 1) and 0 < len(known) <= _LEADERS:
            for state in largest(self.b[0], MOST_TERMS):
                factors = []
                for column in known:
                    variance = figure(normals.variances[state, column])
                    gap = Number(row[column]) - Number(normals.means[state, column])
                    height = call("exp", -(gap**2) / (Number(2) * variance))
                    factors.append(height / call("sqrt", Number(2) * PI * variance))
                label, result = self.label("b", 0, state), figure(self.b[0, state])
                formulas.append(Formula(label, chain("*", factors), result))
        return formulas

    def forward(self) -> list[Block]:
        blocks: list[Block] = []
        for place, state in self._cells(self.alpha):
            result = self.alpha[place, state]
            if place == 0:
                blocks.append(self._first("α", state, result))
                continue
            arriving = sum_of_products(self.alpha[place - 1], self.model.transitions[:, state])
            product = arriving * figure(self.b[place, state])
            blocks.append(Formula(self.label("α", place, state), product, figure(result)))
        return blocks + self.table("α", self.alpha)

    def backward(self) -> list[Block]:
        blocks: list[Block] = []
        for place, state in sorted(self._cells(self.beta[:-1]), key=lambda cell: -cell[0]):
            later = self.model.transitions[state], self.b[place + 1], self.beta[place + 1]
            result = figure(self.beta[place, state])
            blocks.append(Formula(self.label("β", place, state), sum_of_products(*later), result))
        return blocks + self.table("β", self.beta)

    def _best(self, place: int, state: int) -> list[Block]:
        before, moves = self.delta[place - 1], self.model.transitions[:, state]
        offers, winner = before * moves, self.logs.pointers[place - 1, state]
        blocks: list[Block] = [
            Formula(
                f"from {self.names.states[other]}",
                figure(before[other]) * figure(moves[other]),
                figure(offers[other]),
                "best" * bool(other == winner and offers[other] > 0),
                indent=1,
            )
            for other in largest(offers, MOST_TERMS if len(offers) <= MOST_TERMS else _LEADERS)
        ]
        product, result = (
            figure(offers[winner]) * figure(self.b[place, state]),
            self.delta[place, state],
        )
        return [*blocks, Formula(self.label("δ", place, state), product, figure(result))]

    def viterbi(self) -> list[Block]:
        blocks: list[Block] = []
        for place, state in self._cells(self.delta):
            first = [self._first("δ", state, self.delta[0, state])]
            blocks += self._best(place, state) if place else first
        blocks += self.table("δ", self.delta)
        if len(self.values) > 1:
            rows = [self._pointers(s) for s in largest(self.delta.max(axis=0), MOST_STATES)]
            blocks += [
                Text("Each back-pointer names the best state to have come from:"),
                Table(["came from", *self.headings[1:]], rows),
            ]
        return blocks

    def _pointers(self, state: int) -> list[Cell]:
        pairs = zip(self.logs.pointers[:-1, state], self.logs.deltas[1:, state], strict=True)
        states = self.names.states
        return [
            states[state],
            *(states[best] if log > -np.inf else "no path" for best, log in pairs),
        ]


def conventions(model: Hmm) -> list[str]:
    kind = "density" if isinstance(model.emissions, Normals) else "probability"
    lines = [
        f"π(j) is the probability of starting in state j, and a(i, j) of moving from i to j. "
        f"bₜ(j) is the {kind} with which j emits the observation at position t, and is 1 if that "
        "is missing (?). Logs are natural, and numbers are rounded to five figures."
    ]
    if len(model.start) > MOST_TERMS:
        lines.append(
            f"Of the {len(model.start):,} states, the leading {_LEADERS} are worked out at each "
            "position, with their leading candidates. A sum's small terms are added up as its last."
        )
    return lines
