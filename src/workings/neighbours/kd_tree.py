"""A KD-tree on its own, as scikit-learn has."""

from typing import Any

import numpy as np

from workings.base.parameters import whole
from workings.engines.compiling import Array
from workings.neighbours import search_working
from workings.neighbours.searching import NearestNeighbors
from workings.steps.working import Working
from workings.table.sources import one_row


class KDTree:
    """Cuts the rows in two, again and again, so that a search can pass over most of them.

    A node is cut at the middle of its widest column, and keeps the tightest box around its rows.
    To save one with `workings.save`, use `NearestNeighbors(algorithm="kd_tree")`.

    Parameters
    ----------
    X : frame, array or list of shape (n_rows, n_columns)
    leaf_size, metric, p, scale, n_jobs
        As for `NearestNeighbors`, except that the metric cannot be "precomputed".

    Examples
    --------
    >>> import workings as wk
    >>> wk.KDTree([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]]).query([[9, 1]])
    (array([[1.]]), array([[4]]))
    """

    def __init__(
        self,
        X: Any,
        leaf_size: int = 40,
        metric: str = "auto",
        *,
        p: float = 2,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._model = NearestNeighbors(
            algorithm="kd_tree", leaf_size=leaf_size, metric=metric, p=p, scale=scale, n_jobs=n_jobs
        ).fit(X)

    @property
    def data(self) -> Array:
        """The rows as numbers, in which a label is its position among the levels."""
        return self._model._examples.values

    def query(
        self, X: Any, k: int = 1, return_distance: bool = True, *, sort_results: bool = True
    ) -> Any:
        """As `NearestNeighbors.kneighbors`. The results are sorted even if they need not be."""
        return self._model.kneighbors(X, k, return_distance)

    def query_radius(
        self,
        X: Any,
        r: float,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Any:
        """For each row, the positions of those within r, nearest first, and then the distances."""
        if count_only and return_distance:
            raise ValueError("count_only and return_distance cannot both be true.")
        if count_only:
            return np.diff(self._model._within(X, r).starts)
        found = self._model.radius_neighbors(X, r, return_distance)
        return found[::-1] if return_distance else found

    def show_build(self) -> Working:
        """Each node's rows, box and cut."""
        return search_working.of_fit("KD-tree", self._model._examples, self._model._index)

    def show_query(self, row: Any, k: int = 1) -> Working:
        """The nodes that the search for one row visits and prunes, and the distances it finds."""
        table = self._model._encode(one_row(row))
        if table.n_rows != 1:
            raise ValueError(f"show_query takes one row, but was given {table.n_rows:,}.")
        return self._model._search_working(table, whole(1).check("k", k))
