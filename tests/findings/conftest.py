import pytest

from tests.helpers import local_cohort


@pytest.fixture(scope="session")
def with_dna(simulated, tmp_path_factory):
    """The simulated cohort after `run` with every input. Read only."""
    cohort = local_cohort(tmp_path_factory.mktemp("findings") / "store")
    inputs = {name: getattr(simulated, name) for name in ("gtf", "fasta", "sites", "dna")}
    cohort.run(simulated.sheet, **inputs)
    return cohort
