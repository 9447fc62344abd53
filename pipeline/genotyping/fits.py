"""Which SNPs each fit is made from, and which fit each sample uses."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np

from splicery.pipeline.genotyping.contamination import (
    contaminated_components,
    estimate_contamination,
)
from splicery.pipeline.genotyping.members import Member, allele_blocks, base_codes, read_alleles
from splicery.pipeline.genotyping.mixture import DRAWS, Fit, fit_mixture
from splicery.pipeline.genotyping.sites import on_autosome
from splicery.pipeline.job import Job
from splicery.storage import schema
from splicery.storage.array_types import Floats, Ints
from splicery.storage.dataset import Dataset
from splicery.storage.store import Store, key_of
from splicery.storage.version import VERSION

MIN_DEPTH = 10
MIN_SNPS, MAX_SNPS = 1000, 2000
"""For a fit of the sample's own."""
POOLED_SNPS, POOLED_SAMPLES = 20_000, 100
MIN_EFFECTIVE_DRAWS = DRAWS / 10
HEAVY_CONTAMINATION, MIN_HOMOZYGOUS = 0.05, 0.1


def pooled_fit(job: Job, members: Sequence[Member]) -> Fit:
    keys = [member.alleles for member in sorted(members, key=lambda member: member.name)]
    spread = job.store.get_all("alleles", keys[:: -(-len(keys) // POOLED_SAMPLES)])
    return job.runner.one("Fitting the pooled mixture", partial(_fit_pool, job.store), spread)


def own_fits(job: Job, members: Sequence[Member]) -> list[Fit | None]:
    """Each sample's own fit; None if it has too few SNPs or its posterior was sampled poorly."""
    keys = {member.alleles: mixture_key(member.alleles) for member in members}
    stored = job.store.find_any("mixtures", keys.values())
    missing = [alleles for alleles, key in keys.items() if key not in stored]
    blocks = allele_blocks(job.store, missing)
    for block in job.runner.map("Fitting mixtures", partial(_fit_each, job.store), blocks):
        stored |= {mixture.key: mixture for mixture in block}
    return [_usable(stored[keys[member.alleles]]) for member in members]


def mixture_key(alleles: str) -> str:
    return key_of(VERSION, alleles)


def _usable(stored: Dataset) -> Fit | None:
    if "draws" not in stored.attrs:
        return None
    if "summary" not in stored.attrs:
        return Fit.of_draws(np.array(stored.attrs["draws"]))
    fit = Fit(np.array(stored.attrs["draws"]), np.array(stored.attrs["summary"]))
    return fit if fit.effective_draws >= MIN_EFFECTIVE_DRAWS else None


def _fit_pool(store: Store, block: Sequence[Dataset]) -> Fit:
    return fit_mixture(*np.hstack(_training_sets(store, block, POOLED_SNPS // len(block))))


def _fit_each(store: Store, block: Sequence[Dataset]) -> list[Dataset]:
    mixtures = [store.draft("mixtures", mixture_key(alleles.key)) for alleles in block]
    for mixture, counts in zip(mixtures, _training_sets(store, block, MAX_SNPS), strict=True):
        fitted = _own_fit(*counts) if counts.shape[1] >= MIN_SNPS else {}
        mixture.finish(**{name: values.tolist() for name, values in fitted.items()})
    return mixtures


def _own_fit(alt: Ints, depth: Ints) -> dict[str, Floats]:
    """BBmix's priors cannot stretch to much contamination, and would take it for heterozygosity."""
    fit = fit_mixture(alt, depth)
    # A table of heterozygous sites alone would look like an even mix of two people.
    has_homozygotes = np.mean(np.abs(alt / depth - 0.5) > 0.4) >= MIN_HOMOZYGOUS
    share = estimate_contamination(alt, depth, np.full(len(alt), 0.5)) if has_homozygotes else 0
    if share < HEAVY_CONTAMINATION:
        return vars(fit)
    return {"draws": np.tile(contaminated_components(share), (len(fit.draws), 1))}


def _training_sets(store: Store, block: Sequence[Dataset], limit: int) -> list[Ints]:
    """Rows of ALT count and depth, at a seeded choice of each sample's well-covered SNPs."""
    bases_of, sets = cache(partial(_training_bases, store)), []
    for panel, variants, counts in read_alleles(block):
        bases = bases_of(panel)[:, variants]
        ref, alt = np.take_along_axis(counts.sum(axis=1), bases, axis=0)
        usable = np.flatnonzero((bases[1] >= 0) & (ref + alt >= MIN_DEPTH))
        chosen = np.random.default_rng(0).choice(usable, min(limit, len(usable)), replace=False)
        sets.append(np.array([alt[chosen], alt[chosen] + ref[chosen]]))
    return sets


def _training_bases(store: Store, key: str) -> Ints:
    """The codes of REF and ALT; ALT's is -1 unless the site is biallelic and autosomal."""
    panel = store.get("panels", key)
    ref, alt = (base_codes(panel.read(each)) for each in (schema.variant_ref, schema.variant_alt))
    usable = on_autosome(panel.read(schema.contig_name), panel.read(schema.variant_contig))
    return np.array([ref, np.where(usable, alt, -1)])
