import pytest

from benchmarks.correction_cohorts import simulate, table_cohort


@pytest.fixture(scope="session")
def experiment():
    return simulate(1500)


@pytest.fixture
def cohort(experiment, tmp_path):
    return table_cohort(tmp_path, experiment.sizes, experiment.counts, experiment.sheet)
