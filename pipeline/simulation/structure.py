"""The exons of a gene's isoforms.

An isoform is a list of edges: the start and end of each exon in turn, zero-based and half-open.
Here they run along the gene's own strand, so intron `i` has its donor at edge `2 * i + 1` and
its acceptor at the next.
"""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from splicery.pipeline.simulation.scenario import (
    CRYPTIC_SITE,
    EXON_SKIPPING,
    INTRON_RETENTION,
    PSEUDOEXON,
)

FLANK = 300
# Long enough that no two splice sites' motifs overlap, however they are shifted.
SHORTEST_EXON = 80
SHORTEST_INTRON = 250
# Far enough from an exon's edge to be clear of any shifted site's motif.
EXON_MARGIN = 36
_NOISE_ISOFORMS = 3


class Role(Enum):
    MAIN = auto()
    ALTERNATIVE = auto()
    NOISE = auto()
    UNSPLICED = auto()
    PLANTED = auto()


@dataclass(frozen=True)
class Isoform:
    role: Role
    edges: list[int]

    @property
    def exons(self) -> list[tuple[int, int]]:
        return list(zip(self.edges[::2], self.edges[1::2], strict=True))

    @property
    def introns(self) -> list[tuple[int, int]]:
        return list(zip(self.edges[1:-1:2], self.edges[2::2], strict=True))


def draw_isoforms(rng: np.random.Generator, event_kind: str | None) -> list[Isoform]:
    """The main isoform first and a planted one last. Each differs from the main in one place."""
    main = _draw_main_edges(rng)
    # All but the last intron, so that the exon after each is one that can be skipped.
    introns = rng.permutation(len(main) // 2 - 2).tolist()
    planted = []
    if event_kind is not None:
        taken = introns.pop()
        planted = [Isoform(Role.PLANTED, _altered(rng, main, taken, event_kind))]
        introns = [intron for intron in introns if abs(intron - taken) > 1]
    roles = [Role.ALTERNATIVE] * rng.integers(1, 3) + [Role.NOISE] * _NOISE_ISOFORMS
    ordinary = [
        Isoform(role, _altered(rng, main, intron, _draw_ordinary_kind(rng)))
        for role, intron in zip(roles, introns, strict=False)
    ]
    unspliced = Isoform(Role.UNSPLICED, [main[0], main[-1]])
    return [Isoform(Role.MAIN, main), *ordinary, unspliced, *planted]


def _draw_main_edges(rng: np.random.Generator) -> list[int]:
    exons = rng.integers(7, 13)
    lengths = np.empty(2 * exons, np.int64)
    lengths[0::2] = SHORTEST_INTRON + rng.lognormal(np.log(350), 0.8, exons)
    lengths[1::2] = SHORTEST_EXON + rng.lognormal(np.log(55), 0.6, exons)
    lengths[0] = FLANK
    lengths[1] += 100
    lengths[-1] += 200
    edges: list[int] = np.cumsum(lengths).tolist()
    return edges


def _draw_ordinary_kind(rng: np.random.Generator) -> str:
    return EXON_SKIPPING if rng.random() < 0.5 else CRYPTIC_SITE


def _altered(rng: np.random.Generator, main: list[int], intron: int, kind: str) -> list[int]:
    donor_edge = 2 * intron + 1
    before, (donor, acceptor), after = (
        main[:donor_edge],
        main[donor_edge : donor_edge + 2],
        main[donor_edge + 2 :],
    )
    if kind == EXON_SKIPPING:
        return [*before, donor, *after[1:]]
    if kind == INTRON_RETENTION:
        return before + after
    if kind == PSEUDOEXON:
        length = int(rng.integers(SHORTEST_EXON, 120))
        start = int(rng.integers(donor + 60, acceptor - 60 - length))
        return [*before, donor, start, start + length, acceptor, *after]
    into_intron = int(rng.integers(30, 90) if rng.random() < 0.6 else -rng.integers(24, 30))
    if rng.random() < 0.5:
        return [*before, donor + into_intron, acceptor, *after]
    return [*before, donor, acceptor - into_intron, *after]
