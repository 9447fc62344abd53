"""Builds and publishes the counts of a set of samples. No alignment file is needed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from splicery.pipeline import tiling
from splicery.pipeline.annotation import store_annotation
from splicery.pipeline.contigs import Contigs
from splicery.pipeline.counting.cohort.build_check import check_contigs
from splicery.pipeline.counting.cohort.census import BlockCensus, SampleSummary, take_census
from splicery.pipeline.counting.cohort.references import References
from splicery.pipeline.counting.cohort.site_map import DENSE_MIN_COUNT, SiteMapping, write_site_map
from splicery.pipeline.counting.cohort.tiles import write_tiles
from splicery.pipeline.job import Job, log
from splicery.storage import files, schema
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.formats.fasta import Genome
from splicery.storage.objects import Folder
from splicery.storage.release import Release, Sample
from splicery.storage.store import key_of
from splicery.storage.version import VERSION

Listed = dict[str, dict[str, int]]
"""Each sample's contigs with reads, and their lengths."""


def with_references(
    job: Job, release: Release, gtf: files.Location | None, fasta: files.Location | None
) -> Release:
    """Take in the references that are given, and keep the earlier ones otherwise."""
    if gtf:
        release = replace(release, annotation=_annotation_of(job, gtf, release.annotation))
    if fasta:
        return replace(release, fasta=Genome(fasta).location)
    if release.fasta and not isinstance(files.identities([release.fasta])[0], str):
        log.warning(f"The genome {files.redacted(release.fasta)} is gone, and is no longer used.")
        return replace(release, fasta=None)
    return release


def _annotation_of(job: Job, gtf: files.Location, earlier: str | None) -> str:
    """A file that was only moved or touched keeps its key, on which every result depends."""
    key = store_annotation(job, gtf)
    if earlier is None or key == earlier:
        return key
    old, new = job.store.get_all("annotation", [earlier, key])
    return earlier if old.has_same_arrays(new) else key


def publish_cohort(job: Job, base: Release, release: Release) -> Release:
    counts = cohort_counts(job, release, DENSE_MIN_COUNT)
    for note in counts.attrs["notes"]:
        log.warning(note)
    return publish_counts(job, base, release, counts)


def publish_counts(job: Job, base: Release, release: Release, counts: Dataset) -> Release:
    """The genome's URL may be signed, and so may one in any column of the sheet."""
    samples = tuple(
        replace(s, covariates={name: files.redacted(cell) for name, cell in s.covariates.items()})
        for s in release.samples
    )
    fasta = release.fasta and files.redacted(release.fasta)
    return job.store.commit(base, replace(release, samples=samples, fasta=fasta, counts=counts.key))


def compacted(job: Job, release: Release) -> Release:
    """With one set of tiles for all samples. Segments have none for their own junctions."""
    if len(job.store.counts(release).pieces) == 1:
        return release
    release = with_references(job, release, None, None)
    return replace(release, counts=cohort_counts(job, release, DENSE_MIN_COUNT).key)


def cohort_counts(job: Job, release: Release, min_count: int) -> Dataset:
    """The counts, with tiles for every junction that has `min_count` reads in some sample."""
    genome = release.fasta and files.identity(release.fasta)
    key = key_of(VERSION, members(release.samples), release.annotation, genome, min_count)
    draft = job.store.draft("counts", key)
    return job.store.find("counts", key) or _build(job, release, draft, min_count)


def members(samples: Sequence[Sample]) -> list[tuple[str | None, ...]]:
    """All that the counts depend on, of each sample."""
    return [(sample.name, sample.part, sample.strand, sample.labels) for sample in samples]


