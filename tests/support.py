"""Tables and checks that several test files share."""

import math
import os
import shutil
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import workings as wk
from workings.steps.expressions import Number, Ratio
from workings.steps.notation import Notation

WEKA_EXAMPLES = Path("/usr/share/doc/weka/examples")


def require(is_there, what):
    """CI installs every system package, so there a missing one is a failure."""
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def require_program(name):
    require(shutil.which(name), name)


def weka_table(name):
    require(WEKA_EXAMPLES.is_dir(), "Debian's weka package")
    return read_quietly(WEKA_EXAMPLES / f"{name}.arff")


def read_quietly(path, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wk.WorkingsWarning)
        return wk.read_table(path, **options)


def split_off(table, target=None):
    target = target or table.columns[-1]
    return table.drop(target), table[target]


def mixed_table(n_rows=120, seed=0, gaps=0.1):
    """Columns of each kind, with gaps, and a positive amount that depends on them."""
    random = np.random.default_rng(seed)
    colour, size = random.integers(4, size=n_rows), random.integers(3, size=n_rows)
    length, count = random.uniform(1, 9, n_rows), random.integers(6, size=n_rows)
    flag = random.random(n_rows) < 0.5
    table = pl.DataFrame(
        {
            "colour": np.array(["red", "green", "blue", "grey"])[colour],
            "size": pl.Series(np.array(["S", "M", "L"])[size]).cast(pl.Enum(["S", "M", "L"])),
            "length": length,
            "count": count,
            "flag": flag,
        }
    )
    table = table.with_columns(
        column.clone().scatter(np.flatnonzero(random.random(n_rows) < gaps), None)
        for column in table
    )
    return table, 3.0 * (colour % 2) + size + length / 2 + flag + random.random(n_rows)


def regression_table(n_rows, n_columns):
    """Correlated columns with a third of their cells 0, and a noisy linear target."""
    random = np.random.default_rng(0)
    X = random.normal(0.5, 1, (n_rows, n_columns)) + random.normal(size=(n_rows, 1)) / 2
    X *= random.random(X.shape) < 2 / 3
    return X, 3 + X @ random.normal(size=n_columns) + random.normal(size=n_rows)


def three_classes(amounts):
    return np.array(["low", "mid", "top"], object)[np.digitize(amounts, [4.5, 7])]


def _python_of(text):
    for written, python in {
        "−": "-",
        "·": "*",
        "²": "**2",
        "^": "**",
        "log₂": "log2",
        "√": "sqrt",
        "π": "pi",
        "∞": "inf",
    }.items():
        text = text.replace(written, python)
    return text


def _has_rounded_counts(expression):
    if isinstance(expression, Ratio):
        return expression.numerator % 1 or expression.denominator % 1
    if isinstance(expression, Number):
        return expression.symbol and expression.value % 1
    return any(map(_has_rounded_counts, expression.operands))


def _size_of_terms(expression):
    """What a sum that cancels may be wrong by is relative to this."""
    if getattr(expression, "operator", "") in ("+", "-", "neg", "max"):
        return sum(map(_size_of_terms, expression.operands))
    if getattr(expression, "operator", "") == "/":
        return _size_of_terms(expression.operands[0]) / abs(expression.operands[1].evaluate())
    return abs(expression.evaluate())


def check_formulas(working):
    """Each formula gives its result, both from its operands and as a reader would key it in."""
    names = vars(math) | {"ln": lambda x: math.log(x) if x else -math.inf}
    for formula in working.formulas:
        size = np.nan_to_num(_size_of_terms(formula.expression), posinf=0)
        slack = 1e-9 * (size + (formula.label[0] in "GHχ"))
        expected = pytest.approx(formula.result.value, rel=1e-6, abs=slack)
        assert formula.expression.evaluate() == expected, formula.label
        printed = Notation(decimals=12).write(formula.expression)
        # Fractions of rows are always printed to two decimals.
        if not _has_rounded_counts(formula.expression):
            assert eval(_python_of(printed), names) == expected, printed


def formula(working, label):
    return next(formula for formula in working.formulas if formula.label == label)
