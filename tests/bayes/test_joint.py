import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import datasets

import workings as wk

ROWS = st.lists(st.tuples(*[st.sampled_from(["a", "b", "c", None])] * 3), min_size=1, max_size=30)


@given(rows=ROWS, alpha=st.sampled_from([0, 0.5, 1]))
def test_the_table_is_a_count_of_matching_rows(rows, alpha):
    levels = [{row[column] for row in rows} - {None} for column in range(3)]
    queries = list(itertools.product(*([*sorted(seen), None] for seen in levels)))

    def probability(query):
        known = [column for column in range(3) if query[column]]
        usable = [row for row in rows if all(row[column] for column in known)]
        matching = sum(all(row[column] == query[column] for column in known) for row in usable)
        cells = np.prod([len(levels[column]) for column in known])
        return (matching + alpha) / (len(usable) + alpha * cells) if usable else 1 / cells

    found = np.exp(wk.JointDensity(alpha=alpha).fit(rows).score_samples(queries))
    assert found == pytest.approx([probability(query) for query in queries])


def test_numbers_follow_a_multivariate_normal_with_gaps_integrated_out():
    X, y = datasets.load_wine(return_X_y=True)
    model, some = wk.JointBayes().fit(X, y), [0, 3, 4, 12]
    gappy = np.full_like(X, np.nan)
    gappy[:, some] = X[:, some]
    for label in range(3):
        own, prior = X[y == label], np.log(np.mean(y == label))
        for table, columns in ((X, slice(None)), (gappy, some)):
            normal = stats.multivariate_normal(
                own[:, columns].mean(axis=0), np.cov(own[:, columns].T, ddof=0)
            )
            expected = prior + normal.logpdf(X[:, columns])
            np.testing.assert_allclose(
                model.predict_joint_log_proba(table)[:, label], expected, rtol=1e-5
            )


def test_repeated_columns_and_more_columns_than_rows_give_finite_answers():
    X = np.random.default_rng(0).normal(size=(6, 10))
    X, y = np.hstack([X, X]), [0, 0, 0, 1, 1, 2]
    assert wk.JointBayes().fit(X, y).predict(X).tolist() == y


def test_a_table_with_more_cells_than_a_double_can_count():
    X = np.random.default_rng(0).integers(4, size=(40, 700)).astype(str)
    model = wk.JointDensity().fit(X)
    assert model.score_samples(X[:1])[0] == pytest.approx(np.log(2) - 700 * np.log(4), rel=1e-3)


def test_too_many_continuous_columns_are_refused():
    with pytest.raises(ValueError, match="at most 2,000"):
        wk.JointDensity().fit(np.random.default_rng(0).random((3, 2001)))
