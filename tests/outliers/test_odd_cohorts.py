"""Odd counts and sheets give a sound result or a message."""

import pandas as pd
import pytest

from splicery import SpliceryError
from tests.helpers import PLACE, local_cohort
from tests.outliers.designed import EVENTS, NAMES, draw_counts, write_counts

CARRIERS = {sample for _, sample, *_ in EVENTS}


def imported(folder, junctions, sites=None, **columns):
    cohort, sheet = local_cohort(folder / "store"), pd.DataFrame({"sample": NAMES, **columns})
    cohort.import_counts(write_counts(folder / "counts", junctions, sites), sheet=sheet)
    return cohort


def test_among_few_rows_an_event_does_not_explain_itself(tmp_path):
    cohort = imported(tmp_path, draw_counts()[0].iloc[:6])
    calls = cohort.outliers()
    assert cohort.status().fits[0].q == 1
    assert calls[["sampleID", "eventType"]].to_numpy().tolist() == [["007", "pseudoexon"]] * 3


def test_one_junction_and_identical_samples_have_no_calls(tmp_path):
    junctions = draw_counts()[0].iloc[:1]
    cohort = imported(tmp_path, junctions.assign(**dict.fromkeys(NAMES, 100)))
    assert cohort.outliers(q="search").empty
    assert cohort.table("outliers", fdr=1, delta=0)["pValue"].tolist() == [1] * len(NAMES)


@pytest.mark.parametrize(
    ("family", "is_doubted"), [("F1", True), (["0"] * 20 + ["-"] * 10 + ["None"] * 10, False)]
)
def test_a_family_column_that_names_no_relatives(tmp_path, caplog, family, is_doubted):
    cohort = imported(tmp_path, *draw_counts(), family=family)
    assert set(cohort.outliers(q=0)["sampleID"]) == CARRIERS
    assert len(set(cohort.outlier_fit()["sample_family"].values)) == len(NAMES)
    assert ("The family F1 has 40 of the 40 samples" in caplog.text) == is_doubted


def test_theta_needs_a_cohort_of_nonsplit_counts(tmp_path):
    junctions, sites = draw_counts()
    cohort, patient = local_cohort(tmp_path / "store"), [*PLACE, "007"]
    own = write_counts(tmp_path / "own", junctions[patient], sites[patient])
    cohort.import_counts([own, write_counts(tmp_path / "rest", junctions.drop(columns="007"))])
    with pytest.raises(SpliceryError, match="in 4 samples, and 1 have any"):
        cohort.outliers("theta")


def test_an_old_fit_outlives_new_samples_but_not_a_swap(tmp_path, caplog):
    junctions, _ = draw_counts()
    cohort = imported(tmp_path, junctions)
    calls = cohort.outliers(q=0)
    cohort.import_counts(
        write_counts(tmp_path / "new", junctions[PLACE].assign(new=junctions["s30"]))
    )
    pd.testing.assert_frame_equal(cohort.table("outliers"), calls)
    assert "older than the counts" in caplog.text
    swapped = junctions[[*PLACE, "007", "s20"]].rename(columns={"007": "s20", "s20": "007"})
    cohort.import_counts(write_counts(tmp_path / "swapped", swapped))
    for use in (lambda: cohort.table("events"), cohort.power, cohort.outlier_fit):
        with pytest.raises(SpliceryError, match="before 007, s20 were removed, renamed"):
            use()
    assert set(cohort.outliers(q=0).query("end < 5000")["sampleID"]) == {"s20"}


def test_power_without_injected_outliers_claims_nothing(tmp_path, caplog):
    cohort = imported(tmp_path, draw_counts()[0].iloc[:6])
    cohort.outliers()
    assert cohort.power(rate=1e-9)[["recall", "averagePrecision"]].isna().all(axis=None)
    assert "Only 0 outliers were injected" in caplog.text
    with pytest.raises(SpliceryError, match="a seed in"):
        cohort.power(seed=2**64)
