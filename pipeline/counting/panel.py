"""The SNP sites at which alleles are counted."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from splicery.pipeline.barred import VcfWithout, barred_dna, hashed
from splicery.pipeline.contigs import UNKNOWN_LENGTH, Contigs, check_lengths
from splicery.pipeline.job import Job, log
from splicery.storage import files, schema
from splicery.storage.array_types import Bools, Ints
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError, some_of
from splicery.storage.formats.contigs import contig_key
from splicery.storage.formats.snp_sites import (
    NoSnvsError,
    SnpSites,
    read_snp_sites,
    split_alleles,
    united_sites,
)
from splicery.storage.loci import locus
from splicery.storage.store import Store, key_of

_COLUMNS = {
    "position": schema.variant_position,
    "ref": schema.variant_ref,
    "alt": schema.variant_alt,
    "id": schema.variant_id,
    "frequency": schema.variant_frequency,
}


def store_panel(
    job: Job,
    sites: files.Location | Sequence[files.Location],
    variants: Sequence[files.Location] = (),
) -> str | None:
    """Unite the SNVs of VCFs with the store's earlier sites, and return the key of the whole.

    `variants` are VCFs of the cohort's own DNA. Their AF says who carries an allele, not how
    common it is, and is ignored.
    """
    job = replace(job, store=job.store.snapshot())
    listed = [sites] if isinstance(sites, str | os.PathLike) else sites
    panels = [stored_sites(job, location) for location in listed]
    for location in variants:
        try:
            panels.append(stored_sites(job, location, with_frequencies=False))
        except NoSnvsError:
            log.info(f"{files.redacted(location)} has no SNVs to count, and adds no sites.")
    key = job.store.latest().panel
    earlier = job.store.get("panels", key) if key else None
    if not panels or (earlier and set(_parts(panels)) <= set(_parts([earlier]))):
        return key
    given = united_panel(job, panels)
    try:
        return united_panel(job, [given, earlier] if earlier else [given]).key
    except SpliceryError as error:
        log.warning(f"The new sites replace the store's earlier ones, because {error}.")
        return given.key


def lacks_sites(store: Store, panel: str, latest: str | None) -> bool:
    """A later file may only repeat the alleles that a panel has."""
    if latest in (panel, None):
        return False
    own, wanted = store.get_all("panels", [panel, str(latest)])
    is_within = set(own.attrs["parts"]) <= set(wanted.attrs["parts"])
    has, needs = (sum(map(len, each.read(schema.variant_alt))) for each in (own, wanted))
    then, now = (np.sort(each.read(schema.variant_position)) for each in (own, wanted))
    return not is_within or has != needs or not np.array_equal(then, now)


def stored_sites(job: Job, location: files.Location, *, with_frequencies: bool = True) -> Dataset:
    """Copy one VCF's SNP sites into the store, once, less those that only the withdrawn carry."""
    store, source = job.store, files.redacted(files.absolute(location))
    origin = key_of(files.identity(location), with_frequencies)
    if (barred := barred_dna(store, [location]).get(files.absolute(location))) is None:
        raise NoSnvsError(f"{source} holds only DNA that was withdrawn")
    left_out = hashed(barred)
    key = key_of(origin, left_out)
    if panel := _left_by_withdrawal(store, origin, left_out) or store.find("panels", key):
        return panel
    snps = read_snp_sites(location)
    if snps.skipped:
        log.info(f"{snps.skipped:,} records of {source} are not SNVs, and are left out.")
    if not with_frequencies:
        snps = replace(snps, sites=snps.sites.assign(frequency=np.nan))
    if barred:
        snps = _without_private(snps, VcfWithout(location, barred))
    draft = store.draft("panels", key)
    return write_panel(draft, snps, source, [key], origin=origin, left_out=left_out)


def _left_by_withdrawal(store: Store, origin: str, left_out: Sequence[str]) -> Dataset | None:
    """The file's part of the cohort's sites. Under a new key, all samples would seem to lack it."""
    if left_out and (key := store.latest().panel):
        for part in store.get_all("panels", store.get("panels", key).attrs["parts"]):
            if part.attrs.get("origin") == origin and set(part.attrs["left_out"]) <= set(left_out):
                return part
    return None


def _without_private(snps: SnpSites, vcf: VcfWithout) -> SnpSites:
    alleles = split_alleles(snps.sites)[["contig", "position", "ref", "alt"]]
    private = vcf.private_alleles()[["chrom", "pos", "ref", "alt"]]
    kept = ~pd.MultiIndex.from_frame(alleles).isin(pd.MultiIndex.from_frame(private))
    if not kept.any():
        raise NoSnvsError(f"{files.redacted(vcf.location)} has only SNVs that were withdrawn")
    return thinned(snps, kept)


