"""A fit, some scores or some paths, in words, tables and pictures."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.notices import counted
from workings.sequences.fit_working import climb_figure, ending
from workings.sequences.naming import figure
from workings.sequences.tables import MOST_STATES, model_blocks, rounded, transition_figure
from workings.steps.blocks import Block, Cell, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Figure, Heat, Histogram
from workings.steps.working import Working

MOST_ROWS = 12
_LINE, _MOST_BINS = 60, 200
_WIDEST_LOG = 700
_LOGS = "Logs are natural."


class Decoded(NamedTuple):
    states: Sequence[str]
    ids: Sequence[str]  # Of the first sequences.
    bounds: Array
    path: Array  # −1 where a sequence has no path.
    log_probability: float


def model_as_dict(model: Any) -> dict[str, Any]:
    found = {"states": model.states_, "start": model.startprob_, "transitions": model.transmat_}
    if hasattr(model, "emissionprob_"):
        found |= {"symbols": model.symbols_, "emissions": model.emissionprob_}
    else:
        found |= {
            "columns": model.names.features,
            "means": model.means_,
            "covariances": model.covars_,
        }
    plain = {name: np.asarray(values).tolist() for name, values in found.items()}
    monitor = getattr(model, "monitor_", None)
    return plain | {"baum_welch": monitor and monitor._asdict()}


def _timeline(decoded: Decoded) -> Figure:
    """The share of each stretch of the rows that each state has."""
    path, n_states = decoded.path, len(decoded.states)
    parts = np.array_split(path, min(len(path), _MOST_BINS))
    shares = np.array([np.bincount(p + 1, minlength=n_states + 1)[1:] / len(p) for p in parts]).T
    shown = largest(shares.sum(axis=1), MOST_STATES)
    unit = "position" if len(parts) == len(path) else f"stretch of about {len(parts[0]):,} rows"
    y = Axis("", [decoded.states[state] for state in shown])
    caption = "Darker means that more of the stretch is in that state." * (len(parts) < len(path))
    return Figure(
        "The states, in order", [Heat(shares[shown])], Axis(f"{unit}, from 0"), y, caption
    )


def fit_document(
    model: Any,
    log_likelihood: float,
    bic: float,
    criteria: dict[int, float],
    decoded: Decoded | None,
) -> Working:
    probabilities, names = model.probabilities(), model.names
    scores = (
        f"The log-likelihood is {Number(log_likelihood).written(2)}. With "
        f"{counted(model.n_parameters_, 'parameter')}, BIC is {Number(bic).written(2)}."
    )
    blocks: list[Block] = [Text(f"Counted from the known states. {scores}")]
    if hasattr(model, "monitor_"):
        blocks = [Text(f"{ending(model)} {scores}"), climb_figure(model.monitor_.history)]
    if criteria:
        rows: list[list[Cell]] = [
            [Number(k), Number(value), "← lowest" * (k == len(names.states))]
            for k, value in criteria.items()
        ]
        how = "States were added one at a time while BIC fell."
        how += " It was still falling, so more may be better." * (
            max(criteria) == len(names.states)
        )
        blocks += [Text(how), Table(["states", "BIC", ""], rows)]
    pictures = [transition_figure(probabilities, names), *([_timeline(decoded)] if decoded else [])]
    steps = [
        Step("The fit", blocks),
        Step("The model", [*model_blocks(probabilities, names), *pictures]),
    ]
    return Working(
        f"A hidden Markov model with {counted(len(names.states), 'state')}", [_LOGS], steps, 2
    )


def _probability(log: float) -> Cell:
    return figure(np.exp(log)) if log == -np.inf or abs(log) < _WIDEST_LOG else ""


def score_document(name_of: Callable[[int], str], lengths: Array, logs: Array) -> Working:
    rates, is_cut = logs / lengths, len(logs) > MOST_ROWS
    shown = np.argsort(rates, kind="stable")[:MOST_ROWS].tolist() if is_cut else range(len(logs))
    rows: list[list[Cell]] = [
        [
            name_of(at),
            Number(lengths[at]),
            _probability(logs[at]),
            Number(logs[at]),
            Number(rates[at]),
        ]
        for at in shown
    ]
    blocks: list[Block] = [
        *[Text("The least likely for their length:")] * is_cut,
        Table(["sequence", "length", "likelihood", "log", "log per observation"], rows),
        *left_out(len(logs), len(rows), "sequences"),
    ]
    if n_impossible := int((logs == -np.inf).sum()):
        blocks.append(Text(f"No path can give {counted(n_impossible, 'sequence')}."))
    if len(logs) > 1:
        blocks.append(Text(f"In all, the log-likelihood is {Number(logs.sum()).written(4)}."))
    if is_cut and n_impossible < len(logs):
        counts, edges = np.histogram(rates[rates > -np.inf].astype(np.float32), 20)
        axes = Axis("log-likelihood per observation"), Axis("sequences")
        blocks.append(Figure("How likely the sequences are", [Histogram("", edges, counts)], *axes))
    title = f"The likelihood of {counted(len(logs), 'sequence')}"
    return Working(title, [f"Each is summed over all paths. {_LOGS}"], [Step("Scores", blocks)], 4)


def _written_path(states: Sequence[str], path: Array) -> str:
    if path[0] < 0:
        return "(no path)"
    joint = ", " if any(" " in state for state in states) else " "
    text = joint.join(states[state] for state in path[:_LINE])
    return text if len(text) <= _LINE else text[:_LINE].rpartition(joint)[0] + " …"


def _stays(decoded: Decoded) -> list[Block]:
    """How long each state lasts and, for one long sequence, where."""
    path, states = decoded.path, decoded.states
    is_new = np.concatenate([[True], path[1:] != path[:-1]])
    is_new[decoded.bounds[:-1]] = True
    begins = np.flatnonzero(is_new)
    sizes, stays = (np.bincount(p + 1, minlength=len(states) + 1)[1:] for p in (path, path[begins]))
    used = np.flatnonzero(sizes)
    numbers = np.column_stack([sizes, sizes / len(path), stays])[used]
    blocks = rounded(
        "state", [states[at] for at in used.tolist()], ["rows", "share", "stays"], numbers
    )
    if len(decoded.bounds) == 2:
        ends = np.append(begins[1 : MOST_ROWS + 1], len(path))
        rows: list[list[Cell]] = [
            [states[path[begin]], Number(begin + 1), Number(end)]
            for begin, end in zip(begins[:MOST_ROWS], ends, strict=False)
        ]
        blocks += [
            Table(["stay in", "from", "to"], rows),
            *left_out(len(begins), len(rows), "stays"),
        ]
    return blocks


def path_document(
    decoded: Decoded, algorithm: str, accuracy: tuple[int, int] | None, shares: Array | None
) -> Working:
    path, bounds, total = decoded.path, decoded.bounds, decoded.log_probability
    rows = [
        [name, _written_path(decoded.states, path[start:stop])]
        for name, start, stop in zip(decoded.ids, bounds, bounds[1:], strict=False)
    ]
    chance = _probability(total)
    plainly = f", so P is {chance.written(4)}" if isinstance(chance, Number) else ""
    blocks: list[Block] = [
        Table(["sequence", "path"], rows),
        *left_out(len(bounds) - 1, len(rows), "sequences"),
        Text(f"ln P(observations, path) is {Number(total).written(4)}{plainly}."),
    ]
    if accuracy is not None:
        right, known = accuracy
        blocks.append(
            Text(f"Accuracy: {right / known:.2%}, or {right:,} of {known:,} known states.")
        )
    steps = [Step("Paths", [*blocks, _timeline(decoded)])]
    if shares is not None and path[0] >= 0:
        places = [str(place + 1) for place in range(min(bounds[1], MOST_ROWS))]
        table = rounded("position", places, decoded.states, shares)
        table += left_out(len(path), len(places), "positions")
        steps.append(Step("Each state's probability", table))
    if len(path) > MOST_ROWS and path.max() >= 0:
        steps.append(Step("States", _stays(decoded)))
    what = "path" if algorithm == "viterbi" else "state at each position"
    conventions = [f"The likeliest {what}. A tie goes to the first state. {_LOGS}"]
    return Working(
        f"The hidden states of {counted(len(bounds) - 1, 'sequence')}", conventions, steps
    )
