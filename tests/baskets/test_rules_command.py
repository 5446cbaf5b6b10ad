import io
import json
import re
import shlex
import sys

import polars as pl
import pytest

import workings as wk
from workings.cli.main import run

SALES = "tea,milk\ntea,milk,jam\ntea\njam,=cake\nmilk,tea,=cake\n=cake,jam\n"


@pytest.fixture
def rules(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sales.csv").write_text(SALES)

    def command(arguments, status=0):
        with pytest.raises(SystemExit) as ending:
            run(["rules", *shlex.split(arguments)])
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return printed

    return command


def test_it_chooses_a_support_and_says_what_it_read(rules):
    out, err = rules("sales.csv")
    assert "Read 6 baskets and 4 different items from lines with commas" in err
    assert "Chose a support of 2 baskets" in err
    assert "{milk} → {tea}" in out
    assert max(map(len, (out + rules("sample:weather").out).splitlines())) <= 80


@pytest.mark.parametrize("support", ["3", "0.5", "50%"])
def test_json_has_every_rule(rules, support):
    result = json.loads(rules(f"sales.csv -s {support} -c 80% --json").out)
    rule = {"antecedent": ["milk"], "consequent": ["tea"], "count": 3, "support": 0.5}
    rule |= {"confidence": 1, "lift": 1.5, "conviction": "inf"}
    assert result == {"baskets": 6, "min_count": 3, "min_support": 0.5, "rules": [rule]}


def test_standard_input(rules, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"id;item\n1;a\n1;b\n2;a\n")))
    result = json.loads(rules("- -s 1 --itemsets maximal --json").out)
    assert result["itemsets"] == [{"items": ["a", "b"], "size": 2, "count": 1, "support": 0.5}]


def test_saved_rules_recommend(rules):
    first = rules("sales.csv --save shop.model --recommend milk").out
    assert "tea, from {milk}" in first
    assert rules("shop.model --recommend milk").out == first
    assert "confidence = 3/3 = 1" in rules("shop.model --recommend milk --steps").out
    assert "--min-support has no use" in rules("shop.model -s 2", 1).err
    assert wk.load("shop.model").n_baskets_ == 6


def test_outputs(rules, tmp_path):
    rules("sales.csv -o rules.csv --report rules.html")
    rules("sales.csv -o rules.parquet --sort confidence")
    assert pl.read_parquet("rules.parquet").equals(wk.association_rules("sales.csv"))
    assert "'=cake" in pl.read_csv("rules.csv")["antecedent"]
    assert (tmp_path / "rules.html").read_text().count("<svg") == 2
    assert "closed itemsets" in rules("sales.csv --itemsets closed --report sets.html").out
    assert "Level 2: sets of 2 items" in rules("sales.csv --steps").out
    assert "There are none" in rules("sales.csv -s 6 --report none.html -o none.csv").out


def test_reading_options_apply_to_lines(rules, tmp_path):
    (tmp_path / "odd.txt").write_text(f"May\n{SALES.replace(',', ':')}tea:void\nThe end\n")
    options = "--delimiter : --title-rows 1 --footer-rows 1 --missing void"
    assert "7 baskets and 4 different items" in rules(f"odd.txt {options}").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sales.csv -s 1.5", "--min-support takes a share"),
        ("sales.csv -c 80", "--min-confidence takes a share"),
        ("sales.csv -s 1 --max-results 3", "at least.*Raise --min-support"),
        ("sales.csv --itemsets all --steps", "--steps has no use"),
        ("sales.csv -o sales.csv", "is an input"),
        ("sample:weather --basket outlok", "Did you mean 'outlook'"),
        ("sample:weather --layout pairs", "--basket COLUMN and --item COLUMN"),
        ("missing.csv", "No such file"),
    ],
)
def test_a_bad_request_is_one_clear_line(rules, arguments, message):
    out, err = rules(arguments, 1)
    assert not out
    assert re.match(f"error: .*{message}", err.splitlines()[-1])
