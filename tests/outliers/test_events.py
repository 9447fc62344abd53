"""Calls grouped into typed events."""

import pandas as pd
import pytest

from splicery.pipeline.outliers.events import tracing
from tests.helpers import PLACE, local_cohort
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


def beside_drop_controls(folder, junctions, sites, local, sheet=None):
    others = designed.NAMES[8:]
    known = junctions[junctions[others].sum(axis=1) > 0]
    controls = local_cohort(folder / "controls")
    tables = (table.drop(columns=designed.NAMES[:8]) for table in (known, sites))
    controls.import_counts(designed.write_counts(folder / "raw", *tables))
    controls.export("drop", folder / "drop")
    own = designed.write_counts(folder / "own", *(t[PLACE + local] for t in (junctions, sites)))
    cohort = local_cohort(folder / "store")
    cohort.import_counts([folder / "drop", own], sheet=sheet)
    return cohort


@pytest.mark.parametrize("options", [{"model": "fraser2", "q": 0}, {}])
def test_a_novel_junction_beside_drop_controls_is_shown_and_flagged(tmp_path, options):
    cohort = beside_drop_controls(tmp_path, *draw_counts(), ["007"])
    cohort.outliers(**options)
    assert shown(cohort, ["eventType", "gainedJunctions", "reducedEvidence"])["007"] == [
        "pseudoexon",
        "1101-1500(100);1601-2000(100)",
        True,
    ]


def test_a_family_beside_drop_controls_is_not_its_own_norm(tmp_path, monkeypatch):
    # Counted samples, unlike these imported ones, would all be among the controls.
    monkeypatch.setattr(tracing, "CONTROLS", len(designed.NAMES))
    trio = designed.NAMES[:3]
    counts = draw_counts(events=[(0, name, 0.21, [1], [(1131, 2000)]) for name in trio])
    sheet = pd.DataFrame({"sample": trio, "family": "trio"})
    cohort = beside_drop_controls(tmp_path, *counts, trio, sheet)
    cohort.outliers()
    assert shown(cohort, ["eventType"]) == {name: ["cryptic donor"] for name in trio}


@pytest.fixture(scope="module")
def rarer_shapes(tmp_path_factory):
    """The first two genes have a second transcript, and a sample each that prefers it."""
    events = [
        (0, "s10", 0.5, [1], [(1101, 1500), (1601, 2000)]),
        (1, "s11", 0.5, [1], [(1131, 2000)]),
        (4, "s12", 0.5, [1], [(1101, 2500)]),
        (6, "s13", 0.5, [3], [(3121, 6000)]),
    ]
    junctions, sites = draw_counts(events=events)
    # An intron within the first exon of gene 12, which only s16 removes.
    removed = pd.Series(designed.NAMES, designed.NAMES).eq("s16") * 60
    junctions.loc[len(junctions)] = ["chr1", 120_051, 120_150, "+", *removed]
    for site in (120_050, 120_150):
        sites.loc[len(sites)] = ["chr1", site, site + 1, "+", *(100 - removed)]
    exons = [
        (0, 1001, 1100),
        (0, 1501, 1600),
        (0, 2001, 2090),
        (1, 11001, 11130),
        (1, 12001, 12090),
    ]
    gtf = "".join(
        f"chr1\t.\texon\t{start}\t{end}\t.\t{designed.strand_of(gene)}\t.\t"
        f'gene_id "ENSG{gene:011}.7"; transcript_id "U{gene}"; gene_name "G{gene}";\n'
        for gene, start, end in exons
    )
    for place in ((99_001, 99_500), (101_081, 101_990), (105_001, 105_500), (143_121, 161_000)):
        junctions.loc[len(junctions)] = ["chr1", *place, "+", *[30] * len(removed)]
    folder = tmp_path_factory.mktemp("shapes")
    return fitted(folder, junctions, sites, ("jaccard", "theta"), more_gtf=gtf)


def test_annotated_and_irregular_events(rarer_shapes):
    events = rarer_shapes.table("events").sort_values("sampleID")
    columns = ["sampleID", "eventType", "start", "end", "lengthChange", "eventAnnotation"]
    assert events[columns].fillna({"lengthChange": 0}).to_numpy().tolist() == [
        ["s10", "exon inclusion", 1501, 1600, 100, "annotated"],
        ["s11", "alternative acceptor", 11101, 11130, 30, "annotated"],
        ["s12", "other", 41101, 42500, 0, "novel"],
        ["s13", "other", 63121, 66000, 0, "novel"],
        ["s16", "intron removal", 120_051, 120_150, -100, "novel"],
    ]


def test_junctions_and_sites_against_the_annotation(rarer_shapes):
    every = rarer_shapes.table("outliers", samples="s10", fdr=1, delta=0, min_count=0)
    expected = {
        (1101, 1500): "annotatedIntron_increasedUsage",
        (41101, 42500): "complex",
        (63121, 66000): "splicingBeyondGene",
        (143_121, 161_000): "multigenicSplicing",
        (101_081, 101_990): "exonTruncation&Elongation",
        (105_001, 105_500): "downstreamOfNearestGene",
        (99_001, 99_500): "upstreamOfNearestGene",
        (120_050, 120_051): "exonicRegion",
        (42500, 42501): "intronicRegion",
    }
    impacts = every.set_index(["start", "end"])["potentialImpact"].to_dict()
    assert {place: impacts.get(place) for place in expected} == expected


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
