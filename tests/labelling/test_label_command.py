"""`workings label`: the conversation, its file of answers, and labelling elsewhere."""

import io
import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest

COMMAND, ANSWERS = "label pets.csv -t kind", Path("pets.csv.answers.jsonl")


@pytest.fixture
def pets(cli):
    weights = np.random.default_rng(0).uniform(1, 20, 40).round(2)
    kinds = [
        ("dog" if weight > 8 else "cat") if at < 6 else None for at, weight in enumerate(weights)
    ]
    table = pl.DataFrame({"name": [f"pet {at}" for at in range(40)], "kg": weights, "kind": kinds})
    table.write_csv("pets.csv")
    return table


@pytest.fixture
def talk(cli, monkeypatch):
    def call(*replies, command=COMMAND):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{reply}\n" for reply in replies)))
        return cli(command)

    return call


def asked(text):
    return [int(number) - 1 for number in re.findall(r"Row (\d+) of", text)]


def answers(cli, command=COMMAND):
    """By pet, from the table that the command writes."""
    assert cli(f"{command} -o out.csv").status == 0
    pairs = pl.read_csv("out.csv").drop_nulls("kind").select("name", "kind").rows()
    return {int(name[4:]): kind for name, kind in pairs if int(name[4:]) >= 6}


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_stopped_in_a_terminal_it_loses_no_answer_and_leaves_the_input_alone(cli, pets, talk, stop):
    import pty

    before, (terminal, own) = Path("pets.csv").read_bytes(), pty.openpty()
    command = [sys.executable, "-m", "workings", *COMMAND.split()]
    process = subprocess.Popen(command, stdin=own, stdout=own, stderr=own)
    os.close(own)

    def next_question():
        text = b""
        while not text.endswith(b"kind> "):
            assert select.select([terminal], [], [], 120)[0], text
            text += os.read(terminal, 4096)
        return asked(text.decode())[0]

    given = {}
    try:
        row = next_question()
        for _ in range(5):
            given[row] = "dog" if pets["kg"][row] > 8 else "cat"
            os.write(terminal, f"{given[row]}\n".encode())
            row = next_question()
        os.write(terminal, b"do")
        time.sleep(0.2)  # So that it is waiting for the rest of the line.
        process.send_signal(getattr(signal, stop))
        assert process.wait(30) == (0 if stop == "SIGINT" else -signal.SIGKILL)
    finally:
        process.kill()
        process.wait()
        os.close(terminal)
    assert len(given) == 5
    assert answers(cli) == given
    assert asked(talk().err) == [row]
    assert Path("pets.csv").read_bytes() == before


def test_each_answer_is_synced_before_the_next_question(pets, talk, monkeypatch, capsys):
    seen = []
    monkeypatch.setattr("os.fsync", lambda _: seen.append(ANSWERS.read_text().count('"label"')))
    talk("cat", "dog", "cat")
    assert sorted(set(seen)) == [1, 2, 3]


def test_numbers_undo_and_skip(cli, pets, talk):
    rows = asked(talk("1", "DOG ", ":u", "cat", ":s", ":why", ":q").err)
    assert rows[3] == rows[1]
    assert answers(cli) == {rows[0]: "cat", rows[1]: "cat"}
    assert asked(talk(":u", ":u", ":u", ":u").err)[1:4] == [rows[4], rows[1], rows[0]]
    assert answers(cli) == {}


def test_skipped_rows_come_back_only_when_asked_for(cli, pets, talk):
    result = talk(*[":s"] * 34, command=f"{COMMAND} --json")
    assert sorted(asked(result.err)) == list(range(6, 40))
    assert json.loads(result.out)["skipped"] == 34
    assert not asked(talk("").err)
    assert asked(talk(":u", ":s").err) == asked(result.err)[-1:]
    rows = asked(talk(":s", "cat", command=f"{COMMAND} --skipped").err)
    assert len(set(rows)) == 3
    assert answers(cli) == {rows[1]: "cat"}


def test_a_mistyped_label_is_not_stored_unless_it_is_meant(cli, pets, talk):
    result = talk("dgo", "", "3", "\x1b[A", "dog", "hamster", ":n", "3", ":n guinea pig")
    assert "Did you mean 'dog'?" in result.err
    kinds = ["dog", "hamster", "hamster", "guinea pig"]
    assert answers(cli) == dict(zip(asked(result.err), kinds, strict=False))


def test_a_number_is_a_label_if_any_label_is_a_number(cli, pets, talk):
    pets.with_columns(pl.col("kind").replace_strict({"cat": 2, "dog": -1})).write_parquet(
        "n.parquet"
    )
    command = "label n.parquet -t kind"
    rows = asked(talk("1", "2", "-1", ":n 7", command=command).err)
    cli(f"{command} -o out.parquet")
    assert pl.read_parquet("out.parquet")["kind"][rows[:3]].to_list() == [2, -1, 7]


def test_a_new_column_needs_its_labels_once(cli, pets, talk):
    pets.drop("kind").write_csv("pets.csv")
    assert "--labels" in talk().err
    rows = asked(talk("2", command=f"{COMMAND} --labels cat,dog").err)
    assert json.loads(talk("dog", command=f"{COMMAND} --json").out)["answered"] == 2
    cli(f"{COMMAND} -o out.csv")
    assert pl.read_csv("out.csv")["kind"][rows[0]] == "dog"


