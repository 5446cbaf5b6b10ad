"""The machine's limits, on all cores, for jobs that cannot be twice as fast as their peer."""

import time

import numpy as np

from workings.engines.compiling import kernel
from workings.engines.instructions import fma
from workings.engines.linear.vectors import dot
from workings.engines.simd import LANES, splat, sum_lanes
from workings.engines.threads import parallel_map, thread_count

_ROUNDS, _CHAINS = 20_000_000, 10


@kernel
def _multiply_and_add(x):
    """Enough independent chains to keep every unit busy."""
    v = splat(x)
    a, b, c, d, e = v, splat(2.0), splat(3.0), splat(4.0), splat(5.0)
    f, g, h, i, j = splat(6.0), splat(7.0), splat(8.0), splat(9.0), splat(10.0)
    for _ in range(_ROUNDS):
        a, b, c, d, e = fma(a, v, v), fma(b, v, v), fma(c, v, v), fma(d, v, v), fma(e, v, v)
        f, g, h, i, j = fma(f, v, v), fma(g, v, v), fma(h, v, v), fma(i, v, v), fma(j, v, v)
    return sum_lanes(a + b + c + d + e + f + g + h + i + j)


def _best_seconds(function, tasks):
    times = []
    for _ in range(8):
        start = time.perf_counter()
        parallel_map(function, tasks, None)
        times.append(time.perf_counter() - start)
    return min(times)


def hardware_rows():
    n_cores = thread_count(None)
    operations = n_cores * _ROUNDS * _CHAINS * LANES * 2
    seconds = _best_seconds(_multiply_and_add, [0.5] * n_cores)
    yield "Arithmetic on vectors of four doubles", f"{operations / seconds / 1e9:.0f} GFLOP/s"
    parts = np.ones((n_cores, 20_000_000))
    seconds = _best_seconds(lambda part: dot(part, part), list(parts))
    yield "Reading from memory", f"{parts.nbytes / seconds / 1e9:.0f} GB/s"
