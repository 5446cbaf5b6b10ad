"""Start-up times, with and without compiled code on disk."""

import compileall
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workings
from workings.base.estimator import Estimator

_COMPARE = ["-m", "workings", "compare", "sample:penguins", "--target", "species"]
_TIMED_IMPORT = (
    "import time; s = time.perf_counter(); import workings; print(time.perf_counter() - s)"
)
# Imports and reading are done before the clock starts, so this is the wait for compiling.
_FIRST_USE = """
import time, workings as wk
from sklearn.base import is_regressor
table, model = wk.load_sample("penguins").drop_nulls(), wk.{name}({arguments})
X, y = table.drop("year", "species"), table["year" if is_regressor(model) else "species"]
y = y == "Adelie" if hasattr(model, "sensitive") else y
start = time.perf_counter()
model.fit(X, y)
uses = "predict", "score", "transform", "fit"
next(getattr(model, use) for use in uses if hasattr(model, use))(X)
print(time.perf_counter() - start)
"""


def _arguments(name):
    if name.startswith(("Voting", "Stacking")):
        member = "Ridge" if name.endswith("Regressor") else "NaiveBayes"
        return f"[('one', wk.{member}()), ('other', wk.{member}(alpha=2))]"
    return "sensitive='sex'" * hasattr(getattr(workings, name)(), "sensitive")


def _run(arguments, cache=None):
    environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cache else {})
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, capture_output=True, check=True
    )
    seconds = time.perf_counter() - start
    return float(done.stdout) if arguments[0] == "-c" else seconds


def _warm(arguments):
    return min(_run(arguments) for _ in range(4))


def _cold(arguments):
    with tempfile.TemporaryDirectory() as cache:
        return _run(arguments, cache)


def startup_rows(pattern):
    """What was timed, its seconds, and its budget. The pattern picks the estimators."""
    compileall.compile_dir(Path(importlib.util.find_spec("workings").origin).parent, quiet=1)
    yield "`import workings`", _warm(["-c", _TIMED_IMPORT]), 0.05
    yield "`workings --help`", _warm(["-m", "workings", "--help"]), 0.3
    yield "`workings compare` on penguins", _warm(_COMPARE), 3
    yield (
        "`workings steps id3` on weather",
        _warm(["-m", "workings", "steps", "id3", "sample:weather", "-t", "play"]),
        3,
    )
    yield "first `workings compare`, compiling", _cold(_COMPARE), 30
    for name in workings.__all__:
        kind = getattr(workings, name)
        if isinstance(kind, type) and issubclass(kind, Estimator) and re.search(pattern, name):
            yield (
                f"first `{name}` fit and use, compiling",
                _cold(["-c", _FIRST_USE.format(name=name, arguments=_arguments(name))]),
                8,
            )
