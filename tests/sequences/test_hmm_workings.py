"""A working shows the numbers that the model used, and every formula holds."""

import json
import math

import numpy as np
import pytest
from support import check_formulas, formula

import workings as wk
from workings.steps.blocks import Table
from workings.steps.notation import Notation

DAYS = ["sun", "rain", "rain", "cloud"]


@pytest.fixture
def weather():
    return wk.CategoricalHMM.from_probabilities(
        {"dry": 0.5, "wet": 0.5},
        {"dry": [0.8, 0.2], "wet": {"wet": 0.7, "dry": 0.3}},
        {"dry": {"sun": 0.7, "cloud": 0.2, "rain": 0.1}, "wet": [0.1, 0.3, 0.6]},
    )


def check(working):
    check_formulas(working)
    text = working.to_text()
    assert max(map(len, text.splitlines())) <= 80
    assert len(text) < 25_000
    assert "nan" not in text
    json.dumps(working.to_dict(), allow_nan=False)
    return text


def result(working, label):
    return formula(working, label).result.value


def test_the_trellises_of_the_textbook_example(weather):
    working = weather.show_prediction(DAYS)
    text = check(working)
    for line in (
        "α₂(dry) = (0.35·0.8 + 0.05·0.3)·0.1 = 0.0295",
        "β₂(wet) = 0.3·0.1·0.22 + 0.7·0.6·0.27 = 0.12",
        "  from dry = 0.028·0.2 = 0.0056\n  from wet = 0.042·0.7 = 0.0294   ← best\n"
        "δ₃(wet) = 0.0294·0.6 = 0.01764",
        "P(sequence) = 0.00248 + 0.006555 = 0.009035",
    ):
        assert line in text
    assert text.endswith("dry → wet → wet → wet")
    pointers = [block for block in working.steps[-1].blocks if isinstance(block, Table)][-1]
    assert pointers.rows == [["dry", "dry", "dry", "wet"], ["wet", "dry", "wet", "wet"]]
    assert result(working, "γ₂(wet)") == weather.predict_proba(DAYS)[1, 1]
    for each in working.formulas:  # As a reader would key it in.
        keyed = Notation(3).write(each.expression).replace("·", "*")
        assert eval(keyed, {"ln": math.log}) == pytest.approx(each.result.value, rel=1e-4)


def models():
    random = np.random.default_rng(0)
    words, rows = random.integers(40, size=3000), random.normal(size=(300, 5))
    rows[1, 0] = rows[2] = np.nan
    yield wk.CategoricalHMM(1), words
    yield wk.CategoricalHMM(30, algorithm="map"), words
    yield wk.CategoricalHMM(3, transmat_prior=2, params="te"), [[0, 1, None, 1], [1], [2, 2]]
    yield wk.GaussianHMM(2), rows[:8, 1]
    yield wk.GaussianHMM(3, "full", means_weight=1), rows
    yield wk.GaussianHMM(2, "spherical"), rows[:9] * 1e-9
    yield wk.GaussianHMM(2), rows * 1e-100


@pytest.mark.parametrize(("model", "X"), list(models()))
def test_workings_equal_results_and_are_bounded(model, X):
    model.set_params(n_iter=12 if model.n_components < 30 else 2, tol=-np.inf, random_state=0)
    fit = model.show_fit(X)
    check(fit)
    shown = model.transmat_
    np.testing.assert_array_equal(model.fit(X).transmat_, shown)
    assert result(fit, "ln P(all sequences)") == model.monitor_.history[0]
    one = X[0] if isinstance(X, list) else X
    working = model.show_prediction(one)
    text = " ".join(check(working).split())
    assert result(working, "ln P(sequence)") == model.score(one)
    assert result(working, "ln P(sequence, best path)") == model.decode(one, None, "viterbi")[0]
    path = " → ".join(f"state {state}" for state in model.predict(one)[:12])
    assert text.removesuffix(" → …").endswith(path)
    assert len(one) <= 12 or "Not shown" in text


def test_a_step_of_baum_welch(weather):
    working = weather.set_params(n_iter=1).show_fit(DAYS)
    text = check(working)
    assert "ξ₁(dry, wet) = 0.35·0.2·0.6·0.12/0.009035 = 0.55783" in text
    assert "a(dry, wet) = 0.69184/0.97952 = 0.70631" in text
    assert result(working, "a(dry, wet)") == weather.transmat_[0, 1]
    assert result(working, "b(wet, rain)") == weather.emissionprob_[1, 2]


@pytest.mark.parametrize(
    ("alpha", "line"),
    [(0, "b(x, a) = 2/4 = 0.5"), (1, "b(x, a) = (2 + 1)/(4 + 3)"), (None, "(2 + 0.8)/(4 + 2)")],
)
def test_counts_are_unreduced_fractions(alpha, line):
    assert line in check(wk.CategoricalHMM(alpha=alpha).show_fit("aabbc", states="xxxxy"))
    check(wk.GaussianHMM(alpha=alpha).show_fit([1, 2, 3, 4, 5], states="xxxyy"))


def test_an_impossible_sequence_has_no_path():
    model = wk.CategoricalHMM.from_probabilities([1, 0], np.eye(2), np.eye(2))
    assert check(model.show_prediction([0, 1, 1])).endswith("No path can give this sequence.")
    with pytest.raises(ValueError, match="takes one sequence"):
        model.show_prediction([[0, 0], [0]])
