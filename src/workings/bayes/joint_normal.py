"""The joint distribution of the continuous columns: one multivariate normal for each class."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from workings.bayes.joint_table import rows_by_pattern
from workings.bayes.normals import Normals
from workings.engines.compiling import Array
from workings.engines.threads import spans, stop_if_cancelled
from workings.table.training import TrainingData

MOST_COLUMNS = 2000
_CELLS_PER_BLOCK = 1 << 18
_LEAST_EIGENVALUE = 1e-12


class Fit(NamedTuple):
    """How well rows fit each class."""

    squared_distances: Array  # Mahalanobis, by row and class.
    log_determinants: Array  # Of the covariance matrix, by class.


class JointNormal(NamedTuple):
    normals: Normals
    correlations: Array  # Shape (classes, columns, columns).

    @classmethod
    def fitted(cls, data: TrainingData, normals: Normals) -> "JointNormal":
        """A gap counts as its class's mean in the correlations, which keeps them consistent."""
        n_columns = len(normals.columns)
        if n_columns > MOST_COLUMNS:
            raise ValueError(
                f"A joint model takes at most {MOST_COLUMNS:,} continuous columns, "
                f"not {n_columns:,}. "
                "Use a naive one."
            )
        products = np.zeros((data.n_classes, n_columns, n_columns))
        spreads = np.sqrt(normals.variances)
        for rows in spans(data.n_rows, _CELLS_PER_BLOCK // n_columns) if n_columns else []:
            classes = data.target.values[rows]
            block = data.table.block(rows, normals.columns)
            gaps = (block - normals.means[classes]) / spreads[classes]
            gaps[np.isnan(gaps)] = 0
            if data.weights is not None:
                gaps *= np.sqrt(data.weights[rows, None])
            for label in np.unique(classes):
                own = gaps[classes == label]
                products[label] += own.T @ own
        # Scaled so that only the smoothing is missing from each diagonal, which is then put back.
        diagonals = np.einsum("kii->ki", products)
        unsmoothed = np.maximum(1 - normals.floors / normals.variances - _LEAST_EIGENVALUE, 0)
        scales = np.sqrt(unsmoothed / np.where(diagonals > 0, diagonals, 1))
        products *= scales[:, :, None] * scales[:, None, :]
        diagonals[:] = 1
        return cls(normals, products)

    def measure(self, block: Array, columns: Array) -> Fit:
        """For rows that are all known in these columns. The others are integrated out."""
        distances, log_determinants = [], []
        for means, variances, correlations in zip(
            *self.normals[1:3], self.correlations, strict=True
        ):
            factor = linalg.cholesky(correlations[np.ix_(columns, columns)], lower=True)
            with np.errstate(over="ignore", invalid="ignore"):
                gaps = (block[:, columns] - means[columns]) / np.sqrt(variances[columns])
                whitened = linalg.solve_triangular(factor, gaps.T, lower=True, check_finite=False)
                distances.append(np.fmin(np.einsum("ij,ij->j", whitened, whitened), np.inf))
            log_determinants.append(
                2 * np.log(factor.diagonal()).sum() + np.log(variances[columns]).sum()
            )
        return Fit(np.stack(distances, axis=1), np.array(log_determinants))

    def log_likelihoods(self, block: Array) -> Array:
        logs = np.zeros((len(block), len(self.correlations)))
        for columns, rows in rows_by_pattern(block == block):
            stop_if_cancelled()
            if len(columns):
                distances, log_determinants = self.measure(block[rows], columns)
                logs[rows] = -0.5 * (
                    distances + log_determinants + len(columns) * np.log(2 * np.pi)
                )
        return logs
