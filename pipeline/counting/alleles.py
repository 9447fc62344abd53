"""Which samples have allele counts for a release's SNP sites."""

from collections.abc import Sequence

from splicery.pipeline.counting.panel import lacks_sites
from splicery.pipeline.counting.read_filter import AlleleFilter
from splicery.pipeline.job import log
from splicery.storage.errors import some_of
from splicery.storage.release import Release, Sample
from splicery.storage.store import Store, key_of


def alleles_key(part: str, release: Release, allele_filter: AlleleFilter) -> str | None:
    return key_of(part, release.panel, allele_filter) if release.panel else None


def with_alleles(
    store: Store, samples: Sequence[Sample], release: Release, allele_filter: AlleleFilter
) -> list[Sample]:
    """Those that another reading would add nothing to, though the sites may have a new key."""
    current = {alleles_key(sample.part, release, allele_filter) for sample in samples}
    keys = [sample.alleles for sample in samples if sample.alleles]
    older = store.get_all("alleles", [key for key in keys if key not in current])
    panels = {alleles.attrs["panel"] for alleles in older}
    enough = {panel for panel in panels if not lacks_sites(store, panel, release.panel)}
    current |= {
        alleles.key
        for alleles in older
        if alleles.attrs["panel"] in enough
        if AlleleFilter(**alleles.attrs["filter"]) == allele_filter
    }
    return [sample for sample in samples if sample.alleles in current]


def name_those_without_alleles(
    store: Store, samples: Sequence[Sample], release: Release, allele_filter: AlleleFilter
) -> None:
    counted = [sample for sample in samples if not (sample.imported or sample.reference)]
    complete = {sample.name for sample in with_alleles(store, counted, release, allele_filter)}
    if lacking := [sample.name for sample in counted if sample.name not in complete]:
        log.warning(
            f"{some_of(lacking)} have no allele counts for these SNP sites and cut-offs. "
            "List them in the sheet and add --reread to read their files again."
        )
