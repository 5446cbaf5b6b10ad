import json
import re

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs

import workings as wk
from workings.cli.main import run
from workings.segments.methods import METHODS
from workings.segments.profiles import traits_of
from workings.segments.segmentation import segment


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(line, status=0):
        with pytest.raises(SystemExit, match=str(status)):
            run(line.split())
        return capsys.readouterr()[bool(status)]

    return call


def test_raw_penguins_with_no_options(command):
    text = " ".join(command("cluster sample:penguins").split())
    for phrase in (
        "heavy, 5,076 g",
        "long flipper, 217 mm",
        "runner-up is k = 3",
        "Too empty to place: 2 rows (4, 272)",
    ):
        assert phrase in text
    assert "The clusters are distinct" in text


def test_the_compared_column_is_no_feature(command):
    result = json.loads(command("cluster sample:penguins --compare-with Species --json"))
    assert "species" not in result["columns"]
    counts = {name: sorted(own) for name, own in result["compared_with"]["counts"].items()}
    assert counts == {"Adelie": [0, 151], "Chinstrap": [0, 68], "Gentoo": [0, 123]}
    assert result["compared_with"]["purity"] == pytest.approx((151 + 123) / 342)


@pytest.mark.parametrize("method", METHODS)
def test_the_saved_model_gives_the_written_clusters(command, method):
    command(f"cluster sample:penguins -k 3 --method {method} -o out.csv --save model")
    written, table = pl.read_csv("out.csv")["cluster"], wk.load_sample("penguins")
    assert written.is_null().arg_true().to_list() == [3, 271]
    assert (
        wk.load("model").predict(table.filter(written.is_not_null())).tolist()
        == written.drop_nulls().to_list()
    )


@pytest.mark.parametrize("k", [2, 4, 6])
def test_separate_blobs_are_counted_and_real(k):
    X = make_blobs(300, centers=8 * np.eye(6)[:k], random_state=0)[0] * [1, 1e4, 1, 1, 1e-3, 1]
    result = segment(pl.DataFrame(X))
    assert (result.k, result.evidence.is_real) == (k, True)


@pytest.mark.parametrize(
    "make",
    [
        lambda random: random.normal(size=(400, 3)),
        lambda random: random.uniform(size=(400, 2)),
        lambda random: random.normal(size=(400, 1)) + random.normal(size=(400, 4)) / 4,
        lambda random: random.lognormal(size=(400, 2)),
        lambda random: random.normal(size=(40, 12)),
        lambda random: random.choice(list("abc"), (400, 3)),
    ],
    ids=["normal", "uniform", "correlated", "skewed", "wide", "labels"],
)
def test_one_cloud_has_no_real_clusters(make, command):
    pl.DataFrame(make(np.random.default_rng(0))).write_csv("cloud.csv")
    assert re.search("No (real|clear) clusters were found", command("cluster cloud.csv"))


def test_adjectives_need_a_name_that_leaves_no_doubt():
    values = [1.0, 2, 1, 2, 9, 8, 9, 8]
    table = pl.DataFrame(
        dict.fromkeys(["weight_kg", "weight", "shell_weight_g", "length_of_stay"], values)
    )
    result = segment(table, k=2)
    assert traits_of(result.profiles, result.labels[-1]) == [
        "heavy, 8.5 kg",
        "high weight, 8.5",
        "high shell weight, 8.5 g",
        "high length_of_stay, 8.5",
    ]


def test_a_files_text_cannot_command_the_terminal(command):
    pl.DataFrame({"a\x1b[2J": ["x\x1b[31m", "y"] * 5, "b": ["\x1b]0;p", "q"] * 5}).write_csv(
        "odd.csv"
    )
    text = command("cluster odd.csv --compare-with b")
    assert "\x1b" not in text
    assert "x\\x1b[31m" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method kmean", "Did you mean 'kmeans'"),
        ("--compare-with plays", "Did you mean 'play'"),
        ("-k 15", "more than the 14 rows"),
        ("-o a.csv --save a.csv", "the same file"),
        ("-o a.xyz", "must end in"),
    ],
)
def test_bad_options_name_their_cause(command, options, message):
    assert message in command(f"cluster sample:weather {options}", 1)


def test_independent_counts_are_not_real_clusters():
    assert not segment(pl.DataFrame(np.random.default_rng(0).poisson(1, (600, 2)))).evidence.is_real


def test_one_typo_does_not_merge_clusters():
    X, _ = make_blobs(300, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    X[0, 0] = 1000
    with pytest.warns(wk.WorkingsWarning, match="Treated as missing.*1000"):
        sizes = segment(pl.DataFrame(X)).sizes
    assert sorted(sizes) == pytest.approx([100] * 3, abs=1)
