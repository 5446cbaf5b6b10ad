"""Networks learn what scikit-learn's do, follow the true gradient, and can stop and go on."""

import copy
import pickle

import numpy as np
import pytest
from sklearn import neural_network
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import workings as wk

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(230, 5))
MASSES = RANDOM.uniform(0.2, 3, len(X))
AMOUNTS = X[:, 0] * X[:, 1] + X[:, 2]
TASKS = {
    "two classes": ("MLPClassifier", {}, AMOUNTS > 0),
    "five classes": ("MLPClassifier", {}, X.argmax(axis=1)),
    "amounts": ("MLPRegressor", {}, AMOUNTS),
    "counts": ("MLPRegressor", {"loss": "poisson"}, np.floor(np.abs(AMOUNTS))),
}
TEXTBOOK_TASKS = {
    "two sigmoid classes": ("MLPClassifier", {"loss": "squared_error"}, AMOUNTS > 0),
    "five sigmoid classes": ("MLPClassifier", {"loss": "squared_error"}, X.argmax(axis=1)),
    "sigmoid amounts": ("MLPRegressor", {"output_activation": "sigmoid"}, np.tanh(AMOUNTS) ** 2),
    "tanh amounts": ("MLPRegressor", {"output_activation": "tanh"}, np.tanh(AMOUNTS)),
}
ACTIVATIONS = {
    "identity": lambda z: z,
    "logistic": lambda z: 1 / (1 + np.exp(-z)),
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
}
PLAIN_STEPS = {"solver": "sgd", "momentum": 0, "shuffle": False}


def build(task, library=wk, **parameters):
    name, own, y = (TASKS | TEXTBOOK_TASKS)[task]
    return getattr(library, name)(**{"random_state": 0} | own | parameters), y


def weights_of(model):
    return np.concatenate([array.ravel() for array in (*model.coefs_, *model.intercepts_)])


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("masses", [None, MASSES], ids=["unweighted", "weighted"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"hidden_layer_sizes": (), "beta_1": 0.5, "beta_2": 0.9, "epsilon": 1e-3},
        {"hidden_layer_sizes": (64, 201, 3), "activation": "tanh", "alpha": 2.0},
        {"hidden_layer_sizes": 7, "activation": "identity", "batch_size": 1},
        {"solver": "sgd", "activation": "logistic", "batch_size": 33},
        {"solver": "sgd", "nesterovs_momentum": False, "momentum": 0.5},
        {"solver": "sgd", "learning_rate": "invscaling", "power_t": 0.2},
        {"solver": "sgd", "learning_rate": "adaptive", "tol": 1, "n_iter_no_change": 1},
        {"tol": 0.1, "n_iter_no_change": 3},
    ],
    ids=str,
)
def test_the_same_weights_as_scikit_learn(task, masses, parameters):
    ours, theirs = (
        model.fit(X, y, masses)
        for library in (wk, neural_network)
        for model, y in [build(task, library, shuffle=False, max_iter=15, **parameters)]
    )
    np.testing.assert_allclose(weights_of(ours), weights_of(theirs), atol=1e-10, rtol=0)
    np.testing.assert_allclose(ours.loss_curve_, theirs.loss_curve_, rtol=1e-10)
    for name in ("n_iter_", "t_", "n_layers_", "n_outputs_", "out_activation_"):
        assert getattr(ours, name) == getattr(theirs, name)
    assert (ours.loss_, ours.best_loss_) == pytest.approx((theirs.loss_, theirs.best_loss_))
    for method in {"predict", "predict_proba"} & set(dir(theirs)):
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)


@pytest.mark.parametrize("task", TASKS)
def test_lbfgs_takes_the_same_path_as_scikit_learn(task):
    parameters = {"solver": "lbfgs", "activation": "tanh", "alpha": 0.5, "max_iter": 12}
    (ours, y), (theirs, _) = (build(task, lib, **parameters) for lib in (wk, neural_network))
    ours.fit(X, y, MASSES), theirs.fit(X, y, MASSES)
    np.testing.assert_allclose(weights_of(ours), weights_of(theirs), atol=1e-8)
    assert (ours.loss_, ours.n_iter_) == pytest.approx((theirs.loss_, theirs.n_iter_))


