"""The store's latest fits, if they still speak of its samples."""

from splicery.pipeline.job import log
from splicery.storage import schema
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.release import OutlierFit
from splicery.storage.store import Store


def published_fits(store: Store) -> tuple[OutlierFit, ...]:
    """After a swap was mended by renaming, an old fit would give a patient another's calls."""
    release = store.latest()
    fits = store.outlier_fits(release)
    stale = [fit for fit in fits if fit.counts != release.counts]
    parts = {sample.name: sample.part for sample in release.samples}
    changed = [
        name for fit in stale for name, part in _fitted_parts(store, fit) if parts.get(name) != part
    ]
    if changed:
        raise SpliceryError(
            f"the outliers were fitted before {some_of(dict.fromkeys(changed))} were removed, "
            "renamed or counted again; run `outliers` first"
        )
    if stale:
        log.warning("These outliers are older than the counts; `outliers` brings them up to date.")
    return fits


def _fitted_parts(store: Store, published: OutlierFit) -> list[tuple[str, str]]:
    fit = store.get("outliers", published.key)
    parts = store.get("counts", fit.attrs["counts"]).read(schema.sample_part)
    return list(zip(fit.read(schema.sample_id), parts[fit.read(schema.sample_column)], strict=True))
