"""Every format keeps the numbers, and keeps users' text as text."""

import subprocess
from html.parser import HTMLParser

import polars as pl
import pytest
from markdown_it import MarkdownIt
from support import require_program

import workings as wk
from workings.steps.expressions import Number, Ratio, call, write_number
from workings.steps.notation import Notation

HOSTILE = [
    "<script>alert(1)</script>",
    r"50% of a_b & \input{/x} #1 $^~",
    "[link](http://example.org) *bold* | `code` ```",
    "\x1b[2Jcleared\nnext\u202e",
    "Ünï 東京",
]


@pytest.fixture(
    scope="module",
    params=[wk.C45Classifier, wk.NaiveBayes, wk.JointBayes, wk.RandomForestClassifier],
)
def workings(request):
    X = pl.DataFrame({HOSTILE[0]: HOSTILE * 6, HOSTILE[1]: [row**2 / 7 for row in range(30)]})
    model = request.param()
    return model.show_fit(X, pl.Series(HOSTILE[2], HOSTILE * 6)), model.show_prediction(X[1])


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_text_cannot_command_a_terminal(workings):
    assert not {"\x1b", "\u202e"} & set("".join(map(str, workings)))
    assert r"\x1b[2Jcleared\nnext" in str(workings[0])


@pytest.mark.parametrize(
    "to_html",
    [
        wk.Working.to_html,
        lambda w: MarkdownIt("gfm-like", {"linkify": False}).render(w.to_markdown()),
    ],
)
def test_markup_in_labels_stays_text(workings, to_html):
    page = Page("".join(map(to_html, workings)))
    assert not page.tags & {"script", "a", "strong", "em"}
    assert all(label in page.text for label in HOSTILE[:3])


def test_the_latex_compiles(workings, tmp_path):
    require_program("pdflatex")
    for working in workings:
        (tmp_path / "w.tex").write_text(working.to_latex(), encoding="ascii")
        done = subprocess.run(
            ["pdflatex", "-halt-on-error", "w.tex"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
        )
        assert done.returncode == 0, done.stdout[-1500:]


@pytest.mark.parametrize("kind", [wk.ID3Classifier, wk.C45Classifier, wk.NaiveBayes])
def test_the_weather_workings_fit_80_columns(weather, kind):
    model = kind()
    text = f"{model.show_fit(*weather)}\n{model.show_prediction(weather[0][0])}"
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (Number(1) - (Number(2) - 3), "1 − (2 − 3)"),
        (Number(1) / (Number(2) * 3), "1/(2·3)"),
        (Number(1) / Ratio(2, 4), "1/(2/4)"),
        (Ratio(2, 4) ** 2, "(2/4)²"),
        (Number(-2) ** 2 * -3, "(−2)²·(−3)"),
        (-(Number(1) + 2) + call("sqrt", 2), "−(1 + 2) + √(2)"),
    ],
)
def test_brackets(expression, text):
    assert Notation(3).write(expression) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (3.0, "3"),
        (0.94029, "0.940"),
        (0.00042, "0.00042"),
        (4.2e-9, "4.20e-09"),
        (-0.0, "0"),
        (1800000002.5, "1800000002.500"),
    ],
)
def test_numbers(value, text):
    assert write_number(value, 3) == text
