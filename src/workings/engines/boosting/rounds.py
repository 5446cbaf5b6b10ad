"""Run boosting to its end, and join its trees."""

from collections.abc import Callable

import numpy as np

from workings.engines.boosting.booster import Booster, Problem, team_size
from workings.engines.compiling import Array
from workings.engines.threads import parallel_map, spans
from workings.engines.trees.layout import Joiner
from workings.engines.trees.nodes import Trees

_PARTS_EXPECTED = 128
_ALL = np.iinfo(np.int64).max


def _advance(boosters: list[Booster]) -> None:
    leader = boosters[0]
    if len(boosters) == 1:
        leader.grow(_ALL)
        return
    leader.take_steps(2)  # Find the probabilities that all will use, and decide whether to go on.
    if not leader.is_finished:
        parallel_map(Booster.finish_round, boosters, len(boosters))


def boost(problem: Problem, report: Callable[[Array], None]) -> tuple[Trees, Array]:
    """The trees round by round, and the losses. Now and then, `report` gets the losses so far."""
    n_outputs, n_threads = len(problem.start), problem.n_threads
    n_boosters = n_threads // team_size(n_outputs, n_threads)
    first, *others = spans(n_outputs, -(-n_outputs // n_boosters))
    leader = Booster(problem, first)
    boosters = [leader, *(Booster(problem, outputs, leader.job) for outputs in others)]
    joiner, owners = Joiner(_PARTS_EXPECTED), []
    while not leader.is_finished:
        _advance(boosters)
        if leader.job.state["has_diverged"]:
            raise ValueError(
                f"Boosting diverged in round {len(leader.losses) - 1:,}. Lower learning_rate."
            )
        if leader.collected or leader.is_finished:
            report(leader.losses)
        for number, booster in enumerate(boosters):
            if leader.is_finished:
                booster.collect()
            for trees in booster.collected:
                joiner.add(trees)
                owners.append(np.full(len(trees.roots), number))
            booster.collected.clear()
    trees, owner = joiner.finish(), np.concatenate(owners)
    n_rounds = len(leader.losses) - 1
    roots = [trees.roots[owner == number].reshape(n_rounds, -1) for number in range(len(boosters))]
    return trees._replace(roots=np.hstack(roots).ravel()).read_only(), leader.losses
