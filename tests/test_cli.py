import csv
import io
import json
import re
import subprocess
import sys

import polars as pl
import pytest

import workings as wk
from workings.comparison.catalogue import METHODS


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(
    ("target", "task"), [("species", "classification"), ("body_mass_g", "regression")]
)
def test_compare_then_predict_a_file_with_other_columns_and_a_new_label(
    cli, tmp_path, target, task
):
    compared = cli(f"compare sample:penguins --target {target.upper()} --save m.model")
    assert (compared.status, task in compared.out.lower()) == (0, True)
    known = wk.load_sample("penguins")[[0, 200, 300]].drop(target)
    new = known.select(pl.lit("007").alias("tag"), *reversed(known.columns)).with_columns(
        sex=pl.lit("unknown")
    )
    new.write_csv(tmp_path / "new.csv")
    predicted = cli("predict m.model new.csv")
    assert predicted.err.count("'unknown' in column 'sex'") == 1
    rows = rows_of(predicted.out)
    assert (list(rows[0]), rows[0]["tag"]) == ([*new.columns, f"predicted_{target}"], "007")
    expected = wk.load(tmp_path / "m.model").predict(known.with_columns(sex=None))
    assert [row[f"predicted_{target}"] for row in rows] == list(map(str, expected))


def test_json_results_follow_the_seed(cli):
    def scores(seed):
        models = json.loads(
            cli(f"compare sample:penguins -t species --json --models tree,c45 --seed {seed}").out
        )["models"]
        return {model["model"]: (model["score"], model["low"]) for model in models}

    assert scores(1) == scores(1) != scores(2)
    assert json.loads(cli("train sample:weather -t play -m id3 --json").out)["training_score"] == 1
    assert json.loads(cli("describe sample:weather --json").out)["columns"][0]["distinct"] == 3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("form", ["text", "markdown", "latex", "html", "json"])
def test_steps_of_every_method_in_every_format(cli, method, form, tmp_path):
    table, tasks = tmp_path / "table.csv", METHODS[method].classes
    wk.load_sample("weather").with_columns(hours=pl.int_range(14) * 7 % 5 + 0.5).write_csv(table)
    target = "" if None in tasks else f"--target {'play' if 'classification' in tasks else 'hours'}"
    target = "--target play" if method == "select" else target
    row = "outlook=sunny,Temperature=cool,humidity=?,windy=true,play=no,hours=2"
    case = "--set window=3" if method == "collective-outliers" else f"--row {row}"
    result = cli(f"steps {method} {table} {target} {case} --format {form}")
    assert (result.status, "outlook" in result.out or "cell" in result.out) == (0, True)
    assert "[U+" not in result.out.replace("{", "").replace("}", "")


def test_train_scales_prints_coefficients_and_takes_infinity(cli):
    out = cli("train sample:penguins -t sex -m logistic --set C=inf").out
    assert "odds ratio" in out
    assert "std. error" in out
    assert "deviation" not in cli("steps svm sample:penguins -t sex --set scale=false").out


def test_predict_keeps_a_models_threshold_and_says_when_it_has_no_probabilities(cli, tmp_path):
    train, model = "train sample:weather -t play -o", tmp_path / "model"
    cli(f"{train} {model} -m logistic --set threshold=0.99")
    rows = json.loads(cli(f"predict {model} sample:weather -p --json").out)
    assert {row["predicted_play"] for row in rows} == {"no"}
    assert max(row["p_yes"] for row in rows) > 0.5
    cli(f"{train} {model} -m svm")
    assert "--set probability=true" in cli(f"predict {model} sample:weather -p").err


def test_a_long_fit_reports_its_progress(cli, monkeypatch):
    monkeypatch.setattr("workings.cli.terminal._QUIET_SECONDS", 0)
    assert "progress: Epoch " in cli("train sample:weather -t play -m mlp").err


