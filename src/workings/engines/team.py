"""Threads that share each step of training, without returning to Python between steps.

A step lasts well under a millisecond, too short to hand out through the thread pool. So threads
take its tasks from a shared board. A step has two phases, and no task starts until all those of
earlier phases have finished. Each thread takes the same tasks at every step if it can, since their
data is in its cache, and then helps the others. A waiting thread holds no task, so any thread may
come late or leave, and one alone can do everything.
"""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from workings.engines.compiling import Array, inline
from workings.engines.instructions import INT64, Lowering, address_of
from workings.engines.threads import parallel_map, stop_if_cancelled

NO_TASK = -1

# The board counts the tasks finished and then, for each task of a step, the times it was taken.
_FINISHED, _TAKEN = 0, 8
_PATIENCE = 200_000  # Looks at the board before a thread offers its core to others.
_FADING = 0.97  # An old timing fades, so that a size that lost is tried again.


class Member(NamedTuple):
    """One thread's view of the work."""

    board: Array
    number: int
    n_members: int
    n_tasks: int


@intrinsic
def _read(typing: Any, board: Any, offset: Any) -> Lowering:
    """A count, and with it everything that the threads which raised it had written."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, INT64, INT64(1))
        return builder.load_atomic(address, "acquire", 8)

    return types.int64(board, types.intp), emit


@intrinsic
def _raise_from(typing: Any, board: Any, offset: Any, count: Any) -> Lowering:
    """Add 1 to a count, unless another thread has changed it. Says whether it did."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, INT64, INT64(1))
        raised = builder.add(args[2], INT64(1))
        outcome = builder.cmpxchg(address, args[2], raised, "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(board, types.intp, types.int64), emit


@inline
def take_task(member: Member, per_step: int, in_first_phase: int) -> int:
    """A task that may start, numbered over all steps, or NO_TASK at the end or a long wait."""
    board, searched = member.board, -1
    for _ in range(_PATIENCE):
        finished = _read(board, _FINISHED)
        if finished >= member.n_tasks:
            break
        if finished == searched:
            continue
        searched, step = finished, finished // per_step
        is_first = finished - step * per_step < in_first_phase
        first, stop = (0, in_first_phase) if is_first else (in_first_phase, per_step)
        for turn in range(member.n_members):
            owner = (member.number + turn) % member.n_members
            for place in range(first + owner, stop, member.n_members):
                taken = _TAKEN + place
                if _read(board, taken) == step and _raise_from(board, taken, step):
                    return step * per_step + place
    return NO_TASK


@inline
def finish_task(member: Member) -> None:
    while not _raise_from(member.board, _FINISHED, _read(member.board, _FINISHED)):
        pass


class Team:
    """Whether threads speed up a short step depends on how fast their cores pass data.

    So a team may be given several sizes. It times each, and uses the fastest.
    """

    def __init__(self, tasks_per_step: int, sizes: Iterable[int]) -> None:
        self._per_step, self._seconds_per_step = tasks_per_step, dict.fromkeys(sizes, 0.0)

    def run(self, shift: Callable[[Member], bool], n_steps: int) -> None:
        """Call `shift` on each thread until every task is done.

        A shift does a bounded number of tasks, and returns False if it ran out of patience first.
        """
        times, n_tasks = self._seconds_per_step, n_steps * self._per_step
        size, board = min(times, key=times.__getitem__), np.zeros(_TAKEN + self._per_step, np.int64)

        def work(number: int) -> None:
            member = Member(board, number, size, n_tasks)
            while board[_FINISHED] < n_tasks:
                stop_if_cancelled()
                if not shift(member) and board[_FINISHED] < n_tasks:
                    time.sleep(0)

        start = time.perf_counter()
        parallel_map(work, range(size), size)
        for other in times:
            times[other] *= _FADING
        times[size] = (time.perf_counter() - start) / n_steps
