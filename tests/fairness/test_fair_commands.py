import json
from pathlib import Path

import polars as pl
import pytest

import workings as wk
from workings.cli.main import run


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch, few):
    monkeypatch.chdir(tmp_path)
    X, y = few
    X.with_columns(y).write_csv("past.csv")

    def call(command, status=0):
        with pytest.raises(SystemExit) as stop:
            run(command.split())
        out, err = capsys.readouterr()
        assert stop.value.code == status, err
        return err if status else out

    return call


@pytest.mark.parametrize("remedy", ["reweighing", "constraint", "thresholds"])
def test_train_saves_a_fairer_model_that_predict_and_audit_use(cli, future, remedy):
    future[0][:3000].with_columns(future[1][:3000]).write_csv("new.csv")
    cli(f"train past.csv -t hired -m logistic --fair SEX --mitigate {remedy} -o fair.model")
    cli("predict fair.model new.csv -o out.csv")
    of_model = json.loads(cli("audit new.csv --model fair.model --fair sex --json"))
    of_column = json.loads(
        cli("audit out.csv -t hired --predictions predicted_hired --fair sex --json")
    )
    assert of_model == of_column
    shares = pl.read_csv("out.csv").group_by("sex").agg((pl.col("predicted_hired") == "Yes").mean())
    gap = abs(shares[0, 1] - shares[1, 1])
    assert of_model["gaps"][0]["gap"] == pytest.approx(gap)
    assert gap < 0.12  # From about 0.3.


def test_compare_audits_out_of_fold(cli, few):
    command = "compare past.csv -t hired --models logistic,naive-bayes --fair sex --folds 3"
    found = json.loads(cli(f"{command} --json --report r.html"))
    unseen = wk.evaluate(wk.NaiveBayes(), *few, cv=3).predictions
    gaps = {row["model"]: row["equal_opportunity"] for row in found["fairness"]["models"]}
    assert gaps["naive-bayes"] == pytest.approx(
        wk.audit(unseen, *few, "sex").gap("equal_opportunity")
    )
    assert len(found["fairness"]["remedies"]) == 5
    assert "Accuracy against the gap" in Path("r.html").read_text()


def test_groups_that_are_small_only_in_a_reports_folds_get_no_note(cli, capsys, monkeypatch):
    notes = []
    monkeypatch.setattr(
        "workings.cli.outputs.write_report", lambda *_: notes.append(capsys.readouterr().err)
    )
    cli("train past.csv -t hired -m naive-bayes --fair age --mitigate thresholds --report r.html")
    assert "Read 600 rows" in notes[0]
    assert "too small to compare" not in notes[0]


def test_predictions_may_be_spelled_another_way(cli):
    Path("t.csv").write_text("g,truth,said\na,Yes,YES\na,No,NO\nb,Yes,NO\nb,No,NO\n,No,NO\n")
    shown = cli("audit t.csv -t truth --predictions said --fair g --steps")
    assert "equal opportunity = 1/1 − 0/1 = 1" in shown


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("audit past.csv --fair sex", "either --model"),
        ("audit past.csv -t hired --predictions hired", "--fair sex"),
        ("audit past.csv -t hired --predictions skill --fair sex", "amounts or probabilities"),
        ("audit past.csv -t hired --predictions hired --fair hired", "another use"),
        ("compare past.csv -t skill --fair sex", "holds amounts"),
        ("compare past.csv -t region --fair sex", "two classes"),
        ("compare past.csv -t hired --gap equalised-odds", "need --fair"),
        ("train past.csv -t hired --fair sex", "go together"),
        ("train past.csv -t hired --mitigate thresholds", "go together"),
        ("train past.csv -t hired --fair sex --mitigate constraint -m c45", "logistic"),
        ("train past.csv -t hired --fair sex --mitigate reweighing --max-gap 0.1", "no limit"),
    ],
)
def test_a_mistake_gets_a_clear_error(cli, command, message):
    assert message in cli(command, status=1)
