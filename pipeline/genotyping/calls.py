"""Builds the cohort's genotypes from its allele counts."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from splicery.pipeline.contigs import Contigs
from splicery.pipeline.counting.panel import stored_sites
from splicery.pipeline.genotyping.fits import own_fits, pooled_fit
from splicery.pipeline.genotyping.members import Member
from splicery.pipeline.genotyping.mixture import Fit
from splicery.pipeline.genotyping.settings import PER_SAMPLE, POOLED, GenotypeOptions
from splicery.pipeline.genotyping.sites import (
    SiteSources,
    contigs_of,
    covered_sites,
    write_sites,
)
from splicery.pipeline.genotyping.summaries import Marks, summarise
from splicery.pipeline.genotyping.tiles import (
    Tiles,
    TileSummary,
    call_tile,
    declare_tiles,
    gather_block,
)
from splicery.pipeline.job import Job
from splicery.storage import files, schema
from splicery.storage.array_types import Floats
from splicery.storage.dataset import Dataset
from splicery.storage.errors import TooLittleDataError
from splicery.storage.formats.mixture_draws import read_draws
from splicery.storage.release import Release
from splicery.storage.segments import Segmented, present_rows, segment_of
from splicery.storage.store import key_of
from splicery.storage.version import VERSION

GENOTYPES = "genotypes"
SAVED = "saved"


def cohort_genotypes(
    job: Job, release: Release, members: Sequence[Member], options: GenotypeOptions
) -> Dataset:
    """The members' calls, found or computed."""
    record, naming = options.record(), _naming(job, release)
    inputs = release.panel, release.annotation, release.fasta and files.identity(release.fasta)
    key = key_of(VERSION, members_key(members), record, naming.names, inputs)
    if found := job.store.find(GENOTYPES, key):
        return found
    given = stored_sites(job, options.frequencies).key if options.frequencies else None
    saved = Fit.of_draws(read_draws(options.fit)) if "fit" in options.files else None
    marks, covered = Marks.of(job.store, release, options), covered_sites(job, members)
    if not any(bits.any() for bits in covered.values()):
        raise TooLittleDataError("no sample has a read at any of the SNP sites")
    draft = job.store.draft(GENOTYPES, key)
    draft.attrs.update(record, frequencies=given, members=members_key(members))
    sources = SiteSources(job.store, covered, _frequencies(draft, release), naming)
    calls = job.runner.one("Listing variants", partial(write_sites, sources), draft)
    calls.attrs["shared_fit"] = SAVED if saved else POOLED
    _write_fits(job, calls, members, [saved or pooled_fit(job, members)])
    tiles = _call(job, calls, members, calls.read(schema.gt_panel_frequency), is_frozen=False)
    return job.runner.one("Filtering sites", partial(summarise, marks, tiles, None), calls)


def extended_genotypes(
    job: Job,
    release: Release,
    members: Sequence[Member],
    options: GenotypeOptions,
    earlier: Dataset,
) -> Dataset:
    """The earlier calls, followed by those of the further members."""
    key = key_of(VERSION, earlier.key, members_key(members), release.panel)
    if job.store.find(GENOTYPES, key) is None:
        new, draft = members[earlier.shape(schema.sample_id)[0] :], segment_of(earlier, key)
        draft.attrs["members"] = members_key(members)
        marks, covered = Marks.of(job.store, release, options), covered_sites(job, new)
        # The earlier contigs keep their names, and so the earlier rows their order.
        known, cohort = contigs_of(earlier), _naming(job, release)
        others = cohort.without({n for n in cohort.names if known.indexes([n])[0] >= 0})
        naming = Contigs(known.names + others.names, known.lengths + others.lengths)
        sources = SiteSources(job.store, covered, _frequencies(draft, release), naming, earlier)
        calls = job.runner.one("Listing variants", partial(write_sites, sources), draft)
        draws, summaries = earlier.read(schema.gt_fit_draws), earlier.read(schema.gt_fit_summary)
        _write_fits(job, calls, new, list(map(Fit, draws, summaries.T)))
        tiles = _call(job, calls, new, _frozen_prior(earlier, calls), is_frozen=True)
        job.runner.one("Filtering sites", partial(summarise, marks, tiles, earlier), calls)
    return job.store.get(GENOTYPES, key)


def members_key(members: Sequence[Member]) -> str:
    return key_of([(member.name, member.alleles) for member in members])


def _naming(job: Job, release: Release) -> Contigs:
    return Contigs.of(job.store.counts(release)) if release.counts else Contigs([], [])


def _frequencies(calls: Dataset, release: Release) -> list[str]:
    return [key for key in (calls.attrs["frequencies"], release.panel) if key]


def _frozen_prior(earlier: Dataset, segment: Dataset) -> Floats:
    """What the fitted samples were called with, and the panel's frequency at later sites."""
    whole, prior = Segmented.of([*earlier.pieces, segment]), segment.read(schema.gt_panel_frequency)
    base = earlier.pieces[0]
    fitted = base.read(schema.gt_frequency)
    prior[present_rows(whole, base.key, "variants", np.arange(len(fitted)))] = fitted
    return prior


def _write_fits(job: Job, calls: Dataset, members: Sequence[Member], known: list[Fit]) -> None:
    """The members' own fits follow the `known` ones, of which the first is the shared fit."""
    is_per_sample = calls.attrs["fit"] == PER_SAMPLE and calls.attrs["shared_fit"] != SAVED
    own = own_fits(job, members) if is_per_sample else [None] * len(members)
    fits, has_own = [*known, *filter(None, own)], np.array([fit is not None for fit in own])
    calls.put(schema.gt_sample_fit, (len(known) - 1 + np.cumsum(has_own)) * has_own)
    calls.put(schema.gt_fit_draws, np.array([fit.draws for fit in fits]))
    calls.put(schema.gt_fit_summary, np.array([fit.summary for fit in fits]).T)


def _call(
    job: Job, calls: Dataset, members: Sequence[Member], prior: Floats, *, is_frozen: bool
) -> list[TileSummary]:
    calls.put(schema.sample_id, np.array([member.name for member in members], object))
    with job.store.scratch() as folder:
        tiles = Tiles(job.store, calls, Dataset(folder), is_frozen)
        tiles.scratch.put(schema.gt_prior, prior)
        rows, columns = declare_tiles(calls, tiles.scratch)
        alleles = job.store.get_all("alleles", [member.alleles for member in members])
        blocks = [(span, alleles[span]) for span in columns]
        job.runner.map("Gathering allele counts", partial(gather_block, tiles), blocks)
        return job.runner.map("Calling genotypes", partial(call_tile, tiles), rows)
