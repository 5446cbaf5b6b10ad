"""The fit that `workings hmm fit` makes."""

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from workings.base.convergence import collecting_unconverged, warn_unconverged
from workings.cli import inputs
from workings.cli.hmm_inputs import Data
from workings.cli.terminal import fit_progress
from workings.sequences.categorical import CategoricalHMM
from workings.sequences.gaussian import GaussianHMM
from workings.steps.working import Working

MOST_STATES_TRIED, _RESTARTS = 8, 4


class Fitted(NamedTuple):
    model: Any
    working: Working | None
    criteria: dict[int, float]  # The BIC of each number of states, if several were tried.


def refuse_conflicts(
    state: str | None, start: Path | None, n_states: int | None, restarts: int | None
) -> None:
    options = {"--state": state, "--start": start, "--states": n_states, "--restarts": restarts}
    given = [option for option, value in options.items() if value is not None]
    if len(given) > 1 and (state is not None or start is not None):
        raise ValueError(f"{given[1]} cannot be used with {given[0]}, which settles that.")


def fit(
    data: Data,
    begun: Any,
    n_states: int | None,
    restarts: int | None,
    settings: list[str] | None,
    seed: int,
    with_working: bool,
) -> Fitted:
    """With nothing to say how many states there are, add one until BIC stops falling."""
    kind = CategoricalHMM if isinstance(data.X, pl.Series) else GaussianHMM

    def attempt(model: Any) -> tuple[Fitted, list[str]]:
        model, working = inputs.configured(model, settings, seed), None
        with fit_progress("fitting"), collecting_unconverged() as complaints:
            if with_working:
                working = model.show_fit(data.X, data.lengths, states=data.states)
            else:
                model.fit(data.X, data.lengths, states=data.states)
        model.sequence_name_ = data.sequence_name
        return Fitted(model, working, {}), complaints

    def hidden(k: int) -> Any:
        """One sequence has one start, and to learn from that would rule out every other."""
        model = kind(k, n_init=restarts or _RESTARTS)
        return model.set_params(params=model.params.replace("s", "", len(data.ids) == 1))

    criteria: dict[int, float] = {}
    if begun is not None:
        best = attempt(begun.set_params(init_params="", n_init=1, alpha=None))
    elif data.states is not None:
        best = attempt(kind())
    elif n_states is not None or inputs.configured(kind(), settings, seed).n_components > 1:
        best = attempt(hidden(n_states or 1))
    else:
        for k in range(1, min(MOST_STATES_TRIED, len(data.X)) + 1):
            latest = attempt(hidden(k))
            criteria[k] = latest[0].model.bic(data.X, data.lengths)
            if k > 1 and criteria[k] >= criteria[k - 1]:
                break
            best = latest
    for complaint in best[1]:
        warn_unconverged(complaint)
    return best[0]._replace(criteria=criteria)
