"""The result tables: cut-offs, selections, panels and annotations."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

from splicery import SpliceryError
from tests.helpers import cli
from tests.outliers.designed import NAMES, draw_counts, fitted

CELL = ["sampleID", "type", "start", "end"]
EVERYTHING = {"fdr": 1, "delta": 0, "min_count": 0}


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    sheet = pd.DataFrame({"sample": NAMES, "group": ["blood", "skin"] * 20, "HPO_TERMS": ""})
    sheet.loc[0, "HPO_TERMS"] = "HP:0000001, HP:0000002,HP:0000003 HP:0000009"
    folder = tmp_path_factory.mktemp("tables")
    return fitted(folder, *draw_counts(), ("jaccard", "theta"), sheet=sheet)


@pytest.fixture(scope="module")
def calls(cohort):
    return cohort.table("outliers")


def written(path, content):
    path.write_text(content)
    return path


def test_cutoffs_are_inclusive(cohort, calls):
    row = calls.iloc[-1]
    exact = {"fdr": row["padjust"], "delta": abs(row["deltaPsi"]), "min_count": row["totalCounts"]}

    def is_listed(**changes):
        table = cohort.table("outliers", samples=row["sampleID"], **exact | changes)
        return (table[CELL] == row[CELL]).all(axis=1).any()

    assert is_listed()
    assert not is_listed(fdr=exact["fdr"] * 0.99999)
    assert not is_listed(delta=exact["delta"] + 1e-6)
    assert not is_listed(min_count=exact["min_count"] + 1)


@pytest.mark.parametrize("table", ["outliers", "genes", "events"])
def test_an_empty_result_keeps_its_header(cohort, table, tmp_path):
    assert cohort.export(table, tmp_path / "none.tsv", min_count=10**6) == 0
    assert (tmp_path / "none.tsv").read_text().split() == list(cohort.table(table))


@pytest.mark.parametrize(("table", "score"), [("outliers", "padjust"), ("genes", "padjustGene")])
def test_an_fdr_of_one_agrees_with_the_calls(cohort, table, score):
    chosen = {"samples": NAMES[:8]}
    every, called = cohort.table(table, fdr=1, **chosen), cohort.table(table, **chosen)
    passing, called = (t.sort_values(CELL, ignore_index=True) for t in (every, called))
    pd.testing.assert_frame_equal(passing[passing[score] <= 0.1].reset_index(drop=True), called)


def test_only_calls_have_events_among_all_cells(cohort, calls):
    every = cohort.table("outliers", samples="NA", **EVERYTHING)
    assert len(every) > 400
    assert every["eventID"].count() == (calls["sampleID"] == "NA").sum()


def test_order_groups_and_selections(cohort, calls):
    keys = list(zip(calls["pValue"], -calls["deltaPsi"].abs(), calls["sampleID"], strict=True))
    assert keys == sorted(keys)
    assert (
        calls["group"] == [("blood", "skin")[NAMES.index(s) % 2] for s in calls["sampleID"]]
    ).all()
    chosen = cohort.table("outliers", samples=["NA", "007"], region="1:11,000-12,000")
    kept = calls[(calls["sampleID"] == "NA") & (calls["start"] <= 12000)]
    assert len(chosen) > 0
    pd.testing.assert_frame_equal(chosen, kept.reset_index(drop=True))
    with pytest.raises(SpliceryError, match="no sample 7"):
        cohort.table("outliers", samples="7")


def test_recurrence(calls):
    def tally(keys, how):
        return calls.groupby(["group", "type", *keys])["sampleID"].transform(how).tolist()

    assert calls["numSamplesPerJunc"].max() == 2
    assert calls["numSamplesPerJunc"].tolist() == tally(["start", "end"], "nunique")
    assert calls["numSamplesPerGene"].tolist() == tally(["hgncSymbol"], "nunique")
    assert calls["numEventsPerGene"].tolist() == tally(["hgncSymbol", "sampleID"], "size")


@pytest.mark.parametrize(("table", "level"), [("outliers", ""), ("genes", "Gene")])
def test_panels_equal_scipy_on_the_subset(cohort, table, level, tmp_path, caplog):
    lines = ["panel,sample,gene", "start,,g0", "start,,ENSG00000000009.2", "start,NA,G1", "no,,X"]
    panel = written(tmp_path / "panels.csv", "\n".join(lines))
    every = cohort.table(table, panels=panel, samples=["007", "NA"], **EVERYTHING)
    for (sample, _), rows in every.groupby(["sampleID", "type"]):
        inside = rows["hgncSymbol"].isin(["G0", "G9"] + ["G1"] * (sample == "NA"))
        expected = false_discovery_control(rows[f"pValue{level}"][inside], method="by")
        np.testing.assert_allclose(rows[f"padjust{level}_start"][inside], expected, rtol=1e-4)
        assert rows[f"padjust{level}_start"][~inside].isna().all()
    assert every["padjust_no"].isna().all()
    assert "Panel no: 1 of 1 genes" in caplog.text
    called = cohort.table(table, panels=panel, samples=["007", "NA"], delta=0, min_count=0)
    passes = (every[[f"padjust{level}", f"padjust{level}_start"]] <= 0.1).any(axis=1)
    assert len(called) == passes.sum()


def test_frasers_annotations(cohort):
    every = cohort.table("outliers", samples=NAMES[:8], **EVERYTHING).set_index(CELL)
    expected = {
        ("NA", "jaccard", 11101, 13000): ["exonSkipping", "no"],
        ("NA", "jaccard", 11101, 12000): ["annotatedIntron_reducedUsage", "no"],
        ("stop", "jaccard", 21131, 22000): ["exonElongation", "no"],
        ("=1+1", "jaccard", 31081, 32000): ["exonTruncation", "no"],
        ("s06", "jaccard", 60201, 60990): ["exonElongation", "5'-UTR"],
        ("NA", "theta", 10200, 10201): ["annotatedSpliceSite", "3'-UTR"],
    }
    rows = every.loc[list(expected)]
    assert rows[["potentialImpact", "UTR_overlap"]].to_numpy().tolist() == list(expected.values())
    assert rows["annotatedJunction"].tolist()[1:5] == ["both", "end", "end", "start"]
    assert rows["geneID"].iloc[0] == "ENSG00000000001"


@pytest.mark.parametrize("table", ["outliers", "genes", "events"])
def test_blacklist_and_hpo(cohort, table, tmp_path, caplog):
    # The first region ends on the base before the intron of a,b; the others take 007's ends.
    bed = written(
        tmp_path / "bad.bed",
        "track name=x\n1\t42000\t42089\n1 1100 1101 name\n1 1999 2000\n2 0 99999",
    )
    rows = ["hpo_id\thpo_name\tncbi_gene_id\tgene_symbol", "HP:0000001\tOne, mild\t1\tG0"]
    rows += ["HP:0000002\tTwo\t1\tG0", "HP:0000003\tThree\t2\tG1", "HP:0000004\tFour\t1\tG0"]
    hpo = written(tmp_path / "phenotype_to_genes.txt", "\n".join(rows))
    found = cohort.table(table, blacklist=bed, hpo=hpo)
    assert set(found.loc[found["blacklist"], "sampleID"]) == {"007"}
    overlaps = found[["sampleID", "HPO_id_overlap", "HPO_label_overlap"]].dropna().to_numpy()
    assert set(map(tuple, overlaps)) == {("007", "HP:0000001;HP:0000002", "One, mild;Two")}
    assert "no gene for HP:0000009." in caplog.text
    with pytest.raises(SpliceryError, match="header with gene_symbol"):
        cohort.table(table, hpo=bed)


def test_odd_names_on_the_command_line(cohort):
    done = cli("export", cohort.url, "events", "--samples", "a,b", "--samples", "007,NA,=1+1")
    names = {line.split("\t")[4] for line in done.stdout.splitlines()[1:]}
    assert names == {"a,b", "007", "NA", "'=1+1"}
