import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import check_formulas

import workings as wk

COINS = {"fair": {"H": 0.5, "T": 0.5}, "bent": {"H": 0.9, "T": 0.1}}


def test_a_rare_illness_stays_unlikely_after_one_positive_test():
    priors = {"ill": 0.008, "well": 0.992}
    once = wk.bayes_rule(priors, {"well": 0.03, "ill": 0.98})
    assert once == pytest.approx({"ill": 784 / 3760, "well": 2976 / 3760})
    assert (once.map, once.maximum_likelihood) == ("well", "ill")
    assert once.evidence == pytest.approx(0.0376)
    assert "P(ill | D) = 0.007840/0.037600 = 0.2085" in str(once.working)
    twice = wk.bayes_rule(pd.Series(priors), [[0.98, 0.98], [0.03, 0.03]])
    assert twice.map == "ill"
    assert twice == pytest.approx(wk.bayes_rule(once, [0.98, 0.03]))


@given(st.integers(1, 11), st.integers(1, 14), st.integers(0, 2**32))
def test_posteriors_equal_exact_fractions(n_hypotheses, n_observations, seed):
    random = np.random.default_rng(seed)
    weights = random.integers(1, 9, n_hypotheses).tolist()
    tenths = random.integers(0, 11, (n_hypotheses, n_observations)).tolist()
    tenths[0] = [max(tenth, 1) for tenth in tenths[0]]
    joints = [weight * math.prod(row) for weight, row in zip(weights, tenths, strict=True)]
    priors = [Fraction(weight, sum(weights)) for weight in weights]
    labels = [place % 3 for place in range(n_hypotheses)]
    found = wk.bayes_rule(priors, np.array(tenths) / 10, predictions=labels)
    assert list(found.values()) == pytest.approx([joint / sum(joints) for joint in joints])
    assert found.map == f"h{joints.index(max(joints)) + 1}"
    votes = [sum(joints[label::3]) for label in range(3)]
    assert found.prediction == votes.index(max(votes))
    check_formulas(found.working)


def test_outcomes_are_looked_up_and_the_next_is_predicted():
    found = wk.bayes_rule(None, COINS, list("HHT"), predictions=COINS)
    fair = 0.125 / (0.125 + 0.081)
    assert found["fair"] == pytest.approx(fair)
    assert found.predictive["H"] == pytest.approx(0.5 * fair + 0.9 * (1 - fair))
    check_formulas(found.working)
    assert wk.bayes_rule(None, COINS | {"trick": {"H": 1}}, "T")["trick"] == 0
    assert wk.bayes_rule([0.2, 0.8], COINS, []) == pytest.approx({"fair": 0.2, "bent": 0.8})


def test_the_optimal_prediction_can_differ_from_the_map_hypothesis():
    found = wk.bayes_rule([0.4, 0.3, 0.3], predictions=["+", "−", "−"])
    assert (found.map, found.prediction, found.maximum_likelihood) == ("h1", "−", None)
    assert found.predictive == pytest.approx({"+": 0.4, "−": 0.6})


def test_many_observations_do_not_underflow():
    coins = COINS | {"bent": {"H": 0.501, "T": 0.499}}
    found = wk.bayes_rule(None, coins, ["H", "T"] * 50_000)
    assert found["bent"] / found["fair"] == pytest.approx((0.501 * 0.499 * 4) ** 50_000)
    assert found.log_evidence == pytest.approx(100_001 * math.log(0.5) - math.log(found["fair"]))
    check_formulas(found.working)
    assert len(str(found.working).splitlines()) < 80


def test_a_tie_goes_to_the_first_despite_rounding():
    found = wk.bayes_rule([0.25, 0.75], [0.3, 0.1])
    assert found.map == wk.bayes_rule([0.75, 0.25], [0.1, 0.3]).map == "h1"
    assert "tied with 1 other" in str(found.working)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.5, 0.4], [1, 1]), "add up to 1, not 0.9"),
        (([1.5, -0.5], [1, 1]), "'h1' must be a number in"),
        (([0.5, 0.5], [1, 1, 1]), "2 hypotheses, but 3 likelihoods"),
        (({"a": 0.5, "b": 0.5}, {"a": 1, "c": 1}), "nothing for 'b'"),
        (({"a": 1}, {"a": 1, "c": 1}), "has 'c', which"),
        (([0.5, 0.5], [[1, 1], [1]]), "'h1' has 2 and 'h2' has 1"),
        (([0.5, 0.5], [1, math.nan]), "likelihood of 'h2' must be"),
        (([1, 0], [0, 1]), "impossible under every hypothesis"),
        (([0.5, 0.5], [1, 1], "H"), "Leave out 'observed'"),
        ((None, COINS), "Give observed"),
        ((None, COINS, "HHT"), "or a list of them"),
        ((None, {"a": {"H": 0.5}, "b": {"T": 0.5}}, "H"), "'b' gives no likelihood for 'H'"),
        ((None,), "Give priors"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        wk.bayes_rule(*arguments)
