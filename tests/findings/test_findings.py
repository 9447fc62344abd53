"""Findings of the simulated cohort, from each mix of inputs."""

import io
import re

import pandas as pd

from splicery import Cohort
from splicery.pipeline.simulation import EVENT_KINDS
from tests.findings.builders import SITE_COLUMNS, read_vcf, sheet_with, write_vcf
from tests.helpers import cli, copy_of, local_cohort, read_tsv

KEYS = ["sampleID", "eventID"]
OF_THE_DNA = [*KEYS, "rank", "tier", "variant", "genotype", "score", "numCarriers", "otherVariants"]


def heads(findings, simulated):
    """Each planted event with the best finding in its sample and gene."""
    best = findings.drop_duplicates(["sampleID", "hgncSymbol"])
    planted = simulated.planted.drop_duplicates("gene")[
        ["sample", "gene", "kind", "variant_position"]
    ]
    table = planted.merge(best, left_on=["sample", "gene"], right_on=["sampleID", "hgncSymbol"])
    assert set(table["kind"]) == set(EVENT_KINDS)
    return table


def test_planted_variants_of_every_kind_head_their_samples(with_dna, simulated):
    table = heads(with_dna.table("findings"), simulated)
    assert table["variantPos"].tolist() == table["variant_position"].tolist()
    for column, value in {"rank": 1, "tier": 1, "mechanismFits": "yes", "genotype": "het"}.items():
        assert table[column].tolist() == [value] * len(table)
    assert set(table["numCarriers"]) == {1}
    assert set(table["dnaIdentity"]) == {"match"}
    assert set(table["mechanism"][table["kind"] == "pseudoexon"]) == {"cryptic site"}
    assert all(kind.split()[0] in found for kind, found in table[["kind", "eventType"]].to_numpy())


def test_candidates_are_those_of_a_search_through_the_vcf(with_dna, simulated):
    findings, vcf = with_dna.table("findings"), read_vcf(simulated.dna)
    assert sorted(findings[KEYS].values.tolist()) == sorted(
        with_dna.table("events")[KEYS].values.tolist()
    )
    names = vcf["#CHROM"] + ":" + vcf["POS"].astype(str) + ":" + vcf["REF"] + ">" + vcf["ALT"]
    carriers = (vcf.drop(columns=SITE_COLUMNS) != "0/0").sum(axis=1).set_axis(names)
    for row in findings.itertuples():
        near = vcf["POS"].between(row.start - 250, row.end + 250)
        for ends in re.findall(r"(\d+)-(\d+)", f"{row.gainedJunctions} {row.lostJunctions}"):
            near |= sum((vcf["POS"] - int(end)).abs() <= 250 for end in ends) > 0
        expected = names[near & (vcf["#CHROM"] == row.seqnames) & (vcf[row.sampleID] != "0/0")]
        listed = set(f"{row.variant};{row.otherVariants}".split(";")) - {"nan"}
        assert (listed, row.numVariants) == (set(expected), len(expected))
        assert not listed or row.numCarriers == carriers[row.variant]
    assert findings["numVariants"].max() > 1


def test_rna_counts_are_those_of_the_genotypes(with_dna):
    findings = with_dna.table("findings").dropna(subset="rnaAltCount")
    calls = with_dna.table("genotypes").rename(columns={"position": "variantPos"})
    both = findings.merge(calls, on=["sampleID", "seqnames", "variantPos"])
    assert len(both) == len(findings) > 0
    assert (
        both[["rnaRefCount", "rnaAltCount"]].values.tolist()
        == both[["refCount", "altCount"]].values.tolist()
    )
    assert (both["genotypeSource"] == "DNA+RNA").equals(both["GT"].isin(["0/1", "1/1"]))


def test_dna_is_matched_by_id_in_any_files_order_and_contig_style(with_dna, simulated, tmp_path):
    vcf = read_vcf(simulated.dna).sample(frac=1, random_state=0)
    vcf["#CHROM"] = vcf["#CHROM"].str.removeprefix("chr")
    samples = list(vcf.columns[len(SITE_COLUMNS) :])
    # Each DNA has the name of another sample's RNA.
    ids = dict(zip(samples, [*samples[1:], samples[0]], strict=True))
    parts = [
        write_vcf(
            tmp_path / f"{n}.vcf", vcf[SITE_COLUMNS + samples[::-1][n::2]].rename(columns=ids)
        )
        for n in range(2)
    ]
    cohort = copy_of(with_dna, tmp_path)
    cohort.run(sheet_with(simulated, DNA_ID=list(ids.values())), dna=parts)
    findings = cohort.table("findings")
    pd.testing.assert_frame_equal(findings[OF_THE_DNA], with_dna.table("findings")[OF_THE_DNA])
    assert findings["dnaID"].tolist() == findings["sampleID"].map(ids).tolist()


