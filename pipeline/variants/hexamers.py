"""What is known of each hexamer, and where around an exon it applies."""

from dataclasses import dataclass

import numpy as np

from splicery.pipeline.variants.bases import HEXAMER, HEXAMERS
from splicery.pipeline.variants.contexts import INTRON_FLANK, Contexts
from splicery.storage.array_types import Bools, Floats, Ints

BASES_OF_HEXAMER = (np.arange(HEXAMERS)[:, None] >> 2 * np.arange(HEXAMER)[::-1]) & 3
CLASSES = NEUTRAL, ENHANCER, SILENCER = range(3)

ZONES = {
    "exon": (0, 0),
    "tract": (-16, -3),
    "branch": (-INTRON_FLANK, -17),
    "downstream": (7, INTRON_FLANK),
}
"""The first and last depth in the intron at which each table of `Hexamers.inclusion` applies."""


@dataclass(frozen=True)
class Hexamers:
    exonic: Floats
    """Log odds of lying in an exon, not an intron; or the user's scores."""
    branch: Floats
    """Log odds of lying where branch points are."""
    classes: Ints
    """Neutral, enhancer or silencer."""
    inclusion: Floats
    """For each zone, what the hexamer adds to the exon's inclusion."""
    hexamer_score: Floats
    """The paper's ESR-HS, by kind of change, hexamer and changed base."""

    def inclusion_in(self, zone: str) -> Floats:
        table: Floats = self.inclusion[list(ZONES).index(zone)]
        return table


def in_zone(contexts: Contexts, zone: str) -> Bools:
    first, last = ZONES[zone]
    return (contexts.depth >= first) & (contexts.depth <= last)


def hexamer_pairs(contexts: Contexts) -> tuple[Ints, Ints, Bools]:
    """The six hexamers over each variant's first base, before and after, and which are known."""
    before, after = (
        side.hexamers[side.start[:, None] - np.arange(HEXAMER)]
        for side in (contexts.ref, contexts.alt)
    )
    return before % HEXAMERS, after % HEXAMERS, (before < HEXAMERS) & (after < HEXAMERS)


def element_changes(contexts: Contexts, classes: Ints) -> list[tuple[Ints, Bools]]:
    """For ESE loss, ESE gain, ESS loss and ESS gain: the elements, and where it happens."""
    before, after, known = hexamer_pairs(contexts)
    return [
        (element, known & (classes[element] == kind) & (classes[other] != kind))
        for kind in (ENHANCER, SILENCER)
        for element, other in ((before, after), (after, before))
    ]
