import numpy as np
import pandas as pd
import pysam
import pytest

from splicery import SpliceryError
from splicery.cohort.variants import score
from splicery.pipeline.variants import stage, stored
from splicery.pipeline.variants.tables import status_lines
from splicery.storage.store import Store
from tests.helpers import cli, local_cohort
from tests.variants.toy import write_vcf


def test_the_store_holds_the_scores_and_the_carriers(references, tmp_path, monkeypatch):
    inputs = {"gtf": references.gtf, "fasta": references.fasta}
    expected = score(references.dna, workers=0, **inputs)
    monkeypatch.setattr(stage, "TILE_ALLELES", 70)
    monkeypatch.setattr(stored, "_CHUNK_ROWS", 200)
    cohort = local_cohort(tmp_path / "store")
    cohort.variants(references.dna, **inputs)
    pd.testing.assert_frame_equal(cohort.table("variants").drop(columns="carriers"), expected)

    with pysam.VariantFile(references.dna) as vcf:
        carried = {
            (record.chrom, record.pos, name, sum(call["GT"]))
            for record in vcf
            for name, call in record.samples.items()
            if any(call["GT"])
        }
    columns = ["chrom", "pos", "sample", "copies"]
    assert set(cohort.table("carriers")[columns].itertuples(index=False)) == carried
    first, last = expected["pos"][expected["chrom"] == "chr2"].iloc[[5, -5]]
    part = cohort.table("carriers", region=f"2:{first}-{last}", samples="sample03")
    assert set(part[columns].itertuples(index=False)) == {
        each for each in carried if each[::2] == ("chr2", "sample03") and first <= each[1] <= last
    }
    assert len(cohort.table("variants", samples="sample03")) == sum(
        each[2] == "sample03" for each in carried
    )
    assert cohort.table("variants", region="chr1:1-2").empty

    store, tasks = Store.open(cohort.url), cohort._runner.tasks_run
    cohort.variants(references.dna, **inputs)
    assert (cohort._runner.tasks_run, store.latest().number) == (tasks, 1)
    assert "in 12 samples" in status_lines(store, store.latest())["variants"]


def test_genotypes_of_every_shape(toy, tmp_path):
    calls = ["0/0:9", "1|2:9", "2/2", "./.:0", "1", "./1", "0/0/1", "."]
    records = [
        (*toy.edit(1091, "A,C"), "GT:DP", *calls),
        (*toy.edit(1092, "A"), "DP", *["1"] * len(calls)),
    ]
    cohort = local_cohort(tmp_path / "store")
    cohort.variants(write_vcf(tmp_path / "a.vcf", records, "abcdefgh"), **toy.references)
    table = cohort.table("carriers")
    assert (table["alt"] + " " + table["sample"] + " " + table["genotype"]).tolist() == [
        *("A b het", "A e hemi", "A f het", "A g het", "C b het", "C c hom")
    ]
    assert np.array_equal(cohort.table("variants")["carriers"], [4, 2, 0])


@pytest.mark.parametrize("records", [0, 1])
def test_a_vcf_without_samples_or_records(toy, tmp_path, records):
    cohort = local_cohort(tmp_path / "store")
    vcf = write_vcf(tmp_path / "a.vcf", [toy.edit(1091, "A")] * records)
    cohort.variants(vcf, **toy.references)
    assert (len(cohort.table("variants")), len(cohort.table("carriers"))) == (records, 0)
    assert cohort.table("variants", region="chr2").empty


@pytest.mark.parametrize(
    ("calls", "message"),
    [(["0/1", "0/2"], "only alleles"), (["0/1", "het"], "GT must be"), (["0/1"], "11 columns")],
)
def test_bad_genotypes_are_refused(toy, tmp_path, calls, message):
    vcf = write_vcf(tmp_path / "a.vcf", [(*toy.edit(1091, "A"), "GT", *calls)], "ab")
    cohort = local_cohort(tmp_path / "store")
    with pytest.raises(SpliceryError, match=f"line 3: .*{message}"):
        cohort.variants(vcf, **toy.references)
    with pytest.raises(SpliceryError, match="no scored variants"):
        cohort.table("variants")


def test_the_command_fills_a_bucket(toy, bucket, scheduler, tmp_path):
    vcf = write_vcf(tmp_path / "a.vcf", [(*toy.edit(1091, "A"), "GT", "0/0", "0/1")], "ab")
    references = ["--gtf", toy.gtf, "--fasta", toy.fasta]
    cli("variants", f"{bucket}/store", vcf, *references, "--scheduler", scheduler)
    table = local_cohort(f"{bucket}/store").table("carriers")
    assert table[["sample", "mechanism"]].to_numpy().tolist() == [["b", "site loss"]]
