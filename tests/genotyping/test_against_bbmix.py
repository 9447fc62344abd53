"""Calls and fits against bbmix 1.0.0, and real counts against DNA and GATK."""

from collections import Counter

import numpy as np
import pandas as pd
import pysam
import pytest

from splicery.pipeline.genotyping.exact_tests import fisher_phred
from splicery.pipeline.genotyping.mixture import fit_mixture
from splicery.storage import schema
from splicery.storage.store import Store
from tests.counting import oracle
from tests.genotyping.builders import cohort_of, copies_called, write_vcf
from tests.helpers import local_cohort, read_tsv

P = ["p0", "p1", "p2"]


@pytest.fixture
def bbmix(shared):
    return shared / "reference/moccasin-bbmix/bbmix"


def called(folder, ref, alt, frequency, **options):
    cohort = cohort_of(folder, {"a": (ref, alt)})
    cohort.genotype(frequencies=write_vcf(folder / "af.vcf", frequency), **options)
    return copies_called(cohort)[:, 0], cohort.genotypes()["call_GP"].to_numpy()[:, 0]


@pytest.mark.parametrize(
    ("calls", "fit", "tolerance"),
    [
        ("shipped", "default_fit_draws", 1e-4),
        ("refit", "refit_stan_draws", 1e-4),
        ("refit", "", 0.01),
    ],
)
def test_calls_are_those_of_bbmix(bbmix, tmp_path, calls, fit, tolerance):
    expected = read_tsv(bbmix / f"NA12878_chr22_{calls}_calls.tsv.gz")
    if not fit:
        expected = expected.merge(read_tsv(bbmix / "refit_input_1000.tsv.gz"))
    chosen = bbmix / f"{fit}.tsv.gz" if fit else "sample"
    copies, p = called(tmp_path, expected["NREF"], expected["NALT"], expected["EUR"], fit=chosen)
    is_clear = (expected[P].max(axis=1) - 0.99).abs() > (0 if fit else 0.002)
    assert (copies == expected["GT"].fillna(-1))[is_clear].all()
    assert np.abs(p - expected[P].to_numpy()).max() < tolerance


def test_the_grid_is_that_of_bbmix_unless_the_frequency_is_0_or_1(bbmix, tmp_path):
    grid = read_tsv(bbmix / "grid_calls.tsv.gz")
    options = {"fit": bbmix / "default_fit_draws.tsv.gz", "min_depth": 1}
    copies, p = called(tmp_path, grid["NREF"], grid["NALT"], grid["AF"], **options)
    inside = grid["AF"].between(0.001, 0.999)
    assert (copies == grid["GT"].fillna(-1))[inside].all()
    assert np.abs(p - grid[P].to_numpy())[inside].max() < 1e-4
    assert np.isfinite(p).all()
    assert set(copies[(grid["AF"] == 1) & (grid["NALT"] == 0) & (grid["NREF"] >= 100)]) == {0}


@pytest.mark.parametrize("reference", ["importance_sampling", "stan"])
def test_the_posterior_is_that_of_the_reference(bbmix, reference):
    snps = read_tsv(bbmix / "refit_input_1000.tsv.gz")
    fit = fit_mixture(snps["NALT"].to_numpy(), (snps["NALT"] + snps["NREF"]).to_numpy())
    found = pd.Series(fit.summary, schema.gt_fit_summary.fields)
    expected = read_tsv(bbmix / f"refit_{reference}_summary.tsv").set_index("param")
    assert ((found[expected.index] - expected["mean"]).abs() / expected["sd"]).max() < 0.2
    assert found[expected.index + "_sd"].to_numpy() == pytest.approx(expected["sd"], rel=0.15)


def test_strand_bias_is_that_of_bbmix(bbmix):
    rows = read_tsv(bbmix / "example_strand.tsv.gz").dropna(subset="FS")
    tables = np.ascontiguousarray(rows[["NREF_FWD", "NREF_REV", "NALT_FWD", "NALT_REV"]])
    assert fisher_phred(tables) == pytest.approx(rows["FS"], abs=1e-6)


