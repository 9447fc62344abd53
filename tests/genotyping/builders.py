"""Cohorts made from allele tables, which need no reads."""

import numpy as np
import pandas as pd

from tests.helpers import local_cohort


def draw_people(people, sites, seed=0):
    """Frequencies, and genotypes by person and site."""
    rng = np.random.default_rng(seed)
    frequency = rng.uniform(0.1, 0.9, sites).round(3)
    return frequency, rng.binomial(2, frequency, (people, sites))


def alt_shares(genotypes, rng):
    balanced = rng.beta(0.48 * 40, 0.52 * 40, len(genotypes))
    return np.choose(genotypes, [0.001, balanced, 0.999])


def draw_counts(shares, rng, depth=60):
    total = rng.poisson(depth, len(shares))
    alt = rng.binomial(total, shares)
    return total - alt, alt


def write_counts(path, ref, alt, positions=None):
    positions = 100 * np.arange(1, len(ref) + 1) if positions is None else positions
    table = pd.DataFrame({"contig": "chr1", "position": positions, "variantID": "."})
    table = table.assign(
        refAllele="A", altAllele="G", refCount=np.array(ref), altCount=np.array(alt)
    )
    path.parent.mkdir(exist_ok=True)
    table.to_csv(path, sep="\t", index=False)
    return path


def write_vcf(path, frequency, genotypes=None):
    """Sites as `write_counts` places them. Contigs are in another style on purpose."""
    genotypes = genotypes or {}
    columns = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO" + "\tFORMAT" * bool(genotypes)
    lines = ["##fileformat=VCFv4.2", "\t".join([columns, *genotypes])]
    for site, share in enumerate(frequency):
        calls = [("0/0", "0/1", "1/1")[own[site]] for own in genotypes.values()]
        fixed = f"1\t{100 * site + 100}\t.\tA\tG\t.\t.\tAF={share}" + "\tGT" * bool(calls)
        lines.append("\t".join([fixed, *calls]))
    path.write_text("\n".join(lines) + "\n")
    return path


def cohort_of(folder, counts):
    """From a mapping of samples to their REF and ALT counts."""
    cohort = local_cohort(folder / "store")
    cohort.import_alleles([write_counts(folder / f"{name}.tsv", *c) for name, c in counts.items()])
    return cohort


def sequenced(folder, people, seed=1):
    rng = np.random.default_rng(seed)
    return cohort_of(folder, {n: draw_counts(alt_shares(g, rng), rng) for n, g in people.items()})


def copies_called(cohort):
    """By site and sample; negative where there is no call."""
    return cohort.genotypes()["call_genotype"].to_numpy().sum(axis=2).clip(-1)
