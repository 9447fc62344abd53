"""`count`: read the alignment files that the store lacks, and publish the sheet's cohort."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from splicery.pipeline.barred import withdrawn_among
from splicery.pipeline.counting.alleles import alleles_key, name_those_without_alleles, with_alleles
from splicery.pipeline.counting.attempt import Fault, attempt_files
from splicery.pipeline.counting.cohort.build import publish_cohort, with_references
from splicery.pipeline.counting.imports.stage import with_sheet_tables
from splicery.pipeline.counting.panel import store_panel
from splicery.pipeline.counting.read_filter import AlleleFilter, ReadFilter
from splicery.pipeline.counting.sample import AlignmentFile, Counting
from splicery.pipeline.job import Job, log
from splicery.storage import files
from splicery.storage.errors import SpliceryError, listing, some_of
from splicery.storage.formats.sheet import SheetRow
from splicery.storage.release import Release, Sample
from splicery.storage.store import Store, key_of


@dataclass(frozen=True, kw_only=True)
class CountOptions:
    gtf: files.Location | None = None
    fasta: files.Location | None = None
    sites: files.Location | None = None
    variants: Sequence[files.Location] = ()
    read_filter: ReadFilter = field(default_factory=ReadFilter)
    allele_filter: AlleleFilter = field(default_factory=AlleleFilter)
    add: bool = False
    """Keep the counted samples that the sheet does not list."""
    reread: bool = False
    """Read counted files again if they lack allele counts for the sites."""


@dataclass(frozen=True)
class Counted:
    samples: list[Sample]
    faults: dict[str, Fault]


def count(job: Job, sheet: Sequence[SheetRow], options: CountOptions) -> Release:
    base = job.store.latest()
    release = with_references(job, base, options.gtf, options.fasta)
    release = replace(release, panel=store_panel(job, options.sites or (), options.variants))
    sheet = _with_splicing_input(_without_withdrawn(sheet, base))
    present, archived = _locate(job, sheet, release, options)
    unlisted = _unlisted(sheet, base, options.add)
    _check_added_to(job, [sample for sample in unlisted if not sample.imported], present, options)
    release = with_sheet_tables(job, release, sheet)
    counted = count_files(job, present, release, options)
    failures = {sample: fault.cause for sample, fault in counted.faults.items()}
    imported = [sample for sample in release.samples if sample.imported]
    samples = (*unlisted, *_listed(sheet, [*imported, *archived, *counted.samples]))
    name_those_without_alleles(job.store, samples, release, options.allele_filter)
    if samples:
        release = replace(release, samples=samples, failures=failures, rejected={})
        release = publish_cohort(job, base, release)
    if failures:
        raise _failed(failures, present, len(samples))
    return release


def _without_withdrawn(sheet: Sequence[SheetRow], release: Release) -> list[SheetRow]:
    barred = withdrawn_among(release, {row.sample: row.path or "" for row in sheet})
    return [row for row in sheet if row.sample not in barred]


def _with_splicing_input(sheet: Sequence[SheetRow]) -> list[SheetRow]:
    if unusable := [row.sample for row in sheet if not (row.path or row.counts)]:
        log.warning(f"{some_of(unusable)} have gene counts only, and are left out.")
    if len(unusable) == len(sheet):
        raise SpliceryError("no sample of the sheet has an alignment file or splicing counts")
    return [row for row in sheet if row.path or row.counts]


def _locate(
    job: Job, sheet: Sequence[SheetRow], release: Release, options: CountOptions
) -> tuple[list[AlignmentFile], list[Sample]]:
    """The sheet's files, and the samples whose counted files have gone, as to cold storage."""
    imported = {sample.name for sample in release.samples if sample.imported}
    borrowed = {sample.name for sample in release.samples if sample.reference}
    urls = {row.sample: row.path for row in sheet if row.path}
    present, gone, problems = [], {}, {}
    for (name, url), found in zip(urls.items(), files.identities([*urls.values()]), strict=True):
        if name in borrowed:
            problems[name] = "a sample of the reference has this name"
        elif name in imported:
            problems[name] = "the store has imported counts under this name"
        elif isinstance(found, str):
            present.append(alignment_file(name, url, found, release, options))
        else:
            gone[name], problems[name] = files.redacted(url), str(found)
    archived = []
    for sample in last_counted(job.store, gone):
        stored = ReadFilter(**job.store.get("samples", sample.part).attrs["read_filter"])
        if stored == options.read_filter:
            archived.append(sample)
            del problems[sample.name]
        else:
            problems[sample.name] += f"; its stored counts need {stored}"
    if problems:
        lines = listing(f"{name}: {problem}" for name, problem in problems.items())
        raise SpliceryError(f"nothing was counted, because of these samples:{lines}")
    if archived:
        names = some_of(sample.name for sample in archived)
        log.info(f"The files of {names} are gone; their stored counts are used.")
    return present, archived


