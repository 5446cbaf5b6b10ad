"""The estimators agree with scikit-learn's where nothing ties, and with their definitions."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import neighbors
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from support import check_formulas, formula

import workings as wk

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(400, 5)), RANDOM.normal(size=(50, 5))
AMOUNTS = X[:, 0] + X[:, 1] ** 2 + RANDOM.normal(size=400) / 3
LABELS = np.digitize(AMOUNTS, [0, 1.5])
TARGETS = {"KNeighborsClassifier": LABELS, "KNeighborsRegressor": AMOUNTS}
WEIGHTINGS = ["uniform", "distance", "gaussian"]

either = pytest.mark.parametrize("name", TARGETS)


def outputs(model, rows):
    return getattr(model, "predict_proba", model.predict)(rows)


@either
@pytest.mark.parametrize("weights", WEIGHTINGS)
@pytest.mark.parametrize(("algorithm", "p"), [("kd_tree", 2), ("brute", 2), ("auto", 1)])
def test_predictions_are_scikit_learns(name, weights, algorithm, p):
    ours = getattr(wk, name)(7, weights=weights, kernel_width=0.8, algorithm=algorithm, p=p)
    weights = (lambda d: np.exp(-((d / 0.8) ** 2))) if weights == "gaussian" else weights
    theirs = getattr(neighbors, name)(7, weights=weights, p=p).fit(X, TARGETS[name])
    ours.fit(X, TARGETS[name])
    for rows in (NEW, X[:9], None):
        np.testing.assert_allclose(outputs(ours, rows), outputs(theirs, rows), atol=1e-7)
        np.testing.assert_allclose(ours.predict(rows), theirs.predict(rows), atol=1e-7)
    assert ours.score(None, TARGETS[name]) == pytest.approx(theirs.score(None, TARGETS[name]))
    for row in (NEW[0], X[0], NEW[0] + 50):
        check_formulas(ours.show_prediction(row))


@pytest.mark.parametrize("rows", [NEW, None], ids=["new", "own"])
def test_searches_and_graphs_are_scikit_learns(rows):
    ours, theirs = (m.NearestNeighbors(radius=1.5).fit(X) for m in (wk, neighbors))
    np.testing.assert_allclose(ours.kneighbors(rows, 30), theirs.kneighbors(rows, 30))
    found, expected = (m.radius_neighbors(rows, sort_results=True) for m in (ours, theirs))
    for part, other in zip(found, expected, strict=True):
        assert list(map(len, part)) == list(map(len, other))
        np.testing.assert_allclose(np.concatenate(part), np.concatenate(other))
    for graph in ("kneighbors_graph", "radius_neighbors_graph"):
        for mode in ("connectivity", "distance"):
            pair = (getattr(model, graph)(rows, mode=mode).toarray() for model in (ours, theirs))
            np.testing.assert_allclose(*pair)


def test_the_tree_is_used_as_scikit_learns_is():
    ours, theirs = wk.KDTree(X, 4, "chebyshev"), neighbors.KDTree(X, 4, "chebyshev")
    np.testing.assert_allclose(ours.query(NEW, 3), theirs.query(NEW, 3))
    np.testing.assert_array_equal(
        *(t.query_radius(NEW, 1, count_only=True) for t in (ours, theirs))
    )
    found, expected = (t.query_radius(NEW, 1, True, sort_results=True) for t in (ours, theirs))
    np.testing.assert_allclose(*(list(map(np.concatenate, parts)) for parts in (found, expected)))


def test_the_trees_working_shows_tight_boxes_and_what_is_pruned():
    tree = wk.KDTree([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]], leaf_size=1)
    assert "rows 3, 5, 6; cut at x1 ≤ 3.5\n      box: x0 7 to 9, x1 1 to 6" in str(
        tree.show_build()
    )
    working = tree.show_query([9, 2])
    visits = working.steps[0].blocks[1].rows
    pruned = [(visit[3], visit[1].value) for visit in visits if "prune" in visit[3]]
    assert pruned == [("prune row 6", 2), ("prune row 3", 4), ("prune rows 1, 2, 4", 17**0.5)]
    assert "measured 1 of 6 rows" in str(working)
    assert formula(working, "d(query, row 5)").result.value == 2**0.5


def test_the_tree_is_chosen_where_it_prunes():
    wide = np.random.default_rng(0).normal(size=(5000, 12))
    assert wk.NearestNeighbors().fit(wide).algorithm_ == "brute"
    assert wk.NearestNeighbors().fit(wide[:, [0] * 12]).algorithm_ == "kd_tree"


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2], [2, 1, 0]])
def test_rows_tied_at_the_last_distance_all_vote(order):
    rows, labels = np.array([[4], [6], [6]])[order], np.array(["A", "B", "B"])[order]
    for scale in (False, True):
        model = wk.KNeighborsClassifier(1, scale=scale).fit(rows, labels)
        assert model.predict([[5]]).tolist() == ["B"]
    working = model.show_prediction([5])
    assert formula(working, "P(B)").result.value == 2 / 3
    assert "Rows tie at the last distance" in str(working)


def test_a_tied_vote_goes_to_the_first_class_and_the_working_says_so():
    # In doubles, 0.2 − 0.1 and 0.3 − 0.2 differ.
    model = wk.KNeighborsClassifier(1).fit([[0.3], [0.1]], ["B", "A"])
    assert model.predict([[0.2]]).tolist() == ["A"]
    assert "tied between 'A', 'B', so the first wins" in str(model.show_prediction([0.2]))


@either
@pytest.mark.parametrize("weights", WEIGHTINGS)
@pytest.mark.parametrize("copies", [1, 40])
def test_leaving_one_out_with_ties_and_copies_follows_the_definition(name, weights, copies):
    rows = np.vstack([X[:60, :2].round(), np.tile(X[:3, :2].round(), (7 * copies, 1))])
    targets, table = np.resize(TARGETS[name], len(rows)), cdist(rows, rows)
    np.fill_diagonal(table, np.inf)
    closeness = np.exp(-(table**2)) if weights == "gaussian" else np.ones_like(table)
    if weights == "distance":
        closeness = 1 / np.maximum(table, 1e-100)
    model, expected = getattr(wk, name)(6, weights=weights).fit(rows, targets), []
    for k in range(1, 7):
        votes = closeness * (table <= np.sort(table)[:, k - 1 : k])
        votes /= votes.sum(axis=1, keepdims=True)
        if name == "KNeighborsRegressor":
            results = votes @ targets
            expected.append(1 - ((results - targets) ** 2).mean() / targets.var())
        else:
            results = votes @ np.eye(3)[targets]
            expected.append((results.round(12).argmax(axis=1) == targets).mean())
    np.testing.assert_allclose(model.leave_one_out(6), expected)
    np.testing.assert_allclose(outputs(model, None), results, atol=1e-12)
    check_formulas(model.show_prediction(rows[0]))


@either
def test_weights_are_repeated_rows_when_leaving_one_out(name):
    counts, model = np.arange(400) % 4, getattr(wk, name)(weights="gaussian")
    repeated = clone(model).fit(X.repeat(counts, 0), TARGETS[name].repeat(counts))
    model.fit(X, TARGETS[name], counts)
    np.testing.assert_allclose(model.leave_one_out(8), repeated.leave_one_out(8))
    distances, rows = model.kneighbors(NEW)
    np.testing.assert_array_equal(distances, repeated.kneighbors(NEW)[0])
    np.testing.assert_array_equal(rows, np.arange(400).repeat(counts)[repeated.kneighbors(NEW)[1]])


def test_many_copies_vote_as_one():
    rows = np.arange(300_000)[:, None] % 2
    model = wk.KNeighborsClassifier().fit(rows, np.arange(300_000) % 3 == 0)
    assert len(model._voters.targets) == 4
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], 1 / 3)


def test_precomputed_distances_give_the_same_model_even_with_rows_left_out(tmp_path):
    labels = [None if row % 5 == 0 else label for row, label in enumerate(LABELS.tolist())]
    given, own = wk.KNeighborsClassifier(metric="precomputed"), wk.KNeighborsClassifier()
    np.testing.assert_allclose(
        cross_val_score(given, cdist(X, X), LABELS), cross_val_score(own, X, LABELS)
    )
    wk.save(given.fit(cdist(X, X), labels), tmp_path / "model")
    given = wk.load(tmp_path / "model")
    np.testing.assert_allclose(given.kneighbors(cdist(NEW, X)), own.fit(X, labels).kneighbors(NEW))
    np.testing.assert_allclose(given.leave_one_out(4), own.leave_one_out(4))
    check_formulas(given.show_prediction(cdist(NEW, X)[0]))


def test_requests_that_cannot_be_met_name_the_cause():
    model = wk.NearestNeighbors().fit(X[:5])
    for call, message in [
        (model.kneighbors, "only 4 rows to choose from"),
        (lambda: model.kneighbors(X, 0), "n_neighbors must be"),
        (lambda: model.radius_neighbors(X, -1), "radius must be"),
        (lambda: model.kneighbors_graph(X, mode="near"), "mode must be"),
        (lambda: wk.KDTree(np.eye(2), metric="precomputed"), "needs columns"),
        (lambda: wk.KNeighborsRegressor().fit([[1]], [1]).predict(None), "at least two"),
        (lambda: wk.KNeighborsRegressor().fit(X, [1] * 400).leave_one_out(1), "undefined"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.warns(wk.WorkingsWarning, match="add up to 1, .* every row is a neighbour"):
        wk.KNeighborsClassifier().fit(X, LABELS, np.full(400, 1 / 400))


def test_a_new_k_needs_no_new_fit_and_is_saved(tmp_path):
    wk.save(wk.KNeighborsRegressor().fit(X, AMOUNTS).set_params(n_neighbors=1), tmp_path / "model")
    np.testing.assert_array_equal(wk.load(tmp_path / "model").predict(X), AMOUNTS)


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("targets", lambda a: a + 1, "unknown class"),
        ("rows", lambda a: a[:, 1:], "wrong shape"),
        ("rows", lambda a: a * 2, "do not match their ranges"),
        ("weights", lambda a: np.zeros(400), "out of range"),
        ("kept", lambda a: a - 1, "not in order"),
        ("space", lambda a: a + 8, "does not match its columns"),
        ("space_columns", lambda a: a + 1, "does not match its columns"),
    ],
)
def test_an_altered_state_is_refused(key, change, message):
    model = wk.KNeighborsClassifier().fit(X, LABELS)
    state = model.saved_state()
    with pytest.raises(ValueError, match=message):
        model.restore_state(state | {key: change(state[key])})


def test_changing_the_table_after_the_fit_changes_nothing():
    rows = X.copy()
    model = wk.NearestNeighbors(algorithm="brute").fit(rows)
    rows[:] = 0
    np.testing.assert_allclose(model.kneighbors(NEW, 1)[0].ravel(), cdist(NEW, X).min(axis=1))
