import pytest
from hypothesis import HealthCheck, settings
from support import split_off

import workings as wk

# No deadline, since the first example may compile.
settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def weather():
    return split_off(wk.load_sample("weather"))


@pytest.fixture(scope="session")
def penguins():
    return split_off(wk.load_sample("penguins"), "species")
