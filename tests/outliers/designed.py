"""A cohort of count tables with one event of each shape, at known places."""

import numpy as np
import pandas as pd

from tests.helpers import PLACE, local_cohort

NAMES = ["007", "NA", "stop", "=1+1", "a,b", *(f"s{n:02}" for n in range(5, 40))]
GENES = 40
EXONS = [(1, 200), (1001, 1100), (2001, 2090), (3001, 3120), (4001, 4200)]
INTRONS = [(201, 1000), (1101, 2000), (2091, 3000), (3121, 4000)]
CODING = (1051, 4100)
EVENTS = [
    # gene, sample, share, the introns lost, the junctions gained
    (0, "007", 1.0, [1], [(1101, 1500), (1601, 2000)]),
    (1, "NA", 0.5, [1, 2], [(1101, 3000)]),
    (2, "stop", 0.5, [1], [(1131, 2000)]),
    (3, "=1+1", 0.5, [1], [(1081, 2000)]),
    (4, "a,b", 0.6, [2], []),
    (5, "s05", 0.5, [1, 2, 3], [(1101, 4000)]),
    (6, "s06", 0.5, [0], [(201, 990)]),
    (1, "s07", 0.6, [1, 2], [(1101, 3000)]),
]


def offset(gene):
    return 10_000 * gene


def strand_of(gene):
    return "+-"[gene % 2]


def draw_counts(seed=0, events=EVENTS):
    """Junction and site tables, with too little noise for a chance call."""
    rng, split, nonsplit = np.random.default_rng(seed), {}, {}
    for gene in range(GENES):
        for start, end in INTRONS:
            split[gene, start, end] = rng.integers(95, 106, len(NAMES))
            for site in (start - 1, end):
                nonsplit[gene, site, site + 1] = rng.integers(1, 4, len(NAMES))
    # A minor junction, which competes for the site of an event.
    for gene in (2, 3):
        split[gene, 1301, 2000] = rng.integers(9, 12, len(NAMES))
        nonsplit[gene, 1300, 1301] = rng.integers(1, 4, len(NAMES))
    for gene, sample, share, lost, gained in events:
        column = NAMES.index(sample)
        for start, end in (INTRONS[intron] for intron in lost):
            split[gene, start, end][column] *= 1 - share
            for site in () if gained else (start - 1, end):
                nonsplit[gene, site, site + 1][column] += 100 * share
        for start, end in gained:
            split.setdefault((gene, start, end), np.zeros(len(NAMES), int))[column] = 100 * share
            for site in (start - 1, end):
                nonsplit.setdefault((gene, site, site + 1), np.zeros(len(NAMES), int))
    return _table(split), _table(nonsplit)


def _table(counts):
    rows = [
        ["chr1", offset(gene) + start, offset(gene) + end, strand_of(gene), *values]
        for (gene, start, end), values in sorted(counts.items())
    ]
    return pd.DataFrame(rows, columns=PLACE + NAMES)


def write_counts(folder, junctions, sites=None):
    folder.mkdir(parents=True)
    junctions.to_csv(folder / "junction_counts.tsv", sep="\t", index=False)
    if sites is not None:
        sites.to_csv(folder / "site_counts.tsv", sep="\t", index=False)
    return folder


def write_gtf(path, more=""):
    parts = [("exon", *exon) for exon in EXONS]
    parts += [("CDS", max(s, CODING[0]), min(e, CODING[1])) for s, e in EXONS[1:]]
    path.write_text(
        "".join(
            f"chr1\t.\t{kind}\t{offset(gene) + start}\t{offset(gene) + end}\t.\t{strand_of(gene)}"
            f'\t.\tgene_id "ENSG{gene:011}.7"; transcript_id "T{gene}"; gene_name "G{gene}";\n'
            for gene in range(GENES)
            for kind, start, end in parts
        )
        + more
    )
    return path


def fitted(folder, junctions, sites, metrics=(), annotated=True, sheet=None, more_gtf=""):
    cohort = local_cohort(folder / "store")
    gtf = write_gtf(folder / "genes.gtf", more_gtf) if annotated else None
    cohort.import_counts(write_counts(folder / "counts", junctions, sites), gtf=gtf, sheet=sheet)
    cohort.outliers(metrics, q=0)
    return cohort
