"""Finding a row's neighbours among the training rows."""

from typing import Any

import numpy as np
from scipy import sparse

from workings.base.estimator import Unsupervised
from workings.base.parameters import N_JOBS, number, one_of, whole
from workings.base.space import SPACE_RULES
from workings.engines.compiling import Array
from workings.engines.distances.metrics import TIE
from workings.engines.distances.search import Index, Nearest, Neighbourhoods
from workings.neighbours import search_working
from workings.neighbours.examples import ExampleModel
from workings.notices import counted
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

SEARCH_RULES = SPACE_RULES | {
    "n_neighbors": whole(1),
    "algorithm": one_of("auto", "kd_tree", "brute"),
    "leaf_size": whole(1),
    "n_jobs": N_JOBS,
}
_RADIUS = number(0, ends="[]")
_MODE = one_of("connectivity", "distance")


class SearchModel(ExampleModel):
    n_neighbors: int
    algorithm: str
    leaf_size: int

    def _prepare(self) -> None:
        self._index = self._index_of(self._examples.points)

    def _index_of(self, points: Array) -> Index:
        return Index(self.space_.metric, points, self.algorithm, self.leaf_size, self._threads)

    @property
    def algorithm_(self) -> str:
        """The one in use: "kd_tree" or "brute"."""
        return "brute" if self._index.tree is None else "kd_tree"

    def _encode(self, X: Any) -> Any:
        """None stands for the training rows, each with itself left out."""
        self.require_fitted()
        return None if X is None else super()._encode(X)

    def _queries(self, table: Encoded | None) -> Array | None:
        return None if table is None else self.space_.points(table)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances to each row's nearest training rows, and their positions, nearest first.

        At equal distances the earlier row comes first. A row with a weight of 3 fills three places.
        Without X, each training row's neighbours among the others.
        """
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        queries = self._queries(self._encode(X))
        distances, rows = self._nearest(queries, whole(1).check("n_neighbors", k))
        rows = self._examples.given(rows)
        return (distances, rows) if return_distance else rows

    def _nearest(self, queries: Array | None, k: int) -> Nearest:
        weights, total = self._examples.weights, self._examples.total_weight
        if queries is None:
            total -= 1 if weights is None else weights.max()
        if k > total * TIE:
            raise ValueError(
                f"Expected n_neighbors <= n_samples_fit, but n_neighbors = {k} and there "
                f"are only {counted(total, 'row')} to choose from."
            )
        if weights is None:
            return self._index.nearest(queries, k, self._threads)
        enough = self._index.goal(k, weights).n_tracked or len(weights) - (queries is None)
        distances, rows = self._index.nearest(queries, enough, self._threads)
        filled = weights[rows].cumsum(axis=1) * TIE
        places = np.stack([(filled[:, :-1] < place + 1).sum(axis=1) for place in range(k)], 1)
        return Nearest(
            np.take_along_axis(distances, places, 1), np.take_along_axis(rows, places, 1)
        )

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """A CSR matrix with, for each neighbour, 1 or, if `mode` is "distance", its distance."""
        distances, rows = self.kneighbors(X, n_neighbors)
        is_new = np.diff(rows, prepend=-1) != 0
        starts = np.append(0, is_new.sum(axis=1).cumsum())
        return self._graph(Neighbourhoods(starts, distances[is_new], rows[is_new]), mode)

    def _graph(self, found: Neighbourhoods, mode: str) -> Any:
        is_distance = _MODE.check("mode", mode) == "distance"
        cells = found.distances if is_distance else np.ones(len(found.rows))
        shape = (len(found.starts) - 1, self._examples.n_given)
        return sparse.csr_matrix((cells, found.rows, found.starts), shape)


class NearestNeighbors(SearchModel, Unsupervised):
    """Exact search for the training rows that are nearest to a row, or within a radius of it.

    Parameters
    ----------
    n_neighbors : int
    radius : float
        These two are the defaults of the searches.
    algorithm : "auto", "kd_tree" or "brute"
        It changes only the time taken.
    leaf_size : int
        A node of the tree is cut if it has at least twice this many rows.
    metric : str
        "euclidean", "seuclidean", "manhattan", "minkowski", "chebyshev", "cosine", "hamming",
        "gower" or "precomputed". "auto" is Gower's if a column has labels or gaps,
        and otherwise Minkowski's.
    p : float
        Minkowski's power: 1 is Manhattan, and 2 is Euclidean.
    scale : bool or "auto"
        Whether differences are divided by their column's standard deviation. "auto" does so if a
        column is not continuous. Gower's distance always divides by ranges instead.
    n_jobs : int, optional

    Attributes
    ----------
    effective_metric_, algorithm_, n_samples_fit_

    Examples
    --------
    >>> import workings as wk
    >>> wk.NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [9, 9]]).kneighbors([[3, 0]])
    (array([[3., 4.]]), array([[0, 1]]))
    """

    _rules = SEARCH_RULES | {"radius": _RADIUS}
    radius: float

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "auto",
        p: float = 2,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def radius_neighbors(
        self,
        X: Any = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each row, an array of distances and one of positions. The boundary is included.

        `sort_results=False` allows any order, but the order is always that of `kneighbors`.
        """
        found = self._within(X, radius)
        rows = _split(found.rows, found.starts)
        return (_split(found.distances, found.starts), rows) if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """As `kneighbors_graph`, for the neighbours within the radius."""
        return self._graph(self._within(X, radius), mode)

    def _within(self, X: Any, radius: float | None) -> Neighbourhoods:
        queries = self._queries(self._encode(X))
        radius = _RADIUS.check("radius", self.radius if radius is None else radius)
        found = self._index.within(queries, radius, self._threads)
        return found._replace(rows=self._examples.given(found.rows))

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return search_working.of_fit("Nearest neighbours", self._examples, self._index)

    def _prediction_working(self, row: Encoded) -> Working:
        return self._search_working(row, self.n_neighbors)

    def _search_working(self, row: Encoded, k: int) -> Working:
        k = max(1, min(k, int(self._examples.total_weight * TIE)))
        nearest = self._nearest(self.space_.points(row), k)
        return search_working.of_search(self._examples, self._index, row, nearest)


def _split(values: Array, starts: Array) -> Array:
    bounds = starts.tolist()
    parts = map(values.__getitem__, map(slice, bounds, bounds[1:]))
    return np.fromiter(parts, object, len(bounds) - 1)
