import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn import metrics as fairlearn
from sklearn.metrics import precision_score
from sklearn.tree import DecisionTreeClassifier
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint
from support import check_formulas, formula

import workings as wk


@pytest.fixture(scope="module")
def model(past):
    return wk.LogisticRegression().fit(*past)


def outcomes(**groups):
    """Predictions, X, truth and groups, from each group's counts of TP, FP, FN and TN."""
    kinds = [(1, 1), (1, 0), (0, 1), (0, 0)]
    rows = [
        (*kind, name)
        for name, counts in groups.items()
        for kind, count in zip(kinds, counts, strict=True)
        for _ in range(count)
    ]
    predicted, truth, names = map(list, zip(*rows, strict=True))
    return predicted, None, truth, names


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("by", [["sex"], ["sex", "region"]])
def test_rates_and_gaps_equal_fairlearns(model, few, by, is_weighted):
    X, y = few
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y)) if is_weighted else None
    found = wk.audit(model, X, y, by, sample_weight=weights)
    given = {
        "y_true": (y == "Yes").to_numpy() * 1,
        "y_pred": (model.predict(X) == "Yes") * 1,
        "sensitive_features": X[by].to_pandas(),
    }
    rates = {
        "base_rate": lambda y, _, sample_weight=None: np.average(y, weights=sample_weight),
        "selection_rate": fairlearn.selection_rate,
        "true_positive_rate": fairlearn.true_positive_rate,
        "false_positive_rate": fairlearn.false_positive_rate,
        "precision": precision_score,
    }
    by_weight = {name: {"sample_weight": weights} for name in rates}
    theirs = fairlearn.MetricFrame(metrics=rates, sample_params=by_weight, **given)
    ours = found.table.filter(by=" and ".join(by))
    assert ours["group"].to_list() == [" & ".join(np.ravel(key)) for key in theirs.by_group.index]
    np.testing.assert_allclose(ours[list(rates)], theirs.by_group)
    for name in ("demographic_parity", "equal_opportunity", "equalized_odds"):
        expected = getattr(fairlearn, f"{name}_difference")(**given, sample_weight=weights)
        assert found.gap(name) == pytest.approx(expected)
    assert found.gap("predictive_parity") == pytest.approx(theirs.difference()["precision"])
    check_formulas(found.show())


def test_intervals_equal_statsmodels():
    found = wk.audit(*outcomes(a=(40, 16, 10, 4), b=(30, 18, 12, 20)))
    first = found.table.row(0, named=True)
    ends = first["selection_rate_low"], first["selection_rate_high"]
    assert ends == pytest.approx(proportion_confint(56, 70, method="wilson"))
    expected = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert found.gaps["gap", "low", "high"].row(0) == pytest.approx((0.2, *expected))


def test_many_groups_that_are_treated_alike_seldom_show_a_gap():
    random, groups = np.random.default_rng(0), np.arange(1200) % 12
    draws = (random.random((2, 1200)) < 0.4 for _ in range(100))
    lows = [wk.audit(a, None, b, groups).gaps["low"].to_numpy() for a, b in draws]
    assert (np.mean(np.array(lows) > 0, axis=0) <= 0.08).all()


def test_yes_and_no_give_the_same_figures_as_one_and_zero():
    predicted, _, truth, groups = outcomes(a=(9, 2, 3, 1), b=(4, 1, 5, 2))  # Yes is the commoner.
    words = np.array(["No", "Yes"])
    worded, plain = (
        wk.audit(words[predicted], None, words[truth], groups),
        wk.audit(predicted, None, truth, groups),
    )
    assert worded.table.equals(plain.table)
    assert worded.gaps.equals(plain.gaps)
    assert worded.gap("equal_opportunity") == pytest.approx(9 / 12 - 4 / 9)
    assert "The positive class is Yes" in str(worded)


def test_a_group_with_no_positives_has_no_true_positive_rate():
    predicted, _, truth, groups = outcomes(a=(5, 0, 0, 5), b=(0, 0, 0, 6), c=(2, 0, 0, 2))
    found = wk.audit([*predicted, 1, 0], None, [*truth, 1, 0], [*groups, None, None])
    assert found.table["true_positive_rate"].to_list() == [1, None, 1]
    assert (found.gap("equal_opportunity"), found.rows_without_group) == (0, {"group": 2})
    said = " ".join(str(found).split())
    assert "true positive rate is undefined for 'b'" in said
    assert "2 rows have no group" in said
    assert "Too small to tell" in said
    assert "TPR(b) = 0/0, which is undefined" in str(found.show())
    json.dumps([found.to_dict(), found.document().to_dict()], allow_nan=False)


def test_a_gap_needs_two_groups_with_the_rate():
    found = wk.audit(*outcomes(a=(5, 1, 1, 5), b=(0, 2, 0, 6)))
    assert found.gaps["gap"].is_null().to_list() == [False, True, True, False]
    assert "Its gap is undefined" in " ".join(str(found).split())


