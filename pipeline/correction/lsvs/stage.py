"""`lsvs`: choose the LSVs that a store's correction and comparisons work on."""

import json
from dataclasses import replace

from splicery.pipeline.correction.lsvs.from_cohort import cohort_lsvs
from splicery.pipeline.correction.lsvs.from_table import OwnTable, table_lsvs
from splicery.pipeline.job import Job, log
from splicery.storage import schema
from splicery.storage.dataset import Dataset
from splicery.storage.release import Release
from splicery.storage.store import Store

Covariates = dict[str, dict[str, str]]
"""Each sample's cells of the sheet."""


def define_lsvs(job: Job, table: OwnTable | None, *, introns: bool) -> None:
    base = job.store.latest()
    if table:
        publish(job.store, base, table_lsvs(job, table))
    else:
        publish(job.store, base, cohort_lsvs(job, job.store.counts(base), introns=introns))


def current_lsvs(job: Job, release: Release, elsewhere: Store | None = None) -> Dataset:
    """The table that was chosen, or else the LSVs of the release's counts, built if need be."""
    chosen = published(job.store, release, "lsvs")
    if chosen and is_current(chosen, release):
        if "table" in chosen.attrs and release.counts:
            log.warning(f"Using {chosen.attrs['table']}; `lsvs` returns to the store's counts.")
        return chosen
    introns = chosen.attrs["introns"] if chosen else True
    return cohort_lsvs(job, job.store.counts(release), introns=introns, elsewhere=elsewhere)


def is_current(lsvs: Dataset, release: Release) -> bool:
    return "table" in lsvs.attrs or lsvs.attrs["counts"] == release.counts


def covariates_of(store: Store, release: Release) -> Covariates:
    """For the samples of `current_lsvs`, in their order."""
    lsvs = published(store, release, "lsvs")
    if lsvs is None or "table" not in lsvs.attrs:
        names = store.counts(release).read(schema.sample_id)
        return {name: s.covariates for name, s in zip(names, release.samples, strict=True)}
    rows = map(json.loads, lsvs.read(schema.lsv_sample_covariates))
    return dict(zip(lsvs.read(schema.sample_id), rows, strict=True))


def published(store: Store, release: Release, kind: str) -> Dataset | None:
    return store.get(kind, release.results[kind]) if kind in release.results else None


def publish(store: Store, base: Release, lsvs: Dataset, **results: str) -> None:
    store.commit(base, replace(base, results=base.results | {"lsvs": lsvs.key} | results))