def test_a_swap_is_flagged(with_dna, simulated, tmp_path, caplog):
    first, second = with_dna.table("findings")["sampleID"].unique()[:2]
    vcf = read_vcf(simulated.dna).rename(columns={first: second, second: first})
    cohort = copy_of(with_dna, tmp_path)
    cohort.run(simulated.sheet, dna=write_vcf(tmp_path / "dna.vcf", vcf))
    findings = cohort.table("findings")
    assert set(findings["sampleID"][findings["dnaIdentity"] == "swap"]) == {first, second}
    assert "may be someone else's" in caplog.text


def test_genotypes_of_an_earlier_cohort_are_left_out(with_dna, simulated, tmp_path, caplog):
    cohort = copy_of(with_dna, tmp_path)
    cohort.count(sheet_with(simulated).iloc[1:])
    cohort.fit_outliers()
    findings = cohort.table("findings")
    assert set(findings["genotypeSource"].dropna()) == {"DNA"}
    assert findings[["rnaAltCount", "dnaIdentity"]].isna().all(axis=None)
    assert "run `genotype`" in caplog.text


def test_variants_alone_serve_as_the_dna(simulated_run, with_dna, simulated, tmp_path):
    cohort = copy_of(simulated_run, tmp_path)
    cohort.run(simulated.sheet, variants=simulated.dna)
    findings = cohort.table("findings")
    pd.testing.assert_frame_equal(findings[OF_THE_DNA], with_dna.table("findings")[OF_THE_DNA])


def test_variants_without_samples_get_their_genotypes_from_the_rna(simulated, tmp_path):
    sites = write_vcf(tmp_path / "sites.vcf", read_vcf(simulated.dna)[SITE_COLUMNS[:-1]])
    cohort = local_cohort(tmp_path / "store")
    cohort.run(simulated.sheet, gtf=simulated.gtf, fasta=simulated.fasta, variants=sites)
    table = heads(cohort.table("findings"), simulated).query("kind == 'intron retention'")
    assert table["variantPos"].tolist() == table["variant_position"].tolist()
    assert set(table["genotypeSource"]) == {"RNA"}
    assert set(table["tier"]) == {1}


def test_dna_that_cannot_be_scored_is_still_joined(simulated, tmp_path, caplog):
    cohort = local_cohort(tmp_path / "store")
    cohort.run(simulated.sheet, gtf=simulated.gtf, dna=simulated.dna)
    assert "are not scored" in caplog.text
    table = heads(cohort.table("findings"), simulated)
    assert table["variantPos"].tolist() == table["variant_position"].tolist()
    assert set(table["tier"]) == {2}
    assert table["score"].isna().all()


def test_without_variants_the_events_stay(with_dna, simulated, tmp_path):
    cohort = local_cohort(tmp_path / "store")
    cohort.run(simulated.sheet, gtf=simulated.gtf)
    findings, events = cohort.table("findings"), cohort.table("events")
    pd.testing.assert_frame_equal(findings[events.columns], events)
    assert findings["variant"].isna().all()
    assert findings.dtypes.equals(with_dna.table("findings").dtypes)


def test_export_options_choose_rows_and_change_none(with_dna, tmp_path):
    whole = with_dna.table("findings")
    best, fdr = whole.iloc[0], whole["padjust"].median()
    choices = [
        ({"samples": best["sampleID"]}, whole["sampleID"] == best["sampleID"]),
        ({"region": best["seqnames"]}, whole["seqnames"] == best["seqnames"]),
        ({"region": "chr1:1-2"}, whole["start"] < 0),
    ]
    for options, chosen in choices:
        expected = whole[chosen].drop(columns="rank").reset_index(drop=True)
        found = with_dna.table("findings", **options).drop(columns="rank")
        pd.testing.assert_frame_equal(found, expected, check_dtype=bool(len(found)))
    strict = with_dna.table("findings", fdr=fdr)
    assert set(strict["eventID"]) == set(whole["eventID"][whole["padjust"] <= fdr])
    (tmp_path / "mine.txt").write_text(best["hgncSymbol"])
    in_panel = with_dna.table("findings", panels=tmp_path / "mine.txt").dropna(
        subset="padjust_mine"
    )
    assert in_panel["variant"].iloc[0] == best["variant"]


def test_from_the_command_line_on_workers_and_s3(with_dna, simulated, bucket, scheduler):
    flags = [f"--{name}={getattr(simulated, name)}" for name in ("gtf", "fasta", "sites", "dna")]
    done = cli("run", simulated.sheet, f"{bucket}/store", *flags, "--scheduler", scheduler)
    assert "DNA: 32 match" in done.stdout
    expected = with_dna.table("findings")
    pd.testing.assert_frame_equal(Cohort(f"{bucket}/store").table("findings"), expected)
    written = read_tsv(io.StringIO(cli("export", f"{bucket}/store", "findings").stdout))
    assert written["variant"].equals(expected["variant"])
