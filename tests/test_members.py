"""scikit-learn's estimators as members: they get the user's rows, or features if they need them."""

import numpy as np
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import mixed_table

import workings as wk
from workings.base.members import adapted
from workings.table.decoding import decoded
from workings.table.encoding import learn_table

X, AMOUNTS = mixed_table()


def test_a_pipeline_gets_the_rows_as_given():
    columns = make_column_transformer((OneHotEncoder(), ["colour", "flag"]))
    frame, pipeline = X.to_pandas(), make_pipeline(columns, Ridge())
    member = adapted(pipeline).fit(frame, AMOUNTS)
    shuffled = frame[frame.columns[::-1]].assign(extra=1)
    np.testing.assert_allclose(member.predict(shuffled), pipeline.predict(frame))


def test_a_model_of_numbers_gets_our_features():
    theirs, ours = adapted(Ridge()).fit(X, AMOUNTS), wk.Ridge().fit(X, AMOUNTS)
    np.testing.assert_allclose(theirs.predict(X), ours.predict(X), atol=0.1)


def test_a_gap_that_training_lacked_is_the_mean():
    numbers = pl.DataFrame({"a": [1.0, 2, 6]})
    member = adapted(Ridge()).fit(numbers, [1.0, 2, 6])
    assert member.predict(pl.DataFrame({"a": [None, 3.0]})) == pytest.approx([3, 3])


def test_a_model_that_takes_categories_gets_them():
    member = adapted(HistGradientBoostingRegressor(max_iter=2)).fit(X, AMOUNTS)
    assert member.foreign.is_categorical_.tolist() == [True, True, False, False, True]


@pytest.mark.parametrize("like", [X, X.to_pandas()])
def test_decoding_undoes_encoding(like):
    table = learn_table(X.with_columns(day=pl.col("count").cast(pl.Date)))
    again = learn_table(decoded(table, like))
    assert again.schema == table.schema
    np.testing.assert_array_equal(again.block(), table.block())
