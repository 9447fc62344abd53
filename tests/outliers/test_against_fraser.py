"""The FRASER presets against the output of FRASER 2.6.1."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from tests.helpers import PLACE, copy_of, local_cohort, read_tsv

METRICS = ("jaccard", "psi5", "psi3", "theta")
Q = {"kremer": 2, "sim": 5}


@pytest.fixture(scope="module", params=Q)
def reference(request, shared, tmp_path_factory):
    folder = shared / "reference/fraser/model" / request.param
    cohort = local_cohort(tmp_path_factory.mktemp(request.param))
    cohort.import_counts(folder)
    cohort.outliers(METRICS, model="fraser2", q=Q[request.param])
    return folder, cohort


def places_of(fit):
    fit = {name: fit[name].to_numpy() for name in fit if name.startswith(("feature", "contig"))}
    return pd.MultiIndex.from_arrays(
        [
            fit["contig_name"][fit["feature_contig"]],
            fit["feature_start"],
            fit["feature_end"],
        ]
    )


def aligned(folder, cohort, metric):
    """Our fit, with its rows in the order of FRASER's."""
    features, fit = (
        read_tsv(folder / f"{metric}.features.tsv.gz"),
        cohort.outlier_fit(metric).load(),
    )
    order = places_of(fit).get_indexer(pd.MultiIndex.from_frame(features[PLACE[:3]]))
    assert sorted(order) == list(range(fit.sizes["features"]))
    return features, fit.isel(features=order)


def assert_p_values_close(ours, theirs):
    """FRASER's own p-values are unreliable below 1e-9, and so are the values adjusted from them."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    np.testing.assert_allclose(ours, theirs, rtol=3e-3, atol=2e-5)
    small = (theirs < 0.01) & (theirs > 1e-5)
    np.testing.assert_allclose(ours[small], theirs[small], rtol=5e-3)


def assert_ours_fits_better(fit, their_rho, rows, pad=0, penalty=0):
    """Where a likelihood is very flat, FRASER's rounding errors move its optimum a little."""
    assert rows.mean() < 0.002
    for row in np.flatnonzero(rows):
        cells = [fit[name][row].to_numpy() for name in ("call_count", "call_total", "expected_psi")]

        def loss(rho, cells=cells):
            total, size = 0, (1 - mpmath.mpf(rho)) / rho
            for k, n, mean in zip(*(each.tolist() for each in cells), strict=True):
                alpha, beta = size * mean, size * (1 - mpmath.mpf(mean))
                ratio = mpmath.beta(alpha + k + pad, beta + n - k + pad) / mpmath.beta(alpha, beta)
                total -= mpmath.log(ratio)
            return total / len(cells[0]) + penalty * mpmath.log(size) ** 2

        with mpmath.workdps(40):
            assert loss(float(fit["feature_rho"][row])) < loss(their_rho[row])


@pytest.mark.parametrize("metric", METRICS)
def test_matrices(reference, metric):
    folder, cohort = reference
    features, fit = aligned(folder, cohort, metric)

    def theirs(name):
        return read_tsv(folder / f"{metric}.{name}.tsv.gz").iloc[:, 1:].to_numpy(float)

    covered = theirs("n") > 0
    np.testing.assert_array_equal(fit["call_total"], theirs("n"))
    np.testing.assert_allclose(fit["expected_psi"], theirs("mu"), rtol=2e-6)
    gaps = np.abs(logit(fit["feature_rho"].to_numpy()) - logit(features["rho"]))
    assert gaps.max() < 2e-3
    assert_ours_fits_better(fit, features["rho"], gaps > 5e-4, penalty=1e-4)
    np.testing.assert_allclose(
        fit["delta_psi"].to_numpy()[covered], theirs("delta")[covered], atol=6e-5
    )
    np.testing.assert_allclose(fit["z_score"], theirs("z"), atol=6e-4)
    np.testing.assert_allclose(fit["p_value"], theirs("p"), rtol=2e-3, atol=1e-9)
    assert_p_values_close(fit["p_adjusted"], theirs("padj"))
    genes = fit.sel(genes=read_tsv(folder / f"{metric}.p_gene.tsv.gz")["gene"].to_list())
    assert genes.sizes["genes"] == fit.sizes["genes"]
    assert_p_values_close(genes["gene_p_value"], theirs("p_gene"))
    assert_p_values_close(genes["gene_p_adjusted"], theirs("padj_gene"))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("table", ["outliers", "genes"])
