"""One gene, placed on its contig. Coordinates are zero-based and half-open."""

from dataclasses import dataclass

import numpy as np

from splicery.pipeline.simulation.sequence import (
    draw_coding_span,
    draw_sequence,
    plant_causal_variant,
)
from splicery.pipeline.simulation.structure import EXON_MARGIN, Isoform, draw_isoforms
from splicery.storage.array_types import Bytes, Ints


@dataclass(frozen=True)
class Event:
    """Aberrant splicing in one sample, which moves a fraction of a gene's transcripts."""

    sample: int
    kind: str
    fraction: float


@dataclass(frozen=True)
class Variant:
    position: int
    alternative: int


@dataclass(frozen=True)
class Locus:
    """A stretch of a contig, and the strand from which it is transcribed."""

    start: int
    end: int
    strand: str

    def placed(self, edges: list[int]) -> list[int]:
        """Edges along the gene's strand, as ascending edges along the contig."""
        if self.strand == "+":
            return [self.start + edge for edge in edges]
        return [self.end - edge for edge in reversed(edges)]

    def oriented(self, bases: Bytes) -> Bytes:
        return bases if self.strand == "+" else 3 - bases[::-1]

    def placed_variant(self, position: int, alternative: int) -> Variant:
        start, _ = self.placed([position, position + 1])
        return Variant(start, alternative if self.strand == "+" else 3 - alternative)


@dataclass(frozen=True)
class Gene:
    number: int
    locus: Locus
    sequence: Bytes
    isoforms: list[Isoform]
    coding: range
    event: Event | None
    causal_variant: Variant | None

    @property
    def name(self) -> str:
        return f"GENE{self.number + 1}"

    def affected_introns(self) -> list[tuple[int, int]]:
        """The junctions that the planted isoform gains or, if none, the intron that it retains."""
        main, planted = set(self.isoforms[0].introns), set(self.isoforms[-1].introns)
        return sorted(planted - main or main - planted)


def draw_gene(rng: np.random.Generator, number: int, start: int, event: Event | None) -> Gene:
    """A gene whose locus, flanks included, begins at `start`."""
    isoforms = draw_isoforms(rng, event.kind if event else None)
    coding = draw_coding_span(rng, isoforms[0])
    sequence = draw_sequence(rng, isoforms, coding)
    locus = Locus(start, start + len(sequence), "+" if rng.random() < 0.5 else "-")
    variant = None
    if event:
        variant = locus.placed_variant(*plant_causal_variant(sequence, isoforms[0], isoforms[-1]))
    return Gene(
        number=number,
        locus=locus,
        sequence=locus.oriented(sequence),
        isoforms=[Isoform(isoform.role, locus.placed(isoform.edges)) for isoform in isoforms],
        coding=range(*locus.placed([coding.start, coding.stop])),
        event=event,
        causal_variant=variant,
    )


def draw_snp_positions(rng: np.random.Generator, gene: Gene, count: int) -> Ints:
    """Sorted exonic positions, clear of every splice motif."""
    exons = gene.isoforms[0].exons
    inner = [np.arange(start + EXON_MARGIN, end - EXON_MARGIN) for start, end in exons]
    return np.sort(rng.choice(np.concatenate(inner), count, replace=False))
