"""Whose DNA the VCFs hold, and which alleles, by the files and by what the store kept of them."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from splicery.pipeline.genotyping.dna import DNA
from splicery.pipeline.genotyping.members import base_codes
from splicery.pipeline.releases.graph import Graph
from splicery.pipeline.variants.stage import TILE_ALLELES
from splicery.pipeline.variants.stored import VARIANTS
from splicery.pipeline.variants.tables import ScoredVariants
from splicery.storage import schema
from splicery.storage.array_types import Array, Bools, Ints
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError, TransferError
from splicery.storage.files import location_in
from splicery.storage.formats.contigs import contig_key
from splicery.storage.formats.snp_sites import BASES
from splicery.storage.formats.variant_records import VariantFile
from splicery.storage.loci import locus
from splicery.storage.release import Release

Batch = tuple[pd.DataFrame, pd.DataFrame, Array]
"""Alleles, their carriers, and the carriers' names. The first two join on `variant`."""


class Vcfs:
    """Asked by location, so that the answers cover every version of a file."""

    def __init__(self, graph: Graph) -> None:
        self._store, self._gone = graph.store, list[str]()
        self._samples: dict[str, set[str]] = defaultdict(set)
        self._scored: dict[str, list[Dataset]] = defaultdict(list)
        self._files: dict[str, VariantFile | None] = {}
        self._contigs: dict[str, int] = {}
        for source, names in graph.visit(graph.keys(DNA), _source_and_names):
            self._samples[source].update(names)
        for scored in graph.visit(graph.keys(VARIANTS), lambda dataset: dataset):
            for source in scored.attrs["sources"]:
                self._scored[source].append(scored)
        self._panels = graph.visit(graph.keys("panels"), lambda panel: panel.attrs)

    def everyone(self) -> set[str]:
        """A file may still hold someone whom the store lost in an earlier withdrawal."""
        sites = (attrs["source"] for attrs in self._panels if len(attrs["parts"]) == 1)
        return set().union(*map(self._names, {*sites, *self._samples, *self._scored}))

    def leave_out(self, names: set[str]) -> None:
        self._gone = sorted(names)

    def is_known(self, location: str) -> bool:
        return bool(self._file(location) or self._names(location) or self._scored[location])

    def is_theirs(self, location: str) -> bool:
        """Whether it holds nobody else."""
        names = self._names(location)
        return bool(names) and names.issubset(self._gone)

    def held_them(self, location: str) -> bool:
        scored = (each.read(schema.sample_id) for each in self._scored[location])
        return not self._names(location).union(*scored).isdisjoint(self._gone)

    def withdrawn_in(self, location: str) -> set[str]:
        return self._names(location).intersection(self._gone)

    def still_holding_them(self) -> list[str]:
        opened = filter(None, map(self._file, {*self._files, *self._samples, *self._scored}))
        return sorted(str(f.location) for f in opened if not set(f.samples).isdisjoint(self._gone))

    def without_them(self, location: str, alleles: pd.DataFrame) -> Bools:
        """The SNVs that the file is known to have, less those that only they carry."""
        seen, theirs, others = (list[Ints]([np.empty(0, np.int64)]) for _ in range(3))
        for table, carriers, names in () if self.is_theirs(location) else self._batches(location):
            codes = self._codes(table.rename(columns={"chrom": "contig", "pos": "position"}))
            is_gone = np.isin(names, self._gone)[carriers["sample"]]
            seen.append(codes)
            theirs.append(codes[table["variant"].isin(carriers["variant"][is_gone])])
            others.append(codes[table["variant"].isin(carriers["variant"][~is_gone])])
        private = np.setdiff1d(np.hstack(theirs), np.hstack(others))
        return np.isin(self._codes(alleles), np.setdiff1d(np.hstack(seen), private))

    def _names(self, location: str) -> set[str]:
        file = self._file(location)
        names = self._samples[location].union(file.samples if file else ())
        for scored in self._scored[location]:
            sources, samples = scored.attrs["sources"], scored.read(schema.sample_id)
            if len(sources) == 1:
                names.update(samples)
            elif len(sources) == len(samples) and not names:
                # A file for each person.
                names.add(samples[sources.index(location)])
        return names

    def _file(self, location: str) -> VariantFile | None:
        if location not in self._files:
            try:
                self._files[location] = VariantFile(location)
            except TransferError:
                raise
            except SpliceryError:
                self._files[location] = None
        return self._files[location]

    def _batches(self, location: str) -> Iterator[Batch]:
        if file := self._file(location):
            for batch in file.batches(TILE_ALLELES, lines=False, carriers=True):
                alleles = batch.alleles.assign(variant=np.arange(len(batch.alleles)))
                carriers = batch.carriers.rename(columns={"allele": "variant"})
                yield alleles, carriers, np.array(file.samples, object)
        for dataset in self._scored[location]:
            scored = ScoredVariants(self._store, Release(results={VARIANTS: dataset.key}))
            yield from ((*batch, scored.samples) for batch in scored.read())

    def _codes(self, alleles: pd.DataFrame) -> Ints:
        """One number for each SNV, and -1 for any other allele."""
        codes, names = pd.factorize(alleles["contig"])
        numbers = [self._contigs.setdefault(contig_key(n), len(self._contigs)) for n in names]
        loci = locus(np.array(numbers, np.int64)[codes], alleles["position"].to_numpy())
        bases = base_codes(alleles[["ref", "alt"]].to_numpy())
        return np.where((bases >= 0).all(axis=1), loci * len(BASES) + bases[:, 1], -1)


def _source_and_names(dna: Dataset) -> tuple[str, Array]:
    return location_in(dna.attrs["file"]), dna.read(schema.gt_dna_id)
