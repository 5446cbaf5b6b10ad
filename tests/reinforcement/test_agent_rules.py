"""The rules for estimators that agents and plans keep. docs/reinforcement.md lists the others."""

import io
import json
import pickle
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support import require_program

import workings as wk

SAVED = Path(__file__).parent.parent / "saved_models" / "v1"
WORLD = wk.MDP.named("four-by-three")
AGENTS = [
    wk.QLearning(n_episodes=50, epsilon=(1, 0.1), random_state=0),
    wk.Sarsa(n_episodes=50, temperature=0.5, initial_values={((2, 0), "up"): 1}, random_state=0),
    wk.TDPrediction(n_episodes=50, trace_decay=0.5, random_state=0),
]
NAMES = ["QLearning", "Sarsa", "TDPrediction", "Plan"]


def fitted(name):
    if name == "Plan":
        return wk.policy_iteration(WORLD, np.full((11, 4), 0.25))
    return clone(AGENTS[NAMES.index(name)]).fit(WORLD)


def altered(name, path, change):
    with zipfile.ZipFile(SAVED / f"{name}.model") as archive:
        contents = {member: archive.read(member) for member in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in (contents | change(contents)).items():
            archive.writestr(member, content)
    return path


@pytest.mark.parametrize("agent", AGENTS)
def test_a_seed_fixes_the_result_and_a_fit_starts_afresh(agent):
    first = clone(agent).fit(WORLD).to_frame()
    assert clone(agent).fit(WORLD).fit(WORLD).to_frame().equals(first)
    assert not clone(agent).set_params(random_state=1).fit(WORLD).to_frame().equals(first)
    with pytest.raises(NotFittedError):
        clone(agent).predict([(0, 0)])


@pytest.mark.parametrize("name", NAMES)
def test_copies_are_the_same(name, tmp_path):
    wk.save(model := fitted(name), tmp_path / "model")
    for copy in wk.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert copy.get_params() == model.get_params()
        assert copy.to_frame().equals(model.to_frame())
        assert copy.document().to_dict() == model.document().to_dict()
        assert str(copy.show_prediction((2, 0))) == str(model.show_prediction((2, 0)))


def test_labels_come_back_as_given(tmp_path):
    labels = ["1", 1, "é <b>", (0, ("a", 2)), -1, 2.5]
    model = {label: {label: [(1, "end", 1)]} for label in labels}
    for result in wk.value_iteration(wk.MDP(model)), wk.QLearning().fit(wk.MDP(model)):
        wk.save(result, tmp_path / "model")
        found = wk.load(tmp_path / "model").predict(labels)
        assert [(type(x), x) for x in found] == [(type(x), x) for x in labels]
        assert "é <b>" not in result.document().to_html()
        with pytest.raises(ValueError, match="no state 'new'"):
            result.act("new")


@pytest.mark.parametrize("name", NAMES)
def test_files_of_format_1_open_as_they_did(name):
    """Never rewrite these files. Running this file adds any that are missing."""
    expected = json.loads((SAVED / f"{name}.json").read_text())
    assert wk.load(SAVED / f"{name}.model").to_frame().to_dicts() == expected


@pytest.mark.parametrize(
    "change",
    [
        {"states": ["a"]},
        {"states": [{"pairs": []}] * 11},
        {"actions": ["up"] * 4},
        {"discount": 2},
        {"map": {"marks": [[""]], "states": [[11]], "arrows": "abcd"}},
        {"map": {"marks": [[""]], "states": [[0]], "arrows": "a"}},
    ],
)
@pytest.mark.parametrize("name", ["QLearning", "Plan"])
def test_an_altered_header_is_refused(name, change, tmp_path):
    def header(contents):
        return {"model.json": json.dumps(json.loads(contents["model.json"]) | change)}

    with pytest.raises(ValueError, match="not a valid model file"):
        wk.load(altered(name, tmp_path / "model", header))


@settings(max_examples=100)
@given(name=st.sampled_from(NAMES), data=st.data())
@pytest.mark.filterwarnings("ignore")
def test_altered_arrays_are_refused_or_safe_to_use(name, data, tmp_path):
    def one_cell(contents):
        member = data.draw(st.sampled_from([key for key in contents if key.endswith(".npy")]))
        array, file = np.load(io.BytesIO(contents[member])), io.BytesIO()
        odd = [-2, -1, 0, 3, 11, 127] + [np.nan, np.inf, -np.inf] * (array.dtype.kind == "f")
        array.flat[data.draw(st.integers(0, array.size - 1))] = data.draw(st.sampled_from(odd))
        np.save(file, array)
        return {member: file.getvalue()}

    try:
        model = wk.load(altered(name, tmp_path / "model", one_cell))
    except ValueError as error:
        assert "model file" in str(error)  # noqa: PT017
    else:
        assert len(model.predict(WORLD.states)) == 11
        assert str(model.document()) + str(model.show_prediction((0, 0)))


def test_a_working_compiles_as_latex(tmp_path):
    require_program("pdflatex")
    latex = wk.value_iteration(WORLD).show_fit(1, 1).to_latex()
    assert "U+" not in latex + clone(AGENTS[1]).show_fit(WORLD).to_latex()
    (tmp_path / "plan.tex").write_text(latex)
    command = ["pdflatex", "-halt-on-error", "-draftmode", "plan.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)


def test_a_large_map_is_shown_in_part():
    plan = wk.value_iteration(wk.GridWorld(["." * 99 + "G"] * 70), n_sweeps=3)
    assert "Not shown: 30 of the 70 rows" in str(plan)
    assert max(map(len, str(plan).splitlines())) <= 80
    assert np.size(plan.document().figures[0].marks[0].values) < 4000


if __name__ == "__main__":
    for name in NAMES:
        if not (file := SAVED / f"{name}.model").exists():
            wk.save(new := fitted(name), file)
            file.with_suffix(".json").write_text(json.dumps(new.to_frame().to_dicts()) + "\n")
