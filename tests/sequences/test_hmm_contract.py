"""The rules for every estimator, as far as they make sense for sequences.

These do not apply: row order and row weights, since a row is not independent of the one before;
`check_estimator`, which shuffles and subsets rows; mixed columns, dates, sparse input and `scale`,
since an observation is one label or a row of numbers; and `predict` agreeing with `predict_proba`,
except under `algorithm="map"`, since the likeliest path need not visit the likeliest states.
"""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

import workings as wk

SAVED = Path(__file__).parents[1] / "saved_models" / "v1"
WORDS = ["b", "a", None, "c", "a", "b", "b", "c"]
ROWS = [[0.1, 5], [0.3, 4], [None, 5], [2.2, 1], [2.5, None], [1.9, 0], [0.2, 6], [2.0, 2]]
TAGS, LENGTHS = ["x", "x", "x", "y", "y", "y", "x", "y"], [3, 5]
FRAME = pl.DataFrame(ROWS, ["depth", "count"], orient="row")
INPUTS = {"CategoricalHMM": pl.Series("word", WORDS), "GaussianHMM": FRAME}


def fitted(name):
    return getattr(wk, name)().fit(INPUTS[name], LENGTHS, states=TAGS)


def halves(items):
    return [items[:3], items[3:]]


def check_layouts(name, stacked, nested):
    expected = fitted(name).predict_proba(INPUTS[name], LENGTHS)
    for X in stacked:
        model = getattr(wk, name)().fit(X, np.array(LENGTHS), states=pd.Series(TAGS))
        np.testing.assert_array_equal(model.predict_proba(X, LENGTHS), expected)
    for X in nested:
        found = getattr(wk, name)().fit(X, states=halves(TAGS)).predict_proba(X)
        assert list(map(len, found)) == LENGTHS
        np.testing.assert_array_equal(np.concatenate(found), expected)


def test_every_container_of_symbols_gives_the_same_model():
    codes = [None if word is None else ord(word) - ord("a") for word in WORDS]
    floats = np.array(codes, float)
    stacked = [WORDS, tuple(WORDS), np.array(WORDS), [[word] for word in WORDS], codes, floats]
    stacked += [floats[:, None], [[code] for code in codes], floats * 10**9, floats - 1]
    stacked += [
        pd.Series(WORDS),
        pd.Series(WORDS, dtype="category"),
        pd.Series(codes, dtype="Int64"),
    ]
    stacked += [pd.DataFrame({"w": WORDS}), pl.DataFrame({"w": WORDS}), pl.Series(codes)]
    stacked += [pl.Series(WORDS, dtype=pl.Enum("cbad")), np.ma.masked_invalid(floats)]
    nested = [halves(X) for X in (WORDS, codes, floats, floats[:, None], pl.Series(WORDS))]
    nested += [
        halves(pd.DataFrame({"w": WORDS})),
        pl.Series(halves(WORDS)),
        pd.Series(halves(WORDS)),
    ]
    check_layouts("CategoricalHMM", stacked, nested)


def test_every_container_of_numbers_gives_the_same_model():
    stacked = [ROWS, np.array(ROWS, float), FRAME, FRAME.to_pandas(), FRAME.to_dicts()]
    check_layouts("GaussianHMM", stacked, [halves(X) for X in stacked])


def test_series_of_one_number_each():
    series = np.random.default_rng(0).normal(size=(2, 6))
    expected = wk.GaussianHMM().fit(series.reshape(-1, 1), [6, 6]).score(series.ravel(), [6, 6])
    for X in (list(series), series.tolist(), series[:, :, None], list(map(pl.Series, series))):
        model = wk.GaussianHMM().fit(X)
        assert (model.score(X), len(model.predict(X))) == (expected, 2)


@pytest.mark.parametrize("labels", [[-1, 7], [False, True], ["", "NA"], [2**60, 2**60 + 1]])
def test_labels_come_back_as_given(labels, tmp_path):
    given = [labels[0], labels[1], labels[1], labels[0]]
    wk.save(wk.CategoricalHMM(alpha=0).fit(given, states=given), tmp_path / "model")
    model = wk.load(tmp_path / "model")
    X, states = model.sample(20, 0)
    for found in (model.predict(given).tolist(), X[:, 0].tolist(), states.tolist()):
        assert {(type(label), label) for label in found} == {(type(x), x) for x in labels}
    assert model.predict(given).tolist() == given


