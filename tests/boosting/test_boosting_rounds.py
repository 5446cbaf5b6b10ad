"""Losses, stopping, stages, reasons, workings and refusals."""

import numpy as np
import pytest
from sklearn import ensemble, metrics
from support import check_formulas, formula, mixed_table, split_off, three_classes

import workings as wk

Classifier, Regressor = wk.HistGradientBoostingClassifier, wk.HistGradientBoostingRegressor
X, AMOUNTS = mixed_table(600)
LOSSES = [
    ({"loss": "squared_error"}, lambda y, z: (y - z) ** 2 / 2),
    ({"loss": "absolute_error"}, lambda y, z: abs(y - z)),
    ({"loss": "quantile", "quantile": 0.8}, lambda y, z: np.maximum(0.8 * (y - z), 0.2 * (z - y))),
    ({"loss": "poisson"}, lambda y, mean: mean - y * np.log(mean)),
    ({"loss": "gamma"}, lambda y, mean: np.log(mean) + y / mean),
]
ON_TRAINING_ROWS = {"early_stopping": True, "validation_fraction": None, "max_iter": 6}


@pytest.mark.parametrize(("settings", "loss"), LOSSES)
def test_the_training_score_is_the_loss_of_each_stage(settings, loss):
    weights = np.random.default_rng(0).uniform(size=len(X))
    model = Regressor(**settings, **ON_TRAINING_ROWS).fit(X, AMOUNTS, weights)
    stages = list(model.staged_predict(X))
    expected = [-np.average(loss(AMOUNTS, stage), weights=weights) for stage in stages]
    np.testing.assert_allclose(model.train_score_[1:], expected, rtol=1e-10)
    np.testing.assert_array_equal(stages[-1], model.predict(X))
    assert (np.diff(model.train_score_) > 0).all()
    assert not len(model.validation_score_)


@pytest.mark.parametrize("y", [AMOUNTS > 6, three_classes(AMOUNTS)])
def test_each_stage_is_the_classifier_with_that_many_rounds(y):
    model, shorter = Classifier(**ON_TRAINING_ROWS).fit(X, y), Classifier(max_iter=3).fit(X, y)
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(model, f"staged_{method}")(X))
        np.testing.assert_array_equal(stages[2], getattr(shorter, method)(X))
    expected = [-metrics.log_loss(y, stage) for stage in model.staged_predict_proba(X)]
    np.testing.assert_allclose(model.train_score_[1:], expected, rtol=1e-10)
    assert (shorter.do_early_stopping_, len(shorter.train_score_)) == (False, 0)


@pytest.mark.parametrize("settings", [LOSSES[1][0], LOSSES[2][0]])
def test_quantiles_are_as_good_as_scikit_learns(settings):
    random, quantile = np.random.default_rng(0), settings.get("quantile", 0.5)
    numbers = random.uniform(1, 5, (6000, 2))
    y = numbers[:, 0] * random.exponential(size=6000) + numbers[:, 1]
    ours, theirs = (
        kind(max_iter=25, max_leaf_nodes=8, **settings).fit(numbers[:3000], y[:3000])
        for kind in (Regressor, ensemble.HistGradientBoostingRegressor)
    )
    losses = [
        metrics.mean_pinball_loss(y[3000:], model.predict(numbers[3000:]), alpha=quantile)
        for model in (ours, theirs)
    ]
    assert losses[0] < 1.005 * losses[1]


def test_a_median_is_learned_when_most_targets_equal_the_start():
    numbers = np.arange(100.0)[:, None]
    model = Regressor("absolute_error").fit(numbers, numbers[:, 0] >= 70)
    np.testing.assert_allclose(model.predict([[10], [90]]), [0, 1], atol=1e-3)


def test_it_stops_at_the_first_stall_of_the_validation_loss():
    noisy = AMOUNTS + np.random.default_rng(0).normal(0, 3, len(X))
    model = Regressor(early_stopping=True, n_iter_no_change=4, tol=1e-3, random_state=0)
    scores = model.fit(X, noisy).validation_score_
    stalls = [scores[at + 1 : at + 5].max() <= scores[at] + 1e-3 for at in range(len(scores) - 4)]
    assert stalls.index(True) + 4 == model.n_iter_ == len(scores) - 1 < 100


def test_held_out_rows_are_scored_as_predict_would_and_teach_nothing():
    y = three_classes(AMOUNTS)
    model = Classifier(early_stopping=True, validation_fraction=150, max_iter=5, random_state=0)
    model.fit(X, y)
    pooled = (450 * model.train_score_[-1] + 150 * model.validation_score_[-1]) / 600
    assert pooled == pytest.approx(-metrics.log_loss(y, model.predict_proba(X)), rel=1e-10)
    state = model.saved_state()
    assert (state["nodes"]["rows"][state["roots"]] == 450).all()


def test_a_class_keeps_its_only_row_when_rows_are_held_out():
    y = np.arange(20).clip(max=10)
    model = Classifier(early_stopping=True, validation_fraction=0.5, random_state=0)
    assert model.fit(y[:, None], y).score(y[:, None], y) == 1


