"""The shared mathematics against mpmath, SciPy and NumPy."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from splicery import SpliceryError
from splicery.pipeline.stats import latent
from splicery.pipeline.stats.betabinomial import two_sided_log_p
from splicery.pipeline.stats.concentration import fit_concentrations
from splicery.pipeline.stats.design import encode, orthonormal_basis
from splicery.pipeline.stats.multiple_testing import (
    benjamini_hochberg,
    benjamini_yekutieli,
    holm_minimum,
)
from splicery.pipeline.stats.special import log_rising, psi_rising
from splicery.storage.dataset import Dataset
from splicery.storage.objects import Folder

mpmath.mp.dps = 40
POWERS = st.floats(-8, 9).map(lambda exponent: 10**exponent)


def exact_log_p(k, n, mean, concentration):
    alpha, beta = mpmath.mpf(mean) * concentration, (1 - mpmath.mpf(mean)) * concentration
    terms = [mpmath.rf(beta, n) / mpmath.rf(alpha + beta, n)]
    for i in range(n):
        terms.append(terms[-1] * (n - i) * (alpha + i) / ((i + 1) * (beta + (n - i - 1))))
    return float(mpmath.log(min(1, 2 * sum(terms[: k + 1]), 2 * sum(terms[k:]))))


def our_log_p(*cell):
    return two_sided_log_p(*np.array(cell, float)[:, None])[0]


@given(POWERS, st.sampled_from([0, 0.1, 1, 3, 50.1, 1e4, 1e7]))
def test_special_functions(x, steps):
    high = mpmath.mpf(x) + steps
    exact = mpmath.loggamma(high) - mpmath.loggamma(x)
    assert log_rising(x, float(steps)) == pytest.approx(float(exact), rel=1e-12, abs=1e-11)
    slopes = [float(mpmath.psi(order, high) - mpmath.psi(order, x)) for order in (0, 1)]
    # The second slope is a difference of terms near 1 / x ** 2, and has their rounding error.
    assert psi_rising(x, float(steps)) == pytest.approx(
        slopes, rel=1e-7, abs=1e-10 / max(x, 1) + 1e-15 / x**2
    )


@pytest.mark.parametrize(
    "cell",
    [
        (3, 400, 0.95, 300),
        (0, 5000, 0.999, 1e5),
        (4000, 4000, 1e-6, 1e8),
        (9000, 30_000, 0.5, 1e4),
        (14_990, 30_000, 0.5, 40),
        (1, 20_000, 0.5, 0.01),
        (7000, 20_000, 0.6, 0.5),
        (1, 3000, 0.001, 0.001),
        (150, 3000, 0.1, 9.9),
        (0, 0, 0.3, 10),
    ],
)
def test_far_tails_and_deep_or_u_shaped_cells_match_mpmath(cell):
    assert our_log_p(*cell) == pytest.approx(exact_log_p(*cell), rel=1e-10, abs=1e-7)


@given(st.integers(0, 300), st.floats(0, 1), st.floats(-12, 12), st.floats(-3, 8))
def test_p_values_match_mpmath(n, share, logit, exponent):
    cell = round(n * share), n, special.expit(logit), 10**exponent
    assert our_log_p(*cell) == pytest.approx(exact_log_p(*cell), rel=1e-10, abs=1e-5)


def test_cells_do_not_affect_each_other():
    rng = np.random.default_rng(0)
    n = rng.integers(0, 2000, 1300).astype(float)
    cells = np.floor(n * rng.random(1300)), n, rng.random(1300), 10 ** rng.uniform(-1, 4, 1300)
    alone = [our_log_p(*cell) for cell in zip(*cells, strict=True)]
    np.testing.assert_allclose(two_sided_log_p(*cells), alone, rtol=1e-10, atol=1e-7)


@pytest.mark.parametrize("penalty", [0, 1e-4])
def test_concentration_is_the_likelihood_s_maximum(penalty):
    rng = np.random.default_rng(1)
    n = rng.lognormal(4, 1.5, (60, 80)).round()
    mean = special.expit(rng.normal(0, 3, (60, 1)) + rng.normal(0, 0.3, n.shape))
    true = 10 ** rng.uniform(-0.5, 5, (60, 1))
    k = rng.binomial(n.astype(int), rng.beta(mean * true, (1 - mean) * true)).astype(float)
    weights = rng.choice([0, 0.5, 1, 1], n.shape)
    fitted = fit_concentrations(k, n, mean, weights, penalty, 12.0)
    for row, estimate in enumerate(fitted):

        def loss(t, row=row):
            shapes = np.exp(t) * mean[row], np.exp(t) * (1 - mean[row])
            likelihoods = stats.betabinom.logpmf(k[row], n[row], *shapes)
            return penalty * t**2 - np.average(likelihoods, weights=weights[row])

        assert loss(estimate) <= optimize.minimize_scalar(loss, bounds=(-12, 12)).fun + 1e-8


P_VALUES = st.lists(st.floats(0, 12) | st.sampled_from([0.0, 3.0, np.nan]), min_size=1, max_size=60)


@given(P_VALUES.map(np.array))
def test_fdr_matches_scipy(scores):
    tested = ~np.isnan(scores)
    for method, ours in (("by", benjamini_yekutieli), ("bh", benjamini_hochberg)):
        expected = np.full(len(scores), np.nan)
        expected[tested] = stats.false_discovery_control(10 ** -scores[tested], method=method)
        np.testing.assert_allclose(10 ** -ours(scores), expected, rtol=1e-10)


def test_holm_counts_only_the_tests_that_were_made():
    scores = -np.log10([0.01, 0.5, np.nan, 0.6, 0.7, np.nan])
    adjusted = holm_minimum(
        scores, np.array([0, 1, 2, 3, 4, 5, 0]), np.array([0, 0, 0, 1, 1, 2, 3]), 4
    )
    np.testing.assert_allclose(10**-adjusted, [0.02, 1, np.nan, 0.01])


def test_factors_from_stored_shares_equal_an_svd_of_the_residuals(tmp_path, monkeypatch):
    monkeypatch.setattr(latent, "_PANEL", 16)
    rng = np.random.default_rng(2)
    x = rng.normal(size=(300, 50)) + rng.normal(size=(300, 3)) @ rng.normal(size=(3, 50))
    known = np.linalg.qr(rng.normal(size=(50, 4)))[0]
    shares = []
    for number, rows in enumerate(np.array_split(x, 3)):
        gram = latent.Gram(50)
        gram.add(rows)
        shares.append(gram.save(Dataset(Folder(str(tmp_path / str(number))))))
    total = latent.Gram.total(50, shares)
    total.remove(known)
    spectrum = latent.Spectrum(total)
    _, values, vectors = np.linalg.svd(x - x @ known @ known.T, full_matrices=False)
    np.testing.assert_allclose(spectrum.singular_values, values, atol=1e-9)
    np.testing.assert_allclose(np.abs(vectors[:6] @ spectrum.factors(6)), np.eye(6), atol=1e-9)
    assert spectrum.rank == 46
    assert (values > latent.hard_threshold(values, 300, 47)).sum() == 3


@pytest.mark.parametrize("ratio", [1e-4, 0.04, 0.5, 1])
def test_marchenko_pastur_median_halves_the_density(ratio):
    low, high = (1 - ratio**0.5) ** 2, (1 + ratio**0.5) ** 2
    mass, _ = integrate.quad(
        lambda x: np.sqrt((high - x) * (x - low)) / (2 * np.pi * ratio * x),
        low,
        latent.marchenko_pastur_median(ratio),
    )
    assert mass == pytest.approx(0.5, abs=1e-7)


def covariates(**columns):
    rows = zip(*columns.values(), strict=True)
    return {f"s{n}": dict(zip(columns, map(str, row), strict=True)) for n, row in enumerate(rows)}


def test_columns_are_read_as_categories_or_numbers():
    table = covariates(Batch=[1, 2, 3] * 4, age=range(20, 32), rin=["7,5", "8"] * 6, sex="mf" * 6)
    terms = encode(["batch", "age", "rin", "sex", "Batch:number"], table)
    assert [len(term.levels) for term in terms] == [3, 0, 0, 2, 0]
    # rin follows sex, and the batch as a number lies within the batch as a category.
    basis = orthonormal_basis(terms, 12)
    np.testing.assert_allclose(basis.T @ basis, np.eye(5), atol=1e-12)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ("site", "no column 'site'; it has age"),
        ("age", "not a number for s11"),
        ("lab", "empty for s0"),
    ],
)
def test_unusable_columns_are_named(request_, cause):
    table = covariates(age=[*range(20, 31), "unknown"], lab="a" * 12)
    del table["s0"]["lab"]
    with pytest.raises(SpliceryError, match=cause):
        encode([request_], table)


def test_letter_case_makes_no_level_and_an_ambiguous_comma_is_refused():
    table = covariates(
        tissue=["blood", "Skin", "Blood", "skin"], reads=["1,200", "950", "2,050", "7"]
    )
    assert encode(["tissue"], table)[0].levels == ("Blood", "Skin")
    with pytest.raises(SpliceryError, match="1,200 could mark decimals or thousands"):
        encode(["reads"], table)
