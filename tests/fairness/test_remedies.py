import itertools

import numpy as np
import polars as pl
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn import compose, linear_model, neighbors, pipeline, preprocessing, svm
from sklearn.frozen import FrozenEstimator
from support import check_formulas

import workings as wk
from workings.evaluation.plans import Plan, read_data

CONSTRAINTS = "demographic_parity", "equal_opportunity", "equalised_odds"
CONSTRAINED = wk.FairLogisticRegression, wk.GroupThresholds


def measured(model, data, name="demographic_parity", by="sex"):
    found = wk.audit(model, *data, by)
    return found.gap(name), found.accuracy


def encoding_pipeline():
    columns = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), ["sex", "hobby"]), ("passthrough", ["skill"])
    )
    return pipeline.make_pipeline(columns, linear_model.LogisticRegression())


@pytest.mark.parametrize(
    ("constraint", "theirs"),
    list(
        zip(
            CONSTRAINTS,
            ["demographic_parity", "true_positive_rate_parity", "equalized_odds"],
            strict=True,
        )
    ),
)
def test_the_gap_closes_on_new_rows_at_fairlearns_accuracy(past, future, constraint, theirs):
    plain = wk.LogisticRegression().fit(*past)
    assert measured(plain, future, constraint)[0] > 0.15
    peer = ThresholdOptimizer(estimator=plain, constraints=theirs, prefit=True, grid_size=200)
    peer.fit(
        past[0].to_pandas(),
        (past[1] == "Yes").to_numpy() * 1,
        sensitive_features=past[0]["sex"].to_numpy(),
    )
    predicted = peer.predict(
        future[0].to_pandas(), sensitive_features=future[0]["sex"].to_numpy(), random_state=0
    )
    to_match = np.mean(predicted == (future[1] == "Yes").to_numpy())
    for remedy in CONSTRAINED:
        model = remedy(sensitive="sex", constraint=constraint)
        check_formulas(model.show_fit(*past))
        gap, accuracy = measured(model, future, constraint)
        assert gap < 0.045, remedy
        assert accuracy > to_match - 0.007, remedy


@pytest.mark.parametrize("max_gap", [0.01, 0.05, 0.15])
def test_the_line_keeps_its_limit_across_intersections(past, max_gap):
    model = wk.FairLogisticRegression(sensitive=["sex", "region"], max_gap=max_gap).fit(*past)
    assert model.gap_ == pytest.approx(measured(model, past, by=["sex", "region"])[0])
    assert max_gap / 2 <= model.gap_ <= max_gap + 1 / 700


def test_with_no_limit_the_line_is_the_ordinary_one(few):
    fair = wk.FairLogisticRegression(sensitive="sex", max_gap=1, C=0.1).fit(*few)
    np.testing.assert_allclose(fair.coef_, wk.LogisticRegression(C=0.1).fit(*few).coef_)


@pytest.mark.parametrize("remedy", CONSTRAINED)
def test_either_class_can_be_the_positive_one(past, future, remedy):
    model = remedy(sensitive="sex", constraint="equal_opportunity", positive="No").fit(*past)
    assert wk.audit(model, *future, "sex", positive="No").gap("equal_opportunity") < 0.03
    check_formulas(model.show_prediction(future[0][0]))


def test_no_pair_of_thresholds_within_the_limit_is_more_accurate(few):
    X, y = few[0][:200], few[1][:200]
    scorer = FrozenEstimator(wk.LogisticRegression().fit(*few))
    model = wk.GroupThresholds(scorer, sensitive="sex", max_gap=0.05).fit(X, y)
    scores, is_hired = scorer.predict_proba(X)[:, 1], (y == "Yes").to_numpy()
    options = [
        [
            (np.mean(scores[own] > cut), np.sum((scores[own] > cut) == is_hired[own]))
            for cut in scores[own]
        ]
        for own in ((X["sex"] == sex).to_numpy() for sex in ("man", "woman"))
    ]
    best = max(a[1] + b[1] for a, b in itertools.product(*options) if abs(a[0] - b[0]) <= 0.05)
    assert model.gap_ <= 0.05 + 1 / 70
    assert model.score(X, y) >= (best - 2) / 200