def test_calls(reference, metric, table):
    folder, cohort = reference
    name, fdr = ("results" if table == "outliers" else "results_gene"), 0.1
    if folder.name == "kremer" and table == "outliers":
        name, fdr = "results_no_padj_cutoff", 1
    theirs = read_tsv(folder / f"{metric}.{name}.tsv.gz")
    ours = cohort.table(table, fdr=fdr).query("type == @metric")
    assert len(ours) == len(theirs)
    if theirs.empty:
        return
    keys = ["sampleID", *(PLACE[:3] if table == "outliers" else ["hgncSymbol"])]
    ours, theirs = (each.sort_values(keys, ignore_index=True) for each in (ours, theirs))
    assert ours[keys].to_numpy().tolist() == theirs[keys].to_numpy().tolist()
    for column in theirs.filter(regex="^(pValue|padjust)"):
        assert_p_values_close(ours[column], theirs[column])
    # A gene may show another junction on a tie, or where FRASER's p-values are mere rounding.
    same_row = (ours[PLACE[:3]] == theirs[PLACE[:3]]).all(axis=1)
    is_tied = np.isclose(ours["deltaPsi"].abs(), theirs["deltaPsi"].abs(), atol=0.0051)
    assert (is_tied | (theirs["pValue"] < 1e-10)).all()
    assert table == "genes" or same_row.all()
    labels = [each["hgncSymbol"].fillna("").str.split(";").map(set) for each in (ours, theirs)]
    assert labels[0].tolist() == labels[1].tolist()
    for column in theirs.select_dtypes("number").filter(regex="^(?!pValue|padjust)"):
        wanted = theirs.loc[same_row, column]
        np.testing.assert_allclose(ours.loc[same_row, column].astype(float), wanted, atol=0.0101)


def test_hard_threshold(reference, tmp_path):
    folder, cohort = reference
    cohort = copy_of(cohort, tmp_path)
    cohort.outliers(model="fraser2")
    fit, summary = cohort.outlier_fit(), read_tsv(folder / "oht_jaccard_summary.tsv.gz").iloc[0]
    values = read_tsv(folder / "oht_jaccard.tsv.gz").filter(regex="sing|sv").iloc[:, 0]
    np.testing.assert_allclose(fit["singular_value"][: len(values)], values, rtol=1e-9)
    assert fit.attrs["hard_threshold"] == pytest.approx(summary["cutoff"], rel=1e-3)
    assert fit.attrs["q"] == summary["q"]


@pytest.mark.parametrize(
    ("column", "options"),
    [
        ("passed_default_and_delta005", {"model": "fraser2", "min_delta": 0.05}),
        ("passed_paper", {"model": "fraser1"}),
        (
            "passed_drop_fraser1",
            {"model": "fraser1", "quantile": 0.95, "min_total": 10, "min_delta": 0.05},
        ),
    ],
)
def test_filters(reference, tmp_path, column, options):
    folder, cohort = reference
    cohort = copy_of(cohort, tmp_path)
    cohort.outliers("jaccard", q=2, **options)
    passed = read_tsv(folder / "filter.tsv.gz").query(column)
    assert set(places_of(cohort.outlier_fit())) == set(pd.MultiIndex.from_frame(passed[PLACE[:3]]))


@pytest.mark.parametrize("metric", METRICS[1:])
def test_the_paper_s_dispersion(reference, tmp_path, metric):
    folder, cohort = reference
    cohort = copy_of(cohort, tmp_path)
    second_filter = {"filter_on": "jaccard", "quantile": 0.75, "min_total": 10}
    cohort.outliers(metric, model="fraser1", q=Q[folder.name], **second_filter)
    features, fit = aligned(folder, cohort, metric)
    # FRASER searches on rho itself, to a tolerance of 1e-7.
    differs = ~np.isclose(fit["feature_rho"], features["rho_v1"], rtol=1e-3, atol=3e-7)
    assert_ours_fits_better(fit, features["rho_v1"], differs, pad=1)
    observed = (fit["call_count"] + 1) / (fit["call_total"] + 2)
    np.testing.assert_allclose(fit["delta_psi"], observed - fit["expected_psi"])
