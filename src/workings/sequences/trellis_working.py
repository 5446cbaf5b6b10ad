"""The working for one sequence: its likelihood, its posteriors and its likeliest path."""

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences.chain import Hmm
from workings.engines.sequences.normals import Normals
from workings.engines.sequences.sweeps import Passes
from workings.engines.sequences.viterbi import best_paths
from workings.engines.ties import settle_ties
from workings.notices import counted
from workings.sequences.naming import MOST_TERMS, Names, figure, sum_of_products
from workings.sequences.tables import by_state, model_blocks
from workings.sequences.trellis_blocks import MOST_POSITIONS, Stretch, conventions
from workings.steps.blocks import Block, Formula, Step, Text, largest, left_out
from workings.steps.expressions import call
from workings.steps.working import Working

_TOO_EXTREME = Text("The densities are too large or small to write out, except as logs.")


def _path_text(names: Names, path: Array) -> str:
    shown = [names.states[state] for state in path[:MOST_POSITIONS]]
    return " → ".join(shown + ["…"] * (len(path) > MOST_POSITIONS))


def _logged(label: str, value: float, whole: float | None) -> Formula:
    """With the number that it is the log of, if the working has shown that."""
    return Formula(
        label, figure(value) if whole is None else call("ln", figure(whole)), figure(value)
    )


def _forward(head: Stretch | None, length: int, log_likelihood: float) -> Step:
    blocks: list[Block] = [
        Text(
            "αₜ(j) is the probability of the observations up to t, and of being in j at t. "
            "α₁(j) = π(j)·b₁(j), and then αₜ(j) = (Σᵢ αₜ₋₁(i)·a(i, j))·bₜ(j)."
        )
    ]
    whole = None
    if head is None:
        blocks.append(_TOO_EXTREME)
    else:
        blocks += head.forward() + left_out(length, len(head.values), "positions")
        if len(head.values) == length:
            whole = head.likelihood
            blocks.append(Formula("P(sequence)", sum_of_products(head.alpha[-1]), figure(whole)))
    return Step("Forward", [*blocks, _logged("ln P(sequence)", log_likelihood, whole)])


def _backward(tail: Stretch | None, length: int) -> Step:
    blocks: list[Block] = [
        Text(
            "βₜ(i) is the probability of the observations after t, given state i at t. It is 1 at "
            "the last position, and before that βₜ(i) = Σⱼ a(i, j)·bₜ₊₁(j)·βₜ₊₁(j)."
        )
    ]
    if tail is None:
        return Step("Backward", [*blocks, _TOO_EXTREME])
    blocks += tail.backward() + left_out(length, len(tail.values), "positions")
    if len(tail.values) == length:
        again = sum_of_products(tail.model.start, tail.b[0], tail.beta[0])
        blocks.append(Formula("Σ π·b₁·β₁", again, figure(tail.likelihood), "P(sequence) again"))
    return Step("Backward", blocks)


def _posteriors(model: Hmm, names: Names, passes: Passes, head: Stretch | None) -> Step:
    values = passes.sequences.values
    shares = passes.first_posteriors(model, MOST_POSITIONS)
    blocks: list[Block] = [
        Text(
            "γₜ(i) = αₜ(i)·βₜ(i)/P(sequence) is the probability of state i at t, given everything."
        )
    ]
    if head is not None and len(head.values) == len(values):
        blocks += [
            Formula(
                head.label("γ", place, state),
                figure(head.alpha[place, state])
                * figure(head.beta[place, state])
                / figure(head.likelihood),
                figure(shares[place, state]),
            )
            for place, row in enumerate(shares)
            for state in largest(row, MOST_TERMS if len(row) <= MOST_TERMS else 1)
            if row[state] > 0 or head.alpha[place, state] == 0
        ]
    headings = names.headings(values[: len(shares)])
    blocks += by_state("γ", names, headings, shares.T) + left_out(
        len(values), len(shares), "positions"
    )
    path = _path_text(names, settle_ties(shares)) + " → …" * (len(values) > len(shares))
    return Step("Posteriors", [*blocks, Text(f"The likeliest state at each position: {path}")])


def _viterbi(model: Hmm, names: Names, passes: Passes, head: Stretch | None) -> Step:
    (best,), path = best_paths(model, passes.sequences, 1)
    blocks: list[Block] = [
        Text(
            "δₜ(j) is the probability of the best path that is in j at t, with the observations so "
            "far. δ₁(j) = π(j)·b₁(j), and then δₜ(j) = max over i of δₜ₋₁(i)·a(i, j), times bₜ(j)."
        )
    ]
    whole = None
    if head is None:
        blocks.append(_TOO_EXTREME)
    else:
        blocks += head.viterbi() + left_out(len(path), len(head.values), "positions")
    if best == -np.inf:
        return Step("Viterbi", [*blocks, Text("No path can give this sequence.")])
    if head is not None and len(head.values) == len(path):
        last = head.delta[-1]
        whole, offers = last[path[-1]], map(figure, last[largest(last, MOST_TERMS)])
        choice = call("max", *offers) if len(last) > 1 else figure(whole)
        note = f"ends in {names.states[path[-1]]}"
        blocks.append(Formula("P(sequence, best path)", choice, figure(whole), note))
    blocks.append(_logged("ln P(sequence, best path)", best, whole))
    found = Text(f"The best path, by following the back-pointers: {_path_text(names, path)}")
    return Step("Viterbi", [*blocks, found])


def sequence_working(model: Hmm, names: Names, passes: Passes, algorithm: str) -> Working:
    """The last step is the one whose path `predict` gives."""
    values = passes.sequences.values
    head, tail = (Stretch.longest(model, names, values, at_end) for at_end in (False, True))
    (log_likelihood,) = passes.log_likelihoods(model)
    steps = [Step("The model", model_blocks(model, names))]
    if head is not None:
        densities = head.densities() if isinstance(model.emissions, Normals) else []
        steps.append(
            Step("Each state's chance of each observation", densities + head.table("b", head.b))
        )
    steps += [_forward(head, len(values), log_likelihood), _backward(tail, len(values))]
    paths = [_viterbi(model, names, passes, head)]
    if log_likelihood > -np.inf:
        paths.insert(algorithm == "map", _posteriors(model, names, passes, head))
    title = f"Hidden Markov model: a sequence of {counted(len(values), 'observation')}"
    return Working(title, [*conventions(model), "A tie goes to the first state."], steps + paths)