def last_counted(store: Store, sources: dict[str, str]) -> Iterator[Sample]:
    """The samples once counted from these sources, even if they have left the cohort since."""
    wanted, releases = dict(sources), store.history()
    while wanted and (release := next(releases, None)):
        for sample in release.samples:
            if not sample.imported and wanted.get(sample.name) == sample.source:
                del wanted[sample.name]
                yield sample


def alignment_file(
    sample: str, url: str, identity: str, release: Release, options: CountOptions
) -> AlignmentFile:
    part = part_key(sample, identity, options.read_filter)
    alleles = alleles_key(part, release, options.allele_filter)
    return AlignmentFile(sample, url, identity, part, alleles)


def part_key(sample: str, identity: str, read_filter: ReadFilter) -> str:
    return key_of(sample, identity, read_filter)


def _unlisted(sheet: Sequence[SheetRow], base: Release, add: bool) -> list[Sample]:
    """The samples that stay in the cohort though the sheet does not list them."""
    names = {row.sample for row in sheet}
    unlisted = [sample for sample in base.samples if sample.name not in names]
    staying = {s.name: s for s in unlisted if add or s.imported or s.reference}
    if leaving := [sample.name for sample in unlisted if sample.name not in staying]:
        log.warning(
            f"{some_of(leaving)} are not in the sheet, and leave the cohort; --add would keep "
            "them. Their counts stay in the store, and come back when a sheet lists them."
        )
    return list(staying.values())


def _check_added_to(
    job: Job, staying: Sequence[Sample], present: Sequence[AlignmentFile], options: CountOptions
) -> None:
    """Another read filter would make false outliers, and a file counted twice would hide some."""
    arriving = {file.identity: file.sample for file in present}
    parts = job.store.get_all("samples", [sample.part for sample in staying])
    for sample, part in zip(staying, parts, strict=True):
        if (stored := ReadFilter(**part.attrs["read_filter"])) != options.read_filter:
            raise SpliceryError(
                f"the cohort's sample {sample.name} was counted with {stored}. Give the same "
                "options, or list every sample in the sheet to count them all again"
            )
        if twin := arriving.get(part.attrs["source"]):
            raise SpliceryError(
                f"{twin} has the same file as the cohort's sample {sample.name}. To rename a "
                "sample, list every sample in the sheet and leave out --add"
            )


def count_files(
    job: Job, present: Sequence[AlignmentFile], release: Release, options: CountOptions
) -> Counted:
    """Read what the store lacks."""
    uncounted = _absent(job.store, "samples", {file.sample: file.part for file in present})
    lacking = _absent(job.store, "alleles", {f.sample: f.alleles for f in present if f.alleles})
    wanted = uncounted
    if options.reread and lacking:
        parts = {file.part: file.sample for file in present if file.sample in lacking}
        earlier = [sample for sample in release.samples if sample.part in parts]
        complete = with_alleles(job.store, earlier, release, options.allele_filter)
        wanted = uncounted | lacking.difference(parts[sample.part] for sample in complete)
    faults = _read(job, [f for f in present if f.sample in wanted], release, options)
    succeeded = wanted.difference(faults)
    uncounted, lacking = uncounted - succeeded, lacking - succeeded
    earlier_alleles = {sample.part: sample.alleles for sample in release.samples}
    counted = [
        Sample(
            file.sample,
            file.part,
            files.redacted(file.url),
            alleles=earlier_alleles.get(file.part) if file.sample in lacking else file.alleles,
        )
        for file in present
        if file.sample not in uncounted
    ]
    return Counted(counted, faults)


def _absent(store: Store, kind: str, keys: dict[str, str]) -> set[str]:
    stored = store.find_any(kind, keys.values())
    return {sample for sample, key in keys.items() if key not in stored}


def _read(
    job: Job, wanted: Sequence[AlignmentFile], release: Release, options: CountOptions
) -> dict[str, Fault]:
    panel = job.store.get("panels", release.panel) if release.panel else None
    counting = Counting(job.store, options.read_filter, options.allele_filter, panel, release.fasta)
    return attempt_files(job, counting, wanted)


def _listed(sheet: Sequence[SheetRow], available: Sequence[Sample]) -> list[Sample]:
    """The sheet's samples that have counts, with its strands and covariates."""
    by_name = {sample.name: sample for sample in available}
    return [
        replace(by_name[row.sample], strand=row.strand, covariates=row.covariates)
        for row in sheet
        if row.sample in by_name
    ]


def _failed(failures: dict[str, str], present: Sequence[AlignmentFile], kept: int) -> SpliceryError:
    urls = {file.sample: files.redacted(file.url) for file in present}
    lines = [f"{sample} ({urls[sample]}): {cause}" for sample, cause in failures.items()]
    advice = f"\nThe other {kept:,} are in the store. Mend or remove these and run again."
    return SpliceryError(
        f"{len(failures):,} of the samples could not be counted:{listing(lines)}"
        + (advice if kept else "")
    )
