"""One sync: list the files, do what is missing under the lease, commit, and list again."""

from dataclasses import dataclass, field, replace
from typing import Any

from splicery.pipeline.contigs import Contigs
from splicery.pipeline.counting.cohort.build import with_references
from splicery.pipeline.counting.panel import store_panel
from splicery.pipeline.counting.read_filter import AlleleFilter, ReadFilter
from splicery.pipeline.counting.stage import CountOptions
from splicery.pipeline.job import Job, log
from splicery.pipeline.plan import Plan
from splicery.pipeline.preflight.problems import Problems
from splicery.pipeline.preflight.references import GivenReferences
from splicery.pipeline.sync.arrivals import Arrivals, survey
from splicery.pipeline.sync.intake import Intake, take_in, with_sheet
from splicery.pipeline.sync.request import Request, Synced
from splicery.pipeline.sync.screening import warn_of_twins
from splicery.pipeline.sync.update import update
from splicery.storage.errors import ConflictError, SpliceryError, TransferError, listing
from splicery.storage.exclusion import at_work, looking
from splicery.storage.lease import lease
from splicery.storage.listing import list_alignments
from splicery.storage.release import Release
from splicery.storage.store import Snapshot, Store, key_of

MAX_PASSES = 5
"""Files that keep changing, or rivals that keep winning, must not hold a run for ever."""
_DONE = "synced.json"
"""What the last sync saw. It only spares work, and is no part of a release."""


def sync(job: Job, request: Request) -> Synced:
    run = _Run(job, request)
    with looking(job.store):
        if run.look() is None:
            return run.result
    with lease(job.store, request.lease), at_work(job.store, request.lease) as store:
        run.job = Job(store, job.runner)
        # Another run may have finished since the first look, so each pass has its own.
        for passes_left in reversed(range(MAX_PASSES)):
            if (view := run.look()) is None:
                break
            try:
                run.work(view, is_last=not passes_left)
            except ConflictError:
                if not passes_left:
                    raise
                log.info("Another run committed first; going on from its release.")
    return run.result


@dataclass(frozen=True)
class _View:
    """The store and the prefix at one moment."""

    store: Store
    options: CountOptions
    arrivals: Arrivals


@dataclass
class _Run:
    job: Job
    request: Request
    result: Synced = field(default_factory=Synced)

    def look(self) -> _View | None:
        """None if there is nothing to do."""
        request, result = self.request, self.result
        seen = Snapshot(self.job.store.root, self.job.store.latest(), handles={})
        options, listed = _count_options(seen, request), list_alignments(request.prefix)
        arrivals = survey(seen, listed, request.sheet, options.read_filter, request.settle)
        result.release, result.failures = seen.release.number, seen.release.failures
        result.settling, result.unnamed = arrivals.settling, arrivals.unnamed
        result.has_fit, result.found_files = bool(seen.release.outliers), bool(listed)
        if not request.refit and seen.root.read(_DONE) == self._state(seen.release, arrivals):
            return None
        return _View(seen, options, arrivals)

    def work(self, view: _View, *, is_last: bool) -> None:
        """One commit publishes everything, so that no reader sees samples without results."""
        request, base, options = self.request, view.store.latest(), view.options
        staged = Job(view.store, self.job.runner)
        plan = request.plan(staged)
        release = with_sheet(staged, _with_checked_references(staged, options), request.sheet)
        intake = take_in(staged, release, request.sheet, options, view.arrivals, plan)
        if intake.is_stale and not is_last:
            log.info("A file has changed since the listing, which is made again.")
            return
        reason = update(staged, intake.release, plan, request.refit_growth, refit=request.refit)
        published = self.job.store.commit(base, view.store.latest())
        self.request = replace(request, refit=False)
        _warn_of_unused_options(view.store, plan)
        warn_of_twins(view.store, intake.taken)
        self._report(base, published, intake, reason)
        left = {
            name: file for name, file in view.arrivals.ready.items() if name not in intake.taken
        }
        view.store.root.write({_DONE: self._state(published, replace(view.arrivals, ready=left))})

    def _state(self, release: Release, arrivals: Arrivals) -> dict[str, Any]:
        waiting = {name: file.identity for name, file in arrivals.ready.items()}
        return {"state": key_of(release.number, self.request.stamp, waiting, arrivals.refused)}

    def _report(self, base: Release, new: Release, intake: Intake, reason: str | None) -> None:
        result, earlier = self.result, {sample.name for sample in base.samples}
        result.release, result.failures = new.number, new.failures
        result.has_fit = bool(new.outliers)
        result.added += [sample.name for sample in new.samples if sample.name not in earlier]
        result.replaced += [name for name in intake.taken if name in earlier]
        if new.outliers != base.outliers:
            result.refitted = reason or result.refitted
        for name, cause in new.failures.items():
            if name not in intake.passing and base.failures.get(name) != cause:
                log.warning(f"{name} could not be taken in: {cause}")
        if passing := intake.passing:
            causes = listing(f"{name}: {cause}" for name, cause in passing.items())
            raise TransferError(f"{len(passing):,} samples will be tried by the next sync:{causes}")


def _with_checked_references(job: Job, options: CountOptions) -> Release:
    """One of another build, once stored, would stand in the way of every later sync."""
    base = job.store.latest()
    release = with_references(job, base, options.gtf, options.fasta)
    release = replace(release, panel=store_panel(job, options.sites or (), options.variants))
    if release != base:
        problems = Problems()
        contigs = Contigs.of(job.store.counts(base)) if base.counts else Contigs([], [])
        GivenReferences.read(job, base, options, problems).check(contigs, problems)
        problems.refuse()
    return release


def _warn_of_unused_options(store: Store, plan: Plan) -> None:
    if not store.latest().outliers and replace(plan, scoring=None) != Plan.published(store):
        log.warning("Nothing is fitted yet, so give the next sync the same options.")


def _count_options(store: Store, request: Request) -> CountOptions:
    """New samples are counted as the cohort's were, since another filter makes false outliers."""
    samples = store.latest().samples
    read_filter, allele_filter = ReadFilter(**request.read_filter), {}
    if counted := next((sample for sample in reversed(samples) if not sample.imported), None):
        read_filter = ReadFilter(**store.get("samples", counted.part).attrs["read_filter"])
        if replace(read_filter, **request.read_filter) != read_filter:
            raise SpliceryError(
                f"the cohort was counted with {read_filter}. Leave out the options that differ, "
                "or `count` every sample again"
            )
        if counted.alleles:
            allele_filter = store.get("alleles", counted.alleles).attrs["filter"]
    alleles = AlleleFilter(**{**allele_filter, **request.allele_filter})
    return replace(request.counting, read_filter=read_filter, allele_filter=alleles)
