"""The rows of the genotypes: each ALT of each site that has a read in some sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from splicery.pipeline.contigs import Contigs
from splicery.pipeline.counting.panel import read_panel, unite
from splicery.pipeline.genotyping.members import Member, allele_blocks, base_codes, read_alleles
from splicery.pipeline.job import Job
from splicery.storage import schema
from splicery.storage.array_types import Array, Bools, Bytes, Ints
from splicery.storage.dataset import Dataset
from splicery.storage.formats.contigs import contig_key, contig_order
from splicery.storage.formats.snp_sites import BASES, SnpSites, split_alleles
from splicery.storage.loci import locus
from splicery.storage.store import Store


@dataclass(frozen=True)
class Variants:
    """Sorted by locus. A site with several ALTs has a row for each."""

    contigs: Contigs
    loci: Ints
    bases: Ints
    """The codes of REF and ALT, in two columns."""

    @classmethod
    def of(cls, calls: Dataset) -> "Variants":
        loci = locus(calls.read(schema.gt_contig), calls.read(schema.gt_position))
        return cls(contigs_of(calls), loci, base_codes(calls.read(schema.gt_allele)))

    def rows_of(self, alleles: pd.DataFrame) -> Ints:
        """The row of each contig, position, ref and alt; or -1."""
        codes, names = pd.factorize(alleles["contig"])
        loci = locus(self.contigs.indexes(names)[codes], alleles["position"].to_numpy())
        bases = base_codes(alleles[["ref", "alt"]].to_numpy())
        first, rows = np.searchsorted(self.loci, loci), np.full(len(loci), -1)
        for step in range(len(BASES) - 1):
            row = np.minimum(first + step, len(self.loci) - 1)
            rows = np.where((self.loci[row] == loci) & (self.bases[row] == bases).all(1), row, rows)
        return rows

    def take(self, rows: Ints) -> "Variants":
        return Variants(self.contigs, self.loci[rows], self.bases[rows])

    def is_multiallelic(self) -> Bools:
        repeats = np.diff(self.loci, prepend=-1, append=-1) == 0
        shared: Bools = repeats[1:] | repeats[:-1]
        return shared


@dataclass(frozen=True)
class SiteSources:
    store: Store
    covered: Mapping[str, Bytes]
    """For each panel, a bit for each variant that has a read."""
    frequencies: Sequence[str]
    """Keys of the panels whose frequencies come first, in order."""
    naming: Contigs
    """The cohort's contigs, whose names are preferred."""
    earlier: Dataset | None = None
    """The calls that a segment extends. Their sites stay as they are."""


def contigs_of(calls: Dataset) -> Contigs:
    return Contigs(calls.read(schema.gt_contig_id), calls.read(schema.contig_length))


def on_autosome(names: Sequence[str] | Array, contig: Ints) -> Bools:
    """Elsewhere, ploidy and X inactivation break the model."""
    return np.array([contig_key(name) not in ("X", "Y", "MT") for name in names], bool)[contig]


def covered_sites(job: Job, members: Sequence[Member]) -> dict[str, Bytes]:
    blocks = allele_blocks(job.store, sorted({member.alleles for member in members}))
    covered: dict[str, Bytes] = {}
    for block in job.runner.map("Listing covered sites", partial(_covered, job.store), blocks):
        covered |= {
            panel: np.bitwise_or(bits, covered.get(panel, bits)) for panel, bits in block.items()
        }
    return dict(sorted(covered.items()))


def _covered(store: Store, block: Sequence[Dataset]) -> dict[str, Bytes]:
    covered: dict[str, Bools] = {}
    for panel, variants, _ in read_alleles(block):
        if panel not in covered:
            covered[panel] = np.zeros(store.get("panels", panel).shape(schema.variant_ref), bool)
        covered[panel][variants] = True
    return {panel: np.packbits(each) for panel, each in covered.items()}


def write_sites(sources: SiteSources, calls: Dataset) -> Dataset:
    panels = sources.store.get_all("panels", list(sources.covered))
    covered = (np.flatnonzero(np.unpackbits(bits)) for bits in sources.covered.values())
    listed = [(p.attrs["source"], read_panel(p, v)) for p, v in zip(panels, covered, strict=True)]
    known = [("the earlier samples", _sites_of(sources.earlier))] if sources.earlier else []
    snps = unite(known + listed)
    contigs = _named_contigs(snps, sources.naming)
    alleles = split_alleles(snps.sites)
    codes, names = pd.factorize(alleles["contig"])
    alleles["contig"] = contigs.indexes(names)[codes]
    alleles = alleles.sort_values(["contig", "position", "alt"])
    variants = _write_alleles(calls, contigs, alleles)
    frequencies = alleles["frequency"].to_numpy(copy=True)
    for panel in sources.store.get_all("panels", sources.frequencies[::-1]):
        stated = split_alleles(read_panel(panel).sites).dropna(subset="frequency")
        rows = variants.rows_of(stated)
        frequencies[rows[rows >= 0]] = stated["frequency"].to_numpy()[rows >= 0]
    for _, earlier in known:
        rows = variants.rows_of(earlier.sites)
        frequencies[rows] = earlier.sites["frequency"].to_numpy()
        calls.put(schema.inserted_variants, np.delete(np.arange(len(alleles)), rows))
    calls.put(schema.gt_panel_frequency, frequencies)
    calls.attrs["not_snvs"] = max(each.skipped for _, each in known + listed)
    return calls


def _write_alleles(calls: Dataset, contigs: Contigs, alleles: pd.DataFrame) -> Variants:
    calls.put(schema.gt_contig_id, np.array(contigs.names, object))
    calls.put(schema.contig_length, np.array(contigs.lengths))
    calls.put(schema.gt_contig, alleles["contig"].to_numpy())
    calls.put(schema.gt_position, alleles["position"].to_numpy())
    calls.put(schema.gt_id, alleles["id"].to_numpy())
    calls.put(schema.gt_allele, alleles[["ref", "alt"]].to_numpy())
    calls.put(schema.gt_quality, np.full(len(alleles), np.nan))
    return Variants.of(calls)


def _sites_of(calls: Dataset) -> SnpSites:
    contigs, (ref, alt) = contigs_of(calls), calls.read(schema.gt_allele).T
    columns = {
        "contig": np.array(contigs.names, object)[calls.read(schema.gt_contig)],
        "position": calls.read(schema.gt_position),
        "ref": ref,
        "alt": alt,
        "id": calls.read(schema.gt_id),
        "frequency": calls.read(schema.gt_panel_frequency),
    }
    lengths = dict(zip(contigs.names, contigs.lengths, strict=True))
    return SnpSites(pd.DataFrame(columns), calls.attrs["not_snvs"], lengths)


def _named_contigs(snps: SnpSites, naming: Contigs) -> Contigs:
    own, lengths = snps.sites["contig"].unique().tolist(), {}
    for name, index in zip(own, naming.indexes(own), strict=True):
        shown, length = (naming.names[index], naming.lengths[index]) if index >= 0 else (name, 0)
        lengths[shown] = length or snps.contig_lengths.get(name, 0)
    names = sorted(lengths, key=lambda name: (contig_order(name), name))
    return Contigs(names, map(lengths.__getitem__, names))