def test_steps_prints_the_textbook_posterior(cli):
    row = "outlook=sunny,temperature=cool,humidity=high,windy=TRUE"
    out = cli(f"steps naive-bayes sample:weather --target play --set alpha=0 --row {row}").out
    assert "5/14·3/5·1/5·4/5·3/5 = 0.020571" in out
    assert out.endswith("Prediction: play = no.\n")


def test_learning_commands_say_what_they_left_out_and_what_looks_wrong(cli, tmp_path):
    table = wk.load_sample("penguins").with_columns(
        site=pl.lit("Palmer"), code=pl.col("species").str.head(1)
    )
    pl.concat([table, table[:2]]).with_row_index("id").write_csv(tmp_path / "t.csv")
    result = cli("train t.csv -t species -m tree -o m.model")
    for said in (
        "'id' as an identifier",
        "'site' as constant",
        "'code' alone predicts species",
        "2 rows are the same",
    ):
        assert said in result.err
    assert not {"id", "site"} & set(wk.load(tmp_path / "m.model").feature_names_in_)
    assert "id" in json.loads(cli("train t.csv -t species -m tree --keep id --json").out)["columns"]


def test_a_model_remembers_how_its_file_was_read(cli, tmp_path):
    lines = [
        f"{day}/01/2024;{day},5;{100 + day % 2};{'late' if day > 15 else 'early'}"
        for day in range(1, 29)
    ]
    (tmp_path / "t.csv").write_text("\n".join(["day;mass;zip;y", *lines]))
    cli("train t.csv -t y -m naive-bayes --nominal zip --missing -99 -o m.model")
    (tmp_path / "new.csv").write_text("day;mass;zip\n02/01/2024;2,125;101.0\n;-99;100\n")
    rows = json.loads(cli("predict m.model new.csv --json").out)
    assert [list(row.values()) for row in rows] == [
        ["2024-01-02", 2.125, "101", "early"],
        [None, None, "100", "early"],
    ]


def test_other_columns_and_other_habits_do_not_change_a_prediction_file(cli, tmp_path):
    (tmp_path / "t.csv").write_text("day;x;y\n13/01/2024;1,5;a\n14/02/2024;6,5;b\n")
    cli("train t.csv -t y -m tree -o m.model")
    (tmp_path / "new.csv").write_text("day,x,sent,id\n01/02/2024,6.125,12/25/2024,ab\n,,,\n,,,AB\n")
    rows = json.loads(cli("predict m.model new.csv --json").out)
    found = [(row["day"], row["x"], row["id"]) for row in rows]
    assert found == [("2024-02-01", 6.125, "ab"), (None, None, None), (None, None, "AB")]


def test_a_headerless_file_may_leave_out_the_target(cli, tmp_path):
    (tmp_path / "t.data").write_text("a 1 5\nb 9 5.5\n" * 6)
    cli("train t.data -t column_1 -m tree -o m.model")
    (tmp_path / "new.data").write_text("9 5.5\n")
    assert cli("predict m.model new.data").out == "column_2,column_3,predicted_column_1\n9,5.5,b\n"
    (tmp_path / "new.data").write_text(",9,\n")
    assert rows_of(cli("predict m.model new.data").out)[0]["column_2"] == "9"


def test_arff_weights_are_weights(cli, tmp_path):
    (tmp_path / "t.arff").write_text(
        "@relation r\n@attribute x {p,q}\n@attribute y {a,b}\n@data\np,a,{5}\np,b\nq,b\n"
    )
    assert "x = p: a (6/1)" in cli("train t.arff -t y -m id3").out


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.parquet", "out.jsonl"])
def test_predict_writes_each_format(cli, tmp_path, name):
    cli("train sample:weather -t play -m id3 -o m.model")
    assert cli(f"predict m.model sample:weather -p -o {name}").out == ""
    table = wk.read_table(tmp_path / name)
    assert table[:, :5].equals(wk.load_sample("weather"))
    assert table["predicted_play"].equals(table["play"], check_names=False)
    assert table["p_yes"].to_list() == (table["play"] == "yes").to_list()


