"""The same baskets in every form give the same sets, and a doubtful form says why."""

import gzip
import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import workings as wk

BASKETS = [
    ["bread", "whole milk"],
    ["bread", "nappies", "beer", "eggs"],
    ["whole milk", "nappies", "beer", "café"],
    ["bread", "whole milk", "nappies", "beer"],
    ["bread", "whole milk", "nappies", "café"],
    ["eggs"],
]
ITEMS = sorted({item for basket in BASKETS for item in basket})
PAIRS = pl.DataFrame(
    [(101 + row, item) for row, basket in enumerate(BASKETS) for item in basket],
    ["order_id", "product"],
    orient="row",
)
ONE_HOT = pl.DataFrame({item: [item in basket for basket in BASKETS] for item in ITEMS})
PADDED = pl.DataFrame([[*b, None, None, None][:4] for b in BASKETS], list("abcd"), orient="row")
LINES = "".join(",".join(basket) + "\n" for basket in BASKETS)


def mined(baskets, **settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wk.WorkingsWarning)
        return wk.frequent_itemsets(baskets, 1, **settings)


FORMS = {
    "sets": ([set(basket) for basket in BASKETS], {}),
    "generators": ((iter(basket) for basket in BASKETS), {}),
    "arrays": ([np.array(basket) for basket in BASKETS], {}),
    "repeats and gaps": ([[*basket, basket[0], None, np.nan, ""] for basket in BASKETS], {}),
    "by name": (dict(enumerate(BASKETS)), {}),
    "records": ([dict.fromkeys(basket, True) for basket in BASKETS], {}),
    "polars lists": (pl.Series(BASKETS), {}),
    "pandas lists": (pd.Series(BASKETS), {}),
    "column of lists": (pl.DataFrame({"id": range(6), "items": BASKETS}), {}),
    "pandas column of lists": (pd.DataFrame({"id": range(6), "items": BASKETS}), {}),
    "column of text": (pl.DataFrame({"id": range(6), "items": map(", ".join, BASKETS)}), {}),
    "pairs": (PAIRS, {}),
    "shuffled pairs": (PAIRS.sample(fraction=1, shuffle=True, seed=0).to_pandas(), {}),
    "reversed pairs": (PAIRS.select("product", "order_id"), {}),
    "unused levels": (PAIRS.to_pandas().astype({"order_id": pd.CategoricalDtype(range(200))}), {}),
    "listed pairs": (PAIRS.rows(), {"layout": "pairs"}),
    "till roll": (PAIRS.with_columns(price=1.5), {"basket": "order_id", "item": "Product"}),
    "one-hot": (ONE_HOT, {}),
    "pandas one-hot": (ONE_HOT.to_pandas(), {}),
    "0 and 1": (ONE_HOT.cast(pl.Int8).with_row_index("id"), {}),
    "quantities": (ONE_HOT.cast(pl.Int8) * 3, {"layout": "one-hot"}),
    "yes and no": (ONE_HOT.to_pandas().map(["no", "yes"].__getitem__), {"layout": "one-hot"}),
    "padded": (PADDED, {}),
    "arrow": (PAIRS.to_arrow(), {}),
}


