"""Counting beside `samtools view -c` and the tools that give one of its outputs each.

Needs samtools, megadepth, featureCounts and bcftools. Each figure is the CPU time for 5 million
reads less that for 10,000, which removes start-up, and the least of several alternating runs.
"""

import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pysam

from benchmarks.measure import SPLICERY, cpu_of
from splicery import Cohort
from splicery.pipeline.simulation import Scenario, simulate_cohort

FRAGMENTS = {"small": 5_000, "large": 2_505_000}
REPEATS = 3


def prepare(folder: Path, fragments: int) -> None:
    scenario = Scenario(samples=1, genes=10_000, fragments=fragments, events=0, compression_level=6)
    simulated = simulate_cohort(scenario, folder)
    pysam.index(str(simulated.bams[0]))
    cohort = Cohort(folder / "store", workers=0, progress=False)
    cohort.count(simulated.sheet)
    # featureCounts gets the windows in which FRASER counts non-split reads.
    sites = cohort.table("sites")
    windows = sites.assign(start=sites["start"] - 4, end=sites["end"] + 4, strand="+")
    windows[["seqnames", "start", "end", "strand"]].to_csv(folder / "sites.saf", sep="\t")


def commands(folder: Path) -> dict[str, tuple[object, ...]]:
    bam, out, sites = folder / "bams/sample1.bam", folder / "out", folder / "sites.vcf"
    count = *SPLICERY, "count", folder / "samples.tsv", out / "store", "--sites", sites
    windows = "-F", "SAF", "-a", folder / "sites.saf", "-O", "--minOverlap", 10
    pileup = "-f", folder / "genome.fa", "-T", sites, "-a", "AD", "-B", "-I", "-d", 100_000
    return {
        "samtools view -c": ("samtools", "view", "-c", bam),
        "splicery count": (*count, "--workers", 1),
        "megadepth": ("megadepth", bam, "--all-junctions", "--prefix", out / "megadepth"),
        "featureCounts": (
            "featureCounts",
            "-p",
            "--countReadPairs",
            *windows,
            "-o",
            out / "f",
            bam,
        ),
        "bcftools mpileup": ("bcftools", "mpileup", *pileup, "-Ou", "-o", out / "pileup", bam),
    }


def main(root: Path) -> None:
    for size, fragments in FRAGMENTS.items():
        if not (root / size / "sites.saf").exists():
            prepare(root / size, fragments)
    times = defaultdict(list)
    for repeat in range(REPEATS):
        for size in FRAGMENTS:
            # The slow peers run once.
            for tool, command in list(commands(root / size).items())[: 2 if repeat else None]:
                shutil.rmtree(root / size / "out", ignore_errors=True)
                (root / size / "out").mkdir()
                times[tool, size].append(cpu_of(*command))
    net = {tool: min(times[tool, "large"]) - min(times[tool, "small"]) for tool in commands(root)}
    for tool, seconds in net.items():
        ratio, start_up = seconds / net["samtools view -c"], min(times[tool, "small"])
        print(f"{tool:18} {seconds:6.2f} s {ratio:6.2f}x   start-up {start_up:.2f} s")
    print(f"splicery --help    {min(cpu_of(*SPLICERY, '--help') for _ in range(REPEATS)):6.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
