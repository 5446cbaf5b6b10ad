import numpy as np
import polars as pl
import pytest


def applicants(n_rows, seed):
    """Men were hired more often, and `hobby` gives sex away."""
    random = np.random.default_rng(seed)
    is_man, skill = random.random(n_rows) < 0.6, random.normal(size=n_rows)
    likes_darts = random.random(n_rows) < np.where(is_man, 0.92, 0.08)
    X = pl.DataFrame(
        {
            "sex": np.where(is_man, "man", "woman"),
            "region": random.choice(["north", "south", "west"], n_rows),
            "skill": skill,
            "hobby": np.where(likes_darts, "darts", "netball"),
            "age": random.integers(18, 70, n_rows),
        }
    )
    is_hired = 2 * skill + 1.8 * is_man - 1.5 + random.logistic(size=n_rows) > 0
    return X, pl.Series("hired", np.where(is_hired, "Yes", "No"))


@pytest.fixture(scope="session")
def past():
    return applicants(6000, 0)


@pytest.fixture(scope="session")
def future():
    return applicants(20_000, 1)


@pytest.fixture(scope="session")
def few():
    return applicants(600, 2)