def _build(job: Job, release: Release, counts: Dataset, min_count: int) -> Dataset:
    samples = release.samples
    parts = job.store.get_all("samples", [sample.part for sample in samples])
    listed = contigs_listed(samples, parts)
    contigs, notes = _shared_contigs(samples, listed)
    references = References(job.store, contigs, release.annotation, release.fasta)
    unfit = check_contigs(references.open())
    contigs, notes = contigs.without(unfit), notes + list(unfit.values())
    if not contigs.names:
        raise SpliceryError(" ".join(["no contig with reads remains.", *notes]))
    references = replace(references, contigs=contigs)
    contigs.store(counts)

    with job.store.scratch() as scratch:
        censuses = list_junctions(job, references, samples, parts, scratch)
        labels = sorted({sample.labels for sample in samples if sample.labels})
        mapping = SiteMapping(counts, references, censuses, labels, min_count)
        counts = job.runner.one("Mapping splice sites", write_site_map, mapping)
    notes += write_samples(counts, samples, parts, censuses)
    write_tiles(job, counts, counts)
    names = sorted(set().union(*listed.values()))
    left_out = [name for name, at in zip(names, contigs.indexes(names), strict=True) if at < 0]
    return counts.finish(annotation=release.annotation, notes=notes, contigs_left_out=left_out)


def list_junctions(
    job: Job,
    references: References,
    samples: Sequence[Sample],
    parts: Sequence[Dataset],
    scratch: Folder,
) -> list[BlockCensus]:
    spans = tiling.spans(len(samples), tiling.block_samples(0, len(samples)))
    blocks = [(Dataset(scratch / str(span.start)), samples[span], parts[span]) for span in spans]
    return job.runner.map("Listing junctions", partial(take_census, references), blocks)


def contigs_listed(samples: Sequence[Sample], parts: Sequence[Dataset]) -> Listed:
    return {
        sample.name: {name: length for _, name, length in part.attrs["contigs"]}
        for sample, part in zip(samples, parts, strict=True)
    }


def _shared_contigs(samples: Sequence[Sample], listed: Listed) -> tuple[Contigs, list[str]]:
    contigs, notes = Contigs.shared_by(listed)
    # Each table, and the alignment files together, must meet the others somewhere.
    origins: dict[str, set[str]] = {}
    for sample in samples:
        origin = sample.source if sample.imported else "the alignment files"
        origins.setdefault(origin, set()).update(listed[sample.name])
    indexes = {origin: set(contigs.indexes(names).tolist()) for origin, names in origins.items()}
    uses = np.bincount([index for each in indexes.values() for index in each if index >= 0])
    if len(origins) > 1 and not (uses > 1).any():
        lists = "; ".join(
            f"{origin}: {some_of(sorted(names))}" for origin, names in origins.items()
        )
        raise SpliceryError(f"the samples' sources have no contig in common. {lists}")
    return contigs, notes


def write_samples(
    counts: Dataset,
    samples: Sequence[Sample],
    parts: Sequence[Dataset],
    censuses: Sequence[BlockCensus],
) -> list[str]:
    """Returns notes for the user."""
    summaries = [summary for block in censuses for summary in block.samples]
    columns: dict[schema.Variable, list[object]] = {
        schema.sample_id: [sample.name for sample in samples],
        schema.sample_part: [sample.part for sample in samples],
        schema.sample_reads: [part.attrs.get("counted_reads", schema.MISSING) for part in parts],
        schema.sample_strand: [summary.strand for summary in summaries],
        schema.sample_forward_share: [summary.forward_share for summary in summaries],
        schema.sample_split_reads: [summary.split_reads for summary in summaries],
        schema.sample_has_nonsplit: [summary.has_nonsplit for summary in summaries],
    }
    for variable, values in columns.items():
        counts.put(variable, np.array(values, object if variable.dtype == "str" else None))
    return _doubts(samples, summaries)


def _doubts(samples: Sequence[Sample], summaries: Sequence[SampleSummary]) -> list[str]:
    conflicts = [
        f"{sample.name} ({summary.inferred}, not {summary.strand})"
        for sample, summary in zip(samples, summaries, strict=True)
        if summary.inferred not in (None, summary.strand)
    ]
    if not conflicts:
        return []
    advice = "The sheet was followed; leave its strand column out to follow the reads."
    return [f"The reads contradict the sheet's strand: {some_of(conflicts)}. {advice}"]
