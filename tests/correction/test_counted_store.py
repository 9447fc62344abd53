"""The stage on a store of reads: through `run`, and as the sheet and the counts change."""

from pathlib import Path

import pandas as pd
import pytest

from benchmarks.correction_cohorts import simulate, write_counts
from splicery import SpliceryError
from tests.helpers import cli, local_cohort, read, sheet_of, write_alignments

BATCHES = list("aaabbb")


@pytest.fixture
def sheet(tmp_path):
    """One donor with two acceptors, of which batch a takes the nearer in 80% and b in 30%."""
    paths = {}
    for number, near in enumerate([78, 80, 82, 28, 30, 32]):
        cigars = ["20M100N20M"] * near + ["20M300N20M"] * (100 - near)
        reads = [read(f"r{place}", 1000, cigar) for place, cigar in enumerate(cigars)]
        paths[f"s{number}"] = write_alignments(tmp_path / f"s{number}.bam", reads)
    return sheet_of(paths, batch=BATCHES, tissue=list("xyxyxy"), note="old", strand="no")


@pytest.fixture
def cohort(sheet, tmp_path):
    counted = local_cohort(tmp_path / "store")
    counted.count(sheet)
    return counted


def test_run_corrects_the_samples_that_it_counts(sheet, tmp_path):
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    design = ("--confounders", "batch", "--reference", "a")
    done = cli("run", tmp_path / "sheet.csv", tmp_path / "store", *design, "--workers", 0)
    assert "batch removed. LSVs: 1 corrected" in done.stdout
    psi = local_cohort(tmp_path / "store").table("corrected")[sheet["sample"]].iloc[0]
    assert list(psi) == pytest.approx([0.78, 0.8, 0.82] * 2, abs=0.02)


def test_results_are_outdated_by_the_columns_that_they_used(cohort, sheet):
    def outdated(**columns):
        stages = cohort.count(sheet.assign(**columns)).stages
        return [label for label, text in stages.items() if "older than the sheet" in text]

    cohort.correct("Batch:category")
    cohort.differential("tissue", "x", "y")
    assert outdated(note="new") == []
    assert outdated(tissue=list("xxyyxy")) == ["comparison"]
    assert outdated(batch=list("aabbbb")) == ["correction", "comparison"]
    with pytest.raises(SpliceryError, match="older than the sheet, so run `correct`"):
        cohort.differential("tissue", "x", "y")
    cohort.correct("batch")
    cohort.differential("tissue", "x", "y")
    assert "older" not in str(cohort.status())


def test_results_are_outdated_by_new_counts(cohort, sheet):
    cohort.correct("batch")
    stages = cohort.count(sheet[1:]).stages
    assert "earlier counts" in stages["LSVs"]
    assert "older than the counts" in stages["correction"]
    assert "s0" not in cohort.table("psi")
    with pytest.raises(SpliceryError, match="older than the counts"):
        cohort.differential("tissue", "x", "y")


def test_an_export_writes_nothing_to_the_store(cohort):
    before = set(Path(cohort.url).rglob("*"))
    psi = cohort.table("psi")
    assert set(Path(cohort.url).rglob("*")) == before
    cohort.lsvs()
    pd.testing.assert_frame_equal(psi, cohort.table("psi"))


def test_a_table_that_hides_the_counts_is_named_and_not_dropped_by_mistake(
    cohort, tmp_path, caplog
):
    own = simulate(5)
    cohort.lsvs(
        write_counts(tmp_path / "own.tsv", own.sizes, own.counts, own.sheet), sheet=own.sheet
    )
    with pytest.raises(SpliceryError, match="both --table and --sheet"):
        cohort.lsvs(group_by="cluster")
    cohort.correct("batch")
    assert "own.tsv; `lsvs` returns to the store's counts" in caplog.text
