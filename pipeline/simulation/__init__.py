"""Simulated cohorts with known splicing events, for the demo, the tests and the benchmarks."""

from splicery.pipeline.simulation.cohort import (
    SimulatedCohort,
    simulate_cohort,
    write_reads,
    write_references,
)
from splicery.pipeline.simulation.scenario import EVENT_KINDS, PROTOCOLS, Scenario

__all__ = [
    "EVENT_KINDS",
    "PROTOCOLS",
    "Scenario",
    "SimulatedCohort",
    "simulate_cohort",
    "write_reads",
    "write_references",
]
