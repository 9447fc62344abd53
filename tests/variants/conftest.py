import pytest

from splicery.pipeline.simulation import EVENT_KINDS, Scenario, write_references
from tests.variants.toy import Toy


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    return Toy(tmp_path_factory.mktemp("toy"))


@pytest.fixture(scope="session")
def references(tmp_path_factory):
    """A simulated genome, its genes and its cohort's VCF, without reads."""
    scenario = Scenario(samples=12, genes=40, events=16, event_kinds=EVENT_KINDS)
    return write_references(scenario, tmp_path_factory.mktemp("references"))
