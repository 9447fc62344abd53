"""`genotype`: call every sample that has allele counts, and check who it is."""

from collections.abc import Sequence
from dataclasses import replace

from splicery.pipeline.counting.panel import lacks_sites
from splicery.pipeline.genotyping.calls import GENOTYPES, cohort_genotypes
from splicery.pipeline.genotyping.fits import MIN_EFFECTIVE_DRAWS
from splicery.pipeline.genotyping.identity import IDENTITY, cohort_identity
from splicery.pipeline.genotyping.members import Member, members_of
from splicery.pipeline.genotyping.settings import GenotypeOptions
from splicery.pipeline.job import Job, log
from splicery.storage import files, schema
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.release import Release
from splicery.storage.store import Store

_REREAD = "`splicery count SHEET STORE --sites VCF --reread`"
_WRONG_BUILD = 0.1
"""The share of REFs that differ from the genome beyond which the build is in doubt."""
_FEW_SNPS = 100


def genotype(job: Job, options: GenotypeOptions) -> Release:
    base = job.store.latest()
    members = members_of(job.store, base)
    if not members:
        raise SpliceryError(
            f"no sample has allele counts. Read the alignment files at SNP sites with {_REREAD}, "
            "or import tables of allele counts"
        )
    warn_of_unread_sites(job, base, members)
    calls = cohort_genotypes(job, with_present_fasta(base), members, options)
    _warn_of_doubts(calls)
    return check_and_publish(job, base, calls, members, options)


def check_and_publish(
    job: Job,
    base: Release,
    calls: Dataset,
    members: Sequence[Member],
    options: GenotypeOptions,
    earlier: Dataset | None = None,
) -> Release:
    """`earlier` is the identity check of an earlier piece of the calls."""
    dna = [files.absolute(each) for each in options.dna or earlier_dna(job.store, base)]
    identity = cohort_identity(job, calls, members, list(dict.fromkeys(dna)), earlier)
    expected, named = map(identity.read, (schema.gt_expected_dna, schema.gt_dna_id))
    if len(named) and identity is not earlier and set(expected).isdisjoint(named):
        log.warning(
            "No DNA sample is named as an RNA sample is, so swaps cannot be told. Give each "
            "sample's name in the VCF in a DNA_ID column of the sheet."
        )
    results = base.results | {GENOTYPES: calls.key, IDENTITY: identity.key}
    return job.store.commit(base, replace(base, results=results))


def earlier_dna(store: Store, release: Release, besides: Sequence[str] = ()) -> list[str]:
    """The VCFs that the identities were last checked with."""
    key = release.results.get(IDENTITY)
    known = store.get(IDENTITY, key).attrs["dna_files"] if key else []
    return still_there([location for location in known if location not in besides])


def still_there(locations: Sequence[str]) -> list[str]:
    found = dict(zip(locations, files.identities(locations), strict=True))
    if gone := [location for location in locations if not isinstance(found[location], str)]:
        log.warning(f"{some_of(gone)} is gone, and is no longer used.")
    return [location for location in locations if location not in gone]


def with_present_fasta(release: Release) -> Release:
    return (
        release if release.fasta and still_there([release.fasta]) else replace(release, fasta=None)
    )


def warn_of_unread_sites(
    job: Job, release: Release, members: Sequence[Member], first: int = 0
) -> None:
    """The members before `first` have been called already."""
    names = {member.name for member in members}
    own = [s.name for s in release.samples if not (s.imported or s.reference)]
    if unread := [name for name in own if name not in names]:
        log.warning(
            f"{some_of(unread)} have no allele counts, and are left out. Read their files again "
            f"with {_REREAD}."
        )
    counted = [member for member in members[first:] if not member.file]
    stored = zip(counted, job.store.get_all("alleles", [m.alleles for m in counted]), strict=True)
    panels = {member.name: each.attrs["panel"] for member, each in stored}
    lacking = {key for key in set(panels.values()) if lacks_sites(job.store, key, release.panel)}
    if older := [name for name, key in panels.items() if key in lacking]:
        log.warning(
            f"{some_of(older)} were counted before the latest sites were given, and have no calls "
            f"at the new ones. Read their files again with {_REREAD}."
        )


def _warn_of_doubts(calls: Dataset) -> None:
    mismatches, checked = (
        calls.attrs["marked"]["RefMismatch"],
        calls.attrs["checked_against_genome"],
    )
    if mismatches:
        advice = " The sites are probably of another genome build."
        log.warning(
            f"REF is not the genome's base at {mismatches:,} of {checked:,} sites, which are "
            "marked RefMismatch." + advice * (mismatches > _WRONG_BUILD * checked)
        )
    snps, effective_draws = calls.read(schema.gt_fit_summary)[:2, 0]
    if snps < _FEW_SNPS:
        log.warning(f"Only {snps:.0f} SNPs are deep enough for the fit, so it rests on its priors.")
    if effective_draws < MIN_EFFECTIVE_DRAWS:
        log.warning(f"The pooled fit is rough: it has {effective_draws:.0f} effective draws.")