def test_thresholds_come_from_held_out_scores(past, future):
    """This forest is right about every training row, whose scores would set no useful threshold."""
    model = wk.GroupThresholds(wk.RandomForestClassifier(n_estimators=30), sensitive="sex")
    assert measured(model.fit(*past), future)[0] < 0.04


def test_copies_of_a_row_do_not_leak_into_its_held_out_score(past, future):
    rows = np.arange(6000) % 1500
    model = wk.GroupThresholds(wk.RandomForestClassifier(n_estimators=30), sensitive="sex")
    model.fit(past[0][rows], past[1][rows])
    assert measured(model, future)[0] < 0.06


@pytest.mark.parametrize("kind", ["groups", "time"])
def test_nor_do_other_rows_of_its_group_or_time(past, future, kind):
    people = np.arange(6000) // 4
    X = past[0][people].with_columns(pl.col("skill") + np.arange(6000) % 4 / 1e4)
    model = wk.GroupThresholds(wk.RandomForestClassifier(n_estimators=30), sensitive="sex")
    model.fit_encoded(read_data(X, past[1][people], [], None, Plan(**{kind: people})))
    assert measured(model, future)[0] < 0.06


def test_a_frozen_pipeline_gets_the_raw_table(past, future):
    frozen = FrozenEstimator(encoding_pipeline().fit(past[0][:2000], past[1][:2000]))
    model = wk.GroupThresholds(frozen, sensitive="sex").fit(past[0][2000:], past[1][2000:])
    assert measured(model, future)[0] < 0.04


@pytest.mark.parametrize("wrap", [wk.Reweighing, wk.Augmenter, wk.SelfTrainingClassifier])
def test_a_frozen_model_is_refused_where_it_would_learn_nothing(few, wrap):
    named = {"sensitive": "sex"} if wrap is wk.Reweighing else {}
    with pytest.raises(ValueError, match="not frozen"):
        wrap(FrozenEstimator(wk.NaiveBayes().fit(*few)), **named).fit(*few)


def test_tied_scores_are_split_by_a_draw_that_belongs_to_the_row(past, future, tmp_path):
    flattered = pl.col("skill") + (pl.col("sex") == "man")
    past, future = ((X.with_columns(flattered), y) for X, y in (past, future))
    stump = wk.DecisionTreeClassifier(max_depth=1)
    model = wk.GroupThresholds(stump, sensitive="sex").fit(*past)
    assert max(map(len, model.thresholds_.values())) > 1
    gap, accuracy = measured(model, future)
    assert (gap < 0.05, accuracy > 0.65) == (True, True)
    X = future[0][:300]
    wk.save(model, tmp_path / "model")
    expected = model.predict(X)
    np.testing.assert_array_equal(
        wk.load(tmp_path / "model").predict(X[::-1].to_pandas())[::-1], expected
    )
    assert [model.predict(X[row])[0] for row in range(60)] == expected[:60].tolist()
    assert any("draw =" in str(model.show_prediction(X[row])) for row in range(20))


def test_rows_that_are_all_alike_cannot_be_split_and_that_is_said():
    X = [["a"]] * 500 + [["b"]] * 500
    y = [1] * 400 + [0] * 100 + [1] * 200 + [0] * 300
    # With some seeds, the one draw gives both groups the same answer.
    models = [wk.GroupThresholds(sensitive=0, max_gap=0.5, random_state=seed) for seed in range(8)]
    with pytest.warns(wk.WorkingsWarning, match="exactly alike") as caught:
        gaps = [model.fit(X, y).gap_ for model in models]
    assert len(caught) == gaps.count(1)


