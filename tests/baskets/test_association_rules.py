"""Rules, suggestions, their workings, and their files."""

import io
import json
import math
import pickle
import zipfile
from itertools import combinations
from pathlib import Path

import fim
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support import check_formulas, weka_table

import workings as wk
from workings.steps.blocks import Table

SAVED = Path(__file__).parent.parent / "saved_models" / "v1" / "AssociationRules.model"
# The worked example in Han, Kamber and Pei, Data Mining, chapter 6.
SALES = [
    [f"I{digit}" for digit in basket]
    for basket in ["125", "24", "23", "124", "13", "23", "13", "1235", "123"]
]


def by_definition(baskets, min_count, min_confidence, min_lift, max_consequent):
    def count(items):
        return sum(set(items) <= basket for basket in baskets)

    n, rules = len(baskets), {}
    for both in (own for size in range(2, 7) for own in combinations(range(6), size)):
        for size in range(1, min(len(both) - 1, max_consequent or 9) + 1):
            for then in combinations(both, size) if count(both) >= min_count else ():
                first = tuple(item for item in both if item not in then)
                confidence = count(both) / count(first)
                lift = count(both) * n / (count(first) * count(then))
                if confidence >= min_confidence and lift >= min_lift:
                    unusual = 1 - count(then) / n
                    conviction = unusual / (1 - confidence) if confidence < 1 else math.inf
                    numbers = count(both), count(both) / n, confidence, lift
                    rules[first, then] = pytest.approx((*numbers, conviction if unusual else None))
    return rules


@given(
    baskets=st.lists(st.sets(st.integers(0, 5)), min_size=1, max_size=10),
    min_count=st.integers(1, 3),
    min_confidence=st.sampled_from([0, 0.5, 0.8, 1]),
    min_lift=st.sampled_from([0, 1, 1.5]),
    max_consequent=st.none() | st.integers(1, 2),
)
def test_rules_equal_their_definition(baskets, min_count, min_confidence, min_lift, max_consequent):
    frame = wk.association_rules(
        baskets, min_count, min_confidence, min_lift=min_lift, max_consequent=max_consequent
    )
    rules = {(tuple(first), tuple(then)): tuple(rest) for first, then, *rest in frame.rows()}
    assert len(rules) == frame.height
    assert rules == by_definition(baskets, min_count, min_confidence, min_lift, max_consequent)
    assert frame.equals(
        frame.sort("confidence", "lift", "count", descending=True, maintain_order=True)
    )


def test_many_rules_equal_pyfim():
    random = np.random.default_rng(0)
    baskets = [np.flatnonzero(row).tolist() for row in random.random((300, 16)) < 0.6]
    frame = wk.association_rules(baskets, 11, 0.5, max_consequent=1)
    theirs = fim.arules(baskets, supp=-11, conf=50, zmin=2, report="ab", mode="o")
    assert frame.height > 70_000
    assert {(tuple(a), c[0], n) for a, c, n in frame[:, :3].rows()} == {
        (tuple(sorted(body)), head, both) for head, body, both, _ in theirs
    }


def test_too_many_rules_are_refused():
    with pytest.raises(MemoryError, match=r"rules.*raise min_confidence"):
        wk.association_rules([range(12)], 1, max_results=10_000)


def test_a_workable_support_is_chosen():
    model = wk.AssociationRules().fit(weka_table("supermarket"))
    higher = wk.association_rules(weka_table("supermarket"), 0.3)
    assert model.min_count_ == 926
    assert (higher["lift"] >= 1.2).sum() < 100 <= (model.rules_["lift"] >= 1.2).sum()
    crowded = [["a", "b"]] * 90 + [list("cdefghijklmnopqrstuvwxyz")] * 10
    assert wk.AssociationRules().fit(crowded).min_count_ == 20


def test_each_suggestion_comes_with_its_best_rule():
    model = wk.AssociationRules(2, 0.3).fit(SALES)
    assert model.recommend(["I5", "I2"]).select("item", "antecedent", "confidence").rows() == [
        ("I1", ["I5"], 1.0),
        ("I3", ["I2"], 4 / 7),
    ]
    assert model.recommend("i4 ", n=1)["item"].to_list() == ["I2"]
    assert model.recommend([]).columns == model.recommend("I1").columns
    with pytest.warns(wk.WorkingsWarning, match="'I9'"):
        assert model.recommend(["I9"]).height == 0
    assert model.fit([[1, 2]] * 2).recommend([1.0])["item"].to_list() == [2]


def test_a_row_is_never_offered_a_second_value_for_a_column():
    model = wk.AssociationRules(2).fit(wk.load_sample("weather"))
    assert "outlook=rainy" in model.recommend({"temperature": "cool"}, 9)["item"]
    suggested = model.recommend({"temperature": "cool", "outlook": "sunny", "windy": False}, 9)
    assert suggested.height
    assert all(item.startswith(("play", "humidity")) for item in suggested["item"])


