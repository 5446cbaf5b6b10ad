"""What the results of all seven functions have in common."""

import copy
import json
import pickle

import pytest

import workings as wk

NAME = "<u>$a_1"
CALLS = {
    "count": (int, lambda: wk.hypothesis_count({NAME: ["a", "b"]})),
    "pac": (int, lambda: wk.pac_sample_size(10, 0.1, 0.1, agnostic=True)),
    "vc": (float, lambda: wk.vc_bound(0.1, 3, 1000)),
    "shatters": (bool, lambda: wk.shatters("circles", {NAME: [1, 2, 3]})),
    "risk": (str, lambda: wk.structural_risk({NAME: (0.1, 3)}, n_rows=50)),
    "length": (float, lambda: wk.description_length(model_bits=9, n_errors=2, n_rows=30)),
    "bayes": (dict, lambda: wk.bayes_rule({NAME: 0.5, "b": 0.5}, [[0.1, 0.2], [0.3, 0.4]])),
}


@pytest.fixture(scope="module", params=CALLS)
def plain_and_answer(request):
    kind, call = CALLS[request.param]
    return kind(answer := call()), answer


def test_it_is_the_plain_value(plain_and_answer):
    plain, answer = plain_and_answer
    assert answer == plain
    assert (repr(answer), str(answer), f"{answer}") == (repr(plain), str(plain), f"{plain}")
    assert json.loads(json.dumps(answer)) == plain


def test_copies_keep_the_working(plain_and_answer):
    _, answer = plain_and_answer
    for twin in pickle.loads(pickle.dumps(answer)), copy.deepcopy(answer):
        assert (twin, str(twin.working)) == (answer, str(answer.working))


def test_the_working_renders(plain_and_answer):
    working = plain_and_answer[1].working
    assert max(map(len, working.to_text().splitlines())) <= 80
    assert "<u>" not in working.to_html()
    assert "U+" not in working.to_latex()
    json.dumps(working.to_dict(), allow_nan=False)
