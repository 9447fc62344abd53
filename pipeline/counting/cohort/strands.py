"""Gives every junction of the cohort its strand, so that all protocols share the same rows."""

import numpy as np

from splicery.pipeline.counting.cohort import census
from splicery.pipeline.counting.cohort.references import OpenReferences
from splicery.pipeline.search import run_starts
from splicery.storage.array_types import Ints
from splicery.storage.dataset import Table
from splicery.storage.loci import contig_of, locus, position_of

_HOPS = 3


def resolve_strands(rows: Ints, references: OpenReferences) -> Table:
    """The catalogue of a census: reads of unknown strand join their junction's primary strand."""
    lows, ends = rows[:, census.LOW], rows[:, census.TAIL] >> 2
    strands = (rows[:, census.TAIL] & 3).astype(np.int8) - 1
    is_first = run_starts(lows, ends)
    firsts = np.flatnonzero(is_first)
    highs = locus(contig_of(lows[firsts]), ends[firsts])

    tags = np.add.reduceat(rows[:, census.TAGS], firsts)
    # Doubled, so that the 1 given to any plus row only breaks ties.
    support = 2 * (1 + rows[:, census.SAMPLES] * rows[:, census.MAX_COUNT]) + (strands > 0)
    votes = np.add.reduceat(support * strands, firsts)
    primary = _primary_strands(lows[firsts], highs, tags, votes, references)
    primary = primary[np.cumsum(is_first) - 1]

    strands = np.where(strands == 0, primary, strands)
    kept = np.flatnonzero(run_starts(lows, ends, strands))
    return {
        "contig": contig_of(lows[kept]),
        "start": position_of(lows[kept]),
        "end": ends[kept],
        "strand": strands[kept],
        "primary": (strands == primary)[kept],
        "samples": np.add.reduceat(rows[:, census.SAMPLES], kept),
        "max_count": np.maximum.reduceat(rows[:, census.MAX_COUNT], kept),
    }


def _primary_strands(
    lows: Ints, highs: Ints, tags: Ints, votes: Ints, references: OpenReferences
) -> Ints:
    """The first that speaks: annotation, motif, tags, stranded samples, neighbours, genes."""
    strands = references.annotated_strands(lows, highs)
    unknown = strands == 0
    strands[unknown] = references.motif_strands(lows[unknown], highs[unknown])
    for evidence in (tags, votes):
        strands = np.where(strands == 0, np.sign(evidence).astype(np.int8), strands)
    if strands.any() and not strands.all():
        strands = _spread_through_sites(strands, lows, highs)
    if references.genes:
        unknown = strands == 0
        strands[unknown] = references.genes.span_strands(lows[unknown], highs[unknown])
    return strands


def _spread_through_sites(strands: Ints, lows: Ints, highs: Ints) -> Ints:
    sites = [np.unique(loci, return_inverse=True)[1] for loci in (lows, highs)]
    for _ in range(_HOPS):
        votes = sum(np.bincount(site, strands)[site] for site in sites)
        strands = np.where(strands == 0, np.sign(votes).astype(np.int8), strands)
    return strands