@pytest.mark.parametrize(
    ("training", "stranger"), [(["a", "b"], "z"), ([0, 2], 1), ([0, 2], 9), ([0, 2], -1)]
)
def test_an_unseen_symbol_is_missing_with_one_warning(training, stranger):
    model = wk.CategoricalHMM(2, random_state=0).fit(training * 5)
    with pytest.warns(wk.WorkingsWarning, match=f"treated as missing: '{stranger}'") as caught:
        found = model.score([training[0], stranger, stranger])
    assert (found, len(caught)) == (model.score([training[0], None, None]), 1)


def test_a_short_sequence_from_a_large_vocabulary():
    words = [f"w{number}" for number in range(100_000)]
    model = wk.CategoricalHMM().fit(words, states=np.arange(len(words)) % 3)
    assert model.predict(["w4", None, "w9"]).tolist() == [1, 2, 0]


def test_columns_are_matched_by_name():
    model = fitted("GaussianHMM")
    assert model.score(FRAME.select("count", pl.lit("t").alias("other"), "depth")) == model.score(
        FRAME
    )
    with pytest.raises(ValueError, match="lacks the column 'depth'"):
        model.score(FRAME.drop("depth"))
    model = fitted("CategoricalHMM")
    assert model.score(FRAME.with_columns(word=pl.Series(WORDS))) == model.score(WORDS)
    with pytest.raises(ValueError, match="lacks the column 'word'"):
        model.score(FRAME)


@pytest.mark.parametrize(
    ("name", "X", "lengths", "message"),
    [
        ("CategoricalHMM", [], None, "empty"),
        ("CategoricalHMM", [["a"], []], None, "Sequence 2 is empty"),
        ("CategoricalHMM", [0.5, 1], None, "use GaussianHMM"),
        ("CategoricalHMM", [0, np.inf], None, "not inf"),
        ("CategoricalHMM", ["a", 1], None, "mix text"),
        ("CategoricalHMM", [None, None], None, "All the symbols are missing"),
        ("CategoricalHMM", np.eye(3, dtype=int), None, r"pass list\(X\)"),
        ("CategoricalHMM", [[("a", "N"), ("b", "V")]], None, "states="),
        ("CategoricalHMM", WORDS, TAGS, r"fit\(X, states=...\)"),
        ("CategoricalHMM", WORDS, [3, 4], "add up to 7"),
        ("CategoricalHMM", WORDS, [9, -1], "least is -1"),
        ("CategoricalHMM", halves(WORDS), LENGTHS, "leave out `lengths`"),
        ("GaussianHMM", WORDS, None, "use CategoricalHMM"),
        ("GaussianHMM", [1.0, np.inf], None, "infinity"),
        ("GaussianHMM", [1e200, -1e200], None, "Rescale"),
        ("GaussianHMM", [[1, None], [2, None]], None, "'x1' has no values"),
        ("GaussianHMM", [np.ones((3, 2)), np.ones((3, 4))], None, "4 features"),
        ("GaussianHMM", [1.0], None, "2 states cannot be found in 1 row"),
    ],
)
def test_bad_input_is_refused(name, X, lengths, message):
    with pytest.raises(ValueError, match=message):
        getattr(wk, name)(2).fit(X, lengths)


@pytest.mark.parametrize(
    ("name", "attribute", "value", "message"),
    [
        (
            "CategoricalHMM",
            "transmat_",
            [[1, 0], [0.5, 0.4]],
            "state 'y' must add up to 1, not 0.9",
        ),
        ("CategoricalHMM", "startprob_", [1.5, -0.5], "must be probabilities"),
        ("CategoricalHMM", "startprob_", [np.nan, 1], "must be probabilities"),
        ("CategoricalHMM", "emissionprob_", np.eye(2), r"shape \(2, 3\)"),
        ("CategoricalHMM", "states_", ["x"], "1 name for 2 states"),
        ("GaussianHMM", "means_", [1, 2], "means_ must have shape"),
        ("GaussianHMM", "covars_", [[1, 0], [1, 1]], "positive"),
        ("GaussianHMM", "covars_", [[[1, 2], [2, 1]]] * 2, "positive definite"),
        ("GaussianHMM", "covars_", np.ones((3, 2)), "does not suit"),
    ],
)
def test_attributes_set_by_hand_are_checked(name, attribute, value, message):
    def use():
        setattr(model := fitted(name), attribute, value)
        model.score(INPUTS[name])

    with pytest.raises(ValueError, match=message):
        use()


