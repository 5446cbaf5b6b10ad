"""Which rows each fold trains on and is tested on."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.table.columns import read_column
from workings.table.target import one_column
from workings.table.training import TrainingData


class Split(NamedTuple):
    """Positions among the usable rows."""

    train: Array
    test: Array


class Folds:
    """Either a list of splits, or each row's fold, from which a split is made on demand."""

    def __init__(self, description: str, fold_of: Array | None, splits: list[Split]) -> None:
        self.description, self._fold_of, self._splits = description, fold_of, splits
        self._count = len(splits) if fold_of is None else int(fold_of.max()) + 1

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, fold: int) -> Split:
        if self._fold_of is None:
            return self._splits[fold]
        is_test = self._fold_of == fold
        return Split((~is_test).nonzero()[0], is_test.nonzero()[0])


def make_folds(
    data: TrainingData, cv: Any, groups: Any, seed: int | None, needs_every_class: bool
) -> Folds:
    if isinstance(cv, int | np.integer):
        if groups is not None:
            raise ValueError("groups needs a splitter that uses them, such as cv=GroupKFold().")
        return _shuffled(data, int(cv), seed, needs_every_class)
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        raise ValueError(f"cv must be a number, a splitter or a list of splits, not {cv!r}.")
    name, pairs = "the given list", cv
    if hasattr(cv, "split"):
        # It splits the rows as they were given. Those with no class form a class of their own.
        targets = data.for_given_rows(data.target.values)
        targets = np.fmax(targets, -1).astype(int) if data.n_classes else targets
        name = type(cv).__name__
        pairs = cv.split(np.empty((data.n_given, 1)), targets, _checked_groups(groups))
    positions = data.for_given_rows(np.arange(data.n_rows))
    splits = [Split(*(_known(positions[rows]) for rows in pair)) for pair in pairs]
    if not splits or not all(len(rows) for split in splits for rows in split):
        raise ValueError("cv must give at least one split, each with training rows and test rows.")
    return Folds(f"{len(splits)} splits from {name}", None, splits)


def _known(positions: Array) -> Array:
    return positions[positions == positions].astype(np.intp)


def _checked_groups(groups: Any) -> Array | None:
    if groups is None:
        return None
    raw = read_column(one_column(groups))
    if (raw.values != raw.values if raw.labels is None else raw.values < 0).any():
        raise ValueError("Every row needs a group, but groups has missing values.")
    return np.asarray(groups)


def _shuffled(data: TrainingData, n_folds: int, seed: int | None, needs_every_class: bool) -> Folds:
    """Deal the shuffled rows out like cards, class by class, so each fold gets its share."""
    if n_folds < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
    order, how = np.random.default_rng(seed).permutation(data.n_rows), "shuffled"
    if data.target.classes is not None:
        order = order[np.argsort(data.target.values[order], kind="stable")]
        how, counts = "shuffled and stratified", np.bincount(data.target.values)
        rarest = int(np.where(counts > 0, counts, data.n_rows).argmin())
        if needs_every_class and counts[rarest] == 1:
            label = data.target.classes.tolist()[rarest]
            raise ValueError(f"This score needs each class in every fold, but {label!r} has 1 row.")
        if needs_every_class and counts[rarest] < n_folds:
            n_folds = int(counts[rarest])
            how = f"{how} (as many folds as the rarest class has rows)"
    n_folds = min(n_folds, data.n_rows)
    fold_of = np.empty(data.n_rows, np.int32)
    fold_of[order] = np.arange(data.n_rows) % n_folds
    if n_folds == data.n_rows:
        return Folds("leave-one-out cross-validation", fold_of, [])
    return Folds(f"{n_folds}-fold cross-validation, {how}", fold_of, [])
