"""Appends samples to a cohort's counts, as a segment. No earlier sample's part is read.

The catalogue becomes the one that a build of all samples would give. The tiles keep their rows.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from splicery.pipeline.contigs import Contigs
from splicery.pipeline.counting.cohort.build import (
    contigs_listed,
    list_junctions,
    members,
    write_samples,
)
from splicery.pipeline.counting.cohort.build_check import check_contigs
from splicery.pipeline.counting.cohort.catalogue import stored_census, write_catalogue
from splicery.pipeline.counting.cohort.census import BlockCensus
from splicery.pipeline.counting.cohort.references import References
from splicery.pipeline.counting.cohort.rows import find_junctions, junction_rows, stored_junctions
from splicery.pipeline.counting.cohort.tiles import write_tiles
from splicery.pipeline.job import Job, log
from splicery.storage import schema
from splicery.storage.array_types import Ints
from splicery.storage.dataset import Dataset, Table
from splicery.storage.release import Release
from splicery.storage.segments import segment_of
from splicery.storage.store import key_of
from splicery.storage.version import VERSION


class NeedsRefitError(Exception):
    """The new samples cannot be appended. The message says why."""


def append_counts(job: Job, release: Release, earlier: Dataset | None = None) -> Dataset:
    """The release's samples are those of `earlier`, by default its counts, and then new ones."""
    earlier = earlier or job.store.counts(release)
    samples = release.samples[earlier.shape(schema.sample_id)[0] :]
    if not samples:
        return earlier
    key = key_of(VERSION, earlier.key, members(samples), release.fasta is not None)
    if found := job.store.find("counts", key):
        return found
    counts = segment_of(earlier, key)
    parts = job.store.get_all("samples", [sample.part for sample in samples])
    contigs = _grown_contigs(job, release, earlier, contigs_listed(samples, parts))
    contigs.store(counts)
    references = References(job.store, contigs, release.annotation, release.fasta)
    with job.store.scratch() as scratch:
        censuses = list_junctions(job, references, samples, parts, scratch)
        task = partial(_extend_catalogue, earlier, references, censuses)
        counts = job.runner.one("Listing all junctions", task, counts)
    notes = write_samples(counts, samples, parts, censuses)
    write_tiles(job, counts, earlier)
    for note in notes:
        log.warning(note)
    counts.finish(notes=earlier.attrs["notes"] + notes)
    return job.store.get("counts", key)


def _grown_contigs(
    job: Job, release: Release, earlier: Dataset, listed: dict[str, dict[str, int]]
) -> Contigs:
    """New contigs go to the end, so that every stored index holds."""
    known, left_out = Contigs.of(earlier), Contigs.named(earlier.attrs["contigs_left_out"])
    cohort = {"of the cohort": dict(zip(known.names, known.lengths, strict=True))}
    shared, notes = Contigs.shared_by(cohort | listed)
    references = References(job.store, shared, release.annotation, release.fasta)
    unfit = check_contigs(references.open())
    shared = shared.without(unfit)
    if (shared.indexes(known.names) < 0).any():
        raise NeedsRefitError(" ".join([*notes, *unfit.values()]).rstrip("."))
    is_new = (known.indexes(shared.names) < 0) & (left_out.indexes(shared.names) < 0)
    new = np.flatnonzero(is_new).tolist()
    # Imported tables state no lengths, so the first alignment file has to.
    places = [*shared.indexes(known.names).tolist(), *new]
    names = known.names + [shared.names[at] for at in new]
    return Contigs(names, [shared.lengths[at] for at in places])


def _extend_catalogue(
    earlier: Dataset, references: References, censuses: Sequence[BlockCensus], counts: Dataset
) -> Dataset:
    tiled = stored_junctions(earlier)

    def tile_rows(table: Table) -> Ints:
        """A junction whose strand the new reads have changed is exported from the parts."""
        junctions = junction_rows(table)
        rows = find_junctions(tiled, junctions)
        return np.where(np.append(tiled.primary, False)[rows] == junctions.primary, rows, -1)

    censuses = [stored_census(earlier, len(references.contigs.names)), *censuses]
    dense = write_catalogue(counts, censuses, references.open(), tile_rows)
    most = earlier.read(schema.junction_max_count)
    most[dense["row"]] = dense["max_count"]
    counts.put(schema.junction_max_count, most)
    return counts
