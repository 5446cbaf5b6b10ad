"""Self-training, against scikit-learn and against its own stated rule."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import semi_supervised
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from support import check_formulas, formula

import workings as wk

X, TRUTH = make_blobs(300, centers=3, cluster_std=1.2, random_state=0)
N_GIVEN = 20
Y = np.where(np.arange(300) < N_GIVEN, TRUTH, np.nan)


def hidden(y, every=8):
    return y.clone().scatter(np.flatnonzero(np.arange(len(y)) % every), None)


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": 0.75},
        {"threshold": 0.99, "max_iter": None},
        {"threshold": 0.0},
        {"criterion": "threshold", "max_iter": 1},
        {"criterion": "threshold", "max_iter": 0},
        {"criterion": "k_best", "k_best": 7},
        {"criterion": "k_best", "k_best": 100},
    ],
    ids=str,
)
def test_its_rules_give_scikit_learns_model(settings):
    ours = wk.SelfTrainingClassifier(LogisticRegression(), **settings)
    check_formulas(ours.show_fit(X, Y))
    theirs = semi_supervised.SelfTrainingClassifier(LogisticRegression(), **settings)
    theirs.fit(X, np.nan_to_num(Y, nan=-1).astype(int))
    assert ours.labeled_iter_.tolist() == theirs.labeled_iter_.tolist()
    assert [-1 if v is None else v for v in ours.transduction_] == theirs.transduction_.tolist()
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.termination_condition_ == theirs.termination_condition_
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-9)


def test_the_balanced_rule_is_as_described():
    model = wk.SelfTrainingClassifier(GaussianNB(), max_iter=1)
    working = model.show_fit(X, Y)
    check_formulas(working)
    first = GaussianNB().fit(X[:N_GIVEN], TRUTH[:N_GIVEN]).predict_proba(X[N_GIVEN:])
    rows, labels, weights = list(range(N_GIVEN)), TRUTH[:N_GIVEN].tolist(), [1.0] * N_GIVEN
    for label, count in enumerate(np.bincount(TRUTH[:N_GIVEN])):
        quota = count / N_GIVEN * 0.2 * len(first)
        assert formula(working, f"quota({label:.1f})").result.value == pytest.approx(quota)
        surest = np.argsort(-first[:, label], kind="stable")[: round(quota)] + N_GIVEN
        assert set(model.history_.filter(label=label)["row"]) == set(surest.tolist())
        rows += surest.tolist()
        labels += [label] * len(surest)
        weights += [count / 2 / len(surest)] * len(surest)
    expected = GaussianNB().fit(X[rows], labels, weights).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_a_round_that_unlearns_the_given_labels_is_undone():
    rows, labels = [[0], [1], [2], [3], *[[4000]] * 20], [0, 0, 1, 1] + [None] * 20
    model = wk.SelfTrainingClassifier(GaussianNB())
    assert "undone" in str(model.show_fit(rows, labels).steps[-1])
    assert (model.termination_condition_, len(model.history_)) == ("worse", 0)
    assert model.predict(rows[:4]).tolist() == labels[:4]


def test_the_default_rule_gains_where_the_classes_are_clusters():
    gains = []
    for seed in range(6):
        rows, truth = make_moons(400, noise=0.1, random_state=seed)
        labels, plain = np.where(np.arange(400) < 12, truth, np.nan), wk.KNeighborsClassifier(5)
        model = wk.SelfTrainingClassifier(plain).fit(rows, labels)
        gains.append(model.score(rows, truth) - plain.fit(rows, labels).score(rows, truth))
    assert np.mean(gains) > 0


def test_minus_one_is_a_label_and_is_remarked_on_if_nothing_is_unlabelled():
    model = wk.SelfTrainingClassifier(wk.NaiveBayes())
    assert model.fit(X, Y - 1).classes_.tolist() == [-1, 0, 1]
    with pytest.warns(wk.WorkingsWarning, match="−1 is a class"):
        model.fit(X, np.nan_to_num(Y, nan=-1))
    with pytest.warns(wk.WorkingsWarning, match="empty text is a class"):
        model.fit(X, [str(label) if label == label else "" for label in Y])


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        wk.LinearSVC(),
        KNeighborsClassifier(3),
        make_pipeline(
            make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["island"])),
            LogisticRegression(),
        ),
    ],
    ids=["default", "no probabilities", "no weights", "pipeline"],
)
def test_any_classifier_learns_from_a_raw_table(penguins, estimator):
    table, species = penguins
    model = wk.SelfTrainingClassifier(estimator, random_state=0)
    check_formulas(model.show_fit(table.to_pandas(), hidden(species)))
    history = model.history_
    assert history.height > 50
    assert (history["row"] % 8 > 0).all()
    assert model.transduction_[history["row"]].tolist() == history["label"].to_list()
    assert (history["label"] == species[history["row"]]).mean() > 0.6
    assert len(model.explain(table.to_pandas()[:2]).effects) == 2


def test_sparse_rows_give_the_same_model_and_rows_of_no_weight_are_not_used():
    model, weights = wk.SelfTrainingClassifier(wk.MultinomialNB(), k_best=50), np.arange(300) < 200
    counts = np.abs(X)
    expected = model.fit(counts[:200], Y[:200]).predict_proba(counts)
    model.fit(sparse.csr_array(counts), Y, weights)
    np.testing.assert_allclose(model.predict_proba(counts), expected)
    assert (model.labeled_iter_[200:] == -1).all()


def test_it_saves_with_its_history_and_knows_levels_that_only_unlabelled_rows_have(tmp_path):
    table = pl.DataFrame({"x": X[:, 0], "kind": ["old"] * N_GIVEN + ["new"] * (300 - N_GIVEN)})
    model = wk.SelfTrainingClassifier(wk.NaiveBayes(), k_best=30).fit(table, Y)
    wk.save(model, tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    assert loaded.history_.equals(model.history_)
    assert loaded.transduction_.tolist() == model.transduction_.tolist()
    np.testing.assert_array_equal(loaded.predict_proba(table), model.predict_proba(table))


def test_evaluation_scores_the_labelled_rows_and_trains_on_the_others_too():
    model = wk.SelfTrainingClassifier(LogisticRegression(), k_best=40)
    labels, right = np.where(np.arange(300) < 60, TRUTH, np.nan), []
    splits = [(np.delete(np.arange(300), test), test) for test in np.arange(60).reshape(3, 20)]
    for train, test in splits:
        right.append(
            model.fit(X[train], labels[train]).predict_proba(X[test])[range(20), TRUTH[test]]
        )
    result = wk.evaluate(model, X, labels, cv=splits, scoring="neg_log_loss")
    assert abs(result.score) == pytest.approx(-np.log(right).mean())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 0.9, "k_best": 3}, "k_best has no effect"),
        ({"criterion": "balanced", "threshold": 0.9}, "threshold has no effect"),
        ({"estimator": wk.LinearSVC(), "threshold": 0.9}, "needs probabilities"),
        (
            {"estimator": wk.VotingClassifier([("a", wk.NaiveBayes())])},
            "no probabilities or scores",
        ),
        ({"estimator": wk.Ridge()}, "a classifier"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        wk.SelfTrainingClassifier(**settings).fit(X, Y)


def test_train_uses_the_rows_with_no_target(cli, penguins):
    table, species = penguins
    table.with_columns(hidden(species)).write_csv("few.csv")
    result = cli("train few.csv -t species --model self-training -o model")
    assert "Kept 301 rows with no species" in result.err
    assert "Left out 301" not in result.err
    assert f"guesses for {wk.load('model').history_.height} rows" in result.out
    assert wk.load("model").history_.height > 100
