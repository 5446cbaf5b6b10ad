"""`workings hmm`."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import workings as wk
from workings.cli.main import run

PAGE = Path(__file__).parents[2] / "docs" / "sequences.md"
(TYPED,) = re.findall(r"^```toml\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL)
TAGGED = "id,word,tag\n1,fish,N\n2,people,N\n1,swim,V\n2,fish,V\n3,=people,N\n3,swim,V\n"


@pytest.fixture
def hmm(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("days.toml").write_text(TYPED)
    Path("tagged.csv").write_text(TAGGED)

    def command(line, status=0):
        with pytest.raises(SystemExit, match=str(status)):
            run(["hmm", *shlex.split(line)])
        out, err = capsys.readouterr()
        return err if status else json.loads(out) if "--json" in line else out

    return command


def test_typed_probabilities(hmm):
    assert "0.009035" in hmm("score days.toml")
    assert "dry wet wet wet" in hmm("decode days.toml --observed 'sun rain rain cloud'")
    assert "δ₄(wet) = 0.012348·0.3 = 0.0037044" in hmm("decode days.toml --steps")
    assert r"\section*" in hmm("score days.toml --steps --format latex")
    scores = hmm("score days.toml --observed sun,? --observed rain --json")["sequences"]
    assert np.exp([each["log_likelihood"] for each in scores]) == pytest.approx([0.4, 0.35])
    step = hmm("fit --start days.toml --set n_iter=1 --json")
    assert step["transitions"][0][1] == pytest.approx(0.70631, abs=1e-5)
    assert "a(dry, wet) = 0.69184/0.97952" in hmm("fit --start days.toml --steps")


def test_typed_normals_and_letters_run_together(hmm):
    chain = 'start = {a = 1}\ntransitions = {a = ["1/2", "1/2"], b = {b = 1}}\n'
    Path("n.toml").write_text(chain + "means = [0, 9]\nvariances = {a = 1, b = 2}", "utf-8-sig")
    assert hmm("decode n.toml --observed 0.5,?,8 --json")["sequences"][0]["path"] == list("abb")
    Path("c.toml").write_text(chain + "emissions = {a = {H = 1}, b = {h = 1}}")
    Path("c.csv").write_text("n,coin\n1,H\n2,h\n")
    found = hmm("decode c.toml --observed HHh --observed hH -p --json")
    assert [each["path"] for each in found["sequences"]] == [list("aab"), [None, None]]
    assert found["log_probability"] == "-inf"
    assert "a b" in hmm("decode c.toml c.csv --symbol coin")
    assert "(no path)" in hmm("decode c.toml --observed hHHHHHHHHHHHHH -p")


def test_counting_saving_and_tagging(hmm):
    fit = hmm(
        "fit tagged.csv --sequence id --symbol word --state tag --save m --set alpha=0 --json"
    )
    assert (fit["start"], fit["transitions"][0]) == ([1, 0], [0, 1])
    assert "Accuracy: 100.00%, or 6 of 6" in hmm("decode m tagged.csv --state tag -p -o out.csv")
    written = pl.read_csv("out.csv")
    assert written["predicted_tag"].to_list() == written["tag"].to_list() == list("NNVVNV")
    assert (written["p_N"].to_list(), written["word"][4]) == ([1, 1, 0, 0, 1, 0], "'=people")
    hmm("score m tagged.csv -o scores.csv")
    expected = wk.load("m").score_sequences([["fish", "swim"], ["people", "fish"]])
    assert pl.read_csv("scores.csv")["log_likelihood"][:2].to_list() == pytest.approx(expected)


def test_hidden_states_are_counted_by_bic_and_reported(hmm):
    truth = np.tile(np.repeat([0, 1], 20), 3)
    pl.DataFrame({"<b>v": np.random.default_rng(0).normal(8 * truth)}).write_csv("s.csv")
    line = "fit s.csv --value '<b>v' --restarts 2 --json --seed 3"
    fit = hmm(f"{line} -o out.csv --report page.html --save m")
    assert (fit["states"], len(fit["tried"]), fit) == ([0, 1], 3, hmm(line))
    assert wk.adjusted_rand_score(truth, pl.read_csv("out.csv")["state"]) == 1
    page = Path("page.html").read_text()
    assert (page.count("<svg"), "<b>v" in page) == (3, False)
    assert re.search(r"\n\d +21 +40\n", hmm("decode m s.csv"))


def test_only_the_columns_in_use_need_to_be_readable(hmm):
    Path("d.csv").write_text("day,v\n01/02/2024,1.5\n02/03/2024,2.5\n")
    assert hmm("fit d.csv --value v -k 1 --json")["means"] == [[2.0]]
    assert "--day-first" in hmm("fit d.csv --value day", status=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit tagged.csv", "Say which column is observed"),
        ("fit tagged.csv --symbol wrod", "Did you mean 'word'"),
        ("fit tagged.csv --value word", "For labels, use --symbol"),
        ("fit tagged.csv --symbol word --state word", "different column"),
        ("fit tagged.csv --symbol word --state tag -k 2", "--states cannot be used with --state"),
        ("fit sample:penguins --symbol bill_length_mm", "Use --value"),
        ("fit sample:penguins --symbol island --sequence sex", "Row 4 has no sex"),
        ("fit tagged.csv --symbol word -o tagged.csv", "is an input"),
        ("fit --observed a,b --sequence id", "need a FILE"),
        ("fit", "Give a FILE"),
        ("score days.toml tagged.csv --observed sun", "not both"),
        ("score days.toml tagged.csv --value id", "observes labels"),
        ("score tagged.csv --observed sun", "not a model file"),
        ("decode days.toml tagged.csv --symbol word --state tag", "none of the model's states"),
    ],
)
def test_mistakes_get_one_line(hmm, line, message):
    assert message in hmm(line, status=1).splitlines()[-1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.8", "0.7", "transitions for state 'dry' must add up to 1, not 0.9"),
        ("0.8", '"1/0"', "fractions such as"),
        ("0.8", "nan", "must be probabilities"),
        ("0.8, ", "", "an entry for each of 'dry', 'wet'"),
        ("start", "strat", "Did you mean 'start'"),
        ("start", "# start", "lacks 'start'"),
        ("[0.5, 0.5]", "{dyr = 1}", "Did you mean 'dry'"),
        ("[0.5, 0.5]", "0.5", "must be a list or a table"),
        ("[0.5, 0.5]", "[" * 5000, "days.toml"),
        ("[0.5, 0.5]", "#" * 2**20, "over 1 MB"),
        ('"wet"]', '"dry"]', "names that differ"),
        ("=", ":", "line 1"),
    ],
    ids=range(12),
)
def test_a_mistyped_file_is_explained(hmm, old, new, message):
    Path("days.toml").write_text(TYPED.replace(old, new, 1))
    assert message in hmm("score days.toml", status=1)


def test_dates_out_of_order_are_reported(hmm, capsys):
    Path("dated.csv").write_text("id,day,sky\n1,2024-01-02,a\n1,2024-01-03,b\n2,2024-01-01,a\n")
    for options, is_reported in ("", True), ("--sequence id", False):
        with pytest.raises(SystemExit, match="0"):
            run(shlex.split(f"hmm fit dated.csv --symbol sky -k 1 {options}"))
        assert ("'day' goes back in time at 1 row" in capsys.readouterr().err) == is_reported
