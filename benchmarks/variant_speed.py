"""CPU time and memory of `score`, beside `bcftools view` on the same VCF.

Variants lie within 100 bases of a splice site, so all are scored; one in ten is an indel. The
genome is the real genes, copied 40 times, so that exons are about as far apart as an exome's.
"""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pysam

from benchmarks.measure import SHARED, SPLICERY, cpu_of
from splicery.storage.formats.annotation import read_annotation
from splicery.storage.formats.fasta import Genome

GENES = SHARED / "variants" / "genes"
COPIES = 40
SIZES = (1_000, 101_000, 1_001_000)
HEADER = "##fileformat=VCFv4.2\n{}#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


def write_references(folder: Path, sequences: dict[str, str]) -> None:
    gtf = pd.read_csv(GENES / "genes.gtf.gz", sep="\t", header=None)
    with (folder / "genome.fa").open("w") as fasta, (folder / "genes.gtf").open("w") as genes:
        for name, sequence in sequences.items():
            fasta.write(f">{name}\n{sequence * COPIES}\n")
            for copy in range(COPIES):
                own = gtf[gtf[0] == name].copy()
                own[[3, 4]] += copy * len(sequence)
                own[8] = own[8].str.replace('_id "', f'_id "{copy}_')
                own.to_csv(genes, sep="\t", header=False, index=False, quoting=3)
    pysam.faidx(str(folder / "genome.fa"))


def write_vcf(path: Path, sequences: dict[str, str], count: int) -> None:
    rng, introns = np.random.default_rng(0), read_annotation(GENES / "genes.gtf.gz").introns()
    drawn = introns.sample(count, replace=True, random_state=rng)
    lengths = drawn["contig"].map({name: len(text) for name, text in sequences.items()})
    at = np.where(rng.random(count) < 0.5, drawn["start"], drawn["end"])
    at += rng.integers(-100, 100, count) + rng.integers(COPIES, size=count) * lengths.to_numpy()
    drawn = drawn.assign(at=at, kind=rng.integers(20, size=count)).sort_values(["contig", "at"])
    with path.open("w") as vcf:
        vcf.write(HEADER.format("".join(f"##contig=<ID={name}>\n" for name in sequences)))
        for contig, at, kind in drawn[["contig", "at", "kind"]].itertuples(index=False):
            start = at % len(sequences[contig])
            bases = sequences[contig][start : start + 3]
            other = "ACGT".replace(bases[0], "")[kind % 3]
            ref, alt = {0: (bases, bases[0]), 1: (bases[0], bases)}.get(kind, (bases[0], other))
            vcf.write(f"{contig}\t{at + 1}\t.\t{ref}\t{alt}\t.\tPASS\t.\n")


def score(folder: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes, all in one process."""
    inputs = ["variants.vcf", "--gtf", "genes.gtf", "--fasta", "genome.fa", "-o", "scores.tsv"]
    command = [*SPLICERY, "score", *inputs, "--workers", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    genome = Genome(GENES / "genes.fa.gz")
    sequences = {name: genome.sequence(name).tobytes().decode() for name in genome.lengths}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder, vcf = Path(scratch), Path(scratch, "variants.vcf")
        write_references(folder, sequences)
        # The first run also compiles.
        for count in (SIZES[0], *SIZES):
            write_vcf(vcf, sequences, count)
            baseline = np.mean([cpu_of("bcftools", "view", vcf) for _ in range(10)])
            rows.append((count, *score(folder), baseline))
    table = pd.DataFrame(rows[1:], columns=["variants", "cpu", "peak_mb", "bcftools"])
    extra = table - table.iloc[0]
    table["us_per_variant"] = 1e6 * extra["cpu"] / extra["variants"]
    table["times_bcftools"] = extra["cpu"] / extra["bcftools"]
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
