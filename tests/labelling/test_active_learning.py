"""Which rows an active learner asks about, and what a simulation reports."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from support import check_formulas

import workings as wk
from workings.labelling.doubt import STRATEGIES
from workings.labelling.simulation import Simulation

X, TRUTH = make_blobs(200, centers=4, cluster_std=1.5, random_state=0)
Y = np.where(np.arange(200) < 30, TRUTH, np.nan)
every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


def learner_of(strategy="margin", estimator=None, **settings):
    estimator = estimator or wk.LogisticRegression()
    return wk.ActiveLearner(estimator, strategy=strategy, random_state=0, **settings)


@pytest.mark.parametrize("strategy", ["least_confidence", "margin", "entropy"])
def test_the_least_certain_row_is_named_by_its_place_in_the_table_and_only_once(strategy):
    table = pd.DataFrame({"x": [0, 1, 9, 2, 5, 8]}, index=[50, 40, 30, 20, 10, 0])
    learner = learner_of(strategy).fit(table, ["a", "a", "b", None, None, None])
    assert learner.query().tolist() == [4]
    assert sorted(learner.teach(4, "b").query(6)) == [3, 5]
    assert learner.query(6, exclude=[3]).tolist() == learner.query(exclude={3}).tolist() == [5]
    assert 4 in learner.teach([4], [None]).query(3)


@every_strategy
@pytest.mark.parametrize("estimator", [None, KNeighborsClassifier(), SVC()], ids=repr)
def test_it_goes_from_no_labels_to_all_and_asks_about_each_row_once(strategy, estimator):
    table, truth = pl.DataFrame({"x": X[:12, 0], "kind": list("pq") * 6}), TRUTH[:12] - 1
    learner, asked = learner_of(strategy, estimator).fit(table, [None] * 12), []
    with pytest.raises(NotFittedError, match="0 labels are too few"):
        learner.predict(table)
    while len(rows := learner.query(1 + len(asked) // 3)):
        check_formulas(learner.show_query(len(rows)))
        asked += rows.tolist()
        learner.teach(rows, truth[rows])
    assert sorted(asked) == list(range(12))
    assert learner.labels_.tolist() == truth.tolist()
    assert "No row is left" in str(learner.show_query())


@pytest.mark.parametrize(
    ("strategy", "doubt"),
    [
        ("least_confidence", lambda p: 1 - max(p)),
        ("margin", lambda p: 1 - sorted(p)[-1] + sorted(p)[-2]),
        ("entropy", lambda p: stats.entropy(p, base=2)),
    ],
)
def test_rows_are_ranked_by_the_textbook_measures(strategy, doubt):
    probabilities = LogisticRegression().fit(X[:30], TRUTH[:30]).predict_proba(X[30:])
    doubts = np.array(list(map(doubt, probabilities)))
    learner = learner_of(strategy, LogisticRegression(), diverse=False).fit(X, Y)
    assert learner.query(8).tolist() == (np.argsort(-doubts)[:8] + 30).tolist()
    working = learner.show_query(8)
    check_formulas(working)
    shown = [formula.result.value for formula in working.formulas]
    np.testing.assert_allclose(shown, np.sort(doubts)[::-1][:8])
    json.dumps(working.to_dict(), allow_nan=False)


def test_a_committee_asks_where_its_members_can_differ():
    rows = np.r_[0:10, 30:40, -20:0, 40:60, 11:30][:, None]
    labels = [0] * 10 + [1] * 10 + [None] * 59
    voters = wk.VotingClassifier([("tree", wk.DecisionTreeClassifier())])
    learner = learner_of("committee", voters, n_members=25).fit(rows, labels)
    assert rows[learner.query()[0], 0] in (19, 20)
    with pytest.raises(ValueError, match="Use the strategy 'committee'"):
        learner_of("margin", voters).fit(rows, labels)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_diverse_batch_is_not_one_row_many_times(form):
    rows = [[-3, 0], [3, 0], *[[0, 0]] * 5, [0.2, 9], [-0.2, -9], [8, 9]]
    learner = learner_of().fit(form(np.array(rows, float)), [0, 1] + [None] * 8)
    assert sorted(learner.query(3))[1:] == [7, 8]
    assert set(learner.set_params(diverse=False).query(3)) < {2, 3, 4, 5, 6}


def test_with_one_class_it_looks_far_from_the_labelled_rows():
    rows = [[0], [1], [2], [50], [3]]
    assert learner_of().fit(rows, ["a", None, None, None, None]).query().tolist() == [3]


def test_teaching_gives_the_model_of_a_fit_on_those_labels(penguins):
    table, species = penguins
    weights = np.arange(len(table)) % 3
    learner = learner_of().fit(table, [None] * len(table), weights)
    for _ in range(3):
        learner.teach(rows := learner.query(10), species[rows])
    assert weights[np.flatnonzero(learner.labels_)].min() > 0
    plain = wk.LogisticRegression().fit(table, learner.labels_, weights)
    np.testing.assert_allclose(learner.predict_proba(table), plain.predict_proba(table))


@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        ([200], [1], "no row 200"),
        ([-1], [1], "no row -1"),
        ([True], [1], "by their positions"),
        ([40, 41], [1], "2 rows, but 1 labels"),
        ([40], ["one"], "mix text"),
    ],
)
def test_a_bad_lesson_is_refused_and_changes_nothing(rows, labels, message):
    learner = learner_of().fit(X, Y)
    before = learner.labels_.tolist()
    with pytest.raises(ValueError, match=message):
        learner.teach(rows, labels)
    assert learner.labels_.tolist() == before


@pytest.mark.parametrize("n_labels", [0, 30])
@pytest.mark.parametrize("form", ["frame", "sparse"])
def test_a_saved_learner_carries_on(penguins, tmp_path, n_labels, form):
    table, truth = (
        (penguins[0][::2], penguins[1][::2]) if form == "frame" else (sparse.csr_array(X), TRUTH)
    )
    learner = learner_of().fit(table, [None] * len(truth))
    learner.teach(rows := np.arange(n_labels) * 5, truth[rows])
    wk.save(learner, tmp_path / "learner")
    loaded = wk.load(tmp_path / "learner")
    for _ in range(2):
        rows = learner.query(6)
        assert loaded.query(6).tolist() == rows.tolist()
        for one in (learner, loaded):
            one.teach(rows, truth[rows])


def test_a_simulation_shows_the_saving_on_a_sharp_boundary():
    rows = np.random.default_rng(0).uniform(size=(600, 1))
    learner = learner_of(estimator=wk.LogisticRegression(C=1e4))
    result = learner.simulate(rows, rows[:, 0] > 0.3, 30, batch_size=4, repeats=4)
    assert result.labels.tolist() == [4, 8, 12, 16, 20, 24, 28, 30]
    active, random = result.accuracies["margin"], result.accuracies["random"]
    assert active[:, 0].tolist() == random[:, 0].tolist()
    assert result.labels_needed("margin") <= 16
    assert result.table["margin"].to_list() == active.mean(axis=0).tolist()
    (figure,) = result.document().figures
    assert [line.label for line in figure.marks] == ["margin", "random"]
    assert "does as well from" in str(result)


def test_a_simulation_scores_rows_that_it_never_revealed():
    rows, noise = np.random.default_rng(0).uniform(size=(2, 200, 1))
    learner = learner_of(estimator=wk.DecisionTreeClassifier())
    result = learner.simulate(rows, noise[:, 0] > 0.5, 1000, batch_size=70, repeats=3)
    assert result.labels[-1] == 140
    assert result.accuracies["margin"][:, -1].mean() < 0.65


def test_a_lucky_early_score_is_not_a_saving():
    curves = {"margin": [[0.9, 0.7, 0.8, 0.9]], "entropy": [[0.9, 0.9, 0.9, 0.7]]}
    curves = {name: np.array(own) for name, own in (curves | {"random": [[0.8] * 4]}).items()}
    result = Simulation("model", "y", 10, np.array([10, 20, 30, 40]), curves)
    assert (result.labels_needed("margin"), result.labels_needed("entropy")) == (30, None)
