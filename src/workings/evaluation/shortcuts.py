"""Leave-one-out from a single fit, where that gives exactly what all the separate fits would."""

from typing import Any

import numpy as np
from scipy import linalg

from workings.base.features import needs_scaling
from workings.engines.compiling import Array
from workings.evaluation.outcomes import Answers
from workings.linear.regression import LinearRegression, Ridge
from workings.neighbours.voting import VotingModel
from workings.table.encoding import scanned
from workings.table.training import TrainingData

_MOST_CELLS = 50_000_000
# Between these, whether a direction counts as present would depend on the solver's rounding.
_ABSENT, _PRESENT = 1e-13, 1e-5


def _is_plain(model: Any, data: TrainingData) -> bool:
    """Whether leaving a row out changes no other row's features."""
    table = data.table
    if table.schema.special or needs_scaling(model.scale, table.schema):
        return False
    return scanned(table).is_complete or not np.isnan(table.block()).any()


def has_shortcut(model: Any, data: TrainingData) -> bool:
    if data.table.is_sparse or type(model).__module__.partition(".")[0] != "workings":
        return False
    if isinstance(model, VotingModel):
        # Its own leave-one-out takes away one unit of a row's weight, not all of it.
        is_usual = model.metric in ("auto", "euclidean", "manhattan") and data.weights is None
        return is_usual and _is_plain(model, data)
    if not isinstance(model, LinearRegression | Ridge) or model.solver != "auto":
        return False
    if isinstance(model, Ridge):
        return isinstance(model.alpha, int | float) and _is_plain(model, data)
    # With an intercept, least squares is the same however columns are scaled or gaps filled.
    return model.fit_intercept or _is_plain(model, data)


def _leverages(model: Any, data: TrainingData) -> Array | None:
    """The diagonal of the hat matrix, X·(XᵀX + alpha·I)⁻¹·Xᵀ."""
    n_features, alpha = model.design_.n_features, getattr(model, "alpha", 0)
    if (data.n_rows + n_features) * n_features > _MOST_CELLS:
        return None
    weights = np.ones(data.n_rows) if data.weights is None else data.weights
    features = model.design_.matrix(data.table)
    if model.fit_intercept:
        features = features - features[0]
        features -= weights @ features / weights.sum()
    stacked = np.vstack([features * np.sqrt(weights)[:, None], np.sqrt(alpha) * np.eye(n_features)])
    lengths = np.linalg.norm(stacked, axis=0)
    basis, sizes, _ = linalg.svd(stacked / np.where(lengths > 0, lengths, 1), full_matrices=False)
    if ((sizes > _ABSENT) & (sizes < _PRESENT)).any():
        return None
    of_mean = model.fit_intercept * weights / weights.sum()
    return of_mean + np.square(basis[: data.n_rows, sizes >= _PRESENT]).sum(axis=1)


def left_out_answers(model: Any, data: TrainingData) -> Answers | None:
    """From a model fitted on all the rows. A row that the rest say nothing of is not answered."""
    rows, truth = np.arange(data.n_rows), data.target.values
    if isinstance(model, VotingModel):
        if data.n_classes:
            shares = model.probabilities_encoded(None)
            return Answers(rows, shares.argmax(axis=1), shares, True)
        return Answers(rows, model.predict_encoded(None))
    if (leverages := _leverages(model, data)) is None:
        return None
    rows = rows[leverages < 1 - _PRESENT]
    residuals = (truth - model.predict_encoded(data.table))[rows]
    return Answers(rows, truth[rows] - residuals / (1 - leverages[rows]))