@pytest.mark.parametrize("unit", [2.0**-40, 2.0**100])
def test_the_units_of_targets_and_weights_change_nothing(unit):
    model = Regressor(early_stopping=True, max_iter=30, random_state=0)
    expected = model.fit(X, AMOUNTS).predict(X)
    np.testing.assert_allclose(model.fit(X, AMOUNTS * unit).predict(X) / unit, expected)
    np.testing.assert_allclose(model.fit(X, AMOUNTS, np.full(600, unit)).predict(X), expected)


def test_whole_weights_equal_repeated_rows_in_binned_columns():
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    rows, model = np.repeat(np.arange(len(X)), weights), Regressor(max_iter=10, max_bins=20)
    expected = model.fit(X[rows], AMOUNTS[rows]).predict(X)
    np.testing.assert_allclose(model.fit(X, AMOUNTS, weights).predict(X), expected, rtol=1e-9)


@pytest.mark.parametrize("settings", [settings for settings, _ in LOSSES])
def test_reasons_and_workings_add_up_to_the_prediction(settings):
    model = Regressor(max_iter=12, l2_regularization=2.0, early_stopping=True, **settings)
    check_formulas(model.show_fit(X, AMOUNTS, np.linspace(0.1, 1, len(X))))
    working, reasons = model.show_prediction(X[0]), model.explain(X[:30])
    check_formulas(working)
    assert working.formulas[-1].result.value == model.predict(X[0])[0]
    np.testing.assert_allclose(reasons.base + reasons.effects.sum(axis=1), model.predict(X[:30]))


def test_the_reasons_of_stumps_are_each_columns_own_steps():
    numbers = X.select("length", "count").fill_null(0).to_numpy()
    model = Classifier(max_iter=30, max_depth=1).fit(numbers, AMOUNTS + numbers[:, 1] > 8)
    reasons = model.explain(numbers[:5], label=True)
    for row, column in np.ndindex(5, 2):
        swapped = np.tile(numbers[row], (len(numbers), 1))
        swapped[:, column] = numbers[:, column]
        scores = model.decision_function(swapped)
        assert reasons.effects[row, column] == pytest.approx(scores[row] - scores.mean())


def test_reasons_for_several_classes_add_up_to_the_lead_over_the_runner_up():
    model = Classifier(max_iter=10).fit(X, three_classes(AMOUNTS))
    reasons, scores = model.explain(X[:30]), np.sort(model.decision_function(X[:30]))
    np.testing.assert_allclose(reasons.base + reasons.effects.sum(1), scores[:, 2] - scores[:, 1])


def test_the_working_of_the_weather_table():
    """p = 9/14 for every row, and the four overcast rows are all yes."""
    working = Classifier(max_iter=2).show_fit(*split_off(wk.load_sample("weather")))
    slope, curvature = 4 * 5 / 14, 9 / 14 * 5 / 14
    expected = {
        "z": np.log(9 / 5),
        "Gain(outlook = overcast)": slope**2 / (4 * curvature) + slope**2 / (10 * curvature),
        "leaf 1": 0.1 * slope / (4 * curvature),
    }
    for label, value in expected.items():
        assert formula(working, label).result.value == pytest.approx(value)
    assert not any(shown.is_trivial for shown in working.formulas if shown.label in expected)
    check_formulas(working)


def test_verbose_reports_the_loss(capsys):
    Regressor(max_iter=7, verbose=1).fit(X, AMOUNTS)
    assert "Round 7: training loss" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (Regressor("quantile"), AMOUNTS, "needs a quantile"),
        (Regressor(quantile=0.3), AMOUNTS, "no other loss"),
        (Regressor("poisson"), AMOUNTS - 5, "from 0 up"),
        (Regressor("gamma"), AMOUNTS * 0, "above 0"),
        (Regressor(learning_rate=1e9), AMOUNTS, "diverged"),
        (Regressor(max_bins=256), AMOUNTS, "2 to 255"),
        (Regressor(early_stopping=True, validation_fraction=600), AMOUNTS, "hold out 600 of 600"),
        (Regressor(monotonic_cst=[1]), AMOUNTS, "1 value, but the table has 5 columns"),
        (Regressor(monotonic_cst={"lenght": 1}), AMOUNTS, "Did you mean 'length'"),
        (Regressor(monotonic_cst={"colour": 1}), AMOUNTS, "'colour' has none"),
        (Regressor("absolute_error", monotonic_cst={"count": 1}), AMOUNTS, "cannot be kept"),
        (Classifier(monotonic_cst={"count": 1}), three_classes(AMOUNTS), "more than two classes"),
    ],
)
def test_what_cannot_be_fitted_is_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_threads_change_nothing_whether_they_share_trees_or_classes(n_classes):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(4000, 9))
    y = (3 * numbers[:, :3].sum(axis=1)).astype(int) % n_classes
    model = Classifier(max_iter=36, max_features=0.5, early_stopping=True, n_iter_no_change=36)
    stages = [
        list(
            model.set_params(n_jobs=n, random_state=0)
            .fit(numbers, y)
            .staged_predict_proba(numbers[:50])
        )
        for n in (1, 2, 3)
    ]
    np.testing.assert_array_equal(stages[1:], stages[:1] * 2)


def test_balanced_classes_start_level():
    model = Classifier(max_iter=1, class_weight="balanced")
    working = model.show_fit(X, AMOUNTS > 7, np.linspace(0.1, 1, len(X)))
    assert formula(working, "z").result.value == 0
    check_formulas(working)
