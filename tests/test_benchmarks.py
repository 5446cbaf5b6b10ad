"""The benchmark still runs. Its times are never tested."""

import pytest

from benchmarks.jobs import JOBS
from benchmarks.measure import measure


@pytest.mark.parametrize("contender", ["workings", "scikit-learn"])
@pytest.mark.parametrize(
    "job", [job for job in JOBS if job.table == "iris" and job.model == "tree"], ids=str
)
def test_a_job_is_measured_and_judged(job, contender):
    assert 0.9 < measure(job, contender, None, seconds=0).quality < 1
