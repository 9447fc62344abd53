"""Splice-site strength in bits, as a sum of table terms: the form of a maximum-entropy model.

A site is named by its boundary: the index of the first base after the cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from splicery.pipeline.jit import inline, kernel
from splicery.pipeline.variants.bases import A, G, N, T
from splicery.storage.array_types import Bytes, Floats, Ints

NO_SITE = -20.0
"""The strength of a place without the two consensus bases, or with unknown bases."""


@dataclass(frozen=True)
class SiteKind:
    name: str
    before: int
    after: int
    core: int
    """Where the two consensus bases start, from the boundary."""
    consensus: tuple[int, int]

    @property
    def width(self) -> int:
        return self.before + self.after

    @property
    def core_places(self) -> list[int]:
        return [self.core, self.core + 1]

    @property
    def other_places(self) -> list[int]:
        return [place for place in range(-self.before, self.after) if place not in self.core_places]


ACCEPTOR = SiteKind("acceptor", 20, 3, -2, (A, G))
DONOR = SiteKind("donor", 3, 6, 0, (G, T))
KINDS = (ACCEPTOR, DONOR)


@dataclass(frozen=True)
class SiteModel:
    places: Ints
    """The places that each term reads, from the boundary, end to end."""
    sizes: Ints
    """How many places each term reads."""
    weights: Floats
    """Each term's table, end to end."""

    @classmethod
    def of(cls, terms: Sequence[Sequence[int]], tables: Sequence[Floats]) -> "SiteModel":
        places = np.array([place for term in terms for place in term])
        sizes = np.array([len(term) for term in terms])
        return cls(places, sizes, np.concatenate(tables).astype(np.float32))

    def score(self, bases: Bytes, boundaries: Ints) -> Floats:
        return _scores(self.places, self.sizes, self.weights, bases, boundaries)

    def strongest(
        self, kind: SiteKind, bases: Bytes, lows: Ints, highs: Ints, skipped: Ints
    ) -> tuple[Floats, Ints]:
        """The best site with the consensus bases in each range of boundaries, and its place."""
        model = (self.places, self.sizes, self.weights)
        return _strongest(*model, kind.core, kind.consensus, bases, lows, highs, skipped)


@inline
def _score(places: Ints, sizes: Ints, weights: Floats, bases: Bytes, boundary: int) -> float:
    total, place, table = 0.0, 0, 0
    for size in sizes:
        word = 0
        for _ in range(size):
            base = bases[boundary + places[place]]
            if base == N:
                return NO_SITE
            word, place = 4 * word + base, place + 1
        total += weights[table + word]
        table += 1 << (2 * size)
    return total


@kernel
def _scores(places: Ints, sizes: Ints, weights: Floats, bases: Bytes, boundaries: Ints) -> Floats:
    scores = np.empty(len(boundaries))
    for row in range(len(boundaries)):
        scores[row] = _score(places, sizes, weights, bases, boundaries[row])
    return scores


@kernel
def _strongest(
    places: Ints,
    sizes: Ints,
    weights: Floats,
    core: int,
    consensus: tuple[int, int],
    bases: Bytes,
    lows: Ints,
    highs: Ints,
    skipped: Ints,
) -> tuple[Floats, Ints]:
    scores, best = np.empty(len(lows)), np.empty(len(lows), np.int64)
    for row in range(len(lows)):
        scores[row], best[row] = NO_SITE, lows[row]
        for at in range(lows[row], highs[row]):
            if (bases[at + core], bases[at + core + 1]) == consensus and at != skipped[row]:
                score = _score(places, sizes, weights, bases, at)
                if score > scores[row]:
                    scores[row], best[row] = score, at
    return scores, best
