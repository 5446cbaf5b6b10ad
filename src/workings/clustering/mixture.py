"""Gaussian mixtures."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from workings.base.convergence import warn_unconverged
from workings.base.features import SCALE
from workings.base.memory import require_memory
from workings.base.parameters import (
    ARRAY,
    FLAG,
    N_JOBS,
    NONE,
    NOT_NEGATIVE,
    NUMBERS,
    RANDOM_STATE,
    one_of,
    whole,
)
from workings.clustering import mixture_working
from workings.clustering.mixture_columns import log_units
from workings.clustering.mixture_fitting import Climb, Fitting
from workings.clustering.mixture_model import MixtureModel, likeliest
from workings.engines.clustering.expectation import expect
from workings.engines.compiling import Array
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MATRICES_PER_COMPONENT = 16  # Parameters, their factors, and the sums that threads make.


class GaussianMixture(MixtureModel):
    """A weighted sum of normal distributions, fitted by expectation–maximisation.

    Each component also has a probability for every level of a nominal column. A missing value is
    integrated out, in fitting and in prediction. A tie goes to the first component.

    Parameters
    ----------
    n_components : int
    covariance_type : "full", "tied", "diag" or "spherical"
    tol : float
        Stop when the mean log-likelihood changes by less.
    reg_covar : float
        Added to each variance, after any scaling.
    max_iter, n_init : int
    init_params : "kmeans", "k-means++", "random" or "random_from_data"
    weights_init, means_init, precisions_init : array or None
        In the original units, for the columns that are not nominal.
    random_state : int, RandomState or None
    warm_start : bool
        Go on from the last fit.
    verbose, verbose_interval : int
    scale : bool or "auto"
        Whether to standardise the numbers. "auto" does so unless every column is continuous.
    n_jobs : int or None

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_ : array
        In the original units. `feature_names_` names their columns.
    level_probabilities_ : dict
        By nominal column and level, the probability in each component.
    labels_ : array of shape (n_rows,)
        −1 for a row that is too empty to place.
    converged_ : bool
    n_iter_ : int
    lower_bound_, lower_bounds_ : float, and list of float
        The mean log-likelihood before the last step, and before each.

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.GaussianMixture(2, random_state=0).fit([[0], [2], [20], [24]])
    >>> sorted(model.means_.round(3).tolist())
    [[1.0], [22.0]]
    """

    _rules = {  # noqa: RUF012
        "n_components": whole(1),
        "covariance_type": one_of("full", "tied", "diag", "spherical"),
        "tol": NOT_NEGATIVE,
        "reg_covar": NOT_NEGATIVE,
        "max_iter": whole(1),
        "n_init": whole(1),
        "init_params": one_of("kmeans", "k-means++", "random", "random_from_data"),
        "weights_init": NONE | NUMBERS,
        "means_init": NONE | ARRAY,
        "precisions_init": NONE | ARRAY,
        "random_state": RANDOM_STATE,
        "warm_start": FLAG,
        "verbose": whole(0) | FLAG,
        "verbose_interval": whole(1),
        "scale": SCALE,
        "n_jobs": N_JOBS,
    }
    n_components: int
    covariance_type: str
    max_iter: int
    n_init: int
    warm_start: bool

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _goes_on(self) -> bool:
        if not (self.warm_start and "_mixture" in vars(self)):
            return False
        shape = self.n_components, self.covariance_type in ("diag", "spherical")
        if self.design_.schema != self.schema_ or shape != (
            len(self.weights_),
            self._mixture.is_diagonal,
        ):
            raise ValueError(
                "warm_start needs the columns, levels, n_components and covariance_type "
                "of the last fit."
            )
        return True

    def _best_climb(self, fitting: Fitting, shift: float, goes_on: bool) -> Climb:
        if goes_on:
            return fitting.climb(self._mixture, self.lower_bound_ + shift)
        random = check_random_state(self.random_state)
        climbs = (fitting.climb(fitting.start(random), -np.inf) for _ in range(self.n_init))
        return max(climbs, key=lambda climb: climb.log_likelihoods[-1])

    def _learn_groups(self, data: TrainingData) -> Any:
        if self.covariance_type in ("full", "tied"):
            width = data.table.schema.n_columns
            n_bytes = 8 * _MATRICES_PER_COMPONENT * self.n_components * width**2
            require_memory(n_bytes, f"A mixture of {width:,} columns", "covariance_type='diag'")
        goes_on = self._goes_on()
        fitting = Fitting(self, data, self.design_ if goes_on else None)
        self.design_, shift = fitting.design, 0.0
        if self.design_.is_scaled:
            shift = float(np.average(log_units(self.design_, fitting.rows), weights=data.weights))
        try:
            climb = self._best_climb(fitting, shift, goes_on)
            self.labels_ = expect(fitting.rows, climb.mixture.components, likeliest, self._threads)
        except np.linalg.LinAlgError:
            raise ValueError(
                "A component's covariance has collapsed, since its rows are too few or lie in a "
                "plane. Use fewer components, a larger reg_covar, or scale=True."
            ) from None
        self._mixture, self.converged_ = climb.mixture, climb.has_converged
        self.lower_bounds_ = [height - shift for height in climb.log_likelihoods]
        if not self.converged_:
            warn_unconverged(f"The likelihood was still changing after max_iter={self.max_iter}.")
        return fitting.rows, climb.trail

    def _groups_working(self, data: TrainingData, labels: Array, record: Any) -> Working:
        return mixture_working.of_fit(self, data, labels, *record)

    def _prediction_working(self, row: Encoded) -> Working:
        return mixture_working.of_prediction(self, row)
