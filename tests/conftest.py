from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings
from support import split_off

import workings as wk
from workings.cli.main import run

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


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(command):
        with pytest.raises(SystemExit) as stop:
            run(command.split() if isinstance(command, str) else list(map(str, command)))
        return Result(stop.value.code, *capsys.readouterr())

    return call
