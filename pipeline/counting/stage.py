"""`count`: read the alignment files that the store lacks, and publish the sheet's cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from splicery.cluster.runner import Failure
from splicery.pipeline.counting.cohort.build import publish_cohort, with_references
from splicery.pipeline.counting.imports.stage import with_sheet_tables
from splicery.pipeline.counting.panel import store_panel
from splicery.pipeline.counting.read_filter import AlleleFilter, ReadFilter
from splicery.pipeline.counting.sample import AlignmentFile, Counting, count_sample
from splicery.pipeline.job import Job, log
from splicery.storage import files
from splicery.storage.errors import SpliceryError, listing, some_of
from splicery.storage.formats.sheet import SheetRow
from splicery.storage.release import Release, Sample
from splicery.storage.store import key_of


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


def count(job: Job, sheet: Sequence[SheetRow], options: CountOptions) -> Release:
    base = job.store.latest()
    release = with_references(job, base, options.gtf, options.fasta)
    release = replace(release, panel=store_panel(job, options.sites or (), options.variants))
    sheet = _with_splicing_input(sheet)
    present, archived = _locate(job, sheet, release, options)
    release = with_sheet_tables(job, release, sheet)
    parts = job.store.find_all("samples", [file.part for file in present])
    uncounted = {file.sample for file, part in zip(present, parts, strict=True) if part is None}
    lacking = _lacking_alleles(job, present) - uncounted
    if options.reread:
        uncounted, lacking = uncounted | lacking, set()
    elif lacking:
        log.warning(
            f"{some_of(sorted(lacking))} were counted before these SNP sites were given, and have "
            "no allele counts for them. Add --reread to read their files again."
        )
    failures = _read(job, [file for file in present if file.sample in uncounted], release, options)

    earlier = {sample.name: sample for sample in base.samples}
    counted = {name: earlier[name] for name in archived}
    for file in present:
        before = earlier.get(file.sample)
        kept = before.alleles if before and before.part == file.part else None
        if file.sample not in failures or (before and before.part == file.part):
            alleles = kept if file.sample in lacking | set(failures) else file.alleles
            counted[file.sample] = Sample(
                file.sample, file.part, _source(file.url), alleles=alleles
            )
    samples = _cohort(sheet, counted, release, options.add)
    if samples:
        release = publish_cohort(job, base, replace(release, samples=samples, failures=failures))
    if failures:
        raise _failed(failures, present, len(counted))
    return release


def _with_splicing_input(sheet: Sequence[SheetRow]) -> list[SheetRow]:
    if unusable := [row.sample for row in sheet if not (row.path or row.counts)]:
        log.warning(f"{some_of(unusable)} have gene counts only, and are left out.")
    if len(unusable) == len(sheet):
        raise SpliceryError("no sample of the sheet has an alignment file or splicing counts")
    return [row for row in sheet if row.path or row.counts]


def _locate(
    job: Job, sheet: Sequence[SheetRow], release: Release, options: CountOptions
) -> tuple[list[AlignmentFile], list[str]]:
    """The sheet's files, and the samples whose counted files have gone, as to cold storage."""
    earlier = {sample.name: sample for sample in release.samples}
    rows = [row for row in sheet if row.path]
    present, archived, problems = [], [], []
    for row, identity in zip(rows, files.identities([str(r.path) for r in rows]), strict=True):
        before, url = earlier.get(row.sample), str(row.path)
        if before and before.imported:
            problems.append(f"{row.sample}: the store has imported counts under this name")
        elif isinstance(identity, str):
            part = key_of(row.sample, identity, options.read_filter)
            alleles = key_of(part, release.panel, options.allele_filter) if release.panel else None
            present.append(AlignmentFile(row.sample, url, identity, part, alleles))
        elif before and before.source == _source(url) and _has_filter(job, before, options):
            archived.append(row.sample)
        else:
            problems.append(f"{row.sample}: {identity}")
    if problems:
        raise SpliceryError(f"nothing was counted, because of these samples:{listing(problems)}")
    if archived:
        log.info(f"The files of {some_of(archived)} are gone; their stored counts are used.")
    return present, archived


def _has_filter(job: Job, sample: Sample, options: CountOptions) -> bool:
    stored = job.store.get("samples", sample.part).attrs["read_filter"]
    return ReadFilter(**stored) == options.read_filter


def _source(url: str) -> str:
    return files.redacted(url)


def _lacking_alleles(job: Job, present: Sequence[AlignmentFile]) -> set[str]:
    wanted = {file.sample: file.alleles for file in present if file.alleles}
    found = job.store.find_all("alleles", list(wanted.values()))
    return {sample for sample, dataset in zip(wanted, found, strict=True) if dataset is None}


def _read(
    job: Job, wanted: Sequence[AlignmentFile], release: Release, options: CountOptions
) -> dict[str, str]:
    """Count the files, and return the cause of each failure."""
    panel = job.store.get("panels", release.panel) if release.panel else None
    fasta = files.absolute(options.fasta) if options.fasta else release.fasta
    counting = Counting(job.store, options.read_filter, options.allele_filter, panel, fasta)
    outcomes = job.runner.attempt("Counting samples", partial(count_sample, counting), wanted)
    return {
        file.sample: files.redacted(outcome.cause)
        for file, outcome in zip(wanted, outcomes, strict=True)
        if isinstance(outcome, Failure)
    }


def _cohort(
    sheet: Sequence[SheetRow], counted: dict[str, Sample], base: Release, add: bool
) -> tuple[Sample, ...]:
    """The sheet's samples with its strands and covariates, and those that stay beside them."""
    available = {sample.name: sample for sample in base.samples if sample.imported} | counted
    listed = [
        replace(available[row.sample], strand=row.strand, covariates=row.covariates)
        for row in sheet
        if row.sample in available
    ]
    names = {row.sample for row in sheet}
    unlisted = [sample for sample in base.samples if sample.name not in names]
    if leaving := [sample.name for sample in unlisted if not (add or sample.imported)]:
        log.warning(
            f"{some_of(leaving)} are not in the sheet, and leave the cohort; --add would keep "
            "them. Their counts stay in the store, and come back when a sheet lists them."
        )
    return (*(sample for sample in unlisted if add or sample.imported), *listed)


def _failed(failures: dict[str, str], present: Sequence[AlignmentFile], kept: int) -> SpliceryError:
    urls = {file.sample: _source(file.url) for file in present}
    lines = [f"{sample} ({urls[sample]}): {cause}" for sample, cause in failures.items()]
    advice = f"\nThe other {kept:,} are in the store. Mend or remove these and run again."
    return SpliceryError(
        f"{len(failures):,} of the samples could not be counted:{listing(lines)}"
        + (advice if kept else "")
    )
