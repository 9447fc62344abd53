"""`import`: take other tools' counts into the cohort."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from splicery.pipeline.counting.cohort.build import publish_cohort, with_references
from splicery.pipeline.counting.imports.parts import TableBlock, write_parts
from splicery.pipeline.counting.imports.shift import Shift, ShiftFinder
from splicery.pipeline.job import Job, log
from splicery.pipeline.tiling import spans
from splicery.storage import files
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.formats.count_tables import CountSource, find_count_sources
from splicery.storage.formats.sheet import SheetRow, read_sheet
from splicery.storage.release import Release, Sample
from splicery.storage.store import key_of

SAMPLES_AT_ONCE = 128
"""Each block parses the whole table again, and holds only its own columns."""

Names = dict[str, str]
"""A sample's name in the cohort, by its name in the source."""


def import_counts(
    job: Job,
    paths: Sequence[files.Location],
    sheet: Sequence[SheetRow],
    gtf: files.Location | None,
    fasta: files.Location | None,
) -> Release:
    """The sheet gives covariates and, through `path`, names for files of one sample."""
    base = job.store.latest()
    by_path = {row.path: row.sample for row in sheet}
    sources = [
        (source, {name: name for name in source.samples})
        if len(source.samples) > 1 or source.location not in by_path
        else (source, {source.samples[0]: by_path[source.location]})
        for source in find_count_sources(paths)
    ]
    known = {name for _, names in sources for name in names.values()}
    known |= {sample.name for sample in base.samples}
    if unknown := [row.sample for row in sheet if row.sample not in known]:
        message = f"the sheet lists {some_of(unknown)}, but no source has counts under such a name"
        if len(unknown) == len(sheet):
            raise SpliceryError(f"{message}. They have {some_of(sorted(known))}")
        log.warning(f"{message[0].upper()}{message[1:]}.")
    release = _with_sources(job, with_references(job, base, gtf, fasta), sources)
    bundled = [s.sheet for s, _ in sources if s.sheet]
    rows = [row for each in bundled for row in read_sheet(each, needs_paths=False)] + list(sheet)
    covariates: dict[str, dict[str, str]] = defaultdict(dict)
    for row in rows:
        covariates[row.sample] |= row.covariates
    samples = [replace(s, covariates=s.covariates | covariates[s.name]) for s in release.samples]
    return publish_cohort(job, base, replace(release, samples=tuple(samples)))


def with_sheet_tables(job: Job, release: Release, sheet: Sequence[SheetRow]) -> Release:
    """Import the samples for which DROP's annotation names a folder of counts."""
    wanted: dict[str, Names] = defaultdict(dict)
    for row in sheet:
        if row.counts and not row.path:
            wanted[row.counts][row.sample] = row.sample
    sources = [(find_count_sources([folder])[0], names) for folder, names in wanted.items()]
    return _with_sources(job, release, sources)


def _with_sources(
    job: Job, release: Release, sources: Sequence[tuple[CountSource, Names]]
) -> Release:
    samples = {sample.name: sample for sample in release.samples}
    arriving = [name for _, names in sources for name in names.values()]
    if taken := [name for name in arriving if name in samples and not samples[name].imported]:
        raise SpliceryError(f"{some_of(taken)} are already counted from alignment files")
    shifts = _shifts(job, release, [source for source, _ in sources])
    keys = [
        {name: key_of(name, source.identity, shift) for name in names}
        for (source, names), shift in zip(sources, shifts, strict=True)
    ]
    all_keys = [key for each in keys for key in each.values()]
    found = dict(zip(all_keys, job.store.find_all("samples", all_keys), strict=True))
    blocks = []
    for (source, _), shift, parts in zip(sources, shifts, keys, strict=True):
        absent = [(name, key) for name, key in parts.items() if found[key] is None]
        for span in spans(len(absent), SAMPLES_AT_ONCE):
            blocks.append(
                TableBlock(source, shift, dict(absent[span]), key_of(source.identity, shift))
            )
    job.runner.map("Importing counts", partial(write_parts, job.store), blocks)

    stored = dict(zip(all_keys, job.store.get_all("samples", all_keys), strict=True))
    replaced = []
    for (source, names), parts in zip(sources, keys, strict=True):
        origin = files.redacted(source.location)
        for own, name in names.items():
            before = samples.get(name, Sample(name, "", origin, imported=True))
            replaced += [name] * (before.source != origin)
            labels = stored[parts[own]].attrs["labels"]
            samples[name] = replace(before, part=parts[own], source=origin, labels=labels)
    if replaced:
        log.warning(f"{some_of(replaced)} were imported from elsewhere before, and are replaced.")
    return replace(release, samples=tuple(samples.values()))


def _shifts(job: Job, release: Release, sources: Sequence[CountSource]) -> list[Shift]:
    doubtful = [source for source in sources if not source.coordinates_certain]
    found = job.runner.map("Checking coordinates", ShiftFinder(job.store, release), doubtful)
    shifts = {source.location: shift for source, shift in zip(doubtful, found, strict=True)}
    if unchecked := [files.redacted(location) for location, shift in shifts.items() if not shift]:
        log.warning(
            f"Tools write the format of {some_of(unchecked, 2)} in several ways, a base apart. "
            "The usual one is assumed; import again with a matching --gtf or --fasta to check it."
        )
    return [shifts.get(source.location) or (0, 0) for source in sources]
