"""The DNA's variants: from the scored VCFs, and from others that identities were checked with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from splicery.pipeline.findings.alleles import ALLELE, located, spans_of, typed
from splicery.pipeline.findings.places import Windows
from splicery.pipeline.genotyping.members import dna_name
from splicery.pipeline.genotyping.stage import earlier_dna
from splicery.pipeline.job import log
from splicery.pipeline.variants.stored import VARIANTS
from splicery.pipeline.variants.tables import ScoredVariants, zygosity
from splicery.storage.errors import some_of
from splicery.storage.formats.dna_genotypes import DnaVcf
from splicery.storage.release import Release
from splicery.storage.store import Store

_CARRIED = {"event": "int64", "locus": "int64", "ref": "str", "alt": "str"}
_CARRIED |= {"id": "str", "filter": "str", "genotype": "str"}
_COUNTS = {"locus": "int64", "ref": "str", "alt": "str", "carriers": "int64", "copies": "int64"}
SCORES = {"locus": "int64", "ref": "str", "alt": "str", "gene": "str", "strand": "str"}
SCORES |= {"score": "float64", "call": "boolean", "mechanism": "str", "mechanism_p": "float32"}
SCORES |= {"site": "str", "site_pos": "Int64", "exon_start": "Int64", "exon_end": "Int64"}
SCORES |= {"note": "str"}


def dna_names(release: Release) -> "pd.Series[str]":
    """The name that each RNA sample's DNA should have: the sheet's DNA_ID, or else its own."""
    names = {sample.name: dna_name(sample.covariates) or sample.name for sample in release.samples}
    return pd.Series(names, dtype="str")


@dataclass(frozen=True)
class NearbyDna:
    carried: pd.DataFrame
    """Each event with each allele near it that its sample has."""
    counts: pd.DataFrame
    """Each allele's `carriers` and `copies`."""
    scores: pd.DataFrame
    """A row for each allele and gene, carried or not."""
    samples: list[str]


def nearby_dna(store: Store, release: Release, windows: Windows, owners: pd.Series) -> NearbyDna:
    """`owners` names the DNA sample of each event."""
    reader = _Reader(windows, owners)
    if VARIANTS in release.results:
        reader.add_scored(ScoredVariants(store, release))
    for location in earlier_dna(store, release, besides=reader.sources):
        reader.add_unscored(DnaVcf(location))
    if reader.samples and (lacking := sorted(set(owners).difference(reader.samples))):
        log.warning(
            f"No VCF has the sample {some_of(lacking)}. If the DNA goes by another name, give it "
            "in a DNA_ID column of the sheet."
        )
    return NearbyDna(
        typed(reader.carried, _CARRIED).drop_duplicates(["event", *ALLELE]),
        typed(reader.counts, _COUNTS).groupby(ALLELE, as_index=False).sum(),
        typed(reader.scores, SCORES).drop_duplicates([*ALLELE, "gene"]),
        reader.samples,
    )


def carrier_counts(alleles: pd.DataFrame, carriers: pd.DataFrame) -> pd.DataFrame:
    """`carriers` and `copies` of each allele that has any. Both tables have `variant`."""
    listed = carriers.merge(alleles[["variant", *ALLELE]].drop_duplicates("variant"))
    by_allele = listed.drop_duplicates([*ALLELE, "sample"]).groupby(ALLELE, as_index=False)
    return by_allele.agg(carriers=("sample", "size"), copies=("copies", "sum"))


class _Reader:
    """Keeps, of each batch, only the genotypes of the samples that have an event there."""

    def __init__(self, windows: Windows, owners: pd.Series) -> None:
        self._windows, self._owners = windows, owners
        self.carried: list[pd.DataFrame] = []
        self.counts: list[pd.DataFrame] = []
        self.scores: list[pd.DataFrame] = []
        self.samples: list[str] = []
        self.sources: Sequence[str] = ()

    def add_scored(self, scored: ScoredVariants) -> None:
        self.sources = scored.dataset.attrs["sources"]
        self._add(list(scored.samples), self._scored_batches(scored))

    def add_unscored(self, vcf: DnaVcf) -> None:
        self._add(vcf.samples, self._unscored_batches(vcf))

    def _scored_batches(self, scored: ScoredVariants) -> Iterator[tuple[pd.DataFrame, ...]]:
        for table, carriers in scored.read(self._windows.on(scored.contigs)):
            alleles = located(table, self._windows.contigs, "chrom", "pos")
            self.scores.append(alleles[list(SCORES)])
            yield alleles.drop_duplicates("variant"), carriers

    def _unscored_batches(self, vcf: DnaVcf) -> Iterator[tuple[pd.DataFrame, ...]]:
        for batch in vcf.batches(self._windows.regions()):
            variant, sample = np.nonzero(batch.copies > 0)
            carriers = {
                "variant": variant,
                "sample": sample,
                "copies": batch.copies[variant, sample],
            }
            alleles = located(batch.alleles, self._windows.contigs, "contig", "position")
            yield (
                alleles.assign(variant=alleles.index),
                pd.DataFrame(carriers, dtype=np.int64).assign(ploidy=2),
            )

    def _add(self, samples: list[str], batches: Iterator[tuple[pd.DataFrame, ...]]) -> None:
        columns = pd.Index(samples).get_indexer(pd.Index(self._owners))
        # A person in two files is one carrier.
        is_new = ~np.isin(samples, self.samples)
        self.samples += [name for name, new in zip(samples, is_new, strict=True) if new]
        for alleles, carriers in batches:
            self.counts.append(carrier_counts(alleles, carriers[is_new[carriers["sample"]]]))
            pairs = self._windows.pairs(*spans_of(alleles))
            event = pairs["event"].to_numpy()
            near = alleles.iloc[pairs["allele"]].assign(event=event, sample=columns[event])
            own = near.merge(carriers, on=["variant", "sample"])
            self.carried.append(own.assign(genotype=zygosity(own["copies"], own["ploidy"])))
