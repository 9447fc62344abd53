"""DROP's folder and BED tracks."""

import pandas as pd
import pytest

from splicery import SpliceryError
from splicery.pipeline.counting import drop_export
from splicery.storage.formats import drop_folder
from tests.helpers import PLACE, local_cohort, read_tsv
from tests.outliers.designed import draw_counts, fitted


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("exchange"), *draw_counts())


def test_drop_counts_come_back_with_the_same_jaccard_index(simulated_run, tmp_path, monkeypatch):
    monkeypatch.setattr(drop_export, "WINDOW_CELLS", 4000)
    simulated_run.export("drop", tmp_path / "drop")
    again = local_cohort(tmp_path / "store")
    again.count(tmp_path / "drop/sampleAnnotation.tsv")
    again.outliers(model="fraser2", q=0)
    before, after = simulated_run.outlier_fit(), again.outlier_fit()
    for name in ("feature_start", "feature_strand", "call_count", "call_total"):
        assert before[name].values.tolist() == after[name].values.tolist()
    assert again.table("samples")["batch"].equals(simulated_run.table("samples")["batch"])


def test_drop_honours_the_selection_in_a_bucket(cohort, bucket, tmp_path):
    options = {"samples": ["NA", "a,b", "007"], "region": "chr1:1-15000", "min_count": 60}
    assert cohort.export("drop", f"{bucket}/drop", **options) == 10
    again = local_cohort(tmp_path / "store")
    again.import_counts(f"{bucket}/drop")
    pd.testing.assert_frame_equal(again.table("junctions"), cohort.table("junctions", **options))


def test_a_failed_drop_export_never_looks_whole(cohort, tmp_path, monkeypatch):
    folder, original = tmp_path / "drop", drop_folder.open_output
    cohort.export("drop", folder, samples="007")
    with pytest.raises(SpliceryError, match=r"cannot hold a sample named =1\+1"):
        cohort.export("drop", folder)
    assert list(read_tsv(folder / "k_j_counts.tsv.gz")) == [*PLACE, "007"]

    def failing(location):
        if "n_psi5" in location:
            raise OSError("disk full")
        return original(location)

    monkeypatch.setattr(drop_folder, "open_output", failing)
    with pytest.raises(OSError, match="disk full"):
        cohort.export("drop", folder, samples="007")
    with pytest.raises(SpliceryError, match="lacks k_j_counts"):
        local_cohort(tmp_path / "store").import_counts(folder)


def test_drop_does_not_replace_files_of_others(cohort, tmp_path):
    (tmp_path / "sampleAnnotation.tsv").write_text("mine")
    with pytest.raises(SpliceryError, match="already has sampleAnnotation"):
        cohort.export("drop", tmp_path, samples="007")
    assert (tmp_path / "sampleAnnotation.tsv").read_text() == "mine"


def bed_rows(cohort, table, folder, **options):
    rows = cohort.export(table, folder / "track.bed", **options)
    track, *lines = (folder / "track.bed").read_text().splitlines()
    assert track.startswith(f"track name={table}")
    assert rows == len(lines)
    return [line.split("\t") for line in lines]


def test_the_junction_track_sums_the_samples_and_reads_back(cohort, tmp_path):
    samples = ["007", "NA"]
    first = bed_rows(cohort, "junctions", tmp_path, samples=samples)[0]
    assert first[:3] + first[9:] == ["chr1", "190", "1010", "2", "10,10", "0,810"]
    again = local_cohort(tmp_path / "store")
    again.import_counts(tmp_path / "track.bed")
    table = cohort.table("junctions", samples=samples, min_count=1)
    summed = table[PLACE].assign(track=table[samples].sum(axis=1))
    assert again.table("junctions").to_numpy().tolist() == summed.to_numpy().tolist()


def test_calls_and_events_as_bed_on_both_strands(cohort, tmp_path):
    events = bed_rows(cohort, "events", tmp_path, samples=["007", "NA"])
    assert [row[1:4] + row[5:6] for row in events] == [
        ["1500", "1600", "007|G0|pseudoexon", "+"],
        ["12000", "12090", "NA|G1|exon_skipping", "-"],
    ]
    calls = bed_rows(cohort, "outliers", tmp_path, samples="a,b")
    assert [row[:3] for row in calls] == [["chr1", "42090", "43000"]]
    assert bed_rows(cohort, "events", tmp_path, min_count=10**6) == []
    with pytest.raises(SpliceryError, match="can be written as BED"):
        cohort.export("sites", tmp_path / "sites.bed")
