"""Quinlan's weather table, and Weka 3.6.14's J48."""

import numpy as np
import pytest
from support import check_formulas, split_off, weka_table

import workings as wk
from workings.steps.blocks import Table


def test_the_weather_gains(weather):
    working = wk.ID3Classifier().show_fit(*weather)
    table = next(block for block in working.steps[0].blocks if isinstance(block, Table))
    assert table.header[2:] == ["gain", "split info", "gain ratio", "χ²", "p"]
    assert table.rows[0][1].value == pytest.approx(0.9403, abs=5e-5)
    assert {row[0]: [round(cell.value, 4) for cell in row[2:]] for row in table.rows[1:]} == {
        "outlook": [0.2467, 1.5774, 0.1564, 3.5467, 0.1698],
        "temperature": [0.0292, 1.5567, 0.0188, 0.5704, 0.7519],
        "humidity": [0.1518, 1.0000, 0.1518, 2.8000, 0.0943],
        "windy": [0.0481, 0.9852, 0.0488, 0.9333, 0.3340],
    }
    assert "H(9 yes, 5 no) = −9/14·log₂(9/14) − 5/14·log₂(5/14) = 0.940" in str(working)


def test_the_weather_tree(weather):
    assert wk.ID3Classifier().fit(*weather).to_rules() == [
        "if outlook = overcast then play = yes (4)",
        "if outlook = rainy and windy = FALSE then play = yes (3)",
        "if outlook = rainy and windy = TRUE then play = no (2)",
        "if outlook = sunny and humidity = high then play = no (3)",
        "if outlook = sunny and humidity = normal then play = yes (2)",
    ]


@pytest.mark.parametrize(
    ("name", "size", "line"),
    [
        ("weather.numeric", (5, 8), "outlook = overcast: yes (4)"),
        ("contact-lenses", (4, 7), "tear-prod-rate = reduced: none (12)"),
        ("iris", (5, 9), "petalwidth ≤ 0.6: Iris-setosa (50)"),
        ("vote", (6, 11), "physician-fee-freeze = n: democrat (253.41/3.75)"),
        ("labor", (3, 5), "wage-increase-first-year ≤ 2.5: bad (15.27/2.27)"),
    ],
)
def test_c45_grows_j48s_tree(name, size, line):
    model = wk.C45Classifier()
    check_formulas(model.show_fit(*split_off(weka_table(name))))
    assert (model.get_n_leaves(), model.tree_.node_count) == size
    assert line in model.to_text().splitlines()


@pytest.mark.parametrize(("name", "size"), [("soybean", (61, 93)), ("credit-g", (103, 140))])
def test_c45_is_near_j48s_size_on_larger_tables(name, size):
    model = wk.C45Classifier().fit(*split_off(weka_table(name)))
    assert (model.get_n_leaves(), model.tree_.node_count) == pytest.approx(size, rel=0.1)


@pytest.mark.parametrize(
    ("name", "accuracy"),
    [("iris", 0.947), ("vote", 0.965), ("soybean", 0.909), ("credit-g", 0.713)],
)
def test_c45_is_as_accurate_as_j48(name, accuracy):
    X, y = split_off(weka_table(name))
    scores = [wk.evaluate(wk.C45Classifier(), X, y, random_state=seed).score for seed in range(3)]
    assert np.mean(scores) == pytest.approx(accuracy, abs=0.015)


@pytest.mark.parametrize(
    ("name", "parameters", "size"),
    [
        ("labor", {"subtree_raising": False}, (2, 3)),
        ("labor", {"pruning": None}, (13, 22)),
        ("vote", {"pruning": None}, (19, 37)),
        ("diabetes", {}, (20, 39)),
        ("segment-challenge", {}, (34, 67)),
    ],
)
def test_c45_has_j48s_size_with_other_options_and_tables(name, parameters, size):
    model = wk.C45Classifier(**parameters).fit(*split_off(weka_table(name)))
    assert (model.get_n_leaves(), model.tree_.node_count) == size
