"""The fit of each mechanism to each event, and the order of candidates."""

import pandas as pd
import pytest

from splicery.pipeline.findings.alleles import typed
from splicery.pipeline.findings.dna import SCORES
from splicery.pipeline.findings.places import event_sites
from splicery.pipeline.findings.ranking import judged, ranked

# The gene's exons are 1-100, 201-300 and 401-500.
EVENTS = {
    "exon skipping": (201, 300, "101-400(9)", "101-200(1);301-400(1)"),
    "cryptic donor": (281, 300, "281-400(9)", "301-400(1)"),
    "intron retention": (301, 400, None, "301-400(1)"),
    "exon inclusion": (201, 300, "101-200(9);301-400(9)", "101-400(1)"),
    "pseudoexon": (331, 360, "301-330(9);361-400(9)", "301-400(1)"),
}
VARIANT = {"locus": 250, "ref": "A", "alt": "C", "gene": "G", "strand": "+", "score": 0.01}
VARIANT |= {"call": False, "mechanism": "none", "mechanism_p": 0.01, "site": "donor", "note": None}
VARIANT |= {"site_pos": 301, "exon_start": 201, "exon_end": 300}
VARIANT |= {"filter": "PASS", "carriers": 1, "copies": 1, "genotyped": 100, "populationAF": 0.0}


def judge(kind, *variants):
    columns = ["start", "end", "gainedJunctions", "lostJunctions"]
    events = pd.DataFrame([EVENTS[kind]], columns=columns).assign(eventType=kind, hgncSymbol="G")
    table = pd.DataFrame([VARIANT | variant for variant in variants])
    table = table.assign(event=0, **typed([table], SCORES))
    return judged(table, events, event_sites(events))


@pytest.mark.parametrize(
    ("kind", "mechanism", "site", "fits"),
    [
        ("exon skipping", "site loss", 301, "yes"),
        ("exon skipping", "site loss", 200, "yes"),
        ("exon skipping", "exon skipping", 301, "yes"),
        ("exon skipping", "cryptic site", 281, "partly"),
        ("exon skipping", "none", 301, "no"),
        ("exon skipping", "exon retention", 301, "no"),
        ("cryptic donor", "site loss", 301, "yes"),
        ("cryptic donor", "cryptic site", 281, "yes"),
        ("cryptic donor", "cryptic site", 280, "partly"),
        ("intron retention", "site loss", 301, "yes"),
        ("intron retention", "site loss", 200, "partly"),
        ("exon inclusion", "exon retention", 301, "yes"),
        ("exon inclusion", "exon skipping", 301, "no"),
        ("exon inclusion", "site loss", 301, "no"),
        ("pseudoexon", "cryptic site", 361, "yes"),
        ("pseudoexon", "cryptic site", 330, "yes"),
        ("pseudoexon", "cryptic site", 345, "no"),
    ],
)
def test_fit(kind, mechanism, site, fits):
    assert judge(kind, {"mechanism": mechanism, "site_pos": site})["fits"].item() == fits


def test_a_rare_fitting_variant_beats_higher_scores():
    fitting = {"mechanism": "cryptic site", "site_pos": 361}
    table = judge(
        "pseudoexon",
        {"locus": 1},
        {"locus": 2, "score": 0.9, "call": True, "mechanism": "site loss", "site_pos": 200},
        {"locus": 3, **fitting, "score": 0.9, "carriers": 10, "copies": 10},
        {"locus": 4, **fitting, "score": 0.8, "populationAF": 0.3},
        {"locus": 5, **fitting, "score": 0.9, "filter": "LowQual"},
        {"locus": 6, **fitting, "score": 0.05},
    )
    assert table["locus"].tolist() == [6, 5, 2, 3, 4, 1]
    assert table["tier"].tolist() == [1, 2, 2, 3, 3, 3]


def test_an_explained_event_comes_before_a_more_significant_one():
    table = ranked(
        pd.DataFrame({"sampleID": list("aaba"), "tier": [None, 2, 3, 1], "order": range(4)})
    )
    assert table[["order", "rank"]].values.tolist() == [[3, 1], [1, 2], [0, 3], [2, 1]]
