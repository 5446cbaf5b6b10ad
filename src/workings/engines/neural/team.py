"""Threads that share each step of training, without returning to Python between steps.

A step lasts well under a millisecond, too short to hand out through the thread pool. So its tasks
are numbered, and each thread takes the next number from a shared board. A step has two phases, and
no task starts until all those of earlier phases have finished. A waiting thread holds no task, so
any thread may come late or leave, and one alone can do everything.
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from workings.engines.compiling import Array, inline
from workings.engines.instructions import INT64, Lowering, address_of
from workings.engines.threads import parallel_map, stop_if_cancelled

NO_TASK = -1

_TAKEN, _FINISHED = 0, 8  # The board's two counts, a cache line apart.
_PATIENCE = 100_000  # Looks at the board before a thread offers its core to others.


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
def take_task(board: Array, n_tasks: int, per_step: int, in_first_phase: int) -> int:
    """The next task once it may start, or NO_TASK if none is left or the wait is long."""
    for _ in range(_PATIENCE):
        task = _read(board, _TAKEN)
        if task >= n_tasks:
            break
        place = task % per_step
        phase_start = task - place + (0 if place < in_first_phase else in_first_phase)
        if _read(board, _FINISHED) >= phase_start and _raise_from(board, _TAKEN, task):
            return task
    return NO_TASK


@inline
def finish_task(board: Array) -> None:
    while not _raise_from(board, _FINISHED, _read(board, _FINISHED)):
        pass


def work_together(shift: Callable[[Array], bool], n_tasks: int, n_threads: int) -> None:
    """Call `shift(board)` on each thread until every task is done.

    A shift does a bounded number of tasks, and returns False if it ran out of patience first.
    """
    board = np.zeros(2 * _FINISHED, np.int64)

    def work(_: int) -> None:
        while board[_TAKEN] < n_tasks:
            stop_if_cancelled()
            if not shift(board) and board[_TAKEN] < n_tasks:
                time.sleep(0)

    parallel_map(work, range(n_threads), n_threads)
