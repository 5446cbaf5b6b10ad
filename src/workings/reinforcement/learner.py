"""What the agents that learn by temporal differences have in common."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.base.model import Facts, State
from workings.base.parameters import whole
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.reinforcement.agent import STATE_VALUE, TRUNCATED
from workings.notices import counted
from workings.reinforcement import display, starting, update_working
from workings.reinforcement.logs import read_log
from workings.reinforcement.playing import World, entered
from workings.reinforcement.runs import Batches, Replay, Run, Simulation
from workings.reinforcement.tabular import ValueTable, saved_places
from workings.steps.blocks import Step, left_out
from workings.steps.working import Working


class Learner(ValueTable):
    visits_: Array
    returns_: Array
    lengths_: Array
    n_steps_: int
    n_passes_: int

    @property
    @abstractmethod
    def target(self) -> int:
        """What stands for the future in its update."""

    @abstractmethod
    def _adopt(self, q: Array, visits: Array) -> None:
        """Set the fitted attributes from the engine's tables."""

    def _learn(self, world: Any, policy: Any, watch: Callable[[Run], None] | None = None) -> None:
        with self.fitting(), entered(world) as world:
            if isinstance(world, World):
                run = starting.in_world(self.target, self.fitted_params_, world, policy)
            else:
                log = read_log(world, self.target != STATE_VALUE)
                run = starting.on_log(self.target, self.fitted_params_, log, policy)
            agent, has_value = run.agent, np.isfinite(run.agent.q)
            if watch is not None:
                watch(run)
            run.finish()
            if not np.isfinite(agent.q[has_value]).all() or not np.isfinite(agent.returns).all():
                raise ValueError(
                    "The values grew too large to hold. Lower the learning_rate or the rewards."
                )
            self.space_, self.discount_ = run.space, agent.rule.discount
            self.returns_, self.lengths_ = agent.returns, agent.lengths
            self.n_passes_, self.n_steps_ = 0, int(agent.lengths.sum())
            if isinstance(run, Replay):
                self.n_passes_, self.n_steps_ = run.n_done, run.n_done * len(run.rows.states)
            self._adopt(agent.q, agent.visits.round().astype(np.int64))
            self._check(run)

    def _check(self, run: Run) -> None:
        if isinstance(run, Batches) and not run.is_settled:
            advice = "a discount below 1" if self.discount_ == 1 else "more passes"
            warn_unconverged(
                f"The values were still changing after {counted(run.n_done, 'pass', 'passes')} "
                f"over the log. Use {advice}."
            )
        if isinstance(run, Replay):
            return
        if self.target != STATE_VALUE and not self.returns_.any() and not self.values_.any():
            warn_unconverged(
                f"{self.title} never earned a reward, so it has no reason to prefer any action. "
                "Raise n_episodes or max_steps, or explore with higher initial_values."
            )
            return
        late = run.agent.endings[-max(len(self.returns_) // 10, 1) :]
        can_end = not isinstance(run, Simulation) or run.model.dynamics.ends.any()
        # Following a given policy, a time limit does no harm so long as values are discounted.
        should_end = can_end and self.target != STATE_VALUE
        if (should_end or self.discount_ == 1) and (late == TRUNCATED).mean() > 0.5:
            warn_unconverged(
                f"{self.title} may not have settled: {(late == TRUNCATED).sum():,} of its last "
                f"{counted(len(late), 'episode')} ran to the time limit. If they should end, raise "
                "n_episodes or max_steps. If they never do, the discount must be below 1."
            )

    def _shown_fit(self, world: Any, policy: Any, n_updates: int) -> Working:
        whole(0).check("n_updates", n_updates)
        watcher = update_working.Watcher(n_updates)
        self._learn(world, policy, watcher.watch)
        first, *rest = self.result_steps()
        omitted = left_out(self.n_steps_, watcher.n_shown, "updates")
        steps = [*watcher.steps, Step(first.title, [*omitted, *first.blocks]), *rest]
        return Working(self.title, [*self.conventions(), *update_working.rules(self)], steps)

    def conventions(self) -> list[str]:
        return update_working.conventions(self)

    def result_steps(self) -> list[Step]:
        steps = super().result_steps()
        if len(self.returns_) and self.target != STATE_VALUE:
            curve = display.learning_curves({"mean return": self.returns_})
            steps.append(Step("Return while learning", curve))
        return steps

    def saved_facts(self) -> Facts:
        return {**super().saved_facts(), "n_steps": self.n_steps_, "n_passes": self.n_passes_}

    def restore_facts(self, facts: Facts) -> None:
        super().restore_facts(facts)
        for name in "n_steps", "n_passes":
            whole(0).check(f"its {name}", facts[name])
        self.n_steps_, self.n_passes_ = facts["n_steps"], facts["n_passes"]

    def saved_state(self) -> State:
        return {"visits": self.visits_.ravel(), "returns": self.returns_, "lengths": self.lengths_}

    def _restore(self, state: State, q: Array) -> None:
        most, n_episodes = np.iinfo(np.int64).max, state["returns"].size
        self.returns_ = saved_array(state, "returns", (n_episodes,))
        self.lengths_ = saved_places(state, "lengths", n_episodes, 1, most)
        self._adopt(q, saved_places(state, "visits", q.size, 0, most).reshape(q.shape))
