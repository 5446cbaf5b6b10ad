"""Reports open offline in a real browser, fit a phone, and show users' text as text."""

import shutil

import matplotlib
import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright
from support import mixed_table, require_program

import workings as wk

MARKUP = "<img src=x onerror=a=1>"
TARGET, LABEL = "</title><u>y", "<b>$x^$&amp;"


@pytest.fixture(scope="module")
def browser():
    require_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.mark.parametrize(
    ("command", "titles"),
    [
        (
            ["compare", "-t", TARGET, "--models", "c45,logistic", "--ignore", "amount"],
            ["Scores and 95% intervals", "Confusion matrix", "ROC curve", "Calibration"],
        ),
        (
            ["train", "-t", "amount", "-m", "ridge"],
            ["Residuals", "Learning curve", "What the model relies on"],
        ),
        (["describe"], [MARKUP, "amount"]),
        (["cluster", "-k", "2"], ["The rows", "Sizes"]),
        (["outliers"], ["Scores"]),
    ],
    ids=lambda value: value[0],
)
def test_a_report_in_a_browser(cli, browser, tmp_path, command, titles):
    X, amounts = mixed_table()
    X = X.rename({"length": MARKUP}).with_columns(
        pl.col("colour").replace("red", LABEL), id=pl.int_range(120)
    )
    X.with_columns(
        pl.Series(TARGET, np.where(amounts > 7, LABEL, "_no")), amount=amounts
    ).write_csv("t.csv")
    assert cli([*command, "t.csv", "--report", "r.html"]).status == 0
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "r.html").as_uri())
    assert len(requests) == 1
    assert page.locator("img, script, u, b b, svg b").count() == 0
    assert set(titles) <= set(page.locator("figure:has(svg) > b").all_inner_texts())
    text = page.locator("main").text_content()
    assert MARKUP in text
    assert f"workings {command[0]}" in text
    assert command[0] == "describe" or ("with seed 0" in text and "'id' as an identifier" in text)
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_report_never_replaces_an_input_or_another_output(cli):
    assert "the same file" in cli("compare sample:weather -t play --report m --save m").err
    wk.load_sample("weather").write_csv("t.csv")
    assert "is an input" in cli("describe t.csv --report t.csv").err


def test_results_plot_and_show_in_a_notebook(penguins):
    from matplotlib import pyplot

    matplotlib.use("agg")
    result = wk.compare(*penguins, ["naive-bayes"], cv=3)
    first, confusion, *_ = result.plot()
    assert first.lines[0].get_xdata().tolist() == result.table["score"].to_list()
    drawn = [int(text.get_text() or 0) for text in confusion.texts]
    assert drawn == result.winner.metrics.confusion_matrix.ravel().tolist()
    pyplot.close("all")
    assert wk.describe(penguins[0])._repr_html_().count("<svg") == 7
