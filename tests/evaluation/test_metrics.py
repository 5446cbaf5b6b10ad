import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import calibration, metrics
from support import check_formulas, formula

import workings as wk


def predictions(seed, n_classes, n_rows=40):
    """With tied probabilities, and every class present."""
    random = np.random.default_rng(seed)
    truth = np.append(np.arange(n_classes), random.integers(n_classes, size=n_rows - n_classes))
    counts = random.integers(1, 5, size=(n_rows, n_classes)) + 2 * np.eye(n_classes)[truth]
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    return truth, probabilities.argmax(axis=1), probabilities, random.uniform(0.5, 2, n_rows)


@settings(max_examples=20)
@given(seed=st.integers(0, 1000), n_classes=st.sampled_from([2, 3, 15]), weighted=st.booleans())
def test_class_metrics_are_scikit_learns_and_show_their_arithmetic(seed, n_classes, weighted):
    truth, guesses, shares, weights = predictions(seed, n_classes)
    by = {"sample_weight": weights if weighted else None}
    found = wk.measure(truth, guesses, shares, task="classification", **by)
    columns, scores = (
        (truth, shares[:, 1]) if n_classes == 2 else (np.eye(n_classes)[truth], shares)
    )
    expected = {
        "accuracy": metrics.accuracy_score(truth, guesses, **by),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, guesses, **by),
        "kappa": metrics.cohen_kappa_score(truth, guesses, **by),
        "log_loss": metrics.log_loss(truth, shares, **by),
        "roc_auc": metrics.roc_auc_score(columns, scores, **by),
        "average_precision": metrics.average_precision_score(columns, scores, **by),
    }
    for average in ["macro", "micro", "weighted", *["binary"] * (n_classes == 2)]:
        rates = metrics.precision_recall_fscore_support(
            truth, guesses, average=average, zero_division=np.nan, **by
        )
        names = (
            f"{name}_{average}".removesuffix("_binary") for name in ("precision", "recall", "f1")
        )
        expected |= zip(names, rates, strict=False)
    assert found.to_dict() == pytest.approx(expected)
    assert found.confusion_matrix == pytest.approx(metrics.confusion_matrix(truth, guesses, **by))
    for name, value in expected.items():
        check_formulas(working := found.show(name))
        assert working.formulas[-1].result.value == pytest.approx(value)


def test_curves_and_calibration_are_scikit_learns():
    truth, guesses, shares, _ = predictions(0, 2, 300)
    found = wk.measure(truth, guesses, shares[:, 1])
    curves = found.curves
    roc = metrics.roc_curve(truth, shares[:, 1], drop_intermediate=False)
    np.testing.assert_allclose(
        curves.select("false_positive_rate", "recall", "threshold"), np.transpose(roc)
    )
    precisions = metrics.precision_recall_curve(truth, shares[:, 1])[0]
    np.testing.assert_allclose(curves["precision"][1:], precisions[-2::-1])
    observed, predicted = calibration.calibration_curve(truth, shares[:, 1], n_bins=10)
    np.testing.assert_allclose(found.calibration[:2], (predicted, observed))


@pytest.mark.parametrize("n_rows", [5, 300])
def test_amount_metrics_are_scikit_learns_and_show_their_arithmetic(n_rows):
    truth, guesses, weights = np.random.default_rng(0).uniform(1, 3, size=(3, n_rows))
    found = wk.measure(truth, guesses, sample_weight=weights)
    peers = {
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mse": metrics.mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }
    for name, peer in peers.items():
        check_formulas(working := found.show(name))
        expected = pytest.approx(peer(truth, guesses, sample_weight=weights))
        assert found[name] == expected == working.formulas[-1].result.value


@pytest.mark.parametrize("labels", [(0, 1), ("No", "Yes"), (False, True), ("stays", "leaves")])
def test_the_positive_class_is_named_and_its_spelling_changes_nothing(labels):
    truth, guesses = (
        [labels[code] for code in codes] for codes in ([1, 1, 0, 0, 0], [1, 0, 0, 1, 1])
    )
    found = wk.measure(truth, guesses)
    assert (found["recall"], found["precision"]) == (1 / 2, 1 / 3)
    assert f"misses 50% of {labels[1]}" in str(found)
    assert formula(found.show("recall"), f"recall({labels[1]})").result.value == 0.5
    assert wk.measure(truth, guesses, positive=labels[0])["recall"] == 1 / 3


def test_an_undefined_rate_is_undefined():
    found = wk.measure(["Yes", "No", "No", None], ["No", "No", "No", "Yes"])
    assert (found.to_dict()["precision"], found["recall"]) == (None, 0)
    assert found.by_class["precision"].to_list() == [2 / 3, None]
    assert "precision(Yes) is undefined" in str(found.show("precision"))
    assert wk.measure([1.5, 1.5], [1.5, 2.5]).to_dict()["r2"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["a", "b"], [0, 1]), "true labels are 'a', 'b', but the predictions are 0, 1"),
        ((["a", "b"], ["a", None]), "some are missing"),
        ((["a", "b"], ["a", "b"], [[0.5, 0.9], [0.5, 0.5]]), "add up to 1"),
        ((["a", "b"], ["a"]), "1 rows, but y has 2"),
    ],
)
def test_bad_predictions_name_their_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        wk.measure(*arguments)


def test_a_few_class_codes_are_classes():
    assert wk.measure([1, 2, 3, 1, 2], [1, 2, 3, 1, 3])["accuracy"] == 0.8
