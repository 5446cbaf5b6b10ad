"""The autoencoder, against scikit-learn's regressor, principal components and plain NumPy."""

import datetime

import numpy as np
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPRegressor
from support import check_formulas, formula, mixed_table

import workings as wk
from workings.neural.epochs import Epochs

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 2)) @ RANDOM.normal(size=(2, 5)) + RANDOM.normal(0, 0.1, (300, 5))


@pytest.mark.parametrize(("encoder", "layers"), [(3, (3,)), ((6, 2), (6, 2, 6))])
def test_without_noise_it_is_a_regressor_of_its_own_input(encoder, layers):
    settings = {"max_iter": 8, "shuffle": False, "random_state": 0, "batch_size": 64}
    ours = wk.Autoencoder(encoder, noise=0, **settings).fit(X)
    peer = MLPRegressor(hidden_layer_sizes=layers, **settings).fit(X, X)
    np.testing.assert_allclose(ours.reconstruct(X), peer.predict(X), atol=1e-9)
    errors = ((peer.predict(X) - X) ** 2).mean(axis=1)
    np.testing.assert_allclose(ours.reconstruction_error(X), errors)
    assert ours.score(X) == pytest.approx(-errors.mean())
    code = X
    for weights, biases in list(zip(peer.coefs_, peer.intercepts_, strict=True))[
        : np.size(encoder)
    ]:
        code = np.maximum(code @ weights + biases, 0)
    np.testing.assert_allclose(ours.transform(X), code, atol=1e-9)
    np.testing.assert_allclose(ours.inverse_transform(code), peer.predict(X), atol=1e-9)


def test_a_linear_one_finds_the_principal_components():
    model = wk.Autoencoder(2, "identity", noise=0, alpha=0, solver="lbfgs", tol=1e-9, max_iter=900)
    pca = PCA(2).fit(X)
    rebuilt = model.set_params(random_state=0).fit(X).reconstruct(X)
    np.testing.assert_allclose(rebuilt, pca.inverse_transform(pca.transform(X)), atol=0.005)


def test_noise_hides_whole_columns_independently_and_afresh_at_each_step():
    table = mixed_table(4000, gaps=0)[0].select("colour", "length", "flag")
    model = wk.Autoencoder(2, noise=0.3, batch_size=4000, shuffle=False, max_iter=1, random_state=0)
    objective, start = model.fit_encoded(model._training_data(table, None, None))
    epochs, clean, hidden = Epochs(objective, start.copy_for("adam")), objective.examples[0], []
    for _ in range(2):
        epochs.take(epochs.order(1))
        inputs = epochs.descent.space.batch.features[:4000, :6]
        is_hidden = inputs != clean
        np.testing.assert_allclose(inputs, np.where(is_hidden, clean.mean(0), clean), atol=1e-12)
        assert (is_hidden[:, :4] == is_hidden[:, :1]).all()
        hidden += list(is_hidden[:, 3:].T)
    np.testing.assert_allclose(np.mean(hidden, axis=1), 0.3, atol=0.025)
    np.testing.assert_allclose(np.corrcoef(hidden), np.eye(6), atol=0.05)


def test_noise_teaches_it_to_fill_a_gap_from_the_other_columns():
    with_gap, errors = X.copy(), {}
    with_gap[:, 0] = np.nan
    for noise in (0, 0.3):
        model = wk.Autoencoder(20, noise=noise, learning_rate_init=0.01, random_state=0).fit(X)
        errors[noise] = np.mean((model.reconstruct(with_gap)[:, 0] - X[:, 0]) ** 2)
    assert errors[0.3] < min(errors[0] / 2, X[:, 0].var() / 4)


def test_single_epochs_a_file_and_more_threads_all_give_the_same_weights(tmp_path):
    rows, settings = np.tile(X, (2, 8)), {"random_state": 0, "dropout": 0.1}
    whole = wk.Autoencoder(max_iter=3, n_jobs=1, **settings).fit(rows)
    wk.save(wk.Autoencoder(n_jobs=3, **settings).partial_fit(rows), tmp_path / "model")
    resumed = wk.load(tmp_path / "model").partial_fit(rows).partial_fit(rows)
    np.testing.assert_array_equal(resumed.coefs_[0], whole.coefs_[0])


def test_rows_come_back_in_their_own_columns_labels_units_and_gaps():
    days = [datetime.datetime(2020, 1, 1) + datetime.timedelta(7 * day) for day in range(40)]
    table = mixed_table(40)[0].with_columns(pl.col("length") * 1e6, day=pl.Series(days), no=None)
    model = wk.Autoencoder(14, "identity", noise=0, alpha=0, solver="lbfgs", tol=1e-10)
    rebuilt = model.set_params(random_state=0, max_iter=500).fit(table).reconstruct(table)
    assert rebuilt.select("colour", "size").equals(table.select("colour", "size"))
    assert rebuilt["flag"].to_list() == [v if v is None else str(v) for v in table["flag"]]
    assert rebuilt["no"].null_count() == 40
    np.testing.assert_allclose(rebuilt["length"], table["length"], rtol=0.01)
    assert (rebuilt["day"] - table["day"]).abs().max() < datetime.timedelta(1)
    frame = table.to_pandas().iloc[5:9]
    assert model.reconstruct(frame).index.tolist() == [5, 6, 7, 8]


def test_early_stopping_keeps_the_epoch_with_the_least_held_out_error():
    model = wk.Autoencoder(3, early_stopping=True, random_state=0, max_iter=20).fit(X)
    assert model.validation_scores_[0] < model.best_validation_score_ < 0


def test_the_working_shows_the_noise_and_the_error(penguins):
    table, model = penguins[0][:3, :3], wk.Autoencoder(2, noise=0.9, random_state=0, max_iter=3)
    check_formulas(working := model.show_fit(table))
    assert "Noise hides 'bill_length_mm'" in str(working)
    error = formula(model.show_prediction(table[1]), "error").expression.evaluate()
    assert error == pytest.approx(model.reconstruction_error(table)[1])


def test_bad_settings_and_codes_are_refused():
    with pytest.raises(ValueError, match="noise=0"):
        wk.Autoencoder(solver="lbfgs").fit(X)
    with pytest.raises(ValueError, match="at least one"):
        wk.Autoencoder(()).fit(X)
    with pytest.raises(ValueError, match="A code has 2 numbers, but X has 5"):
        wk.Autoencoder(2, max_iter=1).fit(X).inverse_transform(X)
