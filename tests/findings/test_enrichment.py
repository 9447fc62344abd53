"""The enrichment, against a count from the GTF, the VCF and the table of genes."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats.contingency import relative_risk

from splicery import SpliceryError, score
from splicery.pipeline.findings.enrichment import with_ratios
from splicery.storage.formats.annotation import read_annotation
from tests.findings.builders import SITE_COLUMNS, read_vcf, write_vcf
from tests.helpers import copy_of

COUNTS = ["numOutliers", "outliersWithVariant", "numOthers", "othersWithVariant"]


@pytest.fixture(scope="module")
def crowded(with_dna, simulated, tmp_path_factory):
    """The cohort with more variants around its splice sites, and two samples without DNA."""
    folder, rng = tmp_path_factory.mktemp("crowded"), np.random.default_rng(0)
    annotation, vcf = read_annotation(simulated.gtf), read_vcf(simulated.dna).iloc[:, :-2]
    introns = annotation.introns()
    introns["name"] = annotation.genes["name"].to_numpy()[introns["gene"]]
    records = (each.split("\n", 1) for each in simulated.fasta.read_text().split(">")[1:])
    genome = {name: bases.replace("\n", "").upper() for name, bases in records}
    added = []
    for intron in introns.itertuples():
        at = rng.choice([intron.start, intron.end]) + rng.integers(-10, 11)
        ref, carriers = genome[intron.contig][at - 1], rng.integers(1, 5)
        calls = ["0/1"] * carriers + ["0/0"] * (30 - carriers)
        site = [intron.contig, at, ".", ref, "AC"[ref == "A"], ".", "PASS", ".", "GT"]
        added.append([*site, *rng.permutation(calls)])
    vcf = pd.concat([vcf, pd.DataFrame(added, columns=vcf.columns)], ignore_index=True)
    vcf = vcf.drop_duplicates(["#CHROM", "POS"], ignore_index=True)
    cohort, path = copy_of(with_dna, folder), write_vcf(folder / "dna.vcf", vcf)
    cohort.variants(path)
    scores = score(path, gtf=simulated.gtf, fasta=simulated.fasta, workers=0, progress=False)
    return cohort, vcf, introns, scores[scores["call"].fillna(False)]


def rare_hits(vcf, introns, called):
    hits = {"splice region": set(), "predicted": set()}
    for _, record in vcf.iterrows():
        calls, at = record.drop(SITE_COLUMNS), record["POS"]
        carriers = calls.index[calls != "0/0"]
        is_common = record["INFO"] != "." and float(record["INFO"][3:]) >= 0.05
        if is_common or (len(carriers) > 2 and "".join(calls).count("1") / 60 >= 0.05):
            continue
        near = (at - introns["start"]).between(-3, 7) | (introns["end"] - at).between(-3, 7)
        genes = {
            "splice region": introns["name"][near & (introns["contig"] == record["#CHROM"])],
            "predicted": called["gene"][
                (called["chrom"] == record["#CHROM"]) & (called["pos"] == at)
            ],
        }
        for kind, names in genes.items():
            hits[kind] |= {(gene, sample) for gene in names for sample in carriers}
    return hits


@pytest.mark.parametrize(
    "options", [{}, {"region": "chr1"}, {"samples": [f"sample{n}" for n in range(10, 33)]}]
)
def test_counts_and_intervals_match_an_independent_calculation(crowded, options):
    cohort, vcf, introns, called = crowded
    hits, keys = rare_hits(vcf, introns, called), ["hgncSymbol", "sampleID"]
    tested = cohort.table("genes", fdr=1, delta=0, min_count=0, **options)
    tested = tested[tested["sampleID"].isin(vcf.columns)].set_index(keys)
    table = cohort.table("enrichment", **options)
    assert len(table) == 10
    for row in table.itertuples():
        if row.outliers == "called":
            is_outlier = tested.index.isin(cohort.table("genes", **options).set_index(keys).index)
        else:
            is_outlier = (tested["pValueGene"] <= float(row.outliers.split()[-1])).to_numpy()
        has = tested.index.isin(hits[row.variants])
        counts = [n for side in (is_outlier, ~is_outlier) for n in (side.sum(), has[side].sum())]
        assert [getattr(row, name) for name in COUNTS] == counts
        if all(counts):
            risk = relative_risk(*map(int, (counts[1], counts[0], counts[3], counts[2])))
            expected = (risk.relative_risk, *risk.confidence_interval())
            assert (row.enrichment, row.lower, row.upper) == pytest.approx(expected)
    assert table[COUNTS].iloc[0].all()


def test_zero_counts_give_open_intervals():
    counts = [[10, 7, 1000, 0], [10, 0, 1000, 5], [0, 0, 1000, 5], [10, 0, 1000, 0]]
    table = with_ratios(pd.DataFrame(counts, columns=COUNTS))
    assert 1 < table["lower"][0] < table["enrichment"][0] == table["upper"][0] == np.inf
    assert 0 == table["lower"][1] == table["enrichment"][1] < table["upper"][1]
    assert table.loc[2:, ["enrichment", "lower", "upper"]].isna().all(axis=None)


def test_it_needs_the_samples_dna(simulated_run, simulated, tmp_path):
    cohort = copy_of(simulated_run, tmp_path)
    with pytest.raises(SpliceryError, match="no scored variants"):
        cohort.table("enrichment")
    cohort.variants(simulated.sites)
    with pytest.raises(SpliceryError, match="needs DNA genotypes"):
        cohort.table("enrichment")