def objective(model, y, coefs, intercepts):
    """The loss as a textbook writes it, with no code of the library's."""
    values = X
    for weights, biases in zip(coefs[:-1], intercepts, strict=False):
        values = ACTIVATIONS[model.activation](values @ weights + biases)
    z = values @ coefs[-1] + intercepts[-1]
    t = np.eye(5)[y] if z.shape[1] == 5 else y[:, None]
    if model.loss == "squared_error":
        losses = (ACTIVATIONS[model.out_activation_](z) - t) ** 2 / 2
    elif model.loss == "poisson":
        losses = np.exp(z) - t * z
    elif z.shape[1] == 1:
        losses = np.log1p(np.exp(z)) - t * z
    else:
        losses = -t * np.log(np.exp(z) / np.exp(z).sum(axis=1, keepdims=True))
    penalty = model.alpha / 2 * sum((weights**2).sum() for weights in coefs)
    return (MASSES @ losses.sum(axis=1) + penalty) / MASSES.sum()


def assert_step_follows_slopes(start, moved, loss):
    """After one step at rate 1, each weight has moved by minus its gradient."""
    for array, after in zip(start, (*moved.coefs_, *moved.intercepts_), strict=True):
        for at in np.ndindex(array.shape):
            middle, losses = array[at], []
            for array[at] in (middle + 1e-6, middle - 1e-6):
                losses.append(loss())
            array[at] = middle
            assert middle - after[at] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-8)


@pytest.mark.parametrize("task", TASKS | TEXTBOOK_TASKS)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_equal_finite_differences(task, activation):
    settings = {"hidden_layer_sizes": (4, 3), "activation": activation, "alpha": 0.7}
    model, y = build(task, max_iter=1, batch_size=len(X), **settings, **PLAIN_STEPS)
    coefs, intercepts = copy.deepcopy((model.fit(X, y).coefs_, model.intercepts_))
    model.set_params(coefs_init=coefs, intercepts_init=intercepts, learning_rate_init=1.0)
    model.fit(X, y, MASSES)
    assert_step_follows_slopes(
        coefs + intercepts, model, lambda: objective(model, y, coefs, intercepts)
    )


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_with_dropout_equal_finite_differences(activation):
    settings = {"hidden_layer_sizes": (4, 3), "activation": activation, "dropout": 0.3}
    model, y = build("five classes", max_iter=1, batch_size=len(X), **settings, **PLAIN_STEPS)
    coefs, intercepts = copy.deepcopy((model.fit(X, y).coefs_, model.intercepts_))
    model.set_params(coefs_init=coefs, intercepts_init=intercepts, learning_rate_init=1.0)
    # The seed drops the same units each time, and the loss of one step is taken before it.
    assert_step_follows_slopes(
        coefs + intercepts, clone(model).fit(X, y), lambda: model.fit(X, y).loss_
    )


def test_dropout_silences_its_share_and_keeps_the_mean():
    """Each of 50 units gives 1, so the output is a binomial count over 50·(1 − dropout)."""
    start = {"coefs_init": [np.zeros((1, 50)), np.full((50, 1), 1 / 50)]}
    start["intercepts_init"] = [np.ones(50), [0]]
    model = wk.MLPRegressor(hidden_layer_sizes=50, dropout=0.2, alpha=0, max_iter=2, **start)
    model.set_params(learning_rate_init=1e-12, random_state=0, shuffle=False)
    model.fit(np.zeros((20_000, 1)), np.ones(20_000))
    assert model.loss_curve_ == pytest.approx([0.2 / 0.8 / 50 / 2] * 2, rel=0.04)
    assert model.loss_curve_[0] != pytest.approx(model.loss_curve_[1], rel=1e-4)
    assert model.predict([[0]]) == pytest.approx(1)


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_iter": 1000},
        {"hidden_layer_sizes": 4, "activation": "tanh", "solver": "lbfgs"},
        {"hidden_layer_sizes": 3, "activation": "sigmoid", "loss": "squared_error", "tol": 0}
        | {"batch_size": 1, "learning_rate_init": 2, "max_iter": 3000, **PLAIN_STEPS},
    ],
    ids=["adam", "lbfgs", "textbook"],
)
def test_xor_is_learned(parameters):
    corners, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = wk.MLPClassifier(random_state=0, **parameters).fit(corners, y)
    np.testing.assert_allclose(model.predict_proba(corners)[:, 1], y, atol=0.1)


