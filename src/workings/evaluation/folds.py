"""Which rows each fold trains on and is tested on."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.table.training import TrainingData


class Folds:
    """Positions among the usable rows. Those of plain k-fold are worked out on demand."""

    def __init__(self, description: str, fold_of: Array | None, splits: list["Split"]) -> None:
        self.description, self._fold_of, self._splits = description, fold_of, splits
        self._count = len(splits) if fold_of is None else int(fold_of.max()) + 1

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, fold: int) -> "Split":
        if self._fold_of is None:
            return self._splits[fold]
        return Split(np.flatnonzero(self._fold_of != fold), np.flatnonzero(self._fold_of == fold))


class Split(NamedTuple):
    train: Array
    test: Array


def make_folds(data: TrainingData, cv: Any, groups: Any, seed: int | None) -> Folds:
    if isinstance(cv, int | np.integer):
        if groups is not None:
            raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold().")
        return _shuffled(data, int(cv), seed)
    if hasattr(cv, "split") and not isinstance(cv, str):
        if groups is not None:
            groups = np.asarray(groups)[slice(None) if data.kept is None else data.kept]
        pairs = cv.split(np.empty((data.n_rows, 1)), data.target.values, groups)
        name, splits = type(cv).__name__, [Split(train, test) for train, test in pairs]
    elif np.iterable(cv) and not isinstance(cv, str):
        name, splits = (
            "the given splits",
            [Split(*(_usable(data, rows) for rows in pair)) for pair in cv],
        )
    else:
        raise ValueError(
            f"cv must be a number of folds, a splitter or a list of splits, not {cv!r}."
        )
    if not splits or not all(len(rows) for split in splits for rows in split):
        raise ValueError("cv must give at least one split, each with training rows and test rows.")
    return Folds(f"{len(splits)} splits by {name}", None, splits)


def _usable(data: TrainingData, given_rows: Any) -> Array:
    positions = data.for_given_rows(np.arange(data.n_rows, dtype=float))[given_rows]
    return positions[positions == positions].astype(np.intp)


def _shuffled(data: TrainingData, n_folds: int, seed: int | None) -> Folds:
    """Deal the shuffled rows out like cards, class by class, so each fold gets its share."""
    if n_folds < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
    n_folds, order = min(n_folds, data.n_rows), np.random.default_rng(seed).permutation(data.n_rows)
    if data.n_classes:
        order = order[np.argsort(data.target.values[order], kind="stable")]
    fold_of = np.empty(data.n_rows, np.int32)
    fold_of[order] = np.arange(data.n_rows) % n_folds
    if n_folds == data.n_rows:
        return Folds("leave-one-out cross-validation", fold_of, [])
    how = "shuffled and stratified" if data.n_classes else "shuffled"
    return Folds(f"{n_folds}-fold cross-validation, {how}", fold_of, [])
