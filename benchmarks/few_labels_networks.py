"""Augmentation, pre-training and transfer, for `few_labels`.

The settings were chosen on seeds from 100 up.
"""

from dataclasses import replace
from functools import cache, partial

import workings as wk
from benchmarks.few_labels import FEW, Study

_SETTINGS = {"scale": True, "learning_rate_init": 0.005, "tol": 1e-3}
# The related task predicts this column from the others. For letter, it is the letters A to M.
_RELATED = {
    "adult": "marital-status",
    "mushroom": "odor",
    "shuttle": "V1",
    "spambase": "charExclamation",
}
_SOURCE_ROWS = 2000


def _network(seed, **settings):
    return wk.MLPClassifier(random_state=seed, **_SETTINGS, **settings)


def _augmented(make, draw):
    X, y = draw.few_labels()
    model = wk.Augmenter(make(draw.seed), random_state=draw.seed)
    return draw.accuracy(make(draw.seed).fit(X, y)), draw.accuracy(model.fit(X, y))


@cache
def _autoencoder(draw):
    X, y = draw.few_labels()
    return wk.Autoencoder(random_state=draw.seed, **_SETTINGS).fit(X), draw, X, y


def _letters(draw, wanted):
    pool, test = wanted(draw.y), wanted(draw.y_test)
    X, y, X_test = draw.X.filter(pool), draw.y.filter(pool), draw.X_test.filter(test)
    return replace(draw, X=X, y=y, X_test=X_test, y_test=draw.y_test.filter(test))


@cache
def _related_network(draw):
    if draw.name == "letter":
        early, late = _letters(draw, lambda y: y <= "M"), _letters(draw, lambda y: y > "M")
        source = _network(draw.seed).fit(early.X[:_SOURCE_ROWS], early.y[:_SOURCE_ROWS])
        return source, late, *late.few_labels(FEW["letter"] // 2)
    rows = draw.X[:_SOURCE_ROWS]
    column = rows[_RELATED[draw.name]]
    kind = wk.MLPRegressor if column.dtype.is_numeric() else wk.MLPClassifier
    source = kind(random_state=draw.seed, **_SETTINGS).fit(rows.drop(column.name), column)
    return source, draw, *draw.few_labels()


def _started_from(source_for, frozen_layers, draw):
    source, draw, X, y = source_for(draw)
    model = _network(draw.seed, pretrained=source, frozen_layers=frozen_layers)
    return draw.accuracy(_network(draw.seed).fit(X, y)), draw.accuracy(model.fit(X, y))


_MODELS = {
    "MLP": _network,
    "forest": lambda seed: wk.RandomForestClassifier(random_state=seed),
    "logistic": lambda seed: wk.LogisticRegression(scale=True),
}
STUDIES = [
    *(
        Study(f"augmentation, {name}", "the labelled rows", partial(_augmented, make))
        for name, make in _MODELS.items()
    ),
    *(
        Study(f"pre-training, {name}, {how}", "an MLP from random", partial(_started_from, make, n))
        for name, make in (("autoencoder", _autoencoder), ("related task", _related_network))
        for n, how in enumerate(("fine-tuned", "frozen"))
    ),
]
