"""The outputs of MOCCASIN 3.0.19, and real samples with their plates."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.correction_cohorts import tcga_cohort
from benchmarks.correction_tcga import held_out, lsv_block
from tests.helpers import local_cohort, read_tsv

KNOWN = {"confounders": "batch2", "reference": "batch2=0"}
RUNS = {
    "known": KNOWN,
    "known_pm": {"confounders": "batch2_pm"},
    "unknown_k1": {"unknown": 1},
    "unknown_k2": {"unknown": 2},
    "known_plus_unknown_k1": {**KNOWN, "unknown": 1},
}


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "reference/moccasin-bbmix/moccasin"


@pytest.fixture(scope="module")
def reference(folder, tmp_path_factory):
    cohort = local_cohort(tmp_path_factory.mktemp("reference"))
    sheet = read_tsv(folder / "model_matrix.tsv").rename(columns={"prefix": "sample"})
    cohort.lsvs(folder / "input_counts.tsv.gz", sheet=sheet)
    return cohort


@pytest.mark.parametrize("run", RUNS)
def test_the_reference_outputs_are_reproduced(reference, folder, run):
    reference.correct(keep="tissue_B", method="moccasin", **RUNS[run])
    expected = read_tsv(folder / f"corrected_psi_{run}.tsv.gz").astype({"junction": str})
    found = reference.table("corrected").fillna(0)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-5, rtol=0)
    was_fitted = read_tsv(folder / "lsv_flags.tsv.gz")[f"fitted_{run}"].astype(bool)
    assert ((reference.table("lsv_status")["status"] == "corrected") == was_fitted).all()
    if "unknown" in run:
        factors = read_tsv(folder / "unknown_factors.tsv").filter(regex=f"^{run}:")
        np.testing.assert_allclose(
            abs(reference.table("factors").iloc[:, 1:]), abs(factors), atol=1e-6
        )


def test_corrected_counts_match(reference, folder):
    reference.correct(keep="tissue_B", method="moccasin", **KNOWN)
    expected = read_tsv(folder / "corrected_counts_known.tsv.gz").iloc[:, 2:]
    found = reference.table("corrected_counts").iloc[:, 2:]
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


def test_least_squares_overfits_real_plates_and_the_default_does_not(shared, tmp_path):
    cohort, sheet = tcga_cohort(tmp_path, shared)
    shares = held_out(lsv_block(cohort, sheet), sheet, 3, permuted=False).T
    assert shares["least squares"]["plate"] > shares["uncorrected"]["plate"] + 0.05
    assert shares["default"]["plate"] <= shares["uncorrected"]["plate"]
    assert shares["default"]["sample_type"] > 0.97 * shares["uncorrected"]["sample_type"]
