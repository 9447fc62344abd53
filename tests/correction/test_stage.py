"""`correct` and `differential` on a store."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.correction_accuracy import KNOWN, LEARNED, corrected_counts, errors, tissue_signal
from benchmarks.correction_cohorts import simulate, table_cohort, write_counts
from splicery import SpliceryError
from splicery.pipeline import tiling
from splicery.pipeline.correction import shrinkage, unknown
from splicery.pipeline.correction.lsvs import tiles
from splicery.pipeline.correction.lsvs.block import Block
from tests.helpers import PLACE, cli, local_cohort


@pytest.mark.parametrize("options", [KNOWN, {"keep": "tissue", "unknown": 1}])
def test_the_tissue_signal_is_kept_and_its_fdr_held(experiment, cohort, options):
    assert tissue_signal(experiment, cohort, corrected=False)["its FDR"] > 0.4
    cohort.correct(**options)
    found = tissue_signal(experiment, cohort, corrected=True)
    assert max(found["its FDR"], found["the test's FDR"]) < 0.08
    assert found["P > 0.95"] > 0.8 * (experiment.tissue_delta > 0.35).sum()


def test_a_learned_batch_is_corrected_to_the_reference_samples(experiment, cohort):
    cohort.correct(**LEARNED)
    before, after = (errors(experiment, c) for c in (experiment.counts, corrected_counts(cohort)))
    assert after["off by 0.2"] <= 0.12 * before["off by 0.2"]


def test_a_correction_in_an_unbalanced_design_adds_no_false_calls(tmp_path):
    experiment = simulate(1500, 0, samples=48)
    sheet = experiment.sheet.assign(batch=["b1", "b2"] * 21 + ["b2", "b1"] * 3)
    cohort = table_cohort(tmp_path, experiment.sizes, experiment.counts, sheet)
    for shrink in (True, False):
        cohort.correct("batch", keep="tissue", shrink=shrink)
        cohort.differential("tissue", "A", "B")
        table = cohort.table("differential", fdr=1, delta=0)
        is_null = experiment.tissue_delta[table["lsv_id"].str[1:].astype(int)] == 0
        assert 0.02 < (table["pValue"][is_null] < 0.05).mean() < 0.06


def test_variance_explained_is_that_of_a_regression_on_each_covariate(tmp_path):
    experiment = simulate(40, samples=24, batches=3)
    sheet = experiment.sheet.assign(rin=np.random.default_rng(0).random(24))
    cohort = table_cohort(tmp_path, experiment.sizes, experiment.counts, sheet)
    found = cohort.correct(["batch", "rin"], keep="tissue").set_index("covariate")
    block = Block.of(experiment.sizes, experiment.counts)
    covered = block.spread(block.covered(10))
    for when, table in (("before", "psi"), ("after", "corrected")):
        psi = cohort.table(table).iloc[:, 2:].to_numpy(float)
        for column in found.index:
            x = pd.get_dummies(sheet[[column]]).assign(one=1).to_numpy(float)
            rows = [(x[c], y[c]) for y, c in zip(psi, covered, strict=True) if c.any()]
            left = sum(((y - x @ np.linalg.lstsq(x, y)[0]) ** 2).sum() for x, y in rows)
            total = sum(len(y) * y.var() for _, y in rows)
            assert found.loc[column, when] == pytest.approx(1 - left / total, abs=1e-5)


def test_results_do_not_depend_on_tiles_or_the_order_of_samples(tmp_path, monkeypatch):
    experiment = simulate(60)
    monkeypatch.setattr(shrinkage, "SURVEYED_LSVS", 20)
    monkeypatch.setattr(unknown, "MAX_PROBES", 30)

    def tables(folder, order):
        sheet, counts = experiment.sheet.iloc[order], experiment.counts[:, order]
        cohort = table_cohort(tmp_path / folder, experiment.sizes, counts, sheet)
        cohort.correct("batch", keep="tissue", unknown=1, replicates=2)
        cohort.differential("tissue", "A", "B")
        names = ("corrected", "corrected_replicates", "lsv_status", "variance", "differential")
        return [cohort.table(name, fdr=1, delta=0) for name in names]

    whole = tables("whole", np.arange(16))
    monkeypatch.setattr(tiling, "TILE_CELLS", 16 * 40)
    monkeypatch.setattr(tiles, "_CHUNK_CELLS", 16 * 19)
    for one, other in zip(whole, tables("cut", np.arange(16)[::-1]), strict=True):
        pd.testing.assert_frame_equal(one, other, check_like=True, atol=1e-5, rtol=1e-4)


def test_each_of_the_users_replicates_is_corrected_alone(tmp_path):
    experiment, options = simulate(50), {"shrink": False, **KNOWN}
    sizes, sheet = experiment.sizes, experiment.sheet
    raw, replicate = experiment.counts + 1, experiment.unperturbed + 1.5
    alone = table_cohort(tmp_path / "alone", sizes, replicate, sheet)
    alone.correct(**options)
    cohort, table = (
        local_cohort(tmp_path / "store"),
        write_counts(tmp_path / "raw.tsv", sizes, raw, sheet),
    )
    cohort.lsvs(table, sheet=sheet, replicate_tables=[table, tmp_path / "alone/counts.tsv"])
    cohort.correct(**options)
    found = cohort.table("corrected_replicates").set_index("replicate")
    for number, source in enumerate((cohort, alone), 1):
        expected = source.table("corrected_counts")
        pd.testing.assert_frame_equal(found.loc[number].reset_index(drop=True), expected)
    short = write_counts(tmp_path / "short.tsv", sizes[:1], raw[: sizes[0]], sheet)
    with pytest.raises(SpliceryError, match="same order"):
        cohort.lsvs(table, sheet=sheet, replicate_tables=short)


def test_drawn_replicates_have_poisson_totals(cohort):
    cohort.correct(**KNOWN, replicates=2)
    data = cohort.correction()
    starts = np.cumsum(data["lsv_size"].values) - data["lsv_size"].values
    totals = np.add.reduceat(data["connection_count"].values, starts)
    drawn = np.add.reduceat(data["corrected_replicate"].values, starts, axis=1)
    scores = ((drawn - totals) / np.sqrt(totals.clip(1)))[:, totals > 0]
    np.testing.assert_allclose(scores @ scores.T / scores.shape[1], np.eye(2), atol=0.04)


def test_the_stored_fit_is_enough_to_correct_samples_outside_it(experiment, tmp_path):
    sheet = experiment.sheet.assign(role=["control"] * 12 + ["new"] * 4)
    cohort = table_cohort(tmp_path, experiment.sizes, experiment.counts, sheet)
    cohort.correct(keep="tissue", unknown=1, controls="role=control")
    fit, block = cohort.correction().load(), Block.of(experiment.sizes, experiment.counts)
    design, probes = fit["sample_design"].values, fit["probe_connection"].values
    residuals = block.ratios.psi[probes] - fit["probe_coefficient"].values @ design[:, :-1].T
    factor = (residuals * block.spread(block.covered(10))[probes]).T @ fit["probe_loading"].values
    np.testing.assert_allclose(factor, fit["sample_factor"], atol=1e-6)
    assert abs(np.corrcoef(factor[12:, 0], sheet["batch"][12:] == "b1")[0, 1]) > 0.99
    moves = (design * fit["column_is_removed"].values - fit["column_target"].values).T
    values = (block.ratios.psi - fit["connection_coefficient"].values @ moves).clip(0)
    expected = Block.of(block.sizes, values).ratios.psi * block.spread(block.ratios.totals)
    is_corrected = block.spread(fit["lsv_status"].values == 0)
    found = fit["corrected_count"].values
    np.testing.assert_allclose(found[is_corrected], expected[is_corrected], atol=1e-3, rtol=1e-5)


def test_a_rerun_does_nothing_and_an_outdated_result_says_so(cohort, caplog):
    with pytest.raises(SpliceryError, match="run `correct`"):
        cohort.table("corrected")
    with pytest.raises(SpliceryError, match="run `correct`, or add --raw"):
        cohort.differential("tissue", "A", "B", corrected=True)
    done = []
    for _ in range(2):
        cohort.correct(**KNOWN)
        cohort.differential("tissue", "A", "B")
        done.append(cohort._runner.tasks_run)
    assert done[0] == done[1]
    cohort.correct("batch")
    cohort.table("differential")
    assert "older than the correction" in caplog.text


def test_the_commands_on_workers_and_s3(tmp_path, scheduler, bucket):
    experiment = simulate(1, samples=12)
    counts = np.random.default_rng(0).poisson(200, (3, 12))
    counts[0] += 300 * (experiment.sheet["batch"] == "b2").to_numpy()
    counts[1] += 600 * (experiment.sheet["tissue"] == "B").to_numpy()
    places = pd.DataFrame({"seqnames": "chr1", "start": 101, "end": [200, 300, 400], "strand": "+"})
    table = places.join(pd.DataFrame(counts, columns=experiment.sheet["sample"]))
    table.to_csv(tmp_path / "counts.tsv", sep="\t", index=False)
    store, cluster = f"{bucket}/store", ("--scheduler", scheduler)
    remote, local = local_cohort(store), local_cohort(tmp_path / "local")
    for cohort in (remote, local):
        cohort.import_counts(tmp_path / "counts.tsv", sheet=experiment.sheet)
    local.correct("batch", keep="tissue", unknown=1)

    design = ("--confounders", "batch", "--keep", "tissue", "--unknown", 1)
    assert "1 corrected" in cli("correct", store, *design, *cluster).stdout
    assert "LSVs: 1 called" in cli("differential", store, "tissue", "A", "B", *cluster).stdout
    remote.export("corrected", tmp_path / "corrected.parquet")
    corrected = pd.read_parquet(tmp_path / "corrected.parquet")
    assert list(corrected) == ["lsv_id", *PLACE, *experiment.sheet["sample"]]
    pd.testing.assert_frame_equal(corrected, local.table("corrected"))
    assert "batch removed" in str(remote.status())
