"""The thread pool, and the cache of compiled code."""

import multiprocessing
import os
import subprocess
import sys
import threading

import pytest

import workings as wk
from workings.engines.threads import parallel_map, spans, stop_if_cancelled, thread_count


def test_results_come_in_order_and_nested_jobs_get_one_thread():
    meeting = threading.Barrier(3, timeout=60)

    def task(number):
        if number < 3:
            meeting.wait()
        return number, thread_count(4)

    assert parallel_map(task, range(50), 3) == [(number, 1) for number in range(50)]
    assert thread_count(4) == 4


@pytest.mark.parametrize("failure", [ZeroDivisionError, KeyboardInterrupt])
def test_a_failure_stops_the_other_tasks(failure):
    def task(number):
        while number == 0:
            stop_if_cancelled()
        raise failure

    with pytest.raises(failure):
        parallel_map(task, range(2), 2)
    assert parallel_map(abs, [-1, -2], 2) == [1, 2]


def meet_in_the_pool(_):
    meeting = threading.Barrier(2, timeout=60)
    return sorted(parallel_map(lambda _: meeting.wait(), range(2), 2))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_pool_works_after_a_fork():
    meet_in_the_pool(None)
    child = multiprocessing.get_context("fork").Process(target=meet_in_the_pool, args=[None])
    child.start()
    child.join()
    assert child.exitcode == 0


def test_spans_cover_everything_evenly():
    assert [(span.start, span.stop) for span in spans(10, 4)] == [(0, 3), (3, 6), (6, 10)]


def test_compiling_is_announced_once_and_survives_a_damaged_cache(tmp_path):
    code = (
        "import numpy as np; from workings.engines.scans import has_infinity;"
        "print(has_infinity(np.full(5000, np.inf)))"
    )

    def compiled():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-c", code], env=environment, capture_output=True, text=True
        )
        assert done.stdout == "True\n", done.stderr
        return done.stderr.count("compiling")

    assert (compiled(), compiled()) == (1, 0)
    for file in tmp_path.rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert (compiled(), compiled()) == (1, 0)


def test_every_public_name_loads():
    assert all(getattr(wk, name).__name__ == name for name in wk.__all__)
    with pytest.raises(AttributeError):
        wk.Nothing  # noqa: B018
