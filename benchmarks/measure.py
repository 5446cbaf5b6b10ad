"""Measure one contender on one job. Each gets a process of its own."""

import ctypes
import gc
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

from joblib.externals.loky import get_reusable_executor

from benchmarks import actions
from benchmarks.jobs import all_jobs
from benchmarks.tables import load_table

_STATUS = Path("/proc/self/status")


class Measurement(NamedTuple):
    seconds: float
    quality: float
    megabytes: float | None  # Only Linux can reset a process's peak.


def _status_megabytes(field):
    (line,) = (line for line in _STATUS.read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024


def _start_watching_memory():
    gc.collect()
    if not _STATUS.exists():
        return None
    # Hand back freed pages first, or the job could use them unseen.
    getattr(ctypes.CDLL(None), "malloc_trim", lambda _: None)(0)
    Path("/proc/self/clear_refs").write_text("5")
    return _status_megabytes("VmRSS")


def _timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def measure(name, contender, folder, seconds) -> Measurement:
    """Memory is the growth during the first run. Time is the best of that and the repeats."""
    warnings.simplefilter("ignore")
    job = all_jobs()[name]
    table = None if job.form == "lists" else load_table(job.table, job.form, folder)
    with tempfile.TemporaryDirectory() as scratch:
        call, judge = job.action(job, contender, table, Path(scratch))
        before = _start_watching_memory()
        first, result = _timed(call)
        growth = None if before is None else max(_status_megabytes("VmHWM") - before, 0)
        quality, times = judge(result), [first]
        del result
        while len(times) <= actions.MOST_REPEATS and sum(times) < seconds * (
            1 if len(times) > 2 else 4
        ):
            times.append(_timed(call)[0])
    # A peer's idle workers would hold this process for minutes.
    get_reusable_executor(reuse=True).shutdown()
    return Measurement(min(times), float(quality), growth)
