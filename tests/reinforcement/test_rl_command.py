import json
import sys
from pathlib import Path

import pytest

import workings as wk
from workings.cli.main import run

LOG = "State,Action,Reward,Next state,Done\n1,go,-1,2,no\n2,go,10,end,yes\n1,quit,3,end,yes\n"


@pytest.fixture
def rl(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        with pytest.raises(SystemExit, match=str(status)):
            run(["rl", *line.split()])
        printed = capsys.readouterr()
        if "--json" in line:
            return json.loads(printed.out)
        return printed.err if status else printed.out

    return call


def test_the_cliff_compares_on_policy_with_off_policy(rl):
    line = "cliff --epsilon 0.1 --learning-rate 0.5,0.1 --episodes 500"
    text = rl(f"{line} --report cliff.html --save best.model")
    assert "→ → → → → → → → → → → ↓\n↑ C C C C C C C C C C G" in text
    assert "Sarsa (on-policy)  Q-learning (off-policy)" in text
    page = Path("cliff.html").read_text()
    assert (page.count("<svg"), page.count("<script")) == (4, 0)
    assert isinstance(wk.load("best.model"), wk.QLearning)
    best, sarsa, q = rl(f"{line} --json")["results"]
    assert best["play"]["mean_return"] == q["play"]["mean_return"] == -13
    assert sum(sarsa["curve"]["mean_return"][50:]) > sum(q["curve"]["mean_return"][50:])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_map_from_a_file(rl, encoding):
    Path("map.txt").write_bytes("S . +5\r\n. # −1\r\n\r\n".encode(encoding))
    found = rl("map.txt -m policy-iteration --discount 1 --set step-reward=-2 --json")
    assert (found["states"][0], found["values"][0], found["policy"][0]) == ([0, 0], 1, "right")


def test_a_saved_policy_is_evaluated(rl):
    best = rl("frozen-lake -m value-iteration --save plan.model --json")["values"]
    exact = rl("frozen-lake -m policy-evaluation --policy plan.model --json")["values"]
    learned = rl("frozen-lake -m td --policy plan.model --json")["values"]
    assert exact == pytest.approx(best)
    assert learned[0] == pytest.approx(best[0], abs=0.03)


def test_steps_and_seeds(rl):
    assert "V((0, 2)) = max(0.060, 0.760" in rl("four-by-three -m value-iteration --steps")
    line = "random-walk -m td --learning-rate 0.1 --episodes 20 --set initial_values=0.5 --steps"
    assert "δ = 0 + 1·0.500 − 0.500 = 0" in rl(line)
    assert rl(f"{line} --seed 1") == rl(f"{line} --seed 1") != rl(line)
    assert rl(f"{line} --json")["working"]["steps"][0]["title"] == "Episode 1"


def test_a_log_whose_states_are_numbers_and_words(rl):
    Path("log.csv").write_text(LOG)
    found = rl("log.csv --discount 0.9 --json")
    assert dict(zip(found["states"], found["values"], strict=True)) == {"1": 8, "2": 10, "end": 0}
    assert found["q_values"][1] == [10, None]


def test_states_that_differ_by_case_stay_apart_with_a_note(rl):
    Path("log.csv").write_text("state,reward,next_state\na,1,A\nA,2,\n")
    assert rl("log.csv --discount 1 --report page.html --json")["values"] == [3, 2]
    assert "stay apart" in Path("page.html").read_text()


def test_a_model_from_a_table(rl):
    rows = "in,stay,in,0.5,4\nin,stay,out,0.5,4\nin,quit,out,1,7\n"
    Path("dice.csv").write_text("state,action,next_state,probability,reward\n" + rows)
    assert "in         8  stay" in rl("dice.csv -m policy-iteration --discount 1")


def test_gymnasium(rl, monkeypatch):
    assert "H" in rl("FrozenLake-v1 -m value-iteration")
    assert len(rl("Blackjack-v1 --episodes 50 --json")["results"]) == 2
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert "workings[gymnasium]" in rl("Taxi-v4", 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("clif", "Did you mean 'cliff'?"),
        ("cliff --steps", "needs a --method"),
        ("cliff -m value-iteration --epsilon 0.1", "no parameter 'epsilon'"),
        ("cliff -m sarsa --runs 3", "--runs"),
        ("cliff --epsilon lots", "'epsilon'"),
        ("cliff --delimiter ;", "is for tables"),
        ("random-walk --slip 0.1", "not a map"),
        ("log.csv --slip 0.1", "Only a map"),
        ("log.csv -m value-iteration", "needs the probability"),
        ("log.csv --save log.csv", "is an input"),
        ("CartPole-v1", "discrete"),
    ],
)
def test_mistakes_get_one_line(rl, line, message):
    Path("log.csv").write_text(LOG)
    assert message in rl(line, 1).splitlines()[-1]
