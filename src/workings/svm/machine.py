"""What the three support vector machines share."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from workings.base.estimator import State
from workings.base.features import SCALE, FeatureModel
from workings.base.parameters import (
    FINITE,
    FLAG,
    N_JOBS,
    NOT_NEGATIVE,
    POSITIVE,
    Rule,
    one_of,
    whole,
)
from workings.engines.compiling import Array
from workings.engines.svm.similarity import LINEAR, PRECOMPUTED, KernelFunction
from workings.engines.svm.solution import Solution
from workings.svm import storage
from workings.svm.expansion import Expansion
from workings.svm.layout import gather, machines_of_groups
from workings.svm.space import KINDS, Space, Spread, training_features
from workings.svm.storage import Outcome
from workings.svm.training import Trainer
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

SHARED_RULES = {
    "kernel": one_of(*KINDS),
    "degree": Rule("a whole number from 0 to 1,000", lambda v: whole(0).accepts(v) and v <= 1000),
    "gamma": one_of("scale", "auto") | NOT_NEGATIVE,
    "coef0": FINITE,
    "tol": POSITIVE,
    "shrinking": FLAG,
    "cache_size": POSITIVE,
    "verbose": FLAG | whole(0),
    "max_iter": whole(-1),
    "scale": SCALE,
    "n_jobs": N_JOBS,
}


class KernelMachine(FeatureModel):
    _takes_sparse = _in_column_order = True
    _betas_sum_to_zero = True

    kernel: str
    degree: int
    gamma: Any
    coef0: float

    @abstractmethod
    def _solve(self, data: TrainingData, trainer: Trainer) -> list[Solution]: ...

    @property
    def _n_classes(self) -> int:
        return len(getattr(self, "classes_", ()))

    def _learn(self, data: TrainingData) -> list[Solution]:
        # One class is set apart from the origin, so that must not be put in its midst.
        may_centre = self._betas_sum_to_zero or self.kernel == "rbf"
        kind, design = KINDS[self.kernel], self._learn_design(data, centre=may_centre)
        if kind == PRECOMPUTED:
            features = self._given_kernel(data)
        else:
            features = training_features(design, data.table)
        spread = Spread.of(design)
        function = KernelFunction(
            kind, spread.gamma(self.gamma), float(self.coef0), int(self.degree)
        )
        may_move = may_centre and self.kernel in ("rbf", "linear")
        space, features, points = Space.learn(function, features, spread, may_move)
        trainer = Trainer(self, points)
        solutions = self._solve(data, trainer)
        self._keep(data, space, features, solutions)
        trainer.report_ending(solutions, len(self.support_))
        return solutions

    def _given_kernel(self, data: TrainingData) -> Array:
        self._check_given_kernel(data.table)
        if self.design_.is_scaled:
            raise ValueError("A precomputed kernel cannot be scaled. Leave scale as 'auto'.")
        if data.table.schema.n_columns != data.n_given:
            raise ValueError(
                "A precomputed kernel must be a square matrix, but X is "
                f"{data.n_given:,} by {data.table.schema.n_columns:,}."
            )
        return data.table.block(columns=data.kept)

    def _check_given_kernel(self, table: Encoded) -> None:
        if table.is_sparse:
            raise TypeError("A precomputed kernel cannot be sparse. Use X.toarray().")
        if table.schema.special or not (table.is_complete or np.isfinite(table.block()).all()):
            raise ValueError("A precomputed kernel must be all numbers, with none missing (NaN).")

    def _keep(
        self, data: TrainingData, space: Space, features: Any, solutions: Sequence[Solution]
    ) -> None:
        machines = machines_of_groups(self._n_classes)
        groups = data.target.values if self._n_classes else np.zeros(data.n_rows, np.int32)
        support, counts, betas, slacks = gather(solutions, groups, machines)
        is_given = space.function.kind == PRECOMPUTED
        self._expansion = Expansion(
            space,
            data.given(support).astype(np.int32),
            np.empty((0, 0)) if is_given else features[support],
            counts,
            machines,
            betas,
            np.array([solution.intercept for solution in solutions], float),
        )
        self._outcome = Outcome.of(solutions, slacks, data)

    def _map_decisions(
        self, table: Encoded, finish: Callable[[Array], Array], signs_only: bool = False
    ) -> Array:
        if self._expansion.space.function.kind == PRECOMPUTED:
            self._check_given_kernel(table)
        return self._expansion.map_decisions(self.design_, table, finish, signs_only, self._threads)

    def saved_state(self) -> State:
        return self._design_state() | storage.to_state(self._expansion, self._outcome)

    def restore_state(self, state: State) -> None:
        design = self._restore_design(state)
        self._expansion, self._outcome = storage.from_state(state, self, design, self._n_classes)

    @property
    def support_(self) -> Array:
        return self._expansion.support

    @property
    def support_vectors_(self) -> Any:
        vectors = self._expansion.vectors
        return vectors.toarray() if sparse.issparse(vectors) and self.schema_.special else vectors

    @property
    def n_support_(self) -> Array:
        return self._expansion.counts.astype(np.int32)

    @property
    def dual_coef_(self) -> Array:
        return self._expansion.betas

    @property
    def intercept_(self) -> Array:
        return self._expansion.plain_intercepts

    @property
    def coef_(self) -> Array:
        if self._expansion.space.function.kind != LINEAR:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._expansion.weights

    @property
    def gamma_(self) -> float:
        return self._expansion.space.function.gamma

    @property
    def slacks_(self) -> Array:
        return self._outcome.slacks

    @property
    def dual_objective_(self) -> Array:
        return self._outcome.objectives

    @property
    def n_iter_(self) -> Any:
        steps = self._outcome.steps.astype(np.int64)
        return steps if self._n_classes else int(steps[0])

    @property
    def fit_status_(self) -> int:
        return 0 if self._outcome.is_solved else 1

    @property
    def shape_fit_(self) -> tuple[int, int]:
        return self._outcome.n_given, self.schema_.n_columns

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_given = self.kernel == "precomputed"
        tags.input_tags.sparse = tags.input_tags.allow_nan = not is_given
        return tags
