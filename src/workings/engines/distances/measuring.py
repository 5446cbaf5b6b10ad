"""The steps by which kernels measure distances.

A key is a number that rises with the distance and is cheaper: the square of a Euclidean one.
Columns are added up in order, so a pair has the same key to the last bit however it is reached,
and in either direction. For example:

    @kernel
    def nearest_position(metric, points, row, panels, out):  # len(out) is panels.capacity
        keys_to_run(by_reference(metric), points[row], by_reference(panels), 0, panels.n_rows, out)
        ...
"""

from workings.engines.compiling import Array, inline, subroutine
from workings.engines.distances.metrics import (
    CHEBYSHEV,
    COSINE,
    EUCLIDEAN,
    GOWER,
    MANHATTAN,
    MINKOWSKI,
    PRECOMPUTED,
    Metric,
)
from workings.engines.distances.panels import Panels
from workings.engines.instructions import element, fma
from workings.engines.lanes import (
    WIDTH,
    Lanes,
    filled,
    larger,
    load,
    magnitude,
    power,
    root,
    smaller,
    store,
    where_known,
    zeros,
)

_TINY = 2.0**-1022
_MOST_MULTIPLICATIONS = 32


@inline
def _raised(base: Lanes, p: float) -> Lanes:
    if p > _MOST_MULTIPLICATIONS or p != int(p):
        return power(base, p)
    result = base
    for _ in range(1, int(p)):
        result = result * base
    return result


@inline
def _combine(
    kind: int, metric: Metric, query: Array, others: Array, at: int, step: int, unit: Lanes
) -> Lanes:
    """The columns' differences, added up in the way of `kind`, and scaled up for any gaps.

    `unit` is lanes or one number, and so is the result. Minkowski's differences are divided by it.
    """
    total = shared = filled(unit, 0.0)
    for column in range(len(query)):
        apart = magnitude(load(others, at + column * step, unit) - element(query, column))
        apart = smaller(apart * element(metric.factors, column), element(metric.caps, column))
        shared = shared + where_known(apart, 1.0, 0.0)
        apart = where_known(apart, apart, 0.0)
        if kind == EUCLIDEAN:
            total = fma(apart, apart, total)
        elif kind == MANHATTAN:
            total = total + apart
        elif kind == CHEBYSHEV:
            total = larger(total, apart)
        else:
            total = total + _raised(apart / unit, metric.p)
    # With no column shared, both give NaN.
    return total * (shared / shared if kind == CHEBYSHEV else filled(unit, len(query)) / shared)


@inline
def _key(metric: Metric, query: Array, others: Array, at: int, step: int, like: Lanes) -> Lanes:
    if metric.kind <= COSINE:
        key = _combine(EUCLIDEAN, metric, query, others, at, step, like)
    elif metric.kind <= GOWER:
        key = _combine(MANHATTAN, metric, query, others, at, step, like)
    else:
        key = _combine(CHEBYSHEV, metric, query, others, at, step, like)
        if metric.kind == MINKOWSKI:
            # Measured against the largest difference, no power can overflow or vanish.
            unit = smaller(larger(key, _TINY), 1 / _TINY)
            total = _combine(MINKOWSKI, metric, query, others, at, step, unit)
            key = unit * power(total, 1 / metric.p)
    return where_known(key, key, metric.key_apart)


@inline
def plain_keys(kind: int, factors: Array, query: Array, values: Array, panel: int) -> Lanes:
    """`_key` for one panel, where there are no gaps or caps. `kind` is EUCLIDEAN or MANHATTAN."""
    total, at = zeros(values), panel * len(query) * WIDTH
    for column in range(len(query)):
        apart = load(values, at + column * WIDTH, total) - element(query, column)
        apart = apart * element(factors, column)
        total = fma(apart, apart, total) if kind == EUCLIDEAN else total + magnitude(apart)
    return total


@inline
def is_plain(metric: Metric, query: Array, panels: Panels) -> bool:
    """Whether `plain_keys` will do."""
    if metric.kind > GOWER or metric.has_caps or panels.has_gaps:
        return False
    n_gaps = 0
    for column in range(len(query)):
        n_gaps += element(query, column) != element(query, column)
    return n_gaps == 0


@inline
def panel_keys(metric: Metric, query: Array, values: Array, panel: int, plain: bool) -> Lanes:
    """The keys from the point `query` to one panel's points. Not for a precomputed metric."""
    if plain and metric.kind <= COSINE:
        return plain_keys(EUCLIDEAN, metric.factors, query, values, panel)
    if plain:
        return plain_keys(MANHATTAN, metric.factors, query, values, panel)
    return _key(metric, query, values, panel * WIDTH * len(query), WIDTH, zeros(values))


@subroutine
def keys_to_run(
    metric: Metric, query: Array, panels: Panels, first: int, stop: int, out: Array
) -> None:
    """out[position] = the key from the point `query` to each position from `first` to `stop`.

    Whole panels are measured, so up to 15 more entries on either side are filled in.
    """
    values, plain = panels.values, is_plain(metric, query, panels)
    for panel in range(first // WIDTH, (stop + WIDTH - 1) // WIDTH):
        if metric.kind != PRECOMPUTED:
            store(out, panel * WIDTH, panel_keys(metric, query, values, panel, plain))
        else:
            for position in range(panel * WIDTH, (panel + 1) * WIDTH):
                out[position] = query[int(element(values, position))]


@inline
def distances_to_run(
    metric: Metric, query: Array, panels: Panels, first: int, stop: int, out: Array
) -> None:
    """As `keys_to_run`, but the distances themselves."""
    keys_to_run(metric, query, panels, first, stop, out)
    for at in range(first - first % WIDTH, stop, WIDTH):
        store(out, at, distance_of(metric, load(out, at, zeros(out))))


@subroutine
def key_between(metric: Metric, query: Array, points: Array, row: int) -> float:
    """From the point `query` to points[row]."""
    if metric.kind == PRECOMPUTED:
        return query[row]
    return _key(metric, query, points, row * len(query), 1, 0.0)


@inline
def distance_of(metric: Metric, key: Lanes) -> Lanes:
    if metric.kind == EUCLIDEAN:
        return root(key)
    if metric.kind == COSINE:
        return key * 0.5
    return key / len(metric.factors) if metric.kind == GOWER else key
