"""From an estimator's parameters and training data to the problem that the engine solves."""

import math
from typing import Any

import numpy as np

from workings.base.class_weights import row_masses
from workings.base.memory import require_memory
from workings.base.parameters import (
    FLAG,
    N_JOBS,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    RANDOM_STATE,
    Rule,
    draw_seeds,
    number,
    one_of,
    share,
    whole,
)
from workings.boosting.losses import Loss, starting_scores
from workings.engines import losses
from workings.engines.boosting.binning import MOST_BINS, bin_columns
from workings.engines.boosting.booster import (
    MOST_SIZE,
    Problem,
    complete_rules,
    memory_needed,
    team_size,
)
from workings.engines.boosting.records import RULES
from workings.engines.compiling import Array, Record
from workings.engines.threads import thread_count
from workings.notices import counted, suggestion
from workings.table.schema import Kind, Schema
from workings.table.training import TrainingData

_USUAL_LEAF, _USUAL_LEVEL, _LEAVES_IN_A_SMALL_TABLE = 20, 10, 10
_LEAST_CURVATURE = 1e-3  # For a side of a split, in rows of average weight.
_MOST_STEP = 2.0  # For a leaf, in a score that is a logarithm.
_ROWS_TO_STOP_EARLY = 10_000
_MOST_REPEATS = 1 << 24  # Whole weights that add up to more are not counts of rows.
_CELLS_WORTH_THREADS, _ROWS_PER_BIN = 1 << 15, 4
_NO_LIMIT = 2**31 - 1


def _are_directions(value: Any) -> bool:
    values = list(value.values()) if isinstance(value, dict) else value
    is_list = isinstance(values, list | tuple | np.ndarray) and np.ndim(values) == 1
    return is_list and all(item in (-1, 0, 1) for item in values)


BOOSTING_RULES = {
    "learning_rate": POSITIVE,
    "max_iter": whole(1),
    "max_leaf_nodes": NONE | whole(2),
    "max_depth": NONE | whole(1),
    "min_samples_leaf": one_of("auto") | whole(1),
    "l2_regularization": NOT_NEGATIVE,
    "max_features": share("(]"),
    "max_bins": Rule(
        f"a whole number from 2 to {MOST_BINS}", lambda v: whole(2).accepts(v) and v <= MOST_BINS
    ),
    "monotonic_cst": NONE | Rule("a list or dictionary of -1, 0 and 1", _are_directions),
    "early_stopping": one_of("auto") | FLAG,
    "validation_fraction": NONE | share("()") | whole(1),
    "n_iter_no_change": whole(1),
    "tol": number(0),
    "verbose": FLAG | whole(0),
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}


def _directions(wanted: Any, schema: Schema, n_scores: int) -> Array:
    """For each column, 1 if the score may only rise with it, −1 if only fall, and otherwise 0."""
    directions = np.zeros(schema.n_columns)
    if isinstance(wanted, dict):
        names = list(map(schema.name, range(schema.n_columns)))
        for name, direction in wanted.items():
            if name not in names:
                hint = suggestion(str(name), names)
                raise ValueError(f"monotonic_cst names {name!r}, which is not a column. {hint}")
            directions[names.index(name)] = direction
    elif wanted is not None:
        if len(wanted) != len(directions):
            raise ValueError(
                f"monotonic_cst has {counted(len(wanted), 'value')}, but the table has "
                f"{counted(len(directions), 'column')}."
            )
        directions[:] = wanted
    for column in np.flatnonzero(directions).tolist():
        if n_scores > 1:
            raise ValueError("monotonic_cst cannot be used with more than two classes.")
        if schema[column].kind == Kind.NOMINAL:
            raise ValueError(f"monotonic_cst needs an order, but {schema.name(column)!r} has none.")
    return directions