@pytest.mark.parametrize(("baskets", "settings"), FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_sets(baskets, settings):
    assert mined(baskets, **settings).equals(mined(BASKETS))


FILES = {
    "commas": LINES.encode(),
    "windows": LINES.replace("\n", "\r\n").replace(",", "; ").encode("cp1252"),
    "utf-16": LINES.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(LINES.encode()),
    "blanks": LINES.replace(",", " ").replace("whole milk", '"whole milk"').encode(),
    "blank lines and case": LINES.replace("\n", "\n\n").replace("bread", " Bread ", 1).encode(),
    "quoted whole": "".join(f'"{line}"\n' for line in LINES.splitlines()).encode(),
    "numbered": "".join(f"{n},{line}\n" for n, line in enumerate(LINES.splitlines())).encode(),
    "heading": f"Items\n{LINES}".encode(),
    "title": f"Sales in May 2024\n{LINES}".encode(),
    "title set apart, and heading": f"Groceries\n\nItems\n{LINES}".encode(),
    "remarks": f"# May, 2024\nBaskets sold:\n{LINES}".encode(),
    "one-hot with units": ONE_HOT.cast(pl.Int8)
    .write_csv()
    .replace("\n", "\n" + ",".join(["(0/1)"] * ONE_HOT.width) + "\n", 1)
    .encode(),
    "padded": PADDED.write_csv(include_header=False).encode(),
    "padded with names": PADDED.rename(lambda name: f"Item {ord(name)}").write_csv().encode(),
    "pairs": PAIRS.write_csv().encode(),
    "pairs with no header": PAIRS.write_csv(include_header=False).encode(),
    "pairs with a title": f"Sales in May\n\n{PAIRS.write_csv()}".encode(),
    "one-hot": ONE_HOT.cast(pl.Int8).write_csv().encode(),
    "json lines": pl.DataFrame({"items": BASKETS}).write_ndjson().encode(),
    "json lists": pl.Series(BASKETS).to_pandas().to_json(orient="values").encode(),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_every_file_gives_the_same_sets(tmp_path, content):
    (tmp_path / "baskets.txt").write_bytes(content)
    assert mined(tmp_path / "baskets.txt").equals(mined(BASKETS))


@pytest.mark.parametrize("baskets", [[[1, 3, 5], [1, 4, 5], [2, 3, 5]], [[10, 2], [2], [3, 2, 10]]])
def test_numbered_items_stay_numbers(baskets):
    text = "".join(" ".join(map(str, basket)) + " \n" for basket in baskets)
    assert mined(io.StringIO(text)).equals(mined(baskets))
    assert mined([np.array(basket, float) for basket in baskets]).equals(mined(baskets))


@pytest.mark.parametrize("make", [np.array, sparse.csr_array, sparse.coo_matrix, pd.DataFrame])
def test_a_matrix_names_its_items_by_column(make):
    numbered = [[ITEMS.index(item) for item in basket] for basket in BASKETS]
    assert mined(make(ONE_HOT.to_numpy().astype(float))).equals(mined(numbered))


def test_a_nominal_table_has_an_item_for_each_value():
    counts = dict(
        mined(wk.load_sample("weather")).select(pl.col("items").list.join(" "), "count").rows()
    )
    assert counts["outlook=overcast play=yes"] == 4
    assert counts["humidity=normal play=yes windy=FALSE"] == 4


@pytest.mark.parametrize("as_file", [False, True])
def test_amounts_that_recur_across_columns_are_not_items(as_file):
    table = pl.DataFrame(
        {"low": [1.5, 2.5, 3.5] * 2, "high": [2.5, 3.5, 1.5] * 2, "sky": list("xyzxyz")}
    )
    frame = mined(io.StringIO(table.write_csv()) if as_file else table)
    assert frame["items"].to_list() == [["sky=x"], ["sky=y"], ["sky=z"]]


def test_what_is_left_out_is_reported():
    with pytest.warns(wk.WorkingsWarning, match="Left out 'bill_length_mm'.* as amounts"):
        assert wk.frequent_itemsets(wk.load_sample("penguins"), 0.4)["count"].max() == 168
    with pytest.warns(wk.WorkingsWarning, match="1 row with no order_id"):
        frame = wk.frequent_itemsets(
            pl.DataFrame({"order_id": [1, 2, None], "x": ["a", None, "a"]}), 1
        )
    assert frame.rows() == [(["a"], 1, 1, 0.5)]


@pytest.mark.parametrize(
    ("baskets", "message"),
    [
        (PAIRS.with_columns(price=1.5), "basket='order_id' and item='product'"),
        (PAIRS.rows(), "a number and a name.*layout='pairs'"),
        (pl.DataFrame({"a": list("xxy"), "b": list("pqp")}), "layout='pairs'.*layout='nominal'"),
        (ONE_HOT.cast(pl.Int8).rows(), "only 2 different values.*layout='one-hot'"),
        (ONE_HOT.cast(pl.Int8) * 3, "quantities.*layout='one-hot'"),
        (FORMS["yes and no"][0], "yes and no.*layout='one-hot'.*layout='nominal'"),
        (ONE_HOT.with_columns(day=pl.lit("Monday")), "but 'day' does not"),
        (mined(BASKETS), "Pass the baskets"),
        ([], "no baskets"),
        (io.StringIO(" \n"), "empty"),
        (io.StringIO('a,b\nc,"d\ne\n'), "line 2 has a quote"),
        (io.StringIO("sky,wind,go\nsun,low,yes\nsun,low\nrain,high,no\nsun,high,yes\n"), "line 3"),
    ],
)
def test_a_doubtful_form_says_why_and_how_to_settle_it(baskets, message):
    with pytest.raises(ValueError, match=message):
        wk.frequent_itemsets(baskets, 1)


@pytest.mark.parametrize(
    ("baskets", "message"),
    [
        (["milk bread"], "basket 0 is 'milk bread'. Split"),
        ([["a"], None], "basket 1"),
        (5, "not 5"),
    ],
)
def test_what_is_not_baskets_is_refused(baskets, message):
    with pytest.raises(TypeError, match=message):
        wk.frequent_itemsets(baskets, 1)


@pytest.mark.parametrize(
    ("text", "n_baskets", "note"),
    [
        ("Sales of 2024\n" + "1 2 3\n2 3\n1\n" * 2, 6, "Skipped 'Sales of 2024' as a title"),
        ("Groceries\n" + "tea,jam\ntea\njam,egg,tea\n" * 9, 28, "If it is a title"),
        ("tea,jam\nbags,jars\n" + "1,0\n0,1\n1,1\n" * 99, 297, "Skipped line 2 as units"),
    ],
)
def test_a_line_that_may_not_be_a_basket_is_reported(text, n_baskets, note):
    with pytest.warns(wk.WorkingsWarning, match=note):
        assert wk.AssociationRules(2).fit(io.StringIO(text)).n_baskets_ == n_baskets


def test_a_rare_first_basket_is_kept():
    text = "free range eggs\ntea,jam\ntea\njam,tea,whole grain bread\n"
    assert wk.AssociationRules(2).fit(io.StringIO(text)).n_baskets_ == 4


def test_the_itemsets_of_mlxtend_are_not_taken_for_baskets():
    itemsets = pd.DataFrame({"support": [0.6, 0.4], "itemsets": [frozenset("a"), frozenset("ab")]})
    with pytest.raises(ValueError, match="Pass the baskets"):
        wk.association_rules(itemsets)


TICKS = pd.DataFrame({"tea": [1, 1, 0, 0], "milk": [1, 1, 0, 1], "jam": [0, 0, 1, 0]})


@pytest.mark.parametrize("dtype", [bool, int, float])
@pytest.mark.parametrize(
    ("table", "row", "suggested"),
    [
        (lambda t: t, lambda t: t.iloc[3], "tea"),
        (lambda t: t, lambda t: t.iloc[[3]], "tea"),
        (pl.from_pandas, lambda t: t[3], "tea"),
        (np.array, lambda t: t[3], 0),
        (sparse.csr_matrix, lambda t: t[3], 0),
    ],
)
def test_a_row_of_the_table_is_a_basket_to_recommend_for(dtype, table, row, suggested):
    given = table(TICKS.astype(dtype))
    assert wk.AssociationRules(2).fit(given).recommend(row(given))["item"].to_list() == [suggested]
