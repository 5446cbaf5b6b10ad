"""One shared pool of threads for kernels that release the interpreter lock.

Work is cut into tasks by the size of the data, never by the number of threads, and results come
back in task order. So an answer does not depend on how many threads computed it.
"""

import functools
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import joblib

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_THREADS = 256


class _Membership(threading.local):
    """The failures of the parallel job that this thread is working for, if any."""

    failures: list[BaseException] | None = None
    deadline: float | None = None


_current = _Membership()


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix="workings")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # Threads do not survive a fork.


@functools.cache
def _usable_cores() -> int:
    # joblib and Dask give each worker process its share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    cores = int(joblib.cpu_count())
    return max(1, min(cores, int(share))) if share.isdecimal() else cores


def thread_count(n_jobs: int | None) -> int:
    """The threads that a job may use: all by default, and one inside another parallel job."""
    if _current.failures is not None:
        return 1
    if n_jobs is None:
        return _usable_cores()
    return min(n_jobs, _MOST_THREADS) if n_jobs > 0 else max(1, _usable_cores() + 1 + n_jobs)


def stop_if_cancelled() -> None:
    """Call between chunks of a long task, so that Ctrl-C or another task's error ends it."""
    if _current.failures:
        raise CancelledError
    if _current.deadline is not None and time.monotonic() > _current.deadline:
        raise TimeoutError("it ran out of time")


@contextmanager
def deadline(seconds: float | None) -> Iterator[None]:
    """Work that this thread starts raises TimeoutError at its first check after so long."""
    outer = _current.deadline
    _current.deadline = outer if seconds is None else time.monotonic() + seconds
    try:
        stop_if_cancelled()
        yield
    finally:
        _current.deadline = outer


def parallel_map(
    function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None
) -> list[Result]:
    """Apply a function to each task, on the calling thread and on helpers from the pool."""
    results: list[Result] = []
    parallel_reduce(function, tasks, results.append, n_jobs)
    return results


def parallel_reduce(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    collect: Callable[[Result], object],
    n_jobs: int | None,
) -> None:
    """Hand each task's result to `collect`, in task order, as soon as its turn has come."""
    threads = min(thread_count(n_jobs), len(tasks))
    if threads <= 1:
        _run_alone(function, tasks, collect, forbid_threads=n_jobs == 1)
        return

    failures: list[BaseException] = []
    waiting: dict[int, Result] = {}
    lock = threading.Lock()
    started = collected = 0

    def work() -> None:
        nonlocal started, collected
        _current.failures = failures
        try:
            while not failures:
                stop_if_cancelled()
                with lock:
                    index, started = started, started + 1
                if index >= len(tasks):
                    return
                waiting[index] = function(tasks[index])
                with lock:
                    while collected in waiting:
                        collect(waiting.pop(collected))
                        collected += 1
        except BaseException as failure:
            failures.append(failure)
        finally:
            _current.failures = None

    helpers = [_pool().submit(work) for _ in range(threads - 1)]
    try:
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException as interrupt:
        failures.append(interrupt)
    if failures:
        raise failures[0]


def parallel_sum(function: Callable[[Task], Any], tasks: Sequence[Task], n_jobs: int | None) -> Any:
    """Add up the tasks' results in task order. The first is changed in place, if it can be."""
    totals: list[Any] = []

    def add(result: Any) -> None:
        if totals:
            totals[0] += result
        else:
            totals.append(result)

    parallel_reduce(function, tasks, add, n_jobs)
    return totals[0]


def _run_alone(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    collect: Callable[[Result], object],
    forbid_threads: bool,
) -> None:
    outer = _current.failures
    if forbid_threads and outer is None:
        _current.failures = []
    try:
        for task in tasks:
            stop_if_cancelled()
            collect(function(task))
    finally:
        _current.failures = outer


def spans(length: int, most: int) -> list[slice]:
    """Cut range(length) into the fewest equal slices of at most `most` items."""
    count = -(-length // max(most, 1))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
