"""Frequent sets, against enumeration on small cases and pyfim on large ones."""

import sys
from itertools import combinations
from unittest import mock

import fim
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import weka_table

import workings as wk
from workings.baskets import mining
from workings.engines.baskets.bounds import Walker
from workings.engines.baskets.coding import Coder
from workings.engines.baskets.state import Goal

KINDS = {"all": "s", "closed": "c", "maximal": "m"}


def found(baskets, min_support, **settings):
    frame = wk.frequent_itemsets(baskets, min_support, **settings)
    result = {tuple(items): count for items, count in frame.select("items", "count").rows()}
    assert len(result) == frame.height
    return result


def enumerated(baskets, min_count, kind):
    items = sorted({item for basket in baskets for item in basket})
    sets = (own for size in range(len(items)) for own in combinations(items, size + 1))
    counts = {own: sum(set(own) <= set(basket) for basket in baskets) for own in sets}
    frequent = {own: count for own, count in counts.items() if count >= min_count}

    def is_beaten(own):
        above = [count for other, count in frequent.items() if set(own) < set(other)]
        return {"all": False, "closed": frequent[own] in above, "maximal": bool(above)}[kind]

    return {own: count for own, count in frequent.items() if not is_beaten(own)}


def by_pyfim(baskets, min_count, kind):
    """The empty basket is there since pyfim does not report items that every basket has."""
    pairs = fim.fpgrowth([*baskets, []], target=KINDS[kind], supp=-min_count)
    return {tuple(sorted(items)): count for items, count in pairs}


def mixed_baskets(n_baskets, n_items, length, seed=0):
    """Each joins two of 40 patterns, loses a fifth of them, and gains a few items."""
    random = np.random.default_rng(seed)
    patterns = random.integers(n_items, size=(40, length))
    rows = patterns[random.zipf(1.4, (n_baskets, 2)) % 40].reshape(n_baskets, -1)
    noise = random.integers(n_items, size=rows.shape)
    return np.where(random.random(rows.shape) < 0.2, noise, rows).tolist()


@pytest.mark.parametrize("kind", KINDS)
@given(
    baskets=st.lists(st.sets(st.integers(0, 6)), min_size=1, max_size=12),
    min_count=st.integers(1, 4),
    max_size=st.none() | st.integers(1, 4),
)
def test_small_cases_equal_enumeration(kind, baskets, min_count, max_size):
    expected = enumerated(baskets, min_count, kind)
    expected = {own: count for own, count in expected.items() if len(own) <= (max_size or 9)}
    assert found(baskets, min_count, kind=kind, max_size=max_size) == expected