def test_answers_follow_their_rows_when_the_table_changes(cli, pets, talk):
    rows = asked(talk("cat", "dog", "cat").err)
    given = answers(cli)
    pets.reverse().select("kind", "kg", "name").write_csv("pets.csv", float_precision=3)
    assert "re-sorted" in talk().err
    assert answers(cli) == given
    edited = pets.with_columns(
        pets["kg"].clone().scatter(rows[0], 99),
        pets["kind"].clone().scatter(rows[1], "cat"),
        note=1,
    )
    edited[1:].write_csv("pets.csv")
    said = talk().err
    assert all(part in said for part in ("has changed", "1 answer is for rows", "table's own"))
    assert answers(cli) == {rows[1]: "cat", rows[2]: "cat"}
    pets.drop("name").write_csv("pets.csv")
    assert "no longer has 'name'" in talk().err


def test_answers_survive_a_spreadsheets_way_of_saving(cli, talk):
    Path("pets.csv").write_text(
        "born,kg,kind\n2020-01-31,1.50,\n2021-02-03,NA,\n2022-03-04,7,cat\n"
    )
    talk("cat", "cat")
    Path("pets.csv").write_text("Born;KG;Kind\n03.02.2021;;\n04.03.2022;7;Cat\n31.01.2020;1,5;\n")
    assert "re-sorted" in cli(f"{COMMAND} -o out.csv").err
    assert pl.read_csv("out.csv")["Kind"].to_list() == ["Cat"] * 3


def test_copies_of_a_row_keep_an_answer_each(cli, talk):
    Path("pets.csv").write_text("kg,kind\n1,cat\n9,dog\n5,\n5,\n5,dog\n")
    talk("cat", "dog")
    Path("pets.csv").write_text("kg,kind\n5,\n1,cat\n5,dog\n9,dog\n5,\n")
    cli(f"{COMMAND} -o out.csv")
    kinds = pl.read_csv("out.csv")["kind"]
    assert (sorted(kinds[[0, 4]]), kinds[2]) == (["cat", "dog"], "dog")


def test_a_line_cut_short_by_a_crash_is_dropped_and_other_damage_is_named(cli, pets, talk):
    talk("cat", "dog")
    whole = ANSWERS.read_bytes()
    for cut, n_left in ((1, 2), (9, 1), (len(whole) - 5, 0)):
        ANSWERS.write_bytes(whole[:-cut])
        talk("cat")
        assert len(answers(cli)) == n_left + 1
    ANSWERS.write_bytes(whole.replace(b'"row"', b'"?"', 1))
    assert "Line 2 of" in talk().err


def test_cells_cannot_command_the_terminal(talk):
    Path("pets.csv").write_text('kg,"a\x1b[2J",kind\n1,x,"c\x1b[1mt"\n2,"[red]\x1b]0;\x07\nRow",\n')
    result = talk("1")
    assert "[red]\\x1b]0;\\x07\\nRow" in result.err
    assert "\x1b" not in result.err + result.out


def test_suggested_rows_come_back_with_their_answers(cli, pets):
    assert cli(f"{COMMAND} --suggest 5 -o todo.csv").status == 0
    todo = pl.read_csv("todo.csv")
    assert cli(f"{COMMAND} --suggest 5").out == Path("todo.csv").read_text()
    rows = [int(name[4:]) for name in todo["name"]]
    filled = todo.with_columns(kind=pl.Series(["Dog", "cat ", None, "?", "dgo"])).reverse()
    filled.write_csv("todo.csv", separator=";")
    assert "line 2: 'dgo' is not a label" in cli(f"{COMMAND} --import todo.csv").err
    assert not ANSWERS.exists()
    filled[1:].write_csv("todo.csv")
    pets.reverse().write_csv("pets.csv")
    assert "Stored 2 answers" in cli(f"{COMMAND} --import todo.csv").err
    assert "Already had 2" in cli(f"{COMMAND} --import todo.csv").err
    filled[1:].with_columns(pl.col("kind").replace("Dog", "cat")).write_csv("todo.csv")
    result = cli(f"{COMMAND} --import todo.csv --suggest 99 --json")
    assert "Replaced 1 answer" in result.err
    assert len(json.loads(result.out)) == 32
    assert answers(cli) == {rows[0]: "cat", rows[1]: "cat"}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{COMMAND} -o pets.csv", "is an input"),
        (f"{COMMAND} --answers pets.csv", "is an input"),
        (f"{COMMAND} --answers other.csv", "not a file of answers"),
        (f"{COMMAND} --suggest 1 -o other.csv", "may hold answers"),
        (f"{COMMAND} -o {ANSWERS}", "the same file"),
        (f"{COMMAND} --ignore kind", "cannot also be ignored"),
        (f"{COMMAND} --model ridge", "cannot be used for classification"),
        ("label pets.csv -t kg", "holds amounts"),
        ("label pets.csv -t name", "has answers for 'kind'"),
        ("label pets.csv -t knid", "Did you mean 'kind'"),
        ("label - -t kind", "needs a file"),
    ],
)
def test_mistakes_are_refused(pets, talk, command, message):
    Path("other.csv").write_text("notes")
    talk("cat")
    result = talk(command=command)
    assert (result.status, message in result.err) == (1, True), result.err