def test_formulas_stay_text_in_a_spreadsheet(cli, tmp_path):
    (tmp_path / "t.csv").write_text(
        "x,=note,y\n-1.5,@SUM(A1),=1+1\n-1.5,-2+3,=1+1\n2,ok,-\n2,ok,-\n"
    )
    cli("train t.csv -t y -m tree -o m.model")
    lines = cli("predict m.model t.csv").out.splitlines()
    assert lines[:4] == [
        "x,'=note,y,predicted_y",
        "-1.5,'@SUM(A1),'=1+1,'=1+1",
        "-1.5,'-2+3,'=1+1,'=1+1",
        "2,ok,-,-",
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare nowhere.csv -t y", "nowhere.csv: No such file"),
        ("compare sample:wether -t y", "Did you mean 'weather'"),
        ("compare t.csv -t lable", "no column 'lable'. Did you mean 'label'"),
        ("compare t.csv -t same", "'same' is always 'k'"),
        ("compare t.csv -t label --save t.csv", "is an input"),
        ("compare t.csv -t label --save no/m.model", "folder that exists"),
        ("compare t.csv -t label --task regression", "Regression needs numbers"),
        ("compare stray.csv -t label", "line 4 has 'n.k.'.*--missing n.k. or --nominal x"),
        ("train t.csv -t label -m tre", "Did you mean 'tree'"),
        ("train t.csv -t label --set max_dept=2", "Did you mean 'max_depth'"),
        ("train t.csv -t label --set max_depth=deep", "'max_depth' parameter"),
        ("train t.csv -t label --ordinal label=a,c", "line 3 has 'b'.*not among its levels"),
        ("steps id3 t.csv", "needs --target"),
        ("steps id3 sample:weather -t play --row outlook=sunny", "no value for 'temperature'"),
        ("predict t.csv t.csv", "not a model file"),
        ("predict m.model sample:weather", "lacks the column 'x'"),
        ("predict m.model t.csv -o t.csv", "is an input"),
        ("predict m.model t.csv -o out.xlsx", "must end in"),
    ],
)
def test_an_error_is_one_line(cli, tmp_path, command, message):
    content = "x,same,label\n1,k,a\n2,k,b\n3,k,a\n"
    (tmp_path / "t.csv").write_text(content)
    (tmp_path / "stray.csv").write_text(content.replace("3", "n.k."))
    cli("train t.csv -t label -m naive-bayes -o m.model")
    result = cli(command)
    (line,) = (line for line in result.err.splitlines() if not line.startswith("note: "))
    assert (result.status, result.out, line[:7]) == (1, "", "error: ")
    assert re.search(message, line)
    assert (tmp_path / "t.csv").read_text() == content


def test_standard_input_through_the_real_program():
    command = [sys.executable, "-m", "workings", "describe", "-"]
    done = subprocess.run(
        command, input="a;b\n1,5;é\n2;ü\n".encode("utf-16"), capture_output=True, check=True
    )
    assert "1.5 to 2" in done.stdout.decode()


def test_importing_and_help_load_no_heavy_library():
    code = (
        "import sys, workings.cli.main; print({'numpy', 'numba', 'polars', "
        "'sklearn'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "set()\n"
    )


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (wk.FeatureMap(), "outlook = sunny"),
        (wk.IsolationForest(), "is_outlier"),
        (wk.KMeans(2), "cluster"),
        (wk.NearestNeighbors(), "predicts nothing"),
    ],
    ids=str,
)
def test_predict_with_a_model_that_has_no_target(cli, tmp_path, model, expected):
    wk.save(model.fit(wk.load_sample("weather")), tmp_path / "model")
    result = cli(f"predict {tmp_path / 'model'} sample:weather")
    assert expected in (result.out or result.err).splitlines()[0]
