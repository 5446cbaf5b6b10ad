"""The benchmark still runs. Its times are never tested."""

import pytest

from benchmarks.jobs import all_jobs
from benchmarks.measure import measure


@pytest.mark.parametrize("contender", ["workings", "scikit-learn"])
@pytest.mark.parametrize(
    "job", [name for name in all_jobs() if name.startswith("tree") and "iris" in name]
)
def test_a_job_is_measured_and_judged(job, contender):
    assert 0.9 < measure(job, contender, None, seconds=0).quality < 1
