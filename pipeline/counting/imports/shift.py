"""Finds the coordinate convention of a table whose format does not fix one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from splicery.pipeline.contigs import UNKNOWN_LENGTH, Contigs
from splicery.pipeline.counting.cohort.references import OpenReferences, References
from splicery.pipeline.counting.cohort.rows import stored_junctions
from splicery.pipeline.search import find_pairs
from splicery.storage.array_types import Bools, Ints
from splicery.storage.formats.count_tables import CountSource
from splicery.storage.loci import locus
from splicery.storage.release import Release
from splicery.storage.store import Store

Shift = tuple[int, int]
"""What to add to each start and end."""

MIN_MATCHES = 3
MARGIN = 3
"""The best shift must match this many times as many junctions as any other."""
JUNCTIONS_USED = 5000

_SHIFTS: list[Shift] = [(start, end) for start in (0, -1, 1) for end in (0, -1, 1)]


@dataclass(frozen=True)
class ShiftFinder:
    store: Store
    release: Release

    def __call__(self, source: CountSource) -> Shift | None:
        """By the annotation, the motifs or the counted samples; None if they cannot say."""
        table = source.read(source.samples[:1])
        junctions = table.junctions.iloc[
            np.argsort(-table.split[:, 0], stable=True)[:JUNCTIONS_USED]
        ]
        codes, names = pd.factorize(junctions["contig"])
        contigs = Contigs(names, [UNKNOWN_LENGTH] * len(names))
        lows, highs = (locus(codes, junctions[end].to_numpy()) for end in ("start", "end"))
        lows, highs = np.array([lows, highs])[:, np.argsort(lows)]
        references = References(
            self.store, contigs, self.release.annotation, self.release.fasta
        ).open()
        counted = self._counted_junctions(contigs)
        matches = [
            _are_known(lows + start, highs + end, references, counted).sum()
            for start, end in _SHIFTS
        ]
        second, best = sorted(matches)[-2:]
        return _SHIFTS[np.argmax(matches)] if best >= max(MIN_MATCHES, MARGIN * second) else None

    def _counted_junctions(self, contigs: Contigs) -> Ints:
        if not self.release.counts or all(sample.imported for sample in self.release.samples):
            return np.empty((2, 0), np.int64)
        counts = self.store.counts(self.release)
        loci = np.array(stored_junctions(counts)[:2])
        loci = Contigs.of(counts).translate(loci, contigs)
        return np.ascontiguousarray(loci[:, np.argsort(loci[0])])


def _are_known(lows: Ints, highs: Ints, references: OpenReferences, counted: Ints) -> Bools:
    strands = references.annotated_strands(lows, highs) | references.motif_strands(lows, highs)
    is_counted: Bools = find_pairs(lows, highs, counted[0], counted[1]) >= 0
    return is_counted | strands.astype(bool)
