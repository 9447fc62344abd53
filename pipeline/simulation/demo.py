"""The demo: a simulated cohort, and how its calls compare with what was planted."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from splicery.pipeline.job import Job
from splicery.pipeline.simulation.cohort import SimulatedCohort, write_reads, write_references
from splicery.pipeline.simulation.scenario import Scenario
from splicery.storage.errors import SpliceryError, some_of

MARKER = "planted.tsv"


@dataclass(frozen=True, repr=False)
class DemoReport:
    events: pd.DataFrame
    """What was planted, each with its best call."""
    other_calls: int

    def __repr__(self) -> str:
        found = self.events["padjust"].notna()
        shown = self.events.assign(found=found.map({True: "yes", False: "no"}))
        numbers = {"padjust": "{:.1e}".format, "deltaPsi": "{:+.2f}".format}
        return (
            f"{shown.to_string(index=False, na_rep='', formatters=numbers)}\n\n"
            f"Found {found.sum()} of {len(found)} planted events, and made {self.other_calls} "
            "other calls."
        )


def simulate(job: Job, folder: Path, seed: int) -> SimulatedCohort:
    """Write the cohort's files, unless that would replace some that are not a demo's."""
    scenario = Scenario(seed=seed)
    own = ("bams", "dna.vcf", "genes.gtf", "genome.fa", "samples.tsv", "sites.vcf")
    if not (folder / MARKER).exists() and (taken := [n for n in own if (folder / n).exists()]):
        raise SpliceryError(f"{folder} already has {some_of(taken)}; give the demo a new folder")
    cohort = write_references(scenario, folder.absolute())
    task = partial(write_reads, scenario, folder.absolute())
    job.runner.map("Simulating reads", task, range(scenario.samples))
    return cohort


def compare(planted: pd.DataFrame, calls: pd.DataFrame) -> DemoReport:
    """A call finds an event if it has the event's sample and gene."""
    calls = calls.rename(columns={"sampleID": "sample", "hgncSymbol": "gene"})
    keys = ["sample", "gene"]
    events = planted.drop_duplicates(keys)
    place = events["seqnames"] + ":" + events["start"].astype(str) + "-" + events["end"].astype(str)
    events = events[keys].assign(planted=events["kind"], junction=place)
    best = calls.drop_duplicates(keys)[[*keys, "deltaPsi", "padjust"]]
    others = len(calls) - len(calls.merge(events, on=keys))
    return DemoReport(events.merge(best, on=keys, how="left"), others)
