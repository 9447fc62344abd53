"""Calls grouped into typed events."""

import pandas as pd
import pytest

from tests.helpers import local_cohort
from tests.outliers import designed
from tests.outliers.designed import draw_counts, fitted

METRICS = ("jaccard", "psi5", "psi3", "theta")
SHOWN = ["eventType", "start", "end", "lengthChange", "causesFrameshift"]
EXPECTED = {
    "007": ["pseudoexon", 1501, 1600, 100, "likely"],
    "NA": ["exon skipping", 12001, 12090, -90, "unlikely"],
    "stop": ["cryptic donor", 21101, 21130, 30, "unlikely"],
    "=1+1": ["cryptic acceptor", 31081, 31100, -20, "likely"],
    "a,b": ["intron retention", 42091, 43000, 910, "likely"],
    "s05": ["exon skipping", 52001, 53120, -210, "unlikely"],
    "s06": ["cryptic acceptor", 60991, 61000, 10, "unlikely"],
    "s07": ["exon skipping", 12001, 12090, -90, "unlikely"],
}


def shown(cohort, columns=SHOWN):
    events = cohort.table("events")
    assert events["sampleID"].is_unique
    return dict(zip(events["sampleID"], events[columns].to_numpy().tolist(), strict=True))


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("events"), *draw_counts(), METRICS)


def test_the_calls_of_all_metrics_make_one_event_a_sample(cohort):
    assert set(cohort.table("outliers")["type"]) == set(METRICS)
    assert shown(cohort) == EXPECTED


def test_a_whole_pseudoexon_has_both_new_junctions_and_the_lost_one(cohort):
    (event,) = cohort.table("events", samples="007").itertuples()
    assert event.eventID == "chr1:1501-1600:+:inclusion"
    assert event.gainedJunctions == "1101-1500(100);1601-2000(100)"
    assert event.lostJunctions == "1101-2000(0)"
    assert (event.eventAnnotation, event.reducedEvidence) == ("novel", False)


def test_ids_and_recurrence_do_not_depend_on_the_selection(cohort):
    columns = ["eventID", "numSamplesPerEvent"]
    for options in ({}, {"region": "1:12500"}, {"fdr": 0.01}, {"fdr": 1}):
        for table in ("outliers", "genes", "events"):
            rows = cohort.table(table, samples="NA", **options)[columns].dropna()
            assert set(map(tuple, rows.to_numpy())) == {("chr1:12001-12090:-:skipping", 2)}


def test_without_annotation_strand_or_nonsplit_counts(tmp_path):
    cohort = fitted(tmp_path, draw_counts()[0].assign(strand="*"), None, annotated=False)
    assert shown(cohort, SHOWN[:4]) == {
        sample: ["cryptic splice site" if kind.startswith("cryptic") else kind, *rest[:3]]
        for sample, (kind, *rest) in EXPECTED.items()
        if kind != "intron retention"
    }
    assert cohort.table("outliers")[["eventAnnotation", "geneID"]].isna().all(axis=None)


def test_a_rare_partner_is_found_in_the_samples_own_counts(tmp_path):
    junctions, sites = draw_counts()
    junctions.loc[junctions["start"] == 21131, "stop"] = 15
    junctions.loc[junctions["start"] == 21101, "stop"] = 2
    cohort = fitted(tmp_path, junctions, sites)
    assert 21131 not in cohort.counts()["junction_start"]
    assert shown(cohort, ["eventType", "gainedJunctions"])["stop"] == [
        "cryptic donor",
        "21131-22000(15)",
    ]


def test_a_novel_junction_beside_drop_controls_is_shown_and_flagged(tmp_path):
    junctions, sites = draw_counts()
    others = designed.NAMES[8:]
    known = junctions[junctions[others].sum(axis=1) > 0]
    controls = local_cohort(tmp_path / "controls")
    tables = (table.drop(columns=designed.NAMES[:8]) for table in (known, sites))
    controls.import_counts(designed.write_counts(tmp_path / "raw", *tables))
    controls.export("drop", tmp_path / "drop")
    patient = (table.drop(columns=designed.NAMES[1:]) for table in (junctions, sites))
    cohort = local_cohort(tmp_path / "store")
    cohort.import_counts([tmp_path / "drop", designed.write_counts(tmp_path / "own", *patient)])
    cohort.outliers(model="fraser2", q=0)
    assert shown(cohort, ["eventType", "gainedJunctions", "reducedEvidence"])["007"] == [
        "pseudoexon",
        "1101-1500(100);1601-2000(100)",
        True,
    ]


def typed_planted_events(planted, events):
    """The types of the events at each planted event that was called."""
    pairs = planted.drop_duplicates(["sample", "gene"]).merge(
        events, left_on=["sample", "gene"], right_on=["sampleID", "hgncSymbol"]
    )
    types = pairs["eventType"].replace("cryptic (donor|acceptor)", "cryptic site", regex=True)
    return pd.DataFrame({"gene": pairs["gene"], "planted": pairs["kind"], "found": types})


def test_simulated_reads_are_typed_as_planted(simulated, simulated_run):
    typed = typed_planted_events(simulated.planted, simulated_run.table("events"))
    assert typed["planted"].nunique() == 4
    assert typed["found"].tolist() == typed["planted"].tolist()
