"""Model files: old ones open, damaged ones are refused, and a failed save loses nothing."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from estimators import ESTIMATORS, make, outputs, target_for
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB
from support import mixed_table

import workings as wk

SAVED = Path(__file__).parent / "saved_models"
X, AMOUNTS = mixed_table(140)
# More levels than a node's table holds, so that every kind of node is in the files.
X = X.with_columns(town=pl.Series(np.arange(140) % 70).cast(pl.String))


def fitted(cls):
    model = make(cls, n_estimators=2, max_depth=4)
    return model.fit(X, target_for(model, AMOUNTS))


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewritten(path, contents, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("cls", ESTIMATORS, ids=lambda cls: cls.__name__)
def test_files_of_format_1_open_and_predict_as_they_did(cls):
    """Never rewrite these files. For a new estimator, run this file to add one."""
    expected = json.loads((SAVED / "v1" / f"{cls.__name__}.json").read_text())
    model = wk.load(SAVED / "v1" / f"{cls.__name__}.model")
    np.testing.assert_allclose(outputs(model, expected["rows"]), expected["outputs"], rtol=1e-9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "format version 2.*Upgrade"),
        ({"format": "other"}, "another program"),
        ({"class": "load"}, "not one of this release's estimators"),
        ({"class": "os.system"}, "not one of this release's estimators"),
        ({"parameters": {"criterion": "x"}}, "criterion"),
        ({"schema": {"n_columns": 1, "names": None, "special": []}}, "a tree has"),
        ({"classes": {"labels": ["a"], "dtype": "object"}}, "a tree has an unknown class"),
        ({"classes": None}, "not a valid model file"),
    ],
)
def test_an_altered_header_is_refused(tmp_path, change, message):
    contents = members(SAVED / "v1" / "DecisionTreeClassifier.model")
    contents["model.json"] = json.dumps(json.loads(contents["model.json"]) | change)
    with pytest.raises(ValueError, match=message):
        wk.load(rewritten(tmp_path / "model", contents))


def test_pickles_and_files_that_unpack_to_more_are_refused(tmp_path):
    contents, pickled = members(SAVED / "v1" / "NaiveBayes.model"), io.BytesIO()
    np.save(pickled, np.array([{}], object))
    with pytest.raises(ValueError, match="not a valid model file"):
        wk.load(rewritten(tmp_path / "model", contents | {"means.npy": pickled.getvalue()}))
    with pytest.raises(ValueError, match="larger than the file"):
        wk.load(
            rewritten(tmp_path / "model", contents | {"x.npy": bytes(10**6)}, zipfile.ZIP_DEFLATED)
        )


@pytest.mark.parametrize("length", [0, 10, 900, -1])
def test_a_truncated_file_is_refused(tmp_path, length):
    (tmp_path / "model").write_bytes((SAVED / "v1" / "NaiveBayes.model").read_bytes()[:length])
    with pytest.raises(ValueError, match="damaged"):
        wk.load(tmp_path / "model")


@settings(max_examples=600)
@given(cls=st.sampled_from(ESTIMATORS), data=st.data())
@pytest.mark.filterwarnings("ignore")
def test_altered_arrays_are_refused_or_safe_to_use(tmp_path, cls, data):
    """Most telling in the run with bounds checks."""
    contents = members(SAVED / "v1" / f"{cls.__name__}.model")
    assume(arrays := [name for name in contents if name.endswith(".npy")])
    name = data.draw(st.sampled_from(arrays))
    content = bytearray(contents[name])
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(
        st.sampled_from([0, 1, 2, 3, 64, 127, 255])
    )
    try:
        model = wk.load(rewritten(tmp_path / "model", contents | {name: bytes(content)}))
    except ValueError as error:
        assert "model file" in str(error)  # noqa: PT017
    else:
        assert len(outputs(model, X)) == len(X)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    model, path = fitted(wk.NaiveBayes), tmp_path / "model"
    path.write_text("old")

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        wk.save(model, path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_parameters_keep_their_types(tmp_path):
    model = wk.DecisionTreeClassifier(
        class_weight={1: 2.0, 0: 1}, min_samples_leaf=np.int64(1), max_features=1.0
    )
    wk.save(model.fit([[0], [1]], [0, 1]), tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    assert (loaded.class_weight, type(loaded.max_features)) == ({1: 2.0, 0: 1}, float)


def test_parameters_changed_after_fitting_do_not_change_the_saved_model(tmp_path):
    model = fitted(wk.NaiveBayes).set_params(alpha=100)
    wk.save(model, tmp_path / "model")
    np.testing.assert_array_equal(outputs(wk.load(tmp_path / "model"), X), outputs(model, X))


def test_only_our_fitted_models_are_saved(tmp_path):
    with pytest.raises(TypeError, match="GaussianNB"):
        wk.save(GaussianNB(), tmp_path / "model")
    with pytest.raises(ValueError, match="not fitted"):
        wk.save(wk.NaiveBayes(), tmp_path / "model")


if __name__ == "__main__":
    for estimator in ESTIMATORS:
        if not (file := SAVED / "v1" / f"{estimator.__name__}.model").exists():
            wk.save(new := fitted(estimator), file)
            record = {"rows": X[:8].to_dicts(), "outputs": outputs(new, X[:8]).tolist()}
            file.with_suffix(".json").write_text(json.dumps(record) + "\n")
