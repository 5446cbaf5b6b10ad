"""Kernel regression: weigh every row by its distance, and fit a constant or a line."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, vectorised_kernel
from workings.engines.distances.panels import Panels
from workings.engines.distances.votes import gaussian
from workings.engines.instructions import element, fma
from workings.engines.lanes import WIDTH, Lanes, load, store, where_known, zeros

_LEAST_SPREAD = 1e-11  # A direction with less variance than this share gets no slope.


class LocalFit(NamedTuple):
    """For each query. Columns are the line's inputs, if any, and then the target."""

    anchors: Array  # Values near the query, from which the rest are measured to keep their digits.
    means: Array  # Weighted, less the anchors.
    slopes: Array

    def steps(self, inputs: Array) -> Array:
        """From the weighted means to the inputs, or 0 where one is missing."""
        steps = inputs - self.anchors[:, :-1] - self.means[:, :-1]
        return np.where(np.isnan(steps), 0, steps)

    def predictions(self, inputs: Array) -> Array:
        rise = (self.steps(inputs) * self.slopes).sum(axis=1)
        return self.anchors[:, -1] + (self.means[:, -1] + rise)


def kernel_weights(distances: Array, nearest: Array, weights: Array, width: float) -> Array:
    """Relative to the `nearest` distance of each query, and padded with 0 to whole panels."""
    out = np.empty((len(distances), -(-distances.shape[1] // WIDTH) * WIDTH))
    out[:, distances.shape[1] :] = 0
    _weigh_all(distances, nearest, weights, 1 / width, out)
    return out


@vectorised_kernel
def _weigh_all(
    distances: Array, nearest: Array, weights: Array, per_width: float, out: Array
) -> None:
    for query in range(len(distances)):
        own, least, results = distances[query], nearest[query], out[query]
        for row in range(len(own)):
            results[row] = weights[row] * gaussian(own[row], least, per_width)


def fit_locally(columns: Panels, weights: Array, anchors: Array) -> LocalFit:
    """Weighted least squares. Where the rows leave the line open, it is the flattest."""
    n_queries, n_columns = anchors.shape
    means, products = np.empty(anchors.shape), np.zeros((n_queries, n_columns, n_columns))
    sums = np.empty((n_columns, n_columns + 1, WIDTH))
    _moments(columns.values, weights, anchors, means, products, sums)
    if n_columns == 1:
        return LocalFit(anchors, means, means[:, :0])
    spreads = np.sqrt(np.einsum("qii->qi", products)[:, :-1])
    spreads[spreads == 0] = 1
    scaled = products[:, :-1] / spreads[:, :, None]
    inverses = np.linalg.pinv(scaled[:, :, :-1] / spreads[:, None], _LEAST_SPREAD, hermitian=True)
    return LocalFit(anchors, means, np.einsum("qij,qj->qi", inverses, scaled[:, :, -1]) / spreads)


@inline
def _total(lanes: Lanes, scratch: Array) -> float:
    store(scratch, 0, lanes)
    total = 0.0
    for lane in range(WIDTH):
        total += element(scratch, lane)
    return total


@inline
def _weighted_mean(
    values: Array, weights: Array, column: int, anchor: float, scratch: Array
) -> float:
    weighted = weight = zeros(values)
    for panel in range(len(values)):
        lanes = load(values, (panel * values.shape[1] + column) * WIDTH, weight) - anchor
        own = where_known(lanes, load(weights, panel * WIDTH, weight), 0.0)
        weighted, weight = fma(where_known(lanes, lanes, 0.0), own, weighted), weight + own
    total = _total(weight, scratch)
    return _total(weighted, scratch) / total if total else 0.0


@inline
def _add_products(values: Array, weights: Array, anchor: Array, mean: Array, sums: Array) -> None:
    """sums[i, j] = Σ weight·(xᵢ − x̄ᵢ)(xⱼ − x̄ⱼ) for j ≤ i, in lanes. A gap is at the mean."""
    n_columns, zero = values.shape[1], zeros(values)
    spare = n_columns * WIDTH  # The end of row i holds the current panel's deviations in column i.
    for at in range(0, sums.size, WIDTH):
        store(sums, at, zero)
    for panel in range(len(values)):
        for i in range(n_columns):
            lanes = load(values, (panel * n_columns + i) * WIDTH, zero) - anchor[i] - mean[i]
            lanes, row = where_known(lanes, lanes, 0.0), i * (spare + WIDTH)
            store(sums, row + spare, lanes)
            lanes = lanes * load(weights, panel * WIDTH, zero)
            for j in range(i + 1):
                other, at = load(sums, j * (spare + WIDTH) + spare, zero), row + j * WIDTH
                store(sums, at, fma(lanes, other, load(sums, at, zero)))


@kernel
def _moments(
    values: Array, weights: Array, anchors: Array, means: Array, products: Array, sums: Array
) -> None:
    n_columns = values.shape[1]
    for query in range(len(weights)):
        own, anchor, mean = weights[query], anchors[query], means[query]
        for column in range(n_columns):
            mean[column] = _weighted_mean(values, own, column, anchor[column], sums)
        if n_columns == 1:
            continue
        _add_products(values, own, anchor, mean, sums)
        for i in range(n_columns):
            for j in range(i + 1):
                lanes = sums[i, j]
                total = _total(load(lanes, 0, zeros(lanes)), lanes)
                products[query, i, j] = products[query, j, i] = total