@pytest.mark.parametrize(
    "member",
    [
        encoding_pipeline(),
        svm.LinearSVC(),
        neighbors.KNeighborsClassifier(25),
        wk.LinearSVC(),
        wk.NaiveBayes(),
    ],
    ids=lambda member: f"{type(member).__module__}",
)
def test_any_classifier_can_be_made_fairer(past, future, member):
    X, y, new = (
        past[0][:3000].to_pandas(),
        past[1][:3000],
        (future[0][:4000].to_pandas(), future[1][:4000]),
    )
    assert measured(wk.GroupThresholds(member, sensitive="sex").fit(X, y), new)[0] < 0.05
    reweighed = wk.Reweighing(member, sensitive="sex").fit(X, y)
    assert measured(reweighed, new)[0] < 0.15  # From about 0.3.
    assert hasattr(reweighed, "predict_proba") == hasattr(member, "predict_proba")


def test_reweighing_gives_the_weights_of_kamiran_and_calders():
    X, y = [["m"]] * 5 + [["f"]] * 5 + [[None]], [*"+++-+", *"--+-+", "+"]
    model = wk.Reweighing(wk.NaiveBayes(), sensitive=0)
    working = model.show_fit(X, y)
    np.testing.assert_allclose(model.weights_, [[1.5, 2 / 3], [0.75, 2]])
    assert "w(m, +) = 5·6/(10·4) = 0.750" in str(working)
    weights = [0.75, 0.75, 0.75, 2, 0.75, 2 / 3, 2 / 3, 1.5, 2 / 3, 1.5, 1]
    expected = wk.NaiveBayes().fit(X, y, weights)
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X))
    np.testing.assert_allclose(model.explain(X).effects, expected.explain(X).effects)


@pytest.mark.parametrize("remedy", CONSTRAINED)
def test_small_groups_are_left_free_and_named(few, remedy):
    X = few[0].with_columns(few[0]["sex"].clone().scatter([0, 1, 2], "other"))
    with pytest.warns(wk.WorkingsWarning, match="too small to compare.*'other'"):
        assert remedy(sensitive="sex").fit(X, few[1]).gap_ < 0.02
    with pytest.warns(wk.WorkingsWarning, match="nothing was done"):
        model = remedy(sensitive="sex").fit(X[:40], few[1][:40])
    assert np.isnan(model.gap_)
    expected = wk.LogisticRegression().fit(X[:40], few[1][:40]).predict(X)
    np.testing.assert_array_equal(model.predict(X), expected)


def test_reasons_add_up_to_the_decision(past):
    model = wk.GroupThresholds(sensitive="sex").fit(*past)
    reasons = model.explain(past[0][:20], label="Yes")
    totals = reasons.base + reasons.effects.sum(axis=1)
    np.testing.assert_allclose(totals, model.predict(past[0][:20]) == "Yes", atol=1e-9)


@pytest.mark.parametrize("remedy", [*CONSTRAINED, wk.Reweighing])
def test_the_groups_must_be_named(few, remedy):
    with pytest.raises(ValueError, match="Say which columns"):
        remedy().fit(*few)


@pytest.mark.parametrize(
    "model", [wk.LogisticRegression(), encoding_pipeline()], ids=["ours", "theirs"]
)
def test_dropping_the_column_does_least(past, model):
    X, y = past[0][:3000], past[1][:3000]
    result = wk.compare_remedies(model, X.to_pandas(), y, "sex", cv=3)
    gaps = dict(result.table["remedy", "gap"].iter_rows())
    assert gaps["no remedy"] > gaps["dropping the column"] > 0.15 > gaps["reweighing"]
    assert max(gaps["thresholds"], gaps["fair logistic"]) < 0.03
    dropped = wk.evaluate(wk.LogisticRegression(), X.drop("sex"), y, cv=3).score
    assert result.table["accuracy"][1] == pytest.approx(dropped, abs=0.004)
    smallest = (X["sex"] == "woman").sum()
    assert f"for woman, rests on {smallest:,} rows" in " ".join(str(result).split())
    (figure,) = result.document().figures
    assert [mark.label for mark in figure.marks if mark.label] == list(gaps)


def test_too_many_groups_are_refused():
    X = pl.DataFrame({"town": (np.arange(6000) % 150).astype(str)})
    with pytest.raises(ValueError, match="at most 100"):
        wk.GroupThresholds(sensitive="town").fit(X, np.arange(6000) % 7 > 2)
