"""What holds for the reasons of every classifier and regressor."""

import pickle
import warnings
from functools import cache

import numpy as np
import polars as pl
import pytest
from estimators import COUNTING, ESTIMATORS, make, target_for, with_any_of
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from support import mixed_table

import workings as wk
from workings.base.explaining import contributions_of
from workings.reasons.contributions import Question

SUPERVISED = [cls for cls in ESTIMATORS if hasattr(cls, "explain")]
every_model = pytest.mark.parametrize("cls", SUPERVISED)
TABLE, AMOUNTS = mixed_table(200)


def fit_quietly(model, X, y):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(X, y)


@cache
def fitted(cls):
    model = make(cls)
    return fit_quietly(model, TABLE, target_for(model, AMOUNTS))


def public_totals(model, X, reasons):
    """What the reasons say that they add up to, from the model's public methods."""
    if reasons.unit == "amount":
        return model.predict(X)
    if reasons.unit == "vote" and not hasattr(model, "predict_proba"):
        return model.predict(X) == reasons.labels
    rows, labels = np.arange(len(X)), model.classes_.searchsorted(reasons.labels)
    if reasons.rivals is None:
        return model.predict_proba(X)[rows, labels]
    rivals = model.classes_.searchsorted(reasons.rivals)
    if isinstance(model, wk.SVC) and len(model.classes_) == 3:
        by_pair = pickle.loads(pickle.dumps(model)).set_params(decision_function_shape="ovo")
        return by_pair.decision_function(X)[rows, labels + rivals - 1] * np.sign(rivals - labels)
    scores = (model.decision_function if reasons.unit == "score" else model.predict_log_proba)(X)
    scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
    return scores[rows, labels] - scores[rows, rivals]


def test_every_classifier_and_regressor_explains():
    models = [model for model in map(make, ESTIMATORS) if hasattr(model, "__sklearn_tags__")]
    assert [type(m) for m in models if is_classifier(m) or is_regressor(m)] == SUPERVISED


@every_model
def test_reasons_add_up_to_the_prediction(cls):
    model, X = fitted(cls), TABLE[:12]
    for label in [None, *getattr(model, "classes_", [])[:1]]:
        reasons = model.explain(X, label=label)
        assert reasons.columns == X.columns
        assert reasons.predictions.tolist() == model.predict(X).tolist()
        totals = reasons.base + reasons.effects.sum(axis=1)
        assert totals == pytest.approx(public_totals(model, X, reasons) * 1.0, abs=1e-9)
    assert max(map(len, repr(reasons).splitlines())) <= 80


@every_model
def test_a_row_has_the_same_reasons_alone_on_any_threads_and_once_saved(cls, tmp_path):
    model = fitted(cls)
    together = model.explain(TABLE[:18])
    wk.save(model, tmp_path / "saved.model")
    loaded = with_any_of(wk.load(tmp_path / "saved.model"), n_jobs=2)
    alone = loaded.explain(TABLE[17].select(TABLE.columns[::-1]))
    assert alone.effects[0] == pytest.approx(together.effects[17], abs=1e-12)
    assert alone.base[0] == pytest.approx(together.base[17], abs=1e-12)
    assert alone.main()[0].lines == together.main()[17].lines


@pytest.mark.parametrize("cls", [cls for cls in SUPERVISED if cls not in COUNTING])
def test_the_columns_that_made_the_target_are_its_reasons(cls):
    """Training has gaps that mean something, so a gap would be a misleading reference."""
    random = np.random.default_rng(0)
    is_common, size, noise = random.random(400) < 0.6, *random.normal(size=(2, 400))
    amounts = 2 * is_common + size
    hidden = np.flatnonzero(amounts > 3.2)
    X = pl.DataFrame({"plan": np.where(is_common, "a", "b"), "size": 50 + size, "noise": noise})
    X = X.with_columns(X[:, at].clone().scatter(hidden[at::2], None) for at in range(2))
    model = make(cls, sensitive="noise")
    y, label = (amounts > 1.2, True) if is_classifier(model) else (amounts, None)
    model, rows = fit_quietly(model, X, y), X.drop_nulls()[:24]
    plan, of_size, of_noise = model.explain(rows, label=label).effects.T
    assert plan[rows["plan"] == "a"].mean() > 0 > plan[rows["plan"] == "b"].mean()
    assert of_size[rows["size"] > 50.5].mean() > 0 > of_size[rows["size"] < 49.5].mean()
    assert np.abs(of_noise).mean() < min(np.abs(plan).mean(), np.abs(of_size).mean())


@every_model
def test_it_can_be_one_of_an_average(cls):
    model = fitted(cls)
    n_rows = 1 + len(getattr(model, "classes_", "abc"))
    X = TABLE[:n_rows]
    if is_regressor(model):
        classes, asked, expected = None, None, model.predict(X)
    else:
        classes, asked = np.array(["an unknown one", *model.classes_], object), np.arange(n_rows)
        votes = model.predict(X)[:, None] == model.classes_
        known = model.predict_proba(X) if hasattr(model, "predict_proba") else votes
        expected = np.append(0, known[1:].diagonal())
    found = contributions_of(model, Question(model._encode(X), asked), classes)
    assert found.base + found.parts.sum(axis=1) == pytest.approx(expected, abs=1e-9)


@every_model
def test_an_unfitted_model_says_so(cls):
    with pytest.raises(NotFittedError):
        make(cls).explain(TABLE)
