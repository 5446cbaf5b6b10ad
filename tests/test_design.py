"""Tables as matrices of features."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from support import mixed_table

from workings.table.design import Design
from workings.table.encoding import learn_table, match_table

TABLE = pl.DataFrame(
    {
        "colour": ["red", "blue", "red", "green"],
        "size": [1.0, None, 3.0, 8.0],
        "flag": [True, False, True, True],
    }
)


def test_numbers_come_first_and_gaps_get_the_mean_and_an_indicator():
    design = Design.learn(table := learn_table(TABLE), None)
    assert dict(zip(design.names, design.matrix(table).T.tolist(), strict=True)) == {
        "size": [1, 4, 3, 8],
        "colour = blue": [0, 1, 0, 0],
        "colour = green": [0, 0, 0, 1],
        "colour = red": [1, 0, 1, 0],
        "size is missing": [0, 1, 0, 0],
        "flag = True": [1, 0, 1, 1],
    }


def test_a_gap_that_training_lacked_is_the_mean_of_each_feature():
    design = Design.learn(table := learn_table(TABLE), np.array([1.0, 1, 1, 5]))
    blank = match_table(TABLE.clear(1), table.schema, "")
    np.testing.assert_allclose(design.matrix(blank), [[44 / 7, 1 / 8, 5 / 8, 2 / 8, 1, 7 / 8]])


def test_in_column_order_only_the_gaps_of_numbers_come_last():
    table = learn_table(TABLE)
    plain, ordered = (Design.learn(table, None, in_column_order=flag) for flag in (False, True))
    assert ordered.names == [plain.names[at] for at in (1, 2, 3, 0, 5, 4)]
    np.testing.assert_array_equal(ordered.matrix(table), plain.matrix(table)[:, [1, 2, 3, 0, 5, 4]])


@pytest.mark.parametrize("in_column_order", [False, True])
def test_only_numbers_are_scaled_and_the_sparse_form_is_the_same(in_column_order):
    table = learn_table(mixed_table()[0])
    design = Design.learn(table, None, scale=True, in_column_order=in_column_order)
    matrix = design.matrix(table)
    np.testing.assert_allclose(matrix.mean(axis=0), design.feature_means, atol=1e-14)
    assert np.unique(np.delete(matrix, design.number_features, 1)).tolist() == [0, 1]
    assert design.sparse_matrix(table).has_sorted_indices
    np.testing.assert_array_equal(design.sparse_matrix(table).toarray(), matrix)


def test_rare_levels_share_a_feature():
    table = learn_table(pl.DataFrame({"town": list("aaabbbccde")}))
    design = Design.learn(table, None, most_levels=4)
    assert design.names == ["town = a", "town = b", "town = c", "town is one of 2 rare levels"]
    assert design.matrix(table).sum(axis=0).tolist() == [3, 3, 2, 2]


def test_a_sparse_table_has_the_moments_of_the_dense_one():
    random = np.random.default_rng(0)
    X = random.normal(size=(50, 4)) * (random.random((50, 4)) < [0.2, 0.5, 0, 1]) + [0, 0, 0, 1e9]
    X[3, 1], weights = np.nan, random.random(50)
    dense, thin = (Design.learn(learn_table(form), weights) for form in (X, sparse.csc_array(X)))
    np.testing.assert_allclose([thin.means, thin.deviations], [dense.means, dense.deviations])


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_a_column_too_extreme_to_square_is_refused(size):
    with pytest.raises(ValueError, match="'x1' is too large or small"):
        Design.learn(learn_table(np.array([[1, size], [2, 3 * size]])), None)
