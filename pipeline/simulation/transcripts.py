"""A region's isoforms laid end to end, so that a read is one interval however it is spliced."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from splicery.pipeline.simulation.genome import Region
from splicery.storage.array_types import Array, Bools, Ints


@dataclass(frozen=True)
class Transcripts:
    """Starts and ends are positions on the contig; offsets count along the joined isoforms."""

    exon_starts: Ints
    exon_ends: Ints
    exon_offsets: Ints
    isoform_offsets: Ints
    isoform_on_plus: Bools

    @classmethod
    def of(cls, region: Region) -> Self:
        isoforms = [isoform for gene in region.genes for isoform in gene.isoforms]
        starts, ends = np.concatenate([isoform.edges for isoform in isoforms]).reshape(-1, 2).T
        offsets = np.cumulative_sum(ends - starts, include_initial=True)
        exon_counts = [len(isoform.edges) // 2 for isoform in isoforms]
        first_exons = np.cumulative_sum(exon_counts, include_initial=True)
        on_plus = [gene.locus.strand == "+" for gene in region.genes for _ in gene.isoforms]
        return cls(starts, ends, offsets, offsets[first_exons], np.array(on_plus))

    def exon_at(self, offsets: Ints) -> Ints:
        return np.searchsorted(self.exon_offsets, offsets, side="right") - 1

    def position_at(self, offsets: Ints, exons: Ints) -> Ints:
        return self.exon_starts[exons] + offsets - self.exon_offsets[exons]

    def spliced(self, sequences: Array, start: int) -> Array:
        """The joined isoforms' bases, from rows of genomic sequence that begin at `start`."""
        bounds = (self.exon_starts - start).tolist(), (self.exon_ends - start).tolist()
        exons = [sequences[:, first:last] for first, last in zip(*bounds, strict=True)]
        return np.concatenate(exons, axis=1)