def _held_out_last(data: TrainingData, wanted: float, seed: int) -> tuple[Array, int]:
    """The rows in a new order, and how many of them teach. Each class gives its share."""
    n_rows = data.n_rows
    n_held = math.ceil(wanted * n_rows) if wanted < 1 else int(wanted)
    groups = data.target.values if data.n_classes else np.zeros(n_rows, np.int8)
    is_held = np.zeros(n_rows, bool)
    if n_held < n_rows:
        order = np.random.default_rng(seed).permutation(n_rows)
        order = order[
            groups[order].astype(np.min_scalar_type(data.n_classes)).argsort(kind="stable")
        ]
        is_held[order[(2 * np.arange(n_held) + 1) * n_rows // (2 * n_held)]] = True
        is_held &= np.bincount(groups, ~is_held)[groups] > 0  # A class must keep a row.
    if not is_held.any():
        raise ValueError(
            f"Early stopping cannot hold out {n_held:,} of {counted(n_rows, 'sample')}. "
            "Change validation_fraction, or set early_stopping=False."
        )
    return is_held.argsort(kind="stable"), n_rows - int(is_held.sum())


def _rules(model: Any, loss: Loss, size: int, mean_weight: float, stops_early: bool) -> Record:
    rules, leaf = np.zeros(1, RULES)[0], max(size // _LEAVES_IN_A_SMALL_TABLE, 1)
    least = min(leaf, _USUAL_LEAF) if model.min_samples_leaf == "auto" else model.min_samples_leaf
    rules["loss"], rules["quantile"] = loss.code, loss.quantile
    rules["learning_rate"], rules["l2"] = model.learning_rate, model.l2_regularization
    rules["most_rounds"] = min(model.max_iter, _NO_LIMIT)
    rules["most_leaves"] = min(model.max_leaf_nodes or _NO_LIMIT, _NO_LIMIT)
    rules["most_depth"] = min(model.max_depth or _NO_LIMIT, _NO_LIMIT)
    rules["least_size"], rules["least_level"] = min(least, _NO_LIMIT), min(leaf, _USUAL_LEVEL)
    rules["least_curvature"] = _LEAST_CURVATURE * mean_weight
    rules["level_smoothing"] = rules["least_level"] * mean_weight
    rules["most_step"] = _MOST_STEP if loss.is_logarithmic else np.inf
    rules["patience"] = min(model.n_iter_no_change, _NO_LIMIT) * stops_early
    rules["tolerance"] = model.tol / loss.factor
    rules["is_tolerance_relative"] = loss.code in (losses.SQUARED, losses.PINBALL)
    return rules


def pose(model: Any, data: TrainingData, loss: Loss) -> tuple[Problem, Array | None]:
    """The problem, and the order of its rows if that is not the table's."""
    if data.n_rows > MOST_SIZE:
        raise ValueError(f"Boosting takes up to {MOST_SIZE:,} rows, not {data.n_rows:,}.")
    is_auto = model.early_stopping == "auto"
    stops_early = data.n_rows > _ROWS_TO_STOP_EARLY if is_auto else bool(model.early_stopping)
    is_random = stops_early or model.max_features < 1
    seeds = draw_seeds(model.random_state, 2).tolist() if is_random else [0, 0]
    order, n_learning = None, data.n_rows
    if stops_early and model.validation_fraction is not None:
        order, n_learning = _held_out_last(data, model.validation_fraction, seeds[0])

    def arranged(values: Array | None, dtype: type) -> Array:
        values = np.ones(data.n_rows, dtype) if values is None else values.astype(dtype)
        return values if order is None else values.take(order)

    given = data.weights
    are_repeats = given is not None and given.sum() <= _MOST_REPEATS and not (given % 1).any()
    sizes = arranged(given if are_repeats else None, np.float32)
    masses = arranged(row_masses(data, model.class_weight), np.float64)
    targets = arranged(data.target.values, np.float64)
    start = starting_scores(loss, targets[:n_learning], masses[:n_learning], data.n_classes)
    size = int(sizes[:n_learning].sum(dtype=float))
    rules = _rules(model, loss, size, masses[:n_learning].sum() / size, stops_early)

    schema = data.table.schema
    directions = _directions(model.monotonic_cst, schema, len(start))
    is_large = (data.n_rows + _ROWS_PER_BIN * MOST_BINS) * schema.n_columns >= _CELLS_WORTH_THREADS
    n_threads = min(thread_count(model.n_jobs), max(schema.n_columns, 2)) if is_large else 1
    n_levels = schema.level_counts(Kind.NOMINAL)

    def read_columns(columns: slice) -> Array:
        block = data.table.by_column(columns)
        return block if order is None else block.take(order, axis=1)

    repeats = sizes[:n_learning] if are_repeats else None
    limits = model.max_bins, rules["least_level"]
    threads = team_size(len(start), n_threads), n_threads
    binned = bin_columns(read_columns, n_levels, n_learning, repeats, *limits, *threads)
    binned.columns["direction"] = directions[binned.columns["source"]]
    rules["seed"] = seeds[1] >> 1
    rules["columns_tried"] = math.ceil(model.max_features * len(binned.columns))
    complete_rules(rules, size, masses, n_learning)
    rows = targets, sizes, masses / sizes, n_learning
    problem = Problem(binned, n_levels, *rows, start, rules, n_threads)
    require_memory(memory_needed(problem), "Boosting this table", "fewer leaves, rounds or classes")
    return problem, order
