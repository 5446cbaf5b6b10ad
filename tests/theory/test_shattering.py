import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog
from sklearn.svm import SVC

import workings as wk
from workings.steps.blocks import Table
from workings.steps.figures import Points

SQUARE = [(0, 0), (1, 0), (0, 1), (1, 1)]
DIAMOND = [(0, 1), (1, 0), (2, 1), (1, 2)]


def can_give(family, points, signs):
    """By search or by linear programming, for small whole coordinates."""
    points, signs = np.array(points, float), np.array(signs)
    if family == "thresholds":
        return any(((points[:, 0] >= t) == (signs > 0)).all() for t in range(-2, 4))
    if family in ("intervals", "rectangles"):
        spans = [*itertools.combinations_with_replacement(range(-2, 3), 2), (9, 9)]
        boxes = np.array(list(itertools.product(spans, repeat=points.shape[1])))[:, None]
        inside = ((boxes[..., 0] <= points) & (points <= boxes[..., 1])).all(axis=2)
        return (inside == (signs > 0)).all(axis=1).any()
    ones, margins = np.ones((len(points), 1)), (signs > 0) * 1.0
    if family == "circles":
        margins = signs * (points**2).sum(axis=1) + 1e-3
    features = points if family == "lines_through_origin" else np.hstack([ones, points])
    costs = np.zeros(features.shape[1])
    return linprog(costs, -signs[:, None] * features, -margins, bounds=(None, None)).success


@pytest.mark.parametrize(
    "family", ["thresholds", "intervals", "rectangles", "lines", "lines_through_origin", "circles"]
)
@settings(max_examples=40)
@given(data=st.data())
def test_verdicts_agree_with_trying_every_labelling(family, data):
    width = 1 if family in ("thresholds", "intervals") else data.draw(st.integers(1, 3))
    points = data.draw(st.lists(st.tuples(*[st.integers(-2, 2)] * width), min_size=1, max_size=5))
    if verdict := wk.shatters(family, points):
        every = itertools.product((-1, 1), repeat=len(points))
        assert all(can_give(family, points, signs) for signs in every)
        assert verdict.labelling is None
    else:
        assert not can_give(family, points, verdict.labelling)


def test_a_line_shatters_three_points_not_in_a_row_and_no_four():
    assert repr(wk.shatters("lines", SQUARE[:3])) == "True"
    assert wk.shatters("lines", [(0, 0), (1, 1), (2, 2)]).labelling == (-1, 1, -1)
    exclusive_or = wk.shatters("half_spaces", SQUARE)
    assert (repr(exclusive_or), exclusive_or.labelling) == ("False", (-1, 1, 1, -1))
    assert "p1 −, p2 +, p3 +, p4 −" in str(exclusive_or.working)
    assert "0.5·p2 + 0.5·p3 = (0.5, 0.5)" in str(exclusive_or.working)
    assert "VC dimension 3" in str(exclusive_or.working)
    assert not any(wk.shatters("lines", p) for p in np.random.default_rng(0).random((30, 4, 2)))


def test_intervals_shatter_two_and_rectangles_four():
    two, four = wk.shatters("intervals", [1, 2]), wk.shatters("rectangles", DIAMOND)
    assert two
    assert four
    assert "VC dimension 2" in str(two.working)
    assert "VC dimension 4" in str(four.working)
    assert wk.shatters("intervals", pd.Series([1, 2, 3])).labelling == (1, -1, 1)
    assert wk.shatters("rectangles", [*DIAMOND, (1, 1)]).labelling == (1, 1, 1, 1, -1)


def test_no_tolerance_decides_whether_points_are_in_a_row():
    assert not wk.shatters("lines", [(0.1, 0.3), (0.2, 0.6), (0.3, 0.9)])
    assert not wk.shatters("lines", [(1 / 3, 1), (1, 3), (5 / 3, 5)])
    assert wk.shatters("lines", [(0, 0), (1, 1), (2, 2 + 1e-14)])
    assert wk.shatters("lines", np.array(SQUARE[:3]) * [1e-20, 1] + [0, 1.7e9])


@pytest.mark.parametrize("family", ["lines", "lines_through_origin", "rectangles", "circles"])
def test_each_hypothesis_shown_gives_its_labelling(family):
    points = np.array([(3, 0, 1), (-1, 0.5, 2), (1, 7, -2)])
    blocks = wk.shatters(family, points).working.steps[1].blocks
    rows = next(block for block in blocks if isinstance(block, Table)).rows
    assert len({signs for signs, _ in rows}) == 8
    for signs, rule in rows[1:]:
        rule = rule.translate(str.maketrans({"−": "-", "·": "*", "≤": "<="}))
        if circle := re.fullmatch("centre (.*), radius (.*)", rule):
            said = np.linalg.norm(points - eval(circle[1]), axis=1) <= float(circle[2])
        else:
            said = [eval(rule, {"x0": a, "x1": b, "x2": c}) for a, b, c in points]
        assert list(said) == [sign == "+" for sign in signs.split()]


def test_the_most_points_need_no_search_of_their_labellings():
    verdict = wk.shatters("half_spaces", np.eye(20))
    assert verdict
    assert "Not shown: 1,048,560 of the 1,048,576 labellings" in str(verdict.working)


def test_a_classifier_is_fitted_to_each_labelling():
    assert wk.shatters(wk.Perceptron(), SQUARE[:3])
    assert wk.shatters(wk.Perceptron(), SQUARE).labelling == (-1, 1, 1, -1)
    assert wk.shatters(SVC(C=1e6), SQUARE)
    assert not wk.shatters(SVC(kernel="linear", C=1e3), SQUARE)
    assert wk.shatters(wk.NaiveBayes(alpha=0), {"colour": ["red", "green", "blue"]})
    assert wk.shatters(wk.Perceptron(), [5])


def test_the_figure_shows_the_failing_labelling():
    (figure,) = wk.shatters("lines", SQUARE).working.figures
    drawn = {m.label: list(zip(m.x, m.y, strict=True)) for m in figure.marks if type(m) is Points}
    assert drawn == {"+": [(1, 0), (0, 1)], "−": [(0, 0), (1, 1)]}


@pytest.mark.parametrize(
    ("family", "points", "message"),
    [
        ("line", SQUARE, "Did you mean 'lines'"),
        (wk.Ridge(), SQUARE, "family must be a family's name or a classifier"),
        ("lines", np.zeros((21, 2)), "at most 20 points, not 21"),
        (wk.Perceptron(), np.zeros((11, 2)), "at most 10 points, not 11"),
        ("lines", np.zeros((2, 31)), "at most 30 columns"),
        ("intervals", SQUARE, "at most 1 column, not 2"),
        ("lines", [], "empty"),
        ("lines", [(0, 1), (None, 2)], "'x0' must be all numbers"),
        ("lines", {"a": ["x", "y"]}, "'a' must be all numbers"),
        ("circles", [1e200, 1], "Rescale"),
        ("lines", sparse.eye(2), "sparse input"),
    ],
)
def test_refusals(family, points, message):
    with pytest.raises((ValueError, TypeError), match=message):
        wk.shatters(family, points)