def through_a_file(model, path):
    wk.save(model, path / "model")
    return wk.load(path / "model")


@pytest.mark.parametrize("task", ["five classes", "amounts"])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"dropout": 0.3, "scale": True}, {"solver": "sgd", "learning_rate": "invscaling"}],
    ids=str,
)
def test_six_single_epochs_equal_one_fit_of_six(task, parameters, tmp_path):
    whole, y = build(task, max_iter=6, batch_size=50, **parameters)
    partial, saved, pickled = clone(whole), clone(whole), clone(whole)
    warm = clone(whole).set_params(max_iter=1, warm_start=True)
    for _ in range(6):
        partial.partial_fit(X, y)
        warm.fit(X, y)
        saved = through_a_file(saved.partial_fit(X, y), tmp_path)
        pickled = pickle.loads(pickle.dumps(pickled.partial_fit(X, y)))
    whole.fit(X, y)
    for model in (partial, warm, saved, pickled):
        np.testing.assert_array_equal(weights_of(model), weights_of(whole))
        assert (model.loss_curve_, model.t_) == (whole.loss_curve_, whole.t_)


@pytest.mark.parametrize("parameters", [{"dropout": 0.2}, {"solver": "lbfgs"}], ids=str)
def test_a_seed_fixes_the_result_for_any_thread_count(parameters):
    model, y = build("five classes", hidden_layer_sizes=(200, 30), max_iter=20, **parameters)
    alone, *shared = (clone(model).set_params(n_jobs=n).fit(X, y) for n in (1, 2, 3, 5))
    for other in shared:
        np.testing.assert_array_equal(weights_of(other), weights_of(alone))
        assert other.loss_curve_ == alone.loss_curve_
    assert model.set_params(random_state=1).fit(X, y).loss_ != alone.loss_


def test_shuffling_takes_each_row_once_in_a_new_order():
    """At rate 1 the bias is the last target seen, and at a tiny rate the loss is every row's."""
    model = wk.MLPRegressor(hidden_layer_sizes=(), batch_size=1, alpha=0, random_state=0)
    model.set_params(**PLAIN_STEPS | {"shuffle": True, "intercepts_init": [[0]]})
    zeros, y = np.zeros((5, 1)), np.array([1.0, 10, 100, 1000, 10_000])
    losses = clone(model).set_params(learning_rate_init=1e-15).fit(zeros, y).loss_curve_
    assert losses == pytest.approx([np.mean(y**2) / 2] * len(losses), rel=1e-11)
    model.set_params(learning_rate_init=1)
    assert {model.partial_fit(zeros, y).intercepts_[0][0] for _ in range(60)} == set(y)


@pytest.mark.parametrize("task", ["five classes", "amounts"])
def test_early_stopping_keeps_the_best_epoch(task):
    model, y = build(task, early_stopping=True, learning_rate_init=0.1, validation_fraction=0.3)
    scores = model.set_params(tol=0, max_iter=2000).fit(X, y, MASSES).validation_scores_
    best = int(np.argmax(scores)) + 1
    assert best < len(scores) == model.n_iter_ < 2000
    assert (model.best_validation_score_, model.best_loss_) == (max(scores), None)
    assert 0.8 < max(scores) <= 1
    assert model.t_ == 161 * model.n_iter_
    stopped_there = clone(model).set_params(max_iter=best).fit(X, y, MASSES)
    np.testing.assert_array_equal(weights_of(model), weights_of(stopped_there))


def test_validation_rows_are_not_trained_on():
    noise = np.random.default_rng(1).normal(size=(200, 100))
    model, _ = build("two classes", early_stopping=True, validation_fraction=0.5)
    model.set_params(n_iter_no_change=np.inf).fit(noise, np.arange(200) % 2)
    assert model.loss_ < 0.05
    assert model.best_validation_score_ < 0.7


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
@pytest.mark.filterwarnings("error")
def test_not_converging_is_reported(solver):
    model, y = build("amounts", solver=solver, max_iter=3)
    with pytest.warns(ConvergenceWarning, match="not converged after 3 .* Raise max_iter"):
        model.fit(X, y)
    assert model.set_params(max_iter=200, tol=0.5).fit(X, y).n_iter_ < 200
