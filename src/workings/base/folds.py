"""Which rows each fold trains on and is tested on."""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workings.base.parameters import Rule, share, whole
from workings.engines.compiling import Array
from workings.table.columns import read_column
from workings.table.schema import Kind
from workings.table.target import one_column
from workings.table.training import TrainingData

LEAVE_ONE_OUT, _PERIODS = "loo", 20
SPLITS = Rule(
    "a splitter or a list of splits",
    lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or np.iterable(cv)),
)


class Split(NamedTuple):
    """Positions among the usable rows."""

    train: Array
    test: Array


class Folds:
    """Either a list of splits, or each row's fold in each repeat, from which splits are made."""

    def __init__(
        self, description: str, deals: list[Array], splits: list[Split], units: Array | None = None
    ) -> None:
        self.description, self._deals, self._splits = description, deals, splits
        self.units = units  # The rows' groups or times, if the rows are not independent.
        # For a user's own splits, if there are unlabelled rows: which given rows each trains on.
        self.trains_on: Array | None = None
        self.per_repeat = int(deals[0].max()) + 1 if deals else len(splits)

    def __len__(self) -> int:
        return self.per_repeat * max(len(self._deals), 1)

    def __getitem__(self, fold: int) -> Split:
        if not self._deals:
            return self._splits[fold]
        is_test = self._deals[fold // self.per_repeat] == fold % self.per_repeat
        return Split((~is_test).nonzero()[0], is_test.nonzero()[0])

    def call_groups(self, name: str) -> None:
        self.description = self.description.replace("each group", f"each {name}")

    @property
    def leaves_one_out(self) -> bool:
        return bool(self._deals) and self.per_repeat == len(self._deals[0])

    @property
    def test_per_train(self) -> float:
        if self._deals:
            return 1 / (self.per_repeat - 1)
        return sum(len(test) for _, test in self._splits) / sum(len(t) for t, _ in self._splits)


def make_folds(
    data: TrainingData,
    cv: Any,
    groups: Any = None,
    seed: int | None = 0,
    needs_every_class: bool = False,
    *,
    time: Any = None,
    repeats: int = 1,
) -> Folds:
    """The arguments are those of `evaluate`."""
    whole(1).check("repeats", repeats)
    if groups is not None and time is not None:
        raise ValueError("The rows can be split by group or by time, but not by both.")
    is_loo = isinstance(cv, str) and cv == LEAVE_ONE_OUT
    if repeats > 1 and (is_loo or time is not None or SPLITS.accepts(cv)):
        raise ValueError("Only shuffled splits can be repeated, since the others never differ.")
    if SPLITS.accepts(cv):
        if time is not None:
            raise ValueError("With time, cv must be a number of folds or a share to hold out.")
        return _given(data, cv, groups)
    if isinstance(cv, int | np.integer) and cv < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds, not {cv}.")
    if not (is_loo or whole(2).accepts(cv) or share("()").accepts(cv)):
        raise ValueError(
            "cv must be a number of folds, a share to hold out, 'loo', a splitter or a list of "
            f"splits, not {cv!r}."
        )
    cv = max(data.n_rows, 2) if is_loo else cv
    if time is not None:
        return _by_time(ranks_in_time(time, data), cv)
    units = None if groups is None else _group_codes(groups, data)
    return _shuffled(data, cv, units, np.random.default_rng(seed), needs_every_class, repeats)


def _given(data: TrainingData, cv: Any, groups: Any) -> Folds:
    name, pairs = "the given list", cv
    units = None if groups is None else _group_codes(groups, data)
    if hasattr(cv, "split"):
        # It splits the rows as they were given. Those with no class form a class of their own.
        targets = data.for_given_rows(data.target.values)
        targets = np.fmax(targets, -1).astype(int) if data.n_classes else targets
        name, groups = type(cv).__name__, None if groups is None else np.asarray(groups)
        pairs = cv.split(np.empty((data.n_given, 1)), targets, groups)
    positions = data.for_given_rows(np.arange(data.n_rows))
    pairs = list(pairs)
    splits = [Split(*(_known(positions[rows]) for rows in pair)) for pair in pairs]
    if not splits or not all(len(rows) for split in splits for rows in split):
        raise ValueError("cv must give at least one split, each with training rows and test rows.")
    folds = Folds(f"{len(splits)} splits from {name}", [], splits, units)
    if data.unlabelled is not None and data.kept is not None:
        folds.trains_on = np.zeros((len(pairs), data.n_given), bool)
        for is_trained, (train, _) in zip(folds.trains_on, pairs, strict=True):
            is_trained[train] = True
    return folds


def _known(positions: Array) -> Array:
    return positions[positions == positions].astype(np.intp)


def _ranks(column: Any, data: TrainingData, what: str) -> tuple[Kind, Array]:
    if isinstance(column, str):
        raise ValueError(f"Give each row's {what}, as in table[{column!r}], not a column's name.")
    raw = read_column(one_column(column))
    if len(raw.values) != data.n_given:
        raise ValueError(f"X has {data.n_given:,} rows, but there are {len(raw.values):,} {what}s.")
    values = raw.values[data.given_positions]
    if (values != values if raw.labels is None else values < 0).any():
        raise ValueError(f"Every row needs a {what}, but some are missing.")
    if raw.labels is not None and raw.kind == Kind.NOMINAL:  # Codes depend on the container.
        values = np.array(list(map(str, raw.labels))).argsort().argsort()[values]
    return raw.kind, np.unique(values, return_inverse=True)[1]


def _group_codes(groups: Any, data: TrainingData) -> Array:
    return _ranks(groups, data, "group")[1]


def ranks_in_time(time: Any, data: TrainingData) -> Array:
    kind, ranks = _ranks(time, data, "time")
    if kind == Kind.NOMINAL:
        raise ValueError("The times must be dates, numbers or ordered labels, but they are text.")
    return ranks


def with_units(data: TrainingData, groups: Any, time: Any) -> TrainingData:
    """So that a model's own folds keep each group, or each stretch of time, whole."""
    if groups is not None:
        return replace(data, units=_group_codes(groups, data))
    if time is None:
        return data
    ranks = ranks_in_time(time, data)
    return replace(data, units=ranks * _PERIODS // (ranks.max() + 1))


def _by_time(ranks: Array, cv: Any) -> Folds:
    """Each period is tested by a model of all that came before. Equal times stay together."""
    shares = [1 - cv] if cv < 1 else 0.5 + 0.5 * np.arange(cv) / cv
    starts = np.sort(ranks)[(np.multiply(shares, len(ranks)) + 1e-9).astype(int)]
    if not ranks.any():
        raise ValueError("Every row has the same time, so none comes after another.")
    edges = np.append(np.unique(starts.clip(1)), ranks.max() + 1)
    splits = [
        Split(np.flatnonzero(ranks < start), np.flatnonzero((ranks >= start) & (ranks < stop)))
        for start, stop in itertools.pairwise(edges)
    ]
    tested = f"the latest {np.mean(ranks >= edges[0]):.0%} of the rows"
    periods = f"{len(splits)} periods, in " * (len(splits) > 1)
    return Folds(f"predicting {periods}{tested}, from earlier rows alone", [], splits, ranks)


def _dealing_order(data: TrainingData, units: Array | None, random: Any) -> Array:
    """The rows or groups, shuffled and then sorted by class, so that each fold gets its share."""
    classes = data.target.values if data.n_classes else np.zeros(data.n_rows, np.int32)
    order = random.permutation(data.n_rows)
    if units is None:
        return order[np.argsort(classes[order], kind="stable")]
    sizes = np.bincount(units)
    class_of = np.empty(len(sizes), np.int32)
    class_of[units[order]] = classes[order]  # That of one of its rows, at random.
    return np.lexsort((random.permutation(len(sizes)), -np.log2(sizes).astype(int), class_of))


def _shuffled(
    data: TrainingData, cv: Any, units: Array | None, random: Any, every_class: bool, repeats: int
) -> Folds:
    n_units = data.n_rows if units is None else int(units.max()) + 1
    if n_units < 2:
        raise ValueError(f"There is only one {'row' if units is None else 'group'} to split.")
    how = "shuffled and stratified" if data.n_classes else "shuffled"
    how = how if units is None else "with each group kept whole"
    if cv < 1:
        n_held = min(max(round(cv * n_units), 1), n_units - 1)
        places = np.zeros(n_units, np.int32)
        places[((np.arange(n_held) + 0.5) * n_units / n_held).astype(int)] = 1
    else:
        if every_class and (most := _rows_of_rarest_class(data)) < cv:
            cv, how = most, f"{how} (as many folds as the rarest class has rows)"
        places = np.arange(n_units, dtype=np.int32) % min(cv, n_units)
    deals = []
    for _ in range(repeats if cv < n_units else 1):
        fold_of = np.empty(n_units, np.int32)
        fold_of[_dealing_order(data, units, random)] = places
        deals.append(fold_of if units is None else fold_of[units])
    how += f", {repeats} times" * (len(deals) > 1)
    if cv < 1:
        splits = [Split(np.flatnonzero(deal == 0), np.flatnonzero(deal)) for deal in deals]
        return Folds(f"holding out {deals[0].mean():.0%} of the rows, {how}", [], splits, units)
    if cv >= n_units:
        return Folds(
            f"leave-one-{'group-' * (units is not None)}out cross-validation", deals, [], units
        )
    return Folds(f"{cv}-fold cross-validation, {how}", deals, [], units)


def _rows_of_rarest_class(data: TrainingData) -> int:
    if data.target.classes is None:
        return data.n_rows
    counts = np.bincount(data.target.values)
    rarest = int(np.where(counts > 0, counts, data.n_rows).argmin())
    if counts[rarest] == 1:
        label = data.target.classes.tolist()[rarest]
        raise ValueError(f"This score needs each class in every fold, but {label!r} has 1 row.")
    return int(counts[rarest])