def thinned(snps: SnpSites, kept: Bools) -> SnpSites:
    """`kept` has an entry for each alternative base."""
    return replace(snps, sites=united_sites([split_alleles(snps.sites)[kept]])[0])


def write_panel(
    panel: Dataset, snps: SnpSites, source: str, parts: Sequence[str], **attrs: object
) -> Dataset:
    codes, names = pd.factorize(snps.sites["contig"])
    lengths = [snps.contig_lengths.get(name, UNKNOWN_LENGTH) for name in names]
    panel.put(schema.contig_name, np.array(names, object))
    panel.put(schema.contig_length, np.array(lengths))
    panel.put(schema.variant_contig, codes)
    for column, variable in _COLUMNS.items():
        panel.put(variable, snps.sites[column].to_numpy())
    return panel.finish(source=source, parts=list(parts), skipped=snps.skipped, **attrs)


def read_panel(panel: Dataset, variants: Ints | slice = slice(None)) -> SnpSites:
    contigs = Contigs.of(panel)
    names = np.array(contigs.names, object)[panel.read(schema.variant_contig)[variants]]
    columns = {column: panel.read(variable)[variants] for column, variable in _COLUMNS.items()}
    lengths = dict(zip(contigs.names, contigs.lengths, strict=True))
    return SnpSites(pd.DataFrame({"contig": names, **columns}), panel.attrs["skipped"], lengths)


def unite(sources: Sequence[tuple[str, SnpSites]]) -> SnpSites:
    """The sites of several named sources, whatever style each names its contigs in."""
    names: dict[str, str] = {}
    lengths: dict[str, dict[int, str]] = defaultdict(dict)
    tables = []
    for source, snps in sources:
        own = {n: names.setdefault(contig_key(n), n) for n in snps.sites["contig"].unique()}
        tables.append(snps.sites.assign(contig=snps.sites["contig"].map(own)))
        for name, shared in own.items():
            if length := snps.contig_lengths.get(name):
                lengths[shared].setdefault(length, source)
    sites, clashes = united_sites(tables)
    _check_builds(lengths, clashes, sum(map(len, tables)) - len(sites), [s for s, _ in sources])
    stated = {name: next(iter(each)) for name, each in lengths.items()}
    return SnpSites(sites, sum(snps.skipped for _, snps in sources), stated)


def _check_builds(
    lengths: Mapping[str, Mapping[int, str]], clashes: int, repeats: int, sources: Sequence[str]
) -> None:
    for name, stated in lengths.items():
        check_lengths(name, stated)
    cause = f"REF differs between {some_of(sources)} at {clashes:,} of {repeats:,} shared positions"
    # At unrelated positions, three in four differ.
    if clashes > max(10, repeats / 2):
        raise SpliceryError(f"the genome builds differ: {cause}")
    if clashes:
        log.warning(f"{cause}. The first file's is used.")


def _parts(panels: Sequence[Dataset]) -> list[str]:
    """The keys of the single files that the panels were made of."""
    return list(dict.fromkeys(part for panel in panels for part in panel.attrs["parts"]))


def united_panel(job: Job, panels: Sequence[Dataset]) -> Dataset:
    parts = _parts(panels)
    if parts == panels[0].attrs["parts"]:
        return panels[0]
    if found := job.store.find("panels", key_of(parts)):
        return found
    sources = [(panel.attrs["source"], read_panel(panel)) for panel in panels]
    names = some_of(dict.fromkeys(source for source, _ in sources))
    return write_panel(job.store.draft("panels", key_of(parts)), unite(sources), names, parts)


def sites_in(panel: Dataset | None, header: Contigs) -> tuple[Ints, Ints]:
    """The panel's sorted 0-based loci on one file's contigs, and the variant at each."""
    if panel is None:
        return np.empty(0, np.int64), np.empty(0, np.int64)
    listed = Contigs.of(panel)
    header.require_any(listed.names, "the VCF of sites")
    indexes = header.indexes(listed.names)
    for number, (name, length) in enumerate(zip(listed.names, listed.lengths, strict=True)):
        own = header.lengths[indexes[number]] if indexes[number] >= 0 else UNKNOWN_LENGTH
        is_stated = UNKNOWN_LENGTH not in (own, length)
        if is_stated and check_lengths(name, {own: "this file", length: "the VCF of sites"}):
            indexes[number] = -1
    contig = indexes[panel.read(schema.variant_contig)]
    loci = locus(contig, panel.read(schema.variant_position) - 1)
    variants = np.argsort(loci, kind="stable")
    variants = variants[contig[variants] >= 0]
    return loci[variants], variants
