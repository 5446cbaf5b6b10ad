import itertools
import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import check_formulas, formula

import workings as wk


@pytest.mark.parametrize("m", [0, 1, 2, 3, 10, 20])
def test_counts_over_binary_attributes(m):
    expected = {"positive_conjunctions": 2**m, "conjunctions": 3**m, "truth_tables": 2**2**m}
    for space, count in expected.items():
        found = wk.hypothesis_count(m, space)
        assert isinstance(found, int)
        assert found == count
        check_formulas(found.working)


def test_the_counts_are_in_the_workings():
    assert "H = 2^10 = 1024" in str(wk.hypothesis_count(10, "positive_conjunctions").working)
    assert "H = 3^10 = 59049" in str(wk.hypothesis_count(10).working)
    assert "H = 2^(2^4) = 65536" in str(wk.hypothesis_count(4, "truth_tables").working)


def test_conjunctions_are_the_distinct_sets_of_rows_that_they_accept():
    sizes = [3, 2, 4]
    rows = list(itertools.product(*map(range, sizes)))
    rules = itertools.product(*([None, *range(size)] for size in sizes))
    accepted = {
        tuple(all(wanted in (None, v) for wanted, v in zip(rule, row, strict=True)) for row in rows)
        for rule in rules
    }
    assert wk.hypothesis_count(sizes) == wk.hypothesis_count(np.array(sizes)) == len(accepted)


def test_a_table_gives_its_numbers_of_values(weather):
    X, _ = weather
    for table in X, X.to_pandas(), X.to_dicts(), X.to_dict(as_series=False):
        assert wk.hypothesis_count(table) == 4 * 4 * 3 * 3
    assert wk.hypothesis_count(X, "truth_tables") == 2**36
    assert wk.hypothesis_count([[1.0], [2.0], [np.nan]]) == 3


@pytest.mark.parametrize("m", [1, 7])
def test_trees_follow_their_recurrence(m):
    count = 2
    for depth in range(6):
        found = wk.hypothesis_count(m, "trees", depth=depth)
        assert found == count
        check_formulas(found.working)
        count = m * count**2


def test_huge_counts_print_and_compare():
    assert repr(wk.hypothesis_count(10, "truth_tables")) == "about 1.798e+308"
    assert f"{wk.hypothesis_count(20, 'truth_tables')}" == "about 6.741e+315652"
    huge, larger = (wk.hypothesis_count(m, "truth_tables") for m in (23, 10**12))
    assert huge == 2**2**23 == wk.hypothesis_count(2**23, "positive_conjunctions")
    assert -1 < 2 ** (2**23 - 1) < huge < larger < math.inf
    assert "2^(2^1000000000000)" in str(larger.working)
    assert wk.pac_sample_size(larger, 0.1, 0.05) > huge
    assert len(str(wk.hypothesis_count(range(1, 100)).working)) < 600


def test_pac_known_answers():
    rows = wk.pac_sample_size(3**10, 0.1, 0.05)
    assert (rows, str(rows), f"{rows:>4}", len(range(rows))) == (140, "140", " 140", 140)
    assert "R = (10.986 + 2.996)/0.100 = 139.819" in str(rows.working)
    assert "140 rows" in str(rows.working)
    in_bits = wk.pac_sample_size(wk.hypothesis_count(10), 0.1, 0.05, base=2)
    assert in_bits == 202
    assert "202 rows" in str(in_bits.working)


@given(st.integers(1, 10**400), st.floats(0.001, 0.9), st.floats(1e-9, 0.9), st.booleans())
def test_pac_gives_the_first_size_at_which_failure_is_rare_enough(count, epsilon, delta, agnostic):
    rows = wk.pac_sample_size(count, epsilon, delta, agnostic=agnostic)
    rate = 2 * epsilon**2 if agnostic else epsilon
    assert math.log(count) - rate * rows <= math.log(delta) + 1e-9
    assert math.log(count) - rate * (rows - 1) > math.log(delta) - 1e-9
    check_formulas(rows.working)


def test_rounding_does_not_add_a_row():
    for bits in range(1, 30):
        assert wk.pac_sample_size(2**bits, 0.1, 0.125, base=2) == 10 * (bits + 3)
    assert wk.pac_sample_size(2**18, 0.7, 0.125, base=2) == 30


def test_pac_is_exact_for_a_count_that_cannot_be_held():
    count = wk.hypothesis_count(200, "truth_tables")
    assert wk.pac_sample_size(count, 0.1, 0.25, base=2) == 10 * (2**200 + 2)
    with localcontext(prec=100):
        expected = math.ceil(10 * (2**200 * Decimal(2).ln() + Decimal(20).ln()))
    assert wk.pac_sample_size(count, 0.1, 0.05) == expected


def test_vc_known_answer():
    bound = wk.vc_bound(0.1, 3, 1000, 0.05)
    assert bound == pytest.approx(0.26398, abs=5e-6)
    assert repr(bound) == repr(float(bound))
    assert "bound = 0.10000 + 0.16398 = 0.26398" in str(bound.working)


def test_more_capacity_never_lowers_the_bound():
    bounds = [wk.vc_bound(0, h, 10) for h in (0, 1, 5, 19, 20, 21, 60, 10**6, math.inf)]
    assert bounds == sorted(bounds)
    for bound in bounds:
        check_formulas(bound.working)
    assert "says nothing" in str(bounds[-1].working)
    assert "capped" in formula(bounds[-1].working, "VC confidence").note


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wk.hypothesis_count(-1), "attributes must be a whole number"),
        (lambda: wk.hypothesis_count(10**5000), "attributes must be a whole number"),
        (lambda: wk.hypothesis_count([2, 0]), "number of values must be"),
        (lambda: wk.hypothesis_count(3, "dnf"), "space must be 'conjunctions' or"),
        (lambda: wk.hypothesis_count(3, depth=2), "Leave out 'depth'"),
        (lambda: wk.hypothesis_count(3, "trees"), "depth must be"),
        (lambda: wk.hypothesis_count(0, "trees", depth=1), "at least one attribute"),
        (lambda: wk.hypothesis_count([3], "positive_conjunctions"), "one has 3 values"),
        (lambda: wk.pac_sample_size(0, 0.1, 0.1), "n_hypotheses must be"),
        (lambda: wk.pac_sample_size(math.inf, 0.1, 0.1), "n_hypotheses must be"),
        (lambda: wk.pac_sample_size(8, 10, 0.1), "epsilon must be"),
        (lambda: wk.pac_sample_size(8, 0.1, 0), "delta must be"),
        (lambda: wk.pac_sample_size(8, 0.1, 0.1, base=10), "base must be math.e or 2"),
        (lambda: wk.vc_bound(10, 3, 100), "training_error must be"),
        (lambda: wk.vc_bound(0.1, math.nan, 100), "vc_dimension must be"),
        (lambda: wk.vc_bound(0.1, 3, 0), "n_rows must be"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
