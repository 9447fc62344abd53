"""The mathematics, against SciPy and plain enumeration."""

from math import comb, factorial, log10

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from splicery.pipeline.genotyping.exact_tests import excess_het_phred, fisher_phred
from splicery.pipeline.genotyping.filters import in_cluster
from splicery.pipeline.genotyping.mixture import DRAWS, fit_mixture
from tests.genotyping.builders import (
    alt_shares,
    cohort_of,
    copies_called,
    draw_counts,
    draw_people,
    write_vcf,
)


@given(st.lists(st.integers(0, 12) | st.integers(0, 400), min_size=4, max_size=4))
def test_fishers_test_is_scipys(cells):
    expected = -10 * log10(max(stats.fisher_exact(np.reshape(cells, (2, 2))).pvalue, 1e-300))
    assert min(fisher_phred(np.array([cells]))[0], 3000) == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.integers(0, 60), min_size=3, max_size=3))
def test_excess_heterozygosity_is_the_exact_tail(genotypes):
    (none, one, two), people = genotypes, sum(genotypes)
    ways = sum(
        2 ** (one + 2 * step)
        * factorial(people)
        // (factorial(none - step) * factorial(one + 2 * step) * factorial(two - step))
        for step in range(min(none, two) + 1)
    )
    expected = -10 * log10(ways / comb(2 * people, one + 2 * two))
    assert excess_het_phred(np.array([genotypes]))[0] == pytest.approx(expected, abs=1e-5)


@given(st.sets(st.integers(1, 300), max_size=20))
def test_clusters_are_three_snps_within_35_bases(places):
    loci = sorted(places)
    windows = [[at for at in loci if start <= at < start + 35] for start in loci]
    expected = [any(at in window and len(window) >= 3 for window in windows) for at in loci]
    assert in_cluster(np.array(loci, int), np.ones(len(loci), bool)).tolist() == expected


def test_a_fit_recovers_the_truth_whatever_the_order():
    rng = np.random.default_rng(0)
    ref, alt = draw_counts(alt_shares(rng.choice(3, 2000, p=[0.5, 0.3, 0.2]), rng), rng)
    fit = fit_mixture(alt, ref + alt)
    means, spreads = np.split(fit.summary[2:], 2)
    assert (np.abs(means[:6] - [0.5, 0.3, 0.2, 0.001, 0.48, 0.999]) < 3 * spreads[:6]).all()
    assert fit.effective_draws > DRAWS / 2
    assert fit.draws.mean(axis=0) == pytest.approx(means[3:], rel=0.01)
    assert np.array_equal(fit_mixture(alt[::-1], (ref + alt)[::-1]).draws, fit.draws)


@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize(("snps", "depth"), [(0, 10), (1000, 10), (1000, 1_000_000)])
def test_odd_counts_still_give_a_fit(share, snps, depth):
    fit = fit_mixture(np.full(snps, int(share * depth)), np.full(snps, depth))
    assert fit.effective_draws > DRAWS / 10
    assert (np.diff(fit.draws[:, :3], prepend=0, append=1) > 0).all()


def test_probabilities_follow_the_formula_with_a_saved_fit(tmp_path):
    rng = np.random.default_rng(0)
    depth = rng.integers(10, 60, 300)
    alt, frequency = rng.integers(0, depth + 1), rng.uniform(0.01, 0.99, 300).round(3)
    cohort = cohort_of(tmp_path, {"a": (depth - alt, alt)})
    cohort.genotype(frequencies=write_vcf(tmp_path / "af.vcf", frequency))
    own = cohort.genotypes()["call_GP"].to_numpy()[:, 0]
    cohort.export("genotype-model", tmp_path / "fit.tsv")
    mu, size = np.split(cohort.table("genotype-model").to_numpy()[..., None], 2, axis=1)
    joint = stats.betabinom.pmf(alt, depth, mu * size, (1 - mu) * size)
    joint *= stats.binom.pmf(np.arange(3)[:, None], 2, frequency)
    expected = (joint / joint.sum(axis=1, keepdims=True)).mean(axis=0).T
    assert np.abs(own - expected).max() < 2e-4
    hard = np.where(expected.max(axis=1) > 0.99, expected.argmax(axis=1), -1)
    assert np.array_equal(copies_called(cohort)[:, 0], hard)

    cohort.genotype(frequencies=tmp_path / "af.vcf", fit=tmp_path / "fit.tsv")
    assert np.array_equal(cohort.genotypes()["call_GP"].to_numpy()[:, 0], own)
    assert cohort.table("genotype-fits")["fit"].tolist() == ["saved"]


def test_reads_overrule_a_frequency_of_0_or_1(tmp_path):
    cohort = cohort_of(tmp_path, {"a": ([200, 0, 15, 9], [0, 200, 15, 0])})
    cohort.genotype(frequencies=write_vcf(tmp_path / "af.vcf", [1, 0, 0, 0]))
    assert copies_called(cohort)[:, 0].tolist() == [0, 2, 1, -1]


def test_shallow_samples_borrow_the_pooled_fit_and_frequencies_are_estimated(tmp_path):
    rng, (_, people) = np.random.default_rng(1), draw_people(8, 1100)
    counts = {
        f"s{n}": draw_counts(alt_shares(genotypes, rng), rng, 8 if n else 60)
        for n, genotypes in enumerate(people)
    }
    cohort = cohort_of(tmp_path, counts)
    cohort.genotype()
    assert cohort.table("genotype-fits")["fit"].tolist() == ["own"] + ["pooled"] * 7
    estimated = cohort.genotypes()["variant_AF"].to_numpy()
    assert np.abs(estimated - (people.sum(axis=0) + 0.5) / 17).mean() < 0.015
    cohort.genotype(fit="pooled")
    assert set(cohort.table("genotype-fits")["fit"]) == {"pooled"}