@pytest.mark.parametrize("name", INPUTS)
def test_clone_pickle_and_save(name, tmp_path):
    X = INPUTS[name]
    model = getattr(wk, name)(2, random_state=0, algorithm="map").fit(X, LENGTHS)
    with pytest.raises(NotFittedError):
        clone(model).score(X)
    wk.save(model.set_params(n_components=5), tmp_path / "model")
    again = clone(model).set_params(n_components=2).fit(X, LENGTHS)
    for copy in (again, pickle.loads(pickle.dumps(model)), wk.load(tmp_path / "model")):
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))
        np.testing.assert_array_equal(copy.predict(X), model.predict_proba(X).argmax(axis=1))


def test_a_model_set_by_hand_can_be_saved(tmp_path):
    model = wk.GaussianHMM(2, "tied")
    model.startprob_, model.transmat_ = [1, 0], [[0.5, 0.5], [0, 1]]
    model.covars_, model.means_ = [[2, 1], [1, 2]], [[0, 5], [2, 1]]
    wk.save(model, tmp_path / "model")
    assert wk.load(tmp_path / "model").score(ROWS) == model.score(ROWS)


def test_a_grid_search_over_lists_of_sequences():
    X = list(np.random.default_rng(0).normal(np.tile(np.repeat([0, 9], 10), (4, 1))))
    search = GridSearchCV(wk.GaussianHMM(random_state=0), {"n_components": [1, 2]}, cv=2).fit(X)
    assert search.best_params_ == {"n_components": 2}


@pytest.mark.parametrize("name", INPUTS)
def test_files_of_format_1_open_and_predict_as_they_did(name):
    """Never rewrite these files."""
    expected, model = (
        json.loads((SAVED / f"{name}.json").read_text()),
        wk.load(SAVED / f"{name}.model"),
    )
    assert model.predict(INPUTS[name]).tolist() == expected["path"]
    np.testing.assert_allclose(model.predict_proba(INPUTS[name]), expected["outputs"], rtol=1e-9)


@settings(max_examples=120)
@given(name=st.sampled_from(list(INPUTS)), data=st.data())
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_is_refused_or_safe_to_use(name, data, tmp_path):
    with zipfile.ZipFile(SAVED / f"{name}.model") as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    member = data.draw(st.sampled_from(list(members)))
    if member.endswith(".npy") and data.draw(st.booleans()):
        shape = data.draw(st.lists(st.integers(0, 3), max_size=3))
        np.save(file := io.BytesIO(), np.full(shape, 1 / max(shape[-1], 1) if shape else 1.0))
        members[member] = file.getvalue()
    else:
        content = members[member] = bytearray(members[member])
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(
            st.sampled_from(b"\0@19\xff")
        )
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        for member, content in members.items():
            archive.writestr(member, bytes(content))
    try:
        model = wk.load(tmp_path / "model")
    except ValueError as error:
        assert str(tmp_path) in str(error)  # noqa: PT017
    else:
        X = WORDS if name == "CategoricalHMM" else ROWS
        assert len(model.predict(X)) == len(model.predict_proba(X)) == len(X)


if __name__ == "__main__":
    for kind, table in INPUTS.items():
        if not (path := SAVED / f"{kind}.model").exists():
            wk.save(new := fitted(kind), path)
            record = {
                "path": new.predict(table).tolist(),
                "outputs": new.predict_proba(table).tolist(),
            }
            path.with_suffix(".json").write_text(json.dumps(record) + "\n")


def test_named_symbols_are_not_lost_as_positions_or_letters():
    model = wk.CategoricalHMM.from_probabilities([1], [[1]], [[0.7, 0.3]], symbols=["sun", "rain"])
    assert model.score("sun") == pytest.approx(np.log(0.7))
    with pytest.raises(ValueError, match=r"pass model.symbols_\[X\]"):
        model.decode(np.array([[0], [1]]))