@pytest.mark.parametrize("kind", KINDS)
def test_supermarket_equals_pyfim(kind):
    table = weka_table("supermarket")
    baskets = [
        [name if cell == "t" else f"{name}={cell}" for name, cell in row.items() if cell]
        for row in table.iter_rows(named=True)
    ]
    expected = by_pyfim(baskets, 463, kind)
    assert len(expected) > 3000
    assert found(table, 0.1, kind=kind) == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("shape", "min_count"),
    [((3000, 400, 3), 3), ((700, 3000, 4), 2), ((5000, 22, 7), 250), ((6000, 60, 5), 90)],
    ids=["sparse", "very sparse", "dense", "between"],
)
def test_each_way_of_counting_equals_pyfim(kind, shape, min_count):
    baskets = mixed_baskets(*shape)
    assert found(baskets, min_count, kind=kind) == by_pyfim(baskets, min_count, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_threads_and_the_order_of_baskets_change_nothing(kind):
    baskets = mixed_baskets(6000, 40, 6)
    alone = wk.frequent_itemsets(baskets, 40, kind=kind, n_jobs=1)
    backwards = [basket[::-1] for basket in baskets[::-1]]
    assert alone.height > 5000
    assert alone.equals(wk.frequent_itemsets(backwards, 40, kind=kind, n_jobs=3))
    assert alone.equals(alone.sort("size", "count", descending=[False, True], maintain_order=True))


def test_long_sets_are_found_without_their_parts():
    nested = [list(range(length)) for length in range(1, 201)]
    assert found(nested, 1, kind="closed") == {tuple(b): 201 - len(b) for b in nested}
    each_lacks_one = [[item for item in range(60) if item != gap] for gap in range(60)]
    assert found([*each_lacks_one, list(range(60))], 1, kind="maximal") == {tuple(range(60)): 1}


def test_a_deep_search_makes_room_for_itself():
    windows = [list(range(start, start + 70)) for start in range(140)]
    assert found(windows, 2, kind="closed") == by_pyfim(windows, 2, "closed")
    ladder = [list(range(start, 80)) for start in range(80)] + [[i] for i in range(80)] * 3
    ladder += [[i] for i in range(80) for _ in range(i % 7 * 30)]
    assert found(ladder, 1, kind="closed") == by_pyfim(ladder, 1, "closed")


@pytest.mark.parametrize(("share", "count"), [(0.07, 7), (0.071, 8), (np.float32(0.07), 7)])
def test_exactly_the_support_is_enough(share, count):
    baskets = [["a"]] * count + [["b"]] * (count - 1) + [[]] * (101 - 2 * count)
    assert wk.frequent_itemsets(baskets, share).rows() == [(["a"], 1, count, count / 100)]


def test_no_result_is_an_empty_frame_of_the_same_types():
    for baskets, kind in (([["a"], ["b"]], pl.String), ([[1], [2]], pl.Int64), ([[]], pl.String)):
        frame = wk.frequent_itemsets(baskets, 1.0)
        assert (frame.height, frame["items"].dtype) == (0, pl.List(kind))
        assert wk.association_rules(baskets, 1.0).height == 0


@pytest.mark.parametrize("length", [40, 3000])
def test_a_hopeless_support_is_refused_at_once(length):
    with pytest.raises(MemoryError, match=r"2 baskets gives at least .* itemsets.*min_support"):
        wk.frequent_itemsets([list(range(length))] * 2, 2)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("max_size", [3, 12])
def test_random_walks_average_the_number_of_sets_and_bound_it_from_below(kind, max_size):
    ticks = np.random.default_rng(0).random((40, 12)) < np.linspace(0.3, 0.95, 12)
    baskets = [np.flatnonzero(row).tolist() for row in ticks]
    n_sets = sum(len(own) <= max_size for own in enumerated(baskets, 3, kind))
    bits = (ticks.T << np.arange(40)).sum(axis=1)
    walker = Walker(bits, ticks.sum(axis=0), Goal(mining.KINDS[kind], 3, max_size))
    assert np.mean([walker.walk() for _ in range(4000)]) == pytest.approx(n_sets, rel=0.15, abs=0.5)
    assert n_sets / 4 - 10 <= walker.fewest_sets(walker.work * 1.25) <= n_sets


def test_maximal_sets_that_would_take_minutes_to_sift_are_refused():
    with pytest.raises(MemoryError, match=r"at least .* maximal itemsets, to be sifted"):
        wk.frequent_itemsets(weka_table("supermarket"), 0.001, kind="maximal")


@pytest.mark.parametrize("kind", KINDS)
def test_dense_baskets_are_refused_before_their_sets_are_listed(kind):
    ticks = np.random.default_rng(0).random((4000, 45)) < 0.93
    with pytest.raises(MemoryError, match="at least"):
        wk.frequent_itemsets(ticks, 0.2, kind=kind, max_results=10**9)


def test_the_limit_is_exact_and_memory_is_one_too(monkeypatch):
    assert wk.frequent_itemsets([range(10)], 1, max_results=1023).height == 1023
    with pytest.raises(MemoryError, match="past the limit of 1,022"):
        wk.frequent_itemsets([range(10)], 1, max_results=1022)
    assert wk.frequent_itemsets([range(40)], 1, max_size=2).height == 820
    monkeypatch.setattr("workings.base.memory.available_bytes", lambda: 10**8)
    with pytest.raises(MemoryError, match="exhaust memory"):
        wk.frequent_itemsets([range(22)], 1)


@pytest.mark.parametrize(
    "settings",
    [{"min_support": s} for s in (0, 0.0, 1.5, -1, "a", float("nan"), True)]
    + [{"kind": "open"}, {"max_size": 0}, {"layout": "wide"}, {"n_jobs": 0}],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        wk.frequent_itemsets([["a"]], **{"min_support": 1} | settings)


def test_items_are_told_apart_as_a_dictionary_would():
    stems = ["a" * length for length in range(1, 26)] + ["é", "日本語のパン", "a\0", "a\0\0"]
    words = [stem + end for stem in stems for end in ("", "b", "c")]
    copies = [[word.encode().decode()] for word in words * 2]
    assert found(copies, 1) == {(word,): 2 for word in words}
    numbers = [-1, -2, 0, 2**62, -(2**63), *range(7, 70_000)]
    assert found([[n + 1 - 1] for n in numbers * 2], 2) == {(n,): 2 for n in numbers}
    assert found([[2**70, -1], [2**71, -1]], 2) == {("-1",): 2}


def test_reading_lists_keeps_no_reference_and_drops_none():
    item = "".join(["fresh", "string"])
    baskets = [[item, 5], (item,), {item}, [item, []]]
    before = list(map(sys.getrefcount, [item, *baskets]))
    wk.frequent_itemsets(baskets[:3], 1)
    with pytest.raises(TypeError, match="An item must be"):
        wk.frequent_itemsets(baskets, 1)
    assert list(map(sys.getrefcount, [item, *baskets])) == before


ITEMS = st.one_of(
    st.text("ab\0é\ud800", max_size=17),
    st.integers(-2, 2) | st.integers(),
    st.sampled_from([None, 1.0, 2.5, True, b"a", ("a", 1), np.str_("a"), np.int64(1)]),
)


@pytest.mark.parametrize("is_usual", [True, False])
@given(parts=st.lists(st.lists(st.lists(ITEMS, max_size=4), max_size=4), max_size=3))
def test_any_items_get_a_dictionarys_codes_in_any_interpreter(is_usual, parts):
    with mock.patch("workings.engines.baskets.interpreter.is_usual", return_value=is_usual):
        coder = Coder()
    for part in parts:
        coder.add(part)
    baskets, code_of = [basket for part in parts for basket in part], {}
    codes = [code_of.setdefault(item, len(code_of)) for basket in baskets for item in basket]
    assert coder.rows().values.tolist() == codes
    assert np.diff(coder.rows().starts).tolist() == list(map(len, baskets))


def test_an_interrupt_in_an_items_own_code_is_not_lost():
    class Slow:
        def __hash__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        wk.frequent_itemsets([["a", Slow()]], 1)