def test_no_more_wrong_calls_than_bbmix_where_it_heeds_the_reads(bbmix, tmp_path):
    rows = read_tsv(bbmix.parent / "real_truth/NA18507_bbmix_calls.tsv.gz")
    copies, _ = called(tmp_path, rows["nref"], rows["nalt"], rows["af_afr"])
    theirs = rows["GT"].fillna(-1)
    wrong = [(calls >= 0) & (calls != rows["truth_gt"]) for calls in (copies, theirs)]
    # At a frequency of 0, bbmix says 0/0 whatever the reads show. Twice the truth does too.
    is_overridden = rows["af_afr"] == 0
    assert wrong[0][~is_overridden].sum() <= wrong[1][~is_overridden].sum()
    assert set(rows["pos"][wrong[0] & is_overridden]) == {28832586, 49666509}
    assert (copies >= 0).mean() > 0.97


@pytest.fixture(scope="module")
def geuvadis(shared, tmp_path_factory):
    folder, cohort = shared / "real/geuvadis25_tophat", local_cohort(tmp_path_factory.mktemp("g"))
    cohort.count(folder / "samples.tsv", sites=folder / "genotypes.vcf.gz")
    cohort.genotype(dna=folder / "genotypes.vcf.gz")
    return folder, cohort


def test_geuvadis_goes_from_bam_to_vcf(geuvadis, tmp_path):
    folder, cohort = geuvadis
    cohort.export("genotypes", tmp_path / "rna.vcf")
    with pysam.VariantFile(folder / "genotypes.vcf.gz") as dna:
        truth = {
            (r.pos, r.alts[0], name): sum(c["GT"]) for r in dna for name, c in r.samples.items()
        }
    with pysam.VariantFile(tmp_path / "rna.vcf") as rna:
        assert len(rna.header.samples) == 25
        agrees = [
            sum(call["GT"]) == truth[record.pos, record.alts[0], name]
            for record in rna
            for name, call in record.samples.items()
            if None not in call["GT"]
        ]
    assert len(agrees) > 300
    assert np.mean(agrees) > 0.94
    assert "swap" not in set(cohort.table("identity")["status"])


def test_the_tables_counts_are_the_oracles(geuvadis):
    folder, cohort = geuvadis
    for sample, own in list(cohort.table("genotypes").groupby("sampleID"))[::5]:
        sites = {("chr1", position) for position in own["position"]}
        counts = oracle.count(folder / f"bam/{sample}_ex.bam", sites).alleles
        for row in own.itertuples():
            found = [
                sum(counts["chr1", row.position, b, s] for s in "+-") for b in (row.ref, row.alt)
            ]
            assert found == [row.refCount, row.altCount]


def test_gatks_counts_are_ours_less_what_it_says_that_it_left_out(shared, tmp_path):
    folder, key = shared / "real/geuvadis25_tophat", ["sampleID", "position"]
    tables = sorted((folder / "gatk_asereadcounter").iterdir())
    gatk = pd.concat(read_tsv(path).assign(sampleID=path.stem) for path in tables)
    # Every base is counted, whichever alleles a site names.
    lines = [f"chr1\t{position}\t.\tA\tC\t.\t.\t.\n" for position in set(gatk["position"])]
    (tmp_path / "sites.vcf").write_text("".join(lines))
    cohort = local_cohort(tmp_path / "store")
    cohort.count(folder / "samples.tsv", sites=tmp_path / "sites.vcf", min_base_quality=0)
    store, depths = Store.open(cohort.url), []
    positions = store.get("panels", store.latest().panel).read(schema.variant_position)
    for sample in store.latest().samples:
        own = store.get("alleles", sample.alleles).read_table(schema.allele_counts)
        bases = {base: own[f"{base}+"] + own[f"{base}-"] for base in "ACGT"}
        depths.append(
            pd.DataFrame({"sampleID": sample.name, "position": positions[own["variant"]], **bases})
        )
    both = gatk.merge(pd.concat(depths), on=key, validate="1:1")
    assert len(both) == len(gatk) == 1942
    for allele in ("ref", "alt"):
        assert all(
            row[row[f"{allele}Allele"]] >= row[f"{allele}Count"] for _, row in both.iterrows()
        )
    accounted = ["refCount", "altCount", "otherBases", "improperPairs", "lowBaseQDepth"]
    unexplained = both[list("ACGT")].sum(axis=1) - both[accounted].sum(axis=1)
    assert Counter(unexplained) == {0: 1936, 1: 6}
