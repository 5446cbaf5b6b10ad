"""Run the benchmark, and print it as Markdown tables. Leave the machine idle meanwhile."""

import argparse
import importlib.util
import multiprocessing
import re
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.actions import predict_one
from benchmarks.hardware import hardware_rows
from benchmarks.jobs import OURS, all_jobs
from benchmarks.measure import measure
from benchmarks.startup import startup_rows
from benchmarks.tables import is_real

# A peer that is further behind than this in accuracy or R² is not a rival, and nor are we.
QUALITY_MARGIN = 0.01
# Each process starts with the slowest imports done, and nothing else.
_PROCESSES = multiprocessing.get_context("spawn" if sys.platform == "win32" else "forkserver")
multiprocessing.set_forkserver_preload(["benchmarks.measure", "workings.base.estimator"])
_SMALL_TABLES = ("iris",)


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "pattern", nargs="?", default="", help="run the jobs that match this regular expression"
    )
    parser.add_argument(
        "--data", type=Path, help="a folder with the real tables; without it they are skipped"
    )
    parser.add_argument(
        "--seconds", type=float, default=1.0, help="how long to repeat each measurement"
    )
    parser.add_argument(
        "--every-peer",
        action="store_true",
        help="also time peers known to be slower on large tables",
    )
    parser.add_argument(
        "--startup", action="store_true", help="measure start-up and compile times instead"
    )
    parser.add_argument(
        "--hardware", action="store_true", help="measure the machine's limits instead"
    )
    parser.add_argument(
        "--choosing", action="store_true", help="measure `compare` on the real tables instead"
    )
    return parser.parse_args()


def _peers(job, every_peer):
    paths = job.model.contenders
    installed = [
        n
        for n, path in paths.items()
        if n != OURS and importlib.util.find_spec(path.partition(".")[0])
    ]
    is_small = job.table in _SMALL_TABLES or job.action is predict_one
    return installed if every_peer or is_small or job.model.times_every_peer else installed[:1]


def _in_new_process(*arguments):
    with ProcessPoolExecutor(1, _PROCESSES) as process:
        return process.submit(measure, *arguments).result()


def _print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def _print_header(*cells):
    _print_row(*cells)
    _print_row(*["---"] * len(cells))


def _megabytes(measurement):
    return "–" if measurement.megabytes is None else f"{measurement.megabytes:.1f}"


def _milliseconds(measurement):
    return f"{float(f'{1000 * measurement.seconds:.3g}'):g}"


def _run_jobs(arguments):
    _print_header("job", "peer", "ms", "peer's ms", "ratio", "quality", "peer's", "MB", "peer's")
    ratios = []
    for job in all_jobs().values():
        if not re.search(arguments.pattern, str(job)) or (
            is_real(job.table) and not arguments.data
        ):
            continue
        names = [OURS, *_peers(job, arguments.every_peer)]
        results = {
            name: _in_new_process(str(job), name, arguments.data, arguments.seconds)
            for name in names
        }
        ours = results.pop(OURS)
        rivals = [
            name for name in results if results[name].quality >= ours.quality - QUALITY_MARGIN
        ]
        name = min(rivals or results, key=lambda name: results[name].seconds)
        peer = results[name]
        ratio = peer.seconds / ours.seconds
        is_worse = ours.quality < peer.quality - QUALITY_MARGIN
        ratios += [] if is_worse else [ratio]
        times = (
            _milliseconds(ours),
            _milliseconds(peer),
            f"{ratio:.1f}×" + " (lower quality)" * is_worse,
        )
        qualities = f"{ours.quality:.4f}", f"{peer.quality:.4f}"
        _print_row(str(job), name, *times, *qualities, _megabytes(ours), _megabytes(peer))
    if ratios:
        mean = statistics.geometric_mean(ratios)
        short = sum(ratio < 2 for ratio in ratios)
        print(
            f"\nGeometric mean of the {len(ratios)} ratios at equal quality: {mean:.1f}×. "
            f"Below 2×: {short}."
        )


def _run_choosing(arguments):
    from benchmarks.choosing import TARGETS, choosing_rows

    scores = "score", "peer's", "gain"
    _print_header("table", "metric", "pick", "peer's", *scores, "s", "peer's", "ratio")
    files = [file for file in TARGETS if re.search(arguments.pattern, file)]
    for row in choosing_rows(arguments.data, files):
        _print_row(*row)


def main():
    arguments = _arguments()
    if arguments.choosing:
        _run_choosing(arguments)
        return
    if arguments.hardware:
        _print_header("limit", "measured")
        for row in hardware_rows():
            _print_row(*row)
        return
    if not arguments.startup:
        _run_jobs(arguments)
        return
    _print_header("start-up", "seconds", "budget")
    for what, seconds, budget in startup_rows(arguments.pattern):
        _print_row(what, f"{seconds:.3f}" if seconds < 1 else f"{seconds:.1f}", f"{budget:g}")


if __name__ == "__main__":
    main()