@pytest.mark.parametrize(
    ("a", "b", "verdict"),
    [
        ((300, 300, 200, 200), (200, 200, 300, 300), "more than chance"),
        ((3, 3, 2, 2), (2, 2, 3, 3), "too few rows to tell"),
        ((900, 900, 900, 900), (890, 890, 910, 910), "likely to be small"),
    ],
)
def test_the_verdict_follows_the_evidence(a, b, verdict):
    blocks = wk.audit(*outcomes(a=a, b=b)).document().steps[0].blocks
    texts = [getattr(block, "text", "") for block in blocks]
    assert verdict in next(text for text in texts if text.startswith("Demographic"))


def test_the_working_has_unreduced_fractions():
    working = wk.audit(*outcomes(a=(4, 2, 4, 2), b=(2, 2, 1, 5))).show()
    assert "TPR(a) = 4/8 = 0.500" in str(working)
    assert formula(working, "equalised odds").result.value == pytest.approx(2 / 4 - 2 / 7)


def test_the_proxy_check_finds_the_proxy_and_only_that(model, past):
    sex, region = wk.audit(model, *past, ["sex", "region"]).proxies
    assert next(iter(sex.alone)) == "hobby"
    assert (sex.score, sex.alone["hobby"]) == pytest.approx((0.92, 0.92), abs=0.02)
    assert region.score < region.chance
    assert "sex" not in region.alone


def test_a_column_is_not_its_own_proxy_however_it_is_given(model, few):
    X, y = few
    (named,) = wk.audit(model, X, y, "sex").proxies
    for groups in (X["sex"].to_numpy(), X["sex"].to_numpy() == "man", X[["sex"]].to_numpy()):
        (proxy,) = wk.audit(model, X, y, groups).proxies
        assert proxy.alone.keys() == named.alone.keys()
    twice = X.with_columns(title=pl.col("sex").replace({"man": "Mr", "woman": "Ms"}))
    assert wk.audit(model, twice, y, "sex").proxies[0].alone["title"] == 1


def test_groups_may_be_named_numbered_or_given(model, few):
    X, y = few
    expected, frame = wk.audit(model, X, y, "sex").table.drop("by"), X.to_pandas()
    for sensitive in (0, X["sex"], frame["sex"], frame[["sex"]], X["sex"].to_list(), X[["sex"]]):
        assert wk.audit(model, frame, y, sensitive).table.drop("by").equals(expected)


def test_many_numbers_are_cut_at_their_quartiles():
    X = np.column_stack([np.arange(1, 101), np.arange(100) % 2])
    y = X[:, 0] > 50
    found = wk.audit(DecisionTreeClassifier().fit(X, y), X, y, [0, 1])
    bands = ["x0 ≤ 25", "25 < x0 ≤ 50", "50 < x0 ≤ 75", "x0 > 75"]
    assert found.table["group"][:6].to_list() == [*bands, "x1 = 0", "x1 = 1"]
    assert found.table["selection_rate"][:4].to_list() == [0, 0, 1, 1]


def test_one_class_stands_against_the_rest():
    given = list("abcacc"), None, [*"abcab", None], list("xxxyyy")
    assert wk.audit(*given, positive="c").table["selection_rate"].to_list() == [1 / 3, 1 / 2]
    assert wk.audit(list("abcabc"), None, list("acbacb"), given[3], positive="a").accuracy == 2 / 6
    with pytest.raises(ValueError, match="say which is the positive"):
        wk.audit(*given)


def test_labels_stay_text_in_a_page():
    page = (
        wk.audit(*outcomes(**{"<script>": (1, 1, 1, 1), "$^$": (1, 1, 1, 2)})).document().to_html()
    )
    assert "<svg" in page
    assert "<script>" not in page


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sensitive": "sexx"}, "Did you mean 'sex'"),
        ({"sensitive": 9}, "the table has 2 columns"),
        ({"sensitive": "blank"}, "has no values"),
        ({"sensitive": None}, "sensitive must be"),
        ({"sensitive": np.arange(3)}, "4 true classes, but 3 rows of groups"),
        ({"X": None}, "X is None"),
        ({"model": [0.2, 0.9, 0.4, 0.1]}, "amounts or probabilities"),
        ({"model": list("ynyn")}, "but the predictions are"),
        ({"model": [1, None, 0, 0]}, "needs a prediction.*at row 2"),
        ({"model": ["yes", "No", "No", "No"], "y": ["Yes", "No"] * 2}, "but the predictions are"),
        ({"model": np.full((4, 2), 0.5)}, "the predictions have the shape"),
        ({"y": None}, "needs y"),
        ({"sensitive": [pl.Series(list("ffmm"))] * 2}, "as a table"),
        ({"model": [1, 0]}, "but 2 predictions"),
        ({"model": wk.Ridge()}, "predicts amounts"),
        ({"positive": 7}, "positive must be one of the classes"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    X = pd.DataFrame({"sex": list("ffmm"), "blank": None})
    given = {"model": [1, 0, 1, 1], "X": X, "y": pl.Series([1, 0, 1, 0]), "sensitive": "sex"}
    with pytest.raises(ValueError, match=message):
        wk.audit(**given | change)