def test_the_working_follows_the_textbook():
    working = (model := wk.AssociationRules(2, 0.7)).show_fit(SALES)
    tables = {s.title: b.rows for s in working.steps for b in s.blocks if isinstance(b, Table)}
    assert [row[1].numerator for row in tables["Level 2: sets of 2 items"]] == [
        4,
        4,
        1,
        2,
        4,
        2,
        2,
        0,
        1,
        0,
    ]
    assert [(row[0], row[2]) for row in tables["Level 3: sets of 3 items"]] == [
        ("{I1, I2, I3}", "frequent, maximal"),
        ("{I1, I2, I5}", "frequent, maximal"),
        ("{I1, I3, I5}", "pruned: {I3, I5} is not frequent"),
        ("{I2, I3, I4}", "pruned: {I3, I4} is not frequent"),
        ("{I2, I3, I5}", "pruned: {I3, I5} is not frequent"),
        ("{I2, I4, I5}", "pruned: {I4, I5} is not frequent"),
    ]
    assert sum(row[2] == "kept" for row in tables["Splitting sets into rules"]) == 6
    lifts = [formula.result.value for formula in working.formulas if formula.label == "lift"]
    assert lifts == model.rules_["lift"].to_list()
    check_formulas(working)


def test_any_frequent_rule_and_each_suggestion_has_its_arithmetic():
    model = wk.AssociationRules(2, 0.5).fit(SALES)
    working = model.show_rule(["I1"], ["I2", "I5"])
    assert [f.result.value for f in working.formulas] == pytest.approx([2 / 9, 1 / 3, 1.5, 7 / 6])
    check_formulas(working)
    check_formulas(working := model.show_prediction(["I1"]))
    shown = [formula.result.value for formula in working.formulas if formula.label == "confidence"]
    assert shown == model.recommend(["I1"])["confidence"].to_list() != []
    for sides, message in [
        (("I3", "I4"), "lower support"),
        (("I1", "x"), "'x'"),
        (("I1", "I1"), "both"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.show_rule(*sides)


@pytest.mark.parametrize("baskets", [[[]], [["a"]], [["a"], ["b"]], [["<script>", "$x$"]] * 2])
def test_degenerate_baskets_have_a_working_and_a_file(baskets, tmp_path):
    working = (model := wk.AssociationRules()).show_fit(baskets)
    assert "<script>" not in working.to_html()
    json.dumps(working.to_dict(), allow_nan=False)
    wk.save(model, tmp_path / "model")
    assert wk.load(tmp_path / "model").rules_.equals(model.rules_)
    assert "There are none" in str(model.show_prediction([]))


def test_a_large_working_is_bounded():
    working = wk.AssociationRules(0.1).show_fit(weka_table("supermarket"))
    check_formulas(working)
    assert len(str(working).splitlines()) < 1000
    assert "Not shown" in str(working)


def test_it_behaves_as_a_model():
    model = wk.AssociationRules(2)
    with pytest.raises(NotFittedError):
        model.recommend(["I1"])
    rules = model.fit(SALES).rules_
    assert pickle.loads(pickle.dumps(model)).rules_.equals(clone(model).fit(SALES).rules_)
    with pytest.raises(ValueError, match="min_confidence"):
        model.set_params(min_confidence=80).fit(SALES)
    assert model.rules_.equals(rules)


def test_a_file_of_format_1_opens():
    """Never rewrite this file."""
    loaded, fresh = wk.load(SAVED), wk.AssociationRules(2, 0.3).fit(SALES)
    assert loaded.get_params() == fresh.get_params()
    assert sorted(loaded.rules_.rows()) == sorted(fresh.rules_.rows())
    assert loaded.recommend(["I5", "I2"])["item"].to_list() == ["I1", "I3"]


def damaged(folder, name, change):
    with zipfile.ZipFile(SAVED) as old, zipfile.ZipFile(folder / "model", "w") as new:
        for member in old.namelist():
            content = old.read(member)
            if member == name == "model.json":
                content = json.dumps(json.loads(content) | change)
            elif member == name:
                np.save(file := io.BytesIO(), change(np.load(io.BytesIO(content))))
                content = file.getvalue()
            new.writestr(member, content)
    return folder / "model"


@pytest.mark.parametrize("name", ["totals", "frequent", "members", "counts", "sizes", "rules"])
@pytest.mark.parametrize(
    "change",
    [np.flip, np.negative, np.float64, lambda a: a[:-1], lambda a: a + 99, lambda a: a[None]],
)
def test_damaged_arrays_are_refused(tmp_path, name, change):
    with pytest.raises(ValueError, match="not a valid model file"):
        wk.load(damaged(tmp_path, f"{name}.npy", change))


@pytest.mark.parametrize(
    "items", [None, ["I1"], ["I1"] * 5, [1, "a", 2, 3, 4], [[1]] * 5, [2**70, 1, 2, 3, 4]]
)
def test_damaged_items_are_refused(tmp_path, items):
    with pytest.raises(ValueError, match="not a valid model file"):
        wk.load(damaged(tmp_path, "model.json", {"items": items}))
