"""Which unlabelled rows reach a model, in a plain fit and in each fold."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.model_selection import KFold, TimeSeriesSplit

from workings.base.foreign import as_given
from workings.evaluation.plans import Plan, read_data
from workings.evaluation.trial import Trial

N = 60
ROW = np.arange(N)
X = pl.DataFrame({"row": ROW, "kind": np.where(ROW % 3 == 0, "rare", "usual")})
Y = [None if row % 3 == 0 else "ab"[row % 2] for row in ROW]
UNLABELLED = set(ROW[::3].tolist())


def trial_of(**options):
    plan = Plan(**{"cv": 4} | options)
    return Trial(read_data(X, Y, [], "classification", plan), plan)


def rows_of(data):
    """Those with a label, and those without."""
    rows = data.with_unlabelled()[0].column(0).astype(int).tolist()
    return set(rows[: data.n_rows]), set(rows[data.n_rows :])


def each_fold(trial):
    for train, test in (trial.folds[fold] for fold in range(len(trial.folds))):
        yield *rows_of(trial.training(train)), set(trial.data.table.column(0)[test].tolist())


def test_they_follow_the_labelled_rows_with_their_levels_weights_and_own_cells():
    weights = ROW / 2  # The first row has none.
    data = trial_of(sample_weight=weights).data
    table, found = data.with_unlabelled()
    order = [*ROW[ROW % 3 > 0], *ROW[3::3]]
    assert (data.table.schema[1].levels, table.schema[1].levels) == (("usual",), ("rare", "usual"))
    assert table.column(1).tolist() == [row % 3 > 0 for row in order]
    assert found.tolist() == weights[order].tolist()
    assert as_given(table).equals(X[order])


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_they_join_a_matrix(form):
    data = read_data(form([[1.0], [2], [3]]), [0, None, 1], [], "classification", Plan())
    assert sparse.csr_array(data.with_unlabelled()[0].data).data.tolist() == [1, 3, 2]


def test_a_shuffled_fold_gets_them_all_and_no_test_row():
    for labelled, unlabelled, test in each_fold(trial_of()):
        assert unlabelled == UNLABELLED
        assert labelled == set(ROW.tolist()) - UNLABELLED - test


def test_a_fold_gets_none_from_a_tested_or_unknown_group():
    groups = [None if row == 0 else "alone" if row == 3 else f"g{row // 6}" for row in ROW]
    trial = trial_of(groups=groups)
    for _, unlabelled, test in each_fold(trial):
        tested = {groups[row] for row in test} | {None}
        assert unlabelled == {row for row in UNLABELLED if groups[row] not in tested}
    _, outer, _ = next(each_fold(trial))
    for _, unlabelled, test in each_fold(trial.within(trial.folds[0].train)):
        tested = {groups[row] for row in test}
        assert unlabelled == {row for row in outer if groups[row] not in tested}


def test_a_fold_gets_none_from_its_future():
    for labelled, unlabelled, _ in each_fold(trial_of(time=-ROW)):
        assert unlabelled == {row for row in UNLABELLED if row > min(labelled)}


@pytest.mark.parametrize("splitter", [KFold(4), TimeSeriesSplit(3, gap=4)])
def test_a_splitter_says_which_rows_a_fold_gets(splitter):
    folds = each_fold(trial_of(cv=splitter))
    for (_, unlabelled, _), (train, _) in zip(folds, splitter.split(ROW), strict=True):
        assert unlabelled == UNLABELLED & set(train.tolist())
